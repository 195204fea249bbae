//! Chains from one anchor, stepped against the world: what a `Chain`, a ponytail and a chain of bones have in common.

use bevy::math::Mat3;
use kinetarium_solvers::{
    chain::{Chain, ChainBatch, Hold, Limits, PointTuning, Surroundings, Tuning},
    field::{Turbulence, WindField},
    obstacle::{Obstacle, Pose},
    scratch::Scratch,
};
use rapier3d::prelude::InteractionGroups;
use rayon::prelude::*;

use super::Dynamics;
use crate::{anchors::Anchor, obstacles::Obstacles, prelude::*, rigid::obstacle_id};

/// How much a chain's own breeze varies, as a share of its strength, and in about how many seconds.
const GUSTINESS: f32 = 0.7;

const GUST_SECONDS: f64 = 0.45;

/// How many strands one thread takes at a time.
const BATCH: usize = 4 * ChainBatch::SIZE;
/// A chain of one metre settles for this many seconds, with this damping.
const SETTLING_SECONDS: f32 = 3.0;
const SETTLING_DAMPING: f32 = 0.15;
/// About how many bytes the solver keeps for a point.
const POINT_BYTES: usize = 600;

/// An anchor, and a frame on it.
#[derive(Clone, Copy)]
pub struct Mount {
    pub anchor: Anchor,
    pub on: Pose,
}

impl Mount {
    /// The frame that, at time 0, is at `position` and faces as the anchor's owner does.
    pub fn at(anchor: Anchor, position: DVec3, heading: Quat) -> Self {
        Self {
            anchor,
            on: Pose {
                position: anchor.home.to_local(position),
                rotation: anchor.home.rotation.inverse() * heading,
            },
        }
    }

    pub fn path(&self) -> [Frame; 2] {
        self.anchor.path.map(|frame| Frame {
            position: frame.to_world(self.on.position),
            rotation: (frame.rotation * self.on.rotation).normalize(),
        })
    }
}

#[derive(Clone)]
pub struct Strands {
    pub chains: Vec<Chain>,
    /// Where the root's frame is. The chains' positions are relative to its position.
    frame: Frame,
    epoch: u64,
    tuning: Tuning,
    breeze: WindField,
    wind_direction: Vec3,
    /// How fast its owner runs.
    pub airspeed: Vec3,
    /// Which of a game's colliders it meets.
    pub groups: InteractionGroups,
    obstacles: Scratch<Vec<Obstacle>>,
    work: Scratch<Vec<BatchScratch>>,
}

/// Working memory for the strands that one thread takes.
#[derive(Default)]
struct BatchScratch {
    /// Its own copies, since a step moves them.
    obstacles: Vec<Obstacle>,
    lanes: ChainBatch,
}

fn tuning(dynamics: &Dynamics, scale: f64) -> Tuning {
    let point_tuning = |is_tip: bool| {
        let pick = |root: f64, tip: Option<f64>| tip.filter(|_| is_tip).unwrap_or(root) as f32;
        let tip = &dynamics.at_tip;
        PointTuning {
            stiffness: pick(dynamics.stiffness, tip.stiffness),
            damping: pick(dynamics.damping, tip.damping),
            gravity_scale: pick(dynamics.gravity_scale, tip.gravity_scale),
            wind_strength: pick(dynamics.wind_strength, tip.wind_strength),
            inertia: pick(dynamics.inertia, tip.inertia),
            target_weight: pick(dynamics.target_weight, tip.target_weight),
            radius: pick(dynamics.radius, tip.radius) * scale as f32,
        }
    };
    let angle = |degrees: f64| degrees.to_radians() as f32;
    Tuning {
        root: point_tuning(false),
        tip: point_tuning(true),
        density: dynamics.density as f32,
        drag: dynamics.drag as f32,
        friction: dynamics.friction as f32,
        iterations: dynamics.iterations,
        limits: dynamics.limits.as_ref().map(|limits| Limits {
            side: angle(limits.side_deg),
            back: angle(limits.back_deg),
            forward: angle(limits.forward_deg),
        }),
        is_on: dynamics.enabled,
        collides: dynamics.collide,
    }
}

impl Strands {
    /// Each shape is a target pose in the root's frame, and the strand starts in it. `scale` is on the radius.
    pub fn new(shapes: Vec<Vec<Vec3>>, root: &Mount, dynamics: &Dynamics, scale: f64) -> Self {
        let frame = root.path()[1];
        let chain = |shape: Vec<Vec3>| {
            Chain::new(
                shape.clone(),
                shape.into_iter().map(|point| frame.rotation * point).collect(),
            )
        };
        let breeze = WindField {
            velocity: Vec3::ZERO,
            gust_speed: GUSTINESS,
            gusts: Turbulence::new(0, 1.0, 1.0),
        };
        let chains = shapes.into_iter().map(chain).collect();
        let mut strands = Self {
            chains,
            frame,
            epoch: root.anchor.epoch,
            tuning: tuning(dynamics, scale),
            breeze,
            wind_direction: Vec3::ZERO,
            airspeed: Vec3::ZERO,
            groups: InteractionGroups::all(),
            obstacles: Scratch::default(),
            work: Scratch::default(),
        };
        strands.retune(dynamics, scale);
        strands
    }

    pub fn retune(&mut self, dynamics: &Dynamics, scale: f64) {
        self.tuning = tuning(dynamics, scale);
        self.wind_direction = dynamics.wind_direction.as_vec3().normalize_or_zero();
        self.breeze.gusts = Turbulence::new(dynamics.seed.into(), self.chains[0].length().into(), GUST_SECONDS);
    }

    /// Takes new target poses of as many points.
    pub fn reshape(&mut self, shapes: &[Vec<Vec3>]) {
        for (chain, shape) in self.chains.iter_mut().zip(shapes) {
            chain.reshape(shape, self.frame.rotation);
        }
    }

    /// Follows a root that an edit has put somewhere else, or that was put there at once, with no lurch.
    pub fn put_on(&mut self, root: &Mount) {
        let is_teleported = self.epoch != root.anchor.epoch;
        self.epoch = root.anchor.epoch;
        let frame = root.path()[1];
        if is_teleported {
            let [from, to] = [self.frame, frame].map(|frame| frame.relative_to(frame.position));
            for chain in &mut self.chains {
                chain.carry(from, to);
            }
        }
        self.frame = frame;
    }

    /// Lets it come to rest in a world that stands still.
    pub fn settle(&mut self, root: &Mount, tip: Option<&Mount>, forces: &Forces, solids: &mut Obstacles) {
        let still = |mount: &Mount| Mount {
            anchor: Anchor {
                path: [mount.anchor.path[1]; 2],
                body: None,
                ..mount.anchor
            },
            ..*mount
        };
        let tuning = self.tuning.clone();
        for point_tuning in [&mut self.tuning.root, &mut self.tuning.tip] {
            point_tuning.damping = SETTLING_DAMPING;
            point_tuning.wind_strength = 0.0;
        }
        // Steps of its own, so that it settles alike at any tick rate.
        for _ in 0..(SETTLING_SECONDS * self.chains[0].length().sqrt().min(2.0) * 60.0) as u32 {
            self.run(
                &still(root),
                tip.map(still).as_ref(),
                None,
                Some(1.0 / 60.0),
                forces,
                solids,
            );
        }
        for chain in &mut self.chains {
            chain.velocities.fill(Vec3::ZERO);
            chain.restart_motion();
        }

        self.tuning = tuning;
    }

    /// Runs one tick. `hand` is a point's number, counted through the strands, and where it is wanted.
    pub fn step(
        &mut self,
        root: &Mount,
        tip: Option<&Mount>,
        hand: Option<(usize, Vec3)>,
        forces: &Forces,
        solids: &mut Obstacles,
    ) {
        for blast in &forces.pending.blasts {
            for chain in &mut self.chains {
                let places = chain
                    .positions
                    .iter()
                    .map(|position| self.frame.position.as_vec3() + position);
                for (velocity, place) in chain.velocities.iter_mut().zip(places).skip(1) {
                    *velocity += blast.kick(place);
                }
            }
        }
        self.run(root, tip, hand, None, forces, solids);
    }

    fn run(
        &mut self,
        root: &Mount,
        tip: Option<&Mount>,
        hand: Option<(usize, Vec3)>,
        frozen_for: Option<f32>,
        forces: &Forces,
        solids: &mut Obstacles,
    ) {
        let path = root.path();
        let origin = self.frame.position;
        let seconds = frozen_for.unwrap_or(forces.clock.step() as f32);
        let widest = self
            .chains
            .iter()
            .map(|chain| chain.shape[0].length_squared())
            .fold(0.0, f32::max)
            .sqrt();
        // Strands that are held at both ends may differ in length by as much as their roots lie apart.
        let reach = (3.0 * widest + self.chains[0].length()) * 1.05
            + origin.distance(path[1].position) as f32
            + self.tuning.root.radius.max(self.tuning.tip.radius);
        let needed = [root.anchor.body, tip.and_then(|tip| tip.anchor.body)];
        let obstacles = &mut *self.obstacles;
        obstacles.clear();
        solids.gather(origin, Vec3::ZERO, reach, &needed, obstacles);
        solids.rigid.filter_obstacles(self.groups, &needed, obstacles);
        if frozen_for.is_some() {
            for obstacle in obstacles.iter_mut() {
                obstacle.velocity = Vec3::ZERO;
                obstacle.spin = Vec3::ZERO;
                obstacle.body = None;
            }
        }
        let place = |mount: &Mount| {
            obstacles
                .iter()
                .position(|obstacle| Some(obstacle.id) == mount.anchor.body.map(obstacle_id))
        };
        self.breeze.velocity = root.anchor.heading * self.wind_direction;
        let surroundings = Surroundings {
            seconds,
            time: forces.clock.time() - forces.clock.step(),
            origin: origin.as_vec3(),
            frame: path.map(|frame| frame.relative_to(origin)),
            carrier: place(root).map(|index| (index, root.on)),
            tip: tip.map(|tip| {
                let [from, to] = tip.path().map(|frame| frame.relative_to(origin).position);
                place(tip).map_or(Hold::Driven(from, to), |index| Hold::Body(index, tip.on.position))
            }),
            hand: None,
            fields: &forces.fields,
            airspeed: self.airspeed,
            breeze: &self.breeze,
        };

        let points = self.chains[0].shape.len();
        let rebase = [origin, path[1].position].map(|own| path[1].relative_to(own));
        // The surroundings of `count` strands from `first` on, with the hand only if it holds one of them.
        let surroundings_of = |first: usize, count: usize| {
            let hand = hand.filter(|hand| (first..first + count).contains(&(hand.0 / points)));
            Surroundings {
                hand: hand.map(|(number, place)| (number % points, place - surroundings.origin)),
                ..surroundings
            }
        };
        self.work
            .resize_with(self.chains.len().div_ceil(BATCH), Default::default);
        if obstacles.iter().any(|obstacle| obstacle.body.is_some()) {
            // Each strand must find a free body as the ones before have left it.
            for (strand, chain) in self.chains.iter_mut().enumerate() {
                let copies = &mut self.work[0].obstacles;
                copies.clone_from(obstacles);
                solids.rigid.refresh(copies, origin, seconds);
                chain.step(&self.tuning, &surroundings_of(strand, 1), copies);
                chain.carry(rebase[0], rebase[1]);
                solids.rigid.apply_impulses(copies, seconds);
            }
        } else {
            let batches = self.chains.par_chunks_mut(BATCH).zip(&mut *self.work).enumerate();
            batches.for_each(|(batch, (chains, scratch))| {
                let BatchScratch {
                    obstacles: copies,
                    lanes,
                } = scratch;
                for (chains, first) in chains
                    .chunks_mut(ChainBatch::SIZE)
                    .zip((batch * BATCH..).step_by(ChainBatch::SIZE))
                {
                    if ChainBatch::serves(chains, &surroundings_of(first, chains.len()), obstacles) {
                        copies.clone_from(obstacles);
                        lanes.step(chains, &self.tuning, &surroundings, copies);
                    } else {
                        for (chain, strand) in chains.iter_mut().zip(first..) {
                            copies.clone_from(obstacles);
                            chain.step(&self.tuning, &surroundings_of(strand, 1), copies);
                        }
                    }
                    for chain in chains.iter_mut() {
                        chain.carry(rebase[0], rebase[1]);
                    }
                }
            });
        }
        self.frame = path[1];
    }

    pub fn position(&self, strand: usize, point: usize) -> DVec3 {
        self.frame.position + DVec3::from(self.chains[strand].positions[point])
    }

    /// Adds its points. The rotation of each is the root's, with y along the first segment of the target pose.
    pub fn list_points(&self, points: &mut Vec<Point>) {
        let first = points.len();
        let points_per_strand = self.chains[0].shape.len();
        points.resize(
            first + points_per_strand * self.chains.len(),
            Point::new(0, DVec3::ZERO, 0.0, 0.0),
        );
        self.write_points(first as u64, &mut points[first..]);
    }

    /// Overwrites `points`, which has one for each of its own, and numbers them from `first`.
    pub fn write_points(&self, first: u64, points: &mut [Point]) {
        let points_per_strand = self.chains[0].shape.len();
        let root_radius = self.tuning.root.radius;
        let tip_radius = self.tuning.tip.radius;
        let strands = points
            .par_chunks_mut(points_per_strand)
            .zip(&self.chains)
            .enumerate()
            .with_min_len(4 * BATCH);
        strands.for_each(|(strand, (points, chain))| {
            let along = (chain.shape[1] - chain.shape[0]).normalize_or(Vec3::Y);
            let side = Vec3::X.reject_from_normalized(along).try_normalize().unwrap_or(Vec3::Z);
            let rotation = self.frame.rotation * Quat::from_mat3(&Mat3::from_cols(side, along, side.cross(along)));
            for (number, (point, &place)) in points.iter_mut().zip(&chain.positions).enumerate() {
                let index = first + (strand * points_per_strand + number) as u64;
                let shade = number as f32 / (points_per_strand - 1) as f32;
                let position = self.frame.position + DVec3::from(place);
                let radius = root_radius + (tip_radius - root_radius) * shade;
                *point = Point {
                    index,
                    position,
                    rotation,
                    radius,
                    shade,
                    has_trail: number + 1 == points_per_strand,
                };
            }
        });
    }

    pub fn heap_bytes(&self) -> usize {
        self.chains.len() * self.chains[0].shape.len() * POINT_BYTES
    }

    pub fn stretch(&self) -> f64 {
        self.chains
            .iter()
            .map(|chain| chain.stretch().abs())
            .fold(0.0, f32::max)
            .into()
    }

    /// What bending and the target pose store is not counted.
    pub fn energy(&self, gravity: DVec3) -> Energy {
        let of_strand = |(strand, chain): (usize, &Chain)| {
            let of_point = |(point, mass): (usize, f32)| {
                Energy::new(
                    (mass * chain.velocities[point].length_squared() / 2.0).into(),
                    -f64::from(mass) * gravity.dot(self.position(strand, point)),
                )
            };
            chain
                .masses(self.tuning.density)
                .enumerate()
                .map(of_point)
                .sum::<Energy>()
        };
        self.chains.iter().enumerate().map(of_strand).sum()
    }

    pub fn hash(&self, hash: &mut StateHash) {
        for &velocity in self.chains.iter().flat_map(|chain| &chain.velocities) {
            hash.vector(velocity.into());
        }
    }
}
