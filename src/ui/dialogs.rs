//! The file browser, the questions that guard against losing work, and the list of keys.

use bevy_egui::egui;
use egui_file_dialog::{DialogState, FileDialog};

use super::{Session, commands::Command, document::Document, keys::KEYS, probe::Marked};
use crate::files;

#[derive(Default)]
pub struct Dialogs {
    browser: Option<(Errand, FileDialog)>,
    pub question: Option<Question>,
    /// What the user was doing when asked to save first.
    pub after_saving: Option<Command>,
    pub shows_keys: bool,
}

/// What the file browser is open for.
#[derive(Clone, Copy, PartialEq)]
pub enum Errand {
    Open,
    Save,
}

pub enum Question {
    SaveBefore(Command),
    /// The file has changed on disk.
    Overwrite,
}

impl Dialogs {
    pub fn is_open(&self) -> bool {
        self.browser.is_some() || self.question.is_some()
    }

    pub fn browse(&mut self, errand: Errand, document: &Document) {
        let suggestion = document.sibling("ron");
        let mut browser = FileDialog::new()
            .anchor(egui::Align2::CENTER_CENTER, egui::Vec2::ZERO)
            .initial_directory(suggestion.parent().unwrap_or(&suggestion).into())
            .default_file_name(&suggestion.file_name().unwrap_or_default().to_string_lossy())
            .add_file_filter(
                "Scenes",
                egui_file_dialog::Filter::new(|path: &std::path::Path| files::extension(path) == "ron"),
            )
            .default_file_filter("Scenes")
            .add_save_extension("Scenes", "ron")
            .default_save_extension("Scenes");
        if errand == Errand::Open {
            browser.pick_file()
        } else {
            browser.save_file()
        }
        self.browser = Some((errand, browser));
    }
}

pub fn show(context: &egui::Context, session: &mut Session) {
    show_browser(context, session);
    show_question(context, session);
    session.dialogs.shows_keys &= !context.input(|input| input.key_pressed(egui::Key::Escape));
    egui::Window::new("Keys")
        .open(&mut session.dialogs.shows_keys)
        .collapsible(false)
        .resizable(false)
        .pivot(egui::Align2::CENTER_CENTER)
        .default_pos(context.content_rect().center())
        .show(context, |ui| {
            let keys = KEYS.iter().map(|(command, ..)| command.describe(context));
            let pointer = super::viewport::GESTURES
                .into_iter()
                .chain(super::steering::KEYS)
                .map(|(what, how)| (what, how.to_owned()));
            egui::Grid::new("keys").striped(true).spacing([28.0, 5.0]).show(ui, |ui| {
                for (what, how) in pointer.chain(keys) {
                    ui.label(what.trim_end_matches('…'));
                    ui.strong(how);
                    ui.end_row();
                }
            });
        });
}

fn show_browser(context: &egui::Context, session: &mut Session) {
    let Some((errand, browser)) = &mut session.dialogs.browser else { return };
    browser.update(context);
    match browser.state() {
        DialogState::Open => return,
        DialogState::Picked(path) if *errand == Errand::Open => session.queue.push(Command::OpenFile(path.clone())),
        DialogState::Picked(path) => session.queue.push(Command::SaveTo(path.clone())),
        _ => session.dialogs.after_saving = None,
    }
    session.dialogs.browser = None;
}

fn show_question(context: &egui::Context, session: &mut Session) {
    let Some(question) = &session.dialogs.question else { return };
    let name = session.document.stem();
    let (text, answers, after_saving) = match question {
        Question::SaveBefore(next) => (
            format!("Save the changes to {name}?"),
            [("Save", Command::Save), ("Don't save", Command::Discarding(Box::new(next.clone())))],
            Some(next.clone()),
        ),
        Question::Overwrite => (
            format!("{name} has changed on disk. Replace it with what is here?"),
            [
                ("Save as…", Command::SaveAs),
                ("Replace", Command::SaveTo(session.document.file().unwrap_or("".as_ref()).into())),
            ],
            session.dialogs.after_saving.clone(),
        ),
    };
    let modal = egui::Modal::new("question".into()).show(context, |ui| {
        ui.heading(text);
        ui.add_space(10.0);
        ui.horizontal(|ui| {
            let mut chosen = None;
            for (label, command) in answers {
                if ui.button(label).marked(label).clicked() {
                    chosen = Some(command);
                }
            }
            if ui.button("Cancel").marked("Cancel").clicked() {
                ui.close();
            }
            chosen
        })
        .inner
    });
    if modal.inner.is_some() || modal.should_close() {
        let saves = matches!(modal.inner, Some(Command::Save | Command::SaveAs | Command::SaveTo(_)));
        (session.dialogs.question, session.dialogs.after_saving) = (None, after_saving.filter(|_| saves));
        session.queue.extend(modal.inner);
    }
}
