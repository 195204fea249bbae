use std::path::{Path, PathBuf};

use super::{SceneOptions, tell};
use crate::{failure::Failure, scene::playlist::Programme};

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
        match if Programme::is_named_by(scene) {
            check_playlist(scene)
        } else {
            arguments.options.open(scene).map(drop)
        } {
            Ok(()) => tell(format_args!("{}: ok", scene.display())),
            Err(failure) => refusals.push(failure.to_string()),
        }
    }
    if refusals.is_empty() { Ok(()) } else { Err(Failure::Input(refusals.join("\n"))) }
}

fn check_playlist(name: &Path) -> Result<(), Failure> {
    let programme = Programme::open(name)?;
    let refusals = programme.playlist.entries.iter().enumerate().filter_map(|(index, entry)| {
        programme.load(entry).err().map(|refusal| format!("{}: entry {index}: {refusal}", name.display()))
    });
    Some(refusals.collect::<Vec<String>>().join("\n"))
        .filter(|all| !all.is_empty())
        .map_or(Ok(()), |all| Err(Failure::Input(all)))
}
