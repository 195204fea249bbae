//! Triangle surfaces of the built-in shapes, and making any surface fine enough to bend.

use std::collections::HashMap;

use bevy::{
    math::{DQuat, DVec3, Vec3},
    mesh::{MeshBuilder, Meshable},
    prelude::{Capsule3d, Cuboid, Cylinder, Sphere},
};

use crate::{
    library::{Library, Primitive, rounded_box},
    shape::Shape,
};

/// The most vertices that refining makes.
const MAX_VERTICES: usize = 150_000;

/// Halves sides until none is longer than `longest`. Both triangles on a side split it alike, so no crack opens.
pub fn refine(surface: &mut Primitive, longest: f32) {
    let mut middles: HashMap<[u32; 2], u32> = HashMap::new();
    let mut waiting = surface.triangles().to_vec();
    surface.indices.clear();
    while let Some([a, b, c]) = waiting.pop() {
        let positions = &surface.positions;
        let length = |[from, to, _]: &[u32; 3]| positions[*from as usize].distance(positions[*to as usize]);
        let turned @ [a, b, c] = [[b, c, a], [c, a, b]].into_iter().fold([a, b, c], |best, other| {
            if length(&other) > length(&best) { other } else { best }
        });
        let side = [a.min(b), a.max(b)];
        if length(&turned) <= longest || positions.len() > MAX_VERTICES && !middles.contains_key(&side) {
            surface.indices.extend(turned);
            continue;
        }
        let middle = *middles.entry(side).or_insert_with(|| surface.add_midpoint([a, b]));
        waiting.extend([[a, middle, c], [middle, b, c]]);
    }
}

pub fn is_closed(triangles: &[[u32; 3]]) -> bool {
    let mut sides: Vec<[u32; 2]> = triangles
        .iter()
        .flat_map(|&[a, b, c]| [[a, b], [b, c], [c, a]])
        .map(|[a, b]| [a.min(b), a.max(b)])
        .collect();
    sides.sort_unstable();
    sides.chunk_by(|a, b| a == b).all(|shared| shared.len() == 2)
}

/// The surfaces of a shape, in its own frame.
pub fn of_shape(shape: &Shape, library: &Library) -> Vec<Primitive> {
    let mut all = Vec::new();
    shape.for_each_part(DVec3::ZERO, DQuat::IDENTITY, &mut |part, position, turn| {
        let mut surfaces = match *part {
            Shape::Sphere { radius } => Sphere::new(radius as f32)
                .mesh()
                .ico(9)
                .iter()
                .map(Primitive::of)
                .collect(),
            Shape::Box {
                size,
                rounding: Some(radius),
            } if radius > 0.0 => vec![rounded_box(size.as_vec3(), radius as f32, 4)],
            Shape::Box { size, .. } => vec![Primitive::of(&Cuboid::from_size(size.as_vec3()).mesh().build())],
            Shape::Capsule { radius, length } => {
                vec![Primitive::of(
                    &Capsule3d::new(radius as f32, length as f32).mesh().build(),
                )]
            }
            Shape::Cylinder { radius, length } => {
                vec![Primitive::of(
                    &Cylinder::new(radius as f32, length as f32).mesh().build(),
                )]
            }
            Shape::Mesh { .. } | Shape::Text { .. } | Shape::Svg { .. } => {
                let Some((mesh, centre, scale)) = part.model(library) else {
                    return;
                };
                let mut parts: Vec<Primitive> = mesh.parts.iter().map(|part| Primitive::clone(part)).collect();
                for place in parts.iter_mut().flat_map(|part| &mut part.positions) {
                    *place = (*place - centre) * scale;
                }
                parts
            }
            Shape::Compound { .. } => Vec::new(),
        };
        for surface in &mut surfaces {
            for (place, normal) in surface.positions.iter_mut().zip(&mut surface.normals) {
                *place = (position + turn * place.as_dvec3()).as_vec3();
                *normal = turn.as_quat() * *normal;
            }
        }
        all.extend(surfaces);
    });
    all
}

/// The corners of every triangle.
pub fn corners(surfaces: &[Primitive]) -> impl Iterator<Item = [Vec3; 3]> {
    surfaces
        .iter()
        .flat_map(|surface| surface.triangles().iter().map(|&own| surface.corners(own)))
}
