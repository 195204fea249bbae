//! Viscosity that is too high for an explicit step, by conjugate gradients.
//!
//! The force acts along each pair, as in Weiler, Koschier, Brand and Bender (2018). It keeps angular momentum, so a
//! thread of honey can buckle and coil.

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
const MOST_SWEEPS: u32 = 80;

#[derive(Clone, Copy)]
struct Unknown {
    /// Its motion as the last substep's pressure and this one's forces would leave it.
    unhindered: Vec3A,
    motion: Vec3A,
    residual: Vec3A,
    product: Vec3A,
    /// Its mass and the grip of the walls, and one over that with its neighbours' grip.
    own: f32,
    inverse_diagonal: f32,
}

#[derive(Default)]
pub struct Thickness {
    unknowns: Vec<Unknown>,
    /// For each link.
    grips: Vec<f32>,
}

impl Block {
    /// `states` hold positions and the last substep's motions, which are the first guess.
    fn begin_viscosity(&mut self, viscosity: f32, states: &[Lanes], flows: &[Lanes]) {
        let Thickness { unknowns, grips } = &mut self.thickness;
        unknowns.clear();
        grips.clear();
        for (row, place) in self.rows.iter().zip(self.first..) {
            let mut diagonal = 0.0;
            grips.extend(self.links.of(row).map(|(other, weight)| {
                let squared = row.position.distance_squared(Vec3A::from_vec4(states[other].halves()[0]));
                let grip = 10.0 * viscosity * weight / (squared + 0.01);
                diagonal += grip * squared / 3.0;
                grip
            }));
            let [unhindered, motion] = [flows[place].halves()[0], states[place].halves()[1]].map(Vec3A::from_vec4);
            let (residual, product) = (unhindered, Vec3A::ZERO);
            unknowns.push(Unknown { unhindered, motion, residual, product, own: 1.0, inverse_diagonal: diagonal });
        }
        for touch in self.touches.iter().filter(|touch| matches!(touch.wall, Wall::Driven)) {
            let unknown = &mut unknowns[touch.row as usize];
            unknown.own += touch.grip(viscosity);
            unknown.residual += touch.motion * touch.grip(viscosity);
        }
        self.multiply(states);
        self.tally.sums = Vec2::ZERO;
        for unknown in &mut self.thickness.unknowns {
            unknown.inverse_diagonal = (unknown.inverse_diagonal + unknown.own).recip();
            unknown.residual -= unknown.product;
            self.tally.sums.x += unknown.residual.length_squared() * unknown.inverse_diagonal;
        }
    }

    /// The resistance to the motions that `states` hold beside the positions.
    fn multiply(&mut self, states: &[Lanes]) {
        let Thickness { unknowns, grips } = &mut self.thickness;
        let mut total = 0.0;
        for ((row, unknown), own) in self.rows.iter().zip(unknowns).zip(&states[self.first..]) {
            let [place, motion] = own.halves().map(Vec3A::from_vec4);
            let mut product = motion * unknown.own;
            for (&other, &grip) in self.links.neighbours[row.links()].iter().zip(&grips[row.links()]) {
                let [other_place, other_motion] = states[other as usize].halves().map(Vec3A::from_vec4);
                let offset = place - other_place;
                product += offset * offset.dot_into_vec(motion - other_motion) * grip;
            }
            unknown.product = product;
            total += product.dot(motion);
        }
        self.tally.sums.x = total;
    }

    fn turn(&self, kept: f32, states: &mut [Lanes]) {
        for (unknown, state) in self.thickness.unknowns.iter().zip(states) {
            let [place, direction] = state.halves();
            *state = Lanes::join(place, (unknown.residual * unknown.inverse_diagonal).extend(0.0) + direction * kept);
        }
    }

    fn descend(&mut self, length: f32, states: &[Lanes]) {
        let mut total = 0.0;
        for (unknown, state) in self.thickness.unknowns.iter_mut().zip(&states[self.first..]) {
            unknown.motion += Vec3A::from_vec4(state.halves()[1] * Vec4::splat(length));
            unknown.residual -= unknown.product * length;
            total += unknown.residual.length_squared() * unknown.inverse_diagonal;
        }
        self.tally.sums.x = total;
    }
}

impl Work {
    /// `viscosity` is in spacings squared a substep. The last substep's pressure takes part, so that a slow flow is
    /// right however long the step.
    pub fn solve_viscosity(&mut self, viscosity: f32) {
        self.push();
        self.blocks.par_iter_mut().for_each(|block| block.begin_viscosity(viscosity, &self.states, &self.motions));
        let (mut error, mut kept) = (self.total().x, 0.0);
        let enough = (error * TOLERANCE * TOLERANCE).max(1e-14 * self.states.len() as f32);
        for _ in 0..MOST_SWEEPS {
            if error <= enough {
                break;
            }
            (self.blocks.par_iter(), self.states.par_chunks_mut(BLOCK))
                .into_par_iter()
                .for_each(|(block, states)| block.turn(kept, states));
            self.blocks.par_iter_mut().for_each(|block| block.multiply(&self.states));
            let length = error / self.total().x.max(f32::MIN_POSITIVE);
            self.blocks.par_iter_mut().for_each(|block| block.descend(length, &self.states));
            (error, kept) = (self.total().x, self.total().x / error);
        }
        self.blocks.par_iter_mut().for_each(|block| {
            for (row, unknown) in block.rows.iter_mut().zip(&block.thickness.unknowns) {
                row.motion += unknown.motion - unknown.unhindered;
            }
        });
    }
}
