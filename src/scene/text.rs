//! Text files as editors save them.

use super::problem::{Problem, Refusal};

/// Decodes UTF-8 or UTF-16, with or without a byte-order mark.
pub fn decode(file: &str, bytes: &[u8]) -> Result<String, Refusal> {
    let unreadable = |good: &str, what: &str| {
        let problem = Problem::new(good.len(), format!("this is not {what} text; save the file as UTF-8"));
        Refusal(problem.located(file, good))
    };
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, rest) = bytes.as_chunks::<2>();
        let mut text = String::new();
        for decoded in char::decode_utf16(pairs.iter().copied().map(unit)) {
            text.push(decoded.map_err(|_| unreadable(&text, "whole UTF-16"))?);
        }
        if rest.is_empty() { Ok(text) } else { Err(unreadable(&text, "whole UTF-16")) }
    };
    match bytes {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, ..] => Err(unreadable("", "UTF-8 or UTF-16")),
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [_, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0, _, ..] => utf16(bytes, u16::from_be_bytes),
        _ => {
            let bytes = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes);
            String::from_utf8(bytes.to_vec()).map_err(|error| {
                unreadable(&String::from_utf8_lossy(&bytes[..error.utf8_error().valid_up_to()]), "UTF-8")
            })
        }
    }
}
