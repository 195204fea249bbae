//! What a liquid does to a body's points: a force and an added mass, which are smoothed over a few ticks, and a recoil.

use glam::Vec3A;

use super::{Deformable, points::Points};
use crate::rigid_modes::RigidModes;

/// The fraction of a change in a liquid's force that is taken up in one tick.
const FLUID_FORCE_SMOOTHING: f32 = 0.5;
/// The fraction of a fall in added mass that is taken up in one tick. A rise is taken up at once. The mass must outlast
/// the force, or a point that leaves the liquid would be flung.
const ADDED_MASS_DECAY: f32 = 0.15;

/// What a liquid does to one point.
#[derive(Clone, Copy, Default)]
pub struct FluidLoad {
    pub force: Vec3A,
    /// The mass of the liquid that moves with the point.
    pub added_mass: f32,
    /// The part of `added_mass` that is new in this tick.
    joining_mass: f32,
}

/// How liquids have moved a body beyond where its own step took it. It catches up in the next tick, by a velocity and
/// not a leap, so that it meets whatever is in the way.
#[derive(Clone, Default)]
pub struct FluidRecoil {
    /// The caller's number for the liquid that last wetted it.
    pub liquid: Option<u64>,
    /// That liquid's mean velocity.
    pub flow: Vec3A,
    /// The rate in 1/s at which that liquid damps changes of shape.
    pub damping_rate: f32,
    /// How far each point has been moved in this tick.
    offsets: Vec<Vec3A>,
    /// The velocity at which each point is catching up with the last tick's offset.
    catch_up: Vec<Vec3A>,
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

    /// Adds how far a liquid has moved each point in this tick, and the velocity that it has given it.
    pub fn add_fluid_recoil(&mut self, recoils: impl Iterator<Item = (Vec3A, Vec3A)>) {
        let offsets = &mut self.fluid_recoil.offsets;
        offsets.resize(self.points.positions.len(), Vec3A::ZERO);
        for ((sum, velocity), (offset, kick)) in offsets.iter_mut().zip(&mut self.points.velocities).zip(recoils) {
            *sum += offset;
            *velocity += kick;
        }
    }

    /// The liquids' force on each point in this tick's step. There are none if it is dry.
    pub fn fluid_forces(&self) -> impl Iterator<Item = Vec3A> {
        self.smoothed_fluid_loads.iter().map(|load| load.force)
    }

    /// How far from each point the liquids had left it at the start of this tick. There are none if it is dry.
    pub fn fluid_offsets(&self, seconds: f32) -> impl Iterator<Item = Vec3A> {
        self.fluid_recoil.catch_up.iter().map(move |rate| rate * seconds)
    }

    pub(super) fn take_up_fluid_loads(&mut self, seconds: f32) {
        let FluidRecoil { offsets, catch_up, .. } = &mut self.fluid_recoil;
        for (velocity, rate) in self.points.velocities.iter_mut().zip(catch_up.drain(..)) {
            *velocity -= rate;
        }
        catch_up.extend(offsets.drain(..).map(|offset| offset / seconds));
        let added_before = self.added_mass();
        self.smooth_fluid_loads();
        self.update_masses();
        if !self.smoothed_fluid_loads.is_empty() && !self.is_hanging_sheet() {
            self.damp_wet_points(seconds);
            self.join_added_mass(added_before);
        }
        for (velocity, rate) in self.points.velocities.iter_mut().zip(&self.fluid_recoil.catch_up) {
            *velocity += rate;
        }
    }

    /// Whether it is an open sheet with driven pins. That has no rigid motion to speak of, and slides through a liquid
    /// edgewise, so it takes a liquid's force and mass alone.
    pub fn is_hanging_sheet(&self) -> bool {
        self.hull().is_none() && self.pin_velocity.is_some()
    }

    fn added_mass(&self) -> f32 {
        self.smoothed_fluid_loads.iter().map(|load| load.added_mass).sum()
    }

    /// Slows the changes of shape where the body is wet, and keeps its momentum. The liquid answers them a tick late,
    /// which would feed them. So would mass that joined a point at the point's own speed.
    fn damp_wet_points(&mut self, seconds: f32) {
        let Points {
            positions,
            velocities,
            inverse_masses,
            ..
        } = &mut self.points;
        let modes = RigidModes::new(positions, inverse_masses);
        let rigid = modes.fit(positions, velocities, inverse_masses);
        let fraction = 1.0 - (-self.fluid_recoil.damping_rate * seconds).exp();
        let impulse = |point: usize, velocity: Vec3A| {
            let load = self.smoothed_fluid_loads[point];
            let mass = fraction * load.added_mass + (1.0 - fraction) * load.joining_mass;
            (rigid.at(positions[point] - modes.centre) - velocity) * mass
        };
        let impulses = (velocities.iter().enumerate()).map(|(point, &velocity)| impulse(point, velocity));
        let net = modes.response_to(positions, impulses);
        for (point, velocity) in velocities.iter_mut().enumerate() {
            *velocity += impulse(point, *velocity) * inverse_masses[point] - net.at(positions[point] - modes.centre);
        }
    }

    /// Mass that is added moves with the liquid until then. To give it the body's speed would add energy.
    fn join_added_mass(&mut self, before: f32) {
        let added = self.added_mass();
        let mass: f32 = self.points.masses.iter().sum();
        let fraction = (added - before).max(0.0) / (mass + added);
        for velocity in &mut self.points.velocities {
            *velocity = velocity.lerp(self.fluid_recoil.flow, fraction);
        }
    }

    fn smooth_fluid_loads(&mut self) {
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
                let joining_mass = (added_mass - smoothed.added_mass).max(0.0);
                FluidLoad {
                    force,
                    added_mass,
                    joining_mass,
                }
            } else {
                FluidLoad::default()
            };
        }
    }
}
