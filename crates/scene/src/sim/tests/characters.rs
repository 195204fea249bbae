use base64::Engine;
use serde_json::{Value, json};

use kinetarium_core::kinds::character::CharacterState;

use super::*;

fn mannequin(fields: &str, rest: &str) -> Simulation {
    start(&format!(r#""her": Character({fields})"#), rest)
}

/// The tip of the ponytail, from its root.
fn tip(simulation: &Simulation) -> DVec3 {
    let points = positions(simulation, "her");
    points[points.len() - 1] - points[0]
}

fn perform(what: &str, at: f64) -> String {
    format!(r#"(at: {at}, do: Perform(object: "her", move: {what}))"#)
}

#[test]
fn after_a_half_turn_the_hair_lags_swings_twice_and_settles() {
    for hair in [
        "",
        "stiffness: 0.6, damping: 0.12, target_weight: 0.5",
        "stiffness: 0.9, damping: 0.15, target_weight: 0.8",
        "stiffness: 0.75, gravity_scale: 0.5",
    ] {
        let mut simulation = mannequin(&format!("hair: ({hair})"), &format!("cues: [{}]", perform("Turn", 0.0)));
        let before = tip(&simulation);
        let tips = watch(&mut simulation, 3.0, tip);
        let rest = before * DVec3::new(-1.0, 1.0, -1.0);
        // The head has turned after 12 ticks. A swing is a pass to one side of more than a twentieth of the length.
        let mut sides: Vec<bool> = tips[12..]
            .iter()
            .filter(|tip| tip.x.abs() > 0.021)
            .map(|tip| tip.x > 0.0)
            .collect();
        sides.dedup();
        let settled = tips.iter().rposition(|tip| tip.distance(rest) > 0.021).unwrap() as f64 / 60.0;
        println!(
            "({hair}): lags {:.2} m, swings {} times, settles in {settled:.2} s",
            tips[11].distance(rest),
            sides.len()
        );
        assert!(tips[11].distance(rest) > 0.1 && (2..=3).contains(&sides.len()) && settled < 2.0);
    }
}

#[test]
fn at_any_scale_the_hair_starts_still_keeps_its_length_and_stays_out_of_the_head() {
    let moves = [("Turn", 1.0), ("JumpBack", 2.0), ("Roll", 3.5), ("Flick", 5.0)]
        .map(|(what, at)| perform(what, at))
        .join(",");
    for scale in [0.1, 1.0, 10.0] {
        let cues = format!(r#"cues: [{moves}, (at: 6, path: "her.speed", to: 7), (at: 8, path: "her.speed", to: 0)]"#);
        let mut simulation = mannequin(&format!("scale: {scale}"), &cues);
        let rest = tip(&simulation);
        at_most(
            &format!("sway at the start at scale {scale}, in lengths"),
            highest(watch(&mut simulation, 0.9, |simulation| tip(simulation).distance(rest))) / scale / 0.42,
            0.03,
        );
        let observe = |simulation: &mut Simulation| {
            let actor = state::<CharacterState>(simulation, "her");
            let stance = &actor.stances[1];
            let head = stance.place
                + DVec3::from(
                    stance.bones[actor.rig.find("head").unwrap()]
                        .transform_point3(bevy::math::Vec3::new(0.0, 0.095, 0.005)),
                );
            (
                metric(simulation, "her", "stretch"),
                highest(
                    positions(simulation, "her")
                        .iter()
                        .map(|point| 0.098 - point.distance(head) / scale),
                ),
            )
        };
        let samples = measure_over(&mut simulation, 9.0, observe);
        at_most(
            "stretch through every move",
            highest(samples.iter().map(|sample| sample.0)),
            0.01,
        );
        at_most(
            "depth in the head, m at scale 1",
            highest(samples.iter().map(|sample| sample.1)),
            0.005,
        );
    }
}

#[test]
fn she_goes_where_she_faces_and_a_teleport_leaves_the_hair_alone() {
    let mut simulation = mannequin("speed: 3, heading_deg: 90", "");
    let start = position(&simulation, "her");
    run(&mut simulation, 10.0);
    near(
        "way run in 10 s, m",
        position(&simulation, "her").x - start.x,
        30.0,
        0.005,
    );

    let mut moved = mannequin("speed: 3", "");
    let mut stayed = mannequin("speed: 3", "");
    for simulation in [&mut moved, &mut stayed] {
        run(simulation, 1.0);
    }
    set(&mut moved, "her.position", "(9000, 0, 0)");
    let gaps = watch(&mut moved, 1.0, tip)
        .into_iter()
        .zip(watch(&mut stayed, 1.0, tip))
        .map(|(a, b)| a.distance(b));
    at_most("change that a teleport makes in the hair, m", highest(gaps), 0.002);
}

#[test]
fn a_pulse_sets_values_for_a_while_and_restores_them() {
    let action = r#""gust": (cues: [(path: "her.hair.wind_strength", to: 3, hold: 0.15), (do: Action(name: "gust"))])"#;
    let cues = r#"(at: 1, do: Action(name: "gust")), (at: 2, every: 0.1, times: 2, do: Action(name: "gust"))"#;
    let mut simulation = mannequin(
        "hair: (wind_strength: 0.2)",
        &format!("actions: {{{action}}}, cues: [{cues}]"),
    );
    let strengths = watch(&mut simulation, 3.0, |simulation| {
        live(simulation, "her.hair.wind_strength")
    });
    let raised: Vec<usize> = (1..)
        .zip(&strengths)
        .filter(|(_, strength)| **strength != 0.2)
        .map(|(tick, _)| tick)
        .collect();
    assert_eq!(raised, (60..69).chain(120..135).collect::<Vec<usize>>());
}

/// A skinned triangle on four bones in a level row along x, a metre up, whose first rises 1 m in a second.
fn model(extensions: Value) -> String {
    let numbers: [f32; 29] = [
        0., 1., 0., 0.3, 1., 0., 0., 1.1, 0., 1., 0., 0., 0., 1., 0., 0., 0., 1., 0., 0., 0., 0., 1., 0., 1., 0., 0.,
        2., 0.,
    ];
    let bytes = [
        numbers.map(f32::to_le_bytes).as_flattened(),
        &[0u8, 0, 0, 0, 2, 0, 0, 0, 0, 0, 0, 0][..],
    ]
    .concat();
    let data = |offset: u32, count: u32, kind: &str, component: u32| json!({"bufferView": 0, "byteOffset": offset * 4, "count": count, "type": kind, "componentType": component, "min": [0, 0, 0], "max": [1, 2, 0]});
    let bone = |name: &str, child: u32| json!({"name": name, "translation": [0.1, 0, 0], "children": [child]});
    json!({
        "asset": {"version": "2.0"}, "scenes": [{"nodes": [0, 4]}], "extensions": extensions,
        "nodes": [{"name": "hip", "translation": [0, 1, 0], "children": [1]}, bone("tail1", 2), bone("tail2", 3), {"name": "tail3", "translation": [0.1, 0, 0]}, {"mesh": 0, "skin": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0, "WEIGHTS_0": 1, "JOINTS_0": 4}}]}], "skins": [{"joints": [0, 1, 2]}],
        "animations": [{"name": "Rise", "samplers": [{"input": 2, "output": 3}], "channels": [{"sampler": 0, "target": {"node": 0, "path": "translation"}}]}],
        "accessors": [data(0, 3, "VEC3", 5126), data(9, 3, "VEC4", 5126), data(21, 2, "SCALAR", 5126), data(23, 2, "VEC3", 5126), data(29, 3, "VEC4", 5121)],
        "bufferViews": [{"buffer": 0, "byteLength": bytes.len()}],
        "buffers": [{"byteLength": bytes.len(), "uri": format!("data:;base64,{}", base64::prelude::BASE64_STANDARD.encode(&bytes))}],
    })
    .to_string()
}

fn with_model(extensions: Value, fields: &str) -> Result<Simulation, String> {
    let (_folder, source) = with_files(
        &[("m.gltf", &model(extensions))],
        &format!(r#""her": Character(model: "m.gltf", {fields})"#),
    );
    source
        .map(|source| Simulation::new(source.scene))
        .map_err(|refusal| refusal.0)
}

#[test]
fn named_bones_swing_after_the_animation_and_carry_their_skin() {
    let chain = r#"chains: {"tail": (root: "tail1", tip: "tail2", stiffness: 0, target_weight: 0)}"#;
    let mut simulation = with_model(json!({}), &format!(r#"animation: "Rise", {chain}"#)).unwrap();
    run(&mut simulation, 0.9);
    let points = positions(&simulation, "her");
    assert!(
        points[0].distance(DVec3::new(0.1, 1.9, 0.0)) < 1e-4 && points[2].distance(DVec3::new(0.1, 1.7, 0.0)) < 0.005,
        "{points:?}"
    );

    let actor = state::<CharacterState>(&simulation, "her");
    // With no inverse bind matrices, the vertex is at (0.3, 1, 0) in tail2, whose x now points down.
    let vertex = actor.rig.skins[0].posed(&actor.stances[1].bones, &[]).positions[1];
    assert!(vertex.distance(bevy::math::Vec3::new(1.1, 1.5, 0.0)) < 0.03, "{vertex}");
}

#[test]
fn a_wrong_name_in_a_model_suggests_the_right_one() {
    let mistakes = [
        (
            r#"chains: {"tail": (root: "tial1")}"#,
            "her.chains.tail: there is no bone `tial1`; did you mean `tail1`?",
        ),
        (
            r#"chains: {"tail": (root: "tail3", tip: "tail1")}"#,
            "`tail1` is not below `tail3`",
        ),
        (r#"colliders: [(bone: "Hip")]"#, "did you mean `hip`?"),
        (r#"animation: "rise""#, "did you mean `Rise`?"),
    ];
    for (fields, wanted) in mistakes {
        assert!(
            with_model(json!({}), fields).is_err_and(|message| message.contains(wanted)),
            "{fields}"
        );
    }
}

#[test]
fn the_springs_and_colliders_of_both_vrm_versions_are_picked_up() {
    let legacy = json!({"VRM": {"secondaryAnimation": {
        "boneGroups": [{"bones": [3], "stiffiness": 0, "gravityPower": 1, "gravityDir": {"x": 0, "y": -1, "z": 0}, "center": -1, "colliderGroups": [0, 1]}],
        "colliderGroups": [{"node": 0, "colliders": []}],
    }}});
    let current = |shape: Value| {
        json!({"VRMC_springBone": {
            "springs": [{"joints": [{"node": 2, "stiffness": 1, "gravityPower": 1}, {"node": 3}], "colliderGroups": [0]}],
            "colliderGroups": [{"colliders": [0]}],
            "colliders": [{"node": 0, "shape": {"sphere": {"radius": 0}}, "extensions": {"VRMC_springBone_extended_collider": {"shape": shape}}}],
        }})
    };
    let diagonal = 0.1 * 0.5f64.sqrt();
    let cases = [
        // A 0.x model is turned to face +z, and its leaf has a tail of 7 cm.
        (legacy, "", DVec3::new(-0.3, 0.93, 0.0)),
        (
            current(Value::Null),
            "",
            DVec3::new(0.2 + diagonal, 1.0 - diagonal, 0.0),
        ),
        (current(Value::Null), "springs: (gravity: 0)", DVec3::new(0.3, 1.0, 0.0)),
        (
            current(json!({"plane": {"offset": [0, -0.06, 0], "normal": [0, 1, 0]}})),
            "",
            DVec3::new(0.28, 0.94, 0.0),
        ),
        (
            current(json!({"sphere": {"offset": [0.3, 0, 0], "radius": 0.0632, "inside": true}})),
            "",
            DVec3::new(0.28, 0.94, 0.0),
        ),
        (
            current(json!({"capsule": {"offset": [0.2, -0.1, -1], "tail": [0.2, -0.1, 1], "radius": 0.0894}})),
            "",
            DVec3::new(0.28, 0.94, 0.0),
        ),
    ];
    for (extensions, fields, wanted) in cases {
        let mut simulation = with_model(extensions, fields).unwrap();
        run(&mut simulation, 3.0);
        assert!(
            position(&simulation, "her").distance(wanted) < 0.002,
            "{} is not {wanted}",
            position(&simulation, "her")
        );
    }
}

#[test]
fn hair_comes_to_rest_within_limits_however_narrow() {
    let narrow = [
        "side_deg: 0",
        "back_deg: 0",
        "forward_deg: 0",
        "side_deg: 5, back_deg: 5, forward_deg: 5",
    ];
    for (limits, segments) in narrow.into_iter().flat_map(|limits| [(limits, 10), (limits, 30)]) {
        let hair = format!("hair: (segments: {segments}, wind_strength: 0, limits: ({limits}))");
        let mut simulation = mannequin(&hair, &format!("cues: [{}]", perform("Turn", 0.2)));
        run(&mut simulation, 4.0);
        at_most(
            &format!("speed with {hair}, m/s"),
            fastest(&mut simulation, "her", 0.5),
            0.1,
        );
    }
}
