//! The fixed tick. State depends on the scene, the edits and the tick number, and on nothing else.

mod actor;
mod anchors;
mod clock;
mod cues;
mod deformables;
mod energy;
mod hash;
pub mod history;
pub mod looping;
mod modulation;
pub mod notes;
pub mod objects;
mod outline;
mod pick;
mod playback;
mod rigid;
mod simulation;
#[cfg(test)]
mod tests;
pub mod trails;
mod world;

pub use actor::{Metrics, Point};
pub use objects::warnings;
pub use outline::Outline;
pub use pick::Aim;
pub use playback::{Ear, PATIENCE, Playback, Shown};
pub use simulation::Simulation;
