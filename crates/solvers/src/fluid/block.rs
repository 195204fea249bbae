//! A block: a fixed-size run of sorted particles, with all that they need in a substep. It is one thread's task.
//!
//! Blocks do not depend on the number of threads, and their sums are added in block order, so neither does the result.

use std::ops::Range;

use fearless_simd::Simd;
use glam::{Vec2, Vec3A, Vec4Swizzles};

use super::{
    Particles, StepConstants,
    cells::Cells,
    neighbours::{Candidates, NeighbourList},
    viscosity::Unknown,
    walls::{BoundaryContact, Impact, Nearby, Wall, Walls},
};
use crate::lanes::Lanes;

pub const BLOCK: usize = 256;
/// The furthest that pressure may move a particle in a substep, in spacings.
pub const MAX_MOVE: f32 = 1.5;
/// The furthest that the position solve shifts a particle in a substep, in spacings.
const MAX_SHIFT: f32 = 0.1;
/// The velocity solve stops this far under the rest density, so that the two pressures seldom act at once.
const DENSITY_SLACK: f32 = 0.005;
/// The most compression that the position solve undoes in one substep.
const MAX_CORRECTION: f32 = 0.1;
/// The diagonal of a particle in a lattice at rest. It is a floor, which grows with the density, since the Jacobi
/// iterations would diverge with less.
const MIN_DIAGONAL: f32 = 0.45;
/// Under this density a particle is a lone drop.
pub const SPRAY_DENSITY: f32 = 0.5;
/// Under this density, a particle on a wall stands for a film far thinner than itself.
const FILM_DENSITY: f32 = 0.7;
/// The rate at which a wall slows a film, in √(g / spacing). Without it a film would skate away as beads.
const FILM_DRAG: f32 = 1.0;
/// The speed relative to its neighbours at which a particle begins to foam, in √(g · spacing).
const FOAMING_SPEED: f32 = 0.8;
/// Only particles under this density, which are those at the surface, can foam.
const FOAMING_DENSITY: f32 = 0.92;
/// The time constant of the foam's decay, in seconds.
const FOAM_LIFE: f32 = 0.9;
/// The limit on a coordinate within a tick, in spacings.
const EDGE: f32 = 2.0 * super::RANGE;

/// One particle in a substep. Velocities are in spacings a substep, and pressures in their squares.
///
/// Each `Vec2` holds the value for the velocity solve (the flow) in x, and for the position solve (the shift) in y.
#[derive(Clone, Copy, Default)]
pub struct Particle {
    pub position: Vec3A,
    /// The velocity after all forces but pressure.
    pub velocity: Vec3A,
    /// Minus the gradient of the density with respect to this particle's position, walls included.
    pub neg_gradient: Vec3A,
    pub pressure: Vec2,
    /// The pressure extrapolated by Nesterov's momentum, at which the next iteration is evaluated.
    pub lookahead: Vec2,
    /// The source term: the compression that does not depend on the particles' motion.
    pub source: Vec2,
    /// The relaxation factor over the diagonal: the change in pressure for a unit of compression.
    pub step_size: Vec2,
    /// The start and the end of its entries in the block's neighbour list.
    pub neighbour_span: [u32; 2],
    /// The compression that free bodies add as the pressure moves them.
    pub body_compression: f32,
    pub density: f32,
    /// The diagonal of the pressure system: the compression that a unit of its own pressure undoes.
    pub diagonal: f32,
    pub foam: f32,
    /// The foam that it gains in this substep, for each unit of density under `FOAMING_DENSITY`.
    pub foam_rate: f32,
    pub rank: u32,
}

impl Particle {
    #[inline(always)]
    pub fn neighbour_range(&self) -> Range<usize> {
        self.neighbour_span[0] as usize..self.neighbour_span[1] as usize
    }
}

#[derive(Clone, Copy, Default)]
pub struct BlockStats {
    /// The block's part of the sums that the latest solver pass needs: errors, or a dot product in x.
    pub sums: Vec2,
    /// The sum of the particles' compressions.
    pub compression: f32,
    /// The sum of the particles' speeds.
    pub speed: f32,
    /// In spacings a substep. Lone drops count for a third of their speed.
    pub max_speed: f32,
    pub mean_pressure: f32,
}

#[derive(Default)]
pub struct Block {
    /// The sorted index of its first particle.
    pub first: usize,
    pub particles: Vec<Particle>,
    pub neighbours: NeighbourList,
    pub contacts: Vec<BoundaryContact>,
    pub impacts: Vec<Impact>,
    pub nearby: Nearby,
    /// The index and the prescribed velocity of each particle that is in an emitter's nozzle.
    pub in_emitters: Vec<(usize, Vec3A)>,
    pub unknowns: Vec<Unknown>,
    pub stats: BlockStats,
    candidates: Candidates,
}

/// A block's part of each of the particles' arrays.
pub struct ParticleSlices<'a> {
    pub positions: &'a mut [Vec3A],
    pub velocities: &'a mut [Vec3A],
    pub pressures: &'a mut [f32],
    pub densities: &'a mut [f32],
    pub foam: &'a mut [f32],
    pub ranks: &'a mut [u32],
}

impl Block {
    /// Loads the block's particles in sorted order, and writes their positions and velocities for other blocks to read.
    pub fn gather(
        &mut self,
        particles: &Particles,
        cells: &Cells,
        seconds: f32,
        states: &mut [Lanes],
        [xs, ys, zs]: [&mut [f32]; 3],
    ) {
        self.particles.clear();
        self.particles
            .extend((self.first..self.first + states.len()).map(|index| {
                let source = cells.source(index);
                let pressure = Vec2::new(particles.pressures[source] * seconds * seconds, 0.0);
                Particle {
                    position: particles.positions[source],
                    velocity: particles.velocities[source] * seconds,
                    pressure,
                    lookahead: pressure,
                    foam: particles.foam[source],
                    rank: particles.ranks[source],
                    ..Particle::default()
                }
            }));
        for (index, particle) in self.particles.iter().enumerate() {
            states[index] = Lanes::join(particle.position.extend(1.0), particle.velocity.extend(0.0));
            xs[index] = particle.position.x;
            ys[index] = particle.position.y;
            zs[index] = particle.position.z;
        }
    }

    /// Finds neighbours and walls, and applies all forces but pressure and a high viscosity.
    #[inline(always)]
    pub fn prepare<S: Simd>(
        &mut self,
        simd: S,
        cells: &Cells,
        axes: &[Vec<f32>; 3],
        states: &[Lanes],
        walls: &Walls,
        step: &StepConstants,
    ) {
        self.neighbours
            .find(simd, self.first, &mut self.particles, cells, axes, &mut self.candidates);
        let foaming = FOAMING_SPEED * step.gravity_scale.sqrt();
        for particle in &mut self.particles {
            let [position_sum, velocity_sum] = self.neighbours.sum(simd, particle, states);
            particle.neg_gradient = particle.position * position_sum.w - Vec3A::from(position_sum.xyz());
            let relative_velocity = Vec3A::from(velocity_sum.xyz()) - particle.velocity * position_sum.w;
            let agitation = (relative_velocity.length() / foaming - 1.0).clamp(0.0, 4.0);
            let spray = 0.5 * f32::from(particle.density < SPRAY_DENSITY);
            particle.foam_rate = (agitation + spray) * 25.0 * step.seconds;
            particle.foam = (particle.foam * (1.0 - step.seconds / FOAM_LIFE) - 1e-6).max(0.0);
            // Explicit viscosity: 2 Σ g (vⱼ − vᵢ) is the Laplacian of Morris, Fox and Zhu (1997), "Modeling Low
            // Reynolds Number Incompressible Flows Using SPH".
            particle.velocity += relative_velocity * 2.0 * step.explicit_viscosity + step.gravity;
        }
        self.apply_forces(states, step);
        self.nearby
            .find(&self.particles, &self.neighbours.groups, walls, &mut self.contacts);

        for contact in &self.contacts {
            let particle = &mut self.particles[contact.particle as usize];
            let thinness = ((FILM_DENSITY - particle.density) / (FILM_DENSITY - SPRAY_DENSITY)).clamp(0.0, 1.0)
                * contact.gradient.min(1.0);
            particle.foam_rate *= 1.0 - thinness;
            particle.density += contact.density;
            particle.neg_gradient += contact.normal * contact.gradient;
            particle.source.x += contact.normal.dot(contact.velocity) * contact.gradient;
            if matches!(contact.wall, Wall::Driven) && step.explicit_viscosity > 0.0 {
                let drag_factor =
                    contact.drag_factor(step.wall_viscosity) + thinness * FILM_DRAG * step.gravity_scale.sqrt();
                particle.velocity = (particle.velocity + contact.velocity * drag_factor) / (1.0 + drag_factor);
            }
        }
        self.stats = BlockStats::default();
        for particle in &mut self.particles {
            let compression = particle.density - 1.0;
            particle.source += Vec2::new((compression + DENSITY_SLACK).min(0.0), compression.min(MAX_CORRECTION));
            // Only at the surface can air be beaten in.
            particle.foam =
                (particle.foam + particle.foam_rate * (FOAMING_DENSITY - particle.density).clamp(0.0, 0.25)).min(1.0);
            particle.diagonal = (particle.diagonal + particle.neg_gradient.length_squared())
                .max(MIN_DIAGONAL * particle.density.max(0.6).powi(3));
            self.stats.speed += particle.velocity.length();
            particle.step_size = Vec2::splat(super::pressure::RELAXATION / particle.diagonal);
            self.stats.compression += compression.max(0.0);
        }
    }

    /// Moves the particles by `displacements`, keeps them out of the walls, and writes them back in sorted order.
    pub fn finish(&mut self, displacements: &[Lanes], walls: &Walls, slices: ParticleSlices) {
        let seconds = walls.seconds;
        let ParticleSlices {
            positions,
            velocities,
            pressures,
            densities,
            foam,
            ranks,
        } = slices;
        for (index, particle) in self.particles.iter().enumerate() {
            let [flow, shift] = displacements[self.first + index].halves().map(Vec3A::from_vec4);
            velocities[index] = flow.clamp_length_max(particle.velocity.length().max(MAX_MOVE));
            positions[index] = particle.position + velocities[index] + shift.clamp_length_max(MAX_SHIFT);
            densities[index] = particle.density;
            foam[index] = particle.foam;
            ranks[index] = particle.rank;
            pressures[index] = particle.pressure.x / (seconds * seconds);
        }
        self.solve_penetration(walls, positions, velocities);
        // Lost particles wait at `EDGE`, where the sort can still take them, until the end of the tick removes them.
        for position in positions
            .iter_mut()
            .filter(|position| !position.abs().cmplt(Vec3A::splat(EDGE)).all())
        {
            *position = if position.is_finite() {
                position.clamp(-Vec3A::splat(EDGE), Vec3A::splat(EDGE))
            } else {
                Vec3A::splat(EDGE)
            };
        }
        for (velocity, particle) in velocities.iter_mut().zip(&self.particles) {
            let weight = if particle.density < SPRAY_DENSITY {
                1.0 / 9.0
            } else {
                1.0
            };
            self.stats.max_speed = self.stats.max_speed.max(velocity.length_squared() * weight);
            *velocity /= seconds;
        }
        self.stats.max_speed = self.stats.max_speed.sqrt();
        self.stats.mean_pressure = pressures.iter().sum::<f32>() / pressures.len() as f32;
    }
}
