//! The constraints that a triangle mesh makes. They are found again after each tear.
//!
//! An edge of length l between triangles of total area A is a spring of stiffness K · A / l², which gives a sheet the
//! stretch stiffness K on square and on equilateral meshes alike. The diagonal of a square carries its shear. Two
//! triangles bend by the linear hinge of cotangent weights, with stiffness B / A.

use std::{cmp::Reverse, collections::BinaryHeap};

use glam::Vec3A;

use super::{
    batches::{Batches, band_width},
    cloth::Thread,
    kernels::Faces,
};
use crate::lanes::{LANES, Lanes};

/// A band with fewer points is not worth a thread.
const MIN_BAND: usize = 1000;

#[derive(Clone, Copy)]
pub struct Spring {
    pub length: f32,
    /// Its stiffness for a unit of the material's.
    pub weight: f32,
    pub is_diagonal: bool,
}

#[derive(Clone, Copy)]
pub struct Hinge {
    /// Summing the four positions with these gives the edge's length times its angle, along the normal.
    pub weights: [f32; 4],
    /// That sum at rest.
    pub fold: f32,
    pub weight: f32,
}

#[derive(Clone, Default)]
pub struct Fabric {
    pub springs: Vec<([u32; 2], Spring)>,
    pub hinges: Vec<([u32; 4], Hinge)>,
    /// The same as the solver takes them, and the triangles likewise.
    pub spring_batches: Batches<2, 4>,
    pub hinge_batches: Batches<4, 9>,
    pub faces: Vec<Faces>,
    pub band_width: usize,
    /// Each point's share of the area.
    pub areas: Vec<f32>,
    pub spacing: f32,
    pub is_closed: bool,
    /// Means over the springs and over the hinges of stiffness over mass, for a unit of each in the material.
    pub spring_pace: f32,
    pub hinge_pace: f32,
}

/// The cotangent of the angle at `corner`.
fn cotangent(corner: Vec3A, a: Vec3A, b: Vec3A) -> f32 {
    ((a - corner).dot(b - corner) / (a - corner).cross(b - corner).length().max(1e-20)).clamp(-20.0, 20.0)
}

/// The unit normal at the hinge between triangles (a, b, c) and (b, a, d).
pub fn hinge_normal([a, b, c, d]: [Vec3A; 4]) -> Vec3A {
    (b - a).cross(c - d).normalize_or_zero()
}

impl Fabric {
    pub fn weave(threads: &[Thread], triangles: &[[u32; 3]]) -> Self {
        let rest = |point: u32| threads[point as usize].rest;
        let area = |[a, b, c]: [u32; 3]| (rest(b) - rest(a)).cross(rest(c) - rest(a)).length() / 2.0;
        let mut fabric = Self {
            areas: vec![0.0; threads.len()],
            is_closed: true,
            ..Self::default()
        };
        // Each side of each triangle: its ends in order, and the triangle from that side round.
        let mut sides: Vec<([u32; 2], [u32; 3])> = Vec::with_capacity(3 * triangles.len());
        for &[a, b, c] in triangles {
            for turned in [[a, b, c], [b, c, a], [c, a, b]] {
                fabric.areas[turned[0] as usize] += area(turned) / 3.0;
                sides.push(([turned[0].min(turned[1]), turned[0].max(turned[1])], turned));
            }
        }
        let mean_area = fabric.areas.iter().sum::<f32>() / threads.len() as f32;
        // A sliver's points would be too light to move steadily.
        fabric
            .areas
            .iter_mut()
            .for_each(|area| *area = area.max(0.02 * mean_area));
        sides.sort_unstable_by_key(|([low, high], _)| u64::from(*low) << 32 | u64::from(*high));

        let (mut springs, mut hinges) = (Vec::new(), Vec::new());
        for shared in sides.chunk_by(|a, b| a.0 == b.0) {
            let ([a, b, c], ends) = (shared[0].1, shared[0].0.map(|point| &threads[point as usize]));
            let (length, total_area) = (
                rest(a).distance(rest(b)).max(1e-9),
                shared
                    .iter()
                    .map(|side| area(side.1))
                    .sum::<f32>()
                    .max(1e-3 * mean_area),
            );
            let is_diagonal = shared
                .iter()
                .all(|(_, [a, b, c])| cotangent(rest(*c), rest(*a), rest(*b)).abs() < 0.15);
            let weight = total_area / (length * length)
                * ends[0].stretch.midpoint(ends[1].stretch)
                * if is_diagonal { 4.0 } else { 1.0 };
            springs.push((
                [a, b],
                Spring {
                    length,
                    weight,
                    is_diagonal,
                },
            ));
            fabric.is_closed &= shared.len() == 2;
            if let [_, (_, [.., d])] = *shared {
                let places @ [pa, pb, pc, pd] = [a, b, c, d].map(rest);
                let [at_a, at_b] =
                    [(pa, pb), (pb, pa)].map(|(corner, other)| [pc, pd].map(|wing| cotangent(corner, other, wing)));
                let weights = [
                    at_b[0] + at_b[1],
                    at_a[0] + at_a[1],
                    -at_a[0] - at_b[0],
                    -at_a[1] - at_b[1],
                ];
                let fold = (0..4)
                    .map(|corner| (places[corner] - pa) * weights[corner])
                    .sum::<Vec3A>()
                    .dot(hinge_normal(places));
                let (fold, weight) = (
                    if fold.abs() < 1e-3 * length { 0.0 } else { fold },
                    ends[0].bend.midpoint(ends[1].bend) / total_area,
                );
                hinges.push(([a, b, c, d], Hinge { weights, fold, weight }));
            }
        }
        let over_area = |point: u32| fabric.areas[point as usize].recip();
        let straight = || springs.iter().filter(|(_, spring)| !spring.is_diagonal);
        fabric.spacing = straight().map(|(_, spring)| spring.length).sum::<f32>() / straight().count() as f32;
        fabric.spring_pace = straight()
            .map(|([a, b], spring)| spring.weight * (over_area(*a) + over_area(*b)))
            .sum::<f32>()
            / straight().count() as f32;
        let pace = |(points, hinge): &([u32; 4], Hinge)| {
            hinge.weight
                * (0..4)
                    .map(|corner| hinge.weights[corner].powi(2) * over_area(points[corner]))
                    .sum::<f32>()
        };
        fabric.hinge_pace = hinges.iter().map(pace).sum::<f32>() / hinges.len().max(1) as f32;
        (fabric.springs, fabric.hinges) = (springs, hinges);
        fabric.lay_out(triangles);
        fabric
    }

    fn lay_out(&mut self, triangles: &[[u32; 3]]) {
        let count = self.areas.len();
        self.band_width = band_width(self.hinges.iter().map(|hinge| hinge.0), count, MIN_BAND);
        let springs = self.springs.iter().map(
            |&(
                points,
                Spring {
                    length,
                    weight,
                    is_diagonal,
                },
            )| {
                (
                    points,
                    if is_diagonal {
                        [length, 0.0, weight, 0.0]
                    } else {
                        [length, weight, 0.0, 0.0]
                    },
                )
            },
        );
        self.spring_batches = Batches::new(springs, count, self.band_width);
        let hinges = self.hinges.iter().map(
            |&(
                points,
                Hinge {
                    weights: [a, b, c, d],
                    fold,
                    weight,
                },
            )| { (points, [a, b, c, d, fold, weight, 0.0, 0.0, 0.0]) },
        );
        self.hinge_batches = Batches::new(hinges, count, self.band_width);
        let faces = |eight: &[[u32; 3]]| Faces {
            points: std::array::from_fn(|corner| std::array::from_fn(|lane| eight[lane.min(eight.len() - 1)][corner])),
            largest: Lanes(std::array::from_fn(|lane| {
                eight.get(lane).map_or(0.0, |own| 8.0 * self.areas[own[0] as usize])
            })),
        };
        self.faces = triangles.chunks(LANES).map(faces).collect();
    }

    /// For each point: which of `pins` is nearest, and the way there along edges. That is endless if there is none.
    pub fn tethers(&self, pins: &[u32]) -> Vec<(u32, f32)> {
        let mut neighbours: Vec<Vec<(usize, f32)>> = vec![Vec::new(); self.areas.len()];
        for (ends, spring) in &self.springs {
            let [a, b] = ends.map(|point| point as usize);
            neighbours[a].push((b, spring.length));
            neighbours[b].push((a, spring.length));
        }
        let mut found: Vec<Option<(u32, f32)>> = vec![None; self.areas.len()];
        // The bits of a positive number are in its order.
        let mut queue: BinaryHeap<Reverse<(u32, u32, usize)>> = pins
            .iter()
            .zip(0..)
            .map(|(&point, pin)| Reverse((0, pin, point as usize)))
            .collect();
        while let Some(Reverse((way, pin, point))) = queue.pop() {
            if found[point].is_none() {
                let way = f32::from_bits(way);
                found[point] = Some((pin, way));
                queue.extend(
                    neighbours[point]
                        .iter()
                        .filter(|next| found[next.0].is_none())
                        .map(|&(next, length)| Reverse(((way + length).to_bits(), pin, next))),
                );
            }
        }
        found
            .into_iter()
            .map(|found| found.filter(|found| found.1 > 0.0).unwrap_or((0, f32::INFINITY)))
            .collect()
    }
}
