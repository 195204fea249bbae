//! Music files, and the loudness of their bands.

use std::{
    collections::VecDeque,
    f64::consts::{FRAC_1_SQRT_2, TAU},
    io::{Cursor, ErrorKind},
    sync::{Arc, Mutex, PoisonError},
};

use bevy::math::Vec2;
use symphonia::core::{
    audio::SampleBuffer,
    codecs::{CODEC_TYPE_AAC, CODEC_TYPE_MP3, CODEC_TYPE_OPUS},
    errors::Error,
    formats::{FormatOptions, FormatReader, Track},
    io::MediaSourceStream,
    probe::Hint,
};

use crate::curve::catmull_rom;

/// The most samples in each channel: an hour at 48 kHz.
const LONGEST: usize = 3600 * 48_000;
const ENDS_EARLY: Error = Error::DecodeError("it ends early");
const TOO_LONG: Error = Error::LimitError("it is longer than the limit, an hour at 48 kHz; shorten it");
/// A band's loudness is kept this many times a second, and for this many bands.
const LOUDNESS_RATE: f64 = 200.0;
const MOST_BANDS: usize = 256;

/// Its two frequencies, and how long it takes to fall.
type Band = [f64; 3];

pub struct Audio {
    rate: f64,
    /// Left and right. Never empty.
    frames: Vec<[i16; 2]>,
    bands: Mutex<VecDeque<(Band, Arc<[f32]>)>>,
}

impl Audio {
    pub fn decode(bytes: Vec<u8>) -> Result<Self, String> {
        // The decoders panic on a few damaged files.
        let decoded = std::panic::catch_unwind(|| Self::try_to_decode(bytes.into()));
        decoded.unwrap_or(Err(Error::DecodeError("it is damaged"))).map_err(|error| match error {
            Error::LimitError(message) => message.into(),
            _ => format!("it is not whole WAV, FLAC, MP3, Ogg Vorbis or AAC sound: {error}"),
        })
    }

    fn open(bytes: Arc<[u8]>) -> Result<(Box<dyn FormatReader>, Track), Error> {
        let stream = MediaSourceStream::new(Box::new(Cursor::new(bytes)), Default::default());
        let options = FormatOptions { enable_gapless: true, ..Default::default() };
        let file = symphonia::default::get_probe().format(&Hint::new(), stream, &options, &Default::default())?.format;
        let track = file.tracks().iter().find(|track| track.codec_params.sample_rate.is_some());
        let track = track.ok_or(Error::Unsupported("it has no sound"))?.clone();
        if track.codec_params.codec == CODEC_TYPE_OPUS {
            return Err(Error::Unsupported("Opus"));
        }
        Ok((file, track))
    }

    fn try_to_decode(bytes: Arc<[u8]>) -> Result<Self, Error> {
        if is_unfinished_ogg(&bytes) {
            return Err(ENDS_EARLY);
        }
        // Packets say how long they are, so a file that is too long is refused before any is decoded.
        let (mut file, track) = Self::open(bytes.clone())?;
        let packets = std::iter::from_fn(|| file.next_packet().ok()).filter(|packet| packet.track_id() == track.id);
        if packets.fold(0u64, |length, packet| length.saturating_add(packet.dur)) > LONGEST as u64 {
            return Err(TOO_LONG);
        }
        let (mut file, track) = Self::open(bytes)?;
        let mut decoder = symphonia::default::get_codecs().make(&track.codec_params, &Default::default())?;
        let (mut rate, mut frames) = (0.0, Vec::new());
        loop {
            let packet = match file.next_packet() {
                Err(Error::IoError(error)) if error.kind() == ErrorKind::UnexpectedEof => break,
                packet => packet?,
            };
            if packet.track_id() == track.id {
                let decoded = decoder.decode(&packet)?;
                let (channels, mut samples) = (
                    decoded.spec().channels.count(),
                    SampleBuffer::<i16>::new(decoded.capacity() as u64, *decoded.spec()),
                );
                rate = decoded.spec().rate.into();
                samples.copy_interleaved_ref(decoded);
                frames.extend(
                    samples.samples().chunks_exact(channels).map(|frame| [frame[0], frame[1.min(channels - 1)]]),
                );
            }
            if frames.len() > LONGEST {
                return Err(TOO_LONG);
            }
        }
        // A file that was written as a stream claims more than any that is read here.
        let claimed = track.codec_params.n_frames.map_or(0, |count| count as usize);
        // The length of an MP3 or of bare AAC may be a guess from its bit rate.
        let is_guess = [CODEC_TYPE_MP3, CODEC_TYPE_AAC].contains(&track.codec_params.codec);
        let slack = 4096 + if is_guess { frames.len() / 20 } else { 0 };
        if frames.is_empty() || rate < 1000.0 || claimed <= LONGEST && claimed > frames.len() + slack {
            return Err(ENDS_EARLY);
        }
        Ok(Self { rate, frames, bands: Mutex::default() })
    }

    /// Left and right at a time, as it plays over and over, from −1 to 1.
    pub fn at(&self, time: f64) -> Vec2 {
        let (place, count) = (time * self.rate, self.frames.len() as i64);
        let samples = [-1, 0, 1, 2].map(|offset| {
            Vec2::from(self.frames[(place.floor() as i64 + offset).rem_euclid(count) as usize].map(f32::from))
                / 32_768.0
        });
        catmull_rom(samples, (place - place.floor()) as f32)
    }

    /// From 0 to 1.
    pub fn loudness(&self, band: Band, time: f64) -> f64 {
        let mut bands = self.bands.lock().unwrap_or_else(PoisonError::into_inner);
        let known = bands.iter().find(|known| known.0 == band).map(|known| known.1.clone());
        let levels = known.unwrap_or_else(|| {
            bands.truncate(MOST_BANDS);
            bands.push_front((band, self.measure(band)));
            bands[0].1.clone()
        });
        let place = (time * self.rate).rem_euclid(self.frames.len() as f64) as usize / self.hop();
        levels[place.min(levels.len() - 1)].into()
    }

    fn hop(&self) -> usize {
        (self.rate / LOUDNESS_RATE) as usize
    }

    fn measure(&self, [low, high, release]: Band) -> Arc<[f32]> {
        let mut filters = [(low, true), (low, true), (high, false), (high, false)]
            .map(|(hz, is_high_pass)| Biquad::new(hz / self.rate, is_high_pass));
        let (kept, mut level) = ((-1.0 / (release * LOUDNESS_RATE)).exp(), 0f64);
        let mut filtered = |frame: &[i16; 2]| {
            filters
                .iter_mut()
                .fold(f64::from(frame[0]) + f64::from(frame[1]), |sample, filter| filter.pass(sample))
                .abs()
        };
        let peaks = self.frames.chunks(self.hop()).map(|hop| {
            level = hop.iter().map(&mut filtered).fold(level * kept, f64::max);
            level
        });
        let levels: Vec<f64> = peaks.collect();
        // One stray peak must not make all the rest look quiet, nor a silent band look loud.
        let loudest = levels.clone().select_nth_unstable_by(levels.len() * 98 / 100, f64::total_cmp).1.max(200.0);
        levels.iter().map(|level| (level / loudest).min(1.0) as f32).collect()
    }
}

/// Whether the last whole page lacks the flag that ends a stream (RFC 3533, section 6).
fn is_unfinished_ogg(bytes: &[u8]) -> bool {
    let (mut rest, mut has_ended) = (bytes, !bytes.starts_with(b"OggS"));
    while let Some((head @ [b'O', b'g', b'g', b'S', ..], after)) = rest.split_first_chunk::<27>()
        && let Some((lengths, after)) = after.split_at_checked(head[26].into())
        && let Some(after) = after.get(lengths.iter().map(|&length| usize::from(length)).sum()..)
    {
        (rest, has_ended) = (after, head[5] & 4 != 0);
    }
    !has_ended
}

/// A Butterworth section, from Bristow-Johnson's formulas.
struct Biquad {
    forward: [f64; 3],
    back: [f64; 2],
    state: [f64; 2],
}

impl Biquad {
    /// `corner` is in cycles a sample.
    fn new(corner: f64, is_high_pass: bool) -> Self {
        let (sin, cos) = (TAU * corner.min(0.49)).sin_cos();
        let (alpha, sign) = (sin * FRAC_1_SQRT_2, if is_high_pass { -1.0 } else { 1.0 });
        let forward = [0.5, sign, 0.5].map(|share| share * (1.0 - sign * cos) / (1.0 + alpha));
        Self { forward, back: [-2.0 * cos / (1.0 + alpha), (1.0 - alpha) / (1.0 + alpha)], state: [0.0; 2] }
    }

    fn pass(&mut self, sample: f64) -> f64 {
        // The offset keeps silence from decaying into the very smallest numbers, which are slow.
        let out = self.forward[0] * sample + self.state[0] + 1e-20;
        self.state = [
            self.forward[1] * sample - self.back[0] * out + self.state[1],
            self.forward[2] * sample - self.back[1] * out,
        ];
        out
    }
}

#[test]
fn an_ogg_file_is_finished_by_a_whole_page_with_the_end_flag() {
    let page = |flags: u8| [b"OggS\0", &[flags][..], &[0; 20], &[1, 3, 7, 7, 7]].concat();
    let whole = [page(2), page(4)].concat();
    assert_eq!([62, 61, 31].map(|length| is_unfinished_ogg(&whole[..length])), [false, true, true]);
}
