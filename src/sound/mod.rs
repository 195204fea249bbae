//! Notes and music, mixed. The same mixer feeds the speakers and a video's sound track.

pub mod speakers;

use std::{f32::consts::FRAC_PI_4, f64::consts::TAU, sync::Arc};

use bevy::math::Vec2;

use crate::{
    scene::{Scene, library::Audio},
    sim::notes::Note,
};

/// Samples a second.
pub const SAMPLE_RATE: u32 = 48_000;
/// Past this many notes at once, the faintest gives way.
const MAX_VOICES: usize = 96;
/// Each partial's pitch, strength and haste in dying, against the first's.
const PARTIALS: [(f64, f32, f64); 3] = [(1.0, 0.72, 1.0), (2.0, 0.18, 1.8), (4.2, 0.1, 4.0)];
/// In samples. It takes the click off a note's start.
const ATTACK: f32 = 100.0;

struct Voice {
    /// Counted from its start, and the count at which it is over.
    age: i64,
    life: i64,
    /// Each partial as a point that spirals in: where it is, and the turn that a sample gives it.
    partials: [(Vec2, Vec2); 3],
    sides: Vec2,
}

#[derive(Default)]
pub struct Synth(Vec<Voice>);

impl Synth {
    /// Starts a note after `delay` samples.
    pub fn note_on(&mut self, note: &Note, delay: i64) {
        let life = f64::from(note.seconds) * f64::from(SAMPLE_RATE);
        let partials = PARTIALS.map(|(ratio, strength, haste)| {
            let cycles = f64::from(note.hz) * ratio / f64::from(SAMPLE_RATE);
            // The first falls by 60 dB over the note's life.
            let turn = Vec2::from_angle((TAU * cycles) as f32) * 1e-3f64.powf(haste / life) as f32;
            (Vec2::X * strength * note.volume * f32::from(cycles < 0.45), turn)
        });
        if self.0.len() >= MAX_VOICES {
            let loudness = |place: &usize| self.0[*place].partials[0].0.length_squared().to_bits();
            self.0.swap_remove((0..self.0.len()).min_by_key(loudness).unwrap_or(0));
        }
        self.0.push(Voice {
            age: -delay,
            life: life as i64,
            partials,
            sides: Vec2::from_angle((note.pan + 1.0) * FRAC_PI_4),
        });
    }

    /// Adds the next samples, left and right.
    pub fn render(&mut self, block: &mut [Vec2]) {
        for voice in &mut self.0 {
            for sample in &mut *block {
                if (0..voice.life).contains(&voice.age) {
                    let sum: f32 = voice.partials.iter().map(|partial| partial.0.y).sum();
                    voice
                        .partials
                        .iter_mut()
                        .for_each(|(point, turn)| *point = turn.rotate(*point));
                    *sample += voice.sides * sum * (voice.age as f32 / ATTACK).min(1.0);
                }
                voice.age += 1;
            }
        }
        self.0.retain(|voice| voice.age < voice.life);
    }
}

/// Leaves all but the loudest alone, and bends that under 1.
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
    Some((scene.library.audio(&music.path).ok()?, music.volume as f32))
}

#[test]
fn a_note_has_its_pitch_its_side_and_its_length() {
    let (mut synth, mut block) = (Synth::default(), vec![Vec2::ZERO; SAMPLE_RATE as usize]);
    synth.note_on(
        &Note {
            time: 0.0,
            hz: 440.0,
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
