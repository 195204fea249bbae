//! Whole scenes against closed forms. Each figure is printed; see them with `scripts/test sim::tests -- --nocapture`.

mod assemblies;
mod avatars;
mod chain_contacts;
mod chains;
mod characters;
mod cloth;
mod fields;
mod floating;
mod fluid;
mod gpu;
mod history;
mod hosting;
mod joints;
mod lettering;
mod liquid_sources;
mod measuring;
mod mechanics;
mod memory;
mod mixtures;
mod rigid;
mod sheets;
mod soft;
mod sound;
mod surfaces;
mod wave;
mod wetting;
mod whitewater;

use bevy::{ecs::component::Component, math::DVec3};
use kinetarium_core::outputs::Points;

use super::*;
use crate::{Edit, Origin, Scene, Source, presets::PRESETS, validate::warnings};

const G: f64 = 9.81;

fn scene(fields: &str) -> Scene {
    Source::from_text(Origin::Preset("test"), format!("({fields})"))
        .unwrap_or_else(|refusal| panic!("{refusal}"))
        .scene
}

fn run(simulation: &mut Simulation, seconds: f64) {
    simulation.run_to(simulation.clock().nearest_tick(simulation.clock().time() + seconds));
}

fn set(simulation: &mut Simulation, path: &str, value: &str) {
    let (path, value) = simulation.scene().assignment(path, value).unwrap();
    simulation.edit(vec![Edit::Set(path, value)]);
}

fn state<'a, T: Component>(simulation: &'a Simulation, name: &str) -> &'a T {
    simulation.object(name).unwrap().get().unwrap()
}

fn positions(simulation: &Simulation, name: &str) -> Vec<DVec3> {
    state::<Points>(simulation, name)
        .iter()
        .map(|point| point.position)
        .collect()
}

fn metric(simulation: &mut Simulation, name: &str, metric: &str) -> f64 {
    simulation
        .measure()
        .of(name)
        .unwrap()
        .iter()
        .find(|(name, _)| *name == metric)
        .unwrap()
        .1
}

fn live(simulation: &Simulation, path: &str) -> f64 {
    simulation
        .scene()
        .get(&simulation.scene().path(path).unwrap())
        .unwrap()
        .0
        .number()
        .unwrap()
}

#[test]
fn every_preset_is_described_and_free_of_warnings() {
    for preset in PRESETS {
        let scene = Source::from_text(Origin::Preset(preset.name), preset.text.into())
            .unwrap()
            .scene;
        assert_eq!(warnings(&scene), [], "{}", preset.name);
        assert!(!scene.description.is_empty() && !scene.title.is_empty());
    }
}

fn start(objects: &str, fields: &str) -> Simulation {
    Simulation::new(scene(&format!("objects: {{{objects}}}, {fields}")))
}

/// A scene in a folder of its own, with these files.
fn with_files(files: &[(&str, &str)], objects: &str) -> (tempfile::TempDir, Result<Source, crate::Refusal>) {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files.iter() {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let source = Source::from_text(
        Origin::File(folder.path().join("s.ron")),
        format!("(objects: {{{objects}}})"),
    );
    (folder, source)
}

fn position(simulation: &Simulation, name: &str) -> DVec3 {
    positions(simulation, name)[0]
}

fn scene_metric(simulation: &mut Simulation, metric: &str) -> f64 {
    simulation
        .measure()
        .scene
        .into_iter()
        .find(|(name, _)| *name == metric)
        .unwrap()
        .1
}

/// Runs on, and observes after each tick.
fn watch<T>(simulation: &mut Simulation, seconds: f64, observe: impl Fn(&Simulation) -> T) -> Vec<T> {
    measure_over(simulation, seconds, |simulation| observe(simulation))
}

/// Like `watch`, for an observer that takes readings.
fn measure_over<T>(simulation: &mut Simulation, seconds: f64, observe: impl Fn(&mut Simulation) -> T) -> Vec<T> {
    let ticks = (seconds / simulation.clock().step()).round() as usize;
    (0..ticks)
        .map(|_| {
            simulation.tick();
            observe(simulation)
        })
        .collect()
}

fn highest(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().fold(f64::MIN, f64::max)
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

#[track_caller]
fn assert_warns(objects: &str, words: &str) {
    let found = warnings(&scene(&format!("objects: {{{objects}}}")));
    assert!(
        found.iter().any(|finding| finding.message.contains(words)),
        "{words}: {found:?}"
    );
}

/// The mean time between upward zero crossings of samples taken at 60 Hz.
fn period(samples: &[f64]) -> f64 {
    let rising = samples
        .windows(2)
        .enumerate()
        .filter(|(_, pair)| pair[0] < 0.0 && pair[1] >= 0.0);
    let crossings: Vec<f64> = rising
        .map(|(tick, pair)| tick as f64 + pair[0] / (pair[0] - pair[1]))
        .collect();
    (crossings[crossings.len() - 1] - crossings[0]) / (crossings.len() - 1) as f64 / 60.0
}

#[track_caller]
fn near(what: &str, value: f64, wanted: f64, share: f64) {
    println!("{what}: {value:.5}, theory {wanted:.5}");
    assert!(
        (value - wanted).abs() <= share * wanted.abs(),
        "{what}: {value}, wanted {wanted}"
    );
}

#[track_caller]
fn at_most(what: &str, value: f64, limit: f64) {
    println!("{what}: {value:.3e}, limit {limit}");
    assert!(value <= limit, "{what}: {value}, limit {limit}");
}

#[test]
fn a_restart_and_a_copy_replay_exactly() {
    for preset in PRESETS {
        let scene = Source::from_text(Origin::Preset(preset.name), preset.text.into())
            .unwrap()
            .scene;
        let [first, second] = [false, true].map(|is_copied| {
            let mut simulation = Simulation::new(scene.clone());
            run(&mut simulation, 0.8);
            let mut simulation = if is_copied {
                simulation.snapshot().restore()
            } else {
                simulation
            };
            run(&mut simulation, 0.8);
            simulation.state_hash()
        });
        assert_eq!(first, second, "{}", preset.name);
    }
}

/// The highest speed of an object's points over these seconds.
fn fastest(simulation: &mut Simulation, name: &str, seconds: f64) -> f64 {
    let frames = watch(simulation, seconds, |simulation| positions(simulation, name));
    highest(frames.windows(2).flat_map(|pair| {
        pair[0]
            .iter()
            .zip(&pair[1])
            .map(|(a, b)| a.distance(*b) / simulation.clock().step())
    }))
}

fn centre(simulation: &Simulation, name: &str) -> DVec3 {
    let points = positions(simulation, name);
    points.iter().sum::<DVec3>() / points.len() as f64
}

fn lowest(simulation: &Simulation, name: &str) -> f64 {
    -highest(positions(simulation, name).iter().map(|point| -point.y))
}

/// An open box of millimetres, 100 wide and 50 high, with walls 10 thick, made of quads.
fn tray() -> String {
    let ring = |half: i32, y: i32| {
        [(1, 1), (1, -1), (-1, -1), (-1, 1)]
            .map(|(x, z)| format!("v {} {y} {}\n", x * half, z * half))
            .concat()
    };
    let sides = (0..3)
        .flat_map(|r| (0..4).map(move |i| (4 * r + i + 1, 4 * r + (i + 1) % 4 + 1)))
        .map(|(a, b)| format!("f {a} {b} {} {}\n", b + 4, a + 4));
    [
        ring(50, 0),
        ring(50, 50),
        ring(40, 50),
        ring(40, 10),
        sides.collect(),
        "f 4 3 2 1\nf 13 14 15 16\n".into(),
    ]
    .concat()
}
