//! A body's triangles, grouped into the small patches that are the leaves of its tree.
//!
//! Each point and edge belongs to one patch, so that no pair is found twice, as in Curtis, Tamstorf and Manocha (2008),
//! "Fast Collision Detection for Deformable Models using Representative-Triangles".

use std::ops::Range;

use glam::Vec3A;

use super::zones::DisjointSets;
use crate::{
    box_tree::{Aabb, sort_spatially},
    lanes::LANES,
    xpbd::Matter,
};

/// The most triangles in a patch.
pub const PATCH_WIDTH: usize = LANES;

/// Up to eight points, edges or triangles of one patch, for SIMD. Spare lanes repeat the first part.
pub struct Block {
    /// The points at each corner.
    pub points: [[u32; LANES]; 3],
    pub corners: usize,
    /// A bit for each lane that is in use.
    pub used: u8,
    pub patch: u32,
}

impl Block {
    fn new<const N: usize>(parts: &[[u32; N]], patch: usize) -> Self {
        let point = |corner: usize, lane: usize| parts.get(lane).unwrap_or(&parts[0])[corner.min(N - 1)];
        Self {
            points: std::array::from_fn(|corner| std::array::from_fn(|lane| point(corner, lane))),
            corners: N,
            used: u8::MAX >> (LANES - parts.len()),
            patch: patch as u32,
        }
    }
}

/// Lists that are numbered from zero, in one array.
#[derive(Default)]
struct Lists<T> {
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T: Copy + Default> Lists<T> {
    /// Each entry names its list. A counting sort keeps their order.
    fn new(count: usize, entries: &[(u32, T)]) -> Self {
        let mut starts = vec![0; count + 1];
        for &(list, _) in entries {
            starts[list as usize] += 1;
        }
        for list in 1..=count {
            starts[list] += starts[list - 1];
        }
        let mut items = vec![T::default(); entries.len()];
        for &(list, item) in entries.iter().rev() {
            starts[list as usize] -= 1;
            items[starts[list as usize] as usize] = item;
        }
        Self { starts, items }
    }

    #[inline]
    fn get(&self, list: usize) -> &[T] {
        &self.items[self.starts[list] as usize..self.starts[list + 1] as usize]
    }
}

#[derive(Default)]
pub struct Surface {
    pub(super) triangles: Vec<[u32; 3]>,
    /// The position of each point at rest.
    pub(super) rest: Vec<Vec3A>,
    /// A solid's outward normal at each point, and its volume, at rest.
    pub(super) rest_normals: Vec<Vec3A>,
    pub(super) rest_volume: f32,
    /// The length of the longest edge at rest.
    pub(super) longest_edge: f32,
    points: Lists<[u32; 1]>,
    edges: Lists<[u32; 2]>,
    pub(super) blocks: Vec<Block>,
    /// For each patch, where its blocks of points, of edges and of triangles start, and where the last end.
    block_starts: Vec<[usize; 4]>,
    /// For each node of the tree, the later nodes of its depth that share a point with it.
    neighbours: Lists<u32>,
    /// For each node of the tree, the number of separate pieces that its triangles form.
    pieces: Vec<u32>,
}

impl Surface {
    pub fn new(matter: &Matter, positions: &[Vec3A]) -> Self {
        let mut triangles = match matter {
            Matter::Cloth(cloth) => cloth.triangles.clone(),
            Matter::Solid(solid) => solid.faces.clone(),
        };
        let rest: Vec<Vec3A> = match matter {
            Matter::Cloth(cloth) => cloth.threads.iter().map(|thread| thread.rest).collect(),
            Matter::Solid(_) => positions.to_vec(),
        };
        let mut rest_normals = Vec::new();
        let rest_volume = match matter {
            Matter::Cloth(_) => 0.0,
            Matter::Solid(_) => measure_hull(&triangles, &rest, &mut rest_normals),
        };
        let centre = |triangle: [u32; 3]| Aabb::of(triangle.map(|point| rest[point as usize])).centre();
        let mut placed: Vec<(Vec3A, [u32; 3])> = triangles.drain(..).map(|ids| (centre(ids), ids)).collect();
        sort_spatially(&mut placed, PATCH_WIDTH, &|entry| entry.0);
        triangles.extend(placed.iter().map(|entry| entry.1));

        let corners = triangles.as_flattened().iter().zip(0..);
        let corners: Vec<(u32, u32)> = corners.map(|(&point, corner)| (point, corner / 3)).collect();
        let fans = Lists::new(positions.len(), &corners);
        let mut points = Vec::new();
        let mut edges = Vec::new();
        for (&[a, b, c], index) in triangles.iter().zip(0..) {
            for [from, to] in [[a, b], [b, c], [c, a]] {
                let fan = fans.get(from as usize);
                if fan[0] == index {
                    points.push((patch_of(index), [from]));
                }
                if fan.iter().find(|&&other| triangles[other as usize].contains(&to)) == Some(&index) {
                    edges.push((patch_of(index), [from, to]));
                }
            }
        }
        let patch_count = triangles.len().div_ceil(PATCH_WIDTH);
        let first_leaf = patch_count.next_power_of_two() as u32;
        let fans = || (0..positions.len()).map(|point| fans.get(point));
        let lengths = edges
            .iter()
            .map(|&(_, [from, to])| rest[from as usize].distance(rest[to as usize]));
        let longest_edge = lengths.fold(0.0, f32::max);
        let points = Lists::new(patch_count, &points);
        let edges = Lists::new(patch_count, &edges);
        let mut blocks = Vec::new();
        let mut block_starts = Vec::new();
        for (patch, triangles) in triangles.chunks(PATCH_WIDTH).enumerate() {
            let of_points = blocks.len();
            blocks.extend(points.get(patch).chunks(LANES).map(|parts| Block::new(parts, patch)));
            let of_edges = blocks.len();
            blocks.extend(edges.get(patch).chunks(LANES).map(|parts| Block::new(parts, patch)));
            block_starts.push([of_points, of_edges, blocks.len(), blocks.len() + 1]);
            blocks.push(Block::new(triangles, patch));
        }
        Self {
            points,
            edges,
            blocks,
            block_starts,
            neighbours: find_neighbours(fans(), first_leaf),
            pieces: count_pieces(fans(), triangles.len(), first_leaf),
            triangles,
            rest,
            rest_normals,
            rest_volume,
            longest_edge,
        }
    }

    pub(super) fn patch_count(&self) -> usize {
        self.triangles.len().div_ceil(PATCH_WIDTH)
    }

    #[inline]
    pub(super) fn triangles_of(&self, patch: usize) -> &[[u32; 3]] {
        &self.triangles[patch * PATCH_WIDTH..self.triangles.len().min((patch + 1) * PATCH_WIDTH)]
    }

    #[inline]
    pub(super) fn edges_of(&self, patch: usize) -> &[[u32; 2]] {
        self.edges.get(patch)
    }

    #[inline]
    pub(super) fn points_of(&self, patch: usize) -> &[[u32; 1]] {
        self.points.get(patch)
    }

    /// The indices of a patch's blocks whose parts have this many corners.
    #[inline]
    pub(super) fn blocks_of(&self, patch: usize, corners: usize) -> Range<usize> {
        self.block_starts[patch][corners - 1]..self.block_starts[patch][corners]
    }

    /// Whether the triangles of two nodes of one depth, or of one node named twice, form a single piece.
    #[inline]
    pub(super) fn are_joined(&self, first: usize, second: usize) -> bool {
        self.pieces[first] == 1
            && self.pieces[second] == 1
            && (first == second || self.neighbours.get(first).contains(&(second as u32)))
    }
}

/// Writes the outward unit normal at each point of a closed surface, and returns the volume that it encloses.
pub fn measure_hull(triangles: &[[u32; 3]], positions: &[Vec3A], normals: &mut Vec<Vec3A>) -> f32 {
    normals.clear();
    normals.resize(positions.len(), Vec3A::ZERO);
    let mut volume = 0.0;
    for triangle in triangles {
        let [a, b, c] = triangle.map(|point| positions[point as usize]);
        let normal = (b - a).cross(c - a);
        volume += normal.dot(a - positions[0]) / 6.0;
        for &point in triangle {
            normals[point as usize] += normal;
        }
    }
    for normal in normals {
        *normal = normal.normalize_or_zero();
    }
    volume
}

fn patch_of(triangle: u32) -> u32 {
    triangle / PATCH_WIDTH as u32
}

/// A fan is the triangles round one point, in ascending order.
fn find_neighbours<'a>(fans: impl Iterator<Item = &'a [u32]>, first_leaf: u32) -> Lists<u32> {
    let mut level: Vec<(u32, u32)> = Vec::new();
    let mut leaves = Vec::new();
    for fan in fans {
        leaves.clear();
        leaves.extend(fan.iter().map(|&triangle| first_leaf + patch_of(triangle)));
        leaves.dedup();
        for (index, &first) in leaves.iter().enumerate() {
            level.extend(leaves[index + 1..].iter().map(|&second| (first, second)));
        }
    }
    let mut all = Vec::new();
    while !level.is_empty() {
        level.sort_unstable();
        level.dedup();
        all.extend_from_slice(&level);
        level.retain_mut(|(first, second)| {
            *first /= 2;
            *second /= 2;
            first != second
        });
    }
    Lists::new(2 * first_leaf as usize, &all)
}

fn count_pieces<'a>(fans: impl Iterator<Item = &'a [u32]>, triangle_count: usize, first_leaf: u32) -> Vec<u32> {
    // Two triangles that share a point are joined in the lowest node that holds both.
    let link = |pair: &[u32]| {
        let [first, second] = [pair[0], pair[1]].map(|triangle| first_leaf + patch_of(triangle));
        let height = u32::BITS - (first ^ second).leading_zeros();
        (first >> height, [pair[0], pair[1]])
    };
    let links: Vec<(u32, [u32; 2])> = fans.flat_map(|fan| fan.windows(2).map(link)).collect();
    let first_leaf = first_leaf as usize;
    let links = Lists::new(2 * first_leaf, &links);
    let mut sets = DisjointSets::default();
    sets.reset(triangle_count);
    let mut pieces = vec![0; 2 * first_leaf];
    for node in (1..2 * first_leaf).rev() {
        pieces[node] = match node.checked_sub(first_leaf) {
            Some(patch) => triangle_count.saturating_sub(patch * PATCH_WIDTH).min(PATCH_WIDTH) as u32,
            None => pieces[2 * node] + pieces[2 * node + 1],
        };
        for &[first, second] in links.get(node) {
            pieces[node] -= u32::from(sets.join(first, second));
        }
    }
    pieces
}
