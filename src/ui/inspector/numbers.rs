//! The slider and the box of a number.

use bevy_egui::egui::{self, SliderClamping, Ui};

use crate::scene::schema::{Kind, Slot};

#[derive(Clone, Default)]
struct OutOfRange(String);

/// Why a number that was just typed was not taken as it is.
pub fn take_note(context: &egui::Context) -> Option<String> {
    context
        .data_mut(|data| data.remove_temp::<OutOfRange>(egui::Id::NULL))
        .map(|note| note.0)
}

pub fn slider(ui: &mut Ui, number: &mut f64, slot: Slot) -> egui::Response {
    let (low, high) = slot.limits.slider;
    let mut moved = *number;
    let slider = egui::Slider::new(&mut moved, low..=high).logarithmic(slot.limits.logarithmic);
    let response = ui.add(slider.show_value(false).clamping(SliderClamping::Edits));
    accept(number, moved, slot);
    response
}

pub fn number_box(ui: &mut Ui, number: &mut f64, slot: Slot, with_unit: bool, width: f32) -> egui::Response {
    let limits = slot.limits;
    let mut typed = *number;
    let speed = if limits.logarithmic {
        number.abs().max(limits.slider.0) / 100.0
    } else {
        (limits.slider.1 - limits.slider.0) / 400.0
    };

    let field = egui::DragValue::new(&mut typed)
        .speed(speed)
        .suffix(if with_unit { limits.suffix() } else { String::new() })
        .custom_formatter(|number, _| short(number))
        .custom_parser(|text| {
            text.trim()
                .trim_end_matches(limits.unit)
                .trim()
                .replace('−', "-")
                .replace(',', ".")
                .parse()
                .ok()
        })
        .update_while_editing(false);
    let response = ui.scope(|ui| {
        ui.spacing_mut().button_padding.x = 2.0;
        ui.add_sized([width, ui.spacing().interact_size.y], field)
    });
    // Leaving the box untouched hands back the rounded text, which is no change.
    if short(typed) != short(*number) || typed != short(typed).parse().unwrap_or(typed) {
        if !(limits.min..=limits.max).contains(&typed) && !response.inner.dragged() {
            let note = OutOfRange(format!(
                "{} is out of range: it takes {}",
                short(typed),
                slot.describe()
            ));
            ui.data_mut(|data| data.insert_temp(egui::Id::NULL, note));
        }
        accept(number, typed, slot);
    }
    response.inner
}

/// `number` to five significant digits.
fn short(number: f64) -> String {
    let rounded: f64 = if number.fract() == 0.0 {
        number
    } else {
        format!("{number:.4e}").parse().unwrap_or(number)
    };
    if rounded != 0.0 && rounded.abs() < 1e-4 {
        format!("{rounded:e}")
    } else {
        rounded.to_string()
    }
}

/// Sets `number` to `new`, rounded and clamped as the field's declaration requires.
fn accept(number: &mut f64, new: f64, slot: Slot) {
    if new != *number && new.is_finite() {
        let new = if matches!(slot.kind, Kind::Number { whole: true }) {
            new.round()
        } else {
            new
        };
        *number = new.clamp(slot.limits.min, slot.limits.max);
    }
}
