//! Keeps a player process running. If it exits or hangs (a lost GPU, a monitor that is switched off, a bug), a new one
//! starts at the next entry.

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
/// The wait before a restart. It doubles, up to the maximum, while players keep failing at once.
const MIN_BACKOFF: Duration = Duration::from_secs(1);
const MAX_BACKOFF: Duration = Duration::from_secs(30);

struct Supervisor<'a> {
    heartbeat: Option<&'a Path>,
    began: Instant,
    restarts: u64,
    /// The entry that was last reported.
    entry: Option<u64>,
    is_heartbeat_failing: bool,
}

/// Runs this same command as a player, and restarts it until someone quits the show.
pub fn run(heartbeat: Option<&Path>) -> Result<(), Failure> {
    heartbeat.map(files::AtomicFile::new).transpose()?;
    // Read once, since the path changes if an update replaces the binary.
    let program =
        std::env::current_exe().map_err(|error| Failure::System(format!("cannot find this program: {error}")))?;
    let mut supervisor = Supervisor {
        heartbeat,
        began: Instant::now(),
        restarts: 0,
        entry: None,
        is_heartbeat_failing: false,
    };
    let mut first = 0;
    let mut pause = MIN_BACKOFF;
    loop {
        let started = Instant::now();
        let cause = match supervisor.run_player(&program, first) {
            Ok(None) => return Ok(()),
            Ok(Some(cause)) => cause,
            Err(error) => error.to_string(),
        };
        // If the first player never reported, as when its port is taken, a restart would fail the same way.
        if supervisor.restarts == 0 && supervisor.entry.is_none() {
            return Err(Failure::System(format!("the show could not start: {cause}")));
        }
        pause = if started.elapsed() > MAX_BACKOFF {
            MIN_BACKOFF
        } else {
            (2 * pause).min(MAX_BACKOFF)
        };
        tell(format_args!(
            "warning: the player stopped ({cause}); it starts again in {pause:?}"
        ));
        first = supervisor.entry.take().unwrap_or(first) + 1;
        supervisor.restarts += 1;
        thread::sleep(pause);
    }
}

impl Supervisor<'_> {
    /// Runs one player. Returns why it failed, or `None` if someone quit the show.
    fn run_player(&mut self, program: &Path, first: u64) -> io::Result<Option<String>> {
        let mut command = Command::new(program);
        command
            .args(["show", &format!("--player={first}")])
            .args(std::env::args_os().skip(2));
        // The player exits when its standard input closes, so it cannot outlive this process.
        let mut player = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (sender, lines) = mpsc::sync_channel(16);
        let output = player.stdout.take();
        thread::spawn(move || {
            output
                .into_iter()
                .flat_map(|output| BufReader::new(output).lines().map_while(Result::ok))
                .try_for_each(|line| sender.send(line))
        });
        let error = loop {
            match lines.recv_timeout(HANG_TIMEOUT) {
                Ok(line) if line == FAREWELL => break None,
                Ok(line) => {
                    if let Ok(report) = serde_json::from_str(&line) {
                        self.on_report(report);
                    }
                }
                Err(error) => break Some(error),
            }
        };
        // Killing fails only if the player has already exited.
        let _ = player.kill();
        let status = player.wait()?;
        Ok(error.map(|error| {
            if error == mpsc::RecvTimeoutError::Timeout {
                "it hung".into()
            } else {
                status.to_string()
            }
        }))
    }

    /// Notifies systemd's watchdog, and writes the heartbeat file.
    fn on_report(&mut self, mut report: Value) {
        self.entry = report["entry"].as_u64();
        #[cfg(all(unix, not(target_os = "macos")))]
        let _ = sd_notify::notify(
            false,
            &[sd_notify::NotifyState::Ready, sd_notify::NotifyState::Watchdog],
        );
        let (Some(path), Some(fields)) = (self.heartbeat, report.as_object_mut()) else {
            return;
        };
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let added = [
            ("unix_time", now),
            ("uptime_seconds", self.began.elapsed().as_secs()),
            ("restarts", self.restarts),
        ];
        fields.extend(added.map(|(name, figure)| (name.to_owned(), json!(figure))));
        // A failure such as a full disk is logged once, and does not stop the show.
        let failure = files::write_whole(path, format!("{report:#}\n").as_bytes()).err();
        let was_failing = std::mem::replace(&mut self.is_heartbeat_failing, failure.is_some());
        if let Some(failure) = failure
            && !was_failing
        {
            tell(format_args!("warning: {failure}"));
        }
    }
}
