// Signed distances of bodies, in their own space.
//
// A part is four vectors: its position and bounding radius, its rotation, its size and kind, and for a mesh its tree and
// the start of its triangles. A triangle holds the addresses of its vertices. Each of a membrane's is followed by where
// it is at the end of the tick.

struct Hit {
    normal: vec3<f32>,
    distance: f32,
    weights: vec3<f32>,
    triangle: u32,
}

fn rotate(rotation: vec4<f32>, vector: vec3<f32>) -> vec3<f32> {
    return vector + 2.0 * cross(rotation.xyz, cross(rotation.xyz, vector) + rotation.w * vector);
}

fn rotate_back(rotation: vec4<f32>, vector: vec3<f32>) -> vec3<f32> {
    return rotate(vec4(-rotation.xyz, rotation.w), vector);
}

fn largest_axis(vector: vec3<f32>) -> vec3<f32> {
    let is_x = vector.x >= max(vector.y, vector.z);
    let is_y = !is_x && vector.y >= vector.z;
    return vec3<f32>(vec3(is_x, is_y, !is_x && !is_y));
}

// The normal, and the distance.
fn box_distance(half: vec3<f32>, point: vec3<f32>) -> vec4<f32> {
    let beyond = abs(point) - half;
    let outside = max(beyond, vec3(0.0));
    let normal = unit_or(outside, largest_axis(beyond));
    return vec4(select(normal, -normal, point < vec3(0.0)), dot(normal, beyond));
}

fn fraction_along(point: vec3<f32>, start: vec3<f32>, end: vec3<f32>) -> f32 {
    return saturate(dot(point - start, end - start) / max(squared_length(end - start), 1e-30));
}

// As `geometry::closest_barycentric`.
fn closest_barycentric(point: vec3<f32>, corners: mat3x3<f32>) -> vec3<f32> {
    let a = corners[0] - point;
    let b = corners[1] - point;
    let c = corners[2] - point;
    let normal = cross(b - a, c - a);
    let weights = vec3(dot(cross(b, c), normal), dot(cross(c, a), normal), dot(cross(a, b), normal));
    let total = weights.x + weights.y + weights.z;
    if all(weights >= vec3(0.0)) && total > 0.0 {
        return weights / total;
    }
    let here = vec3(0.0);
    let along = vec3(fraction_along(here, a, b), fraction_along(here, b, c), fraction_along(here, c, a));
    let gaps = vec3(
        squared_length(mix(a, b, along.x)),
        squared_length(mix(b, c, along.y)),
        squared_length(mix(c, a, along.z)),
    );
    let edge = largest_axis(-gaps);
    return edge * (1.0 - along) + (edge * along).zxy;
}

// A triangle's corners, at this fraction of the tick.
fn corners_of(triangle: u32, fraction: f32) -> mat3x3<f32> {
    let vertices = scene[triangle];
    let start = mat3x3(scene_at(vertices.x).xyz, scene_at(vertices.y).xyz, scene_at(vertices.z).xyz);
    if fraction == 0.0 {
        return start;
    }
    let end = mat3x3(scene_at(vertices.x + 1u).xyz, scene_at(vertices.y + 1u).xyz, scene_at(vertices.z + 1u).xyz);
    return start + (end - start) * fraction;
}

// Triangles whose distances differ by less than this share an edge or a corner there, and all tell the side.
const TIE = 1e-3;

fn mesh_distance(mesh: vec4<u32>, is_closed: bool, point: vec3<f32>, reach: f32, fraction: f32) -> Hit {
    var hit = Hit(vec3(0.0, 1.0, 0.0), reach, vec3(0.0), 0u);
    var outward = vec3(0.0);
    var away = vec3(0.0);
    var leaf = 1u;
    loop {
        leaf = find_leaf(mesh.xy, leaf, point, hit.distance + TIE);
        if leaf == 0u {
            break;
        }
        let first = mesh.z + (leaf - mesh.y) * LEAF_TRIANGLES;
        for (var triangle = first; triangle < min(first + LEAF_TRIANGLES, mesh.w); triangle++) {
            let corners = corners_of(triangle, fraction);
            let weights = closest_barycentric(point, corners);
            let offset = point - corners * weights;
            let distance = length(offset);
            if distance < hit.distance + TIE {
                let face = unit_or(cross(corners[1] - corners[0], corners[2] - corners[0]), vec3(0.0));
                outward = face + select(outward, vec3(0.0), distance < hit.distance - TIE);
            }
            if distance < hit.distance {
                hit = Hit(hit.normal, distance, weights, triangle);
                away = offset;
            }
        }
        leaf = next_subtree(leaf);
    }
    let side = select(1.0, -1.0, is_closed && dot(away, outward) < 0.0);
    hit.normal = unit_or(away * side, unit_or(outward, hit.normal));
    hit.distance *= side;
    return hit;
}

// The distance is `reach` where nothing is nearer. Only a membrane has a `fraction` of the tick other than zero.
fn body_distance(body: u32, local: vec3<f32>, reach: f32, fraction: f32) -> Hit {
    var nearest = Hit(vec3(0.0, 1.0, 0.0), reach, vec3(0.0), 0u);
    for (var index = 0u; index < bodies[body].part_count; index++) {
        let part = bodies[body].first_part + 4u * index;
        let sphere = scene_at(part);
        if distance(local, sphere.xyz) - sphere.w > nearest.distance {
            continue;
        }
        let rotation = scene_at(part + 1u);
        let point = rotate_back(rotation, local - sphere.xyz);
        let size = xyz(scene[part + 2u]);
        let kind = scene[part + 2u].w;
        var hit = nearest;
        var found = vec4(0.0, 1.0, 0.0, point.y);
        if kind == CAPSULE {
            let offset = point - vec3(0.0, clamp(point.y, -size.y, size.y), 0.0);
            found = vec4(unit_or(offset, vec3(1.0, 0.0, 0.0)), length(offset) - size.x);
        } else if kind == BOX {
            found = box_distance(size, point);
        } else if kind == CYLINDER {
            let section = box_distance(vec3(size.xy, 1e9), vec3(length(point.xz), point.y, 0.0));
            let outward = unit_or(vec3(point.x, 0.0, point.z), vec3(1.0, 0.0, 0.0));
            found = vec4(outward * section.x + vec3(0.0, section.y, 0.0), section.w);
        } else if kind != HALF_SPACE {
            let mesh = scene[part + 3u];
            // Deep in a solid, no face may be within reach.
            let may_be_inside = kind == SOLID_MESH && gap_to_node(mesh.x, 1u, point) == 0.0;
            let own_reach = select(max(nearest.distance, 0.0), 2.0 * sphere.w, may_be_inside);
            hit = mesh_distance(mesh, kind != OPEN_MESH, point, own_reach, fraction);
            found = vec4(hit.normal, hit.distance);
        }
        if found.w < nearest.distance {
            nearest = Hit(rotate(rotation, found.xyz), found.w, hit.weights, hit.triangle);
        }
    }
    return nearest;
}
