//! A character: it is animated first, and then its chains and springs follow.

mod gait;
mod springs;
mod swinging;

use std::sync::Arc;

use bevy::{
    math::{Affine3A, DVec3, Quat, Vec3},
    transform::components::Transform,
};
use gait::Gait;
use kinetarium_solvers::{obstacle::Pose, scratch::Scratch, spring_bone::Tail};
use swinging::Swinging;
pub use swinging::{TIE, TIE_DIRECTION};

use super::strands::{Mount, Strands};
use crate::{
    scene::{
        Character, Motion, Move, Object, Region, Scene,
        library::rig::{ColliderKind, MANNEQUIN, Rig, RigCollider},
    },
    sim::{
        actor::{Actor, Metrics, Point},
        anchors::{Anchor, CharacterCollider, Frame},
        hash::StateHash,
        world::{Owner, World},
    },
};

/// A change of position faster than this, in m/s at a scale of 1, is a teleport.
const FASTEST_STEP: f64 = 10.0;

/// A character at one tick.
#[derive(Clone, Default)]
pub struct Stance {
    pub place: DVec3,
    heading: Quat,
    /// Relative to `place`, in the world's axes: as animated, and with chains and springs on top.
    animated: Vec<Affine3A>,
    pub bones: Vec<Affine3A>,
    /// Each bone as animated, in its parent.
    locals: Vec<Transform>,
}

impl Stance {
    /// A bone's frame, or with none the whole character's.
    fn frame(&self, bone: Option<usize>) -> Frame {
        bone.map_or(
            Frame {
                position: self.place,
                rotation: self.heading,
            },
            |bone| {
                let (_, rotation, position) = self.animated[bone].to_scale_rotation_translation();
                Frame {
                    position: self.place + DVec3::from(position),
                    rotation: Some(rotation.normalize())
                        .filter(|turn| turn.is_finite())
                        .unwrap_or_default(),
                }
            },
        )
    }
}

#[derive(Clone)]
pub struct CharacterActor {
    settings: Character,
    owner: Owner,
    pub rig: Arc<Rig>,
    gait: Gait,
    /// How far its animation has played, in seconds.
    playhead: f64,
    /// A tick ago, and now.
    pub stances: [Stance; 2],
    home: Stance,
    epoch: u64,
    swinging: Vec<Swinging>,
    /// Of a VRM's springs, relative to its place.
    tails: Vec<Tail>,
    spring_work: Scratch<springs::Work>,
    points: Vec<Point>,
}

impl CharacterActor {
    pub fn new(settings: &Character, owner: Owner, world: &mut World) -> Self {
        let rig = world
            .library
            .rig(settings.model.as_ref())
            .unwrap_or_else(|_| MANNEQUIN.clone());
        let (stances, home, swinging, tails, spring_work, points) = Default::default();
        let (gait, epoch) = (Gait::new(settings), world.new_epoch());
        let mut actor = Self {
            settings: settings.clone(),
            owner,
            rig,
            gait,
            playhead: 0.0,
            stances,
            home,
            epoch,
            swinging,
            tails,
            spring_work,
            points,
        };
        actor.home = actor.stance(&actor.gait, 0.0, Stance::default());
        actor.stances = [actor.home.clone(), actor.home.clone()];
        actor.publish(world);
        actor
    }

    pub fn perform(&mut self, doing: Move) {
        self.gait.begin(doing);
    }

    /// `stance` only lends its memory.
    fn stance(&self, gait: &Gait, playhead: f64, mut stance: Stance) -> Stance {
        let (settings, rig, locals) = (&self.settings, &*self.rig, &mut stance.locals);
        locals.clear();
        locals.extend(rig.bones.iter().map(|bone| bone.rest));
        if Arc::ptr_eq(&self.rig, &MANNEQUIN) {
            gait.pose(settings, rig, locals, &mut stance.animated);
        } else if let Some(clip) = rig
            .clips
            .iter()
            .find(|clip| Some(&clip.name) == settings.animation.as_ref())
        {
            clip.pose((playhead % f64::from(clip.seconds).max(1e-6)) as f32, locals);
        }
        let heading = gait.facing().as_quat();
        rig.pose(
            locals.iter().copied(),
            Affine3A::from_scale_rotation_translation(
                Vec3::splat(settings.scale as f32),
                heading * rig.facing,
                Vec3::ZERO,
            ),
            &mut stance.animated,
        );
        stance.bones.clone_from(&stance.animated);
        let size = f64::from(rig.bounds.1.y / MANNEQUIN.bounds.1.y) * settings.scale;
        Stance {
            place: gait.place(settings, size),
            heading,
            ..stance
        }
    }

    fn anchor(&self, bone: Option<usize>) -> Anchor {
        let path = self.stances.each_ref().map(|stance| stance.frame(bone));
        Anchor {
            path,
            home: self.home.frame(bone),
            heading: self.stances[1].heading,
            home_heading: self.home.heading,
            epoch: self.epoch,
            body: None,
        }
    }

    /// The frame on a bone that faces as the character does at rest.
    fn mount(&self, bone: Option<usize>) -> Mount {
        let anchor = self.anchor(bone);
        let upright = if Arc::ptr_eq(&self.rig, &MANNEQUIN) {
            anchor.home.rotation
        } else {
            anchor.home_heading
        };
        Mount::at(anchor, anchor.home.position, upright)
    }

    /// Offers its bones and colliders to everything that swings.
    fn publish(&self, world: &mut World) {
        world.anchors.insert((self.owner, Owner::named("")), self.anchor(None));
        for (index, bone) in self.rig.bones.iter().enumerate().rev() {
            world
                .anchors
                .insert((self.owner, Owner::named(&bone.name)), self.anchor(Some(index)));
        }
        let own = self
            .rig
            .colliders
            .iter()
            .filter(|collider| collider.kind == ColliderKind::Outside && !self.is_oversized(collider));
        let own = own.map(|collider| {
            let [from, to] = self
                .stances
                .each_ref()
                .map(|stance| (springs::placed(collider, &stance.animated[collider.bone]), stance.place));
            let frame = |((_, pose), place): &((_, Pose), DVec3)| Frame {
                position: place + DVec3::from(pose.position),
                rotation: pose.rotation,
            };
            CharacterCollider {
                path: [frame(&from), frame(&to)],
                shape: to.0.0,
            }
        });
        let added = self.settings.colliders.iter().filter_map(|collider| {
            let bones =
                [&collider.bone, collider.to.as_ref().unwrap_or(&collider.bone)].map(|name| self.rig.find(name).ok());
            let ends = self
                .stances
                .each_ref()
                .map(|stance| bones.map(|bone| stance.frame(bone).to_world(collider.offset.as_vec3())));
            bones[0].map(|_| CharacterCollider::capsule(ends, collider.radius as f32))
        });
        let guards = world.guards.entry(self.owner).or_default();
        guards.clear();
        guards.extend(own.chain(added));
    }

    /// VRM authors fence springs in with huge spheres, which are no part of the body.
    fn is_oversized(&self, collider: &RigCollider) -> bool {
        collider.radius > 0.25 * (self.rig.bounds.1.y - self.rig.bounds.0.y)
    }

    /// A line's target pose in its mount's frame. `points` only lends its memory.
    fn shape(&self, line: &swinging::Line, mount: &Mount, mut points: Vec<Vec3>) -> Vec<Vec3> {
        let (now, frame) = (&self.stances[1], mount.path()[1].relative_to(self.stances[1].place));
        line.animated(&self.rig, &now.animated, self.settings.scale as f32, &mut points);
        points.iter_mut().for_each(|point| *point = frame.to_local(*point));
        points
    }

    fn step_springs(&mut self, world: &World) {
        let ([before, now], Some(settings)) = (
            &mut self.stances,
            self.settings.springs.as_ref().filter(|_| !self.tails.is_empty()),
        ) else {
            return;
        };
        let shift = (before.place - now.place).as_vec3();
        self.tails.iter_mut().for_each(|tail| tail.position += shift);
        let springs::Work {
            earlier,
            obstacles,
            swings,
            poses,
        } = &mut *self.spring_work;
        earlier.clear();
        earlier.extend(
            before
                .animated
                .iter()
                .map(|&bone| Affine3A::from_translation(shift) * bone),
        );
        let scale = self.settings.scale as f32;
        let stride = springs::Stride {
            rig: &self.rig,
            bones: [earlier, &now.animated],
            origin: now.place.as_vec3(),
            scale,
        };
        let reach = self.rig.bounds.0.distance(self.rig.bounds.1) * scale;
        obstacles.clear();
        obstacles.extend(
            world
                .rigid
                .obstacles(now.place, Vec3::ZERO, reach, world.clock.step() as f32, &[]),
        );
        swings.resize(now.bones.len(), Affine3A::IDENTITY);
        springs::step(&mut self.tails, settings, &stride, obstacles, (swings, poses), world);
        now.bones
            .iter_mut()
            .zip(swings)
            .for_each(|(bone, swing)| *bone = *swing * *bone);
    }

    fn finish_stance(&mut self) {
        let now = &mut self.stances[1];
        self.points.clear();
        for swinging in &mut self.swinging {
            swinging.drive(&self.rig, &mut now.bones, now.place, self.settings.scale as f32);
            swinging.strands.list_points(&mut self.points);
        }
        for tail in &self.tails {
            self.points.push(Point {
                has_trail: false,
                ..Point::new(
                    self.points.len() as u64,
                    now.place + DVec3::from(tail.position),
                    0.0,
                    0.0,
                )
            });
        }
    }
}

impl Actor for CharacterActor {
    fn solver(&self) -> &'static str {
        "chains"
    }

    fn retune(&mut self, object: &Object, world: &mut World) -> bool {
        let Object::Character(new) = object else { return false };
        if new.model != self.settings.model {
            return false;
        }
        let old = std::mem::replace(&mut self.settings, new.clone());
        if new.position.distance(old.position) > FASTEST_STEP * new.scale.sqrt().min(1.0) * world.clock.step()
            || new.scale != old.scale
        {
            self.stances = [(); 2].map(|()| self.stance(&self.gait, self.playhead, Stance::default()));
            self.epoch = world.new_epoch();
        }
        if new.scale != old.scale {
            self.tails.clear();
        }
        self.publish(world);
        true
    }

    fn link(&mut self, world: &mut World) {
        let mut old = std::mem::take(&mut self.swinging);
        for (line, dynamics, scale) in swinging::wanted(&self.settings, &self.rig) {
            let (parent, kept) = (
                line.parent(&self.rig),
                old.iter().position(|swinging| swinging.line.is_like(&line)),
            );
            let mount = self.mount(parent);
            let shapes = vec![self.shape(&line, &mount, Vec::new())];
            let strands = if let Some(mut strands) = kept.map(|place| old.remove(place).strands) {
                strands.put_on(&mount);
                strands.reshape(&shapes);
                strands.retune(&dynamics, scale);
                strands
            } else {
                let mut strands = Strands::new(shapes, &mount, &dynamics, scale);
                strands.settle(&mount, None, world);
                strands
            };
            self.swinging.push(Swinging {
                line,
                parent,
                strands,
                places: Vec::new(),
                is_below: Vec::new(),
            });
        }
        match self.settings.springs {
            None => self.tails.clear(),
            Some(_) if self.tails.is_empty() => self.tails = springs::at_rest(&self.rig, &self.stances[1].animated),
            Some(_) => {}
        }
        self.finish_stance();
    }

    fn prepare(&mut self, world: &mut World) {
        self.gait.advance(&self.settings, world.clock.step());
        self.playhead += self.settings.animation_speed * world.clock.step();
        self.stances.swap(0, 1);
        let spare = std::mem::take(&mut self.stances[1]);
        self.stances[1] = self.stance(&self.gait, self.playhead, spare);
        self.publish(world);
    }

    fn solve(&mut self, world: &mut World) {
        let mut held = world
            .hand
            .filter(|hand| hand.holds.0 == self.owner)
            .map(|hand| (hand.holds.1 as usize, hand.position));
        for place in 0..self.swinging.len() {
            let mount = self.mount(self.swinging[place].parent);
            let spare = std::mem::take(&mut self.swinging[place].places);
            self.swinging[place].places = self.shape(&self.swinging[place].line, &mount, spare);
            let Swinging { strands, places, .. } = &mut self.swinging[place];
            let points = places.len();
            strands.reshape(std::slice::from_ref(places));
            strands.airspeed = mount.anchor.heading * Vec3::Z * self.gait.speed() as f32;
            strands.step(&mount, None, held, world);
            held = held.and_then(|(number, position)| Some((number.checked_sub(points)?, position)));
        }
        self.step_springs(world);
    }

    fn advance(&mut self, _: &mut World) {
        self.finish_stance();
    }

    fn points(&self) -> &[Point] {
        &self.points
    }

    fn can_be_held(&self, index: u64) -> bool {
        (index as usize) < self.points.len() - self.tails.len()
    }

    fn metrics(&self, _: &World) -> Metrics {
        vec![
            ("speed", self.gait.speed()),
            (
                "stretch",
                self.swinging
                    .iter()
                    .map(|swinging| swinging.strands.stretch())
                    .fold(0.0, f64::max),
            ),
        ]
    }

    fn hash(&self, hash: &mut StateHash) {
        hash.vector(self.stances[1].place);
        self.stances[1]
            .bones
            .iter()
            .for_each(|bone| hash.vector(Vec3::from(bone.translation).into()));
        self.swinging.iter().for_each(|swinging| swinging.strands.hash(hash));
        self.tails.iter().for_each(|tail| hash.vector(tail.velocity.into()));
    }
}

pub fn outline(settings: &Character, scene: &Scene, points: &mut Vec<DVec3>) {
    let Ok(rig) = scene.library.rig(settings.model.as_ref()) else {
        return;
    };
    let swing = if let Motion::Oscillate { amplitude, .. } = settings.motion {
        amplitude
    } else {
        DVec3::ZERO
    };
    let (bounds, facing) = (
        Region {
            min: rig.bounds.0.into(),
            max: rig.bounds.1.into(),
        },
        Gait::new(settings).facing(),
    );
    points.extend(
        bounds
            .corners()
            .map(|corner| settings.position + facing * corner * settings.scale)
            .flat_map(|corner| [corner - swing, corner + swing]),
    );
}
