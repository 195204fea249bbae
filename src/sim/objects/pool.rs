//! A pool's splashes. Its buoyancy and drag are fields of the world.

use std::f64::consts::TAU;

use bevy::math::{DVec3, Vec2, Vec3};
use kinetarium_solvers::random::Random;

use super::sparks::Sparks;
use crate::{
    scene::{Object, Particles, Pool},
    sim::{
        actor::{Actor, Point},
        hash::StateHash,
        world::{TickEventKind, World, basin},
    },
};

/// The drops that an entry throws up, for each m/s.
const DROPS_PER_SPEED: f64 = 60.0;
/// A faster entry, in m/s, makes no larger a splash.
const HARDEST_ENTRY: f32 = 8.0;

#[derive(Clone)]
pub struct PoolActor {
    settings: Pool,
    pub sparks: Sparks,
    drops: Particles,
}

impl PoolActor {
    pub fn new(settings: &Pool) -> Self {
        let drops = Particles {
            collide: false,
            budget: 20_000,
            radius: 0.004,
            ..Particles::default()
        };
        Self {
            settings: settings.clone(),
            sparks: Sparks::default(),
            drops,
        }
    }
}

impl Actor for PoolActor {
    fn solver(&self) -> &'static str {
        "particles"
    }

    fn retune(&mut self, object: &Object, _: &mut World) -> bool {
        let Object::Pool(new) = object else { return false };
        self.settings = new.clone();
        true
    }

    fn advance(&mut self, _: &mut World) {}

    fn react(&mut self, world: &World, _: Option<DVec3>) {
        for entry in &world.events {
            let TickEventKind::Splash { basin: index, radius } = entry.kind else {
                continue;
            };
            if world.fields.basins[index] != basin(&self.settings) || self.sparks.all.len() > self.drops.budget as usize
            {
                continue;
            }
            let speed = entry.speed.min(HARDEST_ENTRY);
            for _ in 0..(self.settings.splash * DROPS_PER_SPEED * f64::from(speed)) as u32 {
                // A crown: up and a little out, from a ring round the body. Each drop lasts until it is back down.
                let mut random = Random::for_item(0, self.sparks.born);
                let out = Vec2::from_angle(random.between(0.0, TAU) as f32);
                let out = Vec3::new(out.x, 0.0, out.y);
                let velocity =
                    (Vec3::Y + out * random.between(0.15, 0.5) as f32) * speed * random.between(0.15, 0.7) as f32;
                let lifetime = (2.0 * velocity.y / world.fields.gravity.length()).min(3.0);
                self.sparks
                    .add(entry.position + out * radius + Vec3::Y * 0.005, velocity, lifetime, 0.0);
            }
        }
        self.sparks.step(&self.drops, world);
    }

    fn points(&self) -> &[Point] {
        &self.sparks.points
    }

    fn hash(&self, hash: &mut StateHash) {
        self.sparks.hash(hash);
    }
}
