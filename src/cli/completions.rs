use clap::{Command, CommandFactory, builder::PossibleValuesParser};
use clap_complete::Shell;

use crate::{
    failure::Failure,
    scene::{playlist::BUILT_IN_NAME, presets},
};

#[derive(clap::Args)]
pub struct Arguments {
    /// The shell to write them for
    shell: Shell,
}

pub fn run(Arguments { shell }: Arguments) -> Result<(), Failure> {
    let names = presets::names().chain([BUILT_IN_NAME]).collect::<Vec<_>>();
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut offering(super::Arguments::command(), &names), "kinetarium", &mut script);
    let (script, names) = (String::from_utf8_lossy(&script), names.join(" "));
    super::print(&match shell {
        // A scene is a preset or a file. Bash falls back on files by itself.
        Shell::Zsh => script.replace(&format!(":({names})'"), &format!(":{{compadd {names}; _files}}'")),
        // The generator leaves out the values of positional arguments here.
        Shell::Fish => format!("{script}complete -c kinetarium -a '{names}'"),
        _ => script.into(),
    })
}

/// The command with presets as the values of its scenes, and without the flags that only the app itself passes.
fn offering(command: Command, names: &[&'static str]) -> Command {
    let shown = command.get_arguments().filter(|argument| !argument.is_hide_set()).map(|argument| {
        let is_scene = matches!(argument.get_id().as_str(), "scene" | "scenes" | "preset" | "playlist");
        let argument = argument.clone().group(clap::builder::Resettable::Reset);
        if is_scene { argument.value_parser(PossibleValuesParser::new(names)) } else { argument }
    });
    let subcommands = command.get_subcommands().map(|subcommand| offering(subcommand.clone(), names));
    let bare = Command::new(&*command.get_name().to_owned().leak());
    bare.about(command.get_about().cloned().unwrap_or_default()).args(shown).subcommands(subcommands)
}
