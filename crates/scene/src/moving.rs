//! File names that keep their meaning when a scene is saved somewhere else.

use std::{
    fs,
    path::{Path, PathBuf},
};

use crate::{
    Library, Scene, Setting, Value,
    read::read_literal,
    schema::{Kind, Slot},
    write,
};

fn absolute(folder: &Path) -> PathBuf {
    fs::canonicalize(Path::new(".").join(folder)).unwrap_or_else(|_| folder.into())
}

fn with_forward_slashes(path: &Path) -> String {
    path.to_string_lossy().trim_start_matches(r"\\?\").replace('\\', "/")
}

/// What a scene writes to name `file`: from its own folder where the file is inside that.
pub fn file_name_in(library: &Library, file: &Path) -> String {
    with_forward_slashes(file.strip_prefix(absolute(library.folder())).unwrap_or(file))
}

impl Scene {
    /// This scene as it must be written in `folder` to name the same files.
    pub fn moved_to(&self, folder: &Path) -> Self {
        let from = absolute(self.library.folder());
        let to = absolute(folder);
        if from == to {
            return self.clone();
        }
        let rename = |name: &str| {
            let path = from.join(name.replace('\\', "/"));
            with_forward_slashes(path.strip_prefix(&to).unwrap_or(&path))
        };
        let mut value = self.to_value();
        rename_files(&mut value, Self::slot(), &rename);
        let mut moved = Self::from_value(&value).expect("only names of files were changed");
        moved.library = Library::in_folder(folder);
        for cue in moved.cue_lists().flatten() {
            if let Ok(path) = self.path(&cue.path)
                && let Ok((_, slot)) = self.get(&path)
                && let Ok(mut value) = read_literal(&cue.to.0, slot, &path)
                && rename_files(&mut value, slot, &rename)
            {
                cue.to.0 = write(&value, slot, "");
            }
        }
        moved
    }
}

/// Returns whether `value` names any file by a relative name.
fn rename_files(value: &mut Value, slot: Slot, rename: &dyn Fn(&str) -> String) -> bool {
    let slot = slot.required();
    let any = |found: bool, (value, slot): (&mut Value, Slot)| rename_files(value, slot, rename) | found;
    match value {
        Value::Text(name) if matches!(slot.kind, Kind::File) && !name.is_empty() && Path::new(name).is_relative() => {
            *name = rename(name);
            true
        }
        Value::List(items) => items.iter_mut().map(|item| (item, slot.inner())).fold(false, any),
        Value::Map(entries) => entries
            .iter_mut()
            .map(|(_, item)| (item, slot.inner()))
            .fold(false, any),
        Value::Record(record, items) => items
            .iter_mut()
            .zip(record.fields.iter().map(|field| field.slot()))
            .fold(false, any),
        _ => false,
    }
}
