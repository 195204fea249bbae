//! What opens over the panels: the file browser, a prompt, and the list of keys.

use bevy::prelude::*;
use bevy_egui::egui;
use egui_file_dialog::{DialogState, FileDialog};

use super::{
    commands::Command, document::Document, inspector::Offers, keys::KEYS, panels::RootUi, playlist::PlaylistEditor,
    prompts::Prompt, scene_file::AfterClose,
};
use crate::{
    files,
    scene::{Path, Value, file_name_in},
};

pub fn plugin(app: &mut App) {
    app.init_resource::<Dialogs>();
}

#[derive(Resource, Default)]
pub struct Dialogs {
    browser: Option<(BrowserMode, FileDialog)>,
    pub prompt: Option<Prompt>,
    /// What the user was doing when asked to save first.
    pub after_saving: Option<AfterClose>,
    shows_keys: bool,
}

/// What the file browser is open for.
#[derive(Clone, Debug, PartialEq)]
pub enum BrowserMode {
    Open,
    Save,
    SavePlaylist,
    /// To make a file a part of the scene.
    Add,
    /// To name a file in this field.
    Pick(Path),
}

impl Dialogs {
    pub fn is_open(&self) -> bool {
        self.browser.is_some() || self.prompt.is_some()
    }

    pub fn browse(&mut self, mode: BrowserMode, document: &Document) {
        let suggestion = match mode {
            BrowserMode::SavePlaylist => document.sibling("ron").with_file_name("playlist.ron"),
            _ => document.sibling("ron"),
        };
        let mut browser = FileDialog::new()
            .anchor(egui::Align2::CENTER_CENTER, egui::Vec2::ZERO)
            .initial_directory(suggestion.parent().unwrap_or(&suggestion).into())
            .default_file_name(&suggestion.file_name().unwrap_or_default().to_string_lossy())
            .add_save_extension("Scenes", "ron")
            .default_save_extension("Scenes");
        if !matches!(mode, BrowserMode::Pick(_) | BrowserMode::Add) {
            let scenes = egui_file_dialog::Filter::new(|path: &std::path::Path| files::extension(path) == "ron");
            browser = browser.add_file_filter("Scenes", scenes).default_file_filter("Scenes");
        }
        if matches!(mode, BrowserMode::Save | BrowserMode::SavePlaylist) {
            browser.save_file()
        } else {
            browser.pick_file()
        }
        self.browser = Some((mode, browser));
    }
}

pub fn browse(In(mode): In<BrowserMode>, mut dialogs: ResMut<Dialogs>, document: Res<Document>) {
    dialogs.browse(mode, &document);
}

pub fn toggle_key_list(mut dialogs: ResMut<Dialogs>) {
    dialogs.shows_keys = !dialogs.shows_keys;
}

pub fn show_key_list(root: Res<RootUi>, mut dialogs: ResMut<Dialogs>) {
    let context = root.ctx();
    dialogs.shows_keys &= !context.input(|input| input.key_pressed(egui::Key::Escape));
    egui::Window::new("Keys")
        .open(&mut dialogs.shows_keys)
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
            let all: Vec<(&str, String)> = pointer.chain(keys).collect();
            let grid = |ui: &mut egui::Ui| {
                for row in 0..all.len().div_ceil(2) {
                    for (what, how) in all.iter().skip(row).step_by(all.len().div_ceil(2)) {
                        ui.label(what.trim_end_matches('…'));
                        ui.strong(how);
                    }
                    ui.end_row();
                }
            };
            let room = context.content_rect().size() - egui::vec2(40.0, 80.0);
            let area = egui::ScrollArea::both()
                .min_scrolled_width(room.x)
                .max_width(room.x)
                .min_scrolled_height(room.y)
                .max_height(room.y)
                .auto_shrink(true);
            let list = area.show(ui, |ui| {
                egui::Grid::new("keys")
                    .striped(true)
                    .spacing([18.0, 3.0])
                    .show(ui, grid)
            });
            super::probe::mark(context, "keys", list.inner_rect);
        });
}

pub fn show_browser(
    root: Res<RootUi>,
    mut dialogs: ResMut<Dialogs>,
    document: Res<Document>,
    playlist: Res<PlaylistEditor>,
    mut offers: ResMut<Offers>,
    mut requests: MessageWriter<Command>,
) {
    let context = root.ctx();
    let Some((mode, mut browser)) = dialogs.browser.take() else {
        return;
    };
    browser.update(context);
    match (browser.state().clone(), mode) {
        (DialogState::Open, mode) => dialogs.browser = Some((mode, browser)),
        (DialogState::Picked(file), BrowserMode::Open) => {
            requests.write(Command::Close(AfterClose::OpenFile(file)));
        }
        (DialogState::Picked(file), BrowserMode::Save) => {
            requests.write(Command::SaveTo(file));
        }
        (DialogState::Picked(file), BrowserMode::Pick(field)) => {
            let library = playlist.library_for(&field).unwrap_or(document.scene().library.clone());
            offers.0.insert(field, Value::Text(file_name_in(&library, &file)));
        }
        (DialogState::Picked(file), BrowserMode::Add) => {
            requests.write(Command::AddFile(file));
        }
        (DialogState::Picked(file), BrowserMode::SavePlaylist) => {
            requests.write(Command::SavePlaylistAs(file));
        }
        _ => dialogs.after_saving = None,
    }
}
