//! The constraints, eight at a time. `plain.rs` has each as it is written for one.
//!
//! Stiffnesses come multiplied by the square of the step. `memory` is 1 where a pass goes on from the multipliers of an
//! earlier one, and 0 in the first.

use fearless_simd::{f32x8, prelude::*};
use glam::{Vec2, Vec3A};

use super::batches::Bundle;
use crate::lanes::{Columns, Lanes, Rows};

/// Its length, its weights on the stretch and the shear stiffness, and its multiplier.
pub type Springs = Bundle<2, 4>;
/// The four weights, the fold at rest, its weight on the stiffness, and three for its multiplier.
pub type Hinges = Bundle<4, 9>;
/// The inverse of the matrix of its edges at rest, by columns, one over its volume, and two multipliers.
pub type Tetrahedra = Bundle<4, 12>;

#[inline(always)]
pub fn springs<S: Simd>(simd: S, bundles: &mut [Springs], positions: &mut [Vec3A], stiffness: Vec2, memory: f32) {
    for Bundle {
        points,
        gives,
        values: [rest, stretch, shear, multiplier],
    } in bundles
    {
        let (a, b) = (
            Rows::gather(simd, positions, &points[0]),
            Rows::gather(simd, positions, &points[1]),
        );
        let (span, give_a, give_b) = (b - a, gives[0].load(simd), gives[1].load(simd));
        let stiffness = stretch.load(simd).mul_add(stiffness.x, shear.load(simd) * stiffness.y);
        let (length, known) = (span.columns().length(), multiplier.load(simd) * memory);
        let pull =
            (length - rest.load(simd)).mul_add(stiffness, known) / ((give_a + give_b).mul_add(stiffness, 1.0) * length);
        *multiplier = Lanes::of(known - pull * length);
        a.moved(span, pull * give_a).scatter(positions, &points[0]);
        b.moved(span, -pull * give_b).scatter(positions, &points[1]);
    }
}

#[inline(always)]
fn gather_four<S: Simd>(simd: S, positions: &[Vec3A], [a, b, c, d]: &[[u32; 8]; 4]) -> [Rows<S>; 4] {
    [
        Rows::gather(simd, positions, a),
        Rows::gather(simd, positions, b),
        Rows::gather(simd, positions, c),
        Rows::gather(simd, positions, d),
    ]
}

#[inline(always)]
fn edges<S: Simd>([a, b, c, d]: [Rows<S>; 4]) -> [Columns<S>; 3] {
    [(b - a).columns(), (c - a).columns(), (d - a).columns()]
}

/// The sum of three vectors, each times its own number.
#[inline(always)]
fn blend<S: Simd>([a, b, c]: [Columns<S>; 3], by: Columns<S>) -> Columns<S> {
    (a * by.x).moved(b, by.y).moved(c, by.z)
}

#[inline(always)]
pub fn hinges<S: Simd>(simd: S, bundles: &mut [Hinges], positions: &mut [Vec3A], bend: f32, memory: f32) {
    for Bundle { points, gives, values } in bundles {
        let corners = gather_four(simd, positions, points);
        let arms @ [along, left, right] = edges(corners);
        let mut fold = blend(arms, Columns::load(simd, &values[1..4]));
        if values[4] != Lanes::default() {
            fold = fold.moved(
                along.cross(left - right).direction_and_length().0,
                -values[4].load(simd),
            );
        }
        let (stiffness, known) = (values[5].load(simd) * bend, Columns::load(simd, &values[6..]) * memory);
        let (mut give, mut moves) = (f32x8::splat(simd, 0.0), [f32x8::splat(simd, 0.0); 4]);
        for corner in 0..4 {
            moves[corner] = gives[corner].load(simd) * values[corner].load(simd);
            give = moves[corner].mul_add(values[corner].load(simd), give);
        }
        let change = known.moved(fold, stiffness) * -give.mul_add(stiffness, 1.0).recip();
        values[6..].copy_from_slice(&(known + change).stored());
        let change = change.rows();
        for corner in 0..4 {
            corners[corner]
                .moved(change, moves[corner])
                .scatter(positions, &points[corner]);
        }
    }
}

/// Each corner's slope, from a slope on the strain. `across` are the rows of the inverse edges.
#[inline(always)]
fn spread<S: Simd>(slope: [Columns<S>; 3], across: [Columns<S>; 3]) -> [Columns<S>; 4] {
    let (b, c, d) = (
        blend(slope, across[0]),
        blend(slope, across[1]),
        blend(slope, across[2]),
    );
    [(b + c + d) * -1.0, b, c, d]
}

/// `softness` is one over the stiffnesses to shear and to a change of volume.
#[inline(always)]
pub fn tetrahedra<S: Simd>(simd: S, bundles: &mut [Tetrahedra], positions: &mut [Vec3A], softness: Vec2, memory: f32) {
    for Bundle { points, gives, values } in bundles {
        let corners = gather_four(simd, positions, points);
        let (u, v, w) = (
            Columns::load(simd, values),
            Columns::load(simd, &values[3..]),
            Columns::load(simd, &values[6..]),
        );
        let edges = edges(corners);
        let strain @ [x, y, z] = [blend(edges, u), blend(edges, v), blend(edges, w)];
        let across = [
            Columns { x: u.x, y: v.x, z: w.x },
            Columns { x: u.y, y: v.y, z: w.y },
            Columns { x: u.z, y: v.z, z: w.z },
        ];
        let cofactors = [y.cross(z), z.cross(x), x.cross(y)];
        // The first constraint is the strain's size. It and its slope are both scaled by that size, which saves a division.
        let squared = (x.dot(x) + y.dot(y) + z.dot(z)).max(1e-12);
        let (shape, bulge) = (spread(strain, across), spread(cofactors, across));

        let (for_shape, for_bulge) = (
            values[9].load(simd) * softness.x * squared,
            values[9].load(simd) * softness.y,
        );
        let (mut own_shape, mut own_bulge, mut shared) = (for_shape, for_bulge, f32x8::splat(simd, 0.0));
        for corner in 0..4 {
            let give = gives[corner].load(simd);
            own_shape = shape[corner].dot(shape[corner]).mul_add(give, own_shape);
            own_bulge = bulge[corner].dot(bulge[corner]).mul_add(give, own_bulge);
            shared = shape[corner].dot(bulge[corner]).mul_add(give, shared);
        }
        let (size, known_shape, known_bulge) = (
            squared.sqrt(),
            values[10].load(simd) * memory,
            values[11].load(simd) * memory,
        );
        let shape_error = (values[9].load(simd) * softness.x * size).mul_add(known_shape, squared);
        let bulge_error = for_bulge.mul_add(known_bulge, x.dot(cofactors[0]) - (1.0 + softness.y / softness.x));
        let over = own_shape.mul_sub(own_bulge, shared * shared).recip();
        let on_shape = shared.mul_sub(bulge_error, own_bulge * shape_error) * over;
        let on_bulge = shared.mul_sub(shape_error, own_shape * bulge_error) * over;
        (values[10], values[11]) = (
            Lanes::of(on_shape.mul_add(size, known_shape)),
            Lanes::of(known_bulge + on_bulge),
        );
        for corner in 0..4 {
            let push = (shape[corner] * on_shape).moved(bulge[corner], on_bulge).rows();
            corners[corner]
                .moved(push, gives[corner].load(simd))
                .scatter(positions, &points[corner]);
        }
    }
}

/// Eight triangles, and twice the most area that each may show the air. Padding has none.
#[derive(Clone)]
pub struct Faces {
    pub points: [[u32; 8]; 3],
    pub largest: Lanes,
}

#[derive(Clone, Copy)]
pub struct Air {
    pub drag: f32,
    pub lift: f32,
    pub friction: f32,
    /// Half the air's density, on each side that it reaches.
    pub resistance: f32,
    /// The length of the slice over the sheet's density.
    pub yielding: f32,
}

/// Adds to `forces` drag along the flow and lift across it. With equal coefficients they add up to a pressure.
#[inline(always)]
pub fn air<S: Simd>(
    simd: S,
    faces: &[Faces],
    (positions, flows): (&[Vec3A], &[Vec3A]),
    air: Air,
    forces: &mut [Vec3A],
) {
    for Faces {
        points: points @ [a, b, c],
        largest,
    } in faces
    {
        let corner = Rows::gather(simd, positions, a);
        let (u, v) = (
            Rows::gather(simd, positions, b) - corner,
            Rows::gather(simd, positions, c) - corner,
        );
        let (normal, double_area) = u.columns().cross(v.columns()).direction_and_length();
        let flow = Rows::gather(simd, flows, a).columns()
            + Rows::gather(simd, flows, b).columns()
            + Rows::gather(simd, flows, c).columns();
        let (along, speed) = (flow * (1.0 / 3.0)).direction_and_length();
        let (facing, resistance) = (along.dot(normal), speed * air.resistance);
        let push = (normal * (facing * air.lift)).moved(
            along,
            (facing * facing).mul_add(air.drag - air.lift, air.drag * air.friction),
        );
        // Taken implicitly, so that the lightest sheet cannot overtake the wind.
        let size = resistance * speed * double_area.min(largest.load(simd))
            / resistance.mul_add(6.0 * air.drag.max(air.lift) * air.yielding, 6.0);
        for (lane, force) in (push * size).rows().to_array().into_iter().enumerate() {
            points.iter().for_each(|corner| forces[corner[lane] as usize] += force);
        }
    }
}
