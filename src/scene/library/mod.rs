//! The files that a scene names, each read once.

mod audio;
mod audio_file;
mod gltf_file;
mod mesh;
mod mesh_file;
mod moving;
mod picture;
pub mod rig;
#[cfg(test)]
mod tests;
mod track;
mod track_header;

use std::{
    any::{Any, TypeId},
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
    time::SystemTime,
};

pub use audio::Audio;
pub use mesh::Triangles;
pub use picture::Bitmap;
pub use rig::Rig;
pub use track::Track;

use super::{declare::FileName, problem::unreadable, syntax::NO_BREAK_SPACE};

/// The largest model or picture file, in bytes.
const MAX_BYTES: u64 = 512 << 20;

type Shelf = HashMap<(PathBuf, TypeId), (SystemTime, Arc<dyn Any + Send + Sync>)>;

/// Its clones share what has been read.
#[derive(Clone, Debug, Default)]
pub struct Library {
    folder: PathBuf,
    shelf: Arc<Mutex<Shelf>>,
}

/// Two scenes are the same wherever they are kept.
impl PartialEq for Library {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Library {
    pub fn in_folder(folder: &Path) -> Self {
        Self {
            folder: folder.into(),
            shelf: Arc::default(),
        }
    }

    /// Whether the two are clones of one.
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.shelf, &other.shelf)
    }

    pub fn mesh(&self, name: &FileName) -> Result<Arc<Triangles>, String> {
        self.get(name, mesh_file::read)
    }

    /// A model's rig, or with no name the mannequin's.
    pub fn rig(&self, name: Option<&FileName>) -> Result<Arc<Rig>, String> {
        name.map_or_else(|| Ok(rig::MANNEQUIN.clone()), |name| self.get(name, Rig::read))
    }

    pub fn bitmap(&self, name: &FileName) -> Result<Arc<Bitmap>, String> {
        self.get(name, |path| Bitmap::decode(&read_bytes(path)?))
    }

    pub fn audio(&self, name: &FileName) -> Result<Arc<Audio>, String> {
        self.get(name, |path| Audio::decode(read_bytes(path)?))
    }

    pub fn font(&self, name: &FileName) -> Result<Arc<ab_glyph::FontVec>, String> {
        let is_whole = |bytes: &Vec<u8>| {
            harfrust::FontRef::from_index(bytes, 0).is_ok_and(|font| {
                font.table_directory
                    .table_records()
                    .iter()
                    .all(|table| font.table_data(table.tag()).is_some())
            })
        };
        self.get(name, |path| {
            let font = Some(read_bytes(path)?)
                .filter(is_whole)
                .and_then(|bytes| ab_glyph::FontVec::try_from_vec(bytes).ok());
            font.ok_or_else(|| "it is not a whole TrueType or OpenType font".into())
        })
    }

    pub fn track(&self, name: &FileName) -> Result<Arc<Track>, String> {
        self.get(name, track::read)
    }

    /// What `make` makes of the file. There is one such thing for each type, kept until the file changes.
    pub fn get<T: Any + Send + Sync>(
        &self,
        name: &FileName,
        make: impl FnOnce(&Path) -> Result<T, String>,
    ) -> Result<Arc<T>, String> {
        if name.0.is_empty() {
            return Err("name a file".into());
        }
        if name.0.contains(char::is_control) {
            return Err(
                r"this file name has a line break or a tab, perhaps from `\n` or `\t`; separate folders with /".into(),
            );
        }
        let mut path = self.folder.join(name.0.replace('\\', "/"));
        // A name that was pasted from a web page has these for its spaces.
        if name.0.contains(NO_BREAK_SPACE) && !path.exists() {
            path = self.folder.join(name.0.replace('\\', "/").replace(NO_BREAK_SPACE, " "));
        }
        let key = (path.clone(), TypeId::of::<T>());
        let shelf = || self.shelf.lock().unwrap_or_else(PoisonError::into_inner);
        let changed = fs::metadata(&path).and_then(|file| file.modified()).ok();
        let kept = shelf().get(&key).cloned();
        let kept = kept.and_then(|(read_at, item)| Some((read_at, item.downcast::<T>().ok()?)));
        // A file that vanishes from under a running scene stays as it was.
        if let Some((_, item)) = kept.filter(|(read_at, _)| changed.is_none_or(|changed| changed == *read_at)) {
            return Ok(item);
        }
        let name = path.display().to_string();
        let item = Arc::new(make(&path).map_err(|cause| {
            if cause.starts_with(&name) {
                cause
            } else {
                format!("{name}: {cause}")
            }
        })?);
        shelf().insert(key, (changed.unwrap_or(SystemTime::UNIX_EPOCH), item.clone()));
        Ok(item)
    }
}

fn read_bytes(path: &Path) -> Result<Vec<u8>, String> {
    let unreadable = |error: std::io::Error| unreadable(path, &error);
    match fs::metadata(path).map_err(unreadable)? {
        file if !file.is_file() => Err("it is not a plain file".into()),
        file if file.len() > MAX_BYTES => Err(format!(
            "it is larger than the limit of {} MiB; export it smaller",
            MAX_BYTES >> 20
        )),
        _ => fs::read(path).map_err(unreadable),
    }
}
