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

/// Rapier's step.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub struct StepBodies;

/// The step that is about to be taken.
#[derive(Resource, Clone, Copy, Default)]
pub struct Substep {
    /// When it starts.
    pub time: f64,
    pub seconds: f64,
    /// Its place among the tick's steps, and their number.
    pub index: u32,
    pub count: u32,
}

pub struct RigidPlugin;

impl Plugin for RigidPlugin {
    fn build(&self, app: &mut App) {
        app.init_state_resource::<RigidWorld>()
            .init_state_resource::<Substep>()
            .add_serial_schedule(RigidSubstep)
            .add_systems(RigidSubstep, step_bodies.in_set(StepBodies).after(DriveBodies))
            .add_in_order(Tick, TickSet::RigidBodies, run_substeps);
    }
}

fn run_substeps(world: &mut World) {
    if world.resource::<RigidWorld>().is_empty() {
        return;
    }
    let began = bevy::platform::time::Instant::now();
    let counted_before = world.resource::<SolverTimes>().total();
    let clock = *world.resource::<Clock>();
    let blasts = world.resource::<PendingEvents>().blasts.clone();
    let substeps = world.resource_mut::<RigidWorld>().begin_tick(clock.step(), &blasts);
    let seconds = clock.step() / f64::from(substeps);
    world.schedule_scope(RigidSubstep, |world, schedule| {
        for index in 0..substeps {
            *world.resource_mut::<Substep>() = Substep {
                time: clock.time() - seconds * f64::from(substeps - index),
                seconds,
                index,
                count: substeps,
            };
            schedule.run(world);
        }
    });
    world.resource_mut::<RigidWorld>().end_tick();
    // Islands that run in step with the bodies count their own time.
    let mut times = world.resource_mut::<SolverTimes>();
    let islands = times.total() - counted_before;
    times.add(RigidWorld::SOLVER, began.elapsed().saturating_sub(islands));
}

fn step_bodies(
    substep: Res<Substep>,
    forces: Forces,
    hand: Res<Hand>,
    characters: Res<CharacterColliders>,
    mut rigid: ResMut<RigidWorld>,
    mut events: ResMut<TickEvents>,
) {
    let shares = [substep.index, substep.index + 1].map(|index| f64::from(index) / f64::from(substep.count));
    rigid.drive_limbs(&characters, shares, forces.clock.step() as f32);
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
