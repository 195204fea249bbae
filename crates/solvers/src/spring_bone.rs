//! A VRM spring bone: one Verlet tail for each bone, drawn along the bone's rest direction.
//!
//! The method is that of the VRM Consortium's glTF extension `VRMC_springBone` 1.0. Its reference step multiplies
//! forces by the time step and not its square, and takes its drag once a step. Its numbers are read here as meant for
//! 60 Hz, so that they give the same motion at any rate.

use glam::Vec3;

use crate::{field::retention_after, obstacle::ObstacleShape};

const REFERENCE_RATE: f32 = 60.0;

#[derive(Clone, Copy, Debug)]
pub struct Spring {
    pub stiffness: f32,
    pub drag: f32,
    pub gravity: Vec3,
    pub radius: f32,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Tail {
    pub position: Vec3,
    pub velocity: Vec3,
}

impl Tail {
    /// Advances the tail by `dt`. `rest` runs from `head` to the tail's rest position, and `collide` moves a position
    /// out of the colliders.
    pub fn step(
        &mut self,
        spring: &Spring,
        head: Vec3,
        rest: Vec3,
        acceleration: Vec3,
        dt: f32,
        collide: impl Fn(Vec3) -> Vec3,
    ) {
        let (direction, length) = rest.normalize_and_length();
        let on_bone = |position: Vec3| head + (position - head).normalize_or(direction) * length;
        let acceleration = acceleration + (direction * spring.stiffness + spring.gravity) * REFERENCE_RATE;
        let velocity = self.velocity * retention_after(spring.drag.into(), dt.into()) + acceleration * dt;
        let position = on_bone(collide(on_bone(self.position + velocity * dt)));
        *self = Self {
            position,
            velocity: (position - self.position) / dt,
        };
    }
}

/// Moves a ball at `position`, in the shape's own frame, out of the shape, or with `inside` into it.
pub fn separate(shape: &ObstacleShape, position: Vec3, radius: f32, inside: bool) -> Vec3 {
    let (distance, normal) = shape.distance(position);
    let correction = if inside {
        (-distance - radius).min(0.0)
    } else {
        (radius - distance).max(0.0)
    };
    position + normal * correction
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tail_settles_along_the_sum_of_stiffness_and_gravity_at_any_rate() {
        let spring = Spring {
            stiffness: 1.0,
            drag: 0.4,
            gravity: Vec3::NEG_Y * 0.5,
            radius: 0.0,
        };
        for rate in [60u16, 240, 960] {
            let mut tail = Tail {
                position: Vec3::X * 0.1,
                velocity: Vec3::ZERO,
            };
            for _ in 0..2 * rate {
                tail.step(
                    &spring,
                    Vec3::ZERO,
                    Vec3::X * 0.1,
                    Vec3::ZERO,
                    f32::from(rate).recip(),
                    |position| position,
                );
            }
            assert!(tail.position.distance(Vec3::new(1.0, -0.5, 0.0).normalize() * 0.1) < 1e-4);
        }
    }
}
