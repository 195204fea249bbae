// Everything that is lit, except liquids. An instance's tag holds an sRGB colour and a glow, a byte each.
//
// Variants are chosen by definitions, for the reason that liquid.wgsl gives.

#import bevy_pbr::{
    forward_io::VertexOutput,
    mesh_bindings::mesh,
    mesh_functions::{get_tag, get_world_from_local},
    mesh_view_bindings::view,
    pbr_bindings,
    pbr_functions::{calculate_view, main_pass_post_lighting_processing},
    pbr_types::{PbrInput, STANDARD_MATERIAL_FLAGS_ALPHA_MODE_BLEND, STANDARD_MATERIAL_FLAGS_ALPHA_MODE_RESERVED_BITS, pbr_input_new},
}
#import kinetarium::lamps::{cluster_at, lamp_at, lamp_count}
#import kinetarium::lighting::{from_lamps, from_surroundings, shade, wetted}
#import kinetarium::refraction::{gap_behind, is_behind_solid, picture_at, screen_uv}

const MAX_GLOW: f32 = 16.0;

struct Parameters {
    sheen: vec3<f32>,
    normal_scale: f32,
    // Not `shade`: the composer would take that for the imported function.
    shade_color: vec3<f32>,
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

// The material at one fragment. Bevy's own function for this branches on the material's flags, which liquid.wgsl says
// not to. A texture that the material lacks is white, so all are read.
fn surface_at(in: VertexOutput) -> PbrInput {
    var pbr = pbr_input_new();
    pbr.material = pbr_bindings::material;
    pbr.flags = mesh[in.instance_index].flags;
    pbr.frag_coord = in.position;
    pbr.world_position = in.world_position;
#ifdef VIEW_PROJECTION_ORTHOGRAPHIC
    pbr.is_orthographic = true;
#endif
    pbr.V = calculate_view(in.world_position, pbr.is_orthographic);
    pbr.material.thickness *= length(get_world_from_local(in.instance_index) * vec4(normalize(in.world_normal), 0.0));
#ifdef VERTEX_COLORS
    pbr.material.base_color *= in.color;
#endif
#ifdef VERTEX_UVS_A
#ifdef VERTEX_UVS_B
    let uv_b = in.uv_b;
#else
    let uv_b = in.uv;
#endif
#ifdef STANDARD_MATERIAL_BASE_COLOR_UV_B
    let color_uv = uv_b;
#else
    let color_uv = in.uv;
#endif
#ifdef STANDARD_MATERIAL_EMISSIVE_UV_B
    let emissive_uv = uv_b;
#else
    let emissive_uv = in.uv;
#endif
#ifdef STANDARD_MATERIAL_METALLIC_ROUGHNESS_UV_B
    let finish_uv = uv_b;
#else
    let finish_uv = in.uv;
#endif
#ifdef STANDARD_MATERIAL_OCCLUSION_UV_B
    let occlusion_uv = uv_b;
#else
    let occlusion_uv = in.uv;
#endif
    pbr.material.base_color *= textureSample(pbr_bindings::base_color_texture, pbr_bindings::base_color_sampler, color_uv);
    pbr.material.emissive *= textureSample(pbr_bindings::emissive_texture, pbr_bindings::emissive_sampler, emissive_uv);
    let finish = textureSample(pbr_bindings::metallic_roughness_texture, pbr_bindings::metallic_roughness_sampler, finish_uv);
    pbr.material.metallic *= finish.b;
    pbr.material.perceptual_roughness *= finish.g;
    let openness = textureSample(pbr_bindings::occlusion_texture, pbr_bindings::occlusion_sampler, occlusion_uv).r;
    pbr.diffuse_occlusion = vec3(mix(1.0, openness, extension.occlusion_strength));
#endif
    return pbr;
}

#ifdef TOON
// MToon 1.0. As in its other renderers, light never takes a colour past the one that was painted.
fn toon(in: PbrInput, uv: vec2<f32>) -> vec3<f32> {
    let shaded = extension.shade_color * textureSample(shade_map, pbr_bindings::base_color_sampler, uv).rgb;
    let softness = max(1.0 - extension.toony, 0.01);
    var probe = in;
    probe.material.base_color = vec4(1.0);
    probe.material.reflectance = vec3(0.0);
    probe.N = normalize(in.V + vec3(0.0, 0.9, 0.0));
    var light = from_surroundings(probe);
    var lit = light * 0.5;
    let cluster = cluster_at(in.world_position.xyz, in.frag_coord.xy, in.is_orthographic);
    for (var number = 0u; number < lamp_count(cluster); number++) {
        let lamp = lamp_at(number, cluster, in.world_position.xyz);
        let own = lamp.irradiance * view.exposure / 3.1415927;
        light += own;
        lit += own * saturate((dot(in.N, lamp.toward) + extension.shift) / (2.0 * softness) + 0.5);
    }
    let level = light / max(max(light.r, light.g), max(light.b, 1.0));
    let color = mix(shaded, in.material.base_color.rgb, saturate(1.3 * lit / max(light, vec3(1e-6))));
    let right = normalize(vec3(in.V.z, 0.0, -in.V.x) + 1e-6);
    let matcap_uv = 0.5 + 0.495 * vec2(dot(right, in.N), -dot(cross(in.V, right), in.N));
    let matcap = extension.matcap * textureSample(matcap_map, pbr_bindings::base_color_sampler, matcap_uv).rgb;
    let rim = extension.rim * pow(saturate(1.0 - dot(in.N, in.V) + extension.rim_lift), max(extension.rim_power, 1e-3));
    return (color + matcap + rim) * level + in.material.emissive.rgb;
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
    back.N = inward;
    back.V = -inside;
    back.flags = 0u;
    let glints = (from_lamps(back) + from_surroundings(back)) * sqrt(through) * roundness;
    let cover = 1.0 - (1.0 - behind.a) * dot(through, vec3(1.0 / 3.0));
    return vec4(shade(front) + behind.rgb * through + glints, cover);
}
#endif

@fragment
fn fragment(in: VertexOutput, @builtin(front_facing) is_front: bool) -> @location(0) vec4<f32> {
    var pbr = surface_at(in);
    let tag = unpack4x8unorm(get_tag(in.instance_index));
    let tint = select(pow((tag.rgb + 0.055) / 1.055, vec3(2.4)), tag.rgb / 12.92, tag.rgb <= vec3(0.04045));
    pbr.material.base_color *= vec4(tint, 1.0);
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

    let blends = (pbr.material.flags & STANDARD_MATERIAL_FLAGS_ALPHA_MODE_RESERVED_BITS) == STANDARD_MATERIAL_FLAGS_ALPHA_MODE_BLEND;
#ifdef MAY_DISCARD
    if pbr.material.base_color.a < pbr.material.alpha_cutoff {
        discard;
    }
#endif
    pbr.material.base_color.a = select(1.0, pbr.material.base_color.a, blends);
    let color = pbr.material.base_color.rgb;
    // Brightest where it faces the eye, like a lamp in opal glass, so that a glowing ball stays round.
    let facing = saturate(dot(pbr.N, pbr.V));
    let glow = color * tag.a * tag.a * MAX_GLOW * (0.08 + 0.92 * facing * facing * facing);

#ifdef UNLIT
    var lit = pbr.material.base_color;
#else ifdef TOON
    var lit = vec4(toon(pbr, uv), pbr.material.base_color.a);
#else ifdef VEIL
    // It hides more where it is seen at a slant, and mirrors fully however clear it is.
    let opacity = mix(pbr.material.base_color.a, 1.0, pow(1.0 - facing, 4.0));
    pbr.material.base_color = vec4(color * pbr.material.base_color.a, 1.0);
    var lit = vec4((shade(pbr) + glow) / opacity - glow, opacity);
#ifdef SUBMERGED
    lit.a *= f32(!is_behind_solid(in.position));
#endif
#else ifdef REFRACTION
    var lit = refracting(pbr);
#else
    // Fibres that stand up scatter most where they are seen from the side, and hide the weave between them.
    let sheen = extension.sheen * mix(sqrt(color), vec3(1.0), 0.08) * pow(1.0 - facing, 2.5);
    pbr.material.base_color = vec4(color * (1.0 - 0.45 * extension.sheen) + sheen, pbr.material.base_color.a);
    var lit = vec4(shade(wetted(pbr)), pbr.material.base_color.a);
#endif
    return main_pass_post_lighting_processing(pbr, lit + vec4(glow, 0.0));
}
