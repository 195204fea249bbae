//! The contacts of cloth and soft bodies, with each other and with obstacles.
//!
//! Surfaces meet point to triangle and edge to edge, swept over each substep, after Bridson, Fedkiw and Anderson
//! (2002), "Robust Treatment of Collisions, Contact and Friction for Cloth Animation". An obstacle meets a surface's
//! points with its signed distance, and its triangles and edges with its own corners and edges.
//!
//! A search lists the *candidates*: all that may touch while each point keeps near a straight path up to a *horizon*.
//! They serve for each substep until the horizon is reached or something strays, and never outlive the tick.

mod bands;
mod boxes;
mod forecast;
mod obstacle_search;
mod obstacles;
mod pair_search;
mod pairs;
mod particles;
mod planes;
mod proximity;
mod search;
mod sieve;
mod surface;
mod zones;

pub(super) use surface::Surface;

use super::{Deformable, Matter};
use crate::obstacle::Obstacle;

/// The least skin, in spacings. Parts that touched exactly could not tell which side they were on.
const MIN_SKIN: f32 = 0.015;
/// The horizon is the time in which the fastest point travels this many spacings, within the limits that follow.
const HORIZON_TRAVEL: f32 = 1.5;
/// In seconds.
const MIN_HORIZON: f32 = 1.0 / 240.0;
const MAX_HORIZON: f32 = 1.0 / 60.0;
/// The most times that a substep's contacts are found and solved again because something has strayed.
const MAX_RETRIES: usize = 2;

/// How far a body's surface reaches beyond its triangles.
fn skin(body: &Deformable) -> f32 {
    body.radius().max(MIN_SKIN * body.spacing())
}

fn collides_with_itself(body: &Deformable) -> bool {
    match &body.matter {
        Matter::Cloth(cloth) => cloth.material.self_collision && body.hull().is_none(),
        // Contacts would lock a body that is partly inside out.
        Matter::Solid(solid) => !solid.is_inverted,
    }
}

#[derive(Clone, Default)]
struct Candidates {
    pairs: Vec<pairs::Pair>,
    points: Vec<obstacles::PointContact>,
    features: Vec<obstacles::FeatureContact>,
}

impl Candidates {
    fn len(&self) -> usize {
        self.pairs.len() + self.points.len() + self.features.len()
    }

    /// Empties the lists. Each keeps room for twice what it held, so that a count that wavers allocates nothing.
    fn clear(&mut self) {
        fn clear<T>(list: &mut Vec<T>) {
            let room = 2 * list.len() + 64;
            list.clear();
            if 4 * list.capacity() < 3 * room {
                list.reserve(room);
            }
        }
        clear(&mut self.pairs);
        clear(&mut self.points);
        clear(&mut self.features);
    }
}

#[derive(Clone, Default)]
pub struct Contacts {
    search: search::Search,
    bands: bands::Bands,
    /// The seconds that the candidates were found for. Zero while there are none.
    horizon: f32,
    /// The seconds of that which have passed.
    age: f32,
    /// The seconds that are left of the tick.
    remaining: f32,
}

impl Contacts {
    /// Drops the candidates, which a copy of the state would not have.
    pub fn begin_tick(&mut self, seconds: f32) {
        self.horizon = 0.0;
        self.remaining = seconds;
    }

    /// Drops the candidates if a tear has added points, or the obstacles have changed.
    pub fn begin_slice(&mut self, bodies: &[&mut Deformable], obstacles: &[Obstacle]) {
        if !self.search.covers(bodies, obstacles) {
            self.horizon = 0.0;
        }
    }

    /// Ends a substep whose other constraints have been solved.
    pub fn solve(&mut self, bodies: &mut [&mut Deformable], obstacles: &mut [Obstacle], dt: f32) {
        if obstacles.is_empty() && matches!(bodies, [body] if !collides_with_itself(body)) {
            return;
        }
        self.age += dt;
        if self.age > self.horizon {
            self.search(bodies, obstacles, dt, false);
        }
        self.bands.solve(bodies, obstacles, dt);
        // Only where a point ends the substep decides what it has crossed.
        for _ in 0..MAX_RETRIES {
            if !self.search.has_strayed(bodies, obstacles, self.age / self.horizon) {
                break;
            }
            self.search(bodies, obstacles, dt, true);
            self.bands.solve(bodies, obstacles, dt);
        }
        self.remaining -= dt;
    }

    fn search(&mut self, bodies: &[&mut Deformable], obstacles: &[Obstacle], dt: f32, is_after_contacts: bool) {
        let wanted = bodies.iter().map(|body| horizon(body)).fold(MAX_HORIZON, f32::min);
        // What is left of the tick is divided evenly. The extra half substep is room for rounding.
        let searches = (self.remaining / wanted - 0.1).ceil().max(1.0);
        self.horizon = ((self.remaining / searches / dt - 0.1).ceil().max(1.0) + 0.5) * dt;
        self.age = dt;
        let outlook = forecast::Outlook {
            horizon: self.horizon,
            dt,
            is_after_contacts,
        };
        self.search.run(bodies, obstacles, outlook);
        let (found, forecasts) = self.search.results();
        self.bands.fill(found, forecasts, obstacles);
    }
}

fn horizon(body: &Deformable) -> f32 {
    let speeds = body.points.velocities.iter().map(|velocity| velocity.length_squared());
    let speed = speeds
        .fold(0.0, |most, next| if next > most { next } else { most })
        .sqrt();
    (HORIZON_TRAVEL * body.spacing() / speed).max(MIN_HORIZON)
}
