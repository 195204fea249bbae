//! Performances: everything that is done to the running scene is recorded, and stored in the document as cues.

use bevy::prelude::*;

use super::{live::LiveScene, transport::Transport, viewport};
use crate::{
    scene::{Edit, MAX_CUES, Scene},
    view::Exhibit,
};

/// A performance ends this many cues short of the limit, which leaves room for the edits of its last frame.
const SPARE_CUES: usize = 1000;

pub fn plugin(app: &mut App) {
    app.init_resource::<Performance>();
}

#[derive(Resource, Default)]
pub struct Performance {
    /// The scene as it was when the performance began. `None` while there is no performance.
    pub start: Option<Scene>,
}

impl Performance {
    pub fn is_active(&self) -> bool {
        self.start.is_some()
    }

    /// The starting scene with the edits so far as cues, if there are any.
    pub fn so_far(&self, exhibit: &Exhibit) -> Option<Scene> {
        let start = self.start.as_ref()?;
        let history = exhibit.playback.history.as_ref()?;
        (history.edit_count() > 0).then(|| history.performance(start))
    }
}

/// Ends the performance, or restarts the scene and begins one.
pub fn toggle(mut live: LiveScene, mut transport: ResMut<Transport>) {
    if live.performance.is_active() {
        live.end_performance();
        return;
    }
    live.restart();
    transport.paused = false;
    live.performance.start = Some(live.document.scene().clone());
    if let Some(history) = &mut live.exhibit.playback.history {
        history.is_performing = true;
    }
}

impl LiveScene<'_> {
    /// Sets the document to the starting scene plus the performance as cues. Returns whether no performance is under
    /// way now. If that scene is not valid, the performance goes on, so that it is not lost.
    pub fn end_performance(&mut self) -> bool {
        let Some(start) = &self.performance.start else {
            return true;
        };
        let playback = &mut self.exhibit.playback;
        // Edits wait for a tick that runs on another thread. This finishes it.
        playback.advance_to(playback.time(), None);
        let Some(history) = &playback.history else {
            return true;
        };
        let performed = history.performance(start);
        let simulation = playback.simulation();
        let note = format!(
            "The performance is in the scene as {} cues. At {:.4} s its hash is {}",
            performed.cues.len() - start.cues.len(),
            simulation.clock().time(),
            simulation.state_hash()
        );
        let outcome = self.document.commit(|scene| *scene = performed);
        let is_stored = outcome.is_ok();
        self.status.replace_error(outcome);
        if is_stored {
            self.status.notify(note);
            self.exhibit.free_camera = None;
            self.restart();
        }
        is_stored
    }

    /// Ends the performance if it cannot record `edits` as cues, and then makes them in the document instead. Returns
    /// whether it did.
    pub fn end_performance_before(&mut self, edits: &[Edit]) -> bool {
        let Some(start) = &self.performance.start else {
            return false;
        };
        let own_cues = start.cues.len();
        let history = self.exhibit.playback.history.as_ref();
        let performed_cues = history.map_or(0, |history| history.edit_count());
        let has_room = own_cues + performed_cues + SPARE_CUES < MAX_CUES;
        let can_be_cue = |edit: &Edit| matches!(edit, Edit::Set(path, _) if Scene::is_live(path) && self.exhibit.scene().get(path).is_ok());
        if has_room && edits.iter().all(can_be_cue) {
            return false;
        }
        if !self.end_performance() {
            return false;
        }
        let outcome = self.document.commit(|scene| {
            let performed = scene.cues.split_off(own_cues);
            for edit in edits {
                // The scene is back at its start, where an edit may name something that does not exist yet.
                let _ = scene.apply(edit.clone());
            }
            scene.cues.extend(performed);
            // The performed cues of a removed object go with it.
            for edit in edits {
                if let Edit::Remove(name) = edit
                    && scene.objects.get(name).is_none()
                {
                    scene.remove_object(name);
                }
            }
        });
        self.status.replace_error(outcome);
        self.restart();
        let reason = if has_room {
            "it cannot hold a change to the list of objects or cues"
        } else {
            "the scene can hold no more cues"
        };
        self.status.notify(format!("The performance has ended, since {reason}"));
        true
    }

    /// During a performance, turns the user's camera moves into edits, so that they are recorded too.
    pub fn perform_camera(&mut self) {
        let Some(free) = self.exhibit.free_camera.take_if(|_| self.performance.is_active()) else {
            return;
        };
        let with_camera = |camera| Scene {
            camera,
            ..Scene::default()
        };
        let current = with_camera(self.exhibit.scene().camera.clone());
        let wanted = with_camera(viewport::rounded(free));
        self.exhibit.playback.edit(current.edits_to(&wanted));
    }
}
