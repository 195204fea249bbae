//! The scene that is edited, saved and undone. Cues change only the running copy of it.

use std::{
    collections::VecDeque,
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

use bevy::prelude::Resource;

use crate::{
    failure::Failure,
    files,
    scene::{self, Edit, Encoding, Origin, Refusal, Scene, Source, validate},
};

const MAX_UNDOS: usize = 200;

/// A file's modification time and length, if it exists.
pub type Stamp = Option<(SystemTime, u64)>;

pub fn stamp_of(path: &Path) -> Stamp {
    fs::metadata(path)
        .and_then(|file| Ok((file.modified()?, file.len())))
        .ok()
}

#[derive(Resource)]
pub struct Document {
    /// The scene as it was last read or written.
    saved: Source,
    scene: Scene,
    /// The scene with no unsaved changes: the saved one with `--set` applied.
    baseline: Scene,
    /// Whether `scene` differs from `baseline`.
    has_changes: bool,
    /// The edits that the running scene has not had yet.
    edits: Vec<Edit>,
    undos: VecDeque<Scene>,
    redos: Vec<Scene>,
    /// While a drag or some typing lasts, its changes are one step to undo.
    in_gesture: bool,
    /// The file's, at the last poll.
    stamp: Stamp,
    /// Why the file on disk is not the one that is running.
    pub disk_error: Option<Refusal>,
}

impl Document {
    pub fn new(saved: Source, scene: Scene) -> Self {
        Self {
            saved,
            baseline: scene.clone(),
            scene,
            has_changes: false,
            edits: Vec::new(),
            undos: VecDeque::new(),
            redos: Vec::new(),
            in_gesture: false,
            stamp: None,
            disk_error: None,
        }
    }

    /// A document with recovered changes. They are one step to undo, unless the saved scene is no longer valid, as when
    /// a file that it names is gone.
    pub fn restored(saved: Source, unsaved: Scene) -> Self {
        let before = saved.scene.clone();
        let undos = validate::errors(&before)
            .is_empty()
            .then(|| before.clone())
            .into_iter()
            .collect();
        Self {
            has_changes: unsaved != before,
            scene: unsaved,
            undos,
            ..Self::new(saved, before)
        }
    }

    pub fn scene(&self) -> &Scene {
        &self.scene
    }

    pub fn saved(&self) -> &Source {
        &self.saved
    }

    pub fn origin(&self) -> &Origin {
        &self.saved.origin
    }

    pub fn file(&self) -> Option<&Path> {
        if let Origin::File(path) = self.origin() {
            Some(path)
        } else {
            None
        }
    }

    pub fn stamp(&self) -> Stamp {
        self.stamp
    }

    pub fn stem(&self) -> String {
        self.origin().stem()
    }

    /// Where something made from this scene goes: beside its file, or for a preset in the working folder.
    pub fn sibling(&self, extension: &str) -> PathBuf {
        let path = self.origin().folder().join(format!("{}.{extension}", self.stem()));
        std::path::absolute(&path).unwrap_or(path)
    }

    pub fn has_changes(&self) -> bool {
        self.has_changes
    }

    /// The edits since the last call, in order. Applied to the scene as it was then, they give the present one.
    pub fn take_edits(&mut self) -> Vec<Edit> {
        std::mem::take(&mut self.edits)
    }

    /// Returns the old scene. Every change of scene goes through here, so that none is missing from the edits.
    fn replace_scene(&mut self, scene: Scene) -> Scene {
        self.edits.extend(self.scene.edits_to(&scene));
        self.has_changes = scene != self.baseline;
        std::mem::replace(&mut self.scene, scene)
    }

    fn set_baseline(&mut self, baseline: Scene) {
        self.has_changes = self.scene != baseline;
        self.baseline = baseline;
    }

    /// Changes the scene as a step of its own to undo, if the result is valid.
    pub fn commit(&mut self, change: impl FnOnce(&mut Scene)) -> Result<(), Refusal> {
        let mut scene = self.scene.clone();
        change(&mut scene);
        self.end_gesture();
        let outcome = self.change(scene);
        self.end_gesture();
        outcome
    }

    /// Makes `scene` the document, if it is valid. Changes up to the next `end_gesture` are one step to undo.
    pub fn change(&mut self, scene: Scene) -> Result<(), Refusal> {
        if scene == self.scene {
            return Ok(());
        }
        let errors = validate::errors(&scene);
        if !errors.is_empty() {
            return Err(Refusal::listing(errors.iter().map(ToString::to_string)));
        }
        let old = self.replace_scene(scene);
        if !self.in_gesture {
            self.in_gesture = true;
            self.undos.push_back(old);
            self.undos.drain(..self.undos.len().saturating_sub(MAX_UNDOS));
        }
        self.redos.clear();
        Ok(())
    }

    pub fn end_gesture(&mut self) {
        self.in_gesture = false;
    }

    pub fn can_undo(&self) -> bool {
        !self.undos.is_empty()
    }

    pub fn can_redo(&self) -> bool {
        !self.redos.is_empty()
    }

    pub fn undo(&mut self) {
        self.end_gesture();
        if let Some(scene) = self.undos.pop_back() {
            let old = self.replace_scene(scene);
            self.redos.push(old);
        }
    }

    pub fn redo(&mut self) {
        self.end_gesture();
        if let Some(scene) = self.redos.pop() {
            let old = self.replace_scene(scene);
            self.undos.push_back(old);
        }
    }

    /// Whether the file holds text that this document has not loaded, which saving would destroy.
    pub fn has_changed_on_disk(&self) -> bool {
        self.file()
            .is_some_and(|path| path.exists() && scene::read_text(path).ok().as_ref() != Some(&self.saved.text))
    }

    pub fn save_to(&mut self, path: &Path) -> Result<(), Failure> {
        let origin = Origin::File(path.into());
        let moved = self.scene.moved_to(origin.folder());
        let text = scene::patched(&self.saved.text, &moved);
        let encoding = self.file().map(Encoding::of_file).unwrap_or_default();
        files::write_whole(path, &scene::encode(encoding, &origin.name(), &text)?)?;
        for scene in self.undos.iter_mut().chain(&mut self.redos) {
            *scene = scene.moved_to(origin.folder());
        }
        self.replace_scene(moved);
        self.saved = Source {
            origin,
            text,
            scene: self.scene.clone(),
        };
        self.set_baseline(self.scene.clone());
        self.disk_error = None;
        Ok(())
    }

    /// The file's scene, if it has changed since the last poll and is not the one that was saved.
    pub fn poll_file(&mut self) -> Option<Source> {
        let path = self.file()?.to_owned();
        let stamp = stamp_of(&path);
        if std::mem::replace(&mut self.stamp, stamp) == stamp {
            return None;
        }
        let read = scene::read_text(&path).and_then(|text| Source::from_text(Origin::File(path), text));
        self.disk_error = read.as_ref().err().cloned();
        read.ok().filter(|source| source.text != self.saved.text)
    }

    /// This scene with the changes that were made in the file, if they fit together. The file wins on the same value.
    pub fn merged_with(&self, source: &Source) -> Option<Scene> {
        self.merged(self.scene.clone(), source)
    }

    fn merged(&self, mut scene: Scene, source: &Source) -> Option<Scene> {
        let fits = self
            .saved
            .scene
            .edits_to(&source.scene)
            .into_iter()
            .all(|edit| scene.apply(edit).is_ok());
        Some(scene).filter(|scene| fits && validate::errors(scene).is_empty())
    }

    /// Loads the changed file as one step to undo, with the unsaved changes on top or without them.
    pub fn reload(&mut self, source: Source, keeps_changes: bool) {
        let baseline = self
            .merged(self.baseline.clone(), &source)
            .unwrap_or_else(|| source.scene.clone());
        let scene = keeps_changes
            .then(|| self.merged_with(&source))
            .flatten()
            .unwrap_or_else(|| baseline.clone());
        self.disk_error = self.commit(|own| *own = scene).err();
        self.saved = source;
        self.set_baseline(baseline);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn opened(path: &Path, text: &str) -> Document {
        fs::write(path, text).unwrap();
        let source = Source::open(path).unwrap();
        Document::new(source.clone(), source.scene)
    }

    fn set_rate(document: &mut Document, tick_rate: u32) {
        document
            .change(Scene {
                tick_rate,
                ..document.scene().clone()
            })
            .unwrap();
    }

    #[test]
    fn a_drag_is_one_step_to_undo() {
        let folder = tempfile::tempdir().unwrap();
        let mut document = opened(&folder.path().join("a.ron"), "()");
        for rate in 61..70 {
            set_rate(&mut document, rate);
        }
        document.end_gesture();
        set_rate(&mut document, 100);
        document.undo();
        assert_eq!(document.scene().tick_rate, 69);
        document.undo();
        assert!(!document.has_changes() && !document.can_undo());
        document.redo();
        assert_eq!(document.scene().tick_rate, 69);
    }

    #[test]
    fn a_broken_file_is_reported_and_the_next_good_one_is_merged() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.ron");
        let mut document = opened(&path, r#"(title: "one")"#);
        set_rate(&mut document, 90);

        fs::write(&path, r#"(title: "two"#).unwrap();
        assert!(document.poll_file().is_none() && document.has_changed_on_disk());
        assert!(document.disk_error.as_ref().unwrap().0.contains("a.ron:1:9"));
        assert_eq!(document.scene().title, "one");

        fs::write(&path, r#"(title: "three")"#).unwrap();
        let source = document.poll_file().unwrap();
        assert!(document.disk_error.is_none() && document.has_changed_on_disk());
        document.reload(source.clone(), true);
        assert!(document.has_changes() && !document.has_changed_on_disk());
        assert_eq!(
            (document.scene().title.as_str(), document.scene().tick_rate),
            ("three", 90)
        );

        document.reload(source, false);
        assert!(!document.has_changes() && document.scene().tick_rate == 60);
        document.undo();
        assert_eq!(document.scene().tick_rate, 90);
    }

    /// Applies the document's edits to `copy`, checks that the two then agree, and returns how many edits there were.
    #[track_caller]
    fn follow(document: &mut Document, copy: &mut Scene) -> usize {
        let edits = document.take_edits();
        for edit in &edits {
            copy.apply(edit.clone()).unwrap();
        }
        assert_eq!(copy, document.scene());
        edits.len()
    }

    #[test]
    fn every_kind_of_change_emits_its_edits_once() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.ron");
        let mut document = opened(&path, r#"(objects: {"wind": Wind})"#);
        let mut copy = document.scene().clone();
        assert_eq!(follow(&mut document, &mut copy), 0);

        set_rate(&mut document, 90);
        document.commit(|scene| scene.remove_object("wind")).unwrap();
        assert_eq!(follow(&mut document, &mut copy), 2);
        assert_eq!(follow(&mut document, &mut copy), 0);
        document.undo();
        assert_eq!(follow(&mut document, &mut copy), 1);
        document.redo();
        assert_eq!(follow(&mut document, &mut copy), 1);

        document.save_to(&path).unwrap();
        assert_eq!(follow(&mut document, &mut copy), 0);
        fs::write(&path, r#"(title: "two", tick_rate: 90, objects: {})"#).unwrap();
        let source = document.poll_file().unwrap();
        document.reload(source, false);
        assert_eq!(follow(&mut document, &mut copy), 1);
    }

    #[test]
    fn a_refused_change_emits_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let mut document = opened(&folder.path().join("a.ron"), "()");
        let refused = document.commit(|scene| scene.camera.follow = Some("nobody".into()));
        assert!(refused.is_err());
        assert!(document.take_edits().is_empty() && !document.has_changes());
    }

    #[test]
    fn changes_are_counted_from_the_last_save() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.ron");
        let mut document = opened(&path, "()");
        set_rate(&mut document, 90);
        assert!(document.has_changes());
        document.save_to(&path).unwrap();
        assert!(!document.has_changes());
        document.undo();
        assert!(document.has_changes());
        set_rate(&mut document, 90);
        assert!(!document.has_changes());
    }

    #[test]
    fn saving_keeps_the_encoding() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.ron");
        let text = "\u{feff}// 摆\r\n(tick_rate: 70)\r\n";
        let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
        for encode in [utf16, |text: &str| text.into()] {
            fs::write(&path, encode(text)).unwrap();
            let source = Source::open(&path).unwrap();
            let mut document = Document::new(source.clone(), source.scene);
            set_rate(&mut document, 90);
            document.save_to(&path).unwrap();
            assert_eq!(fs::read(&path).unwrap(), encode(&text.replace("70", "90")));
        }
    }
}
