use std::f64::consts::TAU;

use bevy::math::{DQuat, DVec3};

use super::Body;
use crate::shape::rotation;

/// What moves a body that is not free, at the start of a tick. Phase and spin add up, so changing a rate makes no jump.
#[derive(Clone, Copy)]
pub struct Drive {
    position: DVec3,
    pub rotation: DQuat,
    amplitude: DVec3,
    cycles: f64,
    spun: DQuat,
}

impl Drive {
    pub fn at(settings: &Body, time: f64) -> Self {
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
    pub fn toward(&self, settings: &Body, share: f64, seconds: f64) -> Self {
        let (amplitude, frequency) = settings.motion.oscillation();
        Self {
            position: self.position.lerp(settings.position, share),
            rotation: self.rotation.slerp(rotation(settings.rotation_deg), share),
            amplitude: self.amplitude.lerp(amplitude, share),
            cycles: (self.cycles + frequency * seconds).fract(),
            spun: (DQuat::from_scaled_axis(settings.spin_deg.map(f64::to_radians) * seconds) * self.spun).normalize(),
        }
    }

    pub fn pose(&self) -> (DVec3, DQuat) {
        (
            self.position + self.amplitude * (TAU * self.cycles).sin(),
            self.spun * self.rotation,
        )
    }
}
