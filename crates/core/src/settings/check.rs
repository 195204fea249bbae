//! Walks over a value beside its declaration.

use super::{
    Finding, Path, Value,
    schema::{AXES, Kind, Limits, Names, Slot},
};

/// A field that holds another object's name.
pub struct Reference {
    pub path: Path,
    pub name: String,
    pub limits: Limits,
}

/// The keys from the top down to a value, as a chain through the stack, so that a walk allocates nothing.
struct Keys<'a> {
    parent: Option<&'a Keys<'a>>,
    key: &'a dyn ToString,
}

fn path_of(base: &Path, keys: Option<&Keys>) -> Path {
    let Some(keys) = keys else { return base.clone() };
    let mut path = path_of(base, keys.parent);
    path.0.push(keys.key.to_string());
    path
}

fn walk(value: &Value, slot: Slot, keys: Option<&Keys>, visit: &mut dyn FnMut(&Value, Slot, Option<&Keys>)) {
    let slot = slot.required();
    visit(value, slot, keys);
    let mut enter =
        |key: &dyn ToString, value: &Value, slot: Slot| walk(value, slot, Some(&Keys { parent: keys, key }), visit);
    match (value, slot.kind) {
        (Value::Record(record, values), _) => {
            for (field, value) in record.fields.iter().zip(values) {
                enter(&field.name(), value, field.slot());
            }
        }
        (Value::List(parts), Kind::Vector { .. }) => {
            for (axis, part) in AXES.iter().zip(parts) {
                enter(axis, part, slot.inner());
            }
        }
        (Value::List(items), _) => {
            for (index, item) in items.iter().enumerate() {
                enter(&index, item, slot.inner());
            }
        }
        (Value::Map(entries), _) => {
            for (name, item) in entries {
                enter(name, item, slot.inner());
            }
        }
        _ => {}
    }
}

/// The numbers and lists in `value`, which stands at `path`, that its declaration does not allow.
pub fn out_of_limits(value: &Value, slot: Slot, path: &Path) -> Vec<Finding> {
    let mut findings = Vec::new();
    walk(value, slot, None, &mut |value, slot, keys| {
        let (min, max) = slot.limits.items;
        let wrong_length = |length: usize| {
            (!(min..=max).contains(&length)).then(|| format!("expected {min} to {max} items, not {length}"))
        };
        let message = match (value, slot.kind) {
            (Value::Number(number), _) if !(slot.limits.min..=slot.limits.max).contains(number) => {
                Some(format!("expected {}, not {number}", slot.describe()))
            }
            (Value::List(items), Kind::List(_)) => wrong_length(items.len()),
            (Value::Map(entries), _) => wrong_length(entries.len()),
            _ => None,
        };
        findings.extend(message.map(|message| Finding::new(path_of(path, keys), message)));
    });
    findings
}

/// The fields in `value`, which stands at `path`, that name an object.
pub fn references(value: &Value, slot: Slot, path: &Path) -> Vec<Reference> {
    let mut found = Vec::new();
    walk(value, slot, None, &mut |value, slot, keys| {
        if let (Value::Text(name), Some(Names::Objects)) = (value, slot.limits.names)
            && !name.is_empty()
        {
            found.push(Reference {
                path: path_of(path, keys),
                name: name.clone(),
                limits: slot.limits,
            });
        }
    });
    found
}
