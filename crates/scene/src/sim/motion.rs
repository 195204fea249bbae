//! The motion of chosen points over a whole run, for plots.

use std::{
    collections::{BTreeMap, VecDeque},
    f64::consts::TAU,
    time::Instant,
};

use bevy::math::DVec3;
use kinetarium_core::outputs::Figures;

use super::{
    PointName, Simulation,
    history::{History, Replay},
};

/// A series with more than this drops every other sample, and takes half as many from then on.
const MAX_SAMPLES: usize = 100_000;

#[derive(Clone, Copy, Debug)]
pub struct Sample {
    pub tick: u64,
    pub time: f64,
    pub position: DVec3,
    pub velocity: DVec3,
    pub acceleration: DVec3,
    /// In radians. It goes on past a whole turn.
    pub angle: f64,
}

#[derive(Default)]
struct Series {
    samples: Vec<Sample>,
    /// The last three ticks at most, with no derivatives yet.
    recent: VecDeque<Sample>,
    halvings: u32,
}

#[derive(Default)]
pub struct MotionLog {
    series: BTreeMap<PointName, Series>,
    backfill: Option<Backfill>,
    /// The point whose figures are read, and those figures. They outlast a shot that has expired.
    inspected: Option<(PointName, Figures)>,
}

/// A second run, which finds out what the points did before they were chosen.
struct Backfill {
    replay: Replay,
    until: f64,
    series: BTreeMap<PointName, Series>,
}

/// The velocity and the acceleration at the middle one of three positions, by central differences.
pub(super) fn derivatives([before, middle, after]: [DVec3; 3], step: f64) -> (DVec3, DVec3) {
    (
        (after - before) / (2.0 * step),
        (after - 2.0 * middle + before) / (step * step),
    )
}

impl Series {
    fn sample(&mut self, simulation: &Simulation, name: &PointName) {
        let clock = simulation.clock();
        let Some((point, angle)) = simulation.point(name).zip(simulation.angle(name)) else {
            return;
        };
        if self.recent.back().is_some_and(|last| last.tick + 1 != clock.tick) {
            self.recent.clear();
        }
        let earlier = &self.samples[..self.samples.partition_point(|sample| sample.tick <= clock.tick)];
        let last_angle = self.recent.back().or(earlier.last()).map_or(angle, |last| last.angle);
        self.recent.push_back(Sample {
            tick: clock.tick,
            time: clock.time(),
            position: point.position,
            velocity: DVec3::ZERO,
            acceleration: DVec3::ZERO,
            angle: angle + TAU * ((last_angle - angle) / TAU).round(),
        });
        if self.recent.len() < 3 {
            return;
        }
        let (velocity, acceleration) = derivatives([0, 1, 2].map(|place| self.recent[place].position), clock.step());
        // The first of the three is new only at the start.
        for (place, seconds) in [(0, -clock.step()), (1, 0.0)] {
            self.push(Sample {
                velocity: velocity + acceleration * seconds,
                acceleration,
                ..self.recent[place]
            });
        }
        self.recent.pop_front();
    }

    fn push(&mut self, sample: Sample) {
        if self
            .samples
            .last()
            .is_none_or(|last| sample.tick >= last.tick + (1 << self.halvings))
        {
            self.samples.push(sample);
        }
        if self.samples.len() > MAX_SAMPLES {
            self.samples = self.samples.iter().step_by(2).copied().collect();
            self.halvings += 1;
        }
    }
}

impl MotionLog {
    pub fn samples(&self, name: &PointName) -> &[Sample] {
        self.series.get(name).map_or(&[], |series| &series.samples)
    }

    pub fn figures(&self) -> &[(&'static str, f64)] {
        self.inspected.as_ref().map_or(&[], |(_, figures)| figures)
    }

    pub fn is_filling_in(&self) -> bool {
        self.backfill.is_some()
    }

    /// Keeps the motion of these points, and of no others.
    pub(super) fn follow(&mut self, names: &[PointName], history: Option<&History>) {
        self.series.retain(|name, _| names.contains(name));
        let new: Vec<&PointName> = names.iter().filter(|name| !self.series.contains_key(name)).collect();
        if new.is_empty() {
            return;
        }
        let unstarted = |name: &PointName| (name.clone(), Series::default());
        self.series.extend(new.iter().copied().map(unstarted));
        let unfilled = self.backfill.iter().flat_map(|backfill| backfill.series.keys());
        let series = unfilled.chain(new).map(unstarted).collect();
        self.backfill = history.and_then(|history| {
            Some(Backfill {
                replay: history.replay()?,
                until: history.latest,
                series,
            })
        });
    }

    pub(super) fn inspect(&mut self, name: Option<&PointName>) {
        if self.inspected.as_ref().map(|(own, _)| own) != name {
            self.inspected = name.map(|name| (name.clone(), Vec::new()));
        }
    }

    pub(super) fn read_figures(&mut self, simulation: &Simulation) {
        if let Some((name, figures)) = &mut self.inspected
            && let Some(new) = simulation.point_figures(name)
        {
            *figures = new;
        }
    }

    /// Called after each tick.
    pub(super) fn sample(&mut self, simulation: &Simulation) {
        self.read_figures(simulation);
        for (name, series) in &mut self.series {
            series.sample(simulation, name);
        }
    }

    /// Drops the future that an edit has ended.
    pub(super) fn forget_after(&mut self, time: f64) {
        for series in self.series.values_mut() {
            series
                .samples
                .truncate(series.samples.partition_point(|sample| sample.time <= time));
        }
        if let Some(backfill) = &mut self.backfill {
            backfill.until = backfill.until.min(time);
        }
    }

    /// Works on the past of newly chosen points, until the deadline.
    pub fn fill_in(&mut self, deadline: Instant) {
        while let Some(backfill) = &mut self.backfill {
            let simulation = &backfill.replay.simulation;
            for (name, series) in &mut backfill.series {
                series.sample(simulation, name);
            }
            // A sample needs the tick after its own.
            if simulation.clock().time() > backfill.until + simulation.clock().step() / 2.0 {
                return self.finish_backfill();
            }
            backfill.replay.tick();
            if Instant::now() > deadline {
                return;
            }
        }
    }

    fn finish_backfill(&mut self) {
        for (name, mut past) in self.backfill.take().into_iter().flat_map(|backfill| backfill.series) {
            let Some(live) = self.series.get_mut(&name) else {
                continue;
            };
            // The two have counted whole turns from different starts.
            let joint = past.samples.last().zip(live.samples.first().or(live.recent.front()));
            let turns = joint.map_or(0.0, |(before, after)| ((before.angle - after.angle) / TAU).round());
            for sample in live.samples.iter_mut().chain(&mut live.recent) {
                sample.angle += TAU * turns;
            }
            live.samples.iter().for_each(|sample| past.push(*sample));
            live.samples = past.samples;
            live.halvings = past.halvings;
        }
    }
}
