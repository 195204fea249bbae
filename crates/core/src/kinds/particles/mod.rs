//! Loose particles, from an emitter or in bursts.

#[cfg(feature = "render")]
mod draw;
mod settings;

use std::f64::consts::PI;

use kinetarium_solvers::random::Random;
pub use settings::{ParticleSource, Particles};

use super::{
    flight::Ballistics,
    sparks::{SparkMotion, Sparks},
};
use crate::{
    anchors::Holders,
    prelude::*,
    rigid::RigidWorld,
    tick::{Tick, TickEventKind, TickEvents},
};

impl ObjectKind for Particles {
    const SOLVER: &'static str = "particles";

    fn plugin(app: &mut App) {
        app.register_state::<Backlog>()
            .add_observer(build)
            .add_in_order(Tick, TickSet::React, step_particles);
    }

    #[cfg(feature = "render")]
    fn add_painter(painters: &mut crate::draw::Painters) {
        painters.add(draw::paint);
    }

    fn placed(mut self, frame: Frame) -> Self {
        self.velocity = frame.transform_vector(self.velocity);
        if let ParticleSource::Emitter { position, .. } = &mut self.source {
            *position = frame.transform_point(*position);
        }
        self
    }

    fn colors(&self) -> PointColors {
        (&self.colors).into()
    }

    fn trail(&self) -> Option<&Trail> {
        self.trail.as_ref()
    }

    fn outline(&self, context: Context, points: &mut Vec<DVec3>) {
        let ParticleSource::Emitter { position, radius, .. } = self.source else {
            return;
        };
        let law = Ballistics {
            gravity: context.gravity * self.gravity_scale,
            drag: 0.0,
        };
        let mut random = Random::new(0);
        for _ in 0..24 {
            let velocity = random.in_cone(self.direction(), self.spread_deg.to_radians()) * self.velocity.length();
            let start = position + random.in_cone(DVec3::Y, PI) * radius;
            points.extend(
                law.path((start, velocity), position.y.min(0.0), self.lifetime.min(2.0))
                    .into_iter()
                    .step_by(4),
            );
        }
    }

    fn usage(&self, _: &Library) -> Usage {
        Usage {
            loose_particles: self.budget.into(),
            trailed_points: self.budget.into(),
            ..Usage::default()
        }
    }
}

impl Particles {
    fn direction(&self) -> DVec3 {
        self.velocity.normalize_or(DVec3::Y)
    }

    fn motion(&self) -> SparkMotion {
        let Self {
            budget,
            gravity_scale,
            damping,
            collide,
            restitution,
            friction,
            radius,
            ..
        } = *self;
        SparkMotion {
            budget,
            gravity_scale,
            damping,
            collide,
            restitution,
            friction,
            radius,
        }
    }

    /// Throws `count` from a ball, at even times within the last `seconds`.
    fn throw(&self, sparks: &mut Sparks, count: u32, centre: DVec3, radius: f64, direction: DVec3, seconds: f64) {
        for left in (0..count.min(self.budget)).rev() {
            let mut random = Random::for_item(self.seed.into(), sparks.born);
            let position = centre + random.in_cone(DVec3::Y, PI) * radius * random.unit().cbrt();
            let velocity = random.in_cone(direction, self.spread_deg.to_radians()) * self.velocity.length();
            let speed_share = 1.0 - self.variation * random.unit();
            let life_share = 1.0 - self.variation * random.unit();
            let age = seconds * (f64::from(left) + 0.5) / f64::from(count);
            sparks.add(
                position.as_vec3(),
                (velocity * speed_share).as_vec3(),
                (self.lifetime * life_share) as f32,
                age as f32,
            );
        }
    }
}

/// The part of a particle that an emitter is short of.
#[derive(Component, Clone, Default)]
struct Backlog(f64);

impl State for Backlog {}

fn build(build: On<Build<Particles>>, mut commands: Commands) {
    commands
        .entity(build.entity)
        .insert((Backlog::default(), Sparks::default(), Picking::IGNORED));
}

fn step_particles(
    mut objects: InOrder<(
        Entity,
        &ObjectId,
        &Active<Particles>,
        &mut Backlog,
        &mut Sparks,
        &mut Points,
    )>,
    holders: Holders,
    events: Res<TickEvents>,
    forces: Forces,
    rigid: Res<RigidWorld>,
    mut times: ResMut<SolverTimes>,
) {
    let _timer = times.start(Particles::SOLVER);
    let tick = forces.clock.step();
    objects.for_each(|(entity, &id, settings, mut backlog, mut sparks, mut points)| {
        let sparks = &mut *sparks;
        let mut burst = |kind: TickEventKind, object: &Option<String>, min_speed: f64, count: u32| {
            let wanted = object.as_deref().map(|name| holders.id(entity, name));
            let causes = events.iter().filter(|event| {
                let takes_part = |id: Option<ObjectId>| id.is_some_and(|id| event.objects.contains(&id));
                event.kind == kind && f64::from(event.speed) >= min_speed && wanted.is_none_or(takes_part)
            });
            for cause in causes.take(settings.budget.div_ceil(count) as usize) {
                let direction = cause.direction.as_dvec3().normalize_or(DVec3::Y);
                settings.throw(
                    sparks,
                    count,
                    cause.position.as_dvec3() + direction * settings.radius,
                    0.0,
                    direction,
                    tick,
                );
            }
        };
        match &settings.source {
            ParticleSource::Impacts {
                object,
                min_speed,
                count,
            } => burst(TickEventKind::Impact, object, *min_speed, *count),
            ParticleSource::BobsAtBottom { object, count } => burst(TickEventKind::BobAtBottom, object, 0.0, *count),
            &ParticleSource::Emitter { position, radius, rate } => {
                backlog.0 += rate * tick;
                let count = (backlog.0 + 1e-9).floor();
                backlog.0 -= count;
                settings.throw(sparks, count as u32, position, radius, settings.direction(), tick);
            }
        }
        sparks.groups = rigid.groups_of(id);
        sparks.step(&settings.motion(), &forces, &rigid);
        sparks.write_points(&mut points);
    });
}
