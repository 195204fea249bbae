//! A widget for each kind of value.

use bevy_egui::egui::{self, Ui};

use super::{
    choices,
    form::Form,
    numbers::{number_box, slider},
};
use crate::{
    scene::{
        Color, Path, Value,
        schema::{AXES, Kind, Names, Record, Slot, plain_doc},
    },
    ui::{commands::Command, dialogs::BrowserMode, dropdown, fields::FieldAction, probe::Marked},
};

/// In points.
const NUMBER_WIDTH: f32 = 68.0;

impl Form<'_> {
    /// `in_force` is shown, and is where the value starts from, while an option is off. A `Literal` here is a parameter's path.
    pub(super) fn widget(&mut self, ui: &mut Ui, value: &mut Value, in_force: Option<Value>, slot: Slot, path: &Path) {
        if let Kind::Optional(_) = slot.kind {
            let mut is_set = *value != Value::Nothing;
            let switch = ui.add(egui::Checkbox::without_text(&mut is_set));
            if switch.marked(format!("switch {path}")).changed() {
                *value = match is_set {
                    true => in_force.clone().unwrap_or_else(|| slot.inner().example()),
                    false => Value::Nothing,
                };
            }
        }
        let slot = slot.required();
        if let Some(Names::Objects) = slot.limits.names {
            let pick = ui.small_button("🎯").on_hover_text("Pick it in the picture");
            if pick.marked(format!("pick for {path}")).clicked() {
                self.requests.push(Command::Field(FieldAction::Pick, path.clone()));
            }
        }
        let Some(in_force) = in_force.filter(|_| *value == Value::Nothing) else {
            return self.required_widget(ui, value, slot, path);
        };
        // Changing it switches the option on.
        let mut shown = in_force.clone();
        ui.multiply_opacity(0.5);
        self.required_widget(ui, &mut shown, slot, path);
        if shown != in_force {
            *value = shown;
        }
    }

    fn required_widget(&mut self, ui: &mut Ui, value: &mut Value, slot: Slot, path: &Path) {
        let mark = path.to_string();
        match (&mut *value, slot.kind) {
            (Value::Bool(flag), _) => drop(ui.add(egui::Checkbox::without_text(flag)).marked(path)),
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
            (Value::List(items), _) => drop(ui.weak(format!("{} in the list", items.len()))),
            (Value::Text(text), _) if let Some(names) = slot.limits.names => {
                let options = || dropdown::plain(choices::names(self.scene, path, names, slot.limits));
                *text = dropdown::show(ui, &mark, text, options).unwrap_or(std::mem::take(text));
            }
            (Value::Text(text), Kind::Literal) => {
                let options = || dropdown::plain(self.scene.live_paths());
                *text = dropdown::show(ui, &mark, text, options).unwrap_or(std::mem::take(text));
            }
            (Value::Text(_), Kind::File) => {
                let is_clicked = ui.button("Choose a file…").marked(format!("browse {path}")).clicked();
                self.requests
                    .extend(is_clicked.then(|| Command::Browse(BrowserMode::Pick(path.clone()))));
            }
            (Value::Text(text), _) => {
                let has_lines = text.contains('\n') || path.0.last().is_some_and(|name| name == "text");
                let field = if has_lines {
                    egui::TextEdit::multiline
                } else {
                    egui::TextEdit::singleline
                };
                ui.add(field(text).desired_rows(1).desired_width(ui.available_width() - 8.0))
                    .marked(path);
            }
            (Value::Color(color), _) => color_picker(ui, color, path),
            (Value::Record(record, _), Kind::Choice(variants)) => {
                let can_be_learnt = variants[0].name == "Knob";
                if can_be_learnt
                    && ui
                        .small_button("Learn")
                        .on_hover_text("Then move the control")
                        .marked(format!("learn {path}"))
                        .clicked()
                {
                    self.requests
                        .push(Command::Field(FieldAction::LearnSource, path.clone()));
                }
                if let Some(other) = variant_picker(ui, record, variants, &mark) {
                    *value = other.default_value();
                }
            }
            _ => {}
        }
    }
}

/// A file's name has a line to itself.
pub fn file_name(ui: &mut Ui, name: &mut String, path: &Path) {
    let field = egui::TextEdit::singleline(name)
        .hint_text("or type its name")
        .desired_width(ui.available_width() - 12.0);
    if ui.add(field).marked(path).changed() {
        // As a file would be read, so that the scene is the same once it is saved.
        *name = name.replace('\\', "/").replace('"', "");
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

/// Returns the other variant that was chosen.
fn variant_picker(ui: &mut Ui, current: &Record, variants: &[&'static Record], mark: &str) -> Option<&'static Record> {
    let options = || {
        variants
            .iter()
            .map(|variant| (variant.name.into(), plain_doc(variant.doc)))
            .collect()
    };
    let chosen = dropdown::show(ui, mark, current.name, options).filter(|name| name != current.name)?;
    variants.iter().copied().find(|variant| variant.name == chosen)
}
