//! The bending and distance constraints of a batch of chains. `chain/bending.rs` and `chain/distance.rs` have their scalar
//! forms and their sources.

use fearless_simd::{f32x16, prelude::*};
use glam::Vec3;

use super::{
    ChainBatch,
    wide::{Wide, WideVec3},
};
use crate::chain::distance;

impl ChainBatch {
    #[inline(always)]
    pub(super) fn displace<S: Simd>(
        &mut self,
        simd: S,
        index: usize,
        displacement: WideVec3<S>,
        factor: impl SimdInto<f32x16<S>, S>,
    ) {
        self.points[index].position = WideVec3::load(simd, &self.points[index].position)
            .add_scaled(displacement, factor)
            .to_lanes();
    }

    /// The points of a joint, each with its factor in the difference between the joint's two segments.
    #[inline(always)]
    fn joint_gradients(&self, joint: usize) -> [(usize, f32); 3] {
        let back = if joint > 0 {
            self.rest_length(joint).recip()
        } else {
            0.0
        };
        let ahead = self.rest_length(joint + 1).recip();
        [
            (joint.saturating_sub(1), back),
            (joint, -back - ahead),
            (joint + 1, ahead),
        ]
    }

    #[inline(always)]
    pub(super) fn correct_joint<S: Simd>(&mut self, simd: S, joint: usize, change: WideVec3<S>, compliance: f32) {
        let gradients = self.joint_gradients(joint);
        let mut inverse_mass_sum = compliance;
        for (index, gradient) in gradients {
            inverse_mass_sum += self.nodes[index].inverse_mass * gradient * gradient;
        }
        let factor = inverse_mass_sum.recip();
        for (index, gradient) in gradients {
            self.displace(simd, index, change, self.nodes[index].inverse_mass * gradient * factor);
        }
    }

    #[inline(always)]
    pub(super) fn solve_bending<S: Simd>(&mut self, simd: S, dt: f32) {
        for joint in 0..self.points.len() - 1 {
            let bending = self.nodes[joint].bending * dt * dt;
            if bending > 0.0 {
                let mut change = WideVec3::splat(simd, Vec3::ZERO);
                for (index, gradient) in self.joint_gradients(joint) {
                    let point = &self.points[index];
                    let to_target = WideVec3::load(simd, &point.target) - WideVec3::load(simd, &point.position);
                    change = change.add_scaled(to_target, gradient);
                }
                self.correct_joint(simd, joint, change, bending.recip());
            }
        }
    }

    #[inline(always)]
    pub(super) fn solve_distances<S: Simd>(&mut self, simd: S, dt: f32) {
        let zero = f32x16::splat(simd, 0.0);
        let mut root_multiplier = f32x16::splat(simd, 0.0);
        for pass in 0..distance::MAX_PASSES {
            if pass > 0 && self.has_converged(simd) {
                break;
            }
            let mut inverse_pivot = zero;
            let mut last_multiplier = zero;
            let mut last_direction = WideVec3::splat(simd, Vec3::ZERO);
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
                self.points[index - 1].upper = Wide::from_simd(upper);
                self.points[index].direction = direction.to_lanes();
                self.points[index].multiplier = Wide::from_simd(last_multiplier);
            }
            let mut next_multiplier = zero;
            let mut next_impulse = WideVec3::splat(simd, Vec3::ZERO);
            for index in (1..self.points.len()).rev() {
                let point = &self.points[index];
                next_multiplier = point.multiplier.load(simd) - point.upper.load(simd) * next_multiplier;
                let impulse = WideVec3::load(simd, &point.direction) * next_multiplier;
                self.displace(simd, index, next_impulse - impulse, self.nodes[index].inverse_mass);
                next_impulse = impulse;
            }
            root_multiplier += next_multiplier;
            if pass + 1 == distance::MAX_PASSES {
                self.follow_the_leader(simd);
            }
        }
        self.tension = Wide::from_simd((self.tension.load(simd) * (1.0 - 2.0 * dt)).max(root_multiplier / (dt * dt)));
    }

    #[inline(always)]
    pub(super) fn segment<S: Simd>(&self, simd: S, index: usize) -> WideVec3<S> {
        WideVec3::load(simd, &self.points[index].position) - WideVec3::load(simd, &self.points[index - 1].position)
    }

    #[inline(always)]
    fn has_converged<S: Simd>(&self, simd: S) -> bool {
        let mut max_error = f32x16::splat(simd, 0.0);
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
            self.points[index].previous = WideVec3::load(simd, &self.points[index].previous)
                .add_scaled(segment, growth)
                .to_lanes();
        }
    }
}
