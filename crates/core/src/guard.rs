//! The last guard against a solver that blows up: the object starts again, and the user is told.

use std::collections::{BTreeSet, HashMap};

use bevy::app::Plugin;

use crate::{
    edits,
    islands::Islands,
    kinds::chain::ChainState,
    prelude::*,
    rigid::RigidWorld,
    tick::{Notices, SolveOrder, Tick},
};

/// In metres. A body that falls at Rapier's top speed takes six years to get this far.
const MAX_DISTANCE: f64 = 1e12;
/// In m/s, and four times that top speed. A chain keeps its length, so it may blow up and go nowhere.
const MAX_CHAIN_SPEED: f32 = 20_000.0;

pub struct GuardPlugin;

impl Plugin for GuardPlugin {
    fn build(&self, app: &mut App) {
        app.add_in_order(Tick, TickSet::React, restart_blown_up);
    }
}

fn is_sound(points: &Points, chain: Option<&ChainState>) -> bool {
    // A sum keeps any infinity or NaN, and needs no branch for each point.
    let total: DVec3 = points.iter().map(|point| point.position.abs()).sum();
    let strands = chain.and_then(|chain| chain.strands.as_ref());
    total.element_sum() <= MAX_DISTANCE * points.len() as f64
        && strands.is_none_or(|strands| strands.speed() < MAX_CHAIN_SPEED)
}

/// Adds all that is tied to these objects or touches them, which would only blow them up again.
fn add_companions(world: &World, objects: &mut BTreeSet<ObjectId>) {
    let rigid = world.resource::<RigidWorld>();
    let mut pairs: Vec<[ObjectId; 2]> = rigid.jointed_objects().collect();
    let mut firsts = HashMap::new();
    for (island, id) in world.resource::<Islands>().objects(rigid) {
        pairs.push([*firsts.entry(island).or_insert(id), id]);
    }
    let mut count = 0;
    while count < objects.len() {
        count = objects.len();
        for pair in &pairs {
            if pair.iter().any(|id| objects.contains(id)) {
                objects.extend(pair);
            }
        }
    }
}

fn restart_blown_up(world: &mut World, objects: &mut QueryState<(&ObjectId, &Points, Option<&ChainState>)>) {
    let unsound = objects
        .iter(world)
        .filter(|(_, points, chain)| !is_sound(points, *chain));
    let mut restarting: BTreeSet<ObjectId> = unsound.map(|(&id, ..)| id).collect();
    if restarting.is_empty() {
        return;
    }
    let notices = restarting
        .iter()
        .map(|&id| (id, "its motion blew up, so it has started again".into()));
    world.resource_mut::<Notices>().extend(notices);
    add_companions(world, &mut restarting);
    for entity in world.resource::<SolveOrder>().entities().to_vec() {
        if world.get(entity).is_some_and(|id| restarting.contains(id)) {
            edits::restart(world, entity);
        }
    }
    edits::apply(world);
}
