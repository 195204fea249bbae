//! Tetrahedra of a stable Neo-Hookean material.
//!
//! The energy for each unit of volume is μ/2 · tr(FᵀF) + λ′/2 · (det F − 1 − μ/λ′)², with λ′ = λ + μ. It is at rest
//! when F is a rotation, agrees with Hooke's law for small strains, and pushes back out of a flat or inverted state.
//! Its two terms pull hard against each other at rest, so each tetrahedron solves them together.

use std::collections::BTreeMap;

use glam::{Mat3A, Vec2, Vec3A};
use rayon::prelude::*;

use super::{
    Pass,
    batches::{Batches, band_width},
    body::ease_by_ratio,
    kernels::{self, Tetrahedra},
    points::Points,
};
use crate::lanes::with_simd;

/// A band with fewer points is not worth a thread.
const MIN_BAND: usize = 300;
/// Stiffness · step² / mass for the shear modulus: what is aimed at, and the most that one sweep can follow.
const SOFTENING: f32 = 0.1;
const STIFFEST: f32 = 0.4;
/// The same for the bulk modulus.
const STIFFEST_BULK: f32 = 8.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SolidMaterial {
    pub density: f32,
    pub young_modulus: f32,
    pub poisson_ratio: f32,
}

impl SolidMaterial {
    /// μ and λ′.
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
    pub(super) eased: SolidMaterial,
    tetrahedra: Vec<([u32; 4], Tetrahedron)>,
    /// The same as the solver takes them.
    pub(super) batches: Batches<4, 12>,
    band_width: usize,
    /// Each point's share of the volume.
    pub(super) volumes: Vec<f32>,
    pub faces: Vec<[u32; 3]>,
    pub(super) is_exposed: Vec<bool>,
    pub(super) spacing: f32,
    /// The mean over the tetrahedra of stiffness over mass, for a unit of modulus and density.
    pace: f32,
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
    /// Each tetrahedron has a positive volume.
    pub fn new(rest: &[Vec3A], tetrahedra: &[[u32; 4]], spacing: f32, material: SolidMaterial) -> Self {
        let mut volumes = vec![0.0; rest.len()];
        let element = |&corners: &[u32; 4]| {
            let edges = edges(corners.map(|point| rest[point as usize]));
            let volume = edges.determinant() / 6.0;
            corners
                .iter()
                .for_each(|&point| volumes[point as usize] += volume / 4.0);
            (
                corners,
                Tetrahedron {
                    inverse_edges: edges.inverse(),
                    volume,
                },
            )
        };
        let elements: Vec<([u32; 4], Tetrahedron)> = tetrahedra.iter().map(element).collect();
        let band_width = band_width(tetrahedra.iter().copied(), rest.len(), MIN_BAND);
        let values = |&(corners, Tetrahedron { inverse_edges, volume }): &([u32; 4], Tetrahedron)| {
            let mut values = [0.0; 12];
            inverse_edges.write_cols_to_slice(&mut values);
            values[9] = volume.recip();
            (corners, values)
        };
        let batches = Batches::new(elements.iter().map(values), rest.len(), band_width);
        let pace = |(corners, element): &([u32; 4], Tetrahedron)| {
            let Mat3A { x_axis, y_axis, z_axis } = element.inverse_edges.transpose();
            let slopes = [x_axis + y_axis + z_axis, x_axis, y_axis, z_axis];
            element.volume
                * (0..4)
                    .map(|corner| slopes[corner].length_squared() / volumes[corners[corner] as usize])
                    .sum::<f32>()
        };
        let pace = elements.iter().map(pace).sum::<f32>() / tetrahedra.len() as f32;
        let (faces, mut is_exposed) = (outer_faces(tetrahedra), vec![false; rest.len()]);
        faces
            .as_flattened()
            .iter()
            .for_each(|&point| is_exposed[point as usize] = true);
        Self {
            material,
            eased: material,
            tetrahedra: elements,
            batches,
            band_width,
            volumes,
            faces,
            is_exposed,
            spacing,
            pace,
        }
    }

    /// Its volume over its volume at rest, less one.
    pub fn volume_error(&self, positions: &[Vec3A]) -> f64 {
        let volume: f64 = self
            .tetrahedra
            .iter()
            .map(|(corners, _)| f64::from(edges(corners.map(|point| positions[point as usize])).determinant()) / 6.0)
            .sum();
        volume / self.volumes.iter().map(|&volume| f64::from(volume)).sum::<f64>() - 1.0
    }

    pub(super) fn energy(&self, positions: &[Vec3A]) -> f64 {
        let (shear, bulk) = self.eased.moduli();
        let energy = |(corners, element): &([u32; 4], Tetrahedron)| {
            let strain = edges(corners.map(|point| positions[point as usize])) * element.inverse_edges;
            let growth = strain.determinant() - 1.0;
            f64::from(
                element.volume
                    * (shear / 2.0 * (squared_norm(strain) - 3.0) - shear * growth + bulk / 2.0 * growth * growth),
            )
        };
        self.tetrahedra.iter().map(energy).sum()
    }

    pub(super) fn ease(&mut self, share: f32) {
        let (now, wanted) = (self.eased, self.material);
        self.eased = SolidMaterial {
            density: ease_by_ratio(now.density, wanted.density, share),
            young_modulus: ease_by_ratio(now.young_modulus, wanted.young_modulus, share),
            poisson_ratio: 0.5 - ease_by_ratio(0.5 - now.poisson_ratio, 0.5 - wanted.poisson_ratio, share),
        };
    }

    /// Set by the shear modulus. Softening the bulk modulus changes little but the volume, so more of that is allowed.
    pub(super) fn longest_step(&self) -> f32 {
        let (shear, bulk) = self.eased.moduli();
        (SOFTENING * self.eased.density / (shear.max(0.15 * bulk) * self.pace)).sqrt()
    }

    pub(super) fn solve(&mut self, points: &mut Points, pass: Pass) {
        // Where the step is too long for the material, it is made as stiff as the step allows, and stays steady.
        let ((shear, bulk), unit) = (
            self.eased.moduli(),
            self.eased.density / (self.pace * pass.step * pass.step),
        );
        let moduli = Vec2::new(shear.min(STIFFEST * unit), bulk.min(STIFFEST_BULK * unit));
        let (softness, memory) = (moduli.recip() / (pass.step * pass.step), f32::from(pass.number > 0));
        let solve = |bundles: &mut [Tetrahedra], positions: &mut [Vec3A]| {
            with_simd!(simd => kernels::tetrahedra(simd, bundles, positions, softness, memory));
        };
        points
            .bands(self.band_width, pass.flight)
            .zip(&mut self.batches.bands)
            .for_each(|(own, band)| solve(band, own));
        self.batches.solve_across(&mut points.positions, solve);
    }
}
