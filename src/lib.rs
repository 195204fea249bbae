//! Kinetarium makes, tunes and exhibits physics in motion. `docs/architecture.md` is the map.
//!
//! Imports point one way: `cli` → `show` → `ui` → `export` → `record` → `control`, `screens` → `sound` → `view` → the crates.

mod cli;
mod control;
mod export;
mod failure;
mod files;

mod record;
mod screens;
mod show;
mod signals;
mod sound;
mod ui;
mod view;

pub use cli::run;
use kinetarium_scene::{self as scene, sim};
