// A video's frame, in its own colours.

#import bevy_pbr::forward_io::VertexOutput

@group(#{MATERIAL_BIND_GROUP}) @binding(0) var<uniform> tint: vec4<f32>;
@group(#{MATERIAL_BIND_GROUP}) @binding(1) var frame: texture_2d<f32>;
@group(#{MATERIAL_BIND_GROUP}) @binding(2) var frame_sampler: sampler;

@fragment
fn fragment(in: VertexOutput) -> @location(0) vec4<f32> {
    return tint * vec4(textureSample(frame, frame_sampler, in.uv).rgb, 1.0);
}
