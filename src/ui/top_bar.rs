//! The top bar: menus, playback, tools and the frame rate.

use bevy::prelude::*;
use bevy_egui::egui;

use super::{
    commands::Command,
    document::Document,
    instruments::Instruments,
    panels::{RootUi, button},
    probe::Marked,
    scene_file::AfterClose,
    theme,
    tools::{Tool, Tools},
    transport::{FrameStats, SPEEDS, Transport},
};
use crate::{scene::Object, view::Exhibit};

/// A machine that falls short of the chosen speed by more than this share says so.
const NOTICEABLE_SHORTFALL: f64 = 0.05;

const FILE_MENU: &[Command] = &[
    Command::Open,
    Command::Save,
    Command::SaveAs,
    Command::Record,
    Command::Export,
    Command::Screenshot,
    Command::Close(AfterClose::Quit),
];
const VIEW_MENU: &[Command] = &[
    Command::Reframe,
    Command::KeepView,
    Command::AddKeyframe,
    Command::ToggleInstruments,
    Command::ToggleDraft,
    Command::TogglePanels,
    Command::ToggleFullScreen,
    Command::ListKeys,
];
const TOOLS: [(Tool, &str, &str); 5] = [
    (
        Tool::Grab,
        "Grab",
        "Click to select; drag to grab and throw, or to stir a liquid",
    ),
    (Tool::Push, "Push", "Drag through a liquid to push it aside"),
    (Tool::Pull, "Pull", "Drag from a liquid to lift a ball of it"),
    (Tool::Blast, "Blast", "Click to set off a blast"),
    (Tool::Cut, "Cut", "Drag across cloth to cut it"),
];

pub fn show(
    mut root: ResMut<RootUi>,
    document: Res<Document>,
    exhibit: Res<Exhibit>,
    mut transport: ResMut<Transport>,
    mut tools: ResMut<Tools>,
    mut instruments: ResMut<Instruments>,
    mut requests: MessageWriter<Command>,
) {
    let panel = egui::Panel::top("bar").frame(root.panel_frame());
    panel.show(&mut root, |ui| {
        ui.horizontal(|ui| {
            menu(ui, "File", FILE_MENU, &mut requests);
            menu(ui, "View", VIEW_MENU, &mut requests);
            button(ui, "Undo", Command::Undo, document.can_undo(), &mut requests);
            button(ui, "Redo", Command::Redo, document.can_redo(), &mut requests);
            ui.separator();
            playback_controls(ui, &mut transport, &mut requests);
            ui.separator();
            tool_picker(ui, &mut tools.selected, &exhibit);
            ui.separator();
            ui.toggle_value(&mut instruments.is_open, "Instruments")
                .on_hover_text("Energy, errors and timings (I)")
                .marked("Instruments");
            ui.with_layout(egui::Layout::right_to_left(egui::Align::Center), |ui| {
                button(ui, "⏺ Record", Command::Record, true, &mut requests);
                frame_stats(ui, &transport.stats);
            });
        });
    });
}

fn menu(ui: &mut egui::Ui, title: &str, commands: &[Command], requests: &mut MessageWriter<Command>) {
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
    });
    menu.response.marked(title);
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

fn tool_picker(ui: &mut egui::Ui, selected: &mut Tool, exhibit: &Exhibit) {
    let objects = &exhibit.scene().objects;
    let has_liquid = objects.iter().any(|(_, object)| matches!(object, Object::Fluid(_)));
    let is_offered = |tool: Tool| has_liquid || !matches!(tool, Tool::Push | Tool::Pull);
    if !is_offered(*selected) {
        *selected = Tool::Grab;
    }
    for (tool, name, hint) in TOOLS {
        if is_offered(tool) {
            ui.selectable_value(selected, tool, name)
                .on_hover_text(hint)
                .marked(name);
        }
    }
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
