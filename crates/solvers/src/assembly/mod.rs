//! Chains, cloth and soft bodies that meet, stepped in shared substeps with one copy of each rigid body.
//!
//! If each solver corrected its own copy of a light body, their impulses would add up to an overshoot, and the whole
//! would gain energy. Here every constraint finds a body as the one before has left it.
//!
//! The caller may run a tick's substeps a few at a time, and step the real bodies in between.

mod chain_contacts;
mod chain_search;

use glam::Mat3;

use crate::{
    chain::{self, Chain, Load},
    field::Surroundings,
    obstacle::Obstacle,
    xpbd::{self, Deformable, Substeps},
};

/// The share of a body's added inertia that is left after a substep in which its ties are slack.
const LEVERAGE_RETENTION: f32 = 0.95;

/// A chain that the assembly has borrowed for a tick.
pub struct Strand {
    pub chain: Chain,
    tuning: chain::Tuning,
    group: Group,
}

/// Strands from one anchor, which are listed together.
#[derive(Clone, Copy, PartialEq)]
pub struct Group {
    pub number: usize,
    /// Whether they hit each other and themselves.
    pub has_self_collision: bool,
}

/// Working memory for one tick.
#[derive(Default)]
pub struct Assembly {
    pub obstacles: Vec<Obstacle>,
    pub strands: Vec<Strand>,
    solver: xpbd::Solver,
    search: chain_search::ChainSearch,
    contacts: Vec<chain_contacts::ChainContact>,
    /// For each obstacle: what chains ask of it, its true inverse inertia, and the recent peak of its leverage.
    loads: Vec<Load>,
    inverse_inertias: Vec<Mat3>,
    leverages: Vec<f32>,
    /// The most substeps that any strand has asked for.
    wanted_substeps: u32,
    substeps: Substeps,
    next_substep: u32,
}

impl Assembly {
    pub fn clear(&mut self) {
        self.obstacles.clear();
        self.strands.clear();
        self.wanted_substeps = 1;
    }

    /// Adds a chain, once the obstacles are in place.
    pub fn add(&mut self, mut chain: Chain, group: Group, tuning: &chain::Tuning, world: &chain::Surroundings) {
        let substeps = chain.begin_tick(tuning, world, &self.obstacles);
        self.wanted_substeps = self.wanted_substeps.max(substeps);
        self.strands.push(Strand {
            chain,
            tuning: tuning.clone(),
            group,
        });
    }

    /// Runs a whole tick, and returns its number of substeps.
    pub fn step(&mut self, bodies: &mut [&mut Deformable], world: &Surroundings) -> u32 {
        if self.strands.is_empty() {
            return self.solver.step(bodies, &mut self.obstacles, world);
        }
        let substeps = self.begin_tick(bodies, 1, world);
        self.run(bodies, substeps, world);
        substeps
    }

    /// Gets ready for a tick that is run in so many equal `parts`, and returns the number of substeps in each.
    pub fn begin_tick(&mut self, bodies: &mut [&mut Deformable], parts: u32, world: &Surroundings) -> u32 {
        self.loads.clear();
        self.loads.resize(self.obstacles.len(), Load::default());
        self.leverages.clear();
        self.leverages.resize(self.obstacles.len(), 0.0);
        for Strand { chain, tuning, .. } in &self.strands {
            chain.add_loads(tuning, &self.obstacles, &mut self.loads);
        }
        let mut wanted = self.wanted_substeps;
        if !self.strands.is_empty() {
            wanted = wanted.max(chain::substeps_at(self.rate_for_loads(), world.seconds));
        }
        if !bodies.is_empty() {
            wanted = wanted.max(self.solver.begin_tick(bodies, true, world));
        }
        let per_part = wanted.div_ceil(parts);
        self.substeps = Substeps::new(per_part * parts, world.seconds);
        self.next_substep = 0;
        for Strand { chain, tuning, .. } in &mut self.strands {
            chain.limit_carrying(tuning, &self.obstacles, &self.loads);
            chain.set_substep(self.substeps.dt);
        }
        per_part
    }

    /// The substeps a second that resolve the motion of the lightest body on the chains that are tied to it.
    fn rate_for_loads(&self) -> f32 {
        let rate = |(obstacle, load): (&Obstacle, &Load)| {
            let inverse_mass = obstacle.body.as_ref().map_or(0.0, |body| body.inverse_mass);
            2.0 * (load.stiffness * inverse_mass)
                .sqrt()
                .max(load.resistance * inverse_mass)
        };
        self.obstacles.iter().zip(&self.loads).map(rate).fold(0.0, f32::max)
    }

    /// Runs the next `count` substeps. The copies of free bodies must be fresh.
    pub fn run(&mut self, bodies: &mut [&mut Deformable], count: u32, world: &Surroundings) {
        let inverse_inertia =
            |obstacle: &Obstacle| obstacle.body.as_ref().map_or(Mat3::ZERO, |body| body.inverse_inertia);
        self.inverse_inertias.clear();
        self.inverse_inertias.extend(self.obstacles.iter().map(inverse_inertia));
        let points: usize = bodies.iter().map(|body| body.points.positions.len()).sum();
        let mut run = || (0..count).for_each(|_| self.substep(bodies, world));
        if points < xpbd::MIN_PARALLEL {
            run();
        } else {
            // Rayon hands out work most cheaply from one of the pool's own threads.
            rayon::scope(|_| run());
        }
    }

    fn substep(&mut self, bodies: &mut [&mut Deformable], world: &Surroundings) {
        let Substeps { count, dt } = self.substeps;
        let substep = self.next_substep;
        self.next_substep += 1;
        let slice = self.substeps.slice_of(substep);
        if substep == slice.start {
            let seconds = dt * slice.len() as f32;
            if !bodies.is_empty() {
                self.solver.begin_slice(bodies, &self.obstacles, seconds, world);
            }
            self.search.find(&self.strands, bodies, seconds, &mut self.contacts);
        }
        for contact in &mut self.contacts {
            contact.begin_substep(&self.strands, bodies, dt);
        }
        self.add_geometric_inertia(dt);
        for obstacle in &mut self.obstacles {
            obstacle.advance(dt);
        }
        let fraction = (substep + 1) as f32 / count as f32;
        for Strand { chain, tuning, .. } in &mut self.strands {
            chain.substep(tuning, &mut self.obstacles, fraction, dt);
        }
        // The sweep back makes the whole symmetric. Corrections that always go one way round a light body feed a flutter.
        for strand in self.strands.iter_mut().rev().skip(1) {
            strand.chain.answer_other_ties(&mut self.obstacles, &self.loads, dt);
        }
        if !bodies.is_empty() {
            let is_first = substep == slice.start;
            self.solver
                .substep(bodies, &mut self.obstacles, self.substeps, substep, is_first);
        }
        chain_contacts::solve(&self.contacts, &mut self.strands, bodies);
        for strand in &mut self.strands {
            strand.chain.apply_reaction(&mut self.obstacles, dt);
            strand.chain.end_substep(dt);
        }
        if substep + 1 == slice.end && !bodies.is_empty() {
            self.solver.end_slice(bodies, dt);
        }
    }

    /// A taut chain turns a small body like a stiff spring, which an explicit substep cannot follow. Adding that stiffness
    /// times dt² to the inertia keeps it stable, as in Andrews, Teichmann and Kry (2017), "Geometric Stiffness for
    /// Real-time Constrained Multibody Dynamics".
    fn add_geometric_inertia(&mut self, dt: f32) {
        for (index, obstacle) in self.obstacles.iter_mut().enumerate() {
            let Some(body) = &mut obstacle.body else { continue };
            let leverage = &mut self.leverages[index];
            *leverage = std::mem::take(&mut body.leverage).max(*leverage * LEVERAGE_RETENTION);
            let load = &self.loads[index];
            let own = self.inverse_inertias[index];
            // Up to the body's least moment of inertia, the substep is stable as it is.
            let added = *leverage + load.angular_stiffness * dt * dt - own.diagonal().element_sum().recip();
            body.inverse_inertia = own;
            if added > 0.0 {
                body.inverse_inertia = (Mat3::IDENTITY + own * added).inverse() * own;
            }
        }
    }
}
