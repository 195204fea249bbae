//! Any setting, in a form that code can walk without knowing its type.

use super::{Color, schema::Record};

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// An option that is off. One that is on is just its content.
    Nothing,
    Bool(bool),
    Number(f64),
    Text(String),
    Color(Color),
    /// A list or a vector.
    List(Vec<Value>),
    Map(Vec<(String, Value)>),
    /// A struct or a variant, with its fields in the order of their declaration.
    Record(&'static Record, Vec<Value>),
}

impl Value {
    pub fn number(&self) -> Option<f64> {
        if let Self::Number(number) = self {
            Some(*number)
        } else {
            None
        }
    }

    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn items(&self) -> &[Value] {
        match self {
            Self::List(items) | Self::Record(_, items) => items,
            _ => &[],
        }
    }

    pub fn variant(&self) -> Option<&'static str> {
        if let Self::Record(record, _) = self {
            Some(record.name)
        } else {
            None
        }
    }

    /// A few words for it, to follow "not" in a message.
    pub fn describe(&self) -> String {
        match self {
            Self::Nothing => "None".into(),
            Self::Bool(flag) => flag.to_string(),
            Self::Number(number) => number.to_string(),
            Self::Text(_) => "text".into(),
            Self::Color(_) => "a colour".into(),
            Self::List(items) => format!("a list of {}", items.len()),
            Self::Map(_) => "named items".into(),
            Self::Record(record, _) => record.name.into(),
        }
    }

    /// Whether [`Self::toward`] has anything to ease.
    pub fn can_ease(&self) -> bool {
        matches!(self, Self::Number(_) | Self::Color(_)) || self.items().iter().any(Self::can_ease)
    }

    /// The value `share` of the way to `end`. What cannot be eased takes its end value at once.
    pub fn toward(&self, end: &Self, share: f64) -> Self {
        let each = |from: &[Self], to: &[Self]| from.iter().zip(to).map(|(a, b)| a.toward(b, share)).collect();
        match (self, end) {
            _ if share >= 1.0 => end.clone(),
            (Self::Number(a), Self::Number(b)) => Self::Number(a + (b - a) * share),
            (Self::Color(a), Self::Color(b)) => Self::Color(a.mix(*b, share as f32)),
            (Self::List(a), Self::List(b)) if a.len() == b.len() => Self::List(each(a, b)),
            (Self::Record(was, a), Self::Record(record, b)) if was == record => Self::Record(record, each(a, b)),
            _ => end.clone(),
        }
    }
}
