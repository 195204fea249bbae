//! The frames of a video by their numbers, through ffmpeg.

use std::{
    collections::VecDeque,
    io::{self, Read},
    process::{Child, Command, Stdio},
    sync::Arc,
};

use bevy::math::UVec2;

use crate::scene::media::{Footage, ffmpeg_name};

/// A larger video is scaled down to this many pixels on its longer side.
const MAX_SIDE: u32 = 1920;
/// The latest frames are kept, so that stepping back is quick.
const KEPT_FRAMES: usize = 16;
/// A frame that is further ahead than this is found by seeking, and not by reading on.
const MAX_SKIPPED: u64 = 60;

pub struct Decoder {
    pub footage: Arc<Footage>,
    pub size: UVec2,
    ffmpeg: Option<Child>,
    /// The number of the frame that ffmpeg gives next.
    next: u64,
    /// Those before it, as RGBA.
    kept: VecDeque<Vec<u8>>,
}

impl Decoder {
    pub fn new(footage: Arc<Footage>) -> Self {
        let scale = (f64::from(MAX_SIDE) / f64::from(footage.size.max_element())).min(1.0);
        Self {
            size: (footage.size.as_dvec2() * scale).round().as_uvec2().max(UVec2::ONE),
            footage,
            ffmpeg: None,
            next: 0,
            kept: VecDeque::new(),
        }
    }

    pub fn frame(&mut self, number: u64) -> io::Result<&[u8]> {
        let oldest = self.next - self.kept.len() as u64;
        if self.kept.is_empty() || !(oldest..self.next + MAX_SKIPPED).contains(&number) {
            self.seek(number.saturating_sub(KEPT_FRAMES as u64 - 1))?;
        }
        while self.next <= number && self.read_frame() {}
        // A file's sound may outlast its pictures. The last one then stays.
        let age = self.next.saturating_sub(number + 1) as usize;
        let frame = self.kept.iter().rev().nth(age);
        frame
            .map(Vec::as_slice)
            .ok_or_else(|| io::Error::other(format!("ffmpeg cannot read frame {number}")))
    }

    fn seek(&mut self, number: u64) -> io::Result<()> {
        self.stop();
        self.kept.clear();
        self.next = number;
        let Footage { file, fps, .. } = &*self.footage;
        // A little early, so that rounding never loses the frame itself.
        let start = ((number as f64 - 0.25) / fps).max(0.0);
        // Phones film at an uneven rate, which is made even.
        let filter = format!(
            "fps={fps}:start_time=0,scale={}:{}:flags=bicubic+accurate_rnd+full_chroma_int",
            self.size.x, self.size.y
        );
        let mut command = Command::new("ffmpeg");
        command.args([
            "-v",
            "quiet",
            "-protocol_whitelist",
            "file",
            "-ss",
            &format!("{start:.6}"),
            "-i",
        ]);
        command.arg(ffmpeg_name(file));
        command.args([
            "-map", "0:V:0", "-vf", &filter, "-f", "rawvideo", "-pix_fmt", "rgba", "-",
        ]);
        crate::signals::shield(&mut command);
        self.ffmpeg = Some(command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn()?);
        Ok(())
    }

    /// Returns whether there was one.
    fn read_frame(&mut self) -> bool {
        let mut pixels = vec![0; 4 * self.size.element_product() as usize];
        let output = self.ffmpeg.as_mut().and_then(|ffmpeg| ffmpeg.stdout.as_mut());
        let is_read = output.is_some_and(|output| output.read_exact(&mut pixels).is_ok());
        if is_read {
            self.kept.drain(..self.kept.len().saturating_sub(KEPT_FRAMES - 1));
            self.kept.push_back(pixels);
            self.next += 1;
        }
        is_read
    }

    fn stop(&mut self) {
        if let Some(mut ffmpeg) = self.ffmpeg.take() {
            let _ = ffmpeg.kill().and_then(|()| ffmpeg.wait());
        }
    }
}

impl Drop for Decoder {
    fn drop(&mut self) {
        self.stop();
    }
}
