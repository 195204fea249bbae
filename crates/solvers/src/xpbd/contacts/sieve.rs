//! The test of whether parts may touch before the horizon, for eight pairs at a time.
//!
//! `Pairing::nearest` and `Pairing::may_meet` are the plain forms.

use fearless_simd::{f32x8, prelude::*};
use glam::{Vec3A, Vec4};

use super::{
    forecast::Paths,
    proximity::{Nearest, Pairing},
};
use crate::lanes::{AosVec3, LANES, Lanes, SoaVec3};

/// Parts of one surface that keep this fraction of their distance at rest lie nearly flat, and only a sharp fold could
/// bring them together. They are left to a later search, whatever the tolerances.
const FLAT: f32 = 0.7;

/// The four points of each of eight pairs.
pub type Batch = [[u32; LANES]; 4];

/// What the pairs of a batch have in common.
#[derive(Clone, Copy)]
pub struct Sieve<'a> {
    pub sides: [&'a Paths; 2],
    pub thickness: f32,
    /// The positions at rest, if both sides are one body.
    pub rest: Option<&'a [Vec3A]>,
}

/// How the pairs of a batch lie at the start.
pub struct Sifted {
    /// A bit for each pair that may touch.
    pub kept: u8,
    weights: [Lanes; 3],
    offsets: [Lanes; 3],
    distances: Lanes,
    /// Between the nearest places, at rest.
    pub rest_distances: Lanes,
}

impl Sifted {
    #[inline]
    pub fn nearest(&self, lane: usize) -> Nearest {
        let [b, c, d] = [0, 1, 2].map(|index| self.weights[index].0[lane]);
        Nearest {
            weights: Vec4::new(-b - c - d, b, c, d),
            offset: [0, 1, 2].map(|axis| self.offsets[axis].0[lane]).into(),
            distance: self.distances.0[lane],
        }
    }
}

#[inline(always)]
fn fraction<S: Simd>(value: f32x8<S>) -> f32x8<S> {
    value.max(0.0).min(1.0)
}

/// The weights of a triangle's corners at its point that is nearest to the origin.
#[inline(always)]
fn nearest_on_triangle<S: Simd>(simd: S, corners: [SoaVec3<S>; 3]) -> [f32x8<S>; 3] {
    let zero = f32x8::splat(simd, 0.0);
    let mut weights = [zero; 3];
    let mut least = f32x8::splat(simd, f32::MAX);
    for first in 0..3 {
        let second = (first + 1) % 3;
        let third = (first + 2) % 3;
        let side = corners[second] - corners[first];
        let along = fraction(-corners[first].dot(side) / side.dot(side).max(1e-30));
        let place = corners[first].add_scaled(side, along);
        let is_nearer = place.dot(place).simd_lt(least);
        least = least.min(place.dot(place));
        weights[first] = is_nearer.select(-along + 1.0, weights[first]);
        weights[second] = is_nearer.select(along, weights[second]);
        weights[third] = is_nearer.select(zero, weights[third]);
    }
    let [a, b, c] = corners;
    let normal = (b - a).cross(c - a);
    let areas = [b.cross(c).dot(normal), c.cross(a).dot(normal), a.cross(b).dot(normal)];
    let total = areas[0] + areas[1] + areas[2];
    let is_inside = areas[0].min(areas[1]).min(areas[2]).simd_ge(0.0) & total.simd_gt(1e-30);
    let scale = total.recip();
    for (weight, area) in weights.iter_mut().zip(areas) {
        *weight = is_inside.select(area * scale, *weight);
    }
    weights
}

/// How far along each of two segments they come nearest. The first starts at the origin.
#[inline(always)]
fn nearest_on_edges<S: Simd>(simd: S, [first, start, end]: [SoaVec3<S>; 3]) -> [f32x8<S>; 2] {
    let second = end - start;
    let first_squared = first.dot(first).max(1e-30);
    let second_squared = second.dot(second).max(1e-30);
    let overlap = first.dot(second);
    let determinant = first_squared * second_squared - overlap * overlap;
    let is_parallel = determinant.simd_le(first_squared * second_squared * 1e-6);
    let on_lines = (second_squared * first.dot(start) - overlap * second.dot(start)) / determinant;
    let on_lines = is_parallel.select(f32x8::splat(simd, 0.5), fraction(on_lines));
    let on_second = fraction((overlap * on_lines - second.dot(start)) / second_squared);
    [
        fraction((overlap * on_second + first.dot(start)) / first_squared),
        on_second,
    ]
}

#[inline(always)]
fn weighted_sum<S: Simd>(weights: [f32x8<S>; 3], [b, c, d]: [SoaVec3<S>; 3]) -> SoaVec3<S> {
    (b * weights[0]).add_scaled(c, weights[1]).add_scaled(d, weights[2])
}

impl Sieve<'_> {
    #[inline(always)]
    pub fn sift<S: Simd>(self, simd: S, pairing: Pairing, batch: &Batch) -> Sifted {
        let is_edges = pairing == Pairing::EdgeEdge;
        let (a, a_tolerance) = self.sides[0].gather(simd, &batch[0]);
        let (b, b_tolerance) = self.sides[usize::from(!is_edges)].gather(simd, &batch[1]);
        let (c, c_tolerance) = self.sides[1].gather(simd, &batch[2]);
        let (d, d_tolerance) = self.sides[1].gather(simd, &batch[3]);
        let starts = [b[0] - a[0], c[0] - a[0], d[0] - a[0]];
        let weights = if is_edges {
            let [first, second] = nearest_on_edges(simd, starts);
            [first, second - 1.0, -second]
        } else {
            let [b, c, d] = nearest_on_triangle(simd, starts);
            [-b, -c, -d]
        };
        let offset = weighted_sum(weights, starts);
        let distance = offset.length();
        // The slab between the parts at the horizon, times the distance.
        let near_side = (b[1] - a[1]).dot(offset);
        let far_side = (c[1] - a[1]).dot(offset).max((d[1] - a[1]).dot(offset));
        let gap = if is_edges {
            near_side.min(0.0) - far_side
        } else {
            -near_side.max(far_side)
        };
        let tolerance = if is_edges {
            a_tolerance.max(b_tolerance) + c_tolerance.max(d_tolerance)
        } else {
            a_tolerance + b_tolerance.max(c_tolerance).max(d_tolerance)
        };
        let mut reach = tolerance + self.thickness;
        let mut rest_distances = Lanes::default();
        if let Some(rest) = self.rest {
            let origin = AosVec3::gather(simd, rest, &batch[0]);
            let at_rest = [
                (AosVec3::gather(simd, rest, &batch[1]) - origin).to_soa(),
                (AosVec3::gather(simd, rest, &batch[2]) - origin).to_soa(),
                (AosVec3::gather(simd, rest, &batch[3]) - origin).to_soa(),
            ];
            let rest_distance = weighted_sum(weights, at_rest).length();
            reach = reach.min(rest_distance * FLAT);
            rest_distances = Lanes::from_simd(rest_distance);
        }
        Sifted {
            kept: (distance.simd_lt(reach) | gap.simd_lt(reach * distance)).to_bitmask() as u8,
            weights: [
                Lanes::from_simd(weights[0]),
                Lanes::from_simd(weights[1]),
                Lanes::from_simd(weights[2]),
            ],
            offsets: offset.to_lanes(),
            distances: Lanes::from_simd(distance),
            rest_distances,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{lanes::with_simd, random::Random};

    #[test]
    fn it_agrees_with_the_plain_form() {
        let mut random = Random::new(24);
        let batch: Batch = std::array::from_fn(|corner| std::array::from_fn(|lane| (4 * lane + corner) as u32));
        for pairing in [Pairing::PointTriangle, Pairing::EdgeEdge].repeat(100) {
            let mut point = || Vec3A::from([(); 3].map(|()| random.between(-1.0, 1.0) as f32));
            let mut paths = Paths::default();
            for _ in 0..4 * LANES {
                let start = point();
                paths.starts.push(start);
                paths.ends.push(start + 0.3 * point());
                paths.tolerances.push(0.1 * point().x.abs());
            }
            let sieve = Sieve {
                sides: [&paths; 2],
                thickness: 0.1,
                rest: None,
            };
            let sifted = with_simd!(simd => sieve.sift(simd, pairing, &batch));
            for lane in 0..LANES {
                let four = batch.map(|points| paths.get(points[lane]));
                let plain = pairing.nearest(&four.map(|path| path.start));
                assert!(sifted.nearest(lane).offset.distance(plain.offset) < 1e-3);
                assert_eq!(sifted.kept >> lane & 1 == 1, pairing.may_meet(four, 0.1).is_some());
            }
        }
    }
}
