//! Triangles of one material, with all that drawing needs at their vertices.

use std::{collections::HashMap, hash::Hash, sync::Arc};

use bevy::{
    math::{Affine3A, Vec2, Vec3, Vec4},
    mesh::Mesh,
};

use super::{Material, Shading};

/// Faces that meet at more than this many radians keep a sharp edge, where a file gives no normals.
const CREASE_ANGLE: f32 = 0.7;
/// Normals at one place whose dot product is above this belong to one smooth surface.
const SMOOTH_SEAM: f32 = 0.95;

/// Each list but `indices` has an item for every vertex, or is empty.
#[derive(Clone, Debug, Default)]
pub struct Primitive {
    pub positions: Vec<Vec3>,
    pub normals: Vec<Vec3>,
    /// Their origin is at a picture's top left.
    pub uvs: [Vec<Vec2>; 2],
    /// Linear.
    pub colors: Vec<Vec4>,
    pub indices: Vec<u32>,
    pub material: Option<Arc<Material>>,
}

/// The items of `values` at these indices. An empty list stays empty.
pub fn pick<T: Copy>(values: &[T], indices: &[u32]) -> Vec<T> {
    if values.is_empty() {
        return Vec::new();
    }
    indices.iter().map(|&index| values[index as usize]).collect()
}

/// A key that is the same for equal positions. Adding zero turns -0 into 0.
pub fn position_key(position: Vec3) -> [u32; 3] {
    (position + 0.0).to_array().map(f32::to_bits)
}

/// Its length is twice the triangle's area.
pub fn face_normal([a, b, c]: [Vec3; 3]) -> Vec3 {
    (b - a).cross(c - a)
}

impl Primitive {
    /// The positions, normals and triangles of one of Bevy's meshes.
    pub fn of(mesh: &Mesh) -> Self {
        let vectors = |attribute| {
            let values = mesh.attribute(attribute).and_then(|values| values.as_float3());
            values.into_iter().flatten().copied().map(Vec3::from).collect()
        };
        let indices = mesh.indices().into_iter().flat_map(|indices| indices.iter());
        Self {
            positions: vectors(Mesh::ATTRIBUTE_POSITION),
            normals: vectors(Mesh::ATTRIBUTE_NORMAL),
            indices: indices.map(|index| index as u32).collect(),
            ..Self::default()
        }
    }

    /// Whether it has a material or colours of its own.
    pub fn has_look(&self) -> bool {
        self.material.is_some() || !self.colors.is_empty()
    }

    /// The shortest side of the box round it.
    pub fn thickness(&self) -> f32 {
        let high = self.positions.iter().copied().fold(Vec3::MIN, Vec3::max);
        let low = self.positions.iter().copied().fold(Vec3::MAX, Vec3::min);
        (high - low).min_element().max(0.0)
    }

    pub fn triangles(&self) -> &[[u32; 3]] {
        self.indices.as_chunks().0
    }

    pub fn corners(&self, triangle: [u32; 3]) -> [Vec3; 3] {
        triangle.map(|index| self.positions[index as usize])
    }

    /// One whose vertices are copies of those at `sources`.
    pub fn with_vertices(&self, sources: &[u32], indices: Vec<u32>) -> Self {
        Self {
            positions: pick(&self.positions, sources),
            normals: pick(&self.normals, sources),
            uvs: self.uvs.each_ref().map(|uvs| pick(uvs, sources)),
            colors: pick(&self.colors, sources),
            indices,
            material: self.material.clone(),
        }
    }

    pub fn reverse_winding(&mut self) {
        for triangle in self.indices.as_chunks_mut::<3>().0 {
            triangle.swap(1, 2);
        }
    }

    pub fn transformed(mut self, transform: Affine3A) -> Self {
        let normal_matrix = transform.matrix3.inverse().transpose();
        for position in &mut self.positions {
            *position = transform.transform_point3(*position);
        }
        for normal in &mut self.normals {
            *normal = (normal_matrix * *normal).normalize_or(Vec3::Y);
        }
        self
    }

    /// Whether the two have the same material and the same attributes.
    pub fn is_like(&self, other: &Self) -> bool {
        let layout = |own: &Self| {
            let material = own.material.as_ref().map(Arc::as_ptr);
            (material, own.uvs.each_ref().map(Vec::is_empty), own.colors.is_empty())
        };
        layout(self) == layout(other)
    }

    /// Adds the triangles of one that is like it.
    pub fn append(&mut self, other: &Self) {
        let first = self.positions.len() as u32;
        self.indices.extend(other.indices.iter().map(|index| first + index));
        self.positions.extend(&other.positions);
        self.normals.extend(&other.normals);
        self.colors.extend(&other.colors);
        for (own, others) in self.uvs.iter_mut().zip(&other.uvs) {
            own.extend(others);
        }
    }

    /// Adds a vertex halfway between two, and returns its index.
    pub fn add_midpoint(&mut self, ends: [u32; 2]) -> u32 {
        fn add<T: Copy>(values: &mut Vec<T>, [a, b]: [u32; 2], midpoint: fn(T, T) -> T) {
            if !values.is_empty() {
                values.push(midpoint(values[a as usize], values[b as usize]));
            }
        }
        add(&mut self.positions, ends, Vec3::midpoint);
        add(&mut self.normals, ends, |a, b| (a + b).normalize_or(a));
        add(&mut self.colors, ends, Vec4::midpoint);
        for uvs in &mut self.uvs {
            add(uvs, ends, Vec2::midpoint);
        }
        self.positions.len() as u32 - 1
    }

    /// Works out normals, with a vertex for each side of a sharp edge. Returns the old index of each new vertex.
    pub fn crease(&mut self) -> Vec<u32> {
        // A fan is the faces round one position that face about the same way.
        let mut fans_at: HashMap<[u32; 3], Vec<u32>> = HashMap::new();
        let mut fan_normals = Vec::<Vec3>::new();
        let mut numbers: HashMap<(u32, u32), u32> = HashMap::new();
        let mut sources = Vec::new();
        let mut fan_of_vertex = Vec::new();
        let mut indices = Vec::with_capacity(self.indices.len());
        for &triangle in self.triangles() {
            let face = face_normal(self.corners(triangle));
            let direction = face.normalize_or_zero();
            for vertex in triangle {
                let fans = fans_at
                    .entry(position_key(self.positions[vertex as usize]))
                    .or_default();
                let is_alike =
                    |fan: &u32| fan_normals[*fan as usize].normalize_or_zero().dot(direction) > CREASE_ANGLE.cos();
                let fan = fans.iter().copied().find(is_alike).unwrap_or_else(|| {
                    fans.push(fan_normals.len() as u32);
                    fan_normals.push(Vec3::ZERO);
                    fan_normals.len() as u32 - 1
                });
                fan_normals[fan as usize] += face;
                indices.push(*numbers.entry((vertex, fan)).or_insert_with(|| {
                    sources.push(vertex);
                    fan_of_vertex.push(fan);
                    sources.len() as u32 - 1
                }));
            }
        }
        *self = self.with_vertices(&sources, indices);
        let normal = |&fan: &u32| fan_normals[fan as usize].normalize_or(Vec3::Y);
        self.normals = fan_of_vertex.iter().map(normal).collect();
        sources
    }

    /// For each vertex, the first one that has the same place and about the same normal. A seam in the UVs parts
    /// vertices that must be shaded as one.
    pub fn smoothing_groups<K: Hash + Eq>(&self, place: impl Fn(usize) -> K) -> Vec<u32> {
        let mut firsts_at: HashMap<K, Vec<u32>> = HashMap::new();
        let group = |(vertex, normal): (usize, &Vec3)| {
            let firsts = firsts_at.entry(place(vertex)).or_default();
            let is_alike = |first: &u32| self.normals[*first as usize].dot(*normal) > SMOOTH_SEAM;
            firsts.iter().copied().find(is_alike).unwrap_or_else(|| {
                firsts.push(vertex as u32);
                vertex as u32
            })
        };
        self.normals.iter().enumerate().map(group).collect()
    }

    /// Sets the normals from the triangles, weighted by their areas. `groups` are smoothing groups, or empty.
    pub fn smooth(&mut self, groups: &[u32]) {
        let group = |vertex: usize| groups.get(vertex).map_or(vertex, |&first| first as usize);
        let mut sums = vec![Vec3::ZERO; self.positions.len()];
        for &triangle in self.triangles() {
            let normal = face_normal(self.corners(triangle));
            for vertex in triangle {
                sums[group(vertex as usize)] += normal;
            }
        }
        let normal = |vertex: usize| sums[group(vertex)].normalize_or(Vec3::Y);
        self.normals = (0..sums.len()).map(normal).collect();
    }

    /// The shell that draws a toon material's outline: the same vertices, pushed out, with the faces turned inward.
    pub fn outline(&self) -> Option<Self> {
        let Shading::Toon(toon) = &self.material.as_ref()?.shading else {
            return None;
        };
        let outline = toon.outline.as_ref()?;
        let mut shell = self.clone();
        for (vertex, (position, normal)) in shell.positions.iter_mut().zip(&self.normals).enumerate() {
            let map = outline.width_map.as_ref();
            let share = map.and_then(|map| Some(map.texel(*self.uvs[map.channel].get(vertex)?).y));
            *position += normal * outline.width * share.unwrap_or(1.0);
        }
        shell.reverse_winding();
        shell.material = Some(outline.material.clone());
        Some(shell)
    }
}
