//! A VRM file with new values on its springs. Only those numbers change in its text, and nothing in its data.

use std::{collections::HashMap, ops::Range};

use serde_json::value::RawValue;

use super::file::chunks;
use crate::library::rig::SpringFactors;

fn field<'a>(object: &'a RawValue, key: &str) -> Option<&'a RawValue> {
    serde_json::from_str::<HashMap<String, &RawValue>>(object.get())
        .ok()?
        .remove(key)
}

fn items<'a>(object: &'a RawValue, key: &str) -> Vec<&'a RawValue> {
    let list = field(object, key).and_then(|list| serde_json::from_str(list.get()).ok());
    list.unwrap_or_default()
}

/// `factors` are those of the spring group of each index.
pub fn with_tuned_springs(bytes: &[u8], factors: impl Fn(usize) -> SpringFactors) -> Result<Vec<u8>, String> {
    let (json, Some(_)) = chunks(bytes)? else {
        return Err("it is no VRM file".into());
    };
    let mut text = String::from_utf8(json.to_vec()).map_err(|error| error.to_string())?;
    let root: &RawValue = serde_json::from_str(&text).map_err(|error| error.to_string())?;
    let extension = |name: &str| field(field(root, "extensions")?, name);
    // In 1.0 each joint has the values, and in 0.x each group.
    let (groups, stiffness_key): (Vec<Vec<&RawValue>>, _) = match extension("VRMC_springBone") {
        Some(springs) => {
            let joints = |spring| items(spring, "joints");
            (items(springs, "springs").into_iter().map(joints).collect(), "stiffness")
        }
        None => {
            let animation = extension("VRM").and_then(|vrm| field(vrm, "secondaryAnimation"));
            let groups = items(animation.ok_or("it has no springs")?, "boneGroups");
            (groups.into_iter().map(|group| vec![group]).collect(), "stiffiness")
        }
    };

    let span = |value: &RawValue| {
        let start = value.get().as_ptr().addr() - text.as_ptr().addr();
        start..start + value.get().len()
    };
    let mut edits: Vec<(Range<usize>, String)> = Vec::new();
    for (group, holders) in groups.into_iter().enumerate() {
        let factors = factors(group);
        let values = [
            (stiffness_key, 1.0, factors.stiffness, f32::MAX),
            ("dragForce", 0.5, factors.drag, 1.0),
            ("gravityPower", 0.0, factors.gravity, f32::MAX),
            ("hitRadius", 0.0, factors.radius, f32::MAX),
        ];
        for holder in holders.into_iter().filter(|holder| holder.get().contains(':')) {
            for (key, default, factor, max) in values.into_iter().filter(|value| value.2 != 1.0) {
                let given = field(holder, key);
                let old = given.and_then(|given| given.get().parse().ok()).unwrap_or(default);
                let new = (old * factor).min(max);
                let after_brace = span(holder).start + 1;
                match given {
                    Some(given) => edits.push((span(given), new.to_string())),
                    None => edits.push((after_brace..after_brace, format!("\"{key}\":{new},"))),
                }
            }
        }
    }
    edits.sort_by_key(|(span, _)| std::cmp::Reverse(span.start));
    for (span, replacement) in edits {
        text.replace_range(span, &replacement);
    }

    // A GLB has a head of 12 bytes, and a chunk one of 8. Chunks are padded to a multiple of 4.
    let mut text = text.into_bytes();
    text.resize(text.len().next_multiple_of(4), b' ');
    let rest = &bytes[20 + json.len()..];
    let lengths = [20 + text.len() + rest.len(), text.len()].map(|length| (length as u32).to_le_bytes());
    Ok([&bytes[..8], lengths.as_flattened(), &bytes[16..20], &text, rest].concat())
}
