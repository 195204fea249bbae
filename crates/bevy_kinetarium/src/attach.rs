//! Where an entity's space is, and what carries it.

use std::{collections::HashMap, sync::Arc};

use bevy::prelude::*;
use kinetarium_core::anchors::Frame;

use crate::{
    DrivenBones,
    settings::{Body, Character},
};

/// The longest line of entities that are each attached to the next. A longer one is taken for a circle.
pub const MAX_ATTACHMENTS: usize = 16;

/// Hangs an object from another entity. The object's space is then the holder's, times its own [`Transform`].
///
/// It holds a chain's root, and each pin that names nothing. The holder may be any entity with a `Transform`, such as a
/// bone of an animated model, or a [`Body`]. A free `Body` or a dynamic Rapier body is pulled in return.
///
/// When the holder is despawned, or this is removed, the object stays where it was. Make it a child as well to despawn
/// it with the holder.
#[derive(Component, Reflect, Clone, Copy, Debug, PartialEq, Eq)]
#[reflect(Component)]
#[relationship(relationship_target = Attachments)]
pub struct AttachedTo(pub Entity);

/// The objects that are [`AttachedTo`] this entity.
#[derive(Component, Reflect, Debug, Deref)]
#[reflect(Component)]
#[relationship_target(relationship = AttachedTo)]
pub struct Attachments(Vec<Entity>);

/// The entities that the names in this object's settings stand for, as in a pin's `attach_to` or a joint's `body`.
///
/// A pin or a chain's end may name any entity, and keeps the place on it that it had when the name was given. If the
/// game's entity is despawned, it stays held where that was last. A joint names [`Body`]s.
#[derive(Component, Reflect, Clone, Debug, Default)]
#[reflect(Component, Default)]
pub struct NamedEntities(Arc<HashMap<String, Entity>>);

impl NamedEntities {
    /// Takes each name with its entity.
    pub fn new(names: impl IntoIterator<Item = (impl Into<String>, Entity)>) -> Self {
        let entries = names.into_iter().map(|(name, entity)| (name.into(), entity));
        Self(Arc::new(entries.collect()))
    }

    /// The entity of this name.
    pub fn get(&self, name: &str) -> Option<Entity> {
        self.0.get(name).copied()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, Entity)> {
        self.0.iter().map(|(name, entity)| (name.as_str(), *entity))
    }
}

/// An entity's space, as seen from the body that carries it.
#[derive(Clone, Copy, PartialEq)]
pub struct Location {
    /// A body that a solver moves: ours or Rapier's. With none, `local` is in the world.
    pub base: Option<Entity>,
    pub local: Frame,
    /// Whether the entity hangs on that body itself, and so pulls it.
    pub pulls: bool,
}

impl Location {
    pub fn in_world(frame: Frame) -> Self {
        Self {
            base: None,
            local: frame,
            pulls: false,
        }
    }
}

/// Whether the entity is an object of ours that moves by itself and can hold others.
pub fn is_own_holder(world: &World, entity: Entity) -> bool {
    world.get::<Body>(entity).is_some() || world.get::<Character>(entity).is_some()
}

#[cfg(feature = "rapier")]
use crate::rapier::is_free_body;

#[cfg(not(feature = "rapier"))]
fn is_free_body(_: &World, _: Entity) -> bool {
    false
}

/// A transform without its scale, unless it is not a number.
pub fn frame_of(transform: &Transform) -> Option<Frame> {
    let rotation = Quat::from_vec4(Vec4::from(transform.rotation).try_normalize()?);
    let position = transform.translation.as_dvec3();
    position.is_finite().then_some(Frame { position, rotation })
}

pub fn parent_of(world: &World, entity: Entity) -> Option<Entity> {
    world.get::<ChildOf>(entity).map(ChildOf::parent)
}

/// The present transform of an entity's parent in the world. `GlobalTransform` is a frame old, and loses its rotation
/// at a scale of zero.
pub fn parent_transform(world: &World, entity: Entity) -> Transform {
    let parent = parent_of(world, entity);
    parent
        .and_then(|parent| world_transform(world, parent))
        .unwrap_or_default()
}

pub fn world_transform(world: &World, entity: Entity) -> Option<Transform> {
    let own = world.get::<Transform>(entity)?;
    Some(parent_transform(world, entity) * *own)
}

/// The entity, its holder, that one's holder, and so on.
pub fn holders(world: &World, entity: Entity) -> impl Iterator<Item = Entity> {
    let holder = |entity: &Entity| world.get::<AttachedTo>(*entity).map(|attached| attached.0);
    std::iter::successors(Some(entity), holder).take(MAX_ATTACHMENTS + 1)
}

/// An entity's space in the world, as the transforms stand now.
pub fn space(world: &World, entity: Entity) -> Option<Frame> {
    if let Some(bones) = world.get::<DrivenBones>(entity) {
        return bones.space(world);
    }
    let mut within = Frame::IDENTITY;
    for link in holders(world, entity) {
        if world.get::<AttachedTo>(link).is_none() {
            return Some(frame_of(&world_transform(world, link)?)? * within);
        }
        within = frame_of(world.get(link)?)? * within;
    }
    None
}

pub fn locate(world: &World, entity: Entity) -> Option<Location> {
    let in_world = space(world, entity)?;
    let first_bone = world.get::<DrivenBones>(entity).and_then(|driven| driven.bones.first());
    let start = first_bone.copied().unwrap_or(entity);
    let own_holder = holders(world, start).skip(1).find(|&link| is_own_holder(world, link));
    let mut ancestors = std::iter::successors(holders(world, start).last(), |&link| parent_of(world, link));
    let Some(base) = own_holder.or_else(|| ancestors.find(|&link| is_free_body(world, link))) else {
        return Some(Location::in_world(in_world));
    };
    let is_on_base = first_bone.is_none() && world.get(entity) == Some(&AttachedTo(base));
    let local = if entity == base {
        Frame::IDENTITY
    } else if is_on_base {
        frame_of(world.get(entity)?)?
    } else {
        space(world, base)?.inverse() * in_world
    };
    Some(Location {
        base: Some(base),
        local,
        pulls: is_on_base || entity == base,
    })
}
