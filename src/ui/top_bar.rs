//! The top bar: menus, playback and the frame rate.

use bevy::prelude::*;
use bevy_egui::egui;

use super::{
    commands::Command,
    document::Document,
    panels::{RootUi, button},
    preferences::{Preferences, TEXT_SCALES},
    probe::Marked,
    scene_file::AfterClose,
    scripts::arranged,
    theme,
    transport::{FrameStats, SPEEDS, Transport},
    views::Side,
};

/// A machine that falls short of the chosen speed by more than this share says so.
const NOTICEABLE_SHORTFALL: f64 = 0.05;

const FILE_MENU: &[Command] = &[
    Command::Close(AfterClose::New),
    Command::Open,
    Command::BrowsePresets,
    Command::Save,
    Command::SaveAs,
    Command::NewPlaylist,
    Command::Record,
    Command::Export,
    Command::Screenshot,
    Command::Close(AfterClose::Quit),
];
const EDIT_MENU: &[Command] = &[
    Command::Undo,
    Command::Redo,
    Command::Copy,
    Command::Paste,
    Command::Duplicate,
    Command::Remove,
    Command::SelectAll,
];
const VIEW_MENU: &[Command] = &[
    Command::Look(Side::Front),
    Command::Look(Side::Right),
    Command::Look(Side::Top),
    Command::FrameSelected,
    Command::Reframe,
    Command::KeepView,
    Command::AddKeyframe,
    Command::ToggleInstruments,
    Command::ToggleMonitor,
    Command::ToggleDraft,
    Command::TogglePanels,
    Command::ToggleFullScreen,
    Command::ListKeys,
];

pub fn show(
    mut root: ResMut<RootUi>,
    document: Res<Document>,
    mut transport: ResMut<Transport>,
    mut preferences: ResMut<Preferences>,
    mut requests: MessageWriter<Command>,
) {
    let panel = egui::Panel::top("bar").frame(root.panel_frame());
    panel.show(&mut root, |ui| {
        ui.horizontal(|ui| {
            menu(ui, "File", FILE_MENU, &mut requests, |ui, requests| {
                recent_files(ui, &preferences, requests)
            });
            menu(ui, "Edit", EDIT_MENU, &mut requests, |_, _| ());
            menu(ui, "View", VIEW_MENU, &mut requests, |ui, _| text_sizes(ui));
            button(ui, "Presets", Command::BrowsePresets, true, &mut requests);
            ui.separator();
            button(ui, "Undo", Command::Undo, document.can_undo(), &mut requests);
            button(ui, "Redo", Command::Redo, document.can_redo(), &mut requests);
            ui.separator();
            playback_controls(ui, &mut transport, &mut requests);
            ui.separator();
            ui.toggle_value(&mut preferences.shows_instruments, "Instruments")
                .on_hover_text("Plots of motion and energy (I)")
                .marked("Instruments");
            ui.with_layout(egui::Layout::right_to_left(egui::Align::Center), |ui| {
                button(ui, "⏺ Record", Command::Record, true, &mut requests);
                frame_stats(ui, &transport.stats);
            });
        });
    });
}

fn menu(
    ui: &mut egui::Ui,
    title: &str,
    commands: &[Command],
    requests: &mut MessageWriter<Command>,
    foot: impl FnOnce(&mut egui::Ui, &mut MessageWriter<Command>),
) {
    let menu = ui.menu_button(title, |ui| {
        for command in commands {
            let (name, key) = command.describe(ui.ctx());
            if ui
                .add(egui::Button::new(name).shortcut_text(key))
                .marked(name)
                .clicked()
            {
                requests.write(command.clone());
            }
        }
        foot(ui, requests);
    });
    menu.response.marked(title);
}

fn recent_files(ui: &mut egui::Ui, preferences: &Preferences, requests: &mut MessageWriter<Command>) {
    if !preferences.recent.is_empty() {
        theme::section(ui, "Recent");
    }
    for file in &preferences.recent {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let button = ui.button(arranged(&name)).on_hover_text(file.display().to_string());
        if button.marked(format!("recent {name}")).clicked() {
            requests.write(Command::Close(AfterClose::OpenFile(file.clone())));
        }
    }
}

fn text_sizes(ui: &mut egui::Ui) {
    theme::section(ui, "Text size");
    ui.horizontal(|ui| {
        for scale in TEXT_SCALES {
            let name = format!("{:.0}%", 100.0 * scale);
            if ui
                .selectable_label(ui.ctx().zoom_factor() == scale, &name)
                .marked(name)
                .clicked()
            {
                ui.ctx().set_zoom_factor(scale);
            }
        }
    });
}

fn playback_controls(ui: &mut egui::Ui, transport: &mut Transport, requests: &mut MessageWriter<Command>) {
    ui.scope(|ui| {
        ui.spacing_mut().interact_size.x = 52.0;
        ui.set_min_width(52.0);
        let label = if transport.paused { "Play" } else { "Pause" };
        button(ui, label, Command::TogglePause, true, requests);
    });
    button(ui, "Restart", Command::Restart, true, requests);
    let speed = egui::Slider::new(&mut transport.speed, SPEEDS)
        .logarithmic(true)
        .max_decimals(2)
        .suffix("×");
    ui.add(speed).on_hover_text("Speed");
}

fn frame_stats(ui: &mut egui::Ui, stats: &FrameStats) {
    if stats.shortfall > NOTICEABLE_SHORTFALL {
        let lead = if ui.available_width() > 100.0 {
            "running at "
        } else {
            ""
        };
        ui.colored_label(theme::WARNING, format!("{lead}{:.0}%", 100.0 * (1.0 - stats.shortfall)))
            .on_hover_text(
                "This machine cannot keep up, so time runs slower. The physics and recordings are unchanged.",
            )
            .marked("shortfall");
    }
    // A narrow window leaves this out.
    if ui.available_width() > 170.0 {
        ui.weak(format!(
            "{:.0} frames/s   tick {:.2} ms",
            stats.frames_per_second,
            stats.tick_seconds * 1000.0
        ));
    }
}
