//! The names of sound formats, so that a file that cannot be played is not called damaged.

use super::audio_chunks;

/// Formats that are not read, by their first bytes.
const UNSUPPORTED_FORMATS: [(&[u8], &str); 26] = [
    (b"\x30\x26\xb2\x75", "WMA"),
    (b"MThd", "MIDI"),
    (b"wvpk", "WavPack"),
    (b"MAC ", "Monkey's Audio"),
    (b"TTA1", "True Audio"),
    (b"tBaK", "TAK"),
    (b"MPCK", "Musepack"),
    (b"MP+", "Musepack"),
    (b"\x0b\x77", AC3),
    (b"\x7f\xfe\x80\x01", "DTS"),
    (b"DTSHDHDR", "DTS"),
    (b"#!AMR", "AMR"),
    (b"DSD ", "DSD"),
    (b"FRM8", "DSD"),
    (b".snd", "Sun AU"),
    (b"riff", "Wave64"),
    (b"RIFX", "big-endian WAV"),
    (b"Creative Voice", "Creative Voice"),
    (b".RMF", "RealMedia"),
    (b".ra\xfd", "RealAudio"),
    (b"ADIF", "AAC in ADIF"),
    (b"Extended Module", "a tracker module"),
    (b"IMPM", "a tracker module"),
    (b"#EXTM3U", "a playlist"),
    (b"FLV\x01", "Flash video"),
    (b"\0\0\x01\xba", "an MPEG program stream"),
];
const AC3: &str = "AC-3 or E-AC-3 (Dolby Digital)";
const TRUE_HD: &str = "Dolby TrueHD";

/// Codecs that are not read, by their four letters in MP4, AIFF and CAF.
const UNSUPPORTED_CODES: [(&[u8; 4], &str); 16] = [
    (b"Opus", "Opus"),
    (b"opus", "Opus"),
    (b"ac-3", AC3),
    (b"ec-3", AC3),
    (b"ac-4", "AC-4"),
    (b"mlpa", TRUE_HD),
    (b"dtsc", "DTS"),
    (b"dtsh", "DTS"),
    (b"samr", "AMR"),
    (b"sawb", "AMR"),
    (b"ima4", "Apple's IMA ADPCM"),
    (b"ilbc", "iLBC"),
    (b"MAC3", "MACE"),
    (b"MAC6", "MACE"),
    (b"drms", "copy-protected sound"),
    (b"enca", "copy-protected sound"),
];

/// Codecs that are not read, by a mark near the start of an Ogg or Matroska file.
const UNSUPPORTED_MARKS: [(&[u8], &str); 11] = [
    (b"OpusHead", "Opus"),
    (b"Speex   ", "Speex"),
    (b"A_AC3", AC3),
    (b"A_EAC3", AC3),
    (b"A_DTS", "DTS"),
    (b"A_TRUEHD", TRUE_HD),
    (b"A_WAVPACK4", "WavPack"),
    (b"A_TTA1", "True Audio"),
    (b"A_ALAC", "ALAC in Matroska"),
    (b"A_PCM/", "PCM in Matroska"),
    (b"A_MPEG/L1", "MP1"),
];
/// How many bytes are searched for those marks.
const MAX_HEADER: usize = 1 << 16;

/// Symphonia's words for what it cannot read in a valid file, and ours.
const UNSUPPORTED_FEATURES: [(&str, &str); 5] = [
    (
        "aac: aac too complex",
        "AAC with more than two channels or a profile other than LC",
    ),
    ("aac: program config", "AAC with its own layout of channels"),
    (
        "isomp4: invalid number of channels",
        "QuickTime PCM with more than two channels",
    ),
    ("riff: invalid channel count", "sound with no channels or more than 26"),
    ("wav: too many channels", "WAV for speakers that are not standard"),
];

/// The kinds of file that are read.
#[derive(Clone, Copy, PartialEq)]
pub enum Container {
    Wav,
    Aiff,
    Caf,
    Flac,
    Ogg,
    Mp4,
    Matroska,
    /// Bare frames of MP3 or AAC.
    Mpeg,
}

impl Container {
    pub fn of(bytes: &[u8]) -> Option<Self> {
        let word = |offset: usize| bytes.get(offset..offset + 4).unwrap_or_default();
        match (word(0), word(4)) {
            (b"RIFF" | b"RF64" | b"BW64", _) => Some(Self::Wav),
            (b"FORM", _) => Some(Self::Aiff),
            (b"caff", _) => Some(Self::Caf),
            (b"OggS", _) => Some(Self::Ogg),
            (b"\x1a\x45\xdf\xa3", _) => Some(Self::Matroska),
            (_, b"ftyp") => Some(Self::Mp4),
            _ if after_id3(bytes).starts_with(b"fLaC") => Some(Self::Flac),
            // The byte order mark of UTF-16 text looks like the start of a frame too.
            ([0xff, 0xfe, ..], _) => None,
            ([b'I', b'D', b'3', _] | [0xff, 0xe0..=0xff, ..], _) => Some(Self::Mpeg),
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Wav => "WAV",
            Self::Aiff => "AIFF",
            Self::Caf => "CAF",
            Self::Flac => "FLAC",
            Self::Ogg => "Ogg",
            Self::Mp4 => "MP4",
            Self::Matroska => "Matroska",
            Self::Mpeg => "MP3 or AAC",
        }
    }

    /// The name of a codec in the file that is not read.
    pub fn unsupported_codec(self, bytes: &[u8]) -> Option<&'static str> {
        let named = |code: &[u8]| {
            let known = UNSUPPORTED_CODES.iter().find(|(known, _)| code == *known);
            known.map(|(_, name)| *name)
        };
        match self {
            Self::Wav => match audio_chunks::wav_codec(bytes)? {
                0x31 => Some("GSM in a WAV file"),
                0x50 | 0x55 => Some("MP2 or MP3 in a WAV file"),
                0x160..=0x163 => Some("WMA"),
                0x92 | 0x2000 => Some(AC3),
                0x2001 => Some("DTS"),
                _ => None,
            },
            Self::Aiff => named(&audio_chunks::field::<4>(bytes, b"COMM", 18)?),
            Self::Caf => named(&audio_chunks::field::<4>(bytes, b"desc", 8)?),
            // A track's codec is twelve bytes into its table of sample descriptions.
            Self::Mp4 => {
                let tables = bytes.windows(20).filter(|table| table.starts_with(b"stsd"));
                tables.map(|table| &table[16..]).find_map(named)
            }
            Self::Ogg | Self::Matroska => {
                let has_mark = |mark: &[u8]| bytes.windows(mark.len()).take(MAX_HEADER).any(|word| word == mark);
                let known = UNSUPPORTED_MARKS.iter().find(|(mark, _)| has_mark(mark));
                known.map(|(_, name)| *name)
            }
            // ffmpeg writes this by default, though ISO 11172-3 allows one channel no more than 192 kb/s.
            Self::Mpeg => match after_id3(bytes) {
                [0xff, 0xfc | 0xfd, 0xb0..=0xef, 0xc0..=0xff, ..] => Some("mono MP2 at more than 192 kb/s"),
                _ => None,
            },
            Self::Flac => None,
        }
    }
}

/// The name of a format that is not read. Symphonia would search such a file for MP3 frames, and might find some.
pub fn unsupported_format(bytes: &[u8]) -> Option<&'static str> {
    let bytes = after_id3(bytes);
    let word = |offset: usize| bytes.get(offset..offset + 4).unwrap_or_default();
    // Each packet of 188 bytes starts with the same byte (ISO/IEC 13818-1).
    let is_transport_stream = (0..5).all(|packet| bytes.get(188 * packet) == Some(&0x47));
    match (word(0), word(4), word(8)) {
        (b"RIFF", _, b"AVI ") => Some("AVI video"),
        (b"RIFF", _, b"RMID") => Some("MIDI"),
        (b"RIFF", _, form) if !b"WAVE".starts_with(form) => Some("a RIFF file other than WAV"),
        (b"FORM", _, form) if !matches!(form, b"AIFF" | b"AIFC" | b"") => Some("an IFF file other than AIFF"),
        (_, b"\xf8\x72\x6f\xba" | b"\xf8\x72\x6f\xbb", _) => Some(TRUE_HD),
        _ if is_transport_stream => Some("an MPEG transport stream"),
        _ => {
            let known = UNSUPPORTED_FORMATS.iter().find(|(start, _)| bytes.starts_with(start));
            known.map(|(_, name)| *name)
        }
    }
}

/// What a file is, if the `cause` of Symphonia's error tells.
pub fn unsupported_feature(cause: &str) -> Option<&'static str> {
    let known = UNSUPPORTED_FEATURES.iter().find(|(start, _)| cause.starts_with(start));
    known.map(|(_, name)| *name)
}

/// What follows any ID3v2 tag. That has a head of ten bytes, whose last four give its size in seven bits each.
pub fn after_id3(bytes: &[u8]) -> &[u8] {
    let Some(size) = bytes.strip_prefix(b"ID3").and_then(|tag| tag.get(3..7)) else {
        return bytes;
    };
    let size = size.iter().fold(0, |sum, &bits| sum << 7 | usize::from(bits));
    bytes.get(10 + size..).unwrap_or_default()
}
