//! Bakes a scene's motion for other programs, with no GPU or display.

mod armature;
mod glb;
mod nodes;
mod pictures;
mod take;
mod tubes;
mod usd;
mod vrm;

use std::{collections::BTreeSet, path::PathBuf};

pub use vrm::candidates as avatars;

use crate::{
    failure::Failure,
    files::{self, AtomicFile},
    record::{self, Observer, options},
    scene::Scene,
    sim::looping::Loop,
};

/// The most frames in one export.
const MAX_FRAMES: u64 = 1_000_000;

#[derive(clap::Args, Clone, Debug, PartialEq)]
pub struct Options {
    /// How long to export
    #[arg(long, value_name = "S", value_parser = options::length, allow_negative_numbers = true)]
    pub seconds: Option<f64>,
    /// Export exactly one loop
    #[arg(long = "loop", conflicts_with = "seconds")]
    pub one_loop: bool,
    /// The scene's time that becomes time 0
    #[arg(long, value_name = "T", default_value_t = 0.0, value_parser = options::seconds, allow_negative_numbers = true)]
    pub start: f64,
    /// Frames a second
    #[arg(long, value_name = "N", default_value_t = 60.0, value_parser = options::frame_rate)]
    pub fps: f64,
    /// For a .vrm: the character to save, where the scene has several VRMs
    #[arg(long, value_name = "NAME")]
    pub character: Option<String>,
    /// Replace the output if it exists
    #[arg(long)]
    pub force: bool,
}

impl Options {
    /// The command-line arguments that parse to these options.
    pub fn to_arguments(&self) -> Vec<String> {
        let arguments = [
            self.seconds.map(|seconds| format!("--seconds={seconds}")),
            self.one_loop.then(|| "--loop".into()),
            Some(format!("--start={}", self.start)),
            Some(format!("--fps={}", self.fps)),
            self.character.as_ref().map(|name| format!("--character={name}")),
            self.force.then(|| "--force".into()),
        ];
        arguments.into_iter().flatten().collect()
    }
}

pub struct Job {
    pub scene: Scene,
    pub output: PathBuf,
    pub options: Options,
}

/// What the file cannot hold, each with the objects that have it.
#[derive(Default)]
struct Omissions(std::collections::BTreeMap<&'static str, BTreeSet<String>>);

impl Omissions {
    fn add(&mut self, what: &'static str, object: &str) {
        let objects = self.0.entry(what).or_default();
        if !object.is_empty() && !objects.contains(object) {
            objects.insert(object.into());
        }
    }

    fn lines(&self) -> impl Iterator<Item = String> {
        const MAX_NAMES: usize = 8;
        self.0.iter().map(|(what, objects)| {
            let mut names: Vec<&str> = objects.iter().take(MAX_NAMES).map(String::as_str).collect();
            names.extend((objects.len() > MAX_NAMES).then_some("and more"));
            match names[..] {
                [] => format!("left out: {what}"),
                _ => format!("left out: {what} ({})", names.join(", ")),
            }
        })
    }
}

/// Exports `job`, and returns a message that says what was written and what was left out.
pub fn export(job: &Job, observer: &mut dyn Observer) -> Result<String, Failure> {
    let Job { scene, output, options } = job;
    let refuse = |message: &str| Err(Failure::Input(message.into()));
    let extension = files::extension(output);
    if !["glb", "usda", "vrm"].contains(&extension.as_str()) {
        return refuse("name the output NAME.glb or NAME.usda, or NAME.vrm for an avatar with its tuned springs");
    }
    files::check_overwrite(output, options.force)?;
    let file = AtomicFile::new(output)?;
    let mut omissions = Omissions::default();
    let summary = if extension == "vrm" {
        vrm::write(job, &file, &mut omissions)?
    } else {
        let Loop { start, seconds } = match options.seconds {
            _ if options.character.is_some() => return refuse("--character is for a .vrm"),
            Some(seconds) => Loop {
                start: options.start,
                seconds,
            },
            None if options.one_loop => record::find_loop(scene, options.start, observer)?,
            None => return refuse("say how long to export, with --seconds or --loop"),
        };
        let last = ((seconds * options.fps).round() as u64).max(1);
        if last > MAX_FRAMES {
            return refuse(&format!(
                "that is {last} frames, and the limit is {MAX_FRAMES}; lower --seconds or --fps"
            ));
        }
        let timing = take::Timing {
            start,
            // A loop that is no whole number of frames is stretched, by less than half of one, so that it closes.
            rate: if options.one_loop {
                last as f64 / seconds
            } else {
                options.fps
            },
            last,
        };
        let mut writer: Box<dyn nodes::Writer> = match extension.as_str() {
            "glb" => Box::new(glb::Glb::new(options.fps, last)),
            _ => Box::new(usd::Usd::new(output, options.fps, last)?),
        };
        take::run(scene, &timing, &mut *writer, &mut omissions, observer)?;
        writer
            .finish(&scene.title, file.as_file(), &mut omissions)
            .map_err(|error| Failure::writing(output, error))?;
        format!("frames 0 to {last} at {} a second", options.fps)
    };
    file.commit()?;
    let wrote = format!("wrote {}, {summary}", output.display());
    Ok(std::iter::once(wrote)
        .chain(omissions.lines())
        .collect::<Vec<String>>()
        .join("\n"))
}
