//! A skeleton, with what hangs on it: skins, animations, springs and colliders.

mod clip;
mod mannequin;
mod skin;
mod vrm;

use std::{collections::HashMap, path::Path};

use bevy::{
    math::{Affine3A, Quat, Vec3},
    transform::components::Transform,
};
pub use clip::Clip;
pub use mannequin::MANNEQUIN;
pub use skin::Skin;
pub use vrm::SpringJoint;

use super::gltf_file::GltfFile;
use crate::problem::{excerpt, suggest};

#[derive(Debug, Default)]
pub struct Rig {
    /// Parents stand before their children.
    pub bones: Vec<Bone>,
    pub skins: Vec<Skin>,
    pub clips: Vec<Clip>,
    /// Parents first.
    pub springs: Vec<SpringJoint>,
    pub colliders: Vec<RigCollider>,
    /// Turns it to face +z.
    pub facing: Quat,
    /// Its bounds at rest, facing +z.
    pub bounds: (Vec3, Vec3),
}

#[derive(Debug)]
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

/// From a glTF node's index to its bone's.
type BoneOfNode = HashMap<usize, usize>;

impl Rig {
    pub fn read(path: &Path) -> Result<Self, String> {
        let file = GltfFile::open(path)?;
        let nodes = file.placed_nodes();
        let bone_of: BoneOfNode = nodes
            .iter()
            .enumerate()
            .map(|(bone, (node, _))| (node.index(), bone))
            .collect();
        let mut rig = Self::default();
        for (node, _) in &nodes {
            let (translation, rotation, scale) = node.transform().decomposed();
            let rest = Transform {
                translation: translation.into(),
                rotation: Quat::from_array(rotation).normalize(),
                scale: scale.into(),
            };
            if !rest.is_finite() {
                return Err(format!("node {} has no proper transform", node.index()));
            }
            rig.bones.push(Bone {
                name: node
                    .name()
                    .map_or_else(|| format!("node {}", node.index()), String::from),
                parent: None,
                rest,
            });
        }
        for (bone, (node, _)) in nodes.iter().enumerate() {
            for child in node
                .children()
                .filter_map(|child| bone_of.get(&child.index()))
                .filter(|&&child| child > bone)
            {
                rig.bones[*child].parent = Some(bone);
            }
        }
        rig.skins = skin::read(&file, &nodes, &bone_of)?;
        rig.clips = clip::read(&file, &bone_of)?;
        vrm::read(&file.document, &bone_of, &mut rig);

        let rest = rig.posed(rig.bones.iter().map(|bone| bone.rest), Affine3A::from_quat(rig.facing));
        let places = rig
            .skins
            .iter()
            .flat_map(|skin| skin.posed(&rest).0)
            .chain(rest.iter().map(|bone| bone.translation.into()));
        rig.bounds = places.fold((Vec3::MAX, Vec3::MIN), |(low, high), place| {
            (low.min(place), high.max(place))
        });
        if rig.bones.is_empty() || !(rig.bounds.1 - rig.bounds.0).is_finite() {
            Err("it has nothing to show".into())
        } else {
            Ok(rig)
        }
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
