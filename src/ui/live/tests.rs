use bevy::{ecs::system::RunSystemOnce, math::DVec3};

use super::*;
use crate::{
    scene::{Origin, Source},
    ui::{performance, transport::Transport},
};

const SCENE: &str = r#"(title: "one", objects: {"wave": PendulumWave(count: 3), "wind": Wind})"#;
const MOON: DVec3 = DVec3::new(0.0, -1.62, 0.0);

fn source(text: &str) -> Source {
    Source::from_text(Origin::File("a.ron".into()), text.into()).unwrap()
}

struct Editor(World);

impl Editor {
    fn new() -> Self {
        let source = source(SCENE);
        let mut world = World::new();
        world.insert_resource(rewindable(source.scene.clone()));
        world.insert_resource(Document::new(source.clone(), source.scene));
        world.init_resource::<Performance>();
        world.init_resource::<Status>();
        world.init_resource::<Seek>();
        world.init_resource::<Transport>();
        Self(world)
    }

    fn document(&mut self) -> Mut<'_, Document> {
        self.0.resource_mut()
    }

    fn exhibit(&self) -> &Exhibit {
        self.0.resource()
    }

    fn edit_count(&self) -> usize {
        self.exhibit().playback.history.as_ref().unwrap().edit_count()
    }

    fn run<M>(&mut self, system: impl IntoSystem<(), (), M>) {
        self.0.run_system_once(system).unwrap();
    }

    fn play_to(&mut self, time: f64) {
        self.0.resource_mut::<Exhibit>().playback.advance_to(time, None);
    }

    fn change(&mut self, change: impl FnOnce(&mut Scene)) {
        self.document().commit(change).unwrap();
        self.run(apply_edits);
    }
}

#[test]
fn a_change_and_its_undo_each_reach_the_running_scene_once() {
    let mut editor = Editor::new();
    editor.play_to(1.0);
    editor.change(|scene| scene.gravity = MOON);
    editor.run(apply_edits);
    assert_eq!(editor.exhibit().scene().gravity, MOON);
    assert_eq!(editor.edit_count(), 1);

    editor.document().undo();
    editor.run(apply_edits);
    assert_eq!(editor.exhibit().scene().gravity, source(SCENE).scene.gravity);
    assert_eq!(editor.edit_count(), 2);
    assert!(editor.exhibit().playback.time() > 0.99);
}

#[test]
fn a_change_at_time_zero_builds_the_scene_anew() {
    let mut editor = Editor::new();
    editor.change(|scene| scene.gravity = MOON);
    assert_eq!(editor.exhibit().scene().gravity, MOON);
    assert_eq!(editor.edit_count(), 0);
}

#[test]
fn a_restart_does_not_repeat_queued_edits() {
    let mut editor = Editor::new();
    editor.document().commit(|scene| scene.gravity = MOON).unwrap();
    editor.run(restart);
    editor.play_to(1.0);
    editor.run(apply_edits);
    assert_eq!(editor.exhibit().scene().gravity, MOON);
    assert_eq!(editor.edit_count(), 0);
}

#[test]
fn a_reload_changes_the_scene_without_a_restart() {
    let mut editor = Editor::new();
    editor.play_to(1.0);
    editor.document().reload(source(&SCENE.replace("one", "two")), false);
    editor.run(apply_edits);
    assert_eq!(editor.exhibit().scene().title, "two");
    assert!(editor.exhibit().playback.time() > 0.99);
}

#[test]
fn a_performance_turns_changes_into_cues() {
    let mut editor = Editor::new();
    editor.run(performance::toggle);
    editor.play_to(1.0);
    editor.change(|scene| scene.gravity = MOON);
    editor.run(performance::toggle);
    editor.run(apply_edits);

    let scene = editor.document().scene().clone();
    assert_eq!(scene.gravity, source(SCENE).scene.gravity);
    assert_eq!(scene.cues.len(), 1);
    assert_eq!(scene.cues[0].path, "gravity");
    assert_eq!(editor.exhibit().playback.time(), 0.0);
    editor.play_to(2.0);
    assert_eq!(editor.exhibit().scene().gravity, MOON);
}

#[test]
fn removing_an_object_ends_a_performance_and_keeps_both() {
    let mut editor = Editor::new();
    editor.run(performance::toggle);
    editor.play_to(1.0);
    editor.change(|scene| scene.gravity = MOON);
    editor.change(|scene| scene.remove_object("wind"));

    assert!(!editor.0.resource::<Performance>().is_active());
    assert_eq!(editor.document().scene().cues.len(), 1);
    assert!(editor.document().scene().objects.get("wind").is_none());
    assert!(editor.exhibit().scene().objects.get("wind").is_none());
}

#[test]
fn a_removal_that_is_undone_within_a_frame_loses_no_object() {
    let mut editor = Editor::new();
    editor.run(performance::toggle);
    editor.play_to(1.0);
    editor.document().commit(|scene| scene.remove_object("wind")).unwrap();
    editor.document().undo();
    editor.run(apply_edits);
    assert!(editor.document().scene().objects.get("wind").is_some());
    assert!(editor.exhibit().scene().objects.get("wind").is_some());
}
