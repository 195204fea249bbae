//! An object as it is watched: between ticks, and with its trails. No result depends on any of this.

use std::sync::Arc;

use bevy::{
    ecs::prelude::*,
    prelude::{Deref, DerefMut},
};

use crate::{
    edits::Generation,
    outputs::{Appearance, ConnectedPoints, Point, Points},
    rigid::RigidWorld,
    tick::{Clock, ObjectId},
    trails::{Sample, Trails},
};

#[derive(Clone, Default)]
pub struct Track {
    /// The points at the time that is shown.
    pub points: Vec<Point>,
    pub trails: Trails,
    generation: Option<Generation>,
    /// The points at the start and at the end of the latest tick.
    before: Vec<Point>,
    now: Vec<Point>,
    is_connected: bool,
}

impl Track {
    /// Called after a tick, before `sample`.
    pub fn begin_tick(&mut self) {
        std::mem::swap(&mut self.before, &mut self.now);
    }

    /// Takes in the object's points, after a tick or an edit. One that was built again starts with no past.
    pub fn sample(&mut self, object: EntityRef, clock: &Clock, rigid: &RigidWorld) {
        let Ok((&id, &generation, points, appearance)) =
            object.get_components::<(&ObjectId, &Generation, &Points, &Appearance)>()
        else {
            return;
        };
        if self.generation != Some(generation) {
            *self = Self {
                generation: Some(generation),
                is_connected: object.contains::<ConnectedPoints>(),
                ..Self::default()
            };
        }
        self.now.clone_from(points);
        let Some(trail) = &appearance.trail else {
            return self.trails.0.clear();
        };
        for bounce in rigid.bounces.iter().filter(|bounce| bounce.key.0 == id) {
            self.trails.corner(
                bounce.key.1,
                Sample {
                    position: bounce.position,
                    time: bounce.time,
                },
            );
        }
        self.trails.sample(points, trail, clock);
    }

    /// Shows the points as they were this share of a tick before its end.
    pub fn interpolate(&mut self, lag_share: f64) {
        self.points.clone_from(&self.now);
        // A tear's new points have no past, and would stand apart from the rest of the sheet.
        if self.is_connected && self.before.len() != self.points.len() {
            return;
        }
        let mut earlier = self.before.iter().peekable();
        for point in &mut self.points {
            while earlier.next_if(|before| before.index < point.index).is_some() {}
            if let Some(before) = earlier.next_if(|before| before.index == point.index) {
                point.position = point.position.lerp(before.position, lag_share);
                if point.rotation != before.rotation {
                    point.rotation = point.rotation.lerp(before.rotation, lag_share as f32);
                }
            }
        }
    }
}

/// The track that drawing reads. It is shared, so that a mirror entity can borrow it for a frame without a copy.
#[derive(Component, Clone, Default, Deref, DerefMut)]
pub struct Shown(pub Arc<Track>);

/// The moment that is drawn. It lies within the latest tick.
#[derive(Resource, Clone, Copy, Default)]
pub struct ShownTime {
    /// In seconds since the start.
    pub time: f64,
    /// How many seconds it is behind the objects' own state.
    pub lag: f64,
    /// The same as a share of a tick.
    pub lag_share: f64,
}

impl ShownTime {
    pub fn new(time: f64, clock: &Clock) -> Self {
        let lag = (clock.time() - time).max(0.0);
        Self {
            time,
            lag,
            lag_share: (lag / clock.step()).min(1.0),
        }
    }
}
