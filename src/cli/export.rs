use std::path::PathBuf;

use super::{SceneOptions, machine::refuse_gpu_error, progress};
use crate::{
    export::{Job, Options, export},
    failure::Failure,
    files,
    scene::Looping,
};

#[derive(clap::Args)]
pub struct Arguments {
    /// A scene file or a preset
    scene: PathBuf,
    /// NAME.glb or NAME.usda; or NAME.vrm for a copy of an avatar with its tuned springs
    #[arg(short, long, allow_hyphen_values = true)]
    output: PathBuf,
    #[command(flatten)]
    export: Options,
    /// For the window: print `DONE FRAMES` after each frame, and stop when standard input closes
    #[arg(long, hide = true)]
    supervised: bool,
    #[command(flatten)]
    options: SceneOptions,
}

pub fn run(arguments: Arguments) -> Result<(), Failure> {
    let scene = arguments.options.open(&arguments.scene)?.scene;
    refuse_gpu_error(scene.gpu_error())?;
    let mut options = arguments.export;
    if options.seconds.is_none() && !options.one_loop && files::extension(&arguments.output) != "vrm" {
        options.one_loop = scene.piece.looping == Looping::Exact;
        options.seconds = scene.piece.seconds.filter(|_| !options.one_loop);
    }
    let job = Job {
        scene,
        output: arguments.output,
        options,
    };
    progress::follow(arguments.supervised, |observer| export(&job, observer))
}
