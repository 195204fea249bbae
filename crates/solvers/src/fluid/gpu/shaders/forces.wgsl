// The forces of fields, the hand and the emitters, as in `forces.rs`. `influences.rs` lays their lists out.

// Each mode is its wave vector and phase, and then its amplitude.
fn turbulence(address: u32, position: vec3<f32>) -> vec3<f32> {
    var total = vec3(0.0);
    for (var mode = 0u; mode < MODE_COUNT; mode++) {
        let wave = scene_at(address + 2u * mode);
        let swing = scene_at(address + 2u * mode + 1u);
        let cycles = dot(wave.xyz, position) + wave.w;
        total += swing.xyz * sin(6.2831853 * (cycles - round(cycles)));
    }
    return total;
}

fn field_acceleration(address: u32, position: vec3<f32>) -> vec3<f32> {
    let kind = scene[address].x;
    if kind == NOISE {
        return turbulence(address + 1u, position);
    }
    let sphere = scene_at(address + 1u);
    let strengths = scene_at(address + 2u);
    var offset = (position - sphere.xyz) / sphere.w;
    if kind == RADIAL {
        let distance = max(length(offset), 1.0);
        return offset * strengths.x / (distance * distance * distance);
    }
    let axis = scene_at(address + 3u).xyz;
    offset -= axis * dot(offset, axis);
    let sum = cross(axis, offset) * strengths.x - offset * strengths.y + axis * strengths.z;
    return sum * 2.0 / (1.0 + squared_length(offset));
}

// `exposure` is how far the particle lacks neighbours.
fn apply_fields(position: vec3<f32>, before: vec3<f32>, density: f32, exposure: f32) -> vec3<f32> {
    var velocity = before;
    for (var index = 0u; index < tick.accelerations.y; index++) {
        velocity += field_acceleration(tick.accelerations.x + index * FIELD_VECTORS, position);
    }
    var drag = 0.0;
    for (var index = 0u; index < tick.pools.y; index++) {
        let low = scene_at(tick.pools.x + 2u * index);
        let high = scene_at(tick.pools.x + 2u * index + 1u);
        if all(position >= low.xyz) && all(position.xz <= high.xz) {
            let displaced = saturate(high.y - position.y + 0.5) * low.w / density;
            velocity -= tick.gravity * displaced;
            drag += high.w * displaced;
        }
    }
    velocity /= 1.0 + drag;
    if exposure > 0.05 && tick.winds.y > 0u {
        var wind = -velocity;
        for (var index = 0u; index < tick.winds.y; index++) {
            let address = tick.winds.x + index * FIELD_VECTORS;
            wind += scene_at(address).xyz + turbulence(address + 1u, position);
        }
        let drag_factor = 0.5 * tick.air_density / density * length(wind) * min(exposure, 1.0);
        velocity += wind * drag_factor / (1.0 + drag_factor);
    }
    return velocity;
}

fn apply_hands(position: vec3<f32>, before: vec3<f32>) -> vec3<f32> {
    var velocity = before;
    for (var index = 0u; index < tick.hands.y; index++) {
        let sphere = scene_at(tick.hands.x + 2u * index);
        let motion = scene_at(tick.hands.x + 2u * index + 1u);
        let relative_distance = distance(sphere.xyz, position) / sphere.w;
        if relative_distance < 1.0 {
            let inward = unit_or(sphere.xyz - position, vec3(1.0, 0.0, 0.0));
            let falloff = min(3.0 * (1.0 - relative_distance), 1.0);
            let profile = select(2.0, sqrt(relative_distance), motion.w > 0.0);
            let pull = motion.w * HAND_PULL * tick.gravity_scale * profile;
            let drag_factor = HAND_RATE * tick.seconds * falloff * (1.0 + min(motion.w, 0.0));
            velocity += (inward * pull - tick.gravity * max(motion.w, 0.0)) * falloff;
            velocity = (velocity + motion.xyz * drag_factor) / (1.0 + drag_factor);
        }
    }
    return velocity;
}

// The velocity that a nozzle prescribes and 1, or zeros where the particle is not just in front of its mouth.
fn nozzle_velocity(address: u32, position: vec3<f32>) -> vec4<f32> {
    let opening = scene_at(address);
    let stream = scene_at(address + 1u);
    let mouth = xyz(scene[address + 2u]);
    let kind = scene[address + 2u].w;
    var offset = position - opening.xyz;
    var direction = stream.xyz;
    var is_within = true;
    if kind == SLIT {
        is_within = 2.0 * abs(dot(offset, mouth)) <= squared_length(mouth);
        offset -= mouth * dot(offset, mouth) / squared_length(mouth);
    } else if kind == RING {
        let outward = unit_or(offset - stream.xyz * dot(offset, stream.xyz), vec3(0.0));
        offset -= outward * mouth.x;
        is_within = length(offset) <= opening.w + NOZZLE_LENGTH;
        direction = stream.xyz * mouth.z + outward * mouth.y;
    }
    let along = dot(offset, direction);
    is_within = is_within && squared_length(offset) - along * along < opening.w * opening.w;
    return vec4(direction * stream.w, 1.0) * f32(is_within && along >= -1e-3 && along <= NOZZLE_LENGTH);
}

// Sets the velocities that the CPU has changed in the sample.
@compute @workgroup_size(BLOCK)
fn nudge(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < tick.nudges.y {
        let own = scene[tick.nudges.x + id.x];
        state[at(MOTION, own.w)] = vec4(own.xyz, state[at(MOTION, own.w)].w);
    }
}

@compute @workgroup_size(BLOCK)
fn begin_tick(@builtin(global_invocation_id) id: vec3<u32>) {
    let row = id.x;
    if row >= tick.rows {
        return;
    }
    let place = state[at(PLACE, row)];
    if has(IS_FIRST_PART) {
        state[at(PAST, row)] = vec4(place.xyz, state[at(PAST, row)].w);
    }
    for (var index = 0u; index < tick.blasts.y; index++) {
        let sphere = scene_at(tick.blasts.x + 2u * index);
        let speed = scene_at(tick.blasts.x + 2u * index + 1u).x;
        let outward = xyz(place) - sphere.xyz;
        let kick = unit_or(outward, vec3(0.0, 1.0, 0.0)) * speed * max(1.0 - length(outward) / sphere.w, 0.0);
        let motion = state[at(MOTION, row)];
        state[at(MOTION, row)] = bits_of(xyz(motion) + kick, motion.w);
    }
}
