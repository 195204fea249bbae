//! Each field of a released format keeps its name and its default, and takes all that it took.

use std::collections::BTreeMap;

use crate::{
    Fields, Scene,
    playlist::Playlist,
    schema::{Kind, Record, plain_doc},
    write,
};

/// By field: its default, the least and the most that a number in it may be, and the most items.
type Promises = BTreeMap<String, (String, [f64; 3])>;

/// `name` is the way to the record, with the name of each variant on the way.
fn gather(record: &Record, name: &str, all: &mut Promises) {
    for field in &record.fields {
        let mut slot = field.slot();
        let name = format!("{name}.{}", field.name());
        let bounds = [slot.limits.min, slot.limits.max, slot.limits.items.1 as f64].map(|most| most.clamp(-1e15, 1e15));
        all.insert(name.clone(), (plain_doc(&write(&(field.default)(), slot, "")), bounds));
        while matches!(slot.kind, Kind::Optional(_) | Kind::List(_) | Kind::Map(_)) {
            slot = slot.inner();
        }
        match slot.kind {
            Kind::Record(inner) => gather(inner, &name, all),
            // A compound's parts are shapes again.
            Kind::Choice(variants) if !name.contains(".parts.") => {
                for variant in variants.iter() {
                    let name = format!("{name}.{}", variant.name);
                    all.insert(name.clone(), Default::default());
                    gather(variant, &name, all);
                }
            }
            _ => {}
        }
    }
}

#[test]
fn every_field_of_version_1_is_as_it_was_released() {
    let mut now = Promises::new();
    for record in [Scene::record(), Playlist::record()] {
        gather(record, record.name, &mut now);
    }
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/released/v1/fields.jsonl");
    let mut released = std::fs::read_to_string(path).unwrap();
    for line in released.lines() {
        let (name, (default, [least, most, items])): (String, (String, [f64; 3])) = serde_json::from_str(line).unwrap();
        let (own, bounds) = now.remove(&name).unwrap_or_else(|| panic!("{name} is gone"));
        assert_eq!(own, default, "the default of {name} has changed");
        assert!(
            bounds[0] <= least && bounds[1] >= most && bounds[2] >= items,
            "{name} takes less than it did"
        );
    }
    if std::env::var_os("UPDATE_DOCS").is_some() {
        released.extend(
            std::mem::take(&mut now)
                .iter()
                .map(|new| serde_json::to_string(&new).unwrap() + "\n"),
        );
        std::fs::write(path, released).unwrap();
    }
    assert!(
        now.is_empty(),
        "there are new fields: run UPDATE_DOCS=1 scripts/test --lib"
    );
}
