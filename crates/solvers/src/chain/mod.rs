//! A chain of Verlet points that follows a root.
//!
//! Each substep predicts the points from their velocities and the forces, and then projects the constraints: bending
//! toward the target pose, angle limits, contacts, and last the distances. The new velocity is the displacement over
//! the substep, as in Müller, Heidelberger, Hennix and Ratcliff (2007), "Position Based Dynamics". The distances are
//! solved for the whole chain at once, so it does not stretch under any load.

mod batch;
mod bending;
mod contacts;
mod distance;
mod limits;
mod predict;
mod reaction;
mod step;

pub use batch::ChainBatch;
use glam::{Quat, Vec3};
pub use limits::Limits;
pub(crate) use reaction::Load;

use crate::{
    box_tree::Aabb,
    field::{Fields, WindField},
    obstacle::{Obstacle, Pose},
};

/// Stiffness, target weight and wind are measured against this gravity, whatever the scene's.
const STANDARD_GRAVITY: f32 = 9.81;
/// Substeps a second, for a chain that is calm.
const MIN_RATE: f32 = 240.0;
const MAX_RATE: f32 = 15_360.0;
/// The largest angle by which a segment turns in a substep, in radians.
const MAX_SUBSTEP_ANGLE: f32 = 0.12;
/// The least ratio of the length to the gap between two held ends. A straight chain would need infinite tension.
const MIN_LENGTH_OVER_SPAN: f32 = 1.0005;
/// A contact right beside a held point would have great leverage on the free one. So it is made soft: its inverse mass
/// is at least this share of that point's.
pub(crate) const MIN_RESPONSE: f32 = 0.02;
/// How fast the collision radius grows with the distance from a held end.
const TAPER: f32 = 0.3;
/// The density that sets a chain's buoyancy, in kg/m³.
const DENSITY: f32 = 1300.0;
/// A chain that is switched off returns to its target pose on a critically damped spring of 20 rad/s.
const OFF_STIFFNESS: f32 = 400.0;
const OFF_DAMPING: f32 = 0.49;

/// The parameters that may vary from the root to the tip.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PointTuning {
    pub stiffness: f32,
    /// The fraction of velocity lost in 1/60 s.
    pub damping: f32,
    pub gravity_scale: f32,
    /// The acceleration from the chain's own breeze, in standard gravities.
    pub wind_strength: f32,
    /// At 1 the points follow the frame through the constraints alone. At 0 they are moved rigidly with it.
    pub inertia: f32,
    pub target_weight: f32,
    pub radius: f32,
}

#[derive(Clone, Debug)]
pub struct Tuning {
    pub root: PointTuning,
    pub tip: PointTuning,
    /// In kg/m.
    pub density: f32,
    /// The acceleration in a crosswind of 1 m/s.
    pub drag: f32,
    pub friction: f32,
    pub iterations: u32,
    pub limits: Option<Limits>,
    /// When false, the chain glides to the target pose and stays there.
    pub is_on: bool,
    pub collides: bool,
}

/// What holds the tip.
#[derive(Clone, Copy)]
pub enum Hold {
    /// A kinematic position, at the start and at the end of this tick.
    Driven(Vec3, Vec3),
    /// The index of an obstacle, and a point in that obstacle's frame.
    Body(usize, Vec3),
}

/// The world in one tick. Positions are relative to `origin`, which the caller keeps near the chain.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub seconds: f32,
    /// The time at the start of the tick.
    pub time: f64,
    pub origin: Vec3,
    /// The frame of the target pose, at the start and at the end of the tick.
    pub frame: [Pose; 2],
    /// The index of an obstacle that the root is attached to and pulls on, and the frame's pose on that obstacle. When
    /// present, it replaces `frame`.
    pub carrier: Option<(usize, Pose)>,
    pub tip: Option<Hold>,
    /// The index of a grabbed point, and the position that it is dragged toward.
    pub hand: Option<(usize, Vec3)>,
    pub fields: &'a Fields,
    /// The velocity of the chain's owner through the air, which acts as a headwind.
    pub airspeed: Vec3,
    /// The chain's own breeze at unit speed, which `PointTuning::wind_strength` scales.
    pub breeze: &'a WindField,
}

#[derive(Clone, Default)]
pub struct Chain {
    /// The target pose in its frame, root first. It also gives the segments their lengths.
    pub shape: Vec<Vec3>,
    pub positions: Vec<Vec3>,
    pub velocities: Vec<Vec3>,
    /// The part of each velocity that is inherited from the frame, where the inertia is below 1.
    frame_velocities: Vec<Vec3>,
    previous: Vec<Vec3>,
    targets: Vec<Vec3>,
    nodes: Vec<Node>,
    distance_solver: distance::DistanceSolver,
    contacts: Vec<contacts::Contact>,
    /// For each segment, how far its middle and its far point have slipped on what they touch.
    slips: Vec<[contacts::Slip; 2]>,
    holds: step::Holds,
    reaction: reaction::Reaction,
    /// The direction of `Surroundings::airspeed`, or zero.
    heading: Vec3,
    has_started: bool,
}

/// One point's parameters and external loads, worked out for a tick.
#[derive(Clone, Copy)]
struct Node {
    params: PointTuning,
    /// The distance from the root, along the chain.
    arc_length: f32,
    inverse_mass: f32,
    /// The stiffness over mass of the spring to the target pose, in 1/s².
    target_stiffness: f32,
    /// The bending stiffness of the joint at this point, in N·m per radian.
    bending: f32,
    /// The fraction of velocity that damping leaves after one substep.
    retention: f32,
    acceleration: Vec3,
    wind: Vec3,
    water_drag: f32,
}

impl Node {
    /// The substeps a second that resolve a transverse wave on the preceding segment, and this joint's oscillation.
    fn rate(&self, tension: f32, length: f32) -> f32 {
        let joint_frequency = (4.0 * (self.bending * self.inverse_mass).sqrt() / length).min(8.0 * MIN_RATE);
        (2.0 * (tension * self.inverse_mass / length).sqrt()).max(joint_frequency / 2.0)
    }
}

/// The number of substeps for `rate`, rounded up to `MIN_RATE` times a power of two. That keeps the substep steady, and
/// the same at every usual tick rate.
pub(crate) fn substeps_at(rate: f32, seconds: f32) -> u32 {
    let doublings = (rate.min(MAX_RATE) / MIN_RATE).log2().ceil();
    (MIN_RATE * doublings.exp2() * seconds - 1e-3).ceil().max(1.0) as u32
}

impl PointTuning {
    fn lerp(self, tip: Self, fraction: f32) -> Self {
        let mix = |root: f32, tip: f32| root + (tip - root) * fraction;
        Self {
            stiffness: mix(self.stiffness, tip.stiffness),
            damping: mix(self.damping, tip.damping),
            gravity_scale: mix(self.gravity_scale, tip.gravity_scale),
            wind_strength: mix(self.wind_strength, tip.wind_strength),
            inertia: mix(self.inertia, tip.inertia),
            target_weight: mix(self.target_weight, tip.target_weight),
            radius: mix(self.radius, tip.radius),
        }
    }

    /// The length that can hold itself out against gravity, as a fraction of the chain's: 0.2 at a stiffness of 0.65.
    fn bending_length(&self) -> f32 {
        0.25 * self.stiffness / (1.0 - 0.5 * self.stiffness * self.stiffness)
    }

    /// The stiffness toward the target pose, in units of g / length, which is a pendulum's own under gravity.
    fn target_stiffness(&self) -> f32 {
        3.0 * self.target_weight * self.target_weight / (1.0 - 0.8 * self.target_weight)
    }
}

impl Chain {
    pub fn new(shape: Vec<Vec3>, positions: Vec<Vec3>) -> Self {
        let zeros = vec![Vec3::ZERO; shape.len()];
        Self {
            velocities: zeros.clone(),
            frame_velocities: zeros,
            shape,
            positions,
            ..Self::default()
        }
    }

    /// Moves the chain rigidly and rotates its velocities, for a teleport or a change of origin.
    pub fn carry(&mut self, from: Pose, to: Pose) {
        if from.rotation == to.rotation {
            for position in &mut self.positions {
                *position += to.position - from.position;
            }
            return;
        }
        let rotation = to.rotation * from.rotation.conjugate();
        for (position, velocity) in self.positions.iter_mut().zip(&mut self.velocities) {
            *position = to.position + rotation * (*position - from.position);
            *velocity = rotation * *velocity;
        }
    }

    /// Sets a new target pose. The points move with its root and take its lengths, and gain no velocity by that.
    pub fn reshape(&mut self, shape: &[Vec3], frame: Quat) {
        let mut shift = frame * (shape[0] - self.shape[0]);
        let mut last = self.positions[0];
        for (index, position) in self.positions.iter_mut().enumerate() {
            if index > 0 {
                let growth =
                    shape[index].distance(shape[index - 1]) / self.shape[index].distance(self.shape[index - 1]) - 1.0;
                shift += (*position - last) * growth;
            }
            last = *position;
            *position += shift;
        }
        self.shape.copy_from_slice(shape);
    }

    /// Makes the next tick match the chain's velocity to the root's, as the first tick does.
    pub fn restart_motion(&mut self) {
        self.has_started = false;
    }

    /// The inverse mass of a point in this tick. It is zero where the point is held.
    pub(crate) fn inverse_mass(&self, point: usize) -> f32 {
        self.nodes[point].inverse_mass
    }

    /// The radius with which a segment meets other chains and cloth. It tapers toward a held end, where others may be
    /// held too.
    pub(crate) fn meeting_radius(&self, segment: usize) -> f32 {
        let near = &self.nodes[segment];
        let far = &self.nodes[segment + 1];
        let to_tip = match self.holds.tip {
            Some(_) => self.nodes[self.nodes.len() - 1].arc_length - far.arc_length,
            None => f32::MAX,
        };
        let radius = near.params.radius.midpoint(far.params.radius);
        radius.min(TAPER * near.arc_length.min(to_tip))
    }

    pub fn length(&self) -> f32 {
        self.shape.windows(2).map(|pair| pair[0].distance(pair[1])).sum()
    }

    pub fn stretch(&self) -> f32 {
        let length: f32 = self.positions.windows(2).map(|pair| pair[0].distance(pair[1])).sum();
        length / self.length() - 1.0
    }

    /// Each point's mass: half of each segment beside it.
    pub fn masses(&self, density: f32) -> impl Iterator<Item = f32> + '_ {
        let segment = |index: usize| {
            self.shape
                .get(index)
                .zip(self.shape.get(index.wrapping_add(1)))
                .map_or(0.0, |(a, b)| a.distance(*b))
        };
        (0..self.shape.len()).map(move |index| density * (segment(index.wrapping_sub(1)) + segment(index)) / 2.0)
    }

    /// The box that holds the chain's points with their present velocities for `seconds`, and their highest speed.
    pub fn swept_bounds(&self, seconds: f32) -> (Aabb, f32) {
        let mut bounds = Aabb::EMPTY;
        let mut squared_speed = 0f32;
        for (&position, &velocity) in self.positions.iter().zip(&self.velocities) {
            bounds = bounds.union(Aabb::of([position.into(), (position + velocity * seconds).into()]));
            squared_speed = squared_speed.max(velocity.length_squared());
        }
        (bounds, squared_speed.sqrt())
    }

    /// Gives every point the root's velocity, so that a chain that starts on a moving root is not jerked.
    fn start_moving(&mut self, world: &Surroundings) {
        let [first_frame, last_frame] = world.frame;
        let root_velocity = (last_frame.to_world(self.shape[0]) - first_frame.to_world(self.shape[0])) / world.seconds;
        let change = root_velocity - self.velocities[0];
        for (index, node) in self.nodes.iter().enumerate() {
            self.velocities[index] += change;
            self.frame_velocities[index] = root_velocity * (1.0 - node.params.inertia);
        }
        self.has_started = true;
    }

    /// Works out each point's `Node` for this tick.
    fn prepare(&mut self, tuning: &Tuning, world: &Surroundings) {
        let mut nodes = std::mem::take(&mut self.nodes);
        nodes.clear();
        let length = self.length();
        let fields = world.fields;
        let last = self.shape.len() - 1;
        let mut arc_length = 0.0;
        let time = world.time + f64::from(world.seconds) / 2.0;
        // Ends that are driven further apart than the chain is long scale its rest lengths.
        let gap = |frame: Pose, tip: Vec3| frame.to_world(self.shape[0]).distance(tip);
        let stretch = match world.tip {
            Some(Hold::Driven(from, to)) => {
                (MIN_LENGTH_OVER_SPAN * gap(world.frame[0], from).max(gap(world.frame[1], to)) / length).max(1.0)
            }
            _ => 1.0,
        };
        let length = length * stretch;
        for (index, mass) in self.masses(tuning.density).enumerate() {
            arc_length += self.shape[index].distance(self.shape[index.saturating_sub(1)]) * stretch;
            let mut params = tuning.root.lerp(tuning.tip, arc_length / length);
            let position = world.origin + self.positions[index];
            let (lift, water_drag) = fields.immersed(position, 2.0 * params.radius, DENSITY);
            let breeze = if params.wind_strength > 0.0 {
                world.breeze.at(self.positions[index], time)
            } else {
                Vec3::ZERO
            };
            let mut acceleration = (fields.gravity + lift) * params.gravity_scale
                + fields.acceleration(position, time)
                + breeze * params.wind_strength * STANDARD_GRAVITY;
            let mut target_stiffness = params.target_stiffness() * STANDARD_GRAVITY / length;
            let mut wind = fields.wind(position, time) - world.airspeed;
            if !tuning.is_on {
                params.damping = OFF_DAMPING;
                params.inertia = 0.0;
                target_stiffness = OFF_STIFFNESS;
                acceleration = Vec3::ZERO;
                wind = Vec3::ZERO;
            }
            let is_held =
                index == 0 || index == last && world.tip.is_some() || world.hand.is_some_and(|hand| hand.0 == index);
            let bending =
                (params.bending_length() * length).powi(3) * STANDARD_GRAVITY * tuning.density * tuning.density / mass;
            let inverse_mass = if is_held { 0.0 } else { mass.recip() };
            nodes.push(Node {
                params,
                arc_length,
                inverse_mass,
                target_stiffness,
                bending,
                retention: 1.0,
                acceleration,
                wind,
                water_drag,
            });
        }
        self.nodes = nodes;
        self.heading = world.airspeed.normalize_or_zero();
    }

    /// The number of substeps: enough that no segment turns far in one, and no wave crosses more than a segment.
    fn substeps(&self, world: &Surroundings, obstacles: &[Obstacle]) -> u32 {
        let root_velocity = (world.frame[1].to_world(self.shape[0]) - self.positions[0]) / world.seconds;
        let weight_of = |index: usize| {
            let body = obstacles[index].body.as_ref();
            body.map_or(0.0, |body| world.fields.gravity.length() / body.inverse_mass)
        };
        // The tension that has been measured is a tick late for a body that is let go.
        let hung_weight = match (world.carrier, world.tip) {
            (_, Some(Hold::Body(index, _))) | (Some((index, _)), Some(Hold::Driven(..))) => weight_of(index),
            _ => 0.0,
        };
        let mut rate = MIN_RATE;
        for index in 1..self.nodes.len() {
            let node = &self.nodes[index];
            let length = self.nodes[index].arc_length - self.nodes[index - 1].arc_length;
            let neighbour_velocity = if index == 1 {
                root_velocity
            } else {
                self.velocities[index - 1]
            };
            let relative_speed = self.velocities[index].distance(neighbour_velocity);
            let turning_rate = relative_speed / length / MAX_SUBSTEP_ANGLE;
            let wave_rate = node.rate(self.distance_solver.tension.max(hung_weight), length);
            rate = rate.max(turning_rate.max(wave_rate));
        }
        substeps_at(rate, world.seconds)
    }
}

/// `rotation`, followed by the shortest arc that makes it take `rest` to the direction of `now`.
pub fn align(rotation: Quat, rest: Vec3, now: Vec3) -> Quat {
    match ((rotation * rest).try_normalize(), now.try_normalize()) {
        (Some(from), Some(to)) => (Quat::from_rotation_arc(from, to) * rotation).normalize(),
        _ => rotation,
    }
}
