//! Neighbour lists, and the weighted sum over neighbours that the solver's passes are built from.

use std::ops::Range;

use fearless_simd::{f32x8, prelude::*};
use glam::Vec3;

use super::{
    columns::{BLOCK, Table},
    kernel::{self, REACH},
    search::{Candidates, WIDTH},
};
use crate::lanes::{LANES, Lanes};

/// The neighbours of each particle in a block, itself included, padded to whole SIMD vectors with zero weights.
pub struct NeighbourList {
    /// Each neighbour's sorted index times `LANES`. Those of a particle's list are all under `bound` times `LANES`.
    offsets: Vec<u32>,
    /// The kernel's gradient weight g for each entry.
    weights: Vec<f32>,
    /// Where each particle's entries start, and where the last one's end.
    starts: [u32; BLOCK + 1],
    count: usize,
    /// The number of particles in all blocks.
    bound: usize,
}

impl Default for NeighbourList {
    fn default() -> Self {
        Self {
            offsets: Vec::new(),
            weights: Vec::new(),
            starts: [0; BLOCK + 1],
            count: 0,
            bound: 0,
        }
    }
}

impl NeighbourList {
    pub fn clear(&mut self, bound: usize) {
        assert!((1..=u32::MAX as usize / LANES).contains(&bound));
        self.count = 0;
        self.bound = bound;
    }

    #[inline(always)]
    fn range(&self, particle: usize) -> Range<usize> {
        self.starts[particle] as usize..self.starts[particle + 1] as usize
    }

    /// Lists the next particle's neighbours, with squared distances in place of their weights. `own` is its sorted index.
    #[inline(always)]
    pub fn push<S: Simd>(&mut self, simd: S, own: usize, position: Vec3, candidates: &Candidates) {
        let mut end = self.starts[self.count] as usize;
        let capacity = end + candidates.count() + 2 * WIDTH;
        if self.offsets.len() < capacity {
            self.grow(capacity);
        }
        let offsets = &mut self.offsets[..capacity];
        let weights = &mut self.weights[..capacity];
        let last = self.bound as u32 - 1;
        candidates.for_each(
            simd,
            position,
            #[inline(always)]
            |indices, _, squared| {
                let is_near = squared.simd_lt(REACH * REACH);
                let near = indices.compress(is_near).min(last) << LANES.ilog2();
                near.store_slice(&mut offsets[end..end + WIDTH]);
                squared.compress(is_near).store_slice(&mut weights[end..end + WIDTH]);
                end += is_near.to_bitmask().count_ones() as usize;
            },
        );
        offsets[end..end + LANES].fill(last.min(own as u32) * LANES as u32);
        weights[end..end + LANES].fill(2.0 * REACH * REACH);
        self.count += 1;
        self.starts[self.count] = end.next_multiple_of(LANES) as u32;
    }

    /// Grows the list by a fixed amount, since doubling would double the solver's largest allocation.
    #[cold]
    fn grow(&mut self, capacity: usize) {
        let length = capacity + 2048;
        self.offsets.reserve_exact(length - self.offsets.len());
        self.weights.reserve_exact(length - self.weights.len());
        self.offsets.resize(length, 0);
        self.weights.resize(length, 0.0);
    }

    #[inline(always)]
    pub fn weights_mut(&mut self, particle: usize) -> &mut [[f32; LANES]] {
        let range = self.range(particle);
        self.weights[range].as_chunks_mut().0
    }

    /// Turns a particle's squared distances into weights, and returns Σ W and Σ g² r².
    #[inline(always)]
    pub fn evaluate_kernel<S: Simd>(&mut self, simd: S, particle: usize) -> (f32, f32) {
        let mut density = f32x8::splat(simd, 0.0);
        let mut diagonal = f32x8::splat(simd, 0.0);
        for slots in self.weights_mut(particle) {
            let squared = f32x8::load_array_ref(simd, slots);
            let (value, weight) = kernel::evaluate(simd, squared);
            density += value;
            diagonal = (weight * weight).mul_add(squared, diagonal);
            weight.store_array(slots);
        }
        (density.reduce_sum(), diagonal.reduce_sum())
    }

    /// Σ g · value over each particle's neighbours, for eight values at once.
    #[inline(always)]
    pub fn sum<S: Simd>(&self, simd: S, values: &[Lanes], sums: &mut Table) {
        assert!(self.bound <= values.len());
        for first in (0..self.count.min(BLOCK)).step_by(4) {
            let mut rows = [f32x8::splat(simd, 0.0); 4];
            for (row, particle) in rows.iter_mut().zip(first..self.count) {
                let mut partial = [*row; 4];
                let offsets = self.offsets[self.range(particle)].as_chunks::<LANES>().0;
                let weights = self.weights[self.range(particle)].as_chunks::<LANES>().0;
                for (offsets, weights) in offsets.iter().zip(weights) {
                    for lane in 0..LANES {
                        // SAFETY: `push` wrote each offset of a listed particle as `LANES` times an index under
                        // `bound`, and `values` is at least that long. A check here would slow a pass by half.
                        let value = unsafe { &*values.as_ptr().byte_add(offsets[lane] as usize * size_of::<f32>()) };
                        partial[lane % 4] = value.load(simd).mul_add(weights[lane], partial[lane % 4]);
                    }
                }
                *row = (partial[0] + partial[1]) + (partial[2] + partial[3]);
            }
            sums.insert(first, rows);
        }
    }

    /// A particle's neighbours, as sorted indices with their weights.
    #[inline]
    pub fn of(&self, particle: usize) -> impl Iterator<Item = (usize, f32)> {
        let offsets = self.offsets[self.range(particle)].iter();
        let indices = offsets.map(|&offset| offset as usize / LANES);
        indices.zip(self.weights[self.range(particle)].iter().copied())
    }
}

#[cfg(test)]
mod tests {
    use glam::{Vec3A, Vec4};

    use super::*;
    use crate::{
        fluid::{
            cells::{Cells, bounds},
            search::{FAR_AWAY, Groups},
        },
        random::Random,
    };

    fn agrees_with_trying_every_pair<S: Simd>(simd: S) {
        let mut random = Random::new(21);
        let mut cells = Cells::default();
        for (count, side) in [(1, 1.0), (9, 0.5), (300, 3.0), (700, 4.5), (400, 60.0)] {
            let cloud: Vec<Vec3A> = (0..count)
                .map(|_| Vec3A::from([(); 3].map(|()| random.between(-side, side) as f32)))
                .collect();
            cells.sort(cloud.iter().copied(), bounds(cloud.iter().copied()));
            let sorted: Vec<Vec3A> = (0..count).map(|index| cloud[cells.source(index)]).collect();
            let padded = |axis: usize| sorted.iter().map(|at| at[axis]).chain([FAR_AWAY; WIDTH]).collect();
            let axes = [0, 1, 2].map(padded);
            let lanes = |position: &Vec3A| Lanes::join(position.extend(1.0), Vec4::ZERO);
            let values: Vec<Lanes> = sorted.iter().map(lanes).collect();
            let first = count / 3;
            let block = &sorted[first..count.min(first + BLOCK)];

            let mut list = NeighbourList::default();
            let mut candidates = Candidates::default();
            list.clear(count);
            for group in Groups::new(&cells, first, block.len()) {
                let members = block[group.members.clone()].iter().copied();
                candidates.gather(simd, &group.rows, &axes, bounds(members));
                for index in group.members {
                    list.push(simd, first + index, block[index].into(), &candidates);
                }
            }
            let densities: Vec<f32> = (0..block.len()).map(|own| list.evaluate_kernel(simd, own).0).collect();
            let mut sums = Table::default();
            list.sum(simd, &values, &mut sums);

            for (index, position) in block.iter().enumerate() {
                let mut density = 0.0;
                let mut sum = Vec4::ZERO;
                for other in &cloud {
                    let (value, weight) = kernel::plain(other.distance_squared(*position));
                    density += value;
                    sum += other.extend(1.0) * weight;
                }
                assert!((densities[index] - density).abs() < 1e-5);
                let found = sums.0[0].vectors.get(index).extend(sums.0[0].scalars[index]);
                assert!(found.abs_diff_eq(sum, 1e-4));
            }
        }
    }

    #[test]
    fn sums_agree_with_trying_every_pair() {
        crate::lanes::with_simd!(simd => agrees_with_trying_every_pair(simd));
        fearless_simd::dispatch!(fearless_simd::Level::baseline(), simd => agrees_with_trying_every_pair(simd));
    }
}
