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
        let destination = self.destination.clone();
        self.commit_as(&destination)
    }

    /// Commits under another name in the same folder.
    pub fn commit_as(self, destination: &Path) -> Result<(), Failure> {
        let failed = |error| Failure::writing(destination, error);
        self.as_file().sync_all().map_err(failed)?;
        self.file.persist(destination).map_err(|error| failed(error.error))?;
        Ok(())
    }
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
}
