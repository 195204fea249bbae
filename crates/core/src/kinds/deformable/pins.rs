//! Which points are held, and by what.

use bevy::math::Vec3A;
use kinetarium_solvers::xpbd::{self, Hold};
use rapier3d::prelude::RigidBodyHandle;

use super::DeformableState;
use crate::{
    anchors::{Anchor, Holders},
    prelude::*,
    rigid::obstacle_id,
    shape::Region,
};

/// A point this many metres outside a pin's box is still in it.
const TOLERANCE: f64 = 1e-5;

/// A point that is pinned while it is elsewhere goes to its place at this rate in 1/s.
const PULL_RATE: f32 = 6.0;

/// A box in which points are held.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub struct Pin {
    /// Its lowest corner.
    #[setting(default = DVec3::new(-1.0, 1.49, -0.51), limits = POSITION)]
    pub min: DVec3,
    /// Its highest corner.
    #[setting(default = DVec3::new(1.0, 1.51, -0.49), limits = POSITION)]
    pub max: DVec3,
    /// The `Body` or `Character` that holds them. A free body is pulled. With none, the world.
    #[setting(limits = HOLDER)]
    pub attach_to: Option<String>,
    /// That character's bone.
    #[setting(limits = BONE)]
    pub bone: Option<String>,
}

#[derive(Clone, Default)]
pub struct Pins {
    /// Where each point started, from `origin`.
    rest: Vec<Vec3A>,
    pub origin: DVec3,
    settings: Vec<Pin>,
    /// What holds each.
    anchors: Vec<Anchor>,
    held: Vec<Held>,
    /// The first pin's anchor as it was last seen, for carrying the whole along on a teleport.
    last_seen: Option<(u64, Frame)>,
}

#[derive(Clone, Copy)]
struct Held {
    point: usize,
    pin: usize,
    /// In the anchor's frame: where it is held now, and where it belongs.
    now: Vec3,
    home: Vec3,
}

fn holds(pin: &Pin, place: DVec3) -> bool {
    place.cmpge(pin.min - TOLERANCE).all() && place.cmple(pin.max + TOLERANCE).all()
}

impl Pins {
    pub fn new(positions: &[Vec3A], origin: DVec3) -> Self {
        Self {
            rest: positions.into(),
            origin,
            ..Self::default()
        }
    }

    /// Notes that a tear has split `point`.
    pub fn copy(&mut self, point: usize, copy: usize) {
        self.rest.push(self.rest[point]);
        self.held.extend(
            self.held
                .iter()
                .find(|held| held.point == point)
                .map(|held| Held { point: copy, ..*held }),
        );
    }

    /// The free bodies that it is pinned to.
    pub fn carriers(&self) -> impl Iterator<Item = Option<RigidBodyHandle>> {
        self.anchors.iter().map(|anchor| anchor.body)
    }

    fn find_anchors(&mut self, entity: Entity, holders: &Holders) {
        let anchor = |pin: &Pin| {
            let named = holders.named(entity, pin.attach_to.as_deref(), pin.bone.as_deref());
            named.unwrap_or_else(|| holders.carrier(entity, self.origin))
        };
        if holders.is_placed(entity) {
            // In a game a pin can change holders, or be moved on its holder. It keeps its place in the object.
            for (pin, (old, settings)) in self.anchors.iter().zip(&self.settings).enumerate() {
                let home = anchor(settings).home;
                if home == old.home {
                    continue;
                }
                for held in self.held.iter_mut().filter(|held| held.pin == pin) {
                    held.now = home.to_local(old.home.to_world(held.now));
                    held.home = home.to_local(old.home.to_world(held.home));
                }
                if let Some((_, frame)) = self.last_seen.as_mut().filter(|_| pin == 0) {
                    *frame = *frame * old.home.inverse() * home;
                }
            }
        }
        self.anchors.clear();
        self.anchors.extend(self.settings.iter().map(anchor));
    }

    /// The first pin's anchor at the end of the tick.
    fn first_anchor(&self) -> Option<(u64, Frame)> {
        self.anchors.first().map(|anchor| (anchor.epoch, anchor.path[1]))
    }
}

impl DeformableState {
    /// Takes in an edit to the pins, or to what holds them.
    pub(super) fn link_pins(&mut self, entity: Entity, settings: &[Pin], holders: &Holders) {
        let pins = &mut self.pins;
        let is_changed = pins.settings != settings;
        pins.settings = settings.into();
        pins.find_anchors(entity, holders);

        // Until its first tick, it stands where its first anchor was at time 0.
        let at_start = pins
            .anchors
            .first()
            .filter(|_| self.substeps == 0)
            .map(|anchor| (u64::MAX, anchor.home));
        let last_seen = pins.last_seen.filter(|_| !is_changed).or(at_start);
        pins.last_seen = pins.first_anchor();
        if let Some(((_, from), (_, to))) = last_seen.zip(pins.last_seen).filter(|(last, now)| last.0 != now.0) {
            let turn = to.rotation * from.rotation.inverse();
            self.body.carry(turn, Vec3A::ZERO);
            self.is_motion_unseen = false;
            self.origin = to.position + turn.as_dquat() * (self.origin - from.position);
        }
        if is_changed {
            let held = |(point, (rest, position)): (usize, (&Vec3A, &Vec3A))| {
                let start = pins.origin + rest.as_dvec3();
                let pin = settings.iter().position(|pin| holds(pin, start))?;
                let anchor = &pins.anchors[pin];
                let now = anchor.path[1].to_local(self.origin + position.as_dvec3());
                Some(Held {
                    point,
                    pin,
                    now,
                    home: anchor.home.to_local(start),
                })
            };
            pins.held = pins
                .rest
                .iter()
                .zip(&self.body.points.positions)
                .enumerate()
                .filter_map(held)
                .collect();
        }
    }

    /// Tells the solver where the pins go in a tick of `seconds`.
    pub(super) fn hold_pins(&mut self, entity: Entity, holders: &Holders, seconds: f32) {
        let pins = &mut self.pins;
        pins.find_anchors(entity, holders);
        pins.last_seen = pins.first_anchor();
        let share = 1.0 - (-PULL_RATE * seconds).exp();
        let targets = pins.held.iter_mut().map(|held| {
            let anchor = &pins.anchors[held.pin];
            let from = (anchor.path[0].to_world(held.now) - self.origin).as_vec3a();
            held.now = held.now.lerp(held.home, share);
            let to = (anchor.path[1].to_world(held.now) - self.origin).as_vec3a();
            let hold = anchor
                .body
                .map_or(Hold::Driven(from, to), |body| Hold::Body(obstacle_id(body), held.now));
            xpbd::Pin {
                point: held.point as u32,
                hold,
            }
        });
        self.body.set_pins(targets);
    }
}

pub fn pin_errors(pins: &[Pin], path: &Path, context: Context) -> Vec<Finding> {
    let paths = || {
        pins.iter()
            .enumerate()
            .map(|(index, pin)| (path.then("pins").then(index), pin))
    };
    let bones = paths().filter_map(|(path, pin)| context.bone_error(&path, &pin.attach_to, &pin.bone));
    let boxes = paths().flat_map(|(path, pin)| {
        Region {
            min: pin.min,
            max: pin.max,
        }
        .errors(&path)
    });
    bones.chain(boxes).collect()
}

/// `places` are where the object's points start.
pub fn idle_pin_warnings(pins: &[Pin], places: &[DVec3], path: &Path) -> Vec<Finding> {
    let idle = pins
        .iter()
        .enumerate()
        .filter(|(_, pin)| !places.iter().any(|&place| holds(pin, place)));
    idle.map(|(index, _)| {
        Finding::new(
            path.then("pins").then(index),
            "no point starts in this box, so it holds nothing",
        )
    })
    .collect()
}
