use super::whitewater::{Phase, Whitewater};
use crate::{
    draw::{Canvas, Knot},
    prelude::*,
};

/// The radii of the smallest and the largest speck, in spacings.
const RADII: [f32; 2] = [0.03, 0.11];
/// Spray is drawn as the streak that it makes in this many seconds.
const SHUTTER: f32 = 1.0 / 150.0;

/// Shows the specks as they were `lag` seconds ago.
pub fn paint(whitewater: &Whitewater, spacing: f32, lag: f32, canvas: &mut Canvas) {
    let white = Vec3::new(0.85, 0.92, 1.0) * canvas.view.brightness.clamp(0.7, 1.1);
    for speck in &whitewater.specks {
        let position = speck.position - speck.velocity * lag;
        let radius = spacing * (RADII[0] + (RADII[1] - RADII[0]) * speck.size.powi(3));
        let fade = (2.0 * speck.life).min(1.0);
        if canvas.view.is_capturing {
            canvas.dots.add(position, radius * fade, white);
            continue;
        }
        let (opacity, streak) = match speck.phase {
            Phase::Spray => (0.7, speck.velocity * SHUTTER),
            Phase::Foam => (0.85, Vec3::ZERO),
            Phase::Bubble => (0.35, Vec3::ZERO),
        };
        let along = canvas.view.across(position, streak) * 1.5 * radius;
        let knot = |position: Vec3, share: f32| Knot {
            position,
            half_width: radius * (0.6 + 0.9 * share),
            color: white.extend(share * opacity * fade),
        };
        canvas.ribbons.add(&[
            knot(position - streak - along, 0.0),
            knot(position, 1.0),
            knot(position + along, 0.0),
        ]);
    }
}
