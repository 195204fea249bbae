//! Errors, warnings and notes, at the foot of the picture.

use std::time::{Duration, Instant};

use bevy::prelude::*;
use bevy_egui::egui;

use super::{
    commands::Command,
    document::Document,
    panels::{Panels, RootUi, button},
    probe::Marked,
    theme,
};
use crate::{
    scene::{Finding, Refusal},
    view::Exhibit,
};

/// How long a note stays in view, for each of its lines. An error stays until it is dismissed.
const NOTE_TIME: Duration = Duration::from_secs(6);
const MAX_WARNINGS_SHOWN: usize = 4;

pub fn plugin(app: &mut App) {
    app.init_resource::<Status>();
}

#[derive(Resource, Default)]
pub struct Status {
    pub error: Option<String>,
    /// The document's warnings. They are slow to find, so this is `None` from an edit until the drag or typing ends.
    pub warnings: Option<Vec<Finding>>,
    note: Option<(String, Instant)>,
}

impl Status {
    pub fn notify(&mut self, note: impl Into<String>) {
        self.note = Some((note.into(), Instant::now()));
    }

    /// Shows a success as a note, and a failure as an error.
    pub fn report(&mut self, outcome: Result<String, impl ToString>) {
        match outcome {
            Ok(note) => self.notify(note),
            Err(error) => self.error = Some(error.to_string()),
        }
    }

    /// Shows why a change was refused, or clears the error if the change was made.
    pub fn replace_error(&mut self, outcome: Result<(), Refusal>) {
        self.error = outcome.err().map(|refusal| refusal.0);
    }

    pub fn visible_note(&self) -> Option<&str> {
        let (note, since) = self.note.as_ref()?;
        (since.elapsed() < NOTE_TIME * note.lines().count() as u32).then_some(note)
    }

    /// The latest note, whether or not it is still in view.
    pub fn latest_note(&self) -> Option<&str> {
        self.note.as_ref().map(|(note, _)| note.as_str())
    }
}

pub fn show(
    In(picture): In<egui::Rect>,
    root: Res<RootUi>,
    mut status: ResMut<Status>,
    document: Res<Document>,
    exhibit: Res<Exhibit>,
    panels: Res<Panels>,
    mut requests: MessageWriter<Command>,
) {
    let area = egui::Area::new("messages".into())
        .pivot(egui::Align2::LEFT_BOTTOM)
        .fixed_pos(picture.left_bottom() + egui::vec2(10.0, -10.0));
    area.show(root.ctx(), |ui| {
        ui.set_max_width(picture.width() - 40.0);
        let card = egui::Frame::popup(ui.style());
        if let Some(refusal) = &document.disk_error {
            let text = format!("{refusal}\nThe last good version is still running.");
            card.show(ui, |ui| ui.colored_label(theme::ERROR, text));
        }
        if let Some(error) = status.error.clone() {
            card.show(ui, |ui| {
                ui.colored_label(theme::ERROR, error);
                if ui.button("Dismiss").marked("Dismiss").clicked() {
                    status.error = None;
                }
            });
        }
        if panels.are_visible {
            for warning in status.warnings.iter().flatten().take(MAX_WARNINGS_SHOWN) {
                card.show(ui, |ui| ui.colored_label(theme::WARNING, warning.to_string()));
            }
        }
        if let Some(note) = status.visible_note() {
            card.show(ui, |ui| ui.label(note));
        }
        if exhibit.free_camera.is_some() && panels.are_visible {
            ui.horizontal(|ui| {
                button(ui, "Keep this view", Command::KeepView, true, &mut requests);
                button(ui, "Back to the scene's view", Command::Reframe, true, &mut requests);
            });
        }
    });
}
