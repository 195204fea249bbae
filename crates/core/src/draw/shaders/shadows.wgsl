// Shadows that soften with distance, after Fernando (2005), "Percentage-Closer Soft Shadows", and those that the depth
// of the picture gives. No noise here changes from frame to frame, so recordings repeat.

#define_import_path kinetarium::shadows

#import bevy_pbr::{
    mesh_view_bindings as bindings,
    shadows::{fetch_directional_shadow, fetch_point_shadow, fetch_spot_shadow, get_cascade_index},
    utils::interleaved_gradient_noise,
    view_transformations::{ndc_to_uv, position_ndc_to_world, position_world_to_ndc, uv_to_ndc},
}
#import bevy_render::maths::orthonormalize
#import kinetarium::lamps::{Lamp, POINT, SPOT, SUN, spot_axis}
#ifdef DEPTH_PREPASS
#import bevy_pbr::prepass_utils::prepass_depth
#endif

const GOLDEN_ANGLE: f32 = 2.3999632;
const SEARCH_TAPS: u32 = 12u;
const FILTER_TAPS: u32 = 32u;
const OCCLUSION_TAPS: u32 = 24u;
const CONTACT_STEPS: u32 = 10u;
// A lamp whose radius is under this share of its distance casts Bevy's plain shadow.
const MIN_SPREAD: f32 = 0.008;

// One of `count` points that cover the unit disc evenly (Vogel 1979).
fn disc(tap: u32, count: u32, pixel: vec2<f32>) -> vec2<f32> {
    let angle = f32(tap) * GOLDEN_ANGLE + 6.2831853 * interleaved_gradient_noise(pixel, 0u);
    return vec2(cos(angle), sin(angle)) * sqrt((f32(tap) + 0.5) / f32(count));
}

#ifdef PCSS_SAMPLERS_AVAILABLE
fn flat_map(ndc: vec2<f32>, layer: i32) -> f32 {
    let size = vec2<f32>(textureDimensions(bindings::directional_shadow_textures));
    let texel = vec2<i32>(min(ndc_to_uv(ndc) * size, size - 1.0));
    return select(0.0, textureLoad(bindings::directional_shadow_textures, texel, layer, 0), all(abs(ndc) < vec2(1.0)));
}

fn bulb_gap(lamp: Lamp, position: vec3<f32>) -> f32 {
    let light = &bindings::clustered_lights.data[lamp.shadow_id];
    let offset = position - (*light).position_radius.xyz;
    // Both kinds of map hold the near plane's distance over the depth.
    var depth = max(max(abs(offset.x), abs(offset.y)), abs(offset.z));
    var stored = 0.0;
    if lamp.shadow_kind == SPOT {
        let seen = offset * orthonormalize(-spot_axis(lamp.shadow_id));
        depth = max(-seen.z, 1e-6);
        let layer = i32(lamp.shadow_id) + bindings::lights.spot_light_shadowmap_offset;
        stored = flat_map(seen.xy / ((*light).spot_light_tan_angle * depth), layer);
    } else {
        let direction = offset * vec3(1.0, 1.0, -1.0);
        stored = textureSampleLevel(bindings::point_shadow_textures, bindings::point_shadow_textures_linear_sampler, direction, i32(lamp.shadow_id), 0);
    }
    return length(offset) * (1.0 - (*light).shadow_map_near_z / (max(stored, 1e-9) * depth));
}

// How many metres before `position` the lamp's light is stopped. It is negative where the light gets further.
fn blocker_gap(lamp: Lamp, cascade: u32, position: vec3<f32>) -> f32 {
#ifdef SOFT_BULB_SHADOWS
    if lamp.shadow_kind != SUN {
        return bulb_gap(lamp, position);
    }
#endif
    let sun = &bindings::lights.directional_lights[lamp.shadow_id];
    let matrix = (*sun).cascades[cascade].clip_from_world;
    let place = matrix * vec4(position, 1.0);
    let stored = flat_map(place.xy, i32((*sun).depth_texture_base_index + cascade));
    return select(-1.0, (stored - place.z) / length(vec3(matrix[0].z, matrix[1].z, matrix[2].z)), stored > 0.0);
}

fn soft_shadow(lamp: Lamp, position: vec3<f32>, normal: vec3<f32>, view_z: f32, pixel: vec2<f32>) -> f32 {
    var cascade = 0u;
    // In metres: the side of a texel here, and the furthest that a blocker is looked for.
    var texel = lamp.distance * 0.002;
    var reach = 0.6 * lamp.distance;
    if lamp.shadow_kind == SUN {
        cascade = get_cascade_index(lamp.shadow_id, view_z);
        if cascade >= bindings::lights.directional_lights[lamp.shadow_id].num_cascades {
            return 1.0;
        }
        texel = bindings::lights.directional_lights[lamp.shadow_id].cascades[cascade].texel_size;
        reach = 300.0 * texel;
    }
    // The taps lie in the surface's own plane, so that it does not shade itself.
    let frame = orthonormalize(lamp.toward);
    let facing = max(dot(normal, lamp.toward), 0.25);
    let across = frame[0] - lamp.toward * dot(frame[0], normal) / facing;
    let down = frame[1] - lamp.toward * dot(frame[1], normal) / facing;
    let centre = position + normal * 1.5 * texel;

    var gaps = vec2(0.0);
    for (var tap = 0u; tap < SEARCH_TAPS; tap++) {
        // They crowd toward the middle, where a small blocker is.
        let offset = disc(tap, SEARCH_TAPS, pixel) * (f32(tap) / f32(SEARCH_TAPS)) * (lamp.spread * reach + texel);
        let gap = blocker_gap(lamp, cascade, centre + across * offset.x + down * offset.y);
        if gap > texel + 0.5 * length(offset) {
            gaps += vec2(gap, 1.0);
        }
    }
    if gaps.y == 0.0 {
        return 1.0;
    }
    let gap = min(gaps.x / gaps.y, reach);
    let radius = 1.5 * texel + lamp.spread * gap / (1.0 - gap / lamp.distance);
    var lit = 0.0;
    for (var tap = 0u; tap < FILTER_TAPS; tap++) {
        let offset = disc(tap, FILTER_TAPS, pixel) * radius;
        let bias = texel + 0.3 * length(offset);
        lit += f32(blocker_gap(lamp, cascade, centre + across * offset.x + down * offset.y) < bias);
    }
    return smoothstep(0.0, 1.0, lit / f32(FILTER_TAPS));
}
#endif

// The share of a lamp's light that its shadow map lets through.
fn shadow(lamp: Lamp, position: vec3<f32>, normal: vec3<f32>, pixel: vec2<f32>) -> f32 {
    let place = vec4(position, 1.0);
    let view_z = (bindings::view.view_from_world * place).z;
    if !lamp.has_shadow {
        return 1.0;
    }
#ifdef PCSS_SAMPLERS_AVAILABLE
#ifdef SOFT_SHADOWS
    if lamp.spread > MIN_SPREAD {
        return soft_shadow(lamp, position, normal, view_z, pixel);
    }
#endif
#endif
#ifdef BULB_SHADOWS
    if lamp.shadow_kind == POINT {
        return fetch_point_shadow(lamp.shadow_id, place, normal, pixel);
    } else if lamp.shadow_kind == SPOT {
        return fetch_spot_shadow(lamp.shadow_id, place, normal, bindings::clustered_lights.data[lamp.shadow_id].shadow_map_near_z, pixel);
    }
#endif
    return fetch_directional_shadow(lamp.shadow_id, place, normal, view_z, pixel);
}

// The solid that is seen in the direction of `position`. Off the screen or with no depths, it is far away.
fn seen_at(position: vec3<f32>) -> vec3<f32> {
    let ndc = position_world_to_ndc(position);
#ifdef DEPTH_PREPASS
    let viewport = bindings::view.viewport;
    let pixel = floor(clamp(ndc_to_uv(ndc.xy) * viewport.zw, vec2(0.0), viewport.zw - 1.0)) + 0.5;
    let depth = select(0.0, prepass_depth(vec4(viewport.xy + pixel, 0.0, 0.0), 0u), all(abs(ndc.xy) < vec2(1.0)));
    return position_ndc_to_world(vec3(uv_to_ndc(pixel / viewport.zw), max(depth, 1e-7)));
#else
    return position_ndc_to_world(vec3(ndc.xy, 1e-7));
#endif
}

// The share of the surroundings that things within `radius` hide, after McGuire et al. (2011), "The Alchemy
// Screen-Space Ambient Obscurance Algorithm".
fn obscurance(position: vec3<f32>, normal: vec3<f32>, radius: f32, pixel: vec2<f32>) -> f32 {
    let camera = bindings::view.world_from_view;
    var hidden = 0.0;
    for (var tap = 0u; tap < OCCLUSION_TAPS; tap++) {
        let offset = disc(tap, OCCLUSION_TAPS, pixel) * radius * sqrt((f32(tap) + 1.0) / f32(OCCLUSION_TAPS));
        let chord = seen_at(position + camera[0].xyz * offset.x + camera[1].xyz * offset.y) - position;
        let distance = length(chord);
        let rise = (dot(chord, normal) - 0.02 * radius) / max(distance, 1e-6);
        hidden += saturate(rise - 0.08) * saturate(1.5 - 0.75 * distance / radius);
    }
    return saturate(2.6 * hidden / f32(OCCLUSION_TAPS));
}

// The share of the light from `toward` that is stopped within `reach`, which is finer than a shadow map can tell.
fn contact_shadow(position: vec3<f32>, normal: vec3<f32>, toward: vec3<f32>, reach: f32, pixel: vec2<f32>) -> f32 {
    let eye = bindings::view.world_position;
    let start = position + normal * 0.06 * reach;
    let jitter = interleaved_gradient_noise(pixel, 0u);
    var stopped = 0.0;
    for (var step = 0u; step < CONTACT_STEPS; step++) {
        let share = (f32(step) + jitter) / f32(CONTACT_STEPS);
        let place = start + toward * reach * share;
        let seen = seen_at(place);
        let sunk = distance(place, eye) - distance(seen, eye);
        if sunk > 0.0 && sunk < 0.5 * reach && dot(seen - position, normal) > 0.05 * reach {
            stopped = max(stopped, 1.0 - share * share);
        }
    }
    return stopped;
}
