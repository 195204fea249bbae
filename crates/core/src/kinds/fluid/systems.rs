use super::{
    Fluid, FluidState, FluidSurface, Wetness, Whitewater, chains, engine, group::Groups, membranes::Deformables,
    wetness, whitewater,
};
use crate::{
    edits::{self, ApplyEdits, PendingEdits},
    kinds::chain::EveryStrand,
    obstacles::Obstacles,
    outputs::ReadBack,
    prelude::*,
    rigid::{Bodies, DriveBodies, RigidSubstep, RigidWorld, Substep},
    tick::{MaxStep, Notices, Tick},
};

/// Rigid bodies move inside a liquid's substeps, and need a short step only to meet each other in time. In seconds.
const MIN_STEP_FOR_BODIES: f64 = 1.0 / 50.0;

pub fn plugin(app: &mut App) {
    app.register_state::<FluidState>()
        .register_output::<FluidSurface>()
        .register_output::<Whitewater>()
        .register_output::<Wetness>()
        .add_observer(build)
        .add_observer(retune)
        .add_in_order(
            ApplyEdits,
            EditSet::Link,
            (join_liquids, fill_blocks, write_points, limit_step),
        )
        .add_in_order(
            Tick,
            TickSet::Kinematics,
            (plan_tanks, wet_chains, whitewater::widen_samples),
        )
        .add_in_order(Tick, TickSet::Fluids, step_fluids)
        .add_in_order(RigidSubstep, DriveBodies, drive_tanks)
        .add_in_order(
            Tick,
            TickSet::WriteBack,
            (
                take_back_drag,
                write_points,
                limit_step,
                whitewater::step,
                wetness::step,
            ),
        )
        .add_in_order(Tick, TickSet::React, edits::apply)
        .add_in_order(ReadBack, ReadBack, read_back)
        .add_in_order(MeasureEnergy, MeasureEnergy, measure_energy)
        .add_in_order(Measure, Measure, measure);
}

fn build(build: On<Build<Fluid>>, mut commands: Commands) {
    let state = FluidState::new(&build.settings, build.id, build.frame, &build.library);
    let picking = Picking {
        is_liquid: true,
        hides_bodies: true,
        ..Picking::HOLDS_ALL
    };
    commands.entity(build.entity).insert((
        state,
        FluidSurface::default(),
        Whitewater::default(),
        Wetness::default(),
        picking,
    ));
}

fn retune(mut retune: On<Retune<Fluid>>, mut fluids: Query<&mut FluidState>) -> Result {
    let Retune {
        entity,
        old,
        new,
        frame,
        library,
        needs_rebuild,
        ..
    } = retune.event_mut();
    let mut state = fluids.get_mut(*entity)?;
    let home = new.home(library);
    let is_in_reach = home == state.home && *frame == state.frame || state.reaches(&home, *frame);
    *needs_rebuild = new.tank.is_some() != old.tank.is_some() || !is_in_reach;
    if new.backend != old.backend {
        state.gpu_failure = None;
    }
    state.tune(new, *frame, library);
    Ok(())
}

fn join_liquids(mut groups: Groups, mut rigid: ResMut<RigidWorld>, mut notices: ResMut<Notices>) {
    groups.regroup(&rigid);
    groups.for_each(|mut group| group.unify(&mut rigid, &mut notices));
}

fn fill_blocks(
    mut groups: Groups,
    clock: Res<Clock>,
    obstacles: Obstacles,
    deformables: Deformables,
    mut times: ResMut<SolverTimes>,
) {
    let _timer = times.start(Fluid::SOLVER);
    groups.for_each(|mut group| group.fill(clock.step() as f32, &obstacles, &deformables));
}

fn plan_tanks(mut groups: Groups, mut bodies: Bodies) {
    groups.for_each(|mut group| group.plan_tank(&mut bodies));
}

fn wet_chains(
    mut groups: Groups,
    mut strands: EveryStrand,
    forces: Forces,
    obstacles: Obstacles,
    mut times: ResMut<SolverTimes>,
) {
    if !strands.is_empty() {
        let _timer = times.start(Fluid::SOLVER);
        groups.for_each(|mut group| group.wet_chains(&mut strands, &forces, &obstacles));
    }
}

fn take_back_drag(mut fluids: InOrder<&mut FluidState>, mut strands: EveryStrand, mut times: ResMut<SolverTimes>) {
    let _timer = times.start(Fluid::SOLVER);
    fluids.for_each(|state| {
        let state = state.into_inner();
        chains::take_back_drag(&mut state.probes, &mut strands, &mut state.solver);
    });
    chains::dry(&mut strands);
}

/// A liquid hears from other solvers once a step, so the step must be short wherever it has something to move.
fn limit_step(
    fluids: Query<&FluidState>,
    deformables: Deformables,
    strands: EveryStrand,
    rigid: Res<RigidWorld>,
    gravity: Res<Gravity>,
    mut max_step: ResMut<MaxStep>,
) {
    let steps = fluids.iter().map(|state| state.max_coupling_step(gravity.0));
    max_step.0 = steps.reduce(f64::min).and_then(|step| {
        if deformables.is_empty() && strands.is_empty() {
            rigid.has_free_bodies().then_some(step.max(MIN_STEP_FOR_BODIES))
        } else {
            Some(step)
        }
    });
}

fn step_fluids(
    mut groups: Groups,
    hand: Res<Hand>,
    forces: Forces,
    gravity: Res<Gravity>,
    mut obstacles: Obstacles,
    mut deformables: Deformables,
    mut strands: EveryStrand,
    mut edits: ResMut<PendingEdits>,
    mut times: ResMut<SolverTimes>,
) {
    let _timer = times.start(Fluid::SOLVER);
    groups.for_each(|mut group| {
        group.follow_hand(&hand, forces.clock.step() as f32);
        if group.step(&forces, gravity.0, &mut obstacles, &mut deformables, &mut strands) {
            edits.relink();
        }
    });
}

fn drive_tanks(
    mut fluids: InOrder<&FluidState>,
    substep: Res<Substep>,
    clock: Res<Clock>,
    mut rigid: ResMut<RigidWorld>,
) {
    let share = 1.0 - (clock.time() - substep.time - substep.seconds) / clock.step();
    fluids.for_each(|state| {
        if let Some(tank) = &state.tank {
            tank.drive(share, &mut rigid);
        }
    });
}

fn write_points(
    mut groups: Groups,
    mut outputs: Query<(&mut Points, &mut FluidSurface)>,
    clock: Res<Clock>,
    gravity: Res<Gravity>,
    mut times: ResMut<SolverTimes>,
) {
    let _timer = times.start(Fluid::SOLVER);
    groups.for_each(|group| {
        let tank = group.leader().tank.as_ref().map(|tank| tank.path);
        for member in group.members.iter() {
            if let Ok((mut points, mut surface)) = outputs.get_mut(member.entity) {
                surface.follow_tank(tank, &clock);
                (member.state).write_outputs(member.settings, gravity.0, &mut points.0, &mut surface);
            }
        }
    });
}

fn read_back(fluids: Query<(&Active<Fluid>, &FluidState, &mut Points, &mut FluidSurface)>, gravity: Res<Gravity>) {
    for (settings, state, mut points, mut surface) in fluids {
        if state.solver.footprint_on_gpu().is_some() {
            let mut whole = state.clone();
            if engine::fetch(&mut whole.solver).is_ok() {
                whole.write_outputs(settings, gravity.0, &mut points.0, &mut surface);
            }
        }
    }
}

fn measure_energy(fluids: Query<(&FluidState, &mut MeasuredEnergy)>, gravity: Res<Gravity>) {
    for (state, mut energy) in fluids {
        energy.0 = Some(state.energy(gravity.0));
    }
}

fn measure(fluids: Query<(&FluidState, &mut Metrics)>) {
    for (state, mut metrics) in fluids {
        *metrics = state.metrics();
    }
}
