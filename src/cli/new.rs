use std::path::PathBuf;

use crate::{
    failure::Failure,
    files,
    scene::{presets, suggest},
};

#[derive(clap::Args)]
pub struct Arguments {
    /// One of the presets that `list` shows
    preset: String,
    /// The scene file to write
    file: PathBuf,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
}

pub fn run(Arguments { preset, file, force }: Arguments) -> Result<(), Failure> {
    let missing = || Failure::Input(format!("there is no preset `{preset}`; {}", suggest(&preset, presets::names())));
    let text = presets::find(&preset).ok_or_else(missing)?.text;
    files::refuse_existing(&file, force)?;
    files::write_whole(&file, text.as_bytes())?;
    super::tell(format_args!("wrote {}", file.display()));
    Ok(())
}
