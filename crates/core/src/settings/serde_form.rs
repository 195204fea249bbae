//! Settings through serde, in the same form as in scene files, with the same defaults and limits.

use std::fmt;

use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{self, DeserializeSeed, EnumAccess, Error as _, MapAccess, SeqAccess, VariantAccess, Visitor},
    ser::{self, SerializeStruct, SerializeStructVariant, SerializeTuple},
};

use super::{
    Color, Path, Setting, Value, out_of_limits,
    schema::{Kind, Record, Slot},
};
use crate::problem::{excerpt, suggest};

/// The schema does not keep the names of enums, and no format writes them.
const ENUM_NAME: &str = "Choice";

pub fn serialize<T: Setting, S: Serializer>(settings: &T, serializer: S) -> Result<S::Ok, S::Error> {
    Typed(&settings.to_value(), Slot::of::<T>()).serialize(serializer)
}

pub fn deserialize<'de, T: Setting, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
    let slot = Slot::of::<T>();
    let value = slot.deserialize(deserializer)?;
    match out_of_limits(&value, slot, &Path::default()).first() {
        Some(finding) => Err(D::Error::custom(finding)),
        None => T::from_value(&value).map_err(D::Error::custom),
    }
}

struct Typed<'a>(&'a Value, Slot);

impl Serialize for Typed<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(value, slot) = *self;
        let inner = |item| Typed(item, slot.inner());
        match (value, slot.kind) {
            (Value::Nothing, _) => serializer.serialize_none(),
            (_, Kind::Optional(_)) => serializer.serialize_some(&inner(value)),
            (Value::Bool(flag), _) => serializer.serialize_bool(*flag),
            (Value::Number(number), Kind::Number { whole: true }) => serializer.serialize_u32(*number as u32),
            (Value::Number(number), _) => serializer.serialize_f64(*number),
            (Value::Text(text), _) => serializer.serialize_str(text),
            (Value::Color(color), _) => serializer.collect_str(color),
            (Value::List(parts), Kind::Vector { len, .. }) => {
                let mut tuple = serializer.serialize_tuple(len)?;
                parts
                    .iter()
                    .try_for_each(|part| tuple.serialize_element(&inner(part)))?;
                tuple.end()
            }
            (Value::List(items), _) => serializer.collect_seq(items.iter().map(inner)),
            (Value::Map(entries), _) => serializer.collect_map(entries.iter().map(|(name, item)| (name, inner(item)))),
            (Value::Record(record, values), kind) => serialize_record(record, values, kind, serializer),
        }
    }
}

fn serialize_record<S: Serializer>(
    record: &'static Record,
    values: &[Value],
    kind: Kind,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    // Text leaves the defaults out, as scene files do. A binary format has no names to tell which are missing.
    let keeps_defaults = !serializer.is_human_readable();
    let fields: Vec<(&'static str, Typed)> = (record.fields.iter().zip(values))
        .filter(|(field, value)| keeps_defaults || (field.default)() != **value)
        .map(|(field, value)| (field.name(), Typed(value, field.slot())))
        .collect();
    let Kind::Choice(variants) = kind else {
        let mut out = serializer.serialize_struct(record.name, fields.len())?;
        fields
            .iter()
            .try_for_each(|(name, value)| out.serialize_field(name, value))?;
        return out.end();
    };
    let index = variants.iter().position(|variant| *variant == record);
    let index = index.ok_or_else(|| ser::Error::custom(format!("{} is no variant here", record.name)))? as u32;
    if record.fields.is_empty() {
        return serializer.serialize_unit_variant(ENUM_NAME, index, record.name);
    }
    let mut out = serializer.serialize_struct_variant(ENUM_NAME, index, record.name, fields.len())?;
    fields
        .iter()
        .try_for_each(|(name, value)| out.serialize_field(name, value))?;
    out.end()
}

impl<'de> DeserializeSeed<'de> for Slot {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        match self.kind {
            Kind::Bool => bool::deserialize(deserializer).map(Value::Bool),
            Kind::Number { whole: true } => u32::deserialize(deserializer).map(|number| number.to_value()),
            Kind::Number { whole: false } => f64::deserialize(deserializer).map(Value::Number),
            Kind::Text | Kind::File | Kind::Literal => String::deserialize(deserializer).map(Value::Text),
            Kind::Color => {
                let text = String::deserialize(deserializer)?;
                let color =
                    Color::parse(&text).ok_or_else(|| D::Error::invalid_value(de::Unexpected::Str(&text), &self))?;
                Ok(Value::Color(color))
            }
            Kind::Vector { len, .. } => deserializer.deserialize_tuple(len, self),
            Kind::Optional(_) => deserializer.deserialize_option(self),
            Kind::List(_) => deserializer.deserialize_seq(self),
            Kind::Map(_) => deserializer.deserialize_map(self),
            Kind::Record(record) => {
                deserializer.deserialize_struct(record.name, &record.field_names, RecordVisitor(record))
            }
            Kind::Choice(variants) => deserializer.deserialize_enum(ENUM_NAME, &[], ChoiceVisitor(variants)),
        }
    }
}

/// Reads options, vectors, lists and maps.
impl<'de> Visitor<'de> for Slot {
    type Value = Value;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.describe())
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Nothing)
    }

    fn visit_some<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        self.inner().deserialize(deserializer)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = access.next_element_seed(self.inner())? {
            items.push(item);
        }
        Ok(Value::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut entries = Vec::new();
        while let Some(name) = access.next_key()? {
            entries.push((name, access.next_value_seed(self.inner())?));
        }
        Ok(Value::Map(entries))
    }
}

struct RecordVisitor(&'static Record);

impl<'de> Visitor<'de> for RecordVisitor {
    type Value = Value;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "the fields of {}", self.0.name)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let record = self.0;
        let mut given: Vec<Option<Value>> = vec![None; record.fields.len()];
        while let Some(position) = access.next_key_seed(Identifier {
            what: "field",
            names: &record.field_names,
        })? {
            let field = &record.fields[position];
            let value = access.next_value_seed(field.slot());
            let value = value.map_err(|error| A::Error::custom(format!("{}: {error}", field.name())))?;
            if given[position].replace(value).is_some() {
                return Err(A::Error::duplicate_field(field.name()));
            }
        }
        let values = given
            .into_iter()
            .zip(&record.fields)
            .map(|(value, field)| value.unwrap_or_else(&field.default));
        Ok(Value::Record(record, values.collect()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut values = Vec::new();
        for field in &self.0.fields {
            let value = access.next_element_seed(field.slot())?;
            values.push(value.ok_or_else(|| A::Error::missing_field(field.name()))?);
        }
        Ok(Value::Record(self.0, values))
    }
}

struct ChoiceVisitor(&'static [&'static Record]);

impl<'de> Visitor<'de> for ChoiceVisitor {
    type Value = Value;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "a variant such as {}", self.0[0].name)
    }

    fn visit_enum<A: EnumAccess<'de>>(self, access: A) -> Result<Value, A::Error> {
        let names: Vec<&str> = self.0.iter().map(|variant| variant.name).collect();
        let (position, variant) = access.variant_seed(Identifier {
            what: "kind",
            names: &names,
        })?;
        let record = self.0[position];
        if record.fields.is_empty() {
            variant.unit_variant().map(|()| record.default_value())
        } else {
            variant.struct_variant(&record.field_names, RecordVisitor(record))
        }
    }
}

/// Reads the name or the number of a field or a variant, as its position among `names`.
struct Identifier<'a> {
    what: &'static str,
    names: &'a [&'static str],
}

impl<'de> DeserializeSeed<'de> for Identifier<'_> {
    type Value = usize;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<usize, D::Error> {
        deserializer.deserialize_identifier(self)
    }
}

impl Visitor<'_> for Identifier<'_> {
    type Value = usize;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "the name of a {}", self.what)
    }

    fn visit_str<E: de::Error>(self, name: &str) -> Result<usize, E> {
        self.names.iter().position(|own| *own == name).ok_or_else(|| {
            let hint = suggest(name, self.names.iter().copied());
            E::custom(format!("there is no {} `{}`; {hint}", self.what, excerpt(name)))
        })
    }

    fn visit_u64<E: de::Error>(self, index: u64) -> Result<usize, E> {
        let position = usize::try_from(index)
            .ok()
            .filter(|position| *position < self.names.len());
        position.ok_or_else(|| E::invalid_value(de::Unexpected::Unsigned(index), &self))
    }
}
