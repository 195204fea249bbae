//! Contacts, which are found once a slice and solved in each substep.
//!
//! Points are swept against obstacles. Points of open sheets collide as spheres about a spacing wide, which no other
//! point can slip between, as in Macklin, Müller, Chentanez and Kim (2014), "Unified Particle Physics for Real-Time
//! Applications". A point that meets a closed body is kept outside the nearest triangle of its hull.

use glam::{Mat3A, Vec3, Vec3A};
use rayon::prelude::*;

use super::{Deformable, Matter};
use crate::{
    geometry::closest_barycentric,
    grid::Grid,
    obstacle::{ContactPlane, Obstacle, ObstacleShape},
};

/// The fastest that an existing overlap is pushed apart, in m/s.
const MAX_SEPARATION_SPEED: f32 = 1.0;
/// The number of points in one task of the parallel neighbour search.
const CHUNK: usize = 256;

/// A point of one of the bodies.
#[derive(Clone, Copy)]
struct PointId {
    body: usize,
    point: usize,
}

/// Two points of open sheets, which collide as spheres.
#[derive(Clone, Copy)]
struct PointPair {
    point_ids: [PointId; 2],
    min_distance: f32,
}

/// The result of a sweep, kept for a shape whose distance is slow to evaluate.
#[derive(Clone, Copy)]
struct CachedSweep {
    plane: Option<ContactPlane>,
    /// Where the point was at the time, in the obstacle's frame.
    position: Vec3,
}

#[derive(Clone, Copy)]
struct ObstacleContact {
    point_id: PointId,
    obstacle: usize,
    radius: f32,
    cached: Option<CachedSweep>,
}

#[derive(Clone, Copy)]
struct HullContact {
    point_id: PointId,
    body: usize,
    face: [usize; 3],
    weights: Vec3A,
}

#[derive(Clone, Default)]
pub struct Contacts {
    grid: Grid,
    obstacle_contacts: Vec<ObstacleContact>,

    pairs: Vec<PointPair>,
    hull_contacts: Vec<HullContact>,
    bounds: Vec<(Vec3A, Vec3A)>,
    /// The pairs that each chunk of points has found.
    found: Vec<Vec<PointPair>>,
}

/// The diameter of the spheres that stand for an open sheet's points.
fn collision_diameter(body: &Deformable) -> f32 {
    (2.0 * body.radius()).max(0.9 * body.spacing())
}

impl Contacts {
    pub fn find(&mut self, bodies: &[&mut Deformable], obstacles: &[Obstacle], slice: f32) {
        self.obstacle_contacts.clear();
        self.pairs.clear();
        self.hull_contacts.clear();
        let is_alone =
            |body: &Deformable| !matches!(&body.matter, Matter::Cloth(cloth) if cloth.material.self_collision);
        if obstacles.is_empty() && matches!(bodies, [body] if is_alone(body)) {
            return;
        }
        let mut bounds = std::mem::take(&mut self.bounds);
        bounds.clear();
        bounds.extend(bodies.iter().map(|body| body.bounds(slice)));
        for (body_index, body) in bodies.iter().enumerate() {
            self.find_obstacle_contacts(body_index, body, bounds[body_index], obstacles, slice);
            let margin = |other: usize| collision_diameter(body).max(collision_diameter(bodies[other]));
            let is_near = |&other: &usize| {
                (bounds[other].0 - margin(other)).cmple(bounds[body_index].1).all()
                    && (bounds[other].1 + margin(other)).cmpge(bounds[body_index].0).all()
            };
            let others = (0..bodies.len()).filter(is_near);
            match body.hull() {
                Some(hull) => self.find_hull_contacts(
                    body_index,
                    hull,
                    others.filter(|&other| other != body_index),
                    bodies,
                    &bounds,
                ),
                None => self.find_pairs(
                    body_index,
                    others.filter(|&other| other <= body_index && bodies[other].hull().is_none()),
                    bodies,
                ),
            }
        }
        self.bounds = bounds;
    }

    fn find_obstacle_contacts(
        &mut self,
        body_index: usize,
        body: &Deformable,
        (low, high): (Vec3A, Vec3A),
        obstacles: &[Obstacle],
        slice: f32,
    ) {
        let points = &body.points;
        let spacing = body.spacing();
        for (obstacle_index, obstacle) in obstacles.iter().enumerate() {
            // An obstacle that is slimmer than the gaps between points is padded, so that it cannot slip through.
            let obstacle_radius = if let ObstacleShape::Capsule { radius, .. } = obstacle.shape {
                radius
            } else {
                obstacle.shape.bounding_radius() / 1.8
            };
            // A free body stretches the gaps in a sheet as it drives into it, so it needs more padding.
            let can_open = obstacle.body.is_some() && matches!(body.matter, Matter::Cloth(_));
            let radius = body
                .radius()
                .max(spacing * if can_open { 1.2 } else { 0.8 } - obstacle_radius);
            let turning = if obstacle.spin == Vec3::ZERO {
                0.0
            } else {
                obstacle.spin.length() * obstacle.shape.bounding_radius()
            };
            let margin = radius + spacing + (obstacle.velocity.length() + turning) * slice;
            let centre = Vec3A::from(obstacle.pose.position);
            if centre.distance(centre.clamp(low, high)) > obstacle.shape.bounding_radius() + margin {
                continue;
            }
            // A pin that starts to move may yank any point along.
            let margin = margin + body.pin_speed() * slice;
            for point in (0..points.positions.len())
                .filter(|&point| points.inverse_masses[point] > 0.0 && body.is_exposed(point))
            {
                let position = points.positions[point];
                let margin = margin + 1.5 * points.velocities[point].length() * slice;
                let is_near = position.distance_squared(centre) < (obstacle.shape.bounding_radius() + margin).powi(2);
                if is_near && obstacle.shape.distance(obstacle.pose.to_local(position.into())).0 < margin {
                    self.obstacle_contacts.push(ObstacleContact {
                        point_id: PointId {
                            body: body_index,
                            point,
                        },
                        obstacle: obstacle_index,
                        radius,
                        cached: None,
                    });
                }
            }
        }
    }

    fn find_pairs(&mut self, body_index: usize, others: impl Iterator<Item = usize>, bodies: &[&mut Deformable]) {
        let body = &bodies[body_index];
        let Matter::Cloth(cloth) = &body.matter else {
            return;
        };
        for other in others.filter(|&other| other != body_index || cloth.material.self_collision) {
            let width = collision_diameter(body).max(collision_diameter(bodies[other]));
            self.grid
                .fill(body.points.positions.iter().copied().zip(0..), 1.7 * width);
            let chunks = bodies[other].points.positions.par_chunks(CHUNK);
            let grid = &self.grid;
            let count = chunks.len();
            self.found.resize_with(self.found.len().max(count), Vec::new);
            chunks
                .zip(&mut self.found)
                .enumerate()
                .for_each(|(chunk, (positions, found))| {
                    for (&position, point) in positions.iter().zip(chunk * CHUNK..) {
                        let mut add_pair = |neighbour: u32| {
                            let first = PointId {
                                body: body_index,
                                point: neighbour as usize,
                            };
                            let second = PointId { body: other, point };
                            found.push(PointPair {
                                point_ids: [first, second],
                                min_distance: width,
                            });
                        };
                        if other != body_index {
                            grid.for_each_near(position, |neighbour, _| add_pair(neighbour));
                            continue;
                        }
                        // Points that are close at rest are held apart by the distance constraints instead.
                        grid.for_each_after((position, point as u32), |neighbour| {
                            let rest_offset = cloth.threads[neighbour as usize].rest - cloth.threads[point].rest;
                            if rest_offset.length_squared() > (1.65 * width).powi(2) {
                                add_pair(neighbour);
                            }
                        });
                    }
                });
            for found in &mut self.found[..count] {
                self.pairs.append(found);
            }
        }
    }

    fn find_hull_contacts(
        &mut self,
        body_index: usize,
        hull: &[[u32; 3]],
        others: impl Iterator<Item = usize>,
        bodies: &[&mut Deformable],
        bounds: &[(Vec3A, Vec3A)],
    ) {
        let positions = &bodies[body_index].points.positions;
        let spacing = bodies[body_index].spacing();
        let corners = |face: &[u32; 3]| face.map(|point| positions[point as usize]);
        let mut is_grid_filled = false;
        for other in others {
            let reach = 1.25 * spacing + bodies[other].radius();
            let within = |position: Vec3A| {
                position.cmpge(bounds[body_index].0 - reach).all() && position.cmple(bounds[body_index].1 + reach).all()
            };
            for (point, &position) in bodies[other].points.positions.iter().enumerate() {
                if !within(position) || !bodies[other].is_exposed(point) {
                    continue;
                }
                if !is_grid_filled {
                    is_grid_filled = true;
                    self.grid.fill(
                        hull.iter().map(corners).map(|[a, b, c]| (a + b + c) / 3.0).zip(0..),
                        reach,
                    );
                }
                let mut nearest: Option<(f32, HullContact)> = None;
                self.grid.for_each_near(position, |face, _| {
                    let face = hull[face as usize];
                    let vertices @ [a, b, c] = corners(&face);
                    let weights = closest_barycentric(position, vertices);
                    let away = position - Mat3A::from_cols(a, b, c) * weights;
                    // Beside an edge, two faces are equally near. The one whose normal points at the point gives the
                    // right side.
                    let aside = away
                        .reject_from_normalized((b - a).cross(c - a).normalize_or_zero())
                        .length();
                    let distance = away.length() + 0.01 * aside + if aside > 0.25 * spacing { spacing } else { 0.0 };
                    if nearest.is_none_or(|best| distance < best.0) {
                        nearest = Some((
                            distance,
                            HullContact {
                                point_id: PointId { body: other, point },
                                body: body_index,
                                face: face.map(|point| point as usize),
                                weights,
                            },
                        ));
                    }
                });
                if let Some((distance, contact)) = nearest
                    && distance < spacing
                {
                    self.hull_contacts.push(contact);
                }
            }
        }
    }

    pub fn solve(&mut self, bodies: &mut [&mut Deformable], obstacles: &mut [Obstacle], dt: f32) {
        self.solve_pairs(bodies, dt);
        self.solve_hull_contacts(bodies, dt);
        self.solve_obstacle_contacts(bodies, obstacles, dt);
    }

    fn solve_pairs(&self, bodies: &mut [&mut Deformable], dt: f32) {
        for &PointPair {
            point_ids,
            min_distance,
        } in &self.pairs
        {
            let [first, second] = point_ids.map(|id| bodies[id.body].points.positions[id.point]);
            if first.distance_squared(second) < min_distance * min_distance {
                let (normal, distance) = (first - second).normalize_and_length();
                let weights = [(point_ids[0], 1.0), (point_ids[1], -1.0)];
                separate(bodies, weights, normal, min_distance - distance, dt);
            }
        }
    }

    fn solve_hull_contacts(&self, bodies: &mut [&mut Deformable], dt: f32) {
        for &HullContact {
            point_id,
            body,
            face,
            weights,
        } in &self.hull_contacts
        {
            let [a, b, c] = face.map(|point| bodies[body].points.positions[point]);
            let normal = (b - a).cross(c - a).normalize_or_zero();
            let gap = bodies[point_id.body].radius() + bodies[body].radius();
            let position = bodies[point_id.body].points.positions[point_id.point];
            let depth = gap - (position - Mat3A::from_cols(a, b, c) * weights).dot(normal);
            if depth > 0.0 {
                let corner = |index: usize| {
                    (
                        PointId {
                            body,
                            point: face[index],
                        },
                        -weights[index],
                    )
                };
                separate(
                    bodies,
                    [(point_id, 1.0), corner(0), corner(1), corner(2)],
                    normal,
                    depth,
                    dt,
                );
            }
        }
    }

    fn solve_obstacle_contacts(&mut self, bodies: &mut [&mut Deformable], obstacles: &mut [Obstacle], dt: f32) {
        for ObstacleContact {
            point_id: PointId { body, point },
            obstacle,
            radius,
            cached,
        } in &mut self.obstacle_contacts
        {
            let spacing = bodies[*body].spacing();
            let friction = bodies[*body].tuning.friction;
            let points = &mut bodies[*body].points;
            let obstacle = &mut obstacles[*obstacle];
            let from = points.previous[*point].into();
            let to = points.positions[*point].into();
            let plane = if let ObstacleShape::Other(..) = obstacle.shape {
                let position = obstacle.pose.to_local(to);
                if cached.is_some_and(|cached| cached.position.distance(position) > 0.2 * spacing) {
                    *cached = None;
                }
                let sweep = cached.get_or_insert_with(|| CachedSweep {
                    plane: obstacle.sweep(from, to, *radius, 0.25 * spacing),
                    position,
                });
                sweep.plane
            } else {
                obstacle.sweep(from, to, *radius, 0.0)
            };
            if let Some(plane) = plane {
                let overlap = *radius - (obstacle.before.to_local(from) - plane.point).dot(plane.normal);
                let radius = *radius - (overlap - MAX_SEPARATION_SPEED * dt).max(0.0);
                points.positions[*point] = obstacle
                    .solve_contact(plane, (from, to), points.inverse_masses[*point], radius, friction, dt)
                    .into();
            }
        }
    }
}

/// Projects one contact along `normal`, with Coulomb friction. Each point comes with its signed barycentric weight.
#[inline]
fn separate<const N: usize>(
    bodies: &mut [&mut Deformable],
    weights: [(PointId, f32); N],
    normal: Vec3A,
    depth: f32,
    dt: f32,
) {
    let mut inverse_mass_sum = 0.0;
    let mut relative_motion = Vec3A::ZERO;
    for (PointId { body, point }, weight) in weights {
        let points = &bodies[body].points;
        inverse_mass_sum += points.inverse_masses[point] * weight * weight;
        relative_motion += (points.positions[point] - points.previous[point]) * weight;
    }
    if inverse_mass_sum > 0.0 {
        let depth = depth
            .min(MAX_SEPARATION_SPEED * dt - relative_motion.dot(normal))
            .max(0.0);
        let friction_of = |index: usize| bodies[weights[index].0.body].tuning.friction;
        let friction = friction_of(0).midpoint(friction_of(1));
        let held_slip = relative_motion
            .reject_from_normalized(normal)
            .clamp_length_max(depth * friction);
        let impulse = (normal * depth - held_slip) / inverse_mass_sum;
        for (PointId { body, point }, weight) in weights {
            let points = &mut bodies[body].points;
            points.positions[point] += impulse * weight * points.inverse_masses[point];
        }
    }
}
