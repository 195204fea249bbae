//! The scene that is edited, saved and undone. Cues change only the running copy of it.

use std::{
    collections::VecDeque,
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

use crate::{
    failure::Failure,
    files,
    scene::{self, Encoding, Origin, Refusal, Scene, Source, validate},
};

const MAX_UNDOS: usize = 200;

pub struct Document {
    /// The scene as it was last read or written.
    saved: Source,
    scene: Scene,
    /// The scene with no unsaved changes: the saved one with `--set` applied.
    baseline: Scene,
    undos: VecDeque<Scene>,
    redos: Vec<Scene>,
    /// While a drag or some typing lasts, its changes are one step to undo.
    in_gesture: bool,
    /// The file's modification time and length at the last poll.
    stamp: Option<(SystemTime, u64)>,
    /// Why the file on disk is not the one that is running.
    pub disk_error: Option<Refusal>,
}

impl Document {
    pub fn new(saved: Source, scene: Scene) -> Self {
        let undos = VecDeque::new();
        let redos = Vec::new();
        let baseline = scene.clone();
        Self {
            saved,
            scene,
            baseline,
            undos,
            redos,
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

    pub fn stem(&self) -> String {
        self.origin().stem()
    }

    /// Where something made from this scene goes: beside its file, or for a preset in the working folder.
    pub fn sibling(&self, extension: &str) -> PathBuf {
        let path = self.origin().folder().join(format!("{}.{extension}", self.stem()));
        std::path::absolute(&path).unwrap_or(path)
    }

    pub fn has_changes(&self) -> bool {
        self.scene != self.baseline
    }

    /// Makes `scene` the document, if it is valid.
    pub fn change(&mut self, scene: Scene) -> Result<(), Refusal> {
        if scene == self.scene {
            return Ok(());
        }
        let errors = validate::errors(&scene);
        if !errors.is_empty() {
            return Err(Refusal::listing(errors.iter().map(ToString::to_string)));
        }
        let old = std::mem::replace(&mut self.scene, scene);
        if !std::mem::replace(&mut self.in_gesture, true) {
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
        self.redos.extend(
            self.undos
                .pop_back()
                .map(|scene| std::mem::replace(&mut self.scene, scene)),
        );
    }

    pub fn redo(&mut self) {
        self.end_gesture();
        self.undos
            .extend(self.redos.pop().map(|scene| std::mem::replace(&mut self.scene, scene)));
    }

    /// Whether the file holds text that this document has not loaded, which saving would destroy.
    pub fn has_changed_on_disk(&self) -> bool {
        self.file()
            .is_some_and(|path| path.exists() && scene::read_text(path).ok().as_ref() != Some(&self.saved.text))
    }

    pub fn save_to(&mut self, path: &Path) -> Result<(), Failure> {
        let origin = Origin::File(path.into());
        let text = scene::patched(&self.saved.text, &self.scene.moved_to(origin.folder()));
        files::write_whole(
            path,
            &self
                .file()
                .map(Encoding::of_file)
                .unwrap_or_default()
                .encode(&origin.name(), &text)?,
        )?;
        for scene in self.undos.iter_mut().chain(&mut self.redos).chain([&mut self.scene]) {
            *scene = scene.moved_to(origin.folder());
        }
        self.saved = Source {
            origin,
            text,
            scene: self.scene.clone(),
        };
        self.baseline = self.scene.clone();
        self.disk_error = None;
        Ok(())
    }

    /// The file's scene, if it has changed since the last poll and is not the one that was saved.
    pub fn poll_file(&mut self) -> Option<Source> {
        let path = self.file()?.to_owned();
        let stamp = fs::metadata(&path)
            .and_then(|file| Ok((file.modified()?, file.len())))
            .ok();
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
        self.end_gesture();
        self.disk_error = self.change(scene).err();
        self.end_gesture();
        self.saved = source;
        self.baseline = baseline;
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
