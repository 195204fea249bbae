//! From a file or a preset's name to a valid scene.

use std::{
    fs::File,
    io::Read,
    path::{Path as FilePath, PathBuf},
};

use super::{
    Scene, VERSION,
    declare::Setting,
    library::Library,
    path::Path,
    presets,
    problem::{Problem, Refusal, excerpt, suggest},
    read::read,
    schema::{ANY, Slot},
    syntax::{self, Node},
    text,
    validate::{Finding, errors},
    value::Value,
};

/// The largest scene file, in bytes.
const MOST_BYTES: u64 = 32 << 20;

#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    Preset(&'static str),
    File(PathBuf),
}

impl Origin {
    pub fn name(&self) -> String {
        match self {
            Self::Preset(name) => (*name).into(),
            Self::File(path) => path.display().to_string(),
        }
    }

    /// Where the scene's relative file names start.
    pub fn folder(&self) -> &FilePath {
        match self {
            Self::Preset(_) => FilePath::new(""),
            Self::File(path) => path.parent().unwrap_or(FilePath::new("")),
        }
    }
}

/// A scene with the text that it was read from.
#[derive(Clone, Debug)]
pub struct Source {
    pub origin: Origin,
    pub text: String,
    pub scene: Scene,
}

impl Source {
    /// Opens a file or, where there is none of that name, a preset.
    pub fn open(name: &FilePath) -> Result<Self, Refusal> {
        let word = name.to_string_lossy();
        match presets::find(&word) {
            Some(preset) if !name.is_file() => Self::from_text(Origin::Preset(preset.name), preset.text.into()),
            None if !name.exists() && !word.contains(['.', '/', '\\']) => Err(Refusal(format!(
                "there is no file or preset `{}`; {}",
                excerpt(&word),
                suggest(&word, presets::names())
            ))),
            _ => Self::from_text(Origin::File(name.into()), read_text(name)?),
        }
    }

    pub fn from_text(origin: Origin, text: String) -> Result<Self, Refusal> {
        let (mut scene, _) =
            parse_scene(&text).map_err(|problems| Refusal::in_file(&problems, &origin.name(), &text))?;
        scene.library = Library::in_folder(origin.folder());
        let source = Self { origin, text, scene };
        source.refuse_any(&errors(&source.scene))?;
        Ok(source)
    }

    /// Applies `--set` arguments, each `PATH=VALUE`.
    pub fn with_overrides(mut self, overrides: &[String]) -> Result<Self, Refusal> {
        for argument in overrides {
            let in_flag = |refusal: Refusal| Refusal(format!("--set {}: {refusal}", excerpt(argument)));
            let (path, value) =
                argument.split_once('=').ok_or_else(|| in_flag(Refusal("expected PATH=VALUE".into())))?;
            let (path, value) = self.scene.assignment(path.trim(), value).map_err(in_flag)?;
            self.scene.set(&path, value).map_err(in_flag)?;
        }
        if !overrides.is_empty() {
            self.refuse_any(&errors(&self.scene))?;
        }
        Ok(self)
    }

    /// Each finding as a line that starts with its place in the text.
    pub fn locate<'a>(&'a self, findings: &'a [Finding]) -> impl ExactSizeIterator<Item = String> + 'a {
        let root = (!findings.is_empty()).then(|| syntax::parse(&self.text).ok()).flatten();
        findings.iter().map(move |finding| {
            let at = root.as_ref().map_or(0, |root| root.nearest(&finding.path.0).span.start);
            Problem::new(at, finding.to_string()).located(&self.origin.name(), &self.text)
        })
    }

    pub fn refuse_any(&self, findings: &[Finding]) -> Result<(), Refusal> {
        if findings.is_empty() { Ok(()) } else { Err(Refusal::listing(self.locate(findings))) }
    }
}

pub fn read_text(path: &FilePath) -> Result<String, Refusal> {
    let name = path.display().to_string();
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| Refusal(format!("{name}: cannot read it: {error}")))?;
    if bytes.len() as u64 > MOST_BYTES {
        return Err(Refusal(format!("{name}: it is larger than {} MiB, the limit for a text file", MOST_BYTES >> 20)));
    }
    text::decode(&name, &bytes)
}

/// Reads each value on its own merits; rules that span several are in `validate`.
pub(super) fn parse_scene(text: &str) -> Result<(Scene, Node), Vec<Problem>> {
    parse_as(text, Scene::slot()).map(|(value, root)| (Scene::from_value(&value), root))
}

pub(super) fn parse_as(text: &str, slot: Slot) -> Result<(Value, Node), Vec<Problem>> {
    let root = syntax::parse(text).map_err(|problem| vec![problem])?;
    // A newer file's unknown fields are beside the point.
    if let Some(node) = root.child("version")
        && let Ok(version) = text[node.span.clone()].parse::<u32>()
        && version > VERSION
    {
        let message =
            format!("this file has format version {version}, and this build reads up to {VERSION}; update Kinetarium");
        return Err(vec![Problem::new(node.span.start, message)]);
    }
    Ok((read(text, &root, slot, &Path::default())?, root))
}

impl Scene {
    pub fn slot() -> Slot {
        Slot { kind: Self::kind(), limits: ANY }
    }
}
