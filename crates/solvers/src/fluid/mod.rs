//! An incompressible liquid, by smoothed particle hydrodynamics (SPH).
//!
//! Inside the solver, lengths are in particle spacings and a particle's mass is 1, so the rest density is 1 too. A
//! substep sorts the particles, lists their neighbours, applies forces and viscosity, solves for pressure, and moves
//! them. The modules for those stages cite their methods.

mod block;
mod cells;
mod coupling;
mod forces;
mod kernel;
mod membrane;
mod neighbours;
mod pressure;
mod probes;
mod recoil;
mod sources;
#[cfg(test)]
mod tests;
mod viscosity;
mod walls;

use block::{BLOCK, Block};
pub use forces::Hand;
use glam::{DVec4, Vec2, Vec3A};
pub use membrane::Membrane;
pub use probes::Probes;
use rayon::prelude::*;
pub use sources::{Emitter, Room};
use walls::Walls;

use crate::{
    field::Surroundings,
    lanes::{LANES, Lanes, with_simd},
    obstacle::{Obstacle, ObstacleShape},
    scratch::Scratch,
};

/// How far from the origin a particle may be, in spacings. Further out, single precision would spoil the pressure.
pub const RANGE: f32 = 2560.0;
/// The least viscosity, in spacing · √(g · spacing). Without it, still water would seethe for ever.
const VISCOSITY_FLOOR: f32 = 0.1;
/// The fraction of `VISCOSITY_FLOOR` that acts at walls. Water's true boundary layer is far thinner than a particle.
const WALL_VISCOSITY_FRACTION: f32 = 0.3;
/// The most viscosity that is stepped explicitly, in spacings squared a substep.
const MAX_EXPLICIT_VISCOSITY: f32 = 0.15;
/// Gravity counts as at least this, in m/s², wherever it only sets a scale.
const MIN_GRAVITY: f32 = 1.0;
/// The Courant number of the flow: how many spacings a particle may move in a substep.
const FLOW_CFL: f32 = 1.0;
/// The Courant number of the pressure: how many spacings the speed √(pressure / density) may cover in a substep.
const PRESSURE_CFL: f32 = 0.45;
/// Past this mean compression the substeps shorten, to half at most.
const COMPRESSION_THRESHOLD: f32 = 0.005;
/// The most substeps a second.
const MAX_RATE: f32 = 30_000.0;
/// The most substeps a second that a moving body or membrane calls for.
const MAX_RATE_FOR_BODIES: f32 = 2000.0;

/// A liquid's density in kg/m³, dynamic viscosity in Pa·s, and surface tension in N/m.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Liquid {
    pub density: f32,
    pub viscosity: f32,
    pub surface_tension: f32,
}

/// The particles' state, in spacings and seconds. Their order changes with each substep.
#[derive(Clone, Default)]
pub struct Particles {
    pub positions: Vec<Vec3A>,
    pub velocities: Vec<Vec3A>,
    /// The pressure divided by the rest density.
    pub pressures: Vec<f32>,
    pub densities: Vec<f32>,
    /// From 0 to 1: how much air each particle has entrained.
    pub foam: Vec<f32>,
    /// Each particle's rank by age, with 0 for the oldest. Unlike its index, this is not changed by the sort.
    pub ranks: Vec<u32>,
}

/// Statistics of the last tick.
#[derive(Clone, Copy, Debug, Default)]
pub struct Report {
    pub substeps: u32,
    /// The number of pressure iterations, over all substeps.
    pub sweeps: u32,
    /// The mean compression of the particles, in the substep where that was largest.
    pub compression: f32,
}

#[derive(Clone)]
pub struct Fluid {
    /// The distance between particles at rest, in metres.
    spacing: f32,
    pub liquid: Liquid,
    pub particles: Particles,
    /// Each particle's serial number, indexed by rank.
    pub births: Vec<u64>,
    born: u64,
    /// For the energy balance: the sum over all added particles, less that over all removed ones, of the position in
    /// metres (xyz) and half the squared speed (w).
    pub turnover: DVec4,
    pub emitters: Vec<Emitter>,
    /// The lower and upper corners of boxes that remove particles, in metres.
    pub drains: Vec<(Vec3A, Vec3A)>,
    pub budget: usize,
    pub hand: Option<Hand>,
    pub report: Report,
    /// The substeps a second that the flow and the pressure of the last substep call for.
    cfl_rate: Option<f32>,
    work: Scratch<Workspace>,
}

#[derive(Default)]
struct Workspace {
    cells: cells::Cells,
    blocks: Vec<Block>,
    /// The sorted coordinates, one array for each axis, for the neighbour search.
    axes: [Vec<f32>; 3],
    /// Each particle's position and velocity. The viscosity solver puts its search direction in the velocity's place.
    states: Vec<Lanes>,
    /// Each particle's (p x, p), for the flow's pressure and then for the shift's.
    pressure_terms: Vec<Lanes>,
    /// Each particle's (d, d · x), where d is the flow and then the shift.
    displacements: Vec<Lanes>,
    coupling: coupling::Coupling,
    /// Each particle's rank after a removal, indexed by its rank before.
    new_ranks: Vec<u32>,
}

/// One substep's constants, in spacings and substeps unless stated.
struct StepConstants<'a> {
    seconds: f32,
    /// In metres.
    spacing: f32,
    /// In kg/m³.
    density: f32,
    gravity: Vec3A,
    /// The magnitude of gravity, kept above `MIN_GRAVITY`, for use as a scale.
    gravity_scale: f32,
    viscosity: f32,
    /// `viscosity`, or zero where that is too high for an explicit step.
    explicit_viscosity: f32,
    tension: f32,
    /// The viscosity at walls, where only a fraction of the floor applies.
    wall_viscosity: f32,
    hand: Option<Hand>,
    emitters: &'a [Emitter],
    world: &'a Surroundings<'a>,
}

impl Fluid {
    pub fn new(spacing: f32, liquid: Liquid, budget: usize) -> Self {
        Self {
            spacing,
            liquid,
            particles: Particles::default(),
            births: Vec::new(),
            born: 0,
            turnover: DVec4::ZERO,
            emitters: Vec::new(),
            drains: Vec::new(),
            budget,
            hand: None,
            report: Report::default(),
            cfl_rate: None,
            work: Scratch::default(),
        }
    }

    pub fn spacing(&self) -> f32 {
        self.spacing
    }

    /// The mass of one particle, in kg.
    pub fn mass(&self) -> f32 {
        self.liquid.density * self.spacing.powi(3)
    }

    /// The kinematic viscosity in m²/s that is simulated under this gravity, floor included.
    pub fn viscosity(&self, gravity: f32) -> f32 {
        let floor = VISCOSITY_FLOOR * self.spacing * (gravity.max(MIN_GRAVITY) * self.spacing).sqrt();
        floor.max(self.liquid.viscosity / self.liquid.density)
    }

    /// The corners of the box round the particles and emitters in metres, and the highest speed in m/s.
    pub fn extent(&self) -> (Vec3A, Vec3A, f32) {
        let positions = self.particles.positions.iter().map(|&position| position * self.spacing);
        let emitter_corners = self
            .emitters
            .iter()
            .flat_map(|emitter| [emitter.position - emitter.radius, emitter.position + emitter.radius]);
        let (low, high) = cells::bounds(positions.chain(emitter_corners));
        let velocities = self
            .particles
            .velocities
            .iter()
            .map(|&velocity| velocity * self.spacing);
        let speeds = velocities
            .chain(self.emitters.iter().map(|emitter| emitter.velocity))
            .map(Vec3A::length_squared);
        (low, high, speeds.fold(0.0, f32::max).sqrt())
    }

    /// In m/s.
    pub fn mean_velocity(&self) -> Vec3A {
        let velocities = &self.particles.velocities;
        velocities.iter().sum::<Vec3A>() * self.spacing / velocities.len().max(1) as f32
    }

    /// Adds to each velocity what `kick` returns for its position, in metres and seconds.
    pub fn kick(&mut self, kick: impl Fn(Vec3A) -> Vec3A) {
        for (velocity, &position) in self.particles.velocities.iter_mut().zip(&self.particles.positions) {
            *velocity += kick(position * self.spacing) / self.spacing;
        }
        self.cfl_rate = None;
    }

    /// The substeps a second that gravity, surface tension, obstacles, membranes and emitters call for.
    fn min_rate(&self, obstacles: &[Obstacle], membranes: &[Membrane], world: &Surroundings) -> f32 {
        let (low, high, speed) = self.extent();
        let gravity_scale = world.fields.gravity.length().max(MIN_GRAVITY) / self.spacing;
        // With no previous substep to go by, assume the hydrostatic pressure of the liquid's whole height.
        let initial_rate = (speed / self.spacing / FLOW_CFL)
            .max((gravity_scale * (high.y - low.y) / self.spacing).sqrt() / PRESSURE_CFL);
        let obstacle_rate = |obstacle: &Obstacle| {
            let nearest = Vec3A::from(obstacle.pose.position).clamp(low, high);
            let lever = obstacle
                .shape
                .bounding_radius()
                .min(nearest.distance(obstacle.pose.position.into()) + low.distance(high));
            let speed = (obstacle.velocity.length() + obstacle.spin.length() * lever) / self.spacing;
            if matches!(obstacle.shape, ObstacleShape::Plane) {
                speed
            } else {
                speed.min(MAX_RATE_FOR_BODIES)
            }
        };
        let membrane_rates = membranes
            .iter()
            .map(|membrane| (membrane.max_speed / world.seconds).min(MAX_RATE_FOR_BODIES));
        let emitter_rates = self
            .emitters
            .iter()
            .map(|emitter| emitter.velocity.length() / self.spacing);
        let capillary_rate = (self.liquid.surface_tension / self.mass()).sqrt();
        [3.0 * gravity_scale.sqrt(), 5.0 * capillary_rate]
            .into_iter()
            .chain(obstacles.iter().map(obstacle_rate))
            .chain(membrane_rates)
            .chain(emitter_rates)
            .chain(self.cfl_rate.is_none().then_some(initial_rate))
            .fold(0.0, f32::max)
    }

    /// Steps through one tick. Obstacles and membranes are in metres, and accumulate the liquid's impulses.
    pub fn step(&mut self, obstacles: &mut [Obstacle], membranes: &mut [Membrane], world: &Surroundings) {
        self.report = Report::default();
        for membrane in membranes.iter_mut() {
            membrane.begin_tick(self.spacing);
        }
        if self.births.is_empty() && self.emitters.is_empty() {
            return;
        }
        let min_rate = self.min_rate(obstacles, membranes, world);
        let mut remaining = world.seconds;
        // Rayon hands out work most cheaply from one of the pool's own threads.
        rayon::scope(|_| {
            while remaining > 0.0 {
                let rate = min_rate.max(self.cfl_rate.unwrap_or_default()).min(MAX_RATE);
                let seconds = remaining / (remaining * rate - 0.05).ceil().max(1.0);
                let fractions = [remaining, remaining - seconds].map(|remaining| 1.0 - remaining / world.seconds);
                remaining -= seconds;
                self.emit(seconds, &Room::new(obstacles, &[], self.spacing));
                for obstacle in obstacles.iter_mut() {
                    obstacle.advance(seconds);
                }
                for membrane in membranes.iter_mut() {
                    membrane.begin_substep(fractions, seconds, self.spacing);
                }
                if !self.births.is_empty() {
                    let mut walls = Walls {
                        obstacles,
                        membranes,
                        spacing: self.spacing,
                        mass: self.mass(),
                        seconds,
                    };
                    self.substep(&mut walls, world);
                }
            }
        });
        for membrane in membranes.iter_mut() {
            membrane.spread_loads();
        }
        self.drain();
    }

    fn constants<'a>(&'a self, seconds: f32, world: &'a Surroundings) -> StepConstants<'a> {
        let gravity = world.fields.gravity;
        let spacing = self.spacing;
        let viscosity = self.viscosity(gravity.length()) * seconds / (spacing * spacing);
        StepConstants {
            seconds,
            spacing,
            density: self.liquid.density,
            gravity: Vec3A::from(gravity) * seconds * seconds / spacing,
            gravity_scale: gravity.length().max(MIN_GRAVITY) * seconds * seconds / spacing,
            viscosity,
            explicit_viscosity: if viscosity > MAX_EXPLICIT_VISCOSITY {
                0.0
            } else {
                viscosity
            },
            tension: self.liquid.surface_tension / self.mass() * seconds * seconds,
            wall_viscosity: (WALL_VISCOSITY_FRACTION * viscosity)
                .max(self.liquid.viscosity / self.liquid.density * seconds / (spacing * spacing)),
            hand: self.hand,
            emitters: &self.emitters,
            world,
        }
    }

    fn substep(&mut self, walls: &mut Walls, world: &Surroundings) {
        let mut work = std::mem::take(&mut *self.work);
        let step = self.constants(walls.seconds, world);
        work.prepare(&self.particles, walls, &step);
        work.coupling.begin(&mut work.blocks, walls, step.wall_viscosity);
        if step.viscosity > MAX_EXPLICIT_VISCOSITY {
            work.solve_viscosity(step.viscosity);
        }
        self.report.sweeps += work.solve_pressure();
        work.coupling.apply_reactions(&work.blocks, walls);
        work.finish(&mut self.particles, walls);
        work.coupling
            .apply_impacts(&work.blocks, walls, &mut self.particles.velocities);

        let all_stats = || work.blocks.iter().map(|block| block.stats);
        let compression = all_stats().map(|stats| stats.compression).sum::<f32>() / self.births.len() as f32;
        let cfl_rate = |stats: block::BlockStats| {
            (stats.max_speed / walls.seconds / FLOW_CFL).max(stats.mean_pressure.sqrt() / PRESSURE_CFL)
        };
        // The rate falls slowly, since a substep that kept changing would upset the pressure's warm start.
        let before = self
            .cfl_rate
            .map_or(walls.seconds.recip(), |cfl_rate| cfl_rate * (1.0 - 4.0 * walls.seconds));
        let needed = all_stats().map(cfl_rate).fold(0.0, f32::max);
        let caution = (compression / COMPRESSION_THRESHOLD).clamp(1.0, 2.0);
        self.cfl_rate = Some((needed * caution).clamp(before.min(MAX_RATE), MAX_RATE));
        self.report.compression = self.report.compression.max(compression);
        self.report.substeps += 1;
        *self.work = work;
    }
}

impl Workspace {
    fn prepare(&mut self, particles: &Particles, walls: &Walls, step: &StepConstants) {
        let Self {
            cells,
            blocks,
            axes,
            states,
            pressure_terms,
            displacements,
            ..
        } = self;
        let count = particles.positions.len();
        cells.sort(&particles.positions);
        blocks.resize_with(count.div_ceil(BLOCK), Block::default);
        for lanes in [&mut *states, pressure_terms, displacements] {
            lanes.resize(count, Lanes::default());
        }
        for axis in axes.iter_mut() {
            axis.resize(count + LANES, neighbours::FAR_AWAY);
        }

        let [xs, ys, zs] = axes.each_mut().map(|axis| axis.par_chunks_mut(BLOCK));
        (blocks.par_iter_mut(), states.par_chunks_mut(BLOCK), xs, ys, zs)
            .into_par_iter()
            .enumerate()
            .for_each(|(index, (block, states, xs, ys, zs))| {
                block.first = index * BLOCK;
                block.gather(particles, cells, step.seconds, states, [xs, ys, zs]);
            });
        (blocks.par_iter_mut(), pressure_terms.par_chunks_mut(BLOCK))
            .into_par_iter()
            .for_each(|(block, pressure_terms)| {
                with_simd!(simd => block.prepare(simd, cells, axes, states, walls, step));
                block.write_pressure_terms(pressure_terms);
            });
    }

    fn finish(&mut self, particles: &mut Particles, walls: &Walls) {
        let Particles {
            positions,
            velocities,
            pressures,
            densities,
            foam,
            ranks,
        } = particles;
        let chunks = (
            positions.par_chunks_mut(BLOCK),
            velocities.par_chunks_mut(BLOCK),
            pressures.par_chunks_mut(BLOCK),
            densities.par_chunks_mut(BLOCK),
            foam.par_chunks_mut(BLOCK),
            ranks.par_chunks_mut(BLOCK),
        );
        let slices = chunks
            .into_par_iter()
            .map(
                |(positions, velocities, pressures, densities, foam, ranks)| block::ParticleSlices {
                    positions,
                    velocities,
                    pressures,
                    densities,
                    foam,
                    ranks,
                },
            );
        self.blocks
            .par_iter_mut()
            .zip(slices)
            .for_each(|(block, slices)| block.finish(&self.displacements, walls, slices));
    }

    /// The total of the blocks' sums from the latest pass, added in block order so that it is deterministic.
    fn total(&self) -> Vec2 {
        self.blocks.iter().map(|block| block.stats.sums).sum()
    }
}
