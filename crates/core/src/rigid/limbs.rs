//! Characters as rigid bodies meet them: a driven capsule for each collider, for as long as a free body is near.

use std::collections::BTreeMap;

use bevy::math::Vec3;
use kinetarium_solvers::{obstacle::ObstacleShape, scratch::Scratch};
use rapier3d::{parry::bounding_volume::BoundingVolume, prelude::*};

use super::{BodyMaterial, Geometry, RigidWorld, pose};
use crate::{
    obstacles::{CharacterCollider, CharacterColliders, SKIN_FRICTION},
    shape::Shape,
    tick::ObjectId,
};

/// A character has limbs while a free body is within this share of its size, which allows for one that is struck.
const REACH: f32 = 0.5;
/// A limb gets a new shape when its collider has changed by this share of its radius.
const RESIZE: f32 = 0.02;

#[derive(Clone, Default)]
pub struct Limbs {
    /// In the order of each character's colliders.
    bodies: BTreeMap<ObjectId, Vec<RigidBodyHandle>>,
    paths: Scratch<Vec<Aabb>>,
}

/// The half-length and the radius.
fn size(collider: &CharacterCollider) -> (f32, f32) {
    match collider.shape {
        ObstacleShape::Capsule { half_length, radius } => (half_length, radius.max(f32::EPSILON)),
        ref other => (0.0, other.bounding_radius()),
    }
}

fn pose_at(collider: &CharacterCollider, share: f64) -> Pose {
    let [from, to] = collider.path;
    let rotation = from.rotation.slerp(to.rotation, share as f32);
    pose(from.position.lerp(to.position, share), rotation.as_dquat())
}

fn surroundings(colliders: &[CharacterCollider]) -> Option<Aabb> {
    let boxes = colliders.iter().flat_map(|collider| {
        let half = Vec3::splat(collider.shape.bounding_radius());
        (collider.path).map(|frame| Aabb::from_half_extents(frame.position.as_vec3(), half))
    });
    let bounds = boxes.reduce(|a, b| a.merged(&b))?;
    Some(bounds.loosened(REACH * bounds.extents().max_element().max(0.0)))
}

impl RigidWorld {
    /// Sends the limbs through the step between these shares of the tick, which lasts `seconds`.
    pub(super) fn drive_limbs(&mut self, characters: &CharacterColliders, [from, to]: [f64; 2], seconds: f32) {
        if characters.0.is_empty() && self.limbs.bodies.is_empty() {
            return;
        }
        let mut limbs = std::mem::take(&mut self.limbs);
        if from == 0.0 || !self.sweeps.unindexed.is_empty() {
            self.choose_limbs(&mut limbs, characters, from, seconds);
        }
        for (id, bodies) in &limbs.bodies {
            for (&body, collider) in bodies.iter().zip(&characters.0[id]) {
                self.body_mut(body).set_next_kinematic_position(pose_at(collider, to));
            }
        }
        self.limbs = limbs;
    }

    fn choose_limbs(&mut self, limbs: &mut Limbs, characters: &CharacterColliders, share: f64, seconds: f32) {
        let Limbs { bodies, paths } = limbs;
        paths.clear();
        let own = self.records().filter(|record| record.proxy.is_none());
        for record in own.filter(|record| self.body(record.handle).is_dynamic()) {
            let now = self.bounds(record);
            let travel = self.body(record.handle).linvel() * seconds;
            paths.push(now.merged(&now.translated(travel)));
        }
        let is_near = |colliders: &[CharacterCollider]| {
            !paths.is_empty()
                && surroundings(colliders).is_some_and(|bounds| paths.iter().any(|path| path.intersects(&bounds)))
        };
        bodies.retain(|id, own| {
            let colliders = characters.0.get(id);
            let stays = colliders.is_some_and(|colliders| colliders.len() == own.len() && is_near(colliders));
            if !stays {
                own.iter().for_each(|&body| self.remove(body));
            }
            stays
        });
        for (&id, colliders) in &characters.0 {
            if let Some(own) = bodies.get(&id) {
                for (&body, collider) in own.iter().zip(colliders) {
                    self.refit_limb(body, collider, share);
                }
            } else if is_near(colliders) {
                let insert = |(index, collider)| self.insert_limb((id, index), collider, share);
                bodies.insert(id, (0..).zip(colliders).map(insert).collect());
            }
        }
    }

    fn insert_limb(&mut self, key: super::BodyKey, collider: &CharacterCollider, share: f64) -> RigidBodyHandle {
        let body = RigidBodyBuilder::kinematic_position_based().pose(pose_at(collider, share));
        let handle = self.insert(key, body, &geometry(collider), &skin());
        // Only contacts find a limb: it is none of the scene's bodies.
        self.handles.remove(&key);
        if let Some(record) = self.record_mut(handle) {
            record.is_limb = true;
        }
        handle
    }

    /// Follows a change of size, and a teleport, which would otherwise be a blow.
    fn refit_limb(&mut self, body: RigidBodyHandle, collider: &CharacterCollider, share: f64) {
        let (half_length, radius) = size(collider);
        let fits = |capsule: &Capsule| {
            (capsule.half_height() - half_length)
                .abs()
                .max((capsule.radius - radius).abs())
                <= RESIZE * radius
        };
        let shape = self.record(body).and_then(|record| record.geometry.shape.as_capsule());
        if !shape.is_some_and(fits) {
            self.refit(body, &geometry(collider), &skin());
        }
        let pose = pose_at(collider, share);
        if self.body(body).translation().distance(pose.translation) > radius {
            self.wake_neighbours(body);
        }
        self.body_mut(body).set_position(pose, false);
    }
}

fn geometry(collider: &CharacterCollider) -> std::sync::Arc<Geometry> {
    let (half_length, radius) = size(collider);
    let capsule = Shape::Capsule {
        radius: radius.into(),
        length: 2.0 * f64::from(half_length),
    };
    Geometry::primitive(&capsule, false)
}

fn skin() -> BodyMaterial {
    BodyMaterial {
        friction: SKIN_FRICTION.into(),
        ..BodyMaterial::default()
    }
}
