//! Implicit viscosity, by conjugate gradients, for a viscosity that is too high for an explicit step.
//!
//! The force acts along each pair, as in Weiler, Koschier, Brand and Bender (2018), "A Physically Consistent Implicit
//! Viscosity Solver for SPH Fluids". It conserves angular momentum, so a thread of honey can buckle and coil. Far pairs
//! count for more than they do there, since with the paper's weights a cubic lattice shears 30% too easily.

use glam::{Vec2, Vec3A};
use rayon::prelude::*;

use super::{block::Block, columns::BLOCK, constants::StepConstants, forces::position_and_liquid, step::Workspace};
use crate::lanes::Lanes;

/// The fraction of the initial residual at which the iterations stop.
pub const VISCOUS_TOLERANCE: f32 = 0.02;
pub const MAX_ITERATIONS: u32 = 80;
/// 2 / ∫ g x² y² dV, which makes the pairs' sum the Laplacian.
pub const LAPLACIAN_FACTOR: f32 = 2.0 / 0.3;
/// An emitter holds the liquid in its nozzle as firmly as a few walls would, so that a thread can hang from it.
pub const EMITTER_DRAG: f32 = 6.0;

/// One particle's part of the conjugate gradient state.
#[derive(Clone, Copy)]
pub struct Unknown {
    /// The velocity without viscosity, from this substep's forces and the last substep's pressure.
    predicted: Vec3A,
    velocity: Vec3A,
    residual: Vec3A,
    /// The system matrix times the search direction.
    product: Vec3A,
    /// The particle's mass, plus the drag of walls and emitters.
    diagonal: f32,
    /// The inverse of the system matrix's diagonal, roughly. It evens out liquids of unlike thickness.
    preconditioner: f32,
}

/// Replaces the vector in the second half of a particle's state.
fn set_vector(state: &mut Lanes, vector: Vec3A) {
    state.0[4..7].copy_from_slice(&vector.to_array());
}

fn vector(state: &Lanes) -> Vec3A {
    Vec3A::from_vec4(state.halves()[1])
}

impl Block {
    /// Writes the first guess, which is the velocity without this substep's gravity.
    fn write_guess(&self, step: &StepConstants, states: &mut [Lanes]) {
        for (index, state) in states.iter_mut().enumerate().take(self.count) {
            set_vector(state, (self.velocities.get(index) - step.gravity).into());
        }
    }

    /// Sets up the initial residual.
    fn begin_viscosity(&mut self, step: &StepConstants, states: &[Lanes], displacements: &[Lanes]) {
        self.unknowns.clear();
        for index in 0..self.count {
            let material = self.material(index, step);
            let mass = material.inverse_mass.recip();
            let predicted = Vec3A::from_vec4(displacements[self.first + index].halves()[0]);
            self.unknowns.push(Unknown {
                predicted,
                velocity: vector(&states[self.first + index]),
                residual: predicted * mass,
                product: Vec3A::ZERO,
                diagonal: mass,
                preconditioner: (mass + LAPLACIAN_FACTOR * material.viscosity).recip(),
            });
        }
        for contact in self.contacts.iter().filter(|contact| contact.wall.is_kinematic()) {
            let drag = contact.viscous_drag(self.material(contact.particle as usize, step));
            let unknown = &mut self.unknowns[contact.particle as usize];
            unknown.diagonal += drag;
            unknown.residual += Vec3A::from(contact.velocity) * drag;
        }
        for &(particle, velocity) in &self.in_emitters {
            let drag = EMITTER_DRAG * self.material(particle, step).viscosity;
            self.unknowns[particle].diagonal += drag;
            self.unknowns[particle].residual += Vec3A::from(velocity) * drag;
        }
        self.multiply(step, states);
        self.stats.sums = Vec2::ZERO;
        for unknown in &mut self.unknowns {
            unknown.residual -= unknown.product;
            self.stats.sums.x += unknown.residual.length_squared() * unknown.preconditioner;
        }
    }

    /// Multiplies the vectors in the second halves of `states` by the system matrix, and sums their dot products.
    fn multiply(&mut self, step: &StepConstants, states: &[Lanes]) {
        let mut total = 0.0;
        for (index, (unknown, state)) in self.unknowns.iter_mut().zip(&states[self.first..]).enumerate() {
            let (position, liquid) = position_and_liquid(state);
            let own = step.materials[liquid].viscosity;
            let velocity = vector(state);
            let pair = |(other, weight): (usize, f32)| {
                let other = &states[other];
                let offset = position - Vec3A::from_vec4(other.halves()[0]);
                let mut viscosity = own;
                if other.0[7] != state.0[7] {
                    // The harmonic mean keeps the stress the same on both sides of an interface.
                    let theirs = step.materials[position_and_liquid(other).1].viscosity;
                    viscosity = 2.0 * own * theirs / (own + theirs).max(f32::MIN_POSITIVE);
                }
                offset * (weight * viscosity) * offset.dot_into_vec(velocity - vector(other))
            };
            let from_neighbours = self.neighbours.of(index).map(pair).sum::<Vec3A>();
            unknown.product = velocity * unknown.diagonal + from_neighbours * LAPLACIAN_FACTOR;
            total += unknown.product.dot(velocity);
        }
        self.stats.sums.x = total;
    }

    fn update_direction(&self, beta: f32, states: &mut [Lanes]) {
        for (unknown, state) in self.unknowns.iter().zip(states) {
            set_vector(state, unknown.residual * unknown.preconditioner + vector(state) * beta);
        }
    }

    fn descend(&mut self, alpha: f32, states: &[Lanes]) {
        let mut total = 0.0;
        for (unknown, state) in self.unknowns.iter_mut().zip(&states[self.first..]) {
            unknown.velocity += vector(state) * alpha;
            unknown.residual -= unknown.product * alpha;
            total += unknown.residual.length_squared() * unknown.preconditioner;
        }
        self.stats.sums.x = total;
    }
}

impl Workspace {
    /// Applies the liquids' viscosities to the velocities. The last substep's pressure takes part, so that a slow flow
    /// is right however long the substep.
    pub fn solve_viscosity(&mut self, step: &StepConstants) {
        self.apply_pressure();
        (self.blocks.par_iter(), self.states.par_chunks_mut(BLOCK))
            .into_par_iter()
            .for_each(|(block, states)| block.write_guess(step, states));
        self.blocks
            .par_iter_mut()
            .for_each(|block| block.begin_viscosity(step, &self.states, &self.displacements));
        let mut error = self.total().x;
        let mut beta = 0.0;
        let tolerance = (error * VISCOUS_TOLERANCE * VISCOUS_TOLERANCE).max(1e-17 * self.count as f32);
        for _ in 0..MAX_ITERATIONS {
            if error <= tolerance {
                break;
            }
            (self.blocks.par_iter(), self.states.par_chunks_mut(BLOCK))
                .into_par_iter()
                .for_each(|(block, states)| block.update_direction(beta, states));
            self.blocks
                .par_iter_mut()
                .for_each(|block| block.multiply(step, &self.states));
            let alpha = error / self.total().x.max(f32::MIN_POSITIVE);
            self.blocks
                .par_iter_mut()
                .for_each(|block| block.descend(alpha, &self.states));
            let next_error = self.total().x;
            beta = next_error / error;
            error = next_error;
        }
        self.blocks.par_iter_mut().for_each(|block| {
            for (index, unknown) in block.unknowns.iter().enumerate() {
                block
                    .velocities
                    .add(index, (unknown.velocity - unknown.predicted).into());
            }
        });
    }
}
