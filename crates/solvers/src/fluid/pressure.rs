//! The pressure solver: two pressures, found together by projected Jacobi iterations with momentum.
//!
//! The velocity solve, whose result is the *flow*, keeps the velocities from compressing the liquid. Its pressure
//! carries the weight, changes slowly, and is warm-started from the last substep. The position solve, whose result is
//! the *shift*, undoes what compression there is by moving positions alone, so that it adds no speed.
//!
//! Each is the relaxed Jacobi solve of Ihmsen, Cornelis, Solenthaler, Horvath and Teschner (2014), "Implicit
//! Incompressible SPH". The split into two follows Cornelis, Bender, Gissler, Ihmsen and Teschner (2019), "An Optimized
//! Source Term Formulation for Incompressible SPH", which solves them in turn. The momentum is after Nesterov (1983),
//! "A Method of Solving a Convex Programming Problem with Convergence Rate O(1/k²)". The density counts particles, not
//! their masses, so that liquids of any weight meet: Solenthaler and Pajarola (2008), "Density Contrast SPH Interfaces".
//!
//! Where the liquid is thin, the flow's pressure may be negative, to keep it from thinning further. This *suction*
//! stands for the air's pressure, which holds a real jet together and bends it round a spoon. It never draws particles
//! closer, so it cannot clump them.
//!
//! With the offsets multiplied out, both passes of an iteration are one weighted sum of eight numbers a neighbour:
//!
//! - Force: Σ g (pᵢ + pⱼ)(xᵢ − xⱼ) = pᵢ sᵢ + xᵢ Σ g pⱼ − Σ g pⱼ xⱼ, where sᵢ = Σ g (xᵢ − xⱼ).
//! - Change of density: Σ g (vⱼ − vᵢ)·(xᵢ − xⱼ) = −vᵢ·sᵢ + xᵢ·Σ g vⱼ − Σ g vⱼ·xⱼ.

use fearless_simd::Simd;
use glam::Vec2;
use rayon::prelude::*;

use super::{
    block::Block,
    columns::{BLOCK, Column, Table, max, min, total},
    constants::StepConstants,
    step::Workspace,
};
use crate::lanes::{Lanes, with_simd};

/// The relaxation factor of the Jacobi iterations. With momentum, 0.47 is the most that is stable.
pub const RELAXATION: f32 = 0.4;
/// The diagonal of a particle in a lattice at rest. It is a floor, which grows with the density, since the Jacobi
/// iterations would diverge with less.
pub const MIN_DIAGONAL: f32 = 0.45;
/// The mean compression that the velocity solve may leave.
pub const FLOW_TOLERANCE: f32 = 0.001;
/// The mean compression that the position solve may leave.
pub const SHIFT_TOLERANCE: f32 = 0.004;
/// The velocity solve's tolerance for each spacing a substep of mean speed. Without it a deep pool would bob for ever.
pub const TOLERANCE_BY_SPEED: f32 = 0.01;
/// The momentum of iteration k is (k + lead) / (k + lag).
pub const MOMENTUM_LEAD: f32 = 1.0;
pub const MOMENTUM_LAG: f32 = 4.0;
pub const MIN_ITERATIONS: u32 = 2;
pub const MAX_ITERATIONS: u32 = 40;
/// In spacings squared, over the particle's mass. Only liquid that is being crushed reaches this.
pub const MAX_FLOW_PRESSURE: f32 = 4.0;
/// In spacings squared. A stronger shift would overshoot.
pub const MAX_SHIFT_PRESSURE: f32 = 0.1;
/// The velocity solve stops this far under the rest density, so that the two pressures seldom act at once.
pub const DENSITY_SLACK: f32 = 0.005;
/// The most compression that the position solve undoes in one substep.
pub const MAX_CORRECTION: f32 = 0.1;
/// Suction keeps the density from falling under this. A flat surface has 0.85.
pub const THIN_DENSITY: f32 = 0.75;

/// One of the two solves, for the particles of a block.
#[derive(Default)]
pub struct Solve {
    pub pressures: Column,
    /// The pressure extrapolated by Nesterov's momentum, at which the next iteration is evaluated.
    pub lookaheads: Column,
    /// The compression that does not depend on the particles' motion.
    pub sources: Column,
    /// The relaxation factor over the diagonal: the change in pressure for a unit of compression.
    pub step_sizes: Column,
    /// The compression from the source and from the particle's own motion, in the current iteration.
    pub own_compressions: Column,
}

impl Solve {
    /// Adds to a particle's diagonal, which is the compression that a unit of its own pressure undoes.
    pub fn stiffen(&mut self, index: usize, diagonal: f32) {
        self.step_sizes[index] /= 1.0 + self.step_sizes[index] * diagonal / RELAXATION;
    }
}

/// The part of the flow's source that lets a particle under the rest density close up.
#[inline(always)]
fn room(density: f32) -> f32 {
    min(density - 1.0 + DENSITY_SLACK, 0.0)
}

impl Block {
    /// Sets the sources and step sizes. On entry the shift's step sizes hold Σ g² r², and the flow's the largest inverse
    /// mass among the neighbours.
    #[inline(always)]
    pub fn begin_pressure(&mut self) {
        for index in 0..BLOCK {
            let density = self.densities[index];
            let crowding = max(density, 0.6);
            let floor = MIN_DIAGONAL * crowding * crowding * crowding;
            let diagonal = self.shift.step_sizes[index] + self.neg_gradients.get(index).length_squared();
            let step_size = RELAXATION / max(diagonal, floor);
            self.flow.step_sizes[index] = step_size / self.flow.step_sizes[index];
            self.flow.sources[index] += room(density);
            self.shift.step_sizes[index] = step_size;
            self.shift.sources[index] = min(density - 1.0, MAX_CORRECTION);
            self.shift.pressures[index] = 0.0;
            self.shift.lookaheads[index] = 0.0;
        }
        self.flow.lookaheads = self.flow.pressures;
    }

    #[inline(always)]
    pub fn write_pressure_terms<S: Simd>(&self, simd: S, table: &mut Table, pressure_terms: &mut [Lanes]) {
        for (half, solve) in table.0.iter_mut().zip([&self.flow, &self.shift]) {
            for index in 0..BLOCK {
                let pressure = solve.lookaheads[index];
                half.set(index, self.positions.get(index) * pressure, pressure);
            }
        }
        table.write(simd, pressure_terms);
    }

    /// Writes the flow and the shift that the lookahead pressures give.
    #[inline(always)]
    fn apply_pressure<S: Simd>(&mut self, simd: S, pressure_terms: &[Lanes], displacements: &mut [Lanes]) {
        let mut table = Table::default();
        self.neighbours.sum(simd, pressure_terms, &mut table);
        let [flows, shifts] = &mut table.0;
        for index in 0..BLOCK {
            let position = self.positions.get(index);
            let neg_gradient = self.neg_gradients.get(index);
            let from_neighbours = position * flows.scalars[index] - flows.vectors.get(index);
            let force = neg_gradient * self.flow.lookaheads[index] + from_neighbours;
            let flow = self.velocities.get(index) + force * self.inverse_masses[index];
            flows.set(index, flow, flow.dot(position));
            self.flow.own_compressions[index] = self.flow.sources[index] - flow.dot(neg_gradient);

            let from_neighbours = position * shifts.scalars[index] - shifts.vectors.get(index);
            let shift = neg_gradient * self.shift.lookaheads[index] + from_neighbours;
            shifts.set(index, shift, shift.dot(position));
            self.shift.own_compressions[index] = self.shift.sources[index] - shift.dot(neg_gradient);
        }
        table.write(simd, displacements);
    }

    /// One Jacobi update: measures the compression that `displacements` would leave, and corrects the pressures.
    #[inline(always)]
    fn relax<S: Simd>(&mut self, simd: S, displacements: &[Lanes], momentum: f32, suction: f32, terms: &mut [Lanes]) {
        let mut table = Table::default();
        self.neighbours.sum(simd, displacements, &mut table);
        let [flows, shifts] = &mut table.0;
        for index in 0..BLOCK {
            let position = self.positions.get(index);
            let density = self.densities[index];
            let mass = self.inverse_masses[index].recip();
            let solve = &mut self.flow;
            let lookahead = solve.lookaheads[index];
            let step_size = solve.step_sizes[index];
            let from_neighbours = position.dot(flows.vectors.get(index)) - flows.scalars[index];
            let pushing = lookahead + (solve.own_compressions[index] + from_neighbours) * step_size;
            let pulling = pushing + (max(density - THIN_DENSITY, 0.0) - room(density)) * step_size;
            let pressure = min(max(pushing, 0.0), MAX_FLOW_PRESSURE * mass) + max(min(pulling, 0.0), -suction * mass);
            let extrapolated = pressure + (pressure - solve.pressures[index]) * momentum;
            solve.lookaheads[index] = if extrapolated * pressure > 0.0 {
                extrapolated
            } else {
                0.0
            };
            solve.pressures[index] = pressure;
            flows.scalars[index] = (pressure - lookahead).abs() / step_size;
            self.flow_sums.set(index, flows.vectors.get(index));

            let solve = &mut self.shift;
            let lookahead = solve.lookaheads[index];
            let step_size = solve.step_sizes[index];
            let from_neighbours = position.dot(shifts.vectors.get(index)) - shifts.scalars[index];
            let pushing = lookahead + (solve.own_compressions[index] + from_neighbours) * step_size;
            let pressure = min(max(pushing, 0.0), MAX_SHIFT_PRESSURE);
            solve.lookaheads[index] = max(pressure + (pressure - solve.pressures[index]) * momentum, 0.0);
            solve.pressures[index] = pressure;
            shifts.scalars[index] = (pressure - lookahead).abs() / step_size;
        }
        let flow_error = total(self.count, |index| flows.scalars[index]);
        let shift_error = total(self.count, |index| shifts.scalars[index]);
        self.stats.sums = Vec2::new(flow_error, shift_error);
        self.write_pressure_terms(simd, &mut table, terms);
    }
}

impl Workspace {
    pub fn apply_pressure(&mut self) {
        let pressure_terms = &self.pressure_terms[..];
        (self.blocks.par_iter_mut(), self.displacements.par_chunks_mut(BLOCK))
            .into_par_iter()
            .for_each(|(block, displacements)| {
                with_simd!(simd => block.apply_pressure(simd, pressure_terms, displacements));
                block.sum_pressure_on_bodies();
            });
    }

    /// Solves for both pressures, leaves the flow and the shift in `displacements`, and returns the iteration count.
    pub fn solve_pressure(&mut self, step: &StepConstants) -> u32 {
        let count = self.count as f32;
        let speed = self.blocks.iter().map(|block| block.stats.speed).sum::<f32>() / count;
        let flow_tolerance = FLOW_TOLERANCE.min(TOLERANCE_BY_SPEED * speed + 1e-5);
        let tolerance = Vec2::new(flow_tolerance, SHIFT_TOLERANCE);
        for iteration in 1..=MAX_ITERATIONS {
            self.apply_pressure();
            self.coupling.respond_to_pressure(&self.blocks);
            let displacements = &self.displacements[..];
            let coupling = &self.coupling;
            let momentum = (iteration as f32 + MOMENTUM_LEAD) / (iteration as f32 + MOMENTUM_LAG);
            (self.blocks.par_iter_mut(), self.pressure_terms.par_chunks_mut(BLOCK))
                .into_par_iter()
                .for_each(|(block, terms)| {
                    block.add_compression_by_bodies(coupling);
                    with_simd!(simd => block.relax(simd, displacements, momentum, step.suction, terms));
                });
            if iteration >= MIN_ITERATIONS && (self.total() / count).cmple(tolerance).all() {
                return iteration;
            }
        }
        MAX_ITERATIONS
    }
}
