//! Renders frames in order, with motion blur and cross-fades, and passes them to a sink.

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
    Job, Observer, Options, Timing,
    composite::{self, Accumulator},
    offscreen::Offscreen,
    output::Sink,
    soundtrack,
};
use crate::{
    failure::Failure,
    scene::Mark,
    screens::{Lookup, Screens},
    view::branding::{Stamp, label_stamps, press, stamps},
};

/// The share of a frame's time that motion blur covers.
const SHUTTER: f64 = 0.5;

struct FrameRenderer<'a> {
    offscreen: Offscreen,
    options: &'a Options,
    timing: &'a Timing,
    /// The top left corner and the size of the tile.
    tile: (UVec2, UVec2),
    /// The first frames of a cross-fade, kept on disk until they are mixed into the last.
    opening: Option<File>,
    /// The branding that `stamps` was rasterised from.
    marks: Vec<Mark>,
    stamps: Vec<Stamp>,
    warp: Option<Lookup>,
}

pub fn record(job: &Job, timing: &Timing, observer: &mut dyn Observer) -> Result<String, Failure> {
    let options = &job.options;
    let has_sound = job.scene.has_sound() && job.format.takes_sound();
    let screen = options
        .screens
        .as_deref()
        .map(|file| Screens::read_output(file, options.screen.unwrap_or(0)))
        .transpose()?;
    let mut sink = Sink::open(job, timing, observer)?;
    let warp = screen.as_ref().map(|screen| Lookup::new(screen, options.size()));
    // The whole picture is drawn, and the output takes its part of that.
    let options = &Options {
        size: Some(screen.map_or(options.size(), |screen| screen.picture_size(options.size()))),
        ..options.clone()
    };
    let offscreen = Offscreen::new(job.scene.clone(), options)?;
    let opening = (timing.faded > 0)
        .then(tempfile::tempfile)
        .transpose()
        .map_err(temp_file_failure)?;
    let mut renderer = FrameRenderer {
        offscreen,
        options,
        timing,
        tile: options.tile_rect()?,
        opening,
        marks: Vec::new(),
        stamps: Vec::new(),
        warp,
    };
    if has_sound {
        // Notes struck before the first frame may still sound in it.
        let tail = job.scene.notes.iter().map(|notes| notes.seconds).fold(0.0, f64::max);
        renderer.run_to(timing.time(timing.frames.start) - tail, observer);
        renderer.offscreen.listen();
    }

    let count = timing.frames.end - timing.frames.start;
    let began = Instant::now();
    let before = renderer.offscreen.time_spent();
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
            observer.progress(frame - timing.frames.start, count + timing.faded);
            let Some(picture) = renderer.render(frame, observer)? else {
                break;
            };
            if let Some(picture) = renderer.crossfade(frame, picture).map_err(temp_file_failure)?
                && frames.send((frame - timing.faded, renderer.finish(picture))).is_err()
            {
                break;
            }
        }
        drop(frames);
        encoder
            .join()
            .unwrap_or_else(|_| Err(Failure::System("the encoder stopped".into())))
    })?;
    observer.progress(written + timing.faded, count + timing.faded);
    let [simulating, preparing] = renderer.offscreen.time_spent();
    let frames = written.max(1) as u32;
    bevy::log::info!(
        target: "timing",
        "a frame took {:.2?}: {:.2?} in the solvers, and {:.2?} making what is drawn",
        began.elapsed() / frames,
        (simulating - before[0]) / frames,
        (preparing - before[1]) / frames,
    );
    let sound = (has_sound && written > 0).then(|| {
        renderer.run_to(timing.time(timing.frames.start + timing.faded + written), observer);
        soundtrack::write(&job.scene, renderer.offscreen.take_notes(), timing, written, options)
    });
    sink.close(written, count, sound, observer)
}

pub fn temp_file_failure(error: std::io::Error) -> Failure {
    Failure::writing(&std::env::temp_dir(), error)
}

impl FrameRenderer<'_> {
    /// Simulates up to `time`. Returns false if the recording was cancelled first.
    fn run_to(&mut self, time: f64, observer: &mut dyn Observer) -> bool {
        let has_arrived = self.offscreen.run_to(time.max(0.0), &|| observer.is_cancelled());
        for notice in self.offscreen.take_notices() {
            observer.notice(&notice);
        }
        has_arrived
    }

    /// Renders the tile of one frame, or nothing if the recording was cancelled.
    fn render(&mut self, frame: u64, observer: &mut dyn Observer) -> Result<Option<RgbaImage>, Failure> {
        let Options { blur, supersample, .. } = *self.options;
        let timing = self.timing;
        let (corner, size) = self.tile;
        let corner = corner - self.offscreen.corner;
        let moment = |number: u32| {
            timing.time(frame + u64::from(number / blur))
                + f64::from(number % blur) / f64::from(blur) * SHUTTER / timing.rate
        };
        let mut accumulator = (blur * supersample > 1).then(|| Accumulator::new(size));
        for number in 0..blur {
            if !self.run_to(moment(number), observer) {
                return Ok(None);
            }
            let has_next = number + 1 < blur || frame + 1 < timing.frames.end + timing.faded;

            let whole = self.offscreen.render(has_next.then(|| moment(number + 1)))?;
            match &mut accumulator {
                Some(accumulator) => accumulator.add(&whole, corner, supersample, (blur as f32).recip()),
                None if whole.dimensions() == size.into() => return Ok(Some(whole)),
                None => {
                    return Ok(Some(
                        imageops::crop_imm(&whole, corner.x, corner.y, size.x, size.y).to_image(),
                    ));
                }
            }
        }
        Ok(accumulator.map(|accumulator| accumulator.resolve()))
    }

    /// Keeps the first frames of a cross-fade back, and mixes them into the last.
    fn crossfade(&mut self, frame: u64, picture: RgbaImage) -> std::io::Result<Option<RgbaImage>> {
        let Timing { frames, faded, .. } = self.timing;
        let Some(opening) = &mut self.opening else {
            return Ok(Some(picture));
        };
        if frame < *faded {
            opening.write_all(&picture)?;
            return Ok(None);
        }
        let Some(number) = frame.checked_sub(frames.end) else {
            return Ok(Some(picture));
        };
        if number == 0 {
            opening.rewind()?;
        }
        let mut kept = picture.clone();
        opening.read_exact(&mut kept)?;
        let mut accumulator = Accumulator::new(self.tile.1);
        let share = crate::scene::Ease::Smooth.at((number + 1) as f64 / (faded + 1) as f64) as f32;
        accumulator.add(&picture, UVec2::ZERO, 1, 1.0 - share);
        accumulator.add(&kept, UVec2::ZERO, 1, share);
        Ok(Some(accumulator.resolve()))
    }

    fn finish(&mut self, mut picture: RgbaImage) -> RgbaImage {
        let marks = &self.offscreen.branding;
        if self.marks != *marks {
            self.marks.clone_from(marks);
            self.stamps = stamps(marks, &self.offscreen.scene().library, self.options.size());
        }
        let corner = self.tile.0.as_ivec2();
        press(
            &label_stamps(&self.offscreen.labels, self.options.size()),
            &mut picture,
            corner,
        );
        press(&self.stamps, &mut picture, corner);
        if let Some(warp) = &self.warp {
            picture = warp.apply(&picture, self.options.transparent);
        }
        composite::finish(picture, self.options)
    }
}
