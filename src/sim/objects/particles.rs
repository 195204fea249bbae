//! Loose particles, from an emitter or in bursts.

use std::f64::consts::PI;

use bevy::math::DVec3;
use kinetarium_solvers::random::Random;

use super::{flight::Ballistics, sparks::Sparks};
use crate::{
    scene::{Object, ParticleSource, Particles, Scene},
    sim::{
        actor::{Actor, Point},
        hash::StateHash,
        world::{Owner, TickEventKind, World},
    },
};

#[derive(Clone)]
pub struct ParticlesActor {
    settings: Particles,
    pub sparks: Sparks,
    /// The part of a particle that the emitter is short of.
    owed: f64,
}

impl ParticlesActor {
    pub fn new(settings: &Particles) -> Self {
        Self {
            settings: settings.clone(),
            sparks: Sparks::default(),
            owed: 0.0,
        }
    }

    /// Throws `count` from a ball, at even times within the last `seconds`.
    fn throw(&mut self, count: u32, centre: DVec3, radius: f64, direction: DVec3, seconds: f64) {
        let settings = &self.settings;
        for left in (0..count.min(settings.budget)).rev() {
            let mut random = Random::for_item(settings.seed.into(), self.sparks.born);
            let position = centre + random.in_cone(DVec3::Y, PI) * radius * random.unit().cbrt();
            let velocity = random.in_cone(direction, settings.spread_deg.to_radians()) * settings.velocity.length();
            let [speed, life] = [(); 2].map(|()| 1.0 - settings.variation * random.unit());
            let age = seconds * (f64::from(left) + 0.5) / f64::from(count);
            self.sparks.add(
                position.as_vec3(),
                (velocity * speed).as_vec3(),
                (settings.lifetime * life) as f32,
                age as f32,
            );
        }
    }
}

impl Actor for ParticlesActor {
    fn solver(&self) -> &'static str {
        "particles"
    }

    fn retune(&mut self, object: &Object, _: &mut World) -> bool {
        let Object::Particles(new) = object else { return false };
        self.settings = new.clone();
        true
    }

    fn advance(&mut self, _: &mut World) {}

    fn react(&mut self, world: &World, _: Option<DVec3>) {
        let tick = world.clock.step();
        let burst = match &self.settings.source {
            &ParticleSource::Emitter { position, radius, rate } => {
                self.owed += rate * tick;
                let count = (self.owed + 1e-9).floor();
                self.owed -= count;
                self.throw(
                    count as u32,
                    position,
                    radius,
                    self.settings.velocity.normalize_or(DVec3::Y),
                    tick,
                );
                None
            }
            ParticleSource::Impacts {
                object,
                min_speed,
                count,
            } => Some((
                TickEventKind::Impact,
                object.as_deref().map(Owner::named),
                *min_speed,
                *count,
            )),
            ParticleSource::BobsAtBottom { object, count } => Some((
                TickEventKind::BobAtBottom,
                object.as_deref().map(Owner::named),
                0.0,
                *count,
            )),
        };
        if let Some((kind, owner, min_speed, count)) = burst {
            let causes = world.events.iter().filter(|happening| {
                happening.kind == kind
                    && f64::from(happening.speed) >= min_speed
                    && owner.is_none_or(|owner| happening.owners.contains(&owner))
            });
            for cause in causes.take(self.settings.budget.div_ceil(count) as usize) {
                let direction = cause.direction.as_dvec3().normalize_or(DVec3::Y);
                self.throw(
                    count,
                    cause.position.as_dvec3() + direction * self.settings.radius,
                    0.0,
                    direction,
                    tick,
                );
            }
        }
        self.sparks.step(&self.settings, world);
    }

    fn points(&self) -> &[Point] {
        &self.sparks.points
    }

    fn hash(&self, hash: &mut StateHash) {
        self.sparks.hash(hash);
    }
}

pub fn outline(settings: &Particles, scene: &Scene, points: &mut Vec<DVec3>) {
    let ParticleSource::Emitter { position, radius, .. } = settings.source else {
        return;
    };
    let law = Ballistics {
        gravity: scene.gravity * settings.gravity_scale,
        drag: 0.0,
    };
    let mut random = Random::new(0);
    for _ in 0..24 {
        let velocity = random.in_cone(
            settings.velocity.normalize_or(DVec3::Y),
            settings.spread_deg.to_radians(),
        ) * settings.velocity.length();
        let start = position + random.in_cone(DVec3::Y, PI) * radius;
        points.extend(
            law.path((start, velocity), position.y.min(0.0), settings.lifetime.min(2.0))
                .into_iter()
                .step_by(4),
        );
    }
}
