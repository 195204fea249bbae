// Finds a particle's walls, as `walls.rs` does.

struct Contact {
    normal: vec3<f32>,
    distance: f32,
    velocity: vec3<f32>,
    coverage: f32,
    surface_point: vec2<u32>,
    body: u32,
}

// One more than are mirrored, since a nearer wall may hide another.
const MAX_CONTACTS = 4u;

// Nearest first.
var<private> contacts: array<Contact, MAX_CONTACTS>;
var<private> contact_count: u32;

fn keep_contact(contact: Contact) {
    var slot = contact_count;
    while slot > 0u && contacts[max(slot, 1u) - 1u].distance > contact.distance {
        if slot < MAX_CONTACTS {
            contacts[slot] = contacts[slot - 1u];
        }
        slot -= 1u;
    }
    if slot < MAX_CONTACTS {
        contacts[slot] = contact;
    }
    contact_count = min(contact_count + 1u, MAX_CONTACTS);
}

fn plain_flatness(body: u32, local: vec3<f32>) -> f32 {
    let shape = scene[bodies[body].first_part + 2u];
    if shape.w == CAPSULE {
        let radius = xyz(shape).x;
        return min(radius * radius, 1.0) / (1.0 + 0.5 / radius);
    }
    let beyond = abs(local) - xyz(shape);
    let shares = max(saturate(0.5 - 0.6 * beyond), largest_axis(beyond));
    return shares.x * shares.y * shares.z * min(squared_length(xyz(shape)), 1.0);
}

// Returns whether the particle may reach the body in this substep.
fn find_contact(body: u32, position: vec3<f32>, travel: f32) -> bool {
    let local = to_local_before(body, position);
    let is_membrane = bodies[body].kind == MEMBRANE;
    let fraction = select(0.0, tick_fraction(0u), is_membrane);
    let own_travel = length(velocity_at(body, position));
    var reach = select(max(travel + own_travel + CLEARANCE, MIRROR_RANGE), CONTACT_RANGE, is_membrane);
    var nearest: Hit;
    var falls = 0.0;
    var side = vec3(0.0);
    // The first probe finds the wall, and four more find its edges. One loop keeps the shader small.
    for (var probe = 0u; probe < 5u; probe++) {
        let hit = body_distance(body, local + side * PROBE_OFFSET, reach, fraction);
        if probe > 0u {
            let fall = max(hit.distance - nearest.distance, 0.0);
            falls += fall * fall;
            side = cross(nearest.normal, side);
            continue;
        }
        nearest = hit;
        if is_membrane || bodies[body].is_plain != 0u || hit.distance >= 1.0 {
            break;
        }
        side = normalize(cross(hit.normal, largest_axis(-abs(hit.normal))));
        reach = 1.0 + PROBE_OFFSET;
    }
    if nearest.distance >= select(MIRROR_RANGE, CONTACT_RANGE, is_membrane) {
        return nearest.distance < reach;
    }
    let normal = rotate(bodies[body].rotation_before, nearest.normal);
    let radius = min(bodies[body].radius, 1.0);
    var velocity = velocity_at(body, position);
    var coverage = radius * radius / (1.0 + EDGE_FACTOR * falls);
    if is_membrane {
        velocity = membrane_point(body, nearest) - (position - normal * nearest.distance);
        coverage = 1.0;
    } else if bodies[body].is_plain != 0u {
        coverage = plain_flatness(body, local);
    }
    keep_contact(Contact(normal, nearest.distance, velocity, coverage, pack_surface_point(nearest), body));
    return true;
}

fn body_at_leaf(leaf: u32) -> u32 {
    return scene[tick.body_tree.x + 2u * leaf].w;
}

// Fills `contacts`, and returns whether the particle may reach a body other than a plane.
fn find_walls(position: vec3<f32>, travel: f32) -> bool {
    contact_count = 0u;
    for (var plane = 0u; plane < tick.planes; plane++) {
        let normal = rotate(bodies[plane].rotation_before, vec3(0.0, 1.0, 0.0));
        let distance = dot(position - bodies[plane].centre_before, normal);
        if distance < MIRROR_RANGE {
            keep_contact(Contact(normal, distance, velocity_at(plane, position), 1.0, vec2(0u), plane));
        }
    }
    var is_near = false;
    var leaf = 1u;
    loop {
        leaf = find_leaf(tick.body_tree, leaf, position, travel + CLEARANCE);
        if leaf == 0u {
            break;
        }
        is_near = find_contact(body_at_leaf(leaf), position, travel) || is_near;
        leaf = next_subtree(leaf);
    }
    share_coverage();
    return is_near;
}

// Keeps the walls from filling the same space twice, and keeps only those that count.
fn share_coverage() {
    var counted = 0u;
    for (var next = 0u; next < contact_count; next++) {
        var contact = contacts[next];
        var unfilled = 1.0;
        for (var nearer = 0u; nearer < counted; nearer++) {
            unfilled -= contacts[nearer].coverage * max(dot(contacts[nearer].normal, contact.normal), 0.0);
        }
        contact.coverage = min(contact.coverage, unfilled);
        if counted < MAX_MIRRORS && contact.coverage > 0.01 {
            contacts[counted] = contact;
            counted += 1u;
        }
    }
    contact_count = counted;
}
