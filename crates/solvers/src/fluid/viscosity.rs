//! Implicit viscosity, by conjugate gradients, for a viscosity that is too high for an explicit step.
//!
//! The force acts along each pair, as in Weiler, Koschier, Brand and Bender (2018), "A Physically Consistent Implicit
//! Viscosity Solver for SPH Fluids". It conserves angular momentum, so a thread of honey can buckle and coil. Far pairs
//! count for more than they do there, since with the paper's weights a cubic lattice shears 30% too easily.

use glam::{Vec2, Vec3A, Vec4};
use rayon::prelude::*;

use super::{
    Workspace,
    block::{BLOCK, Block},
    walls::Wall,
};
use crate::lanes::Lanes;

/// The fraction of the initial residual at which the iterations stop.
const TOLERANCE: f32 = 0.02;
const MAX_ITERATIONS: u32 = 80;
/// 2 / ∫ g x² y² dV, which makes the pairs' sum the Laplacian.
const LAPLACIAN_FACTOR: f32 = 2.0 / 0.3;
/// An emitter holds the liquid in its nozzle as firmly as a few walls would, so that a thread can hang from it.
const EMITTER_DRAG: f32 = 6.0;

/// One particle's part of the conjugate gradient state.
#[derive(Clone, Copy)]
pub struct Unknown {
    /// The velocity without viscosity, from this substep's forces and the last substep's pressure.
    predicted: Vec3A,
    velocity: Vec3A,
    residual: Vec3A,
    /// The system matrix times the search direction.
    product: Vec3A,
    /// The particle's mass, which is 1, plus the drag of walls and emitters.
    diagonal: f32,
}

impl Block {
    /// Sets up the initial residual. `states` hold the last substep's velocities, which are the first guess.
    fn begin_viscosity(&mut self, viscosity: f32, states: &[Lanes], displacements: &[Lanes]) {
        let unknowns = &mut self.unknowns;
        unknowns.clear();
        for index in self.first..self.first + self.particles.len() {
            let predicted = Vec3A::from_vec4(displacements[index].halves()[0]);
            let velocity = Vec3A::from_vec4(states[index].halves()[1]);
            unknowns.push(Unknown {
                predicted,
                velocity,
                residual: predicted,
                product: Vec3A::ZERO,
                diagonal: 1.0,
            });
        }
        for contact in self
            .contacts
            .iter()
            .filter(|contact| matches!(contact.wall, Wall::Driven))
        {
            let unknown = &mut unknowns[contact.particle as usize];
            unknown.diagonal += contact.drag_factor(viscosity);
            unknown.residual += contact.velocity * contact.drag_factor(viscosity);
        }
        for &(particle, velocity) in &self.in_emitters {
            unknowns[particle].diagonal += EMITTER_DRAG * viscosity;
            unknowns[particle].residual += velocity * EMITTER_DRAG * viscosity;
        }
        self.multiply(viscosity, states);
        self.stats.sums = Vec2::ZERO;
        for unknown in &mut self.unknowns {
            unknown.residual -= unknown.product;
            self.stats.sums.x += unknown.residual.length_squared();
        }
    }

    /// Multiplies the vectors in the second halves of `states` by the system matrix, and sums their dot products.
    fn multiply(&mut self, viscosity: f32, states: &[Lanes]) {
        let mut total = 0.0;
        for ((particle, unknown), state) in self.particles.iter().zip(&mut self.unknowns).zip(&states[self.first..]) {
            let [position, velocity] = state.halves().map(Vec3A::from_vec4);
            let pair = |(other, weight): (usize, f32)| {
                let [other_position, other_velocity] = states[other].halves().map(Vec3A::from_vec4);
                let offset = position - other_position;
                offset * weight * offset.dot_into_vec(velocity - other_velocity)
            };
            let product = velocity * unknown.diagonal
                + self.neighbours.of(particle).map(pair).sum::<Vec3A>() * LAPLACIAN_FACTOR * viscosity;
            unknown.product = product;
            total += product.dot(velocity);
        }
        self.stats.sums.x = total;
    }

    fn update_direction(&self, beta: f32, states: &mut [Lanes]) {
        for (unknown, state) in self.unknowns.iter().zip(states) {
            let [position, direction] = state.halves();
            *state = Lanes::join(position, unknown.residual.extend(0.0) + direction * beta);
        }
    }

    fn descend(&mut self, alpha: f32, states: &[Lanes]) {
        let mut total = 0.0;
        for (unknown, state) in self.unknowns.iter_mut().zip(&states[self.first..]) {
            unknown.velocity += Vec3A::from_vec4(state.halves()[1] * Vec4::splat(alpha));
            unknown.residual -= unknown.product * alpha;
            total += unknown.residual.length_squared();
        }
        self.stats.sums.x = total;
    }
}

impl Workspace {
    /// Applies `viscosity`, in spacings squared a substep, to the velocities. The last substep's pressure takes part,
    /// so that a slow flow is right however long the substep.
    pub fn solve_viscosity(&mut self, viscosity: f32) {
        self.apply_pressure();
        self.blocks
            .par_iter_mut()
            .for_each(|block| block.begin_viscosity(viscosity, &self.states, &self.displacements));
        let mut error = self.total().x;
        let mut beta = 0.0;
        let tolerance = (error * TOLERANCE * TOLERANCE).max(1e-14 * self.states.len() as f32);
        for _ in 0..MAX_ITERATIONS {
            if error <= tolerance {
                break;
            }
            (self.blocks.par_iter(), self.states.par_chunks_mut(BLOCK))
                .into_par_iter()
                .for_each(|(block, states)| block.update_direction(beta, states));
            self.blocks
                .par_iter_mut()
                .for_each(|block| block.multiply(viscosity, &self.states));
            let alpha = error / self.total().x.max(f32::MIN_POSITIVE);
            self.blocks
                .par_iter_mut()
                .for_each(|block| block.descend(alpha, &self.states));
            let next_error = self.total().x;
            beta = next_error / error;
            error = next_error;
        }
        self.blocks.par_iter_mut().for_each(|block| {
            for (particle, unknown) in block.particles.iter_mut().zip(&block.unknowns) {
                particle.velocity += unknown.velocity - unknown.predicted;
            }
        });
    }
}
