//! Two pressures, found together by projected Jacobi sweeps with Nesterov's momentum.
//!
//! The first keeps the flow from compressing the liquid. It carries the weight, changes slowly, and starts from the last
//! substep's. The second undoes what compression there is by shifting positions alone, so that it adds no speed.
//!
//! With offsets multiplied out, both of a sweep's passes are the same weighted sum of eight numbers from each neighbour:
//!
//!   push:    Σ g (pᵢ + pⱼ)(xᵢ − xⱼ)   =  pᵢ sᵢ + xᵢ Σ g pⱼ − Σ g pⱼ xⱼ,  where sᵢ = Σ g (xᵢ − xⱼ)
//!   growth:  Σ g (vⱼ − vᵢ)·(xᵢ − xⱼ)  =  −vᵢ·sᵢ + xᵢ·Σ g vⱼ − Σ g vⱼ·xⱼ

use fearless_simd::Simd;
use glam::{Vec2, Vec3A, Vec4};
use rayon::prelude::*;

use super::{
    Work,
    block::{BLOCK, Block, Row},
};
use crate::lanes::{Lanes, with_simd};

/// The share of the step that would be right for a particle alone. With momentum, 0.47 is the most that is steady.
pub const RELAXATION: f32 = 0.4;
/// The mean compression that a substep may leave, from the flow and from the shift.
const TOLERANCE: Vec2 = Vec2::new(0.001, 0.004);
/// The flow may leave no more than this for each spacing that it moves, or a deep pool would bob for ever.
const TOLERANCE_BY_SPEED: f32 = 0.01;
const SWEEPS: std::ops::RangeInclusive<u32> = 2..=40;
/// In spacings squared. Only what is being crushed reaches the first. A stronger shift would overshoot.
const MAX_PRESSURE: Vec2 = Vec2::new(2.0, 0.1);

#[inline(always)]
fn load(row: &Row) -> Lanes {
    let place = row.position.extend(1.0);
    Lanes::join(place * row.trial.x, place * row.trial.y)
}

impl Block {
    pub fn write_loads(&self, loads: &mut [Lanes]) {
        loads
            .iter_mut()
            .zip(&self.rows)
            .for_each(|(slot, row)| *slot = load(row));
    }

    /// Writes the flow and the shift that the trial pressures give.
    #[inline(always)]
    fn push<S: Simd>(&self, simd: S, loads: &[Lanes], motions: &mut [Lanes]) {
        for (row, motion) in self.rows.iter().zip(motions) {
            let [flow, shift] = self.links.sum(simd, row, loads);
            let flow = row.motion + row.slope * row.trial.x + row.position * flow.w - Vec3A::from_vec4(flow);
            let shift = row.slope * row.trial.y + row.position * shift.w - Vec3A::from_vec4(shift);
            *motion = Lanes::join(
                flow.extend(flow.dot(row.position)),
                shift.extend(shift.dot(row.position)),
            );
        }
    }

    /// Measures the compression that `motions` would leave, and improves the pressures.
    #[inline(always)]
    fn relax<S: Simd>(&mut self, simd: S, motions: &[Lanes], momentum: f32, loads: &mut [Lanes]) {
        let mut errors = Vec2::ZERO;
        for ((row, own), slot) in self.rows.iter_mut().zip(&motions[self.first..]).zip(loads) {
            let (sums, own) = (self.links.sum(simd, row, motions), own.halves());
            let (place, slope) = (row.position.extend(-1.0), row.slope.extend(0.0));
            let growth = |lane: usize| Vec4::element_sum(place * sums[lane] - slope * own[lane]);
            let compression = row.excess + Vec2::new(growth(0) + row.rebound, growth(1));
            let pressure = (row.trial + compression * row.relaxation)
                .max(Vec2::ZERO)
                .min(MAX_PRESSURE);
            errors += (pressure - row.trial).abs() / row.relaxation;
            row.trial = (pressure + (pressure - row.pressure) * momentum).max(Vec2::ZERO);
            row.pressure = pressure;
            *slot = load(row);
        }
        self.tally.sums = errors;
    }
}

impl Work {
    pub fn push(&mut self) {
        let loads = &self.loads[..];
        (self.blocks.par_iter(), self.motions.par_chunks_mut(BLOCK))
            .into_par_iter()
            .for_each(|(block, motions)| with_simd!(simd => block.push(simd, loads, motions)));
    }

    /// Leaves the flow and the shift in `motions`, and returns the number of sweeps.
    pub fn solve_pressure(&mut self) -> u32 {
        let count = self.motions.len() as f32;
        let speed = self.blocks.iter().map(|block| block.tally.speed).sum::<f32>() / count;
        let tolerance = TOLERANCE.with_x(TOLERANCE.x.min(TOLERANCE_BY_SPEED * speed + 1e-5));
        for sweep in 1..=*SWEEPS.end() {
            self.push();
            self.reactions.answer_pressure(&mut self.blocks);
            let (motions, momentum) = (&self.motions[..], (sweep + 1) as f32 / (sweep + 4) as f32);
            (self.blocks.par_iter_mut(), self.loads.par_chunks_mut(BLOCK))
                .into_par_iter()
                .for_each(|(block, loads)| with_simd!(simd => block.relax(simd, motions, momentum, loads)));
            if sweep >= *SWEEPS.start() && (self.total() / count).cmple(tolerance).all() {
                return sweep;
            }
        }
        *SWEEPS.end()
    }
}
