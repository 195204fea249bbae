//! Renders a scene frame by frame, whatever the machine's speed, to a video or to pictures.

mod offscreen;
mod output;
mod video;

use std::{path::PathBuf, sync::mpsc, thread, time::Instant};

use bevy::math::UVec2;
use offscreen::Offscreen;
use output::Sink;
pub use output::{Format, save_png};

use crate::{
    failure::Failure,
    scene::{Refusal, Scene},
    sim::looping,
};

pub struct Job {
    pub scene: Scene,
    pub output: PathBuf,
    pub size: UVec2,
    pub fps: f64,
    pub start: f64,
    pub length: Option<Length>,
    pub force: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Length {
    Seconds(f64),
    Loop,
}

/// Whoever waits for a recording.
pub trait Watcher {
    fn progress(&mut self, done: u64, frames: u64);
    fn notice(&mut self, message: &str);
    fn wants_to_stop(&self) -> bool;
}

/// The moments that the frames show.
#[derive(Debug, PartialEq)]
struct Timing {
    start: f64,
    frames: u64,
    /// Frames in a second of the scene.
    rate: f64,
}

impl Timing {
    fn of(job: &Job, format: &Format) -> Result<Self, Failure> {
        let frames = |seconds: f64| ((seconds * job.fps).round() as u64).max(1);
        match (format, job.length) {
            (Format::Still, None) => Ok(Self { start: job.start, frames: 1, rate: job.fps }),
            (Format::Still, Some(_)) => Err(Failure::Input(
                "a plain .png is one still at --start; for frames, name the output like frames/%04d.png".into(),
            )),
            (_, None) => Err(Failure::Input("say how long to record, with --seconds or --loop".into())),
            (_, Some(Length::Seconds(seconds))) => {
                Ok(Self { start: job.start, frames: frames(seconds), rate: job.fps })
            }
            (_, Some(Length::Loop)) => {
                let looping::Loop { start, seconds } = looping::find(&job.scene, job.start).map_err(|reasons| {
                    let reasons = Refusal::listing(reasons.into_iter().map(|reason| format!("  {reason}")));
                    Failure::Input(format!(
                        "this scene would not loop; change it, or record it with --seconds:\n{reasons}"
                    ))
                })?;
                // A loop that is no whole number of frames is stretched, by less than half of one, so that it closes.
                Ok(Self { start, frames: frames(seconds), rate: frames(seconds) as f64 / seconds })
            }
        }
    }
}

/// Records `job`, and says what was written.
pub fn record(job: Job, watcher: &mut dyn Watcher) -> Result<String, Failure> {
    let format = Format::of(&job.output)?;
    let timing = Timing::of(&job, &format)?;
    let mut sink = Sink::open(&job, format, timing.frames)?;
    let mut offscreen = Offscreen::new(job.scene, job.size)?;

    let (began, before) = (Instant::now(), offscreen.time_spent());
    let written = thread::scope(|scope| {
        // One frame is encoded while the next is drawn.
        let (frames, queue) = mpsc::sync_channel::<Vec<u8>>(1);
        let sink = &mut sink;
        let encoder =
            scope.spawn(move || queue.iter().try_fold(0, |done, pixels| sink.write(done, &pixels).map(|()| done + 1)));
        for frame in 0..timing.frames {
            watcher.progress(frame, timing.frames);
            let time = |frame: u64| timing.start + frame as f64 / timing.rate;
            while !watcher.wants_to_stop() && !offscreen.advance_to(time(frame)) {}
            offscreen.take_notices().iter().for_each(|notice| watcher.notice(notice));
            if watcher.wants_to_stop()
                || frames.send(offscreen.render((frame + 1 < timing.frames).then(|| time(frame + 1)))?).is_err()
            {
                break;
            }
        }
        drop(frames);
        encoder.join().unwrap_or_else(|_| Err(Failure::System("the encoder stopped".into())))
    })?;
    watcher.progress(written, timing.frames);
    let ([simulating, preparing], frames) = (offscreen.time_spent(), written.max(1) as u32);
    bevy::log::info!(
        target: "timing",
        "a frame took {:.2?}: {:.2?} in the solvers, and {:.2?} making what is drawn",
        began.elapsed() / frames,
        (simulating - before[0]) / frames,
        (preparing - before[1]) / frames,
    );
    sink.close(written, timing.frames)
}
