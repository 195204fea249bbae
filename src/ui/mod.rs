//! The editor's window. Each feature is a plugin with a small resource of its own. Keys, buttons and OSC send
//! `Command` messages, and changes to the `Document` reach the running scene as edits.

mod catalogue;
mod commands;
mod desktop;
mod dialogs;
mod document;
mod dropdown;
mod dropped;
mod exporter;
mod fields;
mod handles;
mod inspector;
mod instruments;
mod job;
mod keyframes;
mod keys;
mod live;
pub mod monitor;
mod objects;
mod outliner;
pub mod overlay;
mod panels;
mod performance;
mod pins;
mod playlist;
mod preferences;
mod presets;
pub mod probe;
mod prompts;
mod record_form;
mod recorder;
mod recovery;
mod remote;
mod scene_file;
mod screenshot;
pub mod scripts;
mod sleep;
mod status;
mod steering;
mod theme;
mod timeline;
mod tools;
mod top_bar;
pub mod transport;
mod video;
mod viewport;
mod views;

use bevy::{
    asset::AssetEventSystems, camera::visibility::RenderLayers, core_pipeline::tonemapping::Tonemapping, prelude::*,
    window::CursorOptions,
};
use bevy_egui::{EguiContext, EguiGlobalSettings, EguiPlugin, EguiPostUpdateSet, PrimaryEguiContext};
use document::Document;
use inspector::Inspector;
pub use record_form::row;

use crate::{
    control::{self, Controls},
    failure::Failure,
    scene::Source,
    sound::speakers,
    view::{self, Picture, gpu},
};

/// The stages of the editor's frame in `Update`. They run in this order, before the scene is drawn.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
enum EditorSystems {
    /// Keys, window events and OSC become commands.
    Input,
    /// The commands are carried out.
    Commands,
    /// The scene's file is polled, and unsaved work is backed up.
    Disk,
    /// The document's edits reach the running scene.
    Edits,
    /// The title and the messages are brought up to date.
    Report,
    /// The running scene advances.
    Play,
}

/// `opened` is the scene as its file has it, and `scene` is that with the command line's changes.
pub fn open_window(opened: Source, scene: crate::scene::Scene, controls: Controls) -> Result<(), Failure> {
    check_screen()?;
    // It is shown once it has been fitted to the monitor.
    let window = Window {
        visible: false,
        ..own_window()
    };
    let mut app = windowed_app(window, true, controls);
    app.insert_resource(live::rewindable(scene.clone()))
        .insert_resource(Inspector::of_first_object(&scene))
        .insert_resource(Document::new(opened, scene))
        .add_systems(Startup, spawn_panel_camera)
        .add_plugins(editor_plugin);
    run(app)
}

fn editor_plugin(app: &mut App) {
    let stages = (
        EditorSystems::Input,
        EditorSystems::Commands,
        EditorSystems::Disk,
        EditorSystems::Edits,
        EditorSystems::Report,
        EditorSystems::Play,
    );
    app.configure_sets(Update, stages.chain().before(view::Draw))
        .add_plugins((
            commands::plugin,
            keys::plugin,
            remote::plugin,
            steering::plugin,
            tools::plugin,
        ))
        .add_plugins((scene_file::plugin, recovery::plugin, recorder::plugin, exporter::plugin))
        .add_plugins((
            preferences::plugin,
            sleep::plugin,
            playlist::plugin,
            video::plugin,
            presets::plugin,
            handles::plugin,
        ))
        .add_plugins((live::plugin, performance::plugin, transport::plugin))
        .add_plugins((panels::plugin, dialogs::plugin, instruments::plugin, status::plugin));
}

pub fn own_window() -> Window {
    Window {
        title: "Kinetarium".into(),
        // Desktops find the icon and the launcher by this.
        name: Some("kinetarium".into()),
        ..default()
    }
}

/// An app whose window draws and sounds the [`view::Exhibit`]. The caller inserts that resource.
pub fn windowed_app(window: Window, shows_cursor: bool, controls: Controls) -> App {
    let mut app = App::new();
    app.add_plugins(gpu::engine().set(WindowPlugin {
        primary_window: Some(window),
        primary_cursor_options: Some(CursorOptions {
            visible: shows_cursor,
            ..default()
        }),
        close_when_requested: false,
        ..default()
    }));
    let picture = Picture::new(UVec2::splat(64), app.world_mut());
    app.add_plugins((view::plugin, desktop::plugin, EguiPlugin::default()))
        // Otherwise a new letter reaches the GPU a frame late, and the panels blink when their glyph atlas grows.
        .configure_sets(
            PostUpdate,
            EguiPostUpdateSet::PostProcessOutput.before(AssetEventSystems),
        )
        .insert_resource(picture)
        .init_resource::<speakers::Speakers>()
        .insert_resource(controls)
        .add_systems(Update, (speakers::play, control::send).chain().after(view::Draw));
    // Left to itself, egui would take the first camera, which draws the scene.
    app.world_mut()
        .resource_mut::<EguiGlobalSettings>()
        .auto_create_primary_context = false;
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

/// Checks that there is a display and a GPU, since Bevy panics without them.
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

fn spawn_panel_camera(mut commands: Commands) {
    commands.spawn((panel_camera(0), PrimaryEguiContext));
}

/// A camera that draws an egui context of its own, and nothing else.
pub fn panel_camera(order: isize) -> impl Bundle {
    let mut context = EguiContext::default();
    context.get_mut().add_plugin(scripts::FontFallback::default());
    theme::apply(context.get_mut());
    (
        context,
        Camera2d,
        Camera { order, ..default() },
        Msaa::Off,
        Tonemapping::None,
        RenderLayers::none(),
    )
}
