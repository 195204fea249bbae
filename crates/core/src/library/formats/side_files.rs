//! The pictures and other files that a model names or holds, and what of it cannot be shown.

use std::{
    collections::{BTreeSet, HashMap},
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use crate::{
    library::{Bitmap, read_bytes},
    problem::excerpt,
};

/// The most that one model's pictures may have together, once each is scaled down to its limit.
const MAX_MEGAPIXELS: u64 = 512;

pub struct SideFiles {
    model: PathBuf,
    pictures: HashMap<String, Option<Arc<Bitmap>>>,
    pixels: u64,
    pub omissions: BTreeSet<String>,
}

impl SideFiles {
    pub fn of(model: &Path) -> Self {
        Self {
            model: model.into(),
            pictures: HashMap::new(),
            pixels: 0,
            omissions: BTreeSet::new(),
        }
    }

    pub fn omit(&mut self, what: impl Into<String>) {
        self.omissions.insert(what.into());
    }

    /// Models often carry the paths of their author's machine, so a file is also looked for by its name alone.
    pub fn read(&self, name: &str) -> Result<Vec<u8>, String> {
        let name = name.replace('\\', "/");
        let folder = Path::new(".").join(self.model.parent().unwrap_or(&self.model));
        let stated = folder.join(&name);
        let file_name = name.rsplit('/').next().unwrap_or_default();
        let unpacked = self.model.with_extension("fbm");
        let others = [folder.join("textures"), folder.join("../textures"), folder, unpacked];
        let mut entries = others.iter().flat_map(fs::read_dir).flatten().flatten();
        let mut find = || entries.find(|entry| entry.file_name().eq_ignore_ascii_case(file_name));
        let found = (!stated.exists()).then(&mut find).flatten();
        read_bytes(&found.map_or(stated, |entry| entry.path()))
    }

    /// The picture of this name, which is decoded once. One that cannot be had is noted.
    pub fn picture(&mut self, name: &str, bytes: impl FnOnce(&Self) -> Result<Vec<u8>, String>) -> Option<Arc<Bitmap>> {
        if let Some(known) = self.pictures.get(name) {
            return known.clone();
        }
        if self.pixels > MAX_MEGAPIXELS * 1_000_000 {
            self.omit(format!("pictures past the limit of {MAX_MEGAPIXELS} megapixels in all"));
            return None;
        }
        let picture = bytes(self).and_then(|bytes| Bitmap::decode(bytes, name.as_ref()));
        match &picture {
            Ok(bitmap) => self.pixels += u64::from(bitmap.pixels.width()) * u64::from(bitmap.pixels.height()),
            Err(cause) => self.omit_file(name, cause),
        }
        let picture = picture.ok().map(Arc::new);
        self.pictures.insert(name.into(), picture.clone());
        picture
    }

    pub fn picture_file(&mut self, name: &str) -> Option<Arc<Bitmap>> {
        self.picture(name, |files| files.read(name))
    }

    pub fn omit_file(&mut self, name: &str, cause: &str) {
        let file_name = name.rsplit(['/', '\\']).next().unwrap_or_default();
        self.omit(format!("`{}` ({cause})", excerpt(file_name)));
    }
}
