//! Output formats, and the sink that writes frames to a video or to PNG files.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use image::{ExtendedColorType, ImageEncoder, RgbaImage, codecs::png::PngEncoder};
use tempfile::NamedTempFile;

use super::{Container, Job, Observer, Options, Timing, video::Video};
use crate::{failure::Failure, files};

#[derive(Clone, Debug, PartialEq)]
pub enum Format {
    Video(Container),
    Svg,
    Still,
    Frames(Numbering),
}

/// A file name with a frame's number in it.
#[derive(Clone, Debug, PartialEq)]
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

    /// Whether its `%d` starts a word, as in `100%done.png`.
    fn is_in_a_word(&self) -> bool {
        self.digits == 0 && self.after.starts_with(char::is_alphabetic)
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
    /// `has_length` says whether a length was asked for, which settles a name that could be a still or frames.
    pub fn of(output: &Path, has_length: bool) -> Result<Self, Failure> {
        match files::extension(output).as_str() {
            "mp4" => Ok(Self::Video(Container::Mp4)),
            "webm" => Ok(Self::Video(Container::WebM)),
            "gif" => Ok(Self::Video(Container::Gif)),
            "mov" => Ok(Self::Video(Container::Mov)),
            "svg" => Ok(Self::Svg),
            "png" => Ok(output
                .file_name()
                .and_then(|name| Numbering::find(name.to_str()?))
                .filter(|numbering| has_length || !numbering.is_in_a_word())
                .map_or(Self::Still, Self::Frames)),
            _ => Err(Failure::Input(format!(
                "{}: the output must be NAME.mp4, .webm, .gif, .mov, .svg or .png, or FOLDER/%04d.png for frames",
                output.display()
            ))),
        }
    }

    pub fn takes_sound(&self) -> bool {
        matches!(self, Self::Video(container) if !container.sound_encoders().is_empty())
    }

    /// Refuses the options that this kind of output would have to ignore.
    pub fn check_options(&self, options: &Options) -> Result<(), Failure> {
        let is_one_of =
            |containers: &[Container]| matches!(self, Self::Video(container) if containers.contains(container));
        let shapes_frames = options.frames.is_some() || options.wall.is_some() || options.crossfade.is_some();
        let shapes_frames =
            shapes_frames || options.rotate != 0 || options.screens.is_some() || options.blur * options.supersample > 1;
        let conflicts = [
            (options.hevc && !is_one_of(&[Container::Mp4]), "--hevc is for an .mp4"),
            (
                (options.hap || options.hap_q) && !is_one_of(&[Container::Mov]),
                "--hap and --hap-q are for a .mov",
            ),
            (
                options.crossfade.is_some() && *self == Self::Still && !options.exposure,
                "--crossfade needs a video or frames",
            ),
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
                "a picture of trails takes none of --frames, --wall, --crossfade, --rotate, --screens, --blur and --supersample",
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
    pub(super) fn open(job: &Job, timing: &Timing, observer: &mut dyn Observer) -> Result<Self, Failure> {
        let Job {
            output,
            options,
            format,
            ..
        } = job;
        let mut video = None;
        options.tile_rect()?;
        match format {
            Format::Video(container) => {
                files::check_overwrite(output, options.force)?;
                video = Some(Video::start(job, *container, observer)?);
            }
            Format::Still | Format::Svg => {
                files::check_overwrite(output, options.force)?;
                files::AtomicFile::new(output)?;
            }
            Format::Frames(numbering) => {
                if numbering.is_in_a_word() {
                    let first = numbering.path(output, timing.frames.start);
                    observer.notice(&format!(
                        "the %d in this name numbers the frames, so the first is {}",
                        first.display()
                    ));
                }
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
            format: format.clone(),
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
    pub fn close(
        mut self,
        written: u64,
        frames: u64,
        sound: Option<Result<NamedTempFile, Failure>>,
        observer: &mut dyn Observer,
    ) -> Result<String, Failure> {
        if written == 0 {
            return Err(Failure::System("stopped before the first frame".into()));
        }
        if let Some(video) = self.video {
            self.output = video.finish(&self.output, sound, written == frames, observer)?;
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
        let Ok(Format::Frames(numbering)) = Format::of(pattern, false) else {
            panic!()
        };
        assert_eq!(numbering.path(pattern, 7), Path::new("50%d/100% red-0007.PNG"));
        assert_eq!(Format::of(Path::new("100% red.png"), true).unwrap(), Format::Still);
        assert_eq!(Format::of(Path::new("100%done.png"), false).unwrap(), Format::Still);
        assert!(matches!(
            Format::of(Path::new("100%done.png"), true),
            Ok(Format::Frames(_))
        ));
        assert!(Format::of(Path::new("clip.avi"), true).is_err());
    }
}
