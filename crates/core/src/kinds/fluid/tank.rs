//! The box that holds a liquid. The liquid meets six planes, and everything else meets five panes of glass.

use std::f64::consts::TAU;

use kinetarium_solvers::obstacle::{Obstacle, ObstacleShape, Pose};
use rapier3d::prelude::{RigidBodyBuilder, RigidBodyHandle, RigidBodyType};

use super::{Fluid, Shake};
use crate::{
    prelude::*,
    rigid::{Bodies, BodyMaterial, Geometry, RigidWorld, pose},
    shape::{Region, Shape, rotation},
};

/// Into the tank from each side. The last is the lid.
const INWARD: [DVec3; 6] = [DVec3::Y, DVec3::X, DVec3::NEG_X, DVec3::Z, DVec3::NEG_Z, DVec3::NEG_Y];
/// All sides but the lid are glass.
pub const PANES: usize = 5;
/// The thickness of the glass, as a share of the longest side.
const GLASS_SHARE: f64 = 0.02;
/// It follows an edit no faster than this share of the speed of a wave as long as itself, so that a slider cannot fling it.
const MAX_SPEED_SHARE: f64 = 0.4;
/// In 1/s.
const SHAKE_EASING: f64 = 3.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TankPose {
    pub centre: DVec3,
    pub half: DVec3,
    pub turn: DQuat,
}

impl TankPose {
    /// Where the tank rests, if there is one, when the liquid's own space is at `frame`.
    pub fn of(settings: &Fluid, frame: Frame) -> Option<Self> {
        let region = settings.tank.as_ref()?;
        Some(Self {
            centre: frame.transform_point(region.min.midpoint(region.max)),
            half: (region.max - region.min) / 2.0,
            turn: frame.rotation.as_dquat().normalize() * rotation(settings.tilt_deg),
        })
    }

    pub fn toward(self, other: Self, share: f64) -> Self {
        if share >= 1.0 || self == other {
            return other;
        }
        Self {
            centre: self.centre.lerp(other.centre, share),
            half: self.half.lerp(other.half, share),
            turn: self.turn.slerp(other.turn, share).normalize(),
        }
    }

    /// In the order of `Region::corners`.
    pub fn corners(self) -> impl Iterator<Item = DVec3> {
        Region {
            min: -self.half,
            max: self.half,
        }
        .corners()
        .map(move |corner| self.centre + self.turn * corner)
    }

    /// The middle of a side, moved out by `beyond`.
    fn side(self, inward: DVec3, beyond: f64) -> DVec3 {
        self.centre - self.turn * (inward * (self.half + beyond))
    }

    fn glass(self) -> f64 {
        2.0 * GLASS_SHARE * self.half.max_element()
    }

    fn pane(self, inward: DVec3) -> Shape {
        let across = 2.0 * self.half + DVec3::new(2.0, 0.0, 2.0) * self.glass();
        Shape::cuboid(DVec3::select(
            inward.cmpeq(DVec3::ZERO),
            across,
            DVec3::splat(self.glass()),
        ))
    }
}

#[derive(Clone)]
pub struct Tank {
    /// At the start and the end of the tick.
    pub path: [TankPose; 2],
    /// Without the shaking.
    rest: TankPose,
    amplitude: DVec3,
    cycles: f64,
    panes: [RigidBodyHandle; PANES],
}

impl Tank {
    pub fn new(rest: TankPose, id: ObjectId, rigid: &mut RigidWorld) -> Self {
        let panes = std::array::from_fn(|side| {
            let geometry = Geometry::primitive(&rest.pane(INWARD[side]), false);
            let body = RigidBodyBuilder::fixed().pose(pose(rest.side(INWARD[side], rest.glass() / 2.0), rest.turn));
            // Numbered from the top, where no particle's index comes.
            rigid.insert((id, u64::MAX - side as u64), body, &geometry, &BodyMaterial::default())
        });
        Self {
            path: [rest; 2],
            rest,
            amplitude: DVec3::ZERO,
            cycles: 0.0,
            panes,
        }
    }

    /// Decides where it goes in this tick.
    pub fn plan(&mut self, wanted: TankPose, shake: Option<&Shake>, bodies: &mut Bodies) {
        let seconds = bodies.clock.step();
        let distance = self
            .rest
            .corners()
            .zip(wanted.corners())
            .map(|(from, to)| from.distance(to))
            .fold(1e-12, f64::max);
        let speed = MAX_SPEED_SHARE * (bodies.gravity.length().max(1.0) * self.rest.half.length()).sqrt();
        self.rest = self.rest.toward(wanted, speed * seconds / distance);
        let (amplitude, frequency) = shake.map_or((DVec3::ZERO, 1.0), |own| (own.amplitude, own.frequency));
        self.amplitude = amplitude.lerp(self.amplitude, (-SHAKE_EASING * seconds).exp());
        if self.amplitude.distance(amplitude) < 1e-6 {
            self.amplitude = amplitude;
        }
        self.cycles = (self.cycles + frequency * seconds).fract();
        let next = TankPose {
            centre: self.rest.centre + self.amplitude * (TAU * self.cycles).sin(),
            ..self.rest
        };
        self.path = [self.path[1], next];

        for (&pane, inward) in self.panes.iter().zip(INWARD).filter(|_| self.path[0] != next) {
            if self.path[0].half != next.half {
                bodies.rigid.refit(
                    pane,
                    &Geometry::primitive(&next.pane(inward), false),
                    &BodyMaterial::default(),
                );
            }
            if bodies.rigid.body(pane).is_fixed() {
                bodies
                    .rigid
                    .body_mut(pane)
                    .set_body_type(RigidBodyType::KinematicPositionBased, true);
                bodies.rigid.wake_neighbours(pane);
            }
            if let Some(record) = bodies.rigid.record_mut(pane) {
                record.plan = Some(pose(next.side(inward, next.glass() / 2.0), next.turn));
            }
        }
    }

    /// Moves the panes to where they are when `share` of the tick is over.
    pub fn drive(&self, share: f64, rigid: &mut RigidWorld) {
        let now = self.path[0].toward(self.path[1], share);
        for (&pane, inward) in self.panes.iter().zip(INWARD) {
            if rigid.body(pane).is_kinematic() {
                rigid
                    .body_mut(pane)
                    .set_next_kinematic_position(pose(now.side(inward, now.glass() / 2.0), now.turn));
            }
        }
    }

    /// Its sides for the liquid, relative to `origin`.
    pub fn planes(&self, origin: DVec3, seconds: f32) -> [Obstacle; 6] {
        INWARD.map(|inward| {
            let [from, to] = self.path.map(|tank| Pose {
                position: (tank.side(inward, 0.0) - origin).as_vec3(),
                rotation: (tank.turn.as_quat() * Quat::from_rotation_arc(Vec3::Y, inward.as_vec3())).normalize(),
            });
            let mut plane = Obstacle::driven(ObstacleShape::Plane, from, to, seconds, 0.0);
            // Rounding must not make a still tank turn.
            if from.rotation == to.rotation {
                plane.spin = Vec3::ZERO;
            }
            plane
        })
    }
}
