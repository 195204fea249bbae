//! Everything that the window remembers, and how the running scene follows the document.

use std::time::{Duration, Instant};

use bevy::{prelude::*, window::PrimaryWindow};

use super::{
    commands::Command, dialogs::Dialogs, document::Document, inspector::Inspector, instruments::Instruments,
    prompts::Prompt, recorder::Recorder, recovery::Recovery, tools::Tools, transport::Transport,
};
use crate::{
    scene::{self, Finding, Path, Scene},
    sim::{
        self,
        history::{self, History},
    },
    view::Exhibit,
};

/// How often the scene's file is looked at.
const DISK_INTERVAL: Duration = Duration::from_millis(300);
/// How often unsaved work is copied to disk.
const RECOVERY_INTERVAL: Duration = Duration::from_secs(2);
/// How long good news stays in view. Bad news stays until it is dismissed.
const NOTE_TIME: Duration = Duration::from_secs(6);

#[derive(Resource)]
pub struct Session {
    pub document: Document,
    /// What the user has asked for since the last frame.
    pub queue: Vec<Command>,
    pub transport: Transport,
    pub inspector: Inspector,
    pub dialogs: Dialogs,
    pub recorder: Recorder,
    pub recovery: Recovery,
    pub tools: Tools,
    pub instruments: Instruments,
    /// The scene as it was when a performance began.
    pub performing: Option<Scene>,
    pub shows_panels: bool,
    /// Whether a text field has the keyboard.
    pub is_typing: bool,
    pub error: Option<String>,
    note: Option<(String, Instant)>,
    /// `None` from an edit until the pointer rests, since they take a while to find.
    pub warnings: Option<Vec<Finding>>,
    /// The document as the running scene knows it.
    running: Scene,
    looked_at_disk: Instant,
    kept_work: Instant,
}

impl Session {
    pub fn new(document: Document, recovery: Recovery) -> Self {
        Self {
            running: document.scene().clone(),
            inspector: Inspector::new(first_object(document.scene())),
            document,
            queue: Vec::new(),
            transport: Transport::default(),
            dialogs: Dialogs::asking(recovery.find_backup().map(Prompt::Restore)),
            recovery,
            recorder: Recorder::default(),
            tools: Tools::default(),
            instruments: Instruments::default(),
            performing: None,
            shows_panels: true,
            is_typing: false,
            error: None,
            note: None,
            warnings: None,
            looked_at_disk: Instant::now(),
            kept_work: Instant::now(),
        }
    }

    pub fn open(&mut self, document: Document, exhibit: &mut Exhibit) {
        self.inspector = Inspector::new(first_object(document.scene()));
        self.document = document;
        self.error = None;
        self.warnings = None;
        self.transport.paused = false;
        exhibit.free_camera = None;
        self.restart(exhibit);
    }

    pub fn restart(&mut self, exhibit: &mut Exhibit) {
        self.running = self.document.scene().clone();
        self.performing = None;
        exhibit.free_camera = std::mem::replace(exhibit, rewindable(self.running.clone())).free_camera;
    }

    /// Changes the document in one step, or shows why not.
    pub fn change(&mut self, change: impl FnOnce(&mut Scene)) {
        let mut scene = self.document.scene().clone();
        change(&mut scene);
        self.document.end_gesture();
        self.error = self.document.change(scene).err().map(|refusal| refusal.0);
        self.document.end_gesture();
    }

    /// Tells the user how something went.
    pub fn report(&mut self, outcome: Result<String, impl ToString>) {
        match outcome {
            Ok(note) => self.note = Some((note, Instant::now())),
            Err(error) => self.error = Some(error.to_string()),
        }
    }

    pub fn note(&self) -> Option<&str> {
        self.note
            .as_ref()
            .filter(|(_, since)| since.elapsed() < NOTE_TIME)
            .map(|(note, _)| note.as_str())
    }

    /// Called while no drag or typing is going on.
    pub fn rest(&mut self) {
        self.document.end_gesture();
        self.warnings
            .get_or_insert_with(|| sim::warnings(self.document.scene()));
    }

    pub fn reload(&mut self, source: scene::Source, keeps_changes: bool) {
        self.document.reload(source, keeps_changes);
        self.inspector.discard_draft();
        self.report(Ok::<_, String>("Reloaded from disk".into()));
    }

    /// Takes in a file that has changed, or asks first where there are unsaved changes.
    fn follow_disk(&mut self) {
        // A newer change takes the place of the one that is being asked about. Other questions come first.
        if self.dialogs.is_open() && !matches!(self.dialogs.prompt, Some(Prompt::Reload { .. })) {
            return;
        }
        match self.document.poll_file() {
            Some(source) if self.document.has_changes() => {
                let can_merge = self.document.merged_with(&source).is_some();
                self.dialogs.prompt = Some(Prompt::Reload {
                    source: Box::new(source),
                    can_merge,
                });
            }
            Some(source) => self.reload(source, false),
            None => {}
        }
    }

    /// Keeps a copy of what is unsaved, with a performance as far as it has come.
    fn keep_work(&mut self, exhibit: &Exhibit) {
        let history = exhibit
            .playback
            .history
            .as_ref()
            .filter(|history| history.edit_count() > 0);
        let performed = self
            .performing
            .as_ref()
            .zip(history)
            .map(|(start, history)| history.performance(start));
        match performed
            .as_ref()
            .or(self.document.has_changes().then(|| self.document.scene()))
        {
            Some(scene) => {
                self.error = self
                    .recovery
                    .save(self.document.saved(), scene)
                    .err()
                    .or(self.error.take())
            }
            None => self.recovery.clear(),
        }
    }

    fn send_edits(&mut self, exhibit: &mut Exhibit) {
        let edits = self.running.edits_to(self.document.scene());
        self.perform_camera(exhibit);
        if self.end_performance_before(&edits, exhibit) || edits.is_empty() {
            return;
        }
        self.warnings = None;
        self.error = None;
        if edits.iter().any(|edit| edit.path().is_under("camera")) {
            exhibit.free_camera = None;
        }
        // Nothing has happened yet, so there is nothing to ease from.
        if exhibit.playback.time() == 0.0 && self.performing.is_none() {
            return self.restart(exhibit);
        }
        self.running = self.document.scene().clone();
        exhibit.reframe(&self.running);
        exhibit.playback.edit(edits);
    }
}

pub fn rewindable(scene: Scene) -> Exhibit {
    let mut exhibit = Exhibit::new(scene);
    exhibit.playback.history = Some(History::new(exhibit.playback.simulation(), history::BUDGET));
    exhibit
}

fn first_object(scene: &Scene) -> Path {
    scene
        .objects
        .iter()
        .find(|(_, object)| !matches!(object, scene::Object::Ground(_)))
        .map(|(name, _)| Path::object(name))
        .unwrap_or_default()
}

/// Follows the file, the document and the recorder.
pub fn keep_up(
    mut session: ResMut<Session>,
    mut exhibit: ResMut<Exhibit>,
    mut window: Single<&mut Window, With<PrimaryWindow>>,
) {
    if session.looked_at_disk.elapsed() > DISK_INTERVAL {
        session.looked_at_disk = Instant::now();
        session.follow_disk();
    }
    if session.kept_work.elapsed() > RECOVERY_INTERVAL {
        session.kept_work = Instant::now();
        session.keep_work(&exhibit);
    }
    session.send_edits(&mut exhibit);
    if let Some(notice) = exhibit.playback.take_notices().pop() {
        session.error = Some(notice);
    }
    if let Some(outcome) = session.recorder.take_outcome() {
        session.report(outcome);
    }
    let title = format!(
        "{}{} - Kinetarium",
        session.document.stem(),
        if session.document.has_changes() { "*" } else { "" }
    );
    if window.title != title {
        window.title = title;
    }
}
