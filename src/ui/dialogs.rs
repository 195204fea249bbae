//! What opens over the panels: the file browser, a question, and the list of keys.

use bevy_egui::egui;
use egui_file_dialog::{DialogState, FileDialog};

use super::{
    Session,
    commands::Command,
    document::Document,
    inspector,
    keys::KEYS,
    prompts::{self, Prompt},
};
use crate::{files, scene::Path, view::Exhibit};

#[derive(Default)]
pub struct Dialogs {
    browser: Option<(BrowserMode, FileDialog)>,
    pub prompt: Option<Prompt>,
    /// What the user was doing when asked to save first.
    pub after_saving: Option<Command>,
    pub shows_keys: bool,
}

/// What the file browser is open for.
#[derive(PartialEq)]
pub enum BrowserMode {
    Open,
    Save,
    /// To name a file in this field.
    Pick(Path),
}

impl Dialogs {
    pub fn asking(prompt: Option<Prompt>) -> Self {
        Self {
            prompt,
            ..Self::default()
        }
    }

    pub fn is_open(&self) -> bool {
        self.browser.is_some() || self.prompt.is_some()
    }

    pub fn browse(&mut self, mode: BrowserMode, document: &Document) {
        let suggestion = document.sibling("ron");
        let mut browser = FileDialog::new()
            .anchor(egui::Align2::CENTER_CENTER, egui::Vec2::ZERO)
            .initial_directory(suggestion.parent().unwrap_or(&suggestion).into())
            .default_file_name(&suggestion.file_name().unwrap_or_default().to_string_lossy())
            .add_save_extension("Scenes", "ron")
            .default_save_extension("Scenes");
        if !matches!(mode, BrowserMode::Pick(_)) {
            let scenes = egui_file_dialog::Filter::new(|path: &std::path::Path| files::extension(path) == "ron");
            browser = browser.add_file_filter("Scenes", scenes).default_file_filter("Scenes");
        }
        if mode == BrowserMode::Save {
            browser.save_file()
        } else {
            browser.pick_file()
        }
        self.browser = Some((mode, browser));
    }
}

pub fn show(context: &egui::Context, session: &mut Session, exhibit: &mut Exhibit) {
    show_browser(context, session);
    prompts::show(context, session, exhibit);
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
            egui::Grid::new("keys")
                .striped(true)
                .spacing([28.0, 5.0])
                .show(ui, |ui| {
                    for (what, how) in pointer.chain(keys) {
                        ui.label(what.trim_end_matches('…'));
                        ui.strong(how);
                        ui.end_row();
                    }
                });
        });
}

fn show_browser(context: &egui::Context, session: &mut Session) {
    let Some((mode, mut browser)) = session.dialogs.browser.take() else {
        return;
    };
    browser.update(context);
    match (browser.state().clone(), mode) {
        (DialogState::Open, mode) => session.dialogs.browser = Some((mode, browser)),
        (DialogState::Picked(file), BrowserMode::Open) => session.queue.push(Command::OpenFile(file)),
        (DialogState::Picked(file), BrowserMode::Save) => session.queue.push(Command::SaveTo(file)),
        (DialogState::Picked(file), BrowserMode::Pick(field)) => {
            inspector::offer_file(context, field, session.document.scene().library.name_of(&file));
        }
        _ => session.dialogs.after_saving = None,
    }
}
