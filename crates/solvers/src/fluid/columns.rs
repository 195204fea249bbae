//! A block's numbers, with one array for each quantity, so that the compiler vectorises plain loops over them.

use std::ops::{Deref, DerefMut};

use fearless_simd::{f32x4, f32x8, prelude::*};
use glam::Vec3;

use crate::lanes::{LANES, Lanes, transpose};

/// The number of particles in a full block.
pub const BLOCK: usize = 256;

/// A number for each particle of a block.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Column([f32; BLOCK]);

impl Default for Column {
    fn default() -> Self {
        Self([0.0; BLOCK])
    }
}

impl Deref for Column {
    type Target = [f32; BLOCK];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Column {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

/// The sum of a term for each of the first `count` particles. Eight partial sums let it be vectorised.
#[inline(always)]
pub fn total(count: usize, term: impl Fn(usize) -> f32) -> f32 {
    reduce(count, term, |a, b| a + b)
}

/// The largest of a term that is never negative.
#[inline(always)]
pub fn largest(count: usize, term: impl Fn(usize) -> f32) -> f32 {
    reduce(count, term, max)
}

#[inline(always)]
fn reduce(count: usize, term: impl Fn(usize) -> f32, combine: impl Fn(f32, f32) -> f32) -> f32 {
    let mut terms = Column::default();
    for index in 0..count.min(BLOCK) {
        terms[index] = term(index);
    }
    let mut partial = [0.0; LANES];
    for terms in terms.as_chunks::<LANES>().0 {
        for lane in 0..LANES {
            partial[lane] = combine(partial[lane], terms[lane]);
        }
    }
    partial.into_iter().fold(0.0, combine)
}

/// One instruction, where `f32::max` takes three.
#[inline(always)]
pub fn max(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

#[inline(always)]
pub fn min(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}

/// A vector for each particle of a block.
#[derive(Clone, Default)]
pub struct Vectors(pub [Column; 3]);

impl Vectors {
    #[inline(always)]
    pub fn get(&self, index: usize) -> Vec3 {
        Vec3::new(self.0[0][index], self.0[1][index], self.0[2][index])
    }

    #[inline(always)]
    pub fn set(&mut self, index: usize, value: Vec3) {
        self.0[0][index] = value.x;
        self.0[1][index] = value.y;
        self.0[2][index] = value.z;
    }

    #[inline(always)]
    pub fn add(&mut self, index: usize, value: Vec3) {
        self.set(index, self.get(index) + value);
    }
}

/// Four numbers for each particle of a block: one half of its `Lanes`.
#[derive(Clone, Default)]
pub struct Half {
    pub vectors: Vectors,
    pub scalars: Column,
}

impl Half {
    #[inline(always)]
    pub fn set(&mut self, index: usize, vector: Vec3, scalar: f32) {
        self.vectors.set(index, vector);
        self.scalars[index] = scalar;
    }

    #[inline(always)]
    fn column(&mut self, lane: usize) -> &mut Column {
        self.vectors.0.get_mut(lane).unwrap_or(&mut self.scalars)
    }
}

/// A block's `Lanes`, as columns.
#[derive(Clone, Default)]
pub struct Table(pub [Half; 2]);

impl Table {
    /// Takes in the lanes of the four particles from `first` on.
    #[inline(always)]
    pub fn insert<S: Simd>(&mut self, first: usize, rows: [f32x8<S>; 4]) {
        for (lane, columns) in transpose(rows).into_iter().enumerate() {
            let (low, high) = columns.split();
            low.store_slice(&mut self.0[0].column(lane)[first..first + 4]);
            high.store_slice(&mut self.0[1].column(lane)[first..first + 4]);
        }
    }

    /// Writes it out particle by particle, in fours, which is the form that neighbours read.
    #[inline(always)]
    pub fn write<S: Simd>(&mut self, simd: S, lanes: &mut [Lanes]) {
        for (first, lanes) in (0..BLOCK).step_by(4).zip(lanes.as_chunks_mut::<4>().0) {
            let mut columns = [f32x8::splat(simd, 0.0); 4];
            for (lane, columns) in columns.iter_mut().enumerate() {
                let low = f32x4::from_slice(simd, &self.0[0].column(lane)[first..first + 4]);
                *columns = low.combine(f32x4::from_slice(simd, &self.0[1].column(lane)[first..first + 4]));
            }
            for (slot, row) in lanes.iter_mut().zip(transpose(columns)) {
                row.store_array(&mut slot.0);
            }
        }
    }
}
