//! Plays what is on view. With no audio device, it plays nothing.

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
    scene::library::Audio,
    view::{Exhibit, Viewpoint},
};

const BLOCK_SIZE: usize = 256;
/// In seconds: how far the music may stray from the picture before it is put right, and the most that a note waits.
const MAX_DRIFT: f64 = 0.12;
/// A missing device is looked for after the first time, then twice as long up to the second, since ALSA logs each try.
const RETRY: (Duration, Duration) = (Duration::from_secs(10), Duration::from_secs(3600));

#[derive(Default)]
struct Mix {
    synth: Synth,
    music: Option<(Arc<Audio>, f32)>,
    /// The time in the music.
    playhead: f64,
    /// Of everything: as it is wanted, and as it has followed.
    volume: (f32, f32),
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
}

impl Default for Speakers {
    fn default() -> Self {
        Self {
            volume: 1.0,
            is_in_time: true,
            mix: None,
            last_time: 0.0,
        }
    }
}

pub fn play(mut speakers: ResMut<Speakers>, mut exhibit: ResMut<Exhibit>, viewpoint: Res<Viewpoint>) {
    let (time, music) = (
        exhibit.playback.time(),
        music_of(exhibit.scene()).filter(|_| speakers.is_in_time),
    );
    let (since, volume) = (std::mem::replace(&mut speakers.last_time, time), speakers.volume);
    let notes = exhibit
        .playback
        .ear
        .replace(viewpoint.ear())
        .map(|ear| ear.notes)
        .unwrap_or_default();
    if speakers.mix.is_none() && !exhibit.scene().has_sound() {
        return;
    }
    let mut mix = speakers
        .mix
        .get_or_insert_with(open)
        .lock()
        .unwrap_or_else(PoisonError::into_inner);
    // A frame late, so that they keep their rhythm.
    notes.iter().for_each(|note| {
        mix.synth.note_on(
            note,
            ((note.time - since).clamp(0.0, MAX_DRIFT) * f64::from(SAMPLE_RATE)) as i64,
        )
    });
    (mix.music, mix.volume.0) = (music, volume);
    if (mix.playhead - time).abs() > MAX_DRIFT {
        mix.playhead = time;
    }
}

fn open() -> Arc<Mutex<Mix>> {
    let mix = Arc::new(Mutex::new(Mix::default()));
    let shared = Arc::clone(&mix);
    thread::spawn(move || {
        let mut wait = RETRY.0;
        loop {
            let is_lost = Arc::new(AtomicBool::new(false));
            let alarm = Arc::clone(&is_lost);
            let builder = rodio::DeviceSinkBuilder::from_default_device();
            let device = builder.and_then(|own| {
                own.with_error_callback(move |_| alarm.store(true, Ordering::Relaxed))
                    .open_sink_or_fallback()
            });
            if let Ok(mut device) = device {
                wait = RETRY.0;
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
                wait = (2 * wait).min(RETRY.1);
            }
        }
    });
    mix
}

struct Stream {
    mix: Arc<Mutex<Mix>>,
    block: [Vec2; BLOCK_SIZE],
    next: usize,
}

impl Iterator for Stream {
    type Item = f32;

    fn next(&mut self) -> Option<f32> {
        if self.next == 2 * BLOCK_SIZE {
            let Mix {
                synth,
                music,
                playhead,
                volume,
            } = &mut *self.mix.lock().unwrap_or_else(PoisonError::into_inner);
            (self.block, self.next) = ([Vec2::ZERO; BLOCK_SIZE], 0);
            synth.render(&mut self.block);
            for sample in &mut self.block {
                *playhead += f64::from(SAMPLE_RATE).recip();
                volume.1 += (volume.0 - volume.1).clamp(-1e-3, 1e-3);
                *sample = (*sample
                    + music
                        .as_ref()
                        .map_or(Vec2::ZERO, |(audio, own)| audio.at(*playhead) * own))
                    * volume.1;
            }
        }
        self.next += 1;
        Some(soft_clip(self.block[(self.next - 1) / 2][(self.next - 1) % 2]))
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
