//! The built-in character's skeleton: 1.72 m tall, facing +z, with its left toward +x.

use std::sync::{Arc, LazyLock};

use bevy::{math::Vec3, transform::components::Transform};

use super::{Bone, ColliderKind, Humanoid, Rig, RigCollider};

pub static MANNEQUIN: LazyLock<Arc<Rig>> = LazyLock::new(|| Arc::new(build()));

/// Each bone, its parent and its place in that. One whose name ends in `.` stands for a left and a right one.
const BONES: [(&str, &str, [f32; 3]); 11] = [
    ("hips", "", [0.0, 0.96, 0.0]),
    ("spine", "hips", [0.0, 0.09, 0.0]),
    ("chest", "spine", [0.0, 0.12, 0.0]),
    ("neck", "chest", [0.0, 0.27, -0.012]),
    ("head", "neck", [0.0, 0.085, 0.012]),
    ("arm.", "chest", [0.172, 0.215, -0.008]),
    ("forearm.", "arm.", [0.0, -0.275, 0.0]),
    ("hand.", "forearm.", [0.0, -0.245, 0.0]),
    ("thigh.", "hips", [0.088, -0.05, 0.0]),
    ("shin.", "thigh.", [0.0, -0.43, 0.0]),
    ("foot.", "shin.", [0.0, -0.415, 0.0]),
];

/// Each collider's bone, ends and radius.
const COLLIDERS: [(&str, [f32; 3], [f32; 3], f32); 11] = [
    ("head", [0.0, 0.095, 0.005], [0.0, 0.095, 0.005], 0.098),
    ("neck", [0.0, 0.0, 0.0], [0.0, 0.1, 0.0], 0.045),
    ("chest", [-0.15, 0.205, -0.005], [0.15, 0.205, -0.005], 0.062),
    ("chest", [-0.045, 0.125, 0.0], [0.045, 0.125, 0.0], 0.112),
    ("spine", [0.0, 0.0, 0.0], [0.0, 0.16, 0.0], 0.095),
    ("hips", [-0.055, -0.02, -0.005], [0.055, -0.02, -0.005], 0.108),
    ("arm.", [0.0, 0.0, 0.0], [0.0, -0.275, 0.0], 0.045),
    ("forearm.", [0.0, 0.0, 0.0], [0.0, -0.33, 0.0], 0.036),
    ("thigh.", [0.0, -0.04, 0.0], [0.0, -0.4, 0.0], 0.07),
    ("shin.", [0.0, 0.0, 0.0], [0.0, -0.39, 0.0], 0.05),
    ("foot.", [0.0, -0.032, -0.025], [0.0, -0.032, 0.135], 0.033),
];

/// The sides that a name stands for, each as its ending and the factor on x.
fn sides(name: &str) -> &'static [(&'static str, f32)] {
    if name.ends_with('.') {
        &[("L", 1.0), ("R", -1.0)]
    } else {
        &[("", 1.0)]
    }
}

fn build() -> Rig {
    let mut rig = Rig {
        bounds: (Vec3::new(-0.3, 0.0, -0.45), Vec3::new(0.3, 2.05, 0.25)),
        ..Rig::default()
    };
    let find = |rig: &Rig, name: &str, side: &str| {
        rig.find(&format!("{name}{}", if name.ends_with('.') { side } else { "" }))
            .ok()
    };
    for (name, parent, [x, y, z]) in BONES {
        for (side, mirror) in sides(name) {
            rig.bones.push(Bone {
                name: format!("{name}{side}"),
                parent: find(&rig, parent, side),
                rest: Transform::from_xyz(x * mirror, y, z),
            });
        }
    }
    for (name, from, to, radius) in COLLIDERS {
        for bone in sides(name)
            .iter()
            .filter_map(|(side, _)| find(&rig, name, side))
            .collect::<Vec<usize>>()
        {
            rig.colliders.push(RigCollider {
                bone,
                ends: [from.into(), to.into()],
                radius,
                kind: ColliderKind::Outside,
            });
        }
    }
    rig.humanoid = Humanoid::by_names(&rig);
    rig
}
