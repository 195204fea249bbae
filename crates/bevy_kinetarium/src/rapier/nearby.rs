//! The boxes within which objects may meet something in the coming tick.

use std::collections::HashMap;

use bevy::{math::DVec3, prelude::*};
use bevy_rapier3d::{
    parry::bounding_volume::{Aabb, BoundingVolume},
    prelude::CollisionGroups,
    rapier::geometry::InteractionGroups,
};
use kinetarium_core::{
    anchors::Placement,
    edits::{Generation, PendingEdits},
    kinds::{Object, fluid::FluidState},
    rigid::RigidWorld,
    settings::Named,
    tick::{Clock, ObjectId},
};

use crate::{
    Points,
    accept::{Accepted, Objects},
    attach::space,
    validate::context,
};

/// A collider is mirrored within this many metres of an object, and further by as much as the object moves in two ticks.
const MARGIN: f32 = 0.5;
/// An object that has moved further than this in a tick, in metres, has jumped.
const MAX_STEP: f32 = 5.0;

#[derive(Component, Default)]
pub struct Footprint {
    /// The box round where its points start, in its own space.
    source: Option<Aabb>,
    /// The box round its points a tick ago.
    last: Option<Aabb>,
}

fn bounds(points: impl Iterator<Item = Vec3>) -> Option<Aabb> {
    let boxes = points
        .filter(|point| point.is_finite())
        .map(|point| Aabb::new(point, point));
    boxes.reduce(|all, next| all.merged(&next))
}

/// Each box, with the groups of its object. Also tells our rigid world those groups.
pub fn reaches(world: &mut World) -> Vec<(Aabb, InteractionGroups)> {
    let mut reaches = Vec::new();
    let mut groups = HashMap::new();
    for object in world.resource::<Objects>().0.clone() {
        let own_groups = world
            .get::<CollisionGroups>(object)
            .map_or_else(default, |own| (*own).into());
        groups.extend(world.get::<ObjectId>(object).map(|id| (*id, own_groups)));
        let boxes = [source_reach(world, object), point_reach(world, object)];
        reaches.extend(boxes.into_iter().flatten().map(|reach| (reach, own_groups)));
    }
    let seconds = world.resource::<Clock>().step() as f32;
    let mut rigid = world.resource_mut::<RigidWorld>();
    for (id, reach) in rigid.own_bounds(2.0 * seconds) {
        reaches.push((reach.loosened(MARGIN), groups.get(&id).copied().unwrap_or_default()));
    }
    // Liquids meet only if their groups are the same.
    if rigid.set_groups(groups) {
        world.resource_mut::<PendingEdits>().relink();
    }
    reaches
}

/// Where an object is about to be built, or keeps making new points.
fn source_reach(world: &mut World, object: Entity) -> Option<Aabb> {
    let entity = world.entity(object);
    let accepted = entity.get::<Accepted>()?;
    let is_wanted = match accepted.settings {
        Object::Fluid(_) | Object::Particles(_) | Object::Launcher(_) | Object::Pool(_) => true,
        Object::Chain(_) | Object::Cloth(_) | Object::SoftBody(_) | Object::Body(_) | Object::Stack(_) => {
            !entity.contains::<Generation>()
        }
        _ => false,
    };
    if !is_wanted {
        return None;
    }
    if !accepted.is_queued {
        let mut outline = Vec::new();
        let others = Named::default();
        accepted
            .settings
            .outline(context(world, &others, entity.get()?), &mut outline);
        let source = bounds(outline.into_iter().map(DVec3::as_vec3));
        world
            .entity_mut(object)
            .entry::<Footprint>()
            .or_default()
            .get_mut()
            .source = source;
    }
    let source = world.get::<Footprint>(object)?.source?;
    let frame = world
        .get::<Placement>(object)
        .map(Placement::frame)
        .or_else(|| space(world, object))?;
    let corners = source.vertices().map(|corner| frame.to_world(corner).as_vec3());
    Some(bounds(corners.into_iter())?.loosened(MARGIN))
}

/// Where the points of an object that has no rigid bodies may go.
fn point_reach(world: &mut World, object: Entity) -> Option<Aabb> {
    let (accepted, points) = world.entity(object).get_components::<(&Accepted, &Points)>().ok()?;
    let collides = match &accepted.settings {
        Object::Chain(chain) => chain.dynamics.collide,
        Object::Cloth(_) | Object::SoftBody(_) | Object::Fluid(_) | Object::Particles(_) | Object::Character(_) => true,
        _ => false,
    };
    let radius = points.first().filter(|_| collides)?.radius.max(points.last()?.radius);
    let unsampled = world.get::<FluidState>(object).and_then(FluidState::unsampled_bounds);
    let positions = points
        .iter()
        .map(|point| point.position)
        .chain(unsampled.into_iter().flatten());
    let now = bounds(positions.map(|position| position.as_vec3()))?;
    let mut entity = world.entity_mut(object);
    let last = entity.entry::<Footprint>().or_default().get_mut().last.replace(now);
    let step = last.map_or(0.0, |last| {
        last.mins.distance(now.mins).max(last.maxs.distance(now.maxs))
    });
    Some(now.loosened(MARGIN + 4.0 * radius + 2.0 * step.min(MAX_STEP)))
}
