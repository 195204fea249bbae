//! Rigid bodies as the particle solvers see them.
//!
//! A solver gets copies, moves them in each of its substeps, and hands back what it did to them. Holding a body still
//! meanwhile would add energy: a ball would bounce out of a hammock.
//!
//! Bodies take position corrections by their generalised inverse mass, as in Müller, Macklin, Chentanez, Jeschke and
//! Kim (2020), "Detailed Rigid Body Simulation with Extended Position Based Dynamics".

use std::sync::Arc;

use glam::{Mat3, Quat, Vec3};

use crate::features::Feature;

/// The signed distance of a shape that the solvers have no formula for.
pub trait DistanceField: Send + Sync {
    /// The signed distance from the surface, negative inside, and the outward normal.
    fn distance(&self, point: Vec3) -> (f32, Vec3);

    /// Whether `point` is inside. Only a shape whose `distance` has no sign needs to override this.
    fn encloses(&self, _point: Vec3) -> bool {
        false
    }

    /// The first face that a ray along the unit `direction` meets within `length`, with its normal toward the ray.
    /// Only a shape whose `distance` has no sign needs to override this.
    fn cast_ray(&self, _origin: Vec3, _direction: Vec3, _length: f32) -> Option<ContactPlane> {
        None
    }

    /// Visits at least those of its corners and edges that come within `reach` of `centre`.
    fn for_each_feature(&self, _centre: Vec3, _reach: f32, _visit: &mut dyn FnMut(Feature)) {}

    /// Visits the primitives that make it up, each with its pose where the whole has `pose`.
    fn for_each_primitive(&self, pose: Pose, visit: &mut dyn FnMut(Pose, Primitive));
}

/// A shape as plain data, which a GPU can take. Capsules and cylinders stand along y.
#[derive(Clone, Copy)]
pub enum Primitive<'a> {
    Capsule {
        half_length: f32,
        radius: f32,
    },
    Cylinder {
        half_length: f32,
        radius: f32,
    },
    Box {
        half: Vec3,
    },
    Plane,
    /// The triangles of a solid are wound anticlockwise.
    Mesh {
        vertices: &'a [Vec3],
        triangles: &'a [[u32; 3]],
        is_solid: bool,
    },
}

#[derive(Clone)]
pub enum ObstacleShape {
    /// A capsule along y. With no length it is a sphere.
    Capsule {
        half_length: f32,
        radius: f32,
    },
    Box {
        half: Vec3,
    },
    /// Everything below y = 0.
    Plane,
    /// Any other shape, and the radius of its bounding sphere.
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

    /// See [`DistanceField::for_each_primitive`].
    pub fn for_each_primitive(&self, pose: Pose, visit: &mut dyn FnMut(Pose, Primitive)) {
        match *self {
            Self::Capsule { half_length, radius } => visit(pose, Primitive::Capsule { half_length, radius }),
            Self::Box { half } => visit(pose, Primitive::Box { half }),
            Self::Plane => visit(pose, Primitive::Plane),
            Self::Other(ref solid, _) => solid.for_each_primitive(pose, visit),
        }
    }

    /// Whether `point` is inside the shape, or within `margin` of its surface.
    pub fn is_within(&self, point: Vec3, margin: f32) -> bool {
        point.length() < self.bounding_radius() + margin
            && (self.distance(point).0 < margin || matches!(self, Self::Other(solid, _) if solid.encloses(point)))
    }

    /// The contact plane where a sphere that moves from `from` to `to` comes within `margin` of the
    /// surface, if it does.
    ///
    /// The path is followed in steps as long as the distance to the surface, so that nothing thin is crossed: Hart
    /// (1996), "Sphere Tracing: A Geometric Method for the Antialiased Ray Tracing of Implicit Surfaces".
    #[inline(always)]
    pub fn sweep(&self, from: Vec3, to: Vec3, radius: f32, margin: f32) -> Option<ContactPlane> {
        const MAX_STEPS: usize = 8;
        let mut position = from;
        let (direction, mut remaining) = (to - from).normalize_and_length();
        if position.length() > self.bounding_radius() + remaining + radius + margin {
            return None;
        }
        let mut plane = None;
        for _ in 0..MAX_STEPS {
            let (distance, normal) = self.distance(position);
            let gap = distance - radius;
            if gap > remaining + margin {
                return None;
            }
            plane = Some(ContactPlane {
                point: position - normal * distance,
                normal,
            });
            if gap < 0.5 * radius.abs().max(margin) || gap >= remaining {
                break;
            }
            position += direction * gap;
            remaining -= gap;
        }
        plane
    }

    /// The radius of the bounding sphere about the shape's origin.
    pub fn bounding_radius(&self) -> f32 {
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

    /// The pose in the world of a part that has this pose within it.
    pub fn then(self, part: Self) -> Self {
        Self {
            position: self.to_world(part.position),
            rotation: self.rotation * part.rotation,
        }
    }

    pub fn lerp(self, to: Self, fraction: f32) -> Self {
        Self {
            position: self.position.lerp(to.position, fraction),
            rotation: self.rotation.slerp(to.rotation, fraction),
        }
    }
}

/// The rotation vector of the shortest turn from one orientation to the other.
pub fn rotation_between(from: Quat, to: Quat) -> Vec3 {
    let turn = to * from.conjugate();
    if turn.w < 0.0 { -turn } else { turn }.to_scaled_axis()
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
    /// `None` for a kinematic obstacle, which contacts cannot move.
    pub body: Option<FreeBody>,
}

#[derive(Clone, Default)]
pub struct FreeBody {
    /// The centre of mass, in the body's frame.
    pub centre: Vec3,
    pub inverse_mass: f32,
    /// In the world's axes.
    pub inverse_inertia: Mat3,
    /// The acceleration from everything but this solver.
    pub acceleration: Vec3,
    /// The net impulse that this solver has applied.
    pub impulse: Vec3,
    /// The net angular impulse that this solver has applied, about the centre of mass.
    pub angular_impulse: Vec3,
    /// How far this solver's impulses have moved the centre of mass.
    pub shift: Vec3,
    /// The spin that this solver's impulses have added, and the rotation vector by which they have turned the body.
    pub added_spin: Vec3,
    pub added_rotation: Vec3,
    /// The sum of position impulse times lever arm over the chains' ends in this substep, in kg·m². It is their geometric
    /// stiffness against turning, times dt².
    pub leverage: f32,
}

/// A tangent plane of an obstacle, in the obstacle's frame, that a particle must stay outside of.
#[derive(Clone, Copy, Debug)]
pub struct ContactPlane {
    pub point: Vec3,
    pub normal: Vec3,
}

impl Obstacle {
    /// A kinematic obstacle, which goes from one pose to the other in `seconds`, whatever it meets.
    pub fn driven(shape: ObstacleShape, from: Pose, to: Pose, seconds: f32, friction: f32) -> Self {
        let spin = rotation_between(from.rotation, to.rotation) / seconds;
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

    /// The centre of mass.
    pub fn centre(&self) -> Vec3 {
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

    /// How far the place on the obstacle that is now at `point` has moved in this substep.
    #[inline]
    pub fn motion_at(&self, point: Vec3) -> Vec3 {
        if self.pose == self.before {
            Vec3::ZERO
        } else {
            point - self.before.to_world(self.pose.to_local(point))
        }
    }

    /// Moves the centre of mass by `shift`, and turns the obstacle about it by a rotation vector.
    pub fn move_by(&mut self, shift: Vec3, rotation: Vec3) {
        if rotation != Vec3::ZERO {
            let centre = self.centre();
            let rotation = Quat::from_scaled_axis(rotation);
            self.pose = Pose {
                position: centre + rotation * (self.pose.position - centre),
                rotation: (rotation * self.pose.rotation).normalize(),
            };
        }
        self.pose.position += shift;
    }

    /// Starts a substep of `dt` seconds.
    pub fn advance(&mut self, dt: f32) {
        self.before = self.pose;
        if let Some(body) = &mut self.body {
            self.velocity += body.acceleration * dt;
            body.shift += body.impulse * body.inverse_mass * dt;
            body.added_rotation += body.added_spin * dt;
        }
        self.move_by(self.velocity * dt, self.spin * dt);
    }

    /// The generalised inverse mass at `point` along the unit `direction`: 1/m + (r × n)ᵀ I⁻¹ (r × n).
    #[inline]
    pub fn inverse_mass_at(&self, point: Vec3, direction: Vec3) -> f32 {
        self.body.as_ref().map_or(0.0, |body| {
            let lever = (point - self.centre()).cross(direction);
            body.inverse_mass + lever.dot(body.inverse_inertia * lever)
        })
    }

    /// Applies a position impulse (kg·m) at `point`, within a substep of `dt` seconds.
    #[inline]
    pub fn apply_position_impulse_at(&mut self, point: Vec3, impulse: Vec3, dt: f32) {
        if self.body.is_some() {
            self.apply_position_impulse(impulse, (point - self.centre()).cross(impulse), dt);
        }
    }

    /// Applies the position impulse of a chain that is tied at `point`.
    #[inline]
    pub fn pull_at(&mut self, point: Vec3, impulse: Vec3, dt: f32) {
        let arm = point - self.centre();
        if let Some(body) = &mut self.body {
            body.leverage += (arm.length_squared() * impulse.length_squared()).sqrt();
            self.apply_position_impulse(impulse, arm.cross(impulse), dt);
        }
    }

    /// Applies a position impulse (kg·m) at the centre of mass, and a moment (kg·m²) about it.
    #[inline]
    pub fn apply_position_impulse(&mut self, impulse: Vec3, moment: Vec3, dt: f32) {
        let Some(body) = &mut self.body else { return };
        let shift = impulse * body.inverse_mass;
        let rotation = body.inverse_inertia * moment;
        body.impulse += impulse / dt;
        body.angular_impulse += moment / dt;
        body.shift += shift;
        body.added_spin += rotation / dt;
        body.added_rotation += rotation;
        self.velocity += shift / dt;
        self.spin += rotation / dt;
        self.move_by(shift, rotation);
    }

    /// Moves it as a position impulse and a moment would, and leaves its velocity be.
    pub fn carry(&mut self, impulse: Vec3, moment: Vec3) {
        let Some(body) = &mut self.body else { return };
        let shift = impulse * body.inverse_mass;
        let rotation = body.inverse_inertia * moment;
        body.shift += shift;
        body.added_rotation += rotation;
        self.move_by(shift, rotation);
    }

    /// [`ObstacleShape::sweep`] for a sphere that moves between two places in the world in this substep.
    #[inline]
    pub fn sweep(&self, from: Vec3, to: Vec3, radius: f32, margin: f32) -> Option<ContactPlane> {
        self.shape
            .sweep(self.before.to_local(from), self.pose.to_local(to), radius, margin)
    }

    /// Projects a particle out of `plane` with Coulomb friction, applies the reaction, and returns its new position.
    /// The particle began the substep at `from`.
    #[inline]
    pub fn solve_contact(
        &mut self,
        plane: ContactPlane,
        (from, mut position): (Vec3, Vec3),
        inverse_mass: f32,
        radius: f32,
        friction: f32,
        dt: f32,
    ) -> Vec3 {
        let point = self.pose.to_world(plane.point);
        let normal = self.pose.rotation * plane.normal;
        let depth = radius - (position - point).dot(normal);
        if depth <= 0.0 || inverse_mass == 0.0 && self.body.is_none() {
            return position;
        }
        let point = position - normal * (radius - depth);
        let normal_impulse = depth / (inverse_mass + self.inverse_mass_at(point, normal));
        let (tangent, slip) = (position - from - self.motion_at(point))
            .reject_from_normalized(normal)
            .normalize_and_length();
        let friction_impulse = (slip / (inverse_mass + self.inverse_mass_at(point, tangent)))
            .min(normal_impulse * (friction + self.friction) / 2.0);
        let impulse = normal * normal_impulse - tangent * friction_impulse;
        position += impulse * inverse_mass;
        self.apply_position_impulse_at(point, -impulse, dt);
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
            let plane = plate.sweep(from, to, 0.002, 0.0).unwrap();
            assert!(plate.clone().solve_contact(plane, (from, to), 1.0, 0.002, 0.0, 0.01).y > 0.0029);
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
        let from = Vec3::Y * 1.01;
        let to = Vec3::new(0.03, 0.98, 0.0);
        let moved = ball.solve_contact(ball.sweep(from, to, 0.0, 0.0).unwrap(), (from, to), 4.0, 0.0, 0.5, 0.01) - to;
        assert!(moved.y > 0.0 && (moved / 4.0 / 0.01 + ball.velocity * 2.0).length() < 1e-5);
    }
}
