//! The scalar form of each kernel in `kernels.rs` and `neo_hookean.rs`, and the test that the two forms agree.

use fearless_simd::{Level, Simd, dispatch};
use glam::{Mat2, Mat3A, Vec2, Vec3A};

use super::{
    batches::Bundle,
    bending::hinge_normal,
    kernels::{self, Air, BENDING_FACTOR, BENDING_LAMBDA, FaceBundle, Membrane, REST_CURVATURE},
    lattice::TETRAHEDRA,
    neo_hookean::{self, CELL_VALUES, DEVIATORIC_LAMBDA, INVERSE_DETERMINANT},
    solid::edges,
};
use crate::{
    lanes::{LANES, Lanes},
    random::Random,
};

fn distance(positions: &mut [Vec3A; 2], inverse_masses: [f32; 2], values: &mut [f32; 4], membrane: Membrane) {
    let [rest, stretch, shear, multiplier] = values;
    let (direction, length) = (positions[1] - positions[0]).normalize_and_length();
    let compliance = (*stretch * membrane.stretch + *shear * membrane.shear).recip();
    let mut delta_lambda =
        -(length - *rest + compliance * *multiplier) / (inverse_masses[0] + inverse_masses[1] + compliance);
    if *shear == 0.0 {
        let excess = length - *rest * membrane.max_stretch;
        delta_lambda = delta_lambda.min(-excess / (inverse_masses[0] + inverse_masses[1]));
    }
    *multiplier += delta_lambda;
    positions[0] -= direction * delta_lambda * inverse_masses[0];
    positions[1] += direction * delta_lambda * inverse_masses[1];
}

fn bending(positions: &mut [Vec3A; 4], inverse_masses: [f32; 4], values: &mut [f32; 9], bend: f32) {
    let weights = &values[..4];
    let compliance = (values[BENDING_FACTOR] * bend).recip();
    let multiplier = Vec3A::from_slice(&values[BENDING_LAMBDA..]);
    let curvature = (0..4)
        .map(|i| (positions[i] - positions[0]) * weights[i])
        .sum::<Vec3A>()
        - hinge_normal(*positions) * values[REST_CURVATURE];
    let inverse_mass_sum: f32 = (0..4).map(|i| inverse_masses[i] * weights[i] * weights[i]).sum();
    let delta_lambda =
        -(curvature + multiplier * compliance) / (inverse_mass_sum / 2.0 + compliance).max(inverse_mass_sum);
    for i in 0..4 {
        positions[i] += delta_lambda * inverse_masses[i] * weights[i];
    }
    (multiplier + delta_lambda).write_to_slice(&mut values[BENDING_LAMBDA..]);
}

/// One inverse of the matrix of rest edges that gives these values, by Cholesky's method. The others are rotations of it.
fn inverse_edges(&[bb, cc, dd, bc, cd, db, ..]: &[f32; 9]) -> Mat3A {
    let first = Vec3A::new(bb, bc, db) / bb.sqrt();
    let second = Vec3A::new(0.0, cc - first.y * first.y, cd - first.y * first.z);
    let second = second / second.y.sqrt();
    Mat3A::from_cols(
        first,
        second,
        Vec3A::Z * (dd - first.z * first.z - second.z * second.z).sqrt(),
    )
}

/// Random values for a cell must still describe tetrahedra. Some are mirrored.
fn make_cell(values: &mut [f32; CELL_VALUES]) {
    for values in values.as_chunks_mut().0 {
        let rest_edges = Mat3A::from_cols_array(values) * 0.3 + Mat3A::IDENTITY;
        let shape = neo_hookean::values(rest_edges * (values[0] - 0.6).signum());
        values[..DEVIATORIC_LAMBDA].copy_from_slice(&shape[..DEVIATORIC_LAMBDA]);
    }
}

fn cell(positions: &mut [Vec3A; 8], inverse_masses: [f32; 8], values: &mut [f32; CELL_VALUES], compliance: Vec2) {
    for (corners, values) in TETRAHEDRA.into_iter().zip(values.as_chunks_mut().0) {
        let mut moved = corners.map(|corner| positions[corner]);
        tetrahedron(
            &mut moved,
            corners.map(|corner| inverse_masses[corner]),
            values,
            compliance,
        );
        for (corner, position) in corners.into_iter().zip(moved) {
            positions[corner] = position;
        }
    }
}

fn tetrahedron(positions: &mut [Vec3A; 4], inverse_masses: [f32; 4], values: &mut [f32; 9], material_compliance: Vec2) {
    let inverse = inverse_edges(values) * values[INVERSE_DETERMINANT].signum();
    let compliance = material_compliance * 6.0 * values[INVERSE_DETERMINANT].abs();
    let multipliers = Vec2::from_slice(&values[DEVIATORIC_LAMBDA..]);
    let deformation = edges(*positions) * inverse;
    let norm = deformation
        .to_cols_array()
        .iter()
        .map(|part| part * part)
        .sum::<f32>()
        .sqrt();
    let to_corners = |gradient: Mat3A| {
        let Mat3A { x_axis, y_axis, z_axis } = gradient * inverse.transpose();
        [-x_axis - y_axis - z_axis, x_axis, y_axis, z_axis]
    };
    let deviatoric = to_corners(deformation / norm);
    let hydrostatic = to_corners(deformation.inverse().transpose() * deformation.determinant());
    let weighted = |a: [Vec3A; 4], b: [Vec3A; 4]| (0..4).map(|i| a[i].dot(b[i]) * inverse_masses[i]).sum::<f32>();
    let off_diagonal = weighted(deviatoric, hydrostatic);
    let system = Mat2::from_cols_array(&[
        weighted(deviatoric, deviatoric),
        off_diagonal,
        off_diagonal,
        weighted(hydrostatic, hydrostatic),
    ]) + Mat2::from_diagonal(compliance);
    let errors = Vec2::new(
        norm,
        deformation.determinant() - 1.0 - material_compliance.y / material_compliance.x,
    );
    let delta_lambda = -(system.inverse() * (errors + compliance * multipliers));
    for i in 0..4 {
        positions[i] += (deviatoric[i] * delta_lambda.x + hydrostatic[i] * delta_lambda.y) * inverse_masses[i];
    }
    (multipliers + delta_lambda).write_to_slice(&mut values[DEVIATORIC_LAMBDA..]);
}

/// The air's force on each corner of a triangle.
fn air([a, b, c]: [Vec3A; 3], flow: Vec3A, air: Air) -> Vec3A {
    let (normal, double_area) = (b - a).cross(c - a).normalize_and_length();
    let (along, speed) = flow.normalize_and_length();
    let cosine = along.dot(normal);
    let resistance = air.half_density * speed;
    let resistance = resistance / (1.0 + resistance * air.drag.max(air.lift) * air.time_over_density);
    let lift = (normal - along * cosine) * air.lift * cosine;
    let turning_drag = lift.length_squared() * resistance * air.time_over_density;
    let drag = along * (air.drag * (cosine * cosine + air.friction) + turning_drag);
    (drag + lift) * resistance * speed * double_area / 6.0
}

fn cloud(random: &mut Random, count: usize) -> Vec<Vec3A> {
    (0..count)
        .map(|_| Vec3A::from([(); 3].map(|()| random.between(-1.0, 1.0) as f32)))
        .collect()
}

fn compare<const N: usize, const V: usize>(
    tuned: impl Fn(&mut [Bundle<N, V>], &mut [Vec3A]),
    plain: impl Fn(&mut [Vec3A; N], [f32; N], &mut [f32; V]),
    make_valid: impl Fn(&mut [f32; V]),
) {
    let mut random = Random::new(41);
    for _ in 0..20 {
        let before = cloud(&mut random, N * LANES);
        let mut lanes = || Lanes([(); LANES].map(|()| random.between(0.2, 1.0) as f32));
        let points = std::array::from_fn(|corner| std::array::from_fn(|lane| (corner + N * (lane * 3 % LANES)) as u32));
        let mut bundle = Bundle {
            points,
            inverse_masses: [(); N].map(|()| lanes()),
            values: [(); V].map(|()| lanes()),
        };
        for lane in 0..LANES {
            let mut values = bundle.values.map(|lanes| lanes.0[lane]);
            make_valid(&mut values);
            for (lanes, value) in bundle.values.iter_mut().zip(values) {
                lanes.0[lane] = value;
            }
        }
        let mut after = before.clone();
        let mut solved = [bundle.clone()];
        tuned(&mut solved, &mut after);
        for lane in 0..LANES {
            let mut positions = points.map(|lanes| before[lanes[lane] as usize]);
            let mut values = bundle.values.map(|lanes| lanes.0[lane]);
            plain(
                &mut positions,
                bundle.inverse_masses.map(|lanes| lanes.0[lane]),
                &mut values,
            );
            assert!((0..N).all(|corner| positions[corner].abs_diff_eq(after[points[corner][lane] as usize], 1e-3)));
            assert!((0..V).all(|value| (values[value] - solved[0].values[value].0[lane]).abs() < 1e-3));
        }
    }
}

fn compare_all<S: Simd>(simd: S) {
    let pair = Vec2::new(3.0, 0.7);
    let membrane = Membrane {
        stretch: 3.0,
        shear: 0.7,
        max_stretch: 1.2,
    };
    compare(
        |bundles, positions| kernels::solve_distance(simd, bundles, positions, membrane, 1.0),
        |a, b, c| distance(a, b, c, membrane),
        // An edge carries either stretch or shear.
        |values| values[1 + usize::from(values[1] > values[2])] = 0.0,
    );
    compare(
        |bundles, positions| kernels::solve_bending(simd, bundles, positions, 2.0, 1.0),
        |a, b, c| bending(a, b, c, 2.0),
        |_| {},
    );
    compare(
        |bundles, positions| neo_hookean::solve(simd, bundles, positions, pair, 1.0),
        |a, b, c| cell(a, b, c, pair),
        make_cell,
    );

    let mut random = Random::new(42);
    let positions = cloud(&mut random, 24);
    let flows = cloud(&mut random, 24);
    let mut forces = [Vec3A::ZERO; 24];
    let faces = FaceBundle {
        points: std::array::from_fn(|corner| std::array::from_fn(|lane| (3 * lane + corner) as u32)),
        max_double_area: Lanes([9.0; LANES]),
    };
    let breeze = Air {
        drag: 1.2,
        lift: 0.7,
        friction: 0.02,
        half_density: 0.6,
        time_over_density: 0.3,
    };
    kernels::add_air_forces(simd, &[faces], (&positions, &flows), breeze, &mut forces);
    for (point, force) in forces.into_iter().enumerate() {
        let flow = flows.as_chunks::<3>().0[point / 3].iter().sum::<Vec3A>() / 3.0;
        assert!(force.abs_diff_eq(air(positions.as_chunks().0[point / 3], flow, breeze), 1e-5));
    }
}

#[test]
fn tuned_kernels_agree_with_plain_ones() {
    for level in [Level::new(), Level::baseline()] {
        dispatch!(level, simd => compare_all(simd));
    }
}
