use std::collections::BTreeMap;

use glam::Quat;

use super::*;
use crate::random::Random;

/// The surface of a square bar between two points.
fn bar(from: Vec3A, to: Vec3A, width: f32) -> Vec<[Vec3A; 3]> {
    let turn = Quat::from_rotation_arc(glam::Vec3::Z, (to - from).normalize().into());
    let corner = |bits: usize| {
        let across = Vec3A::new((bits & 1) as f32 - 0.5, (bits >> 1 & 1) as f32 - 0.5, 0.0);
        [from, to][bits >> 2] + turn * across * width
    };
    let quads = [
        [0, 2, 3, 1],
        [4, 5, 7, 6],
        [0, 1, 5, 4],
        [2, 6, 7, 3],
        [0, 4, 6, 2],
        [1, 3, 7, 5],
    ];
    let halves = quads.into_iter().flat_map(|[a, b, c, d]| [[a, b, c], [a, c, d]]);
    halves.map(|triangle| triangle.map(corner)).collect()
}

/// The number of pieces, where only a shared face joins two tetrahedra.
fn count_pieces(lattice: &Lattice) -> usize {
    let mut parents: Vec<usize> = (0..lattice.tetrahedra.len()).collect();
    let root = |parents: &[usize], mut index: usize| {
        while parents[index] != index {
            index = parents[index];
        }
        index
    };
    let mut owners = BTreeMap::new();
    for (index, &[a, b, c, d]) in lattice.tetrahedra.iter().enumerate() {
        for mut face in [[a, b, c], [a, b, d], [a, c, d], [b, c, d]] {
            face.sort_unstable();
            if let Some(other) = owners.insert(face, index) {
                let roots = [index, other].map(|member| root(&parents, member));
                parents[roots[0].max(roots[1])] = roots[0].min(roots[1]);
            }
        }
    }
    (0..parents.len()).filter(|&index| parents[index] == index).count()
}

#[test]
fn bars_of_any_width_that_touch_or_overlap_make_one_piece() {
    let mut random = Random::new(43);
    for round in 0..60 {
        let cell_size = random.log_between(0.03, 0.3) as f32;
        let mut triangles = Vec::new();
        let mut from = Vec3A::ZERO;
        for _ in 0..4 {
            let to = from + Vec3A::from([(); 3].map(|()| random.between(-0.4, 0.4) as f32));
            triangles.extend(bar(from, to, random.log_between(0.002, 0.2) as f32));
            from = from.lerp(to, [1.0, 0.5][random.below(2)]);
        }
        assert_eq!(count_pieces(&Lattice::fill(&triangles, cell_size)), 1, "round {round}");
    }
}

#[test]
fn cubes_that_meet_at_a_corner_are_joined_and_cubes_apart_are_not() {
    let cube = |centre: Vec3A| bar(centre - Vec3A::Z * 0.1, centre + Vec3A::Z * 0.1, 0.2);
    for cell_size in [0.02, 0.033, 0.05, 0.1] {
        let meeting = [cube(Vec3A::ZERO), cube(Vec3A::splat(0.2))].concat();
        assert_eq!(count_pieces(&Lattice::fill(&meeting, cell_size)), 1);
        let apart = [cube(Vec3A::ZERO), cube(Vec3A::X * (0.2 + 2.0 * cell_size))].concat();
        assert_eq!(count_pieces(&Lattice::fill(&apart, cell_size)), 2);
    }
}

#[test]
fn every_point_of_a_flat_model_is_embedded_where_it_is() {
    let mut random = Random::new(44);
    for round in 0..20 {
        let cell_size = random.log_between(0.05, 0.3) as f32;
        let point = |column: u8, row: u8| Vec3A::new(column.into(), row.into(), 0.0) / 32.0;
        let square = |(i, j): (u8, u8)| {
            let [a, b, c, d] = [point(i, j), point(i + 1, j), point(i + 1, j + 1), point(i, j + 1)];
            [[a, b, c], [a, c, d]]
        };
        let rows = 8 + random.below(24) as u8;
        let triangles: Vec<[Vec3A; 3]> = (0..32)
            .flat_map(|i| (0..rows).map(move |j| (i, j)))
            .flat_map(square)
            .collect();
        let lattice = Lattice::fill(&triangles, cell_size);
        let points = triangles.as_flattened();
        for (point, weights) in points.iter().zip(lattice.embed(points)) {
            let found: Vec3A = weights
                .iter()
                .map(|&(node, weight)| lattice.nodes[node as usize] * weight)
                .sum();
            assert!(
                !weights.is_empty() && found.distance(*point) < 1e-4,
                "{point} in round {round}"
            );
        }
    }
}
