//! A model's animations. Morph targets are not played, and cubic keys are joined by straight lines.

use bevy::{
    math::{Quat, Vec3, Vec4},
    transform::components::Transform,
};
use gltf::{
    accessor::{DataType, Dimensions},
    animation::{Interpolation, Property, util::ReadOutputs},
};

use super::BoneOfNode;
use crate::library::gltf_file::{GltfFile, is_of};

#[derive(Debug)]
pub struct Clip {
    pub name: String,
    pub seconds: f32,
    channels: Vec<Channel>,
}

#[derive(Debug)]
struct Channel {
    bone: usize,
    property: Property,
    /// Times and values. There is at least one.
    keys: Vec<(f32, Vec4)>,
    is_stepped: bool,
}

impl Clip {
    /// Overwrites what it animates in `bones` with its values at `time`.
    pub fn pose(&self, time: f32, bones: &mut [Transform]) {
        for channel in &self.channels {
            let next = channel.keys.partition_point(|key| key.0 <= time);
            let [(start, from), (end, to)] =
                [next.saturating_sub(1), next.min(channel.keys.len() - 1)].map(|key| channel.keys[key]);
            let share = if channel.is_stepped || end <= start {
                0.0
            } else {
                (time - start) / (end - start)
            };
            let bone = &mut bones[channel.bone];
            match channel.property {
                Property::Translation => bone.translation = from.lerp(to, share).truncate(),
                Property::Scale => bone.scale = from.lerp(to, share).truncate(),
                _ => {
                    let [from, to] = [from, to].map(|turn| Quat::from_vec4(turn.normalize_or(Vec4::W)));
                    bone.rotation = from.slerp(to, share);
                }
            }
        }
    }
}

pub fn read(file: &GltfFile, bone_of: &BoneOfNode) -> Result<Vec<Clip>, String> {
    let clip = |animation: gltf::Animation| {
        let name = animation
            .name()
            .map_or_else(|| format!("animation {}", animation.index()), String::from);
        let targets = file.document.as_json().animations[animation.index()]
            .channels
            .iter()
            .map(|channel| &channel.target);
        let mut channels = Vec::new();
        for (source, target) in animation.channels().zip(targets) {
            let gltf::json::validation::Checked::Valid(property) = target.path else {
                continue;
            };
            if let Some(&bone) = bone_of
                .get(&target.node.value())
                .filter(|_| property != Property::MorphTargetWeights)
            {
                channels.push(
                    channel(file, &source, bone, property)
                        .ok_or_else(|| format!("the keys of `{name}` are damaged"))?,
                );
            }
        }
        let seconds = channels
            .iter()
            .filter_map(|channel| channel.keys.last())
            .map(|key| key.0)
            .fold(0.0, f32::max);
        Ok(Clip {
            name,
            seconds,
            channels,
        })
    };
    file.document.animations().map(clip).collect()
}

fn channel(file: &GltfFile, source: &gltf::animation::Channel, bone: usize, property: Property) -> Option<Channel> {
    let sampler = source.sampler();
    let is_readable = match property {
        Property::Rotation => is_of(
            &sampler.output(),
            &[DataType::F32, DataType::I8, DataType::U8, DataType::I16, DataType::U16],
            Dimensions::Vec4,
        ),
        _ => is_of(&sampler.output(), &[DataType::F32], Dimensions::Vec3),
    };
    let reader = (is_readable && is_of(&sampler.input(), &[DataType::F32], Dimensions::Scalar))
        .then(|| source.reader(|buffer| file.buffer(buffer)))?;
    let values: Vec<Vec4> = match reader.read_outputs()? {
        ReadOutputs::Translations(values) | ReadOutputs::Scales(values) => {
            values.map(|value| Vec3::from(value).extend(0.0)).collect()
        }
        ReadOutputs::Rotations(values) => values.into_f32().map(Vec4::from).collect(),
        ReadOutputs::MorphTargetWeights(_) => return None,
    };
    // A cubic key is its value between two tangents.
    let stride = if sampler.interpolation() == Interpolation::CubicSpline {
        3
    } else {
        1
    };
    let keys: Vec<(f32, Vec4)> = reader
        .read_inputs()?
        .zip(values.into_iter().skip(stride / 2).step_by(stride))
        .collect();
    let is_valid = !keys.is_empty() && keys.iter().all(|(time, value)| time.is_finite() && value.is_finite());
    is_valid.then(|| Channel {
        bone,
        property,
        keys,
        is_stepped: sampler.interpolation() == Interpolation::Step,
    })
}
