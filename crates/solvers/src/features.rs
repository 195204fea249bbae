//! The corners and edges of obstacles, which can reach a surface between its points.

use std::f32::consts::TAU;

use glam::{Vec3, Vec3A};

use crate::{
    box_tree::{Aabb, BoxTree, sort_spatially},
    obstacle::{ObstacleShape, Pose},
};

/// The number of features in a leaf of the tree.
const LEAF_WIDTH: usize = 4;
/// The number of straight edges that stand for a cylinder's rim. They lie within 0.5% of its radius.
const RIM_EDGES: u8 = 32;
/// An edge is flat, and no feature, if its two faces meet within about this many radians of a plane.
const FLAT_ANGLE: f32 = 0.005;

/// An edge of a shape or, if its ends are equal, a corner.
#[derive(Clone, Copy, Debug)]
pub struct Feature {
    pub ends: [Vec3; 2],
    /// How far the shape reaches round it, as a capsule does round its axis.
    pub radius: f32,
    /// The unit direction in which it juts out, or zero if it has none.
    pub outward: Vec3,
}

impl Feature {
    fn sharp(ends: [Vec3; 2], outward: Vec3) -> Self {
        Self {
            ends,
            radius: 0.0,
            outward: outward.normalize_or_zero(),
        }
    }

    pub fn is_corner(&self) -> bool {
        self.ends[0] == self.ends[1]
    }

    pub fn placed(self, pose: Pose) -> Self {
        Self {
            ends: self.ends.map(|end| pose.to_world(end)),
            radius: self.radius,
            outward: pose.rotation * self.outward,
        }
    }

    fn bounds(&self) -> Aabb {
        Aabb::of(self.ends.map(Vec3A::from)).grown(self.radius)
    }
}

impl ObstacleShape {
    /// Visits at least those features that come within `reach` of `centre`, in the shape's frame.
    pub fn for_each_feature(&self, centre: Vec3, reach: f32, visit: &mut dyn FnMut(Feature)) {
        match *self {
            Self::Capsule { half_length, radius } => {
                let top = Vec3::Y * half_length;
                let count = if half_length > 0.0 { 3 } else { 1 };
                for &ends in &[[top, top], [-top, -top], [-top, top]][..count] {
                    let outward = Vec3::ZERO;
                    visit(Feature { ends, radius, outward });
                }
            }
            Self::Box { half } => {
                let region = Aabb::around(centre.into(), reach);
                let mut offer = |ends: [Vec3; 2], outward: Vec3| {
                    if Aabb::of(ends.map(Vec3A::from)).overlaps(&region) {
                        visit(Feature::sharp(ends, outward));
                    }
                };
                for corner in 0..8 {
                    let signs = Vec3::from([1, 2, 4].map(|bit| if corner & bit == 0 { -1.0 } else { 1.0 }));
                    offer([half * signs; 2], signs);
                    for axis in Vec3::AXES.into_iter().filter(|axis| axis.dot(signs) < 0.0) {
                        offer([half * signs, half * (signs + 2.0 * axis)], signs + axis);
                    }
                }
            }
            Self::Plane => {}
            Self::Other(ref solid, _) => solid.for_each_feature(centre, reach, visit),
        }
    }
}

/// A shape's features, in a tree.
pub struct Features {
    all: Vec<Feature>,
    tree: BoxTree,
}

impl Features {
    pub fn new(mut all: Vec<Feature>) -> Self {
        sort_spatially(&mut all, LEAF_WIDTH, &|feature| feature.bounds().centre());
        let mut tree = BoxTree::default();
        let leaves = tree.reset(all.len().div_ceil(LEAF_WIDTH));
        for (leaf, members) in leaves.iter_mut().zip(all.chunks(LEAF_WIDTH)) {
            *leaf = members.iter().map(Feature::bounds).fold(Aabb::EMPTY, Aabb::union);
        }
        tree.refit();
        Self { all, tree }
    }

    /// Of a cylinder along y.
    pub fn of_cylinder(radius: f32, half_length: f32) -> Self {
        let mut all = Vec::new();
        let is_long = half_length > 2.0 * radius;
        if is_long {
            let half_length = half_length - radius;
            let core = ObstacleShape::Capsule { half_length, radius };
            core.for_each_feature(Vec3::ZERO, f32::MAX, &mut |feature| all.push(feature));
        }
        let spoke = |index: u8| {
            let (sin, cos) = (TAU * f32::from(index) / f32::from(RIM_EDGES)).sin_cos();
            Vec3::new(cos, 0.0, sin)
        };
        for index in 0..RIM_EDGES {
            let spokes = [index, index + 1].map(spoke);
            let rim = |up: Vec3| spokes.map(|spoke| spoke * radius + up * half_length);
            for up in [Vec3::Y, Vec3::NEG_Y] {
                all.push(Feature::sharp([rim(up)[0]; 2], spokes[0] + up));
                all.push(Feature::sharp(rim(up), spokes[0].midpoint(spokes[1]) + up));
            }
            if !is_long {
                all.push(Feature::sharp([rim(Vec3::Y)[0], rim(Vec3::NEG_Y)[0]], spokes[0]));
            }
        }
        Self::new(all)
    }

    /// Of any triangles, which need not be welded, closed or wound alike.
    pub fn of_mesh(vertices: &[Vec3], triangles: &[[u32; 3]]) -> Self {
        // Adding zero makes the two zeros one.
        let key = |point: Vec3| (point + 0.0).to_array().map(f32::to_bits);
        // Each side of each triangle, with the unit direction that leads from it into the triangle.
        let mut sides: Vec<([Vec3; 2], Vec3)> = Vec::with_capacity(3 * triangles.len());
        for triangle in triangles {
            let [a, b, c] = triangle.map(|vertex| vertices[vertex as usize]);
            for [from, to, wing] in [[a, b, c], [b, c, a], [c, a, b]] {
                let ends = if key(from) < key(to) { [from, to] } else { [to, from] };
                let inward = (wing - from).reject_from(to - from).try_normalize();
                sides.extend(inward.map(|inward| (ends, inward)));
            }
        }
        sides.sort_by_key(|(ends, _)| ends.map(key));
        let mut all = Vec::new();
        let mut spokes: Vec<(Vec3, Vec3)> = Vec::new();
        for shared in sides.chunk_by(|a, b| a.0 == b.0) {
            let [from, to] = shared[0].0;
            let inward: Vec3 = shared.iter().map(|side| side.1).sum();
            if inward.length() > FLAT_ANGLE {
                all.push(Feature::sharp([from, to], -inward));
                let along = (to - from).normalize_or_zero();
                spokes.extend([(from, along), (to, -along)]);
            }
        }
        spokes.sort_by_key(|(corner, _)| key(*corner));
        for shared in spokes.chunk_by(|a, b| a.0 == b.0) {
            let inward: Vec3 = shared.iter().map(|spoke| spoke.1).sum();
            if inward.length() > FLAT_ANGLE {
                all.push(Feature::sharp([shared[0].0; 2], -inward));
            }
        }
        Self::new(all)
    }

    /// Visits at least those that come within `reach` of `centre`.
    pub fn for_each_near(&self, centre: Vec3, reach: f32, visit: &mut dyn FnMut(Feature)) {
        let region = Aabb::around(centre.into(), reach);
        self.tree.for_each_leaf(
            |node| node.overlaps(&region),
            |leaf| {
                for feature in self.all[leaf * LEAF_WIDTH..].iter().take(LEAF_WIDTH) {
                    visit(*feature);
                }
            },
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mesh_of_a_box_has_the_features_of_a_box() {
        let half = Vec3::new(1.0, 2.0, 3.0);
        let mut vertices = Vec::new();
        for axis in 0..3 {
            let [normal, u, v] = [0, 1, 2].map(|turn| Vec3::AXES[(axis + turn) % 3] * half);
            for centre in [normal, -normal] {
                vertices.extend([u + v, u - v, -u - v, u + v, -u - v, v - u].map(|offset| centre + offset));
            }
        }
        let triangles: Vec<[u32; 3]> = (0..12)
            .map(|index| [0, 1, 2].map(|corner| 3 * index + corner))
            .collect();
        let mut of_mesh = Vec::new();
        Features::of_mesh(&vertices, &triangles).for_each_near(Vec3::ZERO, 9.0, &mut |feature| of_mesh.push(feature));
        let mut of_box = Vec::new();
        ObstacleShape::Box { half }.for_each_feature(Vec3::ZERO, 9.0, &mut |feature| of_box.push(feature));

        assert_eq!([of_mesh.len(), of_box.len()], [8 + 12; 2]);
        for feature in of_box {
            let is_same = |other: &Feature| {
                feature.ends.iter().all(|end| other.ends.contains(end)) && other.outward.dot(feature.outward) > 0.999
            };
            assert!(of_mesh.iter().any(is_same), "{feature:?}");
        }
    }
}
