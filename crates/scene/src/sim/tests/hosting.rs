//! Snapshots, the worker and the mirror.

use std::{any::TypeId, time::Duration};

use bevy::ecs::{entity_disabling::DefaultQueryFilters, prelude::*, system::RunSystemOnce};
use kinetarium_core::{
    anchors::Links,
    edits::{Active, PendingEdits},
    kinds::{chain::Chain, cloth::ClothSurface},
    registry::StateRegistry,
    rigid::RigidWorld,
    tick::{ObjectId, SolveOrder, Turns},
    track::Shown,
};

use super::*;
use crate::{
    Library, Object, Path, Setting,
    schema::Kind,
    sim::history::{BUDGET, History},
};

fn preset(name: &str) -> Scene {
    Source::open(name.as_ref()).unwrap().scene
}

fn assignment(scene: &Scene, path: &str, value: &str) -> Vec<Edit> {
    let (path, value) = scene.assignment(path, value).unwrap();
    vec![Edit::Set(path, value)]
}

/// One object of each kind, named after it.
fn every_kind() -> Scene {
    let Kind::Choice(kinds) = Object::kind() else {
        panic!("an object is a choice")
    };
    let objects: String = kinds.iter().map(|kind| format!(r#""{0}": {0},"#, kind.name)).collect();
    scene(&format!("objects: {{{objects}}}"))
}

#[test]
fn a_snapshot_copies_every_component_and_resource_that_holds_state() {
    // These are the same in every `World`, or the host makes them anew.
    let remade = [
        TypeId::of::<ObjectId>(),
        TypeId::of::<Name>(),
        TypeId::of::<Links>(),
        TypeId::of::<Library>(),
        TypeId::of::<SolveOrder>(),
        TypeId::of::<PendingEdits>(),
        TypeId::of::<StateRegistry>(),
        TypeId::of::<Turns>(),
        TypeId::of::<DefaultQueryFilters>(),
    ];
    for scene in [every_kind(), preset("finale"), preset("pinball"), preset("cape")] {
        let mut simulation = Simulation::new(scene);
        simulation.tick();
        let world = simulation.world();
        let registry = world.resource::<StateRegistry>();
        let components = simulation
            .objects()
            .flat_map(|(_, object)| world.inspect_entity(object.id()).unwrap());
        let resources = world
            .iter_resources()
            .map(|(info, _)| info)
            .filter(|info| !info.name().starts_with("bevy_ecs::"));
        for info in components.chain(resources) {
            assert!(
                registry.contains(info.id()) || remade.contains(&info.type_id().unwrap()),
                "{} is not registered",
                info.name()
            );
        }
    }
}

#[test]
fn objects_of_any_kind_replace_each_other_and_leave_nothing_behind() {
    let kinds = every_kind();
    let mut simulation = start("", "");
    let counts = |simulation: &Simulation| {
        let physics = &simulation.world().resource::<RigidWorld>().physics;
        [
            simulation.world().entities().count_spawned() as usize,
            physics.bodies.len(),
            physics.colliders.len(),
            physics.impulse_joints.len(),
        ]
    };
    let empty = counts(&simulation);
    for (name, object) in kinds.objects.iter() {
        simulation.edit(vec![Edit::Set(Path::object("it"), object.to_value())]);
        simulation.tick();
        let mut alone = start(&format!(r#""it": {name}"#), "");
        let components = |simulation: &Simulation| simulation.object("it").unwrap().archetype().component_count();
        assert_eq!(components(&simulation), components(&alone), "{name}");
        let names = |simulation: &mut Simulation| {
            simulation.measure().objects[0]
                .1
                .iter()
                .map(|figure| figure.0)
                .collect::<Vec<_>>()
        };
        assert_eq!(names(&mut simulation), names(&mut alone), "{name}");
    }
    simulation.edit(vec![Edit::Remove("it".into())]);
    assert_eq!(counts(&simulation), empty);
}

#[test]
fn an_objects_name_changes_no_result() {
    let [first, second] = [["a", "b"], ["b", "a"]].map(|[lower, upper]| {
        let objects = format!(r#""floor": Ground, "{lower}": SoftBody(position: (0, 0.16, 0)), "{upper}": SoftBody(position: (0.1, 0.5, 0))"#);
        let mut simulation = start(&objects, "");
        run(&mut simulation, 0.5);
        simulation.state_hash()
    });
    assert_eq!(first, second);
}

#[test]
fn ticks_on_the_worker_keep_the_result_and_the_edits_made_meanwhile() {
    let mut playback = Playback::new(preset("finale"));
    let mut plain = Simulation::new(preset("finale"));
    let edit = assignment(plain.scene(), "gravity", "(1, -5, 0)");
    playback.advance_aside(1.0, Duration::MAX);
    playback.edit(edit.clone());
    assert_eq!(playback.scene().gravity.x, 1.0);
    for _ in 0..9 {
        playback.advance_aside(1.0, Duration::MAX);
    }
    plain.tick();
    plain.edit(edit);
    plain.run_to(10);
    assert_eq!(playback.simulation().state_hash(), plain.state_hash());
}

#[test]
fn a_failure_on_the_worker_is_told_and_the_scene_goes_on() {
    for (has_history, resumed) in [(true, "0.5 s"), (false, "0.0 s")] {
        let mut playback = Playback::new(scene(r#"objects: {"ball": Body}"#));
        playback.history = has_history.then(|| History::new(playback.simulation(), BUDGET));
        playback.advance_to(0.7, None);
        playback.take_updates();
        // A body's state then names a handle that Rapier no longer has.
        let id = *state::<ObjectId>(playback.simulation(), "ball");
        playback
            .simulation()
            .object_mut("ball")
            .resource_mut::<RigidWorld>()
            .remove_all_of(id);
        playback.advance_aside(1.0, Duration::MAX);
        playback.advance_to(1.0, None);
        let notices = playback.take_notices();
        assert!(
            notices[0].starts_with(&format!("the simulation failed, and has gone back to {resumed}: ")),
            "{notices:?}"
        );
        near(
            "height after a second, m",
            position(playback.simulation(), "ball").y,
            1.0 - G / 2.0,
            1e-3,
        );
    }
}

#[test]
fn the_mirror_has_an_entity_for_each_object_with_its_latest_outputs() {
    let mut playback = Playback::new(scene(
        r#"objects: {"rope": Chain, "sheet": Cloth(shape: Rect(resolution: (4, 4)))}"#,
    ));
    let mut world = World::new();
    let mut mirror = Mirror::default();
    let mut lengths = |playback: &mut Playback, world: &mut World| {
        mirror.update(playback, world);
        let chains = world
            .query::<(Entity, &Active<Chain>, &Shown)>()
            .iter(world)
            .map(|(entity, chain, shown)| (entity, chain.length, shown.points.len()))
            .collect::<Vec<_>>();
        world.run_system_once(Mirror::release).unwrap();
        chains
    };
    let [(rope, 0.5, 13)] = lengths(&mut playback, &mut world)[..] else {
        panic!("the rope is not mirrored")
    };
    assert_eq!(
        world.query::<&ClothSurface>().single(&world).unwrap().triangles.len(),
        18
    );

    // Frames that no mirror took must not be lost.
    playback.edit(assignment(playback.scene(), "rope.length", "2"));
    for _ in 0..3 {
        playback.advance_aside(1.0, Duration::MAX);
    }
    assert_eq!(lengths(&mut playback, &mut world), [(rope, 2.0, 13)]);
    assert_eq!(playback.readings().clock.tick, playback.clock().tick);

    playback.edit(vec![Edit::Remove("sheet".into())]);
    playback.simulation();
    lengths(&mut playback, &mut world);
    assert_eq!(world.query::<&ObjectId>().iter(&world).count(), 1);

    let mut restarted = Playback::new(scene(r#"objects: {"rope": Body}"#));
    assert_eq!(lengths(&mut restarted, &mut world), []);
    assert_eq!(world.query::<&ObjectId>().iter(&world).count(), 1);
}
