//! Values as RON text. Fields that have their default are left out.

use kinetarium_core::library::NO_BREAK_SPACE;

use super::{
    Encoding, Refusal, Value,
    problem::Problem,
    schema::{Kind, Slot},
    syntax,
};

/// A value longer than this is spread over lines.
const LINE_WIDTH: usize = 100;
pub const INDENT: &str = "    ";

/// `value` as it stands on a line that starts with `indent`.
pub fn write(value: &Value, slot: Slot, indent: &str) -> String {
    let slot = slot.required();
    let deeper = format!("{indent}{INDENT}");
    let enclose = |open: &str, items: Vec<String>, close: &str| {
        let line = format!("{open}{}{close}", items.join(", "));
        if line.contains('\n') || indent.len() + line.len() > LINE_WIDTH {
            let lines: String = items.iter().map(|item| format!("{deeper}{item},\n")).collect();
            format!("{open}\n{lines}{indent}{close}")
        } else {
            line
        }
    };
    match value {
        Value::Nothing => "None".into(),
        Value::Bool(flag) => flag.to_string(),
        Value::Number(number) if number.abs() < 1e-5 && *number != 0.0 => format!("{number:e}"),
        Value::Number(number) => number.to_string(),
        Value::Color(color) => format!("\"{color}\""),
        Value::Text(text) => match slot.kind {
            Kind::Literal => text.clone(),
            Kind::File if text.contains('"') => format!("r###\"{text}\"###"),
            Kind::File => format!("\"{text}\""),
            _ => quote(text),
        },
        Value::List(items) => {
            let (open, close) = if matches!(slot.kind, Kind::Vector { .. }) {
                ("(", ")")
            } else {
                ("[", "]")
            };
            enclose(
                open,
                items.iter().map(|item| write(item, slot.inner(), &deeper)).collect(),
                close,
            )
        }
        Value::Map(entries) => {
            let entry =
                |(name, item): &(String, Value)| format!("{}: {}", quote(name), write(item, slot.inner(), &deeper));
            enclose("{", entries.iter().map(entry).collect(), "}")
        }
        Value::Record(record, values) => {
            let name = if matches!(slot.kind, Kind::Choice(_)) {
                record.name
            } else {
                ""
            };
            let given = record
                .fields
                .iter()
                .zip(values)
                .filter(|(field, value)| (field.default)() != **value);
            let items: Vec<String> = given
                .map(|(field, value)| format!("{}: {}", field.name(), write(value, field.slot(), &deeper)))
                .collect();
            if items.is_empty() && !name.is_empty() {
                name.into()
            } else {
                enclose(&format!("{name}("), items, ")")
            }
        }
    }
}

pub fn quote(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        '\n' => "\\n".into(),
        c if c.is_control() || c == NO_BREAK_SPACE => c.escape_unicode().to_string(),
        c => c.into(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

/// The bytes to save for some RON, unless it would be too large to open again.
pub fn encode(encoding: Encoding, name: &str, text: &str) -> Result<Vec<u8>, Refusal> {
    syntax::mask(text).map_err(|Problem { message, .. }| Refusal(format!("{name}: {message}")))?;
    encoding.encode(name, text)
}
