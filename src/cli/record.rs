use std::{
    io::{self, IsTerminal},
    path::PathBuf,
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::{Duration, Instant},
};

use bevy::math::UVec2;
use indicatif::{ProgressBar, ProgressStyle};

use super::{SceneOptions, number_in, seconds, tell};
use crate::{
    failure::Failure,
    record::{Job, Length, Watcher, record},
};

/// Where there is no terminal for a bar, progress is a line this often.
const LINE_INTERVAL: Duration = Duration::from_secs(10);

static STOP: AtomicBool = AtomicBool::new(false);

#[derive(clap::Args)]
pub struct Arguments {
    /// A scene file or a preset
    scene: PathBuf,
    /// NAME.mp4, NAME.png for a still, or FOLDER/%04d.png for frames
    #[arg(short, long, allow_hyphen_values = true)]
    output: PathBuf,
    /// How long to record
    #[arg(long, value_name = "S", value_parser = |text: &str| number_in(text, 0.001, 1e6), allow_negative_numbers = true)]
    seconds: Option<f64>,
    /// Record exactly one loop, with its trails already drawn
    #[arg(long = "loop", conflicts_with = "seconds")]
    one_loop: bool,
    /// The time of the first frame
    #[arg(long, value_name = "T", default_value_t = 0.0, value_parser = seconds, allow_negative_numbers = true)]
    start: f64,
    /// The size in pixels
    #[arg(long, value_name = "WxH", default_value = "1920x1080", value_parser = size)]
    size: UVec2,
    /// Frames a second
    #[arg(long, value_name = "N", default_value_t = 60.0, value_parser = |text: &str| number_in(text, 0.01, 1000.0))]
    fps: f64,
    /// Replace the output if it exists
    #[arg(long)]
    force: bool,
    /// For the window: print `DONE FRAMES` after each frame, and stop when standard input closes
    #[arg(long, hide = true)]
    supervised: bool,
    #[command(flatten)]
    options: SceneOptions,
}

fn size(text: &str) -> Result<UVec2, String> {
    let side = |text: &str| text.trim().parse().ok().filter(|side| (16..=16_384).contains(side));
    let sides =
        text.split_once(['x', 'X', '×']).and_then(|(width, height)| Some(UVec2::new(side(width)?, side(height)?)));
    sides.ok_or_else(|| "expected WIDTHxHEIGHT, such as 1920x1080, each from 16 to 16384".into())
}

pub fn run(arguments: Arguments) -> Result<(), Failure> {
    let job = Job {
        scene: arguments.options.open(&arguments.scene)?.scene,
        output: arguments.output,
        size: arguments.size,
        fps: arguments.fps,
        start: arguments.start,
        length: arguments.seconds.map(Length::Seconds).or(arguments.one_loop.then_some(Length::Loop)),
        force: arguments.force,
    };
    // Without the handler, Ctrl-C still stops the recording; it only loses the frames so far.
    let _ = ctrlc::set_handler(|| STOP.store(true, Ordering::Relaxed));
    let mut progress = if arguments.supervised {
        thread::spawn(|| {
            let _ = io::copy(&mut io::stdin(), &mut io::sink());
            STOP.store(true, Ordering::Relaxed);
        });
        Progress::Supervised
    } else if io::stderr().is_terminal() {
        let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} frames, {eta} left");
        Progress::Bar(ProgressBar::no_length().with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar())))
    } else {
        Progress::Lines(Instant::now())
    };
    let outcome = record(job, &mut progress);
    if let Progress::Bar(bar) = progress {
        bar.finish_and_clear();
    }
    outcome.map(tell)
}

enum Progress {
    Bar(ProgressBar),
    /// With the time of the latest.
    Lines(Instant),
    Supervised,
}

impl Watcher for Progress {
    fn progress(&mut self, done: u64, frames: u64) {
        match self {
            Self::Bar(bar) => {
                bar.set_length(frames);
                bar.set_position(done);
            }
            Self::Lines(latest) if latest.elapsed() > LINE_INTERVAL => {
                tell(format_args!("{done}/{frames} frames"));
                *latest = Instant::now();
            }
            Self::Lines(_) => {}
            Self::Supervised => drop(super::print(&format!("{done} {frames}"))),
        }
    }

    fn notice(&mut self, message: &str) {
        let warn = || tell(format_args!("warning: {message}"));
        if let Self::Bar(bar) = self { bar.suspend(warn) } else { warn() }
    }

    fn wants_to_stop(&self) -> bool {
        STOP.load(Ordering::Relaxed)
    }
}
