//! Adding and removing particles: fills, emitters, drains and the budget.

use std::f32::consts::PI;

use glam::{DVec4, Vec3, Vec3A};

use super::{Fluid, Membrane, Particles, RANGE, cells::bounds, walls::CLEARANCE};
use crate::{GOLDEN_ANGLE, obstacle::Obstacle};

/// A particle at this density is trapped between things that cannot give way, and is taken out.
const CRUSHED_DENSITY: f32 = 6.0;
const REMOVED: u32 = u32::MAX;

/// A round nozzle, in metres and seconds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Emitter {
    pub position: Vec3A,
    pub velocity: Vec3A,
    pub radius: f32,
    /// How far the stream has gone since its last layer, in spacings.
    pub advance: f32,
}

/// The obstacles and membranes that new particles must keep clear of, in metres.
pub struct Room<'a> {
    obstacles: &'a [Obstacle],
    membranes: &'a [Membrane],
    clearance: f32,
}

impl<'a> Room<'a> {
    pub fn new(obstacles: &'a [Obstacle], membranes: &'a [Membrane], spacing: f32) -> Self {
        Self {
            obstacles,
            membranes,
            clearance: CLEARANCE * spacing,
        }
    }

    fn is_clear_of_bodies(&self, position: Vec3A) -> bool {
        self.obstacles.iter().all(|obstacle| {
            !obstacle
                .shape
                .is_within(obstacle.pose.to_local(position.into()), self.clearance)
        })
    }
}

impl Fluid {
    fn add(&mut self, position: Vec3A, velocity: Vec3A) {
        let Particles {
            positions,
            velocities,
            pressures,
            densities,
            foam,
            ranks,
        } = &mut self.particles;
        positions.push(position / self.spacing);
        velocities.push(velocity / self.spacing);
        pressures.push(0.0);
        densities.push(1.0);
        foam.push(0.0);
        ranks.push(self.births.len() as u32);
        self.births.push(self.born);
        self.born += 1;
        self.turnover += turnover_of(position, velocity);
    }

    /// Fills a box with a lattice of `count` particles, leaving out those that `room` has no space for. `place` maps a
    /// point of the box to its position, or to `None` to leave it out.
    pub fn fill(&mut self, (low, high): (Vec3, Vec3), count: usize, place: impl Fn(Vec3) -> Option<Vec3>, room: &Room) {
        let size = (high - low) / self.spacing;
        // The layers' thickness gives each particle its rest volume. A last layer that is not full is spread evenly.
        let columns = size.x.round().max(1.0) as usize;
        let rows = size.z.round().max(1.0) as usize;
        let across = size.x / columns as f32;
        let along = size.z / rows as f32;
        let layer = columns * rows;
        let remainder = count % layer;
        let last = (0..layer).filter(|slot| (slot + 1) * remainder / layer > slot * remainder / layer);
        let hulls: Vec<(Vec3A, Vec3A)> = room
            .membranes
            .iter()
            .map(|membrane| bounds(membrane.path[1].iter().copied()))
            .collect();
        for slot in (0..count - remainder).chain(last.map(|slot| slot + count - remainder)) {
            let cell = Vec3::new(
                (slot % columns) as f32,
                (slot / layer) as f32,
                (slot % layer / columns) as f32,
            ) + 0.5;
            let offset = (cell * Vec3::new(across, (across * along).recip(), along))
                .min(size - CLEARANCE)
                .max(Vec3::ZERO);
            let Some(place) = place(low + offset * self.spacing).map(Vec3A::from) else {
                continue;
            };
            let is_enclosed = |(membrane, hull): (&Membrane, &(Vec3A, Vec3A))| {
                place.clamp(hull.0, hull.1) == place && membrane.contains(place)
            };
            if room.is_clear_of_bodies(place) && !room.membranes.iter().zip(&hulls).any(is_enclosed) {
                self.add(place, Vec3A::ZERO);
            }
        }
    }

    /// Emits layers of one particle for each square spacing, at the interval that gives each emitter its true flow.
    pub(super) fn emit(&mut self, seconds: f32, room: &Room) {
        for index in 0..self.emitters.len() {
            let Emitter {
                position,
                velocity,
                radius,
                mut advance,
            } = self.emitters[index];
            let Some(direction) = velocity.try_normalize() else {
                continue;
            };
            let area = PI * (radius / self.spacing).powi(2);
            let count = area.ceil();
            let (first, second) = direction.any_orthonormal_pair();
            advance += velocity.length() * seconds / self.spacing;
            // Past twice the budget, the rest of the tick's flow could only be thrown away.
            while advance >= count / area && self.births.len() < 2 * self.budget {
                advance -= count / area;
                let turn = (self.born % 1024) as f32;
                for seed in (0..count as u32).map(|seed| seed as f32) {
                    let (sin, cos) = ((seed + turn) * GOLDEN_ANGLE).sin_cos();
                    let radial_distance = if count > 1.0 {
                        radius * ((seed + 0.5) / count).sqrt()
                    } else {
                        0.0
                    };
                    let spawn_position =
                        position + (first * cos + second * sin) * radial_distance + direction * advance * self.spacing;
                    if room.is_clear_of_bodies(spawn_position)
                        && spawn_position.abs().max_element() < RANGE * self.spacing
                    {
                        self.add(spawn_position, velocity);
                    }
                }
            }
            self.emitters[index].advance = advance.min(count / area);
        }
    }

    /// Removes the particles that are drained, lost or crushed, and then the oldest of those over the budget.
    pub(super) fn drain(&mut self) {
        let Particles {
            positions,
            velocities,
            pressures,
            densities,
            foam,
            ranks,
        } = &mut self.particles;
        let new_ranks = &mut self.work.new_ranks;
        new_ranks.clear();
        new_ranks.resize(ranks.len(), 0);
        let mut remaining = ranks.len();
        for (index, &rank) in ranks.iter().enumerate() {
            let position = positions[index] * self.spacing;
            let is_valid =
                positions[index].abs().cmplt(Vec3A::splat(RANGE)).all() && densities[index] < CRUSHED_DENSITY;
            let is_in_drain = |&(low, high): &(Vec3A, Vec3A)| position.cmpge(low).all() && position.cmple(high).all();
            if !is_valid || self.drains.iter().any(is_in_drain) {
                new_ranks[rank as usize] = REMOVED;
                remaining -= 1;
            }
        }
        if remaining == ranks.len() && remaining <= self.budget {
            return;
        }
        let excess = remaining.saturating_sub(self.budget);
        for new_rank in new_ranks
            .iter_mut()
            .filter(|new_rank| **new_rank != REMOVED)
            .take(excess)
        {
            *new_rank = REMOVED;
        }
        for (new_rank, rank) in new_ranks.iter_mut().filter(|new_rank| **new_rank != REMOVED).zip(0..) {
            *new_rank = rank;
        }
        for rank in ranks.iter_mut() {
            *rank = new_ranks[*rank as usize];
        }
        for index in (0..ranks.len()).filter(|&index| ranks[index] == REMOVED && velocities[index].is_finite()) {
            self.turnover -= turnover_of(positions[index] * self.spacing, velocities[index] * self.spacing);
        }
        keep(&mut self.births, new_ranks);
        for values in [positions, velocities] {
            keep(values, ranks);
        }
        for values in [pressures, densities, foam] {
            keep(values, ranks);
        }
        ranks.retain(|&rank| rank != REMOVED);
    }
}

fn turnover_of(position: Vec3A, velocity: Vec3A) -> DVec4 {
    position.extend(velocity.length_squared() / 2.0).as_dvec4()
}

fn keep<T>(values: &mut Vec<T>, new_ranks: &[u32]) {
    let mut new_ranks = new_ranks.iter();
    values.retain(|_| new_ranks.next() != Some(&REMOVED));
}
