//! The bottom panel: plots of motion, energy and other readings, over the whole run.

mod chart;
mod log;

use std::time::{Duration, Instant};

use bevy::prelude::*;
use bevy_egui::egui;
use chart::{Chart, Column};
use kinetarium_core::{kinds::pendulum_wave::WaveMotion, outputs::Figures};
use log::Log;

use super::{
    EditorSystems,
    commands::Command,
    document::Document,
    dropdown,
    inspector::{Inspector, label, reading, unit},
    panels::RootUi,
    preferences::Preferences,
    probe::Marked,
    status::Status,
    theme, transport,
};
use crate::{
    failure::Failure,
    files,
    scene::{Object, Scene},
    sim::{Playback, PointName, motion::Sample},
    view::Exhibit,
};

const MAX_CURVES: usize = 8;
/// A frame spends this long on finding what a newly plotted point did before.
const BACKFILL_BUDGET: Duration = Duration::from_millis(25);

/// A name, a unit, and how it is read.
type Quantity = (&'static str, &'static str, fn(&Sample) -> f64);

const QUANTITIES: [Quantity; 12] = [
    ("x", "m", |sample| sample.position.x),
    ("y", "m", |sample| sample.position.y),
    ("z", "m", |sample| sample.position.z),
    ("angle", "°", |sample| sample.angle.to_degrees()),
    ("speed", "m/s", |sample| sample.velocity.length()),
    ("velocity x", "m/s", |sample| sample.velocity.x),
    ("velocity y", "m/s", |sample| sample.velocity.y),
    ("velocity z", "m/s", |sample| sample.velocity.z),
    ("acceleration", "m/s²", |sample| sample.acceleration.length()),
    ("acceleration x", "m/s²", |sample| sample.acceleration.x),
    ("acceleration y", "m/s²", |sample| sample.acceleration.y),
    ("acceleration z", "m/s²", |sample| sample.acceleration.z),
];

pub fn plugin(app: &mut App) {
    app.init_resource::<Instruments>().add_systems(
        Update,
        (observe_start.before(transport::play), follow.after(transport::play)).in_set(EditorSystems::Play),
    );
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Debug)]
enum Tab {
    Motion,
    #[default]
    Energy,
    /// The losses, or for what has none the solver's error.
    Balance,
    Readings,
}

#[derive(Resource, Default)]
pub struct Instruments {
    tab: Tab,
    shows_whole_scene: bool,
    /// Each with the index of its quantity.
    curves: Vec<(PointName, usize)>,
    /// The curve that the others are plotted against.
    across: Option<usize>,
    /// The reading that is plotted.
    chosen: Option<&'static str>,
    log: Log,
}

pub fn toggle(mut preferences: ResMut<Preferences>) {
    preferences.shows_instruments ^= true;
}

/// A point that is plotted already gets the next quantity.
pub fn plot_selected(
    mut instruments: ResMut<Instruments>,
    inspector: Res<Inspector>,
    document: Res<Document>,
    mut preferences: ResMut<Preferences>,
) {
    let Some(object) = inspector.subject.object_name() else {
        return;
    };
    let point = PointName {
        object: object.into(),
        index: inspector.point.unwrap_or(0),
    };
    let swings = matches!(
        document.scene().objects.get(object),
        Some(Object::PendulumWave(_) | Object::DoublePendulum(_))
    );
    let suggestions = if swings { [3, 4, 0, 1] } else { [1, 6, 0, 10] };
    let is_new = |quantity: &usize| !instruments.curves.contains(&(point.clone(), *quantity));
    let quantity = suggestions.into_iter().find(is_new).unwrap_or(0);
    if instruments.curves.len() < MAX_CURVES {
        instruments.curves.push((point, quantity));
    }
    instruments.tab = Tab::Motion;
    preferences.shows_instruments = true;
}

fn observe_start(mut instruments: ResMut<Instruments>, mut exhibit: ResMut<Exhibit>) {
    if exhibit.playback.clock().tick == 0 {
        instruments.observe(&mut exhibit.playback);
    }
}

/// The furthest time that this run has reached.
fn latest(playback: &Playback) -> f64 {
    playback.history.as_ref().map_or(0.0, |history| history.latest)
}

fn follow(mut instruments: ResMut<Instruments>, inspector: Res<Inspector>, mut exhibit: ResMut<Exhibit>) {
    let playback = &mut exhibit.playback;
    instruments.log.sample(playback.readings(), latest(playback));
    let count = instruments.curves.len();
    instruments
        .curves
        .retain(|(point, _)| playback.scene().objects.get(&point.object).is_some());
    if instruments.curves.len() < count {
        instruments.across = None;
    }
    let points: Vec<PointName> = instruments.curves.iter().map(|(point, _)| point.clone()).collect();
    playback.follow_points(&points, inspector.picked_point().as_ref());
    playback.motion.fill_in(Instant::now() + BACKFILL_BUDGET);
}

/// Whether nothing takes energy from an object, or from any in the scene, so that a change is the solver's error.
fn keeps_energy(scene: &Scene, subject: Option<&str>, exhibit: &Exhibit) -> bool {
    let has_energy = |name: &str| {
        exhibit
            .playback
            .readings()
            .of(name)
            .is_some_and(|own| own.iter().any(|(name, _)| *name == "lost_energy"))
    };
    let mut objects = scene
        .objects
        .iter()
        .filter(|(name, _)| subject.map_or(has_energy(name), |subject| subject == *name));
    objects.all(|(_, object)| match object {
        Object::PendulumWave(wave) => !matches!(wave.motion, WaveMotion::Jointed { .. }),
        _ => matches!(object, Object::DoublePendulum(_) | Object::Integrators(_)),
    })
}

impl Instruments {
    /// Takes the readings of a tick that may never be drawn.
    pub fn observe(&mut self, playback: &mut Playback) {
        let tick = playback.clock().tick;
        if tick == 0 || self.log.is_due(tick) {
            let readings = playback.simulation().measure();
            self.log.sample(&readings, latest(playback));
        }
    }

    fn chart(&self, subject: Option<&str>, figures: &Figures, is_lossless: bool, exhibit: &Exhibit) -> Chart {
        let columns = |is_shown: &dyn Fn(&str) -> bool| {
            let column = |&(name, _): &(&str, f64)| {
                let (own_unit, scale) = if name.ends_with("energy_error") {
                    ("%", 100.0)
                } else {
                    (unit(name), 1.0)
                };
                let samples = self.log.series(subject, name, scale);
                Column {
                    name: label(name.trim_end_matches("_energy_error")),
                    unit: own_unit,
                    samples,
                }
            };
            Chart {
                columns: figures.iter().filter(|(name, _)| is_shown(name)).map(column).collect(),
                across: None,
            }
        };
        let curve = |(point, quantity): &(PointName, usize)| {
            let (name, unit, read) = QUANTITIES[*quantity];
            let samples = exhibit
                .playback
                .motion
                .samples(point)
                .iter()
                .map(|sample| [sample.time, read(sample)]);
            Column {
                name: format!("{} {} {name}", point.object, point.index),
                unit,
                samples: samples.collect(),
            }
        };
        match self.tab {
            Tab::Motion => Chart {
                columns: self.curves.iter().map(curve).collect(),
                across: self.across,
            },
            Tab::Energy => columns(&|name| name.ends_with("_energy") && !(is_lossless && name == "lost_energy")),
            Tab::Balance if is_lossless => columns(&|name| name.ends_with("energy_error")),
            Tab::Balance => columns(&|name| name == "lost_energy"),
            Tab::Readings => columns(&|name| Some(name) == self.chosen),
        }
    }

    fn curve_list(&mut self, ui: &mut egui::Ui) {
        let mut removed = None;
        for (index, (point, quantity)) in self.curves.iter_mut().enumerate() {
            ui.horizontal(|ui| {
                if ui
                    .add(egui::Button::new("🗙").frame(false))
                    .on_hover_text("Remove")
                    .clicked()
                {
                    removed = Some(index);
                }
                let across = ui.selectable_label(self.across == Some(index), "↔");
                if across
                    .on_hover_text("Plot the others against this, and not against time")
                    .marked(format!("across {index}"))
                    .clicked()
                {
                    self.across = Some(index).filter(|_| self.across != Some(index));
                }
                ui.add_sized(
                    [70.0, 18.0],
                    egui::Label::new(format!("{} {}", point.object, point.index)).truncate(),
                );
                let options = || dropdown::plain(QUANTITIES.map(|(name, ..)| name));
                let chosen = dropdown::show(ui, &format!("quantity {index}"), QUANTITIES[*quantity].0, options);
                *quantity = QUANTITIES
                    .iter()
                    .position(|(name, ..)| Some(*name) == chosen.as_deref())
                    .unwrap_or(*quantity);
            });
        }
        if let Some(index) = removed {
            self.curves.remove(index);
            self.across = None;
        }
    }

    fn reading_list(&mut self, ui: &mut egui::Ui, figures: &Figures) {
        egui::Grid::new("figures").spacing([6.0, 1.0]).show(ui, |ui| {
            for &(name, figure) in figures.iter().filter(|(name, _)| !name.contains("energy")) {
                let chosen = *self.chosen.get_or_insert(name);
                if ui
                    .selectable_label(chosen == name, label(name))
                    .on_hover_text("Plot this")
                    .clicked()
                {
                    self.chosen = Some(name);
                }
                ui.monospace(format!("{} {}", reading(figure), unit(name)));
                ui.end_row();
            }
        });
        self.chosen
            .take_if(|chosen| figures.iter().all(|(name, _)| name != chosen));
        theme::section(ui, "Time in a tick");
        for (solver, milliseconds) in &self.log.timings {
            ui.label(format!("{}  {milliseconds:.2} ms", label(solver)));
        }
    }
}

pub fn show(
    mut root: ResMut<RootUi>,
    mut instruments: ResMut<Instruments>,
    mut preferences: ResMut<Preferences>,
    (inspector, exhibit, document): (Res<Inspector>, Res<Exhibit>, Res<Document>),
    mut status: ResMut<Status>,
    mut requests: MessageWriter<Command>,
) {
    let readings = exhibit.playback.readings();
    let selected = inspector.subject.object_name();
    let own = selected
        .filter(|_| !instruments.shows_whole_scene)
        .and_then(|name| Some((name, readings.of(name)?)));
    let (subject, figures) = own
        .filter(|(_, own)| !own.is_empty())
        .map_or((None, &readings.scene), |(name, own)| (Some(name), own));
    let is_lossless = keeps_energy(exhibit.scene(), subject, &exhibit);
    let chart = instruments.chart(subject, figures, is_lossless, &exhibit);
    let most = (0.55 * root.ctx().content_rect().height()).max(130.0);
    let panel = egui::Panel::bottom("instruments")
        .frame(root.panel_frame())
        .resizable(true);
    let panel = panel.default_size(preferences.instruments_height).size_range(130.0..=most).show(&mut root, |ui| {
        egui::Panel::left("figures").resizable(false).exact_size(290.0).show(ui, |ui| {
            ui.horizontal(|ui| {
                let balance = if is_lossless { "Error" } else { "Losses" };
                for (tab, name) in [(Tab::Motion, "Motion"), (Tab::Energy, "Energy"), (Tab::Balance, balance), (Tab::Readings, "Readings")] {
                    ui.selectable_value(&mut instruments.tab, tab, name).marked(name);
                }
            });
            ui.horizontal(|ui| {
                if ui.button("Save as CSV").on_hover_text("Beside the scene").marked("Save as CSV").clicked() {
                    status.report(save(&chart, &document));
                }
                if instruments.tab != Tab::Motion {
                    ui.checkbox(&mut instruments.shows_whole_scene, "Whole scene").marked("instruments");
                } else if ui.add_enabled(selected.is_some(), egui::Button::new("Add the selected point")).marked("Add the selected point").clicked() {
                    requests.write(Command::PlotSelected);
                }
            });
            egui::ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
                let name = subject.unwrap_or("the scene");
                match instruments.tab {
                    Tab::Motion if instruments.curves.is_empty() => drop(ui.weak("Click a bob, a body or any other point, and add it.")),
                    Tab::Motion => instruments.curve_list(ui),
                    Tab::Energy => drop(ui.weak(format!("The energy of {name}. Height counts from y = 0."))),
                    Tab::Balance if is_lossless => drop(ui.weak(format!("Nothing takes energy from {name}, so any change is the method's error."))),
                    Tab::Balance => drop(ui.weak(format!("What drag, friction and impacts have taken from {name}. Below zero, a motor, a field or a hand has given more."))),
                    Tab::Readings => instruments.reading_list(ui, figures),
                }
            });
        });
        if let Some(time) = chart.show(ui, instruments.tab, exhibit.playback.time()) {
            requests.write(Command::Seek(time));
        }
    });
    preferences.instruments_height = panel.response.rect.height();
}

fn save(chart: &Chart, document: &Document) -> Result<String, Failure> {
    let file = files::free_name(&document.sibling("csv"));
    files::write_whole(
        &file,
        &chart.to_csv().map_err(|error| Failure::writing(&file, error.into()))?,
    )?;
    Ok(format!("Saved {}", file.display()))
}
