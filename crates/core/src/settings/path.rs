//! Parameter paths such as `wave.tuning.last`.

use std::fmt;

use crate::problem::excerpt;

pub const OBJECTS: &str = "objects";

/// The keys from the scene down to a value. An object's start with `objects`, which users leave out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Path(pub Vec<String>);

impl Path {
    pub fn object(name: &str) -> Self {
        Self(vec![OBJECTS.into(), name.into()])
    }

    /// This path, continued by the keys that `dotted` lists.
    pub fn then(&self, dotted: impl ToString) -> Self {
        Self(
            self.0
                .iter()
                .cloned()
                .chain(dotted.to_string().split('.').map(String::from))
                .collect(),
        )
    }

    pub fn object_name(&self) -> Option<&str> {
        self.0.get(1).filter(|_| self.0[0] == OBJECTS).map(String::as_str)
    }

    pub fn is_under(&self, field: &str) -> bool {
        self.0.first().is_some_and(|first| first == field)
    }

    /// Whether one of the two paths holds the other.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).all(|(a, b)| a == b)
    }

    pub fn prefixed(&self, message: &str) -> String {
        if self.0.is_empty() {
            message.into()
        } else {
            format!("{self}: {message}")
        }
    }
}

impl fmt::Display for Path {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let keys = self.0.iter().skip(usize::from(self.object_name().is_some()));
        out.write_str(&keys.map(|key| excerpt(key)).collect::<Vec<_>>().join("."))
    }
}
/// Something to say about the value at a path.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub path: Path,
    pub message: String,
}

impl Finding {
    pub fn new(path: Path, message: impl Into<String>) -> Self {
        Self {
            path,
            message: message.into(),
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.path.prefixed(&self.message))
    }
}
