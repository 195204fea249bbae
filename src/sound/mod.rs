//! Notes and music, mixed. The same mixer feeds the speakers and a video's sound track.

pub mod speakers;

use std::{f32::consts::FRAC_PI_4, f64::consts::TAU, sync::Arc};

use bevy::math::Vec2;

use crate::{
    scene::{Scene, media::Audio},
    sim::notes::Note,
};

/// Samples a second.
pub const SAMPLE_RATE: u32 = 48_000;
/// With this many notes sounding, a new one replaces the quietest.
const MAX_VOICES: usize = 96;
/// Each partial's frequency ratio, amplitude and decay rate. The ratio and the rate are relative to the fundamental.
const PARTIALS: [(f64, f32, f64); 3] = [(1.0, 0.72, 1.0), (2.0, 0.18, 1.8), (4.2, 0.1, 4.0)];
/// The attack time in samples, which keeps a note from clicking as it starts.
const ATTACK: f32 = 100.0;

struct Voice {
    /// Samples since the note began. It is negative while the note is delayed.
    age: i64,
    /// In samples.
    duration: i64,
    partials: [Phasor; 3],
    /// The left and right gains.
    pan: Vec2,
}

/// A decaying sine wave, as a complex number that is multiplied by `step` at each sample.
struct Phasor {
    value: Vec2,
    step: Vec2,
}

/// An additive synthesiser of bell-like notes.
#[derive(Default)]
pub struct Synth(Vec<Voice>);

impl Synth {
    /// Starts a note after `delay` samples.
    pub fn note_on(&mut self, note: &Note, delay: i64) {
        let duration = f64::from(note.seconds) * f64::from(SAMPLE_RATE);
        let partials = PARTIALS.map(|(ratio, amplitude, decay)| {
            let cycles = f64::from(note.hz) * ratio / f64::from(SAMPLE_RATE);
            Phasor {
                // A partial near the Nyquist frequency would alias, so it is muted.
                value: Vec2::X * amplitude * note.volume * f32::from(cycles < 0.45),
                // The fundamental falls by 60 dB over the note's duration.
                step: Vec2::from_angle((TAU * cycles) as f32) * 1e-3f64.powf(decay / duration) as f32,
            }
        });
        if self.0.len() >= MAX_VOICES {
            let loudness = |index: &usize| self.0[*index].partials[0].value.length_squared().to_bits();
            self.0.swap_remove((0..self.0.len()).min_by_key(loudness).unwrap_or(0));
        }
        self.0.push(Voice {
            age: -delay,
            duration: duration as i64,
            partials,
            pan: Vec2::from_angle((note.pan + 1.0) * FRAC_PI_4),
        });
    }

    /// Adds the next samples, left and right.
    pub fn render(&mut self, block: &mut [Vec2]) {
        for voice in &mut self.0 {
            for sample in &mut *block {
                if (0..voice.duration).contains(&voice.age) {
                    let sum: f32 = voice.partials.iter().map(|partial| partial.value.y).sum();
                    for partial in &mut voice.partials {
                        partial.value = partial.step.rotate(partial.value);
                    }
                    *sample += voice.pan * sum * (voice.age as f32 / ATTACK).min(1.0);
                }
                voice.age += 1;
            }
        }
        self.0.retain(|voice| voice.age < voice.duration);
    }
}

/// Passes a sample unchanged up to the knee, and compresses the rest to stay within ±1.
pub fn soft_clip(sample: f32) -> f32 {
    const KNEE: f32 = 0.8;
    if sample.abs() <= KNEE {
        sample
    } else {
        (KNEE + (1.0 - KNEE) * ((sample.abs() - KNEE) / (1.0 - KNEE)).tanh()).copysign(sample)
    }
}

/// A scene's music and its volume.
pub fn music_of(scene: &Scene) -> Option<(Arc<Audio>, f32)> {
    let music = scene.music.as_ref()?;
    Some((
        crate::scene::media::audio(&scene.library, &music.path).ok()?,
        music.volume as f32,
    ))
}

#[test]
fn a_note_has_its_pitch_its_side_and_its_length() {
    let mut synth = Synth::default();
    let mut block = vec![Vec2::ZERO; SAMPLE_RATE as usize];
    synth.note_on(
        &Note {
            time: 0.0,
            hz: 440.0,
            strength: 1.0,
            volume: 1.0,
            seconds: 0.5,
            pan: -1.0,
        },
        4800,
    );
    synth.render(&mut block);
    let rises = block[14_400..24_000]
        .windows(2)
        .filter(|pair| pair[0].x < 0.0 && pair[1].x >= 0.0)
        .count();
    assert!((87..=89).contains(&rises), "{rises}");
    assert!(
        block[..4800]
            .iter()
            .chain(&block[28_800..])
            .all(|sample| *sample == Vec2::ZERO)
            && synth.0.is_empty()
    );
    assert!(
        block.iter().any(|sample| sample.x > 0.6)
            && block
                .iter()
                .all(|sample| sample.y.abs() < 1e-6 && soft_clip(9.0 * sample.x).abs() <= 1.0)
    );
}
