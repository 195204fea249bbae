//! How the running scene follows the document.

use bevy::{ecs::system::SystemParam, prelude::*};

use super::{EditorSystems, document::Document, performance::Performance, status::Status, timeline::Seek};
use crate::{
    scene::Scene,
    sim::history::{self, History},
    view::Exhibit,
};

/// A run that is longer than this is not simulated again for a change to its cues.
pub const MAX_RERUN_SECONDS: f64 = 600.0;

pub fn plugin(app: &mut App) {
    app.add_systems(
        Update,
        (apply_edits, report_notices).chain().in_set(EditorSystems::Edits),
    );
}

/// The document and the scene that runs from it, for systems that may restart that scene or end a performance.
#[derive(SystemParam)]
pub struct LiveScene<'w> {
    pub document: ResMut<'w, Document>,
    pub exhibit: ResMut<'w, Exhibit>,
    pub performance: ResMut<'w, Performance>,
    pub status: ResMut<'w, Status>,
    pub seek: ResMut<'w, Seek>,
}

impl LiveScene<'_> {
    /// Runs the document's scene from time 0, and keeps the user's view.
    pub fn restart(&mut self) {
        // The new scene already has the queued edits.
        self.document.take_edits();
        self.performance.start = None;
        *self.seek = Seek::default();
        self.run(self.document.scene().clone());
    }

    /// Runs any scene from time 0, and keeps the user's view.
    pub fn run(&mut self, scene: Scene) {
        let mut exhibit = rewindable(scene);
        exhibit.free_camera = self.exhibit.free_camera.take();
        exhibit.is_draft = self.exhibit.is_draft;
        *self.exhibit = exhibit;
    }

    /// The time that is shown, or that it is on its way to.
    pub fn time(&self) -> f64 {
        self.seek.target.unwrap_or(self.exhibit.playback.time())
    }

    /// Runs the document's scene again, up to `time`.
    pub fn rerun_to(&mut self, time: f64) {
        self.restart();
        self.seek.target = Some(time).filter(|time| *time > 0.0);
    }
}

/// An exhibit that keeps a history, so that the timeline can go back.
pub fn rewindable(scene: Scene) -> Exhibit {
    let mut exhibit = Exhibit::new(scene);
    exhibit.playback.history = Some(History::new(exhibit.playback.simulation(), history::BUDGET));
    exhibit
}

/// Restarts even if a performance cannot be stored in the scene. This is the only way to give one up.
pub fn restart(mut live: LiveScene) {
    live.end_performance();
    live.restart();
}

/// Passes the document's queued edits to the running scene.
fn apply_edits(mut live: LiveScene) {
    let edits = live.document.take_edits();
    live.perform_camera();
    if live.end_performance_before(&edits) || edits.is_empty() {
        return;
    }
    live.status.warnings = None;
    live.status.error = None;
    if edits.iter().any(|edit| edit.path().is_under("camera")) {
        live.exhibit.free_camera = None;
    }
    // At time 0 there is no motion to ease from. After a save to another folder, file names start somewhere else.
    let has_moved = live.document.scene().library.folder() != live.exhibit.scene().library.folder();
    if !live.performance.is_active() {
        let time = live.time();
        // A cue that is added in the past takes effect only in a new run.
        let changes_cues = edits.iter().any(|edit| edit.path().is_under("cues")) && time < MAX_RERUN_SECONDS;
        if has_moved {
            return live.restart();
        } else if live.exhibit.playback.time() == 0.0 || changes_cues {
            return live.rerun_to(time);
        }
        live.seek.is_past_outdated = true;
    }
    live.exhibit.reframe(live.document.scene());
    live.exhibit.playback.edit(edits);
}

fn report_notices(mut exhibit: ResMut<Exhibit>, mut status: ResMut<Status>) {
    if let Some(notice) = exhibit.playback.take_notices().pop().or(exhibit.video_error.take()) {
        status.error = Some(notice);
    }
}

#[cfg(test)]
mod tests;
