//! The constraint projections, eight at a time. `plain.rs` has the scalar form of each.
//!
//! Each follows Macklin, Müller and Chentanez (2016), "XPBD: Position-Based Simulation of Compliant Constrained
//! Dynamics": equation 18 gives the change Δλ of the Lagrange multiplier, and equation 17 the change of position.
//! Distance and bending multiply equation 18 through by the stiffness, so that a stiffness of zero needs no division.
//!
//! Stiffnesses come multiplied by dt², and compliances divided by it. `keep_lambda` is 0 in the first iteration of a
//! substep, which resets the multipliers, and 1 in the later ones.

use fearless_simd::{f32x8, prelude::*};
use glam::{Vec2, Vec3A};

use super::batches::Bundle;
use crate::lanes::{AosVec3, Lanes, SoaVec3};

/// The values are the rest length, the factors on the stretch and the shear stiffness, and the multiplier.
pub type DistanceBundle = Bundle<2, 4>;
/// The values are the four cotangent weights, and then those that the constants below name.
pub type BendingBundle = Bundle<4, 9>;
pub const REST_CURVATURE: usize = 4;
pub const BENDING_FACTOR: usize = 5;
/// The first of three, since the constraint is a vector.
pub const BENDING_LAMBDA: usize = 6;
/// The values are the inverse of the matrix of rest edges, by columns, and then those that the constants below name.
pub type NeoHookeanBundle = Bundle<4, 12>;
pub const INVERSE_VOLUME: usize = 9;
pub const DEVIATORIC_LAMBDA: usize = 10;
pub const HYDROSTATIC_LAMBDA: usize = 11;

/// Projects C = |b − a| − rest length. `stiffness` holds the stretch stiffness in x and the shear stiffness in y.
#[inline(always)]
pub fn solve_distance<S: Simd>(
    simd: S,
    bundles: &mut [DistanceBundle],
    positions: &mut [Vec3A],
    stiffness: Vec2,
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
        let stiffness = stretch.load(simd).mul_add(stiffness.x, shear.load(simd) * stiffness.y);
        let length = span.to_soa().length();
        let lambda = multiplier.load(simd) * keep_lambda;
        let error = length - rest_length.load(simd);
        let denominator = (inverse_mass_a + inverse_mass_b).mul_add(stiffness, 1.0);
        // This is −Δλ / length, so that `span` need not be normalised.
        let factor = error.mul_add(stiffness, lambda) / (denominator * length);
        *multiplier = Lanes::from_simd(lambda - factor * length);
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
fn combine<S: Simd>([a, b, c]: [SoaVec3<S>; 3], factors: SoaVec3<S>) -> SoaVec3<S> {
    (a * factors.x).add_scaled(b, factors.y).add_scaled(c, factors.z)
}

/// Projects C = Σ wᵢ xᵢ − rest curvature · normal, a vector. The normal counts as constant in the gradient.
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
        if values[REST_CURVATURE] != Lanes::default() {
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
        let delta_lambda = lambda.add_scaled(curvature, stiffness) * -inverse_mass_sum.mul_add(stiffness, 1.0).recip();
        values[BENDING_LAMBDA..].copy_from_slice(&(lambda + delta_lambda).to_lanes());
        let delta_lambda = delta_lambda.to_aos();
        for corner in 0..4 {
            corners[corner]
                .add_scaled(delta_lambda, weighted_gradients[corner])
                .scatter(positions, &points[corner]);
        }
    }
}

/// The gradient of a constraint at each corner, from its gradient with respect to the deformation F. `inverse_rows` are
/// the rows of the inverse of the matrix of rest edges.
#[inline(always)]
fn corner_gradients<S: Simd>(gradient: [SoaVec3<S>; 3], inverse_rows: [SoaVec3<S>; 3]) -> [SoaVec3<S>; 4] {
    let b = combine(gradient, inverse_rows[0]);
    let c = combine(gradient, inverse_rows[1]);
    let d = combine(gradient, inverse_rows[2]);
    [(b + c + d) * -1.0, b, c, d]
}

/// Projects the deviatoric constraint ‖F‖ and the hydrostatic constraint det F − 1 − μ/λ′ as one block. `compliance`
/// holds 1/μ in x and 1/λ′ in y. `solid.rs` gives the model and its sources.
#[inline(always)]
pub fn solve_neo_hookean<S: Simd>(
    simd: S,
    bundles: &mut [NeoHookeanBundle],
    positions: &mut [Vec3A],
    compliance: Vec2,
    keep_lambda: f32,
) {
    for Bundle {
        points,
        inverse_masses,
        values,
    } in bundles
    {
        let corners = gather_four(simd, positions, points);
        let u = SoaVec3::load(simd, values);
        let v = SoaVec3::load(simd, &values[3..]);
        let w = SoaVec3::load(simd, &values[6..]);
        let edges = edges(corners);
        let deformation @ [x, y, z] = [combine(edges, u), combine(edges, v), combine(edges, w)];
        let inverse_rows = [
            SoaVec3 { x: u.x, y: v.x, z: w.x },
            SoaVec3 { x: u.y, y: v.y, z: w.y },
            SoaVec3 { x: u.z, y: v.z, z: w.z },
        ];
        let cofactors = [y.cross(z), z.cross(x), x.cross(y)];
        // The deviatoric constraint and its gradient are both scaled by ‖F‖, which saves a division.
        let norm_squared = (x.dot(x) + y.dot(y) + z.dot(z)).max(1e-12);
        let deviatoric = corner_gradients(deformation, inverse_rows);
        let hydrostatic = corner_gradients(cofactors, inverse_rows);

        let inverse_volume = values[INVERSE_VOLUME].load(simd);
        let hydrostatic_compliance = inverse_volume * compliance.y;
        let mut deviatoric_diagonal = inverse_volume * compliance.x * norm_squared;
        let mut hydrostatic_diagonal = hydrostatic_compliance;
        let mut off_diagonal = f32x8::splat(simd, 0.0);
        for corner in 0..4 {
            let inverse_mass = inverse_masses[corner].load(simd);
            deviatoric_diagonal = deviatoric[corner]
                .dot(deviatoric[corner])
                .mul_add(inverse_mass, deviatoric_diagonal);
            hydrostatic_diagonal = hydrostatic[corner]
                .dot(hydrostatic[corner])
                .mul_add(inverse_mass, hydrostatic_diagonal);
            off_diagonal = deviatoric[corner]
                .dot(hydrostatic[corner])
                .mul_add(inverse_mass, off_diagonal);
        }

        let norm = norm_squared.sqrt();
        let deviatoric_lambda = values[DEVIATORIC_LAMBDA].load(simd) * keep_lambda;
        let hydrostatic_lambda = values[HYDROSTATIC_LAMBDA].load(simd) * keep_lambda;
        let deviatoric_error = (inverse_volume * compliance.x * norm).mul_add(deviatoric_lambda, norm_squared);
        let volume_error = x.dot(cofactors[0]) - (1.0 + compliance.y / compliance.x);
        let hydrostatic_error = hydrostatic_compliance.mul_add(hydrostatic_lambda, volume_error);

        // The 2 × 2 system for both changes of multiplier, by Cramer's rule.
        let inverse_determinant = deviatoric_diagonal
            .mul_sub(hydrostatic_diagonal, off_diagonal * off_diagonal)
            .recip();
        let deviatoric_delta =
            off_diagonal.mul_sub(hydrostatic_error, hydrostatic_diagonal * deviatoric_error) * inverse_determinant;
        let hydrostatic_delta =
            off_diagonal.mul_sub(deviatoric_error, deviatoric_diagonal * hydrostatic_error) * inverse_determinant;
        values[DEVIATORIC_LAMBDA] = Lanes::from_simd(deviatoric_delta.mul_add(norm, deviatoric_lambda));
        values[HYDROSTATIC_LAMBDA] = Lanes::from_simd(hydrostatic_lambda + hydrostatic_delta);
        for corner in 0..4 {
            let impulse = (deviatoric[corner] * deviatoric_delta)
                .add_scaled(hydrostatic[corner], hydrostatic_delta)
                .to_aos();
            corners[corner]
                .add_scaled(impulse, inverse_masses[corner].load(simd))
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
        let coefficients = (normal * (cosine * air.lift)).add_scaled(
            along,
            (cosine * cosine).mul_add(air.drag - air.lift, air.drag * air.friction),
        );
        // The force is taken implicitly, so that the lightest sheet cannot overtake the wind.
        let magnitude = resistance * speed * double_area.min(max_double_area.load(simd))
            / resistance.mul_add(6.0 * air.drag.max(air.lift) * air.time_over_density, 6.0);
        for (lane, force) in (coefficients * magnitude).to_aos().to_array().into_iter().enumerate() {
            for corner in points {
                forces[corner[lane] as usize] += force;
            }
        }
    }
}
