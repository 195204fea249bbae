//! Going back, and recording a performance.

use bevy_egui::egui;

use super::{Session, commands::Command, panels::button, probe::Marked, theme};
use crate::{
    scene::{Edit, Keyframe, MAX_CUES, Scene},
    view::{Exhibit, Viewpoint},
};

pub fn show(ui: &mut egui::Ui, session: &mut Session, exhibit: &mut Exhibit) {
    let Some(range) = exhibit
        .playback
        .history
        .as_ref()
        .map(|history| history.earliest()..=history.latest)
    else {
        return;
    };
    ui.with_layout(egui::Layout::right_to_left(egui::Align::Center), |ui| {
        ui.scope(|ui| {
            if session.performing.is_some() {
                ui.visuals_mut().override_text_color = Some(theme::ERROR);
            }
            button(
                ui,
                if session.performing.is_some() {
                    "End performance"
                } else {
                    "Perform"
                },
                Command::Perform,
                true,
                session,
            );
        });
        button(
            ui,
            "Keyframe",
            Command::AddKeyframe,
            session.performing.is_none(),
            session,
        );
        ui.with_layout(egui::Layout::left_to_right(egui::Align::Center), |ui| {
            button(
                ui,
                "Back",
                Command::StepBack,
                exhibit.playback.time() > *range.start(),
                session,
            );
            button(ui, "Step", Command::Step, true, session);
            ui.monospace(format!("{:7.2} s", exhibit.playback.time()));
            ui.spacing_mut().slider_width = (ui.available_width() - 8.0).max(20.0);
            let mut time = exhibit.playback.time();
            let slider = egui::Slider::new(&mut time, range)
                .show_value(false)
                .smart_aim(false)
                .clamping(egui::SliderClamping::Edits);
            if ui
                .add(slider)
                .on_hover_text("Drag to go back. Play goes on from there.")
                .marked("timeline")
                .changed()
            {
                session.transport.paused = true;
                let clock = *exhibit.playback.simulation().clock();
                exhibit.playback.scrub_to((time / clock.step()).round() * clock.step());
            }
        });
    });
}

impl Session {
    /// Starts the scene again, and keeps all that is done to it.
    pub fn begin_performance(&mut self, exhibit: &mut Exhibit) {
        self.restart(exhibit);
        self.transport.paused = false;
        self.performing = Some(self.document.scene().clone());
        exhibit
            .playback
            .history
            .iter_mut()
            .for_each(|history| history.is_performing = true);
    }

    /// The scene goes back to how it was at the start, with what was done as cues.
    /// Returns whether none is under way now. One that the scene cannot take goes on, so that it is not lost.
    pub fn end_performance(&mut self, exhibit: &mut Exhibit) -> bool {
        if self.performing.is_none() {
            return true;
        }
        // A tick that is under way on another thread has edits waiting on it.
        exhibit.playback.advance_to(exhibit.playback.time(), None);
        let (Some(start), Some(history)) = (&self.performing, &exhibit.playback.history) else {
            return true;
        };
        let performed = history.performance(start);
        let simulation = exhibit.playback.simulation();
        let note = format!(
            "The performance is in the scene as {} cues. At {:.4} s its hash is {}",
            performed.cues.len() - start.cues.len(),
            simulation.clock().time(),
            simulation.state_hash()
        );
        self.change(|scene| *scene = performed);
        if self.error.is_none() {
            self.report(Ok::<_, String>(note));
            exhibit.free_camera = None;
            self.restart(exhibit);
        }
        self.error.is_none()
    }

    /// Ends a performance that could not hold what comes next, and returns whether it did. The edits are kept.
    pub(super) fn end_performance_before(&mut self, edits: &[Edit], exhibit: &mut Exhibit) -> bool {
        let fits =
            |edit: &Edit| matches!(edit, Edit::Set(path, _) if path.is_live() && exhibit.scene().get(path).is_ok());
        let count = exhibit
            .playback
            .history
            .as_ref()
            .map_or(0, |history| history.edit_count());
        let has_room = count + exhibit.scene().cues.len() + 1000 < MAX_CUES;
        if self.performing.is_none() || edits.iter().all(fits) && has_room {
            return false;
        }
        let own_cues = self.performing.as_ref().map_or(0, |start| start.cues.len());
        if !self.end_performance(exhibit) {
            return false;
        }
        let performed = self.document.scene().cues[own_cues..].to_vec();
        self.change(|scene| {
            scene.cues.truncate(own_cues);
            edits.iter().for_each(|edit| drop(scene.apply(edit.clone())));
            scene.cues.extend(performed);
            for edit in edits {
                if let Edit::Remove(name) = edit {
                    scene.remove_object(name);
                }
            }
        });
        self.restart(exhibit);
        let reason = if has_room {
            "it cannot hold a change to the list of objects or cues"
        } else {
            "the scene can hold no more cues"
        };
        self.report(Ok::<_, String>(format!("The performance has ended, since {reason}")));
        true
    }

    /// While a performance lasts, looking around is an edit too.
    pub(super) fn perform_camera(&self, exhibit: &mut Exhibit) {
        let Some(free) = exhibit.free_camera.take_if(|_| self.performing.is_some()) else {
            return;
        };
        let [now, wanted] = [exhibit.scene().camera.clone(), super::viewport::rounded(free)].map(|camera| Scene {
            camera,
            ..Scene::default()
        });
        exhibit.playback.edit(now.edits_to(&wanted));
    }

    /// Adds the present view to the dolly, at the present time.
    pub fn add_keyframe(&mut self, exhibit: &Exhibit, viewpoint: &Viewpoint) {
        let view = super::viewport::rounded(viewpoint.as_camera(exhibit));
        let time = (exhibit.playback.time() * 100.0).round() / 100.0;
        self.change(|scene| {
            let dolly = &mut scene.camera.dolly;
            // With no time gone by, views are added five seconds apart.
            let is_taken = dolly.iter().any(|keyframe| (keyframe.at - time).abs() < 0.1);
            let at = dolly.last().filter(|_| is_taken).map_or(time, |last| last.at + 5.0);
            let keyframe = Keyframe {
                at,
                azimuth_deg: (view.azimuth_deg - scene.camera.orbit_deg * at) % 360.0,
                elevation_deg: view.elevation_deg,
                target: view.target.unwrap_or_default(),
                distance: view.distance.unwrap_or(viewpoint.distance),
                fov_deg: view.fov_deg,
            };
            dolly.insert(dolly.partition_point(|own| own.at < at), keyframe);
        });
        let count = self.document.scene().camera.dolly.len();
        self.report(Ok::<_, String>(format!(
            "The dolly has {count} views. They are under Camera"
        )));
    }
}
