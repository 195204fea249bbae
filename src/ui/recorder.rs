//! The Record window. It runs `kinetarium record` as a process of its own, so the scene stays live meanwhile.

use std::{
    io::{self, BufRead, BufReader, Write},
    process::{ChildStdin, Command, Stdio},
    sync::{Arc, Mutex},
    thread::{self, JoinHandle},
};

use bevy::prelude::*;
use bevy_egui::egui;

use super::{EditorSystems, live::LiveScene, panels::RootUi, probe::Marked, record_form::RecordForm, status::Status};
use crate::{
    files,
    scene::{self, Scene},
};

pub fn plugin(app: &mut App) {
    app.init_resource::<Recorder>()
        .add_systems(Update, report_outcome.in_set(EditorSystems::Report));
}

#[derive(Resource, Default)]
pub struct Recorder {
    is_open: bool,
    form: RecordForm,
    job: Option<Job>,
}

struct Job {
    /// Closing this asks the process to finish its file and stop. That also happens if the window dies.
    stdin: Option<ChildStdin>,
    /// Frames done, and frames in all.
    progress: Arc<Mutex<(u64, u64)>>,
    outcome: JoinHandle<Result<String, String>>,
}

impl Recorder {
    /// The recording's final message or error, once it has ended.
    fn take_outcome(&mut self) -> Option<Result<String, String>> {
        let job = self.job.take_if(|job| job.outcome.is_finished())?;
        let outcome = job
            .outcome
            .join()
            .unwrap_or_else(|_| Err("the recording was lost".into()));
        let was_cancelled = |message: &String| job.stdin.is_none() && message.starts_with("stopped");
        let outcome = outcome.or_else(|message| {
            if was_cancelled(&message) {
                Ok(message)
            } else {
                Err(message)
            }
        });
        self.is_open &= outcome.is_err();
        Some(outcome)
    }

    /// The size whose shape the picture takes, so that it shows what will be recorded.
    pub fn previewed_size(&self) -> Option<UVec2> {
        (self.is_open || self.form.keeps_preview).then_some(self.form.options.size)
    }

    fn launch(&self, scene: &Scene) -> io::Result<Job> {
        let mut file = tempfile::Builder::new().suffix(".ron").tempfile()?;
        file.write_all(scene::patched("", &scene.moved_to(&std::env::temp_dir())).as_bytes())?;
        let mut command = Command::new(std::env::current_exe()?);
        command
            .arg("record")
            .arg(file.path())
            .args(["--supervised", "-o", &self.form.output]);
        command.args(self.form.effective_options().to_arguments());
        let log = tempfile::NamedTempFile::new()?;
        let mut process = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(log.reopen()?)
            .spawn()?;

        let stdin = process.stdin.take();
        let progress = Arc::new(Mutex::new((0, 0)));
        let shared = Arc::clone(&progress);
        let outcome = thread::spawn(move || {
            let _scene_file = file;
            for line in process
                .stdout
                .take()
                .into_iter()
                .flat_map(|lines| BufReader::new(lines).lines().map_while(Result::ok))
            {
                let counts = line
                    .split_once(' ')
                    .and_then(|(done, all)| Some((done.parse().ok()?, all.parse().ok()?)));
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
        Ok(Job {
            stdin,
            progress,
            outcome,
        })
    }
}

impl Job {
    fn show(&mut self, ui: &mut egui::Ui) {
        let (done, all) = self.progress.lock().map_or((0, 0), |progress| *progress);
        let text = if all == 0 {
            "Getting ready".into()
        } else {
            format!("{done} of {all} frames")
        };
        ui.add(
            egui::ProgressBar::new(done as f32 / all.max(1) as f32)
                .desired_width(400.0)
                .text(text),
        );
        let cancel = ui.add_enabled(self.stdin.is_some(), egui::Button::new("Cancel"));
        if cancel
            .on_hover_text("Stops, and keeps what is done")
            .marked(if done > 0 { "Cancel recording" } else { "Cancel" })
            .clicked()
        {
            self.stdin = None;
        }
    }
}

pub fn open(mut recorder: ResMut<Recorder>, mut live: LiveScene) {
    if !live.end_performance() {
        return;
    }
    if !recorder.is_open && recorder.job.is_none() {
        recorder.form.output = files::free_name(&live.document.sibling("mp4")).display().to_string();
        recorder.form.options.force = false;
    }
    recorder.is_open = true;
}

fn report_outcome(mut recorder: ResMut<Recorder>, mut status: ResMut<Status>) {
    if let Some(outcome) = recorder.take_outcome() {
        status.report(outcome);
    }
}

pub fn show(root: Res<RootUi>, mut recorder: ResMut<Recorder>, mut live: LiveScene) {
    let context = root.ctx();
    let mut is_open = recorder.is_open;
    let mut starts = false;
    let window = egui::Window::new("Record")
        .resizable(false)
        .collapsible(false)
        .pivot(egui::Align2::RIGHT_TOP);
    let window = if recorder.job.is_some() {
        window
    } else {
        window.open(&mut is_open)
    };
    window
        .default_pos(context.content_rect().right_top() + egui::vec2(-8.0, 44.0))
        .show(context, |ui| match &mut recorder.job {
            Some(job) => job.show(ui),
            None => starts = recorder.form.show(ui),
        });
    let escapes = recorder.job.is_none() && context.input(|input| input.key_pressed(egui::Key::Escape));
    recorder.is_open = is_open && !escapes;
    if starts && live.end_performance() {
        let mut scene = live.document.scene().clone();
        scene.camera = live.exhibit.free_camera.clone().unwrap_or(scene.camera);
        match recorder.launch(&scene) {
            Ok(job) => recorder.job = Some(job),
            Err(error) => live.status.error = Some(format!("cannot start the recording: {error}")),
        }
    }
}
