//! The integrator laboratory.

use std::f64::consts::TAU;

use bevy::math::{DVec2, DVec3, Vec3Swizzles};
use kinetarium_solvers::integrators::Method;

use crate::{
    scene::{Integrators, LabSystem, Object},
    sim::{
        actor::{Actor, Metrics, Point},
        hash::StateHash,
        world::World,
    },
};

pub const ERROR_NAMES: [&str; 4] = [
    "explicit_euler_energy_error",
    "semi_implicit_euler_energy_error",
    "verlet_energy_error",
    "rk4_energy_error",
];
/// A mass that has flown this many metres off is left there.
const FARTHEST: f64 = 1e4;
/// The spring's ellipse is this much less tall than wide.
const ELLIPSE: f64 = 0.7;

type State = (DVec2, DVec2);

/// The problem, for a mass of 1 kg.
#[derive(Clone, Copy, PartialEq)]
enum Law {
    /// With its stiffness.
    Spring(f64),
    /// With the sun's GM.
    Orbit(f64),
    Fall(DVec2),
}

impl Law {
    fn of(system: &LabSystem, gravity: DVec3) -> (Self, State) {
        match *system {
            LabSystem::Spring { period, radius } => (
                Self::Spring((TAU / period).powi(2)),
                (DVec2::X * radius, DVec2::Y * ELLIPSE * radius * TAU / period),
            ),
            LabSystem::Orbit {
                period,
                radius,
                eccentricity,
            } => {
                let speed = radius * TAU / period * ((1.0 - eccentricity) / (1.0 + eccentricity)).sqrt();
                (
                    Self::Orbit((TAU / period).powi(2) * radius.powi(3)),
                    (DVec2::X * radius * (1.0 + eccentricity), DVec2::Y * speed),
                )
            }
            LabSystem::Projectile { speed, elevation_deg } => (
                Self::Fall(gravity.xy()),
                (DVec2::ZERO, DVec2::from_angle(elevation_deg.to_radians()) * speed),
            ),
        }
    }

    fn acceleration(self, position: DVec2) -> DVec2 {
        match self {
            Self::Spring(stiffness) => -position * stiffness,
            Self::Orbit(pull) => -position * pull / position.length().max(1e-9).powi(3),
            Self::Fall(gravity) => gravity,
        }
    }

    fn energy(self, (position, velocity): State) -> f64 {
        velocity.length_squared() / 2.0
            + match self {
                Self::Spring(stiffness) => stiffness * position.length_squared() / 2.0,
                Self::Orbit(pull) => -pull / position.length().max(1e-9),
                Self::Fall(gravity) => -gravity.dot(position),
            }
    }

    fn is_over(self, (position, velocity): State) -> bool {
        position.length() > FARTHEST || matches!(self, Self::Fall(_)) && position.y <= 0.0 && velocity.y < 0.0
    }
}

#[derive(Clone)]
pub struct IntegratorsActor {
    settings: Integrators,
    problem: (Law, State),
    /// Each method's position a step ago and its state now, which is at or ahead of the clock.
    runs: [(DVec2, State); 4],
    /// The times of those two.
    span: (f64, f64),
    started_at: f64,
    /// Each start has points of its own, so that no trail joins it to the last.
    starts: u64,
    points: Vec<Point>,
}

impl IntegratorsActor {
    pub fn new(settings: &Integrators, world: &mut World) -> Self {
        let (problem, time) = (Law::of(&settings.system, world.gravity), world.clock.time());
        let runs = [(problem.1.0, problem.1); 4];
        let mut actor = Self {
            settings: settings.clone(),
            problem,
            runs,
            span: (time, time),
            started_at: time,
            starts: 0,
            points: Vec::new(),
        };
        actor.advance(world);
        actor
    }

    /// Where each method's origin is.
    pub fn origins(settings: &Integrators) -> [DVec3; 4] {
        [0.0, 1.0, 2.0, 3.0].map(|place| settings.position + settings.spacing * place)
    }
}

impl Actor for IntegratorsActor {
    fn solver(&self) -> &'static str {
        "integrators"
    }

    fn retune(&mut self, object: &Object, world: &mut World) -> bool {
        match object {
            Object::Integrators(new) if Law::of(&new.system, world.gravity) == self.problem => {
                self.settings = new.clone();
                true
            }
            _ => false,
        }
    }

    fn advance(&mut self, world: &mut World) {
        let (time, settings, (law, start)) = (world.clock.time(), &self.settings, self.problem);
        if time - self.started_at > settings.restart_every - world.clock.step() / 2.0 {
            (self.runs, self.span, self.started_at, self.starts) =
                ([(start.0, start); 4], (time, time), time, self.starts + 1);
        }
        while self.span.1 < time - 1e-9 {
            for (method, (before, state)) in Method::ALL.into_iter().zip(&mut self.runs) {
                *before = state.0;
                if !law.is_over(*state) {
                    *state = method.step(*state, settings.step, |position, _| law.acceleration(position));
                }
            }
            self.span = (self.span.1, self.span.1 + settings.step);
        }
        let share = ((time - self.span.0) / (self.span.1 - self.span.0).max(1e-9)).clamp(0.0, 1.0);
        self.points.clear();
        for (place, ((before, state), origin)) in self.runs.iter().zip(Self::origins(settings)).enumerate() {
            let position = origin + before.lerp(state.0, share).extend(0.0);
            self.points.push(Point::new(
                4 * self.starts + place as u64,
                position,
                settings.bob_radius,
                place as f32 / 3.0,
            ));
        }
    }

    fn points(&self) -> &[Point] {
        &self.points
    }

    fn metrics(&self, _: &World) -> Metrics {
        let (law, start) = self.problem;
        let error = |state: State| (law.energy(state) - law.energy(start)) / law.energy(start).abs();
        ERROR_NAMES
            .into_iter()
            .zip(self.runs.map(|(_, state)| error(state)))
            .collect()
    }

    fn hash(&self, hash: &mut StateHash) {
        self.runs
            .iter()
            .for_each(|(_, state)| hash.vector(state.1.extend(self.span.1)));
    }
}

/// The true path, with room for the errors.
pub fn outline(settings: &Integrators, gravity: DVec3, points: &mut Vec<DVec3>) {
    let (law, mut state) = Law::of(&settings.system, gravity);
    let (seconds, room) = match settings.system {
        LabSystem::Spring { period, .. } | LabSystem::Orbit { period, .. } => (period, 1.7),
        LabSystem::Projectile { .. } => ((2.0 * state.1.y / gravity.length()).min(settings.restart_every), 1.15),
    };
    for step in 0..400 {
        if step % 10 == 0 {
            points.extend(IntegratorsActor::origins(settings).map(|origin| origin + state.0.extend(0.0) * room));
        }
        state = Method::RungeKutta4.step(state, seconds / 400.0, |position, _| law.acceleration(position));
    }
}
