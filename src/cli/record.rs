use std::{
    io::{self, IsTerminal},
    path::PathBuf,
    sync::atomic::{AtomicBool, Ordering},
    time::{Duration, Instant},
};

use indicatif::{ProgressBar, ProgressStyle};

use super::{SceneOptions, machine::refuse_gpu_error, tell};
use crate::{
    failure::Failure,
    record::{Job, Observer, Options, record},
};

/// Where there is no terminal for a bar, progress is a line this often.
const LINE_INTERVAL: Duration = Duration::from_secs(10);

static STOP: AtomicBool = AtomicBool::new(false);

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
    let job = Job {
        scene,
        output: arguments.output,
        options: arguments.recording,
    };
    // Without the handler, Ctrl-C still stops the recording; it only loses the frames so far.
    let _ = ctrlc::set_handler(|| STOP.store(true, Ordering::Relaxed));
    let mut progress = if arguments.supervised {
        super::on_stdin_closed(|| STOP.store(true, Ordering::Relaxed));
        Progress::Supervised
    } else if io::stderr().is_terminal() {
        let style = ProgressStyle::with_template("{wide_bar} {pos}/{len}, {eta} left");
        Progress::Bar(ProgressBar::no_length().with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar())))
    } else {
        Progress::Lines(Instant::now())
    };
    let outcome = record(&job, &mut progress);
    if let Progress::Bar(bar) = progress {
        bar.finish_and_clear();
    }
    outcome.map(tell)
}

enum Progress {
    Bar(ProgressBar),
    /// Holds the time when the last line was printed.
    Lines(Instant),
    Supervised,
}

impl Observer for Progress {
    fn progress(&mut self, done: u64, frames: u64) {
        match self {
            Self::Bar(bar) => {
                bar.set_length(frames);
                bar.set_position(done);
            }
            Self::Lines(latest) if latest.elapsed() > LINE_INTERVAL => {
                tell(format_args!("{done} of {frames}"));
                *latest = Instant::now();
            }
            Self::Lines(_) => {}
            Self::Supervised => {
                let _ = super::print(&format!("{done} {frames}"));
            }
        }
    }

    fn notice(&mut self, message: &str) {
        let warn = || tell(format_args!("warning: {message}"));
        if let Self::Bar(bar) = self {
            bar.suspend(warn)
        } else {
            warn()
        }
    }

    fn is_cancelled(&self) -> bool {
        STOP.load(Ordering::Relaxed)
    }
}
