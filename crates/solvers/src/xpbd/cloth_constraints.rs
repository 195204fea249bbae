//! The distance and bending constraints of a triangle mesh. They are rebuilt after each tear.
//!
//! An edge of length l between triangles of total area A is a distance constraint of stiffness K · A / l², after Van
//! Gelder (1998), "Approximate Simulation of Elastic Membranes by Triangulated Spring Meshes". That gives a sheet the
//! stretch stiffness K on square and on equilateral meshes alike. The diagonal of a square carries its shear.

use super::{
    batches::{Batches, band_width},
    bending::{self, BendingConstraint},
    bending_lines::{BendingLines, is_flat_grid},
    cloth::Thread,
    kernels::{BENDING_FACTOR, FaceBundle, REST_CURVATURE},
    runs::{self, Runs},
    topology::{HalfEdge, Topology},
};
use crate::lanes::{LANES, Lanes};

/// A band with fewer points is not worth a thread.
const MIN_BAND_WIDTH: usize = 2000;
/// An edge is a diagonal if the angles that face it have cotangents smaller than this.
const DIAGONAL_TOLERANCE: f32 = 0.15;

#[derive(Clone, Copy)]
pub struct DistanceConstraint {
    pub length: f32,
    /// The constraint's stiffness, for a material stiffness of 1.
    pub weight: f32,
    pub is_diagonal: bool,
}

#[derive(Clone, Default)]
pub struct ClothConstraints {
    pub distance: Vec<([u32; 2], DistanceConstraint)>,
    pub bending: Vec<([u32; 4], BendingConstraint)>,
    /// `distance`, `bending` and the triangles, laid out for SIMD.
    pub distance_runs: Vec<Runs>,
    pub distance_batches: Batches<2, 4>,
    pub bending_batches: Batches<4, 9>,
    pub faces: Vec<FaceBundle>,
    /// Whether `bending` can be solved along lines, which are made when they are first needed.
    pub is_flat_grid: bool,
    pub bending_lines: Option<BendingLines>,
    pub band_width: usize,
    /// The area that is lumped at each point.
    pub areas: Vec<f32>,
    pub spacing: f32,
    pub is_closed: bool,
    /// The mean over the constraints of stiffness over mass, for a material of unit stiffness and density.
    pub distance_stiffness_over_mass: f32,
    pub bending_stiffness_over_mass: f32,
}

/// A third of each triangle's area for each of its corners, or a quarter of each rectangle's.
fn lumped_areas(topology: &Topology, triangles: &[[u32; 3]]) -> Vec<f32> {
    let mut areas = vec![0.0; topology.threads.len()];
    for (&triangle, fourth_corner) in triangles.iter().zip(&topology.fourth_corners) {
        let share = topology.area(triangle) / if fourth_corner.is_some() { 4.0 } else { 3.0 };
        for &point in triangle.iter().chain(fourth_corner) {
            areas[point as usize] += share;
        }
    }
    areas
}

fn distance_constraint(topology: &Topology, edge: &[HalfEdge], min_area: f32) -> ([u32; 2], DistanceConstraint) {
    let [a, b, _] = edge[0].corners;
    let [first, second] = [a, b].map(|point| &topology.threads[point as usize]);
    let length = first.rest.distance(second.rest).max(1e-9);
    let area = edge.iter().map(|half| topology.area(half.corners)).sum::<f32>();
    let is_diagonal = topology.is_hypotenuse(edge, DIAGONAL_TOLERANCE);
    let factor = first.stretch.midpoint(second.stretch) * if is_diagonal { 4.0 } else { 1.0 };
    let constraint = DistanceConstraint {
        length,
        weight: factor * area.max(min_area) / (length * length),
        is_diagonal,
    };
    ([a, b], constraint)
}

impl ClothConstraints {
    pub fn new(threads: &[Thread], triangles: &[[u32; 3]]) -> Self {
        let topology = Topology::new(threads, triangles);
        let mut constraints = Self {
            areas: lumped_areas(&topology, triangles),
            is_closed: topology.edges().all(|edge| edge.len() == 2),
            ..Self::default()
        };
        let mean_area = constraints.areas.iter().sum::<f32>() / threads.len() as f32;
        // A sliver's points would be too light to move steadily.
        for area in &mut constraints.areas {
            *area = area.max(0.02 * mean_area);
        }
        let min_area = 1e-3 * mean_area;
        let distance: Vec<_> = topology
            .edges()
            .map(|edge| distance_constraint(&topology, edge, min_area))
            .collect();
        let bending = bending::constraints(&topology, min_area);
        constraints.is_flat_grid = is_flat_grid(&bending);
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
        let (runs, others) = runs::split(&self.distance, count, self.band_width);
        self.distance_runs = runs;
        let distance = others.iter().map(|(points, constraint)| {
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

    pub fn set_inverse_masses(&mut self, inverse_masses: &[f32]) {
        for (runs, band) in self
            .distance_runs
            .iter_mut()
            .zip(inverse_masses.chunks(self.band_width))
        {
            runs.set_inverse_masses(band);
        }
        self.distance_batches.set_inverse_masses(inverse_masses);
        self.bending_batches.set_inverse_masses(inverse_masses);
        if let Some(lines) = &mut self.bending_lines {
            lines.invalidate();
        }
    }
}
