//! The Record window. It runs `kinetarium record` as a process of its own, so the scene stays live meanwhile.

use std::{
    io::{self, BufRead, BufReader, Write},
    path::Path,
    process::{ChildStdin, Command, Stdio},
    sync::{Arc, Mutex},
    thread::{self, JoinHandle},
};

use bevy_egui::egui;

use super::{Session, document::Document, probe::Marked, theme};
use crate::{
    files,
    record::{Format, Length},
    scene::{self, Scene},
    view::Exhibit,
};

const SIZES: [(&str, [u32; 2]); 5] = [
    ("Draft", [640, 360]),
    ("1080p", [1920, 1080]),
    ("4K", [3840, 2160]),
    ("Portrait", [1080, 1920]),
    ("Square", [1080, 1080]),
];

pub struct Recorder {
    is_open: bool,
    output: String,
    size: [u32; 2],
    fps: f64,
    start: f64,
    length: Length,
    replaces: bool,
    run: Option<Run>,
}

struct Run {
    /// Closing this asks the process to finish its file and stop. That also happens if the window dies.
    lifeline: Option<ChildStdin>,
    /// Frames done, and frames in all.
    progress: Arc<Mutex<(u64, u64)>>,
    outcome: JoinHandle<Result<String, String>>,
}

impl Default for Recorder {
    fn default() -> Self {
        let (size, length) = (SIZES[1].1, Length::Seconds(10.0));
        Self { is_open: false, output: String::new(), size, fps: 60.0, start: 0.0, length, replaces: false, run: None }
    }
}

impl Recorder {
    pub fn open(&mut self, document: &Document) {
        if !self.is_open && self.run.is_none() {
            self.output = files::free_name(&document.sibling("mp4")).display().to_string();
            self.replaces = false;
        }
        self.is_open = true;
    }

    /// The recording's last words, once it has ended.
    pub fn take_outcome(&mut self) -> Option<Result<String, String>> {
        let run = self.run.take_if(|run| run.outcome.is_finished())?;
        let outcome = run.outcome.join().unwrap_or_else(|_| Err("the recording was lost".into()));
        let was_cancelled = |message: &String| run.lifeline.is_none() && message.starts_with("stopped");
        let outcome = outcome.or_else(|message| if was_cancelled(&message) { Ok(message) } else { Err(message) });
        self.is_open &= outcome.is_err();
        Some(outcome)
    }

    fn is_still(&self) -> bool {
        Format::of(Path::new(&self.output)).is_ok_and(|format| format == Format::Still)
    }

    fn launch(&self, scene: &Scene) -> io::Result<Run> {
        let mut file = tempfile::Builder::new().suffix(".ron").tempfile()?;
        file.write_all(scene::patched("", &scene.moved_to(&std::env::temp_dir())).as_bytes())?;
        let mut command = Command::new(std::env::current_exe()?);
        command.arg("record").arg(file.path()).args(["--supervised", "-o", &self.output]);
        command.args(["--size", &format!("{}x{}", self.size[0], self.size[1])]);
        command.args(["--fps", &self.fps.to_string(), "--start", &self.start.to_string()]);
        match self.length {
            _ if self.is_still() => &mut command,
            Length::Seconds(seconds) => command.args(["--seconds", &seconds.to_string()]),
            Length::Loop => command.arg("--loop"),
        };
        command.args(self.replaces.then_some("--force"));
        let log = tempfile::NamedTempFile::new()?;
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log.reopen()?).spawn()?;

        let (lifeline, progress) = (process.stdin.take(), Arc::new(Mutex::new((0, 0))));
        let shared = Arc::clone(&progress);
        let outcome = thread::spawn(move || {
            let _scene_file = file;
            for line in
                process.stdout.take().into_iter().flat_map(|lines| BufReader::new(lines).lines().map_while(Result::ok))
            {
                let counts = line.split_once(' ').and_then(|(done, all)| Some((done.parse().ok()?, all.parse().ok()?)));
                if let (Some(counts), Ok(mut progress)) = (counts, shared.lock()) {
                    *progress = counts;
                }
            }
            let status = process.wait().map_err(|error| error.to_string())?;
            let log = std::fs::read_to_string(log.path()).unwrap_or_default();
            let is_news = |line: &&str| !line.starts_with("warning:");
            let message = log.lines().filter(is_news).collect::<Vec<_>>().join("\n");
            match status.success() {
                true => Ok(message),
                false if message.is_empty() => Err(format!("the recording ended early: {status}")),
                false => Err(message),
            }
        });
        Ok(Run { lifeline, progress, outcome })
    }

    /// Returns whether the user asked to start.
    fn form(&mut self, ui: &mut egui::Ui) -> bool {
        egui::Grid::new("record").num_columns(2).spacing([14.0, 8.0]).show(ui, |ui| {
            ui.label("Output").on_hover_text("NAME.mp4, NAME.png for a still, or FOLDER/%04d.png for frames");
            ui.add(egui::TextEdit::singleline(&mut self.output).desired_width(340.0)).marked("output");
            ui.end_row();
            ui.label("Size");
            ui.vertical(|ui| {
                ui.horizontal(|ui| {
                    SIZES.map(|(name, size)| ui.selectable_value(&mut self.size, size, name).marked(name))
                });
                ui.horizontal(|ui| {
                    self.size.each_mut().map(|side| ui.add(egui::DragValue::new(side).range(16..=16_384).suffix(" px")))
                });
            });
            ui.end_row();
            ui.label("Start at");
            ui.add(egui::DragValue::new(&mut self.start).range(0.0..=1e9).speed(0.1).suffix(" s"));
            ui.end_row();
            if !self.is_still() {
                ui.label("Rate");
                ui.add(egui::DragValue::new(&mut self.fps).range(1.0..=240.0).suffix(" frames/s"));
                ui.end_row();
                ui.label("Length");
                ui.horizontal(|ui| {
                    ui.radio_value(&mut self.length, Length::Loop, "One loop");
                    if ui.radio(self.length != Length::Loop, "Timed").clicked() {
                        self.length = Self::default().length;
                    }
                    if let Length::Seconds(seconds) = &mut self.length {
                        ui.add(egui::DragValue::new(seconds).range(0.1..=1e6).speed(0.1).suffix(" s"));
                    }
                });
                ui.end_row();
            }
        });
        let exists = Path::new(&self.output).exists();
        ui.checkbox(&mut self.replaces, "Replace what is there");
        if exists && !self.replaces {
            ui.colored_label(theme::WARNING, "That file exists.");
        }
        ui.add_enabled(!exists || self.replaces, egui::Button::new("Start recording"))
            .marked("Start recording")
            .clicked()
    }
}

impl Run {
    fn show(&mut self, ui: &mut egui::Ui) {
        let (done, all) = self.progress.lock().map_or((0, 0), |progress| *progress);
        let text = if all == 0 { "Getting ready".into() } else { format!("{done} of {all} frames") };
        ui.add(egui::ProgressBar::new(done as f32 / all.max(1) as f32).desired_width(400.0).text(text));
        let cancel = ui.add_enabled(self.lifeline.is_some(), egui::Button::new("Cancel"));
        if cancel
            .on_hover_text("Stops, and keeps what is done")
            .marked(if done > 0 { "Cancel recording" } else { "Cancel" })
            .clicked()
        {
            self.lifeline = None;
        }
    }
}

pub fn show(context: &egui::Context, session: &mut Session, exhibit: &Exhibit) {
    let recorder = &mut session.recorder;
    let (mut is_open, mut starts) = (recorder.is_open, false);
    let window = egui::Window::new("Record").resizable(false).collapsible(false).pivot(egui::Align2::CENTER_CENTER);
    let window = if recorder.run.is_some() { window } else { window.open(&mut is_open) };
    window.default_pos(context.content_rect().center()).show(context, |ui| match &mut recorder.run {
        Some(run) => run.show(ui),
        None => starts = recorder.form(ui),
    });
    recorder.is_open = is_open;
    if starts {
        let mut scene = session.document.scene().clone();
        scene.camera = exhibit.free_camera.clone().unwrap_or(scene.camera);
        match recorder.launch(&scene) {
            Ok(run) => recorder.run = Some(run),
            Err(error) => session.error = Some(format!("cannot start the recording: {error}")),
        }
    }
}
