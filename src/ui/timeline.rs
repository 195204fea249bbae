//! The timeline: going back, stepping, and the keyframes of the camera's dolly.

use bevy::prelude::*;
use bevy_egui::egui;

use super::{
    commands::Command,
    document::Document,
    panels::{RootUi, button},
    performance::Performance,
    probe::Marked,
    status::Status,
    theme,
    transport::Transport,
    viewport,
};
use crate::{
    scene::Keyframe,
    view::{Exhibit, Viewpoint},
};

pub fn show(
    mut root: ResMut<RootUi>,
    mut exhibit: ResMut<Exhibit>,
    mut transport: ResMut<Transport>,
    performance: Res<Performance>,
    mut requests: MessageWriter<Command>,
) {
    let panel = egui::Panel::bottom("timeline").frame(root.panel_frame());
    panel.show(&mut root, |ui| {
        ui.with_layout(egui::Layout::right_to_left(egui::Align::Center), |ui| {
            let is_performing = performance.is_active();
            ui.scope(|ui| {
                if is_performing {
                    ui.visuals_mut().override_text_color = Some(theme::ERROR);
                }
                let label = if is_performing { "End performance" } else { "Perform" };
                button(ui, label, Command::Perform, true, &mut requests);
            });
            button(ui, "Keyframe", Command::AddKeyframe, !is_performing, &mut requests);
            ui.with_layout(egui::Layout::left_to_right(egui::Align::Center), |ui| {
                scrubber(ui, &mut exhibit, &mut transport, &mut requests);
            });
        });
    });
}

fn scrubber(
    ui: &mut egui::Ui,
    exhibit: &mut Exhibit,
    transport: &mut Transport,
    requests: &mut MessageWriter<Command>,
) {
    let Some(history) = &exhibit.playback.history else {
        return;
    };
    let range = history.earliest()..=history.latest;
    let mut time = exhibit.playback.time();
    button(ui, "Back", Command::StepBack, time > *range.start(), requests);
    button(ui, "Step", Command::Step, true, requests);
    ui.monospace(format!("{time:7.2} s"));
    ui.spacing_mut().slider_width = (ui.available_width() - 8.0).max(20.0);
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
        transport.paused = true;
        let clock = *exhibit.playback.clock();
        exhibit.playback.scrub_to((time / clock.step()).round() * clock.step());
    }
}

/// Pauses, and goes on to the end of the next tick.
pub fn step(mut exhibit: ResMut<Exhibit>, mut transport: ResMut<Transport>) {
    transport.paused = true;
    let clock = *exhibit.playback.clock();
    let is_between_ticks = exhibit.playback.time() < clock.time() - 1e-6;
    let step = if is_between_ticks { 0.0 } else { clock.step() };
    exhibit.playback.advance_to(clock.time() + step, None);
}

pub fn step_back(mut exhibit: ResMut<Exhibit>, mut transport: ResMut<Transport>) {
    transport.paused = true;
    let clock = *exhibit.playback.clock();
    exhibit.playback.scrub_to(clock.time() - clock.step());
}

/// Adds the present view to the dolly, at the present time.
pub fn add_keyframe(
    mut document: ResMut<Document>,
    exhibit: Res<Exhibit>,
    viewpoint: Res<Viewpoint>,
    mut status: ResMut<Status>,
) {
    let view = viewport::rounded(viewpoint.as_camera(&exhibit));
    let time = (exhibit.playback.time() * 100.0).round() / 100.0;
    let outcome = document.commit(|scene| {
        let dolly = &mut scene.camera.dolly;
        // If this time has a keyframe already, the new one goes five seconds after the last.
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
    status.replace_error(outcome);
    let count = document.scene().camera.dolly.len();
    status.notify(format!("The dolly has {count} views. They are under Camera"));
}
