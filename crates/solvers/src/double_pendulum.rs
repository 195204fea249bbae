//! Two point masses on rigid arms in a plane, from Lagrange's equations.
//!
//! A contact solver's joints lose a little energy in every step, which would still this chaos within minutes.

use glam::DVec2;

use crate::integrators::Method;

/// The most that an arm turns in one step, in radians.
const MAX_STEP_ANGLE: f64 = 0.03;

/// The parameters of a double pendulum. Lengths are in metres, and the elbow has a mass of 1 kg.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Arms {
    pub upper: f64,
    pub lower: f64,
    pub tip_mass: f64,
    pub gravity: DVec2,
}

/// The angles of the two arms from straight down toward +x, and their rates.
pub type State = (DVec2, DVec2);

impl Arms {
    /// The positions of the elbow and the tip, relative to the pivot.
    pub fn joints(&self, (angles, _): State) -> [DVec2; 2] {
        let elbow = arm_direction(angles.x) * self.upper;
        [elbow, elbow + arm_direction(angles.y) * self.lower]
    }

    /// Kinetic energy, and potential energy with its zero at the pivot.
    pub fn energy(&self, state @ (angles, rates): State) -> (f64, f64) {
        let elbow_velocity = arm_direction(angles.x).perp() * self.upper * rates.x;
        let tip_velocity = elbow_velocity + arm_direction(angles.y).perp() * self.lower * rates.y;
        let [elbow, tip] = self.joints(state);
        let kinetic = (elbow_velocity.length_squared() + self.tip_mass * tip_velocity.length_squared()) / 2.0;
        let potential = -self.gravity.dot(elbow + tip * self.tip_mass);
        (kinetic, potential)
    }

    /// The state `seconds` later, by the classical Runge-Kutta method in substeps that suit the arms' speed.
    pub fn advance(&self, mut state: State, seconds: f64) -> State {
        let angular_speed = state.1.abs().max_element() + (self.gravity.length() / self.upper.min(self.lower)).sqrt();
        let steps = (seconds * angular_speed * (1.0 + self.tip_mass).sqrt() / MAX_STEP_ANGLE)
            .ceil()
            .clamp(1.0, 4000.0);
        for _ in 0..steps as u32 {
            state = Method::RungeKutta4.step(state, seconds / steps, |angles, rates| self.acceleration(angles, rates));
        }
        (state.0 % std::f64::consts::TAU, state.1)
    }

    /// `state` with its rates scaled to give it this total energy, which undoes the integrator's slow drift.
    pub fn with_energy(&self, state: State, total: f64) -> State {
        let (kinetic, potential) = self.energy(state);
        // Near a standstill, a tiny error would call for a large scale.
        let scale = ((total - potential) / kinetic).sqrt();
        if (scale - 1.0).abs() < 0.01 {
            (state.0, state.1 * scale)
        } else {
            state
        }
    }

    fn acceleration(&self, angles: DVec2, rates: DVec2) -> DVec2 {
        let upper = arm_direction(angles.x);
        let lower = arm_direction(angles.y);
        let sin = lower.perp_dot(upper);
        let cos = upper.dot(lower);
        let mass = self.tip_mass;
        let total_mass = 1.0 + self.tip_mass;
        let upper_force = total_mass * self.gravity.dot(upper.perp()) - mass * self.lower * rates.y * rates.y * sin;
        let lower_force = self.gravity.dot(lower.perp()) + self.upper * rates.x * rates.x * sin;
        DVec2::new(
            (upper_force - mass * cos * lower_force) / self.upper,
            (total_mass * lower_force - cos * upper_force) / self.lower,
        ) / (total_mass - mass * cos * cos)
    }
}

fn arm_direction(angle: f64) -> DVec2 {
    let (sin, cos) = angle.sin_cos();
    DVec2::new(sin, -cos)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    const EQUAL: Arms = Arms {
        upper: 1.0,
        lower: 1.0,
        tip_mass: 1.0,
        gravity: DVec2::new(0.0, -9.81),
    };

    #[test]
    fn small_swings_have_the_two_normal_modes() {
        for sign in [1.0, -1.0] {
            let start = (DVec2::new(1.0, sign * 2f64.sqrt()) * 1e-4, DVec2::ZERO);
            let period = std::f64::consts::TAU / (9.81 * (2.0 - sign * 2f64.sqrt())).sqrt();
            assert!(EQUAL.advance(start, period / 2.0).0.distance(-start.0) < 1e-9);
        }
    }

    #[test]
    fn any_chaotic_swing_keeps_its_energy_unaided() {
        let mut random = Random::new(9);
        for _ in 0..30 {
            let arms = Arms {
                upper: random.log_between(0.05, 3.0),
                tip_mass: random.log_between(0.01, 20.0),
                ..EQUAL
            };
            let start = (
                DVec2::new(random.between(-3.0, 3.0), random.between(-3.0, 3.0)),
                DVec2::ZERO,
            );
            let end = (0..600).fold(start, |state, _| arms.advance(state, 1.0 / 60.0));
            let (kinetic, potential) = arms.energy(end);
            assert!(
                (kinetic + potential - arms.energy(start).1).abs() < 1e-3 * (1.0 + arms.tip_mass) * 9.81,
                "{arms:?}"
            );
        }
    }
}
