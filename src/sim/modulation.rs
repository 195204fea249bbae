//! Parameters that follow a signal. Each is a function of time alone, so it is the same live and in a recording.

use std::f64::consts::TAU;

use kinetarium_solvers::random::Random;

use crate::scene::{Ease, Path, Scene, Signal, value::Value};

/// From 0 to 1.
fn level(signal: &Signal, scene: &Scene, time: f64) -> Option<f64> {
    Some(match *signal {
        Signal::Oscillator { seconds, phase_deg } => {
            0.5 - 0.5 * (TAU * (time / seconds).fract() + phase_deg.to_radians()).cos()
        }
        Signal::Drift { seconds, seed } => {
            let [from, to] = [0, 1].map(|next| Random::for_item(seed.into(), (time / seconds) as u64 + next).unit());
            from + (to - from) * Ease::Smooth.at((time / seconds).fract())
        }
        Signal::Band {
            low_hz,
            high_hz,
            release,
        } => scene
            .library
            .audio(&scene.music.as_ref()?.path)
            .ok()?
            .loudness([low_hz, high_hz, release], time),
    })
}

/// Sets each modulated parameter, and lists its path. One whose parameter an edit has taken away rests.
pub fn modulate(live: &mut Scene, time: f64, changed: &mut Vec<Path>) {
    for index in 0..live.modulations.len() {
        let own = &live.modulations[index];
        let Some((path, level)) = live.path(&own.path).ok().zip(level(&own.signal, live, time)) else {
            continue;
        };
        let value = Value::Number(own.low + (own.high - own.low) * level);
        if matches!(live.get(&path), Ok((Value::Number(_) | Value::Nothing, _))) && live.set(&path, value).is_ok() {
            changed.push(path);
        }
    }
}
