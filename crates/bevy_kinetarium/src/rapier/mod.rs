//! Couples objects to a game's `bevy_rapier3d` world.
//!
//! Before each tick, the colliders near an object are mirrored as proxies among our own rigid bodies, where every solver
//! meets them. What the tick does to a dynamic body is queued, and given to it in Rapier's own steps.

mod mirror;
mod nearby;
mod pushes;

use bevy::prelude::*;
use bevy_rapier3d::prelude::*;
pub use mirror::mirror_colliders;
pub use nearby::Footprint;

use crate::{KinetariumSystems, Tick, TickSet};

/// Has objects collide with the colliders of `bevy_rapier3d`'s default context, and push its dynamic bodies.
///
/// It does nothing in a game without `RapierPhysicsPlugin`, which may be added before or after it, in any schedule.
/// Sensors are ignored, and `CollisionGroups` on an object's entity say which colliders it meets.
#[derive(Default)]
pub struct RapierCouplingPlugin;

impl Plugin for RapierCouplingPlugin {
    fn build(&self, app: &mut App) {
        app.init_resource::<mirror::Proxies>()
            .init_resource::<pushes::PushQueue>()
            .configure_sets(FixedPostUpdate, KinetariumSystems::Step.after(PhysicsSet::Writeback))
            .configure_sets(PostUpdate, KinetariumSystems::Show.after(PhysicsSet::Writeback))
            .add_systems(Startup, join_physics_schedule)
            .add_systems(Tick, pushes::queue_pushes.in_set(TickSet::WriteBack));
    }
}

/// Adds our systems round Rapier's step, in whichever schedule the game has put that.
fn join_physics_schedule(mut schedules: ResMut<Schedules>) {
    for (_, schedule) in schedules.iter_mut() {
        if schedule.graph().system_sets.contains(RapierBevyComponentApply) {
            schedule.add_systems((
                // Rapier resets a body's forces when its `ExternalForce` changes, so ours are added after that.
                pushes::apply_pushes
                    .in_set(PhysicsSet::SyncBackend)
                    .after(RapierBevyComponentApply),
                pushes::restore_forces.in_set(PhysicsSet::Writeback),
            ));
        }
    }
}

/// Whether the entity is a body of the default context that a push can move.
pub fn is_free_body(world: &World, entity: Entity) -> bool {
    let check = || {
        let handle = world.get::<RapierRigidBodyHandle>(entity)?;
        let context = world.get_entity(world.get::<RapierContextEntityLink>(entity)?.0).ok()?;
        let (bodies, configuration, _) = context
            .get_components::<(&RapierRigidBodySet, &RapierConfiguration, &DefaultRapierContext)>()
            .ok()?;
        let body = bodies.bodies.get(handle.0)?;
        Some(configuration.physics_pipeline_active && body.is_dynamic() && body.is_enabled() && body.mass() > 0.0)
    };
    world.contains_resource::<mirror::Proxies>() && check() == Some(true)
}
