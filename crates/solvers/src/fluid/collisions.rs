//! Projects the particles that pressure has not stopped out of the walls.

use glam::Vec3;

use super::{
    block::{Block, MAX_MOVE},
    columns::{BLOCK, Vectors, largest},
    walls::{Wall, Walls},
};
use crate::obstacle::{Obstacle, ObstacleShape};

/// No particle comes nearer to a wall than this many spacings, where it would pair up with its own image. At rest it
/// keeps about half of one.
pub const CLEARANCE: f32 = 0.38;
/// The most sphere-tracing steps for one particle against one obstacle in a substep.
pub const MAX_STRIDES: usize = 10;

/// A particle that ran into a free body or a membrane.
#[derive(Clone, Copy)]
pub struct Impact {
    pub normal: Vec3,
    pub wall: Wall,
    pub particle: u32,
    /// In spacings a substep.
    pub closing_speed: f32,
}

impl Block {
    /// Projects the particles' new `positions` out of the walls, and corrects their `velocities`.
    #[inline(always)]
    pub fn solve_collisions(&mut self, walls: &Walls, positions: &mut Vectors, velocities: &mut Vectors) {
        self.impacts.clear();
        self.collide_with_membranes(walls, positions, velocities);
        // Kinematic obstacles are solved after free ones, since they cannot yield.
        for is_free in [true, false] {
            self.collide_with_obstacles(is_free, walls, positions, velocities);
        }
        for obstacle in walls.obstacles.iter() {
            if matches!(obstacle.shape, ObstacleShape::Plane) {
                self.collide_with_plane(obstacle, walls, positions, velocities);
            }
        }
    }

    fn collide_with_membranes(&mut self, walls: &Walls, positions: &mut Vectors, velocities: &Vectors) {
        for contact in self.contacts.iter().filter(|_| !walls.membranes.is_empty()) {
            let Wall::Membrane(index, surface_point) = contact.wall else {
                continue;
            };
            let particle = contact.particle as usize;
            let membrane = &walls.membranes[index as usize];
            let [before, surface] = [0, 1].map(|when| Vec3::from(membrane.position_at(surface_point, when)));
            let depth = CLEARANCE - (positions.get(particle) - surface).dot(contact.normal);
            if depth > 0.0 {
                positions.add(particle, contact.normal * depth);
                self.impacts.push(Impact {
                    normal: contact.normal,
                    wall: contact.wall,
                    particle: contact.particle,
                    closing_speed: (surface - before - velocities.get(particle))
                        .dot(contact.normal)
                        .max(0.0),
                });
            }
        }
    }

    fn collide_with_obstacles(
        &mut self,
        is_free: bool,
        walls: &Walls,
        positions: &mut Vectors,
        velocities: &mut Vectors,
    ) {
        for candidate in &self.nearby.collision_candidates {
            let obstacle = &walls.obstacles[candidate.obstacle as usize];
            if obstacle.body.is_some() != is_free {
                continue;
            }
            let particle = candidate.particle as usize;
            let path = [self.positions.get(particle), positions.get(particle)];
            let Some((position, normal)) = slide(obstacle, path, candidate.distance, walls.spacing) else {
                continue;
            };
            positions.set(particle, position);
            let closing_velocity = walls.velocity(obstacle, position) - velocities.get(particle);
            let closing_speed = closing_velocity.dot(normal).max(0.0);
            if is_free {
                self.impacts.push(Impact {
                    normal,
                    wall: Wall::Free(candidate.obstacle),
                    particle: candidate.particle,
                    closing_speed,
                });
            } else {
                velocities.add(particle, normal * closing_speed);
            }
        }
    }

    #[inline(always)]
    fn collide_with_plane(&self, plane: &Obstacle, walls: &Walls, positions: &mut Vectors, velocities: &mut Vectors) {
        let normal = plane.pose.rotation * Vec3::Y;
        let min_height = normal.dot(plane.pose.position) / walls.spacing + CLEARANCE;
        if largest(self.count, |index| min_height - positions.get(index).dot(normal)) <= 0.0 {
            return;
        }
        for (&(rank, _), index) in self.identities.iter().zip(0..BLOCK) {
            let depth = min_height - positions.get(index).dot(normal);
            if depth > 0.0 {
                // The offset by rank keeps a corner from putting two particles in one place, where they could never part.
                positions.add(index, normal * (depth + 1e-3 * (rank % 16) as f32));
                let closing_velocity = walls.velocity(plane, positions.get(index)) - velocities.get(index);
                velocities.add(index, normal * closing_velocity.dot(normal).max(0.0));
            }
        }
    }
}

/// Sphere-traces a particle along its path in the obstacle's frame, sliding along the surface where it meets it.
/// `distance` is that of the path's start from the surface. Returns where it ends and the normal, if it met it.
#[inline]
fn slide(obstacle: &Obstacle, [start, end]: [Vec3; 2], distance: f32, spacing: f32) -> Option<(Vec3, Vec3)> {
    let mut at = obstacle.before.to_local(start * spacing);
    let clearance = CLEARANCE * spacing;
    let mut remaining = obstacle.pose.to_local(end * spacing) - at;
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
    // A path that is too long to trace to its end stops short, since something thin may lie beyond.
    let normal = contact_normal.or((remaining != Vec3::ZERO).then_some(Vec3::ZERO))?;
    Some((obstacle.pose.to_world(at) / spacing, obstacle.pose.rotation * normal))
}
