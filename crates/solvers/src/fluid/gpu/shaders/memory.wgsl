// The solver's buffers. Lengths are in spacings and times in substeps, as on the CPU.

struct Material {
    inverse_mass: f32,
    density: f32,
    viscosity: f32,
    tension: f32,
    film_tension: f32,
    contact_cosine: f32,
    diffusion: f32,
    max_particles: u32,
    born: u32,
    // A particle is sampled if the hash of its serial number is under this.
    sampled_share: u32,
    padding: vec2<u32>,
}

// A list in `scene` is given as its start and its length, and a tree as its start and its first leaf.
struct Tick {
    gravity: vec3<f32>,
    gravity_scale: f32,
    grid_corner: vec3<i32>,
    capacity: u32,
    grid_size: vec3<u32>,
    cell_count: u32,
    seconds: f32,
    air_density: f32,
    explicit_viscosity: f32,
    hyperviscosity: f32,
    suction: f32,
    substeps: u32,
    rows: u32,
    age_bits: u32,
    liquids: u32,
    bodies: u32,
    planes: u32,
    flags: u32,
    winds: vec2<u32>,
    accelerations: vec2<u32>,
    pools: vec2<u32>,
    hands: vec2<u32>,
    nozzles: vec2<u32>,
    drains: vec2<u32>,
    blasts: vec2<u32>,
    nudges: vec2<u32>,
    body_tree: vec2<u32>,
    watched_tree: vec2<u32>,
    // For each substep, the list of its new particles.
    emissions: u32,
    // Where the membranes' vertices start in `scene`, and their sums in `sums`.
    vertices: u32,
    vertex_sums: u32,
    samples: u32,
    materials: array<Material, MAX_LIQUIDS>,
}

// An obstacle or a membrane. A point of its own space is at centre + rotation · (point − local_centre).
struct Body {
    centre: vec3<f32>,
    inverse_mass: f32,
    rotation: vec4<f32>,
    local_centre: vec3<f32>,
    kind: u32,
    centre_before: vec3<f32>,
    radius: f32,
    rotation_before: vec4<f32>,
    velocity: vec3<f32>,
    first_part: u32,
    spin: vec3<f32>,
    part_count: u32,
    acceleration: vec3<f32>,
    // Whether its coverage has a formula.
    is_plain: u32,
    angular_acceleration: vec3<f32>,
    // How fast a membrane's centre moves along its path.
    local_velocity: vec3<f32>,
    inverse_inertia: mat3x3<f32>,
    // All that the liquid has given it in this tick, and the sum of that over the substeps.
    impulse: vec3<f32>,
    moment: vec3<f32>,
    carried_impulse: vec3<f32>,
    carried_moment: vec3<f32>,
}

// What the kernels of one workgroup decide for the others.
struct Control {
    count: u32,
    // How many have begun.
    substep: u32,
    newborn: vec2<u32>,
    iteration: u32,
    has_converged: u32,
    viscous_iteration: u32,
    has_viscosity_converged: u32,
    error: f32,
    tolerance: f32,
    alpha: f32,
    beta: f32,
    // For each liquid: the leading digits of the least age that is over budget, and how many are kept under it.
    cuts: array<vec2<u32>, MAX_LIQUIDS>,
    cut_digits: u32,
    // Each workgroup's part of the sums of the latest pass.
    partials: array<vec4<f32>>,
}

@group(0) @binding(0) var<uniform> tick: Tick;
@group(0) @binding(1) var<storage, read_write> state: array<vec4<u32>>;
@group(0) @binding(2) var<storage, read_write> work: array<vec4<u32>>;
@group(0) @binding(3) var<storage, read_write> links: array<vec4<u32>>;
@group(0) @binding(4) var<storage, read_write> cells: array<atomic<u32>>;
@group(0) @binding(5) var<storage, read> scene: array<vec4<u32>>;
@group(0) @binding(6) var<storage, read_write> bodies: array<Body>;
@group(0) @binding(7) var<storage, read_write> sums: array<atomic<u32>>;
@group(0) @binding(8) var<storage, read_write> control: Control;

// The columns of `work`, which are in sorted order.
// The position and the tag.
const POSITION = 0u;
// After all forces but pressure, and the density.
const VELOCITY = 1u;
// Minus the density's gradient, and the `Counts`.
const GRADIENT = 2u;
const FLOW = 3u;
// Before the pressure solve, it holds the vector that viscosity sums.
const SHIFT = 4u;
// The flow's and the shift's lookaheads, and then their pressures.
const PRESSURES = 5u;
// The flow's source and step size, the shift's step size, and the inverse mass.
const SOLVE = 6u;
const SORTED_PAST = 7u;
const SORTED_DYE = 8u;
// The conjugate gradients' velocity and diagonal, residual and preconditioner, and product.
const GUESS = 9u;
const RESIDUAL = 10u;
// The sort, the push of kinematic walls and the impacts use this one too.
const PRODUCT = 11u;

fn at(column: u32, row: u32) -> u32 {
    return column * tick.capacity + row;
}

fn load(column: u32, row: u32) -> vec4<f32> {
    return floats(work[at(column, row)]);
}

fn store(column: u32, row: u32, value: vec4<f32>) {
    work[at(column, row)] = bitcast<vec4<u32>>(value);
}

fn scene_at(address: u32) -> vec4<f32> {
    return floats(scene[address]);
}

fn has(flag: u32) -> bool {
    return (tick.flags & flag) != 0u;
}

struct Counts {
    link_triples: u32,
    // Of contacts with what the liquid can move.
    couplings: u32,
    is_near_a_body: bool,
}

fn counts_of(word: u32) -> Counts {
    return Counts(word & 255u, (word >> 8u) & 255u, (word >> 16u) != 0u);
}

// Three links share a vector. Each has 22 bits for its neighbour's row and 20 for its weight.
const WEIGHT_UNIT = 8.0 / 1048576.0;

struct LinkTriple {
    rows: vec3<u32>,
    weights: vec3<f32>,
}

fn link_triple(row: u32, index: u32) -> LinkTriple {
    let words = links[at(index, row)];
    let low = (vec3(words.w) >> vec3(0u, 10u, 20u)) & vec3(1023u);
    let weights = ((words.xyz & vec3(1023u)) << vec3(10u)) | low;
    return LinkTriple(words.xyz >> vec3(10u), vec3<f32>(vec3<i32>(weights)) * WEIGHT_UNIT);
}

// Floats add up differently in another order, so what many threads add to is a 64-bit fixed-point number.
fn add_fixed(address: u32, value: f32) {
    let scaled = min(abs(value) * FIXED_SCALE, 1e18);
    let upper = floor(scaled / 4294967296.0);
    var low = u32(round(scaled - upper * 4294967296.0));
    var high = u32(upper);
    if value < 0.0 {
        high = ~high + u32(low == 0u);
        low = ~low + 1u;
    }
    high += u32(atomicAdd(&sums[address], low) > ~low);
    if high != 0u {
        atomicAdd(&sums[address + 1u], high);
    }
}

fn add_fixed_vector(address: u32, value: vec3<f32>) {
    add_fixed(address, value.x);
    add_fixed(address + 2u, value.y);
    add_fixed(address + 4u, value.z);
}

fn fixed(address: u32) -> f32 {
    let low = atomicLoad(&sums[address]);
    // With a signed lower half, a small negative number keeps its digits.
    let high = bitcast<i32>(atomicLoad(&sums[address + 1u]) + (low >> 31u));
    return (f32(high) * 4294967296.0 + f32(bitcast<i32>(low))) / FIXED_SCALE;
}

fn fixed_vector(address: u32) -> vec3<f32> {
    return vec3(fixed(address), fixed(address + 2u), fixed(address + 4u));
}

fn clear_sums(address: u32, words: u32) {
    for (var word = 0u; word < words; word++) {
        atomicStore(&sums[address + word], 0u);
    }
}

// For floats that are not negative, which sort as their bits do.
fn raise(address: u32, value: f32) {
    atomicMax(&sums[address], bitcast<u32>(max(value, 0.0)) & 0x7fffffffu);
}

var<workgroup> terms: array<vec4<f32>, BLOCK>;

// Combines a term from each thread in a fixed tree: by the maximum in the lanes of `maximises`, and else by adding.
// Only thread 0 gets the result.
fn reduce(thread: u32, term: vec4<f32>, maximises: vec4<bool>) -> vec4<f32> {
    terms[thread] = term;
    var total = term;
    workgroupBarrier();
    if thread < 16u {
        for (var other = thread + 16u; other < BLOCK; other += 16u) {
            total = select(total + terms[other], max(total, terms[other]), maximises);
        }
        terms[thread] = total;
    }
    workgroupBarrier();
    if thread == 0u {
        for (var other = 1u; other < 16u; other++) {
            total = select(total + terms[other], max(total, terms[other]), maximises);
        }
    }
    return total;
}

// The sum of the workgroups' partial sums. Only thread 0 gets it.
fn total_of_partials(thread: u32) -> vec4<f32> {
    var total = vec4(0.0);
    for (var group = thread; group * BLOCK < control.count; group += BLOCK) {
        total += control.partials[group];
    }
    return reduce(thread, total, vec4(false));
}

// Trees are laid out as `BoxTree` is, with a node's two corners side by side. Returns 0 after the last node.
fn next_subtree(node: u32) -> u32 {
    let finished = node >> countTrailingZeros(~node);
    return select(finished + 1u, 0u, finished == 0u);
}

// The squared distance to a node's box. That of an empty one is out of all reach.
fn gap_to_node(tree: u32, node: u32, point: vec3<f32>) -> f32 {
    let beyond = max(scene_at(tree + 2u * node).xyz - point, point - scene_at(tree + 2u * node + 1u).xyz);
    return squared_length(clamp(beyond, vec3(0.0), vec3(1e9)));
}

// The first leaf within `reach` of a point, from `start` on, or 0.
fn find_leaf(tree: vec2<u32>, start: u32, point: vec3<f32>, reach: f32) -> u32 {
    var node = start;
    while node != 0u {
        if gap_to_node(tree.x, node, point) > reach * reach {
            node = next_subtree(node);
        } else if node < tree.y {
            node *= 2u;
        } else {
            break;
        }
    }
    return node;
}
