// Moves the particles, keeps them out of the walls as `collisions.rs` does, and writes them back in sorted order.

struct Mover {
    position: vec3<f32>,
    velocity: vec3<f32>,
    // The hardest of its impacts on what the liquid can move: the closing velocity, the body, and the point on it.
    impact: vec3<f32>,
    struck: u32,
    surface_point: vec2<u32>,
}

fn limited(vector: vec3<f32>, squared: f32) -> vec3<f32> {
    return vector * sqrt(min(squared / max(squared_length(vector), 1e-30), 1.0));
}

fn note_impact(mover: ptr<function, Mover>, body: u32, closing: vec3<f32>, surface_point: vec2<u32>) {
    if squared_length(closing) > squared_length((*mover).impact) {
        (*mover).impact = closing;
        (*mover).struck = body;
        (*mover).surface_point = surface_point;
    }
}

// Sphere-traces the particle along its path in the body's frame, sliding along the surface where it meets it.
fn collide_with_body(mover: ptr<function, Mover>, body: u32, start: vec3<f32>) {
    let is_membrane = bodies[body].kind == MEMBRANE;
    let fraction = select(0.0, tick_fraction(0u), is_membrane);
    var point = to_local_before(body, start);
    var remaining = to_local(body, (*mover).position) - point;
    var normal = vec3(0.0);
    var has_met = false;
    var hit: Hit;
    for (var stride = 0u; stride < MAX_STRIDES; stride++) {
        let reach = select(length(remaining) / 0.9 + CLEARANCE, CONTACT_RANGE, is_membrane);
        hit = body_distance(body, point, reach, fraction);
        if is_membrane {
            break;
        }
        if hit.distance < CLEARANCE {
            point += hit.normal * min(CLEARANCE - hit.distance, MAX_MOVE);
            remaining -= hit.normal * min(dot(remaining, hit.normal), 0.0);
            normal = hit.normal;
            has_met = true;
        } else if stride == 0u && length(remaining) < hit.distance - CLEARANCE {
            return;
        }
        if all(remaining == vec3(0.0)) {
            break;
        }
        let longest = 0.9 * max(hit.distance, CLEARANCE);
        let step = select(limited(remaining, longest * longest), remaining, length(remaining) <= longest);
        point += step;
        remaining -= step;
    }
    if is_membrane {
        collide_with_membrane(mover, body, start, hit);
    } else if has_met || any(remaining != vec3(0.0)) {
        (*mover).position = to_world(body, point);
        normal = rotate(bodies[body].rotation, normal);
        let closing = normal * max(dot(velocity_at(body, (*mover).position) - (*mover).velocity, normal), 0.0);
        if bodies[body].kind == FREE {
            note_impact(mover, body, closing, vec2(0u));
        } else {
            (*mover).velocity += closing;
        }
    }
}

fn collide_with_membrane(mover: ptr<function, Mover>, body: u32, start: vec3<f32>, hit: Hit) {
    if hit.triangle == 0u {
        return;
    }
    let normal = rotate(bodies[body].rotation_before, hit.normal);
    let surface = membrane_point(body, hit);
    let depth = CLEARANCE - dot((*mover).position - surface, normal);
    if depth > 0.0 {
        (*mover).position += normal * depth;
        let motion = surface - (start - normal * hit.distance);
        note_impact(mover, body, normal * max(dot(motion - (*mover).velocity, normal), 0.0), pack_surface_point(hit));
    }
}

// Membranes come first and kinematic bodies last, since those cannot yield.
fn collide_with_bodies(mover: ptr<function, Mover>, start: vec3<f32>) {
    let reach = distance(start, (*mover).position) + CLEARANCE;
    for (var kind = MEMBRANE; kind >= DRIVEN; kind--) {
        var leaf = 1u;
        loop {
            leaf = find_leaf(tick.body_tree, leaf, start, reach);
            if leaf == 0u {
                break;
            }
            if bodies[body_at_leaf(leaf)].kind == kind {
                collide_with_body(mover, body_at_leaf(leaf), start);
            }
            leaf = next_subtree(leaf);
        }
    }
}

fn collide_with_planes(mover: ptr<function, Mover>, birth: u32) {
    for (var plane = 0u; plane < tick.planes; plane++) {
        let normal = rotate(bodies[plane].rotation, vec3(0.0, 1.0, 0.0));
        let depth = CLEARANCE - dot((*mover).position - bodies[plane].centre, normal);
        if depth > 0.0 {
            (*mover).position += normal * (depth + 1e-3 * f32(birth % 16u));
            let closing = velocity_at(plane, (*mover).position) - (*mover).velocity;
            (*mover).velocity += normal * max(dot(closing, normal), 0.0);
        }
    }
}

// The dye after a substep of diffusion, as in `dye.rs`.
fn mixed_dye(row: u32, liquid: u32, link_triples: u32, density: f32) -> vec4<f32> {
    let own = load(SORTED_DYE, row);
    var half_laplacian = vec4(0.0);
    for (var index = 0u; index < link_triples; index++) {
        var triple = link_triple(row, index);
        if tick.liquids > 1u {
            let tags = vec3(work[triple.rows.x].w, work[triple.rows.y].w, work[triple.rows.z].w);
            triple.weights *= vec3<f32>((tags & vec3(255u)) == vec3(liquid));
        }
        half_laplacian += weighted_sum(SORTED_DYE, triple) - own * dot(triple.weights, vec3(1.0));
    }
    let mixed = own + half_laplacian * (2.0 * tick.materials[liquid].diffusion * 1.5 / max(density, 1.5));
    return select(mixed, vec4(0.0), abs(mixed) < vec4(1e-12));
}

fn foam_after(foam: f32, roughness: vec3<f32>, density: f32) -> f32 {
    let foaming = FOAMING_SPEED * sqrt(tick.gravity_scale);
    let agitation = clamp(length(roughness) / foaming - 1.0, 0.0, 4.0) + select(0.0, 0.5, density < SPRAY_DENSITY);
    let exposure = clamp(FOAMING_DENSITY - density, 0.0, 0.25);
    return saturate(foam * (1.0 - tick.seconds / FOAM_LIFE) + agitation * exposure * FOAMING_RATE * tick.seconds);
}

// Returns its squared speed, with that of a lone drop lessened, and its squared pressure over its mass.
fn finish_particle(row: u32) -> vec2<f32> {
    let place = work[at(POSITION, row)];
    let counts = counts_of(work[at(GRADIENT, row)].w);
    let before = load(VELOCITY, row);
    let density = before.w;
    let pressure = load(PRESSURES, row).z;
    let inverse_mass = load(SOLVE, row).w;
    let past = work[at(SORTED_PAST, row)];
    let flow = load(FLOW, row).xyz;
    var roughness = vec3(0.0);
    for (var index = 0u; index < counts.link_triples; index++) {
        let triple = link_triple(row, index);
        roughness += weighted_sum(FLOW, triple).xyz - flow * dot(triple.weights, vec3(1.0));
    }
    for (var index = 0u; index < counts.couplings; index++) {
        let own = coupling(row, index);
        if bodies[own.body].kind == MEMBRANE {
            let points = state[at(SURFACE_POINTS, row)];
            let impulse = xyz(state[drag_address(row, index)]) + own.push * pressure;
            record_impulse(select(points.zw, points.xy, index == 0u), -impulse, min(length(own.push), 1.0));
        }
    }

    let velocity = limited(flow, max(squared_length(before.xyz), MAX_MOVE * MAX_MOVE));
    let shift = limited(load(SHIFT, row).xyz, MAX_SHIFT * MAX_SHIFT);
    var mover = Mover(xyz(place) + velocity + shift, velocity, vec3(0.0), REMOVED, vec2(0u));
    if counts.is_near_a_body {
        collide_with_bodies(&mover, xyz(place));
    }
    collide_with_planes(&mover, past.w);
    if has(HAS_MOVABLE_BODIES) {
        work[at(PRODUCT, row)] = bits_of(mover.impact, mover.struck);
    }
    if mover.struck != REMOVED {
        work[at(RESIDUAL, row)] = vec4(mover.surface_point, 0u, 0u);
        let body_share = inverse_mass_at(mover.struck, xyz(place), normalize(mover.impact)) / inverse_mass;
        add_fixed(sums_of(mover.struck) + IMPACT_LOAD, body_share);
    }

    // Lost particles wait at `EDGE`, at rest. Their bits are compared, since a GPU may take it that no float is NaN.
    let is_in_range = (bitcast<vec3<u32>>(mover.position) & vec3(0x7fffffffu)) < vec3(bitcast<u32>(EDGE));
    let position = select(vec3(EDGE), mover.position, is_in_range);
    let foam = foam_after(foam_of(place.w), roughness, density);
    let rate = 1.0 / tick.seconds;
    state[at(PLACE, row)] = bits_of(position, u32(foam * FOAM_SCALE) << 8u | liquid_of(place.w));
    let kept = select(vec4(0u), vec4(0xffffffffu), all(is_in_range));
    let motion = bits_of(mover.velocity * rate, bitcast<u32>(pressure * inverse_mass * rate * rate)) & kept;
    state[at(MOTION, row)] = motion;
    state[at(TEXTURE, row)] = bits_of(roughness * rate, bitcast<u32>(density)) & kept;
    state[at(PAST, row)] = past;
    var dye = vec4(0.0);
    if has(HAS_DYE) {
        dye = mixed_dye(row, liquid_of(place.w), counts.link_triples, density);
    }
    state[at(DYE, row)] = bitcast<vec4<u32>>(dye);
    let speed_weight = select(1.0, 1.0 / 9.0, density < SPRAY_DENSITY);
    let scaled = floats(motion) * tick.seconds;
    return vec2(squared_length(scaled.xyz) * speed_weight, scaled.w * scaled.w * tick.seconds * tick.seconds);
}

@compute @workgroup_size(BLOCK)
fn finish(@builtin(global_invocation_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    var own = vec4(0.0);
    if id.x < control.count {
        own = vec4(finish_particle(id.x), 1.0, 0.0);
    }
    let total = reduce(thread, own, vec4(true, false, false, false));
    if thread == 0u && total.z > 0.0 {
        raise(MAX_SPEED, sqrt(total.x));
        raise(MAX_PRESSURE, sqrt(total.y / total.z));
    }
}
