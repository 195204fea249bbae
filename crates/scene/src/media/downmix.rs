//! Any layout of speakers mixed down to two.

use std::f32::consts::FRAC_1_SQRT_2;

use symphonia::core::audio::Channels;

/// −3 dB.
const HALF_POWER: f32 = FRAC_1_SQRT_2;

/// The speakers that the channels are for, given those that the decoder `reported` and any that the file `stated`.
pub fn layout(reported: Channels, stated: Option<Channels>) -> Channels {
    if let Some(stated) = stated.filter(|stated| stated.count() == reported.count()) {
        return stated;
    }
    let front = Channels::FRONT_LEFT | Channels::FRONT_RIGHT;
    let rear = Channels::REAR_LEFT | Channels::REAR_RIGHT;
    let sides = Channels::SIDE_LEFT | Channels::SIDE_RIGHT;
    // Where a file names no speakers, Symphonia reports the first few, which are not quadraphonic, 5.0 or 6.1.
    match reported.bits() {
        0b1111 => front | rear,
        0b1_1111 => front | Channels::FRONT_CENTRE | rear,
        0b111_1111 => front | Channels::FRONT_CENTRE | Channels::LFE1 | Channels::REAR_CENTRE | sides,
        _ => reported,
    }
}

pub struct Downmix {
    /// Each channel's share in the left and in the right.
    gains: Vec<[f32; 2]>,
}

impl Downmix {
    pub fn new(layout: Channels) -> Self {
        let gains: Vec<[f32; 2]> = match layout.count() {
            1 => vec![[1.0, 1.0]],
            2 => vec![[1.0, 0.0], [0.0, 1.0]],
            _ => layout.iter().map(speaker_gains).collect(),
        };
        // Full scale in every channel at once must not clip.
        let [left, right] = [0, 1].map(|side| gains.iter().map(|gain| gain[side]).sum::<f32>());
        let peak = left.max(right).max(1.0);
        let gains = gains.iter().map(|pair| pair.map(|gain| gain / peak)).collect();
        Self { gains }
    }

    /// Mixes interleaved `samples` onto the end of `frames`.
    pub fn append(&self, samples: &[i16], frames: &mut Vec<[i16; 2]>) {
        for frame in samples.chunks_exact(self.gains.len()) {
            let mut sums = [0.0; 2];
            for (&sample, [left, right]) in frame.iter().zip(&self.gains) {
                sums[0] += left * f32::from(sample);
                sums[1] += right * f32::from(sample);
            }
            frames.push(sums.map(|sum| sum.round() as i16));
        }
    }
}

/// After ITU-R BS.775, which leaves out the low-frequency effects. Speakers overhead count as surrounds.
fn speaker_gains(speaker: Channels) -> [f32; 2] {
    match speaker {
        Channels::FRONT_LEFT | Channels::FRONT_LEFT_CENTRE | Channels::FRONT_LEFT_WIDE => [1.0, 0.0],
        Channels::FRONT_RIGHT | Channels::FRONT_RIGHT_CENTRE | Channels::FRONT_RIGHT_WIDE => [0.0, 1.0],
        Channels::FRONT_CENTRE => [HALF_POWER; 2],
        Channels::LFE1 | Channels::LFE2 => [0.0; 2],
        Channels::SIDE_LEFT
        | Channels::REAR_LEFT
        | Channels::REAR_LEFT_CENTRE
        | Channels::FRONT_LEFT_HIGH
        | Channels::TOP_FRONT_LEFT
        | Channels::TOP_REAR_LEFT => [HALF_POWER, 0.0],
        Channels::SIDE_RIGHT
        | Channels::REAR_RIGHT
        | Channels::REAR_RIGHT_CENTRE
        | Channels::FRONT_RIGHT_HIGH
        | Channels::TOP_FRONT_RIGHT
        | Channels::TOP_REAR_RIGHT => [0.0, HALF_POWER],
        // A surround in the middle is shared between the two sides.
        _ => [HALF_POWER * HALF_POWER; 2],
    }
}
