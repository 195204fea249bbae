//! A fixed run of sorted particles with all that they need in a substep. It is the unit of work for a thread.
//!
//! Blocks do not depend on the number of threads, and what they sum is added up in their order, so neither does the result.

use std::ops::Range;

use fearless_simd::Simd;
use glam::{Vec2, Vec3A, Vec4Swizzles};

use super::{
    Particles, Step,
    cells::Cells,
    links::{Candidates, Links},
    viscosity::Unknown,
    walls::{Blow, Nearby, Touch, Wall, Walls},
};
use crate::lanes::Lanes;

pub const BLOCK: usize = 256;
/// The furthest that pressure may move a particle in a substep, in spacings.
pub const LONGEST_MOVE: f32 = 1.5;
/// The furthest that it is shifted to undo compression.
const LONGEST_SHIFT: f32 = 0.1;
/// The flow is stopped at this much under the rest density, so that the two pressures seldom act at once.
const SLACK: f32 = 0.005;
/// The most compression that one substep undoes.
const MAX_UNDONE: f32 = 0.1;
/// What a particle in a lattice has. With less in its place, or with this in a crowd, the sweeps would diverge.
const MIN_STIFFNESS: f32 = 0.45;
/// Under this density a particle is a lone drop.
pub const SPRAY: f32 = 0.5;
/// Under this density, a particle on a wall stands for a film far thinner than itself. Such a film clings, at this rate
/// in √(g / spacing), and would otherwise skate away as a swarm of beads.
const FILM: f32 = 0.7;
const FILM_GRIP: f32 = 1.0;
/// The speed through its neighbours at which a particle begins to whiten, in √(g · spacing).
const FOAMING_SPEED: f32 = 0.8;
/// A particle at the surface has less than this.
const FOAMING_DENSITY: f32 = 0.92;
/// In seconds.
const FOAM_LIFE: f32 = 0.9;
const EDGE: f32 = 2.0 * super::RANGE;

/// One particle in a substep. Velocities are in spacings a substep, and pressures in their squares.
#[derive(Clone, Copy, Default)]
pub struct Row {
    pub position: Vec3A,
    /// Without the pressure.
    pub motion: Vec3A,
    /// The way in which its density falls fastest, walls included.
    pub slope: Vec3A,
    /// For the flow and for the shift: the pressure, the next guess at it, and the compression that is there anyway.
    pub pressure: Vec2,
    pub trial: Vec2,
    pub excess: Vec2,
    /// The change in pressure for a unit of compression.
    pub relaxation: Vec2,
    pub links: [u32; 2],
    /// The compression that free bodies add by their answer to the pressure.
    pub rebound: f32,
    pub density: f32,
    /// The compression that a unit of its own pressure undoes.
    pub stiffness: f32,
    pub foam: f32,
    /// How hard it is driven through its neighbours.
    pub churn: f32,
    pub rank: u32,
}

impl Row {
    #[inline(always)]
    pub fn links(&self) -> Range<usize> {
        self.links[0] as usize..self.links[1] as usize
    }
}

#[derive(Clone, Copy, Default)]
pub struct Tally {
    /// What the latest pass has summed.
    pub sums: Vec2,
    /// Summed over its rows.
    pub compression: f32,
    pub speed: f32,
    /// In spacings a substep, with lone drops counted for less.
    pub top_speed: f32,
    pub mean_pressure: f32,
}

#[derive(Default)]
pub struct Block {
    /// The place of its first particle.
    pub first: usize,
    pub rows: Vec<Row>,
    pub links: Links,
    pub touches: Vec<Touch>,
    pub blows: Vec<Blow>,
    pub nearby: Nearby,
    /// The rows in the mouth of a spout, with its motion.
    pub spouted: Vec<(usize, Vec3A)>,
    pub unknowns: Vec<Unknown>,
    pub tally: Tally,
    candidates: Candidates,
}

/// A block's part of each of the particles' arrays.
pub type Share<'a> = (
    &'a mut [Vec3A],
    &'a mut [Vec3A],
    &'a mut [f32],
    &'a mut [f32],
    &'a mut [f32],
    &'a mut [u32],
);

impl Block {
    /// Takes its particles from where they were before the sort, and writes their positions and motions for others to read.
    pub fn gather(
        &mut self,
        particles: &Particles,
        cells: &Cells,
        seconds: f32,
        (states, [xs, ys, zs]): (&mut [Lanes], [&mut [f32]; 3]),
    ) {
        self.rows.clear();
        self.rows.extend((self.first..self.first + states.len()).map(|place| {
            let source = cells.source(place);
            let pressure = Vec2::new(particles.pressures[source] * seconds * seconds, 0.0);
            Row {
                position: particles.positions[source],
                motion: particles.velocities[source] * seconds,
                pressure,
                trial: pressure,
                foam: particles.foam[source],
                rank: particles.ranks[source],
                ..Row::default()
            }
        }));
        for (place, row) in self.rows.iter().enumerate() {
            states[place] = Lanes::join(row.position.extend(1.0), row.motion.extend(0.0));
            [xs[place], ys[place], zs[place]] = row.position.to_array();
        }
    }

    /// Finds neighbours and walls, and applies all forces but pressure and a high viscosity.
    #[inline(always)]
    pub fn prepare<S: Simd>(
        &mut self,
        simd: S,
        (cells, axes, states): (&Cells, &[Vec<f32>; 3], &[Lanes]),
        walls: &Walls,
        step: &Step,
    ) {
        self.links
            .find(simd, (self.first, &mut self.rows), cells, axes, &mut self.candidates);
        let foaming = FOAMING_SPEED * step.fall.sqrt();
        for row in &mut self.rows {
            let [places, motions] = self.links.sum(simd, row, states);
            row.slope = row.position * places.w - Vec3A::from(places.xyz());
            let slip = Vec3A::from(motions.xyz()) - row.motion * places.w;
            row.churn = ((slip.length() / foaming - 1.0).clamp(0.0, 4.0) + 0.5 * f32::from(row.density < SPRAY))
                * 25.0
                * step.seconds;
            row.foam = (row.foam * (1.0 - step.seconds / FOAM_LIFE) - 1e-6).max(0.0);
            // Morris, Fox and Zhu (1997): 2 Σ g (vⱼ − vᵢ) is the Laplacian.
            row.motion += slip * 2.0 * step.thin_viscosity + step.gravity;
        }
        self.feel_forces(states, step);
        self.nearby
            .find(&self.rows, &self.links.groups, walls, &mut self.touches);

        for touch in &self.touches {
            let row = &mut self.rows[touch.row as usize];
            let thinness = ((FILM - row.density) / (FILM - SPRAY)).clamp(0.0, 1.0) * touch.slope.min(1.0);
            row.churn *= 1.0 - thinness;
            row.density += touch.density;
            row.slope += touch.normal * touch.slope;
            row.excess.x += touch.normal.dot(touch.motion) * touch.slope;
            if matches!(touch.wall, Wall::Driven) && step.thin_viscosity > 0.0 {
                let grip = touch.grip(step.wall_viscosity) + thinness * FILM_GRIP * step.fall.sqrt();
                row.motion = (row.motion + touch.motion * grip) / (1.0 + grip);
            }
        }
        self.tally = Tally::default();
        for row in &mut self.rows {
            let compression = row.density - 1.0;
            row.excess += Vec2::new((compression + SLACK).min(0.0), compression.min(MAX_UNDONE));
            // Only at the surface can air be beaten in.
            row.foam = (row.foam + row.churn * (FOAMING_DENSITY - row.density).clamp(0.0, 0.25)).min(1.0);
            row.stiffness =
                (row.stiffness + row.slope.length_squared()).max(MIN_STIFFNESS * row.density.max(0.6).powi(3));
            self.tally.speed += row.motion.length();
            row.relaxation = Vec2::splat(super::pressure::RELAXATION / row.stiffness);
            self.tally.compression += compression.max(0.0);
        }
    }

    /// Moves its particles by `motions`, keeps them out of the walls, and writes them back in their sorted places.
    pub fn finish(&mut self, motions: &[Lanes], walls: &Walls, share: Share) {
        let seconds = walls.seconds;
        let (positions, velocities, pressures, densities, foam, ranks) = share;
        for (place, row) in self.rows.iter().enumerate() {
            let [flow, shift] = motions[self.first + place].halves().map(Vec3A::from_vec4);
            velocities[place] = flow.clamp_length_max(row.motion.length().max(LONGEST_MOVE));
            positions[place] = row.position + velocities[place] + shift.clamp_length_max(LONGEST_SHIFT);
            (densities[place], foam[place], ranks[place]) = (row.density, row.foam, row.rank);
            pressures[place] = row.pressure.x / (seconds * seconds);
        }
        self.keep_out(walls, positions, velocities);
        // What is lost waits at the edge of the range, where the sort can take it, until the tick ends.
        for position in positions
            .iter_mut()
            .filter(|position| !position.abs().cmplt(Vec3A::splat(EDGE)).all())
        {
            *position = if position.is_finite() {
                position.clamp(-Vec3A::splat(EDGE), Vec3A::splat(EDGE))
            } else {
                Vec3A::splat(EDGE)
            };
        }
        for (velocity, row) in velocities.iter_mut().zip(&self.rows) {
            let weight = if row.density < SPRAY { 1.0 / 9.0 } else { 1.0 };
            self.tally.top_speed = self.tally.top_speed.max(velocity.length_squared() * weight);
            *velocity /= seconds;
        }
        self.tally.top_speed = self.tally.top_speed.sqrt();
        self.tally.mean_pressure = pressures.iter().sum::<f32>() / pressures.len() as f32;
    }
}
