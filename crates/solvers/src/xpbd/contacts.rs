//! Contacts, which are looked for once a slice and solved in each substep.
//!
//! Points meet obstacles by a sweep. Open sheets meet as balls a spacing wide, which no other point can slip between.
//! Whatever meets a closed body is kept outside the nearest triangle of its hull.

use glam::{Mat3A, Vec3, Vec3A};
use rayon::prelude::*;

use super::{Deformable, Matter, lattice::closest_barycentric};
use crate::{
    grid::Grid,
    obstacle::{ContactPlane, Obstacle, ObstacleShape},
};

/// Things that already overlap part no faster than this, in m/s.
const MAX_SEPARATION_SPEED: f32 = 1.0;
/// How many points one thread searches round at a time.
const CHUNK: usize = 256;

/// A body, and one of its points.
type PointId = (usize, usize);

#[derive(Clone, Copy)]
struct ObstacleContact {
    point_id: PointId,
    obstacle: usize,
    radius: f32,
    /// For a shape that is slow to ask: the last answer, and where in its frame the point was then.
    cached: Option<(Option<ContactPlane>, Vec3)>,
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
    /// With the distance that the two keep.
    pairs: Vec<([PointId; 2], f32)>,
    hull_contacts: Vec<HullContact>,
    bounds: Vec<(Vec3A, Vec3A)>,
    /// The pairs that each run of points has found.
    found: Vec<Vec<([PointId; 2], f32)>>,
}

/// How near the points of an open sheet come to another's.
fn collision_diameter(body: &Deformable) -> f32 {
    (2.0 * body.radius()).max(0.9 * body.spacing())
}

impl Contacts {
    pub fn find(&mut self, bodies: &[&mut Deformable], obstacles: &[Obstacle], slice: f32) {
        self.obstacle_contacts.clear();
        self.pairs.clear();
        self.hull_contacts.clear();
        let is_alone = |body: &Deformable| !matches!(&body.matter, Matter::Cloth(cloth) if cloth.material.hits_itself);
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
        let (points, spacing) = (&body.points, body.spacing());
        for (obstacle_index, obstacle) in obstacles.iter().enumerate() {
            // Something slimmer than the gaps between points is padded, so that it cannot slip through.
            let obstacle_radius = if let ObstacleShape::Capsule { radius, .. } = obstacle.shape {
                radius
            } else {
                obstacle.shape.reach() / 1.8
            };
            // A shot opens the gaps in a sheet as it drives into it.
            let can_open = obstacle.body.is_some() && matches!(body.matter, Matter::Cloth(_));
            let radius = body
                .radius()
                .max(spacing * if can_open { 1.2 } else { 0.8 } - obstacle_radius);
            let turning = if obstacle.spin == Vec3::ZERO {
                0.0
            } else {
                obstacle.spin.length() * obstacle.shape.reach()
            };
            let margin = radius + spacing + (obstacle.velocity.length() + turning) * slice;
            let centre = Vec3A::from(obstacle.pose.position);
            if centre.distance(centre.clamp(low, high)) > obstacle.shape.reach() + margin {
                continue;
            }
            // A pin that starts to move may yank any point along.
            let margin = margin + body.pin_speed() * slice;
            for point in (0..points.positions.len())
                .filter(|&point| points.inverse_masses[point] > 0.0 && body.is_exposed(point))
            {
                let (position, margin) = (
                    points.positions[point],
                    margin + 1.5 * points.velocities[point].length() * slice,
                );
                let is_near = position.distance_squared(centre) < (obstacle.shape.reach() + margin).powi(2);
                if is_near && obstacle.shape.distance(obstacle.pose.to_local(position.into())).0 < margin {
                    self.obstacle_contacts.push(ObstacleContact {
                        point_id: (body_index, point),
                        obstacle: obstacle_index,
                        radius,
                        cached: None,
                    });
                }
            }
        }
    }

    fn find_pairs(&mut self, body_index: usize, others: impl Iterator<Item = usize>, bodies: &[&mut Deformable]) {
        let (body, Matter::Cloth(cloth)) = (&bodies[body_index], &bodies[body_index].matter) else {
            return;
        };
        for other in others.filter(|&other| other != body_index || cloth.material.hits_itself) {
            let width = collision_diameter(body).max(collision_diameter(bodies[other]));
            self.grid
                .fill(body.points.positions.iter().copied().zip(0..), 1.7 * width);
            let (chunks, grid) = (bodies[other].points.positions.par_chunks(CHUNK), &self.grid);
            let count = chunks.len();
            self.found.resize_with(self.found.len().max(count), Vec::new);
            chunks
                .zip(&mut self.found)
                .enumerate()
                .for_each(|(chunk, (positions, found))| {
                    for (&position, point) in positions.iter().zip(chunk * CHUNK..) {
                        let mut add_pair =
                            |neighbour: u32| found.push(([(body_index, neighbour as usize), (other, point)], width));
                        if other != body_index {
                            grid.for_each_near(position, |neighbour, _| add_pair(neighbour));
                            continue;
                        }
                        // Near neighbours in one sheet are held apart by its springs.
                        grid.for_each_after((position, point as u32), |neighbour| {
                            if cloth.threads[neighbour as usize]
                                .rest
                                .distance_squared(cloth.threads[point].rest)
                                > (1.65 * width).powi(2)
                            {
                                add_pair(neighbour);
                            }
                        });
                    }
                });
            self.found[..count]
                .iter_mut()
                .for_each(|found| self.pairs.append(found));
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
        let (positions, spacing) = (&bodies[body_index].points.positions, bodies[body_index].spacing());
        let corners = |face: &[u32; 3]| face.map(|point| positions[point as usize]);
        let mut is_grid_filled = false;
        for other in others {
            let reach = 1.25 * spacing + bodies[other].radius();
            let within = |position: Vec3A| {
                position.cmpge(bounds[body_index].0 - reach).all() && position.cmple(bounds[body_index].1 + reach).all()
            };
            for (point, &position) in bodies[other]
                .points
                .positions
                .iter()
                .enumerate()
                .filter(|&(point, &position)| within(position) && bodies[other].is_exposed(point))
            {
                if !std::mem::replace(&mut is_grid_filled, true) {
                    self.grid.fill(
                        hull.iter().map(corners).map(|[a, b, c]| (a + b + c) / 3.0).zip(0..),
                        reach,
                    );
                }
                let mut nearest: Option<(f32, HullContact)> = None;
                self.grid.for_each_near(position, |face, _| {
                    let (face, vertices @ [a, b, c]) = (hull[face as usize], corners(&hull[face as usize]));
                    let weights = closest_barycentric(position, vertices);
                    let away = position - Mat3A::from_cols(a, b, c) * weights;
                    // Beside an edge, two faces are equally near; the one that the point is squarely off tells inside from out.
                    let aside = away
                        .reject_from_normalized((b - a).cross(c - a).normalize_or_zero())
                        .length();
                    let distance = away.length() + 0.01 * aside + if aside > 0.25 * spacing { spacing } else { 0.0 };
                    if nearest.is_none_or(|best| distance < best.0) {
                        nearest = Some((
                            distance,
                            HullContact {
                                point_id: (other, point),
                                body: body_index,
                                face: face.map(|point| point as usize),
                                weights,
                            },
                        ));
                    }
                });
                self.hull_contacts
                    .extend(nearest.filter(|nearest| nearest.0 < spacing).map(|nearest| nearest.1));
            }
        }
    }

    pub fn solve(&mut self, bodies: &mut [&mut Deformable], obstacles: &mut [Obstacle], dt: f32) {
        for &(point_ids, width) in &self.pairs {
            let [first, second] = point_ids.map(|(body, point)| bodies[body].points.positions[point]);
            if first.distance_squared(second) < width * width {
                let (normal, distance) = (first - second).normalize_and_length();
                separate(
                    bodies,
                    [(point_ids[0], 1.0), (point_ids[1], -1.0)],
                    normal,
                    width - distance,
                    dt,
                );
            }
        }
        for &HullContact {
            point_id,
            body,
            face,
            weights,
        } in &self.hull_contacts
        {
            let [a, b, c] = face.map(|point| bodies[body].points.positions[point]);
            let (normal, gap) = (
                (b - a).cross(c - a).normalize_or_zero(),
                bodies[point_id.0].radius() + bodies[body].radius(),
            );
            let depth = gap
                - (bodies[point_id.0].points.positions[point_id.1] - Mat3A::from_cols(a, b, c) * weights).dot(normal);
            if depth > 0.0 {
                separate(
                    bodies,
                    [
                        (point_id, 1.0),
                        ((body, face[0]), -weights.x),
                        ((body, face[1]), -weights.y),
                        ((body, face[2]), -weights.z),
                    ],
                    normal,
                    depth,
                    dt,
                );
            }
        }
        for ObstacleContact {
            point_id: (body, point),
            obstacle,
            radius,
            cached,
        } in &mut self.obstacle_contacts
        {
            let (spacing, friction) = (bodies[*body].spacing(), bodies[*body].tuning.friction);
            let (points, obstacle) = (&mut bodies[*body].points, &mut obstacles[*obstacle]);
            let (from, to) = (points.previous[*point].into(), points.positions[*point].into());
            let plane = if let ObstacleShape::Other(..) = obstacle.shape {
                let position = obstacle.pose.to_local(to);
                cached.take_if(|cached| cached.1.distance(position) > 0.2 * spacing);
                cached
                    .get_or_insert_with(|| (obstacle.sweep(from, to, *radius, 0.25 * spacing), position))
                    .0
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

/// Parts points along `normal`, with friction. Each comes with its signed share in the contact.
#[inline]
fn separate<const N: usize>(
    bodies: &mut [&mut Deformable],
    weights: [(PointId, f32); N],
    normal: Vec3A,
    depth: f32,
    dt: f32,
) {
    let (mut inverse_mass_sum, mut relative_motion) = (0.0, Vec3A::ZERO);
    for ((body, point), weight) in weights {
        let points = &bodies[body].points;
        inverse_mass_sum += points.inverse_masses[point] * weight * weight;
        relative_motion += (points.positions[point] - points.previous[point]) * weight;
    }
    if inverse_mass_sum > 0.0 {
        let depth = depth
            .min(MAX_SEPARATION_SPEED * dt - relative_motion.dot(normal))
            .max(0.0);
        let friction = bodies[weights[0].0.0]
            .tuning
            .friction
            .midpoint(bodies[weights[1].0.0].tuning.friction);
        let impulse = (normal * depth
            - relative_motion
                .reject_from_normalized(normal)
                .clamp_length_max(depth * friction))
            / inverse_mass_sum;
        for ((body, point), weight) in weights {
            let points = &mut bodies[body].points;
            points.positions[point] += impulse * weight * points.inverse_masses[point];
        }
    }
}
