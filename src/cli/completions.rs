use clap::{
    Arg, Command, CommandFactory,
    builder::{PossibleValuesParser, Resettable},
};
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

/// A scene is a preset or a file. Bash falls back on files by itself, and the others are told to.
pub fn run(Arguments { shell }: Arguments) -> Result<(), Failure> {
    let names = presets::names().chain([BUILT_IN_NAME]).collect::<Vec<_>>();
    let (mut command, mut script) = (with_presets(&super::Arguments::command(), &names, shell), Vec::new());
    clap_complete::generate(shell, &mut command, "kinetarium", &mut script);
    let (script, names) = (String::from_utf8_lossy(&script), names.join(" "));
    super::print(&match shell {
        Shell::Zsh => script
            .replace(&format!(":({names})'"), &format!(":{{compadd {names}; _files}}'"))
            .replace(
                ":: :_kinetarium_commands",
                &format!(":: :{{_kinetarium_commands; compadd {names}; _files}}"),
            ),
        // The generator leaves out the values of positional arguments here.
        Shell::Fish => format!("{script}complete -c kinetarium -a '{names}'"),
        _ => script.into(),
    })
}

/// The command with presets as the values of its scenes, and without the flags that only the app itself passes.
fn with_presets(command: &Command, names: &[&'static str], shell: Shell) -> Command {
    // Zsh would take a subcommand for the window's scene.
    let is_in_the_way = |own: &Arg| shell == Shell::Zsh && own.is_positional() && command.has_subcommands();
    let shown = command
        .get_arguments()
        .filter(|own| !own.is_hide_set() && !is_in_the_way(own))
        .map(|argument| {
            let is_scene = matches!(argument.get_id().as_str(), "scene" | "scenes" | "preset" | "playlist");
            let argument = argument.clone().group(Resettable::Reset);
            if is_scene {
                argument.value_parser(PossibleValuesParser::new(names))
            } else {
                argument
            }
        });
    let subcommands = command
        .get_subcommands()
        .map(|subcommand| with_presets(subcommand, names, shell));
    let bare = Command::new(&*command.get_name().to_owned().leak());
    bare.about(command.get_about().cloned().unwrap_or_default())
        .args(shown)
        .subcommands(subcommands)
}
