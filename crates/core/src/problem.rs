//! What is wrong with some input, and where.

use std::{fmt, fs, io, path::Path};

/// More problems than this are counted and not listed.
const MAX_LISTED: usize = 10;
/// The search for problems ends at this many, so that a large file that is wrong throughout is refused quickly.
pub const MAX_FOUND: usize = 200;

#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    /// A byte offset into the text that was read.
    pub at: usize,
    pub message: String,
}

impl Problem {
    pub fn new(at: usize, message: impl Into<String>) -> Self {
        Self {
            at,
            message: message.into(),
        }
    }

    /// The message, after `FILE:LINE:COLUMN`.
    pub fn located(&self, file: &str, text: &str) -> String {
        let before = &text[..text.floor_char_boundary(self.at)];
        let line = before.matches(['\n', '\r']).count() - before.matches("\r\n").count() + 1;
        let column = before.chars().rev().take_while(|c| !matches!(c, '\n' | '\r')).count() + 1;
        format!("{file}:{line}:{column}: {}", self.message)
    }
}

/// Input that is refused, as lines for the user.
#[derive(Clone, Debug, PartialEq)]
pub struct Refusal(pub String);

impl Refusal {
    pub fn listing(lines: impl ExactSizeIterator<Item = String>) -> Self {
        let rest = lines.len().saturating_sub(MAX_LISTED);
        let more = (rest > 0).then(|| {
            format!(
                "and {}{rest} more",
                if lines.len() < MAX_FOUND { "" } else { "at least " }
            )
        });
        Self(lines.take(MAX_LISTED).chain(more).collect::<Vec<_>>().join("\n"))
    }

    pub fn in_file(problems: &[Problem], file: &str, text: &str) -> Self {
        Self::listing(problems.iter().map(|problem| problem.located(file, text)))
    }

    /// For text too short to need positions.
    pub fn plain(problems: Vec<Problem>) -> Self {
        Self::listing(problems.into_iter().map(|problem| problem.message))
    }
}

impl std::error::Error for Refusal {}

impl fmt::Display for Refusal {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

/// The start of some user's text, short enough to quote in a message.
pub fn excerpt(text: &str) -> String {
    let line = text.lines().next().unwrap_or_default();
    let start: String = line.chars().take(60).collect();
    if start.len() < text.len() {
        format!("{start}...")
    } else {
        start
    }
}

/// Why a file cannot be read. For one that is missing, the nearest name beside it is suggested.
pub fn unreadable(path: &Path, error: &io::Error) -> String {
    const MAX_NEIGHBOURS: usize = 5000;
    if error.kind() != io::ErrorKind::NotFound {
        return format!("cannot read it: {error}");
    }
    let path = Path::new(".").join(path);
    let hint = path
        .ancestors()
        .zip(path.ancestors().skip(1))
        .find_map(|(missing, folder)| {
            let entries = fs::read_dir(folder).ok()?.flatten().take(MAX_NEIGHBOURS);
            let mut names: Vec<String> = entries
                .map(|entry| entry.file_name().to_string_lossy().into())
                .collect();
            names.sort();
            let wrong = missing.file_name().unwrap_or_default().to_string_lossy();
            Some(nearest(
                &wrong,
                names.iter().map(String::as_str).filter(|name| *name != wrong),
                0.7,
            ))
        });
    format!(
        "cannot read it: there is no such file{}",
        hint.flatten().map(|hint| format!("; {hint}")).unwrap_or_default()
    )
}

/// A question about the one of `names` that is most like `wrong`, if its similarity is at least `threshold`, from 0 to 1.
fn nearest<'a>(wrong: &str, names: impl Iterator<Item = &'a str>, threshold: f64) -> Option<String> {
    let wrong = excerpt(wrong).to_lowercase();
    let similarity = |name: &str| {
        let name = excerpt(name).to_lowercase();
        let is_part = wrong.len() > 3 && (name.contains(&wrong) || name.len() > 3 && wrong.contains(&name));
        strsim::normalized_damerau_levenshtein(&wrong, &name) + if is_part { 0.5 } else { 0.0 }
    };
    let (similarity, name) = names
        .map(|name| (similarity(name), name))
        .max_by(|a, b| a.0.total_cmp(&b.0))?;
    (similarity >= threshold).then(|| format!("did you mean `{}`?", excerpt(name)))
}

/// A hint at what `wrong` should have been: a plain mark, the nearest of `names`, or else the first few.
pub fn suggest<'a>(wrong: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    const MAX_NAMES: usize = 30;
    let names: Vec<&str> = names.into_iter().collect();
    if names.is_empty() {
        return "there are none".into();
    }
    let odd_mark = wrong
        .chars()
        .find_map(|mark| lookalike(mark).filter(|_| names.iter().all(|name| !name.contains(mark))));
    odd_mark
        .or_else(|| nearest(wrong, names.iter().copied(), 0.55))
        .unwrap_or_else(|| {
            let shown: Vec<String> = names.iter().take(MAX_NAMES).map(|name| excerpt(name)).collect();
            format!(
                "there are: {}{}",
                shown.join(", "),
                if names.len() > MAX_NAMES { ", ..." } else { "" }
            )
        })
}

/// What to type in place of a mark that an input method or a word processor put in.
pub fn lookalike(mark: char) -> Option<String> {
    let (what, plain) = match mark {
        '\u{ff01}'..='\u{ff5e}' => ("full-width", char::from_u32(mark as u32 - 0xfee0)?),
        '、' => ("full-width", ','),
        '。' => ("full-width", '.'),
        '【' => ("full-width", '['),
        '】' => ("full-width", ']'),
        '「' | '」' | '『' | '』' => ("a full-width quote", '"'),
        '“' | '”' | '„' | '‘' | '’' | '«' | '»' => ("a curly quote", '"'),
        '\'' => ("a single quote", '"'),
        '−' | '–' | '—' => ("a typographic dash", '-'),
        _ => return None,
    };
    Some(format!("`{mark}` is {what}; type a plain `{plain}`"))
}
