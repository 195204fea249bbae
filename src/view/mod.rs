//! Draws a running scene into an image. It reads the simulation and never writes it.
//!
//! The window shows that image between its panels and `record` reads it back, so both see the same picture.

pub mod branding;
mod camera;
pub mod capture;
mod decoder;
mod effects;
mod environment;
mod finish;
mod floor;
pub mod fonts;
pub mod gpu;
mod lens;
pub mod lettering;
pub mod measurements;
pub mod reference;
mod scenery;
mod stage;
mod studio;
pub mod style;
#[cfg(test)]
mod tests;

use std::time::{Duration, Instant};

use bevy::{math::DVec3, prelude::*};
pub use camera::{Picture, Viewpoint, render_target, resize};
use kinetarium_core::{
    draw::{Canvas, DrawPlugin, DrawSet, DrawStep, spread_ambience},
    edits::Active,
    kinds::{
        body::Body,
        character::{Character, Skeleton},
    },
    track::{Shown, ShownTime},
};

use crate::{
    scene::{self, Placement, Scene},
    sim::{Mirror, Outline, Playback},
};

/// The scene that is running, and how it is looked at.
#[derive(Resource)]
pub struct Exhibit {
    pub playback: Playback,
    /// The scene's outline as its settings give it.
    home_outline: Outline,
    /// The same, moved by `shift`.
    pub outline: Outline,
    /// How far the camera has followed an object along the floor.
    pub shift: DVec3,
    /// Stands in for the scene's camera while the user looks around.
    pub free_camera: Option<scene::Camera>,
    /// Leaves out the stage and the background.
    pub is_transparent: bool,
    /// Leaves out the effects that take the most time.
    pub is_draft: bool,
    /// The wall time spent so far on making meshes, trails and instances.
    pub preparing: Duration,
    /// Why the reference video has stopped, until someone takes this.
    pub video_error: Option<String>,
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
            is_draft: false,
            preparing: Duration::ZERO,
            video_error: None,
        }
    }

    /// Frames `scene`: the running one, as it is before any cue.
    pub fn reframe(&mut self, scene: &Scene) {
        self.home_outline = Outline::of(scene);
    }

    /// The camera at this moment, without its own motion.
    pub fn camera(&self) -> scene::Camera {
        self.free_camera
            .as_ref()
            .unwrap_or(&self.scene().camera)
            .at(self.playback.time())
    }

    /// The view of a picture of this size at this moment.
    pub fn viewpoint(&self, size: UVec2) -> Viewpoint {
        let mut points = self.outline.points.clone();
        points.extend(stage::framed_points(self));
        points.extend(reference::framed_points(self.scene()));
        let mut camera = self.camera();
        camera.target = camera.target.map(|target| target + self.shift);
        self.frame(&camera, &points, size)
    }

    /// The view through `camera` of these points, in the part of the picture that the reference video leaves free.
    pub fn frame(&self, camera: &scene::Camera, points: &[DVec3], size: UVec2) -> Viewpoint {
        if self.video_placement() != Some(&Placement::Beside) {
            return Viewpoint::frame(camera, points, size);
        }
        let mut viewpoint = Viewpoint::frame(camera, points, size * UVec2::new(1, 2));
        viewpoint.offset.x = -viewpoint.spread.x;
        viewpoint.spread.x *= 2.0;
        viewpoint
    }

    fn video_placement(&self) -> Option<&Placement> {
        let reference = self.scene().reference.as_ref().filter(|own| !own.path.0.is_empty())?;
        Some(&reference.placement)
    }

    fn has_stage(&self) -> bool {
        self.scene().look.show_stage && self.video_placement() != Some(&Placement::Behind)
    }

    pub fn has_light_background(&self) -> bool {
        self.background().linear().luminance() > 0.25
    }

    /// The colour of words and lines that must be read against the background.
    pub fn ink(&self) -> scene::Color {
        scene::Color::hex(if self.has_light_background() {
            0x1a1e28
        } else {
            0xf0f2f8
        })
    }

    pub fn background(&self) -> scene::Color {
        style::Style::of(&self.scene().look).background
    }

    pub fn scene(&self) -> &Scene {
        self.playback.scene()
    }
}

/// The systems that turn the [`Exhibit`] into entities.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub struct Draw;

pub fn plugin(app: &mut App) {
    let before_objects = (
        update_mirror,
        follow_object,
        camera::aim,
        stage::arrange,
        effects::apply,
        reference::show,
        start_timer,
    );
    let after_objects = (spread_ambience::<floor::FloorMaterial>, stop_timer, Mirror::release);
    app.add_plugins((
        DrawPlugin::new(Update),
        stage::plugin,
        floor::plugin,
        finish::plugin,
        reference::plugin,
    ))
    .init_resource::<measurements::Labels>()
    .init_resource::<Mirror>()
    .init_resource::<DrawStart>()
    .configure_sets(Update, DrawSet.in_set(Draw))
    .add_systems(
        Startup,
        (
            camera::list_lights_on_cpu,
            camera::spawn,
            stage::spawn,
            spawn_host_canvas,
        )
            .chain(),
    )
    .add_systems(Update, before_objects.chain().in_set(Draw).before(DrawSet))
    .add_systems(Update, camera::write_draw_view.in_set(DrawStep::View))
    .add_systems(
        Update,
        (paint_host_canvas, measurements::paint).chain().in_set(DrawStep::Paint),
    )
    .add_systems(Update, after_objects.chain().in_set(Draw).after(DrawSet));
}

/// Brings the mirror entities up to date with the running scene.
fn update_mirror(world: &mut World) {
    world.resource_scope(|world, mut exhibit: Mut<Exhibit>| {
        exhibit.playback.scene_size = exhibit.outline.radius() as f32;
        world.resource_scope(|world, mut mirror: Mut<Mirror>| mirror.update(&mut exhibit.playback, world));
    });
}

/// Moves the view and the stage along with the object that the camera follows.
fn follow_object(
    mut exhibit: ResMut<Exhibit>,
    objects: Query<(
        &Name,
        &Shown,
        Option<&Active<Body>>,
        Option<(&Active<Character>, &Skeleton)>,
    )>,
    time: Res<ShownTime>,
) {
    let wanted = exhibit.scene().camera.follow.as_deref();
    let followed = objects.iter().find(|(name, ..)| Some(name.as_str()) == wanted);
    let shift = followed.and_then(|(_, shown, body, character)| {
        if let Some((settings, skeleton)) = character {
            let [before, now] = skeleton.places;
            Some(now.lerp(before, time.lag_share) - settings.position)
        } else if let Some(settings) = body {
            Some(shown.points.first()?.position - settings.position)
        } else {
            let sum: DVec3 = shown.points.iter().map(|point| point.position).sum();
            let centroid = sum / shown.points.len() as f64;
            Some(centroid - exhibit.home_outline.centre()).filter(|shift| shift.is_finite())
        }
    });
    exhibit.shift = shift.unwrap_or_default().with_y(0.0);
    exhibit.outline = exhibit.home_outline.shifted(exhibit.shift);
}

/// Marks the canvas for what is no object: the stage's cube, measurements and the debug view.
#[derive(Component)]
#[require(Canvas)]
struct HostCanvas;

fn spawn_host_canvas(mut commands: Commands) {
    commands.spawn(HostCanvas);
}

fn paint_host_canvas(exhibit: Res<Exhibit>, mut canvas: Single<&mut Canvas, With<HostCanvas>>) {
    stage::paint(&exhibit, &mut canvas);
    for &(ends, color) in exhibit.playback.debug_lines() {
        canvas.overlay(ends, color.to_vec4());
    }
}

/// When this frame's drawing began.
#[derive(Resource, Default)]
struct DrawStart(Option<Instant>);

fn start_timer(mut start: ResMut<DrawStart>) {
    start.0 = Some(Instant::now());
}

fn stop_timer(start: Res<DrawStart>, mut exhibit: ResMut<Exhibit>) {
    exhibit.preparing += start.0.map(|start| start.elapsed()).unwrap_or_default();
}
