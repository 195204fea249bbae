//! The key button and the menu at the end of a field's row.

use std::collections::HashMap;

use bevy_egui::egui::{self, Color32, Ui};

use crate::{
    scene::{
        Path, Scene, Value,
        schema::{AXES, Kind, Slot},
        write,
    },
    ui::{fields::FieldAction, probe::Marked, theme},
};

/// What sets a field, besides its own widget.
#[derive(Clone, Copy, PartialEq)]
pub enum Driver {
    Keys,
    Modulation,
    Mapping,
}

impl Driver {
    pub fn color(self) -> Color32 {
        if self == Self::Keys {
            theme::SELECTED
        } else {
            theme::DRIVEN
        }
    }

    pub fn describe(self) -> &'static str {
        match self {
            Self::Keys => "It has keys on the timeline.",
            Self::Modulation => "A modulation drives it.",
            Self::Mapping => "A mapped control drives it.",
        }
    }
}

pub fn drivers(scene: &Scene) -> HashMap<&str, Driver> {
    let mapped = scene.mappings.iter().map(|own| (own.path.as_str(), Driver::Mapping));
    let keyed = scene
        .cues
        .chunk_by(|a, b| a.path == b.path)
        .map(|run| (run[0].path.as_str(), Driver::Keys));
    let modulated = scene
        .modulations
        .iter()
        .map(|own| (own.path.as_str(), Driver::Modulation));
    mapped.chain(keyed).chain(modulated).collect()
}

/// The axes of a vector, each of which can be driven by itself.
fn axes(slot: Slot) -> &'static [&'static str] {
    if let Kind::Vector { len, .. } = slot.required().kind {
        &AXES[..len]
    } else {
        &[]
    }
}

pub fn driver_of(drivers: &HashMap<&str, Driver>, text: &str, slot: Slot) -> Option<Driver> {
    let of_axis = |axis: &&str| drivers.get(format!("{text}.{axis}").as_str());
    drivers
        .get(text)
        .or_else(|| axes(slot).iter().find_map(of_axis))
        .copied()
}

pub struct Row<'a> {
    pub path: &'a Path,
    /// The path as a user writes it.
    pub text: &'a str,
    pub slot: Slot,
    /// Whether it can change while the scene runs.
    pub is_live: bool,
    pub driver: Option<Driver>,
    pub is_keyed_now: bool,
}

pub enum Choice {
    Reset,
    Act(FieldAction),
}

/// `default` is given where the field can be reset.
pub fn show(ui: &mut Ui, row: &Row, value: &Value, default: Option<&Value>) -> Option<Choice> {
    ui.spacing_mut().item_spacing.x = 0.0;
    let mut choice = None;
    let key = icon(ui);
    // A struct is keyed field by field.
    let is_whole = value.items().is_empty() || !axes(row.slot).is_empty();
    if row.is_live && is_whole && !matches!(row.slot.required().kind, Kind::List(_) | Kind::Map(_)) {
        let plain = ui
            .style()
            .interact(&key)
            .fg_stroke
            .color
            .gamma_multiply(if key.hovered() { 1.0 } else { 0.45 });
        let edge = row.driver.map_or(plain, Driver::color);
        let fill = if row.is_keyed_now { edge } else { Color32::TRANSPARENT };
        ui.painter().add(theme::diamond(key.rect.center(), 4.5, fill, edge));
        if key
            .on_hover_text("Set a key with this value, at this time")
            .marked(format!("key {}", row.path))
            .clicked()
        {
            choice = Some(Choice::Act(FieldAction::Key));
        }
    }
    let button = icon(ui).marked(format!("menu {}", row.path));
    for height in [-4.0, 0.0, 4.0] {
        let color = ui.style().interact(&button).fg_stroke.color.gamma_multiply(0.7);
        ui.painter()
            .circle_filled(button.rect.center() + egui::vec2(0.0, height), 1.1, color);
    }
    let chosen = egui::Popup::menu(&button).show(|ui| menu(ui, row, default));
    choice.or(chosen.and_then(|chosen| chosen.inner))
}

fn icon(ui: &mut Ui) -> egui::Response {
    ui.allocate_response(egui::vec2(15.0, ui.spacing().interact_size.y), egui::Sense::click())
}

fn menu(ui: &mut Ui, row: &Row, default: Option<&Value>) -> Option<Choice> {
    let mut choice = None;
    let mut offer = |ui: &mut Ui, label: String, own: Choice| {
        if ui.button(&label).marked(label).clicked() {
            choice = Some(own);
        }
    };
    if let Some(default) = default {
        let text: String = write(default, row.slot, "")
            .chars()
            .take_while(|letter| *letter != '\n')
            .take(30)
            .collect();
        offer(ui, format!("Reset to {text}"), Choice::Reset);
    }
    let kind = row.slot.required().kind;
    let numbers: Vec<Option<usize>> = match kind {
        _ if !row.is_live => Vec::new(),
        Kind::Number { .. } => vec![None],
        _ => (0..axes(row.slot).len()).map(Some).collect(),
    };
    let uses: [(&str, &str, fn(Option<usize>) -> FieldAction); 4] = [
        ("Modulate", "", FieldAction::Modulate),
        ("Drive", " by the microphone", FieldAction::Listen),
        ("Learn a knob for", "", FieldAction::Learn),
        ("Offer", " to visitors", FieldAction::Offer),
    ];
    for (before, after, action) in uses {
        for &axis in &numbers {
            offer(
                ui,
                format!("{before} {}{after}", axis.map_or("it", |axis| AXES[axis])),
                Choice::Act(action(axis)),
            );
        }
    }
    if row.is_live && matches!(kind, Kind::Bool) {
        offer(
            ui,
            "Learn a button for it".into(),
            Choice::Act(FieldAction::Learn(None)),
        );
    }
    if row.driver.is_some() {
        offer(ui, "Stop driving it".into(), Choice::Act(FieldAction::Release));
    }
    if ui.button("Copy its path").marked("Copy its path").clicked() {
        ui.ctx().copy_text(row.text.into());
    }
    choice
}
