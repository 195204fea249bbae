use std::{
    fmt,
    io::{self, Write},
    path::Path,
};

use crate::scene::Refusal;

/// Why a command ended early.
#[derive(Debug)]
pub enum Failure {
    /// The user's input is wrong.
    Input(String),
    /// The machine lacks something, or failed.
    System(String),
}

impl Failure {
    pub fn exit_status(&self) -> u8 {
        match self {
            Self::Input(_) => 2,
            Self::System(_) => 1,
        }
    }

    pub fn writing(path: &Path, error: io::Error) -> Self {
        use io::ErrorKind::{InvalidFilename, IsADirectory, NotADirectory, NotFound};
        let message = format!("cannot write {}: {error}", path.display());
        match error.kind() {
            NotFound | NotADirectory | IsADirectory | InvalidFilename => Self::Input(message),
            _ => Self::System(message),
        }
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        Self::Input(refusal.0)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (Self::Input(message) | Self::System(message)) = self;
        out.write_str(message)
    }
}

/// Writes a line to standard error. Unlike `eprintln!`, it does not panic if the stream is closed.
pub fn tell(message: impl fmt::Display) {
    let _ = writeln!(io::stderr(), "{message}");
}
