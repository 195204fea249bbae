//! The chains on a character: the mannequin's ponytail, and the lines of bones that the scene names.

use bevy::math::{Affine3A, DVec3, Vec3};
use kinetarium_solvers::obstacle::Pose;

use super::springs::swing;
use crate::{
    scene::{Character, Dynamics, library::Rig},
    sim::objects::strands::{Strands, arc},
};

/// Where the ponytail is tied, in the head's frame, which way it sets off, and how many radians it curves down.
pub const TIE: Vec3 = Vec3::new(0.0, 0.183, -0.068);
pub const TIE_DIRECTION: Vec3 = Vec3::new(0.0, 0.6, -0.8);
const CURL: f32 = 2.35;
/// A lone bone with no child swings a tail of this share of the model's height.
const LONE_TAIL: f32 = 0.05;

/// What a chain on a character is made of.
#[derive(Clone, PartialEq)]
pub enum Line {
    Ponytail { length: f32, segments: u32 },
    Bones(Vec<usize>),
}

pub struct Swinging {
    pub line: Line,
    /// The bone that it hangs from. With none, the character as a whole.
    pub parent: Option<usize>,
    pub strands: Strands,
}

/// Each chain that the settings ask for, with the factor on its radius.
pub fn wanted(settings: &Character, rig: &Rig) -> Vec<(Line, Dynamics, f64)> {
    let hair = settings.hair.iter().filter(|_| settings.model.is_none());
    let hair = hair.map(|hair| {
        (Line::Ponytail { length: hair.length as f32, segments: hair.segments }, hair.dynamics(), settings.scale)
    });
    let bones = settings.chains.iter().filter_map(|(_, chain)| {
        Some((Line::Bones(rig.line(&chain.root, chain.tip.as_deref()).ok()?), chain.dynamics(), 1.0))
    });
    hair.chain(bones).collect()
}

impl Line {
    pub fn parent(&self, rig: &Rig) -> Option<usize> {
        match self {
            Self::Ponytail { .. } => rig.find("head").ok(),
            Self::Bones(bones) => rig.bones[bones[0]].parent,
        }
    }

    /// Whether the same points can serve both.
    pub fn is_like(&self, other: &Self) -> bool {
        matches!((self, other), (Self::Ponytail { segments: a, .. }, Self::Ponytail { segments: b, .. }) if a == b)
            || self == other
    }

    /// Its points with the bones at these transforms.
    fn animated(&self, rig: &Rig, bones: &[Affine3A], scale: f32) -> Vec<Vec3> {
        match self {
            &Self::Ponytail { length, segments } => {
                let head = bones[self.parent(rig).unwrap_or(0)];
                arc(TIE, TIE_DIRECTION, Vec3::NEG_X, CURL, length, segments)
                    .into_iter()
                    .map(|point| head.transform_point3(point))
                    .collect()
            }
            Self::Bones(line) => {
                let (mut points, last) = (
                    line.iter().map(|&bone| bones[bone].translation.into()).collect::<Vec<Vec3>>(),
                    line[line.len() - 1],
                );
                let rest = rig.bones[last].rest;
                let onward = bones[last].transform_vector3(rest.rotation.inverse() * rest.translation);
                let tail = rig
                    .first_child(last)
                    .map_or(points[line.len() - 1] + onward, |child| bones[child].translation.into());
                points.push(tail);
                // Bones that share a place still need a segment between them.
                let least = LONE_TAIL * (rig.bounds.1.y - rig.bounds.0.y).max(1e-3) * scale;
                for place in 1..points.len() {
                    if points[place].distance(points[place - 1]) < 0.01 * least {
                        points[place] =
                            points[place - 1] + Vec3::NEG_Y * least * if place == line.len() { 1.0 } else { 0.02 };
                    }
                }
                points
            }
        }
    }

    /// Its target pose in `frame`, which is in the same space as `bones`.
    pub fn shape(&self, rig: &Rig, bones: &[Affine3A], scale: f32, frame: Pose) -> Vec<Vec3> {
        self.animated(rig, bones, scale).into_iter().map(|point| frame.to_local(point)).collect()
    }
}

impl Swinging {
    /// Turns its bones, and all below them, along the chain. `place` is where the bones' space is in the world.
    pub fn drive(&self, rig: &Rig, bones: &mut [Affine3A], place: DVec3, scale: f32) {
        let Line::Bones(line) = &self.line else { return };
        for (number, &bone) in line.iter().enumerate() {
            let points = self.line.animated(rig, bones, scale);
            let [head, tail] = [number, number + 1].map(|point| (self.strands.position(0, point) - place).as_vec3());
            let turn = swing(points[number], points[number + 1], points[number] + tail - head);
            let mut is_below = vec![false; bones.len()];
            for other in bone..bones.len() {
                is_below[other] = other == bone || rig.bones[other].parent.is_some_and(|parent| is_below[parent]);
                if is_below[other] {
                    bones[other] = turn * bones[other];
                }
            }
        }
    }
}
