use super::audio_file::decode;

/// Enough frames that half of them are missed.
const FRAMES: usize = 20_000;

/// Stereo that takes the highest and lowest values, and many between.
fn ramp() -> Vec<[i16; 2]> {
    let frame = |index: usize| [i16::MIN.wrapping_add((index * 7) as i16), i16::MAX - index as i16];
    (0..FRAMES).map(frame).collect()
}

fn pcm(to_bytes: fn(i16) -> [u8; 2]) -> Vec<u8> {
    ramp().into_iter().flatten().flat_map(to_bytes).collect()
}

fn riff_chunk(id: &[u8; 4], body: &[u8]) -> Vec<u8> {
    [id, &(body.len() as u32).to_le_bytes(), body].concat()
}

/// The format of 16-bit samples at 48 kHz. With a `mask` of speakers, it is the extensible one.
fn wav_format(channels: u16, mask: Option<u32>) -> Vec<u8> {
    let tag: u16 = if mask.is_some() { 0xfffe } else { 1 };
    let mut body = [tag, channels].map(u16::to_le_bytes).concat();
    body.extend([48_000, 96_000 * u32::from(channels)].map(u32::to_le_bytes).concat());
    body.extend([2 * channels, 16].map(u16::to_le_bytes).concat());
    if let Some(mask) = mask {
        body.extend([22, 16].map(u16::to_le_bytes).concat());
        body.extend(mask.to_le_bytes());
        body.extend(b"\x01\0\0\0\0\0\x10\0\x80\0\0\xaa\0\x38\x9b\x71");
    }
    riff_chunk(b"fmt ", &body)
}

fn wav(channels: u16, mask: Option<u32>, samples: &[i16]) -> Vec<u8> {
    let data: Vec<u8> = samples.iter().flat_map(|sample| sample.to_le_bytes()).collect();
    let body = [b"WAVE", &wav_format(channels, mask)[..], &riff_chunk(b"data", &data)].concat();
    riff_chunk(b"RIFF", &body)
}

fn rf64(stated_size: u64, tail: &[u8]) -> Vec<u8> {
    let sizes = [0, stated_size, 0, 0].map(u64::to_le_bytes).concat();
    let head = [
        b"RF64\xff\xff\xff\xffWAVE",
        &riff_chunk(b"ds64", &sizes[..28])[..],
        &wav_format(2, None),
    ]
    .concat();
    [&head[..], b"data\xff\xff\xff\xff", &pcm(i16::to_le_bytes), tail].concat()
}

fn aiff() -> Vec<u8> {
    let chunk = |id: &[u8; 4], body: &[u8]| [id, &(body.len() as u32).to_be_bytes(), body].concat();
    // The rate is an 80-bit float.
    let common = [
        b"\0\x02",
        &(FRAMES as u32).to_be_bytes()[..],
        b"\0\x10\x40\x0e\xbb\x80\0\0\0\0\0\0",
    ]
    .concat();
    let sound = [vec![0; 8], pcm(i16::to_be_bytes)].concat();
    let chunks = [
        chunk(b"COMM", &common),
        chunk(b"SSND", &sound),
        chunk(b"ANNO", b"a note"),
    ]
    .concat();
    chunk(b"FORM", &[b"AIFF", &chunks[..]].concat())
}

fn caf_chunk(id: &[u8; 4], body: &[u8]) -> Vec<u8> {
    [&id[..], &(body.len() as u64).to_be_bytes(), body].concat()
}

/// `format` is the flags, the bytes and the frames in a packet, the channels, and the bits in a sample.
fn caf(codec: &[u8; 4], format: [u32; 5], chunks: &[u8]) -> Vec<u8> {
    let description = [
        &48_000f64.to_be_bytes()[..],
        codec,
        &format.map(u32::to_be_bytes).concat(),
    ]
    .concat();
    [b"caff\0\x01\0\0", &caf_chunk(b"desc", &description)[..], chunks].concat()
}

fn pcm_caf(stated_size: u64) -> Vec<u8> {
    let data = [b"data", &stated_size.to_be_bytes()[..], &[0; 4], &pcm(i16::to_be_bytes)].concat();
    caf(b"lpcm", [0, 4, 1, 2, 16], &data)
}

/// Files that state their length, and hold the ramp.
fn whole_files() -> [Vec<u8>; 4] {
    let size = 4 * FRAMES as u64;
    [
        wav(2, None, ramp().as_flattened()),
        rf64(size, &riff_chunk(b"JUNK", &[7; 8])),
        aiff(),
        pcm_caf(size + 4),
    ]
}

#[test]
fn stereo_and_mono_are_read_bit_for_bit() {
    let streams = [rf64(0, &[]), pcm_caf(u64::MAX)];
    for (index, file) in whole_files().into_iter().chain(streams).enumerate() {
        assert!(decode(file) == Ok((48_000.0, ramp())), "file {index}");
    }
    let samples = [i16::MIN, -1, 1, i16::MAX];
    let (_, frames) = decode(wav(1, Some(4), &samples)).unwrap();
    assert_eq!(frames, samples.map(|sample| [sample; 2]));
}

#[test]
fn a_file_that_is_cut_short_is_not_whole() {
    for file in whole_files() {
        for length in [10, 30, file.len() / 2] {
            let cause = decode(file[..length].into()).unwrap_err();
            assert!(cause.contains("not whole"), "{cause}");
        }
    }
    assert!(decode(rf64(5 << 30, &[])).unwrap_err().contains("not whole"));
}

/// The settings of 16-bit mono ALAC at 48 kHz, with four frames in a packet.
const ALAC_COOKIE: &[u8] = b"\0\0\0\x04\0\x10\x28\x0a\x0e\x01\0\xff\0\0\0\0\0\0\0\0\0\0\xbb\x80";

fn alac_caf(cookie: &[u8], samples: [i16; 4]) -> Vec<u8> {
    // A head of 23 bits, whose last says that the samples are not compressed; the samples; and an end tag of 3 bits.
    let bits = samples
        .iter()
        .fold(1u128, |bits, &sample| bits << 16 | u128::from(sample as u16));
    let bits = (bits << 3 | 0b111) << (128 - 90);
    let data = [&[0; 4], &bits.to_be_bytes()[..12]].concat();
    // One packet of four frames and twelve bytes.
    let packets = [&[1, 4, 0].map(u64::to_be_bytes).concat()[..], &[12]].concat();
    let chunks = [
        caf_chunk(b"kuki", cookie),
        caf_chunk(b"pakt", &packets),
        caf_chunk(b"data", &data),
    ];
    caf(b"alac", [1, 0, 4, 1, 0], &chunks.concat())
}

#[test]
fn alac_is_read() {
    let samples = [i16::MIN, -2, 3, i16::MAX];
    let in_atoms = [b"\0\0\0\x0cfrmaalac\0\0\0\x24alac\0\0\0\0", ALAC_COOKIE].concat();
    for cookie in [ALAC_COOKIE, &in_atoms] {
        let (_, frames) = decode(alac_caf(cookie, samples)).unwrap();
        assert_eq!(frames, samples.map(|sample| [sample; 2]));
    }
}

#[test]
fn a_damaged_size_is_refused_before_its_memory_is_taken() {
    // The bytes in a packet, the size of the cookie, the frames in a packet, and the number of packets.
    for (id, offset) in [(b"desc", 28), (b"kuki", 6), (b"kuki", 12), (b"pakt", 14)] {
        let mut file = alac_caf(ALAC_COOKIE, [0; 4]);
        let start = file.windows(4).position(|word| word == id).unwrap();
        file[start + offset] = 0x7f;
        assert!(decode(file).unwrap_err().contains("impossible"), "{offset}");
    }
}

#[test]
fn channels_are_mixed_by_their_speakers() {
    const H: f32 = std::f32::consts::FRAC_1_SQRT_2;
    let five_one = [[1.0, 0.0], [0.0, 1.0], [H, H], [0.0, 0.0], [H, 0.0], [0.0, H]];
    let layouts: [(Option<u32>, &[[f32; 2]]); 6] = [
        (Some(0x3f), &five_one),
        (Some(0x60f), &five_one),
        (None, &five_one),
        (Some(0xf), &five_one[..4]),
        (None, &[[1.0, 0.0], [0.0, 1.0], [H, 0.0], [0.0, H]]),
        (Some(0x107), &[[1.0, 0.0], [0.0, 1.0], [H, H], [0.5, 0.5]]),
    ];
    for (mask, gains) in layouts {
        let channels = gains.len();
        // Each channel alone, and then all at full scale.
        let mut samples = vec![0; channels * channels];
        samples
            .iter_mut()
            .step_by(channels + 1)
            .for_each(|sample| *sample = 10_000);
        samples.extend(vec![i16::MAX; channels]);
        let (_, frames) = decode(wav(channels as u16, mask, &samples)).unwrap();

        let sum: f32 = gains.iter().map(|gain| gain[0]).sum();
        let expected = gains
            .iter()
            .map(|pair| pair.map(|gain| (10_000.0 * gain / sum).round() as i16));
        let expected: Vec<[i16; 2]> = expected.chain([[i16::MAX; 2]]).collect();
        assert_eq!(frames, expected, "{mask:?}");
    }
}

#[test]
fn what_cannot_be_played_is_named_with_what_to_do() {
    let mut mp3_in_wav = wav(2, None, &[0; 8]);
    mp3_in_wav[20] = 0x55;
    // ADTS frames of 16 bytes, with six channels.
    let surround_aac = b"\xff\xf1\x4d\x80\x02\x1f\xfc\0\0\0\0\0\0\0\0\0".repeat(20);
    let opus = [b"OggS\0\x06", &[0; 20][..], b"\x01\x08OpusHead"].concat();
    let files: [(&[u8], &str); 11] = [
        (b"MThd\0\0\0\x06", "it is MIDI"),
        (b"wvpk\0\0\0\0", "it is WavPack"),
        (b"ID3\x04\0\0\0\0\0\0TTA1", "it is True Audio"),
        (b"\x0b\x77\0\0", "it is AC-3"),
        (
            b"\0\0\0\x08ftyp\0\0\0\0stsd\0\0\0\0\0\0\0\x01\0\0\0\0ac-3",
            "it is AC-3",
        ),
        (&opus, "it is Opus"),
        (&surround_aac, "it is AAC with more than two channels"),
        (&mp3_in_wav, "MP3 in a WAV file"),
        (&caf(b"ilbc", [0, 38, 160, 1, 0], &[]), "it is iLBC"),
        (&wav(2, None, &[]), "no sound"),
        (b"a shopping list", "not sound in a format that is known"),
    ];
    for (file, name) in files {
        let cause = decode(file.into()).unwrap_err();
        assert!(cause.contains(name) && cause.contains("convert it to WAV"), "{cause}");
    }
}

#[test]
fn a_sample_rate_that_is_too_low_is_named() {
    let mut file = wav(1, None, &[0; 8]);
    file[24..28].copy_from_slice(&999u32.to_le_bytes());
    assert!(decode(file).unwrap_err().contains("1,000 Hz"));
}
