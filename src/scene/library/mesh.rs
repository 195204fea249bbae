//! OBJ, STL and glTF files as plain triangles.

use std::{collections::HashMap, io::Cursor, path::Path};

use bevy::math::{Mat4, Vec3};

use super::{gltf_file::GltfFile, read_bytes};

const MOST_TRIANGLES: usize = 4_000_000;
/// Faces of a model that meet at more than this many radians keep a sharp edge.
const CREASE: f32 = 0.7;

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
            (self.low.midpoint(self.high), fit as f32 / (self.high - self.low).max_element())
        })
    }

    /// Positions, normals and indices, with a vertex of its own for each side of a sharp edge.
    pub fn creased(&self) -> (Vec<Vec3>, Vec<Vec3>, Vec<u32>) {
        let corners = |triangle: &[u32; 3]| triangle.map(|index| self.positions[index as usize]);
        let faces: Vec<Vec3> = self.indices.iter().map(corners).map(|[a, b, c]| (b - a).cross(c - a)).collect();
        // For each vertex, the sums of the faces round it that face about the same way, each with its new index.
        let mut fans: Vec<Vec<u32>> = vec![Vec::new(); self.positions.len()];
        let (mut positions, mut normals, mut indices) = (Vec::new(), Vec::<Vec3>::new(), Vec::new());
        for (&vertex, face) in self
            .indices
            .iter()
            .zip(faces)
            .flat_map(|(triangle, face)| triangle.iter().map(move |vertex| (vertex, face)))
        {
            let is_alike = |index: &&u32| {
                normals[**index as usize].normalize_or_zero().dot(face.normalize_or_zero()) > CREASE.cos()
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
        (positions, normals.into_iter().map(|normal| normal.normalize_or(Vec3::Y)).collect(), indices)
    }

    pub fn weld(corners: &[[Vec3; 3]]) -> Result<Self, String> {
        if corners.len() > MOST_TRIANGLES {
            return Err(format!("it has {} triangles and the limit is {MOST_TRIANGLES}; simplify it", corners.len()));
        }
        if !corners.as_flattened().iter().all(|corner| corner.abs().cmplt(Vec3::splat(1e12)).all()) {
            return Err("it has a vertex that is not a finite number".into());
        }
        let mut mesh = Self { low: Vec3::MAX, high: Vec3::MIN, ..Self::default() };
        let mut known: HashMap<[u32; 3], u32> = HashMap::new();
        for triangle in corners.iter().filter(|[a, b, c]| (b - a).cross(c - a) != Vec3::ZERO) {
            mesh.indices.push(triangle.map(|corner| {
                // Adding zero turns -0 into 0.
                *known.entry((corner + 0.0).to_array().map(f32::to_bits)).or_insert_with(|| {
                    (mesh.low, mesh.high) = (mesh.low.min(corner), mesh.high.max(corner));
                    mesh.positions.push(corner);
                    mesh.positions.len() as u32 - 1
                })
            }));
        }
        if mesh.indices.is_empty() { Err("it has no triangles".into()) } else { Ok(mesh) }
    }
}

pub fn read(path: &Path) -> Result<Triangles, String> {
    Triangles::weld(&match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
        "obj" => obj(&read_bytes(path)?)?,
        "stl" => stl(&read_bytes(path)?)?,
        "gltf" | "glb" | "vrm" => gltf(&GltfFile::open(path)?)?,
        _ => return Err("a mesh must be an .obj, .stl, .gltf or .glb file".into()),
    })
}

fn corners(positions: &[Vec3], indices: &[u32]) -> Result<Vec<[Vec3; 3]>, String> {
    let corner = |index: u32| positions.get(index as usize).copied().ok_or("a face names a vertex that does not exist");
    indices.as_chunks::<3>().0.iter().map(|&[a, b, c]| Ok([corner(a)?, corner(b)?, corner(c)?])).collect()
}

fn obj(bytes: &[u8]) -> Result<Vec<[Vec3; 3]>, String> {
    // Comments and material names come in any encoding, and the numbers in none.
    let text = crate::scene::text::decode("", bytes).unwrap_or_else(|_| String::from_utf8_lossy(bytes).into());
    let options =
        tobj::LoadOptions { triangulate: true, ignore_points: true, ignore_lines: true, ..Default::default() };
    let (models, _) = tobj::load_obj_buf(&mut text.as_bytes(), &options, |_| Ok(Default::default()))
        .map_err(|error| format!("it is not a whole OBJ file: {error}"))?;
    let part = |model: &tobj::Model| {
        let positions: Vec<Vec3> = model.mesh.positions.as_chunks::<3>().0.iter().map(|&xyz| xyz.into()).collect();
        corners(&positions, &model.mesh.indices)
    };
    Ok(models.iter().map(part).collect::<Result<Vec<_>, _>>()?.concat())
}

fn stl(bytes: &[u8]) -> Result<Vec<[Vec3; 3]>, String> {
    let broken = |error: std::io::Error| format!("it is not a whole STL file: {error}");
    let mut bytes = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes).to_vec();
    // Many binary files begin with `solid`, as a text one does. Their length gives them away.
    let count = bytes.get(80..).and_then(<[u8]>::first_chunk).map(|count| u32::from_le_bytes(*count) as usize);
    if count.is_some_and(|count| bytes.len() == 84 + 50 * count) {
        bytes[0] = 0;
    }
    let mut cursor = Cursor::new(bytes);
    let triangles = stl_io::create_stl_reader(&mut cursor).map_err(broken)?;
    triangles.map(|triangle| Ok(triangle.map_err(broken)?.vertices.map(|vertex| vertex.0.into()))).collect()
}

fn gltf(file: &GltfFile) -> Result<Vec<[Vec3; 3]>, String> {
    let mut all = Vec::new();
    for (node, placed) in file.placed_nodes() {
        // A skinned mesh ignores its node's place.
        let placed = if node.skin().is_some() { Mat4::IDENTITY } else { placed };
        for primitive in node.mesh().iter().flat_map(|mesh| mesh.primitives()) {
            let (positions, indices) = file.triangles(&primitive)?;
            let positions: Vec<Vec3> =
                positions.into_iter().map(|position| placed.transform_point3(position)).collect();
            let mirrored = placed.determinant() < 0.0;
            all.extend(
                corners(&positions, &indices)?
                    .into_iter()
                    .map(|[a, b, c]| if mirrored { [a, c, b] } else { [a, b, c] }),
            );
            if all.len() > MOST_TRIANGLES {
                return Ok(all);
            }
        }
    }
    Ok(all)
}
