//! Turns the poses that a game's entities have in each frame into a smooth path for each tick.
//!
//! Ticks run before `Update`, so the latest pose is a frame old, and a frame may hold several ticks or none. Each tick
//! therefore reads the pose of one usual frame earlier, from between the last two. Drawing makes up for that delay.

use std::collections::BTreeMap;

use bevy::{math::DVec3, prelude::*};
use kinetarium_core::{anchors::Frame, edits::Serials, tick::Clock};

use crate::attach::{Location, frame_of, locate, world_transform};

/// A step is a jump if it misses where the entity was heading by both this many metres and this many m/s.
const JUMP_DISTANCE: f64 = 0.25;
const JUMP_SPEED: f64 = 20.0;
/// A turn is a jump past both this many radians and this many rad/s.
const JUMP_ANGLE: f32 = 1.0;
const JUMP_SPIN: f32 = 40.0;
/// A frame is a hitch past both this many usual frames and this many seconds.
const HITCH_FRAMES: f64 = 4.0;
const HITCH_SECONDS: f64 = 0.05;
/// The weight of each frame in the usual length.
const FRAME_SMOOTHING: f64 = 0.05;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    /// An entity's space, on whatever carries it.
    Space(Entity),
    /// An entity's transform in the world.
    #[cfg_attr(not(feature = "rapier"), expect(dead_code))]
    Pose(Entity),
}

impl Subject {
    fn locate(self, world: &World) -> Option<Location> {
        match self {
            Self::Space(entity) => locate(world, entity),
            Self::Pose(entity) => frame_of(&world_transform(world, entity)?).map(Location::in_world),
        }
    }
}

/// A subject's way through one tick.
#[derive(Clone, Copy)]
pub struct Course {
    pub base: Option<Entity>,
    pub pulls: bool,
    /// On the base, at the start and the end of the tick.
    pub path: [Frame; 2],
    /// Changes when it jumps.
    pub epoch: u64,
}

struct Follower {
    /// Its poses in the last two frames.
    samples: [Frame; 2],
    /// The velocity from which it may go on, and that of its last step, which differ after a jump.
    velocities: [DVec3; 2],
    /// Whether the game moves it in the fixed schedule, so that its pose needs no smoothing.
    moves_in_ticks: bool,
    has_jumped: bool,
    course: Course,
    /// Whether the course is that of the coming tick.
    is_planned: bool,
}

impl Follower {
    fn new(location: Location) -> Self {
        Self {
            samples: [location.local; 2],
            velocities: [DVec3::ZERO; 2],
            moves_in_ticks: false,
            has_jumped: true,
            course: Course {
                base: location.base,
                pulls: location.pulls,
                path: [location.local; 2],
                epoch: 0,
            },
            is_planned: false,
        }
    }

    fn is_carried_alike(&self, location: Location) -> bool {
        self.course.base == location.base && self.course.pulls == location.pulls
    }

    /// Takes in the pose that it has `seconds` after the last.
    fn sample(&mut self, pose: Frame, seconds: f64) {
        let last = self.samples[1];
        let step = pose.position - last.position;
        let allowed = JUMP_DISTANCE.max(JUMP_SPEED * seconds);
        let misses = |velocity: &DVec3| step.distance(velocity * seconds) > allowed;
        let has_moved_off = step.length() > allowed && self.velocities.iter().all(misses);
        let has_spun = last.rotation.angle_between(pose.rotation) > JUMP_ANGLE.max(JUMP_SPIN * seconds as f32);
        if seconds > 0.0 {
            self.velocities[1] = step / seconds;
        }
        if has_moved_off || has_spun {
            let before = Frame {
                position: pose.position - self.velocities[0] * seconds,
                ..pose
            };
            self.samples = [before, pose];
            self.has_jumped = true;
        } else {
            self.samples = [last, pose];
            self.velocities[0] = self.velocities[1];
        }
    }
}

/// The lengths of frames, in seconds.
#[derive(Default)]
struct Frames {
    /// Between the last two samples.
    previous: f64,
    /// From the last sample to the end of this frame.
    present: f64,
    usual: f64,
}

impl Frames {
    fn begin(&mut self, seconds: f64) {
        self.previous = self.present;
        self.present = seconds;
        if self.usual == 0.0 {
            self.usual = seconds;
        } else if seconds > 0.0 {
            self.usual += (seconds.min(2.0 * self.usual) - self.usual) * FRAME_SMOOTHING;
            self.usual = self.usual.min(2.0 * seconds.max(self.previous));
        }
    }

    /// How far back from the last sample toward the one before a tick reads, this long before the end of the frame.
    fn share(&self, overstep: f64) -> f64 {
        if self.previous == 0.0 {
            return 0.0;
        }
        (overstep + self.usual - self.present) / self.previous
    }
}

/// The frame at this share of the way. It may lie beyond either end.
pub fn between(from: Frame, to: Frame, share: f64) -> Frame {
    if from == to || share == 0.0 {
        return from;
    }
    Frame {
        position: from.position.lerp(to.position, share),
        rotation: from.rotation.slerp(to.rotation, share as f32).normalize(),
    }
}

#[derive(Resource, Default)]
pub struct Followers {
    all: BTreeMap<Subject, Follower>,
    frames: Frames,
}

/// Runs in each frame, before its ticks.
pub fn sample_poses(world: &mut World) {
    world.resource_scope(|world, followers: Mut<Followers>| {
        let Followers { all, frames } = followers.into_inner();
        frames.begin(world.resource::<Time<Virtual>>().delta_secs_f64());
        let was_hitch = frames.previous > HITCH_SECONDS.max(HITCH_FRAMES * frames.usual);
        for (subject, follower) in all {
            let Some(location) = subject.locate(world).filter(|own| follower.is_carried_alike(*own)) else {
                continue;
            };
            let has_moved = location.local != follower.samples[1];
            if has_moved || !follower.moves_in_ticks {
                follower.moves_in_ticks = false;
                follower.sample(location.local, frames.previous);
                // The ticks of a hitch could not know where it went meanwhile.
                follower.has_jumped |= has_moved && was_hitch;
            }
        }
    });
}

/// The subject's course through the coming tick, if it has a place. Asking starts following it.
pub fn course(world: &mut World, subject: Subject) -> Option<Course> {
    let clock = *world.resource::<Clock>();
    let known = world.resource::<Followers>().all.get(&subject);
    if let Some(follower) = known.filter(|follower| follower.is_planned) {
        return Some(follower.course);
    }
    let location = subject.locate(world)?;
    let overstep = world.resource::<Time<Fixed>>().overstep().as_secs_f64();
    let epoch = world.resource_mut::<Serials>().issue();
    let Followers { all, frames } = world.resource_mut::<Followers>().into_inner();
    let follower = all.entry(subject).or_insert_with(|| Follower::new(location));
    if !follower.is_carried_alike(location) {
        *follower = Follower::new(location);
    }
    follower.moves_in_ticks |= location.local != follower.samples[1];
    let path = if follower.moves_in_ticks {
        follower.sample(location.local, clock.step());
        let path = follower.samples;
        follower.samples[0] = location.local;
        path
    } else {
        let [before, latest] = follower.samples;
        let share = frames.share(overstep).clamp(-1.0, 1.5);
        let end = between(latest, before, share);
        let start = Frame {
            position: end.position - follower.velocities[0] * clock.step(),
            ..end
        };
        [start, end]
    };
    if std::mem::take(&mut follower.has_jumped) {
        follower.course.epoch = epoch;
        follower.course.path = path;
    } else {
        follower.course.path = [follower.course.path[1], path[1]];
    }
    follower.is_planned = true;
    Some(follower.course)
}

/// The course that `course` made for the tick that is running.
pub fn planned_course(world: &World, subject: Subject) -> Option<Course> {
    let follower = world.resource::<Followers>().all.get(&subject)?;
    follower.is_planned.then_some(follower.course)
}

/// Called after a tick. Stops following whatever was not asked for.
pub fn end_tick(world: &mut World) {
    let mut followers = world.resource_mut::<Followers>();
    followers
        .all
        .retain(|_, follower| std::mem::take(&mut follower.is_planned));
}
