//! Eight numbers at a time, on whichever SIMD instructions the processor has.

use std::ops::{Deref, DerefMut};

use fearless_simd::{f32x8, prelude::*};
use glam::Vec4;

pub const LANES: usize = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C, align(32))]
pub struct Lanes(pub [f32; LANES]);

impl Lanes {
    #[inline(always)]
    pub fn join(low: Vec4, high: Vec4) -> Self {
        Self([low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w])
    }

    #[inline(always)]
    pub fn halves(&self) -> [Vec4; 2] {
        [Vec4::from_slice(&self.0[..4]), Vec4::from_slice(&self.0[4..])]
    }

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> f32x8<S> {
        f32x8::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub fn of<S: Simd>(values: f32x8<S>) -> Self {
        Self(values.to_array())
    }
}

/// Runs `$work` with `$simd` as the best instructions at hand. What it calls must be `#[inline(always)]` to use them.
macro_rules! with_simd {
    ($simd:pat => $work:expr) => {
        fearless_simd::dispatch!(fearless_simd::Level::new(), $simd => $work)
    };
}
pub(crate) use with_simd;

/// Working memory that is kept from tick to tick. It is no part of the state, so a copy starts without it.
#[derive(Default)]
pub struct Scratch<T>(T);

impl<T: Default> Clone for Scratch<T> {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl<T> Deref for Scratch<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Scratch<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}
