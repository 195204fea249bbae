//! What a declaration says about a parameter. Sliders, validation, paths and the reference all read this.

use super::value::Value;

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Bool,
    Number {
        whole: bool,
    },
    Vector {
        len: usize,
        whole: bool,
    },
    Text,
    /// A file's name, relative to the scene's folder.
    File,
    /// RON text whose kind depends on another field, as a cue's value depends on its path.
    Literal,
    Color,
    Record(&'static Record),
    Choice(&'static [&'static Record]),
    Optional(fn() -> Kind),
    List(fn() -> Kind),
    Map(fn() -> Kind),
}

/// A settings struct, or one variant of a choice.
#[derive(Debug)]
pub struct Record {
    pub name: &'static str,
    pub doc: &'static str,
    pub fields: &'static [Field],
}

impl Record {
    pub fn position(&self, name: &str) -> Option<usize> {
        self.fields.iter().position(|field| field.name() == name)
    }

    pub fn default_value(&'static self) -> Value {
        Value::Record(self, self.fields.iter().map(|field| (field.default)()).collect())
    }
}

impl PartialEq for Record {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

#[derive(Debug)]
pub struct Field {
    pub identifier: &'static str,
    pub doc: &'static str,
    pub kind: fn() -> Kind,
    pub default: fn() -> Value,
    pub limits: Limits,
}

impl Field {
    pub fn name(&self) -> &'static str {
        self.identifier.trim_start_matches("r#")
    }

    pub fn slot(&self) -> Slot {
        Slot {
            kind: (self.kind)(),
            limits: self.limits,
        }
    }
}

/// The numbers that a field allows. In a vector, list or option they hold for each number inside.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub min: f64,
    pub max: f64,
    /// The useful part of the range. Typing reaches the rest.
    pub slider: (f64, f64),
    pub logarithmic: bool,
    pub unit: &'static str,
    /// How many items a list may have.
    pub items: (usize, usize),
    /// What an option becomes when it is switched on, and what a list's new item is.
    pub example: Option<f64>,
    /// What a text is the name of.
    pub names: Option<Names>,
}

#[derive(Clone, Copy, Debug)]
pub enum Names {
    Objects,
    Bones,
    Animations,
    Actions,
}

pub const fn name_of(names: Names) -> Limits {
    Limits {
        names: Some(names),
        ..ANY
    }
}

pub const fn range(min: f64, max: f64) -> Limits {
    Limits {
        min,
        max,
        slider: (min, max),
        logarithmic: false,
        unit: "",
        items: (0, usize::MAX),
        example: None,
        names: None,
    }
}

pub const ANY: Limits = range(f64::MIN, f64::MAX);

impl Limits {
    pub const fn slider(self, low: f64, high: f64) -> Self {
        Self {
            slider: (low, high),
            ..self
        }
    }

    pub const fn log(self) -> Self {
        Self {
            logarithmic: true,
            ..self
        }
    }

    pub const fn unit(self, unit: &'static str) -> Self {
        Self { unit, ..self }
    }

    pub const fn items(self, least: usize, most: usize) -> Self {
        Self {
            items: (least, most),
            ..self
        }
    }

    pub const fn example(self, example: f64) -> Self {
        Self {
            example: Some(example),
            ..self
        }
    }

    pub fn describe(&self) -> String {
        format!("{} to {}", self.min, with_unit(self.max, self.unit))
    }
}

pub fn with_unit(number: f64, unit: &str) -> String {
    if matches!(unit, "" | "°") {
        format!("{number}{unit}")
    } else {
        format!("{number} {unit}")
    }
}

/// A place in a scene: what fits there.
#[derive(Clone, Copy, Debug)]
pub struct Slot {
    pub kind: Kind,
    pub limits: Limits,
}

impl Slot {
    /// The slot of what this one holds: an option's content, a list's items or a vector's numbers.
    pub fn inner(self) -> Self {
        let kind = match self.kind {
            Kind::Optional(inner) | Kind::List(inner) | Kind::Map(inner) => inner(),
            Kind::Vector { whole, .. } => Kind::Number { whole },
            kind => kind,
        };
        Self { kind, ..self }
    }

    /// This slot without its option.
    pub fn required(self) -> Self {
        if matches!(self.kind, Kind::Optional(_)) {
            self.inner()
        } else {
            self
        }
    }

    /// A valid value to start from.
    pub fn example(self) -> Value {
        match self.kind {
            Kind::Bool => Value::Bool(false),
            Kind::Number { .. } => Value::Number(
                self.limits
                    .example
                    .unwrap_or(0.0)
                    .clamp(self.limits.min, self.limits.max),
            ),
            Kind::Vector { len, .. } => Value::List(vec![self.inner().example(); len]),
            Kind::Text | Kind::File | Kind::Literal => Value::Text(String::new()),
            Kind::Color => Value::Color(super::Color::hex(0x808080)),
            Kind::Record(record) => record.default_value(),
            Kind::Choice(variants) => variants[0].default_value(),
            Kind::Optional(_) => Value::Nothing,
            Kind::List(_) => Value::List((0..self.limits.items.0).map(|_| self.inner().example()).collect()),
            Kind::Map(_) => Value::Map(Vec::new()),
        }
    }

    /// What is allowed here, to follow "expected".
    pub fn describe(self) -> String {
        let noun = |whole| if whole { "whole number" } else { "number" };
        match self.kind {
            Kind::Bool => "true or false".into(),
            Kind::Number { whole } => format!("a {} from {}", noun(whole), self.limits.describe()),
            Kind::Vector { len, whole } => {
                format!(
                    "({}), each a {} from {}",
                    AXES[..len].join(", "),
                    noun(whole),
                    self.limits.describe()
                )
            }
            Kind::Text => "text in double quotes".into(),
            Kind::File => "a file name in double quotes".into(),
            Kind::Literal => "a value".into(),
            Kind::Color => "a colour such as \"#ff8800\"".into(),
            Kind::Record(record) => {
                format!(
                    "named fields in round brackets, such as ({}: ...)",
                    record.fields[0].name()
                )
            }
            Kind::Choice(variants) => {
                format!(
                    "one of {}",
                    variants
                        .iter()
                        .map(|variant| variant.name)
                        .collect::<Vec<_>>()
                        .join(", ")
                )
            }
            Kind::Optional(_) => format!("None, or {}", self.inner().describe()),
            Kind::List(_) => "a list in square brackets".into(),
            Kind::Map(_) => "{ \"name\": ..., ... }".into(),
        }
    }
}

pub const AXES: [&str; 3] = ["x", "y", "z"];

/// A doc comment as one line.
pub fn plain_doc(doc: &str) -> String {
    doc.split_whitespace().collect::<Vec<_>>().join(" ")
}
