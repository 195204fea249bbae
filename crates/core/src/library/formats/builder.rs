//! Primitives from faces whose corners each have values of their own.

use std::collections::HashMap;

use bevy::math::{Vec2, Vec3, Vec4};

use crate::library::{Primitive, primitive::face_normal};

#[derive(Clone, Copy, Default)]
pub struct Corner {
    /// The file's number for its position.
    pub vertex: u32,
    pub position: Vec3,
    pub normal: Option<Vec3>,
    /// With its origin at a picture's bottom left, as all formats but glTF have it.
    pub uv: Option<Vec2>,
    /// Linear.
    pub color: Option<Vec4>,
}

#[derive(Default)]
pub struct Builder {
    vertices: Vec<Corner>,
    indices: Vec<u32>,
    numbers: HashMap<(u32, [u32; 3], [u32; 2], [u32; 4]), u32>,
}

impl Builder {
    pub fn add_face(&mut self, corners: &[Corner]) {
        for corner in triangulate(corners).into_iter().flatten().map(|index| corners[index]) {
            let key = (
                corner.vertex,
                corner.normal.unwrap_or_default().to_array().map(f32::to_bits),
                corner.uv.unwrap_or_default().to_array().map(f32::to_bits),
                corner.color.unwrap_or_default().to_array().map(f32::to_bits),
            );
            self.indices.push(*self.numbers.entry(key).or_insert_with(|| {
                self.vertices.push(corner);
                self.vertices.len() as u32 - 1
            }));
        }
    }

    /// The file's number for each vertex.
    pub fn sources(&self) -> Vec<u32> {
        self.vertices.iter().map(|corner| corner.vertex).collect()
    }

    /// An attribute that no corner has is left empty.
    fn attribute<T: Copy>(&self, value: impl Fn(&Corner) -> Option<T>, missing: T) -> Vec<T> {
        if self.vertices.iter().all(|corner| value(corner).is_none()) {
            return Vec::new();
        }
        self.vertices
            .iter()
            .map(|corner| value(corner).unwrap_or(missing))
            .collect()
    }

    pub fn finish(self) -> Primitive {
        let flipped = |corner: &Corner| corner.uv.map(|uv| Vec2::new(uv.x, 1.0 - uv.y));
        Primitive {
            positions: self.vertices.iter().map(|corner| corner.position).collect(),
            normals: self.attribute(|corner| corner.normal, Vec3::ZERO),
            uvs: [self.attribute(flipped, Vec2::ZERO), Vec::new()],
            colors: self.attribute(|corner| corner.color, Vec4::ONE),
            indices: self.indices,
            material: None,
        }
    }
}

/// Cuts a face into triangles that keep its winding and, where it is concave, stay inside it.
fn triangulate(face: &[Corner]) -> Vec<[usize; 3]> {
    let facing = |triangle: [usize; 3]| face_normal(triangle.map(|index| face[index].position));
    let fan: Vec<[usize; 3]> = (2..face.len()).map(|last| [0, last - 1, last]).collect();
    let normal: Vec3 = fan.iter().copied().map(facing).sum();
    let is_concave = |normal: &Vec3| fan.iter().any(|&part| facing(part).dot(*normal) < 0.0);
    let Some(normal) = normal.try_normalize().filter(is_concave) else {
        return fan;
    };
    let (across, up) = normal.any_orthonormal_pair();
    let flatten = |corner: &Corner| [across, up].map(|axis| f64::from((corner.position - face[0].position).dot(axis)));
    let mut order = Vec::<usize>::new();
    earcut::Earcut::new().earcut(face.iter().map(flatten), &[], &mut order);
    let wind = |&[a, b, c]: &[usize; 3]| {
        if facing([a, b, c]).dot(normal) < 0.0 {
            [a, c, b]
        } else {
            [a, b, c]
        }
    };
    order.as_chunks().0.iter().map(wind).collect()
}
