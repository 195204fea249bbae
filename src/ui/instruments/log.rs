//! The readings of every object over the whole run, and where the time goes.

use std::{collections::BTreeMap, time::Duration};

use kinetarium_core::outputs::Figures;

use crate::sim::Readings;

/// With more samples, or more figures in all, every other sample is dropped and they are taken half as often.
const MAX_SAMPLES: usize = 8000;
const MAX_FIGURES: usize = 2_000_000;
/// Times are averaged over this many ticks.
const TIMING_TICKS: u64 = 30;

#[derive(Default)]
pub struct Log {
    samples: Vec<Readings>,
    halvings: u32,
    /// The tick, and each solver's total time, when the timings were last worked out.
    counted: (u64, BTreeMap<&'static str, Duration>),
    /// Milliseconds a tick.
    pub timings: Figures,
}

impl Log {
    pub fn is_due(&self, tick: u64) -> bool {
        self.samples
            .last()
            .is_none_or(|last| tick >= last.clock.tick + (1 << self.halvings))
    }

    /// `latest` is the furthest time that this run has reached.
    pub fn sample(&mut self, readings: &Readings, latest: f64) {
        let tick = readings.clock.tick;
        self.samples.truncate(
            self.samples
                .partition_point(|sample| sample.clock.time() <= latest + 1e-9),
        );
        if latest == 0.0 {
            self.samples.clear();
            self.halvings = 0;
        }
        if self.is_due(tick) && readings.clock.time() <= latest + 1e-9 {
            self.samples.push(readings.clone());
        }
        let figures: usize = readings.objects.iter().map(|(_, figures)| figures.len() + 3).sum();
        if self.samples.len() > (MAX_FIGURES / figures.max(1)).clamp(16, MAX_SAMPLES) {
            self.samples = std::mem::take(&mut self.samples).into_iter().step_by(2).collect();
            self.halvings += 1;
        }
        if tick < self.counted.0 || tick >= self.counted.0 + TIMING_TICKS {
            let (then, before) = std::mem::replace(&mut self.counted, (tick, readings.time_spent.clone()));
            let each = |(name, total): (&&'static str, &Duration)| {
                let spent = total.saturating_sub(before.get(name).copied().unwrap_or_default());
                (*name, spent.as_secs_f64() * 1000.0 / tick.abs_diff(then) as f64)
            };
            self.timings = self.counted.1.iter().map(each).collect();
        }
    }

    /// One figure of an object, or of the whole scene, times `scale`.
    pub fn series(&self, object: Option<&str>, name: &str, scale: f64) -> Vec<[f64; 2]> {
        let point = |sample: &Readings| {
            let figures = object.map_or(Some(&sample.scene), |object| sample.of(object))?;
            let (_, figure) = figures
                .iter()
                .find(|(own, figure)| *own == name && figure.is_finite())?;
            Some([sample.clock.time(), figure * scale])
        };
        self.samples.iter().filter_map(point).collect()
    }
}
