//! A measured path, and how far a simulated point is from it.

use std::sync::Arc;

use bevy::math::DVec3;

use crate::{
    scene::{
        MeasuredPath, Object,
        library::{Library, Track},
    },
    sim::{
        actor::{Actor, Metrics, Point},
        world::World,
    },
};

#[derive(Clone)]
pub struct MeasuredActor {
    settings: MeasuredPath,
    pub track: Option<Arc<Track>>,
    /// There is none outside the times that were measured.
    point: Option<Point>,
    latest: f64,
    largest: f64,
    sum_of_squares: f64,
    comparisons: u64,
}

impl MeasuredActor {
    pub fn new(settings: &MeasuredPath, world: &mut World) -> Self {
        let track = world.library.track(&settings.path).ok();
        let mut actor = Self {
            settings: settings.clone(),
            track,
            point: None,
            latest: f64::NAN,
            largest: f64::NAN,
            sum_of_squares: 0.0,
            comparisons: 0,
        };
        actor.advance(world);
        actor
    }
}

impl Actor for MeasuredActor {
    fn solver(&self) -> &'static str {
        "instruments"
    }

    fn retune(&mut self, object: &Object, _: &mut World) -> bool {
        matches!(object, Object::MeasuredPath(new) if *new == self.settings)
    }

    fn advance(&mut self, world: &mut World) {
        let position = self
            .track
            .as_ref()
            .and_then(|track| track.at(world.clock.time() - self.settings.delay));
        self.point =
            position.map(|position| Point::new(0, position + self.settings.position, self.settings.radius, 0.0));
    }

    fn watches(&self) -> Option<(&str, u64)> {
        Some((self.settings.compare_to.as_deref()?, self.settings.index.into()))
    }

    fn react(&mut self, _: &World, watched: Option<DVec3>) {
        if let (Some(point), Some(watched)) = (self.point, watched) {
            self.latest = point.position.distance(watched);
            self.largest = self.largest.max(self.latest);
            self.sum_of_squares += self.latest * self.latest;
            self.comparisons += 1;
        }
    }

    fn points(&self) -> &[Point] {
        self.point.as_slice()
    }

    fn metrics(&self, _: &World) -> Metrics {
        vec![
            ("distance", self.latest),
            ("largest_distance", self.largest),
            ("rms_distance", (self.sum_of_squares / self.comparisons as f64).sqrt()),
        ]
    }
}

pub fn outline(settings: &MeasuredPath, library: &Library, points: &mut Vec<DVec3>) {
    let Ok(track) = library.track(&settings.path) else {
        return;
    };
    points.extend(
        track
            .0
            .iter()
            .step_by(track.0.len().div_ceil(500))
            .map(|sample| sample.1 + settings.position),
    );
}
