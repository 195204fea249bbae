//! One rigid body, and how it moves when nothing acts on it.

use glam::{DMat3, DQuat, DVec3};

/// The velocity of a centre of mass, and the spin about it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Velocity {
    pub linear: DVec3,
    pub angular: DVec3,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Link {
    /// Of its centre of mass.
    pub position: DVec3,
    /// Of its principal axes.
    pub rotation: DQuat,
    pub velocity: Velocity,
    /// Zero for a driven link, which keeps its velocity.
    pub inverse_mass: f64,
    /// Its principal moments.
    pub inertia: DVec3,
    pub force: DVec3,
    pub torque: DVec3,
}

impl Link {
    pub fn is_free(&self) -> bool {
        self.inverse_mass > 0.0
    }

    /// In the world's axes.
    pub fn inverse_inertia(&self) -> DMat3 {
        if !self.is_free() {
            return DMat3::ZERO;
        }
        let axes = DMat3::from_quat(self.rotation);
        axes * DMat3::from_diagonal(self.inertia.recip()) * axes.transpose()
    }

    pub fn angular_momentum(&self) -> DVec3 {
        self.rotation * (self.inertia * (self.rotation.inverse() * self.velocity.angular))
    }

    pub fn kinetic_energy(&self) -> f64 {
        if !self.is_free() {
            return 0.0;
        }
        let Velocity { linear, angular } = self.velocity;
        (linear.length_squared() / self.inverse_mass + angular.dot(self.angular_momentum())) / 2.0
    }

    /// The faster of its spin and its wobble, in rad/s.
    pub(super) fn turning_rate(&self) -> f64 {
        let spin = self.velocity.angular.length();
        if !self.is_free() {
            return spin;
        }
        spin.max(self.angular_momentum().length() / self.inertia[self.sorted_axes()[1]])
    }

    /// From the least moment to the greatest.
    fn sorted_axes(&self) -> [usize; 3] {
        let mut axes = [0, 1, 2];
        axes.sort_unstable_by(|&a, &b| self.inertia[a].total_cmp(&self.inertia[b]));
        axes
    }

    /// Lets its force and torque act, without moving it.
    pub fn accelerate(&mut self, seconds: f64) {
        self.velocity.linear += self.force * self.inverse_mass * seconds;
        self.velocity.angular += self.inverse_inertia() * self.torque * seconds;
    }

    /// Moves it with no force or torque. This keeps its angular momentum, and is exact if two of its moments are equal.
    ///
    /// The energy is split into that of a sphere and of turns about two axes (McLachlan 1993, "Explicit Lie-Poisson
    /// integration and the Euler equations").
    pub fn drift(&mut self, seconds: f64) {
        self.position += self.velocity.linear * seconds;
        if !self.is_free() {
            self.rotation = DQuat::from_scaled_axis(self.velocity.angular * seconds) * self.rotation;
            return;
        }
        let momentum = self.angular_momentum();
        let [least, middle, greatest] = self.sorted_axes();
        let inverse = self.inertia.recip();
        for (axis, share) in [(greatest, 0.5), (least, 1.0), (greatest, 0.5)] {
            let rate = (self.rotation.inverse() * momentum)[axis] * (inverse[axis] - inverse[middle]);
            self.rotation *= DQuat::from_axis_angle(DVec3::AXES[axis], rate * share * seconds);
        }
        self.rotation = (DQuat::from_scaled_axis(momentum * inverse[middle] * seconds) * self.rotation).normalize();
        self.velocity.angular = self.rotation * (inverse * (self.rotation.inverse() * momentum));
    }
}
