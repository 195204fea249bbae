// A small ball, as a disc in a triangle that faces the eye.

#import bevy_pbr::mesh_view_bindings::view
#ifdef TONEMAP_IN_SHADER
#import bevy_core_pipeline::tonemapping::tone_mapping
#endif

struct Vertex {
    @builtin(vertex_index) index: u32,
    @location(0) centre: vec3<f32>,
    // The light, and the radius.
    @location(1) look: vec4<f32>,
}

struct Fragment {
    @builtin(position) position: vec4<f32>,
    @location(0) light: vec3<f32>,
    // From the centre, in radii.
    @location(1) offset: vec2<f32>,
}

@vertex
fn vertex(in: Vertex) -> Fragment {
    let angle = f32(in.index % 3u) * 2.0943951;
    var out: Fragment;
    out.offset = 2.0 * vec2(cos(angle), sin(angle));
    out.position = view.clip_from_view * (view.view_from_world * vec4(in.centre, 1.0) + vec4(out.offset * in.look.w, 0.0, 0.0));
    out.light = in.look.rgb;
    return out;
}

@fragment
fn fragment(in: Fragment) -> @location(0) vec4<f32> {
    let distance = length(in.offset);
    let cover = saturate((1.0 - distance) / max(fwidth(distance), 1e-4) + 0.5);
    if cover <= 0.0 {
        discard;
    }
    let normal = vec3(in.offset, sqrt(saturate(1.0 - distance * distance)));
    let lit = saturate(dot(normal, vec3(-0.3, 0.6, 0.74)));
    var color = vec4(in.light * (0.16 + 0.84 * lit * lit) + 0.25 * pow(lit, 40.0), cover);
#ifdef TONEMAP_IN_SHADER
    color = tone_mapping(color, view.color_grading);
#endif
    return color;
}
