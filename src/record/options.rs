//! How to record. The command line and the Record window both fill this in.

use std::{ops::Range, path::PathBuf};

use bevy::math::UVec2;

use super::Format;
use crate::{
    failure::Failure,
    scene::{Looping, Piece},
};

#[derive(clap::Args, Clone, Debug, PartialEq)]
pub struct Options {
    /// How long to record [default: the piece's length]
    #[arg(long, value_name = "S", value_parser = length, allow_negative_numbers = true)]
    pub seconds: Option<f64>,
    /// Record exactly one loop, with its trails already drawn
    #[arg(long = "loop", conflicts_with = "seconds")]
    pub one_loop: bool,
    /// Make any scene loop, by fading its end into its beginning over this time
    #[arg(long, value_name = "S", conflicts_with_all = ["frames", "one_loop"], value_parser = |text: &str| number_in(text, 0.001, 600.0))]
    pub crossfade: Option<f64>,
    /// The time of the first frame
    #[arg(long, value_name = "T", default_value_t = 0.0, value_parser = seconds, allow_negative_numbers = true)]
    pub start: f64,
    /// The size in pixels, as it is seen [default: the piece's, or else 1920x1080]
    #[arg(long, value_name = "WxH", value_parser = size)]
    pub size: Option<UVec2>,
    /// Frames a second
    #[arg(long, value_name = "N", default_value_t = 60.0, value_parser = frame_rate)]
    pub fps: f64,
    /// Write only the frames from A up to, but not with, B
    #[arg(long, value_name = "A..B", value_parser = frames)]
    pub frames: Option<Range<u64>>,
    /// The columns and rows of a video wall, whose whole size is --size
    #[arg(long, value_name = "CxR", requires = "tile", value_parser = |text: &str| pair(text, &['x', 'X', '×'], 1..65, "COLUMNSxROWS, such as 3x2"))]
    pub wall: Option<UVec2>,
    /// The screen of that wall to write, from 0,0 at the top left
    #[arg(long, value_name = "C,R", requires = "wall", value_parser = |text: &str| pair(text, &[','], 0..64, "COLUMN,ROW, such as 0,1"))]
    pub tile: Option<UVec2>,
    /// Turn the picture clockwise by 90, 180 or 270 degrees, for a screen hung on its side
    #[arg(long, value_name = "DEGREES", default_value_t = 0, value_parser = quarter_turns)]
    pub rotate: u16,
    /// Draw N times as wide and as high, and scale down
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=4))]
    pub supersample: u32,
    /// Blur motion, by drawing N moments over half of each frame's time
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=64))]
    pub blur: u32,
    /// Leave out the stage and the background, in PNG, SVG, WebM or MOV
    #[arg(long)]
    pub transparent: bool,
    /// Write an MP4 as 10-bit HEVC
    #[arg(long)]
    pub hevc: bool,
    /// Write a MOV as HAP, for a media server
    #[arg(long)]
    pub hap: bool,
    /// Write a MOV as HAP Q, which is finer and has no transparency
    #[arg(long, conflicts_with_all = ["hap", "transparent"])]
    pub hap_q: bool,
    /// Warp, mask and blend the picture as `show` does with this file
    #[arg(long, value_name = "FILE", conflicts_with = "wall")]
    pub screens: Option<PathBuf>,
    /// The output of that file to write, counted from 0. Its size is --size
    #[arg(long, value_name = "N", requires = "screens")]
    pub screen: Option<usize>,
    /// Give an MP4 or a WebM this constant bit rate, in megabits a second
    #[arg(long, value_name = "MBIT", value_parser = |text: &str| number_in(text, 0.05, 200.0))]
    pub bitrate: Option<f64>,
    /// Write the trails of the whole run as one PNG, of any size up to 65536
    #[arg(long)]
    pub exposure: bool,
    /// Replace the output if it exists
    #[arg(long)]
    pub force: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            seconds: None,
            one_loop: false,
            crossfade: None,
            start: 0.0,
            size: None,
            fps: 60.0,
            frames: None,
            wall: None,
            tile: None,
            rotate: 0,
            supersample: 1,
            blur: 1,
            transparent: false,
            hevc: false,
            hap: false,
            hap_q: false,
            screens: None,
            screen: None,
            bitrate: None,
            exposure: false,
            force: false,
        }
    }
}

impl Options {
    pub fn size(&self) -> UVec2 {
        self.size.unwrap_or(UVec2::new(1920, 1080))
    }

    pub fn has_length(&self) -> bool {
        self.seconds.is_some() || self.one_loop
    }

    /// These options, with the piece's size and length where they give none.
    pub fn or_piece(mut self, piece: &Piece, format: &Format) -> Self {
        // The size of one projector's picture has nothing to do with the piece's.
        self.size = self.size.or(piece.size.filter(|_| self.screens.is_none()));
        let is_still = *format == Format::Still;
        if self.has_length() || is_still && !self.exposure {
            return self;
        }
        self.one_loop = piece.looping == Looping::Exact && self.crossfade.is_none();
        self.seconds = piece.seconds.filter(|_| !self.one_loop);
        if let Looping::Crossfade { seconds } = piece.looping
            && !is_still
            && *format != Format::Svg
        {
            self.crossfade.get_or_insert(seconds);
        }
        self
    }

    /// The command-line arguments that parse to these options.
    pub fn to_arguments(&self) -> Vec<String> {
        let number = |number: f64| number.to_string();
        let valued = [
            ("seconds", self.seconds.map(number)),
            ("crossfade", self.crossfade.map(number)),
            ("start", Some(number(self.start))),
            ("size", self.size.map(|size| format!("{}x{}", size.x, size.y))),
            ("fps", Some(number(self.fps))),
            ("frames", self.frames.as_ref().map(|frames| format!("{frames:?}"))),
            ("wall", self.wall.map(|wall| format!("{}x{}", wall.x, wall.y))),
            ("tile", self.tile.map(|tile| format!("{},{}", tile.x, tile.y))),
            ("rotate", Some(self.rotate.to_string())),
            ("supersample", Some(self.supersample.to_string())),
            ("blur", Some(self.blur.to_string())),
            ("bitrate", self.bitrate.map(number)),
            ("screens", self.screens.as_ref().map(|file| file.display().to_string())),
            ("screen", self.screen.map(|screen| screen.to_string())),
        ];
        let switches = [
            ("loop", self.one_loop),
            ("transparent", self.transparent),
            ("hevc", self.hevc),
            ("hap", self.hap),
            ("hap-q", self.hap_q),
            ("exposure", self.exposure),
            ("force", self.force),
        ];
        let switches = switches
            .into_iter()
            .filter(|(_, is_on)| *is_on)
            .map(|(name, _)| format!("--{name}"));
        valued
            .into_iter()
            .filter_map(|(name, value)| Some(format!("--{name}={}", value?)))
            .chain(switches)
            .collect()
    }

    /// The top left corner and the size of the part of the picture that is written.
    pub fn tile_rect(&self) -> Result<(UVec2, UVec2), Failure> {
        let wall = self.wall.unwrap_or(UVec2::ONE);
        let tile = self.tile.unwrap_or_default();
        if tile.cmpge(wall).any() {
            return Err(Failure::Input(format!(
                "--tile counts from 0,0, so this wall's last is {},{}",
                wall.x - 1,
                wall.y - 1
            )));
        }
        if self.size() % wall != UVec2::ZERO {
            return Err(Failure::Input(format!(
                "--size is the whole wall's, and must divide into {} by {} screens",
                wall.x, wall.y
            )));
        }
        Ok((tile * self.size() / wall, self.size() / wall))
    }

    pub fn written_size(&self) -> Result<UVec2, Failure> {
        self.tile_rect().map(|(_, size)| {
            if self.rotate.is_multiple_of(180) {
                size
            } else {
                UVec2::new(size.y, size.x)
            }
        })
    }
}

/// Reads a number of seconds, up to about 30 years.
pub fn seconds(text: &str) -> Result<f64, String> {
    number_in(text, 0.0, 1e9)
}

pub fn length(text: &str) -> Result<f64, String> {
    number_in(text, 0.001, 1e6)
}

pub fn frame_rate(text: &str) -> Result<f64, String> {
    number_in(text, 0.01, 1000.0)
}

fn number_in(text: &str, min: f64, max: f64) -> Result<f64, String> {
    let number = text.parse().ok().filter(|number| (min..=max).contains(number));
    number.ok_or_else(|| format!("expected a number from {min} to {max}"))
}

fn pair(text: &str, separators: &[char], allowed: Range<u32>, form: &str) -> Result<UVec2, String> {
    let side = |text: &str| text.trim().parse().ok().filter(|side| allowed.contains(side));
    let sides = text
        .split_once(separators)
        .and_then(|(first, second)| Some(UVec2::new(side(first)?, side(second)?)));
    sides.ok_or_else(|| format!("expected {form}, each from {} to {}", allowed.start, allowed.end - 1))
}

pub fn size(text: &str) -> Result<UVec2, String> {
    pair(text, &['x', 'X', '×'], 16..65_537, "WIDTHxHEIGHT, such as 1920x1080")
}

fn frames(text: &str) -> Result<Range<u64>, String> {
    let range = text
        .split_once("..")
        .and_then(|(first, end)| Some(first.parse().ok()?..end.parse().ok()?));
    range
        .filter(|range| !range.is_empty())
        .ok_or_else(|| "expected A..B with A below B, such as 0..600".into())
}

fn quarter_turns(text: &str) -> Result<u16, String> {
    text.parse()
        .ok()
        .filter(|degrees| [0, 90, 180, 270].contains(degrees))
        .ok_or_else(|| "expected 0, 90, 180 or 270".into())
}

#[test]
fn options_survive_the_command_line() {
    #[derive(clap::Parser)]
    struct Line {
        #[command(flatten)]
        options: Options,
    }
    let read =
        |words: Vec<String>| <Line as clap::Parser>::parse_from(["record".into()].into_iter().chain(words)).options;
    assert_eq!(read(Vec::new()), Options::default());
    for line in [
        "--loop --frames 3..9 --wall 2x1 --tile 1,0 --rotate 90 --hevc --force",
        "--seconds 2 --crossfade 1 --blur 4 --supersample 2 --bitrate 8 --transparent --exposure",
        "--size 64x32 --hap-q --screens a.ron --screen 1",
    ] {
        let options = read(line.split(' ').map(String::from).collect());
        assert_eq!(read(options.to_arguments()), options);
    }
}
