//! Solves the candidates on all threads.
//!
//! The points that have any are copied into one array, which is sorted in space and cut into *bands*. Contacts within
//! one band touch no other, so bands are solved in parallel. Those that cross a border or move a free body follow, in
//! order. The partition depends on the state alone, so the result is the same on any number of threads.

use rayon::prelude::*;

use super::{
    Candidates,
    forecast::Forecast,
    obstacles::Reaction,
    particles::{Particle, Pass},
    zones::Zones,
};
use crate::{box_tree::sort_spatially, obstacle::Obstacle, xpbd::Deformable};

/// Fewer candidates than this are not worth a thread.
const MIN_BAND_SIZE: usize = 400;
/// Past two bands, each has at least this many particles, since the borders are solved serially.
const MIN_BAND_WIDTH: usize = 1200;
/// The most passes over the contacts in a substep.
const MAX_PASSES: u32 = 6;

#[derive(Clone, Default)]
pub struct Bands {
    particles: Vec<Particle>,
    /// For each point of each body, the index of its particle.
    slots: Vec<u32>,
    /// The number of particles in a band.
    width: usize,
    /// Each band's candidates, whose points count from its first particle. Those past the last band are spare.
    bands: Vec<Candidates>,
    remainder: Candidates,
    zones: Zones,
}

impl Bands {
    /// Shares out the candidates, whose points are numbered through all the bodies.
    pub fn fill(&mut self, found: &[Candidates], forecasts: &[Forecast], obstacles: &[Obstacle]) {
        self.choose_particles(found, forecasts);
        let by_size = found.iter().map(Candidates::len).sum::<usize>() / MIN_BAND_SIZE;
        let wanted = by_size.min((self.particles.len() / MIN_BAND_WIDTH).max(2)).max(1);
        let count = 1 << wanted.ilog2();
        self.width = self.particles.len().div_ceil(count).max(1);
        sort_spatially(&mut self.particles, self.width, &|particle| particle.previous);
        for (particle, slot) in self.particles.iter().zip(0..) {
            self.slots[(forecasts[particle.body as usize].first_id + particle.point) as usize] = slot;
        }

        self.bands.resize_with(self.bands.len().max(count), Candidates::default);
        for band in self.bands.iter_mut().chain([&mut self.remainder]) {
            band.clear();
        }
        let is_free = |obstacle: u32| obstacles[obstacle as usize].body.is_some();
        for list in found {
            for &(mut pair) in &list.pairs {
                self.place(&mut pair.points, false).pairs.push(pair);
            }
            for &(mut contact) in &list.points {
                let points = std::array::from_mut(&mut contact.point);
                self.place(points, is_free(contact.meeting.obstacle))
                    .points
                    .push(contact);
            }
            for &(mut contact) in &list.features {
                let list = self.place(&mut contact.points, is_free(contact.meeting.obstacle));
                list.features.push(contact);
            }
        }
    }

    fn choose_particles(&mut self, found: &[Candidates], forecasts: &[Forecast]) {
        let point_count = forecasts.iter().map(|forecast| forecast.paths.len()).sum();
        self.slots.clear();
        // Until the particles are sorted, a point's slot counts its candidates.
        self.slots.resize(point_count, 0);
        for list in found {
            let of_pairs = list.pairs.iter().flat_map(|pair| pair.points);
            let of_points = list.points.iter().map(|contact| contact.point);
            let of_features = list.features.iter().flat_map(|contact| contact.points);
            let all = of_pairs.chain(of_points).chain(of_features);
            all.for_each(|id| self.slots[id as usize] += 1);
        }
        self.zones.reserve(point_count);
        self.particles.clear();
        self.particles.reserve(point_count);
        for (forecast, body) in forecasts.iter().zip(0..) {
            let slots = &self.slots[forecast.first_id as usize..];
            for ((&start, &slot), point) in forecast.paths.starts.iter().zip(slots).zip(0..) {
                if slot > 0 {
                    self.particles.push(Particle {
                        previous: start,
                        body,
                        point,
                        is_shared: slot > 1,
                        ..Particle::default()
                    });
                }
            }
        }
    }

    /// Renumbers a contact's points for the list that it belongs in, and returns that list.
    #[inline]
    fn place<const N: usize>(&mut self, points: &mut [u32; N], is_serial: bool) -> &mut Candidates {
        *points = points.map(|id| self.slots[id as usize]);
        let width = self.width as u32;
        let band = points[0] / width;
        let within = points.map(|slot| slot.wrapping_sub(band * width));
        if is_serial || within.iter().any(|&slot| slot >= width) {
            return &mut self.remainder;
        }
        *points = within;
        &mut self.bands[band as usize]
    }

    pub fn solve(&mut self, bodies: &mut [&mut Deformable], obstacles: &mut [Obstacle], dt: f32) {
        if self.particles.is_empty() {
            return;
        }
        let is_settled = (0..MAX_PASSES).any(|index| !self.run_pass(bodies, obstacles, Pass { index, dt }));
        let is_squeezed = self.scatter(bodies);
        if is_squeezed || !is_settled {
            let lists = self.bands.iter().zip((0..).step_by(self.width));
            let lists = lists.chain([(&self.remainder, 0)]);
            let pairs = lists.flat_map(|(list, first)| list.pairs.iter().map(move |pair| (first, pair)));
            self.zones.prevent_crossings(&mut self.particles, pairs, MAX_PASSES);
            self.clear_obstacles(obstacles, dt);
            self.scatter(bodies);
        }
    }

    /// Gives driven obstacles the last word, since a point that is left behind a thin wall stays there.
    fn clear_obstacles(&mut self, obstacles: &[Obstacle], dt: f32) {
        for (particles, band) in self.particles.chunks_mut(self.width).zip(&mut self.bands) {
            for contact in &mut band.points {
                if particles[contact.point as usize].disturbed_until > 0 {
                    let obstacle = &obstacles[contact.meeting.obstacle as usize];
                    contact.solve(particles, obstacle, Pass { index: MAX_PASSES, dt });
                }
            }
        }
    }

    /// Copies the positions back, and returns whether any particle is squeezed.
    fn scatter(&self, bodies: &mut [&mut Deformable]) -> bool {
        let mut is_squeezed = false;
        for particle in &self.particles {
            bodies[particle.body as usize].points.positions[particle.point as usize] = particle.position;
            is_squeezed |= particle.is_squeezed;
        }
        is_squeezed
    }

    /// Returns whether another pass is called for.
    fn run_pass(&mut self, bodies: &[&mut Deformable], obstacles: &mut [Obstacle], pass: Pass) -> bool {
        let driven = &*obstacles;
        let solve_band = |(particles, band): (&mut [Particle], &mut Candidates)| {
            if pass.index == 0 {
                gather(particles, bodies);
            }
            band.solve(particles, driven, |_, _, _| {}, pass)
        };
        let is_disturbed = if self.particles.len() <= self.width {
            solve_band((&mut self.particles, &mut self.bands[0]))
        } else {
            let bands = self.particles.par_chunks_mut(self.width).zip(&mut self.bands);
            bands.map(solve_band).reduce(|| false, |a, b| a | b)
        };
        let react = |obstacles: &mut &mut [Obstacle], index: usize, reaction: &Reaction| {
            obstacles[index].apply_position_impulse_at(reaction.point, reaction.impulse, pass.dt);
        };
        is_disturbed | self.remainder.solve(&mut self.particles, obstacles, react, pass)
    }
}

fn gather(particles: &mut [Particle], bodies: &[&mut Deformable]) {
    for particle in particles {
        let points = &bodies[particle.body as usize].points;
        let point = particle.point as usize;
        particle.position = points.positions[point];
        particle.previous = points.previous[point];
        particle.inverse_mass = points.inverse_masses[point];
        particle.disturbed_until = 0;
        particle.is_squeezed = false;
        particle.support = None;
    }
}

impl Candidates {
    /// Runs one pass, in which `react` pushes the obstacles back. Returns whether another is called for.
    fn solve<O: AsRef<[Obstacle]>>(
        &mut self,
        particles: &mut [Particle],
        mut obstacles: O,
        react: impl Fn(&mut O, usize, &Reaction),
        pass: Pass,
    ) -> bool {
        let mut is_disturbed = false;
        for contact in &mut self.features {
            let index = contact.meeting.obstacle as usize;
            if Particle::any_disturbed(particles, &contact.points, pass.index)
                && let Some(reaction) = contact.solve(particles, &obstacles.as_ref()[index], pass)
            {
                react(&mut obstacles, index, &reaction);
                is_disturbed |= reaction.is_large;
            }
        }
        // The points go before the pairs, since they find the supports.
        for contact in &mut self.points {
            let index = contact.meeting.obstacle as usize;
            if Particle::any_disturbed(particles, &[contact.point], pass.index)
                && let Some(reaction) = contact.solve(particles, &obstacles.as_ref()[index], pass)
            {
                react(&mut obstacles, index, &reaction);
                is_disturbed |= reaction.is_large;
            }
        }
        for pair in &mut self.pairs {
            if Particle::any_disturbed(particles, &pair.points, pass.index) && pair.may_touch(particles) {
                is_disturbed |= pair.solve(particles, pass);
            }
        }
        is_disturbed
    }
}
