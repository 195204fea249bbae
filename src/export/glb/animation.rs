//! The channels of the file's one animation.

use bevy::prelude::*;
use serde_json::json;

use super::Document;

fn add_channel(node: usize, path: &str, frames: Vec<u64>, output: usize, document: &mut Document) {
    let input = document.times.get(&frames).copied().unwrap_or_else(|| {
        let times: Vec<[f32; 1]> = frames
            .iter()
            .map(|&frame| [(frame as f64 / document.fps) as f32])
            .collect();
        document.bounded_accessor(&times, None)
    });
    document.times.insert(frames, input);
    let channel = json!({"sampler": document.samplers.len(), "target": {"node": node, "path": path}});
    document.channels.push(channel);
    document.samplers.push(json!({"input": input, "output": output}));
}

/// Sets a property of a node, and animates it if it ever differs from that.
fn set<const N: usize>(node: usize, path: &str, rest: [f32; N], keys: &[(u64, [f32; N])], document: &mut Document) {
    /// Differences below this are rounding.
    const EPSILON: f32 = 1e-6;
    document.node(node)[path] = rest.as_slice().into();
    let differs = |value: &[f32; N]| value.iter().zip(rest).any(|(own, rest)| (own - rest).abs() > EPSILON);
    if !keys.iter().any(|(_, value)| differs(value)) {
        return;
    }
    let is_needed = |place: &usize| {
        let around = [place.checked_sub(1), Some(place + 1)].map(|other| keys.get(other?).map(|key| key.1));
        around != [Some(keys[*place].1); 2]
    };
    let (frames, values): (Vec<u64>, Vec<[f32; N]>) =
        (0..keys.len()).filter(is_needed).map(|place| keys[place]).unzip();
    let output = document.accessor(&values, None);
    add_channel(node, path, frames, output, document);
}

pub fn move_node(node: usize, rest: Transform, keys: &[(u64, Transform)], document: &mut Document) {
    let vectors =
        |part: fn(&Transform) -> Vec3| Vec::from_iter(keys.iter().map(|(frame, own)| (*frame, part(own).to_array())));
    set(
        node,
        "translation",
        rest.translation.into(),
        &vectors(|own| own.translation),
        document,
    );
    set(node, "scale", rest.scale.into(), &vectors(|own| own.scale), document);
    // Of the two quaternions for a rotation, each key takes the one nearer to the key before.
    let mut previous = rest.rotation.normalize();
    let rotation = |(frame, own): &(u64, Transform)| {
        previous = own.rotation.normalize() * 1f32.copysign(own.rotation.dot(previous));
        (*frame, previous.to_array())
    };
    let rotations: Vec<(u64, [f32; 4])> = keys.iter().map(rotation).collect();
    set(node, "rotation", rest.rotation.normalize().into(), &rotations, document);
}

/// `weights` has those of all the node's morph targets, for each frame in turn.
pub fn weigh(node: usize, frames: Vec<u64>, weights: &[f32], document: &mut Document) {
    let output = document.accessor(weights.as_chunks::<1>().0, None);
    add_channel(node, "weights", frames, output, document);
}

/// Shows no morph target at the first frame, and then one after another.
pub fn play_targets(node: usize, frames: Vec<u64>, document: &mut Document) {
    let targets = frames.len() - 1;
    let ones: Vec<u32> = (0..targets)
        .map(|target| ((target + 1) * targets + target) as u32)
        .collect();
    let places = document.view(bytemuck::cast_slice(&ones), None);
    let values = document.view(bytemuck::cast_slice(&vec![1f32; targets]), None);
    let sparse = json!({"count": targets, "indices": {"bufferView": places, "componentType": 5125}, "values": {"bufferView": values}});
    let accessor = json!({"componentType": 5126, "count": frames.len() * targets, "type": "SCALAR", "sparse": sparse});
    let output = document.push("accessors", accessor);
    add_channel(node, "weights", frames, output, document);
}
