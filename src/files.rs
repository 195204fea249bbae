//! Atomic file writes, so that an interrupted write never damages an existing file.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use tempfile::NamedTempFile;

use crate::failure::Failure;

/// A temporary file beside its destination, which `commit` renames into place. If dropped, it is deleted.
pub struct AtomicFile {
    file: NamedTempFile,
    destination: PathBuf,
}

impl AtomicFile {
    pub fn new(destination: &Path) -> Result<Self, Failure> {
        Self::create(destination).map_err(|error| Failure::writing(destination, error))
    }

    fn create(destination: &Path) -> io::Result<Self> {
        // Write through a link, not over it.
        let destination = fs::canonicalize(destination).unwrap_or_else(|_| destination.into());
        let existing = fs::metadata(&destination).ok();
        if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            return Err(io::Error::new(io::ErrorKind::IsADirectory, "it is not a plain file"));
        }
        let folder = destination
            .parent()
            .filter(|folder| *folder != "")
            .unwrap_or(Path::new("."));
        if !folder.is_dir() {
            return Err(io::Error::new(
                io::ErrorKind::NotFound,
                format!("there is no folder {}", folder.display()),
            ));
        }
        // Opened as any new file is, and not with a temporary file's private permissions.
        let file = tempfile::Builder::new()
            .prefix(".kinetarium-")
            .make_in(folder, |path| File::create_new(path))?;
        if let Some(existing) = existing {
            if existing.permissions().readonly() {
                return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only"));
            }
            file.as_file().set_permissions(existing.permissions())?;
        }
        Ok(Self { file, destination })
    }

    pub fn path(&self) -> &Path {
        self.file.path()
    }

    pub fn as_file(&self) -> &File {
        self.file.as_file()
    }

    pub fn commit(self) -> Result<(), Failure> {
        let destination = &self.destination;
        let failed = |error| Failure::writing(destination, error);
        self.as_file().sync_all().map_err(failed)?;
        self.file.persist(destination).map_err(|error| failed(error.error))?;
        Ok(())
    }
}

/// Commits the result of long work, and returns its name. What is not whole never replaces an older file. If the name
/// cannot be had, as when a player on Windows has that file open, it is kept under a free one.
pub fn keep(file: AtomicFile, output: &Path, is_whole: bool) -> Result<PathBuf, Failure> {
    let (name, destination) = match is_whole {
        true => (output.into(), file.destination.clone()),
        false => (free_name(output), free_name(&file.destination)),
    };
    file.as_file()
        .sync_all()
        .map_err(|error| Failure::writing(output, error))?;
    let Err(refused) = file.file.persist(&destination) else {
        return Ok(name);
    };
    let other = free_name(&destination);
    let failure = Failure::writing(output, refused.error);
    Err(match refused.file.persist(&other) {
        Ok(_) => Failure::System(format!("{failure}; it is kept as {}", other.display())),
        Err(_) => failure,
    })
}

pub fn write_whole(path: &Path, content: &[u8]) -> Result<(), Failure> {
    let file = AtomicFile::new(path)?;
    file.as_file()
        .write_all(content)
        .map_err(|error| Failure::writing(path, error))?;
    file.commit()
}

pub fn check_overwrite(path: &Path, force: bool) -> Result<(), Failure> {
    if path.exists() && !force {
        return Err(Failure::Input(format!(
            "{} exists; pass --force to replace it",
            path.display()
        )));
    }
    Ok(())
}

/// `path`, or where that is taken, the first free one of `name-2.ext`, `name-3.ext` and so on.
pub fn free_name(path: &Path) -> PathBuf {
    let numbered = |number: u32| {
        let mut name = path.file_stem().unwrap_or_default().to_owned();
        name.push(format!("-{number}."));
        name.push(path.extension().unwrap_or_default());
        path.with_file_name(name)
    };
    std::iter::once(path.into())
        .chain((2..).map(numbered))
        .find(|path: &PathBuf| !path.exists())
        .unwrap_or_default()
}

/// A cell of a CSV file that a spreadsheet will not run as a formula.
pub fn inert_cell(text: &str) -> String {
    let is_formula = text.starts_with(['=', '+', '-', '@', '\t', '\r']);
    format!("{}{text}", if is_formula { "'" } else { "" })
}

/// The app's folders on this machine.
pub fn own_folders() -> Option<directories::ProjectDirs> {
    directories::ProjectDirs::from("", "", "Kinetarium")
}

/// Where the window keeps what it remembers.
pub fn state_folder() -> Option<PathBuf> {
    own_folders().map(|folders| folders.state_dir().unwrap_or(folders.data_local_dir()).into())
}

/// Writes one of the app's own files as RON, and makes its folder.
pub fn write_ron(path: &Path, value: &impl serde::Serialize) -> Result<(), Failure> {
    let text = ron::ser::to_string_pretty(value, ron::ser::PrettyConfig::new().depth_limit(4));
    let text = text.map_err(|error| Failure::writing(path, io::Error::other(error)))?;
    fs::create_dir_all(path.parent().unwrap_or(path)).map_err(|error| Failure::writing(path, error))?;
    write_whole(path, text.as_bytes())
}

/// The extension of `path` in lower case.
pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_uncommitted_file_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("piece.ron");
        write_whole(&path, b"good").unwrap();
        AtomicFile::new(&path).unwrap().as_file().write_all(b"ha").unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"good");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
        assert_eq!(free_name(&path), folder.path().join("piece-2.ron"));
    }

    #[test]
    fn long_work_whose_name_cannot_be_had_is_kept_beside_it() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("take.mp4");
        let file = AtomicFile::new(&path).unwrap();
        file.as_file().write_all(b"hours").unwrap();
        fs::create_dir(&path).unwrap();
        assert!(keep(file, &path, true).unwrap_err().to_string().contains("kept as"));
        assert_eq!(fs::read(folder.path().join("take-2.mp4")).unwrap(), b"hours");
    }
}
