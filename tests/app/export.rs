//! Exports are read back with our own reader of models, and compared with `sim`'s trace.

use bevy::math::{Affine3A, Vec3};
use kinetarium_core::{
    library::{Library, Rig},
    settings::FileName,
};

use crate::Bench;

const SCENE: &str = r#"(objects: {
    "ground": Ground,
    "a \"ball\"": Body(shape: Sphere(radius: 0.02), position: (2, 1, 0), velocity: (1, 3, 0.5)),
    "sheet": Cloth(shape: Rect(corner: (0, 2, 0), u: (0.6, 0, 0), v: (0, 0, 0.8), resolution: (7, 9)),
        pins: [(min: (-1, 1, -1), max: (1, 3, 0.001))], tear_strain: 0.01, density: 20),
    "rope": Chain(root: (4, 2, 0), direction: (1, 0, 0), length: 0.6, radius: 0.002, stiffness: 0, target_weight: 0, settled: false),
})"#;

fn read(bench: &Bench, name: &str) -> std::sync::Arc<Rig> {
    Library::in_folder(&bench.path(""))
        .rig(Some(&FileName(name.into())))
        .unwrap()
}

fn bounds(points: &[Vec3]) -> [Vec3; 2] {
    [Vec3::min, Vec3::max].map(|pick| points.iter().copied().reduce(pick).unwrap())
}

/// The vertices under the node of this name, at a time in the file's animation.
fn vertices(rig: &Rig, name: &str, time: f32) -> Vec<Vec3> {
    let mut bones: Vec<_> = rig.bones.iter().map(|bone| bone.rest).collect();
    let mut weights = rig.weights.clone();
    rig.clips[0].pose(time, &mut bones, &mut weights);
    let pose = rig.posed(bones.into_iter(), Affine3A::IDENTITY);
    let is_under = |bone: usize| {
        let mut lineage = std::iter::successors(Some(bone), |&bone| rig.bones[bone].parent);
        lineage.any(|bone| rig.bones[bone].name == name)
    };
    let skins = rig.skins.iter().filter(|skin| is_under(skin.joints[0].0));
    skins.flat_map(|skin| skin.posed(&pose, &weights).positions).collect()
}

#[test]
fn bodies_chains_and_torn_cloth_move_in_a_glb_as_they_were_simulated() {
    let bench = Bench::new();
    bench.write("s.ron", SCENE);
    bench.run("export s.ron -o s.glb --start 0.1 --seconds 0.8 --fps 10", 0);
    let rig = read(&bench, "s.glb");
    let scene = kinetarium_scene::Source::open(&bench.path("s.ron")).unwrap().scene;
    let mut simulation = kinetarium_scene::sim::Simulation::new(scene);
    for frame in [0, 3, 8] {
        simulation.run_to(6 + 6 * frame);
        for (name, points) in simulation.points().filter(|(_, points)| !points.is_empty()) {
            let simulated: Vec<Vec3> = points.iter().map(|point| point.position.as_vec3()).collect();
            let exported = bounds(&vertices(&rig, name, frame as f32 / 10.0));
            let margin = if name == "sheet" { 1e-5 } else { 0.0201 };
            for (own, wanted) in exported.into_iter().zip(bounds(&simulated)) {
                assert!(
                    own.abs_diff_eq(wanted, margin),
                    "{name} at {frame}: {own} is not {wanted}"
                );
            }
        }
    }
    assert!(
        simulation
            .points()
            .any(|(name, points)| name == "sheet" && points.len() > 63),
        "it has torn"
    );
    assert!(rig.position("strand0_joint3").is_some());
}

#[test]
fn what_comes_and_goes_has_no_size_while_it_is_gone() {
    let bench = Bench::new();
    let cues = r#"[(at: 0.25, path: "b.visible", to: true), (at: 0.65, path: "b.visible", to: false)]"#;
    bench.write(
        "s.ron",
        &format!(r#"(objects: {{"b": Body(visible: false)}}, cues: {cues})"#),
    );
    bench.run("export s.ron -o s.glb --seconds 1 --fps 10", 0);
    let rig = read(&bench, "s.glb");
    let is_shown = |frame: u8| {
        let [low, high] = bounds(&vertices(&rig, "b", f32::from(frame) / 10.0));
        low.distance(high) > 0.01
    };
    assert_eq!(Vec::from_iter((0..=10).filter(|&frame| is_shown(frame))), [3, 4, 5, 6]);
}

#[test]
fn a_glb_names_the_liquid_that_a_usda_holds() {
    let bench = Bench::new();
    let water = "Fluid(spacing: 0.08, blocks: [(min: (0, 0, 0), max: (0.4, 0.4, 0.4))])";
    bench.write(
        "s.ron",
        &format!(r#"(title: "A \"wave\"", objects: {{"水 1": {water}, "ground": Ground}})"#),
    );
    let messages = bench.run("export s.ron -o s.glb --seconds 0.2", 0).messages;
    assert!(
        messages.contains("left out: liquids, which a .usda holds (水 1)"),
        "{messages}"
    );
    assert!(
        !bench
            .run("export s.ron -o s.usda --seconds 0.3 --fps 10", 0)
            .messages
            .contains("left out")
    );
    let text = bench.read("s.usda");
    assert!(text.contains(r#"doc = "A \"wave\"""#) && text.contains(r#"def Xform "__1" (displayName = "水 1")"#));
    let samples = text
        .split("points.timeSamples = {\n")
        .nth(1)
        .unwrap()
        .split('}')
        .next()
        .unwrap();
    assert_eq!(
        Vec::from_iter(samples.lines().map(|line| &line[..4])),
        ["0: [", "1: [", "2: [", "3: ["]
    );
    assert_eq!(text.matches('{').count(), text.matches('}').count());
}

#[test]
fn a_mistake_is_named_and_leaves_no_file() {
    let bench = Bench::new();
    bench.write("old.glb", "good");
    let mistakes = [
        ("harvard -o a.obj --seconds 1", "NAME.glb or NAME.usda"),
        ("harvard -o a.glb", "--seconds or --loop"),
        ("harvard -o old.glb --seconds 1", "--force"),
        ("harvard -o a.usda --seconds 1e6", "the limit is"),
        ("flag -o old.glb --seconds 9000 --force", "export a .usda"),
        ("ponytail -o a.vrm", "no character in this scene is a VRM"),
    ];
    for (arguments, cause) in mistakes {
        let messages = bench.run(&format!("export {arguments}"), 2).messages;
        assert!(messages.contains(cause), "{messages}");
    }
    assert_eq!(bench.read("old.glb"), "good");
    assert_eq!(std::fs::read_dir(bench.path("")).unwrap().count(), 1);
}
