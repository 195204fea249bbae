//! What the solver's four dyes mean: the optical depth of a metre for red, green and blue, and one over the clarity.
//!
//! By the Beer–Lambert law these grow in proportion to the concentration, so they mix as real dyes do.

use kinetarium_solvers::fluid::Dye;

use super::Fluid;
use crate::prelude::*;

pub const CLARITY: Limits = range(0.0001, 1000.0).slider(0.005, 3.0).log().unit("m");
/// No colour lets less of any light through, in a depth of one clarity.
const MIN_TRANSMITTANCE: f32 = 0.002;

pub fn of_color(color: Color, clarity: f64) -> Dye {
    let light = color.linear();
    let transmittance = Vec3::new(light.red, light.green, light.blue).max(Vec3::splat(MIN_TRANSMITTANCE));
    (-transmittance.map(f32::ln)).extend(1.0) / clarity as f32
}

/// The dye of a block or a spout of `liquid`.
pub fn of_source(color: Option<Color>, clarity: Option<f64>, liquid: &Fluid) -> Dye {
    let clarity = clarity.map(|own| own.min(liquid.clarity));
    match (color, clarity) {
        (None, None) => Dye::ZERO,
        _ => of_color(color.unwrap_or(liquid.color), clarity.unwrap_or(liquid.clarity)),
    }
}

/// From 0 to 1: how far a dye covers the colour of a liquid whose own is `plain`.
#[cfg(feature = "render")]
pub fn cover(dye: Dye, plain: Dye) -> f32 {
    (dye.w / plain.w).min(1.0)
}

/// The linear colour of a dye.
#[cfg(feature = "render")]
pub fn color(dye: Dye) -> Vec3 {
    (-dye.truncate() / dye.w.max(f32::MIN_POSITIVE)).exp()
}
