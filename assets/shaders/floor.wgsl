// A pool of lit floor that fades into the background, with soft shadows, a blurred mirror image and a metre grid.

#import bevy_pbr::{
    forward_io::VertexOutput,
    mesh_view_bindings::view,
    shadows::fetch_directional_shadow,
}

struct Floor {
    color: vec3<f32>,
    shadow: f32,
    background: vec3<f32>,
    reflection: f32,
    centre: vec2<f32>,
    radius: f32,
    grid: f32,
}

@group(#{MATERIAL_BIND_GROUP}) @binding(0) var<uniform> stage: Floor;
@group(#{MATERIAL_BIND_GROUP}) @binding(1) var mirror: texture_2d<f32>;
@group(#{MATERIAL_BIND_GROUP}) @binding(2) var mirror_sampler: sampler;

const MIRROR_TAPS: u32 = 12u;
// As shares of the picture's height. A polished floor smears more along the line of sight.
const MIRROR_BLUR: vec2<f32> = vec2(0.005, 0.014);
const GOLDEN_ANGLE: f32 = 2.3999632;

fn mirror_image(pixel: vec2<f32>) -> vec4<f32> {
    // The mirror's camera is not itself mirrored, so its picture is back to front.
    let centre = vec2(1.0, 0.0) + vec2(-1.0, 1.0) * pixel / view.viewport.zw;
    let blur = MIRROR_BLUR * vec2(view.viewport.w / view.viewport.z, 1.0);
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

@fragment
fn fragment(in: VertexOutput) -> @location(0) vec4<f32> {
    let place = in.world_position.xz;
    let lines = stage.grid * max(0.5 * grid(place, 1.0, 0.005), 0.16 * grid(place, 0.1, 0.0015));
    let out = saturate(1.0 - dot(place - stage.centre, place - stage.centre) / (stage.radius * stage.radius));
    let pool = out * out * out * out;

    // Lines are dark on a bright floor, and bright on a dark one.
    let ink = select(6.0, -1.0, stage.color.g > 0.1);
    var color = mix(stage.background, stage.color, pool) * (1.0 + ink * lines * out * out);
    if stage.shadow > 0.0 {
        let depth = (view.view_from_world * in.world_position).z;
        let lit = fetch_directional_shadow(0u, in.world_position, vec3(0.0, 1.0, 0.0), depth, in.position.xy);
        color *= 1.0 - stage.shadow * (1.0 - lit) * out;
    }
    if stage.reflection > 0.0 {
        let image = mirror_image(in.position.xy) * stage.reflection * out;
        color = color * (1.0 - image.a) + image.rgb;
    }
    return vec4(color, 1.0);
}
