//! Cloth and soft bodies, by extended position-based dynamics (XPBD) in small steps.
//!
//! A substep predicts the positions, projects every constraint, and adds the corrections to the velocities. A
//! constraint's compliance is the inverse of a real stiffness, so a material means the same at any resolution. See
//! Macklin, Müller and Chentanez (2016), "XPBD: Position-Based Simulation of Compliant Constrained Dynamics", algorithm
//! 1.
//!
//! Many substeps of one iteration take the place of many iterations, as in Macklin et al. (2019), "Small Steps in
//! Physics Simulation". One iteration softens a constraint by a fraction of about stiffness · dt² / mass. The substep
//! is chosen to keep that small or, for cloth that is all but inextensible, to keep its sag small.
//!
//! A few substeps make a *slice*. Air, damping, the search for contacts and tearing are done once a slice.

mod batches;
mod body;
mod cloth;
mod cloth_constraints;
mod contacts;
mod fluid_load;
mod kernels;
pub mod lattice;
mod pins;
#[cfg(test)]
mod plain;
mod points;
mod solid;
mod tearing;
mod ties;

use std::ops::Range;

pub use body::{Deformable, Matter, Tuning};
pub use cloth::{Cloth, ClothMaterial, Thread};
pub use pins::{Hold, Pin};
use points::Prediction;
use rayon::prelude::*;
pub use solid::{Solid, SolidMaterial};
pub use tearing::Blade;

use crate::{field::Surroundings, obstacle::Obstacle, scratch::Scratch};

/// Slices a second.
const SLICE_RATE: f32 = 240.0;
/// The most substeps a second, where the tuning does not fix their number.
const MAX_RATE: f32 = 7680.0;
/// Bodies with fewer points than this in all are not worth handing to other threads.
pub(crate) const MIN_PARALLEL: usize = 400;

/// The working memory of a step, which is kept for reuse.
#[derive(Clone, Default)]
pub struct Solver {
    contacts: Scratch<contacts::Contacts>,
    clusters: Scratch<Vec<ties::Cluster>>,
}

/// One iteration over the constraints. The first of a substep carries a `prediction`.
#[derive(Clone, Copy)]
struct Iteration {
    dt: f32,
    substep: u32,
    substeps: u32,
    index: u32,
    prediction: Option<Prediction>,
}

/// The equal substeps that a tick is divided into.
#[derive(Clone, Copy, Default)]
pub(crate) struct Substeps {
    pub count: u32,
    pub dt: f32,
}

impl Substeps {
    pub fn new(count: u32, seconds: f32) -> Self {
        Self {
            count,
            dt: seconds / count as f32,
        }
    }

    fn per_slice(self) -> u32 {
        let slices = (SLICE_RATE * self.dt * self.count as f32 - 1e-3).ceil().max(1.0) as u32;
        self.count.div_ceil(slices)
    }

    /// The numbers of the substeps in the slice that has this one.
    pub fn slice_of(self, substep: u32) -> Range<u32> {
        let first = substep - substep % self.per_slice();
        first..self.count.min(first + self.per_slice())
    }

    /// The numbers of the substeps in each slice.
    pub fn slices(self) -> impl Iterator<Item = Range<u32>> {
        let firsts = (0..self.count).step_by(self.per_slice() as usize);
        firsts.map(move |first| self.slice_of(first))
    }
}

/// The fewest bodies that one thread takes.
fn min_bodies_per_task(bodies: &[&mut Deformable]) -> usize {
    let points: usize = bodies.iter().map(|body| body.points.positions.len()).sum();
    if points >= MIN_PARALLEL { 1 } else { usize::MAX }
}

impl Solver {
    /// Steps bodies that may touch each other through one tick, and returns the number of substeps.
    pub fn step(&mut self, bodies: &mut [&mut Deformable], obstacles: &mut [Obstacle], world: &Surroundings) -> u32 {
        // Rayon hands out work most cheaply from one of the pool's own threads.
        rayon::scope(|_| {
            let is_loaded = bodies.len() > 1 || obstacles.iter().any(|obstacle| obstacle.body.is_some());
            let substeps = Substeps::new(self.begin_tick(bodies, is_loaded, world), world.seconds);
            for slice in substeps.slices() {
                self.begin_slice(bodies, obstacles, substeps.dt * slice.len() as f32, world);
                for substep in slice.clone() {
                    for obstacle in obstacles.iter_mut() {
                        obstacle.advance(substeps.dt);
                    }
                    self.substep(bodies, obstacles, substeps, substep, substep == slice.start);
                }
                self.end_slice(bodies, substeps.dt);
            }
            substeps.count
        })
    }

    /// Returns the number of substeps that the bodies need. `is_loaded` says that more than their own weight may bear
    /// on them.
    pub(crate) fn begin_tick(&mut self, bodies: &mut [&mut Deformable], is_loaded: bool, world: &Surroundings) -> u32 {
        for body in bodies.iter_mut() {
            body.begin_tick(world);
        }
        let wanted_substeps = |body: &&mut Deformable| {
            body.tuning.substeps.unwrap_or_else(|| {
                let rate = body.max_dt(is_loaded).recip().clamp(2.0 * SLICE_RATE, MAX_RATE);
                (rate * world.seconds - 1e-3).ceil() as u32
            })
        };
        bodies.iter().map(wanted_substeps).max().unwrap_or(1).max(1)
    }

    pub(crate) fn begin_slice(
        &mut self,
        bodies: &mut [&mut Deformable],
        obstacles: &[Obstacle],
        seconds: f32,
        world: &Surroundings,
    ) {
        let min_len = min_bodies_per_task(bodies);
        bodies
            .par_iter_mut()
            .with_min_len(min_len)
            .for_each(|body| body.begin_slice(seconds, world));
        self.contacts.find(bodies, obstacles, seconds);
    }

    /// Runs one substep, for which the caller has advanced the obstacles.
    pub(crate) fn substep(
        &mut self,
        bodies: &mut [&mut Deformable],
        obstacles: &mut [Obstacle],
        Substeps { count, dt }: Substeps,
        substep: u32,
        is_first_of_slice: bool,
    ) {
        let min_len = min_bodies_per_task(bodies);
        let iterations = bodies.iter().map(|body| body.tuning.iterations).max().unwrap_or(1);
        for index in 0..iterations {
            let prediction = (index == 0).then_some(Prediction {
                dt,
                has_pending_correction: !is_first_of_slice,
            });
            let iteration = Iteration {
                dt,
                substep,
                substeps: count,
                index,
                prediction,
            };
            bodies
                .par_iter_mut()
                .with_min_len(min_len)
                .for_each(|body| body.solve(iteration));
            ties::solve(bodies, obstacles, &mut self.clusters, dt);
        }
        self.contacts.solve(bodies, obstacles, dt);
    }

    pub(crate) fn end_slice(&mut self, bodies: &mut [&mut Deformable], dt: f32) {
        for body in bodies.iter_mut() {
            body.points.correct_velocities(dt);
            body.tear();
        }
    }
}
