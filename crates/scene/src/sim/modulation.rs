//! Parameters that follow a signal. Each is a function of time alone, so it is the same live and in a recording.

use std::f64::consts::TAU;

use kinetarium_solvers::random::Random;

use crate::{Ease, Path, Scene, Signal, Value};

#[derive(Clone, Default)]
pub struct Modulator {
    /// Kept here, so that a tick never looks at the disk.
    #[cfg(feature = "media")]
    music: Option<std::sync::Arc<crate::media::Audio>>,
}

impl Modulator {
    /// Called at the start, and whenever the scene's music changes.
    #[cfg_attr(not(feature = "media"), expect(unused_variables))]
    pub fn load_music(&mut self, scene: &Scene) {
        #[cfg(feature = "media")]
        {
            self.music = scene
                .music
                .as_ref()
                .and_then(|music| crate::media::audio(&scene.library, &music.path).ok());
        }
    }

    /// From 0 to 1.
    fn level(&self, signal: &Signal, time: f64) -> Option<f64> {
        match *signal {
            Signal::Oscillator { seconds, phase_deg } => {
                Some(0.5 - 0.5 * (TAU * (time / seconds).fract() + phase_deg.to_radians()).cos())
            }
            Signal::Drift { seconds, seed } => {
                let [from, to] =
                    [0, 1].map(|next| Random::for_item(seed.into(), (time / seconds) as u64 + next).unit());
                Some(from + (to - from) * Ease::Smooth.at((time / seconds).fract()))
            }
            #[cfg(feature = "media")]
            Signal::Band {
                low_hz,
                high_hz,
                release,
            } => Some(self.music.as_ref()?.loudness([low_hz, high_hz, release], time)),
            #[cfg(not(feature = "media"))]
            Signal::Band { .. } => None,
            Signal::InputLevel { .. } | Signal::InputBand { .. } | Signal::InputOnset { .. } => None,
        }
    }

    /// Sets each modulated parameter, and lists its path. One whose parameter an edit has taken away rests.
    pub fn modulate(&self, live: &mut Scene, time: f64, changed: &mut Vec<Path>) {
        for index in 0..live.modulations.len() {
            let own = &live.modulations[index];
            let Some((path, level)) = live.path(&own.path).ok().zip(self.level(&own.signal, time)) else {
                continue;
            };
            let value = Value::Number(own.low + (own.high - own.low) * level);
            if live.set(&path, value).is_ok() {
                changed.push(path);
            }
        }
    }
}
