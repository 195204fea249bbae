//! Plays the scene's notes and music live. With no audio device, it plays nothing.

use std::{
    num::NonZero,
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::Duration,
};

use bevy::prelude::*;

use super::{SAMPLE_RATE, Synth, music_of, soft_clip};
use crate::{
    scene::media::Audio,
    sim::notes::Note,
    view::{Exhibit, Viewpoint},
};

const BLOCK_SIZE: usize = 256;
/// In seconds: how far the music may drift from the picture before it is resynchronised. It also caps a note's delay.
const MAX_DRIFT: f64 = 0.12;
/// The wait before looking for a missing device again. It doubles up to the maximum, since ALSA logs each try.
pub const MIN_RETRY: Duration = Duration::from_secs(10);
pub const MAX_RETRY: Duration = Duration::from_secs(3600);

#[derive(Default)]
struct Mix {
    synth: Synth,
    music: Option<(Arc<Audio>, f32)>,
    /// The position in the music, in seconds.
    playhead: f64,
    /// The master volume. It ramps toward `target_volume`, so that a change does not click.
    volume: f32,
    target_volume: f32,
}

#[derive(Resource)]
pub struct Speakers {
    /// From 0 to 1.
    pub volume: f32,
    /// Whether the scene runs at the speed of the clock. The music plays only then.
    pub is_in_time: bool,
    /// Made when a scene first has sound.
    mix: Option<Arc<Mutex<Mix>>>,
    last_time: f64,
    /// The notes of the latest frame.
    pub struck: Vec<Note>,
}

impl Default for Speakers {
    fn default() -> Self {
        Self {
            volume: 1.0,
            is_in_time: true,
            mix: None,
            last_time: 0.0,
            struck: Vec::new(),
        }
    }
}

pub fn play(mut speakers: ResMut<Speakers>, mut exhibit: ResMut<Exhibit>, viewpoint: Res<Viewpoint>) {
    let time = exhibit.playback.time();
    let music = music_of(exhibit.scene()).filter(|_| speakers.is_in_time);
    let since = std::mem::replace(&mut speakers.last_time, time);
    let volume = speakers.volume;
    let notes = exhibit
        .playback
        .ear
        .replace(viewpoint.ear())
        .map(|ear| ear.notes)
        .unwrap_or_default();
    speakers.struck.clone_from(&notes);
    if speakers.mix.is_none() && !exhibit.scene().has_sound() {
        return;
    }
    let mut mix = speakers
        .mix
        .get_or_insert_with(open)
        .lock()
        .unwrap_or_else(PoisonError::into_inner);
    // Notes are played one frame late, each at its offset in the frame, so that they keep their rhythm.
    for note in &notes {
        let delay = (note.time - since).clamp(0.0, MAX_DRIFT);
        mix.synth.note_on(note, (delay * f64::from(SAMPLE_RATE)) as i64);
    }
    mix.music = music;
    mix.target_volume = volume;
    if (mix.playhead - time).abs() > MAX_DRIFT {
        mix.playhead = time;
    }
}

/// Whether the device must be opened again. cpal recovers from an underrun by itself.
pub fn ends_stream(error: &cpal::StreamError) -> bool {
    !matches!(error, cpal::StreamError::BufferUnderrun)
}

fn open() -> Arc<Mutex<Mix>> {
    let mix = Arc::new(Mutex::new(Mix::default()));
    let shared = Arc::clone(&mix);
    thread::spawn(move || {
        let mut wait = MIN_RETRY;
        loop {
            let is_lost = Arc::new(AtomicBool::new(false));
            let alarm = Arc::clone(&is_lost);
            let builder = rodio::DeviceSinkBuilder::from_default_device();
            let device = builder.and_then(|builder| {
                builder
                    .with_error_callback(move |error| {
                        alarm.fetch_or(ends_stream(&error), Ordering::Relaxed);
                    })
                    .open_sink_or_fallback()
            });
            if let Ok(mut device) = device {
                wait = MIN_RETRY;
                device.log_on_drop(false);
                device.mixer().add(Stream {
                    mix: Arc::clone(&shared),
                    block: [Vec2::ZERO; BLOCK_SIZE],
                    next: 2 * BLOCK_SIZE,
                });
                while !is_lost.load(Ordering::Relaxed) {
                    thread::sleep(Duration::from_secs(1));
                }
            } else {
                thread::sleep(wait);
                wait = (2 * wait).min(MAX_RETRY);
            }
        }
    });
    mix
}

struct Stream {
    mix: Arc<Mutex<Mix>>,
    block: [Vec2; BLOCK_SIZE],
    /// The index of the next sample in `block`, counting left and right apart.
    next: usize,
}

impl Mix {
    fn render(&mut self) -> [Vec2; BLOCK_SIZE] {
        let mut block = [Vec2::ZERO; BLOCK_SIZE];
        self.synth.render(&mut block);
        for sample in &mut block {
            self.playhead += f64::from(SAMPLE_RATE).recip();
            self.volume += (self.target_volume - self.volume).clamp(-1e-3, 1e-3);
            if let Some((audio, volume)) = &self.music {
                *sample += audio.at(self.playhead) * volume;
            }
            *sample *= self.volume;
        }
        block
    }
}

impl Iterator for Stream {
    type Item = f32;

    fn next(&mut self) -> Option<f32> {
        if self.next == 2 * BLOCK_SIZE {
            self.block = self.mix.lock().unwrap_or_else(PoisonError::into_inner).render();
            self.next = 0;
        }
        let sample = self.block[self.next / 2][self.next % 2];
        self.next += 1;
        Some(soft_clip(sample))
    }
}

impl rodio::Source for Stream {
    fn current_span_len(&self) -> Option<usize> {
        None
    }

    fn channels(&self) -> NonZero<u16> {
        const { NonZero::new(2).unwrap() }
    }

    fn sample_rate(&self) -> NonZero<u32> {
        const { NonZero::new(SAMPLE_RATE).unwrap() }
    }

    fn total_duration(&self) -> Option<Duration> {
        None
    }
}
