//! The window that shows what is arriving from controllers and the audio input.

use bevy_egui::egui;

use super::{probe::Marked, row};
use crate::control::Controls;

/// The meter's left end, in decibels below the loudest that the input takes.
const METER_RANGE_DB: f64 = 60.0;

/// `head` adds to its top.
pub fn window(context: &egui::Context, is_open: &mut bool, controls: &mut Controls, head: impl FnOnce(&mut egui::Ui)) {
    controls.listen_to_midi();
    let window = egui::Window::new("Live control")
        .open(is_open)
        .resizable(false)
        .default_pos([210.0, 90.0]);
    window.show(context, |ui| {
        ui.set_width(380.0);
        head(ui);
        egui::Grid::new("inputs")
            .max_col_width(300.0)
            .show(ui, |ui| inputs(ui, controls));
        ui.separator();
        if controls.monitor.lines.is_empty() {
            ui.weak("Nothing has arrived yet.");
        }
        egui::Grid::new("arrivals")
            .striped(true)
            .max_col_width(160.0)
            .show(ui, |ui| {
                for (arrival, outcome) in &controls.monitor.lines {
                    ui.add(egui::Label::new(arrival.address.to_string()).truncate())
                        .marked(&arrival.address);
                    ui.monospace(arrival.describe_arguments());
                    ui.add(egui::Label::new(egui::RichText::new(outcome).weak()).truncate());
                    ui.end_row();
                }
            });
    });
}

fn inputs(ui: &mut egui::Ui, controls: &Controls) {
    let line = |ui: &mut egui::Ui, name: &str, text: String| {
        row(ui, name, |ui| drop(ui.add(egui::Label::new(text).truncate())))
    };
    line(
        ui,
        "MIDI",
        controls.midi.as_ref().map(|state| state.get()).unwrap_or_default(),
    );
    line(
        ui,
        "OSC",
        controls
            .osc
            .map_or("off; start with --osc 9000".into(), |address| address.to_string()),
    );
    let Some(microphone) = &controls.microphone else {
        return line(ui, "Audio input", "off until a modulation follows it".into());
    };
    line(ui, "Audio input", microphone.state.get());
    let decibels = (20.0 * microphone.meter.log10()).max(-METER_RANGE_DB);
    let meter = egui::ProgressBar::new((1.0 + decibels / METER_RANGE_DB) as f32).text(format!("{decibels:.0} dB"));
    row(ui, "", |ui| drop(ui.add(meter.desired_width(280.0)).marked("meter")));
}
