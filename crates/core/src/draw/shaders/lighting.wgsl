// The light on a surface. Bevy's own terms give each lamp's, and are dimmed by soft shadows and by liquid on the way.
// ambience.rs lists the definitions that turn its parts on.

#define_import_path kinetarium::lighting

#import bevy_pbr::{
    ambient::ambient_light,
    lighting as terms,
    mesh_types::MESH_FLAGS_SHADOW_RECEIVER_BIT,
    mesh_view_bindings::view,
    pbr_functions::{calculate_F0, calculate_F0_dielectric, calculate_diffuse_color},
    pbr_types::PbrInput,
}
#import bevy_render::maths::{PI, orthonormalize}
#import kinetarium::lamps::{AREA, Lamp, POINT, SPOT, SUN, cluster_at, cone, lamp_at, lamp_count}
#import kinetarium::shadows::{contact_shadow, obscurance, shadow}
#ifdef ENVIRONMENT_MAP
#import bevy_pbr::environment_map::environment_map_light
#endif

// See ambience.rs.
struct Ambience {
    grid_from_world: mat4x4<f32>,
    wetness_from_world: mat4x4<f32>,
    absorption: vec3<f32>,
    caustics: f32,
    cell: f32,
    wetting: f32,
    occlusion: f32,
    contact_shadows: f32,
    reach: f32,
    features: u32,
}

@group(#{MATERIAL_BIND_GROUP}) @binding(110) var<uniform> ambience: Ambience;
@group(#{MATERIAL_BIND_GROUP}) @binding(111) var fullness_map: texture_3d<f32>;
@group(#{MATERIAL_BIND_GROUP}) @binding(112) var grid_sampler: sampler;
@group(#{MATERIAL_BIND_GROUP}) @binding(113) var wetness_map: texture_3d<f32>;

const MAX_STRIDES: f32 = 40.0;
// The level of fullness at which a liquid's surface is drawn.
const SURFACE_LEVEL: f32 = 0.3;
// A surface that tilts by a small angle turns a ray by this share of it: 1 - 1/1.33.
const DEFLECTION: f32 = 0.25;

fn fullness_at(position: vec3<f32>) -> f32 {
    return textureSampleLevel(fullness_map, grid_sampler, (ambience.grid_from_world * vec4(position, 1.0)).xyz, 0.0).r;
}

// The tilt of the liquid's surface along the first two axes of `frame`.
fn tilt(position: vec3<f32>, frame: mat3x3<f32>) -> vec2<f32> {
    var fall = vec3(0.0);
    for (var axis = 0; axis < 3; axis++) {
        fall[axis] = fullness_at(position - frame[axis] * ambience.cell) - fullness_at(position + frame[axis] * ambience.cell);
    }
    return fall.xy / max(length(fall), 0.1);
}

// The factor on a lamp's light for the liquid that it crosses: Beer's law, and how the surface gathers or spreads it.
fn through_liquid(position: vec3<f32>, lamp: Lamp) -> vec3<f32> {
    let origin = (ambience.grid_from_world * vec4(position, 1.0)).xyz;
    let way = (ambience.grid_from_world * vec4(lamp.toward, 0.0)).xyz + 1e-9;
    let entries = min(-origin / way, (1.0 - origin) / way);
    let exits = max(-origin / way, (1.0 - origin) / way);
    let start = max(max(entries.x, entries.y), max(entries.z, 0.0));
    let end = min(min(exits.x, exits.y), min(exits.z, lamp.distance));
    if end <= start || (end - start) * ambience.caustics <= 0.0 {
        return vec3(1.0);
    }
    let count = min(ceil((end - start) / (0.7 * ambience.cell)), MAX_STRIDES);
    let stride = (end - start) / count;
    var depth = 0.0;
    var surface = 0.0;
    var before = 0.0;
    for (var index = 0.0; index <= count; index += 1.0) {
        let full = fullness_at(position + lamp.toward * (start + index * stride));
        depth += smoothstep(0.1, 0.7, full) * stride;
        if before >= SURFACE_LEVEL && full < SURFACE_LEVEL {
            surface = start + (index - (SURFACE_LEVEL - full) / (before - full)) * stride;
        }
        before = full;
    }
    var gain = 1.0;
    if surface > 0.0 {
        // A bundle of rays changes its area by the determinant of their bending's Jacobian.
        let frame = orthonormalize(lamp.toward);
        let place = position + lamp.toward * surface;
        let lever = DEFLECTION * min(surface / ambience.cell, 30.0) * 1.5;
        let across = (tilt(place + frame[0] * ambience.cell / 2.0, frame) - tilt(place - frame[0] * ambience.cell / 2.0, frame)) * lever;
        let down = (tilt(place + frame[1] * ambience.cell / 2.0, frame) - tilt(place - frame[1] * ambience.cell / 2.0, frame)) * lever;
        let area = (1.0 - across.x) * (1.0 - down.y) - across.y * down.x;
        gain = mix(1.0, 0.12 + 0.85 * inverseSqrt(area * area + 0.08), smoothstep(0.0, 1.5 * ambience.cell, depth));
    }
    return mix(vec3(1.0), exp(-ambience.absorption * depth) * gain, ambience.caustics);
}

// From 0 for a dry place to 1.
fn wetness(position: vec3<f32>) -> f32 {
#ifdef WETTING
    let place = (ambience.wetness_from_world * vec4(position, 1.0)).xyz;
    // Taps at the corners of a tetrahedron round the cells off.
    let reach = 0.45 / vec3<f32>(textureDimensions(wetness_map));
    var wet = 0.0;
    for (var tap = 0u; tap < 4u; tap++) {
        let corner = vec3<f32>(vec3(tap, tap >> 1u, tap ^ (tap >> 1u)) & vec3(1u)) * 2.0 - 1.0;
        wet += textureSampleLevel(wetness_map, grid_sampler, place + corner * reach, 0.0).r / 4.0;
    }
    return ambience.wetting * smoothstep(0.05, 0.75, wet);
#else
    return 0.0;
#endif
}

// Water fills a surface's pores, which darkens it, and lies on it as a film.
fn wetted(dry: PbrInput) -> PbrInput {
    let wet = wetness(dry.world_position.xyz);
    var in = dry;
    in.material.base_color = vec4(dry.material.base_color.rgb * (1.0 - 0.6 * wet * (1.0 - dry.material.metallic)), dry.material.base_color.a);
    in.material.perceptual_roughness = mix(dry.material.perceptual_roughness, min(dry.material.perceptual_roughness, 0.2), wet);
    return in;
}

// The factor on a lamp's light for all that is in its way.
fn visibility(in: PbrInput, lamp: Lamp) -> vec3<f32> {
    if (in.flags & MESH_FLAGS_SHADOW_RECEIVER_BIT) == 0u {
        return vec3(1.0);
    }
    let position = in.world_position.xyz;
    // Light that comes through from behind is shadowed on that side.
    let normal = in.world_normal * select(1.0, -1.0, in.material.diffuse_transmission * dot(in.world_normal, lamp.toward) < 0.0);
    var share = shadow(lamp, position, normal, in.frag_coord.xy);
#ifdef CONTACT_SHADOWS
    if share * ambience.contact_shadows > 0.0 && lamp.has_shadow {
        share *= 1.0 - ambience.contact_shadows * contact_shadow(position, normal, lamp.toward, 0.3 * ambience.reach, in.frag_coord.xy);
    }
#endif
#ifdef CAUSTICS
    if share > 0.0 {
        return share * through_liquid(position, lamp);
    }
#endif
    return vec3(share);
}

// The share of the surroundings' light that gets to it.
fn openness(in: PbrInput) -> f32 {
#ifdef OCCLUSION
    if (in.flags & MESH_FLAGS_SHADOW_RECEIVER_BIT) != 0u {
        return 1.0 - ambience.occlusion * obscurance(in.world_position.xyz, in.world_normal, ambience.reach, in.frag_coord.xy);
    }
#endif
    return 1.0;
}

fn layer(normal: vec3<f32>, toward_eye: vec3<f32>, roughness: f32) -> terms::LayerLightingInput {
    let facing = max(dot(normal, toward_eye), 0.0001);
    return terms::LayerLightingInput(normal, reflect(-toward_eye, normal), facing, roughness, terms::perceptualRoughnessToRoughness(roughness));
}

fn prepared(in: PbrInput) -> terms::LightingInput {
    let own = in.material;
    var input: terms::LightingInput;
    input.layers[0] = layer(in.N, in.V, own.perceptual_roughness);
    input.P = in.world_position.xyz;
    input.V = in.V;
    input.diffuse_color = calculate_diffuse_color(own.base_color.rgb, own.metallic, own.specular_transmission, own.diffuse_transmission);
    input.metallic = own.metallic;
    input.F0_dielectric = calculate_F0_dielectric(own.reflectance);
    input.F0_metallic = own.base_color.rgb;
    input.F_ab = terms::F_AB(own.perceptual_roughness, input.layers[0].NdotV);
#ifdef STANDARD_MATERIAL_CLEARCOAT
    input.layers[1] = layer(in.clearcoat_N, in.V, own.clearcoat_perceptual_roughness);
    input.clearcoat_strength = own.clearcoat;
#endif
#ifdef STANDARD_MATERIAL_ANISOTROPY
    input.anisotropy = in.anisotropy_strength;
    input.Ta = in.anisotropy_T;
    input.Ba = in.anisotropy_B;
#endif
    return input;
}

// The colour with which it passes on the light from behind.
fn translucent_color(in: PbrInput) -> vec3<f32> {
    return in.material.base_color.rgb * in.material.diffuse_transmission * (1.0 - in.material.specular_transmission);
}

// What one lamp gives, if nothing is in its way.
fn reflected(in: PbrInput, lamp: Lamp) -> vec3<f32> {
    var input = prepared(in);
    var light = vec3(0.0);
    if lamp.kind == SUN {
        light = terms::directional_light(lamp.id, &input, true);
    }
#ifdef BULBS
    if lamp.kind == POINT || lamp.kind == SPOT {
        light = terms::point_light(lamp.id, &input, true, false) * cone(lamp.kind, lamp.id, lamp.toward);
    }
#endif
#ifdef PANELS
#ifdef AREA_LIGHT_LUTS
    if lamp.kind == AREA {
        light = terms::rect_light(lamp.id, &input, true);
    }
#endif
#endif
    return (light + translucent_color(in) * lamp.irradiance * saturate(-dot(in.N, lamp.toward)) / PI) * view.exposure;
}

fn from_lamps(in: PbrInput) -> vec3<f32> {
    let cluster = cluster_at(in.world_position.xyz, in.frag_coord.xy, in.is_orthographic);
    var total = vec3(0.0);
    for (var number = 0u; number < lamp_count(cluster); number++) {
        let lamp = lamp_at(number, cluster, in.world_position.xyz);
        if any(lamp.irradiance > vec3(0.0)) {
            var light = reflected(in, lamp);
#ifndef VEIL
            if any(light > vec3(1e-5)) {
                light *= visibility(in, lamp);
            }
#endif
            // Inside a solid, light is scattered every way, whichever side it came in by.
            let scattered = translucent_color(in) * lamp.irradiance * view.exposure * f32(in.material.thickness > 0.0);
            total += light + scattered * (0.12 + 0.3 * pow(saturate(dot(-in.V, lamp.toward)), 2.0));
        }
    }
    return total;
}

fn from_surroundings(in: PbrInput) -> vec3<f32> {
    var input = prepared(in);
    let own = in.material;
    // It gets about as much from behind as from in front.
    input.diffuse_color += translucent_color(in);
    let f0 = calculate_F0(own.base_color.rgb, own.metallic, own.reflectance);
    var light = ambient_light(in.world_position, in.N, in.V, input.layers[0].NdotV, input.diffuse_color, f0, own.perceptual_roughness, in.diffuse_occlusion);
#ifdef ENVIRONMENT_MAP
#ifdef STANDARD_MATERIAL_ANISOTROPY
    // Grooves along the bitangent mirror as if the normal leant toward the eye across them.
    let leaning = normalize(mix(in.N, cross(cross(input.Ba, in.V), input.Ba), 0.5 * input.anisotropy));
    input.layers[0].R = reflect(-in.V, leaning);
#endif
    var cluster = cluster_at(in.world_position.xyz, in.frag_coord.xy, in.is_orthographic);
    let environment = environment_map_light(&input, &cluster, false);
    light += environment.diffuse * in.diffuse_occlusion + environment.specular * in.specular_occlusion;
#endif
    return light * view.exposure;
}

fn shade(in: PbrInput) -> vec3<f32> {
    // Much of a lamp's light comes by way of other things, so a hollow is darker in that too.
    let open = openness(in);
    return from_lamps(in) * mix(open, 1.0, 0.65) + from_surroundings(in) * open + in.material.emissive.rgb;
}
