//! Sound files as plain samples.

use std::{
    io::{Cursor, ErrorKind},
    sync::Arc,
};

use symphonia::core::{
    audio::{Channels, SampleBuffer},
    codecs::{
        CODEC_TYPE_AAC, CODEC_TYPE_ALAC, CODEC_TYPE_MP1, CODEC_TYPE_MP2, CODEC_TYPE_MP3, CodecParameters, CodecType,
        Decoder,
    },
    errors::Error,
    formats::{FormatOptions, FormatReader, Track},
    io::MediaSourceStream,
    probe::Hint,
};

use super::{
    audio_chunks,
    audio_format::{self, Container},
    downmix::{self, Downmix},
};

/// The most samples in each channel: an hour at 48 kHz.
const MAX_FRAMES: usize = 3600 * 48_000;
/// The most frames in a packet of ALAC. Encoders write 4,096.
const MAX_ALAC_FRAMES: u32 = 1 << 16;
/// In samples a second.
const MIN_RATE: f64 = 1000.0;
const ENDS_EARLY: Error = Error::DecodeError("it ends early");
const IMPOSSIBLE_SIZE: Error = Error::DecodeError("a size in its header is impossible");
const TOO_LONG: Error = Error::LimitError("it is longer than the limit, an hour at 48 kHz; shorten it");
const TOO_SLOW: Error = Error::LimitError("its sample rate is below the limit of 1,000 Hz; resample it");
const NO_SOUND: &str = "no sound that can be read";
const ADVICE: &str = "convert it to WAV, FLAC or MP3";

/// Samples a second, and the left and right of each.
type Sound = (f64, Vec<[i16; 2]>);

pub fn decode(mut bytes: Vec<u8>) -> Result<Sound, String> {
    if let Some(format) = audio_format::unsupported_format(&bytes) {
        return Err(not_supported(format));
    }
    audio_chunks::correct_sizes(&mut bytes);
    let bytes = Arc::<[u8]>::from(bytes);
    // The decoders panic on a few damaged files.
    let decoded = std::panic::catch_unwind(|| try_to_decode(bytes.clone()));
    let decoded = decoded.unwrap_or(Err(Error::DecodeError("it is damaged")));
    decoded.map_err(|error| explain(error, &bytes))
}

fn not_supported(format: &str) -> String {
    format!("it is {format}, which is not supported; {ADVICE}")
}

/// Symphonia's kinds of error do not tell a valid file from a damaged one, so this looks at the file too.
fn explain(error: Error, bytes: &[u8]) -> String {
    if let Error::LimitError(message) = error {
        return message.into();
    }
    let Some(container) = Container::of(bytes) else {
        return format!("it is not sound in a format that is known; {ADVICE}");
    };
    if let Some(codec) = container.unsupported_codec(bytes) {
        return not_supported(codec);
    }
    let name = container.name();
    let cause = match error {
        Error::ResetRequired => return not_supported("a chain of several streams"),
        Error::Unsupported(cause) | Error::DecodeError(cause) => cause,
        _ => "it ends early",
    };
    if let Some(feature) = audio_format::unsupported_feature(cause) {
        return not_supported(feature);
    }
    match error {
        Error::Unsupported(NO_SOUND) => format!("it is {name} with {NO_SOUND}; {ADVICE}"),
        // A part that is missing is reported as a feature that is not supported.
        Error::Unsupported(_) if !cause.contains("missing") => not_supported(&format!("a kind of {name} ({cause})")),
        _ => format!("it is not whole {name} sound: {cause}"),
    }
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
    let mut sounds = file
        .tracks()
        .iter()
        .filter(|track| track.codec_params.sample_rate.is_some());
    // A film may have a stereo track after one in surround sound.
    let playable = sounds.clone().find(|track| make_decoder(&track.codec_params).is_ok());
    let track = playable
        .or_else(|| sounds.next())
        .ok_or(Error::Unsupported(NO_SOUND))?
        .clone();
    Ok((file, track))
}

/// Symphonia 0.5 and 0.6 can garble such files, and report no error. The count of channels is in the first header.
pub fn is_surround_vorbis(bytes: &[u8]) -> bool {
    let mut starts = bytes.windows(12).take(8192);
    starts.any(|header| header.starts_with(b"\x01vorbis") && header[11] > 2)
}

fn make_decoder(params: &CodecParameters) -> Result<Box<dyn Decoder>, Error> {
    let mut params = params.clone();
    // In CAF, the heads of two atoms may come before ALAC's settings, and an empty atom after them.
    if params.codec == CODEC_TYPE_ALAC
        && let Some(cookie) = &params.extra_data
        && cookie.starts_with(b"\0\0\0\x0cfrmaalac")
    {
        params.extra_data = cookie.get(24..48).map(Box::from);
    }
    // The decoder asks for the memory of a whole packet at once.
    if params.codec == CODEC_TYPE_ALAC
        && let Some(&frames) = params.extra_data.as_ref().and_then(|cookie| cookie.first_chunk())
        && u32::from_be_bytes(frames) > MAX_ALAC_FRAMES
    {
        return Err(IMPOSSIBLE_SIZE);
    }
    symphonia::default::get_codecs().make(&params, &Default::default())
}

fn try_to_decode(bytes: Arc<[u8]>) -> Result<Sound, Error> {
    if is_unfinished_ogg(&bytes) || is_unfinished_matroska(&bytes) || audio_chunks::is_unfinished_rf64(&bytes) {
        return Err(ENDS_EARLY);
    }
    if audio_chunks::has_impossible_caf_size(&bytes) {
        return Err(IMPOSSIBLE_SIZE);
    }
    // Packets say how long they are, so a file that is too long is refused before any is decoded.
    let (mut file, track) = open(bytes.clone())?;
    let packets = std::iter::from_fn(|| file.next_packet().ok()).filter(|packet| packet.track_id() == track.id);
    if packets.fold(0u64, |length, packet| length.saturating_add(packet.dur)) > MAX_FRAMES as u64 {
        return Err(TOO_LONG);
    }
    let (mut file, track) = open(bytes.clone())?;
    let mut decoder = make_decoder(&track.codec_params)?;
    let stated_layout = audio_chunks::wav_layout(&bytes).or_else(|| tagged_layout(file.as_mut()));
    let mut rate = 0.0;
    let mut frames = Vec::new();
    loop {
        let packet = match file.next_packet() {
            Err(Error::IoError(error)) if error.kind() == ErrorKind::UnexpectedEof => break,
            packet => packet?,
        };
        if packet.track_id() == track.id {
            let decoded = decoder.decode(&packet)?;
            let spec = *decoded.spec();
            rate = spec.rate.into();
            if rate < MIN_RATE {
                return Err(TOO_SLOW);
            }
            let mut samples = SampleBuffer::<i16>::new(decoded.capacity() as u64, spec);
            samples.copy_interleaved_ref(decoded);
            let layout = downmix::layout(spec.channels, stated_layout);
            Downmix::new(layout).append(samples.samples(), &mut frames);
        }
        if frames.len() > MAX_FRAMES {
            return Err(TOO_LONG);
        }
    }
    let params = &track.codec_params;
    if frames.is_empty() && params.n_frames == Some(0) {
        return Err(Error::Unsupported(NO_SOUND));
    }
    let tick = params
        .time_base
        .map_or(1.0 / rate, |base| f64::from(base.numer) / f64::from(base.denom));
    let claimed = params.n_frames.filter(|_| states_length(params.codec, &bytes));
    let claimed = claimed.map_or(0, |ticks| (ticks as f64 * tick * rate) as usize);
    // A file that was written as a stream claims more than any that is read here.
    if frames.is_empty() || claimed <= MAX_FRAMES && claimed > frames.len() + 4096 {
        return Err(ENDS_EARLY);
    }
    Ok((rate, frames))
}

/// The speakers of a FLAC file that does not have the usual ones (RFC 9639, section 8.6.2).
fn tagged_layout(file: &mut dyn FormatReader) -> Option<Channels> {
    let metadata = file.metadata();
    let tags = metadata.current()?.tags();
    let tag = tags
        .iter()
        .find(|tag| tag.key.eq_ignore_ascii_case("WAVEFORMATEXTENSIBLE_CHANNEL_MASK"))?;
    let text = tag.value.to_string().to_lowercase();
    let mask = u32::from_str_radix(text.strip_prefix("0x")?, 16).ok()?;
    Channels::from_bits(mask)
}

/// Whether the length that the decoder reports is in the file. If not, it is a guess from the first frames' bit rate.
fn states_length(codec: CodecType, bytes: &[u8]) -> bool {
    // Matroska states the length of its longest track, which may be the picture.
    if Container::of(bytes) == Some(Container::Matroska) {
        return false;
    }
    let start = audio_format::after_id3(bytes);
    let has_mark = |marks: &[&[u8]]| start.windows(4).take(64).any(|word| marks.contains(&word));
    match codec {
        CODEC_TYPE_MP1 | CODEC_TYPE_MP2 | CODEC_TYPE_MP3 => has_mark(&[b"Xing", b"Info", b"VBRI"]),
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

/// Whether the segment is shorter than it says. One that was written as a stream does not say (RFC 8794, section 6).
fn is_unfinished_matroska(bytes: &[u8]) -> bool {
    const SEGMENT_ID: &[u8] = b"\x18\x53\x80\x67";
    if Container::of(bytes) != Some(Container::Matroska) {
        return false;
    }
    let Some(start) = bytes.windows(4).take(256).position(|id| id == SEGMENT_ID) else {
        return true;
    };
    let rest = &bytes[start + SEGMENT_ID.len()..];
    let Some(&head) = rest.first_chunk() else { return true };
    // The size takes one byte, and one more for each zero bit that it starts with. Each byte holds seven bits.
    let head = u64::from_be_bytes(head);
    let width = head.leading_zeros().min(7) as usize + 1;
    let unknown = (1 << (7 * width)) - 1;
    let size = (head >> (64 - 8 * width)) & unknown;
    size != unknown && size > (rest.len() - width) as u64
}

#[test]
fn vorbis_with_more_than_two_channels_is_known() {
    let header = |channels: u8| [b"OggS....\x01vorbis\0\0\0\0", &[channels][..]].concat();
    assert_eq!(
        [2, 6].map(|channels| is_surround_vorbis(&header(channels))),
        [false, true]
    );
}

#[test]
fn a_matroska_file_is_as_long_as_its_segment_says() {
    let file = |size: &[u8]| [b"\x1a\x45\xdf\xa3\x80\x18\x53\x80\x67", size, &[0; 10]].concat();
    let sizes: [&[u8]; 5] = [
        b"\x8a",
        b"\x8b",
        b"\xff",
        b"\x01\0\0\0\0\0\0\x0a",
        b"\x01\0\0\0\0\0\0\x0b",
    ];
    assert_eq!(
        sizes.map(|size| is_unfinished_matroska(&file(size))),
        [false, true, false, false, true]
    );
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
