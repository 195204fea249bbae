//! A cloth's constraint projections, eight at a time. `plain.rs` has the scalar form of each.
//!
//! Each follows Macklin, Müller and Chentanez (2016), "XPBD: Position-Based Simulation of Compliant Constrained
//! Dynamics": equation 18 gives the change Δλ of the Lagrange multiplier, and equation 17 the change of position.
//! Distance and bending multiply equation 18 through by the stiffness, so that a stiffness of zero needs no division.
//!
//! Stiffnesses come multiplied by dt², and compliances divided by it. `keep_lambda` is 0 in the first iteration of a
//! substep, which resets the multipliers, and 1 in the later ones.

use fearless_simd::{f32x8, prelude::*};
use glam::Vec3A;

use super::batches::Bundle;
use crate::lanes::{AosVec3, Lanes, SoaVec3};

/// The values are the rest length, the factors on the stretch and the shear stiffness, and the multiplier.
pub type DistanceBundle = Bundle<2, 4>;
/// The values are the four weights, and then those that the constants below name.
pub type BendingBundle = Bundle<4, 9>;
pub const REST_CURVATURE: usize = 4;
pub const BENDING_FACTOR: usize = 5;
/// The first of three, since the constraint is a vector.
pub const BENDING_LAMBDA: usize = 6;

/// A length that no edge reaches, or a ratio of lengths.
pub const UNLIMITED: f32 = 1e9;

/// A sheet's resistance to being pulled in its plane.
#[derive(Clone, Copy)]
pub struct Membrane {
    pub stretch: f32,
    pub shear: f32,
    /// The ratio to its rest length beyond which an edge is rigid, unless it is a diagonal. This is the strain limit of
    /// Provot (1995), "Deformation Constraints in a Mass-Spring Model to Describe Rigid Cloth Behavior".
    pub max_stretch: f32,
}

/// Updates the multiplier of a distance constraint. Returns −Δλ / length, so that the span need not be normalised.
#[inline(always)]
pub fn distance_factor<S: Simd, V: SimdFloat<S, Element = f32>>(
    length: V,
    [rest_length, max_length]: [V; 2],
    stiffness: V,
    inverse_mass_sum: V,
    lambda: &mut V,
) -> V {
    // The elastic and the rigid projection are put over one denominator, which saves a division.
    let inverse_mass_sum = inverse_mass_sum.max(1e-12);
    let softening = inverse_mass_sum.mul_add(stiffness, 1.0);
    let elastic = (length - rest_length).mul_add(stiffness, *lambda) * inverse_mass_sum;
    let rigid = (length - max_length) * softening;
    let factor = elastic.max(rigid) / (softening * inverse_mass_sum * length);
    *lambda -= factor * length;
    factor
}

/// Projects C = |b − a| − rest length.
#[inline(always)]
pub fn solve_distance<S: Simd>(
    simd: S,
    bundles: &mut [DistanceBundle],
    positions: &mut [Vec3A],
    membrane: Membrane,
    keep_lambda: f32,
) {
    for Bundle {
        points,
        inverse_masses,
        values: [rest_length, stretch, shear, multiplier],
    } in bundles
    {
        let a = AosVec3::gather(simd, positions, &points[0]);
        let b = AosVec3::gather(simd, positions, &points[1]);
        let span = b - a;
        let inverse_mass_a = inverse_masses[0].load(simd);
        let inverse_mass_b = inverse_masses[1].load(simd);
        let stiffness = stretch
            .load(simd)
            .mul_add(membrane.stretch, shear.load(simd) * membrane.shear);
        let length = span.to_soa().length();
        let mut lambda = multiplier.load(simd) * keep_lambda;
        let rest_length = rest_length.load(simd);
        let is_diagonal = shear.load(simd).simd_gt(0.0);
        let max_length = is_diagonal.select(f32x8::splat(simd, UNLIMITED), rest_length * membrane.max_stretch);
        let inverse_mass_sum = inverse_mass_a + inverse_mass_b;
        let factor = distance_factor(
            length,
            [rest_length, max_length],
            stiffness,
            inverse_mass_sum,
            &mut lambda,
        );
        *multiplier = Lanes::from_simd(lambda);
        a.add_scaled(span, factor * inverse_mass_a)
            .scatter(positions, &points[0]);
        b.add_scaled(span, -factor * inverse_mass_b)
            .scatter(positions, &points[1]);
    }
}

#[inline(always)]
fn gather_four<S: Simd>(simd: S, positions: &[Vec3A], [a, b, c, d]: &[[u32; 8]; 4]) -> [AosVec3<S>; 4] {
    [
        AosVec3::gather(simd, positions, a),
        AosVec3::gather(simd, positions, b),
        AosVec3::gather(simd, positions, c),
        AosVec3::gather(simd, positions, d),
    ]
}

#[inline(always)]
fn edges<S: Simd>([a, b, c, d]: [AosVec3<S>; 4]) -> [SoaVec3<S>; 3] {
    [(b - a).to_soa(), (c - a).to_soa(), (d - a).to_soa()]
}

/// The linear combination of three vectors.
#[inline(always)]
pub fn combine<S: Simd>([a, b, c]: [SoaVec3<S>; 3], factors: SoaVec3<S>) -> SoaVec3<S> {
    (a * factors.x).add_scaled(b, factors.y).add_scaled(c, factors.z)
}

/// Projects C = Σ wᵢ xᵢ − rest curvature · normal, a vector. The normal counts as constant in the gradient.
///
/// When the neighbours' corrections balance its own, a constraint meets half of them made, on average. That adds half of
/// its inverse mass to its compliance. The projection is over-relaxed by as much, though never past C = 0.
#[inline(always)]
pub fn solve_bending<S: Simd>(
    simd: S,
    bundles: &mut [BendingBundle],
    positions: &mut [Vec3A],
    bend: f32,
    keep_lambda: f32,
) {
    for Bundle {
        points,
        inverse_masses,
        values,
    } in bundles
    {
        let corners = gather_four(simd, positions, points);
        let arms @ [along, left, right] = edges(corners);
        let mut curvature = combine(arms, SoaVec3::load(simd, &values[1..4]));
        if values[REST_CURVATURE].load(simd).simd_ne(0.0).any_true() {
            let (normal, _) = along.cross(left - right).direction_and_length();
            curvature = curvature.add_scaled(normal, -values[REST_CURVATURE].load(simd));
        }
        let stiffness = values[BENDING_FACTOR].load(simd) * bend;
        let lambda = SoaVec3::load(simd, &values[BENDING_LAMBDA..]) * keep_lambda;
        let mut inverse_mass_sum = f32x8::splat(simd, 0.0);
        let mut weighted_gradients = [f32x8::splat(simd, 0.0); 4];
        for corner in 0..4 {
            weighted_gradients[corner] = inverse_masses[corner].load(simd) * values[corner].load(simd);
            inverse_mass_sum = weighted_gradients[corner].mul_add(values[corner].load(simd), inverse_mass_sum);
        }
        let ratio = inverse_mass_sum * stiffness;
        let delta_lambda = lambda.add_scaled(curvature, stiffness) * -ratio.mul_add(0.5, 1.0).max(ratio).recip();
        values[BENDING_LAMBDA..].copy_from_slice(&(lambda + delta_lambda).to_lanes());
        let delta_lambda = delta_lambda.to_aos();
        for corner in 0..4 {
            corners[corner]
                .add_scaled(delta_lambda, weighted_gradients[corner])
                .scatter(positions, &points[corner]);
        }
    }
}

/// Eight triangles, for the air's forces.
#[derive(Clone)]
pub struct FaceBundle {
    pub points: [[u32; 8]; 3],
    /// Twice the largest area that each may show the air. It is zero in the lanes that pad a bundle.
    pub max_double_area: Lanes,
}

#[derive(Clone, Copy)]
pub struct Air {
    pub drag: f32,
    pub lift: f32,
    pub friction: f32,
    /// Half the air's density. It is halved again for a closed sheet, which the air reaches on one side only.
    pub half_density: f32,
    /// The duration of the slice over the sheet's mass per area.
    pub time_over_density: f32,
}

/// Adds to `forces` drag along the flow and lift across it. With equal coefficients they add up to a normal pressure.
#[inline(always)]
pub fn add_air_forces<S: Simd>(
    simd: S,
    faces: &[FaceBundle],
    (positions, flows): (&[Vec3A], &[Vec3A]),
    air: Air,
    forces: &mut [Vec3A],
) {
    for FaceBundle {
        points: points @ [a, b, c],
        max_double_area,
    } in faces
    {
        let corner = AosVec3::gather(simd, positions, a);
        let u = AosVec3::gather(simd, positions, b) - corner;
        let v = AosVec3::gather(simd, positions, c) - corner;
        let (normal, double_area) = u.to_soa().cross(v.to_soa()).direction_and_length();
        let flow = AosVec3::gather(simd, flows, a).to_soa()
            + AosVec3::gather(simd, flows, b).to_soa()
            + AosVec3::gather(simd, flows, c).to_soa();
        let (along, speed) = (flow * (1.0 / 3.0)).direction_and_length();
        let cosine = along.dot(normal);
        let resistance = speed * air.half_density;
        // The force is taken implicitly, so that the lightest sheet cannot overtake the wind.
        let resistance = resistance / resistance.mul_add(air.drag.max(air.lift) * air.time_over_density, 1.0);
        // Lift only turns the flow. Taken in one step it would also speed it up, which this drag takes back.
        let squared = cosine * cosine;
        let turning_drag = resistance * (squared - squared * squared) * (air.lift * air.lift * air.time_over_density);
        let along_flow = squared.mul_add(air.drag - air.lift, air.drag * air.friction) + turning_drag;
        let coefficients = (normal * (cosine * air.lift)).add_scaled(along, along_flow);
        let magnitude = resistance * speed * double_area.min(max_double_area.load(simd)) * (1.0 / 6.0);
        for (lane, force) in (coefficients * magnitude).to_aos().to_array().into_iter().enumerate() {
            for corner in points {
                forces[corner[lane] as usize] += force;
            }
        }
    }
}
