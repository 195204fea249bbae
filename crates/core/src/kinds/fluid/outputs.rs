//! What a liquid reports: its points, what drawing needs, its energy and its figures.

use bevy::math::Vec4;
#[cfg(feature = "gpu")]
use kinetarium_solvers::fluid::gpu::Portion;
use kinetarium_solvers::fluid::{Dye, GOLDEN_MULTIPLIER};

use super::{Fluid, FluidState, Quantity, TankPose};
use crate::prelude::*;

/// What it takes to draw a liquid, besides its points.
#[derive(Component, Clone, Default)]
pub struct FluidSurface {
    /// For each point.
    pub foam: Vec<f32>,
    /// For each point, or empty while none is dyed.
    pub dyes: Vec<Dye>,
    /// The first of the liquids that it meets, itself included.
    pub leader: Option<ObjectId>,
    /// The spacing that is in force.
    pub spacing: f64,
    /// Where the solver's positions are from.
    pub origin: DVec3,
    /// A particle's shade is the dot product of this and its speed, pressure, density and 1, in the solver's units.
    pub shading: Vec4,
    /// All its particles, where they are on the GPU.
    #[cfg(feature = "gpu")]
    pub portion: Option<Portion>,
    /// At the start and the end of the tick.
    tank: Option<[TankPose; 2]>,
}

impl FluidSurface {
    /// Where its tank is, this share of a tick ago.
    pub fn tank(&self, lag_share: f64) -> Option<TankPose> {
        self.tank.map(|[before, now]| now.toward(before, lag_share))
    }

    /// Takes in where the tank went in the latest part of the tick.
    pub(super) fn follow_tank(&mut self, path: Option<[TankPose; 2]>, clock: &Clock) {
        let start = self.tank.filter(|_| !clock.is_first_part()).map(|path| path[0]);
        self.tank = path.map(|[from, to]| [start.unwrap_or(from), to]);
    }
}

impl State for FluidSurface {
    fn heap_bytes(&self) -> usize {
        size_of_val(self.foam.as_slice()) + size_of_val(self.dyes.as_slice())
    }
}

impl FluidState {
    /// See `FluidSurface::shading`.
    fn shading(&self, settings: &Fluid, gravity: DVec3) -> Vec4 {
        let spacing = self.solver.spacing();
        let fall = gravity.length().max(1.0) * self.head;
        let pouring = settings.emitters.iter().map(|spout| spout.velocity.length());
        let suited = match settings.color_by {
            Quantity::Speed => pouring.fold((2.0 * fall).sqrt(), f64::max),
            Quantity::Pressure => settings.density * fall,
            Quantity::Density => 1.02 * settings.density,
        };
        let full = settings.full_scale.unwrap_or(suited) as f32;
        let density = settings.density as f32;
        match settings.color_by {
            Quantity::Speed => Vec4::X * spacing / full,
            Quantity::Pressure => Vec4::Y * spacing * spacing * density / full,
            // From half of the full scale, since none but lone drops have less.
            Quantity::Density => Vec4::Z * 2.0 * density / full - Vec4::W,
        }
    }

    pub(super) fn write_outputs(
        &self,
        settings: &Fluid,
        gravity: DVec3,
        points: &mut Vec<Point>,
        surface: &mut FluidSurface,
    ) {
        let particles = &self.solver.particles;
        points.resize(particles.len(), Point::new(0, DVec3::ZERO, 0.0, 0.0));
        surface.foam.resize(points.len(), 0.0);
        surface.dyes.clone_from(&self.solver.dyes);
        surface.leader = Some(self.leader);
        surface.spacing = self.spacing;
        surface.origin = self.origin;
        surface.shading = self.shading(settings, gravity);
        #[cfg(feature = "gpu")]
        (surface.portion).clone_from(&self.solver.portion().cloned());
        let trailed = (settings.trail_share * 2f64.powi(32)) as u64;
        for particle in particles {
            let rank = particle.rank as usize;
            let index = self.solver.births[rank];
            let position = self.origin + particle.position.as_dvec3() * self.spacing;
            let has_trail = u64::from((index as u32).wrapping_mul(GOLDEN_MULTIPLIER)) < trailed;
            let quantities = Vec4::new(particle.velocity.length(), particle.pressure, particle.density, 1.0);
            points[rank] = Point {
                has_trail,
                ..Point::new(
                    index,
                    position,
                    self.spacing / 2.0,
                    surface.shading.dot(quantities).clamp(0.0, 1.0),
                )
            };
            surface.foam[rank] = particle.foam;
        }
    }

    pub(super) fn energy(&self, gravity: DVec3) -> Energy {
        let summary = self.solver.summary();
        let mass = f64::from(self.solver.mass());
        let potential = |sum: DVec3| -mass * gravity.dot(sum + self.origin * summary.count as f64);
        Energy {
            kinetic: mass * summary.squared_speeds * self.spacing * self.spacing / 2.0,
            potential: potential(summary.positions * self.spacing),
            initial: mass * self.solver.turnover.w + potential(self.solver.turnover.truncate()),
        }
    }

    pub(super) fn metrics(&self) -> Metrics {
        let report = self.solver.report;
        let removed = self.solver.removed;
        let count = self.solver.count() as f64;
        let iterations = f64::from(report.sweeps) / f64::from(report.substeps.max(1));
        Metrics(vec![
            ("particles", count),
            ("volume", count * self.spacing.powi(3)),
            ("drained", removed.drained as f64),
            ("over_budget", removed.over_budget as f64),
            ("lost", removed.lost as f64),
            ("compression", report.compression.into()),
            ("peak_compression", self.peak_compression.into()),
            ("iterations", iterations),
            ("substeps", report.substeps.into()),
            self.substeps.metric(),
        ])
    }
}
