//! Keeps each object's `Placement`, and an `Anchor` for each of a game's entities that an object names.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use bevy::{ecs::entity::EntityHashMap, prelude::*};
use kinetarium_core::{
    anchors::{Anchor, Frame, Link, Links, Placement},
    edits::{self, PendingEdits},
    kinds::Object,
};

use crate::{
    AttachedTo,
    accept::{Accepted, Objects},
    attach::{is_own_holder, parent_transform},
    follow::{Course, Subject, course, planned_course},
};

/// A liquid whose entity jumps further than this many metres starts again, since its tank follows only slowly.
const LIQUID_JUMP: f64 = 1.0;

/// The anchors of a game's dynamic bodies, for the coming tick.
#[derive(Resource, Default)]
pub struct FreeAnchors(pub EntityHashMap<Anchor>);

/// For each of a game's entities that is named, the entity of ours that carries its `Anchor` and outlives it.
#[derive(Resource, Default)]
pub struct StandIns(BTreeMap<Entity, Entity>);

/// What an object's present `Placement` and `Links` were made from.
#[derive(Component, Default)]
pub struct Placed {
    /// The entities behind its links.
    names: Vec<(String, Entity)>,
    /// Its space when its settings were last queued.
    queued_at: Frame,
    /// Its holder, and its own transform while it hung there.
    attachment: Option<(Entity, Transform)>,
}

/// The anchor that goes along a course. Its home is in the space of the course's subject.
fn anchor_on(world: &World, course: Course) -> Option<Anchor> {
    let mut anchor = Anchor {
        path: course.path,
        epoch: course.epoch,
        ..Anchor::default()
    };
    if let Some(base) = course.base {
        let carrier = if is_own_holder(world, base) {
            world.get::<Anchor>(base)?
        } else {
            world.resource::<FreeAnchors>().0.get(&base)?
        };
        // Both come from one counter.
        anchor.epoch = course.epoch.max(carrier.epoch);
        if course.pulls && carrier.body.is_some() {
            anchor.path = carrier.path;
            anchor.home = course.path[1].inverse();
            anchor.body = carrier.body;
        } else {
            anchor.path = [0, 1].map(|end| carrier.path[end] * course.path[end]);
        }
    }
    anchor.heading = anchor.path[1].rotation * anchor.home.rotation.inverse();
    Some(anchor)
}

/// The anchor as it stands between two ticks, which is where linking puts whatever hangs from it.
fn at_rest(world: &mut World, old: Option<Anchor>, course: Course) -> Option<Anchor> {
    let new = anchor_on(world, course)?;
    let is_linked = |old: &Anchor| old.epoch == new.epoch && old.body == new.body;
    if let Some(old) = old.filter(|old| is_linked(old) && old.home == new.home) {
        return Some(old);
    }
    if !old.as_ref().is_some_and(is_linked) {
        world.resource_mut::<PendingEdits>().relink();
    }
    // Our own bodies have not yet planned the coming tick.
    let is_behind = course.base.is_some_and(|base| is_own_holder(world, base));
    let start = new.path[usize::from(is_behind)];
    Some(Anchor {
        path: [start; 2],
        ..new
    })
}

/// The anchor through the coming tick.
fn under_way(world: &World, old: Anchor, course: Option<Course>) -> Anchor {
    match course.and_then(|course| anchor_on(world, course)) {
        Some(new) if new.body.is_some() => new,
        Some(new) => Anchor {
            path: [old.path[1], new.path[1]],
            ..new
        },
        None => Anchor {
            path: [old.path[1]; 2],
            body: None,
            ..old
        },
    }
}

/// The game's entities that objects name, in the order of the objects.
pub fn named_holders(world: &World) -> Vec<Entity> {
    let objects = world.resource::<Objects>().0.iter();
    let accepted = objects.filter_map(|&object| world.get::<Accepted>(object));
    let names = accepted.flat_map(|accepted| &accepted.names);
    names.filter(|name| name.is_foreign).map(|name| name.entity).collect()
}

/// Keeps an object that has lost its holder where it was, unless the game has given it a new transform as well.
pub fn detach_in_place(world: &mut World) {
    for object in world.resource::<Objects>().0.clone() {
        let entity = world.entity(object);
        let Ok((placed, &own)) = entity.get_components::<(&Placed, &Transform)>() else {
            continue;
        };
        let attachment = entity.get::<AttachedTo>().map(|holder| (holder.0, own));
        let is_let_go = attachment.is_none() && placed.attachment.is_some_and(|(_, was)| was == own);
        let last_space = entity.get::<Placement>().map(Placement::frame).filter(|_| is_let_go);
        let local = last_space.map(|space| {
            let in_world = Transform::from_translation(space.position.as_vec3()).with_rotation(space.rotation);
            let parent = GlobalTransform::from(parent_transform(world, object));
            GlobalTransform::from(in_world)
                .reparented_to(&parent)
                .with_scale(own.scale)
        });
        let mut entity = world.entity_mut(object);
        if let Some(local) = local.filter(Transform::is_finite) {
            entity.insert(local);
        }
        if let Some(mut placed) = entity.get_mut::<Placed>() {
            placed.attachment = attachment;
        }
    }
}

/// Puts every object where it is at the start of the coming tick, and queues the settings that are new or have moved.
pub fn place_objects(world: &mut World) {
    place_stand_ins(world);
    for object in world.resource::<Objects>().0.clone() {
        place(world, object);
    }
}

fn place_stand_ins(world: &mut World) {
    let mut unused = std::mem::take(&mut world.resource_mut::<StandIns>().0);
    let mut kept = BTreeMap::new();
    for holder in named_holders(world) {
        let known = kept.get(&holder).copied().or_else(|| unused.remove(&holder));
        let stand_in = known.unwrap_or_else(|| world.spawn_empty().id());
        kept.insert(holder, stand_in);
        let old = world.get::<Anchor>(stand_in).copied();
        let anchor = course(world, Subject::Space(holder)).and_then(|course| at_rest(world, old, course));
        let abandoned = old.map(|old| Anchor { body: None, ..old });
        if let (Some(anchor), Ok(mut entity)) = (anchor.or(abandoned), world.get_entity_mut(stand_in)) {
            entity.insert(anchor);
        }
    }
    for stand_in in unused.into_values() {
        world.despawn(stand_in);
    }
    world.resource_mut::<StandIns>().0 = kept;
}

/// Returns nothing while the object, or something that it names, has no place yet.
fn place(world: &mut World, object: Entity) -> Option<()> {
    let course = course(world, Subject::Space(object));
    let old = world.get::<Placement>(object).map(|placement| placement.carrier);
    let follows_placement = world.get::<Accepted>(object)?.follows_placement;
    let carrier = if follows_placement {
        course.and_then(|course| at_rest(world, old, course))
    } else {
        course.and_then(|course| anchor_on(world, course))
    };
    let placement = Placement {
        carrier: carrier.or(old.map(|old| Anchor { body: None, ..old }))?,
        is_attached: world.get::<AttachedTo>(object).is_some(),
    };
    world.entity_mut(object).insert(placement);
    let space = placement.frame();
    link(world, object, space)?;

    let queued_at = world.get::<Placed>(object)?.queued_at;
    let mut accepted = world.get_mut::<Accepted>(object)?;
    let has_moved = !follows_placement && space != queued_at;
    if !std::mem::replace(&mut accepted.is_queued, true) || has_moved {
        let settings = accepted.settings.clone();
        let has_jumped = old.is_some_and(|old| old.epoch != placement.carrier.epoch);
        if matches!(settings, Object::Fluid(_))
            && has_jumped
            && space.position.distance(queued_at.position) > LIQUID_JUMP
        {
            edits::remove(world, object);
        }
        world.get_mut::<Placed>(object)?.queued_at = space;
        edits::set(world, object, settings);
    }
    Some(())
}

/// Brings an object's links into line with the entities that it names.
fn link(world: &mut World, object: Entity, space: Frame) -> Option<()> {
    let (accepted, placed) = world.entity(object).get_components::<(&Accepted, &Placed)>().ok()?;
    let wanted = || accepted.names.iter().map(|own| (&own.name, own.entity));
    if wanted().eq(placed.names.iter().map(|(name, entity)| (name, *entity))) {
        return Some(());
    }
    let names: Vec<(String, Entity)> = wanted().map(|(name, entity)| (name.clone(), entity)).collect();
    let mut table = HashMap::new();
    for (own, pair) in accepted.names.iter().zip(&names) {
        let link = if placed.names.contains(pair) {
            *world.get::<Links>(object)?.0.get(&own.name)?
        } else if own.is_foreign {
            let entity = *world.resource::<StandIns>().0.get(&own.entity)?;
            let home = Some(space.inverse() * world.get::<Anchor>(entity)?.path[1]);
            Link { entity, home }
        } else {
            Link {
                entity: own.entity,
                home: None,
            }
        };
        table.insert(own.name.clone(), link);
    }
    world.get_mut::<Placed>(object)?.names = names;
    world.entity_mut(object).insert(Links(Arc::new(table)));
    world.resource_mut::<PendingEdits>().relink();
    Some(())
}

/// Moves the anchors on. It runs within the tick, once our own bodies have planned their motion.
pub fn move_anchors(world: &mut World) {
    for object in world.resource::<Objects>().0.clone() {
        let entity = world.get_entity(object).ok();
        let parts = entity.and_then(|entity| entity.get_components::<(&Accepted, &Placement)>().ok());
        let Some((_, &placement)) = parts.filter(|(accepted, ..)| accepted.follows_placement) else {
            continue;
        };
        let carrier = under_way(world, placement.carrier, planned_course(world, Subject::Space(object)));
        world.entity_mut(object).insert(Placement { carrier, ..placement });
    }
    for (holder, stand_in) in world.resource::<StandIns>().0.clone() {
        let course = planned_course(world, Subject::Space(holder));
        if let Some(&old) = world.get::<Anchor>(stand_in) {
            let anchor = under_way(world, old, course);
            world.entity_mut(stand_in).insert(anchor);
        }
    }
}

/// The anchor that stands for one of a game's entities.
pub fn stand_in_anchor(world: &World, holder: Entity) -> Option<&Anchor> {
    world.get(*world.resource::<StandIns>().0.get(&holder)?)
}
