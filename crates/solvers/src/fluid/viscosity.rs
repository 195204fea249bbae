//! Viscosity that is too high for an explicit step, by conjugate gradients.
//!
//! The force acts along each pair, as in Weiler, Koschier, Brand and Bender (2018). It keeps angular momentum, so a
//! thread of honey can buckle and coil. Far pairs count for more than they do there, since with their weights a cubic
//! lattice shears 30% too easily.

use glam::{Vec2, Vec3A, Vec4};
use rayon::prelude::*;

use super::{
    Work,
    block::{BLOCK, Block},
    walls::Wall,
};
use crate::lanes::Lanes;

/// The share of the first error that may be left.
const TOLERANCE: f32 = 0.02;
const MAX_SWEEPS: u32 = 80;
/// 2 / ∫ g x² y² dV, which makes the pairs' sum the Laplacian.
const PAIR_GRIP: f32 = 2.0 / 0.3;
/// A spout holds what is in its mouth as firmly as a few walls would, so that a thread can hang from it.
const SPOUT_GRIP: f32 = 6.0;

#[derive(Clone, Copy)]
pub struct Unknown {
    /// Its motion as the last substep's pressure and this one's forces would leave it.
    unhindered: Vec3A,
    motion: Vec3A,
    residual: Vec3A,
    product: Vec3A,
    /// Its mass and the grip of the walls.
    own: f32,
}

impl Block {
    /// `states` hold positions and the last substep's motions, which are the first guess.
    fn begin_viscosity(&mut self, viscosity: f32, states: &[Lanes], flows: &[Lanes]) {
        let unknowns = &mut self.unknowns;
        unknowns.clear();
        for place in self.first..self.first + self.rows.len() {
            let [unhindered, motion] = [flows[place].halves()[0], states[place].halves()[1]].map(Vec3A::from_vec4);
            let (residual, product) = (unhindered, Vec3A::ZERO);
            unknowns.push(Unknown {
                unhindered,
                motion,
                residual,
                product,
                own: 1.0,
            });
        }
        for touch in self.touches.iter().filter(|touch| matches!(touch.wall, Wall::Driven)) {
            let unknown = &mut unknowns[touch.row as usize];
            unknown.own += touch.grip(viscosity);
            unknown.residual += touch.motion * touch.grip(viscosity);
        }
        for &(row, motion) in &self.spouted {
            unknowns[row].own += SPOUT_GRIP * viscosity;
            unknowns[row].residual += motion * SPOUT_GRIP * viscosity;
        }
        self.multiply(viscosity, states);
        self.tally.sums = Vec2::ZERO;
        for unknown in &mut self.unknowns {
            unknown.residual -= unknown.product;
            self.tally.sums.x += unknown.residual.length_squared();
        }
    }

    /// The resistance to the motions that `states` hold beside the positions.
    fn multiply(&mut self, viscosity: f32, states: &[Lanes]) {
        let mut total = 0.0;
        for ((row, unknown), own) in self.rows.iter().zip(&mut self.unknowns).zip(&states[self.first..]) {
            let [place, motion] = own.halves().map(Vec3A::from_vec4);
            let pair = |(other, weight): (usize, f32)| {
                let [other_place, other_motion] = states[other].halves().map(Vec3A::from_vec4);
                (place - other_place) * weight * (place - other_place).dot_into_vec(motion - other_motion)
            };
            let product = motion * unknown.own + self.links.of(row).map(pair).sum::<Vec3A>() * PAIR_GRIP * viscosity;
            unknown.product = product;
            total += product.dot(motion);
        }
        self.tally.sums.x = total;
    }

    fn turn(&self, kept: f32, states: &mut [Lanes]) {
        for (unknown, state) in self.unknowns.iter().zip(states) {
            let [place, direction] = state.halves();
            *state = Lanes::join(place, unknown.residual.extend(0.0) + direction * kept);
        }
    }

    fn descend(&mut self, length: f32, states: &[Lanes]) {
        let mut total = 0.0;
        for (unknown, state) in self.unknowns.iter_mut().zip(&states[self.first..]) {
            unknown.motion += Vec3A::from_vec4(state.halves()[1] * Vec4::splat(length));
            unknown.residual -= unknown.product * length;
            total += unknown.residual.length_squared();
        }
        self.tally.sums.x = total;
    }
}

impl Work {
    /// `viscosity` is in spacings squared a substep. The last substep's pressure takes part, so that a slow flow is
    /// right however long the step.
    pub fn solve_viscosity(&mut self, viscosity: f32) {
        self.push();
        self.blocks
            .par_iter_mut()
            .for_each(|block| block.begin_viscosity(viscosity, &self.states, &self.motions));
        let (mut error, mut kept) = (self.total().x, 0.0);
        let enough = (error * TOLERANCE * TOLERANCE).max(1e-14 * self.states.len() as f32);
        for _ in 0..MAX_SWEEPS {
            if error <= enough {
                break;
            }
            (self.blocks.par_iter(), self.states.par_chunks_mut(BLOCK))
                .into_par_iter()
                .for_each(|(block, states)| block.turn(kept, states));
            self.blocks
                .par_iter_mut()
                .for_each(|block| block.multiply(viscosity, &self.states));
            let length = error / self.total().x.max(f32::MIN_POSITIVE);
            self.blocks
                .par_iter_mut()
                .for_each(|block| block.descend(length, &self.states));
            (error, kept) = (self.total().x, self.total().x / error);
        }
        self.blocks.par_iter_mut().for_each(|block| {
            for (row, unknown) in block.rows.iter_mut().zip(&block.unknowns) {
                row.motion += unknown.motion - unknown.unhindered;
            }
        });
    }
}
