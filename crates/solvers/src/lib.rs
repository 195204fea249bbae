//! Kinetarium's physics, on plain arrays and with no engine in it. SI units, y up.
//!
//! This crate serves the app alone and is not published: its items are `pub` only to cross the crate boundary.

pub mod chain;
pub mod double_pendulum;
pub mod field;
pub mod fluid;
pub mod grid;
pub mod integrators;
mod lanes;
pub mod obstacle;
pub mod pendulum;
pub mod random;
pub mod scratch;
pub mod spring_bone;
pub mod xpbd;

/// The turn between a sunflower's seeds, in radians, which spreads any number of them evenly over a disc.
pub const GOLDEN_ANGLE: f32 = 2.399_963;
