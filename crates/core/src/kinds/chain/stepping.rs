//! A tick of strands. Those that may meet something that moves join an island, and the rest are stepped alone.

use kinetarium_solvers::{
    assembly::{Assembly, Group},
    box_tree::Aabb,
    chain::{Chain, ChainBatch, Hold, Surroundings},
    field::WindField,
    obstacle::{Obstacle, Pose},
};
use rapier3d::prelude::RigidBodyHandle;
use rayon::prelude::*;

use super::{Mount, Strands, strands::BATCH};
use crate::{anchors::Anchor, obstacles::Obstacles, prelude::*, rigid::obstacle_id};

/// A chain of one metre settles for this many seconds, with this damping.
const SETTLING_SECONDS: f32 = 3.0;
const SETTLING_DAMPING: f32 = 0.15;
/// A point may leave its course by this share of the way that the fastest goes, and by this acceleration in m/s².
const SWERVE: f32 = 0.5;
const ACCELERATION: f32 = 20.0;

/// What holds strands in a tick.
#[derive(Clone, Copy)]
pub struct Plan {
    pub root: Mount,
    pub tip: Option<Mount>,
    /// A point's number, counted through the strands, and where it is wanted.
    pub hand: Option<(usize, Vec3)>,
}

#[derive(Default)]
pub struct StepScratch {
    obstacles: Vec<Obstacle>,
    batches: Vec<BatchScratch>,
    /// For each strand: the box that it may reach in this tick, and whether it has joined an island.
    bounds: Vec<Aabb>,
    has_joined: Vec<bool>,
}

/// Working memory for the strands that one thread takes.
#[derive(Default)]
struct BatchScratch {
    /// Its own copies, since a step moves them.
    obstacles: Vec<Obstacle>,
    lanes: ChainBatch,
}

impl Plan {
    fn surroundings<'a>(
        &self,
        origin: DVec3,
        seconds: f32,
        obstacles: &[Obstacle],
        forces: &'a Forces,
        breeze: &'a WindField,
        airspeed: Vec3,
    ) -> Surroundings<'a> {
        let place = |mount: &Mount| {
            let id = obstacle_id(mount.anchor.body?);
            obstacles.iter().position(|obstacle| obstacle.id == id)
        };
        Surroundings {
            seconds,
            time: forces.clock.time() - forces.clock.step(),
            origin: origin.as_vec3(),
            frame: self.root.path().map(|frame| frame.relative_to(origin)),
            carrier: place(&self.root).map(|index| (index, self.root.on)),
            tip: self.tip.map(|tip| {
                let [from, to] = tip.path().map(|frame| frame.relative_to(origin).position);
                place(&tip).map_or(Hold::Driven(from, to), |index| Hold::Body(index, tip.on.position))
            }),
            hand: None,
            fields: &forces.fields,
            airspeed,
            breeze,
        }
    }

    /// `world`, with the hand if it holds one of these strands of so many `points`.
    fn with_hand<'a>(
        &self,
        world: Surroundings<'a>,
        strands: std::ops::Range<usize>,
        points: usize,
    ) -> Surroundings<'a> {
        let hand = self.hand.filter(|hand| strands.contains(&(hand.0 / points)));
        Surroundings {
            hand: hand.map(|(number, place)| (number % points, place - world.origin)),
            ..world
        }
    }
}

/// Makes a chain's positions relative to another origin.
fn rebase(chain: &mut Chain, from: DVec3, to: DVec3) {
    let shift = Pose {
        position: (from - to).as_vec3(),
        rotation: Quat::IDENTITY,
    };
    chain.carry(Pose::default(), shift);
}

impl Strands {
    /// Says what holds it in the tick that is beginning.
    pub fn plan_tick(&mut self, plan: Plan, forces: &Forces) {
        self.plan = plan;
        self.breeze.velocity = plan.root.anchor.heading * self.wind_direction;
        for blast in &forces.pending.blasts {
            for chain in &mut self.chains {
                for (velocity, position) in chain.velocities.iter_mut().zip(&chain.positions).skip(1) {
                    *velocity += blast.kick(self.frame.position.as_vec3() + position);
                }
            }
        }
    }

    /// The free bodies at its root and its tip.
    pub fn carriers(&self) -> [Option<RigidBodyHandle>; 2] {
        [
            self.plan.root.anchor.body,
            self.plan.tip.and_then(|tip| tip.anchor.body),
        ]
    }

    fn max_radius(&self) -> f32 {
        self.tuning.root.radius.max(self.tuning.tip.radius)
    }

    /// Returns the box in the world that it may reach in this tick. That is empty if it can meet nothing.
    pub fn begin_search(&mut self, has_company: bool, seconds: f32) -> Aabb {
        let collides = self.tuning.collides && self.tuning.is_on;
        let must_join = self.carriers() != [None; 2] || collides && self.has_self_collision;
        let travel = |mount: &Mount| {
            let [from, to] = mount.path();
            let turn = from.rotation.angle_between(to.rotation) * self.chains[0].length();
            from.position.distance(to.position) as f32 + turn
        };
        let held_travel = travel(&self.plan.root).max(self.plan.tip.as_ref().map_or(0.0, travel));
        let margin = self.max_radius() + held_travel + ACCELERATION * seconds * seconds;
        let origin = self.frame.position.as_vec3a();
        let hand = self.plan.hand.map(|hand| hand.1.into());
        let work = &mut *self.work;
        work.has_joined.clear();
        work.has_joined.resize(self.chains.len(), must_join);
        work.bounds.clear();
        if must_join || collides && has_company {
            work.bounds.extend(self.chains.iter().map(|chain| {
                let (bounds, speed) = chain.swept_bounds(seconds);
                let corners = [origin + bounds.low, origin + bounds.high];
                Aabb::of(corners.into_iter().chain(hand)).grown(margin + SWERVE * speed * seconds)
            }));
        }
        work.bounds.iter().copied().fold(Aabb::EMPTY, Aabb::union)
    }

    /// Has the strands that may reach into a box join an island, and returns whether there are any.
    pub fn join_within(&mut self, bounds: &Aabb) -> bool {
        let work = &mut *self.work;
        let mut is_reached = false;
        for (own, has_joined) in work.bounds.iter().zip(&mut work.has_joined) {
            if own.overlaps(bounds) {
                *has_joined = true;
                is_reached = true;
            }
        }
        is_reached
    }

    pub fn has_joined(&self) -> bool {
        self.work.has_joined.contains(&true)
    }

    /// Moves the strands that have joined an island into its assembly, whose positions are from `origin`.
    pub fn lend(&mut self, assembly: &mut Assembly, number: usize, origin: DVec3, forces: &Forces) {
        let seconds = forces.clock.step() as f32;
        let world = self.plan.surroundings(
            origin,
            seconds,
            &assembly.obstacles,
            forces,
            &self.breeze,
            self.airspeed,
        );
        let group = Group {
            number,
            has_self_collision: self.has_self_collision,
        };
        for (strand, chain) in self.chains.iter_mut().enumerate() {
            if self.work.has_joined[strand] {
                let world = self.plan.with_hand(world, strand..strand + 1, chain.shape.len());
                rebase(chain, self.frame.position, origin);
                assembly.add(std::mem::take(chain), group, &self.tuning, &world);
            }
        }
    }

    pub fn take_back(&mut self, chains: &mut impl Iterator<Item = Chain>, origin: DVec3) {
        let places = self.chains.iter_mut().zip(&self.work.has_joined);
        for ((place, _), chain) in places.filter(|(_, has_joined)| **has_joined).zip(chains) {
            *place = chain;
            rebase(place, origin, self.frame.position);
        }
    }

    /// Lets it come to rest in a world that stands still.
    pub fn settle(&mut self, root: &Mount, tip: Option<&Mount>, forces: &Forces, solids: &Obstacles) {
        let still = |mount: &Mount| Mount {
            anchor: Anchor {
                path: [mount.anchor.path[1]; 2],
                body: None,
                ..mount.anchor
            },
            ..*mount
        };
        let plan = Plan {
            root: still(root),
            tip: tip.map(still),
            hand: None,
        };
        let tuning = self.tuning.clone();
        for point_tuning in [&mut self.tuning.root, &mut self.tuning.tip] {
            point_tuning.damping = SETTLING_DAMPING;
            point_tuning.wind_strength = 0.0;
        }
        self.work.has_joined.clear();
        self.work.has_joined.resize(self.chains.len(), false);
        self.gather_obstacles(&plan, solids);
        for obstacle in &mut self.work.obstacles {
            obstacle.velocity = Vec3::ZERO;
            obstacle.spin = Vec3::ZERO;
            obstacle.body = None;
        }
        // Steps of its own, so that it settles alike at any tick rate.
        for _ in 0..(SETTLING_SECONDS * self.chains[0].length().sqrt().min(2.0) * 60.0) as u32 {
            self.run(&plan, 1.0 / 60.0, forces);
        }
        for chain in &mut self.chains {
            chain.velocities.fill(Vec3::ZERO);
            chain.restart_motion();
        }
        self.tuning = tuning;
    }

    /// Runs the tick of the strands that have joined no island.
    pub fn step_alone(&mut self, forces: &Forces, solids: &Obstacles) {
        let plan = self.plan;
        self.work.obstacles.clear();
        if self.work.has_joined.contains(&false) {
            self.gather_obstacles(&plan, solids);
            // A strand that a free body can reach has joined an island.
            self.work.obstacles.retain(|obstacle| obstacle.body.is_none());
        }
        self.run(&plan, forces.clock.step() as f32, forces);
    }

    fn gather_obstacles(&mut self, plan: &Plan, solids: &Obstacles) {
        let origin = self.frame.position;
        let roots = self.chains.iter().map(|chain| chain.shape[0].length_squared());
        let widest = roots.fold(0.0, f32::max).sqrt();
        // Strands that are held at both ends may differ in length by as much as their roots lie apart.
        let reach = (3.0 * widest + self.chains[0].length()) * 1.05
            + origin.distance(plan.root.path()[1].position) as f32
            + self.max_radius();
        let obstacles = &mut self.work.obstacles;
        obstacles.clear();
        solids.gather(origin, Vec3::ZERO, reach, &[], obstacles);
        solids.rigid.filter_obstacles(self.groups, &[], obstacles);
    }

    /// Steps the strands that have joined no island, and moves the origin of all to where the root ends up.
    fn run(&mut self, plan: &Plan, seconds: f32, forces: &Forces) {
        let origin = self.frame.position;
        let end = plan.root.path()[1];
        let StepScratch {
            obstacles,
            batches,
            has_joined,
            ..
        } = &mut *self.work;
        let world = plan.surroundings(origin, seconds, obstacles, forces, &self.breeze, self.airspeed);
        let points = self.chains[0].shape.len();
        batches.resize_with(self.chains.len().div_ceil(BATCH), Default::default);
        let tasks = self.chains.par_chunks_mut(BATCH).zip(batches).enumerate();
        tasks.for_each(|(task, (chains, scratch))| {
            let firsts = (task * BATCH..).step_by(ChainBatch::SIZE);
            for (chains, first) in chains.chunks_mut(ChainBatch::SIZE).zip(firsts) {
                let strands = first..first + chains.len();
                let world_of_all = plan.with_hand(world, strands.clone(), points);
                let are_alone = !has_joined[strands.clone()].contains(&true);
                if are_alone && ChainBatch::serves(chains, &self.tuning, &world_of_all, obstacles) {
                    scratch.obstacles.clone_from(obstacles);
                    scratch.lanes.step(chains, &self.tuning, &world, &mut scratch.obstacles);
                } else {
                    for (chain, strand) in chains
                        .iter_mut()
                        .zip(strands)
                        .filter(|(_, strand)| !has_joined[*strand])
                    {
                        let world = plan.with_hand(world, strand..strand + 1, points);
                        scratch.obstacles.clone_from(obstacles);
                        chain.step(&self.tuning, &world, &mut scratch.obstacles);
                    }
                }
                for chain in chains {
                    rebase(chain, origin, end.position);
                }
            }
        });
        self.frame = end;
    }
}
