//! Smooth curves through samples.

use bevy::math::VectorSpace;

/// The Catmull-Rom spline at `share` of the way from the second sample to the third.
pub fn catmull_rom<V: VectorSpace<Scalar = f32>>([a, b, c, d]: [V; 4], share: f32) -> V {
    b + (c - a + (a * 2.0 - b * 5.0 + c * 4.0 - d + ((b - c) * 3.0 + d - a) * share) * share) * (0.5 * share)
}
