use std::sync::Arc;

use kinetarium_solvers::random::Random;
use rapier3d::prelude::{RigidBodyBuilder, RigidBodyHandle};

use super::{Launcher, settings::aim};
use crate::{
    kinds::flight::{Flight, FlightLog},
    prelude::*,
    rigid::{Bodies, DriveBodies, Geometry, RigidSubstep, RigidWorld, Substep},
    shape::Shape,
    tick::Tick,
};

/// Single shots go through the palette and back in this many.
const SHOTS_PER_ROUND: u64 = 16;

/// Times closer than this many seconds are the same moment.
const TIME_EPSILON: f64 = 1e-7;

pub fn plugin(app: &mut App) {
    app.register_output::<LauncherState>()
        .add_observer(build)
        .add_observer(retune)
        .add_observer(shoot)
        .add_in_order(RigidSubstep, DriveBodies, fire_shots)
        .add_in_order(Tick, TickSet::WriteBack, write_points)
        .add_in_order(MeasureEnergy, MeasureEnergy, measure_energy)
        .add_in_order(Measure, Measure, measure);
}

/// Has a launcher fire one ball at once, from anywhere.
#[derive(EntityEvent)]
pub struct Shoot {
    pub entity: Entity,
    pub position: DVec3,
    pub velocity: DVec3,
    pub radius: f64,
}

#[derive(Component, Clone)]
pub struct LauncherState {
    id: ObjectId,
    /// In the same order as the points.
    pub shots: Vec<Shot>,
    firings: u64,
    balls: u64,
    next_firing: f64,
    log: FlightLog,
}

impl State for LauncherState {
    fn heap_bytes(&self) -> usize {
        size_of_val(self.shots.as_slice())
    }
}

#[derive(Clone)]
pub struct Shot {
    handle: RigidBodyHandle,
    geometry: Arc<Geometry>,
    fired_at: f64,
    initial_energy: f64,
    pub flight: Flight,
}

impl LauncherState {
    fn is_spent(&self, settings: &Launcher) -> bool {
        settings.shots.is_some_and(|shots| self.firings >= shots.into())
    }

    fn fire_if_due(&mut self, settings: &Launcher, time: f64, points: &mut Points, bodies: &mut Bodies) {
        if self.is_spent(settings) {
            self.next_firing = self.next_firing.max(time);
        }
        while self.next_firing <= time + TIME_EPSILON && !self.is_spent(settings) {
            // Shots that fall due within one step start as far along as they would have flown.
            let late = (time - self.next_firing).max(0.0);
            for ball in 0..settings.salvo {
                let (muzzle, mut velocity) = aim(settings, ball);
                if settings.spread_deg != 0.0 {
                    let mut random = Random::for_item(settings.seed.into(), self.balls);
                    velocity = random.in_cone(velocity.normalize_or(DVec3::Y), settings.spread_deg.to_radians())
                        * velocity.length();
                }
                let position = muzzle + (velocity * late).clamp_length_max(4.0 * settings.radius);
                let point = Point::new(self.balls, position, settings.radius, self.shade(settings, ball));
                self.add(settings, &point, velocity, time, bodies);
                points.0.push(point);
            }
            self.firings += 1;
            self.next_firing += settings.interval;
        }
    }

    fn shade(&self, settings: &Launcher, ball: u32) -> f32 {
        if settings.salvo > 1 {
            return ball as f32 / (settings.salvo - 1) as f32;
        }
        let round = (self.firings % SHOTS_PER_ROUND) as f32 / SHOTS_PER_ROUND as f32;
        1.0 - (2.0 * round - 1.0).abs()
    }

    fn add(&mut self, settings: &Launcher, point: &Point, velocity: DVec3, time: f64, bodies: &mut Bodies) {
        let geometry = Geometry::primitive(
            &Shape::Sphere {
                radius: point.radius.into(),
            },
            true,
        );
        let body = RigidBodyBuilder::dynamic()
            .translation(point.position.as_vec3())
            .linvel(velocity.as_vec3());
        let material = settings.physics.resolved();
        let handle = bodies.rigid.insert((self.id, point.index), body, &geometry, &material);
        let flight = Flight::new(handle, &settings.theory, &material, &geometry, time, bodies);
        let initial_energy = bodies.rigid.energy(handle).total();
        self.shots.push(Shot {
            handle,
            geometry,
            fired_at: time,
            initial_energy,
            flight,
        });
        self.balls += 1;
    }
}

type Launchers<'a> = (&'a Active<Launcher>, &'a mut LauncherState, &'a mut Points);

fn build(build: On<Build<Launcher>>, mut bodies: Bodies, mut commands: Commands) {
    let time = bodies.clock.time();
    let mut state = LauncherState {
        id: build.id,
        shots: Vec::new(),
        firings: 0,
        balls: 0,
        next_firing: time,
        log: FlightLog::default(),
    };
    let mut points = Points::default();
    state.fire_if_due(&build.settings, time, &mut points, &mut bodies);
    commands.entity(build.entity).insert((state, points));
}

fn retune(retune: On<Retune<Launcher>>, mut launchers: Query<&mut LauncherState>, mut bodies: Bodies) -> Result {
    let Retune { entity, old, new, .. } = retune.event();
    let mut state = launchers.get_mut(*entity)?;
    if state.firings > 0 && new.interval != old.interval {
        state.next_firing = (state.next_firing + new.interval - old.interval).max(bodies.clock.time());
    }
    if new.theory != old.theory {
        state.log = FlightLog::default();
    }
    let material = new.physics.resolved();
    for shot in &state.shots {
        bodies.rigid.refit(shot.handle, &shot.geometry, &material);
    }
    Ok(())
}

fn shoot(shoot: On<Shoot>, mut launchers: Query<Launchers>, mut bodies: Bodies) {
    let Ok((settings, mut state, mut points)) = launchers.get_mut(shoot.entity) else {
        return;
    };
    let point = Point::new(state.balls, shoot.position, shoot.radius, 0.0);
    state.add(settings, &point, shoot.velocity, bodies.clock.time(), &mut bodies);
    points.0.push(point);
}

fn fire_shots(mut launchers: InOrder<Launchers>, substep: Res<Substep>, mut bodies: Bodies) {
    launchers.for_each(|(settings, mut state, mut points)| {
        state.fire_if_due(settings, substep.time, &mut points, &mut bodies);
    });
}

fn write_points(mut launchers: InOrder<Launchers>, mut bodies: Bodies, mut times: ResMut<SolverTimes>) {
    let _timer = times.start(Launcher::SOLVER);
    let time = bodies.clock.time();
    launchers.for_each(|(settings, state, mut points)| {
        let state = state.into_inner();
        let expired = state
            .shots
            .partition_point(|shot| shot.fired_at + settings.lifetime <= time + TIME_EPSILON);
        points.0.drain(..expired);
        for shot in state.shots.drain(..expired) {
            bodies.rigid.remove(shot.handle);
        }
        for (shot, point) in state.shots.iter_mut().zip(&mut points.0) {
            bodies.rigid.place(shot.handle, point);
            shot.flight.follow(shot.handle, &bodies, &mut state.log);
        }
        state.fire_if_due(settings, time, &mut points, &mut bodies);
    });
}

fn measure_energy(launchers: Query<(&LauncherState, &mut MeasuredEnergy)>, rigid: Res<RigidWorld>) {
    for (state, mut energy) in launchers {
        let of_shot = |shot: &Shot| Energy {
            initial: shot.initial_energy,
            ..rigid.energy(shot.handle)
        };
        energy.0 = Some(state.shots.iter().map(of_shot).sum());
    }
}

fn measure(launchers: Query<(&LauncherState, &mut Metrics)>) {
    for (state, mut metrics) in launchers {
        metrics.0 = vec![("fired", state.balls as f64)];
        metrics.extend(state.log.metrics());
    }
}
