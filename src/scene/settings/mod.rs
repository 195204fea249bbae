//! Every parameter, declared once. A released default never changes within a format version.

mod cue;
mod look;
mod wave;

use bevy::math::DVec3;
pub use cue::*;
pub use look::*;
pub use wave::*;

use super::{
    declare::{Named, one_of, settings},
    schema::{ANY, Limits, range},
};

/// The newest scene format that this build reads.
pub const VERSION: u32 = 1;

const POSITION: Limits = range(-100_000.0, 100_000.0).slider(-5.0, 5.0).unit("m");
const ANGLE: Limits = range(-36_000.0, 36_000.0).slider(-180.0, 180.0).unit("°");
const SHARE: Limits = range(0.0, 1.0);
const SEED: Limits = range(0.0, u32::MAX as f64).slider(0.0, 100.0);
const GLOW: Limits = range(0.0, 15.0).slider(0.0, 8.0);

settings! {
    /// Named objects in one world, with a look, a camera and cues.
    pub struct Scene {
        /// The version of the file format.
        version: u32 = 1, range(1.0, VERSION as f64);
        /// The name of the piece.
        title: String = String::new();
        /// One line about the piece.
        description: String = String::new();
        /// The acceleration of free fall.
        gravity: DVec3 = DVec3::new(0.0, -9.81, 0.0), range(-1000.0, 1000.0).slider(-20.0, 20.0).unit("m/s²");
        /// The density of the air, for whatever has drag.
        air_density: f64 = 1.2, range(0.0, 2000.0).slider(0.0, 10.0).unit("kg/m³");
        /// Ticks a second. Solvers choose their own substeps within a tick.
        tick_rate: u32 = 60, range(10.0, 2000.0).slider(30.0, 240.0).unit("Hz");
        /// The stage and the light.
        look: Look = Look::default();
        /// The point of view.
        camera: Camera = Camera::default();
        /// What is in the world.
        objects: Named<Object> = Named(Vec::new()), ANY.items(0, 5000);
        /// Changes that happen at set times.
        cues: Vec<Cue> = Vec::new(), ANY.items(0, 200_000);
    }
}

one_of! {
    /// Anything that can be in a scene.
    pub enum Object { PendulumWave }
}

impl Object {
    /// The trail that its points leave, and their colours.
    pub fn trail(&self) -> Option<(&Trail, &Palette)> {
        match self {
            Self::PendulumWave(wave) => Some((wave.trail.as_ref()?, &wave.colors)),
        }
    }
}
