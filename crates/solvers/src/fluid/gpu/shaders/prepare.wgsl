// Lists a particle's neighbours, applies all forces but pressure and a high viscosity, and sets up the pressure solve.
// The methods are those of `kernel.rs`, `mirror.rs`, `tension.rs` and `wetting.rs`.

// W, and the weight g.
fn smoothing_kernel(squared: f32) -> vec2<f32> {
    let u = max(1.0 - squared / (REACH * REACH), 0.0);
    let polynomial = (((KERNEL_4 * u + KERNEL_3) * u + KERNEL_2) * u + KERNEL_1) * u + KERNEL_0;
    return polynomial * vec2(u * u, u);
}

// A particle's walls, with one in each lane.
struct Mirrors {
    normals: mat3x3<f32>,
    heights: vec3<f32>,
    coverages: vec3<f32>,
    // How square the corner between the two other walls is.
    squareness: vec3<f32>,
}

fn mirrors_of_contacts() -> Mirrors {
    let is_wall = vec3(0u, 1u, 2u) < vec3(contact_count);
    let normals = mat3x3(contacts[0].normal, contacts[1].normal, contacts[2].normal);
    let cosines = vec3(dot(normals[1], normals[2]), dot(normals[2], normals[0]), dot(normals[0], normals[1]));
    return Mirrors(
        normals,
        max(vec3(contacts[0].distance, contacts[1].distance, contacts[2].distance), vec3(0.0)),
        select(vec3(0.0), vec3(contacts[0].coverage, contacts[1].coverage, contacts[2].coverage), is_wall),
        1.0 - abs(cosines),
    );
}

// Sums over a particle's neighbours.
struct Neighbourhood {
    density: f32,
    diagonal: f32,
    neg_gradient: vec3<f32>,
    force: vec3<f32>,
    largest_inverse_mass: f32,
    // For each wall.
    gradients: vec3<f32>,
    covers: vec3<f32>,
    link_count: u32,
}

// The W and the g of a neighbour's images, and each wall's part of that g.
struct Images {
    kernel: vec2<f32>,
    by_wall: vec3<f32>,
}

fn images(mirrors: Mirrors, squared: f32, heights: vec3<f32>) -> Images {
    let extra = 4.0 * heights * mirrors.heights;
    let shares = mirrors.coverages * min(heights / FADE_HEIGHT, vec3(1.0));
    let first = smoothing_kernel(squared + extra.x) * shares.x;
    var found = Images(first, vec3(first.y, 0.0, 0.0));
    // Each set of walls, as bits, gives an image.
    for (var walls = 2u; walls < 1u << contact_count; walls++) {
        let is_in = (vec3(walls) & vec3(1u, 2u, 4u)) != vec3(0u);
        let factors = select(vec3(1.0), shares, is_in) * select(vec3(1.0), mirrors.squareness, is_in.yzx & is_in.zxy);
        let image = smoothing_kernel(squared + dot(extra, vec3<f32>(is_in))) * factors.x * factors.y * factors.z;
        found.kernel += image;
        found.by_wall += vec3<f32>(is_in) * image.y;
    }
    return found;
}

// The push on a particle from a neighbour of another liquid at `offset`, for a unit of weight.
fn parting_force(offset: vec3<f32>, ours: f32, theirs: f32) -> vec3<f32> {
    let lightness = clamp((ours - theirs) / (FULL_CONTRAST * max(ours, theirs)), -1.0, 1.0);
    let is_upside_down = dot(offset, tick.gravity) * lightness < 0.0;
    return -offset * REPULSION * tick.gravity_scale - tick.gravity * (DROP_BUOYANCY * lightness * f32(is_upside_down));
}

// The triple with one link's row and weight set. Its weight must have been zero.
fn with_link(triple: vec4<u32>, lane: u32, row: u32, weight: u32) -> vec4<u32> {
    let words = select(triple, vec4(row << 10u | weight >> 10u), vec4(0u, 1u, 2u, 3u) == vec4(lane));
    return vec4(words.xyz, words.w | (weight & 1023u) << (10u * lane));
}

// Lists the neighbours with no weights, and sums the density. Most candidates are out of reach, and threads that run
// in step would all wait for the one that is not, so the rest of the work is a loop of its own.
fn find_neighbours(row: u32, position: vec3<f32>) -> Neighbourhood {
    var found: Neighbourhood;
    var dropped = 0u;
    let no_links = vec4(vec3(row << 10u), 0u);
    var triple = no_links;
    let cell = cell_of(position);
    for (var line = 0u; line < 9u; line++) {
        let across = (cell.yz + tick.grid_size.yz + vec2(line % 3u, line / 3u) - 1u) % tick.grid_size.yz;
        let first_cell = cell_index(vec3(cell.x - 1u, across));
        let end = cell_start(first_cell + 3u);
        for (var other = cell_start(first_cell); other < end; other++) {
            let squared = squared_length(xyz(work[other]) - position);
            found.density += smoothing_kernel(squared).x;
            if squared >= REACH * REACH || other == row {
                continue;
            }
            if found.link_count == 3u * LINK_COLUMNS {
                dropped += 1u;
                continue;
            }
            triple = with_link(triple, found.link_count % 3u, other, 0u);
            found.link_count += 1u;
            if found.link_count % 3u == 0u {
                links[at(found.link_count / 3u - 1u, row)] = triple;
                triple = no_links;
            }
        }
    }
    if found.link_count % 3u != 0u {
        links[at(found.link_count / 3u, row)] = triple;
    }
    if dropped > 0u {
        atomicAdd(&sums[DROPPED_LINKS], dropped);
    }
    return found;
}

fn link_neighbours(row: u32, position: vec3<f32>, liquid: u32) -> Neighbourhood {
    let mirrors = mirrors_of_contacts();
    let potential = load(SHIFT, row).xyz;
    let inverse_mass = tick.materials[liquid].inverse_mass;
    let tension = tick.materials[liquid].tension;
    var found = find_neighbours(row, position);
    found.largest_inverse_mass = inverse_mass;
    var triple = vec4(0u);
    // The last turn is the particle's own, for its images.
    for (var link = 0u; link <= found.link_count; link++) {
        let is_own = link == found.link_count;
        if link % 3u == 0u && !is_own {
            triple = links[at(link / 3u, row)];
        }
        let other = select(triple[link % 3u] >> 10u, row, is_own);
        let place = work[other];
        let offset = xyz(place) - position;
        let squared = squared_length(offset);
        var weight = smoothing_kernel(squared).y;
        found.diagonal += weight * weight * squared;
        if contact_count > 0u {
            let rises = offset * mirrors.normals;
            let heights = max(rises + mirrors.heights, vec3(0.0));
            let mirrored = images(mirrors, squared, heights);
            found.covers += rises * weight;
            found.gradients += mirrored.by_wall * heights;
            found.density += mirrored.kernel.x;
            weight += mirrored.kernel.y;
        }
        if is_own {
            break;
        }
        let quantised = min(u32(weight / WEIGHT_UNIT + 0.5), 1048575u);
        weight = f32(quantised) * WEIGHT_UNIT;
        triple = with_link(triple, link % 3u, other, quantised);
        if link % 3u == 2u || link + 1u == found.link_count {
            links[at(link / 3u, row)] = triple;
        }
        found.neg_gradient -= offset * weight;
        found.force += (load(SHIFT, other).xyz - potential) * weight;
        if has(HAS_TENSION) {
            let distance = max(sqrt(squared), 1e-3);
            let strength = min(tension, tick.materials[liquid_of(place.w)].tension) * FORCE_PER_TENSION;
            found.force += offset * (strength * (distance - NEUTRAL_DISTANCE) * (REACH - distance) / distance);
        }
        if liquid_of(place.w) != liquid {
            let theirs = tick.materials[liquid_of(place.w)].inverse_mass;
            found.force += parting_force(offset, inverse_mass, theirs) * weight;
            found.largest_inverse_mass = max(found.largest_inverse_mass, theirs);
        }
    }
    return found;
}

// What a wall does to a particle besides bearing its pressure. The drags are forces for a unit of slip.
struct Wetting {
    slip: vec3<f32>,
    viscous_drag: f32,
    friction: f32,
    adhesion: f32,
}

fn wetting(contact: Contact, gradient: f32, cover: f32, velocity: vec3<f32>, material: Material) -> Wetting {
    let thinness = saturate(1.0 - cover / COVERED) * saturate(3.0 * (FILM_HEIGHT - contact.distance));
    var slip = contact.velocity - velocity;
    slip -= contact.normal * dot(slip, contact.normal);
    let film = thinness * contact.coverage * FILM_DRAG * sqrt(tick.gravity_scale);
    let nearness = saturate((MIRROR_RANGE - contact.distance) / (MIRROR_RANGE - 0.5));
    let tension = material.tension * nearness + material.film_tension * thinness * f32(contact.body >= tick.planes);
    return Wetting(
        slip,
        material.viscosity * gradient / max(contact.distance, CLEARANCE),
        (SKIN_FRICTION * length(slip) * gradient + film) / material.inverse_mass,
        PULL_PER_ADHESION * tension * (1.0 + material.contact_cosine) * contact.coverage,
    );
}

// Stores a contact with something that the liquid can move, and adds to that body's loads.
fn couple(row: u32, index: u32, contact: Contact, gradient: f32, wet: Wetting, inverse_mass: f32) {
    let position = load(POSITION, row).xyz;
    let body = contact.body;
    let eddy_drag = BODY_DRAG * sqrt(tick.gravity_scale) * gradient / inverse_mass;
    var drag = wet.viscous_drag + wet.friction + select(0.0, eddy_drag, bodies[body].inverse_mass > 0.0);
    drag /= 1.0 + drag * inverse_mass;
    if bodies[body].kind == MEMBRANE {
        drag = min(drag, MAX_MEMBRANE_DRAG / inverse_mass);
        let earlier = state[at(SURFACE_POINTS, row)].xy;
        state[at(SURFACE_POINTS, row)] = vec4(select(earlier, contact.surface_point, index == 0u), contact.surface_point);
    }
    let tangent = unit_or(wet.slip, vec3(1.0, 0.0, 0.0));
    add_fixed(sums_of(body) + PRESSURE_LOAD, gradient * sqrt(inverse_mass_at(body, position, contact.normal)));
    add_fixed(sums_of(body) + DRAG_LOAD, drag * inverse_mass_at(body, position, tangent));
    state[at(2u * index, row)] = bits_of(contact.normal * gradient, body);
    state[drag_address(row, index)] = bits_of(wet.slip * drag, bitcast<u32>(wet.adhesion));
}

// Returns the particle's speed and compression.
fn prepare_particle(row: u32) -> vec2<f32> {
    let place = work[at(POSITION, row)];
    let position = xyz(place);
    let material = tick.materials[liquid_of(place.w)];
    var velocity = load(VELOCITY, row).xyz;
    let is_near_a_body = find_walls(position, max(length(velocity), MAX_MOVE));
    let found = link_neighbours(row, position, liquid_of(place.w));

    velocity += found.force * material.inverse_mass + tick.gravity;
    let exposure = max((1.0 - found.density) * 3.0, length(found.neg_gradient) - 0.3);
    velocity = apply_hands(position, apply_fields(position, velocity, material.density, exposure));
    // For the implicit viscosity: the sum of each drag times the velocity that it pulls toward, and of the drags.
    var held = vec4(0.0);
    for (var index = 0u; index < tick.nozzles.y; index++) {
        let prescribed = nozzle_velocity(tick.nozzles.x + 3u * index, position);
        velocity = select(velocity, prescribed.xyz, prescribed.w > 0.0);
        held += prescribed * EMITTER_DRAG * material.viscosity;
    }

    var neg_gradient = found.neg_gradient;
    var source = room(found.density);
    var couplings = 0u;
    var kinematic_push = vec3(0.0);
    for (var index = 0u; index < contact_count; index++) {
        let contact = contacts[index];
        let gradient = 4.0 * found.gradients[index];
        let wet = wetting(contact, gradient, found.covers[index], velocity, material);
        neg_gradient += contact.normal * gradient;
        source += dot(contact.normal, contact.velocity) * gradient;
        if bodies[contact.body].kind < FREE {
            let drag = wet.friction + select(wet.viscous_drag, 0.0, has(IS_VISCOSITY_IMPLICIT));
            let force = wet.slip * drag / (1.0 + drag * material.inverse_mass) - contact.normal * wet.adhesion;
            velocity += force * material.inverse_mass;
            kinematic_push += contact.normal * gradient;
            held += vec4(contact.velocity, 1.0) * wet.viscous_drag;
        } else if gradient > 1e-9 && couplings < MAX_COUPLINGS {
            couple(row, couplings, contact, gradient, wet, material.inverse_mass);
            couplings += 1u;
        }
    }

    for (var index = 0u; index < couplings; index++) {
        let own = coupling(row, index);
        store(PRODUCT, row, vec4(kinematic_push, 0.0));
        add_fixed_vector(sums_of(own.body) + WET_AREA, own.push);
        add_fixed_vector(sums_of(own.body) + RIM, kinematic_push * length(own.push));
    }

    let crowding = max(found.density, 0.6);
    let least_diagonal = MIN_DIAGONAL * crowding * crowding * crowding;
    let step_size = RELAXATION / max(found.diagonal + squared_length(neg_gradient), least_diagonal);
    let counts = (found.link_count + 2u) / 3u | couplings << 8u | u32(is_near_a_body) << 16u;
    store(VELOCITY, row, vec4(velocity, found.density));
    work[at(GRADIENT, row)] = bits_of(neg_gradient, counts);
    store(SOLVE, row, vec4(source, step_size / found.largest_inverse_mass, step_size, material.inverse_mass));
    if has(IS_VISCOSITY_IMPLICIT) {
        store(RESIDUAL, row, held);
    }
    return vec2(length(velocity), max(found.density - 1.0, 0.0));
}

@compute @workgroup_size(BLOCK)
fn prepare(@builtin(global_invocation_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    var own = vec2(0.0);
    if id.x < control.count {
        own = prepare_particle(id.x);
    }
    let total = reduce(thread, vec4(0.0, 0.0, own), vec4(false));
    if thread == 0u {
        control.partials[id.x / BLOCK] = total;
    }
}
