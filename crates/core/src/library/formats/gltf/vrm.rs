//! The humanoid, the springs and the colliders of VRM 0.x and 1.0.

use std::collections::{BTreeMap, HashMap};

use bevy::math::{Quat, Vec3};
use serde_json::Value;

use super::{index, list, number};
use crate::library::rig::{ColliderKind, Humanoid, Rig, RigCollider, SpringJoint};

/// In 0.x a bone with no child gets a tail this long.
const LEAF_TAIL: f32 = 0.07;

/// Reads `[x, y, z]`, or 0.x's `{x, y, z}`.
fn vector(value: &Value, default: Vec3) -> Vec3 {
    Vec3::from(
        [(0, "x"), (1, "y"), (2, "z")]
            .map(|(axis, name)| number(value.get(name).unwrap_or(&value[axis]), default[axis])),
    )
}

pub fn read(extensions: &Value, bone_of: &HashMap<usize, usize>, rig: &mut Rig) {
    let bone = |value: &Value| bone_of.get(&index(value)?).copied();
    if let Some(springs) = extensions.get("VRMC_springBone") {
        read_current(springs, &bone, rig);
    } else if let Some(vrm) = extensions.get("VRM") {
        rig.facing = Quat::from_rotation_y(std::f32::consts::PI);
        read_legacy(&vrm["secondaryAnimation"], &bone, rig);
    }
    rig.springs.sort_by_key(|joint| joint.bone);
    rig.springs.dedup_by_key(|joint| joint.bone);

    let mut limbs = BTreeMap::new();
    let current = ["VRMC_vrm", "VRMC_vrm_animation"].map(|name| extensions[name]["humanoid"]["humanBones"].as_object());
    for (name, limb) in current.into_iter().flatten().flatten() {
        limbs.extend(bone(&limb["node"]).map(|bone| (name.clone(), bone)));
    }
    for limb in list(&extensions["VRM"]["humanoid"]["humanBones"]) {
        // Version 1.0 renamed the joints of the thumb.
        let name = limb["bone"].as_str().unwrap_or_default();
        let name = name.replace("ThumbProximal", "ThumbMetacarpal");
        let name = name.replace("ThumbIntermediate", "ThumbProximal");
        limbs.extend(bone(&limb["node"]).map(|bone| (name, bone)));
    }
    rig.humanoid = Humanoid::new(limbs);
}

/// Adds a group of springs, under its own name or else its first bone's. Returns its index.
fn add_group(name: &Value, first_bone: Option<usize>, rig: &mut Rig) -> usize {
    let own = name.as_str().map(str::trim).filter(|name| !name.is_empty());
    let name = own
        .or(first_bone.map(|bone| rig.bones[bone].name.as_str()))
        .unwrap_or("springs");
    let mut names = std::iter::once(name.to_owned()).chain((2..).map(|number| format!("{name} {number}")));
    let free = names.find(|name| !rig.spring_groups.contains(name));
    rig.spring_groups.extend(free);
    rig.spring_groups.len() - 1
}

fn joint(
    values: &Value,
    stiffness_key: &str,
    group: usize,
    bone: usize,
    tail: (usize, Vec3),
    centre: Option<usize>,
    colliders: &[usize],
) -> SpringJoint {
    SpringJoint {
        group,
        bone,
        tail,
        stiffness: number(&values[stiffness_key], 1.0).max(0.0),
        drag: number(&values["dragForce"], 0.5).clamp(0.0, 1.0),
        gravity: vector(&values["gravityDir"], Vec3::NEG_Y) * number(&values["gravityPower"], 0.0),
        radius: number(&values["hitRadius"], 0.0).max(0.0),
        centre,
        colliders: colliders.to_vec(),
    }
}

/// The colliders of the groups that a spring lists.
fn members(spring: &Value, groups: &[Vec<usize>]) -> Vec<usize> {
    list(&spring["colliderGroups"])
        .filter_map(|group| groups.get(index(group)?))
        .flatten()
        .copied()
        .collect()
}

fn read_current(extension: &Value, bone: &dyn Fn(&Value) -> Option<usize>, rig: &mut Rig) {
    let mut add = |collider: &Value| {
        let extended = &collider["extensions"]["VRMC_springBone_extended_collider"]["shape"];
        let shapes = if extended.is_object() {
            extended
        } else {
            &collider["shape"]
        };
        let (name, shape) = ["sphere", "capsule", "plane"]
            .into_iter()
            .find_map(|name| Some((name, shapes.get(name)?)))?;
        let offset = vector(&shape["offset"], Vec3::ZERO);
        let inside = if shape["inside"] == true {
            ColliderKind::Inside
        } else {
            ColliderKind::Outside
        };
        let (end, kind) = match name {
            "sphere" => (offset, inside),
            "capsule" => (vector(&shape["tail"], Vec3::ZERO), inside),
            _ => (offset + vector(&shape["normal"], Vec3::Z), ColliderKind::Plane),
        };
        rig.colliders.push(RigCollider {
            bone: bone(&collider["node"])?,
            ends: [offset, end],
            radius: number(&shape["radius"], 0.0).max(0.0),
            kind,
        });
        Some(rig.colliders.len() - 1)
    };
    let colliders: Vec<Option<usize>> = list(&extension["colliders"]).map(&mut add).collect();
    let group = |group: &Value| {
        list(&group["colliders"])
            .filter_map(|collider| *colliders.get(index(collider)?)?)
            .collect()
    };
    let groups: Vec<Vec<usize>> = list(&extension["colliderGroups"]).map(group).collect();
    for spring in list(&extension["springs"]) {
        let group = add_group(&spring["name"], bone(&spring["joints"][0]["node"]), rig);
        // The last joint only marks the tail of the one before.
        for (values, next) in list(&spring["joints"]).zip(list(&spring["joints"]).skip(1)) {
            if let (Some(head), Some(tail)) = (bone(&values["node"]), bone(&next["node"])) {
                rig.springs.push(joint(
                    values,
                    "stiffness",
                    group,
                    head,
                    (tail, Vec3::ZERO),
                    bone(&spring["center"]),
                    &members(spring, &groups),
                ));
            }
        }
    }
}

fn read_legacy(animation: &Value, bone: &dyn Fn(&Value) -> Option<usize>, rig: &mut Rig) {
    // These vectors were written in a left-handed space.
    let flip = Vec3::new(1.0, 1.0, -1.0);
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for group in list(&animation["colliderGroups"]) {
        let first = rig.colliders.len();
        rig.colliders.extend(list(&group["colliders"]).filter_map(|collider| {
            let ends = [vector(&collider["offset"], Vec3::ZERO) * flip; 2];
            let radius = number(&collider["radius"], 0.0).max(0.0);
            Some(RigCollider {
                bone: bone(&group["node"])?,
                ends,
                radius,
                kind: ColliderKind::Outside,
            })
        }));
        groups.push((first..rig.colliders.len()).collect());
    }
    for spring in list(&animation["boneGroups"]) {
        let roots: Vec<usize> = list(&spring["bones"]).filter_map(bone).collect();
        let group = add_group(&spring["comment"], roots.first().copied(), rig);
        for head in 0..rig.bones.len() {
            if std::iter::successors(Some(head), |&bone| rig.bones[bone].parent).any(|bone| roots.contains(&bone)) {
                let rest = rig.bones[head].rest;
                let onward = rest.rotation.inverse() * rest.translation.normalize_or(Vec3::Y) * LEAF_TAIL;
                let tail = rig
                    .first_child(head)
                    .map_or((head, onward), |child| (child, Vec3::ZERO));
                let joint = joint(
                    spring,
                    "stiffiness",
                    group,
                    head,
                    tail,
                    bone(&spring["center"]),
                    &members(spring, &groups),
                );
                rig.springs.push(SpringJoint {
                    gravity: joint.gravity * flip,
                    ..joint
                });
            }
        }
    }
}
