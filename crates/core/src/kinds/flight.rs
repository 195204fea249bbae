//! Instruments on a body in free flight: how smooth its path is, and how far from theory.

use std::sync::Arc;

use kinetarium_solvers::integrators::Method;
use rapier3d::prelude::RigidBodyHandle;

use crate::{
    outputs::Figures,
    prelude::*,
    rigid::{Bodies, BodyMaterial, Geometry},
};

/// Which path a free body is compared with.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub enum Theory {
    /// No path.
    Off,
    /// The parabola of flight without air.
    Vacuum,
    /// Flight under gravity and its drag, in still air.
    WithDrag,
}

/// A predicted path is drawn with this step, and for this long at most, in seconds.
const PATH_STEP: f64 = 1.0 / 40.0;
const MAX_PATH_SECONDS: f64 = 12.0;
/// Near an apex where gravity turns the path by more than this many radians a tick, smoothness is not measured.
const APEX_TURN: f64 = 0.1;

/// Flight under gravity and quadratic drag.
#[derive(Clone, Copy)]
pub struct Ballistics {
    pub gravity: DVec3,
    /// The deceleration at 1 m/s.
    pub drag: f64,
}

impl Ballistics {
    pub fn of(material: &BodyMaterial, geometry: &Geometry, gravity: DVec3, air_density: f64) -> Self {
        let mass = material
            .mass
            .unwrap_or(material.density * f64::from(geometry.unit_mass.mass()));
        Self {
            gravity,
            drag: 0.5 * air_density * material.drag_coefficient * f64::from(geometry.frontal_area) / mass,
        }
    }

    fn after(&self, state: (DVec3, DVec3), seconds: f64) -> (DVec3, DVec3) {
        let steps = (seconds * self.drag * state.1.length() * 10.0).ceil().clamp(1.0, 1e4);
        let step = |state, _| {
            Method::RungeKutta4.step(state, seconds / steps, |_, v: DVec3| {
                self.gravity - v * v.length() * self.drag
            })
        };
        (0..steps as u32).fold(state, step)
    }

    /// The path until it comes down through the height `floor`.
    pub fn path(&self, mut state: (DVec3, DVec3), floor: f64, max_seconds: f64) -> Vec<DVec3> {
        let mut path = vec![state.0];
        for _ in 0..(max_seconds / PATH_STEP) as u32 {
            let from = state.0;
            let next = self.after(state, PATH_STEP);
            if next.0.y < floor && next.0.y < from.y {
                path.push(from.lerp(next.0, ((from.y - floor) / (from.y - next.0.y)).max(0.0)));
                break;
            }
            state = next;
            path.push(state.0);
        }
        path
    }

    /// Adds the part of a throw that a camera should see. A bullet's is only its first metre.
    pub fn outline(&self, position: DVec3, velocity: DVec3, context: Context, points: &mut Vec<DVec3>) {
        const BULLET_SPEED: f64 = 50.0;
        if velocity.length() > BULLET_SPEED {
            return points.extend([position, position + velocity.normalize()]);
        }
        let comes_down = context.has_ground() || velocity.y > 0.0;
        let floor = if context.has_ground() { 0.0 } else { position.y.min(0.0) };
        points.extend(self.path(
            (position, velocity),
            floor,
            if comes_down && self.gravity.y < 0.0 {
                MAX_PATH_SECONDS
            } else {
                0.5
            },
        ));
    }
}

/// Sums over all of an object's flights.
#[derive(Clone, Default)]
pub struct FlightLog {
    squared_turns: f64,
    turns: u64,
    farthest_from_theory: Option<f64>,
}

impl FlightLog {
    pub fn metrics(&self) -> Figures {
        let theory = self.farthest_from_theory.map(|distance| ("theory_distance", distance));
        [("trajectory_smoothness", self.squared_turns / self.turns as f64)]
            .into_iter()
            .chain(theory)
            .collect()
    }
}

#[derive(Clone)]
pub struct Flight {
    /// The predicted path, which is empty without a theory.
    pub path: Arc<[Vec3]>,
    /// The law, and the position and velocity that it gives, until the body is first touched.
    theory: Option<(Ballistics, (DVec3, DVec3))>,
    throw: Throw,
    position: DVec3,
    velocity: DVec3,
    /// The last tick's movement, if it was free.
    displacement: Option<DVec3>,
    time: f64,
}

/// A body's first flight, up to its first touch.
#[derive(Clone)]
struct Throw {
    law: Ballistics,
    /// The height of its centre when it lies on the ground.
    floor: f64,
    /// A time and a place.
    start: (f64, DVec3),
    end: Option<(f64, DVec3)>,
    highest: f64,
    /// Whether it has yet to get clear of what it started beside.
    is_leaving: bool,
}

impl Throw {
    /// The time and the place of a touch that came within `seconds` of a free `state`. The ground is met exactly, and
    /// anything else at the end of that time.
    fn landing(&self, state: (DVec3, DVec3), seconds: f64) -> (f64, DVec3) {
        let height = |after: f64| self.law.after(state, after).0.y - self.floor;
        // A contact is seen a little ahead.
        let mut span = [0.0, 2.0 * seconds];
        if height(span[0]) < 0.0 || height(span[1]) > 0.0 {
            return (seconds, self.law.after(state, seconds).0);
        }
        for _ in 0..20 {
            let middle = span[0].midpoint(span[1]);
            span[usize::from(height(middle) < 0.0)] = middle;
        }
        (span[0], self.law.after(state, span[0]).0)
    }
}

impl Flight {
    /// Starts from where the body is at `time`.
    pub fn new(
        handle: RigidBodyHandle,
        theory: &Theory,
        material: &BodyMaterial,
        geometry: &Geometry,
        time: f64,
        bodies: &Bodies,
    ) -> Self {
        let body = bodies.rigid.body(handle);
        let state = (body.center_of_mass().as_dvec3(), body.linvel().as_dvec3());
        let air_density = if *theory == Theory::WithDrag {
            bodies.fields.air_density.into()
        } else {
            0.0
        };
        let law = (*theory != Theory::Off && body.is_dynamic())
            .then(|| Ballistics::of(material, geometry, **bodies.gravity, air_density));
        let floor = state.0.y.min(geometry.thickness.into());
        let path = law
            .iter()
            .flat_map(|law| law.path(state, floor, MAX_PATH_SECONDS))
            .map(|position| position.as_vec3())
            .collect();
        Self {
            path,
            theory: law.map(|law| (law, state)),
            throw: Throw {
                law: Ballistics::of(material, geometry, **bodies.gravity, bodies.fields.air_density.into()),
                floor: geometry.thickness.into(),
                start: (time, state.0),
                end: None,
                highest: state.0.y,
                is_leaving: true,
            },
            velocity: state.1,
            position: state.0,
            displacement: None,
            time,
        }
    }

    /// How far it has flown over the ground, how high above its start, and for how long, up to its first touch.
    pub fn figures(&self) -> Figures {
        let (began, start) = self.throw.start;
        let (ended, end) = self.throw.end.unwrap_or((self.time, self.position));
        vec![
            ("range", (end - start).with_y(0.0).length()),
            ("height", self.throw.highest - start.y),
            ("time_of_flight", ended - began),
        ]
    }

    /// Takes in a tick of `seconds` that ended with this position and velocity.
    fn follow_throw(&mut self, (position, velocity): (DVec3, DVec3), seconds: f64, is_free: bool) {
        let throw = &mut self.throw;
        let before = (self.position, self.velocity);
        // A surface that it starts beside counts as touching, though it does not push.
        let kick = velocity.distance(throw.law.after(before, seconds).1);
        throw.is_leaving &= !is_free && kick <= 0.25 * throw.law.gravity.length() * seconds;
        if !is_free && !throw.is_leaving {
            let (after, place) = throw.landing(before, seconds);
            throw.end = Some((self.time + after, place));
        } else if self.velocity.y > 0.0 && velocity.y <= 0.0 {
            let rising = seconds * self.velocity.y / (self.velocity.y - velocity.y);
            throw.highest = throw.highest.max(self.position.y + self.velocity.y * rising / 2.0);
        } else {
            throw.highest = throw.highest.max(position.y);
        }
    }

    pub fn follow(&mut self, handle: RigidBodyHandle, bodies: &Bodies, log: &mut FlightLog) {
        let body = bodies.rigid.body(handle);
        let seconds = bodies.clock.time() - self.time;
        let position = body.center_of_mass().as_dvec3();
        let is_free = body.is_dynamic()
            && !body.is_sleeping()
            && bodies.rigid.record(handle).is_some_and(|record| !record.was_touched);
        let is_clear_of_apex = |displacement: &DVec3| {
            displacement.length() * APEX_TURN > (bodies.gravity.length() * seconds * seconds).max(1e-7)
        };
        let displacement =
            Some(position - self.position).filter(|displacement| is_free && is_clear_of_apex(displacement));
        if let (Some(before), Some(now)) = (self.displacement, displacement) {
            log.squared_turns += before.angle_between(now).powi(2);
            log.turns += 1;
        }
        let velocity = body.linvel().as_dvec3();
        if self.throw.end.is_none() && body.is_dynamic() {
            self.follow_throw((position, velocity), seconds, is_free);
        }
        self.theory = self
            .theory
            .filter(|_| is_free || self.throw.end.is_none())
            .map(|(law, state)| (law, law.after(state, seconds)));
        if let Some((_, (predicted, _))) = self.theory {
            log.farthest_from_theory = Some(
                predicted
                    .distance(position)
                    .max(log.farthest_from_theory.unwrap_or(0.0)),
            );
        }
        self.position = position;
        self.velocity = velocity;
        self.displacement = displacement;
        self.time = bodies.clock.time();
    }
}
