//! The constraint projections, eight at a time. `plain.rs` has the scalar form of each.
//!
//! Each follows Macklin, Müller and Chentanez (2016), "XPBD: Position-Based Simulation of Compliant Constrained
//! Dynamics": equation 18 gives the change Δλ of the Lagrange multiplier, and equation 17 the change of position.
//! Distance and bending multiply equation 18 through by the stiffness, so that a stiffness of zero needs no division.
//!
//! Stiffnesses come multiplied by dt², and compliances divided by it. `keep_lambda` is 0 in the first iteration of a
//! substep, which resets the multipliers, and 1 in the later ones.

use fearless_simd::{f32x8, prelude::*};
use glam::{Vec2, Vec3, Vec3A};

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
/// The values are the dot products of the shape gradients of the last three corners, as bb, cc, dd, bc, cd and db, and
/// then those that the constants below name.
pub type NeoHookeanBundle = Bundle<4, 9>;
pub const INVERSE_VOLUME: usize = 6;
pub const DEVIATORIC_LAMBDA: usize = 7;
pub const HYDROSTATIC_LAMBDA: usize = 8;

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
fn combine<S: Simd>([a, b, c]: [SoaVec3<S>; 3], factors: SoaVec3<S>) -> SoaVec3<S> {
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

/// The weighted sum over a tetrahedron's corners of a constraint's squared gradient. It is given at the last three.
#[inline(always)]
fn inverse_mass_along<S: Simd>([b, c, d]: [SoaVec3<S>; 3], inverse_masses: [f32x8<S>; 4]) -> f32x8<S> {
    let a = b + c + d;
    a.dot(a).mul_add(inverse_masses[0], b.dot(b) * inverse_masses[1])
        + c.dot(c).mul_add(inverse_masses[2], d.dot(d) * inverse_masses[3])
}

/// Projects the deviatoric constraint ‖F‖ and the hydrostatic constraint det F − 1 − μ/λ′ as one block. `compliance`
/// holds 1/μ in x and 1/λ′ in y. `solid.rs` gives the model and its sources.
///
/// F itself is never formed. With shape gradients g, the gradients at a corner are F g and cof(F) g. The first is a
/// combination of the edges, the second is a cross product of two, and their dot product is det F · |g|².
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
        let edges @ [ab, ac, ad] = edges(corners);
        let SoaVec3 { x: bb, y: cc, z: dd } = SoaVec3::load(simd, values);
        let SoaVec3 { x: bc, y: cd, z: db } = SoaVec3::load(simd, &values[3..]);
        let [at_a, at_b, at_c, at_d] = &*inverse_masses;
        let inverse_masses @ [at_a, at_b, at_c, at_d] =
            [at_a.load(simd), at_b.load(simd), at_c.load(simd), at_d.load(simd)];
        // The deviatoric constraint and its gradient are both scaled by ‖F‖, which saves a division.
        let deviatoric = [
            combine(edges, SoaVec3 { x: bb, y: bc, z: db }),
            combine(edges, SoaVec3 { x: bc, y: cc, z: cd }),
            combine(edges, SoaVec3 { x: db, y: cd, z: dd }),
        ];
        let norm_squared = (deviatoric[0].dot(ab) + deviatoric[1].dot(ac) + deviatoric[2].dot(ad)).max(1e-12);
        // The hydrostatic gradient is these times `scale`.
        let normals = [ac.cross(ad), ad.cross(ab), ab.cross(ac)];
        let inverse_volume = values[INVERSE_VOLUME].load(simd);
        let scale = inverse_volume * (1.0 / 6.0);
        let determinant = normals[0].dot(ab) * scale;

        let deviatoric_compliance = inverse_volume * compliance.x;
        let hydrostatic_compliance = inverse_volume * compliance.y;
        let deviatoric_diagonal =
            deviatoric_compliance.mul_add(norm_squared, inverse_mass_along(deviatoric, inverse_masses));
        let hydrostatic_diagonal =
            (inverse_mass_along(normals, inverse_masses) * scale).mul_add(scale, hydrostatic_compliance);
        let aa = (bc + cd + db).mul_add(2.0, bb + cc + dd);
        let off_diagonal = determinant * aa.mul_add(at_a, bb.mul_add(at_b, cc.mul_add(at_c, dd * at_d)));

        let norm = norm_squared.sqrt();
        let deviatoric_lambda = values[DEVIATORIC_LAMBDA].load(simd) * keep_lambda;
        let hydrostatic_lambda = values[HYDROSTATIC_LAMBDA].load(simd) * keep_lambda;
        let deviatoric_error = (deviatoric_compliance * norm).mul_add(deviatoric_lambda, norm_squared);
        let volume_error = determinant - (1.0 + compliance.y / compliance.x);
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
        let normal_delta = hydrostatic_delta * scale;
        let mut reaction = SoaVec3::splat(simd, Vec3::ZERO);
        for corner in 1..4 {
            let impulse = (deviatoric[corner - 1] * deviatoric_delta).add_scaled(normals[corner - 1], normal_delta);
            reaction = reaction - impulse;
            (corners[corner] + (impulse * inverse_masses[corner]).to_aos()).scatter(positions, &points[corner]);
        }
        (corners[0] + (reaction * at_a).to_aos()).scatter(positions, &points[0]);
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
