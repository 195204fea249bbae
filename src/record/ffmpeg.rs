//! One run of ffmpeg, with what it prints.

use std::{
    ffi::OsString,
    fs::File,
    io::{self, Read, Seek, Write},
    process::{Child, Command, Stdio},
};

use super::frames::temp_file_failure;
use crate::{failure::Failure, signals};

/// Some versions report these, and still end with success.
const WRITE_ERRORS: [&str; 7] = [
    "No space left",
    "File too large",
    "quota exceeded",
    "Input/output error",
    "Error writing",
    "Error closing",
    "Error muxing",
];
const MAX_LOG_BYTES: u64 = 1 << 20;
const MAX_QUOTED_LETTERS: usize = 2000;

pub struct Ffmpeg {
    process: Child,
    log: File,
}

impl Ffmpeg {
    pub fn start(arguments: impl IntoIterator<Item = OsString>) -> Result<Self, Failure> {
        let mut command = Command::new("ffmpeg");
        command.args(["-v", "error", "-y"]).args(arguments);
        signals::shield(&mut command);
        let log = tempfile::tempfile().map_err(temp_file_failure)?;
        let process = log
            .try_clone()
            .and_then(|log| command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(log).spawn());
        let process = process.map_err(|error| {
            Failure::System(match error.kind() {
                io::ErrorKind::NotFound => {
                    "video needs ffmpeg, which is not on the PATH. Install it (`apt install ffmpeg`, \
                     `brew install ffmpeg` or `winget install ffmpeg`), or record PNG frames with -o frames/%04d.png"
                        .into()
                }
                _ => format!("cannot start ffmpeg: {error}"),
            })
        })?;
        Ok(Self { process, log })
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<(), Failure> {
        match self.process.stdin.as_mut().map(|input| input.write_all(bytes)) {
            Some(Ok(())) => Ok(()),
            _ => self
                .wait()
                .and(Err(Failure::System("ffmpeg ended before the last frame".into()))),
        }
    }

    /// Returns the warnings that it printed, if any.
    pub fn wait(&mut self) -> Result<Option<String>, Failure> {
        let status = self
            .process
            .wait()
            .map_err(|error| Failure::System(format!("lost ffmpeg: {error}")))?;
        let mut log = Vec::new();
        let _ = self
            .log
            .rewind()
            .and_then(|()| (&self.log).take(MAX_LOG_BYTES).read_to_end(&mut log));
        let log = String::from_utf8_lossy(&log);
        let quoted: String = log.trim().chars().take(MAX_QUOTED_LETTERS).collect();
        if status.success() && !WRITE_ERRORS.iter().any(|error| log.contains(error)) {
            return Ok(Some(quoted).filter(|quoted| !quoted.is_empty()));
        }
        Err(Failure::System(format!("ffmpeg failed ({status}): {quoted}")))
    }
}

impl Drop for Ffmpeg {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
