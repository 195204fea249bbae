use bevy::math::Vec3A;
use kinetarium_solvers::{
    random::Random,
    xpbd::{Blade, Matter},
};

use super::{DeformableKind, DeformableState, SOLVER};
use crate::{
    anchors::{BuiltAt, Holders},
    edits::ApplyEdits,
    kinds::sparks::{SparkMotion, Sparks},
    prelude::*,
    rigid::RigidWorld,
    tick::{Notices, Tick},
};

/// The threads that fly from each point that tears, their top speed in m/s, and how they move.
const THREADS_PER_TEAR: u32 = 5;
const THREAD_SPEED: f64 = 1.2;
const THREADS: SparkMotion = SparkMotion {
    radius: 0.002,
    damping: 0.04,
    gravity_scale: 0.5,
    budget: 5000,
    ..SparkMotion::DEFAULT
};

/// Adds the systems that need one kind's settings. Its `Build` observer gives it a [`DeformableState`].
pub fn plugin<K: DeformableKind>(app: &mut App) {
    app.add_observer(|build: On<Build<K>>, mut commands: Commands| {
        commands
            .entity(build.entity)
            .insert((Sparks::default(), Picking::HOLDS_ALL));
    })
    .add_in_order(ApplyEdits, EditSet::Link, link::<K>)
    .add_in_order(Tick, TickSet::WriteBack, write_points::<K>);
}

impl DeformableState {
    fn list_points(&mut self, points: &mut Points) {
        let radius = 0.75 * f64::from(self.body.spacing());
        let point =
            |(index, position): (u64, &Vec3A)| Point::new(index, self.origin + position.as_dvec3(), radius, 0.0);
        points.0.clear();
        points.0.extend((0..).zip(&self.body.points.positions).map(point));
        let mut hash = StateHash::default();
        for part in self.body.points.velocities.iter().flat_map(Vec3A::to_array) {
            hash.mix(part.to_bits().into());
        }
        self.velocities_hash = hash.0;
    }

    /// Pins the points that a tear has made, and throws loose threads from them.
    fn follow_tears(&mut self, sparks: &mut Mut<Sparks>) {
        let Matter::Cloth(cloth) = &mut self.body.matter else {
            return;
        };
        let points = &self.body.points;
        for (point, copy) in cloth.torn.drain(..) {
            let point = point as usize;
            self.pins.copy(point, copy as usize);
            for _ in 0..THREADS_PER_TEAR {
                let mut random = Random::for_item(0, sparks.born);
                let scatter = random.in_cone(DVec3::Y, 3.0) * THREAD_SPEED * random.unit();
                let velocity = Vec3::from(points.velocities[point]) * 0.5 + scatter.as_vec3();
                let position = (self.origin + points.positions[point].as_dvec3()).as_vec3();
                sparks.add(position, velocity, random.between(0.4, 1.2) as f32, 0.0);
            }
        }
    }

    fn is_finite(&self) -> bool {
        self.body
            .points
            .positions
            .iter()
            .chain(&self.body.points.velocities)
            .all(|value| value.is_finite())
    }
}

fn link<K: DeformableKind>(
    mut objects: InOrder<(Entity, &Active<K>, &mut DeformableState, &mut Points)>,
    holders: Holders,
) {
    objects.for_each(|(entity, settings, mut state, mut points)| {
        state.link_pins(entity, settings.pins(), &holders);
        state.list_points(&mut points);
    });
}

pub fn hold_points(
    mut objects: InOrder<(Entity, &ObjectId, &mut DeformableState, &Points)>,
    holders: Holders,
    hand: Res<Hand>,
    forces: Forces,
    mut times: ResMut<SolverTimes>,
) {
    let _timer = times.start(SOLVER);
    objects.for_each(|(entity, &id, state, points)| {
        let state = state.into_inner();
        state.hold_pins(entity, &holders, forces.clock.step() as f32);
        let local = |place: DVec3| (place - state.origin).as_vec3a();
        state.body.hand = hand
            .on(id)
            .map(|grip| (grip.index(), local((grip.position - grip.offset).into())));
        for blast in &forces.pending.blasts {
            for (velocity, point) in state.body.points.velocities.iter_mut().zip(points.iter()) {
                *velocity += Vec3A::from(blast.kick(point.position.as_vec3()));
            }
        }
        for &[apex, from, to] in &forces.pending.cuts {
            state.body.cut(Blade {
                apex: local(apex),
                from: local(from),
                to: local(to),
            });
        }
    });
}

fn write_points<K: DeformableKind>(
    mut objects: InOrder<(
        Entity,
        &ObjectId,
        &Active<K>,
        &Library,
        &BuiltAt,
        &mut DeformableState,
        &mut Sparks,
        &mut Points,
    )>,
    holders: Holders,
    mut notices: ResMut<Notices>,
    mut times: ResMut<SolverTimes>,
) {
    let _timer = times.start(SOLVER);
    objects.for_each(
        |(entity, &id, settings, library, built_at, state, mut sparks, mut points)| {
            let state = state.into_inner();
            state.mean_substeps.add(state.substeps);
            state.follow_tears(&mut sparks);
            if !state.is_finite() {
                notices.push((id, "its state was no longer a number, so it has started again".into()));
                let (body, origin) = settings.build_body(&library.frozen());
                let fresh = DeformableState::new(body, origin, settings.pins(), built_at.0);
                *state = DeformableState {
                    resets: state.resets + 1,
                    mean_substeps: state.mean_substeps,
                    ..fresh
                };
                state.link_pins(entity, settings.pins(), &holders);
            }
            state.list_points(&mut points);
        },
    );
}

pub fn step_threads(
    mut objects: InOrder<&mut Sparks, With<DeformableState>>,
    forces: Forces,
    rigid: Res<RigidWorld>,
    mut times: ResMut<SolverTimes>,
) {
    let _timer = times.start(SOLVER);
    objects.for_each(|mut sparks| {
        if !sparks.all.is_empty() {
            sparks.step(&THREADS, &forces, &rigid);
        }
    });
}

pub fn measure_energy(objects: Query<(&DeformableState, &mut MeasuredEnergy)>, gravity: Res<Gravity>) {
    for (DeformableState { body, origin, .. }, mut energy) in objects {
        let points = body
            .points
            .positions
            .iter()
            .zip(&body.points.velocities)
            .zip(&body.points.masses);
        let energies = points.map(|((position, velocity), &mass)| {
            let kinetic = mass * velocity.length_squared() / 2.0;
            Energy::new(
                kinetic.into(),
                -f64::from(mass) * gravity.dot(origin + position.as_dvec3()),
            )
        });
        energy.0 = Some(energies.sum::<Energy>() + Energy::new(0.0, body.elastic_energy()));
    }
}

pub fn measure(objects: Query<(&DeformableState, &mut Metrics)>) {
    for (state, mut metrics) in objects {
        let positions = &state.body.points.positions;
        metrics.clear();
        match &state.body.matter {
            Matter::Cloth(cloth) => {
                let mut max_strain = 0f32;
                let mut sum = 0.0;
                let mut count = 0.0;
                for (_, strain) in cloth.strains(positions) {
                    max_strain = max_strain.max(strain);
                    sum += f64::from(strain);
                    count += 1.0;
                }
                metrics.extend([("stretch", max_strain.into()), ("mean_stretch", sum / count)]);
                metrics.extend(
                    cloth
                        .rest_volume
                        .map(|rest| ("volume_error", f64::from(cloth.volume(positions) / rest) - 1.0)),
                );
            }
            Matter::Solid(solid) => metrics.push(("volume_error", solid.volume_error(positions))),
        }
        metrics.extend([
            ("substeps", state.substeps.into()),
            state.mean_substeps.metric(),
            ("resets", state.resets.into()),
        ]);
    }
}
