// A floor that fades into the background, with shadows, a blurred mirror image and a metre grid.

#import bevy_pbr::{
    forward_io::VertexOutput,
    mesh_types::MESH_FLAGS_SHADOW_RECEIVER_BIT,
    mesh_view_bindings::view,
    pbr_functions::calculate_view,
    pbr_types::{PbrInput, pbr_input_new},
}
#import bevy_render::maths::{PI, PI_2}
#import kinetarium::lamps::{SUN, cluster_at, lamp_at, lamp_count}
#import kinetarium::lighting::{openness, reflected, shade, visibility, wetness, wetted}

// See floor.rs.
struct Floor {
    color: vec3<f32>,
    paint: f32,
    background: vec3<f32>,
    reflection: f32,
    toward_main_light: vec3<f32>,
    shadow: f32,
    centre: vec2<f32>,
    radius: f32,
    grid: f32,
    roughness: f32,
    backdrop: f32,
    backdrop_rotation: f32,
}

@group(#{MATERIAL_BIND_GROUP}) @binding(0) var<uniform> stage: Floor;
@group(#{MATERIAL_BIND_GROUP}) @binding(1) var mirror: texture_2d<f32>;
@group(#{MATERIAL_BIND_GROUP}) @binding(2) var mirror_sampler: sampler;
@group(#{MATERIAL_BIND_GROUP}) @binding(3) var panorama: texture_2d<f32>;
@group(#{MATERIAL_BIND_GROUP}) @binding(4) var panorama_sampler: sampler;

const DOME_DISTANCE: f32 = 9e5;
const MIRROR_TAPS: u32 = 12u;
// As shares of the picture's height, at a roughness of 0.3. A polished floor smears more along the line of sight.
const MIRROR_BLUR: vec2<f32> = vec2(0.005, 0.014);
const GOLDEN_ANGLE: f32 = 2.3999632;

fn mirror_image(pixel: vec2<f32>) -> vec4<f32> {
    // The mirror's camera is not itself mirrored, so its picture is back to front.
    let centre = vec2(1.0, 0.0) + vec2(-1.0, 1.0) * pixel / view.viewport.zw;
    let blur = MIRROR_BLUR * stage.roughness / 0.3 * vec2(view.viewport.w / view.viewport.z, 1.0);
    var sum = vec4(0.0);
    for (var tap = 0u; tap < MIRROR_TAPS; tap++) {
        let angle = f32(tap) * GOLDEN_ANGLE;
        let offset = vec2(cos(angle), sin(angle)) * (f32(tap) + 0.5) / f32(MIRROR_TAPS);
        sum += textureSampleLevel(mirror, mirror_sampler, centre + offset * blur, 0.0);
    }
    return sum / f32(MIRROR_TAPS);
}

// How much of this pixel the lines cover, fading out where they crowd together.
fn grid(place: vec2<f32>, pitch: f32, half_width: f32) -> f32 {
    let pixel = fwidth(place);
    let distance = abs(fract(place / pitch + 0.5) - 0.5) * pitch;
    let drawn = max(vec2(half_width), pixel * 0.5);
    let cover = saturate((drawn - distance) / pixel + 0.5) * half_width / drawn * saturate(2.0 - 6.0 * pixel / pitch);
    return max(cover.x, cover.y);
}

fn backdrop(position: vec3<f32>) -> vec3<f32> {
#ifdef BACKDROP
    let sight = normalize(position - view.world_position);
    let uv = vec2(0.5 + atan2(sight.z, sight.x) / PI_2 + stage.backdrop_rotation, acos(sight.y) / PI);
    return textureSampleLevel(panorama, panorama_sampler, uv, 0.0).rgb * stage.backdrop;
#else
    return stage.background;
#endif
}

// A floor whose colour is painted on. The main light only casts shadows on it, and other lamps add to it.
fn painted(pbr: PbrInput, paint: vec3<f32>, strength: f32) -> vec3<f32> {
    var color = paint * (1.0 - 0.5 * wetness(pbr.world_position.xyz));
    var added = vec3(0.0);
    let cluster = cluster_at(pbr.world_position.xyz, pbr.frag_coord.xy, false);
    for (var number = 0u; number < lamp_count(cluster); number++) {
        let lamp = lamp_at(number, cluster, pbr.world_position.xyz);
        let is_main = lamp.kind == SUN && dot(lamp.toward, stage.toward_main_light) > 0.999999;
        if any(lamp.irradiance > vec3(0.0)) {
            let passed = visibility(pbr, lamp);
            color *= mix(vec3(1.0), passed, stage.shadow * strength * f32(is_main));
            added += reflected(pbr, lamp) * passed * f32(!is_main);
        }
    }
    return (color + added * strength * strength) * mix(1.0, openness(pbr), 0.7 * strength);
}

@fragment
fn fragment(in: VertexOutput) -> @location(0) vec4<f32> {
    let place = in.world_position.xz;
    let normal = normalize(in.world_normal);
    let is_level = smoothstep(0.97, 1.0, normal.y);
    let lines = stage.grid * is_level * max(0.5 * grid(place, 1.0, 0.005), 0.16 * grid(place, 0.1, 0.0015));
    let behind = backdrop(in.world_position.xyz);
    let out = saturate(1.0 - dot(place - stage.centre, place - stage.centre) / (stage.radius * stage.radius));
    if distance(in.world_position.xyz, view.world_position) > DOME_DISTANCE || out == 0.0 {
        return vec4(behind, 1.0);
    }
    let pool = out * out * out * out;

    var pbr = pbr_input_new();
    pbr.flags = MESH_FLAGS_SHADOW_RECEIVER_BIT;
    pbr.frag_coord = in.position;
    pbr.world_position = in.world_position;
    pbr.world_normal = normal;
    pbr.N = normal;
    pbr.V = calculate_view(in.world_position, false);
    pbr.material.perceptual_roughness = stage.roughness;
    pbr.material.reflectance = vec3(0.35);
    pbr.material.emissive = vec4(0.0);
    // Lines are dark on a bright floor, and bright on a dark one.
    let ink = 1.0 + select(6.0, -1.0, stage.color.g > 0.1) * lines * out * out;
#ifdef PAINTED
    // A lamp must show even on a floor that is painted nearly black.
    pbr.material.base_color = vec4(max(stage.color, vec3(0.1)), 1.0);
    var color = painted(pbr, mix(behind, stage.color * stage.paint, pool) * ink, out);
#else
    pbr.material.base_color = vec4(stage.color * ink, 1.0);
    var color = mix(behind, shade(wetted(pbr)), pool);
#endif
#ifdef MIRROR
    let image = mirror_image(in.position.xy) * stage.reflection * out * is_level;
    color = color * (1.0 - image.a) + image.rgb;
#endif
    return vec4(color, 1.0);
}
