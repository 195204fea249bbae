//! The show's windows. What visitors see is drawn on one canvas, and each window shows its warped part of that.

use std::path::PathBuf;

use bevy::{
    camera::RenderTarget,
    prelude::*,
    render::{render_resource::TextureFormat, renderer::RenderDevice},
    window::{CursorOptions, Monitor, PrimaryWindow, WindowMode, WindowRef, WindowResolution},
};
use bevy_egui::{
    EguiContext, EguiTextureHandle, EguiUserTextures, PrimaryEguiContext,
    egui::{self, Color32, epaint},
};

use super::Calibration;
use crate::{
    failure::tell,
    screens::{Output, Screens, Warp},
    ui, view,
};

#[derive(Resource)]
pub struct Outputs {
    pub screens: Screens,
    /// Where they are saved.
    pub file: Option<PathBuf>,
    /// With a size, each output is a window of that size and fills no monitor.
    window_size: Option<UVec2>,
    /// In the order of the outputs.
    pub(super) open: Vec<Opened>,
    canvas: Handle<Image>,
    canvas_size: UVec2,
    pub missing_monitors: Vec<usize>,
}

pub(super) struct Opened {
    window: Entity,
    /// It has the window's egui context.
    pub camera: Entity,
    /// With what it was made from.
    warp: (Output, Warp),
}

impl Outputs {
    pub fn new(screens: Screens, file: Option<PathBuf>, window_size: Option<UVec2>) -> Self {
        Self {
            screens,
            file,
            window_size,
            open: Vec::new(),
            canvas: Handle::default(),
            canvas_size: UVec2::splat(64),
            missing_monitors: Vec::new(),
        }
    }

    /// A window for an output, before it is put on its monitor.
    pub(super) fn window(&self) -> Window {
        let size = self.window_size.unwrap_or(UVec2::new(640, 360));
        Window {
            resolution: WindowResolution::new(size.x, size.y),
            ..ui::own_window()
        }
    }

    pub(super) fn aspect_ratio(&self) -> f32 {
        self.canvas_size.x as f32 / self.canvas_size.y as f32
    }

    /// The place on the canvas that a window shows at a place of its own. Both are shares.
    pub(super) fn source_at(&self, window: Entity, place: Vec2) -> Vec2 {
        let opened = self.open.iter().find(|opened| opened.window == window);
        opened.map_or(place, |opened| opened.warp.1.source_at(place))
    }
}

pub(super) fn spawn_canvas(mut commands: Commands, mut outputs: ResMut<Outputs>, mut images: ResMut<Assets<Image>>) {
    outputs.canvas = images.add(view::render_target(outputs.canvas_size, TextureFormat::Rgba8UnormSrgb));
    commands.spawn((
        ui::panel_camera(0),
        PrimaryEguiContext,
        RenderTarget::from(outputs.canvas.clone()),
    ));
}

/// How an output's window is shown while this many monitors are there, and whether it is. The first output borrows
/// the main monitor while its own is missing, and any other waits unseen.
fn placement(index: usize, monitor: usize, monitors: usize) -> (WindowMode, bool) {
    // Exclusive full screen can panic in Bevy; borderless does not.
    match (monitor < monitors, index) {
        (true, _) => (WindowMode::BorderlessFullscreen(MonitorSelection::Index(monitor)), true),
        (false, 0) => (WindowMode::BorderlessFullscreen(MonitorSelection::Primary), true),
        (false, _) => (WindowMode::Windowed, false),
    }
}

/// Gives each output a window on its monitor, and the canvas its size.
pub(super) fn arrange(
    mut commands: Commands,
    mut outputs: ResMut<Outputs>,
    calibration: Res<Calibration>,
    primary: Single<Entity, With<PrimaryWindow>>,
    mut windows: Query<(&mut Window, &mut CursorOptions)>,
    monitors: Query<(), With<Monitor>>,
    device: Res<RenderDevice>,
    mut images: ResMut<Assets<Image>>,
) {
    let outputs = &mut *outputs;
    let wanted = outputs.screens.outputs.clone();
    for closed in outputs.open.drain(wanted.len().min(outputs.open.len())..) {
        commands.entity(closed.camera).despawn();
        commands.entity(closed.window).despawn();
    }
    for (index, output) in wanted.iter().enumerate().skip(outputs.open.len()) {
        let hidden = Window {
            visible: false,
            ..outputs.window()
        };
        let window = if index == 0 {
            *primary
        } else {
            commands.spawn(hidden).id()
        };
        let target = RenderTarget::Window(WindowRef::Entity(window));
        outputs.open.push(Opened {
            window,
            camera: commands.spawn((ui::panel_camera(1 + index as isize), target)).id(),
            warp: (output.clone(), Warp::of(output)),
        });
    }
    let fills_monitors = outputs.window_size.is_none();
    for (index, (opened, output)) in outputs.open.iter_mut().zip(&wanted).enumerate() {
        if opened.warp.0 != *output {
            opened.warp = (output.clone(), Warp::of(output));
        }
        let Ok((mut window, mut cursor)) = windows.get_mut(opened.window) else {
            continue;
        };
        let (mode, visible) = match fills_monitors {
            true => placement(index, output.monitor, monitors.count()),
            false => (WindowMode::Windowed, true),
        };
        if (window.mode, window.visible) != (mode, visible) {
            window.mode = mode;
            window.visible = visible;
        }
        if cursor.visible != calibration.is_open {
            cursor.visible = calibration.is_open;
        }
        if index == 0 {
            let size = output.picture_size(window.physical_size()).as_vec2();
            let shrink = (device.limits().max_texture_dimension_2d as f32 / size.max_element()).min(1.0);
            outputs.canvas_size = (size * shrink).as_uvec2().max(UVec2::splat(16));
        }
    }
    view::resize(&mut images, &outputs.canvas, outputs.canvas_size);
    let missing = wanted.iter().map(|output| output.monitor);
    let missing: Vec<usize> = missing
        .filter(|monitor| fills_monitors && *monitor >= monitors.count())
        .collect();
    for monitor in missing
        .iter()
        .filter(|monitor| !outputs.missing_monitors.contains(monitor))
    {
        tell(format_args!(
            "warning: monitor {monitor} is missing, as there are {} counted from 0; the show moves there when it appears",
            monitors.count()
        ));
    }
    for monitor in outputs
        .missing_monitors
        .iter()
        .filter(|monitor| **monitor < monitors.count())
    {
        tell(format_args!("monitor {monitor} has appeared"));
    }
    outputs.missing_monitors = missing;
}

pub(super) fn paint(
    outputs: Res<Outputs>,
    mut contexts: Query<&mut EguiContext>,
    mut textures: ResMut<EguiUserTextures>,
) {
    let texture = textures.add_image(EguiTextureHandle::Weak(outputs.canvas.id()));
    for opened in &outputs.open {
        let Ok(mut context) = contexts.get_mut(opened.camera) else {
            continue;
        };
        let context = context.get_mut();
        let screen = context.viewport_rect();
        let mut mesh = egui::Mesh::with_texture(texture);
        let Warp { picture, masks } = &opened.warp.1;
        mesh.vertices
            .extend(picture.iter().chain(masks).flatten().map(|vertex| epaint::Vertex {
                pos: screen.lerp_inside(egui::Vec2::from(vertex.place.to_array())),
                uv: vertex.source.to_array().into(),
                color: Color32::from_gray((vertex.gain * 255.0).round() as u8),
            }));
        mesh.indices = (0..mesh.vertices.len() as u32).collect();
        let painter = context.layer_painter(egui::LayerId::background());
        painter.rect_filled(screen.expand(2.0), 0.0, Color32::BLACK);
        painter.add(mesh);
    }
}

#[test]
fn a_window_moves_to_its_monitor_when_that_appears() {
    let on = |monitor| (WindowMode::BorderlessFullscreen(monitor), true);
    assert_eq!(
        [1, 2].map(|count| placement(0, 1, count)),
        [MonitorSelection::Primary, MonitorSelection::Index(1)].map(on)
    );
    assert_eq!([1, 2].map(|count| placement(1, 1, count).1), [false, true]);
}
