//! Chains from one anchor: what a `Chain`, a ponytail and a chain of bones have in common.

use bevy::math::Mat3;
use kinetarium_solvers::{
    chain::{Chain, ChainBatch, Limits, PointTuning, Tuning},
    field::{Turbulence, WindField},
    obstacle::Pose,
    scratch::Scratch,
};
use rapier3d::prelude::InteractionGroups;
use rayon::prelude::*;

use super::{
    Dynamics,
    stepping::{Plan, StepScratch},
};
use crate::{anchors::Anchor, prelude::*};

/// How much a chain's own breeze varies, as a share of its strength, and in about how many seconds.
const GUSTINESS: f32 = 0.7;

const GUST_SECONDS: f64 = 0.45;

/// How many strands one thread takes at a time.
pub(super) const BATCH: usize = 4 * ChainBatch::SIZE;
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
    pub(super) frame: Frame,
    epoch: u64,
    pub(super) tuning: Tuning,
    pub(super) has_self_collision: bool,
    pub(super) breeze: WindField,
    pub(super) wind_direction: Vec3,
    /// How fast its owner runs.
    pub airspeed: Vec3,
    /// Which of a game's colliders it meets.
    pub groups: InteractionGroups,
    /// What holds it, and the number of its island, in the latest tick.
    pub(super) plan: Plan,
    pub island: usize,
    pub(super) work: Scratch<StepScratch>,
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
            has_self_collision: false,
            plan: Plan {
                root: *root,
                tip: None,
                hand: None,
            },
            island: 0,
            work: Scratch::default(),
        };
        strands.retune(dynamics, scale);
        strands
    }

    pub fn retune(&mut self, dynamics: &Dynamics, scale: f64) {
        self.tuning = tuning(dynamics, scale);
        self.has_self_collision = dynamics.self_collision;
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
        let mut frame = root.path()[1];
        // Where a free body will be is only a guess, which an edit changes. The chain moves only on the body.
        if !is_teleported && root.anchor.body.is_some() {
            let on = Frame {
                position: self.plan.root.on.position.into(),
                rotation: self.plan.root.on.rotation,
            };
            frame.position = (self.frame * on.inverse()).to_world(root.on.position);
        }
        self.plan.root = *root;
        if is_teleported {
            let [from, to] = [self.frame, frame].map(|frame| frame.relative_to(frame.position));
            for chain in &mut self.chains {
                chain.carry(from, to);
            }
        }
        self.frame = frame;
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

    pub fn mass(&self) -> f32 {
        self.tuning.density * self.chains[0].length() * self.chains.len() as f32
    }

    /// The highest speed of a strand's middle.
    pub fn speed(&self) -> f32 {
        let middles = self
            .chains
            .iter()
            .map(|chain| chain.velocities[chain.velocities.len() / 2]);
        middles.map(Vec3::length_squared).fold(0.0, f32::max).sqrt()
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
