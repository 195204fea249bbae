//! The timeline: the whole piece, with its keys. Going back, stepping, and simulating ahead.

mod tracks;

use std::time::{Duration, Instant};

use bevy::prelude::*;
use bevy_egui::egui::{self, Align2, FontId, Rangef, Stroke};

use super::{
    commands::Command,
    document::Document,
    inspector::Inspector,
    keyframes,
    live::LiveScene,
    panels::{RootUi, button},
    probe::Marked,
    record_form::SHAPES,
    status::Status,
    theme,
    transport::Transport,
    viewport,
};
use crate::{
    scene::{Keyframe, Looping, Piece},
    sim::Playback,
    view::{Exhibit, Viewpoint, measurements::round_step},
};

/// A frame spends about as long on simulating ahead as the last one took, within these bounds.
const SEEK_BUDGET: [Duration; 2] = [Duration::from_millis(30), Duration::from_millis(250)];
/// In points.
const RULER_HEIGHT: f32 = 22.0;
const RULER_MARGIN: f32 = 8.0;

#[derive(Resource, Default)]
pub struct Seek {
    /// The time that the scene is on its way to.
    pub target: Option<f64>,
    /// Whether the document has changed since this run began, so that its past is not the piece's.
    pub is_past_outdated: bool,
}

impl Seek {
    /// `observe` sees every tick on the way.
    pub fn advance(&mut self, playback: &mut Playback, last_frame: Duration, mut observe: impl FnMut(&mut Playback)) {
        let Some(target) = self.target else { return };
        let latest = playback.history.as_ref().map_or(0.0, |history| history.latest);
        if target <= latest || playback.clock().time() < latest {
            playback.scrub_to(target);
        }
        let deadline = Instant::now() + last_frame.clamp(SEEK_BUDGET[0], SEEK_BUDGET[1]);
        while playback.time() < target - 1e-6 && Instant::now() < deadline {
            let next_tick = playback.clock().time() + playback.clock().step();
            playback.advance_unheard(next_tick.min(target), None);
            observe(playback);
        }
        self.target.take_if(|target| playback.time() >= *target - 1e-6);
    }
}

/// Where times are along the ruler.
#[derive(Clone, Copy)]
struct Scale {
    across: Rangef,
    seconds: f64,
}

impl Scale {
    fn x(self, time: f64) -> f32 {
        egui::lerp(self.across, (time / self.seconds) as f32)
    }

    /// In whole steps of `step`.
    fn time(self, x: f32, step: f64) -> f64 {
        let time = f64::from(egui::remap_clamp(x, self.across, 0.0..=1.0)) * self.seconds;
        (time / step).round() * step
    }

    /// A round time that is about this many points wide.
    fn step(self, points: f32) -> f64 {
        round_step(self.seconds * f64::from(points / self.across.span()))
    }
}

/// The piece's length, or else a round time that holds the run and the keys.
fn span(live: &LiveScene) -> f64 {
    let scene = live.document.scene();
    let keys = scene
        .cues
        .iter()
        .map(keyframes::time_of)
        .chain(scene.camera.dolly.iter().map(|view| view.at));
    let latest = live
        .exhibit
        .playback
        .history
        .as_ref()
        .map_or(0.0, |history| history.latest);
    let reach = keys.fold(latest, f64::max);
    // A tick may end just past the piece's end.
    scene
        .piece
        .seconds
        .filter(|seconds| reach <= seconds + 0.6)
        .unwrap_or_else(|| round_step(reach.max(10.0)))
}

pub fn show(
    mut root: ResMut<RootUi>,
    mut live: LiveScene,
    mut inspector: ResMut<Inspector>,
    mut transport: ResMut<Transport>,
    mut requests: MessageWriter<Command>,
) {
    let panel = egui::Panel::bottom("timeline").frame(root.panel_frame());
    panel.show(&mut root, |ui| {
        let across = ui.horizontal(|ui| {
            button(ui, "Back", Command::StepBack, live.time() > 0.0, &mut requests);
            button(ui, "Step", Command::Step, true, &mut requests);
            ui.monospace(format!("{:7.2} s", live.exhibit.playback.time()));
            let right = ui.with_layout(egui::Layout::right_to_left(egui::Align::Center), |ui| {
                let is_performing = live.performance.is_active();
                ui.scope(|ui| {
                    if is_performing {
                        ui.visuals_mut().override_text_color = Some(theme::ERROR);
                    }
                    let label = if is_performing { "End performance" } else { "Perform" };
                    button(ui, label, Command::Perform, true, &mut requests);
                });
                button(ui, "Keyframe", Command::AddKeyframe, !is_performing, &mut requests);
                piece_menu(ui, &mut live, &mut transport.repeats);
                ruler(ui, &mut live, &mut requests)
            });
            right.inner
        });
        tracks::show(ui, across.inner, &mut live, &mut inspector, &mut requests);
    });
}

fn piece_menu(ui: &mut egui::Ui, live: &mut LiveScene, repeats: &mut bool) {
    let mut piece = live.document.scene().piece.clone();
    let title = piece.seconds.map_or("Length".into(), |seconds| format!("{seconds} s"));
    let button = ui
        .button(title)
        .on_hover_text("The piece's length, shape and loop")
        .marked("piece");
    let menu = egui::Popup::menu(&button).close_behavior(egui::PopupCloseBehavior::CloseOnClickOutside);
    menu.show(|ui| {
        egui::Grid::new("piece").show(ui, |ui| piece_fields(ui, &mut piece));
        ui.checkbox(repeats, "Start again at its end, in this window");
    });
    if piece != live.document.scene().piece {
        let scene = crate::scene::Scene {
            piece,
            ..live.document.scene().clone()
        };
        let outcome = live.document.change(scene);
        live.status.replace_error(outcome);
    }
}

fn piece_fields(ui: &mut egui::Ui, piece: &mut Piece) {
    super::row(ui, "Length", |ui| {
        let mut seconds = piece.seconds.unwrap_or(10.0);
        let field = egui::DragValue::new(&mut seconds)
            .range(0.1..=1e6)
            .speed(0.1)
            .suffix(" s")
            .update_while_editing(false);
        if ui.add(field).marked("piece length").changed() {
            piece.seconds = Some(seconds);
        }
        ui.selectable_value(&mut piece.seconds, None, "Endless");
    });
    super::row(ui, "Shape", |ui| {
        ui.selectable_value(&mut piece.size, None, "Any");
        for (name, size) in SHAPES {
            ui.selectable_value(&mut piece.size, Some(size.into()), name)
                .marked(format!("piece {name}"));
        }
    });
    super::row(ui, "Loop", |ui| {
        let fade = match piece.looping {
            Looping::Crossfade { seconds } => seconds,
            _ => piece.seconds.unwrap_or(2.0).min(2.0),
        };
        for (looping, name) in [
            (Looping::Once, "None"),
            (Looping::Exact, "Exact"),
            (Looping::Crossfade { seconds: fade }, "Cross-fade"),
        ] {
            ui.selectable_value(&mut piece.looping, looping, name)
                .marked(format!("piece {name}"));
        }
    });
}

fn ruler(ui: &mut egui::Ui, live: &mut LiveScene, requests: &mut MessageWriter<Command>) -> Scale {
    let size = egui::vec2(ui.available_width().max(40.0), RULER_HEIGHT);
    let (response, painter) = ui.allocate_painter(size, egui::Sense::click_and_drag());
    let area = response.rect;
    let scale = Scale {
        across: area.x_range().shrink(RULER_MARGIN),
        seconds: span(live),
    };
    let between = |from: f64, to: f64| egui::Rect::from_x_y_ranges(scale.x(from)..=scale.x(to), area.y_range());
    let playback = &live.exhibit.playback;
    painter.rect_filled(area, 3.0, ui.visuals().extreme_bg_color);
    if let Some(history) = &playback.history {
        painter.rect_filled(
            between(history.earliest(), history.latest),
            0.0,
            theme::ACCENT.gamma_multiply(0.18),
        );
    }
    let step = scale.step(56.0);
    for time in (0..=(scale.seconds / step) as u32).map(|number| f64::from(number) * step) {
        let weak = ui.visuals().weak_text_color();
        painter.vline(scale.x(time), area.center().y..=area.bottom(), Stroke::new(1.0, weak));
        let text = ((time * 100.0).round() / 100.0).to_string();
        // The last label stands to the left of its mark, where there is room.
        let (shift, anchor) = if scale.x(time) + 24.0 > area.right() {
            (-3.0, Align2::RIGHT_CENTER)
        } else {
            (3.0, Align2::LEFT_CENTER)
        };
        painter.text(
            egui::pos2(scale.x(time) + shift, area.center().y),
            anchor,
            text,
            FontId::proportional(11.0),
            weak,
        );
    }
    if let Some(target) = live.seek.target.filter(|target| *target > playback.time()) {
        painter.rect_filled(
            between(playback.time(), target),
            0.0,
            theme::WARNING.gamma_multiply(0.25),
        );
        let text = format!("Simulating, {:.0}%", 100.0 * playback.time() / target);
        painter.text(
            area.center(),
            Align2::CENTER_CENTER,
            text,
            FontId::proportional(12.0),
            egui::Color32::WHITE,
        );
    }
    painter.vline(
        scale.x(playback.time()),
        area.y_range(),
        Stroke::new(2.0, theme::ACCENT),
    );
    if let Some(pointer) = response.interact_pointer_pos() {
        let time = scale.time(pointer.x, scale.step(2.0).max(playback.clock().step()));
        if time != live.time() {
            requests.write(Command::Seek(time));
        }
    }
    response
        .on_hover_text("Drag to any time. Play goes on from there.")
        .marked("timeline");
    scale
}

pub fn seek(In(time): In<f64>, mut live: LiveScene, mut transport: ResMut<Transport>) {
    transport.paused = true;
    let time = time.max(0.0);
    let earliest = live
        .exhibit
        .playback
        .history
        .as_ref()
        .map_or(0.0, |history| history.earliest());
    let is_outdated = live.seek.is_past_outdated && time < live.exhibit.playback.time();
    if (is_outdated || time < earliest) && !live.performance.is_active() {
        live.restart();
    }
    live.seek.target = Some(time);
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
