//! Obstacles and membranes as the shaders' bodies, and what the liquid has done to them.

use glam::{Mat3, Quat, Vec3, Vec3A, Vec4};

use super::{
    layout::{self, BODY_SUMS, BODY_TOTALS, BODY_WORDS, Body, Tick, VERTEX_WORDS, vector, words},
    read_back::{fixed, fixed_vector},
    scene::Scene,
    shapes::{self, ShapeCache},
};
use crate::{
    box_tree::Aabb,
    fluid::Membrane,
    obstacle::{Obstacle, ObstacleShape, Pose},
};

/// What the solver's units are in SI.
#[derive(Clone, Copy)]
pub struct Units {
    pub spacing: f32,
    /// A substep.
    pub seconds: f32,
    /// A particle of the lightest liquid.
    pub mass: f32,
}

impl Units {
    pub fn velocity(self, velocity: impl Into<Vec3>) -> Vec3 {
        velocity.into() * (self.seconds / self.spacing)
    }

    pub fn acceleration(self) -> f32 {
        self.seconds * self.seconds / self.spacing
    }

    fn inverse_inertia(self, tensor: Mat3) -> [Vec4; 3] {
        [0, 1, 2].map(|axis| tensor.col(axis).extend(0.0) * (self.mass * self.spacing * self.spacing))
    }
}

fn is_plane(obstacle: &Obstacle) -> bool {
    matches!(obstacle.shape, ObstacleShape::Plane)
}

/// The obstacles' indices in the order of their bodies, which has the planes first.
fn body_order(obstacles: &[Obstacle]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..obstacles.len()).collect();
    order.sort_by_key(|&index| !is_plane(&obstacles[index]));
    order
}

fn obstacle_body(obstacle: &Obstacle, [first_part, part_count]: layout::Span, units: Units) -> Body {
    let mut body = Body {
        centre: obstacle.centre() / units.spacing,
        rotation: obstacle.pose.rotation.into(),
        kind: if is_plane(obstacle) {
            layout::PLANE
        } else {
            layout::DRIVEN
        },
        radius: obstacle.shape.bounding_radius().min(1e9) / units.spacing,
        velocity: units.velocity(obstacle.velocity),
        spin: obstacle.spin * units.seconds,
        first_part,
        part_count,
        is_plain: (!matches!(obstacle.shape, ObstacleShape::Other(..))).into(),
        ..Body::default()
    };
    if let Some(free) = obstacle.body.as_ref().filter(|_| !is_plane(obstacle)) {
        body.kind = layout::FREE;
        body.local_centre = free.centre / units.spacing;
        body.inverse_mass = free.inverse_mass * units.mass;
        body.inverse_inertia = units.inverse_inertia(free.inverse_inertia);
        body.acceleration = free.acceleration * units.acceleration();
    }
    body
}

/// Its own space is that of its path, and its pose is its recoil.
fn membrane_body(membrane: &Membrane, first_part: u32, units: Units, substeps: u32) -> Body {
    let recoil = &membrane.recoil;
    let [start, end] = [0.0, 1.0].map(|fraction| Vec3::from(recoil.centre(fraction)) / units.spacing);
    Body {
        centre: start,
        local_centre: start,
        local_velocity: ((end - start) / substeps as f32).extend(0.0),
        rotation: Quat::IDENTITY.into(),
        kind: layout::MEMBRANE,
        inverse_mass: recoil.modes.inverse_mass * units.mass,
        inverse_inertia: units.inverse_inertia(recoil.modes.inverse_inertia.into()),
        acceleration: Vec3::from(-recoil.assumed_acceleration.linear) * units.acceleration(),
        angular_acceleration: -recoil.assumed_acceleration.angular.extend(0.0) * (units.seconds * units.seconds),
        first_part,
        part_count: 1,
        ..Body::default()
    }
}

/// Writes a membrane whose vertices start at the address `first`, and returns that of its part and its swept box.
fn write_membrane(scene: &mut Scene, membrane: &Membrane, first: u32, spacing: f32) -> (u32, Aabb) {
    let swept = |triangle: [u32; 3]| {
        let corners = triangle.map(|vertex| membrane.path.each_ref().map(|path| path[vertex as usize] / spacing));
        Aabb::of(corners.into_iter().flatten())
    };
    let placed = |&triangle: &[u32; 3]| (swept(triangle), triangle.map(|vertex| first + 2 * vertex));
    let mut triangles: Vec<(Aabb, [u32; 3])> = membrane.triangles.iter().map(placed).collect();
    let bounds = (triangles.iter()).fold(Aabb::EMPTY, |all, (bounds, _)| all.union(*bounds));
    let mesh = shapes::write_triangles(scene, &mut triangles);
    let kind = if membrane.is_closed {
        shapes::CLOSED_MESH
    } else {
        shapes::OPEN_MESH
    };
    let part = shapes::part(Pose::default(), f32::INFINITY, Vec3::ZERO, kind, mesh);
    (scene.list([part])[0], bounds)
}

/// Writes the walls' shapes and their tree, and returns their bodies. The liquid moves up to `travel` spacings in the
/// tick, and may carry a body as far.
pub fn write(
    (obstacles, membranes): (&[Obstacle], &[Membrane]),
    units: Units,
    travel: f32,
    cache: &ShapeCache,
    scene: &mut Scene,
    tick: &mut Tick,
) -> Vec<Body> {
    let substeps = tick.substeps as f32;
    let mut bodies = Vec::new();
    let mut boxes: Vec<(Aabb, u32)> = Vec::new();
    let own_travel = |body: &Body| {
        let speed = body.velocity.length() + body.acceleration.length() * substeps;
        speed * substeps + if body.kind >= layout::FREE { travel } else { 0.0 }
    };
    for obstacle in body_order(obstacles).into_iter().map(|index| &obstacles[index]) {
        let body = obstacle_body(obstacle, cache.parts_of(&obstacle.shape, scene), units);
        if body.kind != layout::PLANE {
            let reach = body.radius + body.local_centre.length() + own_travel(&body);
            boxes.push((Aabb::around(body.centre.into(), reach), bodies.len() as u32));
        }
        bodies.push(body);
    }
    tick.planes = (bodies.len() - boxes.len()) as u32;

    let paths = (membranes.iter()).flat_map(|membrane| membrane.path[0].iter().zip(&membrane.path[1]));
    let [first, vertices] = scene.list(paths.map(|(from, to)| [from, to].map(|at| words(at / units.spacing, 0))));
    tick.vertices = first;
    let mut first = first;
    for membrane in membranes {
        let (part, bounds) = write_membrane(scene, membrane, first, units.spacing);
        let body = membrane_body(membrane, part, units, tick.substeps);
        boxes.push((bounds.grown(own_travel(&body)), bodies.len() as u32));
        bodies.push(body);
        first += 2 * membrane.path[0].len() as u32;
    }
    tick.body_tree = scene.tree(&mut boxes, 1, |&body| body);
    tick.bodies = bodies.len() as u32;
    tick.vertex_sums = (BODY_SUMS + bodies.len() * BODY_WORDS) as u32;
    tick.samples = tick.vertex_sums + vertices * VERTEX_WORDS as u32;
    if bodies.iter().any(|body| body.kind >= layout::FREE) {
        tick.flags |= layout::HAS_MOVABLE_BODIES;
    }
    bodies
}

/// Gives the walls what the liquid did to them. The obstacles have been moved through the tick without that.
pub fn apply_reactions(
    sums: &[u32],
    obstacles: &mut [Obstacle],
    membranes: &mut [Membrane],
    units: Units,
    tick: &Tick,
) {
    // The impulse and its moment as position impulses in kg·m and kg·m², and then their sums over the substeps.
    let totals = |body: usize| -> [Vec3; 4] {
        let words = &sums[BODY_SUMS + body * BODY_WORDS + BODY_TOTALS..];
        let unit = |index: usize| units.mass * units.spacing.powi(1 + index as i32 % 2);
        std::array::from_fn(|index| vector(&words[3 * index..]) * unit(index))
    };
    for (body, index) in body_order(obstacles).into_iter().enumerate() {
        let [impulse, moment, carried_impulse, carried_moment] = totals(body);
        obstacles[index].apply_position_impulse(impulse, moment, units.seconds);
        obstacles[index].carry(carried_impulse - impulse, carried_moment - moment);
    }
    let mut vertices = sums[tick.vertex_sums as usize..tick.samples as usize].chunks(VERTEX_WORDS);
    let impulse_unit = units.mass * units.spacing / units.seconds;
    for (membrane, body) in membranes.iter_mut().zip(obstacles.len()..) {
        let [impulse, moment, carried_impulse, carried_moment] = totals(body).map(Vec3A::from);
        let recoil = &mut membrane.recoil;
        for _ in 0..tick.substeps {
            recoil.advance(units.seconds);
        }
        (recoil.velocity).add_scaled(recoil.modes.response(impulse, moment), units.seconds.recip());
        (recoil.displacement).add_scaled(recoil.modes.response(carried_impulse, carried_moment), 1.0);
        for (vertex, words) in (0..membrane.loads.len()).zip(&mut vertices) {
            membrane.impulses[vertex] = fixed_vector(words).as_vec3a() * impulse_unit;
            membrane.loads[vertex] = fixed(&words[6..]) as f32 * impulse_unit;
            membrane.wet_areas[vertex] = fixed(&words[8..]) as f32 * units.spacing * units.spacing * units.seconds;
        }
        membrane.end_at_path(units.spacing);
        membrane.spread_loads();
    }
}
