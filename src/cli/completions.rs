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

/// Scenes complete to presets and to files. Bash offers files by itself; the scripts of other shells are patched to.
pub fn run(Arguments { shell }: Arguments) -> Result<(), Failure> {
    let names = presets::names().chain([BUILT_IN_NAME]).collect::<Vec<_>>();
    let mut command = with_presets(&super::Arguments::command(), &names, shell);
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "kinetarium", &mut script);
    let script = String::from_utf8_lossy(&script);
    let names = names.join(" ");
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
    let hides_subcommands =
        |argument: &Arg| shell == Shell::Zsh && argument.is_positional() && command.has_subcommands();
    let shown = command
        .get_arguments()
        .filter(|argument| !argument.is_hide_set() && !hides_subcommands(argument))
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
