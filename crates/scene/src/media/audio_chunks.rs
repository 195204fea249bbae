//! What Symphonia misses in the chunks of WAV, AIFF and CAF files.

use std::ops::Range;

use symphonia::core::audio::Channels;

use super::audio_format::Container;

/// The tag of a WAV format that names its speakers, and has its codec's tag further on.
const WAVE_FORMAT_EXTENSIBLE: u16 = 0xfffe;

/// More than an hour of the shortest packets that a codec uses, 64 frames.
const MAX_CAF_PACKETS: u64 = 1 << 22;
const MAX_CAF_PACKET_BYTES: u32 = 1 << 16;

struct Chunk {
    /// Where its size is written. Its body follows.
    size_field: Range<usize>,
    size: u64,
}

impl Chunk {
    fn find(bytes: &[u8], id: &[u8; 4]) -> Option<Self> {
        let container = Container::of(bytes)?;
        let (mut start, size_width, alignment) = match container {
            Container::Wav | Container::Aiff => (12, 4, 2),
            Container::Caf => (8, 8, 1),
            _ => return None,
        };
        loop {
            let head = bytes.get(start..)?.get(..4 + size_width)?;
            let size = match container {
                Container::Wav => u32::from_le_bytes(*head.last_chunk()?).into(),
                Container::Aiff => u32::from_be_bytes(*head.last_chunk()?).into(),
                _ => u64::from_be_bytes(*head.last_chunk()?),
            };
            let size_field = start + 4..start + head.len();
            if head.starts_with(id) {
                return Some(Self { size_field, size });
            }
            let padded = usize::try_from(size).ok()?.checked_next_multiple_of(alignment)?;
            start = size_field.end.checked_add(padded)?;
        }
    }

    /// Its body, and all that follows.
    fn rest<'a>(&self, bytes: &'a [u8]) -> &'a [u8] {
        &bytes[self.size_field.end..]
    }
}

/// The `N` bytes at `offset` in the body of a chunk.
pub fn field<const N: usize>(bytes: &[u8], id: &[u8; 4], offset: usize) -> Option<[u8; N]> {
    let chunk = Chunk::find(bytes, id).filter(|chunk| chunk.size >= (offset + N) as u64)?;
    chunk.rest(bytes).get(offset..)?.first_chunk().copied()
}

/// The number that Microsoft has registered for a WAV file's codec.
pub fn wav_codec(bytes: &[u8]) -> Option<u16> {
    let tag_at = |offset| field(bytes, b"fmt ", offset).map(u16::from_le_bytes);
    match tag_at(0)? {
        WAVE_FORMAT_EXTENSIBLE => tag_at(24),
        tag => Some(tag),
    }
}

/// The speakers that a WAV file names.
pub fn wav_layout(bytes: &[u8]) -> Option<Channels> {
    if field(bytes, b"fmt ", 0)? != WAVE_FORMAT_EXTENSIBLE.to_le_bytes() {
        return None;
    }
    let mask = field(bytes, b"fmt ", 20)?;
    Channels::from_bits(u32::from_le_bytes(mask))
}

/// The size of the samples in bytes, which RF64 keeps in a chunk of its own (EBU Tech 3306). A stream leaves it 0.
fn rf64_size(bytes: &[u8]) -> Option<u64> {
    let size = field(bytes, b"ds64", 8)?;
    Some(u64::from_le_bytes(size)).filter(|&size| size > 0)
}

pub fn is_unfinished_rf64(bytes: &[u8]) -> bool {
    let present = Chunk::find(bytes, b"data").map_or(0, |data| data.rest(bytes).len());
    rf64_size(bytes).is_some_and(|size| size > present as u64)
}

/// Whether a CAF file has a size that no real one has. Symphonia would ask for that much memory, and abort.
pub fn has_impossible_caf_size(bytes: &[u8]) -> bool {
    if Container::of(bytes) != Some(Container::Caf) {
        return false;
    }
    let packet_bytes = field(bytes, b"desc", 16).map_or(0, u32::from_be_bytes);
    if packet_bytes > MAX_CAF_PACKET_BYTES {
        return true;
    }
    let body = |chunk: Chunk| chunk.rest(bytes).get(..usize::try_from(chunk.size).ok()?);
    if Chunk::find(bytes, b"kuki").is_some_and(|cookie| body(cookie).is_none()) {
        return true;
    }
    let Some(table) = Chunk::find(bytes, b"pakt") else {
        return false;
    };
    let Some(sizes) = body(table).and_then(|table| table.get(24..)) else {
        return true;
    };
    let packets = field(bytes, b"pakt", 0).map_or(0, u64::from_be_bytes);
    // A size takes seven bits a byte, and its top bit is set in all but the last. Five bytes are 256 MiB or more.
    let has_vast_packet = sizes.windows(4).any(|start| start.iter().all(|&byte| byte >= 0x80));
    let lacks_sizes = packet_bytes == 0 && packets > sizes.len() as u64;
    packets > MAX_CAF_PACKETS || has_vast_packet || lacks_sizes
}

/// Writes the size of the samples as Symphonia needs it. Those of a file that was written as a stream run to its end.
pub fn correct_sizes(bytes: &mut [u8]) {
    match Container::of(bytes) {
        Some(Container::Wav) => correct_wav(bytes),
        Some(Container::Aiff) => correct_aiff(bytes),
        Some(Container::Caf) => correct_caf(bytes),
        _ => {}
    }
}

/// A file of less than 4 GiB is RF64 only by its first word and the place of its sizes.
fn correct_wav(bytes: &mut [u8]) {
    bytes[..4].copy_from_slice(b"RIFF");
    let Some(data) = Chunk::find(bytes, b"data") else {
        return;
    };
    if data.size == u64::from(u32::MAX) {
        let size = rf64_size(bytes).unwrap_or(data.rest(bytes).len() as u64);
        let size = u32::try_from(size).unwrap_or(u32::MAX);
        bytes[data.size_field].copy_from_slice(&size.to_le_bytes());
    }
    // This stands for a file of unknown size, which any chunk fits.
    bytes[4..8].fill(0xff);
}

/// Symphonia 0.5 counts the eight bytes before the samples among them, and so plays the next chunk's head as a click.
fn correct_aiff(bytes: &mut [u8]) {
    let Some(data) = Chunk::find(bytes, b"SSND") else {
        return;
    };
    let size = match data.size {
        0 => data.rest(bytes).len() as u64,
        size => size,
    };
    let size = u32::try_from(size.saturating_sub(8)).unwrap_or(u32::MAX);
    bytes[data.size_field].copy_from_slice(&size.to_be_bytes());
    bytes[4..8].fill(0xff);
}

fn correct_caf(bytes: &mut [u8]) {
    let Some(data) = Chunk::find(bytes, b"data") else {
        return;
    };
    if data.size == u64::MAX {
        let size = data.rest(bytes).len() as u64;
        bytes[data.size_field].copy_from_slice(&size.to_be_bytes());
    }
}
