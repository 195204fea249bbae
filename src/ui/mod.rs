//! The window. Its panels read everything, and write only edits and commands.

mod commands;
mod dialogs;
mod document;
mod inspector;
mod instruments;
mod keys;
mod outliner;
pub mod overlay;
mod panels;
mod probe;
mod prompts;
mod record_form;
mod recorder;
mod recovery;
pub mod scripts;
mod session;
mod steering;
mod theme;
mod timeline;
mod tools;
pub mod transport;
mod viewport;

use bevy::{
    asset::AssetEventSystems,
    camera::visibility::RenderLayers,
    core_pipeline::tonemapping::Tonemapping,
    prelude::*,
    window::{CursorOptions, WindowCloseRequested, WindowResolution},
};
use bevy_egui::{
    EguiContext, EguiGlobalSettings, EguiPlugin, EguiPostUpdateSet, EguiPrimaryContextPass, PrimaryEguiContext,
};
use commands::Command;
use session::Session;

use crate::{
    failure::Failure,
    osc,
    scene::Source,
    sound::speakers,
    view::{self, Picture, gpu},
};

/// `opened` is the scene as its file has it, and `scene` is that with the command line's changes.
pub fn open_window(opened: Source, scene: crate::scene::Scene, osc: Option<osc::Listener>) -> Result<(), Failure> {
    check_screen()?;
    let Vec2 {
        x: min_width,
        y: min_height,
    } = panels::MIN_WINDOW_SIZE;
    let resize_constraints = WindowResizeConstraints {
        min_width,
        min_height,
        ..default()
    };
    let window = Window {
        resolution: WindowResolution::new(1440, 860),
        resize_constraints,
        ..default()
    };
    let mut app = windowed_app(window, true, osc);
    app.insert_resource(session::rewindable(scene.clone()))
        .insert_resource(Session::new(
            document::Document::new(opened, scene),
            recovery::Recovery::new(recovery::home()),
        ))
        .add_systems(
            Update,
            (
                hear_window,
                keys::hear,
                commands::hear_osc.run_if(resource_exists::<osc::Listener>),
                commands::run,
                session::keep_up,
                steering::steer,
                transport::play,
            )
                .chain()
                .before(view::Draw),
        )
        .add_systems(EguiPrimaryContextPass, (panels::show, probe::report).chain());
    run(app)
}

/// A window that draws and sounds the [`view::Exhibit`], which is still to be put in.
pub fn windowed_app(window: Window, shows_cursor: bool, osc: Option<osc::Listener>) -> App {
    let mut app = App::new();
    app.add_plugins(gpu::engine().set(WindowPlugin {
        primary_window: Some(Window {
            title: "Kinetarium".into(),
            ..window
        }),
        primary_cursor_options: Some(CursorOptions {
            visible: shows_cursor,
            ..default()
        }),
        close_when_requested: false,
        ..default()
    }));
    let picture = Picture::new(UVec2::splat(64), app.world_mut());
    app.add_plugins((view::plugin, EguiPlugin::default()))
        // Otherwise a new letter reaches the GPU a frame late, and the panels blink when their glyph atlas grows.
        .configure_sets(
            PostUpdate,
            EguiPostUpdateSet::PostProcessOutput.before(AssetEventSystems),
        )
        .insert_resource(picture)
        .init_resource::<speakers::Speakers>()
        .add_systems(Startup, spawn_panel_camera)
        .add_systems(Update, speakers::play.after(view::Draw));
    if let Some(listener) = osc {
        app.insert_resource(listener);
    }
    app
}

pub fn run(mut app: App) -> Result<(), Failure> {
    match app.run() {
        AppExit::Success => Ok(()),
        AppExit::Error(_) => Err(Failure::System(
            "the window closed after a graphics error; update the driver".into(),
        )),
    }
}

/// Bevy would panic where this returns an error.
pub fn check_screen() -> Result<(), Failure> {
    let opens = if cfg!(any(windows, target_os = "macos")) {
        true
    } else {
        display_answers()
    };
    if opens {
        return gpu::largest_picture().map(drop);
    }
    Err(Failure::System(
        "there is no display to open a window on (DISPLAY and WAYLAND_DISPLAY are unset, or nothing answers there). \
         Run this on a desktop, or render with no display: kinetarium record pendulum-wave --seconds 5 -o wave.mp4"
            .into(),
    ))
}

fn display_answers() -> bool {
    let set = |name: &str| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    #[cfg(all(unix, not(target_os = "macos")))]
    if set("DISPLAY") && !set("WAYLAND_DISPLAY") && !set("WAYLAND_SOCKET") {
        return x11rb::connect(None).is_ok();
    }
    set("WAYLAND_DISPLAY") || set("WAYLAND_SOCKET")
}

fn spawn_panel_camera(mut commands: Commands, mut settings: ResMut<EguiGlobalSettings>) {
    // Left to itself, egui would take the first camera, which draws the scene.
    settings.auto_create_primary_context = false;
    let mut context = EguiContext::default();
    context.get_mut().add_plugin(scripts::FontFallback::default());
    commands.spawn((
        PrimaryEguiContext,
        context,
        Camera2d,
        Msaa::Off,
        Tonemapping::None,
        RenderLayers::none(),
    ));
}

fn hear_window(
    mut session: ResMut<Session>,
    mut closes: MessageReader<WindowCloseRequested>,
    mut drops: MessageReader<FileDragAndDrop>,
) {
    session.queue.extend(closes.read().map(|_| Command::Quit));
    for event in drops.read() {
        if let FileDragAndDrop::DroppedFile { path_buf, .. } = event {
            session.queue.push(Command::OpenFile(path_buf.clone()));
        }
    }
}
