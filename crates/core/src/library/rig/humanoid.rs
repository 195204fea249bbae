//! Which bones of a rig are a person's limbs, and how one rig's pose is put on another.

use std::{collections::BTreeMap, f32::consts::FRAC_PI_2};

use bevy::{
    math::{Affine3A, Quat, Vec3},
    transform::components::Transform,
};

use super::Rig;

/// Each of VRM 1.0's names, with what Mixamo, Blender and the mannequin call that bone.
const TRUNK: [(&str, &[&str]); 6] = [
    ("hips", &["hips", "pelvis"]),
    ("spine", &["spine"]),
    ("chest", &["spine1", "chest"]),
    ("upperChest", &["spine2", "upperchest"]),
    ("neck", &["neck"]),
    ("head", &["head"]),
];
const LIMBS: [(&str, &[&str]); 8] = [
    ("Shoulder", &["shoulder"]),
    ("UpperArm", &["arm", "upperarm"]),
    ("LowerArm", &["forearm", "lowerarm"]),
    ("Hand", &["hand"]),
    ("UpperLeg", &["upleg", "upperleg", "thigh"]),
    ("LowerLeg", &["leg", "lowerleg", "shin"]),
    ("Foot", &["foot"]),
    ("Toes", &["toebase", "toes"]),
];
/// VRM's name for each finger, and Mixamo's.
const FINGERS: [(&str, &str); 5] = [
    ("Thumb", "thumb"),
    ("Index", "index"),
    ("Middle", "middle"),
    ("Ring", "ring"),
    ("Little", "pinky"),
];
/// The long bones, each with the one that it points at.
const LONG_BONES: [(&str, &str); 4] = [
    ("UpperArm", "LowerArm"),
    ("LowerArm", "Hand"),
    ("UpperLeg", "LowerLeg"),
    ("LowerLeg", "Foot"),
];
const SIDES: [&str; 2] = ["left", "right"];

/// Bones by their names in VRM 1.0. It has at least the hips, and the long bones with their ends.
#[derive(Debug)]
pub struct Humanoid(BTreeMap<String, usize>);

/// A bone's name in lower case, without its namespace, its separators or the number that an exporter appended.
fn plain_name(name: &str) -> String {
    let name = name.rsplit([':', '|']).next().unwrap_or_default().to_lowercase();
    let name = name.strip_prefix("mixamorig").unwrap_or(&name);
    let name = name.trim_start_matches(|c: char| !c.is_alphabetic());
    let numbered = name.rsplit_once('_').filter(|(_, end)| end.parse::<u32>().is_ok());
    let name = numbered.map_or(name, |(start, _)| start);
    let sided = match name.rsplit_once(['.', '_']) {
        Some((start, "l")) => format!("left{start}"),
        Some((start, "r")) => format!("right{start}"),
        _ => name.into(),
    };
    sided.replace(['_', ' '], "")
}

impl Humanoid {
    pub fn new(bones: BTreeMap<String, usize>) -> Option<Self> {
        let limbs = LONG_BONES.into_iter().flat_map(|(bone, end)| [bone, end]);
        let mut needed = limbs.flat_map(|limb| SIDES.map(|side| format!("{side}{limb}")));
        (bones.contains_key("hips") && needed.all(|name| bones.contains_key(&name))).then_some(Self(bones))
    }

    /// Recognises a skeleton by the names of its bones.
    pub fn by_names(rig: &Rig) -> Option<Self> {
        let names: Vec<String> = rig.bones.iter().map(|bone| plain_name(&bone.name)).collect();
        let mut bones = BTreeMap::new();
        let mut find = |standard: String, alias: &str| {
            if let Some(bone) = names.iter().position(|name| name == alias) {
                bones.entry(standard).or_insert(bone);
            }
        };
        for (standard, aliases) in TRUNK {
            aliases.iter().for_each(|alias| find(standard.into(), alias));
        }
        for side in SIDES {
            for (standard, aliases) in LIMBS {
                for alias in aliases {
                    find(format!("{side}{standard}"), &format!("{side}{alias}"));
                }
            }
            for (finger, alias) in FINGERS {
                let joints = match finger {
                    "Thumb" => ["Metacarpal", "Proximal", "Distal"],
                    _ => ["Proximal", "Intermediate", "Distal"],
                };
                for (joint, number) in joints.into_iter().zip(1..) {
                    find(format!("{side}{finger}{joint}"), &format!("{side}hand{alias}{number}"));
                }
            }
        }
        Self::new(bones)
    }

    fn position(&self, name: &str, pose: &[Affine3A]) -> Vec3 {
        pose[self.0[name]].translation.into()
    }

    /// The quarter turns about y that make this pose face +z, with its left toward +x.
    pub(super) fn facing(&self, pose: &[Affine3A]) -> Quat {
        let left = self.position("leftUpperLeg", pose) - self.position("rightUpperLeg", pose);
        Quat::from_rotation_y((left.z.atan2(left.x) / FRAC_PI_2).round() * FRAC_PI_2)
    }

    fn leg_length(&self, pose: &[Affine3A]) -> f32 {
        let [hip, knee, ankle] = ["leftUpperLeg", "leftLowerLeg", "leftFoot"].map(|name| self.position(name, pose));
        hip.distance(knee) + knee.distance(ankle)
    }
}

/// Puts the poses of one rig on another.
#[derive(Debug)]
pub enum Retarget {
    /// Pairs of bones with the same name, the source's first.
    ByName(Vec<(usize, usize)>),
    Humanoid {
        /// For each bone of the target: the source's bone that it follows, and its rotation in that one's frame.
        links: Vec<Option<(usize, Quat)>>,
        /// The source's and the target's, each with its place at rest.
        hips: [(usize, Vec3); 2],
        /// The target's legs, in lengths of the source's.
        size: f32,
    },
}

/// Each bone's rotation in the space where the rig faces +z.
fn rotations(rig: &Rig, locals: impl Iterator<Item = Transform>, all: &mut Vec<Quat>) {
    all.clear();
    for (bone, local) in rig.bones.iter().zip(locals) {
        all.push(bone.parent.map_or(rig.facing, |parent| all[parent]) * local.rotation);
    }
}

/// The transform of a bone, or with none of the rig's root, in the space where the rig faces +z.
fn placed(rig: &Rig, locals: &[Transform], bone: Option<usize>) -> Affine3A {
    let lineage = std::iter::successors(bone, |&bone| rig.bones[bone].parent);
    let in_model = lineage.fold(Affine3A::IDENTITY, |below, bone| locals[bone].compute_affine() * below);
    Affine3A::from_quat(rig.facing) * in_model
}

impl Retarget {
    /// There is none if the two have no bones in common.
    pub fn new(source: &Rig, target: &Rig) -> Option<Self> {
        if let (Some(from), Some(to)) = (&source.humanoid, &target.humanoid) {
            return Some(Self::between([source, target], [from, to]));
        }
        let pair = |(index, bone): (usize, &super::Bone)| Some((source.position(&bone.name)?, index));
        let pairs: Vec<(usize, usize)> = target.bones.iter().enumerate().filter_map(pair).collect();
        (!pairs.is_empty()).then_some(Self::ByName(pairs))
    }

    fn between(rigs: [&Rig; 2], humanoids: [&Humanoid; 2]) -> Self {
        let rests = rigs.map(Rig::rest_pose);
        let [source_rotations, target_rotations] = rigs.map(|rig| {
            let mut all = Vec::new();
            rotations(rig, rig.bones.iter().map(|bone| bone.rest), &mut all);
            all
        });
        // One rig may rest in a T and the other with its arms down, so the target's limbs are first laid along the source's.
        let target = rigs[1];
        let mut alignments: Vec<Option<Quat>> = vec![None; target.bones.len()];
        for side in SIDES {
            for (bone, end) in LONG_BONES {
                let [bone, end] = [bone, end].map(|limb| format!("{side}{limb}"));
                let [wanted, own] = [0, 1].map(|rig| {
                    let along =
                        humanoids[rig].position(&end, &rests[rig]) - humanoids[rig].position(&bone, &rests[rig]);
                    along.normalize_or(Vec3::NEG_Y)
                });
                alignments[humanoids[1].0[&bone]] = Some(Quat::from_rotation_arc(own, wanted));
            }
            // Feet rest flat in every rig.
            alignments[humanoids[1].0[&format!("{side}Foot")]] = Some(Quat::IDENTITY);
        }
        for (index, bone) in target.bones.iter().enumerate() {
            alignments[index] = alignments[index].or(bone.parent.and_then(|parent| alignments[parent]));
        }

        let mut links = vec![None; target.bones.len()];
        for (name, &bone) in &humanoids[1].0 {
            let aligned = alignments[bone].unwrap_or_default() * target_rotations[bone];
            let link = |&leader: &usize| (leader, source_rotations[leader].inverse() * aligned);
            links[bone] = humanoids[0].0.get(name).map(link);
        }
        let [source_legs, target_legs] = [0, 1].map(|rig| humanoids[rig].leg_length(&rests[rig]).max(1e-6));
        Self::Humanoid {
            links,
            hips: [0, 1].map(|rig| (humanoids[rig].0["hips"], humanoids[rig].position("hips", &rests[rig]))),
            size: target_legs / source_legs,
        }
    }

    /// How much larger the target is than the source.
    pub fn size(&self) -> f32 {
        match self {
            Self::ByName(_) => 1.0,
            Self::Humanoid { size, .. } => *size,
        }
    }

    /// Poses `locals`, which start at rest, as `pose` poses the source.
    pub fn apply(
        &self,
        [source, target]: [&Rig; 2],
        pose: &[Transform],
        locals: &mut [Transform],
        scratch: &mut Vec<Quat>,
    ) {
        match self {
            Self::ByName(pairs) => pairs.iter().for_each(|&(from, to)| locals[to] = pose[from]),
            Self::Humanoid { links, hips, size } => {
                // The source's rotations, and after them the target's.
                rotations(source, pose.iter().copied(), scratch);
                for ((bone, link), local) in target.bones.iter().zip(links).zip(locals.iter_mut()) {
                    let parent = bone.parent.map_or(target.facing, |parent| scratch[pose.len() + parent]);
                    if let &Some((leader, offset)) = link {
                        local.rotation = (parent.inverse() * scratch[leader] * offset).normalize();
                    }
                    scratch.push(parent * local.rotation);
                }
                let [(leader, leader_rest), (hips, hips_rest)] = *hips;
                let shift = Vec3::from(placed(source, pose, Some(leader)).translation) - leader_rest;
                let parent = placed(target, locals, target.bones[hips].parent);
                let translation = parent.inverse().transform_point3(hips_rest + shift * *size);
                if translation.is_finite() {
                    locals[hips].translation = translation;
                }
            }
        }
    }
}

#[test]
fn a_bone_is_known_however_its_name_was_exported() {
    let forms = [
        "mixamorig:LeftForeArm",
        "mixamorigLeftForeArm",
        "mixamorig7_LeftForeArm",
        "mixamorig:LeftForeArm_09",
        "Armature|LeftForeArm",
        "forearm.L",
        "Fore_Arm_L",
    ];
    assert_eq!(forms.map(plain_name), forms.map(|_| "leftforearm"));
}
