//! The chains on a character: the mannequin's ponytail, and the lines of bones that the scene names.

use bevy::math::{Affine3A, DVec3, Vec3};

use super::{Character, springs::swing};
use crate::{
    kinds::chain::{Dynamics, Strands, arc},
    library::Rig,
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

#[derive(Clone)]
pub struct Swinging {
    pub line: Line,
    /// The bone that it hangs from. With none, the character as a whole.
    pub parent: Option<usize>,
    pub strands: Strands,
    /// Working memory: for each of its points, and for each bone.
    pub places: Vec<Vec3>,
    pub is_below: Vec<bool>,
}

pub struct ChainSpec {
    pub line: Line,
    pub dynamics: Dynamics,
    /// The factor on its radius.
    pub scale: f64,
}

/// The chains that the settings ask for.
pub fn chain_specs(settings: &Character, rig: &Rig) -> Vec<ChainSpec> {
    let hair = settings.hair.iter().filter(|_| settings.model.is_none());
    let hair = hair.map(|hair| ChainSpec {
        line: Line::Ponytail {
            length: hair.length as f32,
            segments: hair.segments,
        },
        dynamics: hair.dynamics.clone(),
        scale: settings.scale,
    });
    let bones = settings.chains.iter().filter_map(|(_, chain)| {
        Some(ChainSpec {
            line: Line::Bones(rig.line(&chain.root, chain.tip.as_deref()).ok()?),
            dynamics: chain.dynamics.clone(),
            scale: 1.0,
        })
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

    /// Whether a chain keeps its points when it changes from this line to `other`.
    pub fn is_like(&self, other: &Self) -> bool {
        matches!((self, other), (Self::Ponytail { segments: a, .. }, Self::Ponytail { segments: b, .. }) if a == b)
            || self == other
    }

    /// Its points with the bones at these transforms.
    pub fn animated(&self, rig: &Rig, bones: &[Affine3A], scale: f32, points: &mut Vec<Vec3>) {
        points.clear();
        match self {
            &Self::Ponytail { length, segments } => {
                let head = bones[self.parent(rig).unwrap_or(0)];
                points.extend(
                    arc(TIE, TIE_DIRECTION, Vec3::NEG_X, CURL, length, segments)
                        .map(|point| head.transform_point3(point)),
                );
            }
            Self::Bones(line) => {
                points.extend(line.iter().map(|&bone| Vec3::from(bones[bone].translation)));
                let last = line[line.len() - 1];
                let rest = rig.bones[last].rest;
                let onward = bones[last].transform_vector3(rest.rotation.inverse() * rest.translation);
                let tail = rig
                    .first_child(last)
                    .map_or(points[line.len() - 1] + onward, |child| bones[child].translation.into());
                points.push(tail);
                // Bones that share a place still need a segment between them.
                let tail_length = LONE_TAIL * (rig.bounds.1.y - rig.bounds.0.y).max(1e-3) * scale;
                for place in 1..points.len() {
                    if points[place].distance(points[place - 1]) < 0.01 * tail_length {
                        points[place] = points[place - 1]
                            + Vec3::NEG_Y * tail_length * if place == line.len() { 1.0 } else { 0.02 };
                    }
                }
            }
        }
    }
}

impl Swinging {
    /// Turns its bones, and all below them, along the chain. `place` is where the bones' space is in the world.
    pub fn drive(&mut self, rig: &Rig, bones: &mut [Affine3A], place: DVec3, scale: f32) {
        let Line::Bones(line) = &self.line else { return };
        for (number, &bone) in line.iter().enumerate() {
            let points = &mut self.places;
            let is_below = &mut self.is_below;
            self.line.animated(rig, bones, scale, points);
            let [head, tail] = [number, number + 1].map(|point| (self.strands.position(0, point) - place).as_vec3());
            let turn = swing(points[number], points[number + 1], points[number] + tail - head);
            is_below.clear();
            is_below.resize(bones.len(), false);
            for other in bone..bones.len() {
                is_below[other] = other == bone || rig.bones[other].parent.is_some_and(|parent| is_below[parent]);
                if is_below[other] {
                    bones[other] = turn * bones[other];
                }
            }
        }
    }
}
