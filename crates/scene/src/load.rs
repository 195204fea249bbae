//! From a file or a preset's name to a valid scene.

use std::path::{Path as FilePath, PathBuf};

use super::{
    Finding, Library, Path, Scene, Setting, VERSION, playlist,
    presets::{self, Preset},
    problem::{Problem, Refusal, excerpt, suggest},
    read::read,
    read_text,
    schema::Slot,
    syntax::{self, Node},
    validate::errors,
};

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

    /// A short name: the preset's, or the file's without its extension.
    pub fn stem(&self) -> String {
        FilePath::new(&self.name())
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .into()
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
        Self::open_in(FilePath::new(""), name)
    }

    /// Like [`Self::open`], for a name that is relative to `folder`.
    pub fn open_in(folder: &FilePath, name: &FilePath) -> Result<Self, Refusal> {
        let word = name.to_string_lossy();
        let file = folder.join(name);
        match presets::find(&word) {
            Some(preset) if !file.is_file() => Self::of_preset(preset),
            None if !file.exists() && !word.contains(['.', '/', '\\']) => {
                let with_extension = Some(format!("{word}.ron")).filter(|name| folder.join(name).is_file());
                let hint = suggest(
                    &word,
                    with_extension
                        .as_deref()
                        .into_iter()
                        .chain(presets::PRESETS.iter().map(|own| own.name)),
                );
                Err(Refusal(format!(
                    "there is no file or preset `{}`; {hint}",
                    excerpt(&word)
                )))
            }
            _ => Self::from_text(Origin::File(file.clone()), read_text(&file)?),
        }
    }

    pub fn of_preset(preset: &'static Preset) -> Result<Self, Refusal> {
        Self::from_text(Origin::Preset(preset.name), preset.text.into())
    }

    pub fn from_text(origin: Origin, text: String) -> Result<Self, Refusal> {
        let source = Self::unvalidated(origin, text)?;
        source.refuse_any(&errors(&source.scene))?;
        Ok(source)
    }

    /// The scene as it is written, which may not be fit to run.
    pub fn unvalidated(origin: Origin, text: String) -> Result<Self, Refusal> {
        let refuse = |problems: Vec<Problem>| match playlist::is_playlist(&text) {
            true => Refusal(format!(
                "{}:1:1: this is a playlist, not a scene; `kinetarium show` plays it",
                origin.name()
            )),
            false => Refusal::in_file(&problems, &origin.name(), &text),
        };
        let (mut scene, _) = parse_scene(&text).map_err(refuse)?;
        scene.library = Library::in_folder(origin.folder());
        Ok(Self { origin, text, scene })
    }

    /// Applies `--set` arguments, each `PATH=VALUE`.
    pub fn with_overrides(mut self, overrides: &[String]) -> Result<Self, Refusal> {
        let refused = |argument: &String| {
            self.scene
                .assign(argument)
                .err()
                .map(|refusal| format!("--set {}: {refusal}", excerpt(argument)))
        };
        let refusals: Vec<String> = overrides.iter().filter_map(refused).collect();
        if !refusals.is_empty() {
            return Err(Refusal::listing(refusals.into_iter()));
        }
        if !overrides.is_empty() {
            self.refuse_any(&errors(&self.scene))?;
        }
        Ok(self)
    }

    /// Each finding as a line that starts with its place in the text.
    pub fn locate<'a>(&'a self, findings: &'a [Finding]) -> impl ExactSizeIterator<Item = String> + 'a {
        locate(findings, &self.origin, &self.text)
    }

    pub fn refuse_any(&self, findings: &[Finding]) -> Result<(), Refusal> {
        if findings.is_empty() {
            Ok(())
        } else {
            Err(Refusal::listing(self.locate(findings)))
        }
    }
}

pub(crate) fn locate<'a>(
    findings: &'a [Finding],
    origin: &'a Origin,
    text: &'a str,
) -> impl ExactSizeIterator<Item = String> + 'a {
    let root = (!findings.is_empty()).then(|| syntax::parse(text).ok()).flatten();
    findings.iter().map(move |finding| {
        let at = root.as_ref().map_or(0, |root| root.nearest(&finding.path.0).span.start);
        Problem::new(at, finding.to_string()).located(&origin.name(), text)
    })
}

/// Reads each value on its own merits; rules that span several are in `validate`.
pub(crate) fn parse_scene(text: &str) -> Result<(Scene, Node), Vec<Problem>> {
    parse_as(text)
}

pub(crate) fn parse_as<T: Setting>(text: &str) -> Result<(T, Node), Vec<Problem>> {
    let root = syntax::parse(text).map_err(|problem| vec![problem])?;
    // The version is checked first, since a newer file's unknown fields would hide the real cause.
    if let Some(node) = root.child("version")
        && let Ok(version) = text[node.span.clone()].parse::<f64>()
        && (f64::from(VERSION + 1)..1e9).contains(&version)
    {
        let message =
            format!("this file has format version {version}, and this build reads up to {VERSION}; update Kinetarium");
        return Err(vec![Problem::new(node.span.start, message)]);
    }
    let value = read(text, &root, Slot::of::<T>(), &Path::default())?;
    let settings = T::from_value(&value).map_err(|mismatch| vec![Problem::new(0, mismatch.to_string())])?;
    Ok((settings, root))
}

impl Scene {
    pub fn slot() -> Slot {
        Slot::of::<Self>()
    }
}
