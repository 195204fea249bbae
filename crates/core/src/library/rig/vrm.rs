//! The springs and colliders of VRM 0.x (`VRM.secondaryAnimation`) and 1.0 (`VRMC_springBone`).

use bevy::math::{Quat, Vec3};
use serde_json::Value;

use super::{BoneOfNode, ColliderKind, Rig, RigCollider};

/// In 0.x a bone with no child gets a tail this long.
const LEAF_TAIL: f32 = 0.07;

#[derive(Debug)]
pub struct SpringJoint {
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

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn number(value: &Value, default: f32) -> f32 {
    value.as_f64().map_or(default, |number| number.clamp(-1e4, 1e4) as f32)
}

fn index(value: &Value) -> Option<usize> {
    value.as_u64().map(|index| index as usize)
}

/// Reads `[x, y, z]`, or 0.x's `{x, y, z}`.
fn vector(value: &Value, default: Vec3) -> Vec3 {
    Vec3::from(
        [(0, "x"), (1, "y"), (2, "z")]
            .map(|(axis, name)| number(value.get(name).unwrap_or(&value[axis]), default[axis])),
    )
}

pub fn read(document: &gltf::Document, bone_of: &BoneOfNode, rig: &mut Rig) {
    let bone = |value: &Value| bone_of.get(&index(value)?).copied();
    if let Some(springs) = document.extension_value("VRMC_springBone") {
        read_current(springs, &bone, rig);
    } else if let Some(vrm) = document.extension_value("VRM") {
        rig.facing = Quat::from_rotation_y(std::f32::consts::PI);
        read_legacy(&vrm["secondaryAnimation"], &bone, rig);
    }
    rig.springs.sort_by_key(|joint| joint.bone);
    rig.springs.dedup_by_key(|joint| joint.bone);
}

fn joint(
    values: &Value,
    stiffness_key: &str,
    bone: usize,
    tail: (usize, Vec3),
    centre: Option<usize>,
    colliders: &[usize],
) -> SpringJoint {
    SpringJoint {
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
        // The last joint only marks the tail of the one before.
        for (values, next) in list(&spring["joints"]).zip(list(&spring["joints"]).skip(1)) {
            if let (Some(head), Some(tail)) = (bone(&values["node"]), bone(&next["node"])) {
                rig.springs.push(joint(
                    values,
                    "stiffness",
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
