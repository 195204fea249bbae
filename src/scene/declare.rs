//! Declares a parameter once: `name: Type = default, limits;` under its doc comment.
//!
//! The macros write the type, its defaults and its [`Record`]. `bevy_reflect` is not used here because it has no
//! defaults for a variant's fields, which would then be declared twice.

use bevy::math::{DVec3, UVec2, UVec3};

use super::{
    Color,
    schema::{Kind, Record},
    value::Value,
};

/// A type that can stand in a scene.
pub trait Setting: Sized {
    fn kind() -> Kind;
    fn to_value(&self) -> Value;
    /// `value` has this type's kind: the reader and the inspector make no other.
    fn from_value(value: &Value) -> Self;
}

/// A settings struct, whose fields can be reached one at a time.
pub trait Fields {
    const RECORD: &'static Record;
    fn field(&self, position: usize) -> Value;
    fn set_field(&mut self, position: usize, value: &Value);
}

macro_rules! record {
    ($name:ident [$($doc:literal)*] $($field:ident [$($field_doc:literal)*] $ty:ty = $default:expr $(, $limits:expr)?;)*) => {
        &$crate::scene::schema::Record {
            name: stringify!($name),
            doc: concat!($($doc),*),
            fields: &[$($crate::scene::schema::Field {
                identifier: stringify!($field),
                doc: concat!($($field_doc),*),
                kind: <$ty as $crate::scene::declare::Setting>::kind,
                default: || <$ty as $crate::scene::declare::Setting>::to_value(&$default),
                limits: [$($limits,)? $crate::scene::schema::ANY][0],
            }),*],
        }
    };
}

/// Declares a struct of parameters, `and` perhaps one field that is none.
macro_rules! settings {
    ($(#[doc = $doc:literal])* pub struct $name:ident {
        $($(#[doc = $field_doc:literal])+ $field:ident: $ty:ty = $default:expr $(, $limits:expr)?;)+
    } $(and { $(#[doc = $other_doc:literal])+ $other:ident: $other_ty:ty; })?) => {
        $(#[doc = $doc])*
        #[derive(Clone, Debug, PartialEq)]
        pub struct $name {
            $($(#[doc = $field_doc])+ pub $field: $ty,)+
            $($(#[doc = $other_doc])+ pub $other: $other_ty,)?
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: $default,)+ $($other: Default::default(),)? }
            }
        }

        const _: () = {
            use $crate::scene::{declare::{Fields, Setting, record}, schema::{Kind, Record}, value::Value};

            impl Fields for $name {
                const RECORD: &'static Record =
                    record!($name [$($doc)*] $($field [$($field_doc)+] $ty = $default $(, $limits)?;)+);

                fn field(&self, position: usize) -> Value {
                    [$((|this| this.$field.to_value()) as fn(&Self) -> Value),+][position](self)
                }

                fn set_field(&mut self, position: usize, value: &Value) {
                    [$((|this, value| this.$field = Setting::from_value(value)) as fn(&mut Self, &Value)),+]
                        [position](self, value)
                }
            }

            impl Setting for $name {
                fn kind() -> Kind {
                    Kind::Record(Self::RECORD)
                }

                fn to_value(&self) -> Value {
                    Value::Record(Self::RECORD, vec![$(self.$field.to_value()),+])
                }

                fn from_value(value: &Value) -> Self {
                    let mut items = value.items().iter();
                    Self {
                        $($field: items.next().map_or_else(|| $default, Setting::from_value),)+
                        $($other: Default::default(),)?
                    }
                }
            }
        };
    };
}

/// Declares an enum whose variants are bare or have parameters of their own.
macro_rules! choice {
    ($(#[doc = $doc:literal])* pub enum $name:ident {
        $($(#[doc = $variant_doc:literal])+ $variant:ident $({
            $($(#[doc = $field_doc:literal])+ $field:ident: $ty:ty = $default:expr $(, $limits:expr)?;)+
        })?,)+
    }) => {
        $(#[doc = $doc])*
        #[derive(Clone, Debug, PartialEq)]
        pub enum $name {
            $($(#[doc = $variant_doc])+ $variant $({ $($(#[doc = $field_doc])+ $field: $ty,)+ })?,)+
        }

        const _: () = {
            use $crate::scene::{declare::{Setting, record}, schema::{Kind, Record}, value::Value};

            enum Position { $($variant),+ }

            const VARIANTS: &[&Record] = &[$(
                record!($variant [$($variant_doc)+] $($($field [$($field_doc)+] $ty = $default $(, $limits)?;)+)?)
            ),+];

            /// The first variant, with its defaults.
            impl Default for $name {
                fn default() -> Self {
                    Self::from_value(&VARIANTS[0].default_value())
                }
            }

            impl Setting for $name {
                fn kind() -> Kind {
                    Kind::Choice(VARIANTS)
                }

                fn to_value(&self) -> Value {
                    match self {
                        $(Self::$variant $({ $($field),+ })? => {
                            Value::Record(VARIANTS[Position::$variant as usize], vec![$($($field.to_value()),+)?])
                        })+
                    }
                }

                fn from_value(value: &Value) -> Self {
                    let mut _items = value.items().iter();
                    match value.variant() {
                        $(stringify!($variant) => Self::$variant $({
                            $($field: _items.next().map_or_else(|| $default, Setting::from_value),)+
                        })?,)+
                        _ => Self::default(),
                    }
                }
            }
        };
    };
}

/// Declares an enum with one variant for each of some settings structs, named after it.
macro_rules! one_of {
    ($(#[doc = $doc:literal])* pub enum $name:ident { $first:ident $(, $variant:ident)* $(,)? }) => {
        $(#[doc = $doc])*
        #[derive(Clone, Debug, PartialEq)]
        #[allow(clippy::large_enum_variant)]
        pub enum $name {
            $first($first),
            $($variant($variant),)*
        }

        const _: () = {
            use $crate::scene::{declare::{Fields, Setting}, schema::Kind, value::Value};

            impl Setting for $name {
                fn kind() -> Kind {
                    Kind::Choice(&[$first::RECORD $(, $variant::RECORD)*])
                }

                fn to_value(&self) -> Value {
                    match self {
                        Self::$first(settings) => settings.to_value(),
                        $(Self::$variant(settings) => settings.to_value(),)*
                    }
                }

                fn from_value(value: &Value) -> Self {
                    $(if value.variant() == stringify!($variant) {
                        return Self::$variant(Setting::from_value(value));
                    })*
                    Self::$first(Setting::from_value(value))
                }
            }
        };
    };
}

pub(crate) use {choice, one_of, record, settings};

/// A file's name as the scene gives it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FileName(pub String);

/// A value as RON text, read once its kind is known.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Literal(pub String);

/// Named items, in the author's order.
#[derive(Clone, Debug, PartialEq)]
pub struct Named<T>(pub Vec<(String, T)>);

impl<T> Named<T> {
    pub fn get(&self, name: &str) -> Option<&T> {
        self.iter().find(|(key, _)| *key == name).map(|(_, item)| item)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &T)> {
        self.0.iter().map(|(name, item)| (name.as_str(), item))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.iter().map(|(name, _)| name)
    }

    pub fn insert(&mut self, name: &str, item: T) {
        match self.0.iter_mut().find(|(key, _)| key == name) {
            Some((_, place)) => *place = item,
            None => self.0.push((name.to_owned(), item)),
        }
    }

    pub fn remove(&mut self, name: &str) {
        self.0.retain(|(key, _)| key != name);
    }
}

macro_rules! plain_settings {
    ($($(<$item:ident>)? for $ty:ty: $kind:expr, |$this:ident| $to:expr, |$value:ident| $from:expr;)+) => {$(
        impl$(<$item: Setting>)? Setting for $ty {
            fn kind() -> Kind {
                $kind
            }

            fn to_value(&self) -> Value {
                let $this = self;
                $to
            }

            fn from_value($value: &Value) -> Self {
                $from
            }
        }
    )+};
}

plain_settings! {
    for bool: Kind::Bool, |this| Value::Bool(*this), |value| *value == Value::Bool(true);
    for f64: Kind::Number { whole: false }, |this| Value::Number(*this), |value| value.number();
    for u32: Kind::Number { whole: true }, |this| Value::Number(f64::from(*this)), |value| value.number().round() as u32;
    for String: Kind::Text, |this| Value::Text(this.clone()), |value| value.text().into();
    for FileName: Kind::File, |this| this.0.to_value(), |value| Self(value.text().into());
    for Literal: Kind::Literal, |this| this.0.to_value(), |value| Self(value.text().into());
    for Color: Kind::Color,
        |this| Value::Color(*this),
        |value| if let Value::Color(color) = value { *color } else { Color::hex(0) };
    for DVec3: Kind::Vector { len: 3, whole: false }, |this| list(&this.to_array()), |value| array(value).into();
    for UVec2: Kind::Vector { len: 2, whole: true }, |this| list(&this.to_array()), |value| array(value).into();
    for UVec3: Kind::Vector { len: 3, whole: true }, |this| list(&this.to_array()), |value| array(value).into();
    <T> for Option<T>: Kind::Optional(T::kind),
        |this| this.as_ref().map_or(Value::Nothing, T::to_value),
        |value| (*value != Value::Nothing).then(|| T::from_value(value));
    <T> for Vec<T>: Kind::List(T::kind), |this| list(this), |value| value.items().iter().map(T::from_value).collect();
    <T> for Named<T>: Kind::Map(T::kind),
        |this| Value::Map(this.0.iter().map(|(name, item)| (name.clone(), item.to_value())).collect()),
        |value| match value {
            Value::Map(entries) => Self(entries.iter().map(|(name, item)| (name.clone(), T::from_value(item))).collect()),
            _ => Self(Vec::new()),
        };
}

fn list<T: Setting>(items: &[T]) -> Value {
    Value::List(items.iter().map(T::to_value).collect())
}

fn array<T: Setting, const LEN: usize>(value: &Value) -> [T; LEN] {
    std::array::from_fn(|axis| T::from_value(value.items().get(axis).unwrap_or(&Value::Nothing)))
}
