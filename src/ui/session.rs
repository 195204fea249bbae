//! Everything that the window remembers, and how the running scene follows the document.

use std::time::{Duration, Instant};

use bevy::{prelude::*, window::PrimaryWindow};

use super::{
    commands::Command, dialogs::Dialogs, document::Document, hands::Hands, inspector::Inspector,
    instruments::Instruments, recorder::Recorder, transport::Transport,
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
    pub hands: Hands,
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
}

impl Session {
    pub fn new(document: Document) -> Self {
        Self {
            running: document.scene().clone(),
            inspector: Inspector::on(first_object(document.scene())),
            document,
            queue: Vec::new(),
            transport: Transport::default(),
            dialogs: Dialogs::default(),
            recorder: Recorder::default(),
            hands: Hands::default(),
            instruments: Instruments::default(),
            performing: None,
            shows_panels: true,
            is_typing: false,
            error: None,
            note: None,
            warnings: None,
            looked_at_disk: Instant::now(),
        }
    }

    pub fn open(&mut self, source: scene::Source, exhibit: &mut Exhibit) {
        self.inspector = Inspector::on(first_object(&source.scene));
        self.document = Document::new(source.clone(), source.scene);
        (self.error, self.warnings, self.transport.paused, exhibit.free_camera) = (None, None, false, None);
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
        self.note.as_ref().filter(|(_, since)| since.elapsed() < NOTE_TIME).map(|(note, _)| note.as_str())
    }

    /// Called while no drag or typing is going on.
    pub fn rest(&mut self) {
        self.document.end_gesture();
        self.warnings.get_or_insert_with(|| sim::warnings(self.document.scene()));
    }

    fn send_edits(&mut self, exhibit: &mut Exhibit) {
        let edits = self.running.edits_to(self.document.scene());
        self.perform_camera(exhibit);
        if self.end_performance_before(&edits, exhibit) || edits.is_empty() {
            return;
        }
        (self.warnings, self.error) = (None, None);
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
        if session.document.follow_disk() {
            session.inspector.drop_draft();
            session.report(Ok::<_, String>("Reloaded from disk".into()));
        }
    }
    session.send_edits(&mut exhibit);
    if let Some(notice) = exhibit.playback.take_notices().pop() {
        session.error = Some(notice);
    }
    if let Some(outcome) = session.recorder.take_outcome() {
        session.report(outcome);
    }
    let title =
        format!("{}{} - Kinetarium", session.document.stem(), if session.document.has_changes() { "*" } else { "" });
    if window.title != title {
        window.title = title;
    }
}
