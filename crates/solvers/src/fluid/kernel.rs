//! The smoothing kernel W. Lengths are in spacings, and W sums to 1 both over space and over a cubic lattice.
//!
//! It is a polynomial in u = 1 − r² / `REACH`², so it needs no root or division. Its gradient is a least-squares fit to
//! that of the cubic spline of Monaghan and Lattanzio (1985), "A Refined Particle Method for Astrophysical Problems".
//! A narrower kernel makes the liquid resist shear, and a wider one lets particles pair up.

use fearless_simd::prelude::*;

pub const REACH: f32 = 1.9;
/// The coefficients of u², u³ and so on.
pub const VALUE: [f32; 5] = [0.02791, 0.15734, -0.27325, 0.4184, -0.0137];
/// The coefficients of u, u² and so on in the weight g = −W′ / r.
pub const WEIGHT: [f32; 5] = {
    let mut weight = VALUE;
    let mut index = 0;
    while index < weight.len() {
        weight[index] *= 2.0 * (index + 2) as f32 / (REACH * REACH);
        index += 1;
    }
    weight
};

/// W and the weight g, from squared distances. The gradient is ∇ᵢW = −g (xᵢ − xⱼ).
#[inline(always)]
pub fn evaluate<S: Simd, V: SimdFloat<S, Element = f32>>(simd: S, squared: V) -> (V, V) {
    let u = squared.mul_add(-1.0 / (REACH * REACH), 1.0).max(0.0);
    let mut value = V::splat(simd, VALUE[4]);
    let mut weight = V::splat(simd, WEIGHT[4]);
    for power in (0..4).rev() {
        value = value.mul_add(u, VALUE[power]);
        weight = weight.mul_add(u, WEIGHT[power]);
    }
    (value * u * u, weight * u)
}

/// The scalar form of `evaluate`.
pub fn plain(squared: f32) -> (f32, f32) {
    let u = (1.0 - squared / (REACH * REACH)).max(0.0);
    let horner = |coefficients: [f32; 5]| coefficients.iter().rfold(0.0, |sum, next| sum * u + next);
    (horner(VALUE) * u * u, horner(WEIGHT) * u)
}

#[cfg(test)]
mod tests {
    use glam::IVec3;

    use super::*;

    #[test]
    fn it_sums_to_one_and_its_weight_is_its_slope() {
        let lattice = (0..125).map(|index| IVec3::new(index % 5, index / 5 % 5, index / 25) - 2);
        let sum: f32 = lattice.map(|node| plain(node.length_squared() as f32).0).sum();
        assert!((sum - 1.0).abs() < 1e-3, "{sum}");
        let radii = || (0..2000u16).map(|step| (f32::from(step) + 0.5) / 1000.0);
        let shell = |radius: f32| plain(radius * radius).0 * 4.0 * std::f32::consts::PI * radius * radius / 1000.0;
        assert!((radii().map(shell).sum::<f32>() - 1.0).abs() < 1e-3);
        for squared in radii().map(|radius| radius * radius) {
            let slope = (plain(squared - 0.01).0 - plain(squared + 0.01).0) / 0.01;
            assert!((plain(squared).1 - slope).abs() < 1e-3);
        }
    }
}
