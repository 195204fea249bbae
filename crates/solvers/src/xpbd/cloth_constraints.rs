//! The distance and bending constraints of a triangle mesh. They are rebuilt after each tear.
//!
//! An edge of length l between triangles of total area A is a distance constraint of stiffness K · A / l², after Van
//! Gelder (1998), "Approximate Simulation of Elastic Membranes by Triangulated Spring Meshes". That gives a sheet the
//! stretch stiffness K on square and on equilateral meshes alike. The diagonal of a square carries its shear.
//!
//! Two triangles bend by the cotangent weights of Bergou, Wardetzky, Harmon, Zorin and Grinspun (2006), "A Quadratic
//! Bending Model for Inextensible Surfaces", here with stiffness B / A, and with a rest curvature along the normal for
//! a mesh that is not flat.

use std::{cmp::Reverse, collections::BinaryHeap};

use glam::Vec3A;

use super::{
    batches::{Batches, band_width},
    cloth::Thread,
    kernels::{BENDING_FACTOR, FaceBundle, REST_CURVATURE},
};
use crate::lanes::{LANES, Lanes};

/// A band with fewer points is not worth a thread.
const MIN_BAND_WIDTH: usize = 1000;

#[derive(Clone, Copy)]
pub struct DistanceConstraint {
    pub length: f32,
    /// The constraint's stiffness, for a material stiffness of 1.
    pub weight: f32,
    pub is_diagonal: bool,
}

#[derive(Clone, Copy)]
pub struct BendingConstraint {
    /// The cotangent weights. The weighted sum of the four positions is the curvature vector: the edge's length times
    /// the bend angle, along the normal.
    pub weights: [f32; 4],
    /// The normal component of the curvature vector at rest.
    pub curvature: f32,
    /// The constraint's stiffness, for a material stiffness of 1.
    pub weight: f32,
}

/// A long-range attachment: a limit on a point's distance from its nearest pin. See Kim, Chentanez and Müller (2012),
/// "Long Range Attachments - A Method to Simulate Inextensible Clothing in Computer Games".
#[derive(Clone, Copy)]
pub struct Tether {
    /// An index into the list of pinned points.
    pub anchor: u32,
    /// The rest length of the shortest path of edges to the pin. Infinite for a pin, and where there is no path.
    pub length: f32,
}

#[derive(Clone, Default)]
pub struct ClothConstraints {
    pub distance: Vec<([u32; 2], DistanceConstraint)>,
    pub bending: Vec<([u32; 4], BendingConstraint)>,
    /// `distance`, `bending` and the triangles, laid out for SIMD.
    pub distance_batches: Batches<2, 4>,
    pub bending_batches: Batches<4, 9>,
    pub faces: Vec<FaceBundle>,
    pub band_width: usize,
    /// The area that is lumped at each point.
    pub areas: Vec<f32>,
    pub spacing: f32,
    pub is_closed: bool,
    /// The mean over the constraints of stiffness over mass, for a material of unit stiffness and density.
    pub distance_stiffness_over_mass: f32,
    pub bending_stiffness_over_mass: f32,
}

/// The cotangent of the angle at `corner`.
fn cotangent(corner: Vec3A, a: Vec3A, b: Vec3A) -> f32 {
    ((a - corner).dot(b - corner) / (a - corner).cross(b - corner).length().max(1e-20)).clamp(-20.0, 20.0)
}

/// The unit normal at the hinge between triangles (a, b, c) and (b, a, d).
pub fn hinge_normal([a, b, c, d]: [Vec3A; 4]) -> Vec3A {
    (b - a).cross(c - d).normalize_or_zero()
}

impl ClothConstraints {
    pub fn new(threads: &[Thread], triangles: &[[u32; 3]]) -> Self {
        let rest = |point: u32| threads[point as usize].rest;
        let area = |[a, b, c]: [u32; 3]| (rest(b) - rest(a)).cross(rest(c) - rest(a)).length() / 2.0;
        let mut constraints = Self {
            areas: vec![0.0; threads.len()],
            is_closed: true,
            ..Self::default()
        };
        // The half-edges: the two ends in ascending order, and the triangle, rotated to begin with that edge.
        let mut sides: Vec<([u32; 2], [u32; 3])> = Vec::with_capacity(3 * triangles.len());
        for &[a, b, c] in triangles {
            for turned in [[a, b, c], [b, c, a], [c, a, b]] {
                constraints.areas[turned[0] as usize] += area(turned) / 3.0;
                sides.push(([turned[0].min(turned[1]), turned[0].max(turned[1])], turned));
            }
        }
        let mean_area = constraints.areas.iter().sum::<f32>() / threads.len() as f32;
        // A sliver's points would be too light to move steadily.
        for area in &mut constraints.areas {
            *area = area.max(0.02 * mean_area);
        }
        sides.sort_unstable_by_key(|([low, high], _)| u64::from(*low) << 32 | u64::from(*high));

        let mut distance = Vec::new();
        let mut bending = Vec::new();
        for shared in sides.chunk_by(|a, b| a.0 == b.0) {
            let [a, b, c] = shared[0].1;
            let ends = shared[0].0.map(|point| &threads[point as usize]);
            let length = rest(a).distance(rest(b)).max(1e-9);
            let total_area = shared
                .iter()
                .map(|side| area(side.1))
                .sum::<f32>()
                .max(1e-3 * mean_area);
            let is_diagonal = shared
                .iter()
                .all(|(_, [a, b, c])| cotangent(rest(*c), rest(*a), rest(*b)).abs() < 0.15);
            let weight = total_area / (length * length)
                * ends[0].stretch.midpoint(ends[1].stretch)
                * if is_diagonal { 4.0 } else { 1.0 };
            distance.push((
                [a, b],
                DistanceConstraint {
                    length,
                    weight,
                    is_diagonal,
                },
            ));
            constraints.is_closed &= shared.len() == 2;
            if let [_, (_, [.., d])] = *shared {
                let positions @ [pa, pb, pc, pd] = [a, b, c, d].map(rest);
                let [at_a, at_b] =
                    [(pa, pb), (pb, pa)].map(|(corner, other)| [pc, pd].map(|wing| cotangent(corner, other, wing)));
                let weights = [
                    at_b[0] + at_b[1],
                    at_a[0] + at_a[1],
                    -at_a[0] - at_b[0],
                    -at_a[1] - at_b[1],
                ];
                let curvature = (0..4)
                    .map(|corner| (positions[corner] - pa) * weights[corner])
                    .sum::<Vec3A>()
                    .dot(hinge_normal(positions));
                let curvature = if curvature.abs() < 1e-3 * length {
                    0.0
                } else {
                    curvature
                };
                let weight = ends[0].bend.midpoint(ends[1].bend) / total_area;
                bending.push((
                    [a, b, c, d],
                    BendingConstraint {
                        weights,
                        curvature,
                        weight,
                    },
                ));
            }
        }
        let inverse_area = |point: u32| constraints.areas[point as usize].recip();
        let straight = || distance.iter().filter(|(_, constraint)| !constraint.is_diagonal);
        constraints.spacing =
            straight().map(|(_, constraint)| constraint.length).sum::<f32>() / straight().count() as f32;
        constraints.distance_stiffness_over_mass = straight()
            .map(|([a, b], constraint)| constraint.weight * (inverse_area(*a) + inverse_area(*b)))
            .sum::<f32>()
            / straight().count() as f32;
        let stiffness_over_mass = |(points, constraint): &([u32; 4], BendingConstraint)| {
            constraint.weight
                * (0..4)
                    .map(|corner| constraint.weights[corner].powi(2) * inverse_area(points[corner]))
                    .sum::<f32>()
        };
        constraints.bending_stiffness_over_mass =
            bending.iter().map(stiffness_over_mass).sum::<f32>() / bending.len().max(1) as f32;
        constraints.distance = distance;
        constraints.bending = bending;
        constraints.build_batches(triangles);
        constraints
    }

    fn build_batches(&mut self, triangles: &[[u32; 3]]) {
        let count = self.areas.len();
        self.band_width = band_width(
            self.bending.iter().map(|constraint| constraint.0),
            count,
            MIN_BAND_WIDTH,
        );
        let distance = self.distance.iter().map(|(points, constraint)| {
            let stretch = if constraint.is_diagonal { 0.0 } else { constraint.weight };
            let shear = if constraint.is_diagonal { constraint.weight } else { 0.0 };
            (*points, [constraint.length, stretch, shear, 0.0])
        });
        self.distance_batches = Batches::new(distance, count, self.band_width);
        let bending = self.bending.iter().map(|(points, constraint)| {
            let mut values = [0.0; 9];
            values[..4].copy_from_slice(&constraint.weights);
            values[REST_CURVATURE] = constraint.curvature;
            values[BENDING_FACTOR] = constraint.weight;
            (*points, values)
        });
        self.bending_batches = Batches::new(bending, count, self.band_width);
        let faces = |chunk: &[[u32; 3]]| FaceBundle {
            points: std::array::from_fn(|corner| std::array::from_fn(|lane| chunk[lane.min(chunk.len() - 1)][corner])),
            max_double_area: Lanes(std::array::from_fn(|lane| {
                chunk
                    .get(lane)
                    .map_or(0.0, |triangle| 8.0 * self.areas[triangle[0] as usize])
            })),
        };
        self.faces = triangles.chunks(LANES).map(faces).collect();
    }

    /// Each point's tether to the nearest of `pins`, by Dijkstra's algorithm over the edges.
    pub fn tethers(&self, pins: &[u32]) -> Vec<Tether> {
        let mut neighbours: Vec<Vec<(usize, f32)>> = vec![Vec::new(); self.areas.len()];
        for (ends, constraint) in &self.distance {
            let [a, b] = ends.map(|point| point as usize);
            neighbours[a].push((b, constraint.length));
            neighbours[b].push((a, constraint.length));
        }
        let mut found: Vec<Option<Tether>> = vec![None; self.areas.len()];
        // Non-negative floats sort as their bit patterns do.
        let mut queue: BinaryHeap<Reverse<(u32, u32, usize)>> = pins
            .iter()
            .zip(0..)
            .map(|(&point, pin)| Reverse((0, pin, point as usize)))
            .collect();
        while let Some(Reverse((path_length, pin, point))) = queue.pop() {
            if found[point].is_none() {
                let path_length = f32::from_bits(path_length);
                found[point] = Some(Tether {
                    anchor: pin,
                    length: path_length,
                });
                for &(next, length) in &neighbours[point] {
                    if found[next].is_none() {
                        queue.push(Reverse(((path_length + length).to_bits(), pin, next)));
                    }
                }
            }
        }
        let unlimited = Tether {
            anchor: 0,
            length: f32::INFINITY,
        };
        found
            .into_iter()
            .map(|found| found.filter(|tether| tether.length > 0.0).unwrap_or(unlimited))
            .collect()
    }
}
