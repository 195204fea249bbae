//! Scenes: their settings, and how they are read, checked, edited and saved.

mod color;
pub mod declare;
mod edit;
pub mod library;
pub mod limits;
mod load;
mod patch;
mod path;
pub mod playlist;
pub mod presets;
mod problem;
mod programme;
mod read;
#[cfg(test)]
mod reference;
pub mod schema;
mod settings;
mod syntax;
#[cfg(test)]
mod tests;
mod text;
mod typos;
pub mod validate;
pub mod value;
mod write;

pub use color::Color;
pub use edit::Edit;
pub use load::{Origin, Source};
pub use patch::patched;
pub use path::Path;
pub use problem::{Refusal, suggest};
pub use programme::Programme;
pub use read::name_fault;
pub use settings::*;
pub use text::{Encoding, read_text};
pub use validate::Finding;
pub use write::write;
