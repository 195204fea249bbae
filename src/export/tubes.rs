//! Ribbons as thin tubes, which look the same from any side.

use std::f32::consts::TAU;

use bevy::prelude::*;
use kinetarium_core::{draw::Knot, library::Primitive};

pub const SIDES: usize = 3;
/// A ribbon's soft edges take a third of its width, and a tube of three sides looks that much thinner than it is.
const RADIUS: f32 = 0.9;

/// Its colours are those of the knots, which are above 1 where they glow.
pub fn add(knots: &[Knot], mesh: &mut Primitive) {
    let first = mesh.positions.len();
    let mut across = Vec3::X;
    for (place, knot) in knots.iter().enumerate() {
        let chord = knots[(place + 1).min(knots.len() - 1)].position - knots[place.saturating_sub(1)].position;
        let along = chord.normalize_or(Vec3::Y);
        across = across
            .reject_from_normalized(along)
            .normalize_or(along.any_orthonormal_vector());
        for side in 0..SIDES {
            let normal = Quat::from_axis_angle(along, TAU * side as f32 / SIDES as f32) * across;
            mesh.positions.push(knot.position + normal * knot.half_width * RADIUS);
            mesh.colors.push(knot.color);
        }
    }
    for ring in (1..knots.len()).map(|place| first + (place - 1) * SIDES) {
        for side in 0..SIDES {
            let [a, b] = [side, (side + 1) % SIDES].map(|side| (ring + side) as u32);
            let [c, d] = [a, b].map(|corner| corner + SIDES as u32);
            mesh.indices.extend([a, b, d, a, d, c]);
        }
    }
}

/// The same line through `count` knots.
pub fn resampled(knots: &[Knot], count: usize) -> Vec<Knot> {
    let knot = |number: usize| {
        let place = number as f32 / (count.max(2) - 1) as f32 * (knots.len() - 1) as f32;
        let from = knots[place as usize];
        let to = knots[(place as usize + 1).min(knots.len() - 1)];
        Knot {
            position: from.position.lerp(to.position, place.fract()),
            half_width: from.half_width.lerp(to.half_width, place.fract()),
            color: from.color.lerp(to.color, place.fract()),
        }
    };
    (0..count).map(knot).collect()
}

/// A colour of the same hue that is no brighter than white.
pub fn within_white(color: Vec3) -> Vec3 {
    color / color.max_element().max(1.0)
}
