//! A skeleton, with what hangs on it: skins, animations, springs and colliders.

mod clip;
mod humanoid;
mod mannequin;
mod skin;

use std::collections::BTreeSet;

use bevy::{
    math::{Affine3A, Quat, Vec3},
    transform::components::Transform,
};
pub use clip::Clip;
pub(super) use clip::{Channel, Interpolation, Target};
pub use humanoid::{Humanoid, Retarget};
pub use mannequin::MANNEQUIN;
pub use skin::{Influences, Morph, Skin, strongest};

use super::Primitive;
use crate::problem::{excerpt, suggest};

#[derive(Debug, Default)]
pub struct Rig {
    /// Parents stand before their children.
    pub bones: Vec<Bone>,
    pub skins: Vec<Skin>,
    /// The weights of the morph targets at rest.
    pub weights: Vec<f32>,
    pub clips: Vec<Clip>,
    pub humanoid: Option<Humanoid>,
    /// Parents first.
    pub springs: Vec<SpringJoint>,
    /// Their names, which differ.
    pub spring_groups: Vec<String>,
    pub colliders: Vec<RigCollider>,
    /// Turns it to face +z.
    pub facing: Quat,
    /// Its bounds at rest, facing +z.
    pub bounds: (Vec3, Vec3),
    /// What its file has that is not shown.
    pub omissions: BTreeSet<String>,
}

#[derive(Clone, Debug)]
pub struct Bone {
    pub name: String,
    pub parent: Option<usize>,
    pub rest: Transform,
}

/// A capsule between two points of a bone's frame, which may be one point.
#[derive(Clone, Debug)]
pub struct RigCollider {
    pub bone: usize,
    pub ends: [Vec3; 2],
    pub radius: f32,
    pub kind: ColliderKind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ColliderKind {
    Outside,
    /// Keeps things in.
    Inside,
    /// The plane through the first end, facing the second.
    Plane,
}

#[derive(Debug)]
pub struct SpringJoint {
    /// Which of the rig's groups it is in.
    pub group: usize,
    pub bone: usize,
    /// The point that swings: a bone, and a place in its frame.
    pub tail: (usize, Vec3),
    pub stiffness: f32,
    pub drag: f32,
    pub gravity: Vec3,
    pub radius: f32,
    /// The bone in whose space its inertia is measured.
    pub centre: Option<usize>,
    /// Indices into the rig's colliders.
    pub colliders: Vec<usize>,
}

/// Factors on a spring's values.
#[derive(Clone, Copy, Debug)]
pub struct SpringFactors {
    pub stiffness: f32,
    pub drag: f32,
    pub gravity: f32,
    pub radius: f32,
}

impl Rig {
    /// A model with no skeleton.
    pub(super) fn of_one_bone(primitives: impl IntoIterator<Item = Primitive>) -> Self {
        let root = Bone {
            name: "root".into(),
            parent: None,
            rest: Transform::IDENTITY,
        };
        Self {
            bones: vec![root],
            skins: primitives.into_iter().map(|own| Skin::rigid(own, 0)).collect(),
            ..Self::default()
        }
    }

    /// Checks what a reader has made, and works out what its file left open.
    pub(super) fn finished(mut self) -> Result<Self, String> {
        if self.bones.is_empty() {
            return Err("it has nothing to show".into());
        }
        if let Some(bone) = self.bones.iter().find(|bone| !bone.rest.is_finite()) {
            return Err(format!("`{}` has no proper transform", excerpt(&bone.name)));
        }
        let in_file = self.posed(self.bones.iter().map(|bone| bone.rest), Affine3A::IDENTITY);
        self.humanoid = self.humanoid.take().or_else(|| Humanoid::by_names(&self));
        if let Some(humanoid) = &self.humanoid {
            self.facing = humanoid.facing(&in_file);
        }
        let rest = self.rest_pose();
        let mut places: Vec<Vec3> = rest.iter().map(|bone| bone.translation.into()).collect();
        self.skins.retain(|skin| !skin.primitive.indices.is_empty());
        for skin in &mut self.skins {
            skin.mend(&rest);
            places.extend(skin.posed(&rest, &self.weights).positions);
        }
        if !places.iter().all(|place| place.abs().cmplt(Vec3::splat(1e12)).all()) {
            return Err("it has a vertex that is not a finite number".into());
        }
        self.bounds.0 = places.iter().copied().fold(Vec3::MAX, Vec3::min);
        self.bounds.1 = places.iter().copied().fold(Vec3::MIN, Vec3::max);
        Ok(self)
    }

    /// Whether the morph targets that follow this weight ever show.
    pub(super) fn uses_weight(&self, weight: usize) -> bool {
        let mut channels = self.clips.iter().flat_map(|clip| &clip.channels);
        self.weights[weight] != 0.0 || channels.any(|channel| channel.target() == Target::Weight(weight))
    }

    /// Each bone's transform at rest, facing +z.
    pub fn rest_pose(&self) -> Vec<Affine3A> {
        self.posed(
            self.bones.iter().map(|bone| bone.rest),
            Affine3A::from_quat(self.facing),
        )
    }

    /// Each bone's transform in the space of `base`, from each one's in its parent.
    pub fn posed(&self, locals: impl Iterator<Item = Transform>, base: Affine3A) -> Vec<Affine3A> {
        let mut posed = Vec::new();
        self.pose(locals, base, &mut posed);
        posed
    }

    /// Like [`Self::posed`], into a list that is reused.
    pub fn pose(&self, locals: impl Iterator<Item = Transform>, base: Affine3A, posed: &mut Vec<Affine3A>) {
        posed.clear();
        for (bone, local) in self.bones.iter().zip(locals) {
            posed.push(bone.parent.map_or(base, |parent| posed[parent]) * local.compute_affine());
        }
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.bones.iter().position(|bone| bone.name == name)
    }

    pub fn find(&self, name: &str) -> Result<usize, String> {
        let missing = || {
            format!(
                "there is no bone `{}`; {}",
                excerpt(name),
                suggest(name, self.bones.iter().map(|bone| bone.name.as_str()))
            )
        };
        self.position(name).ok_or_else(missing)
    }

    pub fn first_child(&self, bone: usize) -> Option<usize> {
        self.bones.iter().position(|child| child.parent == Some(bone))
    }

    /// The bones from `root` down to `tip`, or with none to the end of the first children.
    pub fn line(&self, root: &str, tip: Option<&str>) -> Result<Vec<usize>, String> {
        let first = self.find(root)?;
        let Some(tip) = tip.filter(|tip| !tip.is_empty()) else {
            return Ok(std::iter::successors(Some(first), |&bone| self.first_child(bone)).collect());
        };
        let mut line: Vec<usize> = std::iter::successors(Some(self.find(tip)?), |&bone| {
            self.bones[bone].parent.filter(|_| bone != first)
        })
        .collect();
        line.reverse();
        if line[0] == first {
            Ok(line)
        } else {
            Err(format!("`{tip}` is not below `{root}` in the skeleton"))
        }
    }
}
