use std::path::PathBuf;

use crate::{
    failure::Failure,
    files,
    scene::{playlist, presets, suggest},
};

#[derive(clap::Args)]
pub struct Arguments {
    /// One of the presets that `list` shows, or `tour` for a playlist
    preset: String,
    /// The scene file to write
    file: PathBuf,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
}

pub fn run(Arguments { preset, file, force }: Arguments) -> Result<(), Failure> {
    let missing = || {
        Failure::Input(format!(
            "there is no preset `{preset}`; {}",
            suggest(&preset, presets::names())
        ))
    };
    let text = presets::find(&preset)
        .map(|preset| preset.text)
        .or((preset == playlist::BUILT_IN_NAME).then_some(playlist::BUILT_IN))
        .ok_or_else(missing)?;
    files::check_overwrite(&file, force)?;
    files::write_whole(&file, text.as_bytes())?;
    super::tell(format_args!("wrote {}", file.display()));
    Ok(())
}
