//! A drop-down list that typing filters.

use bevy_egui::egui::{self, Key, PopupCloseBehavior, Ui};

use super::{probe::Marked, scripts::arranged};

/// More than this are found by typing.
const MAX_LISTED: usize = 200;

/// Whether each word of `search` is in `text`.
pub fn matches(text: &str, search: &str) -> bool {
    let text = text.to_lowercase();
    search.to_lowercase().split_whitespace().all(|word| text.contains(word))
}

/// Returns the name that was chosen. `options` gives names with their tooltips, and is called only while the list is open.
pub fn show(ui: &mut Ui, mark: &str, current: &str, options: impl FnOnce() -> Vec<(String, String)>) -> Option<String> {
    let id = ui.id().with(mark);
    let list = egui::ComboBox::from_id_salt(mark)
        .selected_text(arranged(current))
        .width(ui.available_width() - 2.0)
        .height(360.0)
        .close_behavior(PopupCloseBehavior::CloseOnClickOutside)
        .truncate();
    let list = list.show_ui(ui, |ui| {
        let mut search: String = ui.data_mut(|data| data.get_temp(id)).unwrap_or_default();
        let field = ui.add(
            egui::TextEdit::singleline(&mut search)
                .hint_text("Type to filter")
                .desired_width(140.0),
        );
        if !field.has_focus() {
            field.request_focus();
        }
        let mut options = options();
        options.retain(|(name, _)| matches(name, &search));
        let mut chosen = options
            .first()
            .filter(|_| ui.input(|input| input.key_pressed(Key::Enter)));
        for option @ (name, hint) in options.iter().take(MAX_LISTED) {
            let entry = ui.selectable_label(name == current, arranged(name));
            let entry = if hint.is_empty() {
                entry
            } else {
                entry.on_hover_text(hint)
            };
            if entry.marked(format!("pick {name}")).clicked() {
                chosen = Some(option);
            }
        }
        if options.is_empty() {
            ui.weak("There are none");
        }
        if chosen.is_some() {
            ui.close();
        }
        ui.data_mut(|data| data.insert_temp(id, search));
        chosen.map(|(name, _)| name.clone())
    });
    list.response.marked(mark);
    if list.inner.is_none() {
        ui.data_mut(|data| data.remove::<String>(id));
    }
    list.inner.flatten()
}

/// Options that need no tooltip.
pub fn plain(names: impl IntoIterator<Item = impl Into<String>>) -> Vec<(String, String)> {
    names.into_iter().map(|name| (name.into(), String::new())).collect()
}
