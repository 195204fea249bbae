//! The Record window. It runs `kinetarium record` as a process of its own, so the scene stays live meanwhile.

use bevy::prelude::*;

use super::{
    EditorSystems,
    job::{self, Job},
    live::LiveScene,
    panels::RootUi,
    probe::Marked,
    record_form::RecordForm,
    status::Status,
};
use crate::files;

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

impl Recorder {
    /// The size whose shape the picture takes, so that it shows what will be recorded.
    pub fn previewed_size(&self) -> Option<UVec2> {
        self.is_open.then(|| self.form.options.size())
    }

    pub fn is_busy(&self) -> bool {
        self.job.is_some()
    }
}

pub fn open(mut recorder: ResMut<Recorder>, mut live: LiveScene) {
    if !live.end_performance() {
        return;
    }
    if !recorder.is_open && recorder.job.is_none() {
        recorder.form.output = files::free_name(&live.document.sibling("mp4")).display().to_string();
        recorder.form.options.force = false;
        recorder.form.take_piece(&live.document.scene().piece);
    }
    recorder.is_open = true;
}

fn report_outcome(mut recorder: ResMut<Recorder>, mut status: ResMut<Status>) {
    if let Some(outcome) = Job::take_outcome(&mut recorder.job) {
        recorder.is_open &= outcome.is_err();
        status.report(outcome);
    }
}

pub fn show(root: Res<RootUi>, mut recorder: ResMut<Recorder>, mut live: LiveScene) {
    let mut is_open = recorder.is_open;
    let mut starts = false;
    let is_busy = recorder.is_busy();
    job::window("Record", root.ctx(), &mut is_open, is_busy, |ui| {
        match &mut recorder.job {
            Some(job) => job.show(ui, "Cancel recording", "Stops, and keeps what is done"),
            None => {
                starts = recorder.form.show(ui);
                let keep = ui
                    .button("Keep in the scene")
                    .on_hover_text("Makes this length, size and loop the piece's own");
                if keep.marked("Keep in the scene").clicked() {
                    let outcome = live.document.commit(|scene| scene.piece = recorder.form.piece());
                    live.status.replace_error(outcome);
                }
            }
        }
    });
    recorder.is_open = is_open;
    if starts && live.end_performance() {
        let form = &recorder.form;
        match Job::start("record", &live, &form.output, form.effective_options().to_arguments()) {
            Ok(job) => recorder.job = Some(job),
            Err(error) => live.status.error = Some(format!("cannot start the recording: {error}")),
        }
    }
}
