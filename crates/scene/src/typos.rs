//! The typos that people make in typing RON, and what to tell them.

use super::{
    problem::{Problem, excerpt, lookalike},
    schema::Kind,
    syntax::{Node, NodeKind},
};

const DECIMAL_COMMA: &str = "; a decimal number takes a point, not a comma";
const CURLY_QUOTES: [char; 3] = ['“', '”', '„'];

/// Text that opens with a plain quote and closes with a curly one runs on, so the parser fails far from the cause.
pub fn curly_closing_quote(text: &str) -> Option<Problem> {
    let is_odd = |line: &str, marks: &[char]| line.matches(marks).count() % 2 == 1;
    let mut end = 0;
    text.split_inclusive(['\n', '\r']).find_map(|line| {
        end += line.len();
        let code = line
            .split("//")
            .next()
            .filter(|code| is_odd(code, &['"']) && is_odd(code, &CURLY_QUOTES))?;
        let (at, mark) = code.char_indices().rfind(|(_, mark)| CURLY_QUOTES.contains(mark))?;
        Some(Problem::new(end - line.len() + at, lookalike(mark)?))
    })
}

/// Whether a comma stands between two digits.
fn has_decimal_comma(text: &str) -> bool {
    text.as_bytes()
        .windows(3)
        .any(|marks| matches!(marks, [b'0'..=b'9', b',', b'0'..=b'9']))
}

/// Why a vector such as `(0, -9,81)` is refused, though it has as many `items` as it should.
pub fn unclear_vector(text: &str, items: &[Node]) -> Option<String> {
    let token = &text[items.first()?.span.start..items.last()?.span.end];
    let is_spaced = items
        .windows(2)
        .any(|pair| &text[pair[0].span.end..pair[1].span.start] != ",");
    (is_spaced && has_decimal_comma(token) && !token.contains('.')).then(|| {
        format!(
            "`{}` can be read two ways{DECIMAL_COMMA}; or put a space after each comma",
            excerpt(token)
        )
    })
}

/// The parser's complaint, with the likely fix.
pub fn explain(error: &ron2::Error, masked: &str) -> Problem {
    const NO_UNITS: &str = "; numbers are written without units";
    let at = masked.floor_char_boundary(error.span().start_offset);
    let (before, after) = masked.split_at(at);
    let ends_a_value = before
        .trim_end()
        .ends_with(|c: char| c.is_alphanumeric() || "\")]}".contains(c));
    let around = &masked[masked.floor_char_boundary(at.saturating_sub(2))..masked.ceil_char_boundary(at + 2)];
    let hint = match after.chars().next() {
        _ if has_decimal_comma(around) => DECIMAL_COMMA,
        Some(next) if ends_a_value && (next.is_alphanumeric() || next == '"' || next == '(') => {
            if before.ends_with(' ') {
                "; is a comma missing before this?"
            } else {
                NO_UNITS
            }
        }
        Some('°' | '%') => NO_UNITS,
        Some('#') if is_hex(&after[1..]) => "; a colour goes in double quotes",
        Some('#') => "; a comment starts with //",
        Some('=') => "; a field is written `name: value`",
        Some(';') => "; a comma separates items, not a semicolon",
        _ => "",
    };
    Problem::new(at, format!("{}{hint}", excerpt(&error.kind().to_string())))
}

fn is_hex(text: &str) -> bool {
    [3, 6, 8].contains(&text.bytes().take_while(u8::is_ascii_hexdigit).count())
}

/// What to add to the message about a `token` that is not of the `wanted` kind.
pub fn likely_fix(wanted: Kind, kind: &NodeKind, token: &str) -> String {
    match (wanted, kind) {
        (Kind::Vector { len, .. }, NodeKind::Tuple(_, items) | NodeKind::List(items))
            if items.len() > len && has_decimal_comma(token) =>
        {
            DECIMAL_COMMA.into()
        }
        (Kind::Number { .. } | Kind::Bool | Kind::Choice(_), NodeKind::String) => "; leave the quotes out".into(),
        (Kind::Record(record), NodeKind::Fields(Some(name), _)) => {
            format!("; write `{}` in place of `{}`, or no name", record.name, excerpt(name))
        }
        _ => String::new(),
    }
}
