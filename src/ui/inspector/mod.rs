//! The right panel. It is made from the declarations, so no kind of object has a panel of its own.

mod choices;
mod copy_for_game;
mod file_field;
mod numbers;
mod widgets;

use bevy::prelude::*;
use bevy_egui::egui;
pub use file_field::offer_file;
pub use widgets::label;

use super::{
    dialogs::{BrowserMode, Dialogs},
    document::Document,
    panels::RootUi,
    probe::Marked,
    status::Status,
    theme,
};
use crate::{
    scene::{Fields, Object, Path, Refusal, Scene, Value, name_fault, schema::plain_doc},
    view::Exhibit,
};

/// The scene's fields that have a page to themselves.
pub fn pages() -> impl Iterator<Item = &'static str> {
    Scene::record()
        .fields
        .iter()
        .filter(|field| field.flags.page)
        .map(|field| field.name())
}

#[derive(Resource)]
pub struct Inspector {
    /// What is selected. The empty path selects the General page, which has the fields that no other page has.
    pub subject: Path,
    /// A change that is not valid yet, such as a cue's half-typed path, and why.
    draft: Option<(Path, Value, Refusal)>,
    /// An object's name while it is being typed.
    name: Option<String>,
}

impl Inspector {
    pub fn new(subject: Path) -> Self {
        Self {
            subject,
            draft: None,
            name: None,
        }
    }

    /// Selects the first object that is not a ground, or else the General page.
    pub fn of_first_object(scene: &Scene) -> Self {
        let first = scene
            .objects
            .iter()
            .find(|(_, object)| !matches!(object, Object::Ground(_)));
        Self::new(first.map(|(name, _)| Path::object(name)).unwrap_or_default())
    }

    /// Why the change in the fields is not applied yet.
    pub fn refusal(&self) -> Option<&str> {
        self.draft.as_ref().map(|(.., refusal)| refusal.0.as_str())
    }

    pub fn discard_draft(&mut self) {
        self.draft = None;
    }
}

pub fn show(
    mut root: ResMut<RootUi>,
    mut inspector: ResMut<Inspector>,
    mut document: ResMut<Document>,
    exhibit: Res<Exhibit>,
    mut dialogs: ResMut<Dialogs>,
    mut status: ResMut<Status>,
) {
    let panel = egui::Panel::right("inspector")
        .frame(root.panel_frame())
        .default_size(370.0)
        .size_range(330.0..=640.0);
    panel.show(&mut root, |ui| {
        contents(ui, &mut inspector, &mut document, &mut status, &exhibit)
    });
    if let Some(field) = file_field::take_request(root.ctx()) {
        dialogs.browse(BrowserMode::Pick(field), &document);
    }
    if let Some(note) = numbers::take_note(root.ctx()) {
        status.notify(note);
    }
}

fn contents(
    ui: &mut egui::Ui,
    inspector: &mut Inspector,
    document: &mut Document,
    status: &mut Status,
    exhibit: &Exhibit,
) {
    let subject = inspector.subject.clone();
    match subject.object_name() {
        Some(name) if document.scene().objects.get(name).is_none() => {
            *inspector = Inspector::new(Path::default());
            return;
        }
        Some(name) => {
            name_field(ui, name, inspector, document, status);
            copy_for_game::button(ui, name, document.scene(), status);
        }
        None => {
            ui.heading(subject.0.first().map_or("General".into(), |field| label(field)));
        }
    }
    choices::offer(ui.ctx(), document.scene(), &subject);
    if let Some(refusal) = inspector.refusal() {
        // At the foot, so that the fields hold still under the pointer.
        egui::Panel::bottom("refusal").show(ui, |ui| {
            ui.colored_label(theme::WARNING, format!("Not applied yet. {refusal}"))
        });
    }
    egui::ScrollArea::vertical()
        .id_salt(&subject)
        .auto_shrink(false)
        .show(ui, |ui| {
            if subject.0.is_empty() {
                for field in Scene::record()
                    .fields
                    .iter()
                    .filter(|field| !field.flags.page && !field.flags.hidden)
                {
                    edit(inspector, document, subject.then(field.name()), |value, _, path| {
                        widgets::field(ui, field, value, path)
                    });
                }
            } else {
                edit(inspector, document, subject.clone(), |value, slot, path| {
                    let field = Scene::record().field(&path.0[0]).map_or("", |field| field.doc);
                    ui.weak(plain_doc(if let Value::Record(record, _) = value {
                        record.doc
                    } else {
                        field
                    }));
                    ui.add_space(4.0);
                    widgets::contents(ui, value, slot, path);
                });
            }
            if let Some(name) = subject.object_name() {
                readings(ui, name, exhibit);
            }
        });
}

/// Lets `widgets` change the value at `path`, and passes any change to the document.
fn edit(
    inspector: &mut Inspector,
    document: &mut Document,
    path: Path,
    widgets: impl FnOnce(&mut Value, crate::scene::schema::Slot, &Path),
) {
    let Ok((current, slot)) = document.scene().get(&path) else {
        return;
    };
    let draft = inspector.draft.as_ref().filter(|draft| draft.0 == path);
    let before = draft.map_or(current, |draft| draft.1.clone());
    let mut value = before.clone();
    widgets(&mut value, slot, &path);
    if value != before {
        let mut scene = document.scene().clone();
        let outcome = scene.set(&path, value.clone()).and_then(|()| document.change(scene));
        inspector.draft = outcome.err().map(|refusal| (path, value, refusal));
    }
}

fn name_field(ui: &mut egui::Ui, name: &str, inspector: &mut Inspector, document: &mut Document, status: &mut Status) {
    let typed = inspector.name.get_or_insert_with(|| name.to_owned());
    let field = egui::TextEdit::singleline(typed)
        .font(egui::TextStyle::Heading)
        .desired_width(f32::INFINITY);
    if !ui
        .add(field)
        .on_hover_text("The object's name, which starts its paths")
        .marked("name")
        .lost_focus()
    {
        return;
    }
    let Some(new) = inspector.name.take().filter(|new| new != name) else {
        return;
    };
    let taken = document
        .scene()
        .objects
        .get(&new)
        .map(|_| "another object has that name");
    match name_fault(&new).or(taken) {
        Some(fault) => status.error = Some(format!("{name} keeps its name: {fault}")),
        None => {
            status.replace_error(document.commit(|scene| scene.rename_object(name, &new)));
            *inspector = Inspector::new(Path::object(&new));
        }
    }
}

fn readings(ui: &mut egui::Ui, name: &str, exhibit: &Exhibit) {
    let Some(metrics) = exhibit.playback.readings().of(name) else {
        return;
    };
    if !metrics.is_empty() {
        theme::section(ui, "Readings, in SI units");
    }
    egui::Grid::new("readings").show(ui, |ui| {
        for &(what, figure) in metrics {
            ui.label(label(what));
            ui.monospace(if what.ends_with("energy_error") {
                reading(100.0 * figure) + " %"
            } else {
                reading(figure)
            });
            ui.end_row();
        }
    });
}

/// A measured figure, or a dash where there is none.
pub fn reading(figure: f64) -> String {
    match figure {
        _ if !figure.is_finite() => "–".into(),
        _ if figure.fract() == 0.0 && figure.abs() < 1e9 => figure.to_string(),
        _ if (1e-3..1e5).contains(&figure.abs()) => format!("{figure:.4}"),
        _ => format!("{figure:.2e}"),
    }
}
