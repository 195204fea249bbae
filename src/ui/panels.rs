//! The window's layout: which panels are drawn, and in what order they take their space.

use bevy::{
    prelude::*,
    window::{PrimaryWindow, WindowMode},
};
use bevy_egui::{EguiContexts, EguiPrimaryContextPass, egui};

use super::{
    commands::Command, dialogs, document::Document, exporter, handles, inspector, instruments, outliner, playlist,
    preferences::Preferences, presets, probe, probe::Marked, prompts, recorder, remote, status, status::Status,
    timeline, tools, top_bar, video, viewport, views,
};
use crate::scene;

/// In points. The top bar and the timeline just fit, and so does the window on half of a full HD screen.
pub const MIN_WINDOW_SIZE: Vec2 = Vec2::new(950.0, 480.0);

pub fn plugin(app: &mut App) {
    let edge_panels = (
        top_bar::show,
        timeline::show,
        instruments::show.run_if(|preferences: Res<Preferences>| preferences.shows_instruments),
        outliner::show,
        inspector::show,
        tools::show_bar,
        video::show_bar,
    );
    app.insert_resource(Panels { are_visible: true })
        .init_resource::<inspector::Offers>()
        .add_systems(
            EguiPrimaryContextPass,
            (
                begin_layout,
                edge_panels.chain().run_if(|panels: Res<Panels>| panels.are_visible),
                viewport::show
                    .pipe(video::interact)
                    .pipe(handles::interact)
                    .pipe(viewport::interact)
                    .pipe(views::show_axes)
                    .pipe(status::show),
                recorder::show,
                exporter::show,
                presets::show,
                playlist::show,
                remote::show_monitor,
                dialogs::show_browser,
                prompts::show,
                dialogs::show_key_list,
                end_gesture,
                probe::report.run_if(probe::is_enabled),
                end_layout,
            )
                .chain(),
        );
}

#[derive(Resource)]
pub struct Panels {
    pub are_visible: bool,
}

/// The whole window, from which each panel takes its space. It exists only during an egui pass.
#[derive(Resource, Deref, DerefMut)]
pub struct RootUi(egui::Ui);

impl RootUi {
    /// The background and margins of a panel at the window's edge.
    pub fn panel_frame(&self) -> egui::Frame {
        egui::Frame::side_top_panel(self.style()).inner_margin(egui::Margin::symmetric(10, 6))
    }
}

fn begin_layout(
    mut contexts: EguiContexts,
    mut commands: Commands,
    mut preferences: ResMut<Preferences>,
    mut has_begun: Local<bool>,
) -> Result {
    let context = contexts.ctx_mut()?;
    // From then on egui has the scale, which Ctrl with + and − changes too.
    if std::mem::replace(&mut *has_begun, true) {
        preferences.text_scale = context.zoom_factor();
    } else {
        context.set_zoom_factor(0.5f32.max(preferences.text_scale).min(3.0));
    }

    let whole = egui::UiBuilder::new()
        .layer_id(egui::LayerId::background())
        .max_rect(context.viewport_rect());
    commands.insert_resource(RootUi(egui::Ui::new(context.clone(), "window".into(), whole)));
    Ok(())
}

fn end_layout(mut commands: Commands) {
    commands.remove_resource::<RootUi>();
}

/// Once no drag or typing is going on, closes the step to undo and finds the scene's warnings.
fn end_gesture(root: Res<RootUi>, mut document: ResMut<Document>, mut status: ResMut<Status>) {
    if root.input(|input| input.pointer.any_down()) || root.ctx().egui_wants_keyboard_input() {
        return;
    }
    document.end_gesture();
    status
        .warnings
        .get_or_insert_with(|| scene::validate::warnings(document.scene()));
}

pub fn toggle(mut panels: ResMut<Panels>, mut status: ResMut<Status>) {
    panels.are_visible = !panels.are_visible;
    if !panels.are_visible {
        status.notify("Press H to bring the panels back");
    }
}

pub fn toggle_full_screen(mut window: Single<&mut Window, With<PrimaryWindow>>) {
    window.mode = match window.mode {
        // Exclusive full screen can panic in Bevy; borderless does not.
        WindowMode::Windowed => WindowMode::BorderlessFullscreen(MonitorSelection::Current),
        _ => WindowMode::Windowed,
    };
}

/// A button that sends `command`, with the command's name and key as its tooltip.
pub fn button(ui: &mut egui::Ui, label: &str, command: Command, enabled: bool, requests: &mut MessageWriter<Command>) {
    let (name, key) = command.describe(ui.ctx());
    if ui
        .add_enabled(enabled, egui::Button::new(label))
        .on_hover_text(format!("{name} ({key})"))
        .marked(label)
        .clicked()
    {
        requests.write(command);
    }
}
