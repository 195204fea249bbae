//! The types that settings are made of.

use bevy::{
    math::{DVec3, UVec2, UVec3},
    reflect::Reflect,
};

use super::{Color, Mismatch, Named, Setting, Value, schema::Kind};

/// A file's name. It starts at the scene's folder, or in a game at the folder of the assets.
#[derive(Reflect, Clone, Debug, Default, PartialEq)]
pub struct FileName(pub String);

/// A value as RON text, read once its kind is known.
#[derive(Reflect, Clone, Debug, Default, PartialEq)]
pub struct Literal(pub String);

impl Setting for bool {
    fn kind() -> Kind {
        Kind::Bool
    }

    fn to_value(&self) -> Value {
        Value::Bool(*self)
    }

    fn from_value(value: &Value) -> Result<Self, Mismatch> {
        match value {
            Value::Bool(flag) => Ok(*flag),
            _ => Err(Mismatch::new("true or false", value)),
        }
    }
}

impl Setting for f64 {
    fn kind() -> Kind {
        Kind::Number { whole: false }
    }

    fn to_value(&self) -> Value {
        Value::Number(*self)
    }

    fn from_value(value: &Value) -> Result<Self, Mismatch> {
        value
            .number()
            .filter(|number| number.is_finite())
            .ok_or_else(|| Mismatch::new("a number", value))
    }
}

impl Setting for u32 {
    fn kind() -> Kind {
        Kind::Number { whole: true }
    }

    fn to_value(&self) -> Value {
        Value::Number(f64::from(*self))
    }

    /// Rounds, since an eased cue or a modulation passes through fractions.
    fn from_value(value: &Value) -> Result<Self, Mismatch> {
        let whole = value
            .number()
            .map(f64::round)
            .filter(|whole| (0.0..=f64::from(Self::MAX)).contains(whole));
        whole
            .map(|whole| whole as Self)
            .ok_or_else(|| Mismatch::new("a whole number", value))
    }
}

impl Setting for Color {
    fn kind() -> Kind {
        Kind::Color
    }

    fn to_value(&self) -> Value {
        Value::Color(*self)
    }

    fn from_value(value: &Value) -> Result<Self, Mismatch> {
        match value {
            Value::Color(color) => Ok(*color),
            _ => Err(Mismatch::new("a colour", value)),
        }
    }
}

impl Setting for String {
    fn kind() -> Kind {
        Kind::Text
    }

    fn to_value(&self) -> Value {
        Value::Text(self.clone())
    }

    fn from_value(value: &Value) -> Result<Self, Mismatch> {
        value.text().map(Self::from).ok_or_else(|| Mismatch::new("text", value))
    }
}

macro_rules! text_settings {
    ($($ty:ty: $kind:expr),+) => {$(
        impl Setting for $ty {
            fn kind() -> Kind {
                $kind
            }

            fn to_value(&self) -> Value {
                self.0.to_value()
            }

            fn from_value(value: &Value) -> Result<Self, Mismatch> {
                String::from_value(value).map(Self)
            }
        }
    )+};
}

text_settings!(FileName: Kind::File, Literal: Kind::Literal);

macro_rules! vector_settings {
    ($($ty:ty: $kind:expr),+) => {$(
        impl Setting for $ty {
            fn kind() -> Kind {
                $kind
            }

            fn to_value(&self) -> Value {
                list(&self.to_array())
            }

            fn from_value(value: &Value) -> Result<Self, Mismatch> {
                let parts = Vec::from_value(value)?.try_into();
                parts.map(Self::from_array).map_err(|_| Mismatch::new("one number for each axis", value))
            }
        }
    )+};
}

vector_settings!(
    DVec3: Kind::Vector { len: 3, whole: false },
    UVec2: Kind::Vector { len: 2, whole: true },
    UVec3: Kind::Vector { len: 3, whole: true }
);

impl<T: Setting> Setting for Option<T> {
    fn kind() -> Kind {
        Kind::Optional(T::kind)
    }

    fn to_value(&self) -> Value {
        self.as_ref().map_or(Value::Nothing, T::to_value)
    }

    fn from_value(value: &Value) -> Result<Self, Mismatch> {
        match value {
            Value::Nothing => Ok(None),
            _ => T::from_value(value).map(Some),
        }
    }
}

impl<T: Setting> Setting for Vec<T> {
    fn kind() -> Kind {
        Kind::List(T::kind)
    }

    fn to_value(&self) -> Value {
        list(self)
    }

    fn from_value(value: &Value) -> Result<Self, Mismatch> {
        let Value::List(items) = value else {
            return Err(Mismatch::new("a list", value));
        };
        let read = |(index, item)| T::from_value(item).map_err(|mismatch| mismatch.within(index));
        items.iter().enumerate().map(read).collect()
    }
}

impl<T: Setting> Setting for Named<T> {
    fn kind() -> Kind {
        Kind::Map(T::kind)
    }

    fn to_value(&self) -> Value {
        Value::Map(
            self.iter()
                .map(|(name, item)| (name.to_owned(), item.to_value()))
                .collect(),
        )
    }

    fn from_value(value: &Value) -> Result<Self, Mismatch> {
        let Value::Map(entries) = value else {
            return Err(Mismatch::new("named items", value));
        };
        let read = |(name, item): &(String, Value)| {
            let item = T::from_value(item).map_err(|mismatch| mismatch.within(name))?;
            Ok((name.clone(), item))
        };
        entries.iter().map(read).collect()
    }
}

fn list<T: Setting>(items: &[T]) -> Value {
    Value::List(items.iter().map(T::to_value).collect())
}
