//! The angle limits of a batch of chains. `chain/limits.rs` has their scalar form and their sources.
//!
//! That carries a rotation along the chain. This carries each joint's axes, which takes fewer steps.

use std::f32::consts::{FRAC_PI_2, PI};

use fearless_simd::{f32x16, mask32x16, prelude::*};
use glam::{Mat3, Vec3};

use super::{
    ChainBatch,
    wide::{Vec3Lanes, WideVec3},
};
use crate::chain::{Limits, distance};

/// The least limit, in radians.
const MIN_ANGLE: f32 = 1e-3;

/// A segment's direction and its sideways axis in the target pose, in the axes of the segment before.
#[derive(Clone, Copy, Default)]
pub struct RestAxes {
    along: Vec3Lanes,
    side: Vec3Lanes,
}

/// Three orthonormal axes.
#[derive(Clone, Copy)]
struct Axes<S: Simd> {
    side: WideVec3<S>,
    along: WideVec3<S>,
    back: WideVec3<S>,
}

impl<S: Simd> Axes<S> {
    #[inline(always)]
    fn new(side: WideVec3<S>, along: WideVec3<S>) -> Self {
        let back = side.cross(along);
        Self { side, along, back }
    }

    #[inline(always)]
    fn of(simd: S, rotation: &Mat3) -> Self {
        Self::new(
            WideVec3::splat(simd, rotation.x_axis),
            WideVec3::splat(simd, rotation.y_axis),
        )
    }

    #[inline(always)]
    fn to_local(self, vector: WideVec3<S>) -> WideVec3<S> {
        WideVec3 {
            x: vector.dot(self.side),
            y: vector.dot(self.along),
            z: vector.dot(self.back),
        }
    }

    #[inline(always)]
    fn to_world(self, local: WideVec3<S>) -> WideVec3<S> {
        (self.along * local.y)
            .add_scaled(self.side, local.x)
            .add_scaled(self.back, local.z)
    }

    /// Turns by the shortest arc that takes `along` to the unit `direction`.
    #[inline(always)]
    fn aligned_with(self, direction: WideVec3<S>) -> Self {
        let factor = -self.side.dot(direction) / (self.along.dot(direction) + 1.0).max(1e-4);
        Self::new(self.side.add_scaled(self.along + direction, factor), direction)
    }
}

impl ChainBatch {
    #[inline(always)]
    pub(super) fn find_rest_axes<S: Simd>(&mut self, simd: S) {
        let mut last = Axes::of(simd, &Mat3::IDENTITY);
        for index in 1..self.points.len() {
            let far = WideVec3::load(simd, &self.points[index].shape);
            let (along, _) = (far - WideVec3::load(simd, &self.points[index - 1].shape)).direction_and_length();
            let mut side = WideVec3::splat(simd, Vec3::X).add_scaled(along, -along.x);
            // A segment along x takes y for its side.
            side.y = side.dot(side).simd_lt(1e-10).select(f32x16::splat(simd, 1.0), side.y);
            let (side, _) = side.direction_and_length();
            self.points[index].rest_axes = RestAxes {
                along: last.to_local(along).to_lanes(),
                side: last.to_local(side).to_lanes(),
            };
            last = Axes::new(side, along);
        }
    }

    /// Returns whether any joint turned by more than the distance solver's tolerance.
    #[inline(always)]
    pub(super) fn solve_limits<S: Simd>(&mut self, simd: S, limits: &Limits, rotation: &Mat3) -> bool {
        // A joint within the least limit needs no further test. The series of its cosine errs on the safe side.
        let least = limits.side.min(limits.back).min(limits.forward);
        let safe_cosine = 1.0 - least * least / 2.0 + least.powi(4) / 24.0;
        let mut has_moved = false;
        let mut last = Axes::of(simd, rotation);
        for index in 1..self.points.len() {
            let RestAxes { along, side } = &self.points[index].rest_axes;
            let rest = Axes::new(
                last.to_world(WideVec3::load(simd, side)),
                last.to_world(WideVec3::load(simd, along)),
            );
            let (mut direction, _) = self.segment(simd, index).direction_and_length();
            if direction.dot(rest.along).simd_lt(safe_cosine).any_true()
                && let Some(change) = change_to_cone(simd, limits, rest.to_local(direction))
            {
                has_moved |= change.dot(change).simd_gt(distance::TOLERANCE.powi(2)).any_true();
                self.correct_joint(simd, index - 1, rest.to_world(change), 0.0);
                direction = self.segment(simd, index).direction_and_length().0;
            }
            last = rest.aligned_with(direction);
        }
        has_moved
    }
}

/// What takes a unit `direction`, in its joint's axes, to the nearest within the limits. `None` if all are within them.
#[inline(always)]
fn change_to_cone<S: Simd>(simd: S, limits: &Limits, direction: WideVec3<S>) -> Option<WideVec3<S>> {
    let sine = length([direction.x, direction.z]);
    let scale = angle_of(sine, direction.y) / sine;
    let bend = [direction.x * scale, direction.z * scale];
    let back = f32x16::splat(simd, limits.back.max(MIN_ANGLE));
    let forward = f32x16::splat(simd, limits.forward.max(MIN_ANGLE));
    let radii = [
        f32x16::splat(simd, limits.side.max(MIN_ANGLE)),
        bend[1].simd_gt(0.0).select(back, forward),
    ];
    let scaled = [bend[0] * radii[1], bend[1] * radii[0]];
    let product = radii[0] * radii[1];
    let is_outside = dot(scaled, scaled).simd_gt(product * product);
    if !is_outside.any_true() {
        return None;
    }
    let nearest = nearest_on_ellipse(radii, bend, is_outside);
    let angle = length(nearest);
    let (sine_over_angle, cosine) = sinc_and_cosine(angle);
    let zero = f32x16::splat(simd, 0.0);
    Some(WideVec3 {
        x: is_outside.select(nearest[0].mul_sub(sine_over_angle, direction.x), zero),
        y: is_outside.select(cosine - direction.y, zero),
        z: is_outside.select(nearest[1].mul_sub(sine_over_angle, direction.z), zero),
    })
}

/// Only the lanes that are outside get a meaningful result.
#[inline(always)]
fn nearest_on_ellipse<S: Simd>(
    radii: [f32x16<S>; 2],
    point: [f32x16<S>; 2],
    is_outside: mask32x16<S>,
) -> [f32x16<S>; 2] {
    let squares = [radii[0] * radii[0], radii[1] * radii[1]];
    let scaled = [radii[0] * point[0], radii[1] * point[1]];
    let mut multiplier = (scaled[0].abs() - squares[0])
        .max(scaled[1].abs() - squares[1])
        .max(0.0);
    let mut steps_left = 6;
    loop {
        let inverses = [(squares[0] + multiplier).recip(), (squares[1] + multiplier).recip()];
        let unit = [scaled[0] * inverses[0], scaled[1] * inverses[1]];
        let size = length(unit);
        if steps_left == 0 || !(is_outside & size.simd_gt(1.001)).any_true() {
            return [radii[0] * unit[0] / size, radii[1] * unit[1] / size];
        }
        multiplier += (size - 1.0) * dot(unit, unit) / dot(unit, [unit[0] * inverses[0], unit[1] * inverses[1]]);
        steps_left -= 1;
    }
}

#[inline(always)]
fn dot<S: Simd>(a: [f32x16<S>; 2], b: [f32x16<S>; 2]) -> f32x16<S> {
    a[0].mul_add(b[0], a[1] * b[1])
}

#[inline(always)]
fn length<S: Simd>(vector: [f32x16<S>; 2]) -> f32x16<S> {
    dot(vector, vector).max(1e-30).sqrt()
}

/// By Horner's method, with the highest power's coefficient first.
#[inline(always)]
fn polynomial<S: Simd>(x: f32x16<S>, coefficients: [f32; 5]) -> f32x16<S> {
    let mut sum = f32x16::splat(x.simd, coefficients[0]);
    for &coefficient in &coefficients[1..] {
        sum = sum.mul_add(x, coefficient);
    }
    sum
}

/// The angle from 0 to π, within 1e-5, by formula 4.4.47 of Abramowitz and Stegun (1964), "Handbook of Mathematical
/// Functions".
#[inline(always)]
fn angle_of<S: Simd>(sine: f32x16<S>, cosine: f32x16<S>) -> f32x16<S> {
    let ratio = sine.min(cosine.abs()) / sine.max(cosine.abs());
    let angle = ratio
        * polynomial(
            ratio * ratio,
            [0.020_835_1, -0.085_133, 0.180_141, -0.330_299_5, 0.999_866],
        );
    let angle = sine.simd_gt(cosine.abs()).select(-angle + FRAC_PI_2, angle);
    cosine.simd_lt(0.0).select(-angle + PI, angle)
}

/// sin(x) / x and cos(x) for x up to π, from the Taylor series of the half angle.
#[inline(always)]
fn sinc_and_cosine<S: Simd>(angle: f32x16<S>) -> (f32x16<S>, f32x16<S>) {
    let square = angle * angle * 0.25;
    let sinc = polynomial(square, [1.0 / 362_880.0, -1.0 / 5040.0, 1.0 / 120.0, -1.0 / 6.0, 1.0]);
    let cosine = polynomial(square, [1.0 / 40_320.0, -1.0 / 720.0, 1.0 / 24.0, -0.5, 1.0]);
    (sinc * cosine, (sinc * sinc * square).mul_add(-2.0, 1.0))
}
