//! The integrator laboratory.

#[cfg(feature = "render")]
mod draw;
mod law;
mod settings;

use bevy::math::DVec2;
use kinetarium_solvers::integrators::Method;
use law::{Law, Phase};
pub use settings::{Integrators, LabSystem};

use crate::{prelude::*, tick::Tick};

pub const ERROR_NAMES: [&str; 4] = [
    "explicit_euler_energy_error",
    "semi_implicit_euler_energy_error",
    "verlet_energy_error",
    "rk4_energy_error",
];

impl ObjectKind for Integrators {
    const SOLVER: &'static str = "integrators";

    fn plugin(app: &mut App) {
        app.register_state::<IntegratorsState>()
            .add_observer(build)
            .add_observer(retune)
            .add_in_order(Tick, TickSet::WriteBack, integrate)
            .add_in_order(Measure, Measure, measure);
    }

    #[cfg(feature = "render")]
    fn add_painter(painters: &mut crate::draw::Painters) {
        painters.add(draw::paint);
    }

    fn placed(self, frame: Frame) -> Self {
        Self {
            position: frame.transform_point(self.position),
            spacing: frame.transform_vector(self.spacing),
            ..self
        }
    }

    fn colors(&self) -> PointColors {
        (&self.colors).into()
    }

    fn trail(&self) -> Option<&Trail> {
        self.trail.as_ref()
    }

    /// The true path, with room for the errors.
    fn outline(&self, context: Context, points: &mut Vec<DVec3>) {
        let (law, mut phase) = Law::of(&self.system, context.gravity);
        let (seconds, room) = match self.system {
            LabSystem::Spring { period, .. } | LabSystem::Orbit { period, .. } => (period, 1.7),
            LabSystem::Projectile { .. } => (
                (2.0 * phase.1.y / context.gravity.length()).min(self.restart_every),
                1.15,
            ),
        };
        for step in 0..400 {
            if step % 10 == 0 {
                points.extend(self.origins().map(|origin| origin + phase.0.extend(0.0) * room));
            }
            phase = Method::RungeKutta4.step(phase, seconds / 400.0, |position, _| law.acceleration(position));
        }
    }

    fn usage(&self, _: &Library) -> Usage {
        Usage {
            trailed_points: 1,
            ..Usage::default()
        }
    }

    fn periods(&self, name: &str, _: Context) -> Vec<(String, f64)> {
        vec![(name.to_owned(), self.restart_every)]
    }
}

#[derive(Component, Clone)]
struct IntegratorsState {
    law: Law,
    start: Phase,
    /// Each method's position a step ago and its state now, which is at or ahead of the clock.
    runs: [(DVec2, Phase); 4],
    /// The times of those two.
    span: (f64, f64),
    started_at: f64,
    /// Each start has points of its own, so that no trail joins it to the last.
    starts: u64,
}

impl State for IntegratorsState {
    fn hash(&self, hash: &mut StateHash) {
        self.runs
            .iter()
            .for_each(|(_, state)| hash.vector(state.1.extend(self.span.1)));
    }
}

impl IntegratorsState {
    fn new(law: Law, start: Phase, time: f64, starts: u64) -> Self {
        Self {
            law,
            start,
            runs: [(start.0, start); 4],
            span: (time, time),
            started_at: time,
            starts,
        }
    }

    fn catch_up(&mut self, settings: &Integrators, clock: &Clock, points: &mut Points) {
        let time = clock.time();
        let law = self.law;
        if time - self.started_at > settings.restart_every - clock.step() / 2.0 {
            *self = Self::new(law, self.start, time, self.starts + 1);
        }
        while self.span.1 < time - 1e-9 {
            for (method, (before, phase)) in Method::ALL.into_iter().zip(&mut self.runs) {
                *before = phase.0;
                if !law.is_over(*phase) {
                    *phase = method.step(*phase, settings.step, |position, _| law.acceleration(position));
                }
            }
            self.span = (self.span.1, self.span.1 + settings.step);
        }
        let share = ((time - self.span.0) / (self.span.1 - self.span.0).max(1e-9)).clamp(0.0, 1.0);
        points.0.clear();
        for (place, ((before, phase), origin)) in self.runs.iter().zip(settings.origins()).enumerate() {
            let position = origin + before.lerp(phase.0, share).extend(0.0);
            points.0.push(Point::new(
                4 * self.starts + place as u64,
                position,
                settings.bob_radius,
                place as f32 / 3.0,
            ));
        }
    }
}

fn build(build: On<Build<Integrators>>, clock: Res<Clock>, gravity: Res<Gravity>, mut commands: Commands) {
    let (law, start) = Law::of(&build.settings.system, gravity.0);
    let mut state = IntegratorsState::new(law, start, clock.time(), 0);
    let mut points = Points::default();
    state.catch_up(&build.settings, &clock, &mut points);
    commands.entity(build.entity).insert((state, points));
}

fn retune(
    mut retune: On<Retune<Integrators>>,
    laboratories: Query<&IntegratorsState>,
    gravity: Res<Gravity>,
) -> Result {
    let state = laboratories.get(retune.entity)?;
    retune.needs_rebuild = Law::of(&retune.new.system, gravity.0) != (state.law, state.start);
    Ok(())
}

fn integrate(
    mut laboratories: InOrder<(&Active<Integrators>, &mut IntegratorsState, &mut Points)>,
    clock: Res<Clock>,
    mut times: ResMut<SolverTimes>,
) {
    let _timer = times.start(Integrators::SOLVER);
    laboratories.for_each(|(settings, mut state, mut points)| state.catch_up(settings, &clock, &mut points));
}

fn measure(laboratories: Query<(&IntegratorsState, &mut Metrics)>) {
    for (state, mut metrics) in laboratories {
        let initial = state.law.energy(state.start);
        let errors = state
            .runs
            .map(|(_, phase)| (state.law.energy(phase) - initial) / initial.abs());
        metrics.0 = ERROR_NAMES.into_iter().zip(errors).collect();
    }
}
