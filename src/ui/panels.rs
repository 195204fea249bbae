//! The window's layout, its top bar and its messages.

use bevy::prelude::*;
use bevy_egui::{EguiContexts, EguiTextureHandle, egui};

use super::{
    Session, commands::Command, dialogs, inspector, instruments, outliner, probe::Marked, recorder, theme, timeline,
    tools::Tool, transport::SPEEDS, viewport,
};
use crate::view::{Exhibit, Picture, Viewpoint};

/// A machine that falls short of the chosen speed by more than this share says so.
const NOTICEABLE_SHORTFALL: f64 = 0.05;
/// In points. The top bar and the timeline just fit, and so does the window on half of a full HD screen.
pub const MIN_WINDOW_SIZE: Vec2 = Vec2::new(950.0, 480.0);

pub fn show(
    mut contexts: EguiContexts,
    mut session: ResMut<Session>,
    mut exhibit: ResMut<Exhibit>,
    mut picture: ResMut<Picture>,
    viewpoint: Res<Viewpoint>,
    mut is_themed: Local<bool>,
    mut overlay: Local<super::overlay::Overlay>,
) -> Result {
    let texture = contexts.add_image(EguiTextureHandle::Weak(picture.image.id()));
    let context = &*contexts.ctx_mut()?;
    let session = &mut *session;
    if !std::mem::replace(&mut *is_themed, true) {
        theme::apply(context);
    }
    let whole = egui::UiBuilder::new()
        .layer_id(egui::LayerId::background())
        .max_rect(context.viewport_rect());
    let ui = &mut egui::Ui::new(context.clone(), "window".into(), whole);
    if session.shows_panels {
        let frame = egui::Frame::side_top_panel(ui.style()).inner_margin(egui::Margin::symmetric(10, 6));
        egui::Panel::top("bar")
            .frame(frame)
            .show(ui, |ui| top_bar(ui, session, &exhibit));
        egui::Panel::left("outliner")
            .frame(frame)
            .default_size(200.0)
            .size_range(150.0..=400.0)
            .show(ui, |ui| outliner::show(ui, session));
        egui::Panel::right("inspector")
            .frame(frame)
            .default_size(370.0)
            .size_range(330.0..=640.0)
            .show(ui, |ui| inspector::show(ui, session, &exhibit));
        egui::Panel::bottom("timeline")
            .frame(frame)
            .show(ui, |ui| timeline::show(ui, session, &mut exhibit));
        if session.instruments.is_open {
            let panel = egui::Panel::bottom("instruments")
                .frame(frame)
                .resizable(true)
                .default_size(230.0)
                .size_range(140.0..=500.0);
            panel.show(ui, |ui| instruments::show(ui, session, &exhibit));
        }
    }
    let area = egui::CentralPanel::no_frame()
        .show(ui, |ui| {
            viewport::show(
                ui,
                texture,
                &mut picture,
                &mut exhibit,
                &viewpoint,
                session,
                &mut overlay,
            )
        })
        .inner;
    messages(context, area, session, &exhibit);
    recorder::show(context, session, &mut exhibit);
    dialogs::show(context, session, &mut exhibit);
    session.is_typing = context.egui_wants_keyboard_input();
    if !context.input(|input| input.pointer.any_down()) && !session.is_typing {
        session.rest();
    }
    Ok(())
}

pub fn button(ui: &mut egui::Ui, label: &str, command: Command, enabled: bool, session: &mut Session) {
    let (name, key) = command.describe(ui.ctx());
    if ui
        .add_enabled(enabled, egui::Button::new(label))
        .on_hover_text(format!("{name} ({key})"))
        .marked(label)
        .clicked()
    {
        session.queue.push(command);
    }
}

fn menu(ui: &mut egui::Ui, title: &str, commands: &[Command], session: &mut Session) {
    let menu = ui.menu_button(title, |ui| {
        for command in commands {
            let (name, key) = command.describe(ui.ctx());
            if ui
                .add(egui::Button::new(name).shortcut_text(key))
                .marked(name)
                .clicked()
            {
                session.queue.push(command.clone());
            }
        }
    });
    menu.response.marked(title);
}

fn top_bar(ui: &mut egui::Ui, session: &mut Session, exhibit: &Exhibit) {
    use Command::*;
    ui.horizontal(|ui| {
        menu(ui, "File", &[Open, Save, SaveAs, Record, Screenshot, Quit], session);
        menu(
            ui,
            "View",
            &[
                Reframe,
                KeepView,
                AddKeyframe,
                ToggleInstruments,
                TogglePanels,
                ToggleFullScreen,
                ListKeys,
            ],
            session,
        );
        button(ui, "Undo", Undo, session.document.can_undo(), session);
        button(ui, "Redo", Redo, session.document.can_redo(), session);
        ui.separator();
        ui.scope(|ui| {
            ui.spacing_mut().interact_size.x = 52.0;
            ui.set_min_width(52.0);
            button(
                ui,
                if session.transport.paused { "Play" } else { "Pause" },
                TogglePause,
                true,
                session,
            );
        });
        button(ui, "Restart", Restart, true, session);
        ui.add(
            egui::Slider::new(&mut session.transport.speed, SPEEDS)
                .logarithmic(true)
                .max_decimals(2)
                .suffix("×"),
        )
        .on_hover_text("Speed");
        ui.separator();
        let tools = [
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
        let has_liquid = exhibit
            .scene()
            .objects
            .iter()
            .any(|(_, object)| matches!(object, crate::scene::Object::Fluid(_)));
        let is_offered = |tool: Tool| has_liquid || !matches!(tool, Tool::Push | Tool::Pull);
        if !is_offered(session.tools.tool) {
            session.tools.tool = Tool::Grab;
        }
        for (tool, name, hint) in tools.into_iter().filter(|tool| is_offered(tool.0)) {
            ui.selectable_value(&mut session.tools.tool, tool, name)
                .on_hover_text(hint)
                .marked(name);
        }
        ui.separator();
        ui.toggle_value(&mut session.instruments.is_open, "Instruments")
            .on_hover_text("Energy, errors and timings (I)")
            .marked("Instruments");
        ui.with_layout(egui::Layout::right_to_left(egui::Align::Center), |ui| {
            button(ui, "⏺ Record", Record, true, session);
            let stats = &session.transport.stats;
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
        });
    });
}

/// Errors, warnings and notes, at the foot of the picture.
fn messages(context: &egui::Context, picture: egui::Rect, session: &mut Session, exhibit: &Exhibit) {
    let area = egui::Area::new("messages".into())
        .pivot(egui::Align2::LEFT_BOTTOM)
        .fixed_pos(picture.left_bottom() + egui::vec2(10.0, -10.0));
    area.show(context, |ui| {
        ui.set_max_width(picture.width() - 40.0);
        let card = egui::Frame::popup(ui.style());
        if let Some(refusal) = &session.document.disk_error {
            card.show(ui, |ui| {
                ui.colored_label(
                    theme::ERROR,
                    format!("{refusal}\nThe last good version is still running."),
                )
            });
        }
        if let Some(error) = session.error.clone() {
            card.show(ui, |ui| {
                ui.colored_label(theme::ERROR, error);
                if ui.button("Dismiss").marked("Dismiss").clicked() {
                    session.error = None;
                }
            });
        }
        for warning in session
            .warnings
            .iter()
            .flatten()
            .filter(|_| session.shows_panels)
            .take(4)
        {
            card.show(ui, |ui| ui.colored_label(theme::WARNING, warning.to_string()));
        }
        if let Some(note) = session.note() {
            card.show(ui, |ui| ui.label(note));
        }
        if exhibit.free_camera.is_some() && session.shows_panels {
            ui.horizontal(|ui| {
                button(ui, "Keep this view", Command::KeepView, true, session);
                button(ui, "Back to the scene's view", Command::Reframe, true, session);
            });
        }
    });
}
