// The picture behind something that bends light.

#define_import_path kinetarium::refraction

#import bevy_pbr::{
    mesh_view_bindings::{view, view_transmission_sampler, view_transmission_texture},
    view_transformations::{depth_ndc_to_view_z, frag_coord_to_uv, ndc_to_uv, position_world_to_ndc},
}
#ifdef TONEMAP_IN_SHADER
#import bevy_core_pipeline::tonemapping::approximate_inverse_tone_mapping
#endif
#ifdef DEPTH_PREPASS
#import bevy_pbr::prepass_utils::prepass_depth
#endif

const BLUR_TAPS: u32 = 6u;
const GOLDEN_ANGLE: f32 = 2.3999632;

fn screen_uv(position: vec3<f32>) -> vec2<f32> {
    return ndc_to_uv(position_world_to_ndc(position).xy);
}

// How far behind this depth the solid at `uv` is. It is negative for one in front.
fn gap_behind(uv: vec2<f32>, depth: f32) -> f32 {
#ifdef DEPTH_PREPASS
    let pixel = view.viewport.xy + clamp(uv * view.viewport.zw, vec2(0.0), view.viewport.zw - 1.0);
    return depth_ndc_to_view_z(depth) - depth_ndc_to_view_z(max(prepass_depth(vec4(pixel, 0.0, 0.0), 0u), 1e-9));
#else
    return 1e9;
#endif
}

fn is_behind_solid(fragment: vec4<f32>) -> bool {
#ifdef DEPTH_PREPASS
    // At a solid's edge, some of a pixel's samples may be behind it.
    var nearest = prepass_depth(fragment, 0u);
#ifdef MULTISAMPLED
    nearest = max(max(nearest, prepass_depth(fragment, 1u)), max(prepass_depth(fragment, 2u), prepass_depth(fragment, 3u)));
#endif
    return nearest > fragment.z;
#else
    return true;
#endif
}

fn picture(uv: vec2<f32>) -> vec4<f32> {
    let color = textureSampleLevel(view_transmission_texture, view_transmission_sampler, uv, 0.0);
#ifdef TONEMAP_IN_SHADER
    return approximate_inverse_tone_mapping(color, view.color_grading);
#else
    return color;
#endif
}

// The picture where `position` is, unless something in front of the fragment is there. `blur` is an angle in radians.
fn picture_at(position: vec3<f32>, fragment: vec4<f32>, blur: f32) -> vec4<f32> {
    let wanted = screen_uv(position);
    let centre = select(wanted, frag_coord_to_uv(fragment.xy), gap_behind(wanted, fragment.z) < 0.0);
    let radius = 0.3 * blur * vec2(view.viewport.w / view.viewport.z, 1.0);
    var sum = vec4(0.0);
    for (var tap = 0u; tap < BLUR_TAPS; tap++) {
        let angle = f32(tap) * GOLDEN_ANGLE;
        sum += picture(centre + radius * vec2(cos(angle), sin(angle)) * sqrt((f32(tap) + 0.5) / f32(BLUR_TAPS)));
    }
    return sum / f32(BLUR_TAPS);
}
