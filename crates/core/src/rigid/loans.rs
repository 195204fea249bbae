//! Free bodies that are lent to an island of chains, cloth and soft bodies, one of Rapier's steps at a time.
//!
//! The island moves a copy through the step, and the real body is then sent along the same path. Rapier's contacts and
//! joints may stop it short. The next copy then starts where the last one ended and glides back to the body, since a
//! jump within one short substep would fling whatever is tied to it.

use bevy::math::{DVec3, Vec3};
use kinetarium_solvers::obstacle::{Obstacle, rotation_between};
use rapier3d::prelude::*;

use super::{BodyRecord, RigidWorld};

/// The share of a copy's offset that it makes up in one step.
const GLIDE: f32 = 0.25;
/// A proxy that is put further from its copy than this, in metres or in radians, has jumped.
const MAX_OFFSET: f32 = 0.25;
const MAX_TWIST: f32 = 1.0;
/// The time over which an island's pull is averaged, in seconds.
const STEADY_SECONDS: f32 = 0.05;

#[derive(Clone, Copy, Default)]
pub(super) struct Loan {
    /// What the islands do to the body in the coming step.
    pub force: Vec3,
    pub torque: Vec3,
    /// Their pull of late.
    pub steady_force: Vec3,
    steady_torque: Vec3,
    /// From the body to its latest copy: the shift of the centre of mass, and a rotation vector.
    offset: Vec3,
    twist: Vec3,
    is_renewed: bool,
}

impl Loan {
    /// Leaves the copy where it is while its body is put a little way off, as a proxy is before each tick.
    pub fn stay(&mut self, body: &RigidBody, pose: Pose) {
        let centre = pose * body.mass_properties().local_mprops.local_com;
        self.offset += body.center_of_mass() - centre;
        self.twist += rotation_between(pose.rotation, *body.rotation());
        if self.steady_force == Vec3::ZERO || self.offset.length() > MAX_OFFSET || self.twist.length() > MAX_TWIST {
            self.offset = Vec3::ZERO;
            self.twist = Vec3::ZERO;
        }
    }

    /// Forgets a loan that was not renewed in this tick.
    pub fn end_tick(&mut self) {
        if !std::mem::take(&mut self.is_renewed) {
            *self = Self::default();
        }
    }
}

/// The lengths of a step and of its parts, in seconds.
#[derive(Clone, Copy)]
struct StepTimes {
    step: f32,
    /// One of the passes in which Rapier moves the body, and one of the substeps in which the island moved its copy.
    pass: f32,
    substep: f32,
}

impl StepTimes {
    /// The kick and the steady acceleration with which a body gains `velocity` and `travel` in Rapier's passes, as its
    /// copy did in its substeps. Both also had `acceleration`, which the two integrate with different errors.
    fn split(self, velocity: Vec3, travel: Vec3, acceleration: Vec3) -> (Vec3, Vec3) {
        let Self { step, pass, substep } = self;
        let travel = travel + acceleration * step * (substep - pass) / 2.0;
        let steady = (velocity * step - travel) * 2.0 / (step * (step - pass).max(step / 2.0));
        (velocity - steady * step, steady)
    }
}

impl RigidWorld {
    /// The box within which each free body stays for `seconds`, unless it is hit.
    pub fn free_body_bounds(&self, seconds: f32) -> impl Iterator<Item = (RigidBodyHandle, [Vec3; 2])> {
        self.records().filter_map(move |record| {
            let body = self.body(record.handle);
            let radius = record.geometry.obstacle_shape.bounding_radius();
            let now = body.translation();
            let later = now + body.linvel() * seconds;
            let bounds = [now.min(later) - radius, now.max(later) + radius];
            body.is_dynamic().then_some((record.handle, bounds))
        })
    }

    /// The mass of the heaviest free body that a joint holds to this one, or 0.
    pub fn heaviest_jointed_to(&self, handle: RigidBodyHandle) -> f32 {
        let joints = self.physics.impulse_joints.attached_joints(handle);
        let bodies = joints.flat_map(|(first, second, ..)| [first, second].map(|body| self.body(body)));
        bodies
            .filter(|body| body.is_dynamic())
            .map(RigidBody::mass)
            .fold(0.0, f32::max)
    }

    fn is_supported(&self, record: &BodyRecord) -> bool {
        let mut joints = self.physics.impulse_joints.attached_joints(record.handle);
        joints.next().is_some() || self.is_resting(record)
    }

    /// Brings a copy of a free body up to date, before a step.
    pub fn lend(&self, copy: &mut Obstacle, origin: DVec3, is_first_step: bool) {
        let Some(record) = &self.records[copy.id as usize] else {
            return;
        };
        let Loan { offset, twist, .. } = record.loan;
        let step = self.physics.integration_parameters.dt;
        let body = self.body(record.handle);
        let stale_coupling = if is_first_step {
            record.last_coupling
        } else {
            record.coupling.0
        };
        copy.pose.position = (DVec3::from(body.translation()) - origin).as_vec3();
        copy.pose.rotation = *body.rotation();
        copy.velocity = body.linvel() - offset * (GLIDE / step);
        copy.spin = body.angvel() - twist * (GLIDE / step);
        copy.body = Some(self.free_body(record, body.user_force() - stale_coupling + record.coupling.0));
        copy.move_by(offset, twist);
        copy.before = copy.pose;
    }

    /// Sends a body along the path of its copy, which has been through the coming step in so many `substeps`.
    pub fn take_back(&mut self, copy: &Obstacle, substeps: u32) {
        let (Some(free), Some(record)) = (&copy.body, &self.records[copy.id as usize]) else {
            return;
        };
        let is_pushed = free.impulse != Vec3::ZERO && (free.impulse + free.added_spin).is_finite();
        let is_supported = is_pushed && self.is_supported(record);
        let parameters = &self.physics.integration_parameters;
        let times = StepTimes {
            step: parameters.dt,
            pass: parameters.dt / parameters.num_solver_iterations as f32,
            substep: parameters.dt / substeps as f32,
        };
        let Some(record) = &mut self.records[copy.id as usize] else {
            return;
        };
        let loan = &mut record.loan;
        let blend = (times.step / STEADY_SECONDS).min(1.0);
        loan.is_renewed = true;
        loan.steady_force *= 1.0 - blend;
        loan.steady_torque *= 1.0 - blend;
        if !is_pushed {
            return;
        }
        let body = &mut self.physics.bodies[record.handle];
        let inertia = body.mass_properties().effective_angular_inertia();
        let velocity = free.impulse * free.inverse_mass;
        loan.steady_force += free.impulse * (blend / times.step);
        loan.steady_torque += inertia * free.added_spin * (blend / times.step);
        // A support bears a steady load as a force. Kicks would make a body creep, and falsify a joint's reading.
        let mut acceleration = free.acceleration;
        let mut spin_acceleration = Vec3::ZERO;
        if is_supported {
            acceleration = -loan.steady_force * free.inverse_mass;
            spin_acceleration = body.mass_properties().effective_world_inv_inertia * -loan.steady_torque;
        }
        let (kick, steady) = times.split(velocity, free.shift, acceleration);
        let (spin_kick, steady_spin) = times.split(free.added_spin, free.added_rotation, spin_acceleration);
        loan.force += steady * body.mass();
        loan.torque += inertia * steady_spin;
        body.apply_impulse(kick * body.mass(), true);
        body.apply_torque_impulse(inertia * spin_kick, true);
        body.wake_up(true);
        record.was_touched = true;
        if let Some(proxy) = &mut record.proxy {
            proxy.is_pressed = true;
        }
    }

    /// Notes how far the step has left a body from its copy.
    pub fn settle_loan(&mut self, copy: &Obstacle, origin: DVec3) {
        let Some(record) = &mut self.records[copy.id as usize] else {
            return;
        };
        let loan = &mut record.loan;
        let body = &mut self.physics.bodies[record.handle];
        body.add_force(-std::mem::take(&mut loan.force), false);
        body.add_torque(-std::mem::take(&mut loan.torque), false);
        let offset = copy.centre() - (DVec3::from(body.center_of_mass()) - origin).as_vec3();
        let twist = rotation_between(*body.rotation(), copy.pose.rotation);
        let is_finite = (offset + twist).is_finite();
        loan.offset = if is_finite { offset } else { Vec3::ZERO };
        loan.twist = if is_finite { twist } else { Vec3::ZERO };
    }
}
