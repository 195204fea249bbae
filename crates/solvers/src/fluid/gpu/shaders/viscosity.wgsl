// The conjugate gradients of `viscosity.rs`. The column `SHIFT` holds the vector that is multiplied.

fn viscous_product(row: u32, diagonal: f32) -> vec3<f32> {
    let place = work[at(POSITION, row)];
    let own = tick.materials[liquid_of(place.w)].viscosity;
    let velocity = load(SHIFT, row).xyz;
    var total = vec3(0.0);
    for (var index = 0u; index < counts_of(work[at(GRADIENT, row)].w).link_triples; index++) {
        let triple = link_triple(row, index);
        for (var lane = 0u; lane < 3u; lane++) {
            let other = work[at(POSITION, triple.rows[lane])];
            let offset = xyz(place) - xyz(other);
            var viscosity = own;
            if liquid_of(other.w) != liquid_of(place.w) {
                let theirs = tick.materials[liquid_of(other.w)].viscosity;
                viscosity = 2.0 * own * theirs / max(own + theirs, 1e-30);
            }
            total += offset * (triple.weights[lane] * viscosity * dot(offset, velocity - load(SHIFT, triple.rows[lane]).xyz));
        }
    }
    return velocity * diagonal + total * LAPLACIAN_FACTOR;
}

fn add_partial(row: u32, thread: u32, term: f32) {
    let total = reduce(thread, vec4(term, 0.0, 0.0, 0.0), vec4(false));
    if thread == 0u {
        control.partials[row / BLOCK].x = total.x;
    }
}

fn is_descending(row: u32) -> bool {
    return row < control.count && control.has_viscosity_converged == 0u;
}

// Writes the velocity that the last substep's pressure gives, and the first guess.
@compute @workgroup_size(BLOCK)
fn predict(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < control.count {
        apply_pressure(id.x);
        store(SHIFT, id.x, vec4(load(VELOCITY, id.x).xyz - tick.gravity, 0.0));
    }
}

@compute @workgroup_size(BLOCK)
fn begin_viscosity(@builtin(global_invocation_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let row = id.x;
    var error = 0.0;
    if row < control.count {
        let material = tick.materials[liquid_of(work[at(POSITION, row)].w)];
        let mass = 1.0 / material.inverse_mass;
        let held = load(RESIDUAL, row);
        let residual = load(FLOW, row).xyz * mass + held.xyz - viscous_product(row, mass + held.w);
        let preconditioner = 1.0 / (mass + LAPLACIAN_FACTOR * material.viscosity);
        store(GUESS, row, vec4(load(SHIFT, row).xyz, mass + held.w));
        store(RESIDUAL, row, vec4(residual, preconditioner));
        error = squared_length(residual) * preconditioner;
    }
    add_partial(row, thread, error);
}

@compute @workgroup_size(BLOCK)
fn choose_tolerance(@builtin(local_invocation_index) thread: u32) {
    let error = total_of_partials(thread).x;
    if thread == 0u {
        control.error = error;
        control.beta = 0.0;
        control.tolerance = max(error * VISCOUS_TOLERANCE * VISCOUS_TOLERANCE, 1e-17 * f32(control.count));
        control.viscous_iteration = 0u;
        control.has_viscosity_converged = u32(error <= control.tolerance);
    }
}

@compute @workgroup_size(BLOCK)
fn update_direction(@builtin(global_invocation_id) id: vec3<u32>) {
    if is_descending(id.x) {
        let residual = load(RESIDUAL, id.x);
        store(SHIFT, id.x, vec4(residual.xyz * residual.w + load(SHIFT, id.x).xyz * control.beta, 0.0));
    }
}

@compute @workgroup_size(BLOCK)
fn multiply(@builtin(global_invocation_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    var curvature = 0.0;
    if is_descending(id.x) {
        let product = viscous_product(id.x, load(GUESS, id.x).w);
        store(PRODUCT, id.x, vec4(product, 0.0));
        curvature = dot(product, load(SHIFT, id.x).xyz);
    }
    add_partial(id.x, thread, curvature);
}

@compute @workgroup_size(BLOCK)
fn choose_alpha(@builtin(local_invocation_index) thread: u32) {
    let curvature = total_of_partials(thread).x;
    if thread == 0u {
        control.alpha = control.error / max(curvature, 1e-30);
    }
}

@compute @workgroup_size(BLOCK)
fn descend(@builtin(global_invocation_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    var error = 0.0;
    if is_descending(id.x) {
        let residual = load(RESIDUAL, id.x) - load(PRODUCT, id.x) * control.alpha;
        store(GUESS, id.x, load(GUESS, id.x) + load(SHIFT, id.x) * control.alpha);
        store(RESIDUAL, id.x, residual);
        error = squared_length(residual.xyz) * residual.w;
    }
    add_partial(id.x, thread, error);
}

@compute @workgroup_size(BLOCK)
fn choose_beta(@builtin(local_invocation_index) thread: u32) {
    let error = total_of_partials(thread).x;
    if thread == 0u && control.has_viscosity_converged == 0u {
        control.beta = error / control.error;
        control.error = error;
        control.viscous_iteration += 1u;
        control.has_viscosity_converged = u32(error <= control.tolerance);
        atomicMax(&sums[MOST_VISCOUS_ITERATIONS], control.viscous_iteration);
    }
}

@compute @workgroup_size(BLOCK)
fn end_viscosity(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < control.count {
        let change = load(GUESS, id.x).xyz - load(FLOW, id.x).xyz;
        store(VELOCITY, id.x, load(VELOCITY, id.x) + vec4(change, 0.0));
    }
}
