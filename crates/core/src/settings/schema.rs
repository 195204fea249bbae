//! What a declaration says about a parameter. Sliders, validation, paths and the reference all read this.

use std::fmt;

use super::{Fields, Setting, Value};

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
pub struct Record {
    pub name: &'static str,
    pub doc: &'static str,
    pub fields: Vec<Field>,
    /// The names of `fields`, as serde takes them.
    pub(super) field_names: Vec<&'static str>,
}

impl Record {
    pub fn new(name: &'static str, doc: &'static str, fields: Vec<Field>) -> Self {
        let field_names = fields.iter().map(Field::name).collect();
        Self {
            name,
            doc,
            fields,
            field_names,
        }
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.field_names.iter().position(|own| *own == name)
    }

    pub fn field(&self, name: &str) -> Option<&Field> {
        self.position(name).map(|position| &self.fields[position])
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

impl fmt::Debug for Record {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.name)
    }
}

pub struct Field {
    name: &'static str,
    pub doc: &'static str,
    /// A function, since a kind may hold itself, as a compound shape does.
    kind: fn() -> Kind,
    pub default: Box<dyn Fn() -> Value + Send + Sync>,
    pub limits: Limits,
    pub flags: Flags,
}

impl Field {
    pub fn new<T: Setting + 'static>(
        name: &'static str,
        doc: &'static str,
        default: fn() -> T,
        limits: Limits,
        flags: Flags,
    ) -> Self {
        Self {
            name,
            doc,
            kind: T::kind,
            default: Box::new(move || default().to_value()),
            limits,
            flags,
        }
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    pub fn slot(&self) -> Slot {
        Slot {
            kind: (self.kind)(),
            limits: self.limits,
        }
    }
}

/// The fields of a struct that is flattened into another, with the defaults that the other gives it.
pub fn flattened<T: Fields + 'static>(default: fn() -> T) -> impl Iterator<Item = Field> {
    T::record()
        .fields
        .iter()
        .enumerate()
        .map(move |(position, field)| Field {
            default: Box::new(move || default().field(position).expect("the position is one of the record's")),
            ..*field
        })
}

/// How the rest of the program treats a field.
#[derive(Clone, Copy, Debug)]
pub struct Flags {
    /// No cue, modulation or message may set it.
    pub fixed: bool,
    /// No object depends on it.
    pub staging: bool,
    /// It has a page of its own in the inspector.
    pub page: bool,
    /// The inspector leaves it out.
    pub hidden: bool,
}

impl Flags {
    pub const NONE: Self = Self {
        fixed: false,
        staging: false,
        page: false,
        hidden: false,
    };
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
    /// In degrees, where a whole turn changes nothing.
    pub is_angle: bool,
    /// How many items a list may have.
    pub items: (usize, usize),
    /// What an option becomes when it is switched on, and what a list's new item is.
    pub example: Option<f64>,
    /// What a text is the name of.
    pub names: Option<Names>,
    /// The kinds of object that it may name. With none, any.
    pub kinds: &'static [&'static str],
    /// Whether the object that it names carries this one.
    pub is_attachment: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Names {
    Objects,
    Bones,
    Animations,
    SpringGroups,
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
        is_angle: false,
        kinds: &[],
        is_attachment: false,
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

    pub const fn degrees(self) -> Self {
        Self {
            unit: "°",
            is_angle: true,
            ..self
        }
    }

    pub const fn kinds(self, kinds: &'static [&'static str]) -> Self {
        Self { kinds, ..self }
    }

    pub const fn attachment(self) -> Self {
        Self {
            is_attachment: true,
            ..self
        }
    }

    pub const fn items(self, min: usize, max: usize) -> Self {
        Self {
            items: (min, max),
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
        format!("{} to {}{}", self.min, self.max, self.suffix())
    }

    /// The unit as it follows a number.
    pub fn suffix(&self) -> String {
        if self.is_angle || self.unit.is_empty() {
            self.unit.into()
        } else {
            format!(" {}", self.unit)
        }
    }
}

/// A place in a scene: what fits there.
#[derive(Clone, Copy, Debug)]
pub struct Slot {
    pub kind: Kind,
    pub limits: Limits,
}

impl Slot {
    /// The slot of a whole value of this type.
    pub fn of<T: Setting>() -> Self {
        Self {
            kind: T::kind(),
            limits: ANY,
        }
    }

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
