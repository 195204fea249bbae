//! Takes in what a tick has read back. `layout.rs` says which word is what.

use std::sync::Arc;

use glam::{DVec3, Vec3A};

use super::{
    Frame, Portion, Resident,
    frame::Fetched,
    layout::{self, FIXED_SCALE, SAMPLE_WORDS, SPEED_SCALE, Tick, Words, vector},
};
use crate::fluid::{
    Fluid, Report, Summary,
    block::{BlockStats, EDGE},
    rate::cfl_rate,
};

/// The fixed-point number in the first two words.
pub fn fixed(words: &[u32]) -> f64 {
    (u64::from(words[1]) << 32 | u64::from(words[0])).cast_signed() as f64 / f64::from(FIXED_SCALE)
}

pub fn fixed_vector(words: &[u32]) -> DVec3 {
    DVec3::from([0, 2, 4].map(|first| fixed(&words[first..])))
}

fn squared_speeds(words: &[u32]) -> f64 {
    fixed(&words[6..]) * f64::from(SPEED_SCALE)
}

fn summary(words: &[u32]) -> Summary {
    let low = EDGE - Vec3A::from(vector(&words[layout::BOUNDS..]));
    let high = Vec3A::from(vector(&words[layout::BOUNDS + 3..])) - EDGE;
    Summary {
        count: words[layout::COUNT] as usize,
        bounds: match words[layout::COUNT] {
            0 => (Vec3A::MAX, Vec3A::MIN),
            _ => (low, high),
        },
        max_speed: f32::from_bits(words[layout::FASTEST]),
        positions: fixed_vector(&words[layout::POSITIONS..]),
        velocities: fixed_vector(&words[layout::VELOCITIES..]),
        squared_speeds: squared_speeds(&words[layout::VELOCITIES..]),
    }
}

/// The sampled particles of one liquid, by rising row.
fn sample(sums: &[u32], tick: &Tick, liquid: u32) -> Vec<Fetched> {
    let words = &sums[tick.samples as usize..][..sums[layout::SAMPLE_COUNT] as usize * SAMPLE_WORDS];
    let records: &[[Words; 3]] = bytemuck::cast_slice(words);
    let unpack = |&[place, motion, [row, birth, _, density]]: &[Words; 3]| {
        Fetched::unpack(row, [place, motion, [0, 0, 0, density], [0, 0, 0, birth], [0; 4]])
    };
    let mut own: Vec<Fetched> = (records.iter().map(unpack).filter(|own| own.particle.liquid == liquid)).collect();
    own.sort_unstable_by_key(|own| own.row);
    own
}

pub fn take_in(sums: &[u32], tick: &Tick, frame: &Arc<Frame>, has_membranes: bool, fluids: &mut [Fluid]) {
    let report = Report {
        substeps: tick.substeps,
        sweeps: sums[layout::SWEEPS],
        compression: f32::from_bits(sums[layout::COMPRESSION]),
        dropped_links: sums[layout::DROPPED_LINKS],
    };
    let worst = BlockStats {
        max_speed: f32::from_bits(sums[layout::MAX_SPEED]),
        pressure: f32::from_bits(sums[layout::MAX_PRESSURE]),
        ..BlockStats::default()
    };
    let mut rate = fluids.iter().filter_map(|fluid| fluid.cfl_rate).reduce(f32::max);
    for _ in 0..tick.substeps {
        let stats = std::iter::once(worst);
        rate = Some(cfl_rate(rate, stats, report.compression, has_membranes, tick.seconds));
    }
    let summaries = sums[layout::SUMMARIES..].chunks(layout::SUMMARY_WORDS);
    for ((fluid, words), liquid) in fluids.iter_mut().zip(summaries).zip(0..) {
        let spacing = f64::from(fluid.spacing);
        let gone = &words[layout::TURNOVER..];
        fluid.turnover -= (fixed_vector(gone) * spacing).extend(squared_speeds(gone) * spacing * spacing / 2.0);
        fluid.removed.drained += u64::from(words[layout::DRAINED]);
        fluid.removed.lost += u64::from(words[layout::LOST]);
        fluid.removed.over_budget += u64::from(words[layout::OVER_BUDGET]);
        fluid.report = report;
        fluid.cfl_rate = rate;
        let sample = sample(sums, tick, liquid);
        fluid.take_in(&sample, false);
        fluid.resident = Some(Resident {
            portion: Portion {
                frame: frame.clone(),
                liquid,
                summary: summary(words),
            },
            checksum: words[layout::CHECKSUM],
            oldest: words[layout::OLDEST],
            sample: sample.iter().map(|own| (own.row, own.particle.velocity)).collect(),
        });
    }
}
