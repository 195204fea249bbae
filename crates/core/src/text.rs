//! Text files as editors save them.

use std::{fs::File, io::Read, path::Path};

use encoding_rs::{DecoderResult, UTF_8, UTF_16BE, UTF_16LE};

use crate::problem::{Problem, Refusal, unreadable};

/// The largest text file, in bytes.
pub const MAX_BYTES: u64 = 64 << 20;
const BYTE_ORDER_MARK: &str = "\u{feff}";

/// A text file's encoding, kept so that it is saved as it was read.
#[derive(Clone, Copy)]
pub struct Encoding {
    /// UTF-8, UTF-16LE or UTF-16BE.
    charset: &'static encoding_rs::Encoding,
    has_bom: bool,
}

impl Default for Encoding {
    fn default() -> Self {
        Self {
            charset: UTF_8,
            has_bom: false,
        }
    }
}

impl Encoding {
    fn detect(bytes: &[u8]) -> Self {
        if let Some((charset, _)) = encoding_rs::Encoding::for_bom(bytes) {
            return Self { charset, has_bom: true };
        }
        // These files begin with an ASCII character, whose high byte in UTF-16 is zero.
        let charset = match bytes {
            [_, 0, ..] => UTF_16LE,
            [0, _, ..] => UTF_16BE,
            _ => UTF_8,
        };
        Self {
            charset,
            has_bom: false,
        }
    }

    /// The encoding of the file at `path`, or plain UTF-8 if it cannot be read.
    pub fn of_file(path: &Path) -> Self {
        read_start(path, 3)
            .map(|start| Self::detect(&start))
            .unwrap_or_default()
    }

    /// Encodes text for saving. It is refused if it would be too large to open again.
    pub fn encode(self, name: &str, text: &str) -> Result<Vec<u8>, Refusal> {
        let text = [if self.has_bom { BYTE_ORDER_MARK } else { "" }, text].concat();
        // encoding_rs has no UTF-16 encoder.
        let bytes = if self.charset == UTF_16BE {
            text.encode_utf16().flat_map(u16::to_be_bytes).collect()
        } else if self.charset == UTF_16LE {
            text.encode_utf16().flat_map(u16::to_le_bytes).collect()
        } else {
            text.into_bytes()
        };
        check_size(name, &bytes)?;
        Ok(bytes)
    }
}

fn read_start(path: &Path, max_bytes: u64) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(max_bytes).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub fn read_text(path: &Path) -> Result<String, Refusal> {
    decode(&path.display().to_string(), &read_undecoded(path)?)
}

pub fn read_undecoded(path: &Path) -> Result<Vec<u8>, Refusal> {
    let name = path.display().to_string();
    let bytes =
        read_start(path, MAX_BYTES + 1).map_err(|error| Refusal(format!("{name}: {}", unreadable(path, &error))))?;
    check_size(&name, &bytes)?;
    Ok(bytes)
}

/// Decodes a file of numbers, with `\n` for every line ending. Its titles and comments may be in any encoding, so
/// bad bytes are replaced and not refused.
pub fn decode_figures(bytes: &[u8]) -> String {
    decode("", bytes)
        .unwrap_or_else(|_| String::from_utf8_lossy(bytes).into())
        .replace("\r\n", "\n")
        .replace('\r', "\n")
}

fn check_size(name: &str, bytes: &[u8]) -> Result<(), Refusal> {
    if bytes.len() as u64 > MAX_BYTES {
        let limit = MAX_BYTES >> 20;
        return Err(Refusal(format!(
            "{name}: it is larger than {limit} MiB, the limit for a text file; shorten it"
        )));
    }
    Ok(())
}

/// Decodes UTF-8 or UTF-16, with or without a byte-order mark.
pub fn decode(file: &str, bytes: &[u8]) -> Result<String, Refusal> {
    let refuse = |valid: &str, expected: &str| {
        let problem = Problem::new(
            valid.len(),
            format!("this is not {expected} text; save the file as UTF-8"),
        );
        Refusal(problem.located(file, valid))
    };
    // UTF-32 would otherwise pass for UTF-16.
    if matches!(bytes, [0xff, 0xfe, 0, 0, ..] | [0, 0, ..] | [_, 0, 0, 0, ..]) {
        return Err(refuse("", "UTF-8 or UTF-16"));
    }
    let charset = Encoding::detect(bytes).charset;
    let mut decoder = charset.new_decoder_with_bom_removal();
    let capacity = decoder.max_utf8_buffer_length_without_replacement(bytes.len());
    let mut text = String::with_capacity(capacity.unwrap_or_default());
    match decoder.decode_to_string_without_replacement(bytes, &mut text, true).0 {
        DecoderResult::InputEmpty => Ok(text),
        _ if charset == UTF_8 => Err(refuse(&text, "UTF-8")),
        _ => Err(refuse(&text, "whole UTF-16")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "(\ntitle: \"波 🌊\")";

    /// UTF-8, UTF-16LE and UTF-16BE.
    fn encodings(text: &str) -> [Vec<u8>; 3] {
        [
            text.into(),
            text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        ]
    }

    #[test]
    fn a_file_is_saved_in_the_encoding_that_it_was_read_in() {
        for bom in ["", BYTE_ORDER_MARK] {
            for bytes in encodings(&format!("{bom}{TEXT}")) {
                assert_eq!(decode("s.ron", &bytes).unwrap(), TEXT);
                assert_eq!(Encoding::detect(&bytes[..3]).encode("s.ron", TEXT).unwrap(), bytes);
            }
        }
        assert_eq!(decode("s.ron", b"").unwrap(), "");
    }

    #[test]
    fn a_bad_byte_is_located() {
        for bom in ["", BYTE_ORDER_MARK] {
            let [utf8, little, big] = encodings(&format!("{bom}(\nab"));
            let cases: [(&[u8], &[u8], &str); 5] = [
                (&utf8, b"\xe9)", "UTF-8"),
                (&utf8, b"\xe6\xb3", "UTF-8"),
                (&little, b")", "whole UTF-16"),
                (&little, b"\x3c\xd8)\0", "whole UTF-16"),
                (&big, b"\xdf\x0a\0)", "whole UTF-16"),
            ];
            for (valid, bad, expected) in cases {
                let message = decode("s.ron", &[valid, bad].concat()).unwrap_err().0;
                let start = format!("s.ron:2:3: this is not {expected} text");
                assert!(message.starts_with(&start), "{message}");
            }
        }
        let message = decode("s.ron", b"\xff\xfe\0\0(\0\0\0").unwrap_err().0;
        assert!(
            message.starts_with("s.ron:1:1: this is not UTF-8 or UTF-16"),
            "{message}"
        );
    }
}
