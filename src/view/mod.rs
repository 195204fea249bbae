//! Draws a running scene into an image. It reads the simulation and never writes it.
//!
//! The window shows that image between its panels and `record` reads it back, so both see the same picture.

mod camera;
mod canvas;
mod finish;
mod forms;
pub mod gpu;
mod objects;
mod ribbons;
mod solids;
mod stage;
mod studio;
mod trails;

use bevy::{asset::uuid::Uuid, prelude::*};
pub use camera::{Picture, Viewpoint};

use crate::{
    scene::{self, Scene},
    sim::{Outline, Playback},
};

/// What is on view.
#[derive(Resource)]
pub struct Exhibit {
    pub playback: Playback,
    pub outline: Outline,
    /// Stands in for the scene's camera while the user looks around.
    pub free_camera: Option<scene::Camera>,
}

impl Exhibit {
    pub fn new(scene: Scene) -> Self {
        Self { outline: Outline::of(&scene), playback: Playback::new(scene), free_camera: None }
    }

    pub fn scene(&self) -> &Scene {
        self.playback.simulation().scene()
    }
}

/// The systems that turn the [`Exhibit`] into entities.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub struct Draw;

pub fn plugin(app: &mut App) {
    app.add_plugins((solids::plugin, ribbons::plugin, stage::plugin, finish::plugin))
        .init_resource::<canvas::Canvas>()
        .add_systems(Startup, (camera::spawn, stage::spawn).chain())
        .add_systems(
            Update,
            (camera::aim, canvas::begin, stage::arrange, objects::draw, solids::show, ribbons::show)
                .chain()
                .in_set(Draw),
        );
}

/// A shader that is built into the binary.
struct Program {
    id: u128,
    name: &'static str,
    source: &'static str,
}

impl Program {
    fn handle(&self) -> Handle<Shader> {
        Uuid::from_u128(self.id).into()
    }

    fn install(&self, app: &mut App) {
        let shader = Shader::from_wgsl(self.source, self.name);
        // Only ids that the asset server gave out can be refused.
        let _ = app.world_mut().resource_mut::<Assets<Shader>>().insert(&self.handle(), shader);
    }
}

macro_rules! program {
    ($name:literal, $id:literal) => {
        $crate::view::Program { id: $id, name: $name, source: include_str!(concat!("../../assets/shaders/", $name)) }
    };
}
use program;
