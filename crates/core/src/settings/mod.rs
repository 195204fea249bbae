//! A parameter is declared once, by `#[derive(Settings)]`. Its slider, tooltip, validation, path, serde form and line in
//! the reference all derive from that.

mod check;
mod color;
mod named;
mod path;
mod plain;
pub mod ranges;
pub mod schema;
mod serde_form;
#[cfg(test)]
mod tests;
mod value;

use std::{fmt, slice};

pub use check::{Reference, out_of_limits, references};
pub use color::Color;
pub use kinetarium_derive::Settings;
pub use named::Named;
pub use path::{Finding, OBJECTS, Path};
pub use plain::{FileName, Literal};
use schema::{Kind, Record};
pub use value::Value;

/// A type that can stand in a scene.
pub trait Setting: Sized {
    fn kind() -> Kind;
    fn to_value(&self) -> Value;
    fn from_value(value: &Value) -> Result<Self, Mismatch>;
}

/// A settings struct, whose fields can be reached one at a time. Positions count flattened fields one by one.
pub trait Fields: Setting {
    fn record() -> &'static Record;
    fn push_fields(&self, values: &mut Vec<Value>);
    fn from_fields(values: &mut slice::Iter<Value>) -> Result<Self, Mismatch>;
    fn field(&self, position: usize) -> Option<Value>;
    fn set_field(&mut self, position: usize, value: &Value) -> Result<(), Mismatch>;
    /// Whether `new` differs in a field that is flagged `rebuild`.
    fn needs_rebuild(&self, new: &Self) -> bool;
}

/// A value of the wrong kind.
#[derive(Clone, Debug, PartialEq)]
pub struct Mismatch {
    /// From the value that was being read down to the part that is wrong.
    path: Path,
    expected: &'static str,
    found: String,
}

impl Mismatch {
    pub fn new(expected: &'static str, found: &Value) -> Self {
        Self {
            path: Path::default(),
            expected,
            found: found.describe(),
        }
    }

    /// The same mistake, seen from the value that holds this one under `key`.
    pub fn within(mut self, key: impl ToString) -> Self {
        self.path.0.insert(0, key.to_string());
        self
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(
            &self
                .path
                .prefixed(&format!("expected {}, not {}", self.expected, self.found)),
        )
    }
}

/// What the derive's code uses.
#[doc(hidden)]
pub mod __derive {
    use std::slice;
    pub use std::{result::Result, sync::LazyLock};

    pub use serde;

    pub use super::{
        Fields, Mismatch, Setting, Value,
        schema::{ANY as NO_LIMITS, Field, Flags, Kind, Record, flattened},
        serde_form::{deserialize, serialize},
    };

    pub fn fields_of<'a>(record: &'static Record, value: &'a Value) -> Result<slice::Iter<'a, Value>, Mismatch> {
        match value {
            Value::Record(own, values) if *own == record && values.len() == record.fields.len() => Ok(values.iter()),
            _ => Err(Mismatch::new(record.name, value)),
        }
    }

    pub fn next_field<T: Setting>(name: &str, values: &mut slice::Iter<Value>) -> Result<T, Mismatch> {
        let value = values.next().ok_or_else(|| Mismatch::new("a value", &Value::Nothing));
        value.and_then(T::from_value).map_err(|mismatch| mismatch.within(name))
    }
}
