//! The scene reader and serde read the same values.

use kinetarium_solvers::random::Random;
use ron::ser::PrettyConfig;

use super::saving::random_value;
use crate::{Object, Path, Scene, Setting, Source, presets::PRESETS, read::read_literal, schema::Slot};

fn both_readers_give(object: &Object) {
    // With no escapes, since a scene takes a backslash in a file's name for a separator.
    let text =
        ron::ser::to_string_pretty(object, PrettyConfig::new().struct_names(true).escape_strings(false)).unwrap();
    assert_eq!(ron::from_str::<Object>(&text).as_ref(), Ok(object), "{text}");
    let value = read_literal(&text, Slot::of::<Object>(), &Path::default())
        .unwrap_or_else(|refusal| panic!("{refusal}\n{text}"));
    // A scene reads a no-break space that is not escaped as a plain one.
    let plain: Object = ron::from_str(&text.replace('\u{a0}', " ")).unwrap();
    assert_eq!(value, plain.to_value(), "{text}");
}

#[test]
fn the_objects_of_every_preset_read_alike() {
    for preset in PRESETS {
        for (_, object) in Source::of_preset(preset).unwrap().scene.objects.iter() {
            both_readers_give(object);
        }
    }
}

#[test]
fn random_objects_read_alike() {
    let mut random = Random::new(13);
    for _ in 0..300 {
        both_readers_give(&Object::from_value(&random_value(Slot::of::<Object>(), None, 1, &mut random)).unwrap());
    }
}

#[test]
fn a_scene_and_a_game_start_with_the_same_environment() {
    assert_eq!(Scene::default().environment(), Default::default());
}
