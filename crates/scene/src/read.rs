//! Checks a syntax tree against the declarations and turns it into a value. Files, `--set` and cues all come this way.

use std::collections::HashSet;

use super::{
    Color, Path, Value,
    problem::{MAX_FOUND, Problem, Refusal, excerpt, suggest},
    schema::{AXES, Kind, Record, Slot},
    syntax::{self, Entry, Node, NodeKind},
    typos,
};

/// Records, each with another name that released files may give it.
const OTHER_NAMES: [(&str, &str); 1] = [("Block", "Region")];

/// Reads `node`, which was parsed from `text`, as the value at `path`.
pub fn read(text: &str, node: &Node, slot: Slot, path: &Path) -> Result<Value, Vec<Problem>> {
    let mut reader = Reader {
        text,
        path: path.clone(),
        problems: Vec::new(),
    };
    let value = reader.value(node, slot);
    if reader.problems.is_empty() {
        Ok(value)
    } else {
        Err(reader.problems)
    }
}

/// Reads one value on its own, as `--set` and cues give it.
pub fn read_literal(text: &str, slot: Slot, path: &Path) -> Result<Value, Refusal> {
    let expected = |problem: Problem| Refusal(format!("{path}: {}; expected {}", problem.message, slot.describe()));
    read(text, &syntax::parse(text).map_err(expected)?, slot, path).map_err(Refusal::plain)
}

/// Why `name` cannot name an object or the like, if it cannot.
pub fn name_fault(name: &str) -> Option<&'static str> {
    if name.trim().is_empty() {
        Some("a name cannot be empty")
    } else if name.contains(['.', '/']) {
        Some("a name has no `.` or `/`, which separate the parts of a path")
    } else if matches!(name, "scene" | "do") {
        Some("the names `scene` and `do` are reserved")
    } else {
        None
    }
}

struct Reader<'a> {
    text: &'a str,
    path: Path,
    problems: Vec<Problem>,
}

impl Reader<'_> {
    fn refuse(&mut self, at: usize, message: impl AsRef<str>) -> Value {
        self.problems
            .push(Problem::new(at, self.path.prefixed(message.as_ref())));
        Value::Nothing
    }

    fn child(&mut self, key: &str, node: &Node, slot: Slot) -> Value {
        if self.problems.len() >= MAX_FOUND {
            return Value::Nothing;
        }
        self.path.0.push(key.to_owned());
        let value = self.value(node, slot);
        self.path.0.pop();
        value
    }

    fn value(&mut self, node: &Node, declared: Slot) -> Value {
        let at = node.span.start;
        let token = &self.text[node.span.clone()];
        if matches!((declared.kind, &node.kind), (Kind::Optional(_), NodeKind::None)) {
            return Value::Nothing;
        }
        let slot = declared.required();
        let value = match (slot.kind, &node.kind) {
            (Kind::Literal, _) => Some(Value::Text(token.into())),
            (Kind::Bool, NodeKind::Bool(flag)) => Some(Value::Bool(*flag)),
            (Kind::Number { whole }, NodeKind::Number) => number(token)
                .filter(|n| (slot.limits.min..=slot.limits.max).contains(n) && (!whole || n.fract() == 0.0))
                .map(Value::Number),
            (Kind::Text | Kind::File, NodeKind::String) => {
                let text = syntax::unquote(token, matches!(slot.kind, Kind::File));
                Some(text.map_or_else(|message| self.refuse(at, message), Value::Text))
            }
            (Kind::Color, NodeKind::String) => syntax::unquote(token, false)
                .ok()
                .and_then(|text| Color::parse(&text))
                .map(Value::Color),
            (Kind::Vector { len, .. }, NodeKind::Tuple(None, items) | NodeKind::List(items)) if items.len() == len => {
                Some(self.vector(at, items, slot.inner()))
            }
            (Kind::List(_), NodeKind::List(items)) => Some(self.list(at, items, slot)),
            (Kind::Map(_), NodeKind::Map(entries)) => Some(self.map(at, entries, slot)),
            (Kind::Record(record), NodeKind::Fields(name, entries))
                if name.as_ref().is_none_or(|name| is_called(record, name)) =>
            {
                Some(self.record(record, entries))
            }
            (Kind::Choice(variants), NodeKind::Fields(Some(name), _) | NodeKind::Tuple(Some(name), _)) => {
                Some(self.variant(variants, name, node))
            }
            _ => None,
        };
        value.unwrap_or_else(|| {
            let hint = typos::likely_fix(slot.kind, &node.kind, token);
            self.refuse(
                at,
                format!("expected {}, not `{}`{hint}", declared.describe(), excerpt(token)),
            )
        })
    }

    fn has_allowed_length(&mut self, at: usize, length: usize, slot: Slot) -> bool {
        let (min, max) = slot.limits.items;
        let allowed = (min..=max).contains(&length);
        if !allowed {
            self.refuse(at, format!("expected {min} to {max} items, not {length}"));
        }
        allowed
    }

    fn vector(&mut self, at: usize, items: &[Node], each: Slot) -> Value {
        match typos::unclear_vector(self.text, items) {
            Some(message) if matches!(each.kind, Kind::Number { whole: false }) => self.refuse(at, message),
            _ => Value::List(
                items
                    .iter()
                    .zip(AXES)
                    .map(|(item, axis)| self.child(axis, item, each))
                    .collect(),
            ),
        }
    }

    fn list(&mut self, at: usize, items: &[Node], slot: Slot) -> Value {
        if !self.has_allowed_length(at, items.len(), slot) {
            return Value::Nothing;
        }
        Value::List(
            items
                .iter()
                .enumerate()
                .map(|(i, item)| self.child(&i.to_string(), item, slot.inner()))
                .collect(),
        )
    }

    fn map(&mut self, at: usize, entries: &[Entry], slot: Slot) -> Value {
        if !self.has_allowed_length(at, entries.len(), slot) {
            return Value::Nothing;
        }
        let mut seen = HashSet::new();
        let mut read = Vec::new();
        for Entry { key, at, node } in entries {
            if let Some(fault) = name_fault(key).or((!seen.insert(key)).then_some("this name is used twice")) {
                self.refuse(*at, format!("`{}`: {fault}", excerpt(key)));
            }
            read.push((key.clone(), self.child(key, node, slot.inner())));
        }
        Value::Map(read)
    }

    fn variant(&mut self, variants: &'static [&'static Record], name: &str, node: &Node) -> Value {
        let at = node.span.start;
        match (variants.iter().find(|variant| variant.name == name), &node.kind) {
            (Some(record), NodeKind::Fields(_, entries)) => self.record(record, entries),
            (Some(record), _) => match record.fields.first() {
                Some(first) => self.refuse(at, format!("fields are named, as in {name}({}: ...)", first.name())),
                None => self.refuse(at, format!("{name} has no fields")),
            },
            (None, _) => {
                let hint = suggest(name, variants.iter().map(|variant| variant.name));
                self.refuse(at, format!("there is no kind `{}`; {hint}", excerpt(name)))
            }
        }
    }

    fn record(&mut self, record: &'static Record, entries: &[Entry]) -> Value {
        let mut given: Vec<Option<Value>> = vec![None; record.fields.len()];
        for Entry { key, at, node } in entries {
            match record.position(key) {
                _ if self.problems.len() >= MAX_FOUND => break,
                Some(position) if given[position].is_some() => {
                    self.refuse(*at, format!("`{key}` is given twice"));
                }
                Some(position) => given[position] = Some(self.child(key, node, record.fields[position].slot())),
                None => {
                    self.refuse(*at, no_such_field(record, key));
                }
            }
        }
        keep_stated_color(record, &mut given);
        let values = given
            .into_iter()
            .zip(&record.fields)
            .map(|(value, field)| value.unwrap_or_else(&field.default));
        Value::Record(record, values.collect())
    }
}

/// A model gives way to any colour that a file states. Once read, a default one would look as if it had been left out.
fn keep_stated_color(record: &Record, given: &mut [Option<Value>]) {
    fn has_mesh(value: &Value) -> bool {
        match value {
            Value::Record(record, fields) => ["Mesh", "Svg"].contains(&record.name) || fields.iter().any(has_mesh),
            Value::List(items) => items.iter().any(has_mesh),
            _ => false,
        }
    }
    let Some(own_materials) = record.position("own_materials") else {
        return;
    };
    let stated = |name: &str| given[record.position(name)?].as_ref();
    let is_default = |name: &str| {
        record
            .position(name)
            .is_some_and(|place| given[place] == Some((record.fields[place].default)()))
    };
    let has_model =
        stated("shape").is_some_and(has_mesh) || stated("model").is_some_and(|file| *file != Value::Nothing);
    if has_model && ["color", "colors", "pattern"].into_iter().any(is_default) {
        given[own_materials].get_or_insert(Value::Bool(false));
    }
}

fn is_called(record: &Record, name: &str) -> bool {
    name == record.name || OTHER_NAMES.contains(&(record.name, name))
}

pub fn no_such_field(record: &Record, key: &str) -> String {
    let hint = suggest(key, record.fields.iter().map(|field| field.name()));
    format!("{} has no field `{}`; {hint}", record.name, excerpt(key))
}

fn number(token: &str) -> Option<f64> {
    let digits = token.replace('_', "");
    match digits.strip_prefix("0x") {
        Some(hex) => u32::from_str_radix(hex, 16).ok().map(f64::from),
        None => digits.trim_end_matches("f32").trim_end_matches("f64").parse().ok(),
    }
}
