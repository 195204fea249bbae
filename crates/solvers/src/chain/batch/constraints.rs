//! The bending and distance constraints of eight chains. `chain/bending.rs` and `chain/distance.rs` have their scalar
//! forms and their sources.

use fearless_simd::{f32x8, prelude::*};
use glam::Vec3;

use super::ChainBatch;
use crate::{
    chain::distance,
    lanes::{Lanes, SoaVec3},
};

impl ChainBatch {
    #[inline(always)]
    pub(super) fn displace<S: Simd>(
        &mut self,
        simd: S,
        index: usize,
        displacement: SoaVec3<S>,
        factor: impl SimdInto<f32x8<S>, S>,
    ) {
        self.points[index].position = SoaVec3::load(simd, &self.points[index].position)
            .add_scaled(displacement, factor)
            .to_lanes();
    }

    #[inline(always)]
    pub(super) fn solve_bending<S: Simd>(&mut self, simd: S, dt: f32) {
        for joint in 0..self.points.len() - 1 {
            let bending = self.nodes[joint].bending * dt * dt;
            if bending > 0.0 {
                let back = if joint > 0 {
                    self.rest_length(joint).recip()
                } else {
                    0.0
                };
                let ahead = self.rest_length(joint + 1).recip();
                let gradients = [
                    (joint.saturating_sub(1), back),
                    (joint, -back - ahead),
                    (joint + 1, ahead),
                ];
                let mut inverse_mass_sum = bending.recip();
                let mut error = SoaVec3::splat(simd, Vec3::ZERO);
                for (index, gradient) in gradients {
                    let point = &self.points[index];
                    let deviation = SoaVec3::load(simd, &point.position) - SoaVec3::load(simd, &point.target);
                    error = error.add_scaled(deviation, gradient);
                    inverse_mass_sum += self.nodes[index].inverse_mass * gradient * gradient;
                }
                let factor = -inverse_mass_sum.recip();
                for (index, gradient) in gradients {
                    self.displace(simd, index, error, self.nodes[index].inverse_mass * gradient * factor);
                }
            }
        }
    }

    #[inline(always)]
    pub(super) fn solve_distances<S: Simd>(&mut self, simd: S, dt: f32) {
        let zero = f32x8::splat(simd, 0.0);
        let mut root_multiplier = f32x8::splat(simd, 0.0);
        for pass in 0..distance::MAX_PASSES {
            if pass > 0 && self.has_converged(simd) {
                break;
            }
            let mut inverse_pivot = zero;
            let mut last_multiplier = zero;
            let mut last_direction = SoaVec3::splat(simd, Vec3::ZERO);
            for index in 1..self.points.len() {
                let (direction, length) = self.segment(simd, index).direction_and_length();
                let inverse_masses = [self.nodes[index - 1].inverse_mass, self.nodes[index].inverse_mass];
                let off_diagonal = last_direction.dot(direction) * -inverse_masses[0];
                let upper = off_diagonal * inverse_pivot;
                let diagonal = (inverse_masses[0] + inverse_masses[1]) * (1.0 + distance::REGULARIZATION);
                let pivot = (-off_diagonal).mul_add(upper, diagonal).max(1e-6 * inverse_masses[1]);
                inverse_pivot = pivot.recip();
                last_multiplier =
                    (-off_diagonal).mul_add(last_multiplier, length - self.rest_length(index)) * inverse_pivot;
                last_direction = direction;
                self.points[index - 1].upper = Lanes::from_simd(upper);
                self.points[index].direction = direction.to_lanes();
                self.points[index].multiplier = Lanes::from_simd(last_multiplier);
            }
            let mut next_multiplier = zero;
            let mut next_impulse = SoaVec3::splat(simd, Vec3::ZERO);
            for index in (1..self.points.len()).rev() {
                let point = &self.points[index];
                next_multiplier = point.multiplier.load(simd) - point.upper.load(simd) * next_multiplier;
                let impulse = SoaVec3::load(simd, &point.direction) * next_multiplier;
                self.displace(simd, index, next_impulse - impulse, self.nodes[index].inverse_mass);
                next_impulse = impulse;
            }
            root_multiplier += next_multiplier;
            if pass + 1 == distance::MAX_PASSES {
                self.follow_the_leader(simd);
            }
        }
        self.tension = Lanes::from_simd((self.tension.load(simd) * (1.0 - 2.0 * dt)).max(root_multiplier / (dt * dt)));
    }

    #[inline(always)]
    fn segment<S: Simd>(&self, simd: S, index: usize) -> SoaVec3<S> {
        SoaVec3::load(simd, &self.points[index].position) - SoaVec3::load(simd, &self.points[index - 1].position)
    }

    #[inline(always)]
    fn has_converged<S: Simd>(&self, simd: S) -> bool {
        let mut max_error = f32x8::splat(simd, 0.0);
        for index in 1..self.points.len() {
            let segment = self.segment(simd, index);
            let squared_ratio_error = segment.dot(segment).mul_add(self.rest_length(index).powi(-2), -1.0);
            max_error = max_error.max(squared_ratio_error.abs());
        }
        max_error.simd_lt(2.0 * distance::TOLERANCE).all_true()
    }

    #[inline(always)]
    fn follow_the_leader<S: Simd>(&mut self, simd: S) {
        for index in 1..self.points.len() {
            let segment = self.segment(simd, index);
            let rest = self.rest_length(index);
            let length = segment.length();
            let margin = 3.0 * distance::TOLERANCE * rest;
            let growth = length.max(rest - margin).min(rest + margin) / length - 1.0;
            self.displace(simd, index, segment, growth);
            self.points[index].previous = SoaVec3::load(simd, &self.points[index].previous)
                .add_scaled(segment, growth)
                .to_lanes();
        }
    }
}
