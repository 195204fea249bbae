//! A pendulum wave's bobs as rigid bodies on hinges. The formula still says where the hinges are and how long the rods.

use std::sync::Arc;

use bevy::math::{Mat3, Quat, Vec3};
use kinetarium_solvers::pendulum::Bob;
use rapier3d::prelude::*;

use super::PendulumWave;
use crate::{
    rigid::{Bodies, BodyMaterial, Geometry},
    tick::ObjectId,
};

/// The share of its missing energy that the drive gives a swing in a second, roughly.
const DRIVE_RATE: f32 = 0.5;

#[derive(Clone)]
pub struct Jointed {
    geometry: Arc<Geometry>,
    hinges: Vec<(RigidBodyHandle, ImpulseJointHandle)>,
}

fn material(settings: &PendulumWave, restitution: f64) -> BodyMaterial {
    BodyMaterial {
        density: settings.bob_density,
        restitution,
        friction: 0.0,
        sleeps: false,
        ..BodyMaterial::default()
    }
}

/// A frame whose x is the hinge's axis and whose y runs up the rod, and the rod's length.
fn frame(bob: &Bob) -> (Quat, f32) {
    let rod = (bob.pivot - bob.position).as_vec3();
    let axis = bob.axis.as_vec3();
    let up = rod.try_normalize().unwrap_or(axis.any_orthonormal_vector());
    (
        Quat::from_mat3(&Mat3::from_cols(axis, up, axis.cross(up))).normalize(),
        rod.length(),
    )
}

fn hinge(bob: &Bob) -> GenericJoint {
    let mut hinge = GenericJoint::new(JointAxesMask::LOCKED_REVOLUTE_AXES);
    hinge.set_local_frame1(Pose::from_parts(
        bob.pivot.as_vec3(),
        Quat::from_rotation_arc(Vec3::X, bob.axis.as_vec3()),
    ));
    hinge.set_local_anchor2(Vec3::Y * frame(bob).1);
    hinge
}

impl Jointed {
    /// Takes over from the formula's `bobs` as they are.
    pub fn new(settings: &PendulumWave, restitution: f64, bobs: &[Bob], id: ObjectId, bodies: &mut Bodies) -> Self {
        let geometry = Geometry::bob(settings.bob_radius);
        let material = material(settings, restitution);
        let hang = |(index, bob): (u64, &Bob)| {
            let rod = bob.position - bob.pivot;
            let body = RigidBodyBuilder::dynamic()
                .pose(Pose::from_parts(bob.position.as_vec3(), frame(bob).0))
                .linvel(bob.velocity.as_vec3())
                .angvel((rod.cross(bob.velocity) / rod.length_squared().max(1e-12)).as_vec3());
            let body = bodies.rigid.insert((id, index), body, &geometry, &material);
            let anchor = bodies.rigid.anchor;
            (
                body,
                bodies.rigid.physics.insert_impulse_joint(anchor, body, hinge(bob)),
            )
        };
        Self {
            hinges: (0..).zip(bobs).map(hang).collect(),
            geometry,
        }
    }

    pub fn refit(&mut self, settings: &PendulumWave, restitution: f64, bodies: &mut Bodies) {
        if self.geometry.thickness != settings.bob_radius as f32 {
            self.geometry = Geometry::bob(settings.bob_radius);
        }
        let material = material(settings, restitution);
        for &(body, _) in &self.hinges {
            bodies.rigid.refit(body, &self.geometry, &material);
        }
    }

    /// Fits hinges and rods to the formula's `bobs`, and drives each swing toward `amplitude` if one is given.
    pub fn steer(&self, bobs: &[Bob], amplitude: Option<f32>, bodies: &mut Bodies) {
        let step = bodies.clock.step() as f32;
        let gravity = bodies.fields.gravity;
        for (&(body, joint), bob) in self.hinges.iter().zip(bobs) {
            let wanted = hinge(bob);
            let joints = &mut bodies.rigid.physics.impulse_joints;
            let differs = |joint: &ImpulseJoint| {
                joint.data.local_frame1 != wanted.local_frame1
                    || joint.data.local_anchor2().distance(wanted.local_anchor2()) > 1e-6
            };
            if joints.get(joint).is_some_and(differs)
                && let Some(joint) = joints.get_mut(joint, true)
            {
                joint.data = wanted;
            }
            let Some(amplitude) = amplitude else { continue };
            let body = bodies.rigid.body_mut(body);
            let length = frame(bob).1;
            let rod = body.translation() - bob.pivot.as_vec3();
            // For each kilogram, above the bottom of the swing.
            let energy = body.linvel().length_squared() / 2.0 + gravity.length() * length - gravity.dot(rod);
            let target = gravity.length() * length * (1.0 - amplitude.cos());
            let energy_error = ((target - energy) / target.max(energy).max(1e-9)).clamp(-1.0, 1.0);
            // A bob that hangs still is started off in step with the formula.
            let along = if energy < 0.01 * target {
                bob.velocity.as_vec3()
            } else {
                body.linvel()
            };
            body.apply_impulse(along * energy_error * DRIVE_RATE * step * body.mass(), true);
        }
    }

    /// Replaces the formula's motion in `bobs` with the bodies'.
    pub fn read(&self, bobs: &mut [Bob], bodies: &Bodies) {
        for (&(body, _), bob) in self.hinges.iter().zip(bobs) {
            let body = bodies.rigid.body(body);
            bob.position = body.translation().into();
            bob.velocity = body.linvel().into();
            let rod = bob.position - bob.pivot;
            bob.angle = bodies.gravity.cross(rod).dot(bob.axis).atan2(bodies.gravity.dot(rod));
        }
    }
}
