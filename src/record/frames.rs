//! Pictures one after another.

use std::{
    fs::File,
    io::{Read, Seek, Write},
    sync::mpsc,
    thread,
    time::Instant,
};

use bevy::math::UVec2;
use image::{RgbaImage, imageops};

use super::{
    Format, Job, Options, Timing, Watcher,
    darkroom::{self, Plate},
    offscreen::Offscreen,
    output::Sink,
    soundtrack,
};
use crate::{
    failure::Failure,
    scene::Mark,
    view::branding::{Stamp, stamps},
};

/// The share of a frame's time that motion blur covers.
const SHUTTER: f64 = 0.5;

struct Shoot<'a> {
    offscreen: Offscreen,
    options: &'a Options,
    timing: &'a Timing,
    /// The top left corner and the size of the tile.
    window: (UVec2, UVec2),
    /// The frames that a cross-fade ends in, kept on disk until then.
    opening: Option<File>,
    branding: (Vec<Mark>, Vec<Stamp>),
}

pub fn record(job: &Job, format: Format, timing: &Timing, watcher: &mut dyn Watcher) -> Result<String, Failure> {
    let (options, has_sound) = (&job.options, job.scene.has_sound() && format.takes_sound());
    let mut sink = Sink::open(job, format, timing)?;
    let offscreen = Offscreen::new(job.scene.clone(), options)?;
    let opening = (timing.faded > 0)
        .then(tempfile::tempfile)
        .transpose()
        .map_err(in_temporary)?;
    let mut shoot = Shoot {
        offscreen,
        options,
        timing,
        window: options.window()?,
        opening,
        branding: Default::default(),
    };
    if has_sound {
        // What rings on into the first frame is heard too.
        let tail = job.scene.notes.iter().map(|notes| notes.seconds).fold(0.0, f64::max);
        shoot.run_to(timing.time(timing.frames.start) - tail, watcher);
        shoot.offscreen.listen();
    }

    let (count, began, before) = (
        timing.frames.end - timing.frames.start,
        Instant::now(),
        shoot.offscreen.time_spent(),
    );
    let written = thread::scope(|scope| {
        // One frame is encoded while the next is drawn.
        let (frames, queue) = mpsc::sync_channel::<(u64, RgbaImage)>(1);
        let sink = &mut sink;
        let encoder = scope.spawn(move || {
            queue.iter().try_fold(0, |done, (frame, picture)| {
                sink.write(frame, &picture).map(|()| done + 1)
            })
        });
        for frame in timing.frames.start..timing.frames.end + timing.faded {
            watcher.progress(frame - timing.frames.start, count + timing.faded);
            let Some(picture) = shoot.expose(frame, watcher)? else {
                break;
            };
            if let Some(picture) = shoot.fade(frame, picture).map_err(in_temporary)?
                && frames.send((frame - timing.faded, shoot.finish(picture))).is_err()
            {
                break;
            }
        }
        drop(frames);
        encoder
            .join()
            .unwrap_or_else(|_| Err(Failure::System("the encoder stopped".into())))
    })?;
    watcher.progress(written + timing.faded, count + timing.faded);
    let ([simulating, preparing], frames) = (shoot.offscreen.time_spent(), written.max(1) as u32);
    bevy::log::info!(
        target: "timing",
        "a frame took {:.2?}: {:.2?} in the solvers, and {:.2?} making what is drawn",
        began.elapsed() / frames,
        (simulating - before[0]) / frames,
        (preparing - before[1]) / frames,
    );
    let sound = (has_sound && written > 0).then(|| {
        shoot.run_to(timing.time(timing.frames.start + timing.faded + written), watcher);
        soundtrack::write(&job.scene, shoot.offscreen.take_notes(), timing, written, options)
    });
    sink.close(written, count, sound.transpose()?)
}

pub fn in_temporary(error: std::io::Error) -> Failure {
    Failure::writing(&std::env::temp_dir(), error)
}

impl Shoot<'_> {
    /// Returns whether it got there before it was asked to stop.
    fn run_to(&mut self, time: f64, watcher: &mut dyn Watcher) -> bool {
        let has_arrived = self.offscreen.run_to(time.max(0.0), &|| watcher.wants_to_stop());
        self.offscreen
            .take_notices()
            .iter()
            .for_each(|notice| watcher.notice(notice));
        has_arrived
    }

    fn expose(&mut self, frame: u64, watcher: &mut dyn Watcher) -> Result<Option<RgbaImage>, Failure> {
        let (&Options { blur, supersample, .. }, timing, (corner, size)) = (self.options, self.timing, self.window);
        let moment = |number: u32| {
            timing.time(frame + u64::from(number / blur))
                + f64::from(number % blur) / f64::from(blur) * SHUTTER / timing.rate
        };
        let mut plate = (blur * supersample > 1).then(|| Plate::new(size));
        for number in 0..blur {
            if !self.run_to(moment(number), watcher) {
                return Ok(None);
            }
            let has_next = number + 1 < blur || frame + 1 < timing.frames.end + timing.faded;
            // The whole wall is drawn for each tile, so that no glow stops at a seam.
            let whole = self.offscreen.render(has_next.then(|| moment(number + 1)))?;
            match &mut plate {
                Some(plate) => plate.expose(&whole, corner, supersample, (blur as f32).recip()),
                None if whole.dimensions() == size.into() => return Ok(Some(whole)),
                None => {
                    return Ok(Some(
                        imageops::crop_imm(&whole, corner.x, corner.y, size.x, size.y).to_image(),
                    ));
                }
            }
        }
        Ok(plate.map(|plate| plate.develop()))
    }

    /// Keeps the first frames of a cross-fade back, and mixes them into the last.
    fn fade(&mut self, frame: u64, picture: RgbaImage) -> std::io::Result<Option<RgbaImage>> {
        let (Some(opening), Timing { frames, faded, .. }) = (&mut self.opening, self.timing) else {
            return Ok(Some(picture));
        };
        if frame < *faded {
            return opening.write_all(&picture).map(|()| None);
        }
        let Some(number) = frame.checked_sub(frames.end) else {
            return Ok(Some(picture));
        };
        if number == 0 {
            opening.rewind()?;
        }
        let (mut kept, mut plate) = (picture.clone(), Plate::new(self.window.1));
        opening.read_exact(&mut kept)?;
        let share = crate::scene::Ease::Smooth.at((number + 1) as f64 / (faded + 1) as f64) as f32;
        plate.expose(&picture, UVec2::ZERO, 1, 1.0 - share);
        plate.expose(&kept, UVec2::ZERO, 1, share);
        Ok(Some(plate.develop()))
    }

    fn finish(&mut self, picture: RgbaImage) -> RgbaImage {
        let marks = &self.offscreen.branding;
        if self.branding.0 != *marks {
            self.branding = (
                marks.clone(),
                stamps(marks, &self.offscreen.scene().library, self.options.size),
            );
        }
        darkroom::finish(picture, self.window.0, &self.branding.1, self.options)
    }
}
