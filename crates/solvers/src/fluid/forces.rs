//! The forces on the liquid from surface tension, force fields, the hand and the emitters.

use glam::{Vec3, Vec3A};

use super::{Emitter, StepConstants, block::Block, kernel::REACH};
use crate::lanes::Lanes;

/// Pairs nearer than this many spacings repel, and the rest attract.
const NEUTRAL_DISTANCE: f32 = 0.8;
/// The surface tension that a pair force of unit strength gives, calibrated by the depth of a puddle.
const TENSION_PER_FORCE: f32 = 0.42;
/// The length in spacings over which an emitter prescribes the velocity.
const NOZZLE_LENGTH: f32 = 2.0;
/// How quickly a hand brings the liquid to its own speed, in 1/s.
const HAND_RATE: f32 = 14.0;
/// A hand's full pull, in units of gravity.
const HAND_PULL: f32 = 4.0;

/// A sphere that stirs, pushes or lifts the liquid. In metres and seconds.
#[derive(Clone, Copy, Debug)]
pub struct Hand {
    pub position: Vec3A,
    pub velocity: Vec3A,
    pub radius: f32,
    /// From −1, which pushes the liquid away, through 0, which only stirs, to 1, which lifts a ball of it.
    pub pull: f32,
}

impl Block {
    pub fn apply_forces(&mut self, states: &[Lanes], step: &StepConstants) {
        if step.tension > 0.0 {
            self.apply_surface_tension(states, step.tension / TENSION_PER_FORCE);
        }
        let fields = step.world.fields;
        if !(fields.accelerations.is_empty() && fields.winds.is_empty() && fields.pools.is_empty()) {
            self.apply_fields(step);
        }
        if let Some(hand) = step.hand {
            self.apply_hand(hand, step);
        }
        self.in_emitters.clear();
        for emitter in step.emitters {
            self.apply_emitter(emitter, step);
        }
    }

    /// Gives the particles in the nozzle the emitter's velocity, which makes room for the next layer even under water.
    fn apply_emitter(&mut self, emitter: &Emitter, step: &StepConstants) {
        let Some(direction) = emitter.velocity.try_normalize() else {
            return;
        };
        let middle = emitter.position / step.spacing + direction * NOZZLE_LENGTH / 2.0;
        let radius = emitter.radius / step.spacing;
        for (index, particle) in self.particles.iter_mut().enumerate() {
            let squared = particle.position.distance_squared(middle);
            let along = (particle.position - middle).dot(direction);
            if along.abs() <= NOZZLE_LENGTH / 2.0 && squared - along * along < radius * radius {
                particle.velocity = emitter.velocity * step.seconds / step.spacing;
                self.in_emitters.push((index, particle.velocity));
            }
        }
    }

    /// Pair forces that repel at short range and attract further out, and conserve momentum. The method is from
    /// Tartakovsky and Meakin (2005), "Modeling of Surface Tension and Contact Angles with Smoothed Particle
    /// Hydrodynamics", with a parabola in place of their cosine.
    fn apply_surface_tension(&mut self, states: &[Lanes], strength: f32) {
        for particle in &mut self.particles {
            let pull = |(other, _): (usize, f32)| {
                let offset = Vec3A::from_vec4(states[other].halves()[0]) - particle.position;
                let distance = offset.length().max(1e-3);
                offset * ((distance - NEUTRAL_DISTANCE) * (REACH - distance) / distance)
            };
            particle.velocity += self.neighbours.of(particle).map(pull).sum::<Vec3A>() * strength;
        }
    }

    fn apply_fields(&mut self, step: &StepConstants) {
        let world = step.world;
        let unit = step.spacing / step.seconds;
        for particle in &mut self.particles {
            let position = world.origin + Vec3::from(particle.position * step.spacing);
            let (lift, drag) = world.fields.immersed(position, step.spacing, step.density);
            particle.velocity +=
                Vec3A::from(world.fields.acceleration(position, world.time) + lift) * step.seconds / unit;
            particle.velocity /= 1.0 + drag * step.seconds;
            // Wind acts on a particle as far as it lacks neighbours. The density does not yet include the walls.
            let exposure = ((0.9 - particle.density) * 3.0).min(1.0);
            if exposure > 0.0 && !world.fields.winds.is_empty() {
                let wind = Vec3A::from(world.fields.wind(position, world.time)) / unit - particle.velocity;
                let drag_factor = 0.5 * world.fields.air_density / step.density * wind.length() * exposure;
                particle.velocity += wind * drag_factor / (1.0 + drag_factor);
            }
        }
    }

    fn apply_hand(&mut self, hand: Hand, step: &StepConstants) {
        let centre = hand.position / step.spacing;
        let radius = hand.radius / step.spacing;
        let velocity = hand.velocity * step.seconds / step.spacing;
        for particle in self
            .particles
            .iter_mut()
            .filter(|particle| particle.position.distance_squared(centre) < radius * radius)
        {
            let (inward, distance) = (centre - particle.position).normalize_and_length();
            let relative_distance = distance / radius;
            let falloff = (3.0 * (1.0 - relative_distance)).min(1.0);
            let profile = if hand.pull > 0.0 { relative_distance.sqrt() } else { 2.0 };
            let pull = hand.pull * HAND_PULL * step.gravity_scale * profile;
            let drag_factor = HAND_RATE * step.seconds * falloff * (1.0 + hand.pull.min(0.0));
            particle.velocity += (inward * pull - step.gravity * hand.pull.max(0.0)) * falloff;
            particle.velocity = (particle.velocity + velocity * drag_factor) / (1.0 + drag_factor);
        }
    }
}
