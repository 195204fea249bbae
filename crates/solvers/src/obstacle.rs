//! Rigid bodies as the particle solvers see them.
//!
//! A solver gets copies at the start of a tick, moves them in each of its substeps, and hands back the net impulse.
//! Holding a body still for a whole tick would add energy: a ball would bounce out of a hammock.

use std::sync::Arc;

use glam::{Mat3, Quat, Vec3};

/// A shape that the solvers have no formula for.
pub trait DistanceField: Send + Sync {
    /// The distance from the surface, negative inside, and the way out.
    fn distance(&self, point: Vec3) -> (f32, Vec3);

    /// For a shape whose `distance` cannot tell inside from out.
    fn encloses(&self, _point: Vec3) -> bool {
        false
    }
}

#[derive(Clone)]
pub enum ObstacleShape {
    /// Along y. With no length it is a sphere.
    Capsule {
        half_length: f32,
        radius: f32,
    },
    Box {
        half: Vec3,
    },
    /// Everything below y = 0.
    Plane,
    /// With the radius of a sphere that holds it.
    Other(Arc<dyn DistanceField>, f32),
}

impl ObstacleShape {
    #[inline]
    pub fn distance(&self, point: Vec3) -> (f32, Vec3) {
        match *self {
            Self::Capsule { half_length, radius } => {
                let (normal, length) =
                    (point - Vec3::Y * point.y.clamp(-half_length, half_length)).normalize_and_length();
                (length - radius, normal)
            }
            Self::Box { half } => {
                let beyond = point.abs() - half;
                let (normal, length) = beyond.max(Vec3::ZERO).normalize_and_length();
                let (distance, normal) = if length > 0.0 {
                    (length, normal)
                } else {
                    (beyond.max_element(), Vec3::AXES[beyond.max_position()])
                };
                (distance, normal.copysign(point))
            }
            Self::Plane => (point.y, Vec3::Y),
            Self::Other(ref solid, _) => solid.distance(point),
        }
    }

    /// Whether `point` is inside it, or within `margin` of its surface.
    pub fn is_within(&self, point: Vec3, margin: f32) -> bool {
        point.length() < self.reach() + margin
            && (self.distance(point).0 < margin || matches!(self, Self::Other(solid, _) if solid.encloses(point)))
    }

    /// The radius of a sphere round its origin that holds it.
    pub fn reach(&self) -> f32 {
        match *self {
            Self::Capsule { half_length, radius } => half_length + radius,
            Self::Box { half } => half.length(),
            Self::Plane => f32::INFINITY,
            Self::Other(_, reach) => reach,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Pose {
    pub position: Vec3,
    pub rotation: Quat,
}

impl Pose {
    #[inline]
    pub fn to_world(self, local: Vec3) -> Vec3 {
        self.position + self.rotation * local
    }

    #[inline]
    pub fn to_local(self, world: Vec3) -> Vec3 {
        self.rotation.conjugate() * (world - self.position)
    }

    pub fn lerp(self, to: Self, share: f32) -> Self {
        Self {
            position: self.position.lerp(to.position, share),
            rotation: self.rotation.slerp(to.rotation, share),
        }
    }
}

#[derive(Clone)]
pub struct Obstacle {
    /// Tells the caller which body this is.
    pub id: u64,
    pub shape: ObstacleShape,
    pub pose: Pose,
    /// The pose at the start of the substep.
    pub before: Pose,
    pub velocity: Vec3,
    pub spin: Vec3,
    pub friction: f32,
    /// Only a body that can be pushed has one.
    pub body: Option<FreeBody>,
}

#[derive(Clone, Default)]
pub struct FreeBody {
    /// The centre of mass, in its own frame.
    pub centre: Vec3,
    pub inverse_mass: f32,
    /// In the world's axes.
    pub inverse_inertia: Mat3,
    /// From everything but this solver.
    pub acceleration: Vec3,
    /// What this solver has done to it: the impulse, the angular impulse, and how far those have moved it.
    pub impulse: Vec3,
    pub angular_impulse: Vec3,
    pub shift: Vec3,
}

/// A plane on an obstacle, in its own frame, that a particle must stay outside of.
#[derive(Clone, Copy, Debug)]
pub struct Touch {
    pub point: Vec3,
    pub normal: Vec3,
}

impl Obstacle {
    /// One that goes from pose to pose in `seconds`, whatever it meets.
    pub fn driven(shape: ObstacleShape, from: Pose, to: Pose, seconds: f32, friction: f32) -> Self {
        let turn = to.rotation * from.rotation.conjugate();
        let spin = if turn.w < 0.0 { -turn } else { turn }.to_scaled_axis() / seconds;
        Self {
            id: u64::MAX,
            shape,
            pose: from,
            before: from,
            velocity: (to.position - from.position) / seconds,
            spin,
            friction,
            body: None,
        }
    }

    fn centre(&self) -> Vec3 {
        self.body
            .as_ref()
            .map_or(self.pose.position, |body| self.pose.to_world(body.centre))
    }

    #[inline]
    pub fn velocity_at(&self, point: Vec3) -> Vec3 {
        if self.spin == Vec3::ZERO {
            self.velocity
        } else {
            self.velocity + self.spin.cross(point - self.centre())
        }
    }

    fn move_by(&mut self, shift: Vec3, turn: Vec3) {
        if turn != Vec3::ZERO {
            let (centre, turn) = (self.centre(), Quat::from_scaled_axis(turn));
            self.pose = Pose {
                position: centre + turn * (self.pose.position - centre),
                rotation: (turn * self.pose.rotation).normalize(),
            };
        }
        self.pose.position += shift;
    }

    /// Starts a substep of `step` seconds.
    pub fn advance(&mut self, step: f32) {
        self.before = self.pose;
        if let Some(body) = &mut self.body {
            self.velocity += body.acceleration * step;
            body.shift += body.impulse * body.inverse_mass * step;
        }
        self.move_by(self.velocity * step, self.spin * step);
    }

    /// How far `point` gives along the unit `direction`, for a unit of position impulse (kg·m).
    #[inline]
    pub fn give(&self, point: Vec3, direction: Vec3) -> f32 {
        self.body.as_ref().map_or(0.0, |body| {
            let lever = (point - self.centre()).cross(direction);
            body.inverse_mass + lever.dot(body.inverse_inertia * lever)
        })
    }

    /// Applies a position impulse (kg·m) at `point`, within a substep of `step` seconds.
    #[inline]
    pub fn push(&mut self, point: Vec3, push: Vec3, step: f32) {
        if self.body.is_some() {
            self.thrust(push, (point - self.centre()).cross(push), step);
        }
    }

    /// The same for a position impulse through the centre of mass, and a moment about it.
    #[inline]
    pub fn thrust(&mut self, push: Vec3, moment: Vec3, step: f32) {
        let Some(body) = &mut self.body else { return };
        let (shift, turn) = (push * body.inverse_mass, body.inverse_inertia * moment);
        (body.impulse, body.angular_impulse, body.shift) = (
            body.impulse + push / step,
            body.angular_impulse + moment / step,
            body.shift + shift,
        );
        (self.velocity, self.spin) = (self.velocity + shift / step, self.spin + turn / step);
        self.move_by(shift, turn);
    }

    /// Where a ball that goes `from` a place `to` another in this substep comes within `slack` of the surface.
    /// The way is followed in steps as long as the distance to the surface, so that nothing thin is crossed.
    #[inline]
    pub fn sweep(&self, from: Vec3, to: Vec3, radius: f32, slack: f32) -> Option<Touch> {
        const MAX_STEPS: usize = 8;
        let (mut place, end) = (self.before.to_local(from), self.pose.to_local(to));
        let (direction, mut left) = (end - place).normalize_and_length();
        if place.length() > self.shape.reach() + left + radius + slack {
            return None;
        }
        let mut touch = None;
        for _ in 0..MAX_STEPS {
            let (distance, normal) = self.shape.distance(place);
            let gap = distance - radius;
            if gap > left + slack {
                return None;
            }
            touch = Some(Touch {
                point: place - normal * distance,
                normal,
            });
            if gap < 0.5 * radius.abs().max(slack) || gap >= left {
                break;
            }
            (place, left) = (place + direction * gap, left - gap);
        }
        touch
    }

    /// Pushes a particle of this inverse mass out of `touch`, and holds it back by friction.
    /// Returns its new position. It began the substep at `from`.
    #[inline]
    pub fn resolve(
        &mut self,
        touch: Touch,
        (from, mut position): (Vec3, Vec3),
        inverse_mass: f32,
        radius: f32,
        friction: f32,
        step: f32,
    ) -> Vec3 {
        let (point, normal) = (self.pose.to_world(touch.point), self.pose.rotation * touch.normal);
        let depth = radius - (position - point).dot(normal);
        if depth <= 0.0 || inverse_mass == 0.0 && self.body.is_none() {
            return position;
        }
        let point = position - normal * (radius - depth);
        let pressure = depth / (inverse_mass + self.give(point, normal));
        let carried = point - self.before.to_world(self.pose.to_local(point));
        let (slip, slid) = (position - from - carried)
            .reject_from_normalized(normal)
            .normalize_and_length();
        let grip = (slid / (inverse_mass + self.give(point, slip))).min(pressure * (friction + self.friction) / 2.0);
        let push = normal * pressure - slip * grip;
        position += push * inverse_mass;
        self.push(point, -push, step);
        position
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    #[test]
    fn no_path_crosses_a_thin_plate_unnoticed() {
        let mut random = Random::new(10);
        let plate = Obstacle::driven(
            ObstacleShape::Box {
                half: Vec3::new(5.0, 0.001, 5.0),
            },
            Pose::default(),
            Pose::default(),
            1.0,
            0.0,
        );
        for _ in 0..1000 {
            let [from, to] = [1.0, -1.0]
                .map(|side| (random.in_cone(glam::DVec3::Y * side, 1.4) * random.between(0.1, 3.0)).as_vec3());
            let touch = plate.sweep(from, to, 0.002, 0.0).unwrap();
            assert!(plate.clone().resolve(touch, (from, to), 1.0, 0.002, 0.0, 0.01).y > 0.0029);
        }
    }

    #[test]
    fn a_contact_keeps_momentum() {
        let body = FreeBody {
            inverse_mass: 0.5,
            inverse_inertia: Mat3::IDENTITY,
            ..FreeBody::default()
        };
        let mut ball = Obstacle {
            body: Some(body),
            ..Obstacle::driven(
                ObstacleShape::Capsule {
                    half_length: 0.0,
                    radius: 1.0,
                },
                Pose::default(),
                Pose::default(),
                1.0,
                0.5,
            )
        };
        let (from, to) = (Vec3::Y * 1.01, Vec3::new(0.03, 0.98, 0.0));
        let moved = ball.resolve(ball.sweep(from, to, 0.0, 0.0).unwrap(), (from, to), 4.0, 0.0, 0.5, 0.01) - to;
        assert!(moved.y > 0.0 && (moved / 4.0 / 0.01 + ball.velocity * 2.0).length() < 1e-5);
    }
}
