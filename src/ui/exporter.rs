//! The Export window. It runs `kinetarium export` as a process of its own, so the scene stays live meanwhile.

use std::path::Path;

use bevy::prelude::*;
use bevy_egui::egui::{self, DragValue};

use super::{
    EditorSystems, job::Job, live::LiveScene, panels::RootUi, probe::Marked, record_form::row, status::Status, theme,
};
use crate::{
    export::{self, Options},
    files,
};

/// Each format's name, its extension and what it is for.
const FORMATS: [(&str, &str, &str); 3] = [
    (
        "glTF",
        "glb",
        "For Blender, game engines and the web. It holds no liquids or particles.",
    ),
    (
        "USD",
        "usda",
        "For Blender, Houdini and Unreal. It holds liquids and particles too.",
    ),
    (
        "VRM",
        "vrm",
        "A copy of the avatar, with its springs as they are tuned here.",
    ),
];

pub fn plugin(app: &mut App) {
    app.init_resource::<Exporter>()
        .add_systems(Update, report_outcome.in_set(EditorSystems::Report));
}

#[derive(Resource)]
pub struct Exporter {
    is_open: bool,
    output: String,
    options: Options,
    /// The characters that can be saved as VRMs.
    avatars: Vec<String>,
    job: Option<Job>,
}

impl Default for Exporter {
    fn default() -> Self {
        Self {
            is_open: false,
            output: String::new(),
            options: Options {
                seconds: Some(10.0),
                one_loop: false,
                start: 0.0,
                fps: 30.0,
                character: None,
                force: false,
            },
            avatars: Vec::new(),
            job: None,
        }
    }
}

pub fn open(mut exporter: ResMut<Exporter>, mut live: LiveScene) {
    if !live.end_performance() {
        return;
    }
    if !exporter.is_open && exporter.job.is_none() {
        let scene = live.document.scene();
        let has_liquid = scene
            .objects
            .iter()
            .any(|(_, object)| matches!(object, crate::scene::Object::Fluid(_)));
        let suggestion = live.document.sibling(if has_liquid { "usda" } else { "glb" });
        exporter.output = files::free_name(&suggestion).display().to_string();
        exporter.avatars = export::avatars(scene).map(|(name, _)| name.to_owned()).collect();
        exporter.options.character = exporter.avatars.first().cloned();
        exporter.options.force = false;
        exporter.options.seconds = scene.piece.seconds.or(exporter.options.seconds);
        exporter.options.one_loop = scene.piece.looping == crate::scene::Looping::Exact;
    }
    exporter.is_open = true;
}

fn report_outcome(mut exporter: ResMut<Exporter>, mut status: ResMut<Status>) {
    if let Some(outcome) = Job::take_outcome(&mut exporter.job) {
        exporter.is_open &= outcome.is_err();
        status.report(outcome);
    }
}

impl Exporter {
    pub fn is_busy(&self) -> bool {
        self.job.is_some()
    }

    fn extension(&self) -> String {
        files::extension(Path::new(&self.output))
    }

    fn arguments(&self) -> Vec<String> {
        let own = &self.options;
        let options = Options {
            seconds: own.seconds.filter(|_| !own.one_loop),
            character: own.character.clone().filter(|_| self.extension() == "vrm"),
            ..own.clone()
        };
        options.to_arguments()
    }

    /// Returns whether the user asked to start.
    fn show_form(&mut self, ui: &mut egui::Ui) -> bool {
        let extension = self.extension();
        egui::Grid::new("export")
            .num_columns(2)
            .spacing([12.0, 7.0])
            .show(ui, |ui| {
                row(ui, "Output", |ui| {
                    ui.add(egui::TextEdit::singleline(&mut self.output).desired_width(290.0))
                        .marked("Export output");
                });
                row(ui, "Format", |ui| {
                    for (name, own, _) in FORMATS
                        .into_iter()
                        .filter(|(name, ..)| *name != "VRM" || !self.avatars.is_empty())
                    {
                        if ui.selectable_label(extension == own, name).marked(name).clicked() {
                            let renamed = Path::new(&self.output).with_extension(own);
                            self.output = files::free_name(&renamed).display().to_string();
                        }
                    }
                });
                let options = &mut self.options;
                if extension == "vrm" {
                    return row(ui, "Character", |ui| {
                        for name in &self.avatars {
                            ui.selectable_value(&mut options.character, Some(name.clone()), name);
                        }
                    });
                }
                row(ui, "Length", |ui| {
                    let seconds = DragValue::new(options.seconds.get_or_insert(10.0))
                        .range(0.01..=1e6)
                        .speed(0.1);
                    ui.add_enabled(!options.one_loop, seconds.suffix(" s"))
                        .marked("Export length");
                    ui.checkbox(&mut options.one_loop, "One loop");
                });
                row(ui, "From", |ui| {
                    drop(
                        ui.add(
                            DragValue::new(&mut options.start)
                                .range(0.0..=1e9)
                                .speed(0.1)
                                .suffix(" s"),
                        ),
                    )
                });
                row(ui, "Frames a second", |ui| {
                    drop(ui.add(DragValue::new(&mut options.fps).range(1.0..=1000.0)))
                });
            });
        for (.., purpose) in FORMATS.into_iter().filter(|(_, own, _)| extension == *own) {
            ui.weak(purpose);
        }
        let exists = Path::new(&self.output).exists();
        ui.checkbox(&mut self.options.force, "Replace what is there");
        if exists && !self.options.force {
            ui.colored_label(theme::WARNING, "That file exists.");
        }
        let start = ui.add_enabled(!exists || self.options.force, egui::Button::new("Start export"));
        start.marked("Start export").clicked()
    }
}

pub fn show(root: Res<RootUi>, mut exporter: ResMut<Exporter>, mut live: LiveScene) {
    let mut is_open = exporter.is_open;
    let mut starts = false;
    let is_busy = exporter.is_busy();
    super::job::window("Export", root.ctx(), &mut is_open, is_busy, |ui| {
        match &mut exporter.job {
            Some(job) => job.show(ui, "Cancel export", "Stops, and writes nothing"),
            None => starts = exporter.show_form(ui),
        }
    });
    exporter.is_open = is_open;
    if starts && live.end_performance() {
        match Job::start("export", &live, &exporter.output, exporter.arguments()) {
            Ok(job) => exporter.job = Some(job),
            Err(error) => live.status.error = Some(format!("cannot start the export: {error}")),
        }
    }
}
