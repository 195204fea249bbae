use std::{net::SocketAddr, path::PathBuf};

use bevy::math::UVec2;

use crate::{
    failure::Failure,
    osc,
    record::options::size,
    scene::{Programme, playlist::BUILT_IN_NAME},
    show::{self, Screen, supervisor},
    ui,
};

#[derive(clap::Args)]
pub struct Arguments {
    /// A playlist file, the one that is built in, or a scene to show alone
    #[arg(default_value = BUILT_IN_NAME)]
    playlist: PathBuf,
    /// The monitor to fill, counted from 0
    #[arg(long, value_name = "N", default_value_t = 0)]
    monitor: usize,
    /// Play in a window of this size instead, to try a playlist out
    #[arg(long, value_name = "WxH", value_parser = size, conflicts_with = "monitor")]
    window: Option<UVec2>,
    /// Write how it is going to this file as JSON, once a second
    #[arg(long, value_name = "FILE")]
    heartbeat: Option<PathBuf>,
    /// Take OSC messages on this UDP port: from this machine alone, unless an address is given
    #[arg(long, value_name = "[ADDRESS:]PORT", value_parser = osc::address)]
    osc: Option<SocketAddr>,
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
    ui::check_screen()?;
    let Some(first) = arguments.player else {
        arguments.machine.check_adapter()?;
        return supervisor::run(arguments.heartbeat.as_deref());
    };
    arguments.machine.set_thread_count();
    super::on_stdin_closed(|| std::process::exit(0));
    let screen = arguments
        .window
        .map_or(Screen::Monitor(arguments.monitor), Screen::Window);
    show::play(
        programme,
        first,
        screen,
        arguments.osc.map(osc::Listener::open).transpose()?,
    )
}
