//! Reading and setting a scene's values by their paths.

use kinetarium_core::settings::OBJECTS;

use crate::{
    Fields, Object, Path, Scene, Setting, Value,
    problem::{Refusal, excerpt, lookalike, suggest},
    read::{no_such_field, read_literal},
    schema::{AXES, Flags, Kind, Slot},
};

impl Scene {
    /// Whether a cue, a modulation or a message may set this path.
    pub fn is_live(path: &Path) -> bool {
        path.object_name().is_some() || flags(path).is_none_or(|flags| !flags.fixed)
    }

    /// Whether any object depends on this path.
    pub fn is_physical(path: &Path) -> bool {
        flags(path).is_none_or(|flags| !flags.staging)
    }

    /// The path that a user means by `text`. An object wins over a scene field of the same name.
    pub fn path(&self, text: &str) -> Result<Path, Refusal> {
        let keys: Vec<String> = text.split('.').map(String::from).collect();
        let first = keys[0].as_str();
        if self.objects.get(first).is_some() {
            Ok(Path([vec![OBJECTS.into()], keys].concat()))
        } else if first == "scene" && keys.len() > 1 {
            Ok(Path(keys[1..].to_vec()))
        } else if Self::record().position(first).is_some() {
            Ok(Path(keys))
        } else {
            let names = self
                .objects
                .names()
                .chain(Self::record().fields.iter().map(|field| field.name()));
            Err(Refusal(format!(
                "there is no object or scene field `{}`; {}",
                excerpt(first),
                suggest(first, names)
            )))
        }
    }

    /// What a user writes for `path`.
    pub fn path_text(&self, path: &Path) -> String {
        match path.object_name() {
            Some(_) => path.0[1..].join("."),
            None if self.objects.get(&path.0[0]).is_some() => format!("scene.{}", path.0.join(".")),
            None => path.0.join("."),
        }
    }

    /// The value at `path`, and what fits there.
    pub fn get(&self, path: &Path) -> Result<(Value, Slot), Refusal> {
        let (mut top, slot, depth) = self.top(path)?;
        descend(&mut top, slot, path, depth).map(|(value, slot)| (value.clone(), slot))
    }

    /// Puts `value` at `path`, unless it is of the wrong kind. An object's own path adds the object where there is none.
    pub fn set(&mut self, path: &Path, value: Value) -> Result<(), Refusal> {
        let top = if path.0.len() == 2 && path.object_name().is_some() {
            value
        } else {
            let (mut top, slot, depth) = self.top(path)?;
            *descend(&mut top, slot, path, depth)?.0 = value;
            top
        };
        match path.object_name() {
            Some(name) => {
                let object = Object::from_value(&top).map_err(|mismatch| Refusal(mismatch.within(name).to_string()))?;
                self.objects.insert(name, object);
                Ok(())
            }
            None => self
                .set_field(position_of(path)?, &top)
                .map_err(|mismatch| Refusal(mismatch.to_string())),
        }
    }

    /// Reads a path and a RON value as a user typed them.
    pub fn assignment(&self, path: &str, value: &str) -> Result<(Path, Value), Refusal> {
        let path = self.path(path)?;
        let value = read_literal(value, self.get(&path)?.1, &path)?;
        Ok((path, value))
    }

    /// Makes a change that is written `PATH=VALUE`.
    pub fn assign(&mut self, change: &str) -> Result<(), Refusal> {
        let (path, value) = change.split_once('=').ok_or_else(|| {
            let hint = lookalike('＝')
                .filter(|_| change.contains('＝'))
                .map(|hint| format!("; {hint}"));
            Refusal(format!("expected PATH=VALUE{}", hint.unwrap_or_default()))
        })?;
        let (path, value) = self.assignment(path.trim(), value)?;
        self.set(&path, value)
    }

    /// The path of every single value that a cue may set, as a user writes it.
    pub fn live_paths(&self) -> Vec<String> {
        let fields = Self::record()
            .fields
            .iter()
            .map(|field| Path::default().then(field.name()));
        let tops = self
            .objects
            .names()
            .map(Path::object)
            .chain(fields.filter(Self::is_live));
        let mut paths = Vec::new();
        for top in tops {
            if let Ok((value, slot)) = self.get(&top) {
                gather_paths(&value, slot, top, &mut paths);
            }
        }
        paths.iter().map(|path| self.path_text(path)).collect()
    }

    /// The object or scene field that `path` is in, and how many keys lead to it.
    fn top(&self, path: &Path) -> Result<(Value, Slot, usize), Refusal> {
        if let Some(name) = path.object_name() {
            let missing = || {
                Refusal(format!(
                    "there is no object `{}`; {}",
                    excerpt(name),
                    suggest(name, self.objects.names())
                ))
            };
            let object = self.objects.get(name).ok_or_else(missing)?;
            return Ok((object.to_value(), Slot::of::<Object>(), 2));
        }
        let position = position_of(path)?;
        let value = self.field(position).expect("the position is one of the record's");
        Ok((value, Self::record().fields[position].slot(), 1))
    }
}

fn gather_paths(value: &Value, slot: Slot, path: Path, paths: &mut Vec<Path>) {
    let slot = slot.required();
    match (value, slot.kind) {
        (Value::Record(record, values), _) if !values.is_empty() => {
            for (field, value) in record.fields.iter().zip(values) {
                gather_paths(value, field.slot(), path.then(field.name()), paths);
            }
        }
        (Value::List(items), Kind::List(_)) => {
            for (index, item) in items.iter().enumerate() {
                gather_paths(item, slot.inner(), path.then(index), paths);
            }
        }
        (_, Kind::Vector { len, .. }) => {
            paths.push(path.clone());
            paths.extend(AXES[..len].iter().map(|axis| path.then(axis)));
        }
        _ => paths.push(path),
    }
}

/// The position of the scene's field that `path` is in.
fn position_of(path: &Path) -> Result<usize, Refusal> {
    let key = path.0.first().map_or("", String::as_str);
    Scene::record()
        .position(key)
        .ok_or_else(|| Refusal(no_such_field(Scene::record(), key)))
}

/// The flags of the scene's field that `path` is in.
fn flags(path: &Path) -> Option<Flags> {
    Scene::record().field(path.0.first()?).map(|field| field.flags)
}

/// Follows the keys of `path` from `depth` on. An option on the way is switched on.
fn descend<'a>(
    mut value: &'a mut Value,
    mut slot: Slot,
    path: &Path,
    depth: usize,
) -> Result<(&'a mut Value, Slot), Refusal> {
    for (depth, key) in path.0.iter().enumerate().skip(depth) {
        let refuse = |message: String| Refusal(Path(path.0[..depth].to_vec()).prefixed(&message));
        let no_part = |hint: String| refuse(format!("there is no `{}` in it; {hint}", excerpt(key)));
        slot = slot.required();
        if *value == Value::Nothing {
            *value = slot.example();
        }
        (value, slot) = match (value, slot.kind) {
            (Value::Record(record, fields), _) => {
                let position = record.position(key).ok_or_else(|| refuse(no_such_field(record, key)))?;
                (&mut fields[position], record.fields[position].slot())
            }
            (Value::List(items), Kind::Vector { len, .. }) => {
                let axis = AXES[..len].iter().position(|axis| axis == key);
                (
                    &mut items[axis.ok_or_else(|| no_part(format!("there are {}", AXES[..len].join(", "))))?],
                    slot.inner(),
                )
            }
            (Value::List(items), _) => {
                let count = items.len();
                let item = key.parse::<usize>().ok().and_then(|index| items.get_mut(index));
                (
                    item.ok_or_else(|| no_part(format!("it has {count} items, numbered from 0")))?,
                    slot.inner(),
                )
            }
            (Value::Map(entries), _) => {
                let position = entries.iter().position(|(name, _)| name == key);
                let position = position.ok_or_else(|| no_part(suggest(key, entries.iter().map(|e| e.0.as_str()))))?;
                (&mut entries[position].1, slot.inner())
            }
            _ => return Err(no_part("it has no parts".into())),
        };
    }
    Ok((value, slot))
}
