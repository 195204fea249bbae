use std::path::PathBuf;

use super::{SceneOptions, tell};
use crate::failure::Failure;

#[derive(clap::Args)]
pub struct Arguments {
    /// Scene files or presets
    #[arg(required = true, value_name = "SCENE")]
    scenes: Vec<PathBuf>,
    #[command(flatten)]
    options: SceneOptions,
}

pub fn run(arguments: Arguments) -> Result<(), Failure> {
    let mut refusals = Vec::new();
    for scene in &arguments.scenes {
        match arguments.options.open(scene) {
            Ok(_) => tell(format_args!("{}: ok", scene.display())),
            Err(failure) => refusals.push(failure.to_string()),
        }
    }
    if refusals.is_empty() { Ok(()) } else { Err(Failure::Input(refusals.join("\n"))) }
}
