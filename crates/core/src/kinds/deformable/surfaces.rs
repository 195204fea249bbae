//! Triangle surfaces of the built-in shapes, and making any surface fine enough to bend.

use std::{collections::HashMap, sync::Arc};

use bevy::{
    math::{DQuat, DVec3, Vec2, Vec3, Vec4},
    mesh::{Mesh, MeshBuilder, Meshable},
    prelude::{Capsule3d, Cuboid, Cylinder, Sphere},
};

use crate::{
    library::{Bitmap, Library, extension},
    settings::FileName,
    shape::Shape,
};

/// The most vertices that refining makes.
const MAX_VERTICES: usize = 150_000;

/// A surface of one material. Where it has a sharp edge, its vertices are doubled.
#[derive(Clone, Default)]
pub struct TriangleSurface {
    pub positions: Vec<Vec3>,
    pub uvs: Vec<Vec2>,
    /// With a texture, its tint. See `Skin::colors`.
    pub tint: Vec4,
    pub triangles: Vec<[u32; 3]>,
    pub texture: Option<Arc<Bitmap>>,
}

impl TriangleSurface {
    pub fn of(mesh: &Mesh) -> Self {
        let positions: Vec<Vec3> = mesh
            .attribute(Mesh::ATTRIBUTE_POSITION)
            .and_then(|values| values.as_float3())
            .unwrap_or_default()
            .iter()
            .map(|&xyz| xyz.into())
            .collect();
        let indices: Vec<u32> = mesh
            .indices()
            .into_iter()
            .flat_map(|indices| indices.iter())
            .map(|index| index as u32)
            .collect();
        Self {
            uvs: vec![Vec2::ZERO; positions.len()],
            positions,
            triangles: indices.as_chunks().0.into(),
            ..Self::default()
        }
    }

    pub fn corners(&self) -> impl Iterator<Item = [Vec3; 3]> + '_ {
        self.triangles
            .iter()
            .map(|triangle| triangle.map(|vertex| self.positions[vertex as usize]))
    }

    /// Halves sides until none is longer than `longest`. Both triangles on a side split it alike, so no crack opens.
    pub fn refine(&mut self, longest: f32) {
        let mut middles: HashMap<[u32; 2], u32> = HashMap::new();
        let mut waiting = std::mem::take(&mut self.triangles);
        while let Some([a, b, c]) = waiting.pop() {
            let length =
                |[from, to, _]: &[u32; 3]| self.positions[*from as usize].distance(self.positions[*to as usize]);
            let turned @ [a, b, c] = [[b, c, a], [c, a, b]].into_iter().fold([a, b, c], |best, other| {
                if length(&other) > length(&best) { other } else { best }
            });
            let side = [a.min(b), a.max(b)];
            if length(&turned) <= longest || self.positions.len() > MAX_VERTICES && !middles.contains_key(&side) {
                self.triangles.push(turned);
                continue;
            }
            let middle = *middles.entry(side).or_insert_with(|| {
                self.positions
                    .push(self.positions[a as usize].midpoint(self.positions[b as usize]));
                self.uvs.push(self.uvs[a as usize].midpoint(self.uvs[b as usize]));
                self.positions.len() as u32 - 1
            });
            waiting.extend([[a, middle, c], [middle, b, c]]);
        }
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
pub fn of_shape(shape: &Shape, library: &Library) -> Vec<TriangleSurface> {
    let mut all = Vec::new();
    shape.for_each_part(DVec3::ZERO, DQuat::IDENTITY, &mut |part, position, turn| {
        let mut surfaces = match *part {
            Shape::Sphere { radius } => Sphere::new(radius as f32)
                .mesh()
                .ico(9)
                .iter()
                .map(TriangleSurface::of)
                .collect(),
            Shape::Box { size } => vec![TriangleSurface::of(&Cuboid::from_size(size.as_vec3()).mesh().build())],
            Shape::Capsule { radius, length } => {
                vec![TriangleSurface::of(
                    &Capsule3d::new(radius as f32, length as f32).mesh().build(),
                )]
            }
            Shape::Cylinder { radius, length } => {
                vec![TriangleSurface::of(
                    &Cylinder::new(radius as f32, length as f32).mesh().build(),
                )]
            }
            Shape::Mesh { ref path, fit, .. } => of_model(path, fit, library),
            Shape::Compound { .. } => Vec::new(),
        };
        let places = surfaces.iter_mut().flat_map(|surface| &mut surface.positions);
        for place in places {
            *place = (position + turn * place.as_dvec3()).as_vec3();
        }
        all.extend(surfaces);
    });
    all
}

fn of_model(path: &FileName, fit: Option<f64>, library: &Library) -> Vec<TriangleSurface> {
    let Ok(mesh) = library.mesh(path) else {
        return Vec::new();
    };
    let (centre, scale) = mesh.fitting(fit);
    let fitted = |positions: &[Vec3]| {
        positions
            .iter()
            .map(|&position| (position - centre) * scale)
            .collect::<Vec<Vec3>>()
    };
    let is_gltf = !matches!(extension(path.0.as_ref()).as_str(), "obj" | "stl");
    match is_gltf
        .then(|| library.rig(Some(path)).ok())
        .flatten()
        .filter(|rig| rig.skins.iter().any(|skin| skin.texture.is_some()))
    {
        Some(rig) => (rig.skins.iter())
            .map(|skin| TriangleSurface {
                positions: fitted(&skin.unposed(&rig)),
                uvs: skin.uvs.clone(),
                tint: skin.colors.first().copied().unwrap_or(Vec4::ONE),
                triangles: skin.indices.as_chunks().0.into(),
                texture: skin.texture.clone(),
            })
            .collect(),
        None => {
            let (positions, _, indices) = mesh.creased();
            vec![TriangleSurface {
                uvs: vec![Vec2::ZERO; positions.len()],
                positions: fitted(&positions),
                triangles: indices.as_chunks().0.into(),
                ..TriangleSurface::default()
            }]
        }
    }
}
