//! What is done to objects between ticks, and what happens to them in one.

use bevy::{
    ecs::prelude::*,
    math::{DVec3, Vec3},
    prelude::{Deref, DerefMut},
};

pub use kinetarium_solvers::field::Blast;

use super::ObjectId;
use crate::rigid::BodyKey;

/// What was set off since the last tick. Each solver applies it as it starts the next.
#[derive(Resource, Clone, Default)]
pub struct PendingEvents {
    pub blasts: Vec<Blast>,
    /// The apex of each wedge that cuts cloth, and a point on each of its rays.
    pub cuts: Vec<[DVec3; 3]>,
}

pub(super) fn clear_pending(mut pending: ResMut<PendingEvents>) {
    pending.blasts.clear();
    pending.cuts.clear();
}

/// What the pointer holds.
#[derive(Resource, Clone, Default)]
pub struct Hand(pub Option<Grip>);

impl Hand {
    /// Its grip, if that is on this object.
    pub fn on(&self, object: ObjectId) -> Option<Grip> {
        self.0.filter(|grip| grip.holds.0 == object)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Grip {
    pub holds: BodyKey,
    /// Where it holds the point, in the point's own frame.
    pub offset: Vec3,
    pub position: Vec3,
    /// From −1 to 1: how it pushes or pulls a liquid.
    pub liquid_pull: f32,
}

impl Grip {
    /// The index of the point that it holds.
    pub fn index(&self) -> usize {
        self.holds.1 as usize
    }

    /// How quickly what is held follows, in rad/s.
    const RATE: f32 = 22.0;

    /// The acceleration that brings something held to the hand: a critically damped spring, stepped implicitly.
    pub fn pull(&self, position: Vec3, velocity: Vec3, step: f32) -> Vec3 {
        let rate = Self::RATE;
        ((self.position - position - velocity * step) * rate * rate - velocity * 2.0 * rate)
            / (1.0 + rate * step).powi(2)
    }
}

/// What happened in the latest tick.
#[derive(Resource, Clone, Default, Deref, DerefMut)]
pub struct TickEvents(Vec<TickEvent>);

#[derive(Clone, Copy, Debug)]
pub struct TickEvent {
    pub kind: TickEventKind,
    /// The objects that took part. One that was alone stands twice.
    pub objects: [ObjectId; 2],
    pub position: Vec3,
    /// A unit vector: out of what was hit, or along the way.
    pub direction: Vec3,
    pub speed: f32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TickEventKind {
    Impact,
    BobAtBottom,
    /// A body of this radius enters the basin of this index.
    Splash {
        basin: usize,
        radius: f32,
    },
}

/// What the user should be told about an object. The host takes them out.
#[derive(Resource, Clone, Default, Deref, DerefMut)]
pub struct Notices(Vec<(ObjectId, String)>);
