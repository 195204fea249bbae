use std::path::{Path, PathBuf};

use super::{SceneOptions, tell};
use crate::{
    failure::Failure,
    scene::{Programme, Refusal},
};

#[derive(clap::Args)]
pub struct Arguments {
    /// Scene files, presets or playlists
    #[arg(required = true, value_name = "SCENE")]
    scenes: Vec<PathBuf>,
    #[command(flatten)]
    options: SceneOptions,
}

pub fn run(arguments: Arguments) -> Result<(), Failure> {
    let mut refusals = Vec::new();
    for scene in &arguments.scenes {
        let outcome = match Programme::is_named_by(scene) {
            true if !arguments.options.overrides.is_empty() => Err(Failure::Input(format!(
                "{}: --set is for scenes; a playlist's entries have `set`",
                scene.display()
            ))),
            true => check_playlist(scene),
            false => arguments.options.open(scene).map(drop),
        };
        match outcome {
            Ok(()) => tell(format_args!("{}: ok", scene.display())),
            Err(failure) => refusals.push(failure.to_string()),
        }
    }
    if refusals.is_empty() {
        Ok(())
    } else {
        Err(Failure::Input(refusals.join("\n")))
    }
}

fn check_playlist(name: &Path) -> Result<(), Failure> {
    let programme = Programme::open(name)?;
    let mut unused: Vec<_> = programme.playlist.mappings.iter().enumerate().collect();
    let mut refusals = Vec::new();
    for index in 0..programme.playlist.entries.len() {
        match programme.load(index) {
            Ok(scene) => unused.retain(|(_, mapping)| !scene.mappings.contains(mapping)),
            Err(refusal) => refusals.push(refusal.0),
        }
    }
    for (index, _) in unused {
        tell(format_args!(
            "warning: {}: mappings.{index} fits none of the scenes",
            name.display()
        ));
    }
    if refusals.is_empty() {
        Ok(())
    } else {
        Err(Refusal::listing(refusals.into_iter()).into())
    }
}
