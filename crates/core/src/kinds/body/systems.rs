use std::sync::Arc;

use rapier3d::prelude::{RigidBodyBuilder, RigidBodyHandle, RigidBodyType};

use super::{Body, Motion, drive::Drive};
use crate::{
    anchors::Anchor,
    edits::Serials,
    kinds::flight::{Flight, FlightLog},
    prelude::*,
    rigid::{Bodies, DriveBodies, Geometry, RigidSubstep, RigidWorld, Substep, pose},
    shape::rotation,
    tick::Tick,
};

/// A driven body whose position is set further than this speed would take it in a tick, in m/s, is put there at once.
const MAX_CARRY_SPEED: f64 = 30.0;

pub fn plugin(app: &mut App) {
    app.register_output::<BodyState>()
        .add_observer(build)
        .add_observer(retune)
        .add_in_order(Tick, TickSet::Kinematics, plan_motion)
        .add_in_order(RigidSubstep, DriveBodies, drive_bodies)
        .add_in_order(Tick, TickSet::WriteBack, write_points)
        .add_in_order(MeasureEnergy, MeasureEnergy, measure_energy)
        .add_in_order(Measure, Measure, measure);
}

#[derive(Component, Clone)]
pub struct BodyState {
    handle: RigidBodyHandle,
    geometry: Arc<Geometry>,
    epoch: u64,
    /// Its position when it was built.
    home: DVec3,
    drive: Drive,
    pub flight: Flight,
    log: FlightLog,
}

impl State for BodyState {}

impl BodyState {
    /// Records where it will be in `seconds` for collisions, and returns that motion as an anchor.
    fn plan(&self, settings: &Body, seconds: f64, bodies: &mut Bodies) -> Anchor {
        let path = if settings.is_free() {
            let body = bodies.rigid.body(self.handle);
            let now = Frame {
                position: body.translation().into(),
                rotation: *body.rotation(),
            };
            let next = Frame {
                position: now.position + DVec3::from(body.linvel()) * seconds,
                rotation: Quat::from_scaled_axis(body.angvel() * seconds as f32) * now.rotation,
            };
            [now, next]
        } else {
            let next = self.drive.toward(settings, seconds / bodies.clock.step(), seconds);
            [self.drive.pose(), next.pose()].map(|(position, turn)| Frame {
                position,
                rotation: turn.as_quat().normalize(),
            })
        };
        let mut home = Frame {
            position: self.home,
            rotation: Quat::IDENTITY,
        };
        if let Some(record) = bodies.rigid.record_mut(self.handle) {
            record.plan = (!settings.is_free()).then(|| pose(path[1].position, path[1].rotation.as_dquat()));
            home.rotation = record.home.rotation;
        }
        Anchor {
            path,
            home,
            heading: path[1].rotation,
            home_heading: home.rotation,
            epoch: self.epoch,
            body: settings.is_free().then_some(self.handle),
        }
    }
}

fn picking(settings: &Body) -> Picking {
    Picking {
        hides_bodies: !settings.visible,
        ..Picking::default()
    }
}

fn build(build: On<Build<Body>>, mut bodies: Bodies, mut serials: ResMut<Serials>, mut commands: Commands) {
    let settings = &build.settings;
    let time = bodies.clock.time();
    let geometry = Geometry::new(&settings.shape, settings.is_free(), &build.library);
    let material = settings.physics.resolved();
    let drive = Drive::at(settings, if settings.is_free() { 0.0 } else { time });
    let builder = if settings.is_free() {
        RigidBodyBuilder::dynamic()
            .linvel(settings.velocity.as_vec3())
            .angvel(settings.spin_deg.map(f64::to_radians).as_vec3())
    } else {
        RigidBodyBuilder::fixed()
    };
    let (position, turn) = drive.pose();
    let handle = bodies
        .rigid
        .insert((build.id, 0), builder.pose(pose(position, turn)), &geometry, &material);
    if let Some(record) = bodies.rigid.record_mut(handle) {
        record.home = pose(settings.position, rotation(settings.rotation_deg));
    }
    let flight = Flight::new(handle, &settings.theory, &material, &geometry, time, &bodies);
    let state = BodyState {
        handle,
        geometry,
        epoch: serials.issue(),
        home: settings.position,
        drive,
        flight,
        log: FlightLog::default(),
    };
    let anchor = state.plan(settings, 0.0, &mut bodies);
    let point = Point {
        rotation: turn.as_quat(),
        ..Point::new(0, position, 0.0, 0.0)
    };
    commands
        .entity(build.entity)
        .insert((state, anchor, Points(vec![point]), picking(settings)));
}

fn retune(
    mut retune: On<Retune<Body>>,
    mut objects: Query<(&mut BodyState, &mut Anchor, &mut Points, &mut Picking)>,
    mut bodies: Bodies,
    mut serials: ResMut<Serials>,
) -> Result {
    let (mut state, mut anchor, mut points, mut own_picking) = objects.get_mut(retune.entity)?;
    let Retune {
        old,
        new,
        library,
        needs_rebuild,
        ..
    } = retune.event_mut();
    let start = |body: &Body| (body.position, body.rotation_deg, body.velocity, body.spin_deg);
    if new.is_free() != old.is_free() || new.is_free() && start(new) != start(old) {
        *needs_rebuild = true;
        return Ok(());
    }
    if new.position.distance(old.position) > MAX_CARRY_SPEED * bodies.clock.step() {
        state.drive = state.drive.toward(new, 1.0, 0.0);
        state.epoch = serials.issue();
        let (position, turn) = state.drive.pose();
        bodies.rigid.wake_neighbours(state.handle);
        bodies
            .rigid
            .body_mut(state.handle)
            .set_position(pose(position, turn), true);
        bodies.rigid.place(state.handle, &mut points.0[0]);
    }
    if new.shape != old.shape {
        state.geometry = Geometry::new(&new.shape, new.is_free(), library);
    }
    let material = new.physics.resolved();
    bodies.rigid.refit(state.handle, &state.geometry, &material);
    if new.theory != old.theory {
        state.flight = Flight::new(
            state.handle,
            &new.theory,
            &material,
            &state.geometry,
            bodies.clock.time(),
            &bodies,
        );
        state.log = FlightLog::default();
    }
    *anchor = state.plan(new, 0.0, &mut bodies);
    *own_picking = picking(new);
    Ok(())
}

fn plan_motion(
    mut objects: InOrder<(&Active<Body>, &BodyState, &mut Anchor)>,
    mut bodies: Bodies,
    mut times: ResMut<SolverTimes>,
) {
    let _timer = times.start(Body::SOLVER);
    objects.for_each(|(settings, state, mut anchor)| {
        *anchor = state.plan(settings, bodies.clock.step(), &mut bodies);
        if settings.is_free() || !bodies.rigid.body(state.handle).is_fixed() {
            return;
        }
        let is_in_place = state.drive.pose().0.distance(settings.position) < 1e-9
            && state.drive.rotation.dot(rotation(settings.rotation_deg)).abs() > 1.0 - 1e-14;
        if settings.spin_deg != DVec3::ZERO || settings.motion != Motion::Fixed || !is_in_place {
            bodies
                .rigid
                .body_mut(state.handle)
                .set_body_type(RigidBodyType::KinematicPositionBased, true);
            bodies.rigid.wake_neighbours(state.handle);
        }
    });
}

fn drive_bodies(
    mut objects: InOrder<(&Active<Body>, &BodyState)>,
    substep: Res<Substep>,
    clock: Res<Clock>,
    mut rigid: ResMut<RigidWorld>,
) {
    let seconds = substep.time + substep.seconds - (clock.time() - clock.step());
    objects.for_each(|(settings, state)| {
        if rigid.body(state.handle).is_kinematic() {
            let (position, turn) = state.drive.toward(settings, seconds / clock.step(), seconds).pose();
            rigid
                .body_mut(state.handle)
                .set_next_kinematic_position(pose(position, turn));
        }
    });
}

fn write_points(
    mut objects: InOrder<(&Active<Body>, &mut BodyState, &mut Points)>,
    bodies: Bodies,
    mut times: ResMut<SolverTimes>,
) {
    let _timer = times.start(Body::SOLVER);
    objects.for_each(|(settings, state, mut points)| {
        let state = state.into_inner();
        if !settings.is_free() {
            state.drive = state.drive.toward(settings, 1.0, bodies.clock.step());
        }
        bodies.rigid.place(state.handle, &mut points.0[0]);
        state.flight.follow(state.handle, &bodies, &mut state.log);
    });
}

fn measure_energy(objects: Query<(&Active<Body>, &BodyState, &mut MeasuredEnergy)>, rigid: Res<RigidWorld>) {
    for (settings, state, mut energy) in objects {
        energy.0 = settings.is_free().then(|| rigid.energy(state.handle));
    }
}

fn measure(objects: Query<(&Active<Body>, &BodyState, &mut Metrics)>, rigid: Res<RigidWorld>) {
    for (settings, state, mut metrics) in objects {
        let body = rigid.body(state.handle);
        metrics.0 = vec![("speed", body.linvel().length().into())];
        if settings.is_free() {
            metrics.push(("mass", body.mass().into()));
            metrics.extend(state.log.metrics());
        }
    }
}
