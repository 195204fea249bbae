//! Loose particles in flight, swept against the rigid bodies. Emitters, splashes and torn threads all use them.

#[cfg(feature = "render")]
pub(crate) mod draw;

use bevy::app::Plugin;
use kinetarium_solvers::field::retention_after;
use rapier3d::prelude::{Collider, InteractionGroups, QueryFilter, QueryPipeline, Ray};
use rayon::prelude::*;

use crate::{
    prelude::*,
    rigid::{RigidWorld, proxy_groups},
};

/// The most surfaces that one meets in a tick. After that it waits for the next.
const MAX_BOUNCES: usize = 3;

/// In water they behave as if they had this density.
const DENSITY: f32 = 1500.0;

/// How many one thread takes at a time.
const BATCH: usize = 1024;

pub struct SparksPlugin;

impl Plugin for SparksPlugin {
    fn build(&self, app: &mut App) {
        app.register_output::<Sparks>();
    }
}

/// How an object's sparks move. The fields mean what those of `Particles` do.
#[derive(Clone, Copy)]
pub struct SparkMotion {
    pub budget: u32,
    pub gravity_scale: f64,
    pub damping: f64,
    pub collide: bool,
    pub restitution: f64,
    pub friction: f64,
    pub radius: f64,
}

impl SparkMotion {
    pub const DEFAULT: Self = Self {
        budget: 30_000,
        gravity_scale: 1.0,
        damping: 0.005,
        collide: true,
        restitution: 0.4,
        friction: 0.2,
        radius: 0.005,
    };
}

#[derive(Clone, Copy)]
pub struct Spark {
    pub position: Vec3,
    pub velocity: Vec3,
    pub age: f32,
    pub lifetime: f32,
    index: u64,
}

#[derive(Component, Clone, Default)]
pub struct Sparks {
    /// Oldest first.
    pub all: Vec<Spark>,
    /// How many there have been.
    pub born: u64,
    pub radius: f32,
    /// Which of a game's colliders they meet.
    pub groups: InteractionGroups,
}

impl State for Sparks {
    fn hash(&self, hash: &mut StateHash) {
        hash.whole(self.born);
        self.all.iter().for_each(|spark| hash.vector(spark.velocity.into()));
    }

    fn heap_bytes(&self) -> usize {
        size_of_val(self.all.as_slice())
    }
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

    pub fn step(&mut self, motion: &SparkMotion, forces: &Forces, rigid: &RigidWorld) {
        self.radius = motion.radius as f32;
        self.all.drain(..self.all.len().saturating_sub(motion.budget as usize));
        let tick = forces.clock.step() as f32;
        let kept = retention_after(motion.damping, forces.clock.step());
        self.all.par_chunks_mut(BATCH).for_each(|batch| {
            let is_met = |_, collider: &Collider| proxy_groups(collider).is_none_or(|other| self.groups.test(other));
            let mut bodies = rigid.physics.query_pipeline();
            if self.groups != InteractionGroups::all() {
                bodies = bodies.with_filter(QueryFilter::new().predicate(&is_met));
            }
            for spark in batch {
                // A newborn flies only for the part of the tick that it has lived.
                let seconds = if spark.age <= 0.0 {
                    -std::mem::take(&mut spark.age)
                } else {
                    tick
                };
                let mean_velocity = spark.accelerate(seconds, 1.0 + (kept - 1.0) * seconds / tick, motion, forces);
                if motion.collide {
                    spark.sweep(mean_velocity, seconds, motion, &bodies);
                } else {
                    spark.position += mean_velocity * seconds;
                }
                spark.age += seconds.max(f32::MIN_POSITIVE);
            }
        });
        self.all
            .retain(|spark| spark.age < spark.lifetime && spark.position.is_finite());
    }

    pub fn write_points(&self, points: &mut Points) {
        let point = |spark: &Spark| Point::new(spark.index, spark.position.into(), self.radius.into(), spark.shade());
        points.0.clear();
        points.0.extend(self.all.iter().map(point));
    }
}

impl Spark {
    /// From 0 at birth to 1 at death.
    pub fn shade(&self) -> f32 {
        self.age / self.lifetime
    }

    /// Updates the velocity, and returns its mean over these seconds.
    fn accelerate(&mut self, seconds: f32, kept: f32, motion: &SparkMotion, forces: &Forces) -> Vec3 {
        let fields = &**forces.fields;
        let time = forces.clock.time();
        let before = self.velocity
            + forces
                .pending
                .blasts
                .iter()
                .map(|blast| blast.kick(self.position))
                .sum::<Vec3>();
        let (lift, drag) = fields.immersed(self.position, 2.0 * motion.radius as f32, DENSITY);
        let acceleration =
            (fields.gravity + lift) * motion.gravity_scale as f32 + fields.acceleration(self.position, time);
        let wind = fields.wind(self.position, time);
        self.velocity = (wind + (before - wind) * kept + acceleration * seconds) / (1.0 + drag * seconds);
        before.midpoint(self.velocity)
    }

    fn sweep(&mut self, mut velocity: Vec3, mut seconds: f32, motion: &SparkMotion, bodies: &QueryPipeline) {
        let radius = motion.radius as f32;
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
                let push = closing * (1.0 + motion.restitution as f32);
                let slip = (velocity - carried).reject_from_normalized(normal);
                velocity + normal * push - slip.clamp_length_max(push * motion.friction as f32)
            };
            self.velocity = rebound(self.velocity.midpoint(velocity));
            velocity = rebound(velocity);
        }
    }
}
