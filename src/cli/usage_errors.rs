//! Explains usage errors that clap would misreport. The first argument is a command or a scene, so clap takes a
//! misspelt command for a scene and blames the next argument.

use std::path::Path;

use clap::{CommandFactory, error::ContextKind};

use super::Arguments;
use crate::scene::{presets, suggest};

/// The cause of `error`, where the parser's own message would miss it.
pub fn explain(error: &clap::Error) -> Option<String> {
    if !error.use_stderr() {
        return None;
    }
    let mut parser = Arguments::command();
    // Building adds the `help` subcommand.
    parser.build();
    let commands: Vec<&str> = parser.get_subcommands().map(clap::Command::get_name).collect();
    let words: Vec<String> = std::env::args_os()
        .skip(1)
        .map(|word| word.to_string_lossy().into())
        .collect();
    let first = words.first().filter(|first| !commands.contains(&first.as_str()))?;
    let is_scene = Path::new(first).is_file() || presets::find(first).is_some();
    if !is_scene && !first.starts_with('-') {
        return Some(format!(
            "there is no command, file or preset `{first}`; {}",
            suggest(first, commands)
        ));
    }
    error.get(ContextKind::InvalidSubcommand)?;
    Some(match words.iter().find(|word| commands.contains(&word.as_str())) {
        Some(command) => format!("the command comes first, as in `kinetarium {command} ...`"),
        None => "the window opens one scene at a time; put a name that has spaces in quotes".into(),
    })
}
