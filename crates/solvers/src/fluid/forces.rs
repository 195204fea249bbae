//! The forces on the liquid from other liquids, force fields, the hand and the emitters.

use glam::{Vec3, Vec3A};

use super::{Emitter, block::Block, constants::StepConstants};
use crate::lanes::Lanes;

/// How hard unlike liquids push each other away, in the weight of a particle of the lightest. Without it they would
/// stay mixed particle by particle.
pub const REPULSION: f32 = 0.5;
/// How hard a light particle under a heavy one is helped past it, in the same unit. Particles under pressure resist a
/// small shear, so a thin layer of oil would otherwise stay on the bottom.
pub const DROP_BUOYANCY: f32 = 1.0;
/// The relative difference in density from which that help is at its full strength.
pub const FULL_CONTRAST: f32 = 0.05;
/// How quickly a hand brings the liquid to its own speed, in 1/s.
pub const HAND_RATE: f32 = 14.0;
/// A hand's full pull, in units of gravity.
pub const HAND_PULL: f32 = 4.0;

/// A sphere that stirs, pushes or lifts the liquid. In metres and seconds.
#[derive(Clone, Copy, Debug)]
pub struct Hand {
    pub position: Vec3A,
    pub velocity: Vec3A,
    pub radius: f32,
    /// From −1, which pushes the liquid away, through 0, which only stirs, to 1, which lifts a ball of it.
    pub pull: f32,
}

/// A particle's position, and the index of its liquid.
#[inline]
pub fn position_and_liquid(state: &Lanes) -> (Vec3A, usize) {
    (Vec3A::from_vec4(state.halves()[0]), state.0[7] as u32 as usize)
}

impl Block {
    pub fn apply_forces(&mut self, states: &[Lanes], step: &StepConstants) {
        if step.materials.iter().any(|material| material.tension > 0.0) {
            self.apply_surface_tension(states, step);
        }
        if step.materials.len() > 1 {
            self.part_liquids(states, step);
        }
        let fields = step.world.fields;
        if !(fields.accelerations.is_empty() && fields.winds.is_empty() && fields.pools.is_empty()) {
            self.apply_fields(step);
        }
        self.in_emitters.clear();
        for fluid in step.fluids {
            if let Some(hand) = fluid.hand {
                self.apply_hand(hand, step);
            }
            for emitter in &fluid.emitters {
                self.apply_emitter(emitter, step);
            }
        }
    }

    /// Gives the particles in the nozzle the emitter's velocity, which makes room for the next layer even under water.
    fn apply_emitter(&mut self, emitter: &Emitter, step: &StepConstants) {
        let Some(nozzle) = emitter.nozzle(step.spacing) else {
            return;
        };
        for index in 0..self.count {
            if let Some(velocity) = nozzle.velocity_at(self.positions.get(index)) {
                self.velocities.set(index, velocity * step.seconds);
                self.in_emitters.push((index, velocity * step.seconds));
            }
        }
    }

    /// Pushes unlike liquids apart, and notes for the pressure solve how light each particle's lightest neighbour is.
    fn part_liquids(&mut self, states: &[Lanes], step: &StepConstants) {
        let gravity = Vec3A::from(step.gravity);
        for index in 0..self.count {
            let (position, own) = position_and_liquid(&states[self.first + index]);
            let mut push = Vec3A::ZERO;
            for (other, weight) in self.neighbours.of(index) {
                let (other, liquid) = position_and_liquid(&states[other]);
                if liquid != own {
                    let theirs = step.materials[liquid].inverse_mass;
                    let ours = self.inverse_masses[index];
                    let lightness = ((ours - theirs) / (FULL_CONTRAST * ours.max(theirs))).clamp(-1.0, 1.0);
                    let is_upside_down = (position - other).dot(gravity) * lightness > 0.0;
                    let buoyancy = if is_upside_down {
                        -gravity * (DROP_BUOYANCY * lightness)
                    } else {
                        Vec3A::ZERO
                    };
                    push += ((position - other) * REPULSION * step.gravity_scale + buoyancy) * weight;
                    self.flow.step_sizes[index] = self.flow.step_sizes[index].max(theirs);
                }
            }
            self.velocities
                .add(index, Vec3::from(push) * self.inverse_masses[index]);
        }
    }

    fn apply_fields(&mut self, step: &StepConstants) {
        let world = step.world;
        let unit = step.spacing / step.seconds;
        for index in 0..self.count {
            let density = self.material(index, step).density;
            let position = world.origin + self.positions.get(index) * step.spacing;
            let (lift, drag) = world.fields.immersed(position, step.spacing, density);
            let acceleration = world.fields.acceleration(position, world.time) + lift;
            let mut velocity = self.velocities.get(index) + acceleration * step.seconds / unit;
            velocity /= 1.0 + drag * step.seconds;
            // Wind acts on a particle as far as it lacks neighbours.
            let exposure = ((1.0 - self.densities[index]) * 3.0).max(self.neg_gradients.get(index).length() - 0.3);
            if exposure > 0.05 && !world.fields.winds.is_empty() {
                let wind = world.fields.wind(position, world.time) / unit - velocity;
                let drag_factor = 0.5 * world.fields.air_density / density * wind.length() * exposure.min(1.0);
                velocity += wind * drag_factor / (1.0 + drag_factor);
            }
            self.velocities.set(index, velocity);
        }
    }

    fn apply_hand(&mut self, hand: Hand, step: &StepConstants) {
        let centre = Vec3::from(hand.position) / step.spacing;
        let radius = hand.radius / step.spacing;
        let hand_velocity = Vec3::from(hand.velocity) * step.seconds / step.spacing;
        for index in 0..self.count {
            let (inward, distance) = (centre - self.positions.get(index)).normalize_and_length();
            if distance >= radius {
                continue;
            }
            let relative_distance = distance / radius;
            let falloff = (3.0 * (1.0 - relative_distance)).min(1.0);
            let profile = if hand.pull > 0.0 { relative_distance.sqrt() } else { 2.0 };
            let pull = hand.pull * HAND_PULL * step.gravity_scale * profile;
            let drag_factor = HAND_RATE * step.seconds * falloff * (1.0 + hand.pull.min(0.0));
            let velocity = self.velocities.get(index) + (inward * pull - step.gravity * hand.pull.max(0.0)) * falloff;
            self.velocities
                .set(index, (velocity + hand_velocity * drag_factor) / (1.0 + drag_factor));
        }
    }
}
