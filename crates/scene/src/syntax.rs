//! RON text as a tree that keeps positions. Comments stay in the text between its nodes.

use std::{iter::Peekable, ops::Range, vec};

use kinetarium_core::library::NO_BREAK_SPACE;
use ron2::{
    ErrorKind,
    ast::{self, Expr, StructBody},
};

use super::{
    MAX_CUES,
    problem::{Problem, lookalike},
    typos,
};

/// The deepest nesting of brackets. No valid scene comes near it.
const MAX_DEPTH: usize = 48;
/// The items of a long list or map are parsed this many at a time, since the parser's own tree takes 1 KB a value.
const BATCH: usize = 256;
/// The most values in a file, which bounds the memory of its tree. They are counted by commas and brackets.
const MAX_VALUES: usize = 3_000_000;

#[derive(Debug)]
pub struct Node {
    pub span: Range<usize>,
    pub kind: NodeKind,
}

#[derive(Debug)]
pub enum NodeKind {
    Bool(bool),
    /// Numbers and strings are read from the text under the span, once their kind is known.
    Number,
    String,
    None,
    /// `Name`, `Name(field: ...)` or `(field: ...)`.
    Fields(Option<String>, Vec<Entry>),
    /// `(a, b)` or `Name(a, b)`.
    Tuple(Option<String>, Vec<Node>),
    List(Vec<Node>),
    Map(Vec<Entry>),
    Other,
}

#[derive(Debug)]
pub struct Entry {
    pub key: String,
    pub at: usize,
    pub node: Node,
}

impl Node {
    pub fn child(&self, key: &str) -> Option<&Node> {
        match &self.kind {
            NodeKind::Fields(_, entries) | NodeKind::Map(entries) => {
                entries.iter().find(|entry| entry.key == key).map(|entry| &entry.node)
            }
            NodeKind::List(items) => items.get(key.parse::<usize>().ok()?),
            _ => None,
        }
    }

    /// The node at `keys`, or the nearest one above it that the text has.
    pub fn nearest(&self, keys: &[String]) -> &Node {
        keys.split_first()
            .and_then(|(key, rest)| Some(self.child(key)?.nearest(rest)))
            .unwrap_or(self)
    }
}

pub fn parse(text: &str) -> Result<Node, Problem> {
    let blame = |problem: Problem| typos::curly_closing_quote(text).unwrap_or(problem);
    let (masked, batches) = scan(text).map_err(blame)?;
    let mut parsed = Vec::new();
    let outer = without(&masked, &batches);
    let document = ast::parse_document(&outer).map_err(|error| typos::explain(&error, &outer));
    // The first mistake in the text is the one to report.
    let end = document.as_ref().map_or_else(|problem| problem.at, |_| text.len());
    for batch in batches.iter().take_while(|batch| batch.items.start < end) {
        parsed.push((batch.opened_at, batch.parse(text, &masked).map_err(blame)?));
    }
    let root = (document.map_err(blame)?.value).ok_or_else(|| Problem::new(0, "there is nothing here to read"))?;
    let mut converter = Converter {
        text,
        offset: 0,
        batches: parsed.into_iter().peekable(),
    };
    converter.node(&root)
}

/// A run of whole items of a long list or map, each with its comma.
struct Batch {
    /// Where the list or map begins.
    opened_at: usize,
    items: Range<usize>,
}

impl Batch {
    fn parse(&self, text: &str, masked: &str) -> Result<NodeKind, Problem> {
        let items = &masked[self.items.clone()];
        let bracketed = if masked[self.opened_at..].starts_with('[') {
            format!("[{items}]")
        } else {
            format!("{{{items}}}")
        };
        let offset = self.items.start - 1;
        let document = ast::parse_document(&bracketed).map_err(|error| {
            let Problem { at, message } = typos::explain(&error, &bracketed);
            Problem::new(text.floor_char_boundary(offset + at), message)
        })?;
        let mut converter = Converter {
            text,
            offset,
            batches: Vec::new().into_iter().peekable(),
        };
        document
            .value
            .map_or(Ok(NodeKind::Other), |root| Ok(converter.node(&root)?.kind))
    }
}

/// `masked`, with spaces in the place of the batches.
fn without(masked: &str, batches: &[Batch]) -> String {
    let mut rest = masked.to_owned();
    for batch in batches {
        rest.replace_range(batch.items.clone(), &" ".repeat(batch.items.len()));
    }
    rest
}

/// The string that a `"..."` or `r"..."` token stands for. In a file name a backslash is never an escape.
pub fn unquote(token: &str, is_file_name: bool) -> Result<String, String> {
    let inside = &token[token.find('"').map_or(0, |at| at + 1)..token.rfind('"').unwrap_or(token.len())];
    if is_file_name {
        let (share, rest) = inside.strip_prefix(r"\\").map_or(("", inside), |rest| ("//", rest));
        return Ok(format!("{share}{}", rest.replace(r"\\", "/").replace('\\', "/")));
    }
    // Web pages put these in for plain spaces. One that is meant is written as an escape.
    if token.starts_with('r') {
        return Ok(inside.replace(NO_BREAK_SPACE, " "));
    }
    match ast::parse_document(&token.replace(NO_BREAK_SPACE, " ")).map(|document| document.value) {
        Ok(Some(Expr::String(string))) => Ok(string.value),
        _ => Err(r"this text has an unknown escape; write \\ for a backslash".into()),
    }
}

struct OpenBracket {
    at: usize,
    bracket: char,
    /// The commas inside it so far.
    commas: usize,
    /// Where its next batch begins, if it is a list or a map that is in no other.
    batch_start: Option<usize>,
}

/// A copy of `text` of the same length in bytes, with comments and odd spaces blanked and the insides of strings hidden.
/// That lets file names keep their backslashes, and catches the marks that input methods and word processors put in.
pub fn mask(text: &str) -> Result<String, Problem> {
    scan(text).map(|(masked, _)| masked)
}

/// The masked text, and the batches that it has.
fn scan(text: &str) -> Result<(String, Vec<Batch>), Problem> {
    let mut batches = Vec::new();
    let mut masked = String::with_capacity(text.len());
    let mut open: Vec<OpenBracket> = Vec::new();
    let mut values = 0;
    while let Some(next) = text[masked.len()..].chars().next() {
        let at = masked.len();
        let rest = &text[masked.len()..];
        let mut fill = |with: char, bytes: usize| masked.extend(std::iter::repeat_n(with, bytes));
        if let Some(length) = comment_length(rest) {
            fill(
                ' ',
                length.ok_or_else(|| Problem::new(at, "this comment is never closed with */"))?,
            );
        } else if let Some(length) = string_length(rest) {
            let length = length.ok_or_else(|| Problem::new(at, "this text has no closing \""))?;
            fill('"', 1);
            fill('_', length - 2);
            fill('"', 1);
        } else if next.is_whitespace() || matches!(next, '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2060}' | '\u{feff}')
        {
            fill(' ', next.len_utf8());
        } else if let Some(advice) = lookalike(next) {
            return Err(Problem::new(at, advice));
        } else if next == '.' && is_bare_point(&text[..at], &rest[1..]) {
            // The parser refuses `.5` and `5.`, and a number's value comes from the text itself.
            fill('1', 1);
        } else {
            values += usize::from(matches!(next, ',' | '(' | '[' | '{'));
            match next {
                _ if values > MAX_VALUES => {
                    return Err(Problem::new(
                        at,
                        format!("the limit is {MAX_VALUES} values in a file; use fewer cues"),
                    ));
                }
                '(' | '[' | '{' if open.len() == MAX_DEPTH => {
                    return Err(Problem::new(
                        at,
                        format!("brackets are nested more than {MAX_DEPTH} deep"),
                    ));
                }
                '(' | '[' | '{' => {
                    let is_batched = next != '(' && open.iter().all(|outer| outer.bracket == '(');
                    open.push(OpenBracket {
                        at,
                        bracket: next,
                        commas: 0,
                        batch_start: is_batched.then_some(at + 1),
                    });
                }
                ',' if let Some(OpenBracket {
                    at: start,
                    commas,
                    batch_start,
                    ..
                }) = open.last_mut() =>
                {
                    *commas += 1;
                    if let Some(batch_start) = batch_start.as_mut().filter(|_| commas.is_multiple_of(BATCH)) {
                        batches.push(Batch {
                            opened_at: *start,
                            items: *batch_start..at + 1,
                        });
                        *batch_start = at + 1;
                    }
                    if *commas > MAX_CUES {
                        return Err(Problem::new(
                            *start,
                            format!("no list has more than {MAX_CUES} items; shorten this one"),
                        ));
                    }
                }
                ')' | ']' | '}' => {
                    open.pop();
                }
                _ => {}
            }
            masked.push(next);
        }
    }
    match open.pop() {
        Some(OpenBracket { at, bracket, .. }) if is_cut_short(&without(&masked, &batches)) => Err(Problem::new(
            at,
            format!("this `{bracket}` is never closed; is the file cut short?"),
        )),
        _ => Ok((masked, batches)),
    }
}

/// Whether a point has a digit on one side, and no digit or letter on the other.
fn is_bare_point(before: &str, after: &str) -> bool {
    let digit = |c: char| c.is_ascii_digit();
    let word = char::is_alphanumeric;
    before.ends_with(digit) && !after.starts_with(word) || after.starts_with(digit) && !before.ends_with(word)
}

fn is_cut_short(masked: &str) -> bool {
    ast::parse_document(masked).is_err_and(|error| {
        matches!(error.kind(), ErrorKind::Eof) || error.span().start_offset >= masked.trim_end().len()
    })
}

/// If `rest` starts a comment, its length in bytes, or `None` where it never ends.
fn comment_length(rest: &str) -> Option<Option<usize>> {
    if rest.starts_with("//") {
        return Some(Some(rest.find(['\n', '\r']).unwrap_or(rest.len())));
    }
    rest.starts_with("/*").then(|| {
        let bytes = rest.as_bytes();
        let mut depth = 1;
        let mut at = 2;
        while depth > 0 {
            match bytes.get(at..at + 2)? {
                b"/*" => {
                    depth += 1;
                    at += 2;
                }
                b"*/" => {
                    depth -= 1;
                    at += 2;
                }
                _ => at += 1,
            }
        }
        Some(at)
    })
}

/// If `rest` starts a string, its length in bytes, or `None` where it never ends.
fn string_length(rest: &str) -> Option<Option<usize>> {
    if let Some(raw) = rest.strip_prefix('r') {
        let inside = raw.trim_start_matches('#').strip_prefix('"')?;
        let close = format!("\"{}", &raw[..raw.len() - inside.len() - 1]);
        return Some(
            inside
                .find(&close)
                .map(|end| rest.len() - inside.len() + end + close.len()),
        );
    }
    let mut escaped = false;
    let end = rest.strip_prefix('"')?.bytes().position(|byte| {
        let closes = byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        closes
    });
    Some(end.map(|end| end + 2))
}

/// Turns the parser's tree into ours.
struct Converter<'a> {
    text: &'a str,
    /// Where in `text` the parsed part begins.
    offset: usize,
    /// The items that were parsed apart, in order, each with where its list or map begins.
    batches: Peekable<vec::IntoIter<(usize, NodeKind)>>,
}

impl Converter<'_> {
    fn node(&mut self, expr: &Expr) -> Result<Node, Problem> {
        let span = self.offset + expr.span().start_offset..self.offset + expr.span().end_offset;
        let kind = match expr {
            Expr::Bool(flag) => NodeKind::Bool(flag.value),
            Expr::Number(_) => NodeKind::Number,
            Expr::String(_) => NodeKind::String,
            Expr::Unit(_) => NodeKind::Fields(None, Vec::new()),
            Expr::Option(option) => match &option.value {
                Some(some) => return self.node(&some.expr),
                None => NodeKind::None,
            },
            Expr::AnonStruct(record) => NodeKind::Fields(None, self.fields(&record.fields)?),
            Expr::Tuple(tuple) => NodeKind::Tuple(None, self.elements(&tuple.elements)?),
            Expr::Struct(record) => {
                let name = Some(record.name.name.to_string());
                match &record.body {
                    Some(StructBody::Fields(body)) => NodeKind::Fields(name, self.fields(&body.fields)?),
                    Some(StructBody::Tuple(body)) if !body.elements.is_empty() => {
                        NodeKind::Tuple(name, self.elements(&body.elements)?)
                    }
                    _ => NodeKind::Fields(name, Vec::new()),
                }
            }
            Expr::Seq(list) => {
                let mut items = Vec::new();
                while let Some((_, NodeKind::List(batch))) = self.batches.next_if(|batch| batch.0 == span.start) {
                    items.extend(batch);
                }
                for item in &list.items {
                    items.push(self.node(&item.expr)?);
                }
                NodeKind::List(items)
            }
            Expr::Map(map) => {
                let mut entries = Vec::new();
                while let Some((_, NodeKind::Map(batch))) = self.batches.next_if(|batch| batch.0 == span.start) {
                    entries.extend(batch);
                }
                for entry in &map.entries {
                    entries.push(self.entry(entry)?);
                }
                NodeKind::Map(entries)
            }
            _ => NodeKind::Other,
        };
        Ok(Node { span, kind })
    }

    fn fields(&mut self, fields: &[ast::StructField]) -> Result<Vec<Entry>, Problem> {
        let mut entries = Vec::with_capacity(fields.len());
        for field in fields {
            entries.push(Entry {
                key: field.name.name.trim_start_matches("r#").to_owned(),
                at: self.offset + field.name.span.start_offset,
                node: self.node(&field.value)?,
            });
        }
        Ok(entries)
    }

    fn elements(&mut self, elements: &[ast::TupleElement]) -> Result<Vec<Node>, Problem> {
        elements.iter().map(|element| self.node(&element.expr)).collect()
    }

    fn entry(&mut self, entry: &ast::MapEntry) -> Result<Entry, Problem> {
        let key = self.node(&entry.key)?;
        let at = key.span.start;
        let key = match key.kind {
            NodeKind::String => unquote(&self.text[key.span], false).map_err(|message| Problem::new(at, message))?,
            _ => return Err(Problem::new(at, "a name goes in double quotes")),
        };
        let node = self.node(&entry.value)?;
        Ok(Entry { key, at, node })
    }
}
