//! A liquid's force and added mass on a body's points, smoothed over a few ticks.

use glam::Vec3A;

use super::Deformable;

/// The fraction of a change in a liquid's force that is taken up in one tick.
const FLUID_FORCE_SMOOTHING: f32 = 0.5;
/// The fraction of a fall in added mass that is taken up in one tick. A rise is taken up at once.
const ADDED_MASS_DECAY: f32 = 0.15;

/// What a liquid does to one point.
#[derive(Clone, Copy, Default)]
pub struct FluidLoad {
    pub force: Vec3A,
    /// The mass of the liquid that moves with the point.
    pub added_mass: f32,
}

impl Deformable {
    /// Adds a liquid's force on each point, and the mass that moves with the point, for the next tick.
    pub fn add_fluid_loads(&mut self, loads: impl Iterator<Item = (Vec3A, f32)>) {
        self.fluid_loads.resize(self.points.positions.len(), Default::default());
        for (sum, (force, added_mass)) in self.fluid_loads.iter_mut().zip(loads) {
            sum.force += force;
            sum.added_mass += added_mass;
        }
    }

    pub(super) fn smooth_fluid_loads(&mut self) {
        let is_negligible = |(load, mass): (&FluidLoad, &f32)| load.added_mass < 1e-3 * mass;
        if self.fluid_loads.is_empty()
            && self
                .smoothed_fluid_loads
                .iter()
                .zip(&self.points.masses)
                .all(is_negligible)
        {
            self.smoothed_fluid_loads.clear();
            return;
        }
        for values in [&mut self.fluid_loads, &mut self.smoothed_fluid_loads] {
            values.resize(self.points.positions.len(), Default::default());
        }
        for (smoothed, load) in self.smoothed_fluid_loads.iter_mut().zip(self.fluid_loads.drain(..)) {
            let decayed_mass = smoothed.added_mass + (load.added_mass - smoothed.added_mass) * ADDED_MASS_DECAY;
            let added_mass = load.added_mass.max(decayed_mass);
            // Tiny values are flushed to zero, since arithmetic on subnormal numbers is slow.
            *smoothed = if added_mass > 1e-12 {
                let force = smoothed.force.lerp(load.force, FLUID_FORCE_SMOOTHING);
                let force = force.map(|part| part * f32::from(part.abs() > 1e-20));
                FluidLoad { force, added_mass }
            } else {
                FluidLoad::default()
            };
        }
    }
}
