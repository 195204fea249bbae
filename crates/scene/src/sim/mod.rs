//! Runs a scene: its cues, its history, and the host that ticks the plugins in a `World` of their own.

mod cues;
mod director;
mod frame;
pub mod history;
pub mod looping;
mod mirror;
mod modulation;
pub mod moments;
pub mod motion;
pub mod notes;
mod outline;
mod pick;
mod playback;
mod points;
mod readings;
mod scene_world;
mod simulation;
#[cfg(test)]
mod tests;
mod worker;

pub use director::{Director, SceneHost};
pub use mirror::Mirror;
pub use outline::Outline;
pub use pick::Aim;
pub use playback::{Ear, PATIENCE, Playback, Watched};
pub use points::PointName;
pub use readings::Readings;
pub use simulation::{Simulation, Snapshot};
