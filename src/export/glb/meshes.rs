//! Meshes: still ones, those with a morph target for each frame, and skins.

use std::sync::Arc;

use bevy::prelude::*;
use kinetarium_core::library::{Primitive, primitive::pick};
use serde_json::{Value, json};

use super::{
    Document, animation,
    document::{INDICES, VERTICES},
};
use crate::export::{armature::Armature, nodes::Sample};

/// The most frames of moving vertices. Their weights grow with its square.
const MAX_TARGETS: usize = 20_000;

fn rows(vectors: &[Vec3]) -> Vec<[f32; 3]> {
    vectors.iter().map(Vec3::to_array).collect()
}

/// Positions and normals, or the offsets to them of a morph target.
fn shape(positions: &[Vec3], normals: &[Vec3], document: &mut Document) -> Value {
    let mut attributes = json!({"POSITION": document.bounded_accessor(&rows(positions), VERTICES)});
    if !normals.is_empty() {
        attributes["NORMAL"] = document.accessor(&rows(normals), VERTICES).into();
    }
    attributes
}

pub fn primitive(own: &Primitive, document: &mut Document) -> Value {
    let mut attributes = shape(&own.positions, &own.normals, document);
    // Sets are numbered without gaps, and a material's textures need theirs even where a model has none.
    let material = own.material.iter().flat_map(|material| material.textures());
    let used = material.map(|texture| texture.channel + 1).max().unwrap_or(0);
    let given = own
        .uvs
        .iter()
        .rposition(|uvs| !uvs.is_empty())
        .map_or(0, |last| last + 1);
    for (set, uvs) in own.uvs.iter().enumerate().take(used.max(given)) {
        let mut uvs: Vec<[f32; 2]> = uvs.iter().map(Vec2::to_array).collect();
        uvs.resize(own.positions.len(), [0.0; 2]);
        attributes[format!("TEXCOORD_{set}")] = document.accessor(&uvs, VERTICES).into();
    }
    if !own.colors.is_empty() {
        let colors: Vec<[f32; 4]> = own
            .colors
            .iter()
            .map(|color| color.clamp(Vec4::ZERO, Vec4::ONE).into())
            .collect();
        attributes["COLOR_0"] = document.accessor(&colors, VERTICES).into();
    }
    json!({"attributes": attributes, "indices": document.accessor(own.indices.as_chunks::<1>().0, INDICES)})
}

struct Frame {
    number: u64,
    positions: Vec<Vec3>,
    normals: Vec<Vec3>,
    indices: Arc<[u32]>,
}

/// A surface that keeps its triangles, though a tear may part their corners.
#[derive(Default)]
pub struct MovingSurface {
    frames: Vec<Frame>,
    /// The latest that showed anything.
    latest: Primitive,
    /// Whether its triangles changed, so that it is held only until then.
    pub is_recut: bool,
    pub changes_color: bool,
}

impl MovingSurface {
    /// Returns the bytes that it keeps.
    pub fn add(&mut self, number: u64, primitive: Primitive) -> usize {
        let counts = [&self.latest, &primitive].map(|own| own.indices.len());
        self.is_recut |= !counts.contains(&0) && counts[0] != counts[1];
        if self.is_recut {
            return 0;
        }
        if self.frames.len() > MAX_TARGETS {
            return usize::MAX / 4;
        }
        let known = self.frames.last().map(|frame| &frame.indices);
        let known = known.filter(|known| ***known == *primitive.indices).cloned();
        self.changes_color |= known.is_some() && self.latest.colors != primitive.colors && counts[1] > 0;
        let bytes = 2 * size_of_val(primitive.positions.as_slice());
        self.frames.push(Frame {
            number,
            positions: primitive.positions.clone(),
            normals: primitive.normals.clone(),
            indices: known.unwrap_or_else(|| primitive.indices.as_slice().into()),
        });
        if counts[1] > 0 {
            self.latest = primitive;
        }
        bytes
    }

    /// A frame's positions and normals, for the vertices that the surface has at the end.
    fn in_latest_order(&self, frame: &Frame) -> [Vec<Vec3>; 2] {
        let latest = &self.latest;
        if frame.indices.is_empty() {
            return [
                vec![latest.positions[0]; latest.positions.len()],
                latest.normals.clone(),
            ];
        }
        let mut sources = vec![0; latest.positions.len()];
        for (&vertex, &source) in latest.indices.iter().zip(&*frame.indices) {
            sources[vertex as usize] = source;
        }
        [pick(&frame.positions, &sources), pick(&frame.normals, &sources)]
    }

    pub fn write(&self, node: usize, material: usize, document: &mut Document) {
        let Some((first, later)) = self.frames.split_first().filter(|_| !self.latest.indices.is_empty()) else {
            return;
        };
        let [positions, normals] = self.in_latest_order(first);
        let base = Primitive {
            positions,
            normals,
            ..self.latest.clone()
        };
        let mut own = primitive(&base, document);
        own["material"] = material.into();
        if later.iter().any(|frame| frame.positions != first.positions) {
            let offsets =
                |to: Vec<Vec3>, from: &[Vec3]| Vec::from_iter(to.iter().zip(from).map(|(to, from)| to - from));
            let target = |frame: &Frame| {
                let [positions, normals] = self.in_latest_order(frame);
                shape(
                    &offsets(positions, &base.positions),
                    &offsets(normals, &base.normals),
                    document,
                )
            };
            own["targets"] = later.iter().map(target).collect();
            animation::play_targets(node, self.frames.iter().map(|frame| frame.number).collect(), document);
        }
        document.node(node)["mesh"] = document.push("meshes", json!({"primitives": [own]})).into();
    }
}

pub fn write_armature(
    node: usize,
    armature: &Armature,
    materials: &[usize],
    samples: &[(u64, Sample)],
    document: &mut Document,
) {
    let poses = || {
        samples.iter().filter_map(|(frame, sample)| match sample {
            Sample::Pose(bones, weights) => Some((*frame, bones, weights)),
            _ => None,
        })
    };
    let mut joints = Vec::new();
    for (index, bone) in armature.bones.iter().enumerate() {
        let joint = document.push("nodes", json!({"name": bone.name}));
        document.adopt(bone.parent.map_or(node, |parent| joints[parent]), joint);
        let keys: Vec<(u64, Transform)> = poses().map(|(frame, bones, _)| (frame, bones[index])).collect();
        animation::move_node(joint, bone.rest, &keys, document);
        joints.push(joint);
    }
    let inverse_binds: Vec<[f32; 16]> = armature
        .binds
        .iter()
        .map(|bind| Mat4::from(bind.inverse()).to_cols_array())
        .collect();
    let inverse_binds = document.accessor(&inverse_binds, None);
    let binding = document.push("skins", json!({"joints": joints, "inverseBindMatrices": inverse_binds}));

    let name = document.node(node)["name"].as_str().unwrap_or_default().to_owned();
    let add_mesh = |primitives: Vec<Value>, number: usize, document: &mut Document| {
        let mesh = document.push("meshes", json!({"primitives": primitives}));
        let holder = document.push(
            "nodes",
            json!({"name": format!("{name}.skin{number}"), "mesh": mesh, "skin": binding}),
        );
        document.adopt(node, holder);
        holder
    };
    // A mesh's primitives must all have the same morph targets, so each that has any is a mesh of its own.
    let mut plain = Vec::new();
    for (number, (skin, &material)) in armature.skins.iter().zip(materials).enumerate() {
        let mut own = primitive(&skin.primitive, document);
        let bones: Vec<[u16; 4]> = skin.influences.iter().map(|four| four.map(|(bone, _)| bone)).collect();
        let weights: Vec<[f32; 4]> = skin
            .influences
            .iter()
            .map(|four| four.map(|(_, weight)| weight))
            .collect();
        own["attributes"]["JOINTS_0"] = document.accessor(&bones, VERTICES).into();
        own["attributes"]["WEIGHTS_0"] = document.accessor(&weights, VERTICES).into();
        own["material"] = material.into();
        if skin.morphs.is_empty() {
            plain.push(own);
            continue;
        }
        own["targets"] = skin
            .morphs
            .iter()
            .map(|morph| shape(&morph.positions, &morph.normals, document))
            .collect();
        let holder = add_mesh(vec![own], number + 1, document);
        let weights: Vec<f32> = poses()
            .flat_map(|(.., all)| skin.morphs.iter().map(|morph| all[morph.weight]))
            .collect();
        animation::weigh(holder, poses().map(|(frame, ..)| frame).collect(), &weights, document);
    }
    if !plain.is_empty() {
        add_mesh(plain, 0, document);
    }
}
