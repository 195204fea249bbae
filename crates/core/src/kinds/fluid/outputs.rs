//! What a liquid reports: its points, what drawing needs, its energy and its figures.

use kinetarium_solvers::fluid::{Dye, Particle};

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
    /// What its colours show for each particle, from 0 to 1.
    fn shade(&self, settings: &Fluid, gravity: DVec3) -> impl Fn(&Particle) -> f32 {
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
        move |particle| match settings.color_by {
            Quantity::Speed => particle.velocity.length() * spacing / full,
            Quantity::Pressure => particle.pressure * spacing * spacing * density / full,
            // From half of the full scale, since none but lone drops have less.
            Quantity::Density => 2.0 * particle.density * density / full - 1.0,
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
        let shade = self.shade(settings, gravity);
        let trailed = (settings.trail_share * 2f64.powi(32)) as u64;
        for particle in particles {
            let rank = particle.rank as usize;
            let index = self.solver.births[rank];
            let position = self.origin + particle.position.as_dvec3() * self.spacing;
            // Multiples of the golden ratio spread any share evenly.
            let has_trail = index.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32 < trailed;
            points[rank] = Point {
                has_trail,
                ..Point::new(index, position, self.spacing / 2.0, shade(particle).clamp(0.0, 1.0))
            };
            surface.foam[rank] = particle.foam;
        }
    }

    pub(super) fn energy(&self, gravity: DVec3) -> Energy {
        let particles = &self.solver.particles;
        let mass = f64::from(self.solver.mass());
        let potential = |sum: DVec3| -mass * gravity.dot(sum + self.origin * particles.len() as f64);
        let velocities = particles.iter().map(|particle| particle.velocity);
        let squared_speeds: f64 = velocities.map(|velocity| f64::from(velocity.length_squared())).sum();
        let positions: DVec3 = particles.iter().map(|particle| particle.position.as_dvec3()).sum();
        Energy {
            kinetic: mass * squared_speeds * self.spacing * self.spacing / 2.0,
            potential: potential(positions * self.spacing),
            initial: mass * self.solver.turnover.w + potential(self.solver.turnover.truncate()),
        }
    }

    pub(super) fn metrics(&self) -> Metrics {
        let report = self.solver.report;
        let removed = self.solver.removed;
        let count = self.solver.particles.len() as f64;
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
