//! Opening, saving and closing the document, and following its file on disk.

use std::{path::PathBuf, time::Duration};

use bevy::{prelude::*, time::common_conditions::on_real_timer, window::PrimaryWindow};

use super::{
    EditorSystems,
    commands::Command,
    dialogs::{BrowserMode, Dialogs},
    document::Document,
    inspector::Inspector,
    live::LiveScene,
    playlist,
    prompts::Prompt,
    recovery::Recovery,
    status::Status,
    tools::Tool,
    transport::Transport,
};
use crate::scene::{Origin, Programme, Source, presets::Preset};

/// An empty floor, with a camera that holds still while things are added.
const NEW: &str = r#"Scene(
    version: 1,
    piece: (seconds: 10),
    camera: (azimuth_deg: -20, target: (0, 0.7, 0), distance: 5),
    objects: {
        "ground": Ground,
    },
)
"#;

const POLL_INTERVAL: Duration = Duration::from_millis(300);

pub fn plugin(app: &mut App) {
    app.add_systems(
        Update,
        (
            watch.run_if(on_real_timer(POLL_INTERVAL)).in_set(EditorSystems::Disk),
            update_title.in_set(EditorSystems::Report),
        ),
    );
}

/// What follows the closing of the document.
#[derive(Clone, Debug, PartialEq)]
pub enum AfterClose {
    New,
    OpenFile(PathBuf),
    OpenPreset(&'static Preset),
    Quit,
}

/// Closes the document, or asks first if it has unsaved changes.
pub fn close(In(next): In<AfterClose>, mut live: LiveScene, mut dialogs: ResMut<Dialogs>, mut commands: Commands) {
    if let AfterClose::OpenFile(file) = &next
        && Programme::is_named_by(file)
    {
        return commands.run_system_cached_with(playlist::open, file.clone());
    }
    if !live.end_performance() {
        return;
    }
    if live.document.has_changes() {
        dialogs.prompt = Some(Prompt::SaveBefore(next));
    } else {
        commands.run_system_cached_with(discard, next);
    }
}

/// Closes the document, whether or not it is saved. If the next scene cannot be read, the document stays open.
pub fn discard(
    In(next): In<AfterClose>,
    mut recovery: ResMut<Recovery>,
    mut status: ResMut<Status>,
    mut commands: Commands,
) {
    let source = match next {
        AfterClose::New => {
            commands.write_message(Command::UseTool(Tool::Move));
            Source::from_text(Origin::Preset("untitled"), NEW.into())
        }
        AfterClose::OpenFile(path) => Source::open(&path),
        AfterClose::OpenPreset(preset) => Source::of_preset(preset),
        AfterClose::Quit => {
            recovery.close();
            commands.write_message(AppExit::Success);
            return;
        }
    };
    match source {
        Ok(source) => commands.run_system_cached_with(open, Document::new(source.clone(), source.scene)),
        Err(refusal) => status.error = Some(refusal.0),
    }
}

/// Replaces the document, and plays it from its own view.
pub fn open(
    In(document): In<Document>,
    mut live: LiveScene,
    mut inspector: ResMut<Inspector>,
    mut transport: ResMut<Transport>,
) {
    *inspector = Inspector::of_first_object(document.scene());
    *live.document = document;
    live.status.error = None;
    live.status.warnings = None;
    live.exhibit.free_camera = None;
    transport.paused = false;
    live.restart();
}

pub fn save(mut live: LiveScene, mut dialogs: ResMut<Dialogs>, mut commands: Commands) {
    if !live.end_performance() {
        return;
    }
    match live.document.file() {
        Some(_) if live.document.has_changed_on_disk() => dialogs.prompt = Some(Prompt::Overwrite),
        Some(path) => commands.run_system_cached_with(save_to, path.to_owned()),
        None => dialogs.browse(BrowserMode::Save, &live.document),
    }
}

pub fn save_as(mut live: LiveScene, mut dialogs: ResMut<Dialogs>) {
    if live.end_performance() {
        dialogs.browse(BrowserMode::Save, &live.document);
    }
}

pub fn save_to(
    In(path): In<PathBuf>,
    mut document: ResMut<Document>,
    mut recovery: ResMut<Recovery>,
    mut dialogs: ResMut<Dialogs>,
    mut status: ResMut<Status>,
    mut requests: MessageWriter<Command>,
) {
    let next = dialogs.after_saving.take();
    if let Err(failure) = document.save_to(&path) {
        status.error = Some(failure.to_string());
        return;
    }
    recovery.clear();
    status.error = None;
    status.notify(format!("Saved {}", path.display()));
    if let Some(next) = next {
        requests.write(Command::Close(next));
    }
}

/// Reloads a file that has changed, or asks first if the document has unsaved changes.
pub fn watch(mut document: ResMut<Document>, mut dialogs: ResMut<Dialogs>, mut commands: Commands) {
    // Any other dialog is answered first. A reload prompt is replaced, since the file has changed again.
    if dialogs.is_open() && !matches!(dialogs.prompt, Some(Prompt::Reload { .. })) {
        return;
    }
    let Some(source) = document.poll_file() else { return };
    if document.has_changes() {
        dialogs.prompt = Some(Prompt::Reload {
            can_merge: document.merged_with(&source).is_some(),
            source: Box::new(source),
        });
    } else {
        commands.run_system_cached_with(reload, (source, false));
    }
}

pub fn reload(
    In((source, keeps_changes)): In<(Source, bool)>,
    mut document: ResMut<Document>,
    mut inspector: ResMut<Inspector>,
    mut status: ResMut<Status>,
) {
    document.reload(source, keeps_changes);
    inspector.discard_draft();
    status.notify("Reloaded from disk");
}

fn update_title(document: Res<Document>, mut window: Single<&mut Window, With<PrimaryWindow>>) {
    let star = if document.has_changes() { "*" } else { "" };
    let title = format!("{}{star} - Kinetarium", document.stem());
    if window.title != title {
        window.title = title;
    }
}
