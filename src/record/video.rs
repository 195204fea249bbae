//! MP4 through ffmpeg.

use std::{
    ffi::OsString,
    fs::File,
    io::{self, Read, Seek, Write},
    path::Path,
    process::{Child, Command, Stdio},
};

use bevy::math::UVec2;

use crate::{failure::Failure, files::Draft};

/// Converts with the BT.709 matrix and says so, since players otherwise guess.
const TO_BT709: &str = "scale=out_color_matrix=bt709:out_range=tv:flags=bicubic+accurate_rnd+full_chroma_inp,\
    format=yuv420p,setparams=colorspace=bt709:color_primaries=bt709:color_trc=bt709:range=tv";
/// Adaptive quantisation mode 3 spends bits on dark gradients, where banding shows first.
const H264: &str = "-c:v libx264 -preset medium -crf 15 -aq-mode 3 -movflags +faststart -f mp4";

pub struct Video {
    ffmpeg: Ffmpeg,
    draft: Draft,
}

struct Ffmpeg {
    process: Child,
    log: File,
}

impl Video {
    pub fn start(output: &Path, size: UVec2, fps: f64) -> Result<Self, Failure> {
        if size % 2 != UVec2::ZERO {
            let even = (size + 1) / 2 * 2;
            return Err(Failure::Input(format!(
                "an MP4 needs an even width and height, such as {}x{}",
                even.x, even.y
            )));
        }
        let draft = Draft::new(output)?;
        // With this prefix, no part of the name is taken for an option or a protocol.
        let mut target = OsString::from("file:");
        target.push(draft.path());

        let mut command = Command::new("ffmpeg");
        command.args(["-v", "error", "-y", "-f", "rawvideo", "-pix_fmt", "rgba"]);
        command.args(["-s", &format!("{}x{}", size.x, size.y), "-r", &fps.to_string(), "-i", "-"]);
        command.args(["-vf", TO_BT709]).args(H264.split(' ')).arg(target);
        // Ctrl-C must reach only this process, which then lets ffmpeg finish the file.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        #[cfg(windows)]
        std::os::windows::process::CommandExt::creation_flags(&mut command, 0x200); // CREATE_NEW_PROCESS_GROUP

        let log = tempfile::tempfile().map_err(|error| Failure::writing(&std::env::temp_dir(), error))?;
        let process =
            log.try_clone().and_then(|log| command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(log).spawn());
        let process = process.map_err(|error| {
            Failure::System(match error.kind() {
                io::ErrorKind::NotFound => {
                    "MP4 needs ffmpeg, which is not on the PATH. Install it (`apt install ffmpeg`, \
                    `brew install ffmpeg` or `winget install ffmpeg`), or record PNG frames with -o frames/%04d.png"
                        .into()
                }
                _ => format!("cannot start ffmpeg: {error}"),
            })
        })?;
        Ok(Self { ffmpeg: Ffmpeg { process, log }, draft })
    }

    pub fn write(&mut self, pixels: &[u8]) -> Result<(), Failure> {
        match self.ffmpeg.process.stdin.as_mut().map(|input| input.write_all(pixels)) {
            Some(Ok(())) => Ok(()),
            _ => self.ffmpeg.wait().and(Err(Failure::System("ffmpeg ended before the last frame".into()))),
        }
    }

    pub fn finish(mut self) -> Result<Draft, Failure> {
        self.ffmpeg.wait().map(|()| self.draft)
    }
}

impl Ffmpeg {
    fn wait(&mut self) -> Result<(), Failure> {
        let status = self.process.wait().map_err(|error| Failure::System(format!("lost ffmpeg: {error}")))?;
        let mut log = Vec::new();
        let _ = self.log.rewind().and_then(|()| (&self.log).take(2000).read_to_end(&mut log));
        // Some versions report a full disk and still end with success.
        if status.success() && log.is_empty() {
            return Ok(());
        }
        Err(Failure::System(format!("ffmpeg failed ({status}): {}", String::from_utf8_lossy(&log).trim())))
    }
}

impl Drop for Ffmpeg {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
