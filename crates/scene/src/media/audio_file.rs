//! Sound files as plain samples.

use std::{
    io::{Cursor, ErrorKind},
    sync::Arc,
};

use symphonia::core::{
    audio::SampleBuffer,
    codecs::{CODEC_TYPE_AAC, CODEC_TYPE_MP3, CODEC_TYPE_OPUS, CodecType},
    errors::Error,
    formats::{FormatOptions, FormatReader, Track},
    io::MediaSourceStream,
    probe::Hint,
};

/// The most samples in each channel: an hour at 48 kHz.
const MAX_FRAMES: usize = 3600 * 48_000;
const ENDS_EARLY: Error = Error::DecodeError("it ends early");
const TOO_LONG: Error = Error::LimitError("it is longer than the limit, an hour at 48 kHz; shorten it");
const FORMATS: &str = "WAV, FLAC, MP3, Ogg Vorbis or AAC";
/// Formats that are not read, by their first bytes.
const UNSUPPORTED: [(&[u8], &str); 4] = [
    (b"FORM", "AIFF"),
    (b"\x30\x26\xb2\x75", "WMA"),
    (b"MThd", "MIDI"),
    (b"caff", "CAF"),
];

/// Samples a second, and the left and right of each.
type Sound = (f64, Vec<[i16; 2]>);

pub fn decode(bytes: Vec<u8>) -> Result<Sound, String> {
    if let Some((_, format)) = UNSUPPORTED.iter().find(|(start, _)| bytes.starts_with(start)) {
        return Err(format!(
            "it is {format}, which is not supported; convert it to {FORMATS}"
        ));
    }
    // The decoders panic on a few damaged files.
    let decoded = std::panic::catch_unwind(|| try_to_decode(bytes.into()));
    decoded
        .unwrap_or(Err(Error::DecodeError("it is damaged")))
        .map_err(|error| match error {
            Error::LimitError(message) => message.into(),
            _ => format!("it is not whole {FORMATS} sound: {error}"),
        })
}

fn open(bytes: Arc<[u8]>) -> Result<(Box<dyn FormatReader>, Track), Error> {
    let stream = MediaSourceStream::new(Box::new(Cursor::new(bytes)), Default::default());
    let options = FormatOptions {
        enable_gapless: true,
        ..Default::default()
    };
    let file = symphonia::default::get_probe()
        .format(&Hint::new(), stream, &options, &Default::default())?
        .format;
    let track = file
        .tracks()
        .iter()
        .find(|track| track.codec_params.sample_rate.is_some());
    let track = track.ok_or(Error::Unsupported("it has no sound"))?.clone();
    if track.codec_params.codec == CODEC_TYPE_OPUS {
        return Err(Error::Unsupported("Opus"));
    }
    Ok((file, track))
}

fn try_to_decode(bytes: Arc<[u8]>) -> Result<Sound, Error> {
    if is_unfinished_ogg(&bytes) {
        return Err(ENDS_EARLY);
    }
    // Packets say how long they are, so a file that is too long is refused before any is decoded.
    let (mut file, track) = open(bytes.clone())?;
    let packets = std::iter::from_fn(|| file.next_packet().ok()).filter(|packet| packet.track_id() == track.id);
    if packets.fold(0u64, |length, packet| length.saturating_add(packet.dur)) > MAX_FRAMES as u64 {
        return Err(TOO_LONG);
    }
    let (mut file, track) = open(bytes.clone())?;
    let mut decoder = symphonia::default::get_codecs().make(&track.codec_params, &Default::default())?;
    let mut rate = 0.0;
    let mut frames = Vec::new();
    loop {
        let packet = match file.next_packet() {
            Err(Error::IoError(error)) if error.kind() == ErrorKind::UnexpectedEof => break,
            packet => packet?,
        };
        if packet.track_id() == track.id {
            let decoded = decoder.decode(&packet)?;
            let channels = decoded.spec().channels.count();
            let mut samples = SampleBuffer::<i16>::new(decoded.capacity() as u64, *decoded.spec());
            rate = decoded.spec().rate.into();
            samples.copy_interleaved_ref(decoded);
            frames.extend(
                samples
                    .samples()
                    .chunks_exact(channels)
                    .map(|frame| [frame[0], frame[1.min(channels - 1)]]),
            );
        }
        if frames.len() > MAX_FRAMES {
            return Err(TOO_LONG);
        }
    }
    let params = &track.codec_params;
    let tick = params
        .time_base
        .map_or(1.0 / rate, |base| f64::from(base.numer) / f64::from(base.denom));
    let claimed = params.n_frames.filter(|_| states_length(params.codec, &bytes));
    let claimed = claimed.map_or(0, |ticks| (ticks as f64 * tick * rate) as usize);
    // A file that was written as a stream claims more than any that is read here.
    if frames.is_empty() || rate < 1000.0 || claimed <= MAX_FRAMES && claimed > frames.len() + 4096 {
        return Err(ENDS_EARLY);
    }
    Ok((rate, frames))
}

/// Whether the length that the decoder reports is in the file. If not, it is a guess from the first frames' bit rate.
fn states_length(codec: CodecType, bytes: &[u8]) -> bool {
    // An ID3v2 tag has a head of ten bytes, whose last four give its size in seven bits each.
    let tag = bytes.strip_prefix(b"ID3").and_then(|tag| tag.get(3..7));
    let start = tag.map_or(0, |size| {
        10 + size.iter().fold(0, |sum, &bits| sum << 7 | usize::from(bits))
    });
    let has_mark = |marks: &[&[u8]]| bytes.windows(4).skip(start).take(64).any(|word| marks.contains(&word));
    match codec {
        CODEC_TYPE_MP3 => has_mark(&[b"Xing", b"Info", b"VBRI"]),
        CODEC_TYPE_AAC => has_mark(&[b"ftyp"]),
        _ => true,
    }
}

/// Whether the last whole page lacks the flag that ends a stream (RFC 3533, section 6).
fn is_unfinished_ogg(bytes: &[u8]) -> bool {
    let mut rest = bytes;
    let mut has_ended = !bytes.starts_with(b"OggS");
    while let Some((head @ [b'O', b'g', b'g', b'S', ..], after)) = rest.split_first_chunk::<27>()
        && let Some((lengths, after)) = after.split_at_checked(head[26].into())
        && let Some(after) = after.get(lengths.iter().map(|&length| usize::from(length)).sum()..)
    {
        rest = after;
        has_ended = head[5] & 4 != 0;
    }
    !has_ended
}

#[test]
fn an_ogg_file_is_finished_by_a_whole_page_with_the_end_flag() {
    let page = |flags: u8| [b"OggS\0", &[flags][..], &[0; 20], &[1, 3, 7, 7, 7]].concat();
    let whole = [page(2), page(4)].concat();
    assert_eq!(
        [62, 61, 31].map(|length| is_unfinished_ogg(&whole[..length])),
        [false, true, true]
    );
}
