//! Sixteen lanes. Each step along a chain waits for the one before, so a second register's worth costs little time.

use fearless_simd::{f32x16, prelude::*};
use glam::Vec3;

use crate::lanes::Soa;

pub const WIDTH: usize = 16;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C, align(64))]
pub struct Wide(pub [f32; WIDTH]);

impl Wide {
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> f32x16<S> {
        f32x16::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub fn from_simd<S: Simd>(values: f32x16<S>) -> Self {
        Self(values.to_array())
    }
}

/// Sixteen vectors in memory.
pub type Vec3Lanes = [Wide; 3];
/// Sixteen vectors in registers.
pub type WideVec3<S> = Soa<f32x16<S>>;

impl<S: Simd> WideVec3<S> {
    #[inline(always)]
    pub fn load(simd: S, [x, y, z]: &Vec3Lanes) -> Self {
        Self {
            x: x.load(simd),
            y: y.load(simd),
            z: z.load(simd),
        }
    }

    #[inline(always)]
    pub fn to_lanes(self) -> Vec3Lanes {
        [
            Wide::from_simd(self.x),
            Wide::from_simd(self.y),
            Wide::from_simd(self.z),
        ]
    }
}

#[inline(always)]
pub fn set_lane(lanes: &mut Vec3Lanes, lane: usize, value: Vec3) {
    lanes[0].0[lane] = value.x;
    lanes[1].0[lane] = value.y;
    lanes[2].0[lane] = value.z;
}

#[inline(always)]
pub fn get_lane(lanes: &Vec3Lanes, lane: usize) -> Vec3 {
    Vec3::new(lanes[0].0[lane], lanes[1].0[lane], lanes[2].0[lane])
}
