//! Saves a scene into the text that it came from, so that comments and layout stay and only edits change.

use std::ops::Range;

use super::{
    Fields, Value,
    load::parse_as,
    schema::Slot,
    syntax::{self, Node, NodeKind},
    write::{INDENT, quote, write},
};

/// `text` changed to describe a scene or a playlist. Text that is not one is replaced whole.
pub fn patched<T: Fields + PartialEq>(text: &str, new: &T) -> String {
    let keeps_all = |patched: &String| parse_as::<T>(patched).is_ok_and(|(read, _)| read == *new);
    patch(text, new)
        .filter(keeps_all)
        .unwrap_or_else(|| format!("{}{}\n", T::record().name, write(&new.to_value(), Slot::of::<T>(), "")))
}

fn patch<T: Fields>(text: &str, new: &T) -> Option<String> {
    let (old, root) = parse_as::<T>(text).ok()?;
    let mut patcher = Patcher {
        text,
        code: syntax::mask(text).ok()?,
        changes: Vec::new(),
    };
    patcher.value(&root, &old.to_value(), &new.to_value(), Slot::of::<T>());

    patcher.changes.sort_by_key(|(range, _)| (range.start, range.end));
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let mut result = String::new();
    let mut copied = 0;
    for (range, replacement) in patcher.changes {
        result += text.get(copied..range.start)?;
        result += &replacement.replace("\r\n", "\n").replace('\n', newline);
        copied = range.end;
    }
    Some(result + &text[copied..])
}

/// How many parts two values of one kind have in common.
fn similarity(a: &Value, b: &Value) -> Option<usize> {
    (a.variant() == b.variant()).then(|| a.items().iter().zip(b.items()).filter(|(a, b)| a == b).count())
}

struct Patcher<'a> {
    text: &'a str,
    /// The text with its comments blanked.
    code: String,
    changes: Vec<(Range<usize>, String)>,
}

impl Patcher<'_> {
    fn value(&mut self, node: &Node, old: &Value, new: &Value, slot: Slot) {
        let slot = slot.required();
        let indent = self.item_indent(node);
        match (&node.kind, old, new) {
            _ if old == new => {}
            (NodeKind::Fields(_, entries), Value::Record(was, old), Value::Record(record, new))
                if was == record && !entries.is_empty() =>
            {
                let mut added = Vec::new();
                let mut cleared = None;
                for ((field, old), new) in record
                    .fields
                    .iter()
                    .zip(old)
                    .zip(new)
                    .filter(|((_, old), new)| old != new)
                {
                    match node.child(field.name()) {
                        // A cue's value that was cleared cannot be written, only left out.
                        Some(_) if write(new, field.slot(), "").is_empty() => {
                            cleared = entries.iter().position(|entry| entry.key == field.name())
                        }
                        Some(child) => self.value(child, old, new, field.slot()),
                        None => added.push(format!("{}: {}", field.name(), write(new, field.slot(), &indent))),
                    }
                }
                if let Some(index) = cleared {
                    self.remove(entries[index].at..entries[index].node.span.end);
                }
                let last = entries.iter().enumerate().rfind(|(index, _)| Some(*index) != cleared);
                self.append(node, last.map(|(_, entry)| entry.node.span.end), &added);
            }
            (NodeKind::Map(entries), Value::Map(old), Value::Map(new)) if !entries.is_empty() => {
                // What has kept its order stays, renamed or not; the rest is written anew at the end.
                let mut new_entries = new.iter().peekable();
                let mut last = None;
                for (index, (entry, (name, was))) in entries.iter().zip(old).enumerate() {
                    let is_renamed = |key: &String, now: &Value| {
                        let has = |map: &[(String, Value)], name: &String| map.iter().any(|entry| entry.0 == *name);
                        let mut gone = old[index..].iter().take_while(|(name, _)| !has(new, name));
                        !has(old, key)
                            && !has(new, name)
                            && gone.all(|(_, other)| similarity(other, now) <= similarity(was, now))
                    };
                    let Some((key, now)) = new_entries.next_if(|(key, now)| key == name || is_renamed(key, now)) else {
                        self.remove(entry.at..entry.node.span.end);
                        continue;
                    };
                    if key != name {
                        let colon = entry.at + self.code[entry.at..].find(':').unwrap_or(0);
                        self.changes.push((entry.at..colon, quote(key)));
                    }
                    self.value(&entry.node, was, now, slot.inner());
                    last = Some(entry.node.span.end);
                }
                let written =
                    |(key, item): &(String, Value)| format!("{}: {}", quote(key), write(item, slot.inner(), &indent));
                self.append(node, last, &new_entries.map(written).collect::<Vec<_>>());
            }
            (NodeKind::List(nodes) | NodeKind::Tuple(None, nodes), Value::List(old), Value::List(new))
                if !nodes.is_empty() =>
            {
                let mut surplus = old.len().saturating_sub(new.len());
                let mut next = 0;
                let mut last = None;
                for (item, was) in nodes.iter().zip(old) {
                    if surplus > 0 && new.get(next) != Some(was) {
                        self.remove(item.span.clone());
                        surplus -= 1;
                    } else {
                        self.value(item, was, &new[next], slot.inner());
                        next += 1;
                        last = Some(item.span.end);
                    }
                }
                let added: Vec<String> = new[next..]
                    .iter()
                    .map(|item| write(item, slot.inner(), &indent))
                    .collect();
                self.append(node, last, &added);
            }
            _ => self
                .changes
                .push((node.span.clone(), write(new, slot, self.indent_at(node.span.start)))),
        }
    }

    fn line_start(&self, at: usize) -> usize {
        self.text[..at].rfind('\n').map_or(0, |newline| newline + 1)
    }

    fn indent_at(&self, at: usize) -> &str {
        let line = &self.text[self.line_start(at)..at];
        &line[..line.len() - line.trim_start().len()]
    }

    /// The indent of the items inside `node`.
    fn item_indent(&self, node: &Node) -> String {
        let last = match &node.kind {
            NodeKind::Fields(_, entries) | NodeKind::Map(entries) => entries.last().map(|entry| entry.at),
            NodeKind::List(items) => items.last().map(|item| item.span.start),
            _ => None,
        };
        match last.filter(|&last| self.line_start(last) > node.span.start) {
            Some(last) => self.indent_at(last).into(),
            None => format!("{}{INDENT}", self.indent_at(node.span.start)),
        }
    }

    /// The offset past the comma that follows `at`, if one does.
    fn past_comma(&self, at: usize) -> Option<usize> {
        self.code[at..]
            .trim_start()
            .strip_prefix(',')
            .map(|rest| self.code.len() - rest.len())
    }

    /// Adds `items` at the end of `node`, whose last remaining item ends at `last`.
    fn append(&mut self, node: &Node, last: Option<usize>, items: &[String]) {
        if items.is_empty() {
            return;
        }
        if let Some(last) = last.filter(|&last| self.past_comma(last).is_none()) {
            self.changes.push((last..last, ",".into()));
        }
        let close = node.span.end - 1;
        let line = self.line_start(close);
        let indent = self.item_indent(node);
        self.changes.push(if self.text[line..close].trim().is_empty() {
            (
                line..line,
                items.iter().map(|item| format!("{indent}{item},\n")).collect(),
            )
        } else {
            (close..close, format!(" {}", items.join(", ")))
        });
    }

    /// Removes an item with its comma, and its line where nothing else is on it.
    fn remove(&mut self, item: Range<usize>) {
        let line = self.line_start(item.start);
        let end = self.past_comma(item.end).unwrap_or(item.end);
        let rest = self.text[end..].split_inclusive('\n').next().unwrap_or_default();
        let alone = self.text[line..item.start].trim().is_empty() && rest.trim().is_empty();
        self.changes.push((
            if alone { line..end + rest.len() } else { item.start..end },
            String::new(),
        ));
    }
}
