//! glTF 2, GLB and VRM files.
//!
//! Bevy's loader needs a renderer, and reads neither Draco nor meshopt. So the `gltf` crate's types are filled here,
//! without its validation, which refuses some valid files. Each index is checked where it is used.

mod accessors;
mod clips;
mod compression;
mod file;
mod materials;
mod meshes;
mod mtoon;
mod specular_glossiness;
mod vrm;
mod vrm_copy;

use std::{
    collections::{HashMap, HashSet},
    path::Path,
};

use bevy::{
    math::{Mat4, Quat, Vec3, Vec4},
    transform::components::Transform,
};
use file::GltfFile;
use gltf::json::Node;
use serde_json::Value;
pub use vrm_copy::with_tuned_springs;

use super::side_files::SideFiles;
use crate::{
    library::{Rig, rig::Bone},
    problem::excerpt,
};

/// Extensions that are read, or that do not change how a model looks here.
const UNDERSTOOD: [&str; 31] = [
    "EXT_meshopt_compression",
    "EXT_texture_webp",
    "KHR_animation_pointer",
    "KHR_draco_mesh_compression",
    "KHR_lights_punctual",
    "KHR_materials_clearcoat",
    "KHR_materials_diffuse_transmission",
    "KHR_materials_emissive_strength",
    "KHR_materials_ior",
    "KHR_materials_pbrSpecularGlossiness",
    "KHR_materials_sheen",
    "KHR_materials_specular",
    "KHR_materials_transmission",
    "KHR_materials_unlit",
    "KHR_materials_variants",
    "KHR_materials_volume",
    "KHR_mesh_quantization",
    "KHR_meshopt_compression",
    "KHR_texture_basisu",
    "KHR_texture_transform",
    "KHR_xmp",
    "KHR_xmp_json_ld",
    "MSFT_lod",
    "MSFT_texture_dds",
    "VRM",
    "VRMC_materials_hdr_emissiveMultiplier",
    "VRMC_materials_mtoon",
    "VRMC_springBone",
    "VRMC_springBone_extended_collider",
    "VRMC_vrm",
    "VRMC_vrm_animation",
];

/// The nodes of a file's scene, in the order of their bones.
struct Nodes<'a> {
    /// Each with its index in the file.
    all: Vec<(usize, &'a Node)>,
    bone_of: HashMap<usize, usize>,
    /// For each, which of the rig's weights are those of its morph targets.
    weights: Vec<std::ops::Range<usize>>,
}

pub fn read(bytes: &[u8], path: &Path) -> Result<Rig, String> {
    let mut files = SideFiles::of(path);
    let file = GltfFile::parse(bytes, &files)?;
    for name in list(&file.json["extensionsUsed"]).filter_map(Value::as_str) {
        if !UNDERSTOOD.contains(&name) {
            files.omit(format!("the extension {}", excerpt(name)));
        }
    }
    let mut rig = Rig::default();
    let nodes = add_bones(&file, &mut rig)?;
    rig.clips = clips::read(&file, &nodes, &mut files);
    rig.skins = meshes::read(&file, &nodes, &rig, &mut files)?;
    vrm::read(&file.json["extensions"], &nodes.bone_of, &mut rig);
    rig.omissions = files.omissions;
    Ok(rig)
}

/// Makes a bone of each node in the scene, parents first.
fn add_bones<'a>(file: &'a GltfFile, rig: &mut Rig) -> Result<Nodes<'a>, String> {
    let root = &file.root;
    let stated = root.scene.and_then(|index| root.get(index));
    let scene = stated
        .into_iter()
        .chain(&root.scenes)
        .find(|scene| !scene.nodes.is_empty());
    let roots: Vec<usize> = match scene {
        Some(scene) => scene.nodes.iter().map(|index| index.value()).collect(),
        None => {
            let children = root.nodes.iter().flat_map(|node| node.children.iter().flatten());
            let children: HashSet<usize> = children.map(|index| index.value()).collect();
            (0..root.nodes.len())
                .filter(|index| !children.contains(index))
                .collect()
        }
    };
    let mut nodes = Nodes {
        all: Vec::new(),
        bone_of: HashMap::new(),
        weights: Vec::new(),
    };
    let mut waiting: Vec<(usize, Option<usize>)> = roots.into_iter().rev().map(|index| (index, None)).collect();
    while let Some((index, parent)) = waiting.pop() {
        let node = root.nodes.get(index).ok_or_else(|| missing("node", index))?;
        if nodes.bone_of.contains_key(&index) {
            continue;
        }
        let bone = rig.bones.len();
        let children = node.children.iter().flatten().rev();
        waiting.extend(children.map(|child| (child.value(), Some(bone))));
        rig.bones.push(Bone {
            name: node.name.clone().unwrap_or_else(|| format!("node {index}")),
            parent,
            rest: transform(node),
        });

        let mesh = node.mesh.and_then(|mesh| root.get(mesh));
        let targets = mesh.and_then(|mesh| mesh.primitives.first()?.targets.as_ref());
        let first = rig.weights.len();
        let given = node.weights.as_ref().or(mesh.and_then(|mesh| mesh.weights.as_ref()));
        rig.weights.extend(given.into_iter().flatten());
        rig.weights.resize(first + targets.map_or(0, Vec::len), 0.0);
        nodes.weights.push(first..rig.weights.len());
        nodes.bone_of.insert(index, bone);
        nodes.all.push((index, node));
    }
    Ok(nodes)
}

fn transform(node: &Node) -> Transform {
    let parts = Transform {
        translation: node.translation.map_or(Vec3::ZERO, Vec3::from),
        rotation: node
            .rotation
            .map_or(Quat::IDENTITY, |rotation| Quat::from_array(rotation.0)),
        scale: node.scale.map_or(Vec3::ONE, Vec3::from),
    };
    let own = node
        .matrix
        .map_or(parts, |matrix| Transform::from_matrix(Mat4::from_cols_array(&matrix)));
    // A matrix that flattens its node has no rotation.
    own.with_rotation(Quat::from_vec4(Vec4::from(own.rotation).normalize_or(Vec4::W)))
}

fn missing(what: &str, index: usize) -> String {
    format!("it names {what} {index}, which it does not have")
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn index(value: &Value) -> Option<usize> {
    value.as_u64().map(|index| index as usize)
}

fn number(value: &Value, default: f32) -> f32 {
    value.as_f64().map_or(default, |number| number.clamp(-1e4, 1e4) as f32)
}

fn numbers<const N: usize, T: From<[f32; N]> + Into<[f32; N]>>(value: &Value, default: T) -> T {
    let default = default.into();
    std::array::from_fn(|place| number(&value[place], default[place])).into()
}
