// Everything that is lit, except liquids. An instance's tag holds an sRGB colour and a glow, a byte each.
//
// Variants are chosen by definitions, for the reason that liquid.wgsl gives.

#import bevy_pbr::{
    forward_io::VertexOutput,
    mesh_functions::get_tag,
    mesh_view_bindings::{lights, view},
    pbr_bindings,
    pbr_fragment::pbr_input_from_standard_material,
    pbr_functions::{alpha_discard, apply_pbr_lighting, main_pass_post_lighting_processing},
    pbr_types::PbrInput,
}
#ifdef REFRACTION
#import kinetarium::refraction::{gap_behind, picture_at, screen_uv}
#endif

const MAX_GLOW: f32 = 16.0;

struct Parameters {
    sheen: vec3<f32>,
    normal_scale: f32,
    shade: vec3<f32>,
    shift: f32,
    rim: vec3<f32>,
    rim_power: f32,
    matcap: vec3<f32>,
    rim_lift: f32,
    toony: f32,
    occlusion_strength: f32,
    anisotropy: f32,
}

@group(#{MATERIAL_BIND_GROUP}) @binding(100) var<uniform> extension: Parameters;
@group(#{MATERIAL_BIND_GROUP}) @binding(101) var shade_map: texture_2d<f32>;
@group(#{MATERIAL_BIND_GROUP}) @binding(102) var matcap_map: texture_2d<f32>;

// The directions of rising u and of a picture's top, and the normal. They come from the screen's derivatives, so a mesh
// that bends needs no tangents.
fn tangent_frame(position: vec3<f32>, normal: vec3<f32>, uv: vec2<f32>) -> mat3x3<f32> {
    let across = dpdx(uv);
    let down = dpdy(uv);
    let handedness = sign(across.x * down.y - across.y * down.x);
    let along_u = (dpdx(position) * down.y - dpdy(position) * across.y) * handedness;
    let along_v = (dpdy(position) * across.x - dpdx(position) * down.x) * handedness;
    let flat = along_u - normal * dot(normal, along_u);
    let tangent = flat / max(length(flat), 1e-18);
    let side = cross(normal, tangent);
    return mat3x3(tangent, side * -sign(dot(side, along_v)), normal);
}

#ifdef TOON
// MToon 1.0. The first sun draws the edge of the shade, and all lights together give the level.
fn toon(in: PbrInput, uv: vec2<f32>) -> vec3<f32> {
    let sun = lights.directional_lights[0].direction_to_light;
    let key = normalize(select(sun, in.V, lights.n_directional_lights == 0u) + 1e-6);
    var probe = in;
    probe.material.base_color = vec4(1.0);
    probe.material.emissive = vec4(0.0);
    probe.material.reflectance = vec3(0.0);
    probe.N = key;
    probe.flags = 0u;
    let light = apply_pbr_lighting(probe).rgb;
    let level = light / max(max(light.r, light.g), max(light.b, 1.0));

    let softness = max(1.0 - extension.toony, 0.01);
    let lit = saturate((dot(in.N, key) + extension.shift) / (2.0 * softness) + 0.5);
    let shade = extension.shade * textureSample(shade_map, pbr_bindings::base_color_sampler, uv).rgb;
    let right = normalize(vec3(in.V.z, 0.0, -in.V.x) + 1e-6);
    let matcap_uv = 0.5 + 0.495 * vec2(dot(right, in.N), -dot(cross(in.V, right), in.N));
    let matcap = extension.matcap * textureSample(matcap_map, pbr_bindings::base_color_sampler, matcap_uv).rgb;
    let rim = extension.rim * pow(saturate(1.0 - dot(in.N, in.V) + extension.rim_lift), max(extension.rim_power, 1e-3));
    return (mix(shade, in.material.base_color.rgb, lit) + matcap + rim) * level + in.material.emissive.rgb;
}
#endif

#ifdef REFRACTION
// A solid that light passes through. Its far side is taken as that of a ball where it is curved, and else as parallel.
fn refracting(in: PbrInput) -> vec4<f32> {
    let position = in.world_position.xyz;
    let thickness = in.material.thickness;
    let bending = length(dpdx(in.world_normal)) + length(dpdy(in.world_normal));
    let curvature = bending / (length(dpdx(position)) + length(dpdy(position)));
    let roundness = smoothstep(0.15, 0.8, curvature * thickness / 2.0);

    let inside = refract(-in.V, in.N, 1.0 / in.material.ior);
    let slant = max(-dot(in.N, inside), 0.05);
    // In thicknesses.
    let path = mix(1.0 / slant, slant, roundness);
    let exit = position + inside * thickness * path;
    let inward = normalize(mix(in.N, -(in.N + 2.0 * slant * inside), roundness));
    let leaving = refract(inside, inward, in.material.ior);
    let onward = select(leaving, -in.V, dot(leaving, leaving) < 0.5);
    let distance = clamp(gap_behind(screen_uv(position), in.frag_coord.z) - thickness * path, 0.0, 4.0 * thickness);
    let blur = in.material.perceptual_roughness * in.material.perceptual_roughness;
    let behind = picture_at(exit + onward * distance, in.frag_coord, blur);

    // What is not let through is scattered, and more of it the longer the way.
    let clearness = pow(in.material.specular_transmission, path) * (1.0 - in.material.metallic);
    let tint = max(in.material.base_color.rgb, vec3(1e-4));
    let attenuation = pow(max(in.material.attenuation_color.rgb, vec3(1e-4)), vec3(thickness * path / in.material.attenuation_distance));
    let mirrored = 0.04 + 0.96 * pow(1.0 - saturate(dot(in.N, in.V)), 5.0);
    let through = pow(tint, vec3(0.25 + 0.75 * path)) * attenuation * clearness * (1.0 - mirrored);

    var front = in;
    front.material.specular_transmission = clearness;
    front.material.base_color = vec4(pow(tint, vec3(0.6 + 0.6 * path)), 1.0);
    // The far side mirrors the lights too, which is what shows a clear thing in a dark room.
    var back = in;
    back.material.base_color = vec4(0.0, 0.0, 0.0, 1.0);
    back.material.emissive = vec4(0.0);
    back.N = inward;
    back.V = -inside;
    back.flags = 0u;
    let glints = apply_pbr_lighting(back).rgb * sqrt(through) * roundness;
    let cover = 1.0 - (1.0 - behind.a) * dot(through, vec3(1.0 / 3.0));
    return vec4(apply_pbr_lighting(front).rgb + behind.rgb * through + glints, cover);
}
#endif

@fragment
fn fragment(in: VertexOutput, @builtin(front_facing) is_front: bool) -> @location(0) vec4<f32> {
    var pbr = pbr_input_from_standard_material(in, is_front);
    let tag = unpack4x8unorm(get_tag(in.instance_index));
    let tint = select(pow((tag.rgb + 0.055) / 1.055, vec3(2.4)), tag.rgb / 12.92, tag.rgb <= vec3(0.04045));
    pbr.material.base_color *= vec4(tint, 1.0);
    pbr.diffuse_occlusion = mix(vec3(1.0), pbr.diffuse_occlusion, extension.occlusion_strength);
    let side = select(-1.0, 1.0, is_front);
    let outward = normalize(in.world_normal);
    pbr.world_normal = outward * side;
    pbr.N = pbr.world_normal;
    pbr.clearcoat_N = pbr.world_normal;

    var uv = vec2(0.0);
#ifdef VERTEX_UVS_A
    uv = in.uv;
#ifdef STANDARD_MATERIAL_NORMAL_MAP
    var normal_uv = uv;
#ifdef STANDARD_MATERIAL_NORMAL_MAP_UV_B
#ifdef VERTEX_UVS_B
    normal_uv = in.uv_b;
#endif
#endif
    let stored = 2.0 * textureSample(pbr_bindings::normal_map_texture, pbr_bindings::normal_map_sampler, normal_uv).rgb - 1.0;
    let tilted = vec3(stored.xy * extension.normal_scale, max(stored.z, 0.01));
    pbr.N = normalize(tangent_frame(in.world_position.xyz, outward, normal_uv) * tilted) * side;
#endif
#ifdef STANDARD_MATERIAL_ANISOTROPY
    let frame = tangent_frame(in.world_position.xyz, pbr.N, uv);
    pbr.anisotropy_strength = extension.anisotropy;
    pbr.anisotropy_T = frame[0];
    pbr.anisotropy_B = frame[1];
#endif
#endif

    pbr.material.base_color = alpha_discard(pbr.material, pbr.material.base_color);
    let color = pbr.material.base_color.rgb;
    // Brightest where it faces the eye, like a lamp in opal glass, so that a glowing ball stays round.
    let facing = saturate(dot(pbr.N, pbr.V));
    let glow = color * tag.a * tag.a * MAX_GLOW * (0.08 + 0.92 * facing * facing * facing);

#ifdef UNLIT
    var lit = pbr.material.base_color;
#else ifdef TOON
    var lit = vec4(toon(pbr, uv), pbr.material.base_color.a);
#else ifdef REFRACTION
    var lit = refracting(pbr);
#else
    // Fibres that stand up scatter most where they are seen from the side, and hide the weave between them.
    let sheen = extension.sheen * mix(sqrt(color), vec3(1.0), 0.08) * pow(1.0 - facing, 2.5);
    pbr.material.base_color = vec4(color * (1.0 - 0.45 * extension.sheen) + sheen, pbr.material.base_color.a);
    var lit = apply_pbr_lighting(pbr);
#endif
    return main_pass_post_lighting_processing(pbr, lit + vec4(glow, 0.0));
}
