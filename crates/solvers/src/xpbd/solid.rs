//! Tetrahedra of a stable Neo-Hookean material.
//!
//! The energy for each unit of volume is μ/2 · tr(FᵀF) + λ′/2 · (det F − 1 − μ/λ′)², with λ′ = λ + μ. It is at rest
//! when the deformation gradient F is a rotation, agrees with Hooke's law for small strains, and pushes back out of a
//! flat or inverted state. It is a form of the energy in Smith, de Goes and Kim (2018), "Stable Neo-Hookean Flesh
//! Simulation".
//!
//! Its two terms become a deviatoric and a hydrostatic constraint, as in Macklin and Müller (2021), "A Constraint-based
//! Formulation of Stable Neo-Hookean Materials". They pull hard against each other at rest, so each tetrahedron solves
//! them as one 2 × 2 block, as in Ton-That, Kry and Andrews (2023), "Parallel Block Neo-Hookean XPBD using Graph
//! Clustering".

use std::collections::BTreeMap;

use glam::{Mat3A, Vec2, Vec3A};
use rayon::prelude::*;

use super::{
    Iteration,
    batches::{Batches, band_width},
    body::lerp_geometric,
    lattice::{Lattice, TETRAHEDRA},
    neo_hookean::{self, CELL_VALUES, CellBundle},
    points::Points,
};
use crate::lanes::with_simd;

/// A band with fewer points is not worth a thread.
const MIN_BAND_WIDTH: usize = 1000;
/// The stiffness · dt² / mass that the substep is chosen to give the shear modulus.
const SOFTENING: f32 = 0.1;
/// The largest stiffness · dt² / mass that one iteration can follow, for the shear modulus.
const MAX_SHEAR_STIFFNESS: f32 = 0.4;
/// The largest stiffness · dt² / mass that one iteration can follow, for the bulk modulus.
const MAX_BULK_STIFFNESS: f32 = 8.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SolidMaterial {
    pub density: f32,
    pub young_modulus: f32,
    pub poisson_ratio: f32,
}

impl SolidMaterial {
    /// The shear modulus μ, and λ′ = λ + μ, which this module calls the bulk modulus.
    fn moduli(&self) -> (f32, f32) {
        let shear = self.young_modulus / (2.0 * (1.0 + self.poisson_ratio));
        (shear, shear / (1.0 - 2.0 * self.poisson_ratio))
    }
}

#[derive(Clone, Copy)]
struct Tetrahedron {
    inverse_edges: Mat3A,
    volume: f32,
}

#[derive(Clone)]
pub struct Solid {
    pub material: SolidMaterial,
    pub(super) smoothed: SolidMaterial,
    tetrahedra: Vec<([u32; 4], Tetrahedron)>,
    /// The cells, laid out for SIMD.
    pub(super) batches: Batches<8, CELL_VALUES>,
    band_width: usize,
    /// The volume that is lumped at each point.
    pub(super) volumes: Vec<f32>,
    pub faces: Vec<[u32; 3]>,
    pub(super) spacing: f32,
    /// Whether any tetrahedron was flat or inside out at the start of the tick.
    pub(super) is_inverted: bool,
    /// The mean over the tetrahedra of stiffness over mass, for a unit of modulus and density.
    stiffness_over_mass: f32,
}

pub fn edges([a, b, c, d]: [Vec3A; 4]) -> Mat3A {
    Mat3A::from_cols(b - a, c - a, d - a)
}

/// The faces that only one tetrahedron has, wound outward.
pub fn outer_faces(tetrahedra: &[[u32; 4]]) -> Vec<[u32; 3]> {
    let mut faces = BTreeMap::new();
    for face in tetrahedra
        .iter()
        .flat_map(|&[a, b, c, d]| [[a, c, b], [a, b, d], [a, d, c], [b, c, d]])
    {
        let mut key = face;
        key.sort_unstable();
        if faces.remove(&key).is_none() {
            faces.insert(key, face);
        }
    }
    faces.into_values().collect()
}

fn squared_norm(matrix: Mat3A) -> f32 {
    matrix.x_axis.length_squared() + matrix.y_axis.length_squared() + matrix.z_axis.length_squared()
}

impl Solid {
    /// `rest` holds the lattice's nodes, which may have been turned.
    pub fn new(rest: &[Vec3A], lattice: &Lattice, material: SolidMaterial) -> Self {
        let Lattice { cells, tetrahedra, .. } = lattice;
        let mut volumes = vec![0.0; rest.len()];
        let mut elements = Vec::with_capacity(tetrahedra.len());
        for &corners in tetrahedra {
            let edges = edges(corners.map(|point| rest[point as usize]));
            let volume = edges.determinant() / 6.0;
            for point in corners {
                volumes[point as usize] += volume / 4.0;
            }
            let inverse_edges = edges.inverse();
            elements.push((corners, Tetrahedron { inverse_edges, volume }));
        }
        let band_width = band_width(cells.iter().copied(), rest.len(), MIN_BAND_WIDTH);
        let values = |&cell: &[u32; 8]| {
            let rest_edges = TETRAHEDRA.map(|corners| edges(corners.map(|corner| rest[cell[corner] as usize])));
            let mut values = [0.0; CELL_VALUES];
            values.copy_from_slice(rest_edges.map(neo_hookean::values).as_flattened());
            (cell, values)
        };
        let batches = Batches::new(cells.iter().map(values), rest.len(), band_width);
        let stiffness_over_mass = |(corners, element): &([u32; 4], Tetrahedron)| {
            let Mat3A { x_axis, y_axis, z_axis } = element.inverse_edges.transpose();
            let gradients = [x_axis + y_axis + z_axis, x_axis, y_axis, z_axis];
            element.volume
                * (0..4)
                    .map(|corner| gradients[corner].length_squared() / volumes[corners[corner] as usize])
                    .sum::<f32>()
        };
        let stiffness_over_mass = elements.iter().map(stiffness_over_mass).sum::<f32>() / tetrahedra.len() as f32;
        let faces = outer_faces(tetrahedra);
        Self {
            material,
            smoothed: material,
            tetrahedra: elements,
            batches,
            band_width,
            volumes,
            faces,
            spacing: lattice.spacing,
            is_inverted: false,
            stiffness_over_mass,
        }
    }

    pub(super) fn find_inversion(&mut self, positions: &[Vec3A]) {
        let volume = |corners: &[u32; 4]| edges(corners.map(|point| positions[point as usize])).determinant();
        self.is_inverted = self.tetrahedra.iter().any(|(corners, _)| volume(corners) <= 0.0);
    }

    /// The relative change of the total volume from rest.
    pub fn volume_error(&self, positions: &[Vec3A]) -> f64 {
        let volume: f64 = self
            .tetrahedra
            .iter()
            .map(|(corners, _)| f64::from(edges(corners.map(|point| positions[point as usize])).determinant()) / 6.0)
            .sum();
        volume / self.volumes.iter().map(|&volume| f64::from(volume)).sum::<f64>() - 1.0
    }

    pub(super) fn energy(&self, positions: &[Vec3A]) -> f64 {
        let (shear, bulk) = self.smoothed.moduli();
        let energy = |(corners, element): &([u32; 4], Tetrahedron)| {
            let deformation = edges(corners.map(|point| positions[point as usize])) * element.inverse_edges;
            let volume_change = deformation.determinant() - 1.0;
            let deviatoric = shear / 2.0 * (squared_norm(deformation) - 3.0);
            let energy_density = deviatoric - shear * volume_change + bulk / 2.0 * volume_change * volume_change;
            f64::from(element.volume * energy_density)
        };
        self.tetrahedra.iter().map(energy).sum()
    }

    pub(super) fn smooth_material(&mut self, fraction: f32) {
        let now = self.smoothed;
        let wanted = self.material;
        self.smoothed = SolidMaterial {
            density: lerp_geometric(now.density, wanted.density, fraction),
            young_modulus: lerp_geometric(now.young_modulus, wanted.young_modulus, fraction),
            poisson_ratio: 0.5 - lerp_geometric(0.5 - now.poisson_ratio, 0.5 - wanted.poisson_ratio, fraction),
        };
    }

    /// The longest substep, which the shear modulus sets. Softening the bulk modulus changes little but the volume, so
    /// more of that is allowed.
    pub(super) fn max_dt(&self) -> f32 {
        let (shear, bulk) = self.smoothed.moduli();
        (SOFTENING * self.smoothed.density / (shear.max(0.15 * bulk) * self.stiffness_over_mass)).sqrt()
    }

    pub(super) fn solve(&mut self, points: &mut Points, iteration: Iteration) {
        // Where the substep is too long for the material, the moduli are capped to keep it stable.
        let (shear, bulk) = self.smoothed.moduli();
        let unit = self.smoothed.density / (self.stiffness_over_mass * iteration.dt * iteration.dt);
        let moduli = Vec2::new(
            shear.min(MAX_SHEAR_STIFFNESS * unit),
            bulk.min(MAX_BULK_STIFFNESS * unit),
        );
        let compliance = moduli.recip() / (iteration.dt * iteration.dt);
        let keep_lambda = f32::from(iteration.index > 0);
        let solve = |bundles: &mut [CellBundle], positions: &mut [Vec3A]| {
            with_simd!(simd => neo_hookean::solve(simd, bundles, positions, compliance, keep_lambda));
        };
        points
            .bands(self.band_width, iteration.prediction)
            .zip(&mut self.batches.bands)
            .for_each(|(positions, band)| solve(band, positions));
        self.batches.solve_across(&mut points.positions, solve);
    }
}
