//! A model's animations.

use bevy::{
    math::{Quat, Vec4},
    transform::components::Transform,
};

#[derive(Debug)]
pub struct Clip {
    pub name: String,
    pub seconds: f32,
    pub(in crate::library) channels: Vec<Channel>,
}

#[derive(Debug)]
pub struct Channel {
    target: Target,
    times: Vec<f32>,
    /// One for each time, or for cubic keys three: the tangent in, the value and the tangent out.
    values: Vec<Vec4>,
    interpolation: Interpolation,
}

/// A part of a bone's transform, or one of the weights of the morph targets.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    Translation(usize),
    Rotation(usize),
    Scale(usize),
    Weight(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Interpolation {
    Step,
    Linear,
    Cubic,
}

impl Channel {
    /// There is none if the keys are damaged.
    pub fn new(target: Target, times: Vec<f32>, values: Vec<Vec4>, interpolation: Interpolation) -> Option<Self> {
        let stride = if interpolation == Interpolation::Cubic { 3 } else { 1 };
        let is_finite = times.iter().all(|time| time.is_finite()) && values.iter().all(|value| value.is_finite());
        (is_finite && !times.is_empty() && values.len() >= stride * times.len()).then_some(Self {
            target,
            times,
            values,
            interpolation,
        })
    }

    pub fn target(&self) -> Target {
        self.target
    }

    /// The formulas are those of the glTF 2.0 specification, appendix C.
    fn sample(&self, time: f32) -> Vec4 {
        let next = self.times.partition_point(|&key| key <= time);
        let from = next.saturating_sub(1);
        let to = next.min(self.times.len() - 1);
        let span = self.times[to] - self.times[from];
        let share = if span > 0.0 {
            (time - self.times[from]) / span
        } else {
            0.0
        };
        let values = &self.values;
        match (self.interpolation, self.target) {
            (Interpolation::Step, _) => values[from],
            (Interpolation::Linear, Target::Rotation(_)) => unit(values[from]).slerp(unit(values[to]), share).into(),
            (Interpolation::Linear, _) => values[from].lerp(values[to], share),
            (Interpolation::Cubic, _) => {
                let rest = 1.0 - share;
                let ends = values[3 * from + 1].lerp(values[3 * to + 1], share * share * (3.0 - 2.0 * share));
                ends + (values[3 * from + 2] * rest - values[3 * to] * share) * span * share * rest
            }
        }
    }
}

fn unit(rotation: Vec4) -> Quat {
    Quat::from_vec4(rotation.normalize_or(Vec4::W))
}

impl Clip {
    pub(in crate::library) fn new(name: String, channels: Vec<Channel>) -> Self {
        let ends = channels.iter().filter_map(|channel| channel.times.last().copied());
        Self {
            name,
            seconds: ends.fold(0.0, f32::max),
            channels,
        }
    }

    /// Overwrites what it animates with its values at `time`.
    pub fn pose(&self, time: f32, bones: &mut [Transform], weights: &mut [f32]) {
        for channel in &self.channels {
            let value = channel.sample(time);
            match channel.target {
                Target::Translation(bone) => bones[bone].translation = value.truncate(),
                Target::Rotation(bone) => bones[bone].rotation = unit(value),
                Target::Scale(bone) => bones[bone].scale = value.truncate(),
                Target::Weight(index) => weights[index] = value.x,
            }
        }
    }
}

#[test]
fn cubic_keys_follow_the_cubic_whose_tangents_they_have() {
    // t³ from 0 to 2: its slope is 0 at the start and 12 at the end.
    let values = [0.0, 0.0, 0.0, 12.0, 8.0, 0.0].map(Vec4::splat).into();
    let channel = Channel::new(Target::Weight(0), vec![0.0, 2.0], values, Interpolation::Cubic).unwrap();
    for time in [0.0, 0.3, 1.0, 1.7, 2.0] {
        assert!((channel.sample(time).x - time * time * time).abs() < 1e-5);
    }
    assert_eq!(channel.sample(3.0).x, 8.0);
}
