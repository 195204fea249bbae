//! The progress of a long command, and stopping it early.

use std::{
    io::{self, IsTerminal},
    time::{Duration, Instant},
};

use indicatif::{ProgressBar, ProgressStyle};

use super::tell;
use crate::{failure::Failure, record::Observer, signals};

/// Where there is no terminal for a bar, progress is a line this often.
const LINE_INTERVAL: Duration = Duration::from_secs(10);

/// Runs `work`, and prints the message that it ends with. A supervised command reports to the window.
pub fn follow(
    is_supervised: bool,
    work: impl FnOnce(&mut dyn Observer) -> Result<String, Failure>,
) -> Result<(), Failure> {
    signals::catch();
    let mut progress = if is_supervised {
        super::on_stdin_closed(signals::request_stop);
        Progress::Supervised
    } else if io::stderr().is_terminal() {
        let style = ProgressStyle::with_template("{wide_bar} {pos}/{len}, {eta} left");
        Progress::Bar(ProgressBar::no_length().with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar())))
    } else {
        Progress::Lines(Instant::now())
    };
    let outcome = work(&mut progress);
    if let Progress::Bar(bar) = progress {
        bar.finish_and_clear();
    }
    outcome.map(tell)
}

enum Progress {
    Bar(ProgressBar),
    /// Holds the time when the last line was printed.
    Lines(Instant),
    Supervised,
}

impl Observer for Progress {
    fn progress(&mut self, done: u64, frames: u64) {
        match self {
            Self::Bar(bar) => {
                bar.set_length(frames);
                bar.set_position(done);
            }
            Self::Lines(latest) if latest.elapsed() > LINE_INTERVAL => {
                tell(format_args!("{done} of {frames}"));
                *latest = Instant::now();
            }
            Self::Lines(_) => {}
            Self::Supervised => {
                let _ = super::print(&format!("{done} {frames}"));
            }
        }
    }

    fn notice(&mut self, message: &str) {
        let warn = || tell(format_args!("warning: {message}"));
        if let Self::Bar(bar) = self {
            bar.suspend(warn)
        } else {
            warn()
        }
    }

    fn is_cancelled(&self) -> bool {
        signals::is_stop_requested()
    }
}
