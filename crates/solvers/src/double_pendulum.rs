//! Two point masses on rigid arms in a plane, from Lagrange's equations.
//!
//! A contact solver's joints lose a little energy in every step, which would still this chaos within minutes.

use glam::DVec2;

use crate::integrators::Method;

/// The most that an arm turns in one step, in radians.
const STEP_TURN: f64 = 0.03;

/// The elbow has a mass of 1 kg.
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
    /// The elbow and the tip, from the pivot.
    pub fn joints(&self, (angles, _): State) -> [DVec2; 2] {
        let elbow = along(angles.x) * self.upper;
        [elbow, elbow + along(angles.y) * self.lower]
    }

    /// Kinetic energy, and potential energy with its zero at the pivot.
    pub fn energy(&self, state @ (angles, rates): State) -> (f64, f64) {
        let elbow_velocity = along(angles.x).perp() * self.upper * rates.x;
        let tip_velocity = elbow_velocity + along(angles.y).perp() * self.lower * rates.y;
        let [elbow, tip] = self.joints(state);
        (
            (elbow_velocity.length_squared() + self.tip_mass * tip_velocity.length_squared()) / 2.0,
            -self.gravity.dot(elbow + tip * self.tip_mass),
        )
    }

    pub fn advance(&self, mut state: State, seconds: f64) -> State {
        let pace = state.1.abs().max_element() + (self.gravity.length() / self.upper.min(self.lower)).sqrt();
        let steps = (seconds * pace * (1.0 + self.tip_mass).sqrt() / STEP_TURN)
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
        let (upper, lower) = (along(angles.x), along(angles.y));
        let (sin, cos) = (lower.perp_dot(upper), upper.dot(lower));
        let (mass, both) = (self.tip_mass, 1.0 + self.tip_mass);
        let first = both * self.gravity.dot(upper.perp()) - mass * self.lower * rates.y * rates.y * sin;
        let second = self.gravity.dot(lower.perp()) + self.upper * rates.x * rates.x * sin;
        DVec2::new(
            (first - mass * cos * second) / self.upper,
            (both * second - cos * first) / self.lower,
        ) / (both - mass * cos * cos)
    }
}

fn along(angle: f64) -> DVec2 {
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
