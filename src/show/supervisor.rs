//! Keeps a player running. Whatever ends it or hangs it (a lost GPU, a monitor that is switched off, a fault of our
//! own), a new one goes on with the next entry.

use std::{
    io::{self, BufRead, BufReader},
    path::Path,
    process::{Command, Stdio},
    sync::mpsc,
    thread,
    time::{Duration, Instant, SystemTime},
};

use serde_json::{Value, json};

use super::FAREWELL;
use crate::{
    failure::{Failure, tell},
    files,
};

/// A player that says nothing for this long has hung. Compiling shaders on a slow machine takes a good part of it.
const HANG_TIMEOUT: Duration = Duration::from_secs(90);
/// The wait before a new player. It doubles, up to the second, while they keep failing at once.
const PAUSES: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(30));

struct Supervisor<'a> {
    heartbeat: Option<&'a Path>,
    began: Instant,
    restarts: u64,
    /// The entry that was last reported.
    entry: Option<u64>,
    is_heartbeat_failing: bool,
}

/// Runs this same command as a player, again and again, until someone asks to leave.
pub fn run(heartbeat: Option<&Path>) -> Result<(), Failure> {
    heartbeat.map(files::AtomicFile::new).transpose()?;
    // Asked for now, since an update that replaces the binary changes the answer.
    let program =
        std::env::current_exe().map_err(|error| Failure::System(format!("cannot find this program: {error}")))?;
    let mut supervisor = Supervisor {
        heartbeat,
        began: Instant::now(),
        restarts: 0,
        entry: None,
        is_heartbeat_failing: false,
    };
    let (mut first, mut pause) = (0, PAUSES.0);
    loop {
        let started = Instant::now();
        let cause = match supervisor.run_player(&program, first) {
            Ok(None) => return Ok(()),
            Ok(Some(cause)) => cause,
            Err(error) => error.to_string(),
        };
        // One that never got going, as with its port taken, is not mended by trying again.
        if supervisor.restarts == 0 && supervisor.entry.is_none() {
            return Err(Failure::System(format!("the show could not start: {cause}")));
        }
        pause = if started.elapsed() > PAUSES.1 {
            PAUSES.0
        } else {
            (2 * pause).min(PAUSES.1)
        };
        tell(format_args!(
            "warning: the player stopped ({cause}); it starts again in {pause:?}"
        ));
        (first, supervisor.restarts) = (supervisor.entry.take().unwrap_or(first) + 1, supervisor.restarts + 1);
        thread::sleep(pause);
    }
}

impl Supervisor<'_> {
    /// Runs one player, and returns why it stopped, unless it was asked to.
    fn run_player(&mut self, program: &Path, first: u64) -> io::Result<Option<String>> {
        let mut command = Command::new(program);
        command
            .args(["show", &format!("--player={first}")])
            .args(std::env::args_os().skip(2));
        // Its input is a lifeline: it ends when that closes.
        let mut player = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let ((sender, lines), output) = (mpsc::sync_channel(16), player.stdout.take());
        thread::spawn(move || {
            output
                .into_iter()
                .flat_map(|output| BufReader::new(output).lines().map_while(Result::ok))
                .try_for_each(|line| sender.send(line))
        });
        let silence = loop {
            match lines.recv_timeout(HANG_TIMEOUT) {
                Ok(line) if line == FAREWELL => break None,
                Ok(line) => serde_json::from_str(&line)
                    .into_iter()
                    .for_each(|report| self.on_report(report)),
                Err(silence) => break Some(silence),
            }
        };
        // This fails only if it has ended.
        let _ = player.kill();
        let status = player.wait()?;
        Ok(silence.map(|silence| {
            if silence == mpsc::RecvTimeoutError::Timeout {
                "it hung".into()
            } else {
                status.to_string()
            }
        }))
    }

    fn on_report(&mut self, mut report: Value) {
        self.entry = report["entry"].as_u64();
        #[cfg(all(unix, not(target_os = "macos")))]
        drop(sd_notify::notify(
            false,
            &[sd_notify::NotifyState::Ready, sd_notify::NotifyState::Watchdog],
        ));
        let (Some(path), Some(fields)) = (self.heartbeat, report.as_object_mut()) else {
            return;
        };
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let own = [
            ("unix_time", now),
            ("uptime_seconds", self.began.elapsed().as_secs()),
            ("restarts", self.restarts),
        ];
        fields.extend(own.map(|(name, figure)| (name.to_owned(), json!(figure))));
        // A full disk is said once, and does not stop the show.
        let failure = files::write_whole(path, format!("{report:#}\n").as_bytes()).err();
        if !std::mem::replace(&mut self.is_heartbeat_failing, failure.is_some()) {
            failure
                .into_iter()
                .for_each(|failure| tell(format_args!("warning: {failure}")));
        }
    }
}
