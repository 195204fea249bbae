//! A track for each animated path, for the events and for the camera's dolly.

use std::collections::BTreeMap;

use bevy::prelude::MessageWriter;
use bevy_egui::egui::{self, Align2, Color32, FontId, Rect, Stroke, Ui};

use super::Scale;
use crate::{
    scene::{Cue, Ease, Event, Path, Scene, Setting},
    ui::{
        commands::Command, inspector::Inspector, keyframes, live::LiveScene, probe::Marked, scripts::arranged, theme,
    },
};

/// In points.
const TRACK_HEIGHT: f32 = 18.0;
const KEY_RADIUS: f32 = 5.5;
const EVENTS: &str = "Events";
const EASES: [(Option<Ease>, &str); 5] = [
    (Some(Ease::Smooth), "Ease in and out"),
    (Some(Ease::In), "Ease in"),
    (Some(Ease::Out), "Ease out"),
    (Some(Ease::Linear), "Keep one pace"),
    (None, "Jump"),
];

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
enum Key {
    Cue(usize),
    View(usize),
}

enum Change {
    Move(Key, f64),
    Copy(usize, f64),
    Ease(usize, Option<Ease>),
    Remove(Key),
    AddEvent(f64),
}

struct Tracks<'a> {
    scene: &'a Scene,
    scale: Scale,
    now: f64,
    selected: Option<usize>,
    clicked: Option<Key>,
    change: Option<Change>,
}

pub(super) fn show(
    ui: &mut Ui,
    scale: Scale,
    live: &mut LiveScene,
    inspector: &mut Inspector,
    requests: &mut MessageWriter<Command>,
) {
    let scene = live.document.scene();
    let mut rows: BTreeMap<&str, Vec<Key>> = BTreeMap::new();
    for (index, cue) in scene.cues.iter().enumerate() {
        rows.entry(&cue.path).or_default().push(Key::Cue(index));
    }
    let events = rows.remove("").unwrap_or_default();
    let dolly = (
        "Camera's dolly",
        (0..scene.camera.dolly.len()).map(Key::View).collect::<Vec<_>>(),
    );
    let mut tracks = Tracks {
        scene,
        scale,
        now: live.time(),
        selected: inspector.cue(),
        clicked: None,
        change: None,
    };
    let height = ((rows.len() + 1 + usize::from(!dolly.1.is_empty())) as f32 * TRACK_HEIGHT)
        .min(0.2 * ui.ctx().content_rect().height());
    let area = egui::ScrollArea::vertical()
        .min_scrolled_height(height)
        .max_height(height)
        .auto_shrink(false);
    area.show(ui, |ui| {
        ui.spacing_mut().item_spacing.y = 0.0;
        for (name, keys) in rows.into_iter().chain(Some(dolly).filter(|dolly| !dolly.1.is_empty())) {
            tracks.track(ui, name, &keys);
        }
        let row = tracks.track(ui, EVENTS, &events);
        let row = row
            .on_hover_text("Double-click to add an event, such as a blast or an action")
            .marked("events");
        if let Some(pointer) = row.interact_pointer_pos().filter(|_| row.double_clicked()) {
            tracks.change = Some(Change::AddEvent(scale.time(pointer.x, scale.step(4.0))));
        }
    });
    let Tracks { clicked, change, .. } = tracks;
    match clicked {
        Some(Key::Cue(index)) => select(inspector, index),
        Some(Key::View(index)) => {
            *inspector = Inspector::new(Path::default().then("camera"));
            requests.write(Command::Seek(scene.camera.dolly[index].at));
        }
        None => {}
    }
    if let Some(change) = change {
        let mut selected = None;
        let outcome = live.document.commit(|scene| selected = apply(scene, change));
        match selected.filter(|_| outcome.is_ok()) {
            Some(index) => select(inspector, index),
            None if inspector.cue().is_some() => *inspector = Inspector::new(Path::default()),
            None => {}
        }
        live.status.replace_error(outcome);
    }
}

fn select(inspector: &mut Inspector, cue: usize) {
    *inspector = Inspector::new(Path::default().then("cues").then(cue));
}

/// Returns the cue that is selected afterward.
fn apply(scene: &mut Scene, change: Change) -> Option<usize> {
    match change {
        Change::Move(Key::Cue(index), time) => return keyframes::move_key(scene, index, time),
        Change::Copy(index, time) => return keyframes::add_copy(scene, &scene.cues[index].clone(), time),
        Change::AddEvent(time) => {
            let cue = Cue {
                r#do: Some(Event::default()),
                ..Cue::default()
            };
            return keyframes::add_copy(scene, &cue, time);
        }
        Change::Ease(index, ease) => keyframes::set_ease(scene, index, ease),
        Change::Remove(Key::Cue(index)) => keyframes::remove_key(scene, index),
        Change::Remove(Key::View(index)) => drop(scene.camera.dolly.remove(index)),
        Change::Move(Key::View(index), time) => {
            scene.camera.dolly[index].at = (time * 1e4).round() / 1e4;
            scene.camera.dolly.sort_by(|a, b| a.at.total_cmp(&b.at));
        }
    }
    None
}

impl Tracks<'_> {
    fn track(&mut self, ui: &mut Ui, name: &str, keys: &[Key]) -> egui::Response {
        let row = ui.allocate_response(egui::vec2(ui.available_width(), TRACK_HEIGHT), egui::Sense::click());
        if !ui.is_rect_visible(row.rect) {
            return row;
        }
        let y = row.rect.center().y;
        let painter = ui.painter();
        let label = painter.with_clip_rect(row.rect.with_max_x(self.scale.across.min - 10.0));
        label.text(
            row.rect.left_center(),
            Align2::LEFT_CENTER,
            arranged(name),
            FontId::proportional(12.0),
            ui.visuals().text_color(),
        );
        painter.hline(self.scale.across, y, ui.visuals().widgets.noninteractive.bg_stroke);
        painter.vline(
            self.scale.x(self.now),
            row.rect.y_range(),
            Stroke::new(1.0, theme::ACCENT),
        );
        let mut last = None;
        for (number, &key) in keys.iter().enumerate() {
            let time = match key {
                Key::Cue(index) => keyframes::time_of(&self.scene.cues[index]),
                Key::View(index) => self.scene.camera.dolly[index].at,
            };
            // A performance has far more cues than the track has room for.
            let x = self.scale.x(time);
            if keys.len() < 50 || last.is_none_or(|last: f32| (x - last).abs() > 3.0) {
                last = Some(x);
                self.key(ui, key, egui::pos2(x, y))
                    .marked(format!("key {number} of {name}"));
            }
        }
        row
    }

    /// The glide up to a cue's key, and its repeats.
    fn paint_cue(&self, ui: &Ui, cue: &Cue, y: f32) {
        let faint = theme::SELECTED.gamma_multiply(0.45);
        ui.painter().hline(
            self.scale.x(cue.at)..=self.scale.x(keyframes::time_of(cue)),
            y,
            Stroke::new(3.0, faint),
        );
        let Some(every) = cue.every else { return };
        let times =
            (1..cue.times.unwrap_or(u32::MAX).min(200)).map(|round| keyframes::time_of(cue) + every * f64::from(round));
        for time in times.take_while(|time| *time <= self.scale.seconds) {
            ui.painter()
                .circle_filled(egui::pos2(self.scale.x(time), y), 2.5, faint);
        }
    }

    fn key(&mut self, ui: &Ui, key: Key, mut centre: egui::Pos2) -> egui::Response {
        let area = Rect::from_center_size(centre, egui::vec2(2.4 * KEY_RADIUS, TRACK_HEIGHT));
        let mut response = ui.interact(area, ui.id().with(key), egui::Sense::click_and_drag());
        if let Some(pointer) = response
            .interact_pointer_pos()
            .filter(|_| response.dragged() || response.drag_stopped())
        {
            let time = self.scale.time(pointer.x, self.scale.step(4.0));
            centre.x = self.scale.x(time);
            if response.drag_stopped() {
                self.change = Some(match key {
                    Key::Cue(index) if ui.input(|input| input.modifiers.shift) => Change::Copy(index, time),
                    _ => Change::Move(key, time),
                });
            }
        }
        if response.clicked() {
            self.clicked = Some(key);
        }
        if let Key::Cue(index) = key {
            let cue = &self.scene.cues[index];
            self.paint_cue(ui, cue, centre.y);
            response = response.on_hover_ui(|ui| {
                let what = cue
                    .r#do
                    .as_ref()
                    .and_then(|event| event.to_value().variant())
                    .unwrap_or(&cue.to.0);
                ui.label(format!("{what} at {:.2} s", keyframes::time_of(cue)));
                ui.weak("Drag to move it, or with Shift to copy it. Right-click for more.");
            });
        }
        let is_selected = self.selected.is_some_and(|index| key == Key::Cue(index));
        let fill = if is_selected || response.hovered() {
            Color32::WHITE
        } else {
            theme::SELECTED
        };
        ui.painter()
            .add(theme::diamond(centre, KEY_RADIUS, fill, Color32::BLACK));
        response.context_menu(|ui| self.menu(ui, key));
        response
    }

    fn menu(&mut self, ui: &mut Ui, key: Key) {
        if let Key::Cue(index) = key {
            let cue = &self.scene.cues[index];
            let current = (cue.over > 0.0).then(|| cue.ease.clone());
            for (ease, label) in EASES.into_iter().filter(|_| keyframes::is_plain(cue)) {
                if ui.selectable_label(ease == current, label).marked(label).clicked() {
                    self.change = Some(Change::Ease(index, ease));
                }
            }
            if ui.button("Copy to the playhead").clicked() {
                self.change = Some(Change::Copy(index, self.now));
            }
        }
        if ui.button("Delete").marked("Delete").clicked() {
            self.change = Some(Change::Remove(key));
        }
    }
}
