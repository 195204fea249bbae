//! The bottom panel: live plots of energy and its error, and where the time goes.

use std::{
    collections::{BTreeMap, VecDeque},
    time::Duration,
};

use bevy::prelude::*;
use bevy_egui::egui::{self, Color32};
use egui_plot::{Corner, Legend, Line, Plot, PlotPoints};

use kinetarium_core::outputs::Figures;

use super::{
    inspector::{Inspector, label, reading},
    panels::RootUi,
    probe::Marked,
    theme,
};
use crate::{sim::Readings, view::Exhibit};

/// The plots show this many simulated seconds, in at most this many samples.
const WINDOW: f64 = 20.0;
const SAMPLES: f64 = 600.0;
/// Times are averaged over this many ticks.
const TIMING_TICKS: u64 = 30;
/// The colours of the plotted lines. They match those of the integrator laboratory's pendulums, in order.
const COLORS: [Color32; 4] = [
    Color32::from_rgb(0xff, 0x3b, 0x5c),
    Color32::from_rgb(0xff, 0xc2, 0x33),
    Color32::from_rgb(0x2e, 0xe6, 0xa8),
    Color32::from_rgb(0x3d, 0x8b, 0xff),
];

pub fn plugin(app: &mut App) {
    app.init_resource::<Instruments>();
}

#[derive(Resource, Default)]
pub struct Instruments {
    pub is_open: bool,
    shows_whole_scene: bool,
    /// The object whose metrics are plotted, or `None` for the whole scene.
    subject: Option<String>,
    history: VecDeque<(f64, Figures)>,
    /// The figure in the third plot.
    chosen: Option<&'static str>,
    /// The tick, and each solver's total time, when the timings were last worked out.
    counted: (u64, BTreeMap<&'static str, Duration>),
    /// Milliseconds a tick.
    timings: Figures,
}

impl Instruments {
    fn sample(&mut self, selected: Option<&str>, readings: &Readings) {
        let own = selected
            .filter(|_| !self.shows_whole_scene)
            .and_then(|name| Some((name, readings.of(name)?)));
        let (subject, metrics) = match own {
            Some((name, metrics)) if !metrics.is_empty() => (Some(name.to_owned()), metrics.clone()),
            _ => (None, readings.scene.clone()),
        };
        let time = readings.clock.time();
        let tick = readings.clock.tick;
        if std::mem::replace(&mut self.subject, subject) != self.subject
            || self.history.back().is_some_and(|last| last.0 > time)
        {
            self.history.clear();
        }
        if self
            .history
            .back()
            .is_none_or(|last| time - last.0 >= WINDOW / SAMPLES - 1e-9)
        {
            self.history.push_back((time, metrics));
        }
        self.history.retain(|sample| sample.0 >= time - WINDOW);

        if tick < self.counted.0 || tick >= self.counted.0 + TIMING_TICKS {
            let (then, before) = std::mem::replace(&mut self.counted, (tick, readings.time_spent.clone()));
            let spent = self.counted.1.iter().map(|(name, total)| {
                (
                    *name,
                    total.saturating_sub(before.get(name).copied().unwrap_or_default()),
                )
            });
            self.timings = spent
                .map(|(name, spent)| (name, spent.as_secs_f64() * 1000.0 / tick.abs_diff(then) as f64))
                .collect();
        }
    }

    fn plot(&self, ui: &mut egui::Ui, title: &str, scale: f64, includes: impl Fn(&str) -> bool) {
        ui.add(egui::Label::new(egui::RichText::new(title).weak()).truncate());
        let names = self
            .history
            .back()
            .into_iter()
            .flat_map(|(_, metrics)| metrics)
            .map(|(name, _)| *name)
            .filter(|name| includes(name));
        let legend = Legend::default()
            .position(Corner::LeftBottom)
            .background_alpha(0.6)
            .text_style(egui::TextStyle::Small)
            .follow_insertion_order(true);
        let plot = Plot::new(title)
            .legend(legend)
            .include_y(0.0)
            .allow_drag(false)
            .allow_zoom(false)
            .allow_scroll(false)
            .allow_boxed_zoom(false);
        plot.y_axis_min_width(36.0).show(ui, |plot| {
            for (name, color) in names.zip(COLORS) {
                let point = |(time, metrics): &(f64, Figures)| {
                    Some([
                        *time,
                        metrics
                            .iter()
                            .find(|(key, figure)| *key == name && figure.is_finite())?
                            .1
                            * scale,
                    ])
                };
                let points: PlotPoints = self.history.iter().filter_map(point).collect();
                plot.line(
                    Line::new(label(name.trim_end_matches("_energy_error")), points)
                        .color(color)
                        .width(1.5),
                );
            }
        });
    }
}

pub fn is_open(instruments: Res<Instruments>) -> bool {
    instruments.is_open
}

pub fn toggle(mut instruments: ResMut<Instruments>) {
    instruments.is_open = !instruments.is_open;
}

pub fn show(
    mut root: ResMut<RootUi>,
    mut instruments: ResMut<Instruments>,
    inspector: Res<Inspector>,
    exhibit: Res<Exhibit>,
) {
    instruments.sample(inspector.subject.object_name(), exhibit.playback.readings());
    let panel = egui::Panel::bottom("instruments")
        .frame(root.panel_frame())
        .resizable(true)
        .default_size(230.0)
        .size_range(140.0..=500.0);
    panel.show(&mut root, |ui| contents(ui, &mut instruments));
}

fn contents(ui: &mut egui::Ui, instruments: &mut Instruments) {
    let is_energy = |name: &str| name.ends_with("_energy");
    let is_error = |name: &str| name.ends_with("energy_error");
    let latest = instruments
        .history
        .back()
        .map(|(_, metrics)| metrics.clone())
        .unwrap_or_default();
    let others: Vec<&str> = latest
        .iter()
        .map(|(name, _)| *name)
        .filter(|name| !is_energy(name) && !is_error(name))
        .collect();
    instruments.chosen = instruments.chosen.filter(|chosen| others.contains(chosen));

    egui::Panel::right("figures")
        .resizable(false)
        .exact_size(235.0)
        .show(ui, |ui| {
            egui::ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
                ui.horizontal(|ui| {
                    ui.strong(instruments.subject.as_deref().unwrap_or("The scene"))
                        .marked("instruments");
                    ui.checkbox(&mut instruments.shows_whole_scene, "Whole scene");
                });
                egui::Grid::new("figures").spacing([6.0, 1.0]).show(ui, |ui| {
                    for &(name, figure) in latest.iter().filter(|(name, _)| others.contains(name)) {
                        if ui
                            .selectable_label(instruments.chosen == Some(name), label(name))
                            .on_hover_text("Plot this")
                            .clicked()
                        {
                            instruments.chosen = Some(name).filter(|_| instruments.chosen != Some(name));
                        }
                        ui.monospace(reading(figure));
                        ui.end_row();
                    }
                });
                theme::section(ui, "Time in a tick");
                for (solver, milliseconds) in &instruments.timings {
                    ui.label(format!("{}  {milliseconds:.2} ms", label(solver)));
                }
            });
        });
    let chosen = instruments.chosen;
    let is_chosen = |name: &str| Some(name) == chosen;
    let plots: [(&str, f64, &dyn Fn(&str) -> bool); 3] = [
        ("Energy in joules, with zero height at y = 0", 1.0, &is_energy),
        ("Energy error in percent. Friction and impacts count", 100.0, &is_error),
        ("In SI units", 1.0, &is_chosen),
    ];
    let plots: Vec<_> = plots
        .into_iter()
        .filter(|(.., includes)| latest.iter().any(|(name, _)| includes(name)))
        .collect();
    ui.columns(plots.len().max(1), |columns| {
        for (ui, (title, scale, includes)) in columns.iter_mut().zip(plots) {
            instruments.plot(ui, title, scale, includes);
        }
    });
}
