//! The meshes that solids are drawn with.

use std::{
    f32::consts::TAU,
    hash::{Hash, Hasher},
    sync::Arc,
};

use bevy::{
    asset::RenderAssetUsages,
    math::{DQuat, DVec3},
    mesh::{Indices, PrimitiveTopology},
    prelude::*,
};

use super::{Look, Paint, material::Shared};
use crate::{
    library::{Library, Primitive, Shading, Triangles, rounded_box},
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
    /// Of this size, with edges of this radius or else a slight bevel.
    Box(Vec3, Option<f32>),
    /// A part of a model with its own look, and the model's thickness.
    Model(Arc<Primitive>, f32),
    /// The same, painted as the scene says.
    Painted(Arc<Primitive>, f32),
    /// The outline of a part that has a toon material.
    Outline(Arc<Primitive>),
    /// Turned about y from a smooth line through these radii and heights, which run upward.
    Lathe(&'static [[f32; 2]]),
}

impl MeshShape {
    fn identity(&self) -> (u8, [u32; 3], usize) {
        match self {
            Self::Sphere => (0, [0; 3], 0),
            Self::Cylinder => (1, [0; 3], 0),
            Self::Box(size, radius) => (
                2,
                size.to_array().map(f32::to_bits),
                radius.map_or(1, f32::to_bits) as usize,
            ),
            Self::Model(part, _) => (3, [0; 3], Arc::as_ptr(part).addr()),
            Self::Painted(part, _) => (5, [0; 3], Arc::as_ptr(part).addr()),
            Self::Outline(part) => (6, [0; 3], Arc::as_ptr(part).addr()),
            Self::Lathe(outline) => (4, [0; 3], outline.as_ptr().addr()),
        }
    }

    pub fn primitive(&self, is_coarse: bool) -> Primitive {
        let (sectors, stacks, sides) = if is_coarse { (12, 8, 6) } else { (48, 32, 40) };
        match self {
            Self::Sphere => Primitive::of(&Sphere::new(0.5).mesh().uv(sectors, stacks)),
            Self::Cylinder => Primitive::of(&Cylinder::new(0.5, 1.0).mesh().resolution(sides).into()),
            Self::Box(size, None) => rounded_box(*size, (BEVEL * size.min_element()).min(MAX_BEVEL), 1),
            Self::Box(size, Some(radius)) => rounded_box(*size, *radius, if is_coarse { 1 } else { 4 }),
            Self::Model(part, _) => Primitive::clone(part),
            Self::Painted(part, _) => Primitive {
                colors: Vec::new(),
                ..Primitive::clone(part)
            },
            Self::Outline(part) => part.outline().unwrap_or_default(),
            Self::Lathe(outline) => lathe(outline),
        }
    }

    pub(crate) fn look(&self, paint: Paint) -> Look {
        match self {
            Self::Sphere | Self::Cylinder => paint.look().with_thickness(1.0),
            Self::Box(size, _) => paint.look().with_thickness(size.min_element()),
            Self::Model(part, thickness) => paint.look_on(part).with_thickness(*thickness),
            Self::Painted(part, thickness) => paint.look_over(part).with_thickness(*thickness),
            Self::Outline(part) => {
                let mut look = paint.look_on(part);
                look.key.own = outline_material(part).map(Shared);
                look
            }
            Self::Lathe(_) => paint.look().with_thickness(0.1),
        }
    }
}

fn outline_material(part: &Primitive) -> Option<Arc<crate::library::Material>> {
    match &part.material.as_ref()?.shading {
        Shading::Toon(toon) => Some(toon.outline.as_ref()?.material.clone()),
        _ => None,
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
pub fn parts(shape: &Shape, has_own_materials: bool, library: &Library) -> Vec<(MeshShape, Transform)> {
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
            Shape::Box { size, rounding } => add(
                MeshShape::Box(size.as_vec3(), rounding.map(|radius| radius as f32)),
                Vec3::ZERO,
                Vec3::ONE,
            ),
            Shape::Cylinder { radius, length } => add(MeshShape::Cylinder, Vec3::ZERO, rod(radius, length)),
            Shape::Capsule { radius, length } => {
                add(MeshShape::Cylinder, Vec3::ZERO, rod(radius, length));
                for end in [-0.5, 0.5] {
                    add(MeshShape::Sphere, Vec3::Y * end * length as f32, ball(radius));
                }
            }
            Shape::Mesh { .. } | Shape::Text { .. } | Shape::Svg { .. } => {
                // The mesh that the solver has read, even if the file has changed since.
                if let Some((mesh, centre, scale)) = part.model(&library.frozen()) {
                    for shape in of_model(&mesh, has_own_materials) {
                        add(shape, -centre * scale, Vec3::splat(scale));
                    }
                }
            }
            Shape::Compound { .. } => {}
        }
    });
    parts
}

pub fn of_model(mesh: &Triangles, has_own_materials: bool) -> Vec<MeshShape> {
    let thickness = (mesh.high - mesh.low).min_element();
    let mut shapes = Vec::new();
    for part in mesh.parts.iter().cloned() {
        if !has_own_materials {
            shapes.push(MeshShape::Painted(part, thickness));
            continue;
        }
        shapes.extend(outline_material(&part).map(|_| MeshShape::Outline(part.clone())));
        shapes.push(MeshShape::Model(part, thickness));
    }
    shapes
}

pub fn triangle_mesh(positions: Vec<Vec3>, normals: Vec<Vec3>, indices: Vec<u32>) -> Mesh {
    Mesh::new(PrimitiveTopology::TriangleList, RenderAssetUsages::RENDER_WORLD)
        .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, positions)
        .with_inserted_attribute(Mesh::ATTRIBUTE_NORMAL, normals)
        .with_inserted_indices(Indices::U32(indices))
}

pub fn to_mesh(primitive: Primitive) -> Mesh {
    let [mut first_uvs, second_uvs] = primitive.uvs;
    let mut mesh = triangle_mesh(primitive.positions, primitive.normals, primitive.indices);
    if !second_uvs.is_empty() {
        first_uvs.resize(second_uvs.len(), Vec2::ZERO);
        mesh.insert_attribute(Mesh::ATTRIBUTE_UV_1, second_uvs);
    }
    if !first_uvs.is_empty() {
        mesh.insert_attribute(Mesh::ATTRIBUTE_UV_0, first_uvs);
    }
    if !primitive.colors.is_empty() {
        mesh.insert_attribute(Mesh::ATTRIBUTE_COLOR, primitive.colors);
    }
    mesh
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

fn lathe(outline: &[[f32; 2]]) -> Primitive {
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
    let corners = |cell: u32| [0, STEPS + 1, 1, 1, STEPS + 1, STEPS + 2].map(|corner| cell + corner);
    Primitive {
        positions,
        normals,
        indices: cells.flat_map(corners).collect(),
        ..default()
    }
}
