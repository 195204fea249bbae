//! Renders a scene, whatever the machine's speed, to a video, to pictures or to lines.

mod codec;
mod composite;
mod exposure;
mod ffmpeg;
mod frames;
mod lines;
mod offscreen;
pub mod options;
mod output;
mod soundtrack;
mod video;

use std::{io::Write, ops::Range, path::PathBuf};

pub use codec::Container;
pub use options::Options;
pub use output::{Format, save_png};

use crate::{
    failure::Failure,
    files::{self, AtomicFile},
    scene::{Refusal, Scene},
    sim::looping,
};

pub struct Job {
    pub scene: Scene,
    pub output: PathBuf,
    pub format: Format,
    pub options: Options,
}

/// Receives a recording's progress and warnings, and can cancel it.
pub trait Observer {
    fn progress(&mut self, done: u64, total: u64);
    fn notice(&mut self, message: &str);
    fn is_cancelled(&self) -> bool;
}

/// Maps frame numbers to the scene's time.
struct Timing {
    /// The time of frame 0.
    start: f64,
    /// The frames to write.
    frames: Range<u64>,
    /// The number of extra frames that are rendered for a cross-fade.
    faded: u64,
    /// Frames per second of the scene's time.
    rate: f64,
}

impl Timing {
    fn of(
        Job {
            scene, options, format, ..
        }: &Job,
        observer: &dyn Observer,
    ) -> Result<Self, Failure> {
        let count = |seconds: f64| ((seconds * options.fps).round() as u64).max(1);
        let refuse = |message: &str| Err(Failure::Input(message.into()));
        let is_still = *format == Format::Still && !options.exposure;
        let (start, total, rate) = match (is_still, options.seconds, options.one_loop) {
            (true, None, false) => (options.start, 1, options.fps),
            (true, ..) => {
                return refuse(
                    "a plain .png is one still at --start; name it like frames/%04d.png for frames, or pass --exposure for a long exposure",
                );
            }
            (_, None, false) if matches!(format, Format::Frames(_)) => {
                return refuse(
                    "the %d in this name numbers the frames of a film; say how long to record, with --seconds or --loop",
                );
            }
            (_, None, false) => return refuse("say how long to record, with --seconds or --loop"),
            (_, Some(seconds), _) => (options.start, count(seconds), options.fps),
            (_, None, true) => {
                let looping::Loop { start, seconds } = find_loop(scene, options.start, observer)?;
                // A loop that is no whole number of frames is stretched, by less than half of one, so that it closes.
                (start, count(seconds), count(seconds) as f64 / seconds)
            }
        };
        let frames = options
            .frames
            .clone()
            .map_or(0..total, |range| range.start..range.end.min(total));
        let faded = options.crossfade.map_or(0, count);
        if frames.is_empty() {
            return refuse(&format!("--frames starts past the end: the frames are 0..{total}"));
        }
        if faded > 0 && options.frames.is_some() {
            return refuse(
                "this piece loops by a cross-fade, which --frames cannot make; give --seconds to record it without one",
            );
        }
        if faded > total {
            return refuse("--crossfade cannot be longer than --seconds");
        }
        Ok(Self {
            start,
            frames,
            faded,
            rate,
        })
    }

    fn time(&self, frame: u64) -> f64 {
        self.start + frame as f64 / self.rate
    }
}

pub fn find_loop(scene: &Scene, start: f64, observer: &dyn Observer) -> Result<looping::Loop, Failure> {
    looping::find(scene, start, &|| observer.is_cancelled()).map_err(|reasons| {
        if observer.is_cancelled() {
            return cancelled();
        }
        let reasons = Refusal::listing(reasons.into_iter().map(|reason| format!("  {reason}")));
        Failure::Input(format!(
            "this scene would not loop; change it, or give --seconds, and for a recording --crossfade:\n{reasons}"
        ))
    })
}

/// Records `job`, and returns a message that says what was written.
pub fn record(job: &Job, observer: &mut dyn Observer) -> Result<String, Failure> {
    let format = &job.format;
    let options = &job.options;
    format.check_options(options)?;
    let timing = Timing::of(job, observer)?;
    if *format != Format::Svg && !options.exposure {
        return frames::record(job, &timing, observer);
    }
    files::check_overwrite(&job.output, options.force)?;
    let file = AtomicFile::new(&job.output)?;
    let drawing = lines::trace(job, &timing, observer)?;
    if *format == Format::Svg {
        let svg = drawing.to_svg(&job.scene.title, options.size(), options.transparent);
        file.as_file()
            .write_all(svg.as_bytes())
            .map_err(|error| Failure::writing(&job.output, error))?;
    } else {
        exposure::write(job, &drawing, &file, observer)?;
    }
    files::keep(file, &job.output, true)?;
    Ok(format!(
        "wrote {}, {} trails",
        job.output.display(),
        drawing.lines.len()
    ))
}

fn cancelled() -> Failure {
    Failure::System("stopped before there was anything to keep".into())
}
