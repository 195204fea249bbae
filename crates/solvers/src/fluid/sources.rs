//! Adding and removing particles: fills, emitters, drains and the budget.

use std::f32::consts::SQRT_2;

use glam::{DVec4, Vec3, Vec3A};

use super::{Dye, Fluid, Membrane, Particle, RANGE, Summary, cells::bounds};
use crate::obstacle::Obstacle;

/// A particle at this density is trapped between things that cannot give way, and is taken out.
pub const CRUSHED_DENSITY: f32 = 6.0;
/// No particle is made nearer to a wall than this many spacings.
const CLEARANCE: f32 = 0.25;
const REMOVED: u32 = u32::MAX;

/// How many particles have gone, by cause.
#[derive(Clone, Copy, Debug, Default)]
pub struct Removed {
    pub drained: u64,
    /// The oldest, when there were more than the budget or the tank allows.
    pub over_budget: u64,
    /// Crushed, or out of range.
    pub lost: u64,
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
    /// Registers a new particle, whose position and velocity are in metres and seconds.
    fn create(&mut self, position: Vec3A, velocity: Vec3A, dye: Dye) -> Particle {
        let rank = self.births.len();
        if dye != Dye::ZERO || !self.dyes.is_empty() {
            self.dyes.resize(rank, Dye::ZERO);
            self.dyes.push(dye);
        }
        self.births.push(self.born);
        self.born += 1;
        self.turnover += turnover_of(position, velocity);
        Particle {
            position: position / self.spacing,
            velocity: velocity / self.spacing,
            density: 1.0,
            rank: rank as u32,
            ..Particle::default()
        }
    }

    /// Fills a box with a lattice of `count` particles, leaving out those that `room` has no space for. `place` maps a
    /// point of the box to its position, or to `None` to leave it out.
    pub fn fill(
        &mut self,
        (low, high): (Vec3, Vec3),
        count: usize,
        dye: Dye,
        place: impl Fn(Vec3) -> Option<Vec3>,
        room: &Room,
    ) {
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
                let particle = self.create(place, Vec3A::ZERO, dye);
                self.particles.push(particle);
            }
        }
    }

    /// Adds what its emitters pour in `seconds` to `particles`, among which it has the index `liquid`.
    pub(super) fn emit(&mut self, seconds: f32, room: &Room, liquid: u32, particles: &mut Vec<Particle>) {
        for index in 0..self.emitters.len() {
            let emitter = self.emitters[index];
            let Some(nozzle) = emitter.nozzle(self.spacing) else {
                continue;
            };
            let pitch = nozzle.pitch();
            let phase = emitter.phase + nozzle.speed * seconds / pitch;
            for string in 0..nozzle.string_count() {
                // The strings are out of step, or a stream that speeds up would part into discs.
                let lead = (string as f32 * SQRT_2).fract();
                let due = (phase + lead) as u32 - (emitter.phase + lead) as u32;
                // Past twice the budget, the rest of the tick's flow could only be thrown away.
                let allowed = (2 * self.budget).saturating_sub(self.count()).min(due as usize);
                self.removed.over_budget += u64::from(due) - allowed as u64;
                for earlier in (0..allowed).rev() {
                    let (mouth, direction) = nozzle.string(string);
                    let place = mouth + direction * ((phase + lead).fract() + earlier as f32) * pitch;
                    let position = Vec3A::from(place) * self.spacing;
                    if place.abs().max_element() < RANGE && room.is_clear_of_bodies(position) {
                        let velocity = Vec3A::from(direction) * nozzle.speed * self.spacing;
                        let particle = self.create(position, velocity, emitter.dye);
                        particles.push(Particle { liquid, ..particle });
                    }
                }
            }
            self.emitters[index].phase = phase.fract();
        }
    }

    /// Removes all particles, and takes on a spacing in metres.
    pub fn restart(&mut self, spacing: f32) {
        let Summary {
            positions,
            squared_speeds,
            ..
        } = self.summary();
        let unit = f64::from(self.spacing);
        self.turnover -= (positions * unit).extend(squared_speeds * unit * unit / 2.0);
        self.particles.clear();
        self.births.clear();
        self.dyes.clear();
        #[cfg(feature = "gpu")]
        self.leave_gpu();
        self.spacing = spacing;
        self.removed = Removed::default();
        self.cfl_rate = None;
    }

    /// Removes the particles whose rank is marked `REMOVED`, and closes up the ranks of the rest.
    fn remove(&mut self, new_ranks: &mut [u32]) {
        for (new_rank, rank) in new_ranks.iter_mut().filter(|new_rank| **new_rank != REMOVED).zip(0..) {
            *new_rank = rank;
        }
        keep(&mut self.births, new_ranks);
        keep(&mut self.dyes, new_ranks);
        self.particles.retain_mut(|particle| {
            particle.rank = new_ranks[particle.rank as usize];
            if particle.rank == REMOVED && particle.velocity.is_finite() {
                self.turnover -= turnover_of(particle.position * self.spacing, particle.velocity * self.spacing);
            }
            particle.rank != REMOVED
        });
    }
}

/// The most particles that one of some liquids may keep. A full tank overflows in those that are being poured.
pub fn max_particles(fluids: &[Fluid], index: usize) -> usize {
    let fluid = &fluids[index];
    let others = fluids.iter().map(Fluid::count).sum::<usize>() - fluid.count();
    let overflows = !fluid.emitters.is_empty() || fluids.iter().all(|fluid| fluid.emitters.is_empty());
    let room = fluid.capacity.saturating_sub(if overflows { others } else { 0 });
    fluid.budget.min(room)
}

/// Removes the particles that are drained, lost or crushed, and then the oldest of those over a budget. A drain takes
/// all of the liquids.
pub fn drain(fluids: &mut [Fluid], new_ranks: &mut Vec<u32>) {
    for index in 0..fluids.len() {
        let fluid = &fluids[index];
        let mut removed = fluid.removed;
        let mut remaining = fluid.particles.len();
        new_ranks.clear();
        new_ranks.resize(remaining, 0);
        for particle in &fluid.particles {
            let position = particle.position * fluid.spacing;
            let is_in_drain = |&(low, high): &(Vec3A, Vec3A)| position.cmpge(low).all() && position.cmple(high).all();
            if fluids.iter().any(|fluid| fluid.drains.iter().any(is_in_drain)) {
                removed.drained += 1;
            } else if particle.position.abs().cmplt(Vec3A::splat(RANGE)).all() && particle.density < CRUSHED_DENSITY {
                continue;
            } else {
                removed.lost += 1;
            }
            new_ranks[particle.rank as usize] = REMOVED;
            remaining -= 1;
        }
        let excess = remaining.saturating_sub(max_particles(fluids, index));
        for new_rank in new_ranks.iter_mut().filter(|rank| **rank != REMOVED).take(excess) {
            *new_rank = REMOVED;
        }
        removed.over_budget += excess as u64;
        let fluid = &mut fluids[index];
        fluid.removed = removed;
        if remaining - excess < fluid.particles.len() {
            fluid.remove(new_ranks);
        }
    }
}

fn turnover_of(position: Vec3A, velocity: Vec3A) -> DVec4 {
    position.extend(velocity.length_squared() / 2.0).as_dvec4()
}

fn keep<T>(values: &mut Vec<T>, new_ranks: &[u32]) {
    let mut new_ranks = new_ranks.iter();
    values.retain(|_| new_ranks.next() != Some(&REMOVED));
}
