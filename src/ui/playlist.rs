//! The Playlist window. A playlist has a file from the start, and each change is saved there at once.

use std::{
    io::{Read, Seek},
    path::PathBuf,
    process::{self, Child, Stdio},
};

use bevy::prelude::*;
use bevy_egui::egui;

use super::{
    commands::Command,
    document::Document,
    dropdown,
    inspector::{Form, Offers},
    panels::RootUi,
    probe::Marked,
    status::Status,
    theme,
};
use crate::{
    failure::Failure,
    files,
    scene::{
        self, Encoding, FileName, Library, Origin, Path, Programme, Setting, file_name_in,
        playlist::{Entry, Playlist},
        presets,
        schema::Slot,
    },
    view::{Exhibit, Viewpoint},
};

/// The paths of a playlist's fields start with this, which no scene has.
const ROOT: &str = "playlist";

pub fn plugin(app: &mut App) {
    app.init_resource::<PlaylistEditor>();
}

#[derive(Resource, Default)]
pub struct PlaylistEditor(Option<Opened>);

struct Opened {
    file: PathBuf,
    /// The file's text, and what that says.
    saved: (String, Playlist),
    playlist: Playlist,
    /// What `check` would say of it.
    faults: Vec<String>,
    /// A show in a window, with its log.
    trial: Option<(Child, std::fs::File)>,
}

impl PlaylistEditor {
    /// Where the file names in this field start, if it is the playlist's.
    pub fn library_for(&self, field: &Path) -> Option<Library> {
        self.0.as_ref().filter(|_| field.is_under(ROOT)).map(Opened::library)
    }
}

pub fn open(In(file): In<PathBuf>, mut editor: ResMut<PlaylistEditor>, mut status: ResMut<Status>) {
    match Opened::read(file) {
        Ok(opened) => editor.0 = Some(opened),
        Err(failure) => status.error = Some(failure.to_string()),
    }
}

/// Begins a playlist with the scene that is open.
pub fn create(In(file): In<PathBuf>, document: Res<Document>, mut status: ResMut<Status>, mut commands: Commands) {
    let library = Library::in_folder(file.parent().unwrap_or(&file));
    let playlist = Playlist {
        entries: Vec::from_iter(entry_of(&document, &library)),
        ..default()
    };
    match files::write_whole(&file, scene::patched("", &playlist).as_bytes()) {
        Ok(()) => commands.run_system_cached_with(open, file),
        Err(failure) => status.error = Some(failure.to_string()),
    }
}

/// `None` for a new scene that has no file yet.
fn entry_of(document: &Document, library: &Library) -> Option<Entry> {
    let name = match document.origin() {
        Origin::Preset(name) => presets::find(name)?.name.into(),
        Origin::File(file) => file_name_in(library, &std::fs::canonicalize(file).ok()?),
    };
    let plain = Entry::default();
    Some(Entry {
        scene: FileName(name),
        seconds: document.scene().piece.seconds.unwrap_or(plain.seconds),
        ..plain
    })
}

impl Opened {
    fn read(file: PathBuf) -> Result<Self, Failure> {
        let text = scene::read_text(&file)?;
        let playlist = Playlist::from_text(&file.display().to_string(), &text)?;
        let mut opened = Self {
            file,
            saved: (text, playlist.clone()),
            playlist,
            faults: Vec::new(),
            trial: None,
        };
        opened.check();
        Ok(opened)
    }

    fn library(&self) -> Library {
        Library::in_folder(self.file.parent().unwrap_or(&self.file))
    }

    fn check(&mut self) {
        self.faults = match Programme::open(&self.file) {
            Ok(programme) => (0..self.playlist.entries.len())
                .filter_map(|index| Some(programme.load(index).err()?.0))
                .take(3)
                .collect(),
            Err(refusal) => vec![refusal.0],
        };
    }

    /// A file that has changed on disk is taken in, and not written over.
    fn save(&mut self) -> Result<(), Failure> {
        if self.file.exists() && scene::read_text(&self.file)? != self.saved.0 {
            *self = Self::read(self.file.clone())?;
            return Err(Failure::Input(
                "The playlist had changed on disk, and is read again. Make your change once more.".into(),
            ));
        }
        let text = scene::patched(&self.saved.0, &self.playlist);
        files::write_whole(
            &self.file,
            &scene::encode(Encoding::of_file(&self.file), &self.file.display().to_string(), &text)?,
        )?;
        self.saved = (text, self.playlist.clone());
        self.check();
        Ok(())
    }

    fn start_trial(&mut self) -> std::io::Result<()> {
        let log = tempfile::tempfile()?;
        let mut command = process::Command::new(std::env::current_exe()?);
        // A player with no supervisor, which ends when its input is closed.
        command
            .args(["show", "--player=0", "--window=960x540", "--"])
            .arg(&self.file);
        self.trial = Some((
            command
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(log.try_clone()?)
                .spawn()?,
            log,
        ));
        Ok(())
    }

    /// Returns what it logged.
    fn end_trial(&mut self) -> Option<String> {
        let (mut show, mut log) = self.trial.take()?;
        let mut text = String::new();
        show.wait()
            .and_then(|_| log.rewind())
            .and_then(|()| log.read_to_string(&mut text))
            .ok()?;
        text.lines().last().map(String::from)
    }

    fn buttons(&mut self, ui: &mut egui::Ui, document: &Document, status: &mut Status) {
        let has_ended = self
            .trial
            .as_mut()
            .is_some_and(|(show, _)| show.try_wait().is_ok_and(|ended| ended.is_some()));
        let label = if self.trial.is_some() { "Stop" } else { "Try it" };
        let try_it = ui.add_enabled(
            self.trial.is_some() || !self.playlist.entries.is_empty(),
            egui::Button::new(label),
        );
        if try_it
            .on_hover_text("Plays it in a window of its own")
            .marked(label)
            .clicked()
            || has_ended
        {
            match self.trial {
                Some(_) => self.end_trial().into_iter().for_each(|line| status.notify(line)),
                None => {
                    status.error = self
                        .start_trial()
                        .err()
                        .map(|error| format!("cannot start the show: {error}"))
                }
            }
        }
        let entry = entry_of(document, &self.library());
        let add = ui
            .add_enabled(entry.is_some(), egui::Button::new("Add this scene"))
            .on_disabled_hover_text("Save it first");
        if add
            .on_hover_text("As it was last saved")
            .marked("Add this scene")
            .clicked()
        {
            self.playlist.entries.extend(entry);
        }
        if let Some(name) = dropdown::show(ui, "Add a preset", "Add a preset", || dropdown::plain(presets::names())) {
            self.playlist.entries.push(Entry {
                scene: FileName(name),
                ..default()
            });
        }
    }

    /// The entries by name, with buttons that change their order.
    fn order(&mut self, ui: &mut egui::Ui) {
        let entries = &mut self.playlist.entries;
        for index in 0..entries.len().min(200) {
            ui.horizontal(|ui| {
                if ui
                    .add_enabled(index > 0, egui::Button::new("⏶").small())
                    .on_hover_text("Play it earlier")
                    .clicked()
                {
                    entries.swap(index, index - 1);
                }
                ui.label(format!(
                    "{index}  {}, {} s",
                    entries[index].scene.0, entries[index].seconds
                ));
            });
        }
    }
}

impl Drop for Opened {
    fn drop(&mut self) {
        self.end_trial();
    }
}

pub fn show(
    root: Res<RootUi>,
    mut editor: ResMut<PlaylistEditor>,
    document: Res<Document>,
    (exhibit, viewpoint): (Res<Exhibit>, Res<Viewpoint>),
    mut offers: ResMut<Offers>,
    mut status: ResMut<Status>,
    mut requests: MessageWriter<Command>,
) {
    let Some(opened) = &mut editor.0 else { return };
    let mut is_open = true;
    let context = root.ctx();
    let title = format!("Playlist: {}", opened.file.file_name().unwrap_or_default().display());
    let window = egui::Window::new(title)
        .id(ROOT.into())
        .open(&mut is_open)
        .default_pos([200.0, 60.0]);
    window
        .default_size([430.0, 0.7 * context.content_rect().height()])
        .show(context, |ui| {
            ui.horizontal(|ui| opened.buttons(ui, &document, &mut status));
            for fault in &opened.faults {
                ui.colored_label(theme::WARNING, fault);
            }
            egui::ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
                opened.order(ui);
                ui.separator();
                let mut form = Form {
                    scene: document.scene(),
                    exhibit: &exhibit,
                    viewpoint: &viewpoint,
                    offers: &mut offers,
                    search: String::new(),
                    drivers: default(),
                    requests: Vec::new(),
                };
                let mut value = opened.playlist.to_value();
                form.contents(ui, &mut value, Slot::of::<Playlist>(), &Path::default().then(ROOT));
                requests.write_batch(form.requests);
                match Playlist::from_value(&value) {
                    Ok(playlist) => opened.playlist = playlist,
                    Err(mismatch) => status.error = Some(mismatch.to_string()),
                }
            });
        });
    let is_settled = !is_open || !context.input(|input| input.pointer.any_down());
    if opened.playlist != opened.saved.1
        && is_settled
        && let Err(failure) = opened.save()
    {
        status.error = Some(failure.to_string());
        // It is tried again at the next change.
        opened.saved.1 = opened.playlist.clone();
    }
    editor.0.take_if(|_| !is_open);
}
