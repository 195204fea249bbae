//! The right panel. It is made from the declarations, so no kind of object has a panel of its own.

mod choices;
mod copy_for_game;
mod field_menu;
mod form;
mod in_force;
mod numbers;
mod relevance;
mod widgets;

use std::collections::HashMap;

use bevy::prelude::*;
use bevy_egui::egui;
pub use form::{Form, label};

use super::{
    commands::Command, document::Document, panels::RootUi, preferences::Preferences, probe::Marked, status::Status,
    theme,
};
use crate::{
    scene::{
        Fields, Object, Path, Refusal, Scene, Value, name_fault,
        schema::{Slot, plain_doc},
    },
    sim::PointName,
    view::{Exhibit, Viewpoint},
};

/// The scene's fields that have a page to themselves.
pub fn pages() -> impl Iterator<Item = &'static str> {
    Scene::record()
        .fields
        .iter()
        .filter(|field| field.flags.page)
        .map(|field| field.name())
}

/// Values from a file browser, the picture or a controller, each of which its field takes when it is next drawn. The
/// field may be part of a change that is not valid yet, and so not in the document.
#[derive(Resource, Default)]
pub struct Offers(pub HashMap<Path, Value>);

#[derive(Resource)]
pub struct Inspector {
    /// What is selected. The empty path selects the General page, which has the fields that no other page has.
    pub subject: Path,
    /// The other objects that are selected.
    pub others: Vec<String>,
    /// The part of the object that has the handles, such as a spout. With none, the whole.
    pub part: Option<Path>,
    /// The point of the object that was clicked.
    pub point: Option<u64>,
    /// A change that is not valid yet, such as a cue's half-typed path, and why.
    draft: Option<(Path, Value, Refusal)>,
    /// An object's name while it is being typed.
    name: Option<String>,
}

impl Inspector {
    pub fn new(subject: Path) -> Self {
        Self {
            subject,
            others: Vec::new(),
            part: None,
            point: None,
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

    /// Selects these objects, and shows the first.
    pub fn of_objects(names: Vec<String>) -> Self {
        let mut names = names.into_iter();
        let subject = names.next().map(|name| Path::object(&name)).unwrap_or_default();
        Self {
            others: names.collect(),
            ..Self::new(subject)
        }
    }

    pub fn selected(&self) -> impl Iterator<Item = &str> {
        self.subject
            .object_name()
            .into_iter()
            .chain(self.others.iter().map(String::as_str))
    }

    /// Selects an object alone, or adds it to the selection or takes it out.
    pub fn select(&mut self, name: &str, extends: bool) {
        let mut names: Vec<String> = self
            .selected()
            .filter(|own| extends && *own != name)
            .map(String::from)
            .collect();
        if !extends || self.selected().all(|own| own != name) {
            names.insert(0, name.into());
        }
        *self = Self::of_objects(names);
    }

    pub fn picked_point(&self) -> Option<PointName> {
        Some(PointName {
            object: self.subject.object_name()?.into(),
            index: self.point?,
        })
    }

    /// The index of the cue that is selected.
    pub fn cue(&self) -> Option<usize> {
        self.subject
            .0
            .get(1)
            .filter(|_| self.subject.is_under("cues"))?
            .parse()
            .ok()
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
    (exhibit, viewpoint): (Res<Exhibit>, Res<Viewpoint>),
    mut offers: ResMut<Offers>,
    mut status: ResMut<Status>,
    mut preferences: ResMut<Preferences>,
    mut requests: MessageWriter<Command>,
    mut search: Local<String>,
) {
    inspector
        .others
        .retain(|name| document.scene().objects.get(name).is_some());
    if inspector.subject.0.len() > 1 && document.scene().get(&inspector.subject).is_err() {
        *inspector = Inspector::new(Path::default());
    }
    let panel = egui::Panel::right("inspector")
        .frame(root.panel_frame())
        .default_size(preferences.inspector_width)
        .size_range(340.0..=640.0);
    let panel = panel.show(&mut root, |ui| {
        heading(ui, &mut inspector, &mut document, &mut status);
        let field = egui::TextEdit::singleline(&mut *search).hint_text("🔍 Search the fields");
        if ui.add(field.desired_width(f32::INFINITY)).marked("search").lost_focus()
            && ui.input(|input| input.key_pressed(egui::Key::Escape))
        {
            search.clear();
        }
        if let Some(refusal) = inspector.refusal() {
            // At the foot, so that the fields hold still under the pointer.
            egui::Panel::bottom("refusal").show(ui, |ui| {
                ui.colored_label(theme::WARNING, format!("Not applied yet. {refusal}"))
            });
        }
        let mut form = Form {
            scene: document.scene(),
            exhibit: &exhibit,
            viewpoint: &viewpoint,
            offers: &mut offers,
            search: search.clone(),
            drivers: field_menu::drivers(document.scene()),
            requests: Vec::new(),
        };
        let area = egui::ScrollArea::vertical()
            .id_salt(&inspector.subject)
            .auto_shrink(false);
        let change = area.show(ui, |ui| contents(ui, &mut form, &inspector)).inner;
        requests.write_batch(form.requests);
        if let Some((path, value)) = change {
            let mut scene = document.scene().clone();
            let outcome = scene.set(&path, value.clone()).and_then(|()| document.change(scene));
            inspector.draft = outcome.err().map(|refusal| (path, value, refusal));
        }
    });
    preferences.inspector_width = panel.response.rect.width();
    if let Some(note) = numbers::take_note(root.ctx()) {
        status.notify(note);
    }
}

fn heading(ui: &mut egui::Ui, inspector: &mut Inspector, document: &mut Document, status: &mut Status) {
    let subject = inspector.subject.clone();
    if let Some(name) = subject.object_name() {
        name_field(ui, name, inspector, document, status);
        copy_for_game::button(ui, name, document.scene(), status);
    } else if inspector.cue().is_some() {
        ui.heading("Key");
    } else {
        ui.heading(subject.0.first().map_or("General".into(), |field| label(field)));
    }
}

/// Returns the value that was changed, with its path.
fn contents(ui: &mut egui::Ui, form: &mut Form, inspector: &Inspector) -> Option<(Path, Value)> {
    let subject = &inspector.subject;
    let scene = form.scene;
    if subject.0.is_empty() {
        let fields = Scene::record()
            .fields
            .iter()
            .filter(|field| !field.flags.page && !field.flags.hidden);
        let changes = fields.filter_map(|field| {
            edit(inspector, scene, subject.then(field.name()), |value, _| {
                form.field(ui, field, value, None, subject)
            })
        });
        return changes.reduce(|_, last| last);
    }
    if let Some(point) = inspector.point {
        point_figures(ui, point, form);
    }
    let change = edit(inspector, scene, subject.clone(), |value, slot| {
        let field = Scene::record().field(&subject.0[0]).map_or("", |field| field.doc);
        ui.weak(plain_doc(if let Value::Record(record, _) = value {
            record.doc
        } else {
            field
        }));
        ui.add_space(4.0);
        form.contents(ui, value, slot, subject);
    });
    if let Some(figures) = subject
        .object_name()
        .and_then(|name| form.exhibit.playback.readings().of(name))
    {
        readings(ui, figures);
    }
    change
}

/// Lets `widgets` change the value at `path`, or the draft of it, and returns it if they did.
fn edit(
    inspector: &Inspector,
    scene: &Scene,
    path: Path,
    widgets: impl FnOnce(&mut Value, Slot),
) -> Option<(Path, Value)> {
    let (current, slot) = scene.get(&path).ok()?;
    let draft = inspector.draft.as_ref().filter(|draft| draft.0 == path);
    let before = draft.map_or(current, |draft| draft.1.clone());
    let mut value = before.clone();
    widgets(&mut value, slot);
    (value != before).then_some((path, value))
}

fn point_figures(ui: &mut egui::Ui, point: u64, form: &mut Form) {
    egui::Frame::group(ui.style()).show(ui, |ui| {
        ui.set_width(ui.available_width());
        ui.horizontal(|ui| {
            ui.strong(format!("Point {point}"));
            if ui
                .small_button("Plot")
                .on_hover_text("Plots its motion over the whole run")
                .marked("Plot")
                .clicked()
            {
                form.requests.push(Command::PlotSelected);
            }
            for (label, entry) in [
                ("Velocity", "Velocity arrows"),
                ("Force", "Force arrows"),
                ("Strobe", "Strobe images"),
            ] {
                if ui.small_button(label).on_hover_text(entry).marked(label).clicked() {
                    form.requests.push(Command::Add(entry));
                }
            }
        });
        for &(name, figure) in form.exhibit.playback.motion.figures() {
            ui.label(format!("{}: {figure:.3} {}", label(name), unit(name)))
                .marked(format!("{name} {figure:.3}"));
        }
    });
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

/// A figure's unit, by its name.
pub fn unit(name: &str) -> &'static str {
    let units = [
        ("energy", "J"),
        ("length", "m"),
        ("distance", "m"),
        ("range", "m"),
        ("height", "m"),
        ("period", "s"),
        ("flight", "s"),
        ("speed", "m/s"),
        ("mass", "kg"),
        ("force", "N"),
        ("volume", "m³"),
    ];
    units
        .into_iter()
        .find(|(ending, _)| name.ends_with(ending))
        .map_or("", |(_, unit)| unit)
}

fn readings(ui: &mut egui::Ui, figures: &[(&str, f64)]) {
    // The instruments show the energy, and tell its losses from its error.
    let figures: Vec<_> = figures.iter().filter(|(name, _)| !name.contains("energy")).collect();
    if !figures.is_empty() {
        theme::section(ui, "Readings");
    }
    egui::Grid::new("readings").show(ui, |ui| {
        for &(name, figure) in figures {
            ui.label(label(name));
            ui.monospace(format!("{} {}", reading(figure), unit(name)));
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
