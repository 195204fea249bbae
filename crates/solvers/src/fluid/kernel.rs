//! The cubic spline kernel W of Monaghan and Lattanzio (1985), "A Refined Particle Method for Astrophysical Problems".
//!
//! Lengths are in spacings, and the smoothing length is one spacing. W reaches two, and sums to 1 over a cubic lattice.

use std::f32::consts::FRAC_1_PI;

use fearless_simd::{f32x8, prelude::*};

/// Pairs further apart add under 0.01% each to the density, and are left out.
pub const REACH: f32 = 1.9;

/// W and the weight g = −W′ / r, from squared distances up to 4. The gradient is ∇ᵢW = −g (xᵢ − xⱼ).
#[inline(always)]
pub fn evaluate<S: Simd>(simd: S, squared: f32x8<S>) -> (f32x8<S>, f32x8<S>) {
    let distance = squared.sqrt();
    let one = f32x8::splat(simd, 1.0);
    let outer = one + one - distance;
    let inner = (one - distance).max(0.0);
    let value = (outer * outer * outer * 0.25 - inner * inner * inner) * FRAC_1_PI;
    let far = outer * outer * 0.75 / distance.max(one);
    let near = distance.mul_add(-2.25, 3.0);
    let weight = distance.simd_lt(one).select(near, far) * FRAC_1_PI;
    (value, weight)
}

/// The density that a flat wall adds at `distance`, and minus its derivative. The wall stands for the mirror image of
/// the liquid's first two layers, so a lattice that begins half a spacing from it is at rest.
pub fn wall(distance: f32) -> (f32, f32) {
    let (near_density, near_derivative) = layer(2.0 * distance);
    let (far_density, far_derivative) = layer(2.0 * distance + 1.0);
    (near_density + far_density, -2.0 * (near_derivative + far_derivative))
}

/// The integral of W over a plane at this height, and its derivative with respect to the height.
fn layer(height: f32) -> (f32, f32) {
    let squared = height * height;
    let remaining = (2.0 - height).max(0.0);
    if height < 1.0 {
        (
            0.7 + squared * (squared * (0.75 - 0.3 * height) - 1.0),
            height * (squared * (3.0 - 1.5 * height) - 2.0),
        )
    } else {
        (
            remaining.powi(4) * (1.0 + 2.0 * height) / 20.0,
            -remaining.powi(3) * height / 2.0,
        )
    }
}

/// The scalar form of `evaluate`, from a distance.
pub fn plain(distance: f32) -> (f32, f32) {
    if distance < 1.0 {
        (
            FRAC_1_PI * (1.0 - 1.5 * distance.powi(2) + 0.75 * distance.powi(3)),
            FRAC_1_PI * (3.0 - 2.25 * distance),
        )
    } else {
        (
            FRAC_1_PI * 0.25 * (2.0 - distance).powi(3),
            FRAC_1_PI * 0.75 * (2.0 - distance).powi(2) / distance,
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_layer_is_the_kernel_summed_over_a_plane() {
        for height in [0.0f32, 0.3, 0.9, 1.0, 1.4, 1.9] {
            let ring = |step: u16| {
                let radius = (f32::from(step) + 0.5) / 1000.0;
                plain(radius.hypot(height).min(2.0)).0 * std::f32::consts::TAU * radius / 1000.0
            };
            assert!((layer(height).0 - (0..2000).map(ring).sum::<f32>()).abs() < 1e-4);
            assert!((layer(height).1 - (layer(height + 1e-3).0 - layer(height - 1e-3).0) / 2e-3).abs() < 1e-3);
        }
    }
}
