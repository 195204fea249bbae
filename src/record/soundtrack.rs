//! A video's sound, as a WAV file.

use std::io::{self, BufWriter};

use bevy::math::Vec2;
use tempfile::NamedTempFile;

use super::{Options, Timing, frames::temp_file_failure};
use crate::{
    failure::Failure,
    scene::Scene,
    sim::notes::Note,
    sound::{SAMPLE_RATE, Synth, music_of, soft_clip},
};

const BLOCK_SIZE: usize = 1024;
/// In seconds. Even in a true loop the music is faded across, or it would click at the seam.
const MIN_FADE: f64 = 0.05;

/// Mixes the sound of the `written` frames. In a loop, notes that last past the end are heard at the beginning.
pub fn write(
    scene: &Scene,
    mut notes: Vec<Note>,
    timing: &Timing,
    written: u64,
    options: &Options,
) -> Result<NamedTempFile, Failure> {
    let first = timing.time(timing.frames.start + timing.faded);
    let length = written as f64 / timing.rate;
    let is_loop = (options.one_loop || timing.faded > 0) && options.frames.is_none() && written == timing.frames.end;
    if is_loop {
        notes.retain(|note| (first..first + length).contains(&note.time));
        let earlier = |&note: &Note| {
            let rounds = 1..=(f64::from(note.seconds) / length).ceil() as u32;
            rounds.map(move |rounds| Note {
                time: note.time - f64::from(rounds) * length,
                ..note
            })
        };
        notes.extend(
            notes
                .iter()
                .flat_map(earlier)
                .filter(|note| note.time + f64::from(note.seconds) > first)
                .collect::<Vec<Note>>(),
        );
    }
    notes.sort_by(|a, b| a.time.total_cmp(&b.time));

    // If a loop was stretched to whole frames, its sound is stretched too.
    let per_second = f64::from(SAMPLE_RATE) * timing.rate / options.fps;
    let count = (written as f64 / options.fps * f64::from(SAMPLE_RATE)).round() as i64;
    let music = music_of(scene);
    let fade = (timing.faded as f64 / timing.rate).max(MIN_FADE).min(length);
    let music_at = |sample: i64| {
        let Some((audio, volume)) = &music else {
            return Vec2::ZERO;
        };
        let time = first + sample as f64 / per_second;
        let share = if is_loop {
            ((time - first - length) / fade + 1.0).max(0.0) as f32
        } else {
            0.0
        };
        // An equal-power cross-fade.
        let mut mixed = audio.at(time) * (1.0 - share).sqrt();
        if share > 0.0 {
            mixed += audio.at(time - length) * share.sqrt();
        }
        mixed * volume
    };
    let sample_of = |note: &Note| ((note.time - first) * per_second).round() as i64;

    let file = NamedTempFile::new().map_err(temp_file_failure)?;
    let spec = hound::WavSpec {
        channels: 2,
        sample_rate: SAMPLE_RATE,
        bits_per_sample: 16,
        sample_format: hound::SampleFormat::Int,
    };
    let mix = || {
        let mut wave = hound::WavWriter::new(BufWriter::new(file.as_file()), spec)?;
        let mut synth = Synth::default();
        let mut due = notes.iter().peekable();
        for start in (notes.first().map_or(0, sample_of).min(0)..count).step_by(BLOCK_SIZE) {
            while let Some(note) = due.next_if(|note| sample_of(note) < start + BLOCK_SIZE as i64) {
                synth.note_on(note, sample_of(note) - start);
            }
            let mut block = [Vec2::ZERO; BLOCK_SIZE];
            synth.render(&mut block);
            for (sample, tones) in (start..count).zip(block).filter(|(sample, _)| *sample >= 0) {
                for channel in (tones + music_at(sample)).to_array() {
                    wave.write_sample((soft_clip(channel) * 32_767.0) as i16)?;
                }
            }
        }
        wave.finalize()
    };
    mix().map_err(|error| temp_file_failure(io::Error::other(error)))?;
    Ok(file)
}
