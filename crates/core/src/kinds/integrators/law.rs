use std::f64::consts::TAU;

use bevy::math::{DVec2, DVec3, Vec3Swizzles};

use super::LabSystem;

/// A mass that has flown this many metres off is left there.
const MAX_DISTANCE: f64 = 1e4;

/// The spring's ellipse is this much less tall than wide.
const ELLIPSE_ASPECT: f64 = 0.7;

/// A position and a velocity.
pub type Phase = (DVec2, DVec2);

/// The problem, for a mass of 1 kg.
#[derive(Clone, Copy, PartialEq)]
pub enum Law {
    /// With its stiffness.
    Spring(f64),
    /// With the sun's GM.
    Orbit(f64),
    Fall(DVec2),
}

impl Law {
    /// The law of a system, and where it starts.
    pub fn of(system: &LabSystem, gravity: DVec3) -> (Self, Phase) {
        match *system {
            LabSystem::Spring { period, radius } => (
                Self::Spring((TAU / period).powi(2)),
                (DVec2::X * radius, DVec2::Y * ELLIPSE_ASPECT * radius * TAU / period),
            ),
            LabSystem::Orbit {
                period,
                radius,
                eccentricity,
            } => {
                let speed = radius * TAU / period * ((1.0 - eccentricity) / (1.0 + eccentricity)).sqrt();
                (
                    Self::Orbit((TAU / period).powi(2) * radius.powi(3)),
                    (DVec2::X * radius * (1.0 + eccentricity), DVec2::Y * speed),
                )
            }
            LabSystem::Projectile { speed, elevation_deg } => (
                Self::Fall(gravity.xy()),
                (DVec2::ZERO, DVec2::from_angle(elevation_deg.to_radians()) * speed),
            ),
        }
    }

    pub fn acceleration(self, position: DVec2) -> DVec2 {
        match self {
            Self::Spring(stiffness) => -position * stiffness,
            Self::Orbit(pull) => -position * pull / position.length().max(1e-9).powi(3),
            Self::Fall(gravity) => gravity,
        }
    }

    pub fn energy(self, (position, velocity): Phase) -> f64 {
        velocity.length_squared() / 2.0
            + match self {
                Self::Spring(stiffness) => stiffness * position.length_squared() / 2.0,
                Self::Orbit(pull) => -pull / position.length().max(1e-9),
                Self::Fall(gravity) => -gravity.dot(position),
            }
    }

    pub fn is_over(self, (position, velocity): Phase) -> bool {
        position.length() > MAX_DISTANCE || matches!(self, Self::Fall(_)) && position.y <= 0.0 && velocity.y < 0.0
    }
}
