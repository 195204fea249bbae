//! What is wrong with some input, and where.

use std::fmt;

/// More problems than this are counted and not listed.
const MOST_LISTED: usize = 10;

#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    /// A byte offset into the text that was read.
    pub at: usize,
    pub message: String,
}

impl Problem {
    pub fn new(at: usize, message: impl Into<String>) -> Self {
        Self { at, message: message.into() }
    }

    /// The message, after `FILE:LINE:COLUMN`.
    pub fn located(&self, file: &str, text: &str) -> String {
        let before = &text[..text.floor_char_boundary(self.at)];
        let line = before.matches('\n').count() + 1;
        let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
        format!("{file}:{line}:{column}: {}", self.message)
    }
}

/// Input that is refused, as lines for the user.
#[derive(Clone, Debug, PartialEq)]
pub struct Refusal(pub String);

impl Refusal {
    pub fn listing(lines: impl ExactSizeIterator<Item = String>) -> Self {
        let rest = lines.len().saturating_sub(MOST_LISTED);
        let more = (rest > 0).then(|| format!("and {rest} more"));
        Self(lines.take(MOST_LISTED).chain(more).collect::<Vec<_>>().join("\n"))
    }

    pub fn in_file(problems: &[Problem], file: &str, text: &str) -> Self {
        Self::listing(problems.iter().map(|problem| problem.located(file, text)))
    }

    /// For text too short to need positions.
    pub fn plain(problems: Vec<Problem>) -> Self {
        Self::listing(problems.into_iter().map(|problem| problem.message))
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

/// The start of some user's text, short enough to quote in a message.
pub fn excerpt(text: &str) -> String {
    let line = text.lines().next().unwrap_or_default();
    let start: String = line.chars().take(60).collect();
    if start.len() < text.len() { format!("{start}...") } else { start }
}

/// A hint at what `wrong` should have been: the nearest of `names`, or else the first few.
pub fn suggest<'a>(wrong: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    const MOST_NAMES: usize = 30;
    let names: Vec<&str> = names.into_iter().collect();
    let wrong = excerpt(wrong).to_lowercase();
    let likeness = |name: &str| {
        let name = name.to_lowercase();
        let is_part = wrong.len() > 3 && (name.contains(&wrong) || name.len() > 3 && wrong.contains(&name));
        strsim::normalized_damerau_levenshtein(&wrong, &name) + if is_part { 0.5 } else { 0.0 }
    };
    match names.iter().map(|name| (likeness(name), name)).max_by(|a, b| a.0.total_cmp(&b.0)) {
        None => "there are none".into(),
        Some((likeness, name)) if likeness >= 0.55 => format!("did you mean `{}`?", excerpt(name)),
        Some(_) => {
            let shown: Vec<String> = names.iter().take(MOST_NAMES).map(|name| excerpt(name)).collect();
            format!("there are: {}{}", shown.join(", "), if names.len() > MOST_NAMES { ", ..." } else { "" })
        }
    }
}
