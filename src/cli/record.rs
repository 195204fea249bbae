use std::path::PathBuf;

use super::{SceneOptions, machine::refuse_gpu_error, progress};
use crate::{
    failure::Failure,
    record::{Format, Job, Options, record},
};

#[derive(clap::Args)]
pub struct Arguments {
    /// A scene file or a preset
    scene: PathBuf,
    /// NAME.mp4, .webm, .gif, .mov or .svg; NAME.png for a still; or FOLDER/%04d.png for frames
    #[arg(short, long, allow_hyphen_values = true)]
    output: PathBuf,
    #[command(flatten)]
    recording: Options,
    /// For the window: print `DONE FRAMES` after each frame, and stop when standard input closes
    #[arg(long, hide = true)]
    supervised: bool,
    #[command(flatten)]
    options: SceneOptions,
}

pub fn run(arguments: Arguments) -> Result<(), Failure> {
    let scene = arguments.options.open(&arguments.scene)?.scene;
    refuse_gpu_error(scene.gpu_error())?;
    let format = Format::of(&arguments.output, arguments.recording.has_length())?;
    let job = Job {
        options: arguments.recording.or_piece(&scene.piece, &format),
        scene,
        output: arguments.output,
        format,
    };
    progress::follow(arguments.supervised, |observer| record(&job, observer))
}
