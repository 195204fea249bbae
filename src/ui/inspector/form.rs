//! Rows for any settings, made from their declarations.

use std::collections::HashMap;

use bevy_egui::egui::{self, RichText, Ui, collapsing_header::CollapsingState};

use super::{
    Offers,
    field_menu::{self, Driver},
    in_force,
    relevance::{self, Siblings},
};
use crate::{
    scene::{
        Path, Scene, Value, name_fault,
        schema::{Field, Kind, Record, Slot, plain_doc},
        write,
    },
    ui::{commands::Command, dropdown, fields, keyframes, probe::Marked, theme},
    view::{Exhibit, Viewpoint},
};

/// Widths in points: of the labels at the top level, and of the buttons at a row's end.
const LABEL_WIDTH: f32 = 120.0;
const END_WIDTH: f32 = 40.0;
/// The rest of a longer list is reached from the timeline, or in its file.
const MAX_ITEMS_SHOWN: usize = 200;

pub struct Form<'a> {
    /// The document, which the names and paths in the fields refer to.
    pub scene: &'a Scene,
    pub exhibit: &'a Exhibit,
    pub viewpoint: &'a Viewpoint,
    pub offers: &'a mut Offers,
    /// Only fields that have these words are shown.
    pub search: String,
    /// By the paths that they set.
    pub drivers: HashMap<&'a str, Driver>,
    pub requests: Vec<Command>,
}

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

/// Whether a field, or any inside it, has the words of `search`.
fn is_found(field: &Field, value: &Value, search: &str) -> bool {
    fn is_inside(value: &Value, search: &str) -> bool {
        match value {
            Value::Record(record, values) => record
                .fields
                .iter()
                .zip(values)
                .any(|(field, value)| is_found(field, value, search)),
            Value::List(items) => items.iter().any(|item| is_inside(item, search)),
            Value::Map(entries) => entries.iter().any(|(_, item)| is_inside(item, search)),
            _ => false,
        }
    }
    is_named(field, search) || is_inside(value, search)
}

fn is_named(field: &Field, search: &str) -> bool {
    dropdown::matches(
        &format!("{} {} {}", field.name(), label(field.name()), field.doc),
        search,
    )
}

impl Form<'_> {
    /// A row for each part of a struct, a list or a map.
    pub fn contents(&mut self, ui: &mut Ui, value: &mut Value, slot: Slot, path: &Path) {
        let slot = slot.required();
        let (min_items, max_items) = slot.limits.items;
        let adds = |ui: &mut Ui, count: usize| {
            count < max_items && ui.button("Add").marked(format!("add to {path}")).clicked()
        };
        let mut removed = None;
        match value {
            Value::Record(record, values) => self.record(ui, record, values, path),
            Value::List(items) => {
                let count = items.len();
                for (place, value) in items.iter_mut().enumerate().take(MAX_ITEMS_SHOWN) {
                    let title = |ui: &mut Ui| drop(ui.label(place.to_string()));
                    if self.item(ui, title, value, slot.inner(), &path.then(place), count > min_items) {
                        removed = Some(place);
                    }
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
                    let title = |ui: &mut Ui| typed = new_name(ui, name, path);
                    if self.item(ui, title, value, slot.inner(), &path.then(&*name), count > min_items) {
                        removed = Some(place);
                    }
                    let is_free =
                        |new: &String| name_fault(new).is_none() && entries.iter().all(|entry| entry.0 != *new);
                    if let Some(new) = typed.filter(is_free) {
                        entries[place].0 = new;
                    }
                }
                if adds(ui, count) {
                    let mut names = (1..).map(|number| format!("new-{number}"));
                    let name = names.find(|name| entries.iter().all(|entry| entry.0 != *name));
                    entries.extend(name.map(|name| (name, slot.inner().example())));
                }
                if let Some(place) = removed {
                    entries.remove(place);
                }
            }
            _ => {}
        }
    }

    /// Returns whether it is to be removed.
    fn item(
        &mut self,
        ui: &mut Ui,
        title: impl FnOnce(&mut Ui),
        value: &mut Value,
        slot: Slot,
        path: &Path,
        can_go: bool,
    ) -> bool {
        let mut is_removed = false;
        self.row(ui, title, value, None, slot, path, |ui, _| {
            let remove = ui.add_enabled(can_go, egui::Button::new("🗙").frame(false));
            is_removed = remove
                .on_hover_text("Remove")
                .marked(format!("remove {path}"))
                .clicked();
        });
        is_removed
    }

    fn record(&mut self, ui: &mut Ui, record: &'static Record, values: &mut [Value], path: &Path) {
        let siblings = Siblings {
            record,
            values: values.into(),
        };
        let is_object = path.0.len() == 2 && path.object_name().is_some();
        let rank = |position: usize| {
            if is_object {
                relevance::rank(record.fields[position].name())
            } else {
                Some(0)
            }
        };
        let is_shown = |&position: &usize| {
            let field = &record.fields[position];
            !siblings.is_idle(field.name(), path, self.scene) && is_found(field, &values[position], &self.search)
        };
        let mut order: Vec<usize> = (0..values.len()).filter(is_shown).collect();
        order.sort_by_key(|&position| rank(position).unwrap_or(usize::MAX));
        let first_rare = order.iter().position(|&position| rank(position).is_none());
        for (place, position) in order.into_iter().enumerate() {
            if first_rare == Some(place) && place > 0 {
                theme::section(ui, "More");
            }
            self.field(
                ui,
                &record.fields[position],
                &mut values[position],
                Some(&siblings),
                path,
            );
        }
        self.follow_target(&siblings, values);
    }

    /// The value and the slot of the parameter that a cue, a modulation, a mapping or a slider sets.
    fn target(&self, text: &str) -> Option<(Value, Slot)> {
        self.scene.get(&self.scene.path(text).ok()?).ok()
    }

    /// Once such a thing is given another parameter, its values must suit that.
    fn follow_target(&self, before: &Siblings, values: &mut [Value]) {
        let record = before.record;
        let now = |name: &str| record.position(name).map(|position| values[position].clone());
        let Some(Value::Text(text)) = now("path").filter(|_| sets_parameter(record)) else {
            return;
        };
        let mut changes = Vec::new();
        if now("do").is_some_and(|event| event != Value::Nothing) {
            changes.extend(["path", "to"].map(|name| (name, Value::Text(String::new()))));
        } else if let Some((value, slot)) = self.target(&text).filter(|_| text != before.text("path")) {
            let (low, high) = fields::useful_range(slot);
            changes.push(("to", Value::Text(write(&value, slot, ""))));
            changes.extend(
                [("low", low), ("left", low), ("high", high), ("right", high)]
                    .map(|(name, end)| (name, Value::Number(end))),
            );
        }
        for (name, value) in changes {
            if let Some(position) = record.position(name) {
                values[position] = value;
            }
        }
    }

    /// `parent` is the path of the struct that has it.
    pub fn field(&mut self, ui: &mut Ui, field: &Field, value: &mut Value, siblings: Option<&Siblings>, parent: &Path) {
        let path = parent.then(field.name());
        if !is_found(field, value, &self.search) {
            return;
        }
        let mut slot = field.slot();
        let text = self.scene.path_text(&path);
        let driver = field_menu::driver_of(&self.drivers, &text, slot);
        // A driven field shows where it is now.
        let live = driver.and_then(|_| self.exhibit.scene().get(&path).ok());
        let mut shown = live.map_or(value.clone(), |(live, _)| live);
        let mut is_literal = false;
        if let Some(siblings) = siblings.filter(|siblings| sets_parameter(siblings.record)) {
            let target = self.target(siblings.text("path")).map(|(_, target)| target);
            match (field.name(), target) {
                ("path", _) => slot.kind = Kind::Literal,
                ("low" | "high" | "left" | "right", Some(target))
                    if matches!(target.required().kind, Kind::Number { .. }) =>
                {
                    slot = target.required()
                }
                ("to", Some(target))
                    if let Ok((_, parsed)) = self.scene.assignment(siblings.text("path"), siblings.text("to")) =>
                {
                    (shown, slot, is_literal) = (parsed, target, true);
                }
                ("to", _) => slot.kind = Kind::Text,
                _ => {}
            }
        }
        let is_off = shown == Value::Nothing;
        let in_force = siblings
            .filter(|_| is_off)
            .and_then(|own| in_force::value(field.name(), own, parent, self.exhibit, self.viewpoint));
        let default = (field.default)();
        let title = title(field, &path, driver, *value != default);
        // All that is inside a field that was searched for is shown.
        let search = if is_named(field, &self.search) {
            std::mem::take(&mut self.search)
        } else {
            self.search.clone()
        };
        let before = shown.clone();
        let is_live = Scene::is_live(&path) && self.scene.get(&path).is_ok();
        let is_keyed_now = driver == Some(Driver::Keys)
            && keyframes::key_at(self.scene, &text, self.exhibit.playback.time()).is_some();
        let mut choice = None;
        self.row(ui, title, &mut shown, in_force, slot, &path, |ui, shown| {
            let row = field_menu::Row {
                path: &path,
                text: &text,
                slot,
                is_live,
                driver,
                is_keyed_now,
            };
            choice = field_menu::show(ui, &row, shown, (*value != default && !is_literal).then_some(&default));
        });
        self.search = search;
        match choice {
            Some(field_menu::Choice::Reset) => *value = default,
            Some(field_menu::Choice::Act(action)) => self.requests.push(Command::Field(action, path)),
            None if shown == before => {}
            None if is_literal => *value = Value::Text(write(&shown, slot, "")),
            None => *value = shown,
        }
    }

    /// A title, the value's own widget and some buttons, with the value's parts below.
    fn row(
        &mut self,
        ui: &mut Ui,
        title: impl FnOnce(&mut Ui),
        value: &mut Value,
        in_force: Option<Value>,
        slot: Slot,
        path: &Path,
        end: impl FnOnce(&mut Ui, &Value),
    ) {
        if let Some(offered) = self.offers.0.remove(path) {
            *value = offered;
        }
        let is_group = !matches!(slot.required().kind, Kind::Vector { .. })
            && matches!(value, Value::List(_) | Value::Map(_))
            || matches!(value, Value::Record(_, fields) if !fields.is_empty());
        let starts_open = !matches!(value, Value::List(items) if items.len() > 8);
        let mut fold = CollapsingState::load_with_default_open(ui.ctx(), egui::Id::new(path), starts_open);
        let across = egui::Layout::left_to_right(egui::Align::Center);
        ui.push_id(path, |ui| {
            ui.horizontal(|ui| {
                let size = egui::vec2(
                    LABEL_WIDTH - 8.0 * path.0.len().saturating_sub(3).min(5) as f32,
                    ui.spacing().interact_size.y,
                );
                ui.allocate_ui_with_layout(size, across, |ui| {
                    ui.set_min_size(size);
                    if is_group {
                        fold.show_toggle_button(ui, egui::collapsing_header::paint_default_icon);
                    }
                    title(ui);
                });
                let size = egui::vec2((ui.available_width() - END_WIDTH).max(40.0), size.y);
                ui.allocate_ui_with_layout(size, across, |ui| {
                    ui.set_min_size(size);
                    self.widget(ui, value, in_force, slot, path);
                });
                end(ui, value);
            });
            if let (Value::Text(name), Kind::File) = (&mut *value, slot.required().kind) {
                super::widgets::file_name(ui, name, path);
            }
        });
        if is_group {
            fold.show_body_unindented(ui, |ui| ui.indent(path, |ui| self.contents(ui, value, slot, path)));
        }
    }
}

fn sets_parameter(record: &Record) -> bool {
    ["Cue", "Modulation", "Mapping", "Slider"].contains(&record.name)
}

/// A field's label, which is bright where its value is not the default.
fn title<'a>(field: &'a Field, path: &'a Path, driver: Option<Driver>, is_changed: bool) -> impl FnOnce(&mut Ui) + 'a {
    move |ui| {
        let slot = field.slot().required();
        // A vector's boxes have no room for their unit.
        let has_unit = matches!(slot.kind, Kind::Vector { .. }) && !slot.limits.unit.is_empty();
        let unit = if has_unit {
            format!(" ({})", slot.limits.unit)
        } else {
            String::new()
        };
        let text = RichText::new(label(field.name()) + &unit);
        let text = match driver {
            Some(driver) => text.color(driver.color()),
            None if is_changed => text.strong(),
            None => text,
        };
        ui.add(egui::Label::new(text).truncate().show_tooltip_when_elided(false))
            .on_hover_ui(|ui| {
                ui.label(plain_doc(field.doc));
                if matches!(slot.kind, Kind::Number { .. } | Kind::Vector { .. }) {
                    ui.weak(label(&slot.describe()));
                }
                if let Some(driver) = driver {
                    ui.colored_label(driver.color(), driver.describe());
                }
                ui.monospace(path.to_string());
            });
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
        .desired_width(ui.available_width() - 8.0);
    let field = ui
        .add(field)
        .on_hover_text("Its name")
        .marked(format!("name {}", path.then(name)));
    if field.has_focus() {
        ui.data_mut(|data| data.insert_temp(id, typed.clone()));
    }
    field.lost_focus().then_some(typed)
}
