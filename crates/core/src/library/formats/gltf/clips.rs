//! A glTF file's animations.

use bevy::math::Vec4;
use serde_json::Value;

use super::{GltfFile, Nodes, index, list};
use crate::{
    library::{
        formats::side_files::SideFiles,
        rig::{Channel, Clip, Interpolation, Target},
    },
    problem::excerpt,
};

pub fn read(file: &GltfFile, nodes: &Nodes, files: &mut SideFiles) -> Vec<Clip> {
    let mut clips = Vec::new();
    for (number, animation) in list(&file.json["animations"]).enumerate() {
        let name = animation["name"]
            .as_str()
            .map_or_else(|| format!("animation {number}"), String::from);
        let mut channels = Vec::new();
        for channel in list(&animation["channels"]) {
            let Some((node, property)) = node_and_property(&channel["target"]) else {
                files.omit("animations of materials, lights and cameras");
                continue;
            };
            let Some(&bone) = nodes.bone_of.get(&node) else {
                continue;
            };
            let targets = match property {
                "translation" => vec![Target::Translation(bone)],
                "rotation" => vec![Target::Rotation(bone)],
                "scale" => vec![Target::Scale(bone)],
                _ => nodes.weights[bone].clone().map(Target::Weight).collect(),
            };
            let sampler = index(&channel["sampler"]).map(|sampler| &animation["samplers"][sampler]);
            match sampler.and_then(|sampler| keys(file, sampler, &targets)) {
                Some(own) => channels.extend(own),
                None => files.omit(format!(
                    "a part of the animation `{}` (its keys are damaged)",
                    excerpt(&name)
                )),
            }
        }
        clips.push(Clip::new(name, channels));
    }
    clips
}

/// What a channel animates, directly or through `KHR_animation_pointer`.
fn node_and_property(target: &Value) -> Option<(usize, &str)> {
    let (node, property) = match target["extensions"]["KHR_animation_pointer"]["pointer"].as_str() {
        Some(pointer) => {
            let (node, property) = pointer.strip_prefix("/nodes/")?.split_once('/')?;
            (node.parse().ok()?, property)
        }
        None => (index(&target["node"])?, target["path"].as_str()?),
    };
    matches!(property, "translation" | "rotation" | "scale" | "weights").then_some((node, property))
}

/// A channel for each target. Morph targets share a sampler, and take its numbers in turn.
fn keys(file: &GltfFile, sampler: &Value, targets: &[Target]) -> Option<Vec<Channel>> {
    let times = file.rows(index(&sampler["input"])?).ok()?.singles();
    let output = file.rows(index(&sampler["output"])?).ok()?;
    let interpolation = match sampler["interpolation"].as_str() {
        Some("STEP") => Interpolation::Step,
        Some("CUBICSPLINE") => Interpolation::Cubic,
        _ => Interpolation::Linear,
    };
    let values: Vec<Vec4> = output.vectors(0.0);
    let channel = |(place, &target): (usize, &Target)| {
        let width = match target {
            Target::Translation(_) | Target::Scale(_) => 3,
            Target::Rotation(_) => 4,
            Target::Weight(_) => 1,
        };
        let own = values.iter().copied().skip(place).step_by(targets.len());
        Channel::new(target, times.clone(), own.collect(), interpolation).filter(|_| output.width == width)
    };
    targets.iter().enumerate().map(channel).collect()
}
