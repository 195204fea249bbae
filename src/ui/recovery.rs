//! Unsaved work, kept on disk so that it outlives a crash.
//!
//! Each window has a folder of its own, and holds a lock in it. A folder whose lock is free was left behind.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    thread::{self, JoinHandle},
    time::{Duration, SystemTime},
};

use bevy::{prelude::*, time::common_conditions::on_real_timer};
use serde_json::{Value, json};

use super::{
    EditorSystems, dialogs::Dialogs, document::Document, performance::Performance, prompts::Prompt, scene_file,
    status::Status,
};
use crate::{
    files,
    scene::{self, Origin, Refusal, Scene, Source, presets},
    view::Exhibit,
};

const LOCK: &str = "lock";
const WORK: &str = "unsaved.json";
pub const BACKUP_INTERVAL: Duration = Duration::from_secs(2);

pub fn plugin(app: &mut App) {
    app.insert_resource(Recovery::new(
        files::state_folder().map(|folder| folder.join("recovery")),
    ))
    .add_systems(Startup, offer_backup)
    .add_systems(
        Update,
        back_up
            .run_if(on_real_timer(BACKUP_INTERVAL))
            .after(scene_file::watch)
            .in_set(EditorSystems::Disk),
    );
}

fn offer_backup(recovery: Res<Recovery>, mut dialogs: ResMut<Dialogs>) {
    dialogs.prompt = recovery.find_backup().map(Prompt::Restore);
}

/// Keeps a copy of what is unsaved, with a performance as far as it has come.
fn back_up(
    mut recovery: ResMut<Recovery>,
    document: Res<Document>,
    performance: Res<Performance>,
    exhibit: Res<Exhibit>,
    mut status: ResMut<Status>,
) {
    let performed = performance.so_far(&exhibit);
    let unsaved = document.has_changes().then(|| document.scene());
    let Some(scene) = performed.as_ref().or(unsaved) else {
        recovery.clear();
        return;
    };
    if let Err(error) = recovery.save(document.saved(), scene) {
        status.error = Some(error);
    }
}

/// A window's folder, with its lock held.
struct LockedFolder {
    path: PathBuf,
    lock: File,
}

impl LockedFolder {
    fn create(home: &Path) -> io::Result<Self> {
        fs::create_dir_all(home)?;
        Self::open(tempfile::Builder::new().prefix("window-").tempdir_in(home)?.keep())
    }

    fn open(path: PathBuf) -> io::Result<Self> {
        let lock = File::options().create(true).append(true).open(path.join(LOCK))?;
        lock.try_lock()?;
        Ok(Self { path, lock })
    }

    fn remove(self) {
        // The work goes first, so that no other window offers it. What cannot be removed is offered again.
        let _ = fs::remove_file(self.path.join(WORK));
        drop(self.lock);
        let _ = fs::remove_dir_all(self.path);
    }
}

/// This window's copy of its unsaved work.
#[derive(Resource, Default)]
pub struct Recovery {
    home: Option<PathBuf>,
    folder: Option<LockedFolder>,
    /// The scene in the copy, and the text that it is a change to.
    written: Option<(Scene, String)>,
    /// A long performance takes a while to write, so that is done on another thread.
    writer: Option<JoinHandle<Result<(), String>>>,
    has_failed: bool,
}

impl Recovery {
    pub fn new(home: Option<PathBuf>) -> Self {
        Self {
            home,
            ..Self::default()
        }
    }

    /// Makes the copy hold `scene`, a change to `saved`. Only the first of a run of failures is returned.
    pub fn save(&mut self, saved: &Source, scene: &Scene) -> Result<(), String> {
        if self.writer.as_ref().is_some_and(|writer| !writer.is_finished()) {
            return Ok(());
        }
        let outcome = self.wait().and_then(|()| self.start_write(saved, scene));
        match outcome {
            Err(cause) if !std::mem::replace(&mut self.has_failed, true) => {
                Err(format!("Unsaved work would not survive a crash: {cause}"))
            }
            _ => Ok(()),
        }
    }

    fn start_write(&mut self, saved: &Source, scene: &Scene) -> Result<(), String> {
        if self
            .written
            .as_ref()
            .is_some_and(|(written, text)| written == scene && *text == saved.text)
        {
            return Ok(());
        }
        let home = self.home.as_deref().ok_or("there is no home folder")?;
        let folder = self.folder.take().map_or_else(|| LockedFolder::create(home), Ok);
        let folder = folder.map_err(|error| format!("cannot write in {}: {error}", home.display()))?;
        let path = self.folder.insert(folder).path.join(WORK);
        let origin = saved.origin.clone();
        let text = saved.text.clone();
        let scene = scene.clone();
        self.written = Some((scene.clone(), text.clone()));
        self.writer = Some(thread::spawn(move || {
            let (kind, name) = match origin {
                Origin::Preset(name) => ("preset", name.into()),
                Origin::File(file) => ("file", std::path::absolute(&file).unwrap_or(file).display().to_string()),
            };
            // A preset's file names start at the working folder, which may be another next time.
            let scene = if kind == "preset" { scene.moved_to(&path) } else { scene };
            let work = json!({ kind: name, "unsaved": scene::patched(&text, &scene), "saved": text });
            files::write_whole(&path, work.to_string().as_bytes()).map_err(|failure| failure.to_string())
        }));
        Ok(())
    }

    /// Waits until the copy is on disk.
    pub fn wait(&mut self) -> Result<(), String> {
        let Some(writer) = self.writer.take() else {
            return Ok(());
        };
        let outcome = writer.join().unwrap_or_else(|_| Err("it could not be written".into()));
        self.has_failed &= outcome.is_err();
        self.written.take_if(|_| outcome.is_err());
        outcome
    }

    /// Removes the copy, now that the work is saved or given up.
    pub fn clear(&mut self) {
        let _ = self.wait();
        self.written = None;
        if let Some(folder) = self.folder.take() {
            folder.remove();
        }
    }

    /// Removes the copy and makes no more, since the user is closing the window.
    pub fn close(&mut self) {
        self.clear();
        self.home = None;
        self.has_failed = true;
    }

    /// Makes a restored backup this window's own copy.
    pub fn adopt(&mut self, backup: Backup) {
        self.clear();
        self.folder = Some(backup.folder);
    }

    /// The newest backup whose window has ended.
    pub fn find_backup(&self) -> Option<Backup> {
        let entries = fs::read_dir(self.home.as_ref()?).ok()?.flatten();
        let with_work = entries.filter_map(|entry| {
            let saved_at = fs::metadata(entry.path().join(WORK))
                .and_then(|work| work.modified())
                .ok()?;
            Some((saved_at, entry.path()))
        });
        let mut folders: Vec<(SystemTime, PathBuf)> = with_work.collect();
        folders.sort();
        folders.into_iter().rev().find_map(|(saved_at, path)| {
            let folder = LockedFolder::open(path).ok()?;
            let work = serde_json::from_slice(&fs::read(folder.path.join(WORK)).ok()?).ok()?;
            Some(Backup { folder, work, saved_at })
        })
    }
}

/// Unsaved work of a window that has ended. This holds its lock, so no other window offers it. Dropping this leaves
/// the work on disk for the next start.
pub struct Backup {
    folder: LockedFolder,
    work: Value,
    pub saved_at: SystemTime,
}

impl Backup {
    pub fn origin(&self) -> Origin {
        match self.work["file"].as_str() {
            Some(file) => Origin::File(file.into()),
            None => Origin::Preset(
                self.work["preset"]
                    .as_str()
                    .and_then(presets::find)
                    .map_or("scene", |own| own.name),
            ),
        }
    }

    /// The document as it was saved, with the unsaved work as one step to undo.
    pub fn restore(&self) -> Result<Document, Refusal> {
        let text = |key: &str| self.work[key].as_str().unwrap_or_default().to_owned();
        let unsaved = Source::from_text(self.origin(), text("unsaved"))?.scene;
        Ok(Document::restored(
            Source::unvalidated(self.origin(), text("saved"))?,
            unsaved,
        ))
    }

    pub fn discard(self) {
        self.folder.remove();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_is_offered_once_its_window_is_gone_and_until_it_is_settled() {
        let home = tempfile::tempdir().unwrap();
        let window = || Recovery::new(Some(home.path().into()));
        let saved = Source::from_text(
            Origin::File(home.path().join("摆.ron")),
            "// mine\n(title: \"a\")".into(),
        )
        .unwrap();
        let unsaved = Scene {
            tick_rate: 90,
            ..saved.scene.clone()
        };

        let mut crashing = window();
        crashing.save(&saved, &unsaved).and_then(|()| crashing.wait()).unwrap();
        assert!(window().find_backup().is_none());
        drop(crashing);

        let mut next = window();
        let backup = next.find_backup().unwrap();
        assert!(window().find_backup().is_none());
        let mut document = backup.restore().unwrap();
        assert!(document.has_changes() && *document.scene() == unsaved && *document.origin() == saved.origin);
        document.undo();
        assert!(!document.has_changes());

        next.adopt(backup);
        next.clear();
        assert_eq!(fs::read_dir(home.path()).unwrap().count(), 0);
    }

    #[test]
    fn restored_work_keeps_its_comments_though_the_saved_scene_names_a_lost_file() {
        let home = tempfile::tempdir().unwrap();
        let path = home.path().join("a.ron");
        let text = "// mine\n(music: (path: \"lost.wav\"))";
        fs::write(&path, text).unwrap();
        let saved = Source::unvalidated(Origin::File(path.clone()), text.into()).unwrap();
        let mut crashing = Recovery::new(Some(home.path().into()));
        crashing
            .save(&saved, &Scene::default())
            .and_then(|()| crashing.wait())
            .unwrap();
        drop(crashing);

        let mut document = Recovery::new(Some(home.path().into()))
            .find_backup()
            .unwrap()
            .restore()
            .unwrap();
        assert!(document.has_changes() && !document.has_changed_on_disk() && !document.can_undo());
        document.save_to(&path).unwrap();
        assert_eq!(fs::read_to_string(path).unwrap(), "// mine\n(music: None)");
    }

    #[test]
    fn a_copy_that_cannot_be_written_is_reported_once() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut recovery = Recovery::new(Some(file.path().into()));
        let saved = Source::open("harvard".as_ref()).unwrap();
        assert!(
            recovery
                .save(&saved, &saved.scene)
                .unwrap_err()
                .contains("would not survive")
        );
        assert!(recovery.save(&saved, &saved.scene).is_ok());
    }
}
