//! The meshes that solids are drawn with.

use std::{
    f32::consts::FRAC_PI_4,
    hash::{Hash, Hasher},
    sync::Arc,
};

use bevy::{
    asset::RenderAssetUsages,
    mesh::{Indices, PrimitiveTopology},
    prelude::*,
};

use crate::scene::library::Triangles;

/// A box's edges are rounded by this share of its shortest side, so that they catch the light and neighbours stand apart.
const BEVEL: f32 = 0.05;
/// The largest such rounding, in metres.
const WIDEST_BEVEL: f32 = 0.015;
/// Faces of a model that meet at more than this many radians keep a sharp edge.
const CREASE: f32 = 0.7;

#[derive(Clone)]
pub enum Form {
    /// One unit across.
    Sphere,
    /// One unit across and long, along y.
    Cylinder,
    /// Of this size.
    Box(Vec3),
    Model(Arc<Triangles>),
}

impl Form {
    fn identity(&self) -> (u8, [u32; 3], usize) {
        match self {
            Self::Sphere => (0, [0; 3], 0),
            Self::Cylinder => (1, [0; 3], 0),
            Self::Box(size) => (2, size.to_array().map(f32::to_bits), 0),
            Self::Model(model) => (3, [0; 3], Arc::as_ptr(model).addr()),
        }
    }

    pub fn mesh(&self, coarse: bool) -> Mesh {
        match self {
            Self::Sphere => Sphere::new(0.5).mesh().uv(if coarse { 12 } else { 40 }, if coarse { 8 } else { 24 }),
            Self::Cylinder => Cylinder::new(0.5, 1.0).mesh().resolution(if coarse { 6 } else { 40 }).into(),
            Self::Box(size) => bevelled_box(*size),
            Self::Model(model) => creased(model),
        }
    }
}

impl PartialEq for Form {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Form {}

impl Hash for Form {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

pub fn triangle_mesh(positions: Vec<Vec3>, normals: Vec<Vec3>, indices: Vec<u32>) -> Mesh {
    Mesh::new(PrimitiveTopology::TriangleList, RenderAssetUsages::RENDER_WORLD)
        .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, positions)
        .with_inserted_attribute(Mesh::ATTRIBUTE_NORMAL, normals)
        .with_inserted_indices(Indices::U32(indices))
}

/// Each face is a 4 by 4 grid whose rim bends halfway round the edges.
fn bevelled_box(size: Vec3) -> Mesh {
    let bevel = (BEVEL * size.min_element()).min(WIDEST_BEVEL);
    let (mut positions, mut normals, mut indices) = (Vec::new(), Vec::new(), Vec::new());
    for (axis, sign) in (0..3).flat_map(|axis| [(axis, 1.0), (axis, -1.0)]) {
        let (out, across, up) =
            (Vec3::AXES[axis] * sign, Vec3::AXES[(axis + 1) % 3] * sign, Vec3::AXES[(axis + 2) % 3]);
        let first = positions.len() as u32;
        // Which side of the middle each grid line is on, and how far it has bent.
        let lines = [(-1.0, -FRAC_PI_4.tan()), (-1.0, 0.0), (1.0, 0.0), (1.0, FRAC_PI_4.tan())];
        for (row, column) in lines.into_iter().flat_map(|row| lines.map(|column| (row, column))) {
            let normal = (out + across * column.1 + up * row.1).normalize();
            positions.push((out + across * column.0 + up * row.0) * (size / 2.0 - bevel) + normal * bevel);
            normals.push(normal);
        }
        indices
            .extend((0..9).flat_map(|cell| [0, 1, 5, 0, 5, 4].map(|corner| first + cell / 3 * 4 + cell % 3 + corner)));
    }
    triangle_mesh(positions, normals, indices)
}

fn creased(model: &Triangles) -> Mesh {
    let corners = |triangle: &[u32; 3]| triangle.map(|index| model.positions[index as usize]);
    let faces: Vec<Vec3> = model.indices.iter().map(corners).map(|[a, b, c]| (b - a).cross(c - a)).collect();
    // For each vertex, the sums of the faces round it that face about the same way, each with its new index.
    let mut fans: Vec<Vec<u32>> = vec![Vec::new(); model.positions.len()];
    let (mut positions, mut normals, mut indices) = (Vec::new(), Vec::<Vec3>::new(), Vec::new());
    for (&vertex, face) in
        model.indices.iter().zip(faces).flat_map(|(triangle, face)| triangle.iter().map(move |vertex| (vertex, face)))
    {
        let is_alike =
            |index: &&u32| normals[**index as usize].normalize_or_zero().dot(face.normalize_or_zero()) > CREASE.cos();
        let index = fans[vertex as usize].iter().find(is_alike).copied().unwrap_or_else(|| {
            fans[vertex as usize].push(positions.len() as u32);
            positions.push(model.positions[vertex as usize]);
            normals.push(Vec3::ZERO);
            positions.len() as u32 - 1
        });
        normals[index as usize] += face;
        indices.push(index);
    }
    triangle_mesh(positions, normals.into_iter().map(|normal| normal.normalize_or(Vec3::Y)).collect(), indices)
}
