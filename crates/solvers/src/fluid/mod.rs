//! An incompressible liquid, by smoothed particle hydrodynamics (SPH).
//!
//! Inside the solver, lengths are in particle spacings and a particle of the lightest liquid has a mass of 1. The
//! density is the number of particles in a cubic spacing, which is 1 at rest. A substep sorts the particles, lists their
//! neighbours, applies forces and viscosity, solves for pressure, and moves them. The modules for those stages cite their
//! methods.

mod block;
mod cells;
mod collisions;
mod columns;
mod constants;
mod coupling;
mod dye;
mod emitter;
mod forces;
#[cfg(feature = "gpu")]
pub mod gpu;
mod kernel;
mod membrane;
mod mirror;
mod neighbours;
mod pressure;
mod probes;
mod rate;
mod recoil;
mod search;
mod sources;
mod step;
mod tension;
#[cfg(test)]
mod tests;
mod viscosity;
mod walls;
mod wetting;

pub use dye::Dye;
pub use emitter::{Emitter, Mouth};
pub use forces::Hand;
use glam::{DVec3, DVec4, Vec3, Vec3A};
pub use membrane::Membrane;
pub use probes::Probes;
pub use sources::{Removed, Room};
pub use step::step;

use crate::scratch::Scratch;

/// How far from the origin a particle may be, in spacings. Further out, single precision would spoil the pressure.
pub const RANGE: f32 = 2560.0;
/// 2³² over the golden ratio. Its multiples spread any share of the particles evenly among their serial numbers.
pub const GOLDEN_MULTIPLIER: u32 = 0x9e37_79b9;
/// Gravity counts as at least this, in m/s², wherever it only sets a scale.
const MIN_GRAVITY: f32 = 1.0;

/// A liquid's density in kg/m³, dynamic viscosity in Pa·s, surface tension in N/m, and contact angle in radians.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Liquid {
    pub density: f32,
    pub viscosity: f32,
    pub surface_tension: f32,
    pub contact_angle: f32,
}

/// In spacings and seconds.
#[derive(Clone, Copy, Default)]
pub struct Particle {
    pub position: Vec3A,
    pub velocity: Vec3A,
    /// Σ g (vⱼ − vᵢ) over its neighbours: how its velocity differs from theirs.
    roughness: Vec3,
    /// The pressure divided by the rest density.
    pub pressure: f32,
    pub density: f32,
    /// From 0 to 1: how much air it has entrained.
    pub foam: f32,
    /// Its rank by age in its own liquid, with 0 for the oldest. Unlike its index, this is not changed by the sort.
    pub rank: u32,
    /// The index of its liquid among those that are being stepped together.
    liquid: u32,
}

/// Statistics of the last tick.
#[derive(Clone, Copy, Debug, Default)]
pub struct Report {
    pub substeps: u32,
    /// The number of pressure iterations, over all substeps.
    pub sweeps: u32,
    /// The mean compression of the particles, in the substep where that was largest.
    pub compression: f32,
    /// How often a particle had more neighbours than a GPU lists.
    pub dropped_links: u32,
}

/// Sums over all of a liquid's particles, in spacings and seconds.
#[derive(Clone, Copy, Debug)]
pub struct Summary {
    pub count: usize,
    pub bounds: (Vec3A, Vec3A),
    pub max_speed: f32,
    pub positions: DVec3,
    pub velocities: DVec3,
    pub squared_speeds: f64,
}

/// One liquid, with its sources and sinks. [`step`] moves it, together with any that it meets.
#[derive(Clone, Default)]
pub struct Fluid {
    /// The distance between particles at rest, in metres.
    spacing: f32,
    pub liquid: Liquid,
    /// Their order changes with each substep. While it is on a GPU, these are only a sample.
    pub particles: Vec<Particle>,
    /// Each particle's serial number, indexed by rank.
    pub births: Vec<u64>,
    born: u64,
    /// Each particle's dye, indexed by rank. It is empty until one has any.
    pub dyes: Vec<Dye>,
    /// The dye's diffusivity, in m²/s.
    pub mixing: f32,
    /// For the energy balance: the sum over all added particles, less that over all removed ones, of the position in
    /// metres (xyz) and half the squared speed (w).
    pub turnover: DVec4,
    pub removed: Removed,
    pub emitters: Vec<Emitter>,
    /// The lower and upper corners of boxes that remove particles, in metres.
    pub drains: Vec<(Vec3A, Vec3A)>,
    pub budget: usize,
    /// The most particles that its tank holds, of all liquids together.
    pub capacity: usize,
    pub hand: Option<Hand>,
    pub report: Report,
    /// The substeps a second that the flow and the pressure of the last substep call for.
    cfl_rate: Option<f32>,
    work: Scratch<step::Workspace>,
    /// The least share of the particles that a sample holds. It picks them by `GOLDEN_MULTIPLIER`.
    pub sampled_share: f64,
    #[cfg(feature = "gpu")]
    resident: Option<gpu::Resident>,
    #[cfg(feature = "gpu")]
    gpu_memory: Scratch<gpu::Memory>,
}

impl Fluid {
    pub fn new(spacing: f32, liquid: Liquid, budget: usize) -> Self {
        Self {
            spacing,
            liquid,
            budget,
            capacity: usize::MAX,
            ..Self::default()
        }
    }

    pub fn spacing(&self) -> f32 {
        self.spacing
    }

    /// The mass of one particle, in kg.
    pub fn mass(&self) -> f32 {
        self.liquid.density * self.spacing.powi(3)
    }

    /// The number of its particles.
    pub fn count(&self) -> usize {
        #[cfg(feature = "gpu")]
        if let Some(resident) = &self.resident {
            return resident.portion.summary.count - resident.sample.len() + self.births.len();
        }
        self.births.len()
    }

    /// While it is on a GPU: a hash of all its particles, and the bytes that they take there.
    pub fn footprint_on_gpu(&self) -> Option<(u32, usize)> {
        #[cfg(feature = "gpu")]
        if let Some(resident) = &self.resident {
            return Some((resident.checksum, resident.portion.bytes()));
        }
        None
    }

    pub fn summary(&self) -> Summary {
        #[cfg(feature = "gpu")]
        if let Some(portion) = self.portion() {
            return portion.summary;
        }
        let mut summary = Summary {
            count: self.particles.len(),
            bounds: (Vec3A::MAX, Vec3A::MIN),
            max_speed: 0.0,
            positions: DVec3::ZERO,
            velocities: DVec3::ZERO,
            squared_speeds: 0.0,
        };
        let mut fastest = 0.0f32;
        for &Particle { position, velocity, .. } in &self.particles {
            summary.bounds = (summary.bounds.0.min(position), summary.bounds.1.max(position));
            summary.positions += position.as_dvec3();
            summary.velocities += velocity.as_dvec3();
            summary.squared_speeds += f64::from(velocity.length_squared());
            fastest = fastest.max(velocity.length_squared());
        }
        summary.max_speed = fastest.sqrt();
        summary
    }

    /// The corners of the box round the particles and emitters in metres, and the highest speed in m/s.
    pub fn extent(&self) -> (Vec3A, Vec3A, f32) {
        let summary = self.summary();
        let own = [summary.bounds.0, summary.bounds.1].map(|corner| corner * self.spacing);
        let own = own.into_iter().filter(|_| summary.count > 0);
        let (low, high) = cells::bounds(own.chain(self.emitters.iter().flat_map(Emitter::corners)));
        let speeds = self.emitters.iter().map(|emitter| emitter.velocity.length());
        (low, high, speeds.fold(summary.max_speed * self.spacing, f32::max))
    }

    /// In m/s.
    pub fn mean_velocity(&self) -> Vec3A {
        let summary = self.summary();
        summary.velocities.as_vec3a() * self.spacing / summary.count.max(1) as f32
    }

    /// Adds to each velocity what `kick` returns for its position, in metres and seconds.
    pub fn kick(&mut self, kick: impl Fn(Vec3A) -> Vec3A) {
        for particle in &mut self.particles {
            particle.velocity += kick(particle.position * self.spacing) / self.spacing;
        }
        self.cfl_rate = None;
    }

    /// Adds `offset`, in metres, to the particles' positions, for when the caller moves its origin.
    pub fn translate(&mut self, offset: Vec3A) {
        for particle in &mut self.particles {
            particle.position += offset / self.spacing;
        }
        self.turnover += offset.extend(0.0).as_dvec4() * self.particles.len() as f64;
    }
}

/// The box round several liquids in metres, and their highest speed in m/s.
pub fn extent(fluids: &[Fluid]) -> (Vec3A, Vec3A, f32) {
    let nothing = (Vec3A::MAX, Vec3A::MIN, 0.0f32);
    let extents = fluids.iter().map(Fluid::extent);
    extents.fold(nothing, |all, next| {
        (all.0.min(next.0), all.1.max(next.1), all.2.max(next.2))
    })
}
