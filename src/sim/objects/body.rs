//! The ground, and single rigid bodies.

use std::{f64::consts::TAU, sync::Arc};

use bevy::math::{DQuat, DVec3, Quat};
use bevy_rapier3d::rapier::prelude::{RigidBodyBuilder, RigidBodyHandle, RigidBodyType};

use super::flight::{Ballistics, Flight, FlightLog};
use crate::{
    scene::{Body, Ground, Motion, Object, Scene, Shape, rotation},
    sim::{
        actor::{Actor, Metrics, Point},
        anchors::{Anchor, Frame},
        energy::Energy,
        rigid::{Geometry, Rigid, pose},
        world::{Owner, World},
    },
};

/// A driven body whose position is set further than this speed would take it in a tick, in m/s, is put there at once.
const FASTEST_CARRY: f64 = 30.0;

#[derive(Clone)]
pub struct GroundActor {
    handle: RigidBodyHandle,
    geometry: Arc<Geometry>,
}

impl GroundActor {
    pub fn new(settings: &Ground, owner: Owner, world: &mut World) -> Self {
        let geometry = Geometry::ground();
        Self {
            handle: world
                .rigid
                .insert((owner, 0), RigidBodyBuilder::fixed(), &geometry, &settings.matter()),
            geometry,
        }
    }
}

impl Actor for GroundActor {
    fn solver(&self) -> &'static str {
        Rigid::SOLVER
    }

    fn retune(&mut self, object: &Object, world: &mut World) -> bool {
        let Object::Ground(settings) = object else { return false };
        world.rigid.refit(self.handle, &self.geometry, &settings.matter());
        true
    }

    fn advance(&mut self, _: &mut World) {}

    fn is_closed_form(&self) -> bool {
        true
    }
}

#[derive(Clone)]
pub struct BodyActor {
    settings: Body,
    handle: RigidBodyHandle,
    geometry: Arc<Geometry>,
    owner: Owner,
    epoch: u64,
    /// Its position when it was built.
    home: DVec3,
    point: [Point; 1],
    drive: Drive,
    pub flight: Flight,
    log: FlightLog,
}

/// What moves a body that is not free, at the start of a tick. Phase and spin add up, so changing a rate makes no jump.
#[derive(Clone, Copy)]
struct Drive {
    position: DVec3,
    rotation: DQuat,
    amplitude: DVec3,
    cycles: f64,
    spun: DQuat,
}

impl Drive {
    fn at(settings: &Body, time: f64) -> Self {
        let start = Self {
            position: settings.position,
            rotation: rotation(settings.rotation_deg),
            amplitude: DVec3::ZERO,
            cycles: 0.0,
            spun: DQuat::IDENTITY,
        };
        start.toward(settings, 1.0, time)
    }

    /// After `seconds`, having gone `share` of the way to the pose in the settings.
    fn toward(&self, settings: &Body, share: f64, seconds: f64) -> Self {
        let (amplitude, frequency) = if let Motion::Oscillate { amplitude, frequency } = settings.motion {
            (amplitude, frequency)
        } else {
            (DVec3::ZERO, 0.0)
        };
        Self {
            position: self.position.lerp(settings.position, share),
            rotation: self.rotation.slerp(rotation(settings.rotation_deg), share),
            amplitude: self.amplitude.lerp(amplitude, share),
            cycles: (self.cycles + frequency * seconds).fract(),
            spun: (DQuat::from_scaled_axis(settings.spin_deg.map(f64::to_radians) * seconds) * self.spun).normalize(),
        }
    }

    fn place(&self) -> (DVec3, DQuat) {
        (
            self.position + self.amplitude * (TAU * self.cycles).sin(),
            self.spun * self.rotation,
        )
    }
}

impl BodyActor {
    pub fn new(settings: &Body, owner: Owner, world: &mut World) -> Self {
        let is_free = settings.motion == Motion::Free;
        let (geometry, matter) = (
            Geometry::new(&settings.shape, is_free, &world.library),
            settings.matter(),
        );
        let drive = Drive::at(settings, if is_free { 0.0 } else { world.clock.time() });
        let builder = match is_free {
            true => RigidBodyBuilder::dynamic()
                .linvel(settings.velocity.as_vec3())
                .angvel(settings.spin_deg.map(f64::to_radians).as_vec3()),
            false => RigidBodyBuilder::fixed(),
        };
        let (position, turn) = drive.place();
        let handle = world
            .rigid
            .insert((owner, 0), builder.pose(pose(position, turn)), &geometry, &matter);
        let flight = Flight::new(handle, &settings.theory, &matter, &geometry, world.clock.time(), world);
        let point = [Point {
            rotation: turn.as_quat(),
            ..Point::new(0, position, 0.0, 0.0)
        }];
        if let Some(record) = world.rigid.record_mut(handle) {
            record.home = pose(settings.position, rotation(settings.rotation_deg));
        }
        let (epoch, log) = (world.new_epoch(), FlightLog::default());
        let actor = Self {
            settings: settings.clone(),
            handle,
            geometry,
            owner,
            epoch,
            home: settings.position,
            point,
            drive,
            flight,
            log,
        };
        actor.publish(0.0, world);
        actor
    }

    /// Tells whatever hangs from it or hits it where it will be in `seconds`.
    fn publish(&self, seconds: f64, world: &mut World) {
        let frame = |(position, turn): (DVec3, DQuat)| Frame {
            position,
            rotation: turn.as_quat().normalize(),
        };
        let (body, is_free) = (world.rigid.body(self.handle), self.settings.motion == Motion::Free);
        let path = if is_free {
            let now = Frame {
                position: body.translation().into(),
                rotation: *body.rotation(),
            };
            [
                now,
                Frame {
                    position: now.position + DVec3::from(body.linvel()) * seconds,
                    rotation: Quat::from_scaled_axis(body.angvel() * seconds as f32) * now.rotation,
                },
            ]
        } else {
            [
                self.drive,
                self.drive.toward(&self.settings, seconds / world.clock.step(), seconds),
            ]
            .map(|drive| frame(drive.place()))
        };
        let Some(record) = world.rigid.record_mut(self.handle) else {
            return;
        };
        record.plan = (!is_free).then(|| pose(path[1].position, path[1].rotation.as_dquat()));
        let home = Frame {
            position: self.home,
            rotation: record.home.rotation,
        };
        let anchor = Anchor {
            path,
            home,
            heading: path[1].rotation,
            home_heading: home.rotation,
            epoch: self.epoch,
            body: is_free.then_some(self.handle),
        };
        world.anchors.insert((self.owner, Owner::named("")), anchor);
    }
}

impl Actor for BodyActor {
    fn solver(&self) -> &'static str {
        Rigid::SOLVER
    }

    fn retune(&mut self, object: &Object, world: &mut World) -> bool {
        let (Object::Body(new), old) = (object, &self.settings) else {
            return false;
        };
        let is_free = new.motion == Motion::Free;
        let start = |body: &Body| (body.position, body.rotation_deg, body.velocity, body.spin_deg);
        let is_put_elsewhere = new.position.distance(old.position) > FASTEST_CARRY * world.clock.step();
        if is_free != (old.motion == Motion::Free) || is_free && start(new) != start(old) {
            return false;
        }
        if is_put_elsewhere {
            (self.drive, self.epoch) = (self.drive.toward(new, 1.0, 0.0), world.new_epoch());
            let (position, turn) = self.drive.place();
            world.rigid.wake_neighbours(self.handle);
            world
                .rigid
                .body_mut(self.handle)
                .set_position(pose(position, turn), true);
            world.rigid.place(self.handle, &mut self.point[0]);
        }
        if new.shape != old.shape {
            self.geometry = Geometry::new(&new.shape, is_free, &world.library);
        }
        world.rigid.refit(self.handle, &self.geometry, &new.matter());
        if new.theory != old.theory {
            self.flight = Flight::new(
                self.handle,
                &new.theory,
                &new.matter(),
                &self.geometry,
                world.clock.time(),
                world,
            );
            self.log = FlightLog::default();
        }
        self.settings = new.clone();
        self.publish(0.0, world);
        true
    }

    fn prepare(&mut self, world: &mut World) {
        self.publish(world.clock.step(), world);
        let settings = &self.settings;
        let is_placed = self.drive.place().0.distance(settings.position) < 1e-9
            && self.drive.rotation.dot(rotation(settings.rotation_deg)).abs() > 1.0 - 1e-14;
        let moves = settings.spin_deg != DVec3::ZERO || settings.motion != Motion::Fixed || !is_placed;
        if moves && settings.motion != Motion::Free && world.rigid.body(self.handle).is_fixed() {
            world
                .rigid
                .body_mut(self.handle)
                .set_body_type(RigidBodyType::KinematicPositionBased, true);
            world.rigid.wake_neighbours(self.handle);
        }
    }

    fn substep(&mut self, world: &mut World, time: f64, step: f64) {
        if world.rigid.body(self.handle).is_kinematic() {
            let tick = world.clock.step();
            let seconds = time + step - (world.clock.time() - tick);
            let (position, turn) = self.drive.toward(&self.settings, seconds / tick, seconds).place();
            world
                .rigid
                .body_mut(self.handle)
                .set_next_kinematic_position(pose(position, turn));
        }
    }

    fn advance(&mut self, world: &mut World) {
        if self.settings.motion != Motion::Free {
            self.drive = self.drive.toward(&self.settings, 1.0, world.clock.step());
        }
        world.rigid.place(self.handle, &mut self.point[0]);
        self.flight.follow(self.handle, world, &mut self.log);
    }

    fn points(&self) -> &[Point] {
        &self.point
    }

    fn energy(&self, world: &World) -> Option<Energy> {
        (self.settings.motion == Motion::Free).then(|| world.rigid.energy(self.handle))
    }

    fn metrics(&self, world: &World) -> Metrics {
        let body = world.rigid.body(self.handle);
        let mut metrics = vec![("speed", body.linvel().length().into())];
        if self.settings.motion == Motion::Free {
            metrics.push(("mass", body.mass().into()));
            metrics.extend(self.log.metrics());
        }
        metrics
    }
}

pub fn outline(settings: &Body, scene: &Scene, points: &mut Vec<DVec3>) {
    let region = settings
        .shape
        .bounds(settings.position, rotation(settings.rotation_deg), &scene.library);
    let swing = if let Motion::Oscillate { amplitude, .. } = settings.motion {
        amplitude
    } else {
        DVec3::ZERO
    };
    points.extend(region.corners().flat_map(|corner| [corner - swing, corner + swing]));
    if settings.motion == Motion::Free && (settings.velocity != DVec3::ZERO || scene.has_ground()) {
        let like = if let Shape::Sphere { .. } = settings.shape {
            settings.shape.clone()
        } else {
            Shape::Box {
                size: (region.max - region.min).max(DVec3::splat(1e-3)),
            }
        };
        let law = Ballistics::of(
            &settings.matter(),
            &Geometry::new(&like, true, &scene.library),
            scene.gravity,
            scene.air_density,
        );
        law.outline(settings.position, settings.velocity, scene, points);
    }
}
