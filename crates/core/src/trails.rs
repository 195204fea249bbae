//! Where an object's points have been, sampled at each tick, in bounded memory.

use std::collections::{BTreeMap, VecDeque};

use bevy::math::Vec3;

use crate::{look::Trail, outputs::Point, tick::Clock};

/// The samples that one object's trails share: 6 MiB.
pub const TRAIL_BUDGET: usize = 1 << 18;
/// What each point's trail keeps however many there are: the default trail at the default tick rate.
pub const MIN_TRAIL_SAMPLES: usize = 80;

/// How far a thinned trail may stray from the true path, in trail widths.
const TOLERANCE: f32 = 0.02;
/// A permanent trail that is reached by a leap is drawn from this many seconds before.
const MAX_RECALL: f64 = 3600.0;

#[derive(Clone, Copy, Debug)]
pub struct Sample {
    pub position: Vec3,
    pub time: f64,
}

#[derive(Clone, Default)]
pub struct Line {
    /// Oldest first.
    pub samples: VecDeque<Sample>,
    pub shade: f32,
    /// An upper bound on how far the last segment strays from the samples that it has replaced.
    error: f32,
}

/// One line for each point, by its index. A line outlives its point until it has faded.
#[derive(Clone, Default)]
pub struct Trails(pub BTreeMap<u64, Line>);

/// How many seconds of the past a trail shows.
pub fn recall(trail: &Trail) -> f64 {
    if trail.permanent { MAX_RECALL } else { trail.seconds }
}

impl Trails {
    /// Adds a place that a point passed between two ticks.
    pub fn corner(&mut self, index: u64, corner: Sample) {
        if let Some(line) = self
            .0
            .get_mut(&index)
            .filter(|line| line.samples.back().is_some_and(|last| last.time < corner.time))
        {
            line.samples.push_back(corner);
        }
    }

    pub fn sample(&mut self, points: &[Point], trail: &Trail, clock: &Clock) {
        let time = clock.time();
        let step = clock.step();
        let capacity = (TRAIL_BUDGET
            / self
                .0
                .len()
                .max(points.iter().filter(|point| point.has_trail).count())
                .max(1))
        .max(MIN_TRAIL_SAMPLES);
        // Only a trail that would not fit is thinned, so a short one is the same however its moment was reached.
        let thinned = trail.permanent || trail.seconds / step + 4.0 > capacity as f64;
        for point in points.iter().filter(|point| point.has_trail) {
            let line = self.0.entry(point.index).or_default();
            let sample = Sample {
                position: point.position.as_vec3(),
                time,
            };
            line.samples.pop_back_if(|last| last.time >= time);
            if thinned {
                line.thin(sample, trail);
            }
            line.samples.push_back(sample);
            line.shade = point.shade;
        }
        // The view lags the newest tick by up to a step.
        let faded = if trail.permanent {
            f64::MIN
        } else {
            time - trail.seconds - step
        };
        self.0.retain(|_, line| {
            while line.samples.len() > capacity || line.samples.get(1).is_some_and(|second| second.time < faded) {
                line.samples.pop_front();
            }
            if line.samples.capacity() > 2 * capacity {
                line.samples.shrink_to(capacity + 1);
            }
            line.samples.back().is_some_and(|newest| newest.time >= faded)
        });
        while self.0.len() > points.len().max(TRAIL_BUDGET / MIN_TRAIL_SAMPLES) {
            let ended = self
                .0
                .iter()
                .find(|(_, line)| line.samples.back().is_some_and(|newest| newest.time < time));
            let Some((&index, _)) = ended else { break };
            self.0.remove(&index);
        }
    }
}

impl Line {
    /// Drops the last sample where a straight line to `next` passes close enough to it.
    fn thin(&mut self, next: Sample, trail: &Trail) {
        let Some(&before) = self
            .samples
            .len()
            .checked_sub(2)
            .and_then(|place| self.samples.get(place))
        else {
            return;
        };
        let last = self.samples[self.samples.len() - 1];
        // Positions as they are drawn, relative to the earliest of the three.
        let drawn = |s: Sample| s.position - before.position - (trail.drift * (s.time - before.time)).as_vec3();
        let middle = drawn(last);
        let end = drawn(next);
        let along = (middle.dot(end) / end.length_squared().max(f32::MIN_POSITIVE)).clamp(0.0, 1.0);
        let error = self.error + middle.distance(end * along);
        let fades_smoothly = trail.permanent || next.time - before.time < trail.seconds / 24.0;
        self.error = if error <= TOLERANCE * trail.width as f32 && fades_smoothly {
            self.samples.pop_back();
            error
        } else {
            0.0
        };
    }
}
