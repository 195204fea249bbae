//! Draws a running scene into an image. It reads the simulation and never writes it.
//!
//! The window shows that image between its panels and `record` reads it back, so both see the same picture.

pub mod branding;
mod camera;
mod canvas;
mod dots;
mod finish;
pub mod fonts;
pub mod gpu;
mod layer;
pub mod lettering;

mod ribbons;
mod shapes;

mod solids;
mod stage;
mod studio;

use std::time::Duration;

use bevy::{asset::uuid::Uuid, math::DVec3, prelude::*};
pub use camera::{Picture, Viewpoint};

use crate::{
    scene::{self, Scene},
    sim::{Mirror, Outline, Playback},
};

/// What is on view.
#[derive(Resource)]
pub struct Exhibit {
    pub playback: Playback,
    /// As the settings give it, and as it is now that the camera has followed something.
    home_outline: Outline,
    pub outline: Outline,
    /// How far it has been followed.
    pub shift: DVec3,
    /// Stands in for the scene's camera while the user looks around.
    pub free_camera: Option<scene::Camera>,
    /// Leaves out the stage and the background.
    pub is_transparent: bool,
    /// The wall time so far in making meshes, trails and instances.
    pub preparing: Duration,
}

impl Exhibit {
    pub fn new(scene: Scene) -> Self {
        let outline = Outline::of(&scene);
        Self {
            home_outline: outline.clone(),
            outline,
            shift: DVec3::ZERO,
            playback: Playback::new(scene),
            free_camera: None,
            is_transparent: false,
            preparing: Duration::ZERO,
        }
    }

    /// Frames `scene`, which is the one that is running before cues.
    pub fn reframe(&mut self, scene: &Scene) {
        self.home_outline = Outline::of(scene);
    }

    /// The still camera that sees it now.
    pub fn camera(&self) -> scene::Camera {
        self.free_camera
            .as_ref()
            .unwrap_or(&self.scene().camera)
            .at(self.playback.time())
    }

    /// The view that a picture of this size has of it now.
    pub fn viewpoint(&self, size: UVec2) -> Viewpoint {
        let points: Vec<DVec3> = self
            .outline
            .points
            .iter()
            .copied()
            .chain(stage::fittings(self))
            .collect();
        let camera = self.camera();
        Viewpoint::frame(
            &scene::Camera {
                target: camera.target.map(|target| target + self.shift),
                ..camera
            },
            &points,
            size,
        )
    }

    pub fn background(&self) -> scene::Color {
        stage::background(&self.scene().look)
    }

    pub fn scene(&self) -> &Scene {
        self.playback.scene()
    }
}

/// The systems that turn the [`Exhibit`] into entities.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub struct Draw;

pub fn plugin(app: &mut App) {
    app.add_plugins((
        solids::plugin,
        layer::plugin::<ribbons::Strip>,
        layer::plugin::<dots::Dots>,
        stage::plugin,
        finish::plugin,
    ))
    .init_resource::<canvas::Canvas>()
    .init_resource::<Mirror>()
    .add_systems(Startup, (camera::spawn, stage::spawn).chain())
    .add_systems(
        Update,
        (
            update_mirror,
            follow,
            camera::aim,
            canvas::begin,
            stage::arrange,
            solids::show,
            layer::show::<ribbons::Strip>,
            layer::show::<dots::Dots>,
            canvas::end,
            Mirror::release,
        )
            .chain()
            .in_set(Draw),
    );
}

/// Brings the mirror entities up to date with the running scene.
fn update_mirror(world: &mut World) {
    world.resource_scope(|world, mut exhibit: Mut<Exhibit>| {
        exhibit.playback.scene_size = exhibit.outline.radius() as f32;
        world.resource_scope(|world, mut mirror: Mut<Mirror>| mirror.update(&mut exhibit.playback, world));
    });
}

/// Moves the view and the stage along with the object that the camera follows.
fn follow(mut exhibit: ResMut<Exhibit>) {
    let shift: Option<DVec3> = None;
    exhibit.shift = shift.unwrap_or_default().with_y(0.0);
    exhibit.outline = exhibit.home_outline.shifted(exhibit.shift);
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
        let _ = app
            .world_mut()
            .resource_mut::<Assets<Shader>>()
            .insert(&self.handle(), shader);
    }
}

macro_rules! program {
    ($name:literal, $id:literal) => {
        $crate::view::Program {
            id: $id,
            name: $name,
            source: include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/assets/shaders/", $name)),
        }
    };
}
use program;
