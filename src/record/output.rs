//! Output formats, and the sink that writes frames to a video or to PNG files.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use image::{ExtendedColorType, ImageEncoder, RgbaImage, codecs::png::PngEncoder};
use tempfile::NamedTempFile;

use super::{Container, Job, Options, Timing, video::Video};
use crate::{failure::Failure, files};

#[derive(Debug, PartialEq)]
pub enum Format {
    Video(Container),
    Svg,
    Still,
    Frames(Numbering),
}

/// A file name with a frame's number in it.
#[derive(Debug, PartialEq)]
pub struct Numbering {
    before: String,
    digits: usize,
    after: String,
}

impl Numbering {
    /// Finds `%d` or `%04d`. Any other `%` is part of the name.
    fn find(name: &str) -> Option<Self> {
        name.match_indices('%').find_map(|(at, _)| {
            let (width, after) = name[at + 1..].split_once('d')?;
            let digits = if width.is_empty() {
                0
            } else {
                width.strip_prefix('0')?.parse::<u8>().ok()?.into()
            };
            Some(Self {
                before: name[..at].into(),
                digits,
                after: after.into(),
            })
        })
    }

    fn path(&self, pattern: &Path, frame: u64) -> PathBuf {
        pattern.with_file_name(format!(
            "{}{frame:0digits$}{}",
            self.before,
            self.after,
            digits = self.digits
        ))
    }
}

impl Format {
    pub fn of(output: &Path) -> Result<Self, Failure> {
        match files::extension(output).as_str() {
            "mp4" => Ok(Self::Video(Container::Mp4)),
            "webm" => Ok(Self::Video(Container::WebM)),
            "gif" => Ok(Self::Video(Container::Gif)),
            "mov" => Ok(Self::Video(Container::Mov)),
            "svg" => Ok(Self::Svg),
            "png" => Ok(output
                .file_name()
                .and_then(|name| Numbering::find(name.to_str()?))
                .map_or(Self::Still, Self::Frames)),
            _ => Err(Failure::Input(format!(
                "{}: the output must be NAME.mp4, .webm, .gif, .mov, .svg or .png, or FOLDER/%04d.png for frames",
                output.display()
            ))),
        }
    }

    pub fn takes_sound(&self) -> bool {
        matches!(self, Self::Video(container) if container.sound().is_some())
    }

    /// Refuses the options that this kind of output would have to ignore.
    pub fn check_options(&self, options: &Options) -> Result<(), Failure> {
        let is_one_of =
            |containers: &[Container]| matches!(self, Self::Video(container) if containers.contains(container));
        let shapes_frames = options.frames.is_some() || options.wall.is_some() || options.crossfade.is_some();
        let shapes_frames = shapes_frames || options.rotate != 0 || options.blur * options.supersample > 1;
        let conflicts = [
            (options.hevc && !is_one_of(&[Container::Mp4]), "--hevc is for an .mp4"),
            (
                options.bitrate.is_some() && !is_one_of(&[Container::Mp4, Container::WebM]),
                "--bitrate is for an .mp4 or a .webm",
            ),
            (
                options.transparent && is_one_of(&[Container::Mp4, Container::Gif]),
                "--transparent needs a .png, .svg, .webm or .mov",
            ),
            (options.exposure && *self != Self::Still, "--exposure writes one .png"),
            (
                options.fps > 50.0 && is_one_of(&[Container::Gif]),
                "browsers play a GIF of over 50 frames a second slowly; pass --fps 25 or --fps 50",
            ),
            (
                shapes_frames && (options.exposure || *self == Self::Svg),
                "a picture of trails takes none of --frames, --wall, --crossfade, --rotate, --blur and --supersample",
            ),
        ];
        match conflicts.into_iter().find(|(applies, _)| *applies) {
            Some((_, message)) => Err(Failure::Input(message.into())),
            None => Ok(()),
        }
    }
}

pub struct Sink {
    output: PathBuf,
    is_transparent: bool,
    format: Format,
    video: Option<Video>,
}

impl Sink {
    /// Checks that the output can be written, before anything is rendered.
    pub(super) fn open(Job { output, options, .. }: &Job, format: Format, timing: &Timing) -> Result<Self, Failure> {
        let mut video = None;
        options.tile_rect()?;
        match &format {
            Format::Video(container) => {
                files::check_overwrite(output, options.force)?;
                video = Some(Video::start(output, *container, options)?);
            }
            Format::Still | Format::Svg => {
                files::check_overwrite(output, options.force)?;
                files::AtomicFile::new(output)?;
            }
            Format::Frames(numbering) => {
                let folder = output.parent().unwrap_or(Path::new(""));
                fs::create_dir_all(folder).map_err(|error| Failure::writing(folder, error))?;
                for frame in timing.frames.clone() {
                    files::check_overwrite(&numbering.path(output, frame), options.force)?;
                }
            }
        }
        Ok(Self {
            output: output.clone(),
            is_transparent: options.transparent,
            format,
            video,
        })
    }

    pub fn write(&mut self, frame: u64, picture: &RgbaImage) -> Result<(), Failure> {
        match (&mut self.video, &self.format) {
            (Some(video), _) => video.write(picture),
            (None, Format::Frames(numbering)) => {
                save_png(&numbering.path(&self.output, frame), picture, self.is_transparent)
            }
            (None, _) => save_png(&self.output, picture, self.is_transparent),
        }
    }

    /// Returns a message that says what was written. A cancelled video is kept, but never replaces an older file.
    pub fn close(mut self, written: u64, frames: u64, sound: Option<NamedTempFile>) -> Result<String, Failure> {
        if written == 0 {
            return Err(Failure::System("stopped before the first frame".into()));
        }
        if let Some(video) = self.video {
            let file = video.finish(&self.output, sound.as_ref().map(NamedTempFile::path))?;
            if written < frames && self.output.exists() {
                self.output = files::free_name(&self.output);
                file.commit_as(&self.output)?;
            } else {
                file.commit()?;
            }
        }
        let output = self.output.display();
        match self.format {
            _ if written < frames => Err(Failure::System(format!(
                "stopped; {output} has {written} of {frames} frames"
            ))),
            Format::Still => Ok(format!("wrote {output}")),
            _ => Ok(format!("wrote {output}, {frames} frames")),
        }
    }
}

/// Red, green and blue, with the alpha dropped.
pub fn opaque(picture: &RgbaImage) -> Vec<u8> {
    picture
        .pixels()
        .flat_map(|pixel| [pixel[0], pixel[1], pixel[2]])
        .collect()
}

pub fn save_png(path: &Path, picture: &RgbaImage, keeps_alpha: bool) -> Result<(), Failure> {
    let (pixels, kind) = if keeps_alpha {
        (picture.to_vec(), ExtendedColorType::Rgba8)
    } else {
        (opaque(picture), ExtendedColorType::Rgb8)
    };
    let mut png = Vec::new();
    PngEncoder::new(&mut png)
        .write_image(&pixels, picture.width(), picture.height(), kind)
        .map_err(|error| Failure::writing(path, io::Error::other(error)))?;
    files::write_whole(path, &png)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_number_pattern_makes_frames() {
        let pattern = Path::new("50%d/100% red-%04d.PNG");
        let Ok(Format::Frames(numbering)) = Format::of(pattern) else {
            panic!()
        };
        assert_eq!(numbering.path(pattern, 7), Path::new("50%d/100% red-0007.PNG"));
        assert_eq!(Format::of(Path::new("100% red.png")).unwrap(), Format::Still);
        assert!(Format::of(Path::new("clip.avi")).is_err());
    }
}
