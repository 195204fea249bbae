//! Seeded randomness. Saved scenes depend on these exact sequences, so they never change.

use glam::DVec3;

/// The SplitMix64 generator, after Steele, Lea and Flood (2014), "Fast Splittable Pseudorandom Number Generators".
#[derive(Clone, Debug)]
pub struct Random(u64);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    /// The sequence of item `index` under `seed`, which does not depend on how many items there are.
    pub fn for_item(seed: u64, index: u64) -> Self {
        Self(Self(Self(seed).bits() ^ index).bits())
    }

    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    /// Uniform from 0 up to 1.
    pub fn unit(&mut self) -> f64 {
        (self.bits() >> 11) as f64 / (1u64 << 53) as f64
    }

    pub fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * self.unit()
    }

    /// Uniform in the logarithm; both ends must be positive.
    pub fn log_between(&mut self, low: f64, high: f64) -> f64 {
        self.between(low.ln(), high.ln()).exp()
    }

    pub fn below(&mut self, count: usize) -> usize {
        (self.unit() * count as f64) as usize
    }

    /// A unit vector, uniform over the cone within `half_angle` radians of the unit vector `axis`.
    pub fn in_cone(&mut self, axis: DVec3, half_angle: f64) -> DVec3 {
        let along = self.between(half_angle.cos(), 1.0);
        let (sin, cos) = self.between(0.0, std::f64::consts::TAU).sin_cos();
        let (u, v) = axis.any_orthonormal_pair();
        axis * along + (u * cos + v * sin) * (1.0 - along * along).sqrt()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sequence_is_splitmix64() {
        assert_eq!(Random::new(0).bits(), 0xe220_a839_7b1d_cdaf);
    }

    #[test]
    fn a_cone_holds_its_directions() {
        let mut random = Random::new(1);
        for _ in 0..1000 {
            let direction = random.in_cone(DVec3::X, 0.3);
            assert!(direction.is_normalized() && direction.angle_between(DVec3::X) <= 0.3 + 1e-9);
        }
    }
}
