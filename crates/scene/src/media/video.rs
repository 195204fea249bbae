//! What ffprobe says of a video.

use std::{
    collections::HashMap,
    ffi::OsString,
    io::ErrorKind,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use bevy::math::UVec2;
use kinetarium_core::problem::unreadable;

const MAX_SIDE: u32 = 16_384;
const MAX_FPS: f64 = 10_000.0;
const FACTS: &str =
    "stream=width,height,sample_aspect_ratio,avg_frame_rate,r_frame_rate:stream_side_data=rotation:format=duration";

#[derive(Debug, PartialEq)]
pub struct Footage {
    pub file: PathBuf,
    /// As it is seen: upright, and in square pixels.
    pub size: UVec2,
    pub fps: f64,
    pub seconds: f64,
}

/// Prefixes `file:`, so that ffmpeg takes no part of the name for an option or a protocol.
pub fn ffmpeg_name(path: &Path) -> OsString {
    OsString::from_iter(["file:".as_ref(), path.as_os_str()])
}

impl Footage {
    pub(super) fn probe(file: &Path) -> Result<Self, String> {
        if !file.metadata().map_err(|error| unreadable(file, &error))?.is_file() {
            return Err("it is not a plain file".into());
        }
        let mut command = Command::new("ffprobe");
        command.args(["-v", "error", "-protocol_whitelist", "file", "-select_streams", "V:0"]);
        command.args(["-of", "default=noprint_wrappers=1", "-show_entries", FACTS]);
        let probed = command.arg(ffmpeg_name(file)).stdin(Stdio::null()).output();
        let probed = probed.map_err(|error| match error.kind() {
            ErrorKind::NotFound => "a video needs ffmpeg and its ffprobe, which is not on the PATH".into(),
            _ => format!("cannot start ffprobe: {error}"),
        })?;
        Self::parse(file, &String::from_utf8_lossy(&probed.stdout)).ok_or_else(|| {
            format!(
                "ffmpeg finds no whole video in it, of up to {MAX_SIDE} pixels a side and {MAX_FPS} frames a second"
            )
        })
    }

    fn parse(file: &Path, report: &str) -> Option<Self> {
        let facts: HashMap<&str, &str> = report.lines().filter_map(|line| line.split_once('=')).collect();
        let number = |name: &str| facts.get(name)?.parse::<f64>().ok();
        let ratio = |name: &str| {
            let (above, below) = facts.get(name)?.split_once(['/', ':'])?;
            Some(above.parse::<f64>().ok()? / below.parse::<f64>().ok()?).filter(|ratio| ratio.is_normal())
        };
        let width = number("width")? * ratio("sample_aspect_ratio").unwrap_or(1.0);
        let size = UVec2::new(width.round() as u32, number("height")? as u32);
        let is_on_its_side = number("rotation").is_some_and(|degrees| degrees.abs() % 180.0 == 90.0);
        let footage = Self {
            file: file.into(),
            size: if is_on_its_side {
                UVec2::new(size.y, size.x)
            } else {
                size
            },
            fps: ratio("avg_frame_rate").or(ratio("r_frame_rate"))?,
            seconds: number("duration")?,
        };
        (size.min_element() > 0 && size.max_element() <= MAX_SIDE && footage.fps <= MAX_FPS).then_some(footage)
    }

    /// The number of the frame that is nearest to one of its own times.
    pub fn frame_at(&self, time: f64) -> u64 {
        let last = ((self.seconds * self.fps).round() - 1.0).max(0.0);
        (time * self.fps).round().clamp(0.0, last) as u64
    }
}

#[test]
fn a_phone_s_upright_film_is_read_as_it_is_seen() {
    let report = "width=1920\nheight=1080\nsample_aspect_ratio=N/A\nr_frame_rate=30/1\navg_frame_rate=30000/1001\nrotation=-90\nduration=2.002\n";
    let footage = Footage::parse(Path::new("a.mov"), report).unwrap();
    assert_eq!(footage.size, UVec2::new(1080, 1920));
    assert_eq!([-1.0, 1.001, 9.0].map(|time| footage.frame_at(time)), [0, 30, 59]);
    assert_eq!(Footage::parse(Path::new("a.wav"), "duration=3\n"), None);
}
