//! A model's surfaces, bound to its bones.

use std::{collections::HashMap, sync::Arc};

use bevy::math::{Affine3A, Mat3A, Mat4, Vec2, Vec3, Vec3A, Vec4};
use gltf::{
    Node, Primitive, Semantic,
    accessor::{DataType, Dimensions},
    material::AlphaMode,
};

use super::BoneOfNode;
use crate::library::{
    Bitmap,
    gltf_file::{GltfFile, is_of},
};

/// One surface of one material.
#[derive(Debug)]
pub struct Skin {
    pub positions: Vec<Vec3>,
    /// Empty where the file has none.
    normals: Vec<Vec3>,
    pub uvs: Vec<Vec2>,
    /// Linear. An alpha of 0 marks where the texture's own alpha cuts holes.
    pub colors: Vec<Vec4>,
    pub indices: Vec<u32>,
    pub texture: Option<Arc<Bitmap>>,
    /// For each vertex, four entries of `joints` with their weights.
    weights: Vec<[(u16, f32); 4]>,
    /// Bones, each with the transform from the surface into it.
    joints: Vec<(usize, Affine3A)>,
    is_skinned: bool,
}

impl Skin {
    /// Empty where the file has none.
    pub fn normals(&self) -> &[Vec3] {
        &self.normals
    }

    /// For each vertex, four entries of [`Self::joints`] with their weights.
    pub fn weights(&self) -> &[[(u16, f32); 4]] {
        &self.weights
    }

    /// Bones, each with its inverse bind transform.
    pub fn joints(&self) -> &[(usize, Affine3A)] {
        &self.joints
    }

    /// Its positions as the file has them before any skinning, in the model's space.
    pub fn unposed(&self, rig: &super::Rig) -> Vec<Vec3> {
        let rest = rig.posed(rig.bones.iter().map(|bone| bone.rest), Affine3A::IDENTITY);
        if self.is_skinned {
            self.positions.clone()
        } else {
            self.posed(&rest).0
        }
    }

    /// Positions, and normals if it has any, with the bones at these transforms.
    pub fn posed(&self, bones: &[Affine3A]) -> (Vec<Vec3>, Vec<Vec3>) {
        let joints: Vec<Affine3A> = self.joints.iter().map(|(bone, bind)| bones[*bone] * *bind).collect();
        let mut positions = Vec::with_capacity(self.positions.len());
        let mut normals = Vec::with_capacity(self.normals.len());
        for (vertex, weights) in self.weights.iter().enumerate() {
            let (matrix, shift) =
                weights
                    .iter()
                    .fold((Mat3A::ZERO, Vec3A::ZERO), |(matrix, shift), &(joint, weight)| {
                        (
                            matrix + joints[usize::from(joint)].matrix3 * weight,
                            shift + joints[usize::from(joint)].translation * weight,
                        )
                    });
            positions.push(matrix * self.positions[vertex] + Vec3::from(shift));
            normals.extend(
                self.normals
                    .get(vertex)
                    .map(|&normal| (matrix * normal).normalize_or_zero()),
            );
        }
        (positions, normals)
    }
}

pub fn read(file: &GltfFile, nodes: &[(Node, Mat4)], bone_of: &BoneOfNode) -> Result<Vec<Skin>, String> {
    let mut skins = Vec::new();
    let mut textures = HashMap::new();
    for (bone, (node, _)) in nodes.iter().enumerate() {
        for primitive in node.mesh().iter().flat_map(|mesh| mesh.primitives()) {
            let mut skin = surface(file, &primitive, &mut textures)?;
            skin.joints = vec![(bone, Affine3A::IDENTITY)];
            if let Some(binding) = node.skin() {
                skin.is_skinned = true;
                bind(&mut skin, file, &primitive, &binding, bone_of)?;
            }
            skins.push(skin);
        }
    }
    Ok(skins)
}

const FRACTIONS: &[DataType] = &[DataType::F32, DataType::U8, DataType::U16];

/// Whether the primitive has this attribute in a form that can be read, for every vertex.
fn has(primitive: &Primitive, attribute: Semantic, types: &[DataType], dimensions: Dimensions) -> bool {
    let vertices = primitive.get(&Semantic::Positions).map(|positions| positions.count());
    primitive
        .get(&attribute)
        .is_some_and(|data| is_of(&data, types, dimensions) && Some(data.count()) == vertices)
}

fn surface(file: &GltfFile, primitive: &Primitive, textures: &mut HashMap<usize, Arc<Bitmap>>) -> Result<Skin, String> {
    let (positions, indices) = file.triangles(primitive)?;
    let reader = primitive.reader(|buffer| file.buffer(buffer));
    let material = primitive.material();
    let paint = material.pbr_metallic_roughness();
    let mut skin = Skin {
        normals: Vec::new(),
        uvs: vec![Vec2::ZERO; positions.len()],
        colors: vec![
            Vec4::from(paint.base_color_factor()).with_w(f32::from(material.alpha_mode() == AlphaMode::Opaque));
            positions.len()
        ],
        weights: vec![[(0, 1.0), (0, 0.0), (0, 0.0), (0, 0.0)]; positions.len()],
        positions,
        indices,
        texture: None,
        joints: Vec::new(),
        is_skinned: false,
    };
    if has(primitive, Semantic::Normals, &[DataType::F32], Dimensions::Vec3) {
        skin.normals = reader.read_normals().into_iter().flatten().map(Vec3::from).collect();
    }
    if [Dimensions::Vec3, Dimensions::Vec4]
        .into_iter()
        .any(|dimensions| has(primitive, Semantic::Colors(0), FRACTIONS, dimensions))
    {
        let tints = reader
            .read_colors(0)
            .into_iter()
            .flat_map(|colors| colors.into_rgb_f32());
        skin.colors
            .iter_mut()
            .zip(tints)
            .for_each(|(color, tint)| *color *= Vec3::from(tint).extend(1.0));
    }
    if let Some(texture) = paint.base_color_texture().filter(|texture| {
        has(
            primitive,
            Semantic::TexCoords(texture.tex_coord()),
            FRACTIONS,
            Dimensions::Vec2,
        )
    }) {
        let uvs = reader
            .read_tex_coords(texture.tex_coord())
            .into_iter()
            .flat_map(|uvs| uvs.into_f32());
        skin.uvs.iter_mut().zip(uvs).for_each(|(place, uv)| *place = uv.into());
        let image = texture.texture().source().index();
        if let std::collections::hash_map::Entry::Vacant(entry) = textures.entry(image) {
            entry.insert(Arc::new(
                file.image(image)
                    .and_then(|bytes| Bitmap::decode(&bytes))
                    .map_err(|cause| format!("image {image}: {cause}"))?,
            ));
        }
        skin.texture = textures.get(&image).cloned();
    }
    Ok(skin)
}

fn bind(
    skin: &mut Skin,
    file: &GltfFile,
    primitive: &Primitive,
    binding: &gltf::Skin,
    bone_of: &BoneOfNode,
) -> Result<(), String> {
    let is_weighted = has(
        primitive,
        Semantic::Joints(0),
        &[DataType::U8, DataType::U16],
        Dimensions::Vec4,
    ) && has(primitive, Semantic::Weights(0), FRACTIONS, Dimensions::Vec4);
    if !is_weighted
        || !binding
            .inverse_bind_matrices()
            .is_none_or(|matrices| is_of(&matrices, &[DataType::F32], Dimensions::Mat4))
    {
        return Ok(());
    }
    let mut binds = binding
        .reader(|buffer| file.buffer(buffer))
        .read_inverse_bind_matrices()
        .into_iter()
        .flatten();
    let joint = |node: Node| {
        let bind = binds.next().map_or(Affine3A::IDENTITY, |matrix| {
            Affine3A::from_mat4(Mat4::from_cols_array_2d(&matrix))
        });
        bone_of
            .get(&node.index())
            .map(|&bone| (bone, bind))
            .ok_or("a skin uses a bone that is not in the scene")
    };
    skin.joints = binding.joints().map(joint).collect::<Result<_, _>>()?;

    let reader = primitive.reader(|buffer| file.buffer(buffer));
    let joints = reader.read_joints(0).into_iter().flat_map(|joints| joints.into_u16());
    let weights = reader
        .read_weights(0)
        .into_iter()
        .flat_map(|weights| weights.into_f32());
    for (place, (joints, weights)) in skin.weights.iter_mut().zip(joints.zip(weights)) {
        let total: f32 = weights.iter().sum();
        if total > 0.0 {
            *place = std::array::from_fn(|entry| {
                (
                    if weights[entry] > 0.0 { joints[entry] } else { 0 },
                    weights[entry] / total,
                )
            });
        }
    }
    let is_known = |&(joint, _): &(u16, f32)| usize::from(joint) < skin.joints.len();
    if skin.weights.as_flattened().iter().all(is_known) {
        Ok(())
    } else {
        Err("a vertex names a joint that does not exist".into())
    }
}
