//! Runs a long tick as several short ones, for solvers that hear from each other only once in each.

use bevy::ecs::prelude::*;

use super::{Clock, TickEvents, run};

/// A tick is never divided further than this.
const MAX_PARTS: f64 = 16.0;

/// The longest step in seconds that the objects can take together, if they have a limit.
#[derive(Resource, Clone, Copy, Default)]
pub struct MaxStep(pub Option<f64>);

/// Like [`run`], but in as many equal parts as [`MaxStep`] calls for. It suits a host that moves nothing itself.
pub fn run_in_parts(world: &mut World, tick: u64) {
    let seconds = world.resource::<Clock>().step();
    let max_step = world.resource::<MaxStep>().0;
    let parts = max_step.map_or(1.0, |max| (seconds / max).ceil().clamp(1.0, MAX_PARTS)) as u32;
    let mut earlier_events = Vec::new();
    for part in 0..parts {
        if part > 0 {
            earlier_events.append(&mut world.resource_mut::<TickEvents>());
        }
        world.resource_mut::<Clock>().begin_part(part, parts);
        run(world, tick);
    }
    world.resource_mut::<Clock>().begin_part(0, 1);
    world.resource_mut::<TickEvents>().splice(..0, earlier_events);
}
