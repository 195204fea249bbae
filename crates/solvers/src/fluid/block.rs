//! A block: a fixed-size run of sorted particles, with all that they need in a substep. It is one thread's task.
//!
//! Blocks do not depend on the number of threads, and their sums are added in block order, so neither does the result.

use fearless_simd::Simd;
use glam::{Vec2, Vec3, Vec3A};

use super::{
    Particle,
    cells::{Cells, bounds},
    collisions::Impact,
    columns::{BLOCK, Column, Table, Vectors, largest, max, min, total},
    constants::{Material, StepConstants},
    coupling::Touched,
    mirror,
    neighbours::NeighbourList,
    pressure::Solve,
    search::{Candidates, Groups, Offsets},
    viscosity::Unknown,
    walls::{BoundaryContact, Nearby, Walls},
};
use crate::lanes::Lanes;

/// The furthest that pressure may move a particle in a substep, in spacings.
pub const MAX_MOVE: f32 = 2.0;
/// The furthest that the position solve shifts a particle in a substep, in spacings.
pub const MAX_SHIFT: f32 = 0.1;
/// Under this density a particle is a lone drop.
pub const SPRAY_DENSITY: f32 = 0.5;
/// The speed relative to its neighbours at which a particle begins to foam, in √(g · spacing).
pub const FOAMING_SPEED: f32 = 0.8;
/// Only particles under this density, which are those at the surface, can foam.
pub const FOAMING_DENSITY: f32 = 0.92;
/// How quickly they do, in 1/s for each unit of agitation and of density under `FOAMING_DENSITY`.
pub const FOAMING_RATE: f32 = 25.0;
/// The time constant of the foam's decay, in seconds.
pub const FOAM_LIFE: f32 = 0.9;
/// The limit on a coordinate within a tick, in spacings.
pub const EDGE: f32 = 2.0 * super::RANGE;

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
    /// The root of the mean square of the pressure over the mass, in spacings squared.
    pub pressure: f32,
    /// The corners of the box round the particles' new positions.
    pub bounds: (Vec3A, Vec3A),
}

/// Velocities are in spacings a substep, and pressures in their squares. Entries past `count` hold nothing of use.
#[derive(Default)]
pub struct Block {
    /// The sorted index of its first particle.
    pub first: usize,
    pub count: usize,
    pub positions: Vectors,
    /// After all forces but pressure.
    pub velocities: Vectors,
    /// Minus the gradient of the density with respect to the particle's own position, walls included.
    pub neg_gradients: Vectors,
    pub inverse_masses: Column,
    pub densities: Column,
    /// Σ g over the neighbours.
    weight_sums: Column,
    /// Σ g · flow over the neighbours, in the last iteration.
    pub flow_sums: Vectors,
    pub foam: Column,
    pub flow: Solve,
    pub shift: Solve,
    /// Each particle's rank, and the index of its liquid.
    pub identities: Vec<(u32, u32)>,
    pub neighbours: NeighbourList,
    pub contacts: Vec<BoundaryContact>,
    pub touched: Touched,
    pub impacts: Vec<Impact>,
    pub nearby: Nearby,
    /// The index and the prescribed velocity of each particle that is in an emitter's nozzle.
    pub in_emitters: Vec<(usize, Vec3)>,
    pub unknowns: Vec<Unknown>,
    pub stats: BlockStats,
    candidates: Candidates,
    offsets: Offsets,
}

impl Block {
    #[inline]
    pub fn material<'a>(&self, index: usize, step: &StepConstants<'a>) -> &'a Material {
        &step.materials[self.identities[index].1 as usize]
    }

    /// Loads the block's particles in sorted order, and writes `states` and `axes` for other blocks to read.
    pub fn gather(
        &mut self,
        particles: &[Particle],
        cells: &Cells,
        step: &StepConstants,
        states: &mut [Lanes],
        axes: [&mut [f32]; 3],
    ) {
        let seconds = step.seconds;
        self.count = axes[0].len();
        self.identities.resize(self.count, (0, 0));
        for (index, state) in states.iter_mut().enumerate().take(self.count.min(BLOCK)) {
            let particle = &particles[cells.source(self.first + index)];
            let inverse_mass = step.materials[particle.liquid as usize].inverse_mass;
            let velocity = particle.velocity * seconds;
            self.positions.set(index, particle.position.into());
            self.velocities.set(index, velocity.into());
            self.flow.pressures[index] = particle.pressure * seconds * seconds / inverse_mass;
            self.inverse_masses[index] = inverse_mass;
            self.foam[index] = particle.foam;
            self.identities[index] = (particle.rank, particle.liquid);
            // 2 Σ g (vⱼ − vᵢ) is the Laplacian of Morris, Fox and Zhu (1997), "Modeling Low Reynolds Number
            // Incompressible Flows Using SPH". So one sum over this potential gives both viscous forces.
            let roughness = Vec3A::from(particle.roughness) * seconds;
            let potential = velocity * (2.0 * step.explicit_viscosity) - roughness * step.hyperviscosity;
            self.neg_gradients.set(index, potential.into());
            *state = Lanes::join(particle.position.extend(1.0), potential.extend(particle.liquid as f32));
        }
        for (axis, column) in axes.into_iter().zip(&self.positions.0) {
            axis.copy_from_slice(&column[..self.count]);
        }
        // What is left over from a fuller block could grow without bound, and slow the arithmetic down.
        for index in self.count..BLOCK {
            self.positions.set(index, Vec3::ZERO);
            self.velocities.set(index, Vec3::ZERO);
            self.flow.pressures[index] = 0.0;
            self.inverse_masses[index] = 1.0;
            self.densities[index] = 0.0;
        }
    }

    /// Finds each particle's neighbours, walls and density.
    #[inline(always)]
    pub fn search<S: Simd>(&mut self, simd: S, cells: &Cells, axes: &[Vec<f32>; 3], states: &[Lanes], walls: &Walls) {
        let position = |index: usize| Vec3A::from_vec4(states[self.first + index].halves()[0]);
        let fastest = largest(self.count, |index| self.velocities.get(index).length_squared());
        let travel = fastest.sqrt().max(MAX_MOVE);
        self.nearby.begin(bounds((0..self.count).map(position)), travel, walls);
        self.contacts.clear();
        self.neighbours.clear(states.len());
        for group in Groups::new(cells, self.first, self.count) {
            let group_bounds = bounds(group.members.clone().map(position));
            self.candidates.gather(simd, &group.rows, axes, group_bounds);
            for index in group.members.clone() {
                let own = self.positions.get(index);
                self.neighbours.push(simd, self.first + index, own, &self.candidates);
            }
            let known = self.contacts.len();
            let members = group.members.clone();
            (self.nearby).find(members, group_bounds, &self.positions, walls, &mut self.contacts);
            for index in group.members {
                let (density, diagonal) = self.neighbours.evaluate_kernel(simd, index);
                self.densities[index] = density;
                self.shift.step_sizes[index] = diagonal;
            }
            for contacts in self.contacts[known..].chunk_by_mut(|a, b| a.particle == b.particle) {
                let index = contacts[0].particle as usize;
                self.offsets.find(simd, self.positions.get(index), &self.candidates);
                let weights = self.neighbours.weights_mut(index);
                self.densities[index] += mirror::reflect(simd, contacts, &self.offsets, weights);
            }
        }
    }

    /// Applies all forces but pressure and a high viscosity, and sets up the pressure solve.
    #[inline(always)]
    pub fn prepare<S: Simd>(&mut self, simd: S, states: &[Lanes], step: &StepConstants, pressure_terms: &mut [Lanes]) {
        let mut table = Table::default();
        self.neighbours.sum(simd, states, &mut table);
        let [positions, potentials] = &table.0;
        for index in 0..BLOCK {
            let weight_sum = positions.scalars[index];
            // `gather` left the particle's own potential there.
            let viscous_force = potentials.vectors.get(index) - self.neg_gradients.get(index) * weight_sum;
            let neg_gradient = self.positions.get(index) * weight_sum - positions.vectors.get(index);
            self.velocities
                .add(index, viscous_force * self.inverse_masses[index] + step.gravity);
            self.neg_gradients.set(index, neg_gradient);
            self.weight_sums[index] = weight_sum;
            self.flow.sources[index] = 0.0;
        }
        self.flow.step_sizes = self.inverse_masses;
        self.apply_forces(states, step);
        self.apply_walls(step);
        self.begin_pressure();
        self.write_pressure_terms(simd, &mut table, pressure_terms);
        self.stats.speed = total(self.count, |index| self.velocities.get(index).length());
        self.stats.compression = total(self.count, |index| max(self.densities[index] - 1.0, 0.0));
    }

    /// Moves the particles by `displacements`, keeps them out of the walls, and writes them back in sorted order.
    #[inline(always)]
    pub fn finish<S: Simd>(
        &mut self,
        simd: S,
        displacements: &[Lanes],
        walls: &Walls,
        step: &StepConstants,
        particles: &mut [Particle],
    ) {
        let mut table = Table::default();
        for (first, lanes) in (0..BLOCK).step_by(4).zip(displacements[self.first..].as_chunks().0) {
            let [a, b, c, d] = lanes;
            table.insert(first, [a.load(simd), b.load(simd), c.load(simd), d.load(simd)]);
        }
        let [flows, shifts] = &mut table.0;
        let foaming = FOAMING_SPEED * step.gravity_scale.sqrt();
        let limit = |vector: Vec3, squared: f32| vector * min(squared / vector.length_squared(), 1.0).sqrt();
        for index in 0..BLOCK {
            let flow = flows.vectors.get(index);
            let roughness = self.flow_sums.get(index) - flow * self.weight_sums[index];
            self.flow_sums.set(index, roughness);
            let fastest = max(self.velocities.get(index).length_squared(), MAX_MOVE * MAX_MOVE);
            let velocity = limit(flow, fastest);
            let shift = limit(shifts.vectors.get(index), MAX_SHIFT * MAX_SHIFT);
            flows.vectors.set(index, velocity);
            shifts.vectors.set(index, self.positions.get(index) + velocity + shift);

            let density = self.densities[index];
            let spray = if density < SPRAY_DENSITY { 0.5 } else { 0.0 };
            let agitation = min(max(roughness.length() / foaming - 1.0, 0.0), 4.0) + spray;
            // Only at the surface can air be beaten in.
            let exposure = min(max(FOAMING_DENSITY - density, 0.0), 0.25);
            let kept = max(self.foam[index] * (1.0 - step.seconds / FOAM_LIFE) - 1e-6, 0.0);
            self.foam[index] = min(kept + agitation * exposure * FOAMING_RATE * step.seconds, 1.0);
        }
        let (velocities, positions) = (&mut flows.vectors, &mut shifts.vectors);
        self.solve_collisions(walls, positions, velocities);

        let rate = step.seconds.recip();
        let mut bounds = (Vec3A::MAX, Vec3A::MIN);
        for ((slot, &(rank, liquid)), index) in particles.iter_mut().zip(&self.identities).zip(0..BLOCK) {
            // Lost particles wait at `EDGE`, where the sort can still take them, until the end of the tick removes them.
            let position = Vec3A::from(positions.get(index));
            let position = Vec3A::select(position.abs().cmplt(Vec3A::splat(EDGE)), position, Vec3A::splat(EDGE));
            bounds = (bounds.0.min(position), bounds.1.max(position));
            *slot = Particle {
                position,
                velocity: Vec3A::from(velocities.get(index)) * rate,
                roughness: self.flow_sums.get(index) * rate,
                pressure: self.flow.pressures[index] * self.inverse_masses[index] * rate * rate,
                density: self.densities[index],
                foam: self.foam[index],
                rank,
                liquid,
            };
        }
        let weighted_speed = |index: usize| {
            let weight = if self.densities[index] < SPRAY_DENSITY {
                1.0 / 9.0
            } else {
                1.0
            };
            velocities.get(index).length_squared() * weight
        };
        let squared_pressure = |index: usize| (self.flow.pressures[index] * self.inverse_masses[index]).powi(2);
        self.stats.max_speed = largest(self.count, weighted_speed).sqrt();
        self.stats.pressure = (total(self.count, squared_pressure) / self.count as f32).sqrt();
        self.stats.bounds = bounds;
    }
}
