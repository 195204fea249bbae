//! From a playlist's file to the scenes that it plays.

use std::path::Path as FilePath;

use kinetarium_core::kinds::fluid::Backend;

use super::{
    FileName, Finding, Origin, Path, Refusal, Scene, Source,
    load::locate,
    playlist::{BUILT_IN, BUILT_IN_NAME, Entry, MAX_TURN, Playlist, Slider, is_playlist},
    presets, read_text,
    validate::{errors, live_number_error},
};

/// A playlist with where it came from.
pub struct Programme {
    origin: Origin,
    /// Empty for a scene that plays alone.
    text: String,
    pub playlist: Playlist,
    /// For every liquid, in place of its own.
    pub backend: Option<Backend>,
    /// For every scene, in place of its own.
    pub quality: Option<f64>,
}

impl Programme {
    /// Opens a playlist file, the playlist that is built in, or a scene or preset as a playlist of its own.
    pub fn open(name: &FilePath) -> Result<Self, Refusal> {
        if !Self::is_named_by(name) {
            return Source::open(name).map(Self::of_scene);
        }
        let (origin, text) = match name.is_file() {
            true => (Origin::File(name.into()), read_text(name)?),
            false => (Origin::Preset(BUILT_IN_NAME), BUILT_IN.into()),
        };
        let playlist = Playlist::from_text(&origin.name(), &text)?;
        let programme = Self {
            origin,
            text,
            playlist,
            backend: None,
            quality: None,
        };
        let findings = programme.playlist.errors();
        if findings.is_empty() {
            Ok(programme)
        } else {
            Err(programme.refusal(&findings))
        }
    }

    fn of_scene(Source { origin, .. }: Source) -> Self {
        let name = origin.name();
        let scene = FileName(
            FilePath::new(&name)
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into(),
        );
        let entries = vec![Entry {
            scene,
            seconds: MAX_TURN,
            ..Entry::default()
        }];
        Self {
            origin,
            text: String::new(),
            playlist: Playlist {
                entries,
                ..Playlist::default()
            },
            backend: None,
            quality: None,
        }
    }

    /// Whether this names a playlist and not a scene.
    pub fn is_named_by(name: &FilePath) -> bool {
        if name.is_file() {
            read_text(name).is_ok_and(|text| is_playlist(&text))
        } else {
            name == BUILT_IN_NAME
        }
    }

    /// The scene of the entry at `index`, with its changes, its sliders and the playlist's mappings that fit it.
    pub fn load(&self, index: usize) -> Result<Scene, Refusal> {
        let entry = &self.playlist.entries[index];
        let path = Path::default().then("entries").then(index);
        let opened = match presets::find(&entry.scene.0) {
            Some(preset) if matches!(self.origin, Origin::Preset(_)) => Source::of_preset(preset),
            _ => Source::open_in(self.origin.folder(), FilePath::new(&entry.scene.0)),
        };
        let mut scene = opened
            .map_err(|refusal| self.refusal(&[Finding::new(path.then("scene"), refusal.0)]))?
            .scene;

        let refused = |(place, change): (usize, &String)| {
            Some(Finding::new(
                path.then("set").then(place),
                scene.assign(change).err()?.0,
            ))
        };
        let mut findings: Vec<Finding> = entry.set.iter().enumerate().filter_map(refused).collect();
        if let Some(backend) = self.backend {
            scene.set_backend(backend);
        }
        scene.quality = self.quality.unwrap_or(scene.quality);
        if findings.is_empty() && (!entry.set.is_empty() || self.quality.is_some()) {
            findings.extend(
                errors(&scene)
                    .iter()
                    .map(|error| Finding::new(path.then("set"), error.to_string())),
            );
        }
        if findings.is_empty() {
            let misfit = |(place, slider): (usize, &Slider)| {
                let refusal = live_number_error(&scene, &slider.path, [slider.left, slider.right])?;
                Some(Finding::new(path.then("sliders").then(place), refusal.0))
            };
            findings.extend(entry.sliders.iter().enumerate().filter_map(misfit));
        }
        if !findings.is_empty() {
            return Err(self.refusal(&findings));
        }
        if !entry.sliders.is_empty() {
            scene.sliders.clone_from(&entry.sliders);
        }
        let fitting = self.playlist.mappings.iter().filter(|own| own.error(&scene).is_none());
        let fitting: Vec<_> = fitting.cloned().collect();
        scene.mappings.extend(fitting);
        Ok(scene)
    }

    fn refusal(&self, findings: &[Finding]) -> Refusal {
        match self.text.is_empty() {
            true => Refusal::listing(findings.iter().map(|finding| finding.message.clone())),
            false => Refusal::listing(locate(findings, &self.origin, &self.text)),
        }
    }
}
