use std::path::PathBuf;

use bevy::math::UVec2;

use crate::{
    control::{self, Controls},
    failure::Failure,
    record::options::size,
    scene::{Programme, playlist::BUILT_IN_NAME},
    screens::Screens,
    show::{self, Outputs, supervisor},
    ui,
};

#[derive(clap::Args)]
pub struct Arguments {
    /// A playlist file, the one that is built in, or a scene to show alone
    #[arg(default_value = BUILT_IN_NAME)]
    playlist: PathBuf,
    /// The monitor to fill, counted from 0 [default: as calibrated, or else 0]
    #[arg(long, value_name = "N")]
    monitor: Option<usize>,
    /// Play in a window of this size instead, to try a playlist out
    #[arg(long, value_name = "WxH", value_parser = size, conflicts_with = "monitor")]
    window: Option<UVec2>,
    /// Keep the warps, masks and blends of the outputs in this file, in place of the machine's own
    #[arg(long, value_name = "FILE")]
    screens: Option<PathBuf>,
    /// Begin on the test grid, as Ctrl+Shift+C shows it
    #[arg(long)]
    calibrate: bool,
    /// Write how it is going to this file as JSON, once a second
    #[arg(long, value_name = "FILE")]
    heartbeat: Option<PathBuf>,
    #[command(flatten)]
    control: control::Options,
    #[command(flatten)]
    machine: super::MachineOptions,
    /// For the supervisor: be the player, from this entry on, and end when standard input closes
    #[arg(long, hide = true)]
    player: Option<usize>,
}

pub fn run(arguments: Arguments) -> Result<(), Failure> {
    let mut programme = Programme::open(&arguments.playlist)?;
    programme.backend = arguments.machine.backend;
    programme.quality = arguments.machine.quality;
    // A file that is named and missing is a mistake, unless it is about to be made.
    let must_exist = arguments.screens.is_some() && !arguments.calibrate;
    let file = arguments.screens.or_else(Screens::own_file);
    let saved = file.as_deref().filter(|file| must_exist || file.exists());
    let mut screens = saved.map(Screens::read).transpose()?.unwrap_or_default();
    screens.outputs[0].monitor = arguments.monitor.unwrap_or(screens.outputs[0].monitor);
    ui::check_screen()?;
    let Some(first) = arguments.player else {
        arguments.machine.check_adapter()?;
        return supervisor::run(arguments.heartbeat.as_deref());
    };
    arguments.machine.set_thread_count();
    super::on_stdin_closed(|| std::process::exit(0));
    let outputs = Outputs::new(screens, file, arguments.window);
    // A player that is started again does not bring the grid back.
    let calibrates = arguments.calibrate && first == 0;
    show::play(
        programme,
        first,
        outputs,
        calibrates,
        Controls::open(&arguments.control)?,
    )
}
