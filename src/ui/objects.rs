//! Adding, copying, pasting and removing objects and keys.

use bevy::prelude::*;
use bevy_egui::EguiClipboard;
use kinetarium_core::kinds::ground::Ground;

use super::{inspector::Inspector, keyframes, live::LiveScene};
use crate::scene::{self, Object, Origin, Path, Refusal, Scene, Source, name_fault, references_of};

pub fn free_name(scene: &Scene, name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let is_free = |name: &String| scene.objects.get(name).is_none() && !is_taken(name) && name_fault(name).is_none();
    let stem = name
        .rsplit_once('-')
        .filter(|(_, number)| number.parse::<u32>().is_ok())
        .map_or(name, |(stem, _)| stem);
    let stem = stem.replace(['.', '/'], "-");
    let numbered = (2..).map(|number| format!("{stem}-{number}"));
    [name.replace(['.', '/'], "-")]
        .into_iter()
        .chain(numbered)
        .find(is_free)
        .unwrap_or_default()
}

/// Adds the objects of `fragment` under free names, which are returned. They still name each other.
pub fn insert(scene: &mut Scene, mut fragment: Scene) -> Vec<String> {
    let names: Vec<String> = fragment.objects.names().map(String::from).collect();
    for old in names {
        let new = free_name(scene, &old, |name| name != old && fragment.objects.get(name).is_some());
        fragment.rename_object(&old, &new);
    }
    for (name, object) in fragment.objects.iter() {
        scene.objects.insert(name, object.clone());
    }
    fragment.objects.names().map(String::from).collect()
}

/// The stage's floor is only a picture, and what is added should not fall through it.
pub fn add_ground_for(scene: &mut Scene, names: &[String]) {
    if !scene.has_ground()
        && names
            .iter()
            .any(|name| scene.objects.get(name).is_some_and(Object::can_fall))
    {
        scene.objects.insert(
            &free_name(scene, "ground", |_| false),
            Object::Ground(Ground::default()),
        );
    }
}

/// The selected objects or the selected key, as a scene of their own.
fn selection(scene: &Scene, inspector: &Inspector) -> Scene {
    let objects = scene
        .objects
        .iter()
        .filter(|(name, _)| inspector.selected().any(|own| own == *name));
    Scene {
        objects: objects
            .map(|(name, object)| (name.to_owned(), object.clone()))
            .collect(),
        cues: Vec::from_iter(inspector.cue().and_then(|index| scene.cues.get(index).cloned())),
        library: scene.library.clone(),
        ..Scene::default()
    }
}

pub fn copy(mut live: LiveScene, inspector: Res<Inspector>, mut clipboard: ResMut<EguiClipboard>) {
    let fragment = selection(live.document.scene(), &inspector);
    if fragment != Scene::default() {
        // No file is under this folder, so each gets its whole name and can be pasted into any scene.
        let text = scene::patched("", &fragment.moved_to("\0".as_ref()));
        clipboard.set_text(&text);
        live.status.notify("Copied");
    }
}

pub fn paste(mut live: LiveScene, mut inspector: ResMut<Inspector>, mut clipboard: ResMut<EguiClipboard>) {
    let text = clipboard.get_text().unwrap_or_default();
    match Source::unvalidated(Origin::Preset("the clipboard"), text) {
        Ok(source) => {
            let fragment = source.scene.moved_to(live.document.origin().folder());
            add_fragment(&mut live, &mut inspector, fragment);
        }
        Err(_) => live.status.notify("There are no objects or keys to paste"),
    }
}

pub fn duplicate(mut live: LiveScene, mut inspector: ResMut<Inspector>) {
    let fragment = selection(live.document.scene(), &inspector);
    add_fragment(&mut live, &mut inspector, fragment);
}

/// A lone key goes to the playhead.
fn add_fragment(live: &mut LiveScene, inspector: &mut Inspector, fragment: Scene) {
    let time = live.time();
    let mut selected = None;
    let outcome = live.document.commit(|scene| {
        selected = match &fragment.cues[..] {
            [cue] if fragment.objects.is_empty() => keyframes::add_copy(scene, cue, time)
                .map(|index| Inspector::new(Path::default().then("cues").then(index))),
            _ if fragment.objects.is_empty() => None,
            _ => Some(Inspector::of_objects(insert(scene, fragment))),
        }
    });
    if let Some(selected) = selected.filter(|_| outcome.is_ok()) {
        *inspector = selected;
    }
    live.status.replace_error(outcome);
}

pub fn select_all(live: LiveScene, mut inspector: ResMut<Inspector>) {
    let objects = live
        .document
        .scene()
        .objects
        .iter()
        .filter(|(_, object)| !matches!(object, Object::Ground(_)));
    *inspector = Inspector::of_objects(objects.map(|(name, _)| name.into()).collect());
}

/// Removes the selected key, the selected pin, spout or the like, or else the selected objects.
pub fn remove(mut live: LiveScene, mut inspector: ResMut<Inspector>) {
    let mut scene = live.document.scene().clone();
    let outcome = match (inspector.cue(), inspector.part.as_ref().and_then(list_item)) {
        (Some(index), _) if index < scene.cues.len() => {
            keyframes::remove_key(&mut scene, index);
            Ok(())
        }
        (_, Some((list, index))) => remove_item(&mut scene, &list, index),
        _ if inspector.selected().next().is_none() => return,
        _ => remove_objects(&mut scene, &inspector),
    };
    let outcome = outcome.and_then(|()| live.document.commit(|own| *own = scene));
    if outcome.is_ok() {
        let subject = if inspector.cue().is_some() {
            Path::default()
        } else {
            inspector.subject.clone()
        };
        *inspector = Inspector::new(subject);
    }
    live.status.replace_error(outcome);
}

/// The list that a part is in, and its index there.
fn list_item(part: &Path) -> Option<(Path, usize)> {
    let first = 1 + usize::from(part.object_name().is_some());
    (first..part.0.len()).find_map(|depth| Some((Path(part.0[..depth].into()), part.0[depth].parse().ok()?)))
}

fn remove_item(scene: &mut Scene, list: &Path, index: usize) -> Result<(), Refusal> {
    let items = scene.get(list)?.0;
    let others = items.items().iter().enumerate().filter(|(own, _)| *own != index);
    scene.set(list, scene::Value::List(others.map(|(_, item)| item.clone()).collect()))
}

fn remove_objects(scene: &mut Scene, inspector: &Inspector) -> Result<(), Refusal> {
    inspector.selected().for_each(|name| scene.remove_object(name));
    let mut references = scene
        .objects
        .iter()
        .flat_map(|(name, object)| references_of(name, object));
    match references.find(|reference| inspector.selected().any(|name| name == reference.name)) {
        Some(user) => Err(Refusal(format!(
            "`{}` stays, because {} names it. Change or remove that first.",
            user.name, user.path
        ))),
        None => Ok(()),
    }
}

#[test]
fn copies_get_free_names_and_still_name_each_other() {
    let read = |objects: &str| {
        Source::from_text(Origin::Preset("test"), format!("(objects: {{{objects}}})"))
            .unwrap()
            .scene
    };
    let mut scene = read(r#""a": Body, "a-2": Joint(body: "a")"#);
    assert_eq!(
        insert(&mut scene, read(r#""a": Body, "a-2": Joint(body: "a")"#)),
        ["a-3", "a-4"]
    );
    assert_eq!(
        scene,
        read(r#""a": Body, "a-2": Joint(body: "a"), "a-3": Body, "a-4": Joint(body: "a-3")"#)
    );
}
