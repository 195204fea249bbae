//! Surface tension.
//!
//! Pairs of particles repel at short range and attract further out, which conserves momentum. The method is from
//! Tartakovsky and Meakin (2005), "Modeling of Surface Tension and Contact Angles with Smoothed Particle
//! Hydrodynamics", with a parabola in place of their cosine. Between two liquids the weaker force acts, so the
//! tension there is the difference of theirs, which is Antonoff's rule.

use glam::Vec3A;

use super::{block::Block, constants::StepConstants, forces::position_and_liquid, kernel::REACH};
use crate::lanes::Lanes;

/// Pairs nearer than this many spacings repel, and the rest attract.
pub const NEUTRAL_DISTANCE: f32 = 0.8;
/// The pairs' strength for a unit of surface tension, calibrated on the depth of puddles.
pub const FORCE_PER_TENSION: f32 = 2.4;

impl Block {
    pub fn apply_surface_tension(&mut self, states: &[Lanes], step: &StepConstants) {
        for index in 0..self.count {
            let position = Vec3A::from(self.positions.get(index));
            let tension = self.material(index, step).tension;
            let pull = |(other, _): (usize, f32)| {
                let (other, liquid) = position_and_liquid(&states[other]);
                let offset = other - position;
                let distance = offset.length().max(1e-3);
                let strength = tension.min(step.materials[liquid].tension);
                offset * (strength * (distance - NEUTRAL_DISTANCE) * (REACH - distance) / distance)
            };
            let force = self.neighbours.of(index).map(pull).sum::<Vec3A>() * FORCE_PER_TENSION;
            self.velocities.add(index, (force * self.inverse_masses[index]).into());
        }
    }
}
