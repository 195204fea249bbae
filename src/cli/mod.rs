//! The command line: one file for each command.

mod check;
mod completions;
mod export;
mod list;
mod machine;
mod new;
mod progress;
mod record;
mod show;
mod sim;
mod usage_errors;

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
    process::ExitCode,
};

use clap::{Args, Parser, Subcommand};
use machine::MachineOptions;

use crate::{
    control::{self, Controls},
    failure::{Failure, tell},
    scene::{Source, presets::PRESETS},
    ui,
};

/// Make, tune and exhibit physics in motion.
#[derive(Parser)]
#[command(name = "kinetarium", version, args_conflicts_with_subcommands = true)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// The scene file or preset to open in the window
    #[arg(default_value = PRESETS[0].name)]
    scene: PathBuf,
    #[command(flatten)]
    control: control::Options,
    #[command(flatten)]
    options: SceneOptions,
}

#[derive(Subcommand)]
enum Command {
    /// List the presets
    List,
    /// Write a preset, with its comments, as a file to edit
    New(new::Arguments),
    /// Check scenes and playlists for mistakes
    Check(check::Arguments),
    /// Simulate with no display, and print the result as JSON
    Sim(sim::Arguments),
    /// Render a video, frames or a still, with no display
    Record(record::Arguments),
    /// Bake the motion as glTF or USD, for Blender, game engines and the web
    Export(export::Arguments),
    /// Play a playlist full screen, unattended
    Show(show::Arguments),
    /// Print a script that completes commands, flags and presets in a shell
    Completions(completions::Arguments),
}

/// What every command that takes a scene also takes.
#[derive(Args)]
struct SceneOptions {
    /// Change a parameter, such as wave.amplitude_deg=30; the value is RON
    #[arg(long = "set", value_name = "PATH=VALUE")]
    overrides: Vec<String>,
    #[command(flatten)]
    machine: MachineOptions,
}

impl SceneOptions {
    fn open(&self, scene: &Path) -> Result<Source, Failure> {
        self.apply(Source::open(scene)?)
    }

    /// Applies these options to a scene, and prints its warnings.
    fn apply(&self, source: Source) -> Result<Source, Failure> {
        self.machine.set_thread_count();
        let quality = self.machine.quality.map(|quality| format!("scene.quality={quality}"));
        let overrides: Vec<String> = self.overrides.iter().cloned().chain(quality).collect();
        let mut source = source.with_overrides(&overrides)?;
        if let Some(backend) = self.machine.backend {
            source.scene.set_backend(backend);
        }
        for line in source.locate(&crate::scene::validate::warnings(&source.scene)) {
            tell(format_args!("warning: {line}"));
        }
        Ok(source)
    }
}

/// Runs the command that the process was started with.
pub fn run() -> ExitCode {
    let arguments =
        Arguments::try_parse().map_err(|error| usage_errors::explain(&error).unwrap_or_else(|| error.exit()));
    match arguments.map_err(Failure::Input).and_then(dispatch) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            tell(&failure);
            failure.exit_status().into()
        }
    }
}

fn dispatch(arguments: Arguments) -> Result<(), Failure> {
    match arguments.command {
        None => open_window(&arguments),
        Some(Command::List) => list::run(),
        Some(Command::New(arguments)) => new::run(arguments),
        Some(Command::Check(arguments)) => check::run(arguments),
        Some(Command::Sim(arguments)) => sim::run(arguments),
        Some(Command::Record(arguments)) => record::run(arguments),
        Some(Command::Export(arguments)) => export::run(arguments),
        Some(Command::Show(arguments)) => show::run(arguments),
        Some(Command::Completions(arguments)) => completions::run(arguments),
    }
}

fn open_window(arguments: &Arguments) -> Result<(), Failure> {
    let opened = Source::open(&arguments.scene)?;
    let scene = arguments.options.apply(opened.clone())?.scene;
    arguments.options.machine.check_adapter()?;
    ui::open_window(opened, scene, Controls::open(&arguments.control)?)
}

/// Calls `then` when standard input closes, which is how the process that started this one ends it.
fn on_stdin_closed(then: impl FnOnce() + Send + 'static) {
    std::thread::spawn(|| {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        then();
    });
}

/// Writes a command's result to standard output. A closed pipe, as with `| head`, is no failure.
fn print(result: &str) -> Result<(), Failure> {
    match writeln!(io::stdout(), "{result}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::System(format!("cannot print: {error}")))
        }
        _ => Ok(()),
    }
}
