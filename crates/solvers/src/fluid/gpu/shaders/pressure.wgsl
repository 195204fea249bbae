// The two pressure solves of `pressure.rs`. A sweep is `push`, `relax` and `judge`, and does nothing after convergence.

fn room(density: f32) -> f32 {
    return min(density - 1.0 + DENSITY_SLACK, 0.0);
}

// Writes the flow and the shift that the lookahead pressures give.
fn apply_pressure(row: u32) {
    let position = load(POSITION, row).xyz;
    let gradient = work[at(GRADIENT, row)];
    let own = load(PRESSURES, row);
    var force = xyz(gradient) * own.x;
    var shift = xyz(gradient) * own.y;
    for (var index = 0u; index < counts_of(gradient.w).link_triples; index++) {
        let triple = link_triple(row, index);
        let offsets = mat3x3(
            position - load(POSITION, triple.rows.x).xyz,
            position - load(POSITION, triple.rows.y).xyz,
            position - load(POSITION, triple.rows.z).xyz,
        );
        let a = load(PRESSURES, triple.rows.x).xy;
        let b = load(PRESSURES, triple.rows.y).xy;
        let c = load(PRESSURES, triple.rows.z).xy;
        force += offsets * (triple.weights * vec3(a.x, b.x, c.x));
        shift += offsets * (triple.weights * vec3(a.y, b.y, c.y));
    }
    let flow = load(VELOCITY, row).xyz + force * load(SOLVE, row).w;
    store(FLOW, row, vec4(flow, dot(flow, position)));
    store(SHIFT, row, vec4(shift, dot(shift, position)));
}

@compute @workgroup_size(BLOCK)
fn push(@builtin(global_invocation_id) id: vec3<u32>) {
    let row = id.x;
    if row >= control.count || control.has_converged != 0u {
        return;
    }
    apply_pressure(row);
    for (var index = 0u; index < counts_of(work[at(GRADIENT, row)].w).couplings; index++) {
        let own = coupling(row, index);
        add_impulse(own.body, FROM_PRESSURE, load(POSITION, row).xyz, -own.push * load(PRESSURES, row).x);
    }
}

// Σ g · value over a triple of links.
fn weighted_sum(column: u32, triple: LinkTriple) -> vec4<f32> {
    let values = mat3x4(load(column, triple.rows.x), load(column, triple.rows.y), load(column, triple.rows.z));
    return values * triple.weights;
}

// One Jacobi update. Returns the errors of the flow and the shift.
fn relax_particle(row: u32) -> vec2<f32> {
    let position = load(POSITION, row).xyz;
    let gradient = work[at(GRADIENT, row)];
    let counts = counts_of(gradient.w);
    var flows = vec4(0.0);
    var shifts = vec4(0.0);
    for (var index = 0u; index < counts.link_triples; index++) {
        let triple = link_triple(row, index);
        flows += weighted_sum(FLOW, triple);
        shifts += weighted_sum(SHIFT, triple);
    }
    let solve = load(SOLVE, row);
    let density = load(VELOCITY, row).w;
    var compressions = vec2(
        solve.x - dot(load(FLOW, row).xyz, xyz(gradient)) + (dot(position, flows.xyz) - flows.w),
        min(density - 1.0, MAX_CORRECTION) - dot(load(SHIFT, row).xyz, xyz(gradient)) + (dot(position, shifts.xyz) - shifts.w),
    );
    for (var index = 0u; index < counts.couplings; index++) {
        let own = coupling(row, index);
        compressions.x += dot(own.push, response_at(own.body, position));
    }

    let before = load(PRESSURES, row);
    let mass = 1.0 / solve.w;
    let pushing = before.xy + compressions * solve.yz;
    let pulling = pushing.x + (max(density - THIN_DENSITY, 0.0) - room(density)) * solve.y;
    var pressures = clamp(pushing, vec2(0.0), vec2(MAX_FLOW_PRESSURE * mass, MAX_SHIFT_PRESSURE));
    pressures.x += clamp(pulling, -tick.suction * mass, 0.0);
    let iteration = f32(control.iteration + 1u);
    let extrapolated = pressures + (pressures - before.zw) * (iteration + MOMENTUM_LEAD) / (iteration + MOMENTUM_LAG);
    let lookaheads = vec2(select(0.0, extrapolated.x, extrapolated.x * pressures.x > 0.0), max(extrapolated.y, 0.0));
    store(PRESSURES, row, vec4(lookaheads, pressures));
    return abs(pressures - before.xy) / solve.yz;
}

@compute @workgroup_size(BLOCK)
fn relax(@builtin(global_invocation_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    var errors = vec2(0.0);
    if id.x < control.count && control.has_converged == 0u {
        errors = relax_particle(id.x);
    }
    let total = reduce(thread, vec4(errors, 0.0, 0.0), vec4(false));
    if thread == 0u {
        control.partials[id.x / BLOCK].x = total.x;
        control.partials[id.x / BLOCK].y = total.y;
    }
}

var<workgroup> goes_on: u32;

// Tests the tolerances, and where another sweep follows, takes this one's impulses off the bodies.
fn judge_sweep(thread: u32, is_last: bool) {
    let means = total_of_partials(thread) / f32(max(control.count, 1u));
    if thread == 0u {
        goes_on = 0u;
        if control.has_converged == 0u {
            control.iteration += 1u;
            let flow_tolerance = min(FLOW_TOLERANCE, TOLERANCE_BY_SPEED * means.z + 1e-5);
            let is_within = all(means.xy <= vec2(flow_tolerance, SHIFT_TOLERANCE));
            control.has_converged = u32(control.iteration >= MIN_ITERATIONS && is_within);
            goes_on = u32(control.has_converged == 0u && !is_last);
            atomicAdd(&sums[SWEEPS], 1u);
            atomicMax(&sums[MOST_SWEEPS], control.iteration);
            raise(COMPRESSION, means.w);
        }
    }
    workgroupBarrier();
    for (var body = thread; body < tick.bodies && goes_on != 0u; body += BLOCK) {
        clear_sums(sums_of(body) + FROM_PRESSURE, 12u);
    }
}

@compute @workgroup_size(BLOCK)
fn judge(@builtin(local_invocation_index) thread: u32) {
    judge_sweep(thread, false);
}

@compute @workgroup_size(BLOCK)
fn judge_last(@builtin(local_invocation_index) thread: u32) {
    judge_sweep(thread, true);
}
