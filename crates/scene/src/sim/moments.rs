//! The recent past of the points that have arrows or strobe images.

use std::collections::VecDeque;

use bevy::math::DVec3;
use kinetarium_core::outputs::{Point, Points};

use super::{Simulation, motion::derivatives};
use crate::{Arrow, MAX_MARKED_POINTS, Measurement, Scene};

#[derive(Clone)]
struct Moment {
    time: f64,
    points: Vec<Point>,
}

impl Moment {
    fn find(&self, index: u64) -> Option<&Point> {
        self.points.iter().find(|point| point.index == index)
    }
}

#[derive(Clone, Default)]
struct Past {
    object: String,
    /// The last three ticks at most, oldest first.
    ticks: VecDeque<Moment>,
    /// Of the points in the last tick.
    masses: Vec<f64>,
    flashes: VecDeque<Moment>,
}

/// One past for each of the scene's measurements.
#[derive(Default)]
pub struct Moments(Vec<Past>);

/// How many seconds of the past a scene's strobe images show.
pub fn recall(scene: &Scene) -> f64 {
    let seconds = |measurement: &Measurement| match *measurement {
        Measurement::Strobe { interval, count, .. } => interval * f64::from(count + 1),
        Measurement::Arrows { .. } => 3.0 / f64::from(scene.tick_rate),
        _ => 0.0,
    };
    scene.measurements.iter().map(seconds).fold(0.0, f64::max)
}

impl Moments {
    /// Takes in the points after a tick or an edit.
    pub(super) fn sample(&mut self, simulation: &Simulation) {
        let measurements = &simulation.scene().measurements;
        self.0.resize_with(measurements.len(), Past::default);
        for (past, measurement) in self.0.iter_mut().zip(measurements) {
            if let Measurement::Arrows { object, point, .. } | Measurement::Strobe { object, point, .. } = measurement {
                past.sample(simulation, object, *point);
            }
            if let Measurement::Strobe { interval, count, .. } = *measurement {
                past.flash(interval, count as usize);
            }
        }
    }

    /// The arrow of each point of a measurement, by the point's index, at a time within the latest tick.
    pub fn arrows(&self, measurement: usize, show: Arrow, time: f64) -> Vec<(u64, DVec3)> {
        let Some(past) = self.0.get(measurement).filter(|past| past.ticks.len() == 3) else {
            return Vec::new();
        };
        let [first, middle, last] = [0, 1, 2].map(|place| &past.ticks[place]);
        let arrow = |(point, mass): (&Point, &f64)| {
            let positions = [
                first.find(point.index)?.position,
                middle.find(point.index)?.position,
                point.position,
            ];
            let (velocity, acceleration) = derivatives(positions, last.time - middle.time);
            let vector = match show {
                Arrow::Velocity => velocity + acceleration * (time - middle.time),
                Arrow::Acceleration => acceleration,
                Arrow::Force => acceleration * mass,
            };
            Some((point.index, vector))
        };
        last.points.iter().zip(&past.masses).filter_map(arrow).collect()
    }

    /// The points in a measurement's last `count` flashes up to `time`.
    pub fn images(&self, measurement: usize, count: usize, time: f64) -> Vec<Point> {
        let flashes = self
            .0
            .get(measurement)
            .into_iter()
            .flat_map(|past| past.flashes.iter().rev());
        let seen = flashes.filter(|flash| flash.time <= time + 1e-9).take(count);
        seen.flat_map(|flash| flash.points.iter().copied()).collect()
    }
}

impl Past {
    fn sample(&mut self, simulation: &Simulation, object: &str, only: Option<u32>) {
        if self.object != object {
            *self = Self {
                object: object.into(),
                ..Self::default()
            };
        }
        let all = simulation.object(object).and_then(|object| object.get::<Points>());
        let all = all.into_iter().flat_map(|points| points.iter().copied());
        let wanted = all.filter(|point| only.is_none_or(|only| point.index == u64::from(only)));
        let points: Vec<Point> = wanted.take(MAX_MARKED_POINTS).collect();
        let mass = |point: &Point| simulation.mass(object, point.index).unwrap_or_default();
        self.masses = points.iter().map(mass).collect();
        let time = simulation.clock().time();
        self.ticks.pop_back_if(|last| last.time == time);
        self.ticks.push_back(Moment { time, points });
        self.ticks.drain(..self.ticks.len().saturating_sub(3));
    }

    /// Adds the flashes that fall within the latest tick.
    fn flash(&mut self, interval: f64, count: usize) {
        let Some(now) = self.ticks.back() else { return };
        let before = &self.ticks[self.ticks.len().saturating_sub(2)];
        let first = ((before.time - 1e-9) / interval).ceil() as u64;
        let times = (first..).map(|number| number as f64 * interval);
        for time in times.take_while(|time| *time <= now.time + 1e-9) {
            let share = (now.time - time) / (now.time - before.time).max(1e-9);
            let between = |point: &Point| {
                let earlier = before.find(point.index).unwrap_or(point);
                let mut image = *point;
                image.position = point.position.lerp(earlier.position, share);
                image.rotation = point.rotation.slerp(earlier.rotation, share as f32);
                image
            };
            if self.flashes.back().is_none_or(|last| last.time < time) {
                let points = now.points.iter().map(between).collect();
                self.flashes.push_back(Moment { time, points });
            }
        }
        // Those of the latest tick may not be shown yet.
        while self.flashes.get(count).is_some_and(|flash| flash.time <= before.time) {
            self.flashes.pop_front();
        }
    }
}
