//! The projection of a solid's cells, eight at a time. `plain.rs` has its scalar form, and `solid.rs` the model.
//!
//! A cell's five tetrahedra are solved in turn between one gather and one scatter of its eight corners.

use fearless_simd::{f32x8, prelude::*};
use glam::{Mat3A, Vec2, Vec3, Vec3A};

use super::{batches::Bundle, kernels::combine, lattice::TETRAHEDRA};
use crate::lanes::{AosVec3, Lanes, SoaVec3};

/// A tetrahedron's values are the dot products of the shape gradients of its last three corners, as bb, cc, dd, bc, cd
/// and db, and then those that the constants below name.
pub const VALUES: usize = 9;
/// Of the matrix of rest edges. It is negative in a mirrored cell.
pub const INVERSE_DETERMINANT: usize = 6;
pub const DEVIATORIC_LAMBDA: usize = 7;
pub const HYDROSTATIC_LAMBDA: usize = 8;
pub const CELL_VALUES: usize = TETRAHEDRA.len() * VALUES;

pub type CellBundle = Bundle<8, CELL_VALUES>;

/// A tetrahedron's values, from the matrix of its rest edges.
pub fn values(rest_edges: Mat3A) -> [f32; VALUES] {
    let inverse = rest_edges.inverse();
    let [b, c, d] = [0, 1, 2].map(|corner| inverse.row(corner));
    let mut values = [0.0; VALUES];
    values[..INVERSE_DETERMINANT].copy_from_slice(&[b.dot(b), c.dot(c), d.dot(d), b.dot(c), c.dot(d), d.dot(b)]);
    values[INVERSE_DETERMINANT] = rest_edges.determinant().recip();
    values
}

/// `compliance` holds 1/μ in x and 1/λ′ in y, both divided by dt². `keep_lambda` is as in `kernels.rs`.
#[inline(always)]
pub fn solve<S: Simd>(
    simd: S,
    bundles: &mut [CellBundle],
    positions: &mut [Vec3A],
    compliance: Vec2,
    keep_lambda: f32,
) {
    let mut corners = [SoaVec3::splat(simd, Vec3::ZERO); 8];
    for bundle in bundles {
        for (corner, points) in corners.iter_mut().zip(&bundle.points) {
            *corner = AosVec3::gather(simd, positions, points).to_soa();
        }
        for (tetrahedron, values) in TETRAHEDRA.into_iter().zip(bundle.values.as_chunks_mut().0) {
            let [a, b, c, d] = tetrahedron;
            let edges = [
                corners[b] - corners[a],
                corners[c] - corners[a],
                corners[d] - corners[a],
            ];
            let all = &bundle.inverse_masses;
            let inverse_masses = [
                all[a].load(simd),
                all[b].load(simd),
                all[c].load(simd),
                all[d].load(simd),
            ];
            let [on_b, on_c, on_d] = impulses(simd, edges, inverse_masses, values, compliance, keep_lambda);
            corners[a] = corners[a].add_scaled(on_b + on_c + on_d, -inverse_masses[0]);
            corners[b] = corners[b].add_scaled(on_b, inverse_masses[1]);
            corners[c] = corners[c].add_scaled(on_c, inverse_masses[2]);
            corners[d] = corners[d].add_scaled(on_d, inverse_masses[3]);
        }
        for (corner, points) in corners.iter().zip(&bundle.points) {
            corner.to_aos().scatter(positions, points);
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

/// Projects the deviatoric constraint ‖F‖ and the hydrostatic constraint det F − 1 − μ/λ′ as one block. Returns the
/// impulses on the last three corners.
///
/// F itself is never formed. With shape gradients g, the gradients at a corner are F g and cof(F) g. The first is a
/// combination of the edges, the second is a cross product of two, and their dot product is det F · |g|².
#[inline(always)]
fn impulses<S: Simd>(
    simd: S,
    edges @ [ab, ac, ad]: [SoaVec3<S>; 3],
    inverse_masses @ [at_a, at_b, at_c, at_d]: [f32x8<S>; 4],
    values: &mut [Lanes; VALUES],
    compliance: Vec2,
    keep_lambda: f32,
) -> [SoaVec3<S>; 3] {
    let SoaVec3 { x: bb, y: cc, z: dd } = SoaVec3::load(simd, &values[..3]);
    let SoaVec3 { x: bc, y: cd, z: db } = SoaVec3::load(simd, &values[3..]);
    // The deviatoric constraint and its gradient are both scaled by ‖F‖, which saves a division.
    let deviatoric = [
        combine(edges, SoaVec3 { x: bb, y: bc, z: db }),
        combine(edges, SoaVec3 { x: bc, y: cc, z: cd }),
        combine(edges, SoaVec3 { x: db, y: cd, z: dd }),
    ];
    let norm_squared = (deviatoric[0].dot(ab) + deviatoric[1].dot(ac) + deviatoric[2].dot(ad)).max(1e-12);
    // The hydrostatic gradient is these times `scale`.
    let normals = [ac.cross(ad), ad.cross(ab), ab.cross(ac)];
    let scale = values[INVERSE_DETERMINANT].load(simd);
    let inverse_volume = scale.abs() * 6.0;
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
    [
        (deviatoric[0] * deviatoric_delta).add_scaled(normals[0], normal_delta),
        (deviatoric[1] * deviatoric_delta).add_scaled(normals[1], normal_delta),
        (deviatoric[2] * deviatoric_delta).add_scaled(normals[2], normal_delta),
    ]
}
