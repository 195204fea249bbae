// A lit solid. Its instance's tag holds an sRGB colour and a glow, a byte each.

#import bevy_pbr::{
    forward_io::VertexOutput,
    mesh_bindings::mesh,
    mesh_functions::get_tag,
    mesh_view_bindings::view,
    pbr_functions::{apply_pbr_lighting, calculate_view, main_pass_post_lighting_processing},
    pbr_types::{STANDARD_MATERIAL_FLAGS_FOG_ENABLED_BIT, pbr_input_new},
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
    pbr.material.flags |= STANDARD_MATERIAL_FLAGS_FOG_ENABLED_BIT;
    pbr.flags = mesh[in.instance_index].flags;
    pbr.frag_coord = in.position;
    pbr.world_position = in.world_position;
    pbr.world_normal = normalize(in.world_normal) * select(-1.0, 1.0, is_front);
    pbr.N = pbr.world_normal;
    pbr.is_orthographic = view.clip_from_view[3].w == 1.0;
    pbr.V = calculate_view(in.world_position, pbr.is_orthographic);

    // Brightest where it faces the eye, like a lamp in opal glass, so that a glowing ball stays round.
    let facing = saturate(dot(pbr.N, pbr.V));
    let glow = tag.a * tag.a * MAX_GLOW * (0.08 + 0.92 * facing * facing * facing);
    // Glass hides more where it is seen at a slant.
    let opacity = mix(surface.w, 1.0, pow(1.0 - facing, 4.0));
    let light = apply_pbr_lighting(pbr).rgb + color * glow;
    // Fog and tone mapping, where the camera has them, take a colour that is not premultiplied.
    let finished = main_pass_post_lighting_processing(pbr, vec4(light / opacity, 1.0));
    return vec4(finished.rgb * opacity, opacity);
}
