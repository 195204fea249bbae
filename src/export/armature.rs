//! A figure as other programs want it: one bind pose for all its skins, and bones with no scale at rest.

use std::collections::HashSet;

use bevy::{math::Affine3A, prelude::*};
use kinetarium_core::{
    draw::{Figure, Look},
    library::{
        Primitive,
        rig::{Bone, Influences, Morph},
    },
};

pub struct Armature {
    /// Their names differ.
    pub bones: Vec<Bone>,
    /// Each bone in world space, where the skins are bound to it.
    pub binds: Vec<Affine3A>,
    pub skins: Vec<BoundSkin>,
    /// The number of weights that its morph targets follow.
    pub weight_count: usize,
}

pub struct BoundSkin {
    pub primitive: Primitive,
    /// For each vertex. They name bones.
    pub influences: Vec<Influences>,
    pub morphs: Vec<Morph>,
    pub look: Look,
}

/// Turns a figure's poses into those of its armature.
pub struct Poser {
    /// For each bone, from the armature's frame to the figure's.
    corrections: Vec<Affine3A>,
}

/// A transform's parts. One that flattens everything has no rotation.
fn decomposed(transform: Affine3A) -> Transform {
    let (scale, rotation, translation) = transform.to_scale_rotation_translation();
    let rotation = Quat::from_vec4(Vec4::from(rotation).normalize_or(Vec4::W));
    let own = Transform {
        translation,
        rotation,
        scale,
    };
    if own.is_finite() {
        own
    } else {
        Transform::from_scale(Vec3::ZERO)
    }
}

fn locals(bones: &[Bone], world: &[Affine3A]) -> Vec<Transform> {
    let local =
        |(bone, &own): (&Bone, &Affine3A)| decomposed(bone.parent.map_or(own, |parent| world[parent].inverse() * own));
    bones.iter().zip(world).map(local).collect()
}

/// Each bone where the first skin that uses it was bound, or else at rest.
fn bind_pose(figure: &Figure) -> Vec<Affine3A> {
    let rest = figure.rig.rest_pose();
    let mut binds: Vec<Option<Affine3A>> = vec![None; rest.len()];
    for skin in figure.rig.skins.iter().filter(|skin| !skin.influences.is_empty()) {
        let (bone, inverse_bind) = skin.joints[usize::from(skin.influences_on(0)[0].0)];
        let world_from_mesh = binds[bone].unwrap_or(rest[bone]) * inverse_bind;
        for &(bone, inverse_bind) in &skin.joints {
            binds[bone].get_or_insert_with(|| world_from_mesh * inverse_bind.inverse());
        }
    }
    let usable = |(bind, rest): (Option<Affine3A>, Affine3A)| {
        let mut choices = bind.into_iter().chain([rest]);
        choices.find(|own| own.inverse().is_finite()).unwrap_or_default()
    };
    binds.into_iter().zip(rest).map(usable).collect()
}

impl Armature {
    pub fn of(figure: &Figure) -> (Self, Poser) {
        let rig = &figure.rig;
        let pose = bind_pose(figure);
        let rigid = |&own: &Affine3A| decomposed(own).with_scale(Vec3::ONE).compute_affine();
        let binds: Vec<Affine3A> = pose.iter().map(rigid).collect();
        let mut names = HashSet::new();
        let mut bones = rig.bones.clone();
        for (bone, rest) in bones.iter_mut().zip(locals(&rig.bones, &binds)) {
            bone.rest = rest;
            while !names.insert(bone.name.clone()) {
                bone.name = format!("{}_{}", bone.name, names.len());
            }
        }

        let mut weights = vec![0.0; rig.weights.len()];
        let mut skins = Vec::new();
        for (skin, look) in rig.skins.iter().zip(&figure.looks) {
            let primitive = figure.stripped(skin.posed(&pose, &weights));
            let mut morph = |own: &Morph| {
                weights[own.weight] = 1.0;
                let morphed = skin.posed(&pose, &weights);
                weights[own.weight] = 0.0;
                let offsets = |to: &[Vec3], from: &[Vec3]| to.iter().zip(from).map(|(to, from)| to - from).collect();
                Morph {
                    weight: own.weight,
                    positions: offsets(&morphed.positions, &primitive.positions),
                    normals: offsets(&morphed.normals, &primitive.normals),
                }
            };
            let on_bone = |(joint, weight): (u16, f32)| {
                let bone = if weight > 0.0 {
                    skin.joints[usize::from(joint)].0
                } else {
                    0
                };
                (bone as u16, weight)
            };
            skins.push(BoundSkin {
                morphs: skin.morphs.iter().map(&mut morph).collect(),
                influences: (0..primitive.positions.len())
                    .map(|vertex| skin.influences_on(vertex).map(on_bone))
                    .collect(),
                look: look.clone(),
                primitive,
            });
        }
        let corrections = pose
            .iter()
            .zip(&binds)
            .map(|(own, &bind)| own.inverse() * bind)
            .collect();
        (
            Self {
                bones,
                binds,
                skins,
                weight_count: weights.len(),
            },
            Poser { corrections },
        )
    }
}

impl Poser {
    pub fn locals(&self, figure: &Figure) -> Vec<Transform> {
        let corrected = |(&bone, &correction): (&Affine3A, &Affine3A)| bone * correction;
        let world: Vec<Affine3A> = figure.pose.iter().zip(&self.corrections).map(corrected).collect();
        locals(&figure.rig.bones, &world)
    }
}
