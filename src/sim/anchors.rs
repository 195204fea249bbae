//! What bodies and bones offer to the particle solvers: something to hang from, and something to hit.

use bevy::math::{DVec3, Quat, Vec3};
use bevy_rapier3d::rapier::prelude::RigidBodyHandle;
use kinetarium_solvers::{
    chain::align,
    obstacle::{Obstacle, ObstacleShape, Pose},
};

use super::world::{Owner, World};

/// The friction of a character's surface.
const SKIN_FRICTION: f32 = 0.3;

/// A pose in double precision, so that it stays smooth far from the origin.
#[derive(Clone, Copy, Debug, Default)]
pub struct Frame {
    pub position: DVec3,
    pub rotation: Quat,
}

impl Frame {
    pub fn relative_to(self, origin: DVec3) -> Pose {
        Pose {
            position: (self.position - origin).as_vec3(),
            rotation: self.rotation,
        }
    }

    pub fn to_world(self, local: Vec3) -> DVec3 {
        self.position + DVec3::from(self.rotation * local)
    }

    pub fn to_local(self, world: DVec3) -> Vec3 {
        self.rotation.inverse() * (world - self.position).as_vec3()
    }
}

/// A moving frame. Whatever owns it sets it in `prepare`, for the tick that is beginning.
#[derive(Clone, Copy, Debug, Default)]
pub struct Anchor {
    /// At the start and the end of the tick.
    pub path: [Frame; 2],
    /// At time 0, by which scenes place what is attached to it.
    pub home: Frame,
    /// Which way its owner faces, now and at time 0.
    pub heading: Quat,
    pub home_heading: Quat,
    /// Changes when it is put somewhere else at once.
    pub epoch: u64,
    /// Set where it is a free body, which can be pulled.
    pub body: Option<RigidBodyHandle>,
}

/// An object, and one of its bones or, for the empty name, itself.
pub type AnchorKey = (Owner, Owner);

pub fn anchor_key(object: &str, bone: Option<&str>) -> AnchorKey {
    (Owner::named(object), Owner::named(bone.unwrap_or_default()))
}

impl Anchor {
    pub fn still(frame: Frame) -> Self {
        Self {
            path: [frame; 2],
            home: frame,
            ..Self::default()
        }
    }
}

/// One of a character's colliders, over the tick.
#[derive(Clone)]
pub struct CharacterCollider {
    pub shape: ObstacleShape,
    pub path: [Frame; 2],
}

impl CharacterCollider {
    /// Three loops round it, as short lines.
    pub fn outline(&self, mut draw: impl FnMut([Vec3; 2])) {
        let ObstacleShape::Capsule { half_length, radius } = self.shape else {
            return;
        };
        for (across, up) in [(Vec3::X, Vec3::Y), (Vec3::Z, Vec3::Y), (Vec3::X, Vec3::Z)] {
            let place = |step: u8| {
                let (sin, cos) = ((f32::from(step) + 0.5) * 15f32.to_radians()).sin_cos();
                self.path[1]
                    .to_world(across * cos * radius + up * (sin * radius + up.y * half_length.copysign(sin)))
                    .as_vec3()
            };
            (0..24).for_each(|step| draw([place(step), place(step + 1)]));
        }
    }

    /// `ends` are the capsule's two, at the start and at the end of the tick.
    pub fn capsule(ends: [[DVec3; 2]; 2], radius: f32) -> Self {
        let mut rotation = Quat::IDENTITY;
        let path = ends.map(|[from, to]| {
            rotation = align(rotation, Vec3::Y, (to - from).as_vec3());
            Frame {
                position: from.midpoint(to),
                rotation,
            }
        });
        Self {
            shape: ObstacleShape::Capsule {
                half_length: ends[1][0].distance(ends[1][1]) as f32 / 2.0,
                radius,
            },
            path,
        }
    }
}

impl World {
    pub fn new_epoch(&mut self) -> u64 {
        self.epochs += 1;
        self.epochs
    }

    /// Takes out all that an object has put in.
    pub fn forget(&mut self, owner: Owner) {
        self.rigid.remove_all_of(owner);
        self.anchors.retain(|key, _| key.0 != owner);
        self.guards.remove(&owner);
        self.deformables.all.remove(&owner);
    }

    /// The anchor that a scene means, or without one the world at `position`.
    pub fn anchor(&self, object: Option<&str>, bone: Option<&str>, position: DVec3) -> Anchor {
        let named = object.and_then(|object| self.anchors.get(&anchor_key(object, bone)));
        named.copied().unwrap_or_else(|| {
            Anchor::still(Frame {
                position,
                rotation: Quat::IDENTITY,
            })
        })
    }

    /// Adds copies of all that may come within `radius` of `centre` in this tick, with positions relative to `origin`.
    pub fn add_obstacles(
        &self,
        origin: DVec3,
        centre: Vec3,
        radius: f32,
        needed: &[Option<RigidBodyHandle>],
        obstacles: &mut Vec<Obstacle>,
    ) {
        let seconds = self.clock.step() as f32;
        let guards = self.guards.values().flatten().map(|guard| {
            let [from, to] = guard.path.map(|frame| frame.relative_to(origin));
            Obstacle::driven(guard.shape.clone(), from, to, seconds, SKIN_FRICTION)
        });
        let is_near = |guard: &Obstacle| {
            guard.pose.position.distance(centre) < radius + guard.shape.reach() + guard.velocity.length() * seconds
        };
        obstacles.extend(
            self.rigid
                .obstacles(origin, centre, radius, seconds, needed)
                .chain(guards.filter(is_near)),
        );
    }
}
