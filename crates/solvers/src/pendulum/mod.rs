//! Pendulums driven by formula.
//!
//! Nothing is integrated: between two retunings a [`Wave`] is a function of time, so it reaches any moment at once
//! and does not drift. A retuning keeps each swing's phase, and whatever else would jump becomes a residual that
//! dies away.

mod residual;
mod swing;
mod wave;

pub use swing::{Swing, length_for, period_for};
pub use wave::{Apparatus, Bob, Pendulum, Wave};
