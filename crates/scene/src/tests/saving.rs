use super::*;

#[test]
fn saving_changes_only_what_was_edited() {
    let scene = changed(CLEAN, &["wave.count=20", "wave.tuning.last=3", "wave.glow=0"]).unwrap();
    let wanted = CLEAN
        .replace("15,", "20,")
        .replace("2.2),\n", "3),\n            glow: 0,\n");
    assert_eq!(patched(CLEAN, &scene), wanted);
    assert_eq!(
        patched(&CLEAN.replace('\n', "\r\n"), &scene),
        wanted.replace('\n', "\r\n")
    );

    let mut scene = load(CLEAN).unwrap().scene;
    scene.rename_object("wave", "row");
    assert_eq!(patched(CLEAN, &scene), CLEAN.replace("\"wave\"", "\"row\""));
}

#[test]
fn an_object_keeps_its_comments_when_it_is_renamed_and_changed_at_once() {
    let object =
        |name: &str, count: u32| format!("  \"{name}\": PendulumWave(/* {count} */ count: {count}, glow: 1),\n");
    let text = format!(
        "(objects: {{\n{}{}{}}})",
        object("a", 1),
        object("b", 2),
        object("c", 3)
    );
    let mut scene = changed(&text, &["b.glow=5"]).unwrap();
    scene.rename_object("b", "row");
    let wanted = text.replace("\"b\"", "\"row\"").replace("2, glow: 1", "2, glow: 5");
    assert_eq!(patched(&text, &scene), wanted);
    scene.remove_object("a");
    assert_eq!(patched(&text, &scene), wanted.replace(&object("a", 1), ""));
}

/// A random value that fits `slot`, near to `like` where that is given.
pub fn random_value(slot: Slot, like: Option<&Value>, depth: usize, random: &mut Random) -> Value {
    if let Some(like) = like.filter(|_| random.unit() < 0.4 && depth > 0) {
        return like.clone();
    }
    let part = |place: usize| like.and_then(|like| like.items().get(place));
    let record = |record: &'static schema::Record, random: &mut Random| {
        let like = |place| part(place).filter(|_| like.is_some_and(|like| like.variant() == Some(record.name)));
        let fields = record.fields.iter().enumerate();
        Value::Record(
            record,
            fields
                .map(|(place, field)| random_value(field.slot(), like(place), depth + 1, random))
                .collect(),
        )
    };
    let count = |random: &mut Random| {
        (slot.limits.items.0 + if depth < 5 { random.below(4) } else { 0 }).min(slot.limits.items.1)
    };
    match slot.kind {
        Kind::Bool => Value::Bool(random.unit() < 0.5),
        Kind::Number { whole } => {
            let number = random.between(slot.limits.min, slot.limits.max);
            Value::Number(if whole { number.round() } else { number })
        }
        Kind::Text => Value::Text(["", "a \"b\"\\\n", "摆，// (", "\u{7}'\u{a0}"][random.below(4)].into()),
        Kind::File => Value::Text(["模型/a b.obj", "it's \"x\".stl"][random.below(2)].into()),
        Kind::Literal => Value::Text(["(1, 2, 3)", "Loop(seconds: 3)", "\"#fff\""][random.below(3)].into()),
        Kind::Color => Value::Color(Color::hex(random.bits() as u32)),
        Kind::Record(declared) => record(declared, random),
        Kind::Choice(variants) => record(variants[random.below(variants.len())], random),
        Kind::Optional(_) if random.unit() < 0.4 => Value::Nothing,
        Kind::Optional(_) => random_value(slot.inner(), like, depth, random),
        Kind::Vector { len, .. } => Value::List(
            (0..len)
                .map(|i| random_value(slot.inner(), part(i), depth, random))
                .collect(),
        ),
        Kind::List(_) => Value::List(
            (0..count(random))
                .map(|i| random_value(slot.inner(), part(i), depth + 1, random))
                .collect(),
        ),
        Kind::Map(_) => {
            let mut entries = if let Some(Value::Map(entries)) = like {
                entries.clone()
            } else {
                Vec::new()
            };
            entries.retain(|_| random.unit() < 0.7);
            entries.extend((0..count(random)).map(|i| (format!("新 {i}"), Value::Nothing)));
            let entry = |(name, like): (String, Value)| {
                (
                    name,
                    random_value(
                        slot.inner(),
                        Some(&like).filter(|v| **v != Value::Nothing),
                        depth + 1,
                        random,
                    ),
                )
            };
            Value::Map(entries.into_iter().map(entry).collect())
        }
    }
}

#[test]
fn any_scene_survives_saving_over_any_preset_and_being_reached_by_edits() {
    let mut random = Random::new(5);
    for preset in PRESETS.iter().cycle().take(300) {
        let mut old = parse_scene(preset.text).unwrap().0;
        let new = Scene::from_value(&random_value(Scene::slot(), Some(&old.to_value()), 0, &mut random)).unwrap();
        let text = patched(preset.text, &new);
        assert_eq!(parse_scene(&text).unwrap().0, new, "{text}");
        assert!(text.starts_with("//"), "the comments are gone: {text}");

        for edit in old.edits_to(&new) {
            old.apply(edit).unwrap();
        }
        assert_eq!(old, new);
    }
}

#[test]
fn a_scene_that_is_saved_elsewhere_names_the_same_files() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("sub")).unwrap();
    let cues = r#"[(path: "b.shape", to: Mesh(path: "b.obj"))]"#;
    let text = format!(
        r#"(objects: {{"b": Body(shape: Mesh(path: "a.obj"))}}, cues: {cues}, actions: {{"a": (cues: {cues})}})"#
    );
    let scene = Scene {
        library: Library::in_folder(&folder.path().join("sub")),
        ..parse_scene(&text).unwrap().0
    };
    let moved = patched(&text, &scene.moved_to(folder.path()));
    assert_eq!(
        moved,
        text.replace("\"a.obj", "\"sub/a.obj").replace("\"b.obj", "\"sub/b.obj")
    );
}
