//! What holds a body: pins that are driven or attached to free bodies, and the hand.

use glam::{Vec3, Vec3A};

use super::Deformable;

/// A grab is a spring that would give the whole body's mass this angular frequency, in rad/s.
const HAND_RATE: f32 = 30.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pin {
    pub point: u32,
    pub hold: Hold,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hold {
    /// A kinematic position, at the start and at the end of this tick.
    Driven(Vec3A, Vec3A),
    /// The id of a free body, and a point in its frame. The pin pulls on that body.
    Body(u64, Vec3),
}

impl Deformable {
    pub fn set_pins(&mut self, pins: impl Iterator<Item = Pin>) {
        self.pins.clear();
        self.pins.extend(pins);
    }

    /// The mean velocity of the driven pins over a tick of `seconds`, if there are any.
    pub(super) fn mean_pin_velocity(&self, seconds: f32) -> Option<Vec3A> {
        let mut total = Vec3A::ZERO;
        let mut count = 0.0;
        for pin in &self.pins {
            if let Hold::Driven(from, to) = pin.hold {
                total += to - from;
                count += 1.0;
            }
        }
        (count > 0.0).then(|| total / count / seconds)
    }

    pub(super) fn pin_speed(&self) -> f32 {
        self.pin_velocity.map_or(0.0, Vec3A::length)
    }

    pub(super) fn follow_hand(&mut self, dt: f32) {
        let Some((point, goal)) = self.hand.filter(|hand| hand.0 < self.points.positions.len()) else {
            self.hand_anchor = None;
            return;
        };
        let position = &mut self.points.positions[point];
        let hand_anchor = self.hand_anchor.get_or_insert(*position);
        *hand_anchor = hand_anchor.lerp(goal, (HAND_RATE * dt).min(1.0));
        let stiffness =
            self.points.masses.iter().sum::<f32>() * (HAND_RATE * dt).powi(2) * self.points.inverse_masses[point];
        *position = position.lerp(*hand_anchor, stiffness / (1.0 + stiffness));
    }
}
