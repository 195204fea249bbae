//! A tick of one liquid, or of several that meet.

use glam::{Vec2, Vec3A};
use rayon::prelude::*;

use super::{
    Dye, Fluid, Membrane, Particle, Report, Room,
    block::Block,
    cells::{Cells, bounds},
    columns::BLOCK,
    constants::{Material, StepConstants, least_density},
    coupling::Coupling,
    rate::{MAX_RATE, cfl_rate, min_rate, substeps_in},
    search::{FAR_AWAY, WIDTH},
    sources::drain,
    walls::Walls,
};
use crate::{
    field::Surroundings,
    lanes::{Lanes, with_simd},
    obstacle::Obstacle,
};

#[derive(Default)]
pub struct Workspace {
    /// The number of particles in the current substep. The arrays of `Lanes` are padded to whole blocks.
    pub count: usize,
    cells: Cells,
    pub blocks: Vec<Block>,
    /// The sorted coordinates, one array for each axis, for the neighbour search.
    axes: [Vec<f32>; 3],
    /// Each particle's position and 1, and then a vector for the viscosity and the index of its liquid.
    pub states: Vec<Lanes>,
    /// Each particle's (p x, p), for the flow's pressure and then for the shift's.
    pub pressure_terms: Vec<Lanes>,
    /// Each particle's (d, d · x), where d is the flow and then the shift.
    pub displacements: Vec<Lanes>,
    pub coupling: Coupling,
    /// Each particle's dye before and after a step of mixing.
    pub dyes: [Vec<Dye>; 2],
    materials: Vec<Material>,
    /// Each particle's rank after a removal, indexed by its rank before.
    new_ranks: Vec<u32>,
}

/// Steps liquids that have the same spacing and origin through one tick, as one body of liquid. Obstacles and membranes
/// are in metres, and accumulate the impulses.
pub fn step(fluids: &mut [Fluid], obstacles: &mut [Obstacle], membranes: &mut [Membrane], world: &Surroundings) {
    let spacing = fluids[0].spacing;
    for membrane in membranes.iter_mut() {
        membrane.begin_tick(spacing);
    }
    for fluid in fluids.iter_mut() {
        fluid.report = Report::default();
    }
    if (fluids.iter()).all(|fluid| fluid.births.is_empty() && fluid.emitters.is_empty()) {
        return;
    }
    let min_rate = min_rate(fluids, obstacles, membranes, world);
    let mut rate = fluids.iter().filter_map(|fluid| fluid.cfl_rate).reduce(f32::max);
    let mut report = Report::default();
    let mut work = std::mem::take(&mut *fluids[0].work);
    let mut particles = merge(fluids);
    let mut remaining = world.seconds;
    // Rayon hands out work most cheaply from one of the pool's own threads.
    rayon::scope(|_| {
        work.count = 0;
        while remaining > 0.0 {
            let wanted = min_rate.max(rate.unwrap_or_default()).min(MAX_RATE);
            let seconds = remaining / substeps_in(remaining, wanted);
            let fractions = [remaining, remaining - seconds].map(|remaining| 1.0 - remaining / world.seconds);
            remaining -= seconds;
            for (fluid, liquid) in fluids.iter_mut().zip(0..) {
                fluid.emit(seconds, &Room::new(obstacles, &[], spacing), liquid, &mut particles);
            }
            for obstacle in obstacles.iter_mut() {
                obstacle.advance(seconds);
            }
            for membrane in membranes.iter_mut() {
                membrane.begin_substep(fractions, seconds, spacing);
            }
            if particles.is_empty() {
                continue;
            }
            let mut walls = Walls {
                obstacles,
                membranes,
                spacing,
                mass: least_density(fluids) * spacing.powi(3),
                seconds,
            };
            report.sweeps += work.substep(fluids, &mut particles, &mut walls, world);
            let stats = work.blocks.iter().map(|block| block.stats);
            let compression = stats.clone().map(|stats| stats.compression).sum::<f32>() / work.count as f32;
            rate = Some(cfl_rate(rate, stats, compression, !membranes.is_empty(), seconds));
            report.compression = report.compression.max(compression);
            report.substeps += 1;
        }
        work.mix_dyes(fluids, &particles, world.seconds);
    });
    for membrane in membranes.iter_mut() {
        membrane.spread_loads();
    }
    split(particles, fluids);
    drain(fluids, &mut work.new_ranks);
    for fluid in fluids.iter_mut() {
        fluid.report = report;
        fluid.cfl_rate = rate;
    }
    *fluids[0].work = work;
}

/// Moves all particles into the first liquid's array, and takes that.
fn merge(fluids: &mut [Fluid]) -> Vec<Particle> {
    let mut all = std::mem::take(&mut fluids[0].particles);
    for (fluid, liquid) in fluids.iter_mut().zip(0..).skip(1) {
        all.extend(
            fluid
                .particles
                .drain(..)
                .map(|particle| Particle { liquid, ..particle }),
        );
    }
    all
}

/// Hands the particles back to their liquids.
fn split(mut all: Vec<Particle>, fluids: &mut [Fluid]) {
    if fluids.len() > 1 {
        for particle in all.extract_if(.., |particle| particle.liquid > 0) {
            let own = &mut fluids[particle.liquid as usize].particles;
            own.push(Particle { liquid: 0, ..particle });
        }
    }
    fluids[0].particles = all;
}

impl Workspace {
    /// Returns the number of pressure iterations.
    fn substep(
        &mut self,
        fluids: &[Fluid],
        particles: &mut [Particle],
        walls: &mut Walls,
        world: &Surroundings,
    ) -> u32 {
        let mut materials = std::mem::take(&mut self.materials);
        let step = StepConstants::new(fluids, walls.seconds, world, &mut materials);
        self.sort(particles);
        self.prepare(particles, walls, &step);
        self.coupling.begin(&mut self.blocks, walls, &step);
        if step.is_viscosity_implicit {
            self.solve_viscosity(&step);
        }
        let sweeps = self.solve_pressure(&step);
        self.coupling.apply_reactions(&self.blocks, walls);
        (self.blocks.par_iter_mut(), particles.par_chunks_mut(BLOCK))
            .into_par_iter()
            .for_each(|(block, particles)| {
                with_simd!(simd => block.finish(simd, &self.displacements, walls, &step, particles));
            });
        self.coupling.apply_impacts(&self.blocks, walls, particles);
        self.materials = materials;
        sweeps
    }

    fn sort(&mut self, particles: &[Particle]) {
        let position = |particle: &Particle| particle.position;
        // The blocks know the bounds of those that the last substep moved.
        let moved = self.blocks.iter().take(self.count.div_ceil(BLOCK));
        let corners = moved.flat_map(|block| <[Vec3A; 2]>::from(block.stats.bounds));
        let bounds = bounds(corners.chain(particles[self.count..].iter().map(position)));
        self.cells.sort(particles.iter().map(position), bounds);
        self.count = particles.len();
    }

    fn prepare(&mut self, particles: &[Particle], walls: &Walls, step: &StepConstants) {
        let Self {
            count,
            cells,
            blocks,
            axes,
            states,
            pressure_terms,
            displacements,
            ..
        } = self;
        blocks.resize_with(count.div_ceil(BLOCK), Block::default);
        for lanes in [&mut *states, pressure_terms, displacements] {
            lanes.resize(blocks.len() * BLOCK, Lanes::default());
        }
        for axis in axes.iter_mut() {
            axis.resize(*count + WIDTH, FAR_AWAY);
        }
        let [xs, ys, zs] = axes.each_mut().map(|axis| axis[..*count].par_chunks_mut(BLOCK));
        (blocks.par_iter_mut(), states.par_chunks_mut(BLOCK), xs, ys, zs)
            .into_par_iter()
            .enumerate()
            .for_each(|(index, (block, states, xs, ys, zs))| {
                block.first = index * BLOCK;
                block.gather(particles, cells, step, states, [xs, ys, zs]);
            });
        (blocks.par_iter_mut(), pressure_terms.par_chunks_mut(BLOCK))
            .into_par_iter()
            .for_each(|(block, pressure_terms)| {
                with_simd!(simd => block.search(simd, cells, axes, states, walls));
                with_simd!(simd => block.prepare(simd, states, step, pressure_terms));
            });
    }

    /// The total of the blocks' sums from the latest pass, added in block order so that it is deterministic.
    pub fn total(&self) -> Vec2 {
        self.blocks.iter().map(|block| block.stats.sums).sum()
    }
}
