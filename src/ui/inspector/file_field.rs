//! A file's name, with a button that opens the file browser.

use bevy_egui::egui::{self, Id, Ui};

use crate::{scene::Path, ui::probe::Marked};

const BUTTON_WIDTH: f32 = 26.0;

/// The field whose button was pressed.
#[derive(Clone, Default)]
struct Request(Path);

pub fn take_request(context: &egui::Context) -> Option<Path> {
    context
        .data_mut(|data| data.remove_temp::<Request>(Id::NULL))
        .map(|request| request.0)
}

/// Hands a name to a field, which takes it when it is next drawn. The field may be part of a change that is not valid
/// yet, and so not in the document.
pub fn offer_file(context: &egui::Context, field: Path, name: String) {
    context.data_mut(|data| data.insert_temp(Id::new((field, "picked")), name));
}

pub fn show(ui: &mut Ui, name: &mut String, path: &Path) {
    if let Some(picked) = ui.data_mut(|data| data.remove_temp(Id::new((path, "picked")))) {
        *name = picked;
    }
    let width = ui.available_width() - BUTTON_WIDTH - 14.0;
    if ui
        .add(egui::TextEdit::singleline(name).desired_width(width))
        .marked(path)
        .changed()
    {
        // As a file would be read, so that the scene is the same once it is saved.
        *name = name.replace('\\', "/").replace('"', "");
    }
    if ui
        .button("…")
        .on_hover_text("Choose a file")
        .marked(format!("browse {path}"))
        .clicked()
    {
        ui.data_mut(|data| data.insert_temp(Id::NULL, Request(path.clone())));
    }
}
