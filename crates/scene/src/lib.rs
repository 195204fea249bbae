//! Scenes: how they are read, checked, edited and saved, and in [`sim`] how they run.
//!
//! This crate serves the app and `bevy_kinetarium`. Its items are `pub` only to cross between our own crates.

mod edit;
mod load;
#[cfg(feature = "media")]
pub mod media;
mod moving;
mod patch;
mod path;
pub mod playlist;
pub mod presets;
mod programme;
mod read;
#[cfg(test)]
mod reference;
mod settings;
pub mod sim;
mod syntax;
#[cfg(test)]
mod tests;
mod typos;
pub mod validate;
mod write;

pub use edit::{Edit, references_of};
use kinetarium_core::problem;
pub use kinetarium_core::{
    kinds::Object,
    library::Library,
    problem::{Refusal, suggest},
    settings::{Color, Fields, FileName, Finding, Named, Path, Setting, Value, schema},
    text::{Encoding, read_text},
};
pub use load::{Origin, Source};
pub use moving::file_name_in;
pub use patch::patched;
pub use programme::Programme;
pub use read::name_fault;
pub use settings::*;
pub use write::{encode, write};
