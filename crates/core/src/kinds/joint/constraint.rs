//! A joint inside Rapier, with the corrections that its motors and springs need.

use bevy::math::{Quat, Vec3};
use rapier3d::prelude::*;

use super::{Joint, JointKind, Motor};
use crate::rigid::RigidWorld;

#[derive(Clone)]
pub struct Constraint {
    pub handle: ImpulseJointHandle,
    /// The other body first.
    pub bodies: [RigidBodyHandle; 2],
    /// Where each is held, in its own frame.
    pub anchors: [Vec3; 2],
    /// Of a spring or a rope.
    pub length: f32,
}

impl Constraint {
    pub fn ends(&self, rigid: &RigidWorld) -> [Vec3; 2] {
        [0, 1].map(|side| rigid.body(self.bodies[side]).position() * self.anchors[side])
    }

    /// A speed controller. Rapier's own motor weighs only a body's inertia about its centre, and runs away on a crank.
    pub fn drive_motor(&self, motor: &Motor, holding: &mut f32, step: f32, rigid: &mut RigidWorld) {
        let Some(joint) = rigid.physics.impulse_joints.get(self.handle) else {
            return;
        };
        let [other, own] = self.bodies.map(|body| rigid.body(body));
        let axis = *other.rotation() * joint.data.local_axis1();
        let pivot = self.ends(rigid)[0];
        let inertia = |body: &RigidBody| {
            axis.dot(body.mass_properties().effective_angular_inertia() * axis)
                + body.mass() * (body.center_of_mass() - pivot).cross(axis).length_squared()
        };
        let inverse_inertia: f32 = [other, own]
            .into_iter()
            .filter(|body| body.is_dynamic())
            .map(|body| inertia(body).recip())
            .sum();
        let speed_error = motor.speed_deg.to_radians() as f32 - (own.angvel() - other.angvel()).dot(axis);
        let needed = speed_error / inverse_inertia.max(1e-12) / step;
        let max_torque = motor.torque as f32;
        *holding = (*holding + 0.05 * needed).clamp(-max_torque, max_torque);
        let impulse = axis * (*holding + 0.7 * needed).clamp(-max_torque, max_torque) * step;
        rigid.body_mut(self.bodies[0]).apply_torque_impulse(-impulse, true);
        rigid.body_mut(self.bodies[1]).apply_torque_impulse(impulse, true);
    }

    pub fn cancel_numerical_damping(&self, stiffness: f32, resistance: f32, rigid: &mut RigidWorld) {
        let damping = resistance - rigid.numerical_resistance(stiffness, self.bodies);
        let joints = &mut rigid.physics.impulse_joints;
        if joints
            .get(self.handle)
            .is_some_and(|joint| joint.data.motors[0].damping != damping)
            && let Some(joint) = joints.get_mut(self.handle, false)
        {
            joint.data.motors[0].damping = damping;
        }
    }
}

/// The joint between bodies whose homes are these, and its length.
pub fn describe(settings: &Joint, homes: [Pose; 2]) -> (GenericJoint, f32) {
    let default_anchor = homes[usize::from(settings.to.is_none())].translation;
    let anchor = settings.anchor.map_or(default_anchor, |anchor| anchor.as_vec3());
    let held_at = match settings.kind {
        JointKind::Spring { .. } | JointKind::Rope { .. } => settings
            .body_anchor
            .map_or(homes[1].translation, |anchor| anchor.as_vec3()),
        _ => anchor,
    };
    let length = match settings.kind {
        JointKind::Spring {
            length: Some(length), ..
        }
        | JointKind::Rope { length: Some(length) } => length as f32,
        _ => anchor.distance(held_at),
    };
    let mut turn = Quat::IDENTITY;
    let mut joint = match &settings.kind {
        JointKind::Ball => GenericJoint::new(JointAxesMask::LOCKED_SPHERICAL_AXES),
        JointKind::Fixed => GenericJoint::new(JointAxesMask::LOCKED_FIXED_AXES),
        JointKind::Rope { .. } => RopeJoint::new(length.max(1e-4)).into(),
        JointKind::Spring {
            stiffness, resistance, ..
        } => SpringJoint::new(length, *stiffness as f32, *resistance as f32).into(),
        JointKind::Hinge { axis, limits, .. } => {
            turn = Quat::from_rotation_arc(Vec3::X, axis.as_vec3().normalize_or(Vec3::Z));
            let mut hinge = GenericJoint::new(JointAxesMask::LOCKED_REVOLUTE_AXES);
            if let Some(limits) = limits {
                hinge.set_limits(
                    JointAxis::AngX,
                    [limits.min_deg, limits.max_deg].map(|angle| angle.to_radians() as f32),
                );
            }
            hinge
        }
    };
    joint.set_local_frame1(homes[0].inverse() * Pose::from_parts(anchor, turn));
    joint.set_local_frame2(homes[1].inverse() * Pose::from_parts(held_at, turn));
    joint.set_contacts_enabled(settings.collide);
    (joint, length)
}
