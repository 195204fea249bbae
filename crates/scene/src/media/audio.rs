//! Music, and the loudness of its frequency bands.

use std::{
    collections::VecDeque,
    f64::consts::{FRAC_1_SQRT_2, TAU},
    sync::{Arc, Mutex, PoisonError},
};

use bevy::math::Vec2;

use super::audio_file;
use kinetarium_core::curve::catmull_rom;

/// Samples a second of a band's loudness.
const LOUDNESS_RATE: f64 = 200.0;
/// The most bands whose loudness is cached.
const MAX_BANDS: usize = 256;

/// The low and the high frequency in Hz, and the release time in seconds.
type Band = [f64; 3];

pub struct Audio {
    /// Why it may not sound as it should.
    pub warning: Option<&'static str>,
    rate: f64,
    /// Left and right. Never empty.
    frames: Vec<[i16; 2]>,
    bands: Mutex<VecDeque<(Band, Arc<[f32]>)>>,
}

impl Audio {
    pub fn decode(bytes: Vec<u8>) -> Result<Self, String> {
        let warning = audio_file::is_surround_vorbis(&bytes)
            .then_some("Vorbis with more than two channels may play garbled; convert it to WAV or FLAC");
        audio_file::decode(bytes).map(|(rate, frames)| Self {
            warning,
            rate,
            frames,
            bands: Mutex::default(),
        })
    }

    /// Left and right at a time, as it plays over and over, from −1 to 1.
    pub fn at(&self, time: f64) -> Vec2 {
        let place = time * self.rate;
        let count = self.frames.len() as i64;
        let samples = [-1, 0, 1, 2].map(|offset| {
            Vec2::from(self.frames[(place.floor() as i64 + offset).rem_euclid(count) as usize].map(f32::from))
                / 32_768.0
        });
        catmull_rom(samples, (place - place.floor()) as f32)
    }

    /// The band's envelope at `time`, from 0 to 1.
    pub fn loudness(&self, band: Band, time: f64) -> f64 {
        let mut bands = self.bands.lock().unwrap_or_else(PoisonError::into_inner);
        let known = bands.iter().find(|known| known.0 == band).map(|known| known.1.clone());
        let levels = known.unwrap_or_else(|| {
            bands.truncate(MAX_BANDS);
            bands.push_front((band, self.measure(band)));
            bands[0].1.clone()
        });
        let place = (time * self.rate).rem_euclid(self.frames.len() as f64) as usize / self.hop();
        levels[place.min(levels.len() - 1)].into()
    }

    fn hop(&self) -> usize {
        (self.rate / LOUDNESS_RATE) as usize
    }

    fn measure(&self, [low, high, release]: Band) -> Arc<[f32]> {
        let mut filters = Biquad::band(low / self.rate, high / self.rate);
        let decay = (-1.0 / (release * LOUDNESS_RATE)).exp();
        let mut level = 0f64;
        let mut filtered = |frame: &[i16; 2]| {
            filters
                .iter_mut()
                .fold(f64::from(frame[0]) + f64::from(frame[1]), |sample, filter| {
                    filter.process(sample)
                })
                .abs()
        };
        let peaks = self.frames.chunks(self.hop()).map(|hop| {
            level = hop.iter().map(&mut filtered).fold(level * decay, f64::max);
            level
        });
        let levels: Vec<f64> = peaks.collect();
        // One stray peak must not make all the rest look quiet, nor a silent band look loud.
        let loudest = levels
            .clone()
            .select_nth_unstable_by(levels.len() * 98 / 100, f64::total_cmp)
            .1
            .max(200.0);
        levels.iter().map(|level| (level / loudest).min(1.0) as f32).collect()
    }
}

/// A Butterworth section, from Bristow-Johnson's Audio EQ Cookbook, in transposed direct form II.
pub struct Biquad {
    feedforward: [f64; 3],
    feedback: [f64; 2],
    state: [f64; 2],
}

impl Biquad {
    /// Four sections that pass the frequencies from `low` to `high`, in cycles a sample.
    pub fn band(low: f64, high: f64) -> [Self; 4] {
        [(low, true), (low, true), (high, false), (high, false)]
            .map(|(cutoff, is_high_pass)| Self::new(cutoff, is_high_pass))
    }

    fn new(cutoff: f64, is_high_pass: bool) -> Self {
        let (sin, cos) = (TAU * cutoff.min(0.49)).sin_cos();
        let alpha = sin * FRAC_1_SQRT_2;
        let sign = if is_high_pass { -1.0 } else { 1.0 };
        let feedforward = [0.5, sign, 0.5].map(|share| share * (1.0 - sign * cos) / (1.0 + alpha));
        Self {
            feedforward,
            feedback: [-2.0 * cos / (1.0 + alpha), (1.0 - alpha) / (1.0 + alpha)],
            state: [0.0; 2],
        }
    }

    pub fn process(&mut self, sample: f64) -> f64 {
        // The offset keeps silence from decaying into denormal numbers, which are slow.
        let out = self.feedforward[0] * sample + self.state[0] + 1e-20;
        self.state = [
            self.feedforward[1] * sample - self.feedback[0] * out + self.state[1],
            self.feedforward[2] * sample - self.feedback[1] * out,
        ];
        out
    }
}
