//! A surface of triangles.

use std::collections::HashMap;

use bevy::math::Vec3;

const MAX_TRIANGLES: usize = 4_000_000;
/// Faces of a model that meet at more than this many radians keep a sharp edge.
const CREASE_ANGLE: f32 = 0.7;

/// All parts of a model as one surface. Corners at the same place are one vertex, and no triangle is empty.
#[derive(Debug, Default)]
pub struct Triangles {
    pub positions: Vec<Vec3>,
    pub indices: Vec<[u32; 3]>,
    pub low: Vec3,
    pub high: Vec3,
}

impl Triangles {
    /// The point to subtract, and then the scale, that give it this longest side.
    pub fn fitting(&self, fit: Option<f64>) -> (Vec3, f32) {
        fit.map_or((Vec3::ZERO, 1.0), |fit| {
            (
                self.low.midpoint(self.high),
                fit as f32 / (self.high - self.low).max_element(),
            )
        })
    }

    /// Positions, normals and indices, with a vertex of its own for each side of a sharp edge.
    pub fn creased(&self) -> (Vec<Vec3>, Vec<Vec3>, Vec<u32>) {
        let corners = |triangle: &[u32; 3]| triangle.map(|index| self.positions[index as usize]);
        let faces: Vec<Vec3> = self
            .indices
            .iter()
            .map(corners)
            .map(|[a, b, c]| (b - a).cross(c - a))
            .collect();
        // For each vertex, the sums of the faces round it that face about the same way, each with its new index.
        let mut fans: Vec<Vec<u32>> = vec![Vec::new(); self.positions.len()];
        let mut positions = Vec::new();
        let mut normals = Vec::<Vec3>::new();
        let mut indices = Vec::new();
        for (&vertex, face) in self
            .indices
            .iter()
            .zip(faces)
            .flat_map(|(triangle, face)| triangle.iter().map(move |vertex| (vertex, face)))
        {
            let is_alike = |index: &&u32| {
                normals[**index as usize]
                    .normalize_or_zero()
                    .dot(face.normalize_or_zero())
                    > CREASE_ANGLE.cos()
            };
            let index = fans[vertex as usize].iter().find(is_alike).copied().unwrap_or_else(|| {
                fans[vertex as usize].push(positions.len() as u32);
                positions.push(self.positions[vertex as usize]);
                normals.push(Vec3::ZERO);
                positions.len() as u32 - 1
            });
            normals[index as usize] += face;
            indices.push(index);
        }
        (
            positions,
            normals.into_iter().map(|normal| normal.normalize_or(Vec3::Y)).collect(),
            indices,
        )
    }

    pub fn weld(corners: &[[Vec3; 3]]) -> Result<Self, String> {
        if !corners
            .as_flattened()
            .iter()
            .all(|corner| corner.abs().cmplt(Vec3::splat(1e12)).all())
        {
            return Err("it has a vertex that is not a finite number".into());
        }
        let mut mesh = Self {
            low: Vec3::MAX,
            high: Vec3::MIN,
            ..Self::default()
        };
        let mut known: HashMap<[u32; 3], u32> = HashMap::new();
        for triangle in corners.iter().filter(|[a, b, c]| (b - a).cross(c - a) != Vec3::ZERO) {
            mesh.indices.push(triangle.map(|corner| {
                // Adding zero turns -0 into 0.
                *known
                    .entry((corner + 0.0).to_array().map(f32::to_bits))
                    .or_insert_with(|| {
                        mesh.low = mesh.low.min(corner);
                        mesh.high = mesh.high.max(corner);
                        mesh.positions.push(corner);
                        mesh.positions.len() as u32 - 1
                    })
            }));
        }
        if mesh.indices.is_empty() {
            Err("it has no triangles".into())
        } else {
            Ok(mesh)
        }
    }
}

pub fn refuse_excess(triangles: usize) -> Result<(), String> {
    if triangles > MAX_TRIANGLES {
        return Err(format!(
            "it has more than {MAX_TRIANGLES} triangles, which is the limit; simplify it"
        ));
    }
    Ok(())
}
