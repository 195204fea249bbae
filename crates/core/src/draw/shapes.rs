//! The meshes that solids are drawn with.

use std::{
    f32::consts::{FRAC_PI_4, TAU},
    hash::{Hash, Hasher},
    sync::Arc,
};

use bevy::{
    asset::RenderAssetUsages,
    math::{DQuat, DVec3},
    mesh::{Indices, PrimitiveTopology},
    prelude::*,
};

use crate::{
    library::{Library, Triangles},
    shape::Shape,
};

/// A box's edges are rounded by this share of its shortest side, so that they catch the light and neighbours stand apart.
const BEVEL: f32 = 0.05;
/// The largest such rounding, in metres.
const MAX_BEVEL: f32 = 0.015;

#[derive(Clone)]
pub enum MeshShape {
    /// One unit across.
    Sphere,
    /// One unit across and long, along y.
    Cylinder,
    /// Of this size.
    Box(Vec3),
    Model(Arc<Triangles>),
    /// Turned about y from a smooth line through these radii and heights, which run upward.
    Lathe(&'static [[f32; 2]]),
}

impl MeshShape {
    fn identity(&self) -> (u8, [u32; 3], usize) {
        match self {
            Self::Sphere => (0, [0; 3], 0),
            Self::Cylinder => (1, [0; 3], 0),
            Self::Box(size) => (2, size.to_array().map(f32::to_bits), 0),
            Self::Model(model) => (3, [0; 3], Arc::as_ptr(model).addr()),
            Self::Lathe(outline) => (4, [0; 3], outline.as_ptr().addr()),
        }
    }

    pub(super) fn mesh(&self, coarse: bool) -> Mesh {
        match self {
            Self::Sphere => Sphere::new(0.5)
                .mesh()
                .uv(if coarse { 12 } else { 40 }, if coarse { 8 } else { 24 }),
            Self::Cylinder => Cylinder::new(0.5, 1.0)
                .mesh()
                .resolution(if coarse { 6 } else { 40 })
                .into(),
            Self::Box(size) => bevelled_box(*size),
            Self::Model(model) => {
                let (positions, normals, indices) = model.creased();
                triangle_mesh(positions, normals, indices)
            }
            Self::Lathe(outline) => lathe(outline),
        }
    }
}

impl PartialEq for MeshShape {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for MeshShape {}

impl Hash for MeshShape {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

/// The solids that make up a shape, each with its place in it.
pub fn parts(shape: &Shape, library: &Library) -> Vec<(MeshShape, Transform)> {
    let mut parts = Vec::new();
    shape.for_each_part(DVec3::ZERO, DQuat::IDENTITY, &mut |part, position, rotation| {
        let frame = Transform::from_translation(position.as_vec3()).with_rotation(rotation.as_quat());
        let mut add = |shape, offset: Vec3, scale: Vec3| {
            parts.push((shape, frame * Transform::from_translation(offset).with_scale(scale)));
        };
        let ball = |radius: f64| Vec3::splat(2.0 * radius as f32);
        let rod = |radius: f64, length: f64| DVec3::new(2.0 * radius, length, 2.0 * radius).as_vec3();
        match *part {
            Shape::Sphere { radius } => add(MeshShape::Sphere, Vec3::ZERO, ball(radius)),
            Shape::Box { size } => add(MeshShape::Box(size.as_vec3()), Vec3::ZERO, Vec3::ONE),
            Shape::Cylinder { radius, length } => add(MeshShape::Cylinder, Vec3::ZERO, rod(radius, length)),
            Shape::Capsule { radius, length } => {
                add(MeshShape::Cylinder, Vec3::ZERO, rod(radius, length));
                for end in [-0.5, 0.5] {
                    add(MeshShape::Sphere, Vec3::Y * end * length as f32, ball(radius));
                }
            }
            Shape::Mesh { ref path, fit, .. } => {
                // The mesh that the solver has read, even if the file has changed since.
                if let Ok(mesh) = library.frozen().mesh(path) {
                    let (centre, scale) = mesh.fitting(fit);
                    add(MeshShape::Model(mesh), -centre * scale, Vec3::splat(scale));
                }
            }
            Shape::Compound { .. } => {}
        }
    });
    parts
}

pub fn triangle_mesh(positions: Vec<Vec3>, normals: Vec<Vec3>, indices: Vec<u32>) -> Mesh {
    Mesh::new(PrimitiveTopology::TriangleList, RenderAssetUsages::RENDER_WORLD)
        .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, positions)
        .with_inserted_attribute(Mesh::ATTRIBUTE_NORMAL, normals)
        .with_inserted_indices(Indices::U32(indices))
}

/// Each face is a 4 by 4 grid whose rim bends halfway round the edges.
fn bevelled_box(size: Vec3) -> Mesh {
    let bevel = (BEVEL * size.min_element()).min(MAX_BEVEL);
    let mut positions = Vec::new();
    let mut normals = Vec::new();
    let mut indices = Vec::new();
    for (axis, sign) in (0..3).flat_map(|axis| [(axis, 1.0), (axis, -1.0)]) {
        let out = Vec3::AXES[axis] * sign;
        let across = Vec3::AXES[(axis + 1) % 3] * sign;
        let up = Vec3::AXES[(axis + 2) % 3];
        let first = positions.len() as u32;
        // Which side of the middle each grid line is on, and how far it has bent.
        let lines = [
            (-1.0, -FRAC_PI_4.tan()),
            (-1.0, 0.0),
            (1.0, 0.0),
            (1.0, FRAC_PI_4.tan()),
        ];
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

/// The place and the slope at `share` of the way along a Catmull-Rom spline.
pub fn spline(controls: &[Vec4], share: f32) -> (Vec4, Vec4) {
    let last = controls.len() - 1;
    let span = ((share * last as f32) as usize).min(last - 1);
    let slope = |at: usize| {
        (controls[last.min(at + 1)] - controls[at.saturating_sub(1)]) / if at == 0 || at == last { 1.0 } else { 2.0 }
    };
    let t = share * last as f32 - span as f32;
    let rise = controls[span + 1] - controls[span];
    let start = slope(span);
    let end = slope(span + 1);
    // The coefficients of the cubic Hermite polynomial.
    let square = 3.0 * rise - 2.0 * start - end;
    let cube = start + end - 2.0 * rise;
    (
        controls[span] + (start + (square + cube * t) * t) * t,
        start + (2.0 * square + 3.0 * cube * t) * t,
    )
}

fn lathe(outline: &[[f32; 2]]) -> Mesh {
    const STEPS: u32 = 32;
    let controls: Vec<Vec4> = outline
        .iter()
        .map(|&[radius, height]| Vec4::new(radius, height, 0.0, 0.0))
        .collect();
    let mut positions = Vec::new();
    let mut normals = Vec::new();
    for (place, slope) in (0..=STEPS).map(|ring| spline(&controls, ring as f32 / STEPS as f32)) {
        for side in (0..=STEPS).map(|side| Vec2::from_angle(side as f32 / STEPS as f32 * TAU)) {
            positions.push(Vec3::new(side.x * place.x, place.y, side.y * place.x));
            normals.push(Vec3::new(side.x * slope.y, -slope.x, side.y * slope.y).normalize());
        }
    }
    let cells = (0..STEPS * STEPS).map(|cell| cell / STEPS * (STEPS + 1) + cell % STEPS);
    triangle_mesh(
        positions,
        normals,
        cells
            .flat_map(|cell| [0, STEPS + 1, 1, 1, STEPS + 1, STEPS + 2].map(|corner| cell + corner))
            .collect(),
    )
}
