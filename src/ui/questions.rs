//! The questions that guard against losing work.

use bevy_egui::egui;

use super::{Session, commands::Command, probe::Marked, recovery::LeftWork, scripts::arranged};
use crate::{scene::Source, view::Exhibit};

const WIDTH: f32 = 420.0;

pub enum Question {
    SaveBefore(Command),
    /// Saving would destroy changes that were made in the file.
    Overwrite,
    /// The file has changed under unsaved changes.
    Reload {
        source: Box<Source>,
        can_merge: bool,
    },
    Restore(LeftWork),
}

#[derive(Clone, Copy)]
enum Answer {
    First,
    Second,
    /// Leaves everything as it is. Escape does the same.
    Neither,
}

impl Question {
    /// The question, what the answers lead to, and their buttons. One with no label is not offered.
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
            Self::Restore(left) => {
                let when = jiff::Zoned::try_from(left.kept_at).map(|when| when.strftime("%F at %R").to_string());
                (
                    format!("Restore the unsaved changes to {}?", arranged(&left.origin().stem())),
                    format!("Kinetarium ended without saving them, on {}.", when.unwrap_or_default()),
                    ["Restore", "Discard", "Not now"],
                )
            }
        }
    }
}

pub fn show(context: &egui::Context, session: &mut Session, exhibit: &mut Exhibit) {
    let Some(question) = session.dialogs.question.take() else {
        return;
    };
    let (title, detail, labels) = question.wording(&arranged(&session.document.stem()));
    let modal = egui::Modal::new("question".into()).show(context, |ui| {
        ui.set_max_width(WIDTH);
        ui.heading(title);
        if !detail.is_empty() {
            ui.label(detail);
        }
        ui.add_space(10.0);
        let offered = labels.into_iter().zip([Answer::First, Answer::Second, Answer::Neither]);
        ui.horizontal(|ui| {
            let clicked = offered.filter(|(label, _)| !label.is_empty() && ui.button(*label).marked(label).clicked());
            clicked.last().map(|(_, answer)| answer)
        })
        .inner
    });
    match modal.inner.or(modal.should_close().then_some(Answer::Neither)) {
        Some(answer) => settle(question, answer, session, exhibit),
        None => session.dialogs.question = Some(question),
    }
}

fn settle(question: Question, answer: Answer, session: &mut Session, exhibit: &mut Exhibit) {
    match (question, answer) {
        (_, Answer::Neither) => session.dialogs.after_saving = None,
        (Question::SaveBefore(next), Answer::First) => {
            session.dialogs.after_saving = Some(next);
            session.queue.push(Command::Save);
        }
        (Question::SaveBefore(next), Answer::Second) => session.queue.push(Command::Discarding(Box::new(next))),
        (Question::Overwrite, Answer::First) => session.queue.push(Command::SaveAs),
        (Question::Overwrite, Answer::Second) => {
            session
                .queue
                .extend(session.document.file().map(|file| Command::SaveTo(file.into())));
        }
        (Question::Reload { source, .. }, answer) => session.take_in(*source, matches!(answer, Answer::First)),
        (Question::Restore(left), Answer::First) => match left.restore() {
            Ok(document) => {
                session.open(document, exhibit);
                session.recovery.adopt(left);
            }
            Err(refusal) => {
                session.error = Some(format!("{refusal}\nThe changes are offered again at the next start."))
            }
        },
        (Question::Restore(left), Answer::Second) => {
            left.discard();
            session.dialogs.question = session.recovery.left_work().map(Question::Restore);
        }
    }
}
