//! One pendulum's angle over its period.

use std::f64::consts::{PI, TAU};

/// Enough odd harmonics for 1e-12 rad at an amplitude of 175°.
const MAX_HARMONICS: usize = 32;

/// The shape of a swing, as a sum of odd harmonics.
///
/// The pendulum equation is solved by θ = 2 asin(k cd(ω₀t, k)), with k = sin(amplitude / 2). Its rate is a Jacobi
/// `cn`, and integrating that function's series in the nome q gives
/// θ = 8 Σ (−1)ⁿ q^(n+½) / ((2n+1)(1 + q^(2n+1))) · cos((2n+1) · 2πt/T).
/// The small-angle swing is the same sum with one term, so the two can be blended.
///
/// The series of `cn` is equation 22.11.2 of the NIST Digital Library of Mathematical Functions. The nome and the
/// period come from the complete elliptic integral K, by the arithmetic-geometric mean.
#[derive(Clone, Debug)]
pub struct Swing {
    harmonics: [f64; MAX_HARMONICS],
    used: usize,
}

impl Swing {
    /// `exactness` is 0 for a cosine and 1 for the large-angle solution. `amplitude` is in radians.
    pub fn new(amplitude: f64, exactness: f64) -> Self {
        let mut swing = Self {
            harmonics: [0.0; MAX_HARMONICS],
            used: 1,
        };
        swing.harmonics[0] = amplitude * (1.0 - exactness);
        if exactness == 0.0 || amplitude <= 0.0 {
            return swing;
        }
        let (k, complement) = (amplitude / 2.0).sin_cos();
        let nome = (-PI * agm_with_one(complement) / agm_with_one(k)).exp();
        for (n, harmonic) in swing.harmonics.iter_mut().enumerate() {
            let order = 2 * n as i32 + 1;
            let power = nome.sqrt().powi(order);
            let size = 8.0 * power / (f64::from(order) * (1.0 + power * power));
            *harmonic += exactness * if n % 2 == 0 { size } else { -size };
            swing.used = n + 1;
            if size < 1e-14 {
                break;
            }
        }
        swing
    }

    /// The angle in radians, and its rate in radians per cycle, `cycles` periods after release.
    #[inline]
    pub fn at(&self, cycles: f64) -> (f64, f64) {
        let (mut sin, mut cos) = (TAU * cycles.fract()).sin_cos();
        let step_sin = 2.0 * sin * cos;
        let step_cos = cos * cos - sin * sin;
        let mut angle = 0.0;
        let mut rate = 0.0;
        for (n, harmonic) in self.harmonics[..self.used].iter().enumerate() {
            angle += harmonic * cos;
            rate -= harmonic * sin * TAU * (2 * n + 1) as f64;
            let next_sin = sin * step_cos + cos * step_sin;
            cos = cos * step_cos - sin * step_sin;
            sin = next_sin;
        }
        (angle, rate)
    }
}

/// The arithmetic-geometric mean of 1 and `value`.
fn agm_with_one(value: f64) -> f64 {
    let mut arithmetic = 1.0;
    let mut geometric = value;
    for _ in 0..12 {
        let mean = (arithmetic + geometric) / 2.0;
        geometric = (arithmetic * geometric).sqrt();
        arithmetic = mean;
    }
    arithmetic
}

/// The period in seconds of a pendulum. An `amplitude` of 0 gives the small-angle period.
pub fn period_for(length: f64, gravity: f64, amplitude: f64) -> f64 {
    TAU * (length / gravity).sqrt() / agm_with_one((amplitude / 2.0).cos())
}

/// The inverse of [`period_for`].
pub fn length_for(period: f64, gravity: f64, amplitude: f64) -> f64 {
    gravity * (period * agm_with_one((amplitude / 2.0).cos()) / TAU).powi(2)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    #[test]
    fn periods_give_the_textbook_lengths() {
        assert!((length_for(1.0, 9.81, 0.0) - 0.2485).abs() < 5e-5);
        assert!((length_for(2.2, 9.81, 0.0) - 1.2027).abs() < 5e-5);
    }

    #[test]
    fn a_right_angle_swing_is_18_percent_slower() {
        let ratio = period_for(1.0, 9.81, PI / 2.0) / period_for(1.0, 9.81, 0.0);
        assert!((ratio - 1.180_340_6).abs() < 1e-7);
    }

    #[test]
    fn the_exact_swing_obeys_the_pendulum_equation() {
        let mut random = Random::new(2);
        for _ in 0..300 {
            let amplitude = random.between(0.001, 175.0).to_radians();
            let swing = Swing::new(amplitude, 1.0);
            let period = period_for(1.0, 9.81, amplitude);
            assert!((swing.at(0.0).0 - amplitude).abs() < 1e-10);

            let cycles = random.unit();
            let step = 1e-6;
            let (angle, rate) = swing.at(cycles);
            let acceleration = (swing.at(cycles + step).1 - swing.at(cycles - step).1) / (2.0 * step * period * period);
            assert!((acceleration + 9.81 * angle.sin()).abs() < 1e-6);
            assert!(((rate / period).powi(2) / 2.0 - 9.81 * (angle.cos() - amplitude.cos())).abs() < 1e-8);
        }
    }
}
