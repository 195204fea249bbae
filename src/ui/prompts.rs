//! The modal prompts that guard against losing work.

use bevy_egui::egui;

use super::{Session, commands::Command, probe::Marked, recovery::Backup, scripts::arranged};
use crate::{scene::Source, view::Exhibit};

const WIDTH: f32 = 420.0;

pub enum Prompt {
    SaveBefore(Command),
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

pub fn show(context: &egui::Context, session: &mut Session, exhibit: &mut Exhibit) {
    let Some(prompt) = session.dialogs.prompt.take() else {
        return;
    };
    let (title, detail, labels) = prompt.wording(&arranged(&session.document.stem()));
    let modal = egui::Modal::new("prompt".into()).show(context, |ui| {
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
        Some(answer) => apply_answer(prompt, answer, session, exhibit),
        None => session.dialogs.prompt = Some(prompt),
    }
}

fn apply_answer(prompt: Prompt, answer: Answer, session: &mut Session, exhibit: &mut Exhibit) {
    match (prompt, answer) {
        (_, Answer::Cancel) => session.dialogs.after_saving = None,
        (Prompt::SaveBefore(next), Answer::Primary) => {
            session.dialogs.after_saving = Some(next);
            session.queue.push(Command::Save);
        }
        (Prompt::SaveBefore(next), Answer::Secondary) => session.queue.push(Command::Discarding(Box::new(next))),
        (Prompt::Overwrite, Answer::Primary) => session.queue.push(Command::SaveAs),
        (Prompt::Overwrite, Answer::Secondary) => {
            session
                .queue
                .extend(session.document.file().map(|file| Command::SaveTo(file.into())));
        }
        (Prompt::Reload { source, .. }, answer) => session.reload(*source, matches!(answer, Answer::Primary)),
        (Prompt::Restore(backup), Answer::Primary) => match backup.restore() {
            Ok(document) => {
                session.open(document, exhibit);
                session.recovery.adopt(backup);
            }
            Err(refusal) => {
                session.error = Some(format!("{refusal}\nThe changes are offered again at the next start."))
            }
        },
        (Prompt::Restore(backup), Answer::Secondary) => {
            backup.discard();
            session.dialogs.prompt = session.recovery.find_backup().map(Prompt::Restore);
        }
    }
}
