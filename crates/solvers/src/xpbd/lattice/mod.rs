//! Fills a surface mesh with tetrahedra, and embeds the surface in them.
//!
//! The cells of a grid that are inside the surface become five tetrahedra each, and the outer nodes are then snapped to
//! the surface as far as the tetrahedra keep their volume. Inside is decided by a vote of rays along the three axes,
//! after Nooruddin and Turk (2003), "Simplification and Repair of Polygonal Models Using Volumetric Techniques", so the
//! surface may be unwelded, overlap itself or have small holes. `cover` adds the cells that thin parts and joints need.

mod cells;
mod cover;
#[cfg(test)]
mod tests;

use cells::Cells;
pub use cells::Interior;
use glam::{IVec3, Mat3A, UVec3, Vec3A};

use super::solid::{edges, outer_faces};
use crate::{geometry::closest_barycentric, grid::Grid};

/// The least fraction of its volume that a tetrahedron keeps while nodes are snapped.
const MIN_VOLUME: f32 = 0.3;
/// A cube's five tetrahedra. Bit 0 of a corner is x, bit 1 is y and bit 2 is z. Every other cube is mirrored.
pub(super) const TETRAHEDRA: [[usize; 4]; 5] = [[0, 1, 2, 4], [3, 2, 1, 7], [5, 1, 4, 7], [6, 4, 2, 7], [1, 2, 4, 7]];

pub struct Lattice {
    pub nodes: Vec<Vec3A>,
    /// The corners of each cube, which are mirrored along x in every other one.
    pub cells: Vec<[u32; 8]>,
    /// Those of the cells, each with a positive volume.
    pub tetrahedra: Vec<[u32; 4]>,
    pub spacing: f32,
}

/// How many cells a box of this size gets along each axis.
pub fn cell_counts(size: Vec3A, cell_size: f32) -> UVec3 {
    (size / cell_size).round().max(Vec3A::ONE).as_uvec3()
}

impl Lattice {
    /// Fills the surface with tetrahedra. No side of a triangle should be much longer than a cell.
    pub fn fill(triangles: &[[Vec3A; 3]], cell_size: f32) -> Self {
        let (low, high) = triangles
            .as_flattened()
            .iter()
            .fold((Vec3A::MAX, Vec3A::MIN), |(low, high), &corner| {
                (low.min(corner), high.max(corner))
            });
        let counts = cell_counts(high - low, cell_size).as_ivec3();
        let size = ((high - low) / counts.as_vec3a()).max(Vec3A::splat(0.2 * cell_size));
        let cells = Cells {
            low: low.midpoint(high) - size * counts.as_vec3a() / 2.0,
            size,
            counts,
        };

        let is_inside: Vec<bool> = cells.votes(triangles).into_iter().map(|votes| votes >= 2).collect();
        let is_filled = cover::cover(&cells, &is_inside, triangles);
        let mut lattice = Self {
            nodes: Vec::new(),
            cells: Vec::new(),
            tetrahedra: Vec::new(),
            spacing: size.element_sum() / 3.0,
        };
        let corners = Cells {
            counts: counts + 1,
            ..cells
        };
        let mut node_indices: Vec<Option<u32>> = vec![None; corners.counts.element_product() as usize];
        for (cell, _) in cells.all().zip(is_filled).filter(|(_, is_filled)| *is_filled) {
            let mirror = (cell.element_sum() % 2) as usize;
            let mut cube = [0; 8];
            for tetrahedron in TETRAHEDRA {
                let mut nodes = tetrahedron.map(|corner| {
                    let position = cell + IVec3::from([0, 1, 2].map(|axis| ((corner ^ mirror) >> axis & 1) as i32));
                    *node_indices[corners.index(position).unwrap_or(0)].get_or_insert_with(|| {
                        lattice.nodes.push(cells.low + position.as_vec3a() * size);
                        lattice.nodes.len() as u32 - 1
                    })
                });
                for (corner, node) in tetrahedron.into_iter().zip(nodes) {
                    cube[corner] = node;
                }
                nodes.swap(0, mirror);
                lattice.tetrahedra.push(nodes);
            }
            lattice.cells.push(cube);
        }
        lattice.snap(triangles, size.max_element());
        lattice
    }

    fn snap(&mut self, triangles: &[[Vec3A; 3]], cell: f32) {
        const ROUNDS: u8 = 4;
        let mut grid = Grid::default();
        grid.fill(
            triangles.iter().map(|[a, b, c]| (*a + *b + *c) / 3.0).zip(0..),
            1.3 * cell,
        );
        let mut outer: Vec<u32> = outer_faces(&self.tetrahedra).concat();
        outer.sort_unstable();
        outer.dedup();
        let goal = |&node: &u32| {
            let position = self.nodes[node as usize];
            let mut nearest = None::<Vec3A>;
            grid.for_each_near(position, |index, _| {
                let corners @ [a, b, c] = triangles[index as usize];
                let found = Mat3A::from_cols(a, b, c) * closest_barycentric(position, corners);
                nearest = nearest
                    .filter(|best| best.distance_squared(position) <= found.distance_squared(position))
                    .or(Some(found));
            });
            Some((node as usize, nearest?))
        };
        let goals: Vec<(usize, Vec3A)> = outer.iter().filter_map(goal).collect();

        let volume = |nodes: &[Vec3A], corners: [u32; 4]| edges(corners.map(|node| nodes[node as usize])).determinant();
        let mut around: Vec<Vec<([u32; 4], f32)>> = vec![Vec::new(); self.nodes.len()];
        for &corners in &self.tetrahedra {
            for node in corners {
                around[node as usize].push((corners, volume(&self.nodes, corners)));
            }
        }
        // Nodes move a little in each round, so that none uses up all the volume that its neighbours may lose.
        for fraction in (1..=ROUNDS).rev().map(|left| f32::from(left).recip()) {
            for &(node, goal) in &goals {
                let before = self.nodes[node];
                self.nodes[node] = before.lerp(goal, fraction);
                if around[node]
                    .iter()
                    .any(|&(corners, rest_volume)| volume(&self.nodes, corners) < MIN_VOLUME * rest_volume)
                {
                    self.nodes[node] = before;
                }
            }
        }
    }

    /// For each of `positions`, the nodes and weights whose weighted sum is that position.
    ///
    /// The weights reproduce any affine motion exactly, and vary smoothly in space. They are the linear shape functions
    /// of Lancaster and Salkauskas (1981), "Surfaces Generated by Moving Least Squares Methods".
    pub fn embed(&self, positions: &[Vec3A]) -> Vec<Vec<(u32, f32)>> {
        let mut embedded = vec![Vec::new(); positions.len()];
        let mut grid = Grid::default();
        // The nodes of a flat model lie in a thin layer, so they spread that much less across it.
        let high = self.nodes.iter().copied().fold(Vec3A::MIN, Vec3A::max);
        let low = self.nodes.iter().copied().fold(Vec3A::MAX, Vec3A::min);
        let fullness = ((high - low) / self.spacing).min(Vec3A::ONE).element_product();
        let min_determinant = 2e-6 * fullness.powi(3);
        for radius in (0..12).map(|growth| 1.7 * self.spacing * 1.4f32.powi(growth)) {
            if embedded.iter().all(|weights| !weights.is_empty()) {
                break;
            }
            grid.fill(self.nodes.iter().copied().zip(0..), radius);
            for (&position, weights) in positions
                .iter()
                .zip(&mut embedded)
                .filter(|(_, weights)| weights.is_empty())
            {
                grid.for_each_near(position, |node, squared| {
                    weights.push((node, (1.0 - squared / (radius * radius)).max(0.0).powi(3)))
                });
                let total: f32 = weights.iter().map(|weight| weight.1).sum();
                let offset = |node: u32| (self.nodes[node as usize] - position) / radius;
                let centre = weights
                    .iter()
                    .map(|&(node, weight)| offset(node) * weight)
                    .sum::<Vec3A>()
                    / total;
                let arms = weights
                    .iter()
                    .map(|&(node, weight)| (offset(node) - centre, weight / total));
                let covariance = arms.fold(Mat3A::ZERO, |sum, (arm, fraction)| {
                    sum + Mat3A::from_cols(arm * arm.x, arm * arm.y, arm * arm.z) * fraction
                });
                if covariance.determinant() > min_determinant {
                    let gradient = covariance.inverse() * -centre;
                    for (node, weight) in weights.iter_mut() {
                        *weight *= (1.0 + gradient.dot(offset(*node) - centre)) / total;
                    }
                } else {
                    weights.clear();
                }
            }
        }
        embedded
    }
}
