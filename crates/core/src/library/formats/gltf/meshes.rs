//! A glTF file's primitives, with their skins and morph targets.

use bevy::math::{Affine3A, Mat4, Vec2, Vec3, Vec4};
use gltf::json::{self, mesh::Mode, validation::Checked};
use serde_json::Value;

use super::{
    GltfFile, Nodes,
    accessors::Rows,
    compression::Draco,
    index,
    materials::{Entry, Materials},
    missing,
};
use crate::library::{
    Primitive, Rig, Shading,
    formats::side_files::SideFiles,
    mesh::refuse_excess,
    rig::{Morph, Skin, strongest},
};

/// The most vertices in all morph targets that are used.
const MAX_MORPHED_VERTICES: usize = 50_000_000;

/// One primitive of a file.
struct Source<'a> {
    file: &'a GltfFile,
    typed: &'a json::mesh::Primitive,
    json: &'a Value,
    draco: Option<Draco>,
}

pub fn read(file: &GltfFile, nodes: &Nodes, rig: &Rig, files: &mut SideFiles) -> Result<Vec<Skin>, String> {
    let mut sources = Vec::new();
    let mut triangles = 0usize;
    for (bone, (_, node)) in nodes.all.iter().enumerate() {
        let Some(number) = node.mesh.map(|mesh| mesh.value()) else {
            continue;
        };
        let mesh = file.root.meshes.get(number).ok_or_else(|| missing("mesh", number))?;
        for (place, typed) in mesh.primitives.iter().enumerate() {
            let source = Source {
                file,
                typed,
                json: &file.json["meshes"][number]["primitives"][place],
                draco: None,
            };
            if let Some(count) = source.triangle_count() {
                triangles = triangles.saturating_add(count.max(1));
                refuse_excess(triangles)?;
                sources.push((bone, source));
            } else {
                files.omit("points and lines");
            }
        }
    }

    let mut materials = Materials::default();
    let mut morphed_vertices = 0;
    let mut skins = Vec::new();
    for (bone, mut source) in sources {
        let view = index(&source.draco_extension()["bufferView"]);
        source.draco = view.map(|view| Draco::decode(file.view(view)?.0)).transpose()?;
        let entry = source
            .typed
            .material
            .map(|number| materials.get(file, number.value(), files));
        let mut skin = Skin::rigid(source.primitive(entry.transpose()?)?, bone);
        if let Some(binding) = nodes.all[bone].1.skin
            && source.bind(&mut skin, binding.value(), nodes).is_none()
        {
            files.omit("the bending of a skin whose joints or weights are missing");
        }
        let weights = nodes.weights[bone].clone().enumerate();
        for (target, weight) in weights.filter(|(_, weight)| rig.uses_weight(*weight)) {
            morphed_vertices += skin.primitive.positions.len();
            if morphed_vertices > MAX_MORPHED_VERTICES {
                files.omit(format!(
                    "morph targets past the limit of {MAX_MORPHED_VERTICES} vertices in all"
                ));
                break;
            }
            skin.morphs
                .push(source.morph(target, weight, skin.primitive.positions.len())?);
        }
        skins.push(skin);
    }
    Ok(skins)
}

impl Source<'_> {
    fn draco_extension(&self) -> &Value {
        &self.json["extensions"]["KHR_draco_mesh_compression"]
    }

    /// Points and lines have none.
    fn triangle_count(&self) -> Option<usize> {
        let count = |accessor: &Value| Some(self.file.accessor(index(accessor)?).ok()?.count.0 as usize);
        let vertices = count(self.json["attributes"].get("POSITION")?).unwrap_or(0);
        let corners = count(&self.json["indices"]).unwrap_or(vertices);
        let triangles = match self.typed.mode {
            Checked::Valid(Mode::Triangles) => corners / 3,
            Checked::Valid(Mode::TriangleStrip | Mode::TriangleFan) => corners,
            _ => return None,
        };
        Some(triangles.max(vertices / 3))
    }

    fn attribute(&self, name: &str) -> Result<Option<Rows>, String> {
        let Some(accessor) = index(&self.json["attributes"][name]) else {
            return Ok(None);
        };
        match self
            .draco
            .as_ref()
            .zip(index(&self.draco_extension()["attributes"][name]))
        {
            Some((draco, id)) => Ok(Some(draco.attribute(id)?.normalized(self.file.accessor(accessor)?))),
            None => self.file.rows(accessor).map(Some),
        }
    }

    /// An attribute, if it has a value for each of `count` vertices.
    fn complete(&self, name: &str, count: usize) -> Result<Option<Rows>, String> {
        Ok(self.attribute(name)?.filter(|rows| rows.len() == count))
    }

    fn indices(&self, vertices: usize) -> Result<Vec<u32>, String> {
        let mut order: Vec<u32> = match (&self.draco, self.typed.indices) {
            (Some(draco), _) => draco.indices(),
            (None, Some(accessor)) => {
                let numbers = self.file.rows(accessor.value())?.numbers;
                numbers.into_iter().map(|index| index as u32).collect()
            }
            (None, None) => (0..vertices as u32).collect(),
        };
        if order.iter().any(|&index| index as usize >= vertices) {
            return Err("a face names a vertex that does not exist".into());
        }
        let strip = |(number, three): (usize, &[u32])| [three[number % 2], three[1 - number % 2], three[2]];
        let fan = |pair: &[u32]| [order[0], pair[0], pair[1]];
        Ok(match self.typed.mode {
            Checked::Valid(Mode::TriangleStrip) if self.draco.is_none() => {
                order.windows(3).enumerate().flat_map(strip).collect()
            }
            Checked::Valid(Mode::TriangleFan) => order.windows(2).skip(1).flat_map(fan).collect(),
            _ => {
                order.truncate(order.len() / 3 * 3);
                order
            }
        })
    }

    fn primitive(&self, entry: Option<&Entry>) -> Result<Primitive, String> {
        let positions = self.attribute("POSITION")?.filter(|rows| rows.width == 3);
        let positions: Vec<Vec3> = positions.ok_or("a mesh's positions have the wrong type")?.vectors(0.0);
        let count = positions.len();
        let mut primitive = Primitive {
            normals: self
                .complete("NORMAL", count)?
                .map_or_else(Vec::new, |rows| rows.vectors(0.0)),
            indices: self.indices(count)?,
            material: entry.map(|entry| entry.material.clone()),
            positions,
            ..Primitive::default()
        };
        let is_toon = entry.is_some_and(|entry| matches!(entry.material.shading, Shading::Toon(_)));
        // MToon ignores the colours of vertices.
        if let Some(colors) = self.complete("COLOR_0", count)?.filter(|_| !is_toon) {
            primitive.colors = colors.vectors::<4, Vec4>(1.0);
        }
        let mappings = entry
            .map(|entry| &entry.mappings[..])
            .filter(|mappings| !mappings.is_empty());
        for (uvs, mapping) in primitive.uvs.iter_mut().zip(mappings.unwrap_or(&[Default::default()])) {
            if let Some(rows) = self.complete(&format!("TEXCOORD_{}", mapping.set), count)? {
                let stored: Vec<Vec2> = rows.vectors(0.0);
                *uvs = stored
                    .into_iter()
                    .map(|uv| mapping.transform.transform_point2(uv))
                    .collect();
            }
        }
        Ok(primitive)
    }

    /// Binds a skin to its joints, unless something that this takes is missing.
    fn bind(&self, skin: &mut Skin, binding: usize, nodes: &Nodes) -> Option<()> {
        let binding = self.file.root.skins.get(binding)?;
        let inverse_binds: Vec<[f32; 16]> = match binding.inverse_bind_matrices {
            Some(accessor) => self.file.rows(accessor.value()).ok()?.vectors(0.0),
            None => Vec::new(),
        };
        let joint = |(place, node): (usize, &json::Index<json::Node>)| {
            let matrix = inverse_binds.get(place).map_or(Mat4::IDENTITY, Mat4::from_cols_array);
            Some((*nodes.bone_of.get(&node.value())?, Affine3A::from_mat4(matrix)))
        };
        let joints: Vec<(usize, Affine3A)> = binding.joints.iter().enumerate().map(joint).collect::<Option<_>>()?;

        let count = skin.primitive.positions.len();
        let attribute = |name: &str, set: u32| self.complete(&format!("{name}_{set}"), count).ok().flatten();
        let sets = (0..4).map_while(|set| attribute("JOINTS", set).zip(attribute("WEIGHTS", set)));
        let sets: Vec<(Rows, Rows)> = sets.filter(|(joints, weights)| joints.width == weights.width).collect();
        let influences = |vertex: usize| {
            let pairs = sets.iter().flat_map(|(joints, weights)| {
                let own = vertex * joints.width..(vertex + 1) * joints.width;
                own.map(|place| (joints.numbers[place] as u16, weights.numbers[place] as f32))
            });
            Some(strongest(pairs.collect()))
                .filter(|four| four.iter().all(|(joint, _)| usize::from(*joint) < joints.len()))
        };
        if sets.is_empty() || joints.is_empty() {
            return None;
        }
        skin.influences = (0..count).map(influences).collect::<Option<_>>()?;
        skin.joints = joints;
        Some(())
    }

    fn morph(&self, target: usize, weight: usize, count: usize) -> Result<Morph, String> {
        let offsets = |name: &str| {
            let rows = index(&self.json["targets"][target][name]).map(|accessor| self.file.rows(accessor));
            let rows = rows.transpose()?.filter(|rows| rows.len() == count);
            Ok::<_, String>(rows.map(|rows| rows.vectors(0.0)))
        };
        Ok(Morph {
            weight,
            positions: offsets("POSITION")?.unwrap_or_else(|| vec![Vec3::ZERO; count]),
            normals: offsets("NORMAL")?.unwrap_or_default(),
        })
    }
}
