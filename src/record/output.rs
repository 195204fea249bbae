//! Where frames go.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use bevy::math::UVec2;
use image::{ExtendedColorType, ImageEncoder, codecs::png::PngEncoder};

use super::{Job, video::Video};
use crate::{failure::Failure, files};

#[derive(Debug, PartialEq)]
pub enum Format {
    Mp4,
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
            let digits = if width.is_empty() { 0 } else { width.strip_prefix('0')?.parse::<u8>().ok()?.into() };
            Some(Self { before: name[..at].into(), digits, after: after.into() })
        })
    }

    fn path(&self, pattern: &Path, frame: u64) -> PathBuf {
        pattern.with_file_name(format!("{}{frame:0digits$}{}", self.before, self.after, digits = self.digits))
    }
}

impl Format {
    pub fn of(output: &Path) -> Result<Self, Failure> {
        match files::extension(output).as_str() {
            "mp4" => Ok(Self::Mp4),
            "png" => Ok(output
                .file_name()
                .and_then(|name| Numbering::find(name.to_str()?))
                .map_or(Self::Still, Self::Frames)),
            _ => Err(Failure::Input(format!(
                "{}: the output must be NAME.mp4, NAME.png for a still, or FOLDER/%04d.png for frames",
                output.display()
            ))),
        }
    }
}

pub struct Sink {
    output: PathBuf,
    size: UVec2,
    format: Format,
    video: Option<Video>,
}

impl Sink {
    /// Fails now, before anything is drawn, for whatever it can foresee.
    pub fn open(job: &Job, format: Format, frames: u64) -> Result<Self, Failure> {
        let mut video = None;
        match &format {
            Format::Mp4 => {
                files::refuse_existing(&job.output, job.force)?;
                video = Some(Video::start(&job.output, job.size, job.fps)?);
            }
            Format::Still => {
                files::refuse_existing(&job.output, job.force)?;
                files::Draft::new(&job.output)?;
            }
            Format::Frames(numbering) => {
                let folder = job.output.parent().unwrap_or(Path::new(""));
                fs::create_dir_all(folder).map_err(|error| Failure::writing(folder, error))?;
                (0..frames)
                    .try_for_each(|frame| files::refuse_existing(&numbering.path(&job.output, frame), job.force))?;
            }
        }
        Ok(Self { output: job.output.clone(), size: job.size, format, video })
    }

    pub fn write(&mut self, frame: u64, pixels: &[u8]) -> Result<(), Failure> {
        match (&mut self.video, &self.format) {
            (Some(video), _) => video.write(pixels),
            (None, Format::Frames(numbering)) => save_png(&numbering.path(&self.output, frame), self.size, pixels),
            (None, _) => save_png(&self.output, self.size, pixels),
        }
    }

    /// Says what was written. A recording that was stopped keeps what it has, but never in place of an older file.
    pub fn close(mut self, written: u64, frames: u64) -> Result<String, Failure> {
        if written == 0 {
            return Err(Failure::System("stopped before the first frame".into()));
        }
        if let Some(video) = self.video {
            let draft = video.finish()?;
            if written < frames && self.output.exists() {
                self.output = files::free_name(&self.output);
                draft.finish_as(&self.output)?;
            } else {
                draft.finish()?;
            }
        }
        let output = self.output.display();
        match self.format {
            _ if written < frames => {
                Err(Failure::System(format!("stopped; {output} has {written} of {frames} frames")))
            }
            Format::Still => Ok(format!("wrote {output}")),
            _ => Ok(format!("wrote {output}, {frames} frames")),
        }
    }
}

/// `pixels` are rows of red, green, blue and alpha; the alpha is dropped.
pub fn save_png(path: &Path, size: UVec2, pixels: &[u8]) -> Result<(), Failure> {
    let opaque: Vec<u8> =
        pixels.as_chunks::<4>().0.iter().flat_map(|&[red, green, blue, _]| [red, green, blue]).collect();
    let mut png = Vec::new();
    PngEncoder::new(&mut png)
        .write_image(&opaque, size.x, size.y, ExtendedColorType::Rgb8)
        .map_err(|error| Failure::writing(path, io::Error::other(error)))?;
    files::write_whole(path, &png)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_number_pattern_makes_frames() {
        let pattern = Path::new("50%d/100% red-%04d.PNG");
        let Ok(Format::Frames(numbering)) = Format::of(pattern) else { panic!() };
        assert_eq!(numbering.path(pattern, 7), Path::new("50%d/100% red-0007.PNG"));
        assert_eq!(Format::of(Path::new("100% red.png")).unwrap(), Format::Still);
        assert!(Format::of(Path::new("clip.avi")).is_err());
    }
}
