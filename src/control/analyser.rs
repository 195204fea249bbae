//! From sound to the level of a live signal.

use crate::scene::{Signal, media::Biquad};

/// Levels are taken this many times a second.
const HOP_RATE: f64 = 100.0;
/// An onset is measured against the mean of about this many seconds before it.
const MEMORY: f64 = 0.4;
/// The RMS level of a quiet room, −50 dB, under which nothing is an onset.
const NOISE_FLOOR: f64 = 0.003;

pub struct Analyser {
    pub signal: Signal,
    pub rate: f64,
    filters: Vec<Biquad>,
    /// The samples so far in this hop, their peak and the sum of their squares.
    count: f64,
    peak: f64,
    energy: f64,
    /// The recent mean of the RMS level.
    background: Option<f64>,
    was_loud: bool,
    level: f64,
}

impl Analyser {
    pub fn new(signal: Signal, rate: f64) -> Self {
        let filters = match signal {
            Signal::InputBand { low_hz, high_hz, .. } => Biquad::band(low_hz / rate, high_hz / rate).into(),
            _ => Vec::new(),
        };
        Self {
            signal,
            rate,
            filters,
            count: 0.0,
            peak: 0.0,
            energy: 0.0,
            background: None,
            was_loud: false,
            level: 0.0,
        }
    }

    /// Takes in more sound, and returns the highest level in it, from 0 to 1. A slow frame thus misses no clap.
    pub fn hear(&mut self, samples: &[f32]) -> f64 {
        let mut highest = None;
        for &sample in samples {
            let sample = self
                .filters
                .iter_mut()
                .fold(sample.into(), |sample, filter| filter.process(sample));
            self.peak = self.peak.max(sample.abs());
            self.energy += sample * sample;
            self.count += 1.0;
            if self.count >= self.rate / HOP_RATE {
                self.end_hop();
                highest = Some(self.level.max(highest.unwrap_or(0.0)));
            }
        }
        highest.unwrap_or(self.level)
    }

    fn end_hop(&mut self) {
        let peak = std::mem::take(&mut self.peak);
        let rms = (std::mem::take(&mut self.energy) / std::mem::take(&mut self.count)).sqrt();
        let (input, release) = match self.signal {
            Signal::InputLevel { gain, release } | Signal::InputBand { gain, release, .. } => (peak * gain, release),
            Signal::InputOnset { threshold, release } => {
                let background = self.background.get_or_insert(rms);
                let is_loud = rms > threshold * background.max(NOISE_FLOOR);
                *background += (rms - *background) / (MEMORY * HOP_RATE);
                let was_loud = std::mem::replace(&mut self.was_loud, is_loud);
                (f64::from(is_loud && !was_loud), release)
            }
            _ => return,
        };
        self.level = input.min(1.0).max(self.level * (-1.0 / (release * HOP_RATE)).exp());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RATE: f64 = 44_100.0;

    fn tone(hz: f64, amplitude: f64, seconds: f64) -> Vec<f32> {
        let sample = |number: u32| amplitude * (std::f64::consts::TAU * hz * f64::from(number) / RATE).sin();
        (0..(seconds * RATE) as u32)
            .map(|number| sample(number) as f32)
            .collect()
    }

    #[test]
    fn a_band_hears_its_own_tones_and_falls_at_its_rate() {
        let signal = Signal::InputBand {
            low_hz: 200.0,
            high_hz: 5000.0,
            gain: 2.0,
            release: 0.5,
        };
        let settled = |hz: f64| {
            let mut analyser = Analyser::new(signal.clone(), RATE);
            analyser.hear(&tone(hz, 0.25, 3.0));
            (analyser.hear(&[]), analyser)
        };
        assert!(settled(40.0).0 < 0.01 && settled(15_000.0).0 < 0.01);
        let (level, mut analyser) = settled(1000.0);
        assert!((level - 0.5).abs() < 0.01, "{level}");
        analyser.hear(&tone(1000.0, 0.0, 0.5));
        assert!((analyser.hear(&[]) / level - (-1f64).exp()).abs() < 0.02);
    }

    #[test]
    fn each_clap_is_one_onset_and_a_steady_hum_is_none() {
        let mut analyser = Analyser::new(
            Signal::InputOnset {
                threshold: 2.5,
                release: 0.05,
            },
            RATE,
        );
        let bar = [tone(100.0, 0.05, 0.9), tone(2000.0, 0.6, 0.1)].concat();
        let levels: Vec<f64> = bar.repeat(3).chunks(441).map(|hop| analyser.hear(hop)).collect();
        let onsets: Vec<usize> = (0..levels.len()).filter(|&hop| levels[hop] == 1.0).collect();
        assert_eq!(onsets, [90, 190, 290]);
    }
}
