//! Neighbour lists, and the weighted sum over neighbours that the solver's passes are built from.

use std::ops::Range;

use fearless_simd::{f32x8, prelude::*, u32x8};
use glam::{Vec3A, Vec4};

use super::{
    block::Particle,
    cells::{Cells, bounds},
    kernel::{self, REACH},
};
use crate::lanes::{LANES, Lanes};

/// The coordinate of padding entries, which is out of every particle's reach.
pub const FAR_AWAY: f32 = 1e9;

/// The neighbours of each particle in a block, itself included, padded to whole SIMD vectors with zero weights.
#[derive(Default)]
pub struct NeighbourList {
    pub indices: Vec<u32>,
    /// The kernel's gradient weight g for each entry of `indices`.
    pub weights: Vec<f32>,
    /// The range of the block's particles in each cell, or part of a cell, that the block covers.
    pub groups: Vec<Range<usize>>,
}

/// The particles that may be neighbours of one group.
#[derive(Default)]
pub struct Candidates {
    axes: [Vec<f32>; 3],
    indices: Vec<u32>,
}

impl Candidates {
    /// Keeps the particles of `runs` that are within reach of a box. Returns their count, padded to whole vectors.
    #[inline(always)]
    fn gather<S: Simd>(
        &mut self,
        simd: S,
        runs: &[Range<usize>; 9],
        axes: &[Vec<f32>; 3],
        (low, high): (Vec3A, Vec3A),
    ) -> usize {
        let capacity = runs.iter().map(Range::len).sum::<usize>() + 2 * LANES;
        if self.indices.len() < capacity {
            self.indices.resize(2 * capacity, 0);
            for axis in &mut self.axes {
                axis.resize(2 * capacity, 0.0);
            }
        }
        let [xs, ys, zs] = &mut self.axes;
        let steps = u32x8::load_array(simd, [0, 1, 2, 3, 4, 5, 6, 7]);
        let centre = low.midpoint(high);
        let half = (high - low) / 2.0;
        let mut count = 0;
        for run in runs {
            for first in run.clone().step_by(LANES) {
                let x = f32x8::from_slice(simd, &axes[0][first..first + LANES]);
                let y = f32x8::from_slice(simd, &axes[1][first..first + LANES]);
                let z = f32x8::from_slice(simd, &axes[2][first..first + LANES]);
                let dx = ((x - centre.x).abs() - half.x).max(0.0);
                let dy = ((y - centre.y).abs() - half.y).max(0.0);
                let dz = ((z - centre.z).abs() - half.z).max(0.0);
                let indices = steps + first as u32;
                // A little more than the reach, for rounding.
                let is_near = dx.mul_add(dx, dy.mul_add(dy, dz * dz)).simd_lt(1.001 * REACH * REACH)
                    & indices.simd_lt(run.end as u32);
                x.compress(is_near).store_slice(&mut xs[count..count + LANES]);
                y.compress(is_near).store_slice(&mut ys[count..count + LANES]);
                z.compress(is_near).store_slice(&mut zs[count..count + LANES]);
                indices
                    .compress(is_near)
                    .store_slice(&mut self.indices[count..count + LANES]);
                count += is_near.to_bitmask().count_ones() as usize;
            }
        }
        xs[count..count + LANES].fill(FAR_AWAY);
        count.next_multiple_of(LANES)
    }
}

impl NeighbourList {
    /// Lists the neighbours of `particles`, which begin at the sorted index `first`. Sets each one's density, and its
    /// diagonal to Σ g² r². `axes` are the sorted coordinates of all particles, with one vector of padding.
    #[inline(always)]
    pub fn find<S: Simd>(
        &mut self,
        simd: S,
        first: usize,
        particles: &mut [Particle],
        cells: &Cells,
        axes: &[Vec<f32>; 3],
        candidates: &mut Candidates,
    ) {
        let occupied = &cells.occupied[..];
        let mut cell = occupied.partition_point(|cell| cell.first as usize <= first) - 1;
        let mut cursors = cells
            .neighbour_row_keys(occupied[cell].key)
            .map(|key| occupied.partition_point(|cell| cell.key < key));
        let mut start = 0;
        let mut end = 0;
        self.groups.clear();
        while start < particles.len() {
            let group = start..particles.len().min(occupied[cell + 1].first as usize - first);
            let mut runs = [const { 0..0 }; 9];
            for ((run, cursor), key) in runs
                .iter_mut()
                .zip(&mut cursors)
                .zip(cells.neighbour_row_keys(occupied[cell].key))
            {
                while occupied[*cursor].key < key {
                    *cursor += 1;
                }
                // Steps past the three cells of the row, or as many of them as are occupied.
                let mut past = *cursor;
                for _ in 0..3 {
                    past += usize::from(occupied[past].key < key + 3);
                }
                *run = occupied[*cursor].first as usize..occupied[past].first as usize;
            }
            let group_bounds = bounds(particles[group.clone()].iter().map(|particle| particle.position));
            let count = candidates.gather(simd, &runs, axes, group_bounds);
            for (particle, index) in particles[group.clone()].iter_mut().zip((first + start) as u32..) {
                let begin = end;
                end = self.append(simd, index, particle.position, candidates, count, begin);
                particle.neighbour_span = [begin as u32, end as u32];
            }
            start = group.end;
            cell += 1;
            self.groups.push(group);
        }
        for particle in particles {
            let (density, diagonal) = self.evaluate_kernel(simd, particle.neighbour_range());
            particle.density = density;
            particle.diagonal = diagonal;
        }
    }

    /// Writes one particle's neighbours from `end` on, with squared distances for weights, and returns the new end.
    #[inline(always)]
    fn append<S: Simd>(
        &mut self,
        simd: S,
        index: u32,
        position: Vec3A,
        candidates: &Candidates,
        count: usize,
        mut end: usize,
    ) -> usize {
        let capacity = end + count + 2 * LANES;
        if self.indices.len() < capacity {
            self.grow(capacity);
        }
        let neighbours = &mut self.indices[..capacity];
        let weights = &mut self.weights[..capacity];
        let [xs, ys, zs] = candidates
            .axes
            .each_ref()
            .map(|axis| axis[..count].as_chunks::<LANES>().0);
        for (((x, y), z), indices) in xs.iter().zip(ys).zip(zs).zip(candidates.indices.as_chunks::<LANES>().0) {
            let dx = f32x8::load_array_ref(simd, x) - position.x;
            let dy = f32x8::load_array_ref(simd, y) - position.y;
            let dz = f32x8::load_array_ref(simd, z) - position.z;
            let squared = dx.mul_add(dx, dy.mul_add(dy, dz * dz));
            let is_near = squared.simd_lt(REACH * REACH);
            u32x8::load_array_ref(simd, indices)
                .compress(is_near)
                .store_slice(&mut neighbours[end..end + LANES]);
            squared.compress(is_near).store_slice(&mut weights[end..end + LANES]);
            end += is_near.to_bitmask().count_ones() as usize;
        }
        neighbours[end..end + LANES].fill(index);
        weights[end..end + LANES].fill(4.0);
        end.next_multiple_of(LANES)
    }

    /// Grows the list by a fixed amount, since doubling would double the solver's largest allocation.
    #[cold]
    fn grow(&mut self, capacity: usize) {
        let length = capacity + 2048;
        self.indices.reserve_exact(length - self.indices.len());
        self.weights.reserve_exact(length - self.weights.len());
        self.indices.resize(length, 0);
        self.weights.resize(length, 0.0);
    }

    /// Turns squared distances into weights, and returns Σ W and Σ g² r².
    #[inline(always)]
    fn evaluate_kernel<S: Simd>(&mut self, simd: S, range: Range<usize>) -> (f32, f32) {
        let mut density = f32x8::splat(simd, 0.0);
        let mut diagonal = f32x8::splat(simd, 0.0);
        for slots in self.weights[range].as_chunks_mut::<LANES>().0 {
            let squared = f32x8::load_array_ref(simd, slots);
            let (value, weight) = kernel::evaluate(simd, squared);
            density += value;
            diagonal = (weight * weight).mul_add(squared, diagonal);
            weight.store_array(slots);
        }
        (density.reduce_sum(), diagonal.reduce_sum())
    }

    /// Σ g · value over a particle's neighbours, for eight values at once.
    #[inline(always)]
    pub fn sum<S: Simd>(&self, simd: S, particle: &Particle, values: &[Lanes]) -> [Vec4; 2] {
        let mut sums = [f32x8::splat(simd, 0.0); 4];
        let neighbours = &self.indices[particle.neighbour_range()];
        let weights = &self.weights[particle.neighbour_range()];
        for (neighbours, weights) in neighbours
            .as_chunks::<LANES>()
            .0
            .iter()
            .zip(weights.as_chunks::<LANES>().0)
        {
            for lane in 0..LANES {
                sums[lane % 4] = values[neighbours[lane] as usize]
                    .load(simd)
                    .mul_add(weights[lane], sums[lane % 4]);
            }
        }
        Lanes::from_simd((sums[0] + sums[1]) + (sums[2] + sums[3])).halves()
    }

    /// A particle's neighbours, as indices with their weights.
    #[inline]
    pub fn of(&self, particle: &Particle) -> impl Iterator<Item = (usize, f32)> {
        let neighbours = self.indices[particle.neighbour_range()]
            .iter()
            .map(|&neighbour| neighbour as usize);
        neighbours.zip(self.weights[particle.neighbour_range()].iter().copied())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    fn agrees_with_trying_every_pair<S: Simd>(simd: S) {
        let mut random = Random::new(21);
        let mut cells = Cells::default();
        for (count, side) in [(1, 1.0), (9, 0.5), (300, 3.0), (700, 4.5), (400, 60.0)] {
            let cloud: Vec<Vec3A> = (0..count)
                .map(|_| Vec3A::from([(); 3].map(|()| random.between(-side, side) as f32)))
                .collect();
            cells.sort(&cloud);
            let sorted: Vec<Vec3A> = (0..count).map(|index| cloud[cells.source(index)]).collect();
            let axes = [0, 1, 2].map(|axis| {
                sorted
                    .iter()
                    .map(|position| position[axis])
                    .chain([FAR_AWAY; LANES])
                    .collect()
            });
            let values: Vec<Lanes> = sorted
                .iter()
                .map(|position| Lanes::join(position.extend(1.0), Vec4::ZERO))
                .collect();
            let first = count / 3;
            let mut neighbours = NeighbourList::default();
            let mut particles: Vec<Particle> = sorted[first..]
                .iter()
                .map(|&position| Particle {
                    position,
                    ..Particle::default()
                })
                .collect();
            neighbours.find(simd, first, &mut particles, &cells, &axes, &mut Candidates::default());
            for particle in &particles {
                let mut density = 0.0;
                let mut sum = Vec4::ZERO;
                for other in cloud.iter().filter(|other| other.distance(particle.position) < REACH) {
                    let (value, weight) = kernel::plain(other.distance(particle.position));
                    density += value;
                    sum += other.extend(1.0) * weight;
                }
                assert!((particle.density - density).abs() < 1e-5);
                assert!(neighbours.sum(simd, particle, &values)[0].abs_diff_eq(sum, 1e-4));
            }
        }
    }

    #[test]
    fn sums_agree_with_trying_every_pair() {
        crate::lanes::with_simd!(simd => agrees_with_trying_every_pair(simd));
        fearless_simd::dispatch!(fearless_simd::Level::baseline(), simd => agrees_with_trying_every_pair(simd));
    }
}
