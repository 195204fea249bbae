//! Balls that are fired, and expire.

use std::sync::Arc;

use bevy::math::{DQuat, DVec3};
use bevy_rapier3d::rapier::prelude::{RigidBodyBuilder, RigidBodyHandle};
use kinetarium_solvers::random::Random;

use super::flight::{Ballistics, Flight, FlightLog};
use crate::{
    scene::{Color, Launcher, Material, Object, Palette, Scene, Shape, Trail},
    sim::{
        actor::{Actor, Metrics, Point},
        energy::Energy,
        rigid::{Geometry, Rigid},
        world::{Owner, World},
    },
};

/// The distance between the balls of a salvo, in radii.
const SALVO_PITCH: f64 = 2.6;
/// Single shots go through the palette and back in this many.
const SHOTS_PER_ROUND: u64 = 16;
/// Times closer than this many seconds are the same moment.
const SAME_MOMENT: f64 = 1e-7;

/// What holds the balls of `Shoot` events.
pub fn for_events() -> Launcher {
    Launcher {
        shots: Some(0),
        lifetime: 10.0,
        material: Material::Steel,
        restitution: Some(0.3),
        glow: 4.0,
        colors: Palette::Stops {
            colors: vec![Color::hex(0xffc233)],
        },
        trail: Some(Trail {
            seconds: 0.3,
            ..Trail::default()
        }),
        ..Launcher::default()
    }
}

#[derive(Clone)]
pub struct LauncherActor {
    settings: Launcher,
    owner: Owner,
    /// In the same order as the points.
    pub shots: Vec<Shot>,
    points: Vec<Point>,
    firings: u64,
    balls: u64,
    next_firing: f64,
    log: FlightLog,
}

#[derive(Clone)]
pub struct Shot {
    handle: RigidBodyHandle,
    geometry: Arc<Geometry>,
    fired_at: f64,
    initial_energy: f64,
    pub flight: Flight,
}

impl LauncherActor {
    pub fn new(settings: &Launcher, owner: Owner, world: &mut World) -> Self {
        let (shots, points, log) = Default::default();
        let next_firing = world.clock.time();
        let mut actor = Self {
            settings: settings.clone(),
            owner,
            shots,
            points,
            firings: 0,
            balls: 0,
            next_firing,
            log,
        };
        actor.fire_if_due(next_firing, world);
        actor
    }

    fn fire_if_due(&mut self, time: f64, world: &mut World) {
        let is_spent = |actor: &Self| actor.settings.shots.is_some_and(|shots| actor.firings >= shots.into());
        if is_spent(self) {
            self.next_firing = self.next_firing.max(time);
        }
        while self.next_firing <= time + SAME_MOMENT && !is_spent(self) {
            // Shots that fall due within one step start as far along as they would have flown.
            let late = (time - self.next_firing).max(0.0);
            for ball in 0..self.settings.salvo {
                let (position, velocity) = aim(&self.settings, ball);
                let mut random = Random::for_item(self.settings.seed.into(), self.balls);
                let velocity = match self.settings.spread_deg {
                    0.0 => velocity,
                    spread => random.in_cone(velocity.normalize_or(DVec3::Y), spread.to_radians()) * velocity.length(),
                };
                let round = (self.firings % SHOTS_PER_ROUND) as f32 / SHOTS_PER_ROUND as f32;
                let shade = if self.settings.salvo > 1 {
                    ball as f32 / (self.settings.salvo - 1) as f32
                } else {
                    1.0 - (2.0 * round - 1.0).abs()
                };
                let point = Point::new(
                    self.balls,
                    position + (velocity * late).clamp_length_max(4.0 * self.settings.radius),
                    self.settings.radius,
                    shade,
                );
                self.add(point, velocity, time, world);
            }
            self.firings += 1;
            self.next_firing += self.settings.interval;
        }
    }

    pub fn shoot(&mut self, position: DVec3, velocity: DVec3, radius: f64, world: &mut World) {
        self.add(
            Point::new(self.balls, position, radius, 0.0),
            velocity,
            world.clock.time(),
            world,
        );
    }

    fn add(&mut self, point: Point, velocity: DVec3, time: f64, world: &mut World) {
        let geometry = Geometry::new(
            &Shape::Sphere {
                radius: point.radius.into(),
            },
            true,
            &world.library,
        );
        let body = RigidBodyBuilder::dynamic()
            .translation(point.position.as_vec3())
            .linvel(velocity.as_vec3());
        let matter = self.settings.matter();
        let handle = world.rigid.insert((self.owner, point.index), body, &geometry, &matter);
        let flight = Flight::new(handle, &self.settings.theory, &matter, &geometry, time, world);
        self.shots.push(Shot {
            handle,
            geometry,
            fired_at: time,
            initial_energy: world.rigid.energy(handle).total(),
            flight,
        });
        self.points.push(point);
        self.balls += 1;
    }
}

/// The position and velocity of one ball of a salvo.
fn aim(settings: &Launcher, ball: u32) -> (DVec3, DVec3) {
    let velocity = settings.aimed_velocity();
    let side = velocity.cross(DVec3::Y).normalize_or(DVec3::Z);
    let from_middle = f64::from(ball) - f64::from(settings.salvo - 1) / 2.0;
    let raise = settings.fan_deg.to_radians() * from_middle / f64::from(settings.salvo.max(2) - 1);
    (
        settings.position - side * from_middle * SALVO_PITCH * settings.radius,
        DQuat::from_axis_angle(side, raise) * velocity,
    )
}

impl Actor for LauncherActor {
    fn solver(&self) -> &'static str {
        Rigid::SOLVER
    }

    fn retune(&mut self, object: &Object, world: &mut World) -> bool {
        let Object::Launcher(new) = object else { return false };
        if self.firings > 0 && new.interval != self.settings.interval {
            self.next_firing = (self.next_firing + new.interval - self.settings.interval).max(world.clock.time());
        }
        if new.theory != self.settings.theory {
            self.log = FlightLog::default();
        }
        self.settings = new.clone();
        self.shots
            .iter()
            .for_each(|shot| world.rigid.refit(shot.handle, &shot.geometry, &new.matter()));
        true
    }

    fn substep(&mut self, world: &mut World, time: f64, _: f64) {
        self.fire_if_due(time, world);
    }

    fn advance(&mut self, world: &mut World) {
        let time = world.clock.time();
        let expired = self
            .shots
            .partition_point(|shot| shot.fired_at + self.settings.lifetime <= time + SAME_MOMENT);
        self.points.drain(..expired);
        self.shots
            .drain(..expired)
            .for_each(|shot| world.rigid.remove(shot.handle));
        for (shot, point) in self.shots.iter_mut().zip(&mut self.points) {
            world.rigid.place(shot.handle, point);
            shot.flight.follow(shot.handle, world, &mut self.log);
        }
        self.fire_if_due(time, world);
    }

    fn points(&self) -> &[Point] {
        &self.points
    }

    fn energy(&self, world: &World) -> Option<Energy> {
        Some(
            self.shots
                .iter()
                .map(|shot| Energy {
                    initial: shot.initial_energy,
                    ..world.rigid.energy(shot.handle)
                })
                .sum(),
        )
    }

    fn metrics(&self, _: &World) -> Metrics {
        [vec![("fired", self.balls as f64)], self.log.metrics()].concat()
    }
}

pub fn outline(settings: &Launcher, scene: &Scene, points: &mut Vec<DVec3>) {
    let geometry = Geometry::new(
        &Shape::Sphere {
            radius: settings.radius,
        },
        true,
        &scene.library,
    );
    let air_density = if settings.theory == crate::scene::Theory::Vacuum {
        0.0
    } else {
        scene.air_density
    };
    let law = Ballistics::of(&settings.matter(), &geometry, scene.gravity, air_density);
    for ball in (0..settings.salvo)
        .step_by(settings.salvo.div_ceil(8) as usize)
        .chain([settings.salvo - 1])
    {
        let (position, velocity) = aim(settings, ball);
        law.outline(position, velocity, scene, points);
    }
}
