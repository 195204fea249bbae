//! Eight numbers at a time, on whichever SIMD instructions the processor has.

use std::ops::{Add, Mul, Sub};

use fearless_simd::{f32x4, f32x8, prelude::*};
use glam::{Vec3, Vec3A, Vec4};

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
    pub fn from_simd<S: Simd>(values: f32x8<S>) -> Self {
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

/// Eight vectors as a structure of arrays, with one axis in each register. This is the form for arithmetic.
#[derive(Clone, Copy)]
pub struct SoaVec3<S: Simd> {
    pub x: f32x8<S>,
    pub y: f32x8<S>,
    pub z: f32x8<S>,
}

/// Eight vectors as an array of structures, as they lie in memory. Register i holds vectors i and i + 4.
#[derive(Clone, Copy)]
pub struct AosVec3<S: Simd>([f32x8<S>; 4]);

/// Picks four lanes within each half: 0 to 3 are those of `a`, and 4 to 7 those of `b`. It compiles to one shuffle.
#[inline(always)]
fn shuffle<S: Simd>(a: f32x8<S>, b: f32x8<S>, [i, j, k, l]: [usize; 4]) -> f32x8<S> {
    let simd = a.simd;
    let a = a.to_array();
    let b = b.to_array();
    let low = [a[0], a[1], a[2], a[3], b[0], b[1], b[2], b[3]];
    let high = [a[4], a[5], a[6], a[7], b[4], b[5], b[6], b[7]];
    f32x8::load_array(
        simd,
        [low[i], low[j], low[k], low[l], high[i], high[j], high[k], high[l]],
    )
}

#[inline(always)]
fn transpose<S: Simd>([a, b, c, d]: [f32x8<S>; 4]) -> [f32x8<S>; 4] {
    let ab = shuffle(a, b, [0, 4, 1, 5]);
    let cd = shuffle(c, d, [0, 4, 1, 5]);
    let far_ab = shuffle(a, b, [2, 6, 3, 7]);
    let far_cd = shuffle(c, d, [2, 6, 3, 7]);
    let near = [0, 1, 4, 5];
    let far = [2, 3, 6, 7];
    [
        shuffle(ab, cd, near),
        shuffle(ab, cd, far),
        shuffle(far_ab, far_cd, near),
        shuffle(far_ab, far_cd, far),
    ]
}

impl<S: Simd> AosVec3<S> {
    #[inline(always)]
    pub fn gather(simd: S, values: &[Vec3A], indices: &[u32; LANES]) -> Self {
        let values: &[[f32; 4]] = bytemuck::cast_slice(values);
        let mut rows = [f32x8::splat(simd, 0.0); 4];
        for (lane, row) in rows.iter_mut().enumerate() {
            let low = f32x4::load_array_ref(simd, &values[indices[lane] as usize]);
            *row = low.combine(f32x4::load_array_ref(simd, &values[indices[lane + 4] as usize]));
        }
        Self(rows)
    }

    #[inline(always)]
    pub fn scatter(self, values: &mut [Vec3A], indices: &[u32; LANES]) {
        let values: &mut [[f32; 4]] = bytemuck::cast_slice_mut(values);
        for (lane, row) in self.0.into_iter().enumerate() {
            let (low, high) = row.split();
            low.store_array(&mut values[indices[lane] as usize]);
            high.store_array(&mut values[indices[lane + 4] as usize]);
        }
    }

    #[inline(always)]
    pub fn to_array(self) -> [Vec3A; LANES] {
        let mut values = [Vec3A::ZERO; LANES];
        self.scatter(&mut values, &[0, 1, 2, 3, 4, 5, 6, 7]);
        values
    }

    #[inline(always)]
    pub fn to_soa(self) -> SoaVec3<S> {
        let [x, y, z, _] = transpose(self.0);
        SoaVec3 { x, y, z }
    }

    /// Adds to each vector its counterpart in `other`, times its own lane of `factors`.
    #[inline(always)]
    pub fn add_scaled(mut self, other: Self, factors: f32x8<S>) -> Self {
        for lane in 0..4 {
            self.0[lane] = other.0[lane].mul_add(shuffle(factors, factors, [lane; 4]), self.0[lane]);
        }
        self
    }
}

impl<S: Simd> Sub for AosVec3<S> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, Self(b): Self) -> Self {
        let a = self.0;
        Self([a[0] - b[0], a[1] - b[1], a[2] - b[2], a[3] - b[3]])
    }
}

impl<S: Simd> SoaVec3<S> {
    #[inline(always)]
    pub fn splat(simd: S, value: Vec3) -> Self {
        Self {
            x: f32x8::splat(simd, value.x),
            y: f32x8::splat(simd, value.y),
            z: f32x8::splat(simd, value.z),
        }
    }

    #[inline(always)]
    pub fn load(simd: S, axes: &[Lanes]) -> Self {
        Self {
            x: axes[0].load(simd),
            y: axes[1].load(simd),
            z: axes[2].load(simd),
        }
    }

    #[inline(always)]
    pub fn to_lanes(self) -> [Lanes; 3] {
        [
            Lanes::from_simd(self.x),
            Lanes::from_simd(self.y),
            Lanes::from_simd(self.z),
        ]
    }

    #[inline(always)]
    pub fn to_aos(self) -> AosVec3<S> {
        AosVec3(transpose([self.x, self.y, self.z, self.z]))
    }

    #[inline(always)]
    pub fn dot(self, other: Self) -> f32x8<S> {
        self.x.mul_add(other.x, self.y.mul_add(other.y, self.z * other.z))
    }

    #[inline(always)]
    pub fn cross(self, other: Self) -> Self {
        Self {
            x: self.y.mul_sub(other.z, self.z * other.y),
            y: self.z.mul_sub(other.x, self.x * other.z),
            z: self.x.mul_sub(other.y, self.y * other.x),
        }
    }

    /// The lengths, kept above zero so that they can be divided by.
    #[inline(always)]
    pub fn length(self) -> f32x8<S> {
        self.dot(self).max(1e-30).sqrt()
    }

    #[inline(always)]
    pub fn direction_and_length(self) -> (Self, f32x8<S>) {
        let length = self.length();
        (self * length.recip(), length)
    }

    /// `self + other * factor`, as a fused multiply-add.
    #[inline(always)]
    pub fn add_scaled(self, other: Self, factor: impl SimdInto<f32x8<S>, S>) -> Self {
        let factor = factor.simd_into(self.x.simd);
        Self {
            x: other.x.mul_add(factor, self.x),
            y: other.y.mul_add(factor, self.y),
            z: other.z.mul_add(factor, self.z),
        }
    }
}

impl<S: Simd> Add for SoaVec3<S> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self {
            x: self.x + other.x,
            y: self.y + other.y,
            z: self.z + other.z,
        }
    }
}

impl<S: Simd> Sub for SoaVec3<S> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self {
            x: self.x - other.x,
            y: self.y - other.y,
            z: self.z - other.z,
        }
    }
}

impl<S: Simd, F: SimdInto<f32x8<S>, S>> Mul<F> for SoaVec3<S> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: F) -> Self {
        let factor = factor.simd_into(self.x.simd);
        Self {
            x: self.x * factor,
            y: self.y * factor,
            z: self.z * factor,
        }
    }
}
