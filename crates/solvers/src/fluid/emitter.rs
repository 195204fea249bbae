//! The shapes of the mouths that liquid is poured from.

use std::f32::consts::{PI, TAU};

use glam::{Vec3, Vec3A};

use super::Dye;
use crate::GOLDEN_ANGLE;

/// The length in spacings over which an emitter prescribes the velocity.
pub const NOZZLE_LENGTH: f32 = 2.0;

/// The line that an emitter's opening lies round, in metres and radians.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Mouth {
    #[default]
    Round,
    /// From one end to the other. Only the part across the stream counts.
    Slit(Vec3),
    /// The stream leans outward by `flare`.
    Ring { radius: f32, flare: f32 },
}

/// In metres and seconds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Emitter {
    pub position: Vec3,
    pub velocity: Vec3,
    /// Of a round mouth, or half the width of the gap of another.
    pub radius: f32,
    pub mouth: Mouth,
    pub dye: Dye,
    /// From 0 to 1: how far the stream has gone, in pitches.
    pub phase: f32,
}

impl Emitter {
    /// The corners of a box round its mouth.
    pub(super) fn corners(&self) -> [Vec3A; 2] {
        let reach = match self.mouth {
            Mouth::Round => 0.0,
            Mouth::Slit(span) => span.length() / 2.0,
            Mouth::Ring { radius, .. } => radius,
        };
        [-1.0, 1.0].map(|side| (self.position + side * (reach + self.radius)).into())
    }

    /// `None` while it is shut.
    pub(super) fn nozzle(&self, spacing: f32) -> Option<Nozzle> {
        let axis = self.velocity.try_normalize()?;
        let mouth = match self.mouth {
            Mouth::Round => Mouth::Round,
            Mouth::Slit(span) => Mouth::Slit(span.reject_from_normalized(axis) / spacing),
            Mouth::Ring { radius, flare } => Mouth::Ring {
                radius: radius.max(self.radius) / spacing,
                flare,
            },
        };
        let nozzle = Nozzle {
            centre: self.position / spacing,
            axis,
            speed: self.velocity.length() / spacing,
            radius: self.radius / spacing,
            mouth,
        };
        (nozzle.area() > 1e-6).then_some(nozzle)
    }
}

/// An open emitter, in spacings and seconds.
pub struct Nozzle {
    pub centre: Vec3,
    pub axis: Vec3,
    pub speed: f32,
    pub radius: f32,
    pub mouth: Mouth,
}

impl Nozzle {
    /// The length of a slit or a ring.
    fn length(&self) -> f32 {
        match self.mouth {
            Mouth::Round => 0.0,
            Mouth::Slit(span) => span.length(),
            Mouth::Ring { radius, .. } => TAU * radius,
        }
    }

    pub fn area(&self) -> f32 {
        match self.mouth {
            Mouth::Round => PI * self.radius * self.radius,
            _ => 2.0 * self.radius * self.length(),
        }
    }

    /// The numbers of strings along the mouth, and across its gap.
    fn grid(&self) -> [f32; 2] {
        if self.mouth == Mouth::Round {
            return [self.area().ceil(), 1.0];
        }
        // The strings are as far apart along the mouth as the particles are along each.
        let rows = (2.0 * self.radius).round().max(1.0);
        let pitch = (rows / (2.0 * self.radius)).sqrt();
        [(self.length() / pitch).round().max(1.0), rows]
    }

    /// The number of strings of particles that make up its stream.
    pub fn string_count(&self) -> u32 {
        self.grid().iter().product::<f32>() as u32
    }

    /// The distance between the particles of a string that gives the true flow.
    pub fn pitch(&self) -> f32 {
        self.string_count() as f32 / self.area()
    }

    /// Where a string starts, and its direction.
    pub fn string(&self, index: u32) -> (Vec3, Vec3) {
        let [columns, rows] = self.grid();
        let (first, second) = self.axis.any_orthonormal_pair();
        let radial = |angle: f32| first * angle.cos() + second * angle.sin();
        let column = (index / rows as u32) as f32;
        let along = (column + 0.5) / columns;
        let across = self.radius * ((2 * (index % rows as u32) + 1) as f32 / rows - 1.0);
        let (offset, direction) = match self.mouth {
            Mouth::Round if columns == 1.0 => (Vec3::ZERO, self.axis),
            Mouth::Round => (radial(column * GOLDEN_ANGLE) * self.radius * along.sqrt(), self.axis),
            Mouth::Slit(span) => {
                let normal = span.normalize().cross(self.axis);
                (span * (along - 0.5) + normal * across, self.axis)
            }
            Mouth::Ring { radius, flare } => {
                let outward = radial(TAU * along);
                let (direction, normal) = self.flared(outward, flare);
                (outward * radius + normal * across, direction)
            }
        };
        (self.centre + offset, direction)
    }

    /// The direction of a ring's stream on one side, and the normal of its sheet there.
    fn flared(&self, outward: Vec3, flare: f32) -> (Vec3, Vec3) {
        let (sin, cos) = flare.sin_cos();
        (self.axis * cos + outward * sin, outward * cos - self.axis * sin)
    }

    /// The velocity that it prescribes, if `position` is just in front of its mouth.
    pub fn velocity_at(&self, position: Vec3) -> Option<Vec3> {
        let mut offset = position - self.centre;
        let mut direction = self.axis;
        match self.mouth {
            Mouth::Round => {}
            Mouth::Slit(span) if 2.0 * offset.dot(span).abs() > span.length_squared() => return None,
            Mouth::Slit(span) => offset = offset.reject_from(span),
            Mouth::Ring { radius, flare } => {
                let outward = offset.reject_from_normalized(self.axis).normalize_or_zero();
                offset -= outward * radius;
                if offset.length() > self.radius + NOZZLE_LENGTH {
                    return None;
                }
                direction = self.flared(outward, flare).0;
            }
        }
        let along = offset.dot(direction);
        let is_within = offset.length_squared() - along * along < self.radius * self.radius;
        (is_within && (-1e-3..=NOZZLE_LENGTH).contains(&along)).then_some(direction * self.speed)
    }
}
