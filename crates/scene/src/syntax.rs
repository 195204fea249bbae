//! RON text as a tree that keeps positions. Comments stay in the text between its nodes.

use std::ops::Range;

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
    let masked = mask(text).map_err(blame)?;
    let document = ast::parse_document(&masked).map_err(|error| blame(typos::explain(&error, &masked)))?;
    let root = document
        .value
        .ok_or_else(|| Problem::new(0, "there is nothing here to read"))?;
    convert(&root, text)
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
}

/// A copy of `text` of the same length in bytes, with comments and odd spaces blanked and the insides of strings hidden.
/// That lets file names keep their backslashes, and catches the marks that input methods and word processors put in.
pub fn mask(text: &str) -> Result<String, Problem> {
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
                '(' | '[' | '{' => open.push(OpenBracket {
                    at,
                    bracket: next,
                    commas: 0,
                }),
                ',' if let Some(OpenBracket { at: start, commas, .. }) = open.last_mut() => {
                    *commas += 1;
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
        Some(OpenBracket { at, bracket, .. })
            if ast::parse_document(&masked).is_err_and(|e| is_at_end(&e, &masked)) =>
        {
            Err(Problem::new(
                at,
                format!("this `{bracket}` is never closed; is the file cut short?"),
            ))
        }
        _ => Ok(masked),
    }
}

/// Whether a point has a digit on one side, and no digit or letter on the other.
fn is_bare_point(before: &str, after: &str) -> bool {
    let digit = |c: char| c.is_ascii_digit();
    let word = char::is_alphanumeric;
    before.ends_with(digit) && !after.starts_with(word) || after.starts_with(digit) && !before.ends_with(word)
}

fn is_at_end(error: &ron2::Error, masked: &str) -> bool {
    matches!(error.kind(), ErrorKind::Eof) || error.span().start_offset >= masked.trim_end().len()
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

fn convert(expr: &Expr, text: &str) -> Result<Node, Problem> {
    let span = expr.span().start_offset..expr.span().end_offset;
    let fields = |fields: &[ast::StructField]| {
        let entry = |field: &ast::StructField| {
            let key = field.name.name.trim_start_matches("r#").to_owned();
            Ok(Entry {
                key,
                at: field.name.span.start_offset,
                node: convert(&field.value, text)?,
            })
        };
        fields.iter().map(entry).collect::<Result<Vec<Entry>, Problem>>()
    };
    let elements = |elements: &[ast::TupleElement]| {
        elements
            .iter()
            .map(|element| convert(&element.expr, text))
            .collect::<Result<Vec<Node>, Problem>>()
    };
    let kind = match expr {
        Expr::Bool(flag) => NodeKind::Bool(flag.value),
        Expr::Number(_) => NodeKind::Number,
        Expr::String(_) => NodeKind::String,
        Expr::Unit(_) => NodeKind::Fields(None, Vec::new()),
        Expr::Option(option) => match &option.value {
            Some(some) => return convert(&some.expr, text),
            None => NodeKind::None,
        },
        Expr::AnonStruct(record) => NodeKind::Fields(None, fields(&record.fields)?),
        Expr::Tuple(tuple) => NodeKind::Tuple(None, elements(&tuple.elements)?),
        Expr::Struct(record) => {
            let name = Some(record.name.name.to_string());
            match &record.body {
                Some(StructBody::Fields(body)) => NodeKind::Fields(name, fields(&body.fields)?),
                Some(StructBody::Tuple(body)) if !body.elements.is_empty() => {
                    NodeKind::Tuple(name, elements(&body.elements)?)
                }
                _ => NodeKind::Fields(name, Vec::new()),
            }
        }
        Expr::Seq(list) => NodeKind::List(
            list.items
                .iter()
                .map(|item| convert(&item.expr, text))
                .collect::<Result<_, _>>()?,
        ),
        Expr::Map(map) => {
            let entry = |entry: &ast::MapEntry| {
                let key = convert(&entry.key, text)?;
                let at = key.span.start;
                let key = match key.kind {
                    NodeKind::String => unquote(&text[key.span], false).map_err(|message| Problem::new(at, message))?,
                    _ => return Err(Problem::new(at, "a name goes in double quotes")),
                };
                Ok(Entry {
                    key,
                    at,
                    node: convert(&entry.value, text)?,
                })
            };
            NodeKind::Map(map.entries.iter().map(entry).collect::<Result<_, _>>()?)
        }
        _ => NodeKind::Other,
    };
    Ok(Node { span, kind })
}
