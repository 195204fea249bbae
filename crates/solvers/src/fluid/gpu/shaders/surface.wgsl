// Meshes of a frame's particles: surface nets over a grid of fullness with drops round them, or a dot for each.

struct Layer {
    // The liquid's own colour, as a dye.
    plain: vec4<f32>,
    frothiness: f32,
    is_shown: u32,
    padding: vec2<u32>,
}

struct Drawing {
    grid_from_particle: mat4x4<f32>,
    world_from_grid: mat4x4<f32>,
    origin: vec3<f32>,
    spacing: f32,
    // Particles beyond these corners are only drops.
    low: vec3<f32>,
    lag_share: f32,
    high: vec3<f32>,
    particle_volume: f32,
    size: vec3<u32>,
    cell: f32,
    capacity: u32,
    rows: u32,
    is_tinted: u32,
    iso_level: f32,
    // In words: the length of a row of each texture, and where the tints begin.
    fullness_stride: u32,
    tint_stride: u32,
    tints: u32,
    radius: f32,
    // A dot's shade is the dot product of this and its speed, pressure, density and 1.
    shading: vec4<f32>,
    layers: array<Layer, MAX_LIQUIDS>,
    // The colour of each shade, and the light on it.
    palette: array<vec4<f32>, PALETTE_STEPS>,
    drop_corners: array<vec4<f32>, DROP_VERTICES>,
    drop_triangles: array<vec4<u32>, DROP_TRIANGLES>,
}

@group(0) @binding(0) var<uniform> drawing: Drawing;
@group(0) @binding(1) var<storage, read> state: array<vec4<u32>>;
// In fixed point: each cell's weight and foam, and then each cell's dye.
@group(0) @binding(2) var<storage, read_write> splats: array<atomic<u32>>;
@group(0) @binding(3) var<storage, read_write> values: array<vec2<f32>>;
// For each line of cubes and then each run of particles: its vertices and indices, or where those start. Then for
// each run a bit for each particle that is a drop, and each cube's vertex.
@group(0) @binding(4) var<storage, read_write> tallies: array<u32>;
// For each vertex of the surface: its position and cube, and two normals that are smoothed in turn.
@group(0) @binding(5) var<storage, read_write> points: array<vec4<u32>>;
@group(0) @binding(6) var<storage, read_write> vertices: array<f32>;
@group(0) @binding(7) var<storage, read_write> indices: array<u32>;
@group(0) @binding(8) var<storage, read_write> texels: array<atomic<u32>>;

const SPLAT_SCALE = 524288.0;
// No light crosses a cell of this optical depth. The limit keeps the dye's sums in range.
const OPAQUE = 30.0;

fn column(index: u32, row: u32) -> vec4<u32> {
    return state[index * drawing.capacity + row];
}

fn is_shown(row: u32) -> bool {
    let tag = column(PLACE, row).w;
    return row < drawing.rows && tag != REMOVED && drawing.layers[liquid_of(tag) % MAX_LIQUIDS].is_shown != 0u;
}

fn shown_position(row: u32) -> vec3<f32> {
    return mix(xyz(column(PLACE, row)), xyz(column(PAST, row)), drawing.lag_share);
}

fn grid_position(row: u32) -> vec3<f32> {
    return (drawing.grid_from_particle * vec4(shown_position(row), 1.0)).xyz;
}

fn shown_foam(row: u32) -> f32 {
    let tag = column(PLACE, row).w;
    return foam_of(tag) * drawing.layers[liquid_of(tag)].frothiness;
}

fn strides() -> vec3<u32> {
    return vec3(1u, drawing.size.x, drawing.size.x * drawing.size.y);
}

fn cell_count() -> u32 {
    return strides().z * drawing.size.z;
}

// What would spill out of the box is folded back.
fn inner_cell(cell: vec3<i32>) -> u32 {
    return dot(vec3<u32>(clamp(cell, vec3(1), vec3<i32>(drawing.size) - 2)), strides());
}

fn stencil_step(index: i32) -> vec3<i32> {
    return vec3(index % 3, index / 3 % 3, index / 9) - 1;
}

fn cover(dye: vec4<f32>, plain: vec4<f32>) -> f32 {
    return min(dye.w / plain.w, 1.0);
}

fn add_splat(address: u32, value: f32) {
    let units = u32(max(value * SPLAT_SCALE + 0.5, 0.0));
    if units > 0u {
        atomicAdd(&splats[address], units);
    }
}

fn splatted(address: u32) -> f32 {
    return f32(atomicLoad(&splats[address])) / SPLAT_SCALE;
}

@compute @workgroup_size(BLOCK)
fn splat(@builtin(global_invocation_id) id: vec3<u32>) {
    let row = id.x;
    let position = grid_position(row);
    if !is_shown(row) || any(position < drawing.low) || any(position > drawing.high) {
        return;
    }
    let plain = drawing.layers[liquid_of(column(PLACE, row).w)].plain;
    let dye = floats(column(DYE, row));
    var tint = dye + plain * (1.0 - cover(dye, plain));
    tint *= min(drawing.cell, OPAQUE / tint.w);
    let foam = shown_foam(row);
    let nearest = floor(position + 0.5);
    let offset = position - nearest;
    for (var index = 0; index < 27; index++) {
        let step = stencil_step(index);
        let side = 0.5 + vec3<f32>(step) * offset;
        let weights = select(0.5 * side * side, 0.75 - offset * offset, step == vec3(0));
        let weight = weights.x * weights.y * weights.z * drawing.particle_volume;
        let cell = inner_cell(vec3<i32>(nearest) + step);
        add_splat(2u * cell, weight);
        add_splat(2u * cell + 1u, weight * foam);
        for (var lane = 0u; lane < 4u * drawing.is_tinted; lane++) {
            add_splat(2u * cell_count() + 4u * cell + lane, weight * tint[lane]);
        }
    }
}

// Blurs the fullness, and writes both textures. y is the layer.
@compute @workgroup_size(BLOCK)
fn blur(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= strides().z {
        return;
    }
    let place = vec3(id.x % drawing.size.x, id.x / drawing.size.x, id.y);
    let cell = dot(place, strides());
    var value = vec2(0.0);
    if all(place > vec3(0u)) && all(place < drawing.size - 1u) {
        for (var index = 0; index < 27; index++) {
            let step = stencil_step(index);
            let weights = select(vec3(0.2), vec3(0.6), step == vec3(0));
            let other = 2u * inner_cell(vec3<i32>(place) + step);
            value += vec2(splatted(other), splatted(other + 1u)) * (weights.x * weights.y * weights.z);
        }
    }
    values[cell] = value;
    let line = place.y + place.z * drawing.size.y;
    let byte = u32(saturate(value.x) * 255.0) << (8u * (place.x % 4u));
    atomicOr(&texels[line * drawing.fullness_stride + place.x / 4u], byte);
    if drawing.is_tinted != 0u {
        let own = 2u * cell_count() + 4u * cell;
        let sum = vec4(splatted(own), splatted(own + 1u), splatted(own + 2u), splatted(own + 3u));
        let tint = sum / max(splatted(2u * cell), 1e-6);
        let texel = drawing.tints + line * drawing.tint_stride + 2u * place.x;
        atomicStore(&texels[texel], pack2x16float(tint.xy));
        atomicStore(&texels[texel + 1u], pack2x16float(tint.zw));
    }
}

fn corner_offset(corner: u32) -> vec3<u32> {
    return (vec3(corner) >> vec3(0u, 1u, 2u)) & vec3(1u);
}

fn is_full(cell: u32) -> bool {
    return values[cell].x > drawing.iso_level;
}

// A bit for each of a cube's corners that is full.
fn mask_of(cube: u32) -> u32 {
    var mask = 0u;
    for (var corner = 0u; corner < 8u; corner++) {
        mask |= u32(is_full(cube + dot(corner_offset(corner), strides()))) << corner;
    }
    return mask;
}

fn is_crossed(mask: u32, corner: u32, axis: u32) -> bool {
    return ((mask >> corner ^ mask >> (corner | 1u << axis)) & 1u) == 1u;
}

fn line_count() -> u32 {
    return drawing.size.y * drawing.size.z;
}

// The number of cubes in a line of cells. The last line of each layer and the last layer have none.
fn cubes_in(line: u32) -> u32 {
    let has_cubes = line % drawing.size.y < drawing.size.y - 1u && line / drawing.size.y < drawing.size.z - 1u;
    return select(0u, drawing.size.x - 1u, has_cubes);
}

fn run_count() -> u32 {
    return (drawing.rows + RUN - 1u) / RUN;
}

fn drops_address(run: u32) -> u32 {
    return 2u * (line_count() + run_count()) + run;
}

fn vertex_address(cube: u32) -> u32 {
    return drops_address(run_count()) + cube;
}

// How far a particle sticks out of the surface as a drop, up to 1.
fn exposure(row: u32) -> f32 {
    let cell = vec3<u32>(clamp(grid_position(row) + 0.5, vec3(0.0), vec3<f32>(drawing.size - 1u)));
    let share = (1.15 * drawing.iso_level - values[dot(cell, strides())].x) / (0.5 * drawing.iso_level);
    return select(0.0, min(share, 1.0), is_shown(row));
}

// One thread takes a whole line or run, so that the mesh has the same order each time.
@compute @workgroup_size(BLOCK)
fn tally(@builtin(global_invocation_id) id: vec3<u32>) {
    var counts = vec2(0u);
    if id.x < line_count() {
        for (var x = 0u; x < cubes_in(id.x); x++) {
            let mask = mask_of(id.x * drawing.size.x + x);
            counts.x += u32(mask != 0u && mask != 255u);
            counts.y += 6u * (u32(is_crossed(mask, 0u, 0u)) + u32(is_crossed(mask, 0u, 1u)) + u32(is_crossed(mask, 0u, 2u)));
        }
    } else if id.x < line_count() + run_count() {
        let run = id.x - line_count();
        var drops = 0u;
        for (var bit = 0u; bit < RUN; bit++) {
            drops |= u32(exposure(run * RUN + bit) > 0.0) << bit;
        }
        tallies[drops_address(run)] = drops;
        counts = vec2(DROP_VERTICES, 3u * DROP_TRIANGLES) * countOneBits(drops);
    } else {
        return;
    }
    tallies[2u * id.x] = counts.x;
    tallies[2u * id.x + 1u] = counts.y;
}

fn write_vector(address: u32, vector: vec3<f32>) {
    vertices[address] = vector.x;
    vertices[address + 1u] = vector.y;
    vertices[address + 2u] = vector.z;
}

fn write_vertex(vertex: u32, position: vec3<f32>, foam: f32, is_drop: f32) {
    write_vector(SURFACE_FLOATS * vertex, position);
    vertices[SURFACE_FLOATS * vertex + 6u] = foam;
    vertices[SURFACE_FLOATS * vertex + 7u] = is_drop;
}

// The mean of the places where the surface crosses a cube's edges, and the cube's foam.
fn crossing(cube: u32, mask: u32) -> vec4<f32> {
    var sum = vec4(0.0);
    var total = vec2(0.0);
    for (var corner = 0u; corner < 8u; corner++) {
        let cell = cube + dot(corner_offset(corner), strides());
        total += values[cell];
        for (var axis = 0u; axis < 3u; axis++) {
            if is_crossed(mask, corner, axis) {
                let share = (values[cell].x - drawing.iso_level) / (values[cell].x - values[cell + strides()[axis]].x);
                sum += vec4(vec3<f32>(corner_offset(corner)) + vec3<f32>(corner_offset(1u << axis)) * share, 1.0);
            }
        }
    }
    return vec4(sum.xyz / sum.w, total.y / total.x);
}

@compute @workgroup_size(BLOCK)
fn place_vertices(@builtin(global_invocation_id) id: vec3<u32>) {
    var vertex = tallies[2u * id.x];
    for (var x = 0u; x < cubes_in(id.x); x++) {
        let cube = id.x * drawing.size.x + x;
        let mask = mask_of(cube);
        if mask != 0u && mask != 255u {
            let found = crossing(cube, mask);
            let place = vec3<f32>(vec3(x, id.x % drawing.size.y, id.x / drawing.size.y)) + found.xyz;
            let inside = clamp(place, vec3(0.5), vec3<f32>(drawing.size) - 1.5);
            let position = (drawing.world_from_grid * vec4(inside, 1.0)).xyz;
            write_vertex(vertex, position, found.w, 0.0);
            points[3u * vertex] = bits_of(position, cube);
            tallies[vertex_address(cube)] = vertex;
            vertex += 1u;
        }
    }
}

// The vertices round a crossed edge that starts at a cell, anticlockwise from outside.
fn quad_at(cell: u32, axis: u32) -> vec4<u32> {
    let u = strides()[(axis + 1u) % 3u];
    let v = strides()[(axis + 2u) % 3u];
    let ring = vec4(vertex_address(cell)) - select(vec4(0u, v, u + v, u), vec4(0u, u, u + v, v), is_full(cell));
    return vec4(tallies[ring.x], tallies[ring.y], tallies[ring.z], tallies[ring.w]);
}

fn write_triangle(index: u32, corners: vec3<u32>) {
    indices[index] = corners.x;
    indices[index + 1u] = corners.y;
    indices[index + 2u] = corners.z;
}

@compute @workgroup_size(BLOCK)
fn connect(@builtin(global_invocation_id) id: vec3<u32>) {
    var index = tallies[2u * id.x + 1u];
    for (var x = 0u; x < cubes_in(id.x); x++) {
        let cube = id.x * drawing.size.x + x;
        for (var axis = 0u; axis < 3u; axis++) {
            if is_full(cube) != is_full(cube + strides()[axis]) {
                let quad = quad_at(cube, axis);
                write_triangle(index, quad.xyz);
                write_triangle(index + 3u, quad.xzw);
                index += 6u;
            }
        }
    }
}

// With `source` 0, a vertex's normal from its quads. Else the one in that slot, smoothed over neighbours that face about
// the same way.
fn normal_of(vertex: u32, source: u32) -> vec3<f32> {
    let cube = points[3u * vertex].w;
    let mask = mask_of(cube);
    let own = select(xyz(points[3u * vertex + source]), vec3(0.0), source == 0u);
    var normal = own;
    for (var edge = 0u; edge < 24u; edge++) {
        if !is_crossed(mask, edge / 3u, edge % 3u) {
            continue;
        }
        let quad = quad_at(cube + dot(corner_offset(edge / 3u), strides()), edge % 3u);
        if source == 0u {
            let slots = 3u * quad;
            normal += cross(xyz(points[slots.z]) - xyz(points[slots.x]), xyz(points[slots.w]) - xyz(points[slots.y]));
        } else {
            let next = dot(quad.yzwx, vec4<u32>(quad == vec4(vertex)));
            let other = xyz(points[3u * next + source]);
            normal += other * max(5.0 * (dot(own, other) - 0.8), 0.0);
        }
    }
    return unit_or(normal, vec3(0.0, 1.0, 0.0));
}

fn refine_normal(vertex: u32, source: u32, destination: u32) {
    // The first run of drops starts where the surface's vertices end.
    if vertex < tallies[2u * line_count()] {
        let normal = normal_of(vertex, source);
        points[3u * vertex + destination] = bits_of(normal, 0u);
        write_vector(SURFACE_FLOATS * vertex + 3u, normal);
    }
}

@compute @workgroup_size(BLOCK)
fn find_normals(@builtin(global_invocation_id) id: vec3<u32>) {
    refine_normal(id.x, 0u, 1u);
}

@compute @workgroup_size(BLOCK)
fn smooth_forth(@builtin(global_invocation_id) id: vec3<u32>) {
    refine_normal(id.x, 1u, 2u);
}

@compute @workgroup_size(BLOCK)
fn smooth_back(@builtin(global_invocation_id) id: vec3<u32>) {
    refine_normal(id.x, 2u, 1u);
}

@compute @workgroup_size(BLOCK)
fn add_drops(@builtin(global_invocation_id) id: vec3<u32>) {
    var vertex = tallies[2u * (line_count() + id.x)];
    var index = tallies[2u * (line_count() + id.x) + 1u];
    for (var drops = select(0u, tallies[drops_address(id.x)], id.x < run_count()); drops != 0u; drops &= drops - 1u) {
        let row = id.x * RUN + firstTrailingBit(drops);
        let share = max(exposure(row), 0.0);
        let radius = drawing.radius * (0.55 + 0.45 * f32(column(PAST, row).w * 7u % 16u) / 15.0) * sqrt(share);
        let centre = drawing.origin + shown_position(row) * drawing.spacing;
        for (var triangle = 0u; triangle < DROP_TRIANGLES; triangle++) {
            write_triangle(index, drawing.drop_triangles[triangle].xyz + vertex);
            index += 3u;
        }
        for (var corner = 0u; corner < DROP_VERTICES; corner++) {
            let normal = drawing.drop_corners[corner].xyz;
            write_vertex(vertex, centre + normal * radius, shown_foam(row), 1.0);
            write_vector(SURFACE_FLOATS * vertex + 3u, normal);
            vertex += 1u;
        }
    }
}

// Three vertices for each row: the centre, the light and the radius. Those of other rows stay zero.
@compute @workgroup_size(BLOCK)
fn add_dots(@builtin(global_invocation_id) id: vec3<u32>) {
    let row = id.x;
    if !is_shown(row) {
        return;
    }
    let motion = floats(column(MOTION, row));
    let shade = saturate(dot(drawing.shading, vec4(length(motion.xyz), motion.w, floats(column(TEXTURE, row)).w, 1.0)));
    let step = shade * f32(PALETTE_STEPS - 1u);
    let entry = mix(drawing.palette[u32(step)], drawing.palette[u32(ceil(step))], fract(step));
    let dye = floats(column(DYE, row));
    let plain = drawing.layers[liquid_of(column(PLACE, row).w)].plain;
    let color = mix(entry.rgb, exp(-dye.rgb / max(dye.w, 1e-30)), max(cover(dye, plain), 0.0));
    for (var vertex = 3u * row; vertex < 3u * row + 3u; vertex++) {
        write_vector(DOT_FLOATS * vertex, drawing.origin + shown_position(row) * drawing.spacing);
        write_vector(DOT_FLOATS * vertex + 3u, color * entry.w);
        vertices[DOT_FLOATS * vertex + 6u] = drawing.radius;
    }
}
