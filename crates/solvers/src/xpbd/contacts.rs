//! Contacts, which are looked for once a slice and solved in each substep.
//!
//! Points meet obstacles by a sweep. Open sheets meet as balls a spacing wide, which no other point can slip between.
//! Whatever meets a closed body is kept outside the nearest triangle of its hull.

use glam::{Mat3A, Vec3, Vec3A};
use rayon::prelude::*;

use super::{Deformable, Matter, lattice::nearest_weights};
use crate::{
    grid::Grid,
    obstacle::{Obstacle, ObstacleShape, Touch},
};

/// Things that already overlap part no faster than this, in m/s.
const PARTING_SPEED: f32 = 1.0;
/// How many points one thread searches round at a time.
const RUN: usize = 256;

/// A body, and one of its points.
type Spot = (usize, usize);

#[derive(Clone, Copy)]
struct OnObstacle {
    spot: Spot,
    obstacle: usize,
    radius: f32,
    /// For a shape that is slow to ask: the last answer, and where in its frame the point was then.
    known: Option<(Option<Touch>, Vec3)>,
}

#[derive(Clone, Copy)]
struct OnHull {
    spot: Spot,
    body: usize,
    face: [usize; 3],
    weights: Vec3A,
}

#[derive(Clone, Default)]
pub struct Contacts {
    grid: Grid,
    on_obstacles: Vec<OnObstacle>,
    /// With the distance that the two keep.
    pairs: Vec<([Spot; 2], f32)>,
    on_hulls: Vec<OnHull>,
    bounds: Vec<(Vec3A, Vec3A)>,
    /// The pairs that each run of points has found.
    found: Vec<Vec<([Spot; 2], f32)>>,
}

/// How near the points of an open sheet come to another's.
fn ball_width(body: &Deformable) -> f32 {
    (2.0 * body.radius()).max(0.9 * body.spacing())
}

impl Contacts {
    pub fn find(&mut self, bodies: &[&mut Deformable], obstacles: &[Obstacle], slice: f32) {
        self.on_obstacles.clear();
        self.pairs.clear();
        self.on_hulls.clear();
        let is_alone = |body: &Deformable| !matches!(&body.matter, Matter::Cloth(cloth) if cloth.material.hits_itself);
        if obstacles.is_empty() && matches!(bodies, [body] if is_alone(body)) {
            return;
        }
        let mut bounds = std::mem::take(&mut self.bounds);
        bounds.clear();
        bounds.extend(bodies.iter().map(|body| body.bounds(slice)));
        for (number, body) in bodies.iter().enumerate() {
            self.find_obstacles(number, body, bounds[number], obstacles, slice);
            let margin = |other: usize| ball_width(body).max(ball_width(bodies[other]));
            let is_near = |&other: &usize| {
                (bounds[other].0 - margin(other)).cmple(bounds[number].1).all()
                    && (bounds[other].1 + margin(other)).cmpge(bounds[number].0).all()
            };
            let others = (0..bodies.len()).filter(is_near);
            match body.hull() {
                Some(hull) => self.find_on_hull(number, hull, others.filter(|&other| other != number), bodies, &bounds),
                None => self.find_pairs(
                    number,
                    others.filter(|&other| other <= number && bodies[other].hull().is_none()),
                    bodies,
                ),
            }
        }
        self.bounds = bounds;
    }

    fn find_obstacles(
        &mut self,
        number: usize,
        body: &Deformable,
        (low, high): (Vec3A, Vec3A),
        obstacles: &[Obstacle],
        slice: f32,
    ) {
        let (points, spacing) = (&body.points, body.spacing());
        for (index, obstacle) in obstacles.iter().enumerate() {
            // Something slimmer than the gaps between points is padded, so that it cannot slip through.
            let girth = if let ObstacleShape::Capsule { radius, .. } = obstacle.shape {
                radius
            } else {
                obstacle.shape.reach() / 1.8
            };
            // A shot opens the gaps in a sheet as it drives into it.
            let can_open = obstacle.body.is_some() && matches!(body.matter, Matter::Cloth(_));
            let radius = body.radius().max(spacing * if can_open { 1.2 } else { 0.8 } - girth);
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
                    self.on_obstacles.push(OnObstacle {
                        spot: (number, point),
                        obstacle: index,
                        radius,
                        known: None,
                    });
                }
            }
        }
    }

    fn find_pairs(&mut self, number: usize, others: impl Iterator<Item = usize>, bodies: &[&mut Deformable]) {
        let (body, Matter::Cloth(cloth)) = (&bodies[number], &bodies[number].matter) else {
            return;
        };
        for other in others.filter(|&other| other != number || cloth.material.hits_itself) {
            let width = ball_width(body).max(ball_width(bodies[other]));
            self.grid
                .fill(body.points.positions.iter().copied().zip(0..), 1.7 * width);
            let (runs, grid) = (bodies[other].points.positions.par_chunks(RUN), &self.grid);
            let count = runs.len();
            self.found.resize_with(self.found.len().max(count), Vec::new);
            runs.zip(&mut self.found)
                .enumerate()
                .for_each(|(run, (positions, found))| {
                    for (&position, point) in positions.iter().zip(run * RUN..) {
                        let mut note = |own: u32| found.push(([(number, own as usize), (other, point)], width));
                        if other != number {
                            grid.for_each_near(position, |own, _| note(own));
                            continue;
                        }
                        // Near neighbours in one sheet are held apart by its springs.
                        grid.for_each_after((position, point as u32), |own| {
                            if cloth.threads[own as usize]
                                .rest
                                .distance_squared(cloth.threads[point].rest)
                                > (1.65 * width).powi(2)
                            {
                                note(own);
                            }
                        });
                    }
                });
            self.found[..count]
                .iter_mut()
                .for_each(|found| self.pairs.append(found));
        }
    }

    fn find_on_hull(
        &mut self,
        number: usize,
        hull: &[[u32; 3]],
        others: impl Iterator<Item = usize>,
        bodies: &[&mut Deformable],
        bounds: &[(Vec3A, Vec3A)],
    ) {
        let (positions, spacing) = (&bodies[number].points.positions, bodies[number].spacing());
        let corners = |face: &[u32; 3]| face.map(|point| positions[point as usize]);
        let mut is_sorted = false;
        for other in others {
            let reach = 1.25 * spacing + bodies[other].radius();
            let within = |place: Vec3A| {
                place.cmpge(bounds[number].0 - reach).all() && place.cmple(bounds[number].1 + reach).all()
            };
            for (point, &place) in bodies[other]
                .points
                .positions
                .iter()
                .enumerate()
                .filter(|&(point, &place)| within(place) && bodies[other].is_exposed(point))
            {
                if !std::mem::replace(&mut is_sorted, true) {
                    self.grid.fill(
                        hull.iter().map(corners).map(|[a, b, c]| (a + b + c) / 3.0).zip(0..),
                        reach,
                    );
                }
                let mut nearest: Option<(f32, OnHull)> = None;
                self.grid.for_each_near(place, |face, _| {
                    let (face, places @ [a, b, c]) = (hull[face as usize], corners(&hull[face as usize]));
                    let weights = nearest_weights(place, places);
                    let away = place - Mat3A::from_cols(a, b, c) * weights;
                    // Beside an edge, two faces are equally near; the one that the point is squarely off tells inside from out.
                    let aside = away
                        .reject_from_normalized((b - a).cross(c - a).normalize_or_zero())
                        .length();
                    let distance = away.length() + 0.01 * aside + if aside > 0.25 * spacing { spacing } else { 0.0 };
                    if nearest.is_none_or(|best| distance < best.0) {
                        nearest = Some((
                            distance,
                            OnHull {
                                spot: (other, point),
                                body: number,
                                face: face.map(|point| point as usize),
                                weights,
                            },
                        ));
                    }
                });
                self.on_hulls
                    .extend(nearest.filter(|nearest| nearest.0 < spacing).map(|nearest| nearest.1));
            }
        }
    }

    pub fn solve(&mut self, bodies: &mut [&mut Deformable], obstacles: &mut [Obstacle], step: f32) {
        for &(spots, width) in &self.pairs {
            let [first, second] = spots.map(|(body, point)| bodies[body].points.positions[point]);
            if first.distance_squared(second) < width * width {
                let (normal, distance) = (first - second).normalize_and_length();
                part(
                    bodies,
                    [(spots[0], 1.0), (spots[1], -1.0)],
                    normal,
                    width - distance,
                    step,
                );
            }
        }
        for &OnHull {
            spot,
            body,
            face,
            weights,
        } in &self.on_hulls
        {
            let [a, b, c] = face.map(|point| bodies[body].points.positions[point]);
            let (normal, gap) = (
                (b - a).cross(c - a).normalize_or_zero(),
                bodies[spot.0].radius() + bodies[body].radius(),
            );
            let depth =
                gap - (bodies[spot.0].points.positions[spot.1] - Mat3A::from_cols(a, b, c) * weights).dot(normal);
            if depth > 0.0 {
                part(
                    bodies,
                    [
                        (spot, 1.0),
                        ((body, face[0]), -weights.x),
                        ((body, face[1]), -weights.y),
                        ((body, face[2]), -weights.z),
                    ],
                    normal,
                    depth,
                    step,
                );
            }
        }
        for OnObstacle {
            spot: (body, point),
            obstacle,
            radius,
            known,
        } in &mut self.on_obstacles
        {
            let (spacing, friction) = (bodies[*body].spacing(), bodies[*body].tuning.friction);
            let (points, obstacle) = (&mut bodies[*body].points, &mut obstacles[*obstacle]);
            let (from, to) = (points.before[*point].into(), points.positions[*point].into());
            let touch = if let ObstacleShape::Other(..) = obstacle.shape {
                let place = obstacle.pose.to_local(to);
                known.take_if(|known| known.1.distance(place) > 0.2 * spacing);
                known
                    .get_or_insert_with(|| (obstacle.sweep(from, to, *radius, 0.25 * spacing), place))
                    .0
            } else {
                obstacle.sweep(from, to, *radius, 0.0)
            };
            if let Some(touch) = touch {
                let overlap = *radius - (obstacle.before.to_local(from) - touch.point).dot(touch.normal);
                let radius = *radius - (overlap - PARTING_SPEED * step).max(0.0);
                points.positions[*point] = obstacle
                    .resolve(touch, (from, to), points.inverse_masses[*point], radius, friction, step)
                    .into();
            }
        }
    }
}

/// Parts points along `normal`, with friction. Each comes with its signed share in the contact.
#[inline]
fn part<const N: usize>(
    bodies: &mut [&mut Deformable],
    shares: [(Spot, f32); N],
    normal: Vec3A,
    depth: f32,
    step: f32,
) {
    let (mut give, mut moved) = (0.0, Vec3A::ZERO);
    for ((body, point), share) in shares {
        let points = &bodies[body].points;
        give += points.inverse_masses[point] * share * share;
        moved += (points.positions[point] - points.before[point]) * share;
    }
    if give > 0.0 {
        let depth = depth.min(PARTING_SPEED * step - moved.dot(normal)).max(0.0);
        let friction = bodies[shares[0].0.0]
            .tuning
            .friction
            .midpoint(bodies[shares[1].0.0].tuning.friction);
        let push = (normal * depth - moved.reject_from_normalized(normal).clamp_length_max(depth * friction)) / give;
        for ((body, point), share) in shares {
            let points = &mut bodies[body].points;
            points.positions[point] += push * share * points.inverse_masses[point];
        }
    }
}
