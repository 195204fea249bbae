use std::f64::consts::FRAC_PI_2;

use kinetarium_solvers::pendulum::{Bob, Wave};

use super::{
    PendulumWave, WaveMotion,
    apparatus::{extremes, placed_apparatus},
    jointed::Jointed,
    touch::Touch,
};
use crate::{
    outputs::{ClosedForm, Publish},
    prelude::*,
    rigid::Bodies,
    tick::{Tick, TickEvent, TickEventKind, TickEvents},
};

/// About how many bytes the solver keeps for a pendulum.
const PENDULUM_BYTES: usize = 600;

pub fn plugin(app: &mut App) {
    app.register_state::<WaveState>()
        .register_output::<Pivots>()
        .add_observer(build)
        .add_observer(retune)
        .add_in_order(Tick, TickSet::Kinematics, swing_pendulums)
        .add_in_order(Tick, TickSet::WriteBack, write_points)
        .add_in_order(MeasureEnergy, MeasureEnergy, measure_energy)
        .add_in_order(Measure, Measure, measure)
        .add_in_order(Publish, Publish, publish_pivots);
}

#[derive(Component, Clone)]
pub struct WaveState {
    wave: Wave,
    jointed: Option<Jointed>,
    pub bobs: Vec<Bob>,
    /// The bobs of the tick before.
    pub earlier: Vec<Bob>,
    touch: Touch,
}

impl State for WaveState {
    fn hash(&self, hash: &mut StateHash) {
        for bob in &self.bobs {
            hash.vector(bob.velocity);
        }
    }

    fn heap_bytes(&self) -> usize {
        self.bobs.len() * PENDULUM_BYTES
    }
}

/// Where each pendulum hangs from.
#[derive(Component, Clone, Default)]
pub struct Pivots(pub Vec<DVec3>);

impl State for Pivots {
    fn heap_bytes(&self) -> usize {
        size_of_val(self.0.as_slice())
    }
}

impl WaveState {
    /// The length and the period of one pendulum.
    pub fn figures(&self, index: usize) -> Option<crate::outputs::Figures> {
        let pendulum = self.wave.apparatus().pendulums.get(index)?;
        Some(vec![
            ("length", pendulum.length),
            ("period", pendulum.frequency.recip()),
        ])
    }

    fn closed_form(&self) -> ClosedForm {
        ClosedForm(self.jointed.is_none() && self.touch.is_over())
    }

    /// Adds, refits or removes the rigid bodies of a jointed wave.
    fn fit_bodies(&mut self, settings: &PendulumWave, id: ObjectId, bodies: &mut Bodies) {
        match (&mut self.jointed, &settings.motion) {
            (Some(jointed), &WaveMotion::Jointed { restitution, .. }) => jointed.refit(settings, restitution, bodies),
            (None, &WaveMotion::Jointed { restitution, .. }) => {
                self.jointed = Some(Jointed::new(settings, restitution, &self.bobs, id, bodies));
            }
            (Some(_), _) => {
                self.jointed = None;
                bodies.rigid.remove_all_of(id);
            }
            (None, _) => {}
        }
    }
}

fn style_points(settings: &PendulumWave, points: &mut Points) {
    let groups = settings.groups.len() as u32;
    let by_group = settings.color_by_group && groups > 1;
    for (index, point) in (0..).zip(&mut points.0) {
        point.shade = if by_group {
            (index % groups) as f32 / (groups - 1) as f32
        } else {
            settings.share(index) as f32
        };
        point.radius = settings.bob_radius as f32;
    }
}

fn build(build: On<Build<PendulumWave>>, mut bodies: Bodies, mut commands: Commands) {
    let wave = Wave::new(placed_apparatus(&build.settings, **bodies.gravity, build.frame));
    let bobs: Vec<Bob> = wave.bobs(bodies.clock.time()).collect();
    let mut points = Points(
        (0..)
            .zip(&bobs)
            .map(|(index, bob)| Point::new(index, bob.position, 0.0, 0.0))
            .collect(),
    );
    style_points(&build.settings, &mut points);
    let mut state = WaveState {
        wave,
        jointed: None,
        bobs,
        earlier: Vec::new(),
        touch: Touch::default(),
    };
    state.fit_bodies(&build.settings, build.id, &mut bodies);
    commands.entity(build.entity).insert((
        state.closed_form(),
        state,
        points,
        Pivots::default(),
        Picking::HOLDS_ALL,
    ));
}

fn retune(
    retune: On<Retune<PendulumWave>>,
    mut waves: Query<(&mut WaveState, &mut Points, &mut ClosedForm)>,
    mut bodies: Bodies,
) -> Result {
    let (mut state, mut points, mut closed_form) = waves.get_mut(retune.entity)?;
    state.wave.retune(
        bodies.clock.time(),
        placed_apparatus(&retune.new, **bodies.gravity, retune.frame),
    );
    state.fit_bodies(&retune.new, retune.id, &mut bodies);
    style_points(&retune.new, &mut points);
    *closed_form = state.closed_form();
    Ok(())
}

fn swing_pendulums(
    mut waves: InOrder<(&ObjectId, &Active<PendulumWave>, &mut WaveState)>,
    hand: Res<Hand>,
    mut bodies: Bodies,
    mut times: ResMut<SolverTimes>,
) {
    let _timer = times.start(PendulumWave::SOLVER);
    waves.for_each(|(&id, settings, state)| {
        let WaveState {
            wave,
            jointed,
            bobs,
            earlier,
            touch,
        } = state.into_inner();
        std::mem::swap(bobs, earlier);
        bobs.clear();
        bobs.extend(wave.bobs(bodies.clock.time()));
        if let (Some(jointed), WaveMotion::Jointed { drive, .. }) = (jointed, &settings.motion) {
            jointed.steer(bobs, drive.then_some(wave.apparatus().amplitude as f32), &mut bodies);
        } else {
            let held = hand
                .on(id)
                .map(|grip| (grip.index(), DVec3::from(grip.position - grip.offset)));
            touch.step(bobs, &wave.apparatus().pendulums, held, bodies.clock.step());
        }
    });
}

fn write_points(
    mut waves: InOrder<(&ObjectId, &mut WaveState, &mut Points, &mut ClosedForm)>,
    bodies: Bodies,
    mut events: ResMut<TickEvents>,
    mut times: ResMut<SolverTimes>,
) {
    let _timer = times.start(PendulumWave::SOLVER);
    let events = &mut **events;
    waves.for_each(|(&id, state, mut points, mut closed_form)| {
        let state = state.into_inner();
        if let Some(jointed) = &state.jointed {
            jointed.read(&mut state.bobs, &bodies);
        }
        for ((point, bob), earlier) in points.0.iter_mut().zip(&state.bobs).zip(&state.earlier) {
            point.position = bob.position;
            // Over the top the sign changes too, but by a whole turn.
            if (bob.angle < 0.0) != (earlier.angle < 0.0) && (bob.angle - earlier.angle).abs() < FRAC_PI_2 {
                let (direction, speed) = bob.velocity.as_vec3().normalize_and_length();
                let position = bob.position.as_vec3();
                events.push(TickEvent {
                    kind: TickEventKind::BobAtBottom,
                    objects: [id; 2],
                    position,
                    direction,
                    speed,
                });
            }
        }
        *closed_form = state.closed_form();
    });
}

fn measure_energy(waves: Query<(&Active<PendulumWave>, &WaveState, &mut MeasuredEnergy)>, gravity: Res<Gravity>) {
    for (settings, state, mut energy) in waves {
        let mass = settings.bob_mass();
        let of_bob = |bob: &Bob| {
            Energy::new(
                mass * bob.velocity.length_squared() / 2.0,
                -mass * gravity.dot(bob.position),
            )
        };
        energy.0 = Some(state.bobs.iter().map(of_bob).sum());
    }
}

fn measure(waves: Query<(&WaveState, &mut Metrics)>) {
    for (state, mut metrics) in waves {
        let pendulums = &state.wave.apparatus().pendulums;
        let (shortest, longest) = extremes(pendulums.iter().map(|pendulum| pendulum.length));
        let (fastest, slowest) = extremes(pendulums.iter().map(|pendulum| pendulum.frequency.recip()));
        metrics.0 = vec![
            ("shortest_length", shortest),
            ("longest_length", longest),
            ("shortest_period", fastest),
            ("longest_period", slowest),
        ];
    }
}

fn publish_pivots(waves: Query<(&WaveState, &mut Pivots)>) {
    for (state, mut pivots) in waves {
        pivots.0.clear();
        pivots.0.extend(state.bobs.iter().map(|bob| bob.pivot));
    }
}
