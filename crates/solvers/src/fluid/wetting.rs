//! What a wall does to the liquid besides bearing its pressure: it drags it along, and draws it close.

use glam::Vec3;

use super::{
    block::Block,
    collisions::CLEARANCE,
    constants::{Material, StepConstants},
    walls::{BoundaryContact, MIRROR_RANGE, Wall},
};

/// Half of the skin friction coefficient of a turbulent boundary layer on a smooth plate, at a Reynolds number of 10⁵.
pub const SKIN_FRICTION: f32 = 0.0035;
/// The rate at which a wall slows a film, in √(g / spacing). A particle there stands for a film far thinner than
/// itself, which would otherwise skate away as beads.
pub const FILM_DRAG: f32 = 1.0;
/// A wall's pull on a particle half a spacing away, over the work of adhesion. It is calibrated on sessile drops.
pub const PULL_PER_ADHESION: f32 = 1.6;

impl BoundaryContact {
    /// The wall's viscous force for a unit of slip. The liquid sticks at the wall itself.
    #[inline]
    pub fn viscous_drag(&self, material: &Material) -> f32 {
        material.viscosity * self.gradient / self.distance.max(CLEARANCE)
    }

    /// The force for a unit of slip from turbulence, and from being a film.
    #[inline]
    pub fn friction(&self, slip_speed: f32, material: &Material, step: &StepConstants) -> f32 {
        let film = self.thinness * self.coverage * FILM_DRAG * step.gravity_scale.sqrt();
        (SKIN_FRICTION * slip_speed * self.gradient + film) / material.inverse_mass
    }

    /// The force that draws the particle to the wall. A film is not made to cling to a tank, whose sides may be unseen.
    #[inline]
    pub fn adhesion(&self, material: &Material) -> Vec3 {
        let nearness = ((MIRROR_RANGE - self.distance) / (MIRROR_RANGE - 0.5)).clamp(0.0, 1.0);
        let mut tension = material.tension * nearness;
        if !matches!(self.wall, Wall::Plane) {
            tension += material.film_tension * self.thinness;
        }
        // The work of adhesion, by the Young–Dupré equation.
        let work = tension * (1.0 + material.contact_cosine);
        -self.normal * (PULL_PER_ADHESION * work * self.coverage)
    }
}

impl Block {
    /// Adds the walls to the pressure's equations, and applies the forces of those that the liquid cannot move.
    pub fn apply_walls(&mut self, step: &StepConstants) {
        for contact in &self.contacts {
            let index = contact.particle as usize;
            self.neg_gradients.add(index, contact.normal * contact.gradient);
            self.flow.sources[index] += contact.normal.dot(contact.velocity) * contact.gradient;
            if !contact.wall.is_kinematic() {
                continue;
            }
            let material = self.material(index, step);
            let slip = (contact.velocity - self.velocities.get(index)).reject_from_normalized(contact.normal);
            let mut drag = contact.friction(slip.length(), material, step);
            if !step.is_viscosity_implicit {
                drag += contact.viscous_drag(material);
            }
            let force = slip * drag / (1.0 + drag * material.inverse_mass) + contact.adhesion(material);
            self.velocities.add(index, force * material.inverse_mass);
        }
    }
}
