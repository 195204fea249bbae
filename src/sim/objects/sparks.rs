//! Loose particles in flight, swept against the rigid bodies.

use bevy::math::Vec3;
use bevy_rapier3d::rapier::prelude::{QueryPipeline, Ray};
use kinetarium_solvers::field::kept_after;
use rayon::prelude::*;

use crate::{
    scene::Particles,
    sim::{Point, hash::StateHash, world::World},
};

/// The most surfaces that one meets in a tick. After that it waits for the next.
const MAX_BOUNCES: usize = 3;
/// In water they behave as if they had this density.
const DENSITY: f32 = 1500.0;
/// How many one thread takes at a time.
const BATCH: usize = 1024;

#[derive(Clone, Copy)]
pub struct Spark {
    pub position: Vec3,
    pub velocity: Vec3,
    pub age: f32,
    pub lifetime: f32,
    index: u64,
}

#[derive(Clone, Default)]
pub struct Sparks {
    /// Oldest first, as the points are.
    pub all: Vec<Spark>,
    pub points: Vec<Point>,
    pub born: u64,
}

impl Sparks {
    /// Adds one that was born `age` seconds before the end of this tick.
    pub fn add(&mut self, position: Vec3, velocity: Vec3, lifetime: f32, age: f32) {
        self.all.push(Spark {
            position,
            velocity,
            age: -age,
            lifetime,
            index: self.born,
        });
        self.born += 1;
    }

    pub fn step(&mut self, settings: &Particles, world: &World) {
        self.all
            .drain(..self.all.len().saturating_sub(settings.budget as usize));
        let (tick, kept) = (
            world.clock.step() as f32,
            kept_after(settings.damping, world.clock.step()),
        );
        self.all.par_chunks_mut(BATCH).for_each(|batch| {
            let bodies = world.rigid.physics.query_pipeline();
            for spark in batch {
                // A newborn flies only for the part of the tick that it has lived.
                let seconds = if spark.age <= 0.0 {
                    -std::mem::take(&mut spark.age)
                } else {
                    tick
                };
                let mean_velocity = spark.accelerate(seconds, 1.0 + (kept - 1.0) * seconds / tick, settings, world);
                if settings.collide {
                    spark.sweep(mean_velocity, seconds, settings, &bodies);
                } else {
                    spark.position += mean_velocity * seconds;
                }
                spark.age += seconds.max(f32::MIN_POSITIVE);
            }
        });
        self.all
            .retain(|spark| spark.age < spark.lifetime && spark.position.is_finite());
        self.points.clear();
        self.points.extend(self.all.iter().map(|spark| {
            Point::new(
                spark.index,
                spark.position.into(),
                settings.radius,
                spark.age / spark.lifetime,
            )
        }));
    }

    pub fn hash(&self, hash: &mut StateHash) {
        hash.whole(self.born);
        self.all.iter().for_each(|spark| hash.vector(spark.velocity.into()));
    }
}

impl Spark {
    /// Updates the velocity, and returns its mean over these seconds.
    fn accelerate(&mut self, seconds: f32, kept: f32, settings: &Particles, world: &World) -> Vec3 {
        let (fields, time) = (&world.fields, world.clock.time());
        let before = self.velocity + world.blasts.iter().map(|blast| blast.kick(self.position)).sum::<Vec3>();
        let (lift, drag) = fields.immersed(self.position, 2.0 * settings.radius as f32, DENSITY);
        let acceleration = (fields.gravity + lift) * settings.gravity_scale as f32 + fields.push(self.position, time);
        let wind = fields.wind(self.position, time);
        self.velocity = (wind + (before - wind) * kept + acceleration * seconds) / (1.0 + drag * seconds);
        before.midpoint(self.velocity)
    }

    fn sweep(&mut self, mut velocity: Vec3, mut seconds: f32, settings: &Particles, bodies: &QueryPipeline) {
        let radius = settings.radius as f32;
        for _ in 0..MAX_BOUNCES {
            let (direction, distance) = (velocity * seconds).normalize_and_length();
            let Some((collider, hit)) =
                bodies.cast_ray_and_get_normal(&Ray::new(self.position, direction), distance + radius, true)
            else {
                return self.position += direction * distance;
            };
            let collider = &bodies.colliders[collider];
            let normal = if hit.time_of_impact > 0.0 {
                let normal = hit.normal * -hit.normal.dot(direction).signum();
                let flown = (hit.time_of_impact - radius / -normal.dot(direction).min(-1e-3)).clamp(0.0, distance);
                let clearance = (hit.time_of_impact - flown) * -normal.dot(direction);
                self.position += direction * flown + normal * (radius - clearance).max(0.0);
                seconds *= 1.0 - flown / distance.max(f32::MIN_POSITIVE);
                normal
            } else {
                // A body has moved onto it.
                let surface = collider
                    .shape()
                    .project_point(collider.position(), self.position, false)
                    .point;
                let normal = (surface - self.position).normalize_or(-direction);
                self.position = surface + normal * radius;
                normal
            };
            let carried = collider
                .parent()
                .map_or(Vec3::ZERO, |body| bodies.bodies[body].velocity_at_point(self.position));
            let rebound = |velocity: Vec3| {
                let closing = (carried - velocity).dot(normal).max(0.0);
                let (push, slip) = (
                    closing * (1.0 + settings.restitution as f32),
                    (velocity - carried).reject_from_normalized(normal),
                );
                velocity + normal * push - slip.clamp_length_max(push * settings.friction as f32)
            };
            (velocity, self.velocity) = (rebound(velocity), rebound(self.velocity.midpoint(velocity)));
        }
    }
}
