//! A model's skins, as Bevy's skinned meshes. They are uploaded once, and only their joints move.

use std::{collections::HashMap, sync::Arc};

use bevy::{
    camera::visibility::NoFrustumCulling,
    math::Affine3A,
    mesh::{
        VertexAttributeValues,
        skinning::{SkinnedMesh, SkinnedMeshInverseBindposes},
    },
    pbr::MAX_JOINTS,
    prelude::*,
};

use super::{
    Canvas, Paint,
    canvas::DrawOrder,
    material::{self, SolidMaterial},
    shapes::triangle_mesh,
    smooth_normals, spawn_part,
};
use crate::{
    library::{Rig, rig::Skin},
    look::Surface,
};

const PAINT: Paint = Paint::white(Surface::Matte).with_glow(0.12);

/// The skins of one canvas.
#[derive(Default)]
pub struct Skins {
    /// What was painted in this frame: a rig, and each bone in world space.
    pose: Option<(Arc<Rig>, Vec<Affine3A>)>,
    rig: Option<Arc<Rig>>,
    /// One for each bone.
    joints: Vec<Entity>,
    meshes: Vec<Entity>,
}

impl Skins {
    pub fn pose(&mut self, rig: &Arc<Rig>, bones: Vec<Affine3A>) {
        if !rig.skins.is_empty() && bones.len() == rig.bones.len() {
            self.pose = Some((rig.clone(), bones));
        }
    }

    pub(super) fn entities(&self) -> impl Iterator<Item = Entity> {
        self.meshes.iter().copied()
    }

    pub(super) fn joints(&self) -> impl Iterator<Item = Entity> {
        self.joints.iter().copied()
    }
}

pub fn show(
    mut commands: Commands,
    order: Res<DrawOrder>,
    mut canvases: Query<&mut Canvas>,
    mut meshes: ResMut<Assets<Mesh>>,
    mut images: ResMut<Assets<Image>>,
    mut materials: ResMut<Assets<SolidMaterial>>,
    mut bind_poses: ResMut<Assets<SkinnedMeshInverseBindposes>>,
    mut transforms: Query<&mut GlobalTransform>,
) {
    let mut canvases = canvases.iter_many_mut(order.iter());
    while let Some(mut canvas) = canvases.fetch_next() {
        let skins = &mut canvas.skins;
        let (rig, bones) = skins.pose.take().unzip();
        let bones = bones.into_iter().flatten().map(GlobalTransform::from);
        if rig.as_ref().map(Arc::as_ptr) == skins.rig.as_ref().map(Arc::as_ptr) {
            for (&joint, bone) in skins.joints.iter().zip(bones) {
                if let Ok(mut transform) = transforms.get_mut(joint) {
                    transform.set_if_neq(bone);
                }
            }
            continue;
        }

        for entity in skins.meshes.drain(..).chain(skins.joints.drain(..)) {
            commands.entity(entity).try_despawn();
        }
        skins.rig = rig;
        skins.joints.extend(bones.map(|bone| commands.spawn(bone).id()));
        let mut materials_by_texture = HashMap::new();
        for skin in skins.rig.iter().flat_map(|rig| &rig.skins) {
            let key = skin.texture.as_ref().map(Arc::as_ptr);
            let material = materials_by_texture.entry(key).or_insert_with(|| {
                let texture = skin.texture.as_deref().map(material::texture);
                let texture = texture.map(|texture| images.add(texture));
                materials.add(SolidMaterial::new(PAINT.surface, texture))
            });
            let normals = match skin.normals() {
                [] => smooth_normals(&skin.positions, &skin.indices),
                given => given.to_vec(),
            };
            for piece in split(&skin.indices, skin.weights(), MAX_JOINTS) {
                let joints = || piece.joints.iter().map(|&joint| skin.joints()[usize::from(joint)]);
                let inverse_binds: Vec<Mat4> = joints().map(|(_, bind)| bind.into()).collect();
                let binding = SkinnedMesh {
                    inverse_bindposes: bind_poses.add(inverse_binds),
                    joints: joints().map(|(bone, _)| skins.joints[bone]).collect(),
                };
                let mesh = Mesh3d(meshes.add(piece.into_mesh(skin, &normals)));
                let material = MeshMaterial3d(material.clone());
                // The mesh's own bounds say nothing of where its joints have taken it.
                let bundle = (mesh, material, binding, PAINT.tag(), NoFrustumCulling);
                skins.meshes.push(spawn_part(&mut commands, bundle));
            }
        }
    }
}

/// Some of a skin's triangles, with only the vertices and the joints that they use.
#[derive(Default)]
struct Piece {
    /// The skin's numbers for them.
    vertices: Vec<u32>,
    joints: Vec<u16>,
    /// In the piece's own numbers.
    indices: Vec<u32>,
    joint_indices: Vec<[u16; 4]>,
    vertex_numbers: HashMap<u32, u32>,
    joint_numbers: HashMap<u16, u16>,
}

/// Cuts a skin into pieces that use at most `max_joints` each.
fn split(indices: &[u32], weights: &[[(u16, f32); 4]], max_joints: usize) -> Vec<Piece> {
    let mut pieces = Vec::new();
    let mut piece = Piece::default();
    for triangle in indices.as_chunks::<3>().0 {
        let influences = triangle.iter().flat_map(|&vertex| weights[vertex as usize]);
        let new_joints = influences.filter(|(joint, _)| !piece.joint_numbers.contains_key(joint));
        if piece.joints.len() + new_joints.count() > max_joints {
            pieces.push(std::mem::take(&mut piece));
        }
        for &vertex in triangle {
            piece.add_corner(vertex, weights[vertex as usize]);
        }
    }
    if !piece.indices.is_empty() {
        pieces.push(piece);
    }
    pieces
}

impl Piece {
    fn add_corner(&mut self, vertex: u32, weights: [(u16, f32); 4]) {
        let number = *self.vertex_numbers.entry(vertex).or_insert_with(|| {
            self.joint_indices.push(weights.map(|(joint, _)| {
                *self.joint_numbers.entry(joint).or_insert_with(|| {
                    self.joints.push(joint);
                    self.joints.len() as u16 - 1
                })
            }));
            self.vertices.push(vertex);
            self.vertices.len() as u32 - 1
        });
        self.indices.push(number);
    }

    fn into_mesh(self, skin: &Skin, normals: &[Vec3]) -> Mesh {
        fn pick<T: Copy>(vertices: &[u32], values: &[T]) -> Vec<T> {
            vertices.iter().map(|&vertex| values[vertex as usize]).collect()
        }
        let vertices = &self.vertices;
        let influences = pick(vertices, skin.weights()).into_iter();
        let weights: Vec<[f32; 4]> = influences.map(|four| four.map(|(_, weight)| weight)).collect();
        let joints = VertexAttributeValues::Uint16x4(self.joint_indices);
        triangle_mesh(pick(vertices, &skin.positions), pick(vertices, normals), self.indices)
            .with_inserted_attribute(Mesh::ATTRIBUTE_UV_0, pick(vertices, &skin.uvs))
            .with_inserted_attribute(Mesh::ATTRIBUTE_COLOR, pick(vertices, &skin.colors))
            .with_inserted_attribute(Mesh::ATTRIBUTE_JOINT_INDEX, joints)
            .with_inserted_attribute(Mesh::ATTRIBUTE_JOINT_WEIGHT, weights)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_skin_with_too_many_joints_is_split_and_keeps_its_bindings() {
        let influences = |vertex: u16| [0, 1, 2, 3].map(|entry| ((vertex + entry * 7) % 1000, 0.25));
        let weights: Vec<_> = (0..1002).map(influences).collect();
        let indices: Vec<u32> = (0..1000).flat_map(|first| [first, first + 1, first + 2]).collect();
        let pieces = split(&indices, &weights, MAX_JOINTS);
        assert!(pieces.len() >= 4);

        let mut rejoined = Vec::new();
        for piece in &pieces {
            assert!(piece.joints.len() <= MAX_JOINTS);
            for &corner in &piece.indices {
                let vertex = piece.vertices[corner as usize];
                let joints = piece.joint_indices[corner as usize].map(|joint| piece.joints[usize::from(joint)]);
                assert_eq!(joints, weights[vertex as usize].map(|(joint, _)| joint));
                rejoined.push(vertex);
            }
        }
        assert_eq!(rejoined, indices);
    }
}
