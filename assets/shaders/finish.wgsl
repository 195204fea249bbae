// From light to screen colour. Unless it is filmic, everything up to white passes unchanged; brighter light keeps its hue.

#import bevy_core_pipeline::fullscreen_vertex_shader::FullscreenVertexOutput

struct Finish {
    whitening: f32,
    transparency: f32,
    vignette: f32,
    filmic: f32,
    window: vec4<f32>,
}

@group(0) @binding(0) var picture: texture_2d<f32>;
@group(0) @binding(2) var<uniform> finish: Finish;

fn to_srgb(light: vec3<f32>) -> vec3<f32> {
    return select(1.055 * pow(light, vec3(1.0 / 2.4)) - 0.055, light * 12.92, light <= vec3(0.0031308));
}

fn from_srgb(color: vec3<f32>) -> vec3<f32> {
    return select(pow((color + 0.055) / 1.055, vec3(2.4)), color / 12.92, color <= vec3(0.04045));
}

// The fit of Narkowicz (2016) to the ACES curve, with a gentler toe for dark rooms. Some light crosses between the
// channels, so that bright colours whiten.
fn filmic(light: vec3<f32>) -> vec3<f32> {
    let exposed = 0.66 * mix(light, vec3(dot(light, vec3(1.0 / 3.0))), 0.05);
    return saturate(exposed * (2.51 * exposed + 0.12) / (exposed * (2.43 * exposed + 0.59) + 0.14));
}

@fragment
fn fragment(in: FullscreenVertexOutput) -> @location(0) vec4<f32> {
    let texel = textureLoad(picture, vec2<i32>(in.position.xy), 0);
    let from_middle = finish.window.xy + finish.window.zw * in.uv - 0.5;
    let corner = 2.0 * dot(from_middle, from_middle);
    let exposed = max(texel.rgb, vec3(0.0)) * (1.0 - finish.vignette * smoothstep(0.05, 1.1, corner));
    let light = mix(exposed, filmic(exposed), finish.filmic);
    let peak = max(max(light.r, light.g), max(light.b, 1.0));
    let excess = (peak - 1.0) / (peak + 5.0);
    let color = mix(to_srgb(light / peak), vec3(1.0), finish.whitening * excess * (2.0 - excess));

    // Under half a level of dither (the R2 sequence) hides banding and leaves a flat colour exact.
    let noise = fract(dot(in.position.xy, vec2(0.7548777, 0.5698403))) - 0.5;
    // Rounding here keeps the driver's own, less exact conversion from landing on the next level.
    let levels = saturate(round(color * 255.0 + noise * 0.75) / 255.0);
    // The colour is premultiplied. A glow hides as much as it must for its light to show.
    let cover = max(max(levels.r, levels.g), max(levels.b, saturate(texel.a)));
    return vec4(from_srgb(levels), mix(1.0, cover, finish.transparency));
}
