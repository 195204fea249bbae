// The end of a tick: particles are removed as in `sources.rs`, and the rest are summed up and sampled for the CPU.

fn summary_of(liquid: u32) -> u32 {
    return SUMMARIES + liquid * SUMMARY_WORDS;
}

fn age_of(row: u32, liquid: u32) -> u32 {
    return tick.materials[liquid].born - 1u - state[at(PAST, row)].w;
}

// `cause` is the word of the summary that counts it. The row is dropped by the next sort.
fn remove(row: u32, cause: u32) {
    let place = state[at(PLACE, row)];
    let summary = summary_of(liquid_of(place.w));
    atomicAdd(&sums[summary + cause], 1u);
    add_fixed_vector(summary + TURNOVER, xyz(place));
    add_fixed(summary + TURNOVER + 6u, squared_length(xyz(state[at(MOTION, row)])) / SPEED_SCALE);
    state[at(PLACE, row)] = vec4(place.xyz, REMOVED);
}

@compute @workgroup_size(BLOCK)
fn drain(@builtin(global_invocation_id) id: vec3<u32>) {
    let row = id.x;
    if row >= control.count {
        return;
    }
    let position = xyz(state[at(PLACE, row)]);
    for (var index = 0u; index < tick.drains.y; index++) {
        let address = tick.drains.x + 2u * index;
        if all(position >= scene_at(address).xyz) && all(position <= scene_at(address + 1u).xyz) {
            remove(row, DRAINED);
            return;
        }
    }
    if any(abs(position) >= vec3(RANGE)) || floats(state[at(TEXTURE, row)]).w >= CRUSHED_DENSITY {
        remove(row, LOST);
    }
}

// The oldest particles are found by a radix selection: `count_ages` and `choose_digit` fix eight bits of the cut each.
fn digit_shift() -> u32 {
    return tick.age_bits - 8u * (control.cut_digits + 1u);
}

@compute @workgroup_size(BLOCK)
fn count_ages(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= control.count || state[at(PLACE, id.x)].w == REMOVED {
        return;
    }
    let liquid = liquid_of(state[at(PLACE, id.x)].w);
    let digits = age_of(id.x, liquid) >> digit_shift();
    if digits >> 8u == control.cuts[liquid].x {
        atomicAdd(&cells[liquid * AGE_BINS + digits % AGE_BINS], 1u);
    }
}

@compute @workgroup_size(BLOCK)
fn choose_digit(@builtin(local_invocation_index) liquid: u32) {
    if liquid < tick.liquids {
        let cut = control.cuts[liquid];
        var kept = cut.y;
        var digit = 0u;
        for (var bin = 0u; bin < AGE_BINS; bin++) {
            let count = atomicExchange(&cells[liquid * AGE_BINS + bin], 0u);
            if digit == bin && bin < AGE_BINS - 1u && kept + count <= tick.materials[liquid].max_particles {
                kept += count;
                digit += 1u;
            }
        }
        control.cuts[liquid] = vec2(cut.x << 8u | digit, kept);
    }
    if liquid == 0u {
        control.cut_digits += 1u;
    }
}

@compute @workgroup_size(BLOCK)
fn cull(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= control.count || state[at(PLACE, id.x)].w == REMOVED {
        return;
    }
    let liquid = liquid_of(state[at(PLACE, id.x)].w);
    let cut = control.cuts[liquid];
    if cut.y == tick.materials[liquid].max_particles && age_of(id.x, liquid) >= cut.x {
        remove(id.x, OVER_BUDGET);
    }
}

// The PCG hash of Jarzynski and Olano (2020), "Hash Functions for GPU Rendering".
fn hash(value: u32) -> u32 {
    let seed = value * 747796405u + 2891336453u;
    let word = ((seed >> ((seed >> 28u) + 4u)) ^ seed) * 277803737u;
    return (word >> 22u) ^ word;
}

fn hash_vector(seed: u32, bits: vec3<u32>) -> u32 {
    return hash(hash(hash(seed ^ bits.x) ^ bits.y) ^ bits.z);
}

// Each thread sums several rows before it adds to the summary, which all threads share. y is the liquid.
@compute @workgroup_size(BLOCK)
fn summarise(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {
    var count = 0u;
    var checksum = 0u;
    var oldest = 0u;
    var low = vec3(EDGE);
    var high = vec3(-EDGE);
    var positions = vec3(0.0);
    var velocities = vec4(0.0);
    var fastest = 0.0;
    for (var row = id.x; row < control.count; row += groups.x * BLOCK) {
        let place = state[at(PLACE, row)];
        if liquid_of(place.w) != id.y {
            continue;
        }
        let motion = state[at(MOTION, row)];
        let age = age_of(row, id.y);
        count += 1u;
        checksum += hash_vector(hash_vector(age, place.xyz), motion.xyz);
        oldest = max(oldest, age);
        low = min(low, xyz(place));
        high = max(high, xyz(place));
        positions += xyz(place);
        velocities += vec4(xyz(motion), squared_length(xyz(motion)) / SPEED_SCALE);
        fastest = max(fastest, length(xyz(motion)));
    }
    if id.x == 0u {
        atomicStore(&sums[ROWS], control.count);
    }
    if count == 0u {
        return;
    }
    let summary = summary_of(id.y);
    atomicAdd(&sums[summary + COUNT], count);
    atomicAdd(&sums[summary + CHECKSUM], checksum);
    atomicMax(&sums[summary + OLDEST], oldest);
    raise(summary + FASTEST, fastest);
    for (var axis = 0u; axis < 3u; axis++) {
        raise(summary + BOUNDS + axis, EDGE - low[axis]);
        raise(summary + BOUNDS + 3u + axis, EDGE + high[axis]);
    }
    add_fixed_vector(summary + POSITIONS, positions);
    add_fixed_vector(summary + VELOCITIES, velocities.xyz);
    add_fixed(summary + VELOCITIES + 6u, velocities.w);
}

// Lists the particles that leave trails or are near chains, in any order.
@compute @workgroup_size(BLOCK)
fn take_samples(@builtin(global_invocation_id) id: vec3<u32>) {
    let row = id.x;
    if row >= control.count || state[at(PLACE, row)].w == REMOVED {
        return;
    }
    let place = state[at(PLACE, row)];
    let birth = state[at(PAST, row)].w;
    let is_chosen = birth * GOLDEN_MULTIPLIER <= tick.materials[liquid_of(place.w)].sampled_share;
    if !is_chosen && find_leaf(tick.watched_tree, 1u, xyz(place), 0.0) == 0u {
        return;
    }
    let address = tick.samples + atomicAdd(&sums[SAMPLE_COUNT], 1u) * SAMPLE_WORDS;
    if address + SAMPLE_WORDS <= arrayLength(&sums) {
        var sample = array(place, state[at(MOTION, row)], vec4(row, birth, 0u, state[at(TEXTURE, row)].w));
        for (var word = 0u; word < SAMPLE_WORDS; word++) {
            atomicStore(&sums[address + word], sample[word / 4u][word % 4u]);
        }
    }
}
