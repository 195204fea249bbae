//! A scene's own parameters. Those of its objects are in `kinetarium_core::kinds`. A released default never changes
//! within a format version.

mod branding;
mod camera;
mod control;
mod cue;
mod look;
mod measurement;
mod piece;
mod reference;
mod sound;

use bevy::{math::DVec3, reflect::Reflect};
pub use branding::*;
pub use camera::*;
pub use control::*;
pub use cue::*;
use kinetarium_core::{
    edits::Environment,
    kinds::fluid::Backend,
    object::Context,
    rigid::Physics,
    settings::{Settings, ranges::*},
};
pub use look::*;
pub use measurement::*;
pub use piece::*;
pub use reference::*;
pub use sound::*;

use crate::{Library, Named, Object, playlist::Slider};

/// The newest scene format that this build reads.
pub const VERSION: u32 = 1;

pub const MAX_CUES: usize = 200_000;

pub const QUALITIES: std::ops::RangeInclusive<f64> = 0.05..=20.0;

/// Named objects in one world, with a look, a camera and cues.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub struct Scene {
    /// The version of the file format.
    #[setting(default = 1, limits = range(1.0, VERSION as f64), fixed, hidden)]
    pub version: u32,
    /// The name of the piece.
    #[setting(staging)]
    pub title: String,
    /// One line about the piece.
    #[setting(staging)]
    pub description: String,
    /// The acceleration of free fall.
    #[setting(default = DVec3::new(0.0, -9.81, 0.0), limits = GRAVITY)]
    pub gravity: DVec3,
    /// The density of the air, for whatever has drag.
    #[setting(default = 1.2, limits = AIR_DENSITY)]
    pub air_density: f64,
    /// Ticks a second. Solvers choose their own substeps within a tick.
    #[setting(default = 60, limits = range(10.0, 2000.0).slider(30.0, 240.0).unit("Hz"), fixed)]
    pub tick_rate: u32,
    /// The detail of liquids and cloth along each length. At 2 a liquid has half its spacing and eight times the
    /// particles, and cloth has twice its resolution. Changing it starts them again.
    #[setting(default = 1.0, limits = range(*QUALITIES.start(), *QUALITIES.end()).slider(0.25, 4.0).log())]
    pub quality: f64,
    /// Its length, its shape and how it loops, for the timeline and for `record`.
    #[setting(fixed, staging, page)]
    pub piece: Piece,
    /// How rigid bodies are solved. The defaults suit the scene by themselves.
    #[setting(page)]
    pub physics: Physics,
    /// The stage and the light.
    #[setting(staging, page)]
    pub look: Look,
    /// The point of view.
    #[setting(staging, page)]
    pub camera: Camera,
    /// What is in the world.
    #[setting(limits = ANY.items(0, 5000), fixed, hidden)]
    pub objects: Named<Object>,
    /// Lists of cues, by name, that a key, a button or a cue sets off.
    #[setting(limits = ANY.items(0, 1000), fixed, staging, page)]
    pub actions: Named<Action>,
    /// Changes that happen at set times.
    #[setting(limits = ANY.items(0, MAX_CUES), fixed, staging, page)]
    pub cues: Vec<Cue>,
    /// Parameters that follow the music or a microphone, or swing or wander by themselves.
    #[setting(limits = ANY.items(0, 200), fixed, staging, page)]
    pub modulations: Vec<Modulation>,
    /// What knobs, keys and OSC messages do.
    #[setting(limits = ANY.items(0, 1000), fixed, staging, page)]
    pub mappings: Vec<Mapping>,
    /// What visitors can change in a show, unless its playlist gives other sliders.
    #[setting(limits = ANY.items(0, 4), fixed, staging, page)]
    pub sliders: Vec<Slider>,
    /// The sound track.
    #[setting(staging)]
    pub music: Option<Music>,
    /// Notes that the motion plays.
    #[setting(limits = ANY.items(0, 100), staging, page)]
    pub notes: Vec<Notes>,
    /// Logos and words over the picture.
    #[setting(limits = ANY.items(0, 32), staging, page)]
    pub branding: Vec<Mark>,
    /// Rulers, protractors, arrows and strobe images in the picture.
    #[setting(limits = ANY.items(0, 64), staging, page)]
    pub measurements: Vec<Measurement>,
    /// A video of the real thing, which plays in step with the scene.
    #[setting(fixed, staging, page)]
    pub reference: Option<Reference>,
    /// The files that the scene names.
    #[setting(skip)]
    #[reflect(ignore)]
    pub library: Library,
}

impl Scene {
    /// The scene as its objects see it.
    pub fn context(&self) -> Context<'_> {
        Context {
            objects: &self.objects,
            gravity: self.gravity,
            air_density: self.air_density,
            tick_rate: self.tick_rate,
            quality: self.quality,
            library: &self.library,
        }
    }

    pub fn environment(&self) -> Environment {
        Environment {
            gravity: self.gravity,
            air_density: self.air_density,
            physics: self.physics.clone(),
        }
    }

    /// Gives every liquid this back end.
    pub fn set_backend(&mut self, backend: Backend) {
        for object in self.objects.items_mut() {
            if let Object::Fluid(fluid) = object {
                fluid.backend = backend;
            }
        }
    }

    /// Why a liquid that must run on the GPU cannot do so here, if one cannot.
    pub fn gpu_error(&self) -> Option<String> {
        self.objects
            .iter()
            .find_map(|(name, object)| match &*object.at_quality(self.quality) {
                Object::Fluid(fluid) => Some(format!("{name}: {}", fluid.gpu_error(&self.library)?)),
                _ => None,
            })
    }

    pub fn has_ground(&self) -> bool {
        self.context().has_ground()
    }
}
