// A liquid's surface. The ray that enters it is followed through a grid of fullness, to find where it comes out.
//
// It must not branch on a uniform alone. Lavapipe 22 then compiles it again at each draw, and leaks about 12 MB a frame.

#import bevy_pbr::{
    forward_io::VertexOutput,
    mesh_bindings::mesh,
    mesh_view_bindings::{view, view_transmission_sampler, view_transmission_texture},
    pbr_functions::{apply_pbr_lighting, calculate_view, main_pass_post_lighting_processing},
    pbr_types::{STANDARD_MATERIAL_FLAGS_FOG_ENABLED_BIT, pbr_input_new},
    view_transformations::{depth_ndc_to_view_z, frag_coord_to_uv, ndc_to_uv, position_world_to_ndc},
}
#ifdef TONEMAP_IN_SHADER
#import bevy_core_pipeline::tonemapping::approximate_inverse_tone_mapping
#endif
#ifdef DEPTH_PREPASS
#import bevy_pbr::prepass_utils::prepass_depth
#endif

struct Parameters {
    grid_from_world: mat4x4<f32>,
    color: vec3<f32>,
    clarity: f32,
    foam: f32,
    glow: f32,
    cell: f32,
    brightness: f32,
    wall_light: f32,
}

@group(#{MATERIAL_BIND_GROUP}) @binding(0) var<uniform> liquid: Parameters;
@group(#{MATERIAL_BIND_GROUP}) @binding(1) var fullness: texture_3d<f32>;
@group(#{MATERIAL_BIND_GROUP}) @binding(2) var fullness_sampler: sampler;
@group(#{MATERIAL_BIND_GROUP}) @binding(3) var tints: texture_3d<f32>;

const REFRACTIVE_INDEX: f32 = 1.33;
const STRIDES: i32 = 14;
const MAX_TINT_SAMPLES: f32 = 48.0;
// Only this share of the true bend is shown, since what the ray would really meet is often hidden or off the screen.
const BEND: f32 = 0.45;

// How much liquid lies along a ray, in strides that grow.
fn thickness(start: vec3<f32>, direction: vec3<f32>) -> f32 {
    var place = (liquid.grid_from_world * vec4(start, 1.0)).xyz;
    let way = (liquid.grid_from_world * vec4(direction, 0.0)).xyz;
    var stride = liquid.cell;
    var total = 0.0;
    var is_inside = 1.0;
    for (var count = 0; count < STRIDES && is_inside > 0.02; count++) {
        let full = textureSampleLevel(fullness, fullness_sampler, place + way * stride * 0.5, 0.0).r;
        let share = smoothstep(0.1, 0.7, full);
        total += stride * share * is_inside;
        is_inside *= saturate(share * 3.0);
        place += way * stride;
        stride *= 1.22;
    }
    return total;
}

// What a stretch of liquid does to light.
struct Medium {
    // Its length, in clarities.
    depth: f32,
    // The share of the light from behind that gets through, by Beer's law.
    transmittance: vec3<f32>,
    // The colour that it scatters.
    tint: vec3<f32>,
}

fn medium(start: vec3<f32>, direction: vec3<f32>, distance: f32) -> Medium {
    let plain = max(liquid.color, vec3(0.002));
    // With no tints, the texture is a single texel.
    if textureDimensions(tints).x == 1u {
        let depth = distance / liquid.clarity;
        return Medium(depth, pow(plain, vec3(depth)), plain);
    }
    let count = clamp(ceil(1.5 * distance / liquid.cell), 1.0, MAX_TINT_SAMPLES);
    let stride = distance / count;
    let first = (liquid.grid_from_world * vec4(start, 1.0)).xyz;
    let way = (liquid.grid_from_world * vec4(direction, 0.0)).xyz * stride;
    var total = vec4(0.0);
    var tint = vec4(plain, 1.0) * 1e-6;
    for (var index = 0.5; index < count; index += 1.0) {
        let dye = textureSampleLevel(tints, fullness_sampler, first + way * index, 0.0) * stride / liquid.cell;
        // Nearer dye hides what is behind it.
        let weight = exp(-total.w) * (1.0 - exp(-dye.w));
        tint += vec4(exp(-dye.rgb / max(dye.w, 1e-9)), 1.0) * weight;
        total += dye;
    }
    return Medium(total.w, exp(-total.rgb), tint.rgb / tint.w);
}

// How far behind this fragment the solid at `uv` is. It is negative for one in front.
fn gap(uv: vec2<f32>, depth: f32) -> f32 {
#ifdef DEPTH_PREPASS
    let pixel = view.viewport.xy + clamp(uv * view.viewport.zw, vec2(0.0), view.viewport.zw - 1.0);
    return depth_ndc_to_view_z(depth) - depth_ndc_to_view_z(max(prepass_depth(vec4(pixel, 0.0, 0.0), 0u), 1e-9));
#else
    return 1e9;
#endif
}

// The room as a ripple mirrors it: a ring of tall windows, whose edges show each wave.
fn sky(direction: vec3<f32>) -> vec3<f32> {
    let band = smoothstep(0.3, 0.5, direction.y) * (1.0 - smoothstep(0.7, 0.9, direction.y));
    let panes = smoothstep(0.1, 0.5, sin(7.0 * atan2(direction.x, direction.z) + 1.0));
    return liquid.wall_light + vec3(0.25, 0.4, 0.6) * smoothstep(-0.1, 0.6, direction.y) + vec3(1.5, 1.8, 2.1) * band * panes;
}

fn hash(cell: vec3<f32>) -> f32 {
    let whole = bitcast<vec3<u32>>(vec3<i32>(cell)) * vec3(1597334673u, 3812015801u, 2798796415u);
    return f32(((whole.x ^ whole.y ^ whole.z) * 1597334673u) >> 8u) / 16777216.0;
}

// Value noise, from 0 to 1.
fn grain(place: vec3<f32>) -> f32 {
    let cell = floor(place);
    let share = smoothstep(vec3(0.0), vec3(1.0), place - cell);
    var total = 0.0;
    for (var corner = 0u; corner < 8u; corner++) {
        let offset = vec3<f32>(vec3(corner, corner >> 1u, corner >> 2u) & vec3(1u));
        let weights = mix(1.0 - share, share, offset);
        total += hash(cell + offset) * weights.x * weights.y * weights.z;
    }
    return total;
}

@fragment
fn fragment(in: VertexOutput) -> @location(0) vec4<f32> {
#ifdef VIEW_PROJECTION_ORTHOGRAPHIC
    let toward_eye = calculate_view(in.world_position, true);
#else
    let toward_eye = calculate_view(in.world_position, false);
#endif
    var normal = normalize(in.world_normal);
    normal = normalize(normal + toward_eye * max(0.03 - dot(normal, toward_eye), 0.0));
    let facing = saturate(dot(normal, toward_eye));

    let own_uv = frag_coord_to_uv(in.position.xy);
    let ray = normalize(mix(-toward_eye, refract(-toward_eye, normal, 1.0 / REFRACTIVE_INDEX), BEND));
    let whole = max(thickness(in.world_position.xyz, ray), liquid.cell * (0.4 + in.uv.y));
    let straight = clamp(gap(own_uv, in.position.z), 0.0, whole);
    var uv = ndc_to_uv(position_world_to_ndc(in.world_position.xyz + ray * straight).xy);
    // What stands in front of the liquid must not show in it.
    uv = select(uv, own_uv, gap(uv, in.position.z) < 0.0);
    let crossed = medium(in.world_position.xyz, ray, clamp(gap(uv, in.position.z), 0.0, whole));
    var behind = textureSampleLevel(view_transmission_texture, view_transmission_sampler, uv, 0.0);
#ifdef TONEMAP_IN_SHADER
    behind = approximate_inverse_tone_mapping(behind, view.color_grading);
#endif

    // The light that the liquid scatters deepens on the way, as the light from behind does.
    let murk = 1.0 - exp(-crossed.depth);
    let scattered = pow(crossed.tint, vec3(0.7 + 0.7 * murk)) * (0.12 + 0.88 * murk);
    let through = behind.rgb * crossed.transmittance * (1.0 - 0.5 * murk);

    var foam = 0.0;
    if in.uv.x > 0.02 {
        let place = in.world_position.xyz / liquid.cell;
        let speckle = 0.5 * grain(place * 1.1) + 0.5 * grain(place.zxy * 3.3);
        foam = smoothstep(0.1, 0.9, in.uv.x * (0.3 + 1.4 * speckle)) * liquid.foam;
    }

    var pbr = pbr_input_new();
    pbr.material.base_color = vec4(mix(scattered * 0.3, vec3(0.9, 0.95, 1.0), foam), 1.0);
    pbr.material.perceptual_roughness = mix(0.11, 0.6, foam);
    pbr.material.reflectance = vec3(0.45);
    pbr.material.flags |= STANDARD_MATERIAL_FLAGS_FOG_ENABLED_BIT;
    pbr.flags = mesh[in.instance_index].flags;
    pbr.frag_coord = in.position;
    pbr.world_position = in.world_position;
    pbr.world_normal = normal;
    pbr.N = normal;
    pbr.V = toward_eye;

    // Schlick's form of Fresnel's law, a little stronger than water's, as a dark room needs.
    let mirrored = 0.03 + 0.97 * pow(1.0 - facing, 4.6);
    let clear = mix(through + scattered * (0.1 * liquid.brightness + 0.6 * liquid.glow), sky(reflect(-toward_eye, normal)) * liquid.brightness, mirrored);
    let color = apply_pbr_lighting(pbr).rgb + mix(clear, vec3(0.2, 0.25, 0.3) * liquid.brightness, foam);
    let opacity = mix(behind.a, 1.0, max(max(murk, foam), mirrored));
    return main_pass_post_lighting_processing(pbr, vec4(color, opacity));
}
