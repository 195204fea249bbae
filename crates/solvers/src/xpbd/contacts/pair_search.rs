//! The search for parts of deformable surfaces that may touch.
//!
//! A connected piece of a sheet whose triangles all face one direction cannot meet itself, and is passed over, as in
//! Volino and Magnenat-Thalmann (1994), "Efficient Self-Collision Detection on Smoothly Discretized Surface Animations
//! using Geometrical Shape Regularity".

use fearless_simd::{prelude::*, u32x8};
use glam::Vec3A;

use super::{
    Candidates,
    forecast::Forecast,
    pairs::Pair,
    proximity::{MIN_DISTANCE, Nearest, Pairing},
    sieve::{Batch, Sieve},
};
use crate::{
    box_tree::Aabb,
    lanes::{LANES, with_simd},
    xpbd::Deformable,
};

/// Parts of one sheet keep at most this fraction of their distance at rest, so a sheet may be thicker than its spacing.
const REST_FRACTION: f32 = 0.4;
/// A part is behind a closed surface if the cosine between its direction and the outward normal is below this.
const BEHIND: f32 = -0.3;
/// Faces of a solid that are back to back within this many spacings pass through each other, so that it cannot be held
/// inside out where it was squashed.
const THIN_WALL: f32 = 6.0;
/// A point is pushed out of a closed body from as deep as this many of that body's spacings.
const MAX_BURIAL: f32 = 1.25;

/// A body, as a search sees it.
#[derive(Clone, Copy)]
pub struct Searched<'a> {
    pub body: &'a Deformable,
    pub forecast: &'a Forecast,
}

impl Searched<'_> {
    /// Visits the patches below two nodes of one depth that may touch each other. The nodes may be the same.
    pub fn for_each_fold(self, [first, second]: [usize; 2], visit: &mut impl FnMut([usize; 2])) {
        let Forecast { tree, nodes, .. } = self.forecast;
        if !nodes[first].bounds.may_meet(&nodes[second].bounds)
            || nodes[first].facing & nodes[second].facing != 0 && self.body.surface.are_joined(first, second)
        {
            return;
        }
        if first >= tree.first_leaf() {
            return visit([first, second].map(|node| node - tree.first_leaf()));
        }
        self.for_each_fold([2 * first, 2 * second], visit);
        self.for_each_fold([2 * first, 2 * second + 1], visit);
        if first != second {
            self.for_each_fold([2 * first + 1, 2 * second], visit);
        }
        self.for_each_fold([2 * first + 1, 2 * second + 1], visit);
    }
}

/// The outward direction at a weighted sum of points, whatever the sign of the weights. Zero for an open sheet.
fn outward(normals: &[Vec3A], points: &[u32], weights: &[f32]) -> Vec3A {
    if normals.is_empty() {
        return Vec3A::ZERO;
    }
    let weighted = points.iter().zip(weights);
    let sum: Vec3A = weighted
        .map(|(&point, weight)| normals[point as usize] * weight.abs())
        .sum();
    sum.normalize_or_zero()
}

/// The positions of a mask's set bits.
#[inline(always)]
fn lanes_of(mut mask: u8) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then_some(mask.trailing_zeros() as usize % LANES);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// Pairs that wait to be sifted.
#[derive(Default)]
struct Queue {
    batch: Batch,
    len: usize,
    /// Whether any that was sifted lay behind the other's surface.
    is_tangled: bool,
}

/// A search between two bodies, or within one.
#[derive(Clone, Copy)]
pub struct PairSearch<'a> {
    sides: [Searched<'a>; 2],
    is_within_one: bool,
}

impl<'a> PairSearch<'a> {
    pub fn new(sides: [Searched<'a>; 2]) -> Self {
        let is_within_one = std::ptr::eq(sides[0].body, sides[1].body);
        Self { sides, is_within_one }
    }

    fn reversed(mut self) -> Self {
        self.sides.reverse();
        self
    }

    /// Adds the pairs between the listed patches of each side. Returns whether a part of one lies behind the other's
    /// surface.
    pub fn search_patches(self, patches: impl Iterator<Item = [usize; 2]> + Clone, found: &mut Candidates) -> bool {
        let is_two = |&[own, theirs]: &[usize; 2]| !self.is_within_one || own != theirs;
        let reversed = patches.clone().filter(is_two).map(|[own, theirs]| [theirs, own]);
        let own_points = with_simd!(simd => self.search_parts::<_, 1>(simd, patches.clone(), found));
        let their_points = with_simd!(simd => self.reversed().search_parts::<_, 1>(simd, reversed, found));
        let edges = with_simd!(simd => self.search_parts::<_, 2>(simd, patches, found));
        own_points || their_points || edges
    }

    /// Pairs the first side's parts that have `OWN` corners with the second side's that have the rest of four.
    #[inline(always)]
    fn search_parts<S: Simd, const OWN: usize>(
        self,
        simd: S,
        patches: impl Iterator<Item = [usize; 2]>,
        found: &mut Candidates,
    ) -> bool {
        let [first, second] = self.sides;
        let mut queue = Queue::default();
        for [own, theirs] in patches {
            let region = second.forecast.patch_bounds(theirs);
            let other_blocks = second.body.surface.blocks_of(theirs, 4 - OWN);
            let own_region = first.forecast.patch_bounds(own);
            for other_index in other_blocks {
                let others = &second.body.surface.blocks[other_index];
                let other_boxes = &second.forecast.boxes[other_index];
                if OWN == 2 && other_boxes.meeting(simd, own_region) == 0 {
                    continue;
                }
                for index in first.body.surface.blocks_of(own, OWN) {
                    let block = &first.body.surface.blocks[index];
                    let boxes = &first.forecast.boxes[index];
                    let near = boxes.meeting(simd, region) & block.used;
                    for lane in lanes_of(near) {
                        let mut met = other_boxes.meeting_lane(simd, boxes, lane) & others.used;
                        if self.is_within_one {
                            for points in &others.points[..4 - OWN] {
                                let points = u32x8::load_array_ref(simd, points);
                                for own_points in &block.points[..OWN] {
                                    met &= !(points.simd_eq(own_points[lane]).to_bitmask() as u8);
                                }
                            }
                            // Two edges of one patch are paired once.
                            if OWN == 2 && own == theirs && other_index <= index {
                                met &= if other_index == index { 0xfe << lane } else { 0 };
                            }
                        }
                        for other_lane in lanes_of(met) {
                            for corner in 0..OWN {
                                queue.batch[corner][queue.len % LANES] = block.points[corner][lane];
                            }
                            for corner in OWN..4 {
                                queue.batch[corner][queue.len % LANES] = others.points[corner - OWN][other_lane];
                            }
                            queue.len += 1;
                            if queue.len == LANES {
                                self.flush::<S, OWN>(simd, &mut queue, found);
                            }
                        }
                    }
                }
            }
        }
        if queue.len > 0 {
            self.flush::<S, OWN>(simd, &mut queue, found);
        }
        queue.is_tangled
    }

    #[inline(always)]
    fn flush<S: Simd, const OWN: usize>(self, simd: S, queue: &mut Queue, found: &mut Candidates) {
        let [first, second] = self.sides;
        let sieve = Sieve {
            sides: [&first.forecast.paths, &second.forecast.paths],
            thickness: first.forecast.skin + second.forecast.skin,
            rest: self.is_within_one.then_some(&first.body.surface.rest[..]),
        };
        let sifted = sieve.sift(simd, Pairing::with_first_part_of(OWN), &queue.batch);
        for lane in lanes_of(sifted.kept & u8::MAX >> (LANES - queue.len)) {
            let points = [0, 1, 2, 3].map(|corner| queue.batch[corner][lane]);
            let thickness = if self.is_within_one {
                self.thickness_within::<OWN>(points, sifted.rest_distances.0[lane])
            } else {
                Some(sieve.thickness)
            };
            if let Some(thickness) = thickness {
                queue.is_tangled |= self.add::<OWN>(points, sifted.nearest(lane), thickness, found);
            }
        }
        queue.len = 0;
    }

    /// The distance that two parts of one body keep, unless they pass through each other. At rest, some place on one is
    /// `rest_distance` from some place on the other.
    #[inline]
    fn thickness_within<const OWN: usize>(&self, points: [u32; 4], rest_distance: f32) -> Option<f32> {
        let Searched { body, forecast } = self.sides[0];
        let thickness = 2.0 * forecast.skin;
        let surface = &body.surface;
        let wall = if surface.rest_normals.is_empty() {
            0.0
        } else {
            THIN_WALL * body.spacing()
        };
        if rest_distance > thickness / REST_FRACTION + 2.0 * surface.longest_edge && rest_distance > wall {
            return Some(thickness);
        }
        let at_rest = Pairing::with_first_part_of(OWN).nearest(&points.map(|point| surface.rest[point as usize]));
        let rest_outward = outward(
            &surface.rest_normals,
            &points[..OWN],
            &at_rest.weights.to_array()[..OWN],
        );
        let is_back_to_back = at_rest.offset.dot(rest_outward) > 0.0;
        // The two lips of a tear are in one place at rest.
        let is_one_place = at_rest.distance < 1e-3 * body.spacing();
        (!is_back_to_back && !is_one_place).then_some(thickness.min(REST_FRACTION * at_rest.distance))
    }

    /// Adds a pair, whose first `OWN` points are the first side's. Returns whether it is left out because it would hold
    /// a part inside another body.
    #[inline]
    fn add<const OWN: usize>(
        &self,
        points: [u32; 4],
        nearest: Nearest,
        thickness: f32,
        found: &mut Candidates,
    ) -> bool {
        let pairing = Pairing::with_first_part_of(OWN);
        let [first, second] = self.sides;
        let (own, theirs) = points.split_at(OWN);
        let forecast = |index: usize| self.sides[usize::from(index >= OWN)].forecast;
        let weights = nearest.weights.to_array();
        let own_outward = outward(&first.forecast.normals, own, &weights[..OWN]);
        let their_outward = outward(&second.forecast.normals, theirs, &weights[OWN..]);
        let side = if nearest.distance > MIN_DISTANCE * thickness {
            nearest.offset / nearest.distance
        } else if (their_outward - own_outward).length() > 0.5 {
            (their_outward - own_outward).normalize()
        } else {
            return false;
        };
        if side.dot(their_outward) < BEHIND || -side.dot(own_outward) < BEHIND {
            return !self.is_within_one;
        }
        found.pairs.push(Pair {
            points: std::array::from_fn(|index| forecast(index).first_id + points[index]),
            side,
            pairing,
            thickness,
            friction: self.friction(),
        });
        false
    }

    fn friction(self) -> f32 {
        let [first, second] = self.sides.map(|side| side.body.tuning.friction);
        first.midpoint(second)
    }

    /// Pairs each point of either side that is inside the other with the nearest triangle, which pushes it out.
    pub fn search_buried_points(self, found: &mut Candidates) {
        for search in [self, self.reversed()] {
            let [first, second] = search.sides;
            if second.forecast.normals.is_empty() {
                continue;
            }
            let region = second.forecast.whole_bounds();
            first.forecast.tree.for_each_leaf(
                |node| node.overlaps(&region),
                |patch| {
                    let points = first.body.surface.points_of(patch).iter();
                    found.pairs.extend(points.filter_map(|&[point]| search.way_out(point)));
                },
            );
        }
    }

    fn way_out(self, point: u32) -> Option<Pair> {
        let [first, second] = self.sides;
        let position = first.forecast.paths.starts[point as usize];
        let own_outward = outward(&first.forecast.normals, &[point], &[1.0]);
        let max_depth = MAX_BURIAL * second.body.spacing();
        let region = Aabb::around(position, max_depth);
        let mut best: Option<(Nearest, [u32; 3], Vec3A)> = None;
        let visit = |patch: usize| {
            for &triangle in second.body.surface.triangles_of(patch) {
                let [b, c, d] = triangle.map(|corner| second.forecast.paths.starts[corner as usize]);
                let nearest = Pairing::PointTriangle.nearest(&[position, b, c, d]);
                let normal = (c - b).cross(d - b).normalize_or_zero();
                // Leaving through a face that looks the same way as the point does would not part the bodies.
                let is_opposed = normal.dot(own_outward) < 0.1;
                let is_outside = nearest.offset.dot(normal) > 0.5 * nearest.distance + 0.01 * max_depth;
                let shortest = best.map_or(max_depth, |best| best.0.distance);
                if nearest.distance < shortest && (is_opposed || is_outside) {
                    best = Some((nearest, triangle, normal));
                }
            }
        };
        second.forecast.tree.for_each_leaf(|node| node.overlaps(&region), visit);
        let (nearest, triangle, normal) = best?;
        let [b, c, d] = triangle.map(|corner| second.forecast.first_id + corner);
        (nearest.offset.dot(normal) < -0.85 * nearest.distance).then_some(Pair {
            points: [first.forecast.first_id + point, b, c, d],
            side: normal,
            pairing: Pairing::PointTriangle,
            thickness: first.forecast.skin + second.forecast.skin,
            friction: self.friction(),
        })
    }
}
