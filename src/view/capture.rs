//! The view as plain data for an export, with no renderer.

use bevy::{ecs::schedule::ScheduleLabel, prelude::*};
use kinetarium_core::draw::{Canvas, Capture, DrawSet, DrawStep, DrawView, PaintPlugin};
use kinetarium_core::library::Panorama;

use super::{
    Exhibit, HostCanvas, Viewpoint, camera, environment::Environment, follow_object, stage, style::Style, update_mirror,
};
use crate::{scene::Scene, sim::Mirror};

/// The picture that an export's camera frames.
const SIZE: UVec2 = UVec2::new(1920, 1080);

/// An app whose every update paints the canvases of the running scene.
pub fn app(scene: Scene) -> App {
    let mut app = App::new();
    app.add_plugins(PaintPlugin(Update.intern()))
        .insert_resource(Exhibit::new(scene))
        .init_resource::<Mirror>()
        .init_resource::<Viewpoint>()
        .init_resource::<Environment>()
        .add_systems(Update, (update_mirror, follow_object).chain().before(DrawSet))
        .add_systems(Update, write_view.in_set(DrawStep::View))
        .add_systems(Update, paint_stage.in_set(DrawStep::Paint))
        .add_systems(Update, Mirror::release.after(DrawSet));
    app.world_mut().spawn(HostCanvas);
    app
}

fn write_view(exhibit: Res<Exhibit>, mut viewpoint: ResMut<Viewpoint>, mut view: ResMut<DrawView>) {
    *viewpoint = exhibit.viewpoint(SIZE);
    *view = DrawView {
        // No rod is then too thin to be a solid.
        pixel_size: 0.0,
        is_capturing: true,
        ..camera::draw_view(&exhibit, &viewpoint, SIZE)
    };
}

fn paint_stage(exhibit: Res<Exhibit>, mut canvas: Single<&mut Canvas, With<HostCanvas>>) {
    stage::paint(&exhibit, &mut canvas);
    stage::paint_for_export(&exhibit, &mut canvas);
}

/// What is in the picture besides the objects.
pub struct Stage {
    pub capture: Capture,
    pub camera: Transform,
    /// The tangents of half the camera's angles of view.
    pub spread: Vec2,
}

/// The light from all round as it is now, unless the scene is in the plain room.
pub fn surroundings(world: &mut World) -> Option<Panorama> {
    let scene = world.resource::<Exhibit>().scene();
    let own = Style::of(&scene.look).surroundings?;
    let library = scene.library.clone();
    let source = world.resource_mut::<Environment>().panorama(&own.source, &library)?;
    let back = Quat::from_rotation_y(-own.rotation_deg.to_radians() as f32);
    Some(Panorama::from_fn(source.size.y, |direction| {
        source.at(back * direction) * own.strength as f32
    }))
}

pub fn stage(world: &mut World) -> Stage {
    let mut canvases = world.query_filtered::<&mut Canvas, With<HostCanvas>>();
    let capture = canvases.single_mut(world).map(|mut canvas| canvas.capture());
    let viewpoint = world.resource::<Viewpoint>();
    Stage {
        capture: capture.unwrap_or_default(),
        camera: viewpoint.transform(),
        spread: viewpoint.spread.as_vec2(),
    }
}
