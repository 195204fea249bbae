//! The files that a scene names, each read once.

mod formats;
mod lettering;
pub mod material;
mod mesh;
mod panorama;
mod picture;
pub mod primitive;
mod relief;
pub mod rig;
mod rounded_box;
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

use bevy::ecs::component::Component;
pub use formats::with_tuned_springs;
pub use lettering::Lettering;
pub use material::{Alpha, Material, Shading, Texture};
pub use mesh::Triangles;
pub use panorama::Panorama;
pub use picture::Bitmap;
pub use primitive::Primitive;
pub use rig::Rig;
pub use rounded_box::rounded_box;
pub use track::Track;

use crate::{problem::unreadable, settings::FileName};

pub const NO_BREAK_SPACE: char = '\u{a0}';

/// The largest model or picture file, in bytes.
const MAX_BYTES: u64 = 512 << 20;

type Cache = HashMap<(PathBuf, TypeId), (SystemTime, Arc<dyn Any + Send + Sync>)>;

/// Where an object finds its files. Its clones share what has been read.
#[derive(Component, Clone, Debug, Default)]
pub struct Library {
    folder: PathBuf,
    cache: Arc<Mutex<Cache>>,
    letterings: Arc<Mutex<lettering::Kept>>,
    /// Serves what has been read without looking whether the file has changed.
    is_frozen: bool,
}

/// All libraries are equal, so that comparing two scenes ignores where they are kept.
impl PartialEq for Library {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Library {
    pub fn in_folder(folder: &Path) -> Self {
        Self {
            folder: folder.into(),
            ..Self::default()
        }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The same files as they were last read, for use within a tick.
    pub fn frozen(&self) -> Self {
        Self {
            is_frozen: true,
            ..self.clone()
        }
    }

    /// Whether the two are clones of one.
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.cache, &other.cache)
    }

    pub fn mesh(&self, name: &FileName) -> Result<Arc<Triangles>, String> {
        self.get(name, |_| Triangles::of(&*self.rig(Some(name))?))
    }

    /// A model's rig, or with no name the mannequin's.
    pub fn rig(&self, name: Option<&FileName>) -> Result<Arc<Rig>, String> {
        name.map_or_else(|| Ok(rig::MANNEQUIN.clone()), |name| self.get(name, formats::read))
    }

    pub fn bitmap(&self, name: &FileName) -> Result<Arc<Bitmap>, String> {
        self.get(name, |path| Bitmap::decode(read_bytes(path)?, path))
    }

    /// A warning that names all of a model that is not shown, if anything is not.
    pub fn model_warning(&self, name: &FileName) -> Option<String> {
        const MAX_LISTED: usize = 40;
        let rig = self.rig(Some(name)).ok()?;
        let mut listed: Vec<String> = rig.omissions.iter().take(MAX_LISTED).cloned().collect();
        if rig.omissions.len() > MAX_LISTED {
            listed.push(format!("{} more", rig.omissions.len() - MAX_LISTED));
        }
        (!listed.is_empty()).then(|| format!("{} is shown without {}", name.0, listed.join(", ")))
    }

    pub fn panorama(&self, name: &FileName) -> Result<Arc<Panorama>, String> {
        self.get(name, |path| Panorama::decode(&read_bytes(path)?))
    }

    pub fn track(&self, name: &FileName) -> Result<Arc<Track>, String> {
        self.get(name, track::read)
    }

    pub fn path_of(&self, name: &FileName) -> PathBuf {
        let name = name.0.replace('\\', "/");
        let path = self.folder.join(&name);
        // A name that was pasted from a web page has these for its spaces.
        if name.contains(NO_BREAK_SPACE) && !path.exists() {
            return self.folder.join(name.replace(NO_BREAK_SPACE, " "));
        }
        path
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
        let path = self.path_of(name);
        let key = (path.clone(), TypeId::of::<T>());
        let cache = || self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        let modified = || fs::metadata(&path).and_then(|file| file.modified()).ok();
        let changed = if self.is_frozen { None } else { modified() };
        let kept = cache().get(&key).cloned();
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
        cache().insert(key, (changed.unwrap_or(SystemTime::UNIX_EPOCH), item.clone()));
        Ok(item)
    }
}

pub fn read_bytes(path: &Path) -> Result<Vec<u8>, String> {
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

/// The extension of `path` in lower case.
pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}
