use std::sync::Arc;

use bevy::math::Affine3A;
use kinetarium_solvers::{obstacle::Pose, scratch::Scratch, spring_bone::Tail};

use super::{
    Character, Move,
    animator::{Animator, LocalPose},
    gait::Gait,
    springs,
    swinging::{self, ChainSpec, Swinging},
};
use crate::{
    anchors::Anchor,
    kinds::chain::{Mount, Plan, Strands},
    library::rig::{ColliderKind, MANNEQUIN, Rig, RigCollider},
    obstacles::{CharacterCollider, Obstacles},
    prelude::*,
    rigid::RigidWorld,
};

/// About how many bytes a bone takes, over the three stances.
const BONE_BYTES: usize = 600;

/// A character at one tick.
#[derive(Clone, Default)]
pub struct Stance {
    pub place: DVec3,
    heading: Quat,
    /// Relative to `place`, in the world's axes: as animated, and with chains and springs on top.
    animated: Vec<Affine3A>,
    pub bones: Vec<Affine3A>,
    pub(super) local: LocalPose,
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

#[derive(Component, Clone)]
pub struct CharacterState {
    pub rig: Arc<Rig>,
    animator: Animator,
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
}

impl State for CharacterState {
    fn hash(&self, hash: &mut StateHash) {
        hash.vector(self.stances[1].place);
        for bone in &self.stances[1].bones {
            hash.vector(Vec3::from(bone.translation).into());
        }
        for swinging in &self.swinging {
            swinging.strands.hash(hash);
        }
        for tail in &self.tails {
            hash.vector(tail.velocity.into());
        }
    }

    fn heap_bytes(&self) -> usize {
        self.rig.bones.len() * BONE_BYTES + self.swinging.iter().map(|own| own.strands.heap_bytes()).sum::<usize>()
    }
}

impl CharacterState {
    pub(super) fn new(settings: &Character, library: &Library, epoch: u64) -> Self {
        let rig = library
            .rig(settings.model.as_ref())
            .unwrap_or_else(|_| MANNEQUIN.clone());
        let animator = Animator::new(settings, &rig, library);
        let mut state = Self {
            rig,
            gait: Gait::new(settings, animator.stature()),
            animator,
            playhead: 0.0,
            stances: Default::default(),
            home: Stance::default(),
            epoch,
            swinging: Vec::new(),
            tails: Vec::new(),
            spring_work: Scratch::default(),
        };
        state.home = state.stance(settings, Stance::default());
        state.stances = [state.home.clone(), state.home.clone()];
        state
    }

    pub(super) fn perform(&mut self, doing: Move) {
        self.gait.begin(doing);
    }

    /// Puts it at once where the settings say.
    pub(super) fn teleport(&mut self, settings: &Character, epoch: u64) {
        let stance = self.stance(settings, Stance::default());
        self.stances = [stance.clone(), stance];
        self.epoch = epoch;
    }

    /// Has its springs start at rest when it is next linked.
    pub(super) fn reset_springs(&mut self) {
        self.tails.clear();
    }

    pub(super) fn animate(&mut self, settings: &Character, seconds: f64) {
        self.gait.advance(settings, seconds);
        self.playhead += settings.animation_speed * seconds;
        self.stances.swap(0, 1);
        let spare = std::mem::take(&mut self.stances[1]);
        self.stances[1] = self.stance(settings, spare);
    }

    /// The stance that the gait and the animation give now. It reuses the allocations of `stance`.
    fn stance(&self, settings: &Character, mut stance: Stance) -> Stance {
        let Self {
            rig, gait, playhead, ..
        } = self;
        self.animator
            .pose(settings, rig, gait, *playhead, &mut stance.local, &mut stance.animated);
        let heading = gait.facing().as_quat();
        rig.pose(
            stance.local.bones.iter().copied(),
            Affine3A::from_scale_rotation_translation(
                Vec3::splat(settings.scale as f32),
                heading * settings.model_facing(rig),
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

    pub(super) fn anchor(&self, bone: Option<usize>) -> Anchor {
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

    /// The model's own colliders and those of the settings, over the tick.
    pub(super) fn colliders<'a>(&'a self, settings: &'a Character) -> impl Iterator<Item = CharacterCollider> + 'a {
        let is_solid = |collider: &&RigCollider| collider.kind == ColliderKind::Outside && !self.is_oversized(collider);
        let own = self.rig.colliders.iter().filter(is_solid).map(|collider| {
            let [before, now] = &self.stances;
            let (_, from) = springs::placed(collider, &before.animated[collider.bone]);
            let (shape, to) = springs::placed(collider, &now.animated[collider.bone]);
            let frame = |pose: Pose, place: DVec3| Frame {
                position: place + DVec3::from(pose.position),
                rotation: pose.rotation,
            };
            CharacterCollider {
                path: [frame(from, before.place), frame(to, now.place)],
                shape,
            }
        });
        let added = settings.colliders.iter().filter_map(|collider| {
            let bones =
                [&collider.bone, collider.to.as_ref().unwrap_or(&collider.bone)].map(|name| self.rig.position(name));
            let ends = self
                .stances
                .each_ref()
                .map(|stance| bones.map(|bone| stance.frame(bone).to_world(collider.offset.as_vec3())));
            bones[0].map(|_| CharacterCollider::capsule(ends, collider.radius as f32))
        });
        own.chain(added)
    }

    /// VRM authors fence springs in with huge spheres, which are no part of the body.
    fn is_oversized(&self, collider: &RigCollider) -> bool {
        collider.radius > 0.25 * (self.rig.bounds.1.y - self.rig.bounds.0.y)
    }

    /// A line's target pose in its mount's frame. It reuses the allocation of `points`.
    fn shape(&self, settings: &Character, line: &swinging::Line, mount: &Mount, mut points: Vec<Vec3>) -> Vec<Vec3> {
        let now = &self.stances[1];
        let frame = mount.path()[1].relative_to(self.stances[1].place);
        line.animated(&self.rig, &now.animated, settings.scale as f32, &mut points);
        for point in points.iter_mut() {
            *point = frame.to_local(*point);
        }
        points
    }

    /// Gives it the chains and springs that the settings ask for, and keeps those that it has.
    pub(super) fn link(&mut self, settings: &Character, forces: &Forces, obstacles: &Obstacles) {
        let mut old = std::mem::take(&mut self.swinging);
        for ChainSpec { line, dynamics, scale } in swinging::chain_specs(settings, &self.rig) {
            let parent = line.parent(&self.rig);
            let mount = self.mount(parent);
            let shapes = vec![self.shape(settings, &line, &mount, Vec::new())];
            let kept = old.iter().position(|swinging| swinging.line.is_like(&line));
            let strands = if let Some(mut strands) = kept.map(|place| old.remove(place).strands) {
                strands.put_on(&mount);
                strands.reshape(&shapes);
                strands.retune(&dynamics, scale);
                strands
            } else {
                let mut strands = Strands::new(shapes, &mount, &dynamics, scale);
                strands.settle(&mount, None, forces, obstacles);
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
        match settings.springs {
            None => self.tails.clear(),
            Some(_) if self.tails.is_empty() => self.tails = springs::at_rest(&self.rig, &self.stances[1].animated),
            Some(_) => {}
        }
    }

    /// `held` is a point's number, counted through the chains, and where it is wanted.
    pub(super) fn plan_chains(&mut self, settings: &Character, mut held: Option<(usize, Vec3)>, forces: &Forces) {
        for place in 0..self.swinging.len() {
            let mount = self.mount(self.swinging[place].parent);
            let spare = std::mem::take(&mut self.swinging[place].places);
            self.swinging[place].places = self.shape(settings, &self.swinging[place].line, &mount, spare);
            let Swinging { strands, places, .. } = &mut self.swinging[place];
            strands.reshape(std::slice::from_ref(places));
            strands.airspeed = mount.anchor.heading * Vec3::Z * self.gait.speed() as f32;
            let plan = Plan {
                root: mount,
                tip: None,
                hand: held,
            };
            strands.plan_tick(plan, forces);
            held = held.and_then(|(number, position)| Some((number.checked_sub(places.len())?, position)));
        }
    }

    pub(crate) fn strands_mut(&mut self) -> impl Iterator<Item = &mut Strands> {
        self.swinging.iter_mut().map(|swinging| &mut swinging.strands)
    }

    pub(super) fn step_springs(&mut self, settings: &Character, forces: &Forces, rigid: &RigidWorld) {
        let Some(tuning) = settings.springs.as_ref().filter(|_| !self.tails.is_empty()) else {
            return;
        };
        let [before, now] = &mut self.stances;
        let shift = (before.place - now.place).as_vec3();
        for tail in &mut self.tails {
            tail.position += shift;
        }
        let springs::Work {
            earlier,
            obstacles,
            swings,
            poses,
            factors,
        } = &mut *self.spring_work;
        earlier.clear();
        earlier.extend(
            before
                .animated
                .iter()
                .map(|&bone| Affine3A::from_translation(shift) * bone),
        );
        let scale = settings.scale as f32;
        let animation = springs::AnimationStep {
            rig: &self.rig,
            bones: [earlier, &now.animated],
            origin: now.place.as_vec3(),
            scale,
        };
        let reach = self.rig.bounds.0.distance(self.rig.bounds.1) * scale;
        obstacles.clear();
        obstacles.extend(rigid.obstacles(now.place, Vec3::ZERO, reach, forces.clock.step() as f32, &[]));
        swings.resize(now.bones.len(), Affine3A::IDENTITY);
        springs::step(
            &mut self.tails,
            tuning,
            &animation,
            obstacles,
            (swings, poses, factors),
            forces,
        );
        for (bone, swing) in now.bones.iter_mut().zip(swings) {
            *bone = *swing * *bone;
        }
    }

    /// Turns the bones that swing, and lists their joints.
    pub(super) fn finish_stance(&mut self, settings: &Character, points: &mut Vec<Point>) {
        let now = &mut self.stances[1];
        points.clear();
        for swinging in &mut self.swinging {
            swinging.drive(&self.rig, &mut now.bones, now.place, settings.scale as f32);
            swinging.strands.list_points(points);
        }
        for tail in &self.tails {
            let point = Point::new(points.len() as u64, now.place + DVec3::from(tail.position), 0.0, 0.0);
            points.push(Point {
                has_trail: false,
                ..point
            });
        }
    }

    pub(super) fn spring_count(&self) -> usize {
        self.tails.len()
    }

    pub(super) fn metrics(&self) -> Metrics {
        let stretch = self
            .swinging
            .iter()
            .map(|swinging| swinging.strands.stretch())
            .fold(0.0, f64::max);
        Metrics(vec![("speed", self.gait.speed()), ("stretch", stretch)])
    }
}
