//! Bodies that spin fast: discs in flight, tops and rolling coins.
//!
//! Rapier takes the gyroscopic torque from the spin of half a pass before. That feeds a wobble, and drags on a
//! precession until the top sinks.

use bevy::math::DVec3;
use kinetarium_solvers::linkage::Link;
use rapier3d::prelude::{RigidBody, RigidBodyHandle};

use super::{
    BodyRecord, RigidWorld, contacts,
    linkages::{link_of, place_and_spin},
};

/// A body is corrected from this turn in a step up, in radians: among few bodies, and in a crowd.
const MIN_TURN: f32 = 0.01;
const MIN_TURN_IN_CROWD: f32 = 0.25;
/// Past this turn in a step, the change of spin over the step says little about its rate.
const MAX_CORRECTED_TURN: f64 = 1.0;
/// A body whose moments of inertia are within this ratio feels no gyroscopic torque.
const ROUND: f32 = 1.001;

/// Each with its state at the start of the step.
pub type Spinners = Vec<(RigidBodyHandle, Link)>;

impl RigidWorld {
    pub(super) fn find_spinners(&mut self) {
        let min_turn = if self.capacity > contacts::CROWD {
            MIN_TURN_IN_CROWD
        } else {
            MIN_TURN
        };
        let min_spin = min_turn / self.physics.integration_parameters.dt;
        let mut spinners = std::mem::take(&mut *self.spinners);
        spinners.clear();
        let fast = self.records().filter(|record| self.spins_faster(record, min_spin));
        spinners.extend(fast.map(|record| (record.handle, Link::default())));
        *self.spinners = spinners;
    }

    /// Whether a free body feels a gyroscopic torque, and spins faster than this many rad/s.
    pub(super) fn spins_faster(&self, record: &BodyRecord, spin: f32) -> bool {
        let moments = record.geometry.unit_mass.inv_principal_inertia;
        let is_fast = |body: &RigidBody| body.is_dynamic() && body.angvel().length() > spin;
        record.proxy.is_none()
            && moments.max_element() > ROUND * moments.min_element()
            && is_fast(self.body(record.handle))
    }

    pub(super) fn load_spinners(&mut self) {
        for (handle, link) in self.spinners.iter_mut() {
            *link = link_of(&self.physics.bodies[*handle], self.physics.gravity);
        }
    }

    pub(super) fn correct_spinners(&mut self) {
        let parameters = self.physics.integration_parameters;
        let step = f64::from(parameters.dt);
        for index in 0..self.spinners.len() {
            let (handle, mut link) = self.spinners[index];
            let end = link_of(self.body(handle), self.physics.gravity);
            let is_jointed = self.physics.impulse_joints.attached_joints(handle).next().is_some();
            if !is_jointed && !self.was_pushed(handle) {
                link.accelerate(step / 2.0);
                link.drift(step);
                link.accelerate(step / 2.0);
                link.position = end.position;
                place_and_spin(self.body_mut(handle), &link, parameters.dt);
            } else if link.velocity.angular.length() * step < MAX_CORRECTED_TURN {
                let pass = step / parameters.num_solver_iterations as f64;
                let impulse = gyroscopic_change(&link, &end) * pass / 2.0;
                self.body_mut(handle).apply_torque_impulse(impulse.as_vec3(), false);
            }
        }
    }
}

/// What the change of spin over a step does to the gyroscopic torque, L × ω. The part along L is left out, since
/// Rapier keeps the length of L by itself.
fn gyroscopic_change(start: &Link, end: &Link) -> DVec3 {
    let rotation = start.rotation.lerp(end.rotation, 0.5);
    let momentum_of = |spin: DVec3| rotation * (start.inertia * (rotation.inverse() * spin));
    let spin = start.velocity.angular.midpoint(end.velocity.angular);
    let change = end.velocity.angular - start.velocity.angular;
    let momentum = momentum_of(spin);
    let torque = momentum.cross(change) + momentum_of(change).cross(spin);
    torque.reject_from_normalized(momentum.normalize_or_zero())
}
