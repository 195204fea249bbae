//! A fan of double pendulums.

#[cfg(feature = "render")]
mod draw;
mod settings;

use bevy::math::{DVec2, Vec3Swizzles};
use kinetarium_solvers::double_pendulum::{Arms, State as Swing};
pub use settings::DoublePendulum;

use crate::{prelude::*, tick::Tick};

impl ObjectKind for DoublePendulum {
    const SOLVER: &'static str = "pendulums";

    fn plugin(app: &mut App) {
        app.register_output::<DoublePendulumState>()
            .add_observer(build)
            .add_observer(retune)
            .add_in_order(Tick, TickSet::WriteBack, swing_pendulums)
            .add_in_order(MeasureEnergy, MeasureEnergy, measure_energy)
            .add_in_order(Measure, Measure, measure);
    }

    #[cfg(feature = "render")]
    fn add_painter(painters: &mut crate::draw::Painters) {
        painters.add(draw::paint);
    }

    fn placed(self, frame: Frame) -> Self {
        Self {
            position: frame.transform_point(self.position),
            ..self
        }
    }

    fn colors(&self) -> PointColors {
        (&self.colors).into()
    }

    fn trail(&self) -> Option<&Trail> {
        self.trail.as_ref()
    }

    fn outline(&self, _: Context, points: &mut Vec<DVec3>) {
        let reach = self.upper_length + self.lower_length + self.bob_radius;
        for step in 0..24 {
            let rim = DVec2::from_angle(f64::from(step) * 15f64.to_radians()) * reach;
            points.extend([-0.5, 0.5].map(|side| self.position + rim.extend(side * self.depth)));
        }
    }

    fn usage(&self, _: &Library) -> Usage {
        Usage {
            pendulums: self.count.into(),
            trailed_points: self.count.into(),
            ..Usage::default()
        }
    }

    fn periods(&self, name: &str, _: Context) -> Vec<(String, f64)> {
        Vec::from_iter(self.restart_every.map(|every| (name.to_owned(), every)))
    }
}

impl DoublePendulum {
    fn arms(&self, gravity: DVec3) -> Arms {
        Arms {
            upper: self.upper_length,
            lower: self.lower_length,
            tip_mass: self.tip_mass,
            gravity: gravity.xy(),
        }
    }

    /// How far along the fan a pendulum is, from 0 to 1.
    fn share(&self, index: usize) -> f64 {
        index as f64 / f64::from(self.count.max(2) - 1)
    }
}

#[derive(Component, Clone)]
pub struct DoublePendulumState {
    arms: Arms,
    /// Each one's angles and rates, and the energy that it keeps.
    swings: Vec<(Swing, f64)>,
    released_at: f64,
    /// Each release has points of its own, so that no trail joins it to the last.
    releases: u64,
}

impl State for DoublePendulumState {
    fn hash(&self, hash: &mut StateHash) {
        self.swings
            .iter()
            .for_each(|(state, kept)| hash.vector(state.1.extend(*kept)));
    }

    fn heap_bytes(&self) -> usize {
        size_of_val(self.swings.as_slice())
    }
}

impl DoublePendulumState {
    fn release(&mut self, settings: &DoublePendulum, time: f64) {
        let angles = |index| {
            DVec2::new(
                settings.upper_deg,
                settings.lower_deg + settings.spread_deg * settings.share(index),
            )
            .map(f64::to_radians)
        };
        self.swings = (0..settings.count as usize)
            .map(|index| ((angles(index), DVec2::ZERO), 0.0))
            .collect();
        self.released_at = time;
        self.keep_present_energy();
    }

    fn keep_present_energy(&mut self) {
        for (state, kept) in &mut self.swings {
            let (kinetic, potential) = self.arms.energy(*state);
            *kept = kinetic + potential;
        }
    }

    /// Where the elbows were `lag` seconds ago, from the pivot, in the plane of the swing.
    pub fn elbows(&self, lag: f64) -> impl Iterator<Item = DVec2> {
        self.swings
            .iter()
            .map(move |&((angles, rates), _)| self.arms.joints((angles - rates * lag, rates))[0])
    }

    fn write_points(&self, settings: &DoublePendulum, points: &mut Points) {
        let first = self.releases * u64::from(settings.count);
        points.0.clear();
        for (index, (swing, _)) in self.swings.iter().enumerate() {
            let share = settings.share(index);
            let tip = settings.position + self.arms.joints(*swing)[1].extend(settings.depth * (0.5 - share));
            points
                .0
                .push(Point::new(first + index as u64, tip, settings.bob_radius, share as f32));
        }
    }
}

fn build(build: On<Build<DoublePendulum>>, clock: Res<Clock>, gravity: Res<Gravity>, mut commands: Commands) {
    let settings = &build.settings;
    let mut state = DoublePendulumState {
        arms: settings.arms(gravity.0),
        swings: Vec::new(),
        released_at: 0.0,
        releases: 0,
    };
    state.release(settings, clock.time());
    let mut points = Points::default();
    state.write_points(settings, &mut points);
    commands.entity(build.entity).insert((state, points));
}

fn retune(
    retune: On<Retune<DoublePendulum>>,
    mut fans: Query<(&mut DoublePendulumState, &mut Points)>,
    gravity: Res<Gravity>,
) -> Result {
    let (mut state, mut points) = fans.get_mut(retune.entity)?;
    let arms = retune.new.arms(gravity.0);
    if arms != state.arms {
        state.arms = arms;
        state.keep_present_energy();
    }
    state.write_points(&retune.new, &mut points);
    Ok(())
}

fn swing_pendulums(
    mut fans: InOrder<(&Active<DoublePendulum>, &mut DoublePendulumState, &mut Points)>,
    clock: Res<Clock>,
    mut times: ResMut<SolverTimes>,
) {
    let _timer = times.start(DoublePendulum::SOLVER);
    fans.for_each(|(settings, state, mut points)| {
        let state = state.into_inner();
        if settings
            .restart_every
            .is_some_and(|every| clock.time() - state.released_at > every - clock.step() / 2.0)
        {
            state.releases += 1;
            state.release(settings, clock.time());
        } else {
            for (swing, kept) in &mut state.swings {
                *swing = state.arms.with_energy(state.arms.advance(*swing, clock.step()), *kept);
            }
        }
        state.write_points(settings, &mut points);
    });
}

fn measure_energy(
    fans: Query<(&Active<DoublePendulum>, &DoublePendulumState, &mut MeasuredEnergy)>,
    gravity: Res<Gravity>,
) {
    for (settings, state, mut energy) in fans {
        let at_pivot = -(1.0 + state.arms.tip_mass) * gravity.dot(settings.position);
        let energies = state.swings.iter().map(|(swing, _)| state.arms.energy(*swing));
        energy.0 = Some(
            energies
                .map(|(kinetic, potential)| Energy::new(kinetic, potential + at_pivot))
                .sum(),
        );
    }
}

fn measure(fans: Query<(&Points, &mut Metrics), With<DoublePendulumState>>) {
    for (points, mut metrics) in fans {
        let [first, last] = [0, points.len() - 1].map(|index| points[index].position.xy());
        metrics.0 = vec![("first_to_last_distance", first.distance(last))];
    }
}
