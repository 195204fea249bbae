//! From a soft body's settings to tetrahedra, with its own surface riding on them.

use bevy::math::Vec3A;
use kinetarium_solvers::xpbd::{Deformable, Matter, Solid, SolidMaterial, Tuning, lattice::Lattice};

use super::SoftBody;
use crate::{
    kinds::deformable::surfaces,
    library::{Primitive, primitive::position_key},
    prelude::*,
    shape::{Shape, rotation},
};

/// The longest side of a triangle that is drawn, in cells.
const MAX_EDGE_LENGTH: f32 = 0.7;

/// A surface that rides on the tetrahedra.
pub struct Skin {
    pub surface: Primitive,
    pub smoothing_groups: Vec<u32>,
    /// For each vertex, the nodes that it rides on and their weights.
    weights: Vec<Vec<(u32, f32)>>,
}

impl Skin {
    pub fn positions(&self, nodes: &[Point]) -> Vec<Vec3> {
        let place = |weights: &Vec<(u32, f32)>| {
            let first = weights
                .first()
                .map_or(nodes[0].position, |weight| nodes[weight.0 as usize].position);
            (first
                + weights
                    .iter()
                    .map(|&(node, weight)| (nodes[node as usize].position - first) * f64::from(weight))
                    .sum::<DVec3>())
            .as_vec3()
        };
        self.weights.iter().map(place).collect()
    }
}

pub fn material(settings: &SoftBody) -> SolidMaterial {
    SolidMaterial {
        density: settings.density as f32,
        young_modulus: settings.young_modulus as f32,
        poisson_ratio: settings.poisson_ratio as f32,
    }
}

pub fn tuning(settings: &SoftBody) -> Tuning {
    Tuning {
        damping: settings.damping,
        friction: settings.friction as f32,
        substeps: settings.substeps,
        iterations: settings.iterations,
    }
}

/// Its points are relative to its position.
pub fn build(settings: &SoftBody, library: &Library) -> (Deformable, Vec<Skin>) {
    let mut surfaces = surfaces::of_shape(&settings.shape, library);
    if surfaces.iter().all(|surface| surface.indices.is_empty()) {
        // A file that went missing after it was checked.
        surfaces = surfaces::of_shape(&Shape::default(), library);
    }
    let bounds = settings.shape.bounds(DVec3::ZERO, Default::default(), library);
    let cell_size = settings.cell_size.min((bounds.max - bounds.min).max_element()) as f32;
    for surface in surfaces.iter_mut() {
        surfaces::refine(surface, MAX_EDGE_LENGTH * cell_size);
    }
    let triangles: Vec<[Vec3A; 3]> = surfaces::corners(&surfaces)
        .map(|corners| corners.map(Vec3A::from))
        .collect();
    let lattice = Lattice::fill(&triangles, cell_size);
    let skin = |surface: Primitive| Skin {
        smoothing_groups: surface.smoothing_groups(|vertex| position_key(surface.positions[vertex])),
        weights: lattice.embed(
            &surface
                .positions
                .iter()
                .map(|&place| place.into())
                .collect::<Vec<Vec3A>>(),
        ),
        surface,
    };

    let turn = rotation(settings.rotation_deg).as_quat();
    let nodes: Vec<Vec3A> = lattice.nodes.iter().map(|&node| turn * node).collect();
    let solid = Solid::new(&nodes, &lattice, material(settings));
    let mut body = Deformable::new(nodes, Matter::Solid(Box::new(solid)), tuning(settings));
    body.points.velocities.fill(settings.velocity.as_vec3a());
    (body, surfaces.into_iter().map(skin).collect())
}
