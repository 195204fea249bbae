//! Something to hit. A particle solver gets copies of what is near it, moves them in its own substeps, and hands back
//! what it did to them.

use std::collections::BTreeMap;

use bevy::{
    ecs::{prelude::*, system::SystemParam},
    math::{DVec3, Quat, Vec3},
};
use kinetarium_solvers::{
    chain::align,
    obstacle::{Obstacle, ObstacleShape},
};
use rapier3d::prelude::RigidBodyHandle;

use crate::{
    anchors::Frame,
    character_grid::CharacterGrid,
    rigid::RigidWorld,
    tick::{Clock, ObjectId},
};

/// The friction of a character's surface.
pub(crate) const SKIN_FRICTION: f32 = 0.3;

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

#[derive(Resource, Clone, Default)]
pub struct CharacterColliders(pub BTreeMap<ObjectId, Vec<CharacterCollider>>);

#[derive(SystemParam)]
pub struct Obstacles<'w> {
    pub rigid: ResMut<'w, RigidWorld>,
    characters: Res<'w, CharacterColliders>,
    grid: Res<'w, CharacterGrid>,
    clock: Res<'w, Clock>,
}

impl Obstacles<'_> {
    /// Adds copies of all that may come within `radius` of `centre` in this tick, with positions relative to `origin`.
    /// The bodies that are `needed` are added however far away they are.
    pub fn gather(
        &self,
        origin: DVec3,
        centre: Vec3,
        radius: f32,
        needed: &[Option<RigidBodyHandle>],
        obstacles: &mut Vec<Obstacle>,
    ) {
        let seconds = self.clock.step() as f32;
        let copy = |collider: &CharacterCollider| {
            let [from, to] = collider.path.map(|frame| frame.relative_to(origin));
            Obstacle::driven(collider.shape.clone(), from, to, seconds, SKIN_FRICTION)
        };
        let is_near = |obstacle: &Obstacle| {
            obstacle.pose.position.distance(centre)
                < radius + obstacle.shape.bounding_radius() + obstacle.velocity.length() * seconds
        };
        obstacles.extend(self.rigid.obstacles(origin, centre, radius, seconds, needed));
        self.grid.for_each_near(origin + centre.as_dvec3(), radius, |id| {
            let colliders = self.characters.0.get(&id).into_iter().flatten();
            obstacles.extend(colliders.map(copy).filter(is_near));
        });
    }
}
