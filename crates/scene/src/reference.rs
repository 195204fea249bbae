//! Writes docs/scene-reference.md from the declarations.

use super::{
    Fields, Scene,
    schema::{Kind, Record, Slot, plain_doc},
    write::write,
};

const HEAD: &str = "# Scene reference

Every field, with its default and what it allows. [scenes.md](scenes.md) explains the format.

<!-- Generated from the declarations of the settings. To refresh: UPDATE_DOCS=1 scripts/test --lib -->
";

fn reference() -> String {
    let mut page = String::from(HEAD);
    let mut records: Vec<&'static Record> = vec![Scene::record(), super::playlist::Playlist::record()];
    let mut next = 0;
    while let Some(&record) = records.get(next) {
        page += &format!("\n## {}\n\n{}\n\n", record.name, plain_doc(record.doc));
        page += "| Field | Default | Allowed | Meaning |\n|---|---|---|---|\n";
        for field in &record.fields {
            let default = plain_doc(&write(&(field.default)(), field.slot(), ""));
            let default = if default.is_empty() {
                default
            } else {
                format!("`{default}`")
            };
            let allowed = allowed(field.slot(), &mut records);
            page += &format!(
                "| `{}` | {default} | {allowed} | {} |\n",
                field.name(),
                plain_doc(field.doc)
            );
        }
        next += 1;
    }
    page
}

/// Describes `slot`, and queues the records that it links to.
fn allowed(slot: Slot, records: &mut Vec<&'static Record>) -> String {
    let mut link = |record: &'static Record| {
        if record.fields.is_empty() {
            return format!("`{}`: {}", record.name, plain_doc(record.doc));
        }
        let same = |known: &&Record| known.name == record.name && known.doc == record.doc;
        let position = records.iter().position(same).unwrap_or_else(|| {
            records.push(record);
            records.len() - 1
        });
        // Markdown numbers the anchors of repeated headings.
        let repeats = records[..position]
            .iter()
            .filter(|known| known.name == record.name)
            .count();
        let suffix = if repeats > 0 {
            format!("-{repeats}")
        } else {
            String::new()
        };
        format!("[{}](#{}{suffix})", record.name, record.name.to_lowercase())
    };
    match slot.kind {
        Kind::Record(record) => link(record),
        Kind::Choice(variants) => variants
            .iter()
            .map(|variant| link(variant))
            .collect::<Vec<_>>()
            .join("<br>"),
        Kind::Optional(_) => format!("`None`, or {}", allowed(slot.inner(), records)),
        Kind::List(_) => format!(
            "a list of up to {}: {}",
            slot.limits.items.1,
            allowed(slot.inner(), records)
        ),
        Kind::Map(_) => format!(
            "up to {}, by name:<br>{}",
            slot.limits.items.1,
            allowed(slot.inner(), records)
        ),
        _ => slot.describe(),
    }
}

#[test]
fn the_reference_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/scene-reference.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, reference()).unwrap();
    }
    let saved = std::fs::read_to_string(path).unwrap().replace("\r\n", "\n");
    assert!(
        saved == reference(),
        "the reference is out of date: run UPDATE_DOCS=1 scripts/test --lib"
    );
}
