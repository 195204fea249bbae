//! The last guard against a solver that blows up: the object starts again, and the user is told.

use bevy::app::Plugin;

use crate::{
    edits,
    prelude::*,
    tick::{Notices, SolveOrder, Tick},
};

/// In metres. A body that falls at Rapier's top speed takes six years to get this far.
const MAX_DISTANCE: f64 = 1e12;

pub struct GuardPlugin;

impl Plugin for GuardPlugin {
    fn build(&self, app: &mut App) {
        app.add_in_order(Tick, TickSet::React, restart_blown_up);
    }
}

fn is_sound(points: &Points) -> bool {
    // A sum keeps any infinity or NaN, and needs no branch for each point.
    let total: DVec3 = points.iter().map(|point| point.position.abs()).sum();
    total.element_sum() <= MAX_DISTANCE * points.len() as f64
}

fn restart_blown_up(world: &mut World, objects: &mut QueryState<(Entity, &ObjectId, &Points)>) {
    let order = world.resource::<SolveOrder>().entities();
    let blown_up = objects.iter_many(world, order).filter(|(.., points)| !is_sound(points));
    let blown_up: Vec<(Entity, ObjectId)> = blown_up.map(|(entity, &id, _)| (entity, id)).collect();
    for &(entity, id) in &blown_up {
        edits::restart(world, entity);
        let notice = "its motion blew up, so it has started again";
        world.resource_mut::<Notices>().push((id, notice));
    }
    if !blown_up.is_empty() {
        edits::apply(world);
    }
}
