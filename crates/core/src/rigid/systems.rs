//! The rigid bodies' part of a tick.

use bevy::{app::Plugin, ecs::schedule::ScheduleLabel};

use super::RigidWorld;
use crate::{
    obstacles::CharacterColliders,
    prelude::*,
    tick::{PendingEvents, Tick, TickEvents},
};

/// The schedule of one step of the rigid bodies, of which a tick has several.
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
pub struct RigidSubstep;

/// The systems that move driven bodies, turn motors and fire shots before Rapier takes a step.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub struct DriveBodies;

/// The step that is about to be taken.
#[derive(Resource, Clone, Copy, Default)]
pub struct Substep {
    /// When it starts.
    pub time: f64,
    pub seconds: f64,
}

pub struct RigidPlugin;

impl Plugin for RigidPlugin {
    fn build(&self, app: &mut App) {
        app.init_state_resource::<RigidWorld>()
            .init_state_resource::<Substep>()
            .add_serial_schedule(RigidSubstep)
            .add_systems(RigidSubstep, step_bodies.after(DriveBodies))
            .add_in_order(Tick, TickSet::RigidBodies, run_substeps);
    }
}

fn run_substeps(world: &mut World) {
    if world.resource::<RigidWorld>().is_empty() {
        return;
    }
    let began = bevy::platform::time::Instant::now();
    let clock = *world.resource::<Clock>();
    let blasts = world.resource::<PendingEvents>().blasts.clone();
    let substeps = world.resource_mut::<RigidWorld>().begin_tick(clock.step(), &blasts);
    let seconds = clock.step() / f64::from(substeps);
    world.schedule_scope(RigidSubstep, |world, schedule| {
        for left in (1..=substeps).rev() {
            *world.resource_mut::<Substep>() = Substep {
                time: clock.time() - seconds * f64::from(left),
                seconds,
            };
            schedule.run(world);
        }
    });
    world.resource_mut::<RigidWorld>().end_tick();
    world
        .resource_mut::<SolverTimes>()
        .add(RigidWorld::SOLVER, began.elapsed());
}

fn step_bodies(
    substep: Res<Substep>,
    forces: Forces,
    hand: Res<Hand>,
    characters: Res<CharacterColliders>,
    mut rigid: ResMut<RigidWorld>,
    mut events: ResMut<TickEvents>,
) {
    let clock = &forces.clock;
    let index = ((substep.time - clock.time() + clock.step()) / substep.seconds).round();
    let shares = [index, index + 1.0].map(|index| index * substep.seconds / clock.step());
    rigid.drive_limbs(&characters, shares, clock.step() as f32);
    rigid.step(substep.time, &forces.fields, hand.0.as_ref(), &mut events);
}

/// The rigid bodies, with what acts on them.
#[derive(SystemParam)]
pub struct Bodies<'w> {
    pub rigid: ResMut<'w, RigidWorld>,
    pub clock: Res<'w, Clock>,
    pub gravity: Res<'w, Gravity>,
    pub fields: Res<'w, crate::kinds::field::ForceFields>,
}
