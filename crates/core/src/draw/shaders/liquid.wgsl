// A liquid's surface. The ray that enters it is followed through a grid of fullness, to find where it comes out.
//
// It must not branch on a uniform alone. Lavapipe 22 then compiles it again at each draw, and leaks about 12 MB a frame.

#import bevy_pbr::{
    forward_io::VertexOutput,
    mesh_bindings::mesh,
    pbr_functions::{calculate_view, main_pass_post_lighting_processing},
    pbr_types::{STANDARD_MATERIAL_FLAGS_FOG_ENABLED_BIT, pbr_input_new},
    view_transformations::{frag_coord_to_uv, position_world_to_ndc},
}
#import kinetarium::lighting::{SURFACE_LEVEL, from_lamps, from_surroundings}
#import kinetarium::refraction::{gap_behind, picture, screen_uv}

struct Parameters {
    grid_from_world: mat4x4<f32>,
    color: vec3<f32>,
    clarity: f32,
    foam: f32,
    glow: f32,
    cell: f32,
    brightness: f32,
    wall_light: f32,
    cloudiness: f32,
    caustics: f32,
}

@group(#{MATERIAL_BIND_GROUP}) @binding(0) var<uniform> liquid: Parameters;
@group(#{MATERIAL_BIND_GROUP}) @binding(1) var fullness: texture_3d<f32>;
@group(#{MATERIAL_BIND_GROUP}) @binding(2) var fullness_sampler: sampler;
@group(#{MATERIAL_BIND_GROUP}) @binding(3) var tints: texture_3d<f32>;

const REFRACTIVE_INDEX: f32 = 1.33;
const STRIDES: i32 = 14;
const HALVINGS: i32 = 6;
const MAX_TINT_SAMPLES: f32 = 48.0;
// Only this share of the true bend is shown, since what the ray would really meet is often hidden or off the screen.
const BEND: f32 = 0.6;

// How far a ray goes in the liquid. Strides that grow pass the far side, and halving then finds it.
fn thickness(start: vec3<f32>, direction: vec3<f32>) -> f32 {
    let first = (liquid.grid_from_world * vec4(start, 1.0)).xyz;
    let way = (liquid.grid_from_world * vec4(direction, 0.0)).xyz;
    var inside = 0.0;
    var stride = liquid.cell;
    var halvings = 0;
    for (var count = 0; count < STRIDES + HALVINGS && halvings < HALVINGS; count++) {
        let is_full = textureSampleLevel(fullness, fullness_sampler, first + way * (inside + stride), 0.0).r > SURFACE_LEVEL;
        inside += stride * f32(is_full);
        halvings += i32(halvings > 0 || !is_full);
        stride *= select(1.22, 0.5, halvings > 0);
    }
    return inside;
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

// The solid that a mirrored ray meets in the picture, and in alpha how sure that is.
fn mirrored_solid(start: vec3<f32>, direction: vec3<f32>) -> vec4<f32> {
    var stride = liquid.cell;
    var place = start;
    for (var count = 0; count < STRIDES; count++) {
        place += direction * stride;
        let ndc = position_world_to_ndc(place);
        let gap = gap_behind(screen_uv(place), ndc.z);
        if ndc.z > 0.0 && gap < 0.0 && gap > -1.5 * stride {
            return vec4(picture(screen_uv(place)).rgb, 1.0) * smoothstep(1.0, 0.9, max(abs(ndc.x), abs(ndc.y)));
        }
        stride *= 1.25;
    }
    return vec4(0.0);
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
    let straight = clamp(gap_behind(own_uv, in.position.z), 0.0, whole);
    var uv = screen_uv(in.world_position.xyz + ray * straight);
    // What stands in front of the liquid must not show in it.
    uv = select(uv, own_uv, gap_behind(uv, in.position.z) < 0.0);
    let crossed = medium(in.world_position.xyz, ray, clamp(gap_behind(uv, in.position.z), 0.0, whole));
    let behind = picture(uv);

    // The light that the liquid scatters deepens on the way, as the light from behind does.
    let murk = 1.0 - exp(-crossed.depth);
    let scattered = pow(crossed.tint, vec3(0.7 + 0.7 * murk)) * murk * liquid.cloudiness;
    let through = behind.rgb * crossed.transmittance * (1.0 - 0.5 * murk * liquid.cloudiness);

    var foam = 0.0;
    // A lone drop is clear.
    if in.uv.x > 0.02 && in.uv.y < 0.5 {
        let place = in.world_position.xyz / liquid.cell;
        let speckle = 0.5 * grain(place * 1.1) + 0.5 * grain(place.zxy * 3.3);
        foam = smoothstep(0.1, 0.9, in.uv.x * (0.3 + 1.4 * speckle)) * liquid.foam;
    }

    var pbr = pbr_input_new();
    pbr.material.base_color = vec4(mix(scattered * 0.3, vec3(0.9, 0.95, 1.0), foam), 1.0);
    pbr.material.perceptual_roughness = mix(0.09, 0.6, foam);
    pbr.material.reflectance = vec3(0.55);
    pbr.material.flags |= STANDARD_MATERIAL_FLAGS_FOG_ENABLED_BIT;
    pbr.material.emissive = vec4(0.0);
    pbr.flags = mesh[in.instance_index].flags;
    pbr.frag_coord = in.position;
    pbr.world_position = in.world_position;
    pbr.world_normal = normal;
    pbr.N = normal;
    pbr.V = toward_eye;

    // Schlick's form of Fresnel's law, a little stronger than water's, as a dark room needs.
    let mirrored = 0.03 + 0.97 * pow(1.0 - facing, 4.6);
    let reflection = reflect(-toward_eye, normal);
    let solid = mirrored_solid(in.world_position.xyz, reflection);
    let room = sky(reflection) * liquid.brightness * f32(liquid.wall_light >= 0.0);
    let clear = mix(through + scattered * (0.1 * liquid.brightness + 0.6 * liquid.glow), room * (1.0 - solid.a) + solid.rgb, mirrored);
    let lit = from_lamps(pbr) + from_surroundings(pbr) * (1.0 - solid.a * (1.0 - max(foam, murk * liquid.cloudiness)));
    let color = lit + mix(clear, vec3(0.2, 0.25, 0.3) * liquid.brightness, foam);
    let opacity = mix(behind.a, 1.0, max(max(murk, foam), mirrored));
    return main_pass_post_lighting_processing(pbr, vec4(color, opacity));
}
