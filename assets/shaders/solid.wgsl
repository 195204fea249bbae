// A lit solid. Its instance's tag holds an sRGB colour and a glow, a byte each.

#import bevy_pbr::{
    forward_io::VertexOutput,
    mesh_bindings::mesh,
    mesh_functions::get_tag,
    pbr_functions::{apply_pbr_lighting, calculate_view},
    pbr_types::pbr_input_new,
}

const MAX_GLOW: f32 = 16.0;

// Roughness, metalness, reflectance and opacity.
@group(#{MATERIAL_BIND_GROUP}) @binding(0) var<uniform> surface: vec4<f32>;
@group(#{MATERIAL_BIND_GROUP}) @binding(1) var picture: texture_2d<f32>;
@group(#{MATERIAL_BIND_GROUP}) @binding(2) var picture_sampler: sampler;

@fragment
fn fragment(in: VertexOutput, @builtin(front_facing) is_front: bool) -> @location(0) vec4<f32> {
    let tag = unpack4x8unorm(get_tag(in.instance_index));
    var color = select(pow((tag.rgb + 0.055) / 1.055, vec3(2.4)), tag.rgb / 12.92, tag.rgb <= vec3(0.04045));
#ifdef VERTEX_COLORS
    let texel = textureSample(picture, picture_sampler, in.uv);
    color *= in.color.rgb * texel.rgb;
    if max(in.color.a, texel.a) < 0.5 {
        discard;
    }
#endif

    var pbr = pbr_input_new();
    pbr.material.base_color = vec4(color * surface.w, 1.0);
    pbr.material.perceptual_roughness = surface.x;
    pbr.material.metallic = surface.y;
    pbr.material.reflectance = vec3(surface.z);
    pbr.flags = mesh[in.instance_index].flags;
    pbr.frag_coord = in.position;
    pbr.world_position = in.world_position;
    pbr.world_normal = normalize(in.world_normal) * select(-1.0, 1.0, is_front);
    pbr.N = pbr.world_normal;
    pbr.V = calculate_view(in.world_position, false);

    // Brightest where it faces the eye, like a lamp in opal glass, so that a glowing ball stays round.
    let facing = saturate(dot(pbr.N, pbr.V));
    let glow = tag.a * tag.a * MAX_GLOW * (0.08 + 0.92 * facing * facing * facing);
    // Glass hides more where it is seen at a slant.
    let opacity = mix(surface.w, 1.0, pow(1.0 - facing, 4.0));
    return vec4(apply_pbr_lighting(pbr).rgb + color * glow, opacity);
}
