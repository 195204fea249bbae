//! Boxes that move in a straight line up to the horizon, one at a time and eight at a time.
//!
//! Two that are apart on the same side at the start and at the end never meet. So parts that travel together are told
//! apart as well as if they stood still.

use fearless_simd::{f32x8, prelude::*};
use glam::Vec3A;

use super::{forecast::Paths, surface::Block};
use crate::{box_tree::Aabb, lanes::Lanes};

/// A box at the start and at the horizon.
#[derive(Clone, Copy)]
pub struct MovingBox(pub [Aabb; 2]);

impl MovingBox {
    pub const EMPTY: Self = Self([Aabb::EMPTY; 2]);

    #[inline]
    pub fn union(self, other: Self) -> Self {
        Self([0, 1].map(|time| self.0[time].union(other.0[time])))
    }

    pub fn swept(&self) -> Aabb {
        self.0[0].union(self.0[1])
    }

    #[inline]
    pub fn may_meet(&self, other: &Self) -> bool {
        let is_above = |[a, b]: &[Aabb; 2], [c, d]: &[Aabb; 2]| a.low.cmpgt(c.high) & b.low.cmpgt(d.high);
        !(is_above(&self.0, &other.0) | is_above(&other.0, &self.0)).any()
    }
}

/// The moving boxes round a block's parts, by time and axis.
#[derive(Clone, Copy, Default)]
pub struct BlockBoxes {
    low: [[Lanes; 3]; 2],
    high: [[Lanes; 3]; 2],
}

impl BlockBoxes {
    #[inline(always)]
    pub fn new<S: Simd>(simd: S, block: &Block, paths: &Paths, skin: f32) -> Self {
        let mut low = [[f32x8::splat(simd, f32::MAX); 3]; 2];
        let mut high = [[f32x8::splat(simd, f32::MIN); 3]; 2];
        for points in &block.points[..block.corners] {
            let (places, tolerance) = paths.gather(simd, points);
            let margin = tolerance + skin;
            for (time, place) in places.into_iter().enumerate() {
                for (axis, value) in [place.x, place.y, place.z].into_iter().enumerate() {
                    low[time][axis] = low[time][axis].min(value - margin);
                    high[time][axis] = high[time][axis].max(value + margin);
                }
            }
        }
        let mut boxes = Self::default();
        for time in 0..2 {
            for axis in 0..3 {
                boxes.low[time][axis] = Lanes::from_simd(low[time][axis]);
                boxes.high[time][axis] = Lanes::from_simd(high[time][axis]);
            }
        }
        boxes
    }

    #[inline(always)]
    pub fn union<S: Simd>(&self, simd: S) -> MovingBox {
        let mut union = MovingBox::EMPTY;
        for (time, bounds) in union.0.iter_mut().enumerate() {
            let [x, y, z] = &self.low[time];
            bounds.low = Vec3A::new(
                x.load(simd).reduce_min(),
                y.load(simd).reduce_min(),
                z.load(simd).reduce_min(),
            );
            let [x, y, z] = &self.high[time];
            bounds.high = Vec3A::new(
                x.load(simd).reduce_max(),
                y.load(simd).reduce_max(),
                z.load(simd).reduce_max(),
            );
        }
        union
    }

    /// A bit for each box that may meet `other`.
    #[inline(always)]
    pub fn meeting<S: Simd>(&self, simd: S, other: &MovingBox) -> u8 {
        self.test(simd, |time, axis| [other.0[time].low[axis], other.0[time].high[axis]])
    }

    /// A bit for each box that may meet one of `others`.
    #[inline(always)]
    pub fn meeting_lane<S: Simd>(&self, simd: S, others: &Self, lane: usize) -> u8 {
        self.test(simd, |time, axis| {
            [others.low[time][axis].0[lane], others.high[time][axis].0[lane]]
        })
    }

    #[inline(always)]
    fn test<S: Simd>(&self, simd: S, range: impl Fn(usize, usize) -> [f32; 2]) -> u8 {
        let mut gap = f32x8::splat(simd, 0.0);
        for axis in 0..3 {
            let [first_low, first_high] = range(0, axis);
            let [last_low, last_high] = range(1, axis);
            let above = (self.low[0][axis].load(simd) - first_high).min(self.low[1][axis].load(simd) - last_high);
            let below = (self.high[0][axis].load(simd) - first_low).max(self.high[1][axis].load(simd) - last_low);
            gap = gap.max(above.max(-below));
        }
        gap.simd_le(0.0).to_bitmask() as u8
    }
}
