//! A widget for each kind of value.

use bevy_egui::egui::{self, Ui, collapsing_header::CollapsingState};

use super::numbers::{number_box, slider};
use crate::{
    scene::{
        Color, Path, Value, name_fault,
        schema::{AXES, Field, Kind, Record, Slot, plain_doc},
        write,
    },
    ui::probe::Marked,
};

/// Widths in points: of the labels at the top level, of a number's box and of the button at a row's end.
const LABEL_WIDTH: f32 = 126.0;
const NUMBER_WIDTH: f32 = 68.0;
const END_WIDTH: f32 = 22.0;
/// A longer list is edited in its file.
const MAX_ITEMS_SHOWN: usize = 200;

/// A field's name as words. The unit is shown with the number.
pub fn label(name: &str) -> String {
    let mut words = name
        .trim_end_matches("_deg")
        .trim_end_matches("_hz")
        .replace('_', " ")
        .replace("fov", "field of view")
        .replace("euler", "Euler")
        .replace("rk4", "RK4")
        .replace("rms ", "RMS ");
    if let Some(initial) = words.get_mut(..1) {
        initial.make_ascii_uppercase();
    }
    words
}

pub fn field(ui: &mut Ui, field: &Field, value: &mut Value, path: &Path) {
    let default = (field.default)();
    let slot = field.slot();
    let tooltip = |ui: &mut Ui| {
        ui.label(plain_doc(field.doc));
        if matches!(slot.required().kind, Kind::Number { .. } | Kind::Vector { .. }) {
            ui.weak(label(&slot.required().describe()));
        }
        ui.monospace(path.to_string());
    };
    // A vector's boxes have no room for their unit.
    let unit = if matches!(slot.required().kind, Kind::Vector { .. }) && !slot.limits.unit.is_empty() {
        format!(" ({})", slot.limits.unit)
    } else {
        String::new()
    };
    let title = |ui: &mut Ui| {
        ui.add(egui::Label::new(label(field.name()) + &unit).truncate())
            .on_hover_ui(tooltip);
    };
    row(ui, title, value, slot, path, |ui, value| {
        let reset = ui.add_visible(*value != default, egui::Button::new("⟲").frame(false));
        let hint = |ui: &mut Ui| {
            ui.label(format!("Reset to {}", write(&default, slot, "")));
        };
        if reset.on_hover_ui(hint).marked(format!("reset {path}")).clicked() {
            *value = default;
        }
    });
}

/// A title, the value's own widget and a button, with the value's parts below.
fn row(
    ui: &mut Ui,
    title: impl FnOnce(&mut Ui),
    value: &mut Value,
    slot: Slot,
    path: &Path,
    end: impl FnOnce(&mut Ui, &mut Value),
) {
    let is_group = !matches!(slot.required().kind, Kind::Vector { .. })
        && matches!(value, Value::List(_) | Value::Map(_))
        || matches!(value, Value::Record(_, fields) if !fields.is_empty());
    let starts_open = !matches!(value, Value::List(items) if items.len() > 8);
    let mut fold = CollapsingState::load_with_default_open(ui.ctx(), egui::Id::new(path), starts_open);
    ui.push_id(path, |ui| {
        ui.horizontal(|ui| {
            let size = egui::vec2(
                LABEL_WIDTH - 6.0 * path.0.len().saturating_sub(3).min(6) as f32,
                ui.spacing().interact_size.y,
            );
            ui.allocate_ui_with_layout(size, egui::Layout::left_to_right(egui::Align::Center), |ui| {
                ui.set_min_size(size);
                title(ui);
                if is_group {
                    fold.show_toggle_button(ui, egui::collapsing_header::paint_default_icon);
                }
            });
            let size = egui::vec2((ui.available_width() - END_WIDTH).max(40.0), size.y);
            ui.allocate_ui_with_layout(size, egui::Layout::left_to_right(egui::Align::Center), |ui| {
                ui.set_min_size(size);
                widget(ui, value, slot, path);
            });
            end(ui, value);
        });
    });
    if is_group {
        fold.show_body_unindented(ui, |ui| ui.indent(path, |ui| contents(ui, value, slot, path)));
    }
}

/// A row for each part of a struct, a list or a map.
pub fn contents(ui: &mut Ui, value: &mut Value, slot: Slot, path: &Path) {
    let slot = slot.required();
    let (min_items, max_items) = slot.limits.items;
    let mut removed = None;
    let mut item =
        |ui: &mut Ui, (place, count): (usize, usize), path: Path, title: &mut dyn FnMut(&mut Ui), value: &mut Value| {
            row(ui, title, value, slot.inner(), &path, |ui, _| {
                let remove = ui.add_enabled(count > min_items, egui::Button::new("🗙").frame(false));
                if remove
                    .on_hover_text("Remove")
                    .marked(format!("remove {path}"))
                    .clicked()
                {
                    removed = Some(place);
                }
            });
        };
    let adds =
        |ui: &mut Ui, count: usize| count < max_items && ui.button("Add").marked(format!("add to {path}")).clicked();
    match value {
        Value::Record(record, values) => {
            for (declared, value) in record.fields.iter().zip(values) {
                field(ui, declared, value, &path.then(declared.name()));
            }
        }
        Value::List(items) => {
            let count = items.len();
            for (place, value) in items.iter_mut().enumerate().take(MAX_ITEMS_SHOWN) {
                let mut title = |ui: &mut Ui| {
                    ui.label(place.to_string()).on_hover_text(path.then(place).to_string());
                };
                item(ui, (place, count), path.then(place), &mut title, value);
            }
            if count > MAX_ITEMS_SHOWN {
                ui.weak(format!("and {} more in the file", count - MAX_ITEMS_SHOWN));
            } else if adds(ui, count) {
                items.push(items.last().cloned().unwrap_or_else(|| slot.inner().example()));
            }
            if let Some(place) = removed {
                items.remove(place);
            }
        }
        Value::Map(entries) => {
            let count = entries.len();
            for place in 0..count {
                let (name, value) = &mut entries[place];
                let mut typed = None;
                item(
                    ui,
                    (place, count),
                    path.then(&*name),
                    &mut |ui| typed = new_name(ui, name, path),
                    value,
                );
                let is_free = |new: &String| name_fault(new).is_none() && entries.iter().all(|entry| entry.0 != *new);
                if let Some(new) = typed.filter(is_free) {
                    entries[place].0 = new;
                }
            }
            if adds(ui, count) {
                let name = (1..)
                    .map(|number| format!("new-{number}"))
                    .find(|name| entries.iter().all(|entry| entry.0 != *name));
                entries.extend(name.map(|name| (name, slot.inner().example())));
            }
            if let Some(place) = removed {
                entries.remove(place);
            }
        }
        _ => {}
    }
}

/// A field for the name of an entry of the map at `path`. Returns what was typed, when the field is left.
fn new_name(ui: &mut Ui, name: &str, path: &Path) -> Option<String> {
    let id = egui::Id::new((path, name, "name"));
    let mut typed = ui
        .data_mut(|data| data.remove_temp(id))
        .unwrap_or_else(|| name.to_owned());
    let field = egui::TextEdit::singleline(&mut typed)
        .id(id)
        .desired_width(ui.available_width() - 2.0 * END_WIDTH);
    let field = ui
        .add(field)
        .on_hover_text("Its name")
        .marked(format!("name {}", path.then(name)));
    if field.has_focus() {
        ui.data_mut(|data| data.insert_temp(id, typed.clone()));
    }
    field.lost_focus().then_some(typed)
}

fn widget(ui: &mut Ui, value: &mut Value, slot: Slot, path: &Path) {
    if let Kind::Optional(_) = slot.kind {
        let mut is_set = *value != Value::Nothing;
        if ui
            .add(egui::Checkbox::without_text(&mut is_set))
            .marked(format!("switch {path}"))
            .changed()
        {
            *value = if is_set { slot.inner().example() } else { Value::Nothing };
        }
    }
    let slot = slot.required();
    match (&mut *value, slot.kind) {
        (Value::Bool(flag), _) => {
            ui.add(egui::Checkbox::without_text(flag)).marked(path);
        }
        (Value::Number(number), _) => {
            ui.spacing_mut().slider_width = (ui.available_width() - NUMBER_WIDTH - 8.0).max(20.0);
            slider(ui, number, slot).marked(path);
            number_box(ui, number, slot, true, NUMBER_WIDTH).marked(format!("type {path}"));
        }
        (Value::List(parts), Kind::Vector { len, .. }) => {
            ui.spacing_mut().item_spacing.x = 3.0;
            let width = ui.available_width() / len as f32 - 3.0;
            for (part, axis) in parts.iter_mut().zip(AXES) {
                if let Value::Number(number) = part {
                    number_box(ui, number, slot.inner(), false, width)
                        .on_hover_text(format!("{axis} {}", slot.limits.unit))
                        .marked(path.then(axis));
                }
            }
        }
        (Value::List(items), _) => {
            ui.weak(format!("{} in the list", items.len()));
        }
        (Value::Text(text), _) if let Some(names) = slot.limits.names => super::choices::picker(ui, text, names, path),
        (Value::Text(name), Kind::File) => super::file_field::show(ui, name, path),
        (Value::Text(text), _) => {
            let field = if text.contains('\n') {
                egui::TextEdit::multiline
            } else {
                egui::TextEdit::singleline
            };
            ui.add(field(text).desired_rows(1).desired_width(ui.available_width() - 8.0))
                .marked(path);
        }
        (Value::Color(color), _) => color_picker(ui, color, path),
        (Value::Record(..), Kind::Choice(variants)) => variant_picker(ui, value, variants, path),
        _ => {}
    }
}

fn color_picker(ui: &mut Ui, color: &mut Color, path: &Path) {
    ui.color_edit_button_srgb(&mut color.0);
    let id = ui.id().with("hex");
    let mut hex = ui
        .data_mut(|data| data.remove_temp(id))
        .unwrap_or_else(|| color.to_string());
    let response = ui
        .add(
            egui::TextEdit::singleline(&mut hex)
                .font(egui::TextStyle::Monospace)
                .desired_width(62.0),
        )
        .marked(path);
    if response.changed() {
        *color = Color::parse(&hex).unwrap_or(*color);
    }
    if response.has_focus() {
        ui.data_mut(|data| data.insert_temp::<String>(id, hex));
    }
}

fn variant_picker(ui: &mut Ui, value: &mut Value, variants: &[&'static Record], path: &Path) {
    let Some(current) = value.variant() else { return };
    let picker = egui::ComboBox::from_id_salt("variant")
        .selected_text(current)
        .width(ui.available_width() - 2.0)
        .show_ui(ui, |ui| {
            for variant in variants {
                let option = ui
                    .selectable_label(variant.name == current, variant.name)
                    .on_hover_text(plain_doc(variant.doc));
                if option.marked(format!("pick {}", variant.name)).clicked() && variant.name != current {
                    *value = variant.default_value();
                }
            }
        });
    picker.response.marked(path);
}
