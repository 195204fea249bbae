// How bodies move, and how they take the liquid's impulses. The method is that of `coupling.rs`.

// A body's sums, in words. Impulses come with their moments.
// From drag, adhesion and impacts.
const SETTLED = 0u;
const FROM_PRESSURE = 12u;
const PRESSURE_LOAD = 24u;
const DRAG_LOAD = 26u;
const IMPACT_LOAD = 28u;
const WET_AREA = 30u;
const RIM = 36u;

fn sums_of(body: u32) -> u32 {
    return BODY_SUMS + body * BODY_WORDS;
}

fn to_local_before(body: u32, position: vec3<f32>) -> vec3<f32> {
    let offset = rotate_back(bodies[body].rotation_before, position - bodies[body].centre_before);
    return offset + bodies[body].local_centre - bodies[body].local_velocity;
}

fn to_local(body: u32, position: vec3<f32>) -> vec3<f32> {
    return rotate_back(bodies[body].rotation, position - bodies[body].centre) + bodies[body].local_centre;
}

fn to_world(body: u32, local: vec3<f32>) -> vec3<f32> {
    return rotate(bodies[body].rotation, local - bodies[body].local_centre) + bodies[body].centre;
}

fn velocity_at(body: u32, position: vec3<f32>) -> vec3<f32> {
    return bodies[body].velocity + cross(bodies[body].spin, position - bodies[body].centre);
}

// How much of the tick has gone, at the start (0) or the end (1) of the substep.
fn tick_fraction(when: u32) -> f32 {
    return f32(control.substep - 1u + when) / f32(tick.substeps);
}

// Where a point of a membrane is at the end of the substep.
fn membrane_point(body: u32, hit: Hit) -> vec3<f32> {
    return to_world(body, corners_of(hit.triangle, tick_fraction(1u)) * hit.weights);
}

fn inverse_mass_at(body: u32, position: vec3<f32>, direction: vec3<f32>) -> f32 {
    let moment = cross(position - bodies[body].centre_before, direction);
    return max(bodies[body].inverse_mass + dot(moment, bodies[body].inverse_inertia * moment), 0.0);
}

fn add_impulse(body: u32, sum: u32, position: vec3<f32>, impulse: vec3<f32>) {
    add_fixed_vector(sums_of(body) + sum, impulse);
    add_fixed_vector(sums_of(body) + sum + 6u, cross(position - bodies[body].centre_before, impulse));
}

// The impulse and the moment that have not moved the body yet.
fn pending_impulse(body: u32) -> mat2x3<f32> {
    let own = sums_of(body);
    return mat2x3(
        fixed_vector(own + SETTLED) + fixed_vector(own + FROM_PRESSURE),
        fixed_vector(own + SETTLED + 6u) + fixed_vector(own + FROM_PRESSURE + 6u),
    );
}

fn response_at(body: u32, position: vec3<f32>) -> vec3<f32> {
    let pending = pending_impulse(body);
    let spin = bodies[body].inverse_inertia * pending[1];
    return pending[0] * bodies[body].inverse_mass + cross(spin, position - bodies[body].centre_before);
}

fn move_body(body: u32, shift: vec3<f32>, turn: vec3<f32>) {
    bodies[body].centre += shift;
    let angle = length(turn);
    if angle > 0.0 {
        // A GPU's sine is coarse near zero.
        let sine = select(sin(angle / 2.0) / angle, 0.5 - angle * angle / 48.0, angle < 0.2);
        let step = vec4(turn * sine, sqrt(max(1.0 - sine * sine * angle * angle, 0.0)) * sign(cos(angle / 2.0)));
        let old = bodies[body].rotation;
        let axis = step.w * old.xyz + old.w * step.xyz + cross(step.xyz, old.xyz);
        bodies[body].rotation = normalize(vec4(axis, step.w * old.w - dot(step.xyz, old.xyz)));
    }
}

// Applies the pending impulse as if at the start of the substep.
fn settle(body: u32) {
    if bodies[body].kind < FREE {
        return;
    }
    let pending = pending_impulse(body);
    clear_sums(sums_of(body), BODY_TOTALS);
    let shift = pending[0] * bodies[body].inverse_mass;
    let turn = bodies[body].inverse_inertia * pending[1];
    bodies[body].velocity += shift;
    bodies[body].spin += turn;
    bodies[body].impulse += pending[0];
    bodies[body].moment += pending[1];
    bodies[body].carried_impulse += pending[0];
    bodies[body].carried_moment += pending[1];
    move_body(body, shift, turn);
}

@compute @workgroup_size(BLOCK)
fn begin_substep(@builtin(global_invocation_id) id: vec3<u32>) {
    let body = id.x;
    if body < tick.bodies {
        settle(body);
        bodies[body].centre_before = bodies[body].centre;
        bodies[body].rotation_before = bodies[body].rotation;
        bodies[body].velocity += bodies[body].acceleration;
        bodies[body].spin += bodies[body].angular_acceleration;
        bodies[body].local_centre += bodies[body].local_velocity;
        bodies[body].carried_impulse += bodies[body].impulse;
        bodies[body].carried_moment += bodies[body].moment;
        move_body(body, bodies[body].velocity + bodies[body].local_velocity, bodies[body].spin);
    }
    if body == 0u {
        control.count = select(control.count, tick.rows, control.substep == 0u);
        control.newborn = scene[tick.emissions + control.substep].xy;
        control.substep += 1u;
        control.iteration = 0u;
        control.has_converged = 0u;
    }
}

// Moves the bodies, and notes their totals for the read-back.
@compute @workgroup_size(BLOCK)
fn push_bodies(@builtin(global_invocation_id) id: vec3<u32>) {
    let body = id.x;
    if body >= tick.bodies {
        return;
    }
    settle(body);
    let own = bodies[body];
    var totals = array(own.impulse, own.moment, own.carried_impulse, own.carried_moment);
    for (var word = 0u; word < 12u; word++) {
        atomicStore(&sums[sums_of(body) + BODY_TOTALS + word], bitcast<u32>(totals[word / 3u][word % 3u]));
    }
}

// A contact with something that the liquid can move. Within a substep, the particle's row of `state` holds two.
struct Coupling {
    // The normal times the gradient.
    push: vec3<f32>,
    body: u32,
}

const MAX_COUPLINGS = 2u;
// The column that holds each coupling's triangle and its packed barycentric weights.
const SURFACE_POINTS = 4u;

fn coupling(row: u32, index: u32) -> Coupling {
    let words = state[at(2u * index, row)];
    return Coupling(xyz(words), words.w);
}

// The impulse of drag on the particle, and the pull of adhesion.
fn drag_address(row: u32, index: u32) -> u32 {
    return at(2u * index + 1u, row);
}

fn pack_surface_point(hit: Hit) -> vec2<u32> {
    return vec2(hit.triangle, pack2x16unorm(hit.weights.xy));
}

// Notes where on a membrane an impulse acts, and the area that the particle wets.
fn record_impulse(surface_point: vec2<u32>, impulse: vec3<f32>, wet_area: f32) {
    let pair = unpack2x16unorm(surface_point.y);
    let weights = vec3(pair, max(1.0 - pair.x - pair.y, 0.0));
    let vertices = scene[surface_point.x];
    for (var corner = 0u; corner < 3u; corner++) {
        let address = tick.vertex_sums + (vertices[corner] - tick.vertices) / 2u * VERTEX_WORDS;
        add_fixed_vector(address, impulse * weights[corner]);
        add_fixed(address + 6u, length(impulse) * weights[corner]);
        add_fixed(address + 8u, wet_area * weights[corner]);
    }
}

// The area of the gap between a body and a wall that a coupling with this `rim` stands for, along the wall's normal.
fn gap_area(body: u32, rim: vec3<f32>) -> vec3<f32> {
    let normal = unit_or(rim, vec3(0.0));
    let area = max(dot(fixed_vector(sums_of(body) + WET_AREA), normal), 0.0);
    let whole_rim = max(dot(fixed_vector(sums_of(body) + RIM), normal), 2.0 * sqrt(area));
    return rim * area / max(max(whole_rim, length(rim)), 1e-30);
}

// Applies drag, adhesion and seepage. All of a body's couplings act at once, so each is scaled down by the whole load.
@compute @workgroup_size(BLOCK)
fn drag_bodies(@builtin(global_invocation_id) id: vec3<u32>) {
    let row = id.x;
    if row >= control.count {
        return;
    }
    for (var index = 0u; index < counts_of(work[at(GRADIENT, row)].w).couplings; index++) {
        let position = load(POSITION, row).xyz;
        let own = coupling(row, index);
        let drag = floats(state[drag_address(row, index)]);
        let normal = normalize(own.push);
        let load_sum = fixed(sums_of(own.body) + PRESSURE_LOAD);
        let response = length(own.push) * sqrt(inverse_mass_at(own.body, position, normal)) * load_sum;
        let impulse = drag.xyz / (1.0 + fixed(sums_of(own.body) + DRAG_LOAD)) - normal * drag.w / (1.0 + response);
        state[drag_address(row, index)] = bits_of(impulse, 0u);
        let rim = load(PRODUCT, row).xyz * length(own.push) * f32(bodies[own.body].kind == FREE);
        let seepage = gap_area(own.body, rim) * max(load(PRESSURES, row).z, 0.0);
        add_impulse(own.body, SETTLED, position, seepage - impulse);
        var solve = load(SOLVE, row);
        solve.y /= 1.0 + solve.y * 0.5 * response / RELAXATION;
        store(SOLVE, row, solve);
        store(VELOCITY, row, load(VELOCITY, row) + vec4(impulse * solve.w, 0.0));
    }
}

// Exchanges momentum for the particles that hit a body. All of them share its mass, so it cannot be flung.
@compute @workgroup_size(BLOCK)
fn share_impacts(@builtin(global_invocation_id) id: vec3<u32>) {
    let row = id.x;
    if row >= control.count || work[at(PRODUCT, row)].w == REMOVED {
        return;
    }
    let impact = work[at(PRODUCT, row)];
    let body = impact.w;
    let change = xyz(impact) / (1.0 + fixed(sums_of(body) + IMPACT_LOAD));
    let impulse = change / load(SOLVE, row).w;
    let motion = state[at(MOTION, row)];
    state[at(MOTION, row)] = bits_of(xyz(motion) + change / tick.seconds, motion.w);
    add_impulse(body, SETTLED, load(POSITION, row).xyz, -impulse);
    if bodies[body].kind == MEMBRANE {
        record_impulse(work[at(RESIDUAL, row)].xy, -impulse, 0.0);
    }
}
