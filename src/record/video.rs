//! Video through ffmpeg.

use std::{
    ffi::OsString,
    fs::File,
    io::{self, Read, Seek, Write},
    path::Path,
    process::{Child, Command, Stdio},
};

use bevy::math::UVec2;

use super::{Container, Options, frames::temp_file_failure};
use crate::{failure::Failure, files::AtomicFile};

pub struct Video {
    ffmpeg: Ffmpeg,
    file: AtomicFile,
    container: Container,
}

struct Ffmpeg {
    process: Child,
    log: File,
}

/// Prefixes `file:`, so that ffmpeg takes no part of the name for an option or a protocol.
fn file_name(path: &Path) -> OsString {
    OsString::from_iter(["file:".as_ref(), path.as_os_str()])
}

impl Video {
    pub fn start(output: &Path, container: Container, options: &Options) -> Result<Self, Failure> {
        let size = options.written_size()?;
        if size % 2 != UVec2::ZERO && matches!(container, Container::Mp4 | Container::WebM) {
            let even = (size + 1) / 2 * 2;
            return Err(Failure::Input(format!(
                "this kind of video needs an even width and height, such as {}x{}",
                even.x, even.y
            )));
        }
        let file = AtomicFile::new(output)?;
        let mut command = Ffmpeg::command();
        command.args([
            "-f",
            "rawvideo",
            "-pix_fmt",
            "rgba",
            "-s",
            &format!("{}x{}", size.x, size.y),
        ]);
        command
            .args(["-r", &options.fps.to_string(), "-i", "-"])
            .args(container.picture(size, options).split(' '));
        Ok(Self {
            ffmpeg: Ffmpeg::start(command.arg(file_name(file.path())))?,
            file,
            container,
        })
    }

    pub fn write(&mut self, pixels: &[u8]) -> Result<(), Failure> {
        match self.ffmpeg.process.stdin.as_mut().map(|input| input.write_all(pixels)) {
            Some(Ok(())) => Ok(()),
            _ => self
                .ffmpeg
                .wait()
                .and(Err(Failure::System("ffmpeg ended before the last frame".into()))),
        }
    }

    /// Ends the video stream, and muxes in the WAV file `sound` if there is one.
    pub fn finish(mut self, output: &Path, sound: Option<&Path>) -> Result<AtomicFile, Failure> {
        self.ffmpeg.wait()?;
        let Some((sound, encoding)) = sound.zip(self.container.sound()) else {
            return Ok(self.file);
        };
        let muxed = AtomicFile::new(output)?;
        let mut command = Ffmpeg::command();
        command
            .arg("-i")
            .arg(file_name(self.file.path()))
            .arg("-i")
            .arg(file_name(sound))
            .args(["-c:v", "copy"]);
        command.args(encoding.split(' ')).arg(file_name(muxed.path()));
        Ffmpeg::start(&mut command)?.wait()?;
        Ok(muxed)
    }
}

impl Ffmpeg {
    fn command() -> Command {
        let mut command = Command::new("ffmpeg");
        command.args(["-v", "error", "-y"]);
        // Ctrl-C must reach only this process, which then lets ffmpeg finish the file.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        #[cfg(windows)]
        std::os::windows::process::CommandExt::creation_flags(&mut command, 0x200); // CREATE_NEW_PROCESS_GROUP
        command
    }

    fn start(command: &mut Command) -> Result<Self, Failure> {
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

    fn wait(&mut self) -> Result<(), Failure> {
        let status = self
            .process
            .wait()
            .map_err(|error| Failure::System(format!("lost ffmpeg: {error}")))?;
        let mut log = Vec::new();
        let _ = self
            .log
            .rewind()
            .and_then(|()| (&self.log).take(2000).read_to_end(&mut log));
        // Some versions report a full disk and still end with success.
        if status.success() && log.is_empty() {
            return Ok(());
        }
        Err(Failure::System(format!(
            "ffmpeg failed ({status}): {}",
            String::from_utf8_lossy(&log).trim()
        )))
    }
}

impl Drop for Ffmpeg {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
