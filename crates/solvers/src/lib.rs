//! Kinetarium's physics, on plain arrays and with no engine in it. SI units, y up.
//!
//! A *tick* is one step of the caller's clock, which a solver divides into *substeps*. A *hand* is the user's grab. A
//! *driven* obstacle or pin is kinematic, and a *free* body is dynamic. Each module cites the source of its method.
//!
//! This crate serves the app alone and is not published: its items are `pub` only to cross the crate boundary.

pub mod assembly;
pub mod box_tree;
pub mod chain;
pub mod double_pendulum;
pub mod features;
pub mod field;
pub mod fluid;
pub mod geometry;
pub mod grid;
pub mod integrators;
mod lanes;
pub mod linkage;
pub mod obstacle;
pub mod pendulum;
pub mod random;
mod rigid_modes;
pub mod scratch;
pub mod spring_bone;
pub mod xpbd;

/// The golden angle in radians. Turning by it from each point to the next spreads any number of them evenly on a disc.
pub const GOLDEN_ANGLE: f32 = 2.399_963;
