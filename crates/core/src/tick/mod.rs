//! The tick: its schedules and sets, and the resources that all solvers share.
//!
//! State depends on the settings, the edits and the tick number, and on nothing else. So systems run on one thread in a
//! fixed order, visit objects through [`InOrder`], and keep no state in `Local`, change ticks or message cursors.

mod clock;
mod events;
mod order;
mod timing;

use bevy::{
    app::{App, Plugin},
    ecs::{prelude::*, schedule::ScheduleLabel, system::SystemParam},
    math::DVec3,
    prelude::Deref,
};
pub use clock::Clock;
pub use events::{Blast, Grip, Hand, Notices, PendingEvents, TickEvent, TickEventKind, TickEvents};
pub use order::{AddInOrder, InOrder, ObjectId, SolveOrder, Turns};
pub use timing::SolverTimes;

use crate::{kinds::field::ForceFields, registry::RegisterState};

/// The schedule that moves every object on by one tick. Its systems are in the sets of [`TickSet`].
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
pub struct Tick;

/// The steps of a [`Tick`], in the order in which they run.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TickSet {
    /// Whatever follows a formula or an animation says where it will be at the end of the tick.
    Kinematics,
    /// Chains and springs move, but for those that may meet another object.
    Chains,
    /// Cloth, soft bodies and the other chains move, together where they may meet, unless a free body is near.
    Deformables,
    /// Liquids move, with cloth and soft bodies as walls. Those feel the push in the next tick.
    Fluids,
    /// Rigid bodies move, in step with the chains, cloth and soft bodies that they may meet.
    RigidBodies,
    /// Each object writes its `Points`.
    WriteBack,
    /// Sparks and instruments answer what happened in this tick.
    React,
    /// Scenes make the changes that are due. They take effect before the next tick.
    Cues,
}

/// In m/s².
#[derive(Resource, Clone, Copy, Default, Deref)]
pub struct Gravity(pub DVec3);

/// What moves things, apart from contacts.
#[derive(SystemParam)]
pub struct Forces<'w> {
    pub clock: Res<'w, Clock>,
    pub fields: Res<'w, ForceFields>,
    pub pending: Res<'w, PendingEvents>,
}

pub struct TickPlugin;

impl Plugin for TickPlugin {
    fn build(&self, app: &mut App) {
        use TickSet::*;
        app.init_state_resource::<Clock>()
            .init_state_resource::<Gravity>()
            .init_state_resource::<Hand>()
            .init_state_resource::<PendingEvents>()
            .init_state_resource::<TickEvents>()
            .init_state_resource::<Notices>()
            .init_state_resource::<SolverTimes>()
            .init_resource::<SolveOrder>()
            .add_serial_schedule(Tick)
            .configure_sets(
                Tick,
                (
                    Kinematics,
                    Chains,
                    Deformables,
                    Fluids,
                    RigidBodies,
                    WriteBack,
                    React,
                    Cues,
                )
                    .chain(),
            )
            .add_systems(Tick, events::clear_pending.after(React).before(Cues));
    }
}

/// Runs the tick that ends at this number. Only objects in closed form can leap over several.
pub fn run(world: &mut World, tick: u64) {
    world.resource_mut::<Clock>().tick = tick;
    world.resource_mut::<TickEvents>().clear();
    world.run_schedule(Tick);
}
