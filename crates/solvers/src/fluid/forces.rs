//! Surface tension, the scene's fields, the hand, and the spouts' hold.

use glam::{Vec3, Vec3A};

use super::{Emitter, Step, block::Block, kernel::REACH};
use crate::lanes::Lanes;

/// Pairs nearer than this push each other apart, and the rest pull.
const NEUTRAL_DISTANCE: f32 = 0.8;
/// The surface tension that a unit of that force gives, from the depth of a puddle.
const TENSION_PER_FORCE: f32 = 0.42;
/// The length of a spout's mouth, in spacings.
const MOUTH: f32 = 2.0;
/// How quickly a hand brings the liquid to its own speed, in 1/s.
const HAND_RATE: f32 = 14.0;
/// A hand's full pull, in units of gravity.
const HAND_PULL: f32 = 4.0;

/// In metres and seconds.
#[derive(Clone, Copy, Debug)]
pub struct Hand {
    pub position: Vec3A,
    pub velocity: Vec3A,
    pub radius: f32,
    /// From −1, which pushes the liquid away, through 0, which only stirs, to 1, which lifts a ball of it.
    pub pull: f32,
}

impl Block {
    pub fn feel_forces(&mut self, states: &[Lanes], step: &Step) {
        if step.tension > 0.0 {
            self.cohere(states, step.tension / TENSION_PER_FORCE);
        }
        let fields = step.world.fields;
        if !(fields.pushes.is_empty() && fields.breezes.is_empty() && fields.basins.is_empty()) {
            self.feel_fields(step);
        }
        if let Some(hand) = step.hand {
            self.feel_hand(hand, step);
        }
        self.spouted.clear();
        step.emitters.iter().for_each(|emitter| self.feel_spout(emitter, step));
    }

    /// What is in its mouth goes at its speed, which makes room for the next layer even under water.
    fn feel_spout(&mut self, emitter: &Emitter, step: &Step) {
        let Some(direction) = emitter.velocity.try_normalize() else {
            return;
        };
        let (middle, radius) = (
            emitter.position / step.spacing + direction * MOUTH / 2.0,
            emitter.radius / step.spacing,
        );
        for (number, row) in self.rows.iter_mut().enumerate() {
            let (squared, along) = (
                row.position.distance_squared(middle),
                (row.position - middle).dot(direction),
            );
            if along.abs() <= MOUTH / 2.0 && squared - along * along < radius * radius {
                row.motion = emitter.velocity * step.seconds / step.spacing;
                self.spouted.push((number, row.motion));
            }
        }
    }

    /// Pairwise forces after Tartakovsky and Meakin (2005), which keep momentum.
    fn cohere(&mut self, states: &[Lanes], strength: f32) {
        for row in &mut self.rows {
            let pull = |(other, _): (usize, f32)| {
                let offset = Vec3A::from_vec4(states[other].halves()[0]) - row.position;
                let distance = offset.length().max(1e-3);
                offset * ((distance - NEUTRAL_DISTANCE) * (REACH - distance) / distance)
            };
            row.motion += self.links.of(row).map(pull).sum::<Vec3A>() * strength;
        }
    }

    fn feel_fields(&mut self, step: &Step) {
        let (world, unit) = (step.world, step.spacing / step.seconds);
        for row in &mut self.rows {
            let place = world.origin + Vec3::from(row.position * step.spacing);
            let (lift, drag) = world.fields.immersed(place, step.spacing, step.density);
            row.motion += Vec3A::from(world.fields.push(place, world.time) + lift) * step.seconds / unit;
            row.motion /= 1.0 + drag * step.seconds;
            // The wind has as much of a particle as the liquid leaves bare. A wall's share is not yet in the density.
            let exposure = ((0.9 - row.density) * 3.0).min(1.0);
            if exposure > 0.0 && !world.fields.breezes.is_empty() {
                let wind = Vec3A::from(world.fields.wind(place, world.time)) / unit - row.motion;
                let grip = 0.5 * world.fields.air_density / step.density * wind.length() * exposure;
                row.motion += wind * grip / (1.0 + grip);
            }
        }
    }

    fn feel_hand(&mut self, hand: Hand, step: &Step) {
        let (centre, radius) = (hand.position / step.spacing, hand.radius / step.spacing);
        let motion = hand.velocity * step.seconds / step.spacing;
        for row in self
            .rows
            .iter_mut()
            .filter(|row| row.position.distance_squared(centre) < radius * radius)
        {
            let (inward, distance) = (centre - row.position).normalize_and_length();
            let (share, outward_share) = ((3.0 * (1.0 - distance / radius)).min(1.0), distance / radius);
            let pull = hand.pull * HAND_PULL * step.fall * if hand.pull > 0.0 { outward_share.sqrt() } else { 2.0 };
            let grip = HAND_RATE * step.seconds * share * (1.0 + hand.pull.min(0.0));
            row.motion += (inward * pull - step.gravity * hand.pull.max(0.0)) * share;
            row.motion = (row.motion + motion * grip) / (1.0 + grip);
        }
    }
}
