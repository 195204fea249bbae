//! The fixed tick. State depends on the scene, the edits and the tick number, and on nothing else.

mod actor;
mod clock;
mod cues;
mod hash;
pub mod looping;
mod outline;
mod playback;
mod simulation;
#[cfg(test)]
mod tests;
pub mod trails;
pub mod wave;

pub use actor::{Point, warnings};
pub use outline::Outline;
pub use playback::{Playback, Shown};
pub use simulation::Simulation;
