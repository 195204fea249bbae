//! A command that runs on the document in a process of its own, with its progress and its Cancel button.

use std::{
    io::{self, BufRead, BufReader, Write},
    process::{ChildStdin, Command, Stdio},
    sync::{Arc, Mutex},
    thread::{self, JoinHandle},
};

use bevy_egui::egui;

use super::{live::LiveScene, probe::Marked};
use crate::scene;

pub struct Job {
    /// Closing this asks the process to finish its file and stop. That also happens if the window dies.
    stdin: Option<ChildStdin>,
    /// Frames done, and frames in all.
    progress: Arc<Mutex<(u64, u64)>>,
    outcome: JoinHandle<Result<String, String>>,
}

impl Job {
    /// Runs the command of this name on the scene, as it is seen now.
    pub fn start(name: &str, live: &LiveScene, output: &str, arguments: Vec<String>) -> io::Result<Self> {
        let mut scene = live.document.scene().clone();
        scene.camera = live.exhibit.free_camera.clone().unwrap_or(scene.camera);
        let mut file = tempfile::Builder::new().suffix(".ron").tempfile()?;
        file.write_all(scene::patched("", &scene.moved_to(&std::env::temp_dir())).as_bytes())?;
        let mut command = Command::new(std::env::current_exe()?);
        command.arg(name).arg(file.path()).args(["--supervised", "-o", output]);
        command.args(arguments);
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
                false if message.is_empty() => Err(format!("it ended early: {status}")),
                false => Err(message),
            }
        });
        Ok(Self {
            stdin,
            progress,
            outcome,
        })
    }

    /// Its final message or error, once it has ended.
    pub fn take_outcome(job: &mut Option<Self>) -> Option<Result<String, String>> {
        let job = job.take_if(|job| job.outcome.is_finished())?;
        Some(
            match job
                .outcome
                .join()
                .unwrap_or_else(|_| Err("its process was lost".into()))
            {
                Err(message) if job.stdin.is_none() && message.starts_with("stopped") => Ok(message),
                outcome => outcome,
            },
        )
    }

    /// `mark` names the button for tests once a frame is done, and `hint` says what it does.
    pub fn show(&mut self, ui: &mut egui::Ui, mark: &str, hint: &str) {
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
            .on_hover_text(hint)
            .marked(if done > 0 { mark } else { "Cancel" })
            .clicked()
        {
            self.stdin = None;
        }
    }
}

/// The window for a job's form and its progress. It cannot be closed while it is busy.
pub fn window(
    title: &str,
    context: &egui::Context,
    is_open: &mut bool,
    is_busy: bool,
    content: impl FnOnce(&mut egui::Ui),
) {
    let window = egui::Window::new(title)
        .resizable(false)
        .collapsible(false)
        .pivot(egui::Align2::RIGHT_TOP)
        .default_pos(context.content_rect().right_top() + egui::vec2(-8.0, 44.0));
    if is_busy {
        window.show(context, content);
    } else {
        window.open(is_open).show(context, content);
        *is_open &= !context.input(|input| input.key_pressed(egui::Key::Escape));
    }
}
