//! Video through ffmpeg.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
};

use bevy::math::UVec2;
use tempfile::NamedTempFile;

use super::{Container, Job, Observer, codec::Encoder, ffmpeg::Ffmpeg};
use crate::{
    failure::Failure,
    files::{self, AtomicFile},
    scene::media::ffmpeg_name,
    sound::SAMPLE_RATE,
};

pub struct Video {
    ffmpeg: Ffmpeg,
    file: AtomicFile,
    sound: Option<Encoder>,
}

/// `options` hold no text from the user, so they can be split at spaces.
fn arguments(options: &str, file: &Path) -> Vec<OsString> {
    options
        .split(' ')
        .map(OsString::from)
        .chain([ffmpeg_name(file)])
        .collect()
}

/// The first of `encoders` that encodes a sample. A build of ffmpeg may list one that the machine cannot run.
fn find_encoder(
    encoders: Vec<Encoder>,
    input: &str,
    sample: &[u8],
    file: &Path,
    observer: &mut dyn Observer,
) -> Result<Encoder, Failure> {
    let mut failures: Vec<(&str, Failure)> = Vec::new();
    for encoder in encoders {
        let mut trial = Ffmpeg::start(arguments(&format!("{input} {}", encoder.options), file))?;
        match trial.write(sample).and_then(|()| trial.wait()) {
            Ok(_) => {
                if let Some((first, _)) = failures.first() {
                    observer.notice(&format!(
                        "ffmpeg cannot encode with {first}, so {} is used",
                        encoder.name
                    ));
                }
                return Ok(encoder);
            }
            Err(failure) => failures.push((encoder.name, failure)),
        }
    }
    let names: Vec<&str> = failures.iter().map(|(name, _)| *name).collect();
    let cause = failures.first().map(|(_, failure)| failure.to_string());
    Err(Failure::System(format!(
        "cannot encode this with {}; {}",
        names.join(" or "),
        cause.unwrap_or_default()
    )))
}

impl Video {
    /// Finds the encoders, so that nothing is rendered in vain.
    pub fn start(
        Job {
            scene, output, options, ..
        }: &Job,
        container: Container,
        observer: &mut dyn Observer,
    ) -> Result<Self, Failure> {
        let size = options.written_size()?;
        let (multiple, rule) = match container {
            Container::Mp4 | Container::WebM => (2, "an even width and height"),
            Container::Mov if options.hap || options.hap_q => (4, "a width and a height that divide by four"),
            Container::Mov | Container::Gif => (1, ""),
        };
        if size % multiple != UVec2::ZERO {
            let UVec2 { x, y } = size.map(|side| side.next_multiple_of(multiple));
            return Err(Failure::Input(format!(
                "this kind of video needs {rule}, such as {x}x{y}"
            )));
        }
        let file = AtomicFile::new(output)?;
        let input = format!(
            "-f rawvideo -pix_fmt rgba -s {}x{} -r {} -i -",
            size.x, size.y, options.fps
        );
        let black = vec![0; 4 * size.x as usize * size.y as usize];
        let picture = find_encoder(
            container.picture_encoders(size, options),
            &input,
            &black,
            file.path(),
            observer,
        )?;
        let sound = Some(container.sound_encoders()).filter(|encoders| scene.has_sound() && !encoders.is_empty());
        let sound = sound.map(|encoders| {
            let input = format!("-f s16le -ar {SAMPLE_RATE} -ac 2 -i -");
            find_encoder(encoders, &input, &[0; 19_200], file.path(), observer)
        });
        Ok(Self {
            sound: sound.transpose()?,
            ffmpeg: Ffmpeg::start(arguments(&format!("{input} {}", picture.options), file.path()))?,
            file,
        })
    }

    pub fn write(&mut self, pixels: &[u8]) -> Result<(), Failure> {
        self.ffmpeg.write(pixels)
    }

    /// Ends the video, adds the WAV file `sound` if there is one, and returns the name that it has. If the sound cannot
    /// be added, the picture is kept without it.
    pub fn finish(
        mut self,
        output: &Path,
        sound: Option<Result<NamedTempFile, Failure>>,
        is_whole: bool,
        observer: &mut dyn Observer,
    ) -> Result<PathBuf, Failure> {
        if let Some(warnings) = self.ffmpeg.wait()? {
            observer.notice(&format!("ffmpeg says: {warnings}"));
        }
        let Some((sound, encoder)) = sound.zip(self.sound) else {
            return files::keep(self.file, output, is_whole);
        };
        let mux = |sound: NamedTempFile| {
            let muxed = AtomicFile::new(output)?;
            let parts = [
                arguments("-i", self.file.path()),
                arguments("-i", sound.path()),
                arguments(&format!("-c:v copy {}", encoder.options), muxed.path()),
            ];
            Ffmpeg::start(parts.concat())?.wait()?;
            Ok(muxed)
        };
        match sound.and_then(mux) {
            Ok(muxed) => files::keep(muxed, output, is_whole),
            Err(failure) => {
                let kept = files::keep(self.file, output, false)?;
                let message = format!(
                    "the sound cannot be added, so {} has the picture alone: {failure}",
                    kept.display()
                );
                Err(Failure::System(message))
            }
        }
    }
}
