//! The modal prompts that guard against losing work.

use bevy::prelude::*;
use bevy_egui::egui;

use super::{
    commands::Command,
    dialogs::Dialogs,
    document::Document,
    panels::RootUi,
    probe::Marked,
    recovery::{Backup, Recovery},
    scene_file::{self, AfterClose},
    scripts::arranged,
    status::Status,
};
use crate::scene::Source;

const WIDTH: f32 = 420.0;

pub enum Prompt {
    SaveBefore(AfterClose),
    /// Saving would destroy changes that were made in the file.
    Overwrite,
    /// The file has changed under unsaved changes.
    Reload {
        source: Box<Source>,
        can_merge: bool,
    },
    Restore(Backup),
}

#[derive(Clone, Copy)]
enum Answer {
    Primary,
    Secondary,
    /// Leaves everything as it is. Escape does the same.
    Cancel,
}

impl Prompt {
    /// The title, the detail and the labels of the buttons. A button with an empty label is not shown.
    fn wording(&self, name: &str) -> (String, String, [&'static str; 3]) {
        match self {
            Self::SaveBefore(_) => (
                format!("Save the changes to {name}?"),
                String::new(),
                ["Save", "Don't save", "Cancel"],
            ),
            Self::Overwrite => (
                format!("{name} has changed on disk"),
                "Replacing it loses those changes.".into(),
                ["Save as…", "Replace", "Cancel"],
            ),
            Self::Reload { can_merge, .. } => (
                format!("{name} has changed on disk"),
                match can_merge {
                    true => {
                        "You have unsaved changes too. If you keep both, the file wins on a value that both changed."
                    }
                    false => "You have unsaved changes too, and the two do not fit together. Undo brings yours back.",
                }
                .into(),
                [if *can_merge { "Keep both" } else { "" }, "Use the file", "Keep mine"],
            ),
            Self::Restore(backup) => {
                let when = jiff::Zoned::try_from(backup.saved_at).map(|when| when.strftime("%F at %R").to_string());
                (
                    format!("Restore the unsaved changes to {}?", arranged(&backup.origin().stem())),
                    format!("Kinetarium ended without saving them, on {}.", when.unwrap_or_default()),
                    ["Restore", "Discard", "Not now"],
                )
            }
        }
    }
}

pub fn show(root: Res<RootUi>, mut dialogs: ResMut<Dialogs>, document: Res<Document>, mut commands: Commands) {
    let Some(prompt) = dialogs.prompt.take() else {
        return;
    };
    let (title, detail, labels) = prompt.wording(&arranged(&document.stem()));
    let modal = egui::Modal::new("prompt".into()).show(root.ctx(), |ui| {
        ui.set_max_width(WIDTH);
        ui.heading(title);
        if !detail.is_empty() {
            ui.label(detail);
        }
        ui.add_space(10.0);
        let offered = labels
            .into_iter()
            .zip([Answer::Primary, Answer::Secondary, Answer::Cancel]);
        ui.horizontal(|ui| {
            let clicked = offered.filter(|(label, _)| !label.is_empty() && ui.button(*label).marked(label).clicked());
            clicked.last().map(|(_, answer)| answer)
        })
        .inner
    });
    match modal.inner.or(modal.should_close().then_some(Answer::Cancel)) {
        Some(answer) => commands.run_system_cached_with(apply_answer, (prompt, answer)),
        None => dialogs.prompt = Some(prompt),
    }
}

fn apply_answer(
    In((prompt, answer)): In<(Prompt, Answer)>,
    mut dialogs: ResMut<Dialogs>,
    document: Res<Document>,
    mut recovery: ResMut<Recovery>,
    mut status: ResMut<Status>,
    mut requests: MessageWriter<Command>,
    mut commands: Commands,
) {
    match (prompt, answer) {
        (_, Answer::Cancel) => dialogs.after_saving = None,
        (Prompt::SaveBefore(next), Answer::Primary) => {
            dialogs.after_saving = Some(next);
            requests.write(Command::Save);
        }
        (Prompt::SaveBefore(next), Answer::Secondary) => {
            requests.write(Command::Discard(next));
        }
        (Prompt::Overwrite, Answer::Primary) => {
            requests.write(Command::SaveAs);
        }
        (Prompt::Overwrite, Answer::Secondary) => {
            if let Some(file) = document.file() {
                requests.write(Command::SaveTo(file.into()));
            }
        }
        (Prompt::Reload { source, .. }, answer) => {
            let keeps_changes = matches!(answer, Answer::Primary);
            commands.run_system_cached_with(scene_file::reload, (*source, keeps_changes));
        }
        (Prompt::Restore(backup), Answer::Primary) => match backup.restore() {
            Ok(restored) => {
                commands.run_system_cached_with(scene_file::open, restored);
                recovery.adopt(backup);
            }
            Err(refusal) => status.error = Some(format!("{refusal}\nThe changes are offered again at the next start.")),
        },
        (Prompt::Restore(backup), Answer::Secondary) => {
            backup.discard();
            dialogs.prompt = recovery.find_backup().map(Prompt::Restore);
        }
    }
}
