use super::{schema::Slot, *};
use crate::kinds::{
    Object,
    chain::{Chain, ChainStyle},
    character::Ponytail,
    cloth::Cloth,
};

fn with_field<T: Fields + Default>(name: &str, value: Value) -> Result<T, Mismatch> {
    let mut values = T::default().to_value().items().to_vec();
    values[T::record().position(name).unwrap()] = value;
    T::from_value(&Value::Record(T::record(), values))
}

#[test]
fn a_value_of_the_wrong_kind_is_an_error_that_names_its_field() {
    let wrong = [
        (
            "length",
            Value::Text("long".into()),
            "length: expected a number, not text",
        ),
        ("length", Value::Number(f64::NAN), "length: expected a number, not NaN"),
        (
            "segments",
            Value::Number(-3.0),
            "segments: expected a whole number, not -3",
        ),
        ("collide", Value::Number(1.0), "collide: expected true or false, not 1"),
        (
            "style",
            Value::Nothing,
            "style: expected a variant of ChainStyle, not None",
        ),
        (
            "root",
            Value::List(vec![Value::Number(1.0)]),
            "root: expected one number for each axis, not a list of 1",
        ),
        (
            "at_tip",
            ChainStyle::Beads.to_value(),
            "at_tip: expected AtTip, not Beads",
        ),
    ];
    for (name, value, message) in wrong {
        assert_eq!(with_field::<Chain>(name, value).unwrap_err().to_string(), message);
    }
    assert!(Object::from_value(&Value::Nothing).is_err());
}

#[test]
fn flattened_fields_stand_in_line_with_their_owners_defaults() {
    let default = |record: &Record| (record.field("stiffness").unwrap().default)();
    assert_eq!(default(Chain::record()), Value::Number(0.0));
    assert_eq!(default(Ponytail::record()), Value::Number(0.7));

    let mut chain = Chain::default();
    for (position, value) in chain.to_value().items().iter().enumerate() {
        assert_eq!(chain.field(position).as_ref(), Some(value));
    }
    chain
        .set_field(Chain::record().position("damping").unwrap(), &Value::Number(0.5))
        .unwrap();
    assert_eq!(chain.dynamics.damping, 0.5);
    assert!(!Chain::default().needs_rebuild(&chain));
    assert!(chain.needs_rebuild(&Chain {
        segments: 3,
        ..chain.clone()
    }));
}

#[test]
fn every_default_is_within_its_limits() {
    let Kind::Choice(kinds) = Object::kind() else {
        panic!("an object is a choice")
    };
    for kind in kinds {
        assert_eq!(
            out_of_limits(&kind.default_value(), Slot::of::<Object>(), &Path::default()),
            []
        );
    }
}

#[test]
fn serde_keeps_the_defaults_and_the_limits() {
    let chain: Chain = ron::from_str("Chain(length: 2, stiffness: 0.5, style: Ribbon(twist_deg: 90))").unwrap();
    assert_eq!((chain.length, chain.dynamics.stiffness, chain.segments), (2.0, 0.5, 12));
    assert_eq!(
        chain.style,
        ChainStyle::Ribbon {
            width: 0.05,
            twist_deg: 90.0
        }
    );
    assert_eq!(
        serde_json::from_str::<Chain>(&serde_json::to_string(&chain).unwrap()).unwrap(),
        chain
    );

    let wrong = [
        (
            "(thickness: 7)",
            "thickness: expected a number from 0.0001 to 1 m, not 7",
        ),
        ("(pins: [(min: (0, NaN, 0))])", "pins.0.min.y: expected a number"),
        ("(thicknes: 0.01)", "did you mean `thickness`?"),
        ("(material: Slik)", "material: there is no kind `Slik`"),
        ("(glow: 1, glow: 2)", "glow"),
    ];
    for (text, part) in wrong {
        let error = ron::from_str::<Cloth>(text).unwrap_err().to_string();
        assert!(error.contains(part), "{error}");
    }
}
