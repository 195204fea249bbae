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

/// Vectors as a structure of arrays, with one axis in each register. This is the form for arithmetic.
#[derive(Clone, Copy)]
pub struct Soa<V> {
    pub x: V,
    pub y: V,
    pub z: V,
}

/// Eight vectors.
pub type SoaVec3<S> = Soa<f32x8<S>>;

/// Eight vectors as an array of structures, as they lie in memory. Register i holds vectors i and i + 4.
#[derive(Clone, Copy)]
pub struct AosVec3<S: Simd>([f32x8<S>; 4]);

/// The compiler takes the portable form of `shuffle` apart into single lanes, so x86 is given the instruction.
#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::{__m256, _mm256_shuffle_ps};

    fearless_simd::kernel!(
        #[inline(always)]
        pub fn shuffle<const PICKS: i32>(avx2: Avx2, a: __m256, b: __m256) -> __m256 {
            _mm256_shuffle_ps::<PICKS>(a, b)
        }
    );
}

/// Picks two lanes of `a` and then two of `b`, within each half. `PICKS` has two bits for each, the first lowest.
#[inline(always)]
fn shuffle<S: Simd, const PICKS: i32>(a: f32x8<S>, b: f32x8<S>) -> f32x8<S> {
    let simd = a.simd;
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = simd.level().as_avx2() {
        return x86::shuffle::<PICKS>(avx2, a.into(), b.into()).simd_into(simd);
    }
    let a = a.to_array();
    let b = b.to_array();
    let [i, j, k, l] = [PICKS & 3, PICKS >> 2 & 3, PICKS >> 4 & 3, PICKS >> 6].map(|lane| lane as usize);
    f32x8::load_array(simd, [a[i], a[j], b[k], b[l], a[i + 4], a[j + 4], b[k + 4], b[l + 4]])
}

#[inline(always)]
pub fn transpose<S: Simd>([a, b, c, d]: [f32x8<S>; 4]) -> [f32x8<S>; 4] {
    const LOW: i32 = 0b01_00_01_00;
    const HIGH: i32 = 0b11_10_11_10;
    const EVEN: i32 = 0b10_00_10_00;
    const ODD: i32 = 0b11_01_11_01;
    let low_ab = shuffle::<S, LOW>(a, b);
    let low_cd = shuffle::<S, LOW>(c, d);
    let high_ab = shuffle::<S, HIGH>(a, b);
    let high_cd = shuffle::<S, HIGH>(c, d);
    [
        shuffle::<S, EVEN>(low_ab, low_cd),
        shuffle::<S, ODD>(low_ab, low_cd),
        shuffle::<S, EVEN>(high_ab, high_cd),
        shuffle::<S, ODD>(high_ab, high_cd),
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
    pub fn add_scaled(self, Self([a, b, c, d]): Self, factors: f32x8<S>) -> Self {
        Self([
            a.mul_add(shuffle::<S, 0x00>(factors, factors), self.0[0]),
            b.mul_add(shuffle::<S, 0x55>(factors, factors), self.0[1]),
            c.mul_add(shuffle::<S, 0xaa>(factors, factors), self.0[2]),
            d.mul_add(shuffle::<S, 0xff>(factors, factors), self.0[3]),
        ])
    }
}

impl<S: Simd> Add for AosVec3<S> {
    type Output = Self;

    #[inline(always)]
    fn add(self, Self(b): Self) -> Self {
        let a = self.0;
        Self([a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]])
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
}

impl<S: Simd, V: SimdFloat<S, Element = f32> + ExtractToken<S = S>> Soa<V> {
    #[inline(always)]
    pub fn splat(simd: S, value: Vec3) -> Self {
        Self {
            x: V::splat(simd, value.x),
            y: V::splat(simd, value.y),
            z: V::splat(simd, value.z),
        }
    }

    #[inline(always)]
    pub fn dot(self, other: Self) -> V {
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
    pub fn length(self) -> V {
        self.dot(self).max(1e-30).sqrt()
    }

    #[inline(always)]
    pub fn direction_and_length(self) -> (Self, V) {
        let length = self.length();
        (self * length.recip(), length)
    }

    /// `self + other * factor`, as a fused multiply-add.
    #[inline(always)]
    pub fn add_scaled(self, other: Self, factor: impl SimdInto<V, S>) -> Self {
        let factor = factor.simd_into(self.x.token());
        Self {
            x: other.x.mul_add(factor, self.x),
            y: other.y.mul_add(factor, self.y),
            z: other.z.mul_add(factor, self.z),
        }
    }
}

impl<V: Add<Output = V>> Add for Soa<V> {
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

impl<V: Sub<Output = V>> Sub for Soa<V> {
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

impl<S: Simd, V: SimdFloat<S> + ExtractToken<S = S>, F: SimdInto<V, S>> Mul<F> for Soa<V> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: F) -> Self {
        let factor = factor.simd_into(self.x.token());
        Self {
            x: self.x * factor,
            y: self.y * factor,
            z: self.z * factor,
        }
    }
}
