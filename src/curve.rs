//! Smooth curves through samples.

use bevy::math::Vec2;

/// The Catmull-Rom spline at `share` of the way from the second sample to the third.
pub fn catmull_rom([a, b, c, d]: [Vec2; 4], share: f32) -> Vec2 {
    b + 0.5 * share * (c - a + share * (2.0 * a - 5.0 * b + 4.0 * c - d + share * (3.0 * (b - c) + d - a)))
}
