//! Which points are held, and by what.

use bevy::math::{DVec3, Vec3, Vec3A};
use kinetarium_solvers::xpbd::{self, Hold};

use crate::{
    scene::{Finding, Object, Path, Pin, Scene},
    sim::{
        anchors::{Anchor, Frame},
        rigid::obstacle_id,
        world::{Owner, World},
    },
};

/// A point this many metres outside a pin's box is still in it.
const TOLERANCE: f64 = 1e-5;
/// A point that is pinned while it is elsewhere goes to its place at this rate in 1/s.
const DRAW_RATE: f32 = 6.0;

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

    fn find_anchors(&mut self, world: &World) {
        let anchor = |pin: &Pin| world.anchor(pin.attach_to.as_deref(), pin.bone.as_deref(), self.origin);
        self.anchors.clear();
        self.anchors.extend(self.settings.iter().map(anchor));
    }

    /// Takes in an edit to the pins, or to what holds them.
    pub fn follow(&mut self, settings: &[Pin], owner: Owner, world: &mut World) {
        let is_changed = self.settings != settings;
        self.settings = settings.into();
        self.find_anchors(world);
        let anchors = &self.anchors;
        let Some(placed) = world.deformables.all.get_mut(&owner) else {
            return;
        };
        let seen = anchors.first().map(|anchor| (anchor.epoch, anchor.path[1]));
        let last_seen = self.last_seen.filter(|_| !is_changed).or(anchors
            .first()
            .filter(|_| placed.substeps == 0)
            .map(|anchor| (u64::MAX, anchor.home)));
        if let Some(((_, from), (_, to))) = last_seen.zip(seen).filter(|(last, now)| last.0 != now.0) {
            let turn = to.rotation * from.rotation.inverse();
            placed.body.carry(turn, Vec3A::ZERO);
            placed.origin = to.position + turn.as_dquat() * (placed.origin - from.position);
        }
        self.last_seen = seen;
        if is_changed {
            let held = |(point, (rest, position)): (usize, (&Vec3A, &Vec3A))| {
                let start = self.origin + rest.as_dvec3();
                let pin = settings.iter().position(|pin| holds(pin, start))?;
                Some(Held {
                    point,
                    pin,
                    now: anchors[pin].path[1].to_local(placed.origin + position.as_dvec3()),
                    home: anchors[pin].home.to_local(start),
                })
            };
            self.held = self
                .rest
                .iter()
                .zip(&placed.body.points.positions)
                .enumerate()
                .filter_map(held)
                .collect();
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

    /// Tells the solver where the pins go in this tick.
    pub fn hold(&mut self, owner: Owner, world: &mut World) {
        self.find_anchors(world);
        let (anchors, share) = (&self.anchors, 1.0 - (-DRAW_RATE * world.clock.step() as f32).exp());
        let Some(placed) = world.deformables.all.get_mut(&owner) else {
            return;
        };
        self.last_seen = anchors.first().map(|anchor| (anchor.epoch, anchor.path[1]));
        placed.carriers.clear();
        placed.carriers.extend(anchors.iter().map(|anchor| anchor.body));
        let pins = self.held.iter_mut().map(|held| {
            let (anchor, before) = (&anchors[held.pin], held.now);
            held.now = before.lerp(held.home, share);
            let [from, to] = [(anchor.path[0], before), (anchor.path[1], held.now)]
                .map(|(frame, on)| (frame.to_world(on) - placed.origin).as_vec3a());
            xpbd::Pin {
                point: held.point as u32,
                hold: anchor
                    .body
                    .map_or(Hold::Driven(from, to), |body| Hold::Body(obstacle_id(body), held.now)),
            }
        });
        placed.body.set_pins(pins);
    }
}

pub fn warnings(object: &Object, scene: &Scene, path: &Path) -> Vec<Finding> {
    let mut findings = Vec::new();
    let places: Vec<DVec3> = match object {
        Object::Cloth(settings) => {
            let (threads, triangles, origin) = super::cloth::weave(settings, &scene.library);
            if settings.pressure > 0.0 && !super::surfaces::is_closed(&triangles) {
                findings.push(Finding::new(
                    path.then("pressure"),
                    "only a closed shape holds pressure",
                ));
            }
            threads.iter().map(|thread| origin + thread.rest.as_dvec3()).collect()
        }
        Object::SoftBody(settings) if !settings.pins.is_empty() => super::soft::build(settings, &scene.library)
            .0
            .points
            .positions
            .iter()
            .map(|node| settings.position + node.as_dvec3())
            .collect(),
        _ => Vec::new(),
    };
    let idle = object
        .pins()
        .iter()
        .enumerate()
        .filter(|(_, pin)| !places.iter().any(|&place| holds(pin, place)));
    findings.extend(idle.map(|(index, _)| {
        Finding::new(
            path.then("pins").then(index),
            "no point starts in this box, so it holds nothing",
        )
    }));
    findings
}
