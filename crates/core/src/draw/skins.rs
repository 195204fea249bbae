//! A model's skins, as Bevy's skinned meshes. They are uploaded once, and only their joints move.

use std::{collections::HashMap, sync::Arc};

use bevy::{
    camera::visibility::NoFrustumCulling,
    ecs::system::SystemParam,
    math::Affine3A,
    mesh::{
        VertexAttributeValues,
        skinning::{SkinnedMesh, SkinnedMeshInverseBindposes},
    },
    pbr::MAX_JOINTS,
    prelude::*,
};

use super::{Canvas, Look, Paint, canvas::DrawOrder, shading::Materials, shapes::to_mesh, spawn_part};
use crate::library::{
    Primitive, Rig,
    rig::{Bone, Influences, Skin},
};

/// A rig in a pose.
#[derive(Clone)]
pub struct Figure {
    pub rig: Arc<Rig>,
    /// Each bone in world space.
    pub pose: Vec<Affine3A>,
    /// Those of its morph targets.
    pub weights: Vec<f32>,
    /// One for each skin.
    pub looks: Vec<Look>,
    /// Whether the skins keep their own colours and outlines.
    pub has_own_materials: bool,
    /// Whether its rig is a file's. Any other is made anew in each frame.
    pub is_model: bool,
}

impl Figure {
    pub(crate) fn of_model(
        rig: &Arc<Rig>,
        pose: Vec<Affine3A>,
        weights: Vec<f32>,
        paint: Paint,
        has_own_materials: bool,
    ) -> Self {
        let look = |skin: &Skin| match has_own_materials {
            true => paint.look_on(&skin.primitive),
            false => paint.look_over(&skin.primitive),
        };
        Self {
            looks: rig.skins.iter().map(look).collect(),
            rig: rig.clone(),
            pose,
            weights,
            has_own_materials,
            is_model: true,
        }
    }

    /// One that rests in this pose. Each bone is its name, its parent and its transform, and skins are in world space.
    pub(crate) fn bound(
        bones: Vec<(String, Option<usize>, Affine3A)>,
        skins: Vec<(Primitive, Vec<Influences>, Look)>,
    ) -> Self {
        let pose: Vec<Affine3A> = bones.iter().map(|bone| bone.2).collect();
        let bone = |(name, parent, own): (String, Option<usize>, Affine3A)| Bone {
            name,
            parent,
            rest: Transform::from_matrix(parent.map_or(own, |parent| pose[parent].inverse() * own).into()),
        };
        let joints: Vec<(usize, Affine3A)> = pose.iter().map(Affine3A::inverse).enumerate().collect();
        let skin = |(primitive, influences, look)| {
            let skin = Skin {
                primitive,
                influences,
                joints: joints.clone(),
                morphs: Vec::new(),
            };
            (skin, look)
        };
        let (skins, looks) = skins.into_iter().map(skin).unzip();
        let rig = Rig {
            bones: bones.into_iter().map(bone).collect(),
            skins,
            ..Rig::default()
        };
        Self {
            rig: Arc::new(rig),
            pose,
            weights: Vec::new(),
            looks,
            has_own_materials: true,
            is_model: false,
        }
    }

    /// One of its skins, less the colours that are not shown.
    pub fn stripped(&self, mut primitive: Primitive) -> Primitive {
        if !self.has_own_materials {
            primitive.colors.clear();
            primitive.material = None;
        }
        primitive
    }
}

/// The skins of one canvas.
#[derive(Default)]
pub struct Skins {
    /// What was painted in this frame.
    pub(super) painted: Option<Figure>,
    shown: Option<Figure>,
    /// One for each bone.
    joints: Vec<Entity>,
    parts: Vec<Part>,
}

struct Part {
    entity: Entity,
    mesh: Handle<Mesh>,
    skin: usize,
    is_outline: bool,
    piece: Arc<Piece>,
}

impl Skins {
    pub fn pose(&mut self, figure: Figure) {
        if !figure.rig.skins.is_empty() && figure.pose.len() == figure.rig.bones.len() {
            self.painted = Some(figure);
        }
    }

    pub(super) fn entities(&self) -> impl Iterator<Item = Entity> {
        self.parts.iter().map(|part| part.entity)
    }

    pub(super) fn joints(&self) -> impl Iterator<Item = Entity> {
        self.joints.iter().copied()
    }
}

#[derive(SystemParam)]
pub struct Renderer<'w, 's> {
    commands: Commands<'w, 's>,
    meshes: ResMut<'w, Assets<Mesh>>,
    materials: Materials<'w>,
    bind_poses: ResMut<'w, Assets<SkinnedMeshInverseBindposes>>,
}

pub fn show(
    order: Res<DrawOrder>,
    mut canvases: Query<&mut Canvas>,
    mut transforms: Query<&mut GlobalTransform>,
    mut renderer: Renderer,
) -> Result {
    let mut canvases = canvases.iter_many_mut(order.iter());
    while let Some(mut canvas) = canvases.fetch_next() {
        let skins = &mut canvas.skins;
        let figure = skins.painted.take();
        let model = |figure: &Figure| (Arc::as_ptr(&figure.rig), figure.has_own_materials);
        if figure.as_ref().map(model) != skins.shown.as_ref().map(model) {
            renderer.respawn(skins, figure.as_ref());
        }
        if let Some(figure) = &figure {
            for (&joint, &bone) in skins.joints.iter().zip(&figure.pose) {
                if let Ok(mut transform) = transforms.get_mut(joint) {
                    transform.set_if_neq(bone.into());
                }
            }
            renderer.refresh(skins, figure)?;
        }
        skins.shown = figure;
    }
    Ok(())
}

impl Renderer<'_, '_> {
    fn respawn(&mut self, skins: &mut Skins, figure: Option<&Figure>) {
        for entity in skins
            .parts
            .drain(..)
            .map(|part| part.entity)
            .chain(skins.joints.drain(..))
        {
            self.commands.entity(entity).try_despawn();
        }
        skins.shown = None;
        let Some(figure) = figure else { return };
        let spawn_joint = |&bone: &Affine3A| self.commands.spawn(GlobalTransform::from(bone)).id();
        skins.joints.extend(figure.pose.iter().map(spawn_joint));
        for (number, skin) in figure.rig.skins.iter().enumerate() {
            let has_outline = figure.has_own_materials && skin.primitive.outline().is_some();
            for piece in split(&skin.primitive.indices, |vertex| skin.influences_on(vertex), MAX_JOINTS) {
                let joints = || piece.joints.iter().map(|&joint| skin.joints[usize::from(joint)]);
                let inverse_binds: Vec<Mat4> = joints().map(|(_, bind)| bind.into()).collect();
                let binding = SkinnedMesh {
                    inverse_bindposes: self.bind_poses.add(inverse_binds),
                    joints: joints().map(|(bone, _)| skins.joints[bone]).collect(),
                };
                let piece = Arc::new(piece);
                for is_outline in [false, true].into_iter().take(1 + usize::from(has_outline)) {
                    let mesh = self.meshes.reserve_handle();
                    // The mesh's own bounds say nothing of where its joints have taken it.
                    let bundle = (Mesh3d(mesh.clone()), binding.clone(), NoFrustumCulling);
                    skins.parts.push(Part {
                        entity: spawn_part(&mut self.commands, bundle),
                        mesh,
                        skin: number,
                        is_outline,
                        piece: piece.clone(),
                    });
                }
            }
        }
    }

    /// Gives each part its mesh and its material, where those are new or have changed.
    fn refresh(&mut self, skins: &Skins, figure: &Figure) -> Result {
        for part in &skins.parts {
            let skin = &figure.rig.skins[part.skin];
            let is_current = |shown: &Figure| {
                let mut weights = skin.morphs.iter().map(|morph| morph.weight);
                shown.looks[part.skin] == figure.looks[part.skin]
                    && weights.all(|weight| shown.weights[weight] == figure.weights[weight])
            };
            if skins.shown.as_ref().is_some_and(is_current) {
                continue;
            }
            let piece = &part.piece;
            let whole = figure.stripped(skin.morphed(&figure.weights));
            let mut primitive = whole.with_vertices(&piece.vertices, piece.indices.clone());
            let mut look = figure.looks[part.skin].clone();
            if let Some(outline) = part.is_outline.then(|| primitive.outline()).flatten() {
                look.key.own = outline.material.clone().map(super::material::Shared);
                primitive = outline;
            }
            let weights = |&vertex: &u32| skin.influences_on(vertex as usize).map(|(_, weight)| weight);
            let weights: Vec<[f32; 4]> = piece.vertices.iter().map(weights).collect();
            let joints = VertexAttributeValues::Uint16x4(piece.joint_indices.clone());
            let mesh = to_mesh(primitive)
                .with_inserted_attribute(Mesh::ATTRIBUTE_JOINT_INDEX, joints)
                .with_inserted_attribute(Mesh::ATTRIBUTE_JOINT_WEIGHT, weights);
            self.meshes.insert(&part.mesh, mesh)?;
            self.commands.entity(part.entity).try_insert(look.tag());
            self.materials.get(&look.key).put_on(self.commands.entity(part.entity));
        }
        Ok(())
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
fn split(indices: &[u32], influences_on: impl Fn(usize) -> Influences, max_joints: usize) -> Vec<Piece> {
    let mut pieces = Vec::new();
    let mut piece = Piece::default();
    for triangle in indices.as_chunks::<3>().0 {
        let influences = triangle.iter().flat_map(|&vertex| influences_on(vertex as usize));
        let new_joints = influences.filter(|(joint, _)| !piece.joint_numbers.contains_key(joint));
        if piece.joints.len() + new_joints.count() > max_joints {
            pieces.push(std::mem::take(&mut piece));
        }
        for &vertex in triangle {
            piece.add_corner(vertex, influences_on(vertex as usize));
        }
    }
    if !piece.indices.is_empty() {
        pieces.push(piece);
    }
    pieces
}

impl Piece {
    fn add_corner(&mut self, vertex: u32, weights: Influences) {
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
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_skin_with_too_many_joints_is_split_and_keeps_its_bindings() {
        let influences = |vertex: u16| [0, 1, 2, 3].map(|entry| ((vertex + entry * 7) % 1000, 0.25));
        let weights: Vec<_> = (0..1002).map(influences).collect();
        let indices: Vec<u32> = (0..1000).flat_map(|first| [first, first + 1, first + 2]).collect();
        let pieces = split(&indices, |vertex| weights[vertex], MAX_JOINTS);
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
