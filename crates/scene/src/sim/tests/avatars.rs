//! People's own avatars: their gait, clips from other files, and their groups of springs.

use base64::Engine;
use bevy::math::{Quat, Vec3};
use kinetarium_core::kinds::character::CharacterState;
use serde_json::{Value, json};

use super::*;

/// A Mixamo skeleton in a T, in centimetres under a root that scales it and turns it by `facing` about y. Its legs are
/// as long as the mannequin's, and each bone has axes of its own.
fn mixamo(facing: f32) -> Value {
    let mut bones = vec![
        ("Hips".to_owned(), 0, Vec3::new(0.0, 96.0, 0.0)),
        ("Spine".into(), 1, Vec3::new(0.0, 110.0, 0.0)),
        ("Spine1".into(), 2, Vec3::new(0.0, 125.0, 0.0)),
    ];
    for (side, x) in [("Left", 1.0), ("Right", -1.0)] {
        let arm = [("Arm", 18.0, 140.0), ("ForeArm", 45.0, 140.0), ("Hand", 70.0, 140.0)];
        let leg = [("UpLeg", 9.0, 91.0), ("Leg", 9.0, 48.0), ("Foot", 9.0, 6.5)];
        for (mut parent, limb) in [(3, arm), (1, leg)] {
            for (name, across, up) in limb {
                bones.push((format!("{side}{name}"), parent, Vec3::new(across * x, up, 0.0)));
                parent = bones.len();
            }
        }
    }
    let axes = |node: usize| Quat::from_scaled_axis(Vec3::new(0.3, -0.5, 0.7) * node as f32);
    let mut nodes =
        vec![json!({"scale": vec![0.01; 3], "rotation": Quat::from_rotation_y(facing).to_array(), "children": []})];
    for (node, (name, parent, position)) in (1..).zip(&bones) {
        let origin = parent.checked_sub(1).map_or(Vec3::ZERO, |parent| bones[parent].2);
        nodes[*parent]["children"].as_array_mut().unwrap().push(node.into());
        nodes.push(json!({
            "name": format!("mixamorig:{name}"),
            "translation": (axes(*parent).inverse() * (position - origin)).to_array(),
            "rotation": (axes(*parent).inverse() * axes(node)).to_array(),
            "children": [],
        }));
    }
    json!({"asset": {"version": "2.0"}, "nodes": nodes})
}

fn with_models(models: &[(&str, Value)], objects: &str) -> Result<Simulation, String> {
    let texts: Vec<String> = models.iter().map(|(_, json)| json.to_string()).collect();
    let files: Vec<(&str, &str)> = models
        .iter()
        .zip(&texts)
        .map(|((name, _), text)| (*name, text.as_str()))
        .collect();
    let (_folder, source) = with_files(&files, objects);
    source
        .map(|source| Simulation::new(source.scene))
        .map_err(|refusal| refusal.0)
}

fn joint(simulation: &Simulation, object: &str, bone: &str) -> Vec3 {
    let actor = state::<CharacterState>(simulation, object);
    actor.stances[1].bones[actor.rig.find(bone).unwrap()].translation.into()
}

fn direction(simulation: &Simulation, object: &str, [from, to]: [&str; 2]) -> Vec3 {
    (joint(simulation, object, to) - joint(simulation, object, from)).normalize()
}

#[test]
fn a_mixamo_rig_runs_as_the_mannequin_does_whichever_way_its_file_faces() {
    let limbs = [
        (["arm.L", "forearm.L"], ["mixamorig:LeftArm", "mixamorig:LeftForeArm"]),
        (
            ["forearm.R", "hand.R"],
            ["mixamorig:RightForeArm", "mixamorig:RightHand"],
        ),
        (["thigh.R", "shin.R"], ["mixamorig:RightUpLeg", "mixamorig:RightLeg"]),
        (["shin.L", "foot.L"], ["mixamorig:LeftLeg", "mixamorig:LeftFoot"]),
    ];
    for facing in [0.0, 90.0, 180.0f32] {
        let objects = r#""her": Character(speed: 4), "him": Character(model: "m.gltf", speed: 4)"#;
        let mut simulation = with_models(&[("m.gltf", mixamo(facing.to_radians()))], objects).unwrap();
        for _ in 0..8 {
            run(&mut simulation, 0.1);
            for (hers, his) in limbs {
                let gap = direction(&simulation, "her", hers).distance(direction(&simulation, "him", his));
                assert!(gap < 1e-3, "{his:?} is off by {gap} when the file faces {facing}");
            }
            assert!(joint(&simulation, "her", "hips").distance(joint(&simulation, "him", "mixamorig:Hips")) < 1e-3);
        }
    }
}

#[test]
fn the_facing_can_be_stated_and_the_gait_turned_off() {
    let objects = r#""him": Character(model: "m.gltf", gait: false, model_facing_deg: 90)"#;
    let simulation = with_models(&[("m.gltf", mixamo(0.0))], objects).unwrap();
    // What points along +x in the file is taken for its front.
    let arm = direction(&simulation, "him", ["mixamorig:LeftArm", "mixamorig:LeftHand"]);
    assert!(arm.distance(Vec3::Z) < 1e-4, "{arm}");
}

#[test]
fn a_clip_from_another_file_plays_on_any_person() {
    // The whole skeleton rises by a metre in a second, and stays in its T.
    let mut dance = mixamo(std::f32::consts::PI);
    let bytes = [0f32, 1., 0., 96., 0., 0., 196., 0.].map(f32::to_le_bytes).concat();
    let uri = format!("data:;base64,{}", base64::prelude::BASE64_STANDARD.encode(&bytes));
    dance["buffers"] = json!([{"byteLength": 32, "uri": uri}]);
    dance["bufferViews"] = json!([{"buffer": 0, "byteLength": 32}]);
    let data = |offset: u32, kind: &str| json!({"bufferView": 0, "byteOffset": offset, "componentType": 5126, "count": 2, "type": kind});
    dance["accessors"] = json!([data(0, "SCALAR"), data(8, "VEC3")]);
    let channel = json!({"sampler": 0, "target": {"node": 1, "path": "translation"}});
    dance["animations"] = json!([{"samplers": [{"input": 0, "output": 1}], "channels": [channel]}]);
    let files = [("dance.gltf", dance), ("still.gltf", mixamo(0.0))];

    let mut simulation = with_models(&files, r#""her": Character(animation_file: "dance.gltf")"#).unwrap();
    run(&mut simulation, 0.5);
    near(
        "the height of her hips, m",
        joint(&simulation, "her", "hips").y.into(),
        1.46,
        1e-4,
    );
    assert!(direction(&simulation, "her", ["arm.L", "hand.L"]).distance(Vec3::X) < 1e-4);
    let refusal = with_models(&files, r#""her": Character(animation_file: "still.gltf")"#)
        .err()
        .unwrap();
    assert!(refusal.contains("has no animations"), "{refusal}");
}

#[test]
fn each_group_of_springs_is_tuned_by_itself() {
    let spring = |name: &str, node: u32| json!({"name": name, "joints": [{"node": node, "gravityPower": 1}, {"node": node + 1}]});
    let tip = json!({"translation": [0.1, 0, 0]});
    let model = json!({
        "asset": {"version": "2.0"},
        "nodes": [{"children": [1]}, tip, {"children": [3]}, tip],
        "extensions": {"VRMC_springBone": {"springs": [spring("hair", 0), spring("hair", 2)]}},
    });
    let tuned = |name: &str| {
        let objects =
            format!(r#""her": Character(model: "m.gltf", springs: (groups: [(name: "{name}", stiffness: 2)]))"#);
        with_models(&[("m.gltf", model.clone())], &objects)
    };
    let mut simulation = tuned("hair 2").unwrap();
    run(&mut simulation, 3.0);
    // A spring comes to rest along the sum of its stiffness and its gravity.
    for (tail, slope) in positions(&simulation, "her").into_iter().zip([1.0, 0.5]) {
        near("the slope", -tail.y / tail.x, slope, 0.01);
    }
    assert!(tuned("hiar").err().unwrap().contains("did you mean `hair`?"));
}
