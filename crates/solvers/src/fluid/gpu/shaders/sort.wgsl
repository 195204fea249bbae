// A counting sort by cell. Within a cell the particles keep their order, so the result does not depend on timing.
//
// `cells` holds the histograms of ages, then each cell's count, each cell's start, each chunk's start, and the rows in
// the order in which they arrived.

fn counts_address() -> u32 {
    return MAX_LIQUIDS * AGE_BINS;
}

fn starts_address() -> u32 {
    return counts_address() + tick.cell_count;
}

fn chunks_address() -> u32 {
    return starts_address() + tick.cell_count;
}

fn arrivals_address() -> u32 {
    return chunks_address() + tick.cell_count / CHUNK;
}

fn cell_start(cell: u32) -> u32 {
    return atomicLoad(&cells[starts_address() + cell]);
}

// The grid is clamped along x, which keeps a row of three cells together, and repeats along y and z.
fn cell_of(position: vec3<f32>) -> vec3<u32> {
    let cell = vec3<i32>(floor(position / CELL)) - tick.grid_corner;
    let across = vec2<u32>(cell.yz + vec2<i32>(tick.grid_size.yz) * 8192) % tick.grid_size.yz;
    return vec3(u32(clamp(cell.x, 1, i32(tick.grid_size.x) - 2)), across);
}

fn cell_index(cell: vec3<u32>) -> u32 {
    return cell.x + tick.grid_size.x * (cell.y + tick.grid_size.y * cell.z);
}

// Appends the new particles, and notes each particle's cell and its place among the arrivals there.
@compute @workgroup_size(BLOCK)
fn count_cells(@builtin(global_invocation_id) id: vec3<u32>) {
    let row = id.x;
    var arrival = vec4(REMOVED);
    if row < control.count + control.newborn.y {
        if row >= control.count {
            for (var column = 0u; column < STATE_COLUMNS; column++) {
                state[at(column, row)] = scene[control.newborn.x + (row - control.count) * STATE_COLUMNS + column];
            }
        }
        let place = state[at(PLACE, row)];
        if place.w != REMOVED {
            arrival.x = cell_index(cell_of(xyz(place)));
            arrival.y = atomicAdd(&cells[counts_address() + arrival.x], 1u);
        }
    }
    work[at(PRODUCT, row)] = arrival;
}

@compute @workgroup_size(BLOCK)
fn sum_chunks(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x * CHUNK < tick.cell_count {
        var total = 0u;
        for (var cell = 0u; cell < CHUNK; cell++) {
            total += atomicLoad(&cells[counts_address() + id.x * CHUNK + cell]);
        }
        atomicStore(&cells[chunks_address() + id.x], total);
    }
}

var<workgroup> run_starts: array<u32, BLOCK>;

@compute @workgroup_size(BLOCK)
fn scan_chunks(@builtin(local_invocation_index) thread: u32) {
    let chunks = tick.cell_count / CHUNK;
    let run = (chunks + BLOCK - 1u) / BLOCK;
    let end = min((thread + 1u) * run, chunks);
    var total = 0u;
    for (var chunk = thread * run; chunk < end; chunk++) {
        total += atomicLoad(&cells[chunks_address() + chunk]);
    }
    run_starts[thread] = total;
    workgroupBarrier();
    if thread == 0u {
        var start = 0u;
        for (var other = 0u; other < BLOCK; other++) {
            let count = run_starts[other];
            run_starts[other] = start;
            start += count;
        }
        control.count = start;
    }
    workgroupBarrier();
    var start = run_starts[thread];
    for (var chunk = thread * run; chunk < end; chunk++) {
        start += atomicExchange(&cells[chunks_address() + chunk], start);
    }
}

// Leaves the counts at zero for the next substep.
@compute @workgroup_size(BLOCK)
fn scan_cells(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x * CHUNK < tick.cell_count {
        var start = atomicLoad(&cells[chunks_address() + id.x]);
        for (var cell = id.x * CHUNK; cell < (id.x + 1u) * CHUNK; cell++) {
            atomicStore(&cells[starts_address() + cell], start);
            start += atomicLoad(&cells[counts_address() + cell]);
            atomicStore(&cells[counts_address() + cell], 0u);
        }
    }
}

@compute @workgroup_size(BLOCK)
fn scatter(@builtin(global_invocation_id) id: vec3<u32>) {
    let arrival = work[at(PRODUCT, id.x)];
    if arrival.x != REMOVED {
        atomicStore(&cells[arrivals_address() + cell_start(arrival.x) + arrival.y], id.x);
    }
}

// Copies each particle to its sorted row, in the substep's units.
@compute @workgroup_size(BLOCK)
fn reorder(@builtin(global_invocation_id) id: vec3<u32>) {
    let cell = work[at(PRODUCT, id.x)].x;
    if cell == REMOVED {
        return;
    }
    var row = cell_start(cell);
    let end = cell_start(cell + 1u);
    for (var slot = row; slot < end; slot++) {
        row += u32(atomicLoad(&cells[arrivals_address() + slot]) < id.x);
    }
    let place = state[at(PLACE, id.x)];
    let motion = floats(state[at(MOTION, id.x)]) * tick.seconds;
    let roughness = xyz(state[at(TEXTURE, id.x)]) * tick.seconds;
    let pressure = motion.w * tick.seconds / tick.materials[liquid_of(place.w)].inverse_mass;
    let potential = motion.xyz * (2.0 * tick.explicit_viscosity) - roughness * tick.hyperviscosity;
    work[at(POSITION, row)] = place;
    store(VELOCITY, row, motion);
    store(SHIFT, row, vec4(potential, 0.0));
    store(PRESSURES, row, vec4(pressure, 0.0, pressure, 0.0));
    work[at(SORTED_PAST, row)] = state[at(PAST, id.x)];
    if has(HAS_DYE) {
        work[at(SORTED_DYE, row)] = state[at(DYE, id.x)];
    }
}
