//! Text files as editors save them.

use std::{fs::File, io::Read, path::Path};

use super::problem::{Problem, Refusal, unreadable};

/// The largest text file, in bytes.
const MAX_BYTES: u64 = 64 << 20;
const BYTE_ORDER_MARK: &str = "\u{feff}";

/// How a file holds its text.
#[derive(Clone, Copy, Default)]
pub struct Encoding {
    /// For UTF-16, whether the high byte comes first.
    utf16: Option<bool>,
    has_mark: bool,
}

impl Encoding {
    fn of(bytes: &[u8]) -> Self {
        let (utf16, has_mark) = match bytes {
            [0xff, 0xfe, ..] => (Some(false), true),
            [0xfe, 0xff, ..] => (Some(true), true),
            [_, 0, ..] => (Some(false), false),
            [0, _, ..] => (Some(true), false),
            _ => (None, bytes.starts_with(BYTE_ORDER_MARK.as_bytes())),
        };
        Self { utf16, has_mark }
    }

    /// Plain UTF-8 where there is no such file.
    pub fn of_file(path: &Path) -> Self {
        read_start(path, 3).map(|start| Self::of(&start)).unwrap_or_default()
    }

    /// The bytes to write for some RON, unless they are too many to be read again.
    pub fn encode(self, name: &str, text: &str) -> Result<Vec<u8>, Refusal> {
        super::syntax::mask(text).map_err(|problem| Refusal(format!("{name}: {}", problem.message)))?;
        let text = [if self.has_mark { BYTE_ORDER_MARK } else { "" }, text].concat();
        let bytes = match self.utf16 {
            Some(true) => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            Some(false) => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            None => text.into_bytes(),
        };
        refuse_excess(name, &bytes).map(|()| bytes)
    }
}

fn read_start(path: &Path, most: u64) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(most).read_to_end(&mut bytes).map(|_| bytes)
}

pub fn read_text(path: &Path) -> Result<String, Refusal> {
    decode(&path.display().to_string(), &read_undecoded(path)?)
}

pub fn read_undecoded(path: &Path) -> Result<Vec<u8>, Refusal> {
    let name = path.display().to_string();
    let bytes =
        read_start(path, MAX_BYTES + 1).map_err(|error| Refusal(format!("{name}: {}", unreadable(path, &error))))?;
    refuse_excess(&name, &bytes).map(|()| bytes)
}

/// The lines of a file of numbers, whose titles and comments may be in any encoding.
pub fn decode_figures(bytes: &[u8]) -> String {
    decode("", bytes)
        .unwrap_or_else(|_| String::from_utf8_lossy(bytes).into())
        .replace("\r\n", "\n")
        .replace('\r', "\n")
}

fn refuse_excess(name: &str, bytes: &[u8]) -> Result<(), Refusal> {
    if bytes.len() as u64 > MAX_BYTES {
        let most = MAX_BYTES >> 20;
        return Err(Refusal(format!(
            "{name}: it is larger than {most} MiB, the limit for a text file; shorten it"
        )));
    }
    Ok(())
}

/// Decodes UTF-8 or UTF-16, with or without a byte-order mark.
pub fn decode(file: &str, bytes: &[u8]) -> Result<String, Refusal> {
    let refuse = |good: &str, what: &str| {
        let good = good.strip_prefix(BYTE_ORDER_MARK).unwrap_or(good);
        let problem = Problem::new(good.len(), format!("this is not {what} text; save the file as UTF-8"));
        Refusal(problem.located(file, good))
    };
    if matches!(bytes, [0xff, 0xfe, 0, 0, ..] | [0, 0, ..] | [_, 0, 0, 0, ..]) {
        return Err(refuse("", "UTF-8 or UTF-16"));
    }
    let mut text = String::new();
    if let Some(is_big_endian) = Encoding::of(bytes).utf16 {
        let (pairs, rest) = bytes.as_chunks::<2>();
        let unit = if is_big_endian {
            u16::from_be_bytes
        } else {
            u16::from_le_bytes
        };
        for decoded in char::decode_utf16(pairs.iter().copied().map(unit)) {
            text.push(decoded.map_err(|_| refuse(&text, "whole UTF-16"))?);
        }
        if !rest.is_empty() {
            return Err(refuse(&text, "whole UTF-16"));
        }
    } else {
        text += str::from_utf8(bytes)
            .map_err(|error| refuse(&String::from_utf8_lossy(&bytes[..error.valid_up_to()]), "UTF-8"))?;
    }
    Ok(text.strip_prefix(BYTE_ORDER_MARK).map(String::from).unwrap_or(text))
}
