//! Each of `kernels.rs` for one constraint, written plainly, and the test that the two agree.

use fearless_simd::{Level, Simd, dispatch};
use glam::{Mat2, Mat3A, Vec2, Vec3A};

use super::{
    batches::Bundle,
    fabric::hinge_normal,
    kernels::{self, Air, Faces},
    solid::edges,
};
use crate::{
    lanes::{LANES, Lanes},
    random::Random,
};

fn spring(places: &mut [Vec3A; 2], gives: [f32; 2], values: &mut [f32; 4], stiffnesses: Vec2) {
    let [rest, stretch, shear, multiplier] = values;
    let (direction, length) = (places[1] - places[0]).normalize_and_length();
    let compliance = (*stretch * stiffnesses.x + *shear * stiffnesses.y).recip();
    let change = -(length - *rest + compliance * *multiplier) / (gives[0] + gives[1] + compliance);
    *multiplier += change;
    places[0] -= direction * change * gives[0];
    places[1] += direction * change * gives[1];
}

fn hinge(places: &mut [Vec3A; 4], gives: [f32; 4], values: &mut [f32; 9], bend: f32) {
    let (weights, compliance, multiplier) = (
        &values[..4],
        (values[5] * bend).recip(),
        Vec3A::from_slice(&values[6..]),
    );
    let fold = (0..4).map(|i| (places[i] - places[0]) * weights[i]).sum::<Vec3A>() - hinge_normal(*places) * values[4];
    let give: f32 = (0..4).map(|i| gives[i] * weights[i] * weights[i]).sum();
    let change = -(fold + multiplier * compliance) / (give + compliance);
    (0..4).for_each(|i| places[i] += change * gives[i] * weights[i]);
    (multiplier + change).write_to_slice(&mut values[6..]);
}

fn tetrahedron(places: &mut [Vec3A; 4], gives: [f32; 4], values: &mut [f32; 12], softness: Vec2) {
    let (inverse, compliance, multipliers) = (
        Mat3A::from_cols_slice(values),
        softness * values[9],
        Vec2::from_slice(&values[10..]),
    );
    let strain = edges(*places) * inverse;
    let size = strain
        .to_cols_array()
        .iter()
        .map(|part| part * part)
        .sum::<f32>()
        .sqrt();
    let to_corners = |slope: Mat3A| {
        let Mat3A { x_axis, y_axis, z_axis } = slope * inverse.transpose();
        [-x_axis - y_axis - z_axis, x_axis, y_axis, z_axis]
    };
    let (shape, bulge) = (
        to_corners(strain / size),
        to_corners(strain.inverse().transpose() * strain.determinant()),
    );
    let weighted = |a: [Vec3A; 4], b: [Vec3A; 4]| (0..4).map(|i| a[i].dot(b[i]) * gives[i]).sum::<f32>();
    let shared = weighted(shape, bulge);
    let system = Mat2::from_cols_array(&[weighted(shape, shape), shared, shared, weighted(bulge, bulge)])
        + Mat2::from_diagonal(compliance);
    let errors = Vec2::new(size, strain.determinant() - 1.0 - softness.y / softness.x);
    let change = -(system.inverse() * (errors + compliance * multipliers));
    (0..4).for_each(|i| places[i] += (shape[i] * change.x + bulge[i] * change.y) * gives[i]);
    (multipliers + change).write_to_slice(&mut values[10..]);
}

/// The force on each corner.
fn air([a, b, c]: [Vec3A; 3], flow: Vec3A, air: Air) -> Vec3A {
    let ((normal, double_area), (along, speed)) =
        ((b - a).cross(c - a).normalize_and_length(), flow.normalize_and_length());
    let facing = along.dot(normal);
    let push = along * air.drag * (facing * facing + air.friction) + (normal - along * facing) * air.lift * facing;
    push * air.resistance * speed * speed * double_area
        / 6.0
        / (1.0 + air.resistance * speed * air.drag.max(air.lift) * air.yielding)
}

fn cloud(random: &mut Random, count: usize) -> Vec<Vec3A> {
    (0..count)
        .map(|_| Vec3A::from([(); 3].map(|()| random.between(-1.0, 1.0) as f32)))
        .collect()
}

fn compare<const N: usize, const V: usize>(
    tuned: impl Fn(&mut [Bundle<N, V>], &mut [Vec3A]),
    plain: impl Fn(&mut [Vec3A; N], [f32; N], &mut [f32; V]),
) {
    let mut random = Random::new(41);
    for _ in 0..20 {
        let before = cloud(&mut random, N * LANES);
        let mut lanes = || Lanes([(); LANES].map(|()| random.between(0.2, 1.0) as f32));
        let points = std::array::from_fn(|corner| std::array::from_fn(|lane| (corner + N * (lane * 3 % LANES)) as u32));
        let bundle = Bundle {
            points,
            gives: [(); N].map(|()| lanes()),
            values: [(); V].map(|()| lanes()),
        };
        let (mut after, mut solved) = (before.clone(), [bundle.clone()]);
        tuned(&mut solved, &mut after);
        for lane in 0..LANES {
            let (mut places, mut values) = (
                points.map(|own| before[own[lane] as usize]),
                bundle.values.map(|own| own.0[lane]),
            );
            plain(&mut places, bundle.gives.map(|own| own.0[lane]), &mut values);
            assert!((0..N).all(|corner| places[corner].abs_diff_eq(after[points[corner][lane] as usize], 1e-3)));
            assert!((0..V).all(|value| (values[value] - solved[0].values[value].0[lane]).abs() < 1e-3));
        }
    }
}

fn compare_all<S: Simd>(simd: S) {
    let pair = Vec2::new(3.0, 0.7);
    compare(
        |bundles, places| kernels::springs(simd, bundles, places, pair, 1.0),
        |a, b, c| spring(a, b, c, pair),
    );
    compare(
        |bundles, places| kernels::hinges(simd, bundles, places, 2.0, 1.0),
        |a, b, c| hinge(a, b, c, 2.0),
    );
    compare(
        |bundles, places| kernels::tetrahedra(simd, bundles, places, pair, 1.0),
        |a, b, c| tetrahedron(a, b, c, pair),
    );

    let mut random = Random::new(42);
    let (places, flows, mut forces) = (cloud(&mut random, 24), cloud(&mut random, 24), [Vec3A::ZERO; 24]);
    let faces = Faces {
        points: std::array::from_fn(|corner| std::array::from_fn(|lane| (3 * lane + corner) as u32)),
        largest: Lanes([9.0; LANES]),
    };
    let breeze = Air {
        drag: 1.2,
        lift: 0.7,
        friction: 0.02,
        resistance: 0.6,
        yielding: 0.3,
    };
    kernels::air(simd, &[faces], (&places, &flows), breeze, &mut forces);
    for (point, force) in forces.into_iter().enumerate() {
        let flow = flows.as_chunks::<3>().0[point / 3].iter().sum::<Vec3A>() / 3.0;
        assert!(force.abs_diff_eq(air(places.as_chunks().0[point / 3], flow, breeze), 1e-5));
    }
}

#[test]
fn tuned_kernels_agree_with_plain_ones() {
    for level in [Level::new(), Level::baseline()] {
        dispatch!(level, simd => compare_all(simd));
    }
}
