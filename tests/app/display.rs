//! A virtual display, and what runs on it.

use std::{
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
    thread::sleep,
    time::{Duration, Instant},
};

use serde_json::Value;

use crate::{Bench, end};

/// How long a state is waited for. Only a hang takes this long.
const TIMEOUT: Duration = Duration::from_secs(180);

/// A child process that ends with the test.
pub struct KillOnDrop(pub Child);

impl Drop for KillOnDrop {
    fn drop(&mut self) {
        // The id of a process that has been waited for may be another one's by now.
        if let Ok(Some(_)) = self.0.try_wait() {
            return;
        }
        // SIGTERM lets Xvfb remove its lock file, which SIGKILL would leave behind.
        let _ = Command::new("kill")
            .arg(self.0.id().to_string())
            .status()
            .map_err(|_| self.0.kill());
        let _ = self.0.wait();
    }
}

pub struct Display {
    pub name: String,
    _server: KillOnDrop,
}

impl Display {
    pub fn new() -> Self {
        let mut server = Command::new("Xvfb");
        server
            .args("-displayfd 1 -noreset -nolisten tcp -screen 0 1440x860x24".split(' '))
            .stdout(Stdio::piped());
        let mut server = KillOnDrop(server.spawn().expect("Xvfb is missing; scripts/test installs it"));
        let number = BufReader::new(server.0.stdout.take().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap();
        Self {
            name: format!(":{number}"),
            _server: server,
        }
    }

    /// Runs xdotool, and returns what it printed.
    pub fn xdotool(&self, commands: &str) -> String {
        end(
            Command::new("xdotool")
                .args(commands.split(' '))
                .env("DISPLAY", &self.name),
            0,
        )
        .output
    }
}

pub fn read_json(bench: &Bench, name: &str) -> Value {
    serde_json::from_slice(&std::fs::read(bench.path(name)).unwrap_or_default()).unwrap_or_default()
}

/// Waits until the app has read all input that was sent before this call, and returns its probe.
#[track_caller]
pub fn until_input_is_read(bench: &Bench, display: &Display) -> Value {
    let frame = |probe: &Value| probe["frame"].as_u64();
    let probe = || {
        let probe = read_json(bench, "probe.json");
        // A paused window draws no more frames by itself.
        if probe["is_asleep"] == true {
            display.xdotool("key Pause");
        }
        probe
    };
    let sent_at = frame(&until("a frame", probe, |probe| frame(probe).is_some()));
    // The frame after the reported one may have begun already. The next reads the input, and the third acts on a click.
    let read_at = sent_at.map(|frame| frame + 3);
    until("more frames", probe, |probe| frame(probe) >= read_at)
}

/// Polls `look` until what it returns `holds`.
#[track_caller]
pub fn until<T: std::fmt::Debug>(what: &str, mut look: impl FnMut() -> T, holds: impl Fn(&T) -> bool) -> T {
    let began = Instant::now();
    loop {
        let seen = look();
        if holds(&seen) {
            return seen;
        }
        assert!(began.elapsed() < TIMEOUT, "waited in vain for {what}: {seen:?}");
        sleep(Duration::from_millis(20));
    }
}

/// Starts the app with its messages going to `log`, and returns it with the port that it took for OSC.
pub fn spawn_with_osc(bench: &Bench, mut app: Command) -> (KillOnDrop, String) {
    let app = KillOnDrop(
        app.args(["--osc", "0"])
            .stderr(std::fs::File::create(bench.path("log")).unwrap())
            .spawn()
            .unwrap(),
    );
    let port = || {
        Some(
            bench
                .read("log")
                .split_once("OSC on 127.0.0.1:")?
                .1
                .split_once('\n')?
                .0
                .to_owned(),
        )
    };
    (app, until("a port", port, Option::is_some).unwrap())
}

/// Sends a message with liblo's client.
pub fn send_osc(port: &str, message: &str) {
    end(
        Command::new("oscsend")
            .args(["127.0.0.1", port])
            .args(message.split(' ')),
        0,
    );
}
