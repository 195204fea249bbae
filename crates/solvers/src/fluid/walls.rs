//! The liquid's boundaries, which are called walls here whether they are obstacles or membranes.
//!
//! A wall adds density as a function of signed distance, so that pressure holds the liquid off it. That is the idea of
//! Koschier and Bender (2017), "Density Maps for Improved SPH Boundary Handling", with the closed form for a plane in
//! `kernel::wall` in place of a map. Particles that still reach a wall are projected out of it.

use std::ops::Range;

use arrayvec::ArrayVec;
use glam::{Vec3, Vec3A};

use super::{
    block::{Block, MAX_MOVE, Particle},
    cells::bounds,
    kernel,
    membrane::{CONTACT_RANGE, Membrane, SurfacePoint},
};
use crate::obstacle::{Obstacle, ObstacleShape};

/// No particle comes nearer to a wall than this many spacings. At rest it keeps half of one.
pub const CLEARANCE: f32 = 0.25;
/// The most sphere-tracing steps for one particle against one obstacle in a substep.
const MAX_STRIDES: usize = 10;

/// The boundaries in one substep. Obstacles are in metres.
pub struct Walls<'a> {
    pub obstacles: &'a mut [Obstacle],
    pub membranes: &'a mut [Membrane],
    pub spacing: f32,
    /// The mass of a particle, in kg.
    pub mass: f32,
    /// The duration of the substep.
    pub seconds: f32,
}

#[derive(Clone, Copy, Debug)]
pub enum Wall {
    /// A kinematic obstacle.
    Driven,
    /// A free body, by its index among the obstacles.
    Free(u32),
    Membrane(u32, SurfacePoint),
}

/// A particle near a wall.
#[derive(Clone, Copy, Debug)]
pub struct BoundaryContact {
    pub normal: Vec3A,
    /// The wall's velocity, in spacings a substep.
    pub velocity: Vec3A,
    pub wall: Wall,
    pub particle: u32,
    pub distance: f32,
    /// The density that the wall adds.
    pub density: f32,
    /// The rate at which that density falls along the normal.
    pub gradient: f32,
}

impl BoundaryContact {
    /// The fraction of its slip along the wall that a particle loses in a substep, to first order.
    #[inline]
    pub fn drag_factor(&self, viscosity: f32) -> f32 {
        2.0 * viscosity * self.gradient
    }
}

/// A particle that ran into a free body or a membrane.
#[derive(Clone, Copy)]
pub struct Impact {
    pub normal: Vec3A,
    pub wall: Wall,
    pub particle: u32,
    /// In spacings a substep.
    pub closing_speed: f32,
}

impl Walls<'_> {
    /// The signed distance in spacings and the outward normal, at the start of the substep.
    #[inline]
    fn distance(&self, obstacle: &Obstacle, position: Vec3A) -> (f32, Vec3A) {
        let (distance, normal) = obstacle
            .shape
            .distance(obstacle.before.to_local((position * self.spacing).into()));
        (distance / self.spacing, obstacle.before.rotation * Vec3A::from(normal))
    }

    #[inline]
    fn velocity(&self, obstacle: &Obstacle, position: Vec3A) -> Vec3A {
        Vec3A::from(obstacle.velocity_at((position * self.spacing).into())) * (self.seconds / self.spacing)
    }

    /// Whether a particle within `radius` of `middle` that moves up to `travel` may feel or reach `obstacle`.
    fn is_near(&self, obstacle: &Obstacle, middle: Vec3A, radius: f32, travel: f32) -> bool {
        let own_travel = self.velocity(obstacle, middle).length() + obstacle.spin.length() * self.seconds * radius;
        let margin = radius + (travel + own_travel + CLEARANCE).max(1.0);
        let apart =
            (middle * self.spacing).distance(obstacle.before.position.into()) - obstacle.shape.bounding_radius();
        apart < margin * self.spacing && self.distance(obstacle, middle).0 < margin
    }
}

/// The walls near a block. It is kept so that its memory is reused.
#[derive(Default)]
pub struct Nearby {
    obstacles: Vec<u32>,
    points: Vec<(Vec3A, u32)>,
    collision_candidates: Vec<CollisionCandidate>,
}

/// A particle that may reach an obstacle in this substep.
#[derive(Clone, Copy)]
struct CollisionCandidate {
    particle: u32,
    obstacle: u32,
    /// At the start of the substep, in spacings.
    distance: f32,
}

/// The centre and the radius of a sphere round these particles, and the furthest that any of them may move.
fn extent(particles: &[Particle]) -> (Vec3A, f32, f32) {
    let (low, high) = bounds(particles.iter().map(|particle| particle.position));
    let fastest = particles
        .iter()
        .map(|particle| particle.velocity.length_squared())
        .fold(0.0, f32::max)
        .sqrt();
    (low.midpoint(high), low.distance(high) / 2.0, fastest.max(MAX_MOVE))
}

impl Nearby {
    /// Lists the particles' contacts with walls, in the order of the particles.
    pub fn find(
        &mut self,
        particles: &[Particle],
        groups: &[Range<usize>],
        walls: &Walls,
        contacts: &mut Vec<BoundaryContact>,
    ) {
        contacts.clear();
        self.collision_candidates.clear();
        self.obstacles.clear();
        let (middle, radius, travel) = extent(particles);
        let (low, high) = bounds(particles.iter().map(|particle| particle.position));
        // A block is long and thin, so its box rules out much that its sphere does not.
        let may_meet = |obstacle: &Obstacle| {
            let centre = Vec3A::from(obstacle.before.position) / walls.spacing;
            let reach = obstacle.shape.bounding_radius() / walls.spacing;
            let own_travel =
                (obstacle.velocity.length() / walls.spacing + obstacle.spin.length() * reach) * walls.seconds;
            let is_beside =
                !reach.is_finite() || centre.distance(centre.clamp(low, high)) < reach + travel + own_travel + 1.0;
            is_beside && walls.is_near(obstacle, middle, radius, travel)
        };
        for (obstacle, index) in walls.obstacles.iter().zip(0..) {
            if may_meet(obstacle) {
                self.obstacles.push(index);
            }
        }
        if self.obstacles.is_empty() && walls.membranes.is_empty() {
            return;
        }
        for group in groups {
            let start = contacts.len();
            let members = || particles[group.clone()].iter().zip(group.start as u32..);
            let (middle, radius, travel) = extent(&particles[group.clone()]);
            for &index in &self.obstacles {
                let obstacle = &walls.obstacles[index as usize];
                // `solve_penetration` tests every particle against planes, so here only those in the kernel's reach
                // matter.
                let is_plane = matches!(obstacle.shape, ObstacleShape::Plane);
                if !walls.is_near(obstacle, middle, radius, if is_plane { 0.0 } else { travel }) {
                    continue;
                }
                let wall = if obstacle.body.is_some() {
                    Wall::Free(index)
                } else {
                    Wall::Driven
                };
                let obstacle_radius = if let ObstacleShape::Capsule { radius, .. } = obstacle.shape {
                    radius
                } else {
                    obstacle.shape.bounding_radius()
                };
                for (member, particle) in members() {
                    let (distance, normal) = walls.distance(obstacle, member.position);
                    if !is_plane {
                        self.collision_candidates.push(CollisionCandidate {
                            particle,
                            obstacle: index,
                            distance,
                        });
                    }
                    if distance < 1.0 {
                        // A wall that curves away fills less of the kernel, and a tiny obstacle next to none.
                        let fraction = (1.0 + 0.5 * walls.spacing / obstacle_radius).recip()
                            * (obstacle_radius / walls.spacing).min(1.0).powi(2);
                        let (density, gradient) = kernel::wall(distance.max(0.0));
                        let velocity = walls.velocity(obstacle, member.position);
                        let density = density * fraction;
                        let gradient = gradient * fraction;
                        contacts.push(BoundaryContact {
                            normal,
                            velocity,
                            wall,
                            particle,
                            distance,
                            density,
                            gradient,
                        });
                    }
                }
            }
            for (membrane, index) in walls.membranes.iter().zip(0..) {
                if middle.distance(middle.clamp(membrane.bounds.0, membrane.bounds.1)) > radius {
                    continue;
                }
                membrane.points_near(middle, &mut self.points);
                for (member, particle) in members() {
                    let nearest = membrane.nearest(member.position, &self.points);
                    let Some((surface_point, distance, normal)) = nearest.filter(|nearest| nearest.1 < CONTACT_RANGE)
                    else {
                        continue;
                    };
                    let (density, gradient) = kernel::wall(distance.max(0.0));
                    let velocity = membrane.position_at(surface_point, 1) - membrane.position_at(surface_point, 0);
                    let wall = Wall::Membrane(index, surface_point);
                    contacts.push(BoundaryContact {
                        normal,
                        velocity,
                        wall,
                        particle,
                        distance,
                        density,
                        gradient,
                    });
                }
            }
            if contacts[start..]
                .windows(2)
                .any(|pair| pair[0].particle >= pair[1].particle)
            {
                contacts[start..]
                    .sort_unstable_by(|a, b| a.particle.cmp(&b.particle).then(a.distance.total_cmp(&b.distance)));
                for overlapping in contacts[start..].chunk_by_mut(|a, b| a.particle == b.particle) {
                    if overlapping.len() > 1 {
                        combine_overlapping(overlapping);
                    }
                }
            }
        }
    }
}

/// Combines one particle's contacts, given nearest first, so that overlapping walls are not counted twice. Each wall
/// fills its fraction of what the others leave of the kernel, and parallel walls count once.
fn combine_overlapping(contacts: &mut [BoundaryContact]) {
    let mut counted: ArrayVec<Vec3A, 4> = ArrayVec::new();
    let mut unfilled = 1.0;
    for contact in contacts.iter_mut() {
        let independence: f32 = counted
            .iter()
            .map(|normal| 1.0 - normal.dot(contact.normal).max(0.0))
            .product();
        let fraction = if counted.is_full() { 0.0 } else { independence };
        let filled = contact.density * fraction;
        contact.density = filled * unfilled;
        contact.gradient = contact.gradient * fraction / (1.0 - filled);
        unfilled *= 1.0 - filled;
        if !counted.is_full() {
            counted.push(contact.normal);
        }
    }
    for contact in contacts.iter_mut() {
        contact.gradient *= unfilled;
    }
}

impl Block {
    /// Projects the particles' new `positions` out of the walls, and corrects their `velocities`.
    pub fn solve_penetration(&mut self, walls: &Walls, positions: &mut [Vec3A], velocities: &mut [Vec3A]) {
        self.impacts.clear();
        for contact in &self.contacts {
            let Wall::Membrane(index, surface_point) = contact.wall else {
                continue;
            };
            let particle = contact.particle as usize;
            let surface = walls.membranes[index as usize].position_at(surface_point, 1);
            let depth = CLEARANCE - (positions[particle] - surface).dot(contact.normal);
            if depth > 0.0 {
                let surface_velocity = surface - walls.membranes[index as usize].position_at(surface_point, 0);
                let closing_speed = (surface_velocity - velocities[particle]).dot(contact.normal).max(0.0);
                positions[particle] += contact.normal * depth;
                self.impacts.push(Impact {
                    normal: contact.normal,
                    wall: contact.wall,
                    particle: contact.particle,
                    closing_speed,
                });
            }
        }
        // Kinematic obstacles are solved after free ones, since they cannot yield.
        for is_free in [true, false] {
            for &CollisionCandidate {
                particle,
                obstacle: index,
                distance,
            } in &self.nearby.collision_candidates
            {
                let obstacle = &walls.obstacles[index as usize];
                let position = &mut positions[particle as usize];
                let start = self.particles[particle as usize].position;
                let velocity = &mut velocities[particle as usize];
                if obstacle.body.is_some() == is_free
                    && let Some(normal) = slide(obstacle, start, distance, position, walls.spacing)
                {
                    let closing_speed = (walls.velocity(obstacle, *position) - *velocity).dot(normal).max(0.0);
                    if is_free {
                        self.impacts.push(Impact {
                            normal,
                            wall: Wall::Free(index),
                            particle,
                            closing_speed,
                        });
                    } else {
                        *velocity += normal * closing_speed;
                    }
                }
            }
        }
        for obstacle in walls
            .obstacles
            .iter()
            .filter(|obstacle| matches!(obstacle.shape, ObstacleShape::Plane))
        {
            let normal = obstacle.pose.rotation * Vec3A::Y;
            let min_height = normal.dot(obstacle.pose.position.into()) / walls.spacing + CLEARANCE;
            for ((position, velocity), particle) in positions.iter_mut().zip(velocities.iter_mut()).zip(&self.particles)
            {
                let depth = min_height - position.dot(normal);
                if depth > 0.0 {
                    // The offset by rank keeps a corner from putting two particles in one place, where they could never
                    // part.
                    *position += normal * (depth + 1e-3 * (particle.rank % 16) as f32);
                    *velocity += normal * (walls.velocity(obstacle, *position) - *velocity).dot(normal).max(0.0);
                }
            }
        }
    }
}

/// Sphere-traces a particle from `start` to `position` in the obstacle's frame, sliding along the surface where it
/// meets it. `distance` is that of `start` from the surface. Returns the contact normal, if there was a contact.
#[inline]
fn slide(obstacle: &Obstacle, start: Vec3A, distance: f32, position: &mut Vec3A, spacing: f32) -> Option<Vec3A> {
    let mut at = obstacle.before.to_local((start * spacing).into());
    let clearance = CLEARANCE * spacing;
    let mut remaining = obstacle.pose.to_local((*position * spacing).into()) - at;
    if remaining.length() < distance * spacing - clearance {
        return None;
    }
    let mut contact_normal = None;
    for _ in 0..MAX_STRIDES {
        let (distance, normal) = obstacle.shape.distance(at);
        if distance < clearance {
            at += normal * (clearance - distance).min(MAX_MOVE * spacing);
            remaining -= normal * remaining.dot(normal).min(0.0);
            contact_normal = Some(normal);
        }
        if remaining == Vec3::ZERO {
            break;
        }
        let stride = remaining.clamp_length_max(0.9 * distance.max(clearance));
        at += stride;
        remaining -= stride;
    }
    *position = Vec3A::from(obstacle.pose.to_world(at)) / spacing;
    contact_normal.map(|normal| obstacle.pose.rotation * Vec3A::from(normal))
}
