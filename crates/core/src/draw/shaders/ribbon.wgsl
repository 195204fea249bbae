// A ribbon that faces the eye, with soft edges.

#import bevy_pbr::mesh_view_bindings::view
#ifdef TONEMAP_IN_SHADER
#import bevy_core_pipeline::tonemapping::tone_mapping
#endif

#ifdef SUBMERGED
#import kinetarium::refraction::is_behind_solid
#endif

// A thinner ribbon would break up, so it is drawn this wide and fainter.
const MIN_HALF_PIXELS: f32 = 1.0;

struct Vertex {
    @location(0) centre: vec3<f32>,
    // The direction of travel, and the signed distance to this edge.
    @location(1) edge: vec4<f32>,
    @location(2) color: vec4<f32>,
}

struct Fragment {
    @builtin(position) position: vec4<f32>,
    @location(0) @interpolate(perspective, centroid) color: vec4<f32>,
    // From -1 at one edge to 1 at the other.
    @location(1) across: f32,
}

@vertex
fn vertex(in: Vertex) -> Fragment {
    let depth = (view.clip_from_world * vec4(in.centre, 1.0)).w;
    let pixel = 2.0 * abs(depth) / (view.clip_from_view[1][1] * view.viewport.w);
    let half_width = max(abs(in.edge.w), MIN_HALF_PIXELS * pixel);
    let sideways = cross(in.edge.xyz, normalize(view.world_position - in.centre));

    var out: Fragment;
    out.across = sign(in.edge.w);
    let offset = sideways / max(length(sideways), 1e-3) * half_width * out.across;
    out.position = view.clip_from_world * vec4(in.centre + offset, 1.0);
    out.color = vec4(in.color.rgb, in.color.a * abs(in.edge.w) / half_width);
    return out;
}

@fragment
fn fragment(in: Fragment) -> @location(0) vec4<f32> {
    var cover = saturate(in.color.a) * (1.0 - smoothstep(0.3, 1.0, abs(in.across)));
#ifdef SUBMERGED
    cover *= select(0.55, 0.0, is_behind_solid(in.position));
#endif
    var color = in.color;
#ifdef TONEMAP_IN_SHADER
    color = tone_mapping(color, view.color_grading);
#endif
    return vec4(color.rgb * cover, cover);
}
