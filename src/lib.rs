//! Kinetarium makes, tunes and exhibits physics in motion. `docs/architecture.md` is the map.
//!
//! Imports point one way: `cli` → `show` → `ui` → `record` → `sound` → `view` → `sim` → `scene`.

// Bevy systems name all that they touch in their signatures.
#![allow(clippy::too_many_arguments, clippy::type_complexity)]

mod cli;
mod curve;
mod failure;
mod files;
mod osc;
mod record;
mod scene;
mod show;
mod sim;
mod sound;
mod ui;
mod view;

pub use cli::run;
