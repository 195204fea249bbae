//! Values and names as USDA writes them.

use std::{collections::HashSet, fmt::Write};

use bevy::{math::Affine3A, prelude::*};

pub fn list<T>(items: impl IntoIterator<Item = T>, write: impl Fn(&mut String, T)) -> String {
    let mut text = String::from("[");
    for (place, item) in items.into_iter().enumerate() {
        if place > 0 {
            text.push_str(", ");
        }
        write(&mut text, item);
    }
    text + "]"
}

/// Five decimals are a hundredth of a millimetre, and halve the file.
fn push_number(text: &mut String, number: f32) {
    let rounded = (f64::from(number) * 1e5).round() / 1e5;
    let _ = write!(text, "{}", if rounded.is_finite() { rounded + 0.0 } else { 0.0 });
}

fn push_tuple<const N: usize>(text: &mut String, numbers: [f32; N]) {
    for (place, number) in numbers.into_iter().enumerate() {
        text.push_str(if place == 0 { "(" } else { ", " });
        push_number(text, number);
    }
    text.push(')');
}

pub fn tuple<const N: usize>(numbers: impl Into<[f32; N]>) -> String {
    let parts: Vec<String> = numbers.into().iter().map(f32::to_string).collect();
    format!("({})", parts.join(", "))
}

pub fn tuples<const N: usize>(items: impl IntoIterator<Item = impl Into<[f32; N]>>) -> String {
    list(items, |text, item| push_tuple(text, item.into()))
}

pub fn numbers(items: impl IntoIterator<Item = f32>) -> String {
    list(items, push_number)
}

pub fn words(items: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    list(items, |text, item| {
        let _ = write!(text, "{item}");
    })
}

/// USD puts the real part first.
pub fn quaternion(rotation: Quat) -> [f32; 4] {
    [rotation.w, rotation.x, rotation.y, rotation.z]
}

pub fn matrix(transform: Affine3A) -> String {
    let rows = Mat4::from(transform).to_cols_array_2d().map(tuple);
    format!("({})", rows.join(", "))
}

pub fn quoted(text: &str) -> String {
    let escape = |character: char| match character {
        '"' | '\\' => format!("\\{character}"),
        _ if character.is_ascii_control() => format!("\\x{:02x}", u32::from(character)),
        _ => character.into(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

/// A name of ASCII letters, digits and underscores, which all versions of USD take, and which is not yet `taken`.
pub fn identifier(name: &str, taken: &mut HashSet<String>) -> String {
    let plain = name.replace(|character: char| !character.is_ascii_alphanumeric(), "_");
    let mut free = match plain.chars().next() {
        Some(first) if !first.is_ascii_digit() => plain,
        _ => format!("_{plain}"),
    };
    while !taken.insert(free.clone()) {
        free = format!("{free}_{}", taken.len());
    }
    free
}

#[test]
fn names_stay_text_and_stay_apart() {
    assert_eq!(quoted("a \"b\"\\\n水"), r#""a \"b\"\\\x0a水""#);
    let mut taken = HashSet::new();
    let names = ["a b", "a-b", "3 balls", "水", "火"].map(|name| identifier(name, &mut taken));
    assert_eq!(names, ["a_b", "a_b_1", "_3_balls", "_", "__4"]);
}
