//! Drives the built binary as a user would. One test binary holds all of these.

mod commands;
#[cfg(target_os = "linux")]
mod display;
#[cfg(target_os = "linux")]
mod editor;
mod export;
#[cfg(unix)]
mod faults;
#[cfg(target_os = "linux")]
mod installation;
mod lights;
mod materials;
mod outputs;
mod piece;
mod recording;
mod released;
mod screens;
#[cfg(target_os = "linux")]
mod show;
#[cfg(target_os = "linux")]
mod window;

use std::{fs, path::PathBuf, process::Command};

/// An empty folder to run the binary in, with no display.
struct Bench(tempfile::TempDir);

struct Ended {
    status: i32,
    output: String,
    messages: String,
}

impl Bench {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// `arguments` are split at spaces.
    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_kinetarium"));
        command
            .args(arguments.split_whitespace())
            .current_dir(self.0.path())
            .env("XDG_STATE_HOME", self.path("state"))
            .env("XDG_CONFIG_HOME", self.path("config"))
            .env_remove("DISPLAY")
            .env_remove("WAYLAND_DISPLAY");
        command
    }

    #[track_caller]
    fn run(&self, arguments: &str, status: i32) -> Ended {
        end(&mut self.command(arguments), status)
    }
}

#[track_caller]
fn end(command: &mut Command, status: i32) -> Ended {
    let ended = command.output().unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let ended = Ended {
        status: ended.status.code().unwrap_or(-1),
        output: text(&ended.stdout),
        messages: text(&ended.stderr),
    };
    assert_eq!(ended.status, status, "{}", ended.messages);
    ended
}
