//! Who is near whom, and the one sum over neighbours that all the solver's passes are made of.

use std::ops::Range;

use fearless_simd::{f32x8, prelude::*, u32x8};
use glam::{Vec2, Vec3A, Vec4};

use super::{
    block::Row,
    cells::{Cells, bounds},
    kernel::{self, REACH},
};
use crate::lanes::{LANES, Lanes};

/// The coordinate of the places that pad a list.
pub const NOWHERE: f32 = 1e9;

/// Each row's neighbours, itself among them, padded to whole vectors by links of no weight.
#[derive(Default)]
pub struct Links {
    pub neighbours: Vec<u32>,
    pub weights: Vec<f32>,
    /// For each cell or part of one in this block: its rows.
    pub groups: Vec<Range<usize>>,
}

/// The particles that may be near one group.
#[derive(Default)]
pub struct Candidates {
    axes: [Vec<f32>; 3],
    numbers: Vec<u32>,
}

impl Candidates {
    /// Keeps those of `runs` that are within reach of a box, and returns their count, padded to whole vectors.
    #[inline(always)]
    fn gather<S: Simd>(
        &mut self,
        simd: S,
        runs: &[Range<usize>; 9],
        axes: &[Vec<f32>; 3],
        (low, high): (Vec3A, Vec3A),
    ) -> usize {
        let room = runs.iter().map(Range::len).sum::<usize>() + 2 * LANES;
        if self.numbers.len() < room {
            self.numbers.resize(2 * room, 0);
            self.axes.iter_mut().for_each(|axis| axis.resize(2 * room, 0.0));
        }
        let ([xs, ys, zs], steps) = (&mut self.axes, u32x8::load_array(simd, [0, 1, 2, 3, 4, 5, 6, 7]));
        let (centre, half, mut count) = (low.midpoint(high), (high - low) / 2.0, 0);
        for run in runs {
            for first in run.clone().step_by(LANES) {
                let x = f32x8::from_slice(simd, &axes[0][first..first + LANES]);
                let y = f32x8::from_slice(simd, &axes[1][first..first + LANES]);
                let z = f32x8::from_slice(simd, &axes[2][first..first + LANES]);
                let dx = ((x - centre.x).abs() - half.x).max(0.0);
                let dy = ((y - centre.y).abs() - half.y).max(0.0);
                let dz = ((z - centre.z).abs() - half.z).max(0.0);
                let numbers = steps + first as u32;
                // A little more than the reach, for rounding.
                let is_near = dx.mul_add(dx, dy.mul_add(dy, dz * dz)).simd_lt(1.001 * REACH * REACH)
                    & numbers.simd_lt(run.end as u32);
                x.compress(is_near).store_slice(&mut xs[count..count + LANES]);
                y.compress(is_near).store_slice(&mut ys[count..count + LANES]);
                z.compress(is_near).store_slice(&mut zs[count..count + LANES]);
                numbers
                    .compress(is_near)
                    .store_slice(&mut self.numbers[count..count + LANES]);
                count += is_near.to_bitmask().count_ones() as usize;
            }
        }
        xs[count..count + LANES].fill(NOWHERE);
        count.next_multiple_of(LANES)
    }
}

impl Links {
    /// Links the `rows` that begin at particle `first`, and gives each its density and its Σ g² r² as `stiffness`.
    /// `axes` are the sorted coordinates of all particles, with a vector's worth more.
    #[inline(always)]
    pub fn find<S: Simd>(
        &mut self,
        simd: S,
        (first, rows): (usize, &mut [Row]),
        cells: &Cells,
        axes: &[Vec<f32>; 3],
        candidates: &mut Candidates,
    ) {
        let occupied = &cells.occupied[..];
        let mut cell = occupied.partition_point(|cell| cell.1 as usize <= first) - 1;
        let mut cursors = cells
            .rows_round(occupied[cell].0)
            .map(|key| occupied.partition_point(|cell| cell.0 < key));
        let (mut start, mut end) = (0, 0);
        self.groups.clear();
        while start < rows.len() {
            let group = start..rows.len().min(occupied[cell + 1].1 as usize - first);
            let mut runs = [const { 0..0 }; 9];
            for ((run, cursor), key) in runs
                .iter_mut()
                .zip(&mut cursors)
                .zip(cells.rows_round(occupied[cell].0))
            {
                while occupied[*cursor].0 < key {
                    *cursor += 1;
                }
                let past = (0..3).fold(*cursor, |past, _| past + usize::from(occupied[past].0 < key + 3));
                *run = occupied[*cursor].1 as usize..occupied[past].1 as usize;
            }
            let count = candidates.gather(
                simd,
                &runs,
                axes,
                bounds(rows[group.clone()].iter().map(|row| row.position)),
            );
            for (row, number) in rows[group.clone()].iter_mut().zip((first + start) as u32..) {
                let begin = end;
                end = self.link(simd, (number, row.position), candidates, count, begin);
                row.links = [begin as u32, end as u32];
            }
            (start, cell) = (group.end, cell + 1);
            self.groups.push(group);
        }
        for row in rows {
            Vec2 {
                x: row.density,
                y: row.stiffness,
            } = self.weigh(simd, row.links());
        }
    }

    /// Appends one row at `end`, with squared distances for weights, and returns the new end.
    #[inline(always)]
    fn link<S: Simd>(
        &mut self,
        simd: S,
        (number, position): (u32, Vec3A),
        candidates: &Candidates,
        count: usize,
        mut end: usize,
    ) -> usize {
        let room = end + count + 2 * LANES;
        if self.neighbours.len() < room {
            self.grow(room);
        }
        let (neighbours, weights) = (&mut self.neighbours[..room], &mut self.weights[..room]);
        let [xs, ys, zs] = candidates
            .axes
            .each_ref()
            .map(|axis| axis[..count].as_chunks::<LANES>().0);
        for (((x, y), z), numbers) in xs.iter().zip(ys).zip(zs).zip(candidates.numbers.as_chunks::<LANES>().0) {
            let dx = f32x8::load_array_ref(simd, x) - position.x;
            let dy = f32x8::load_array_ref(simd, y) - position.y;
            let dz = f32x8::load_array_ref(simd, z) - position.z;
            let squared = dx.mul_add(dx, dy.mul_add(dy, dz * dz));
            let is_near = squared.simd_lt(REACH * REACH);
            u32x8::load_array_ref(simd, numbers)
                .compress(is_near)
                .store_slice(&mut neighbours[end..end + LANES]);
            squared.compress(is_near).store_slice(&mut weights[end..end + LANES]);
            end += is_near.to_bitmask().count_ones() as usize;
        }
        neighbours[end..end + LANES].fill(number);
        weights[end..end + LANES].fill(4.0);
        end.next_multiple_of(LANES)
    }

    /// By a fixed amount, since doubling would double the solver's largest store.
    #[cold]
    fn grow(&mut self, room: usize) {
        let length = room + 2048;
        self.neighbours.reserve_exact(length - self.neighbours.len());
        self.weights.reserve_exact(length - self.weights.len());
        self.neighbours.resize(length, 0);
        self.weights.resize(length, 0.0);
    }

    /// Turns squared distances into weights, and returns Σ W and Σ g² r².
    #[inline(always)]
    fn weigh<S: Simd>(&mut self, simd: S, links: Range<usize>) -> Vec2 {
        let [mut density, mut stiffness] = [f32x8::splat(simd, 0.0); 2];
        for slots in self.weights[links].as_chunks_mut::<LANES>().0 {
            let squared = f32x8::load_array_ref(simd, slots);
            let (value, weight) = kernel::evaluate(simd, squared);
            (density, stiffness) = (density + value, (weight * weight).mul_add(squared, stiffness));
            weight.store_array(slots);
        }
        Vec2::new(density.reduce_sum(), stiffness.reduce_sum())
    }

    /// Σ g · value over a row's neighbours.
    #[inline(always)]
    pub fn sum<S: Simd>(&self, simd: S, row: &Row, values: &[Lanes]) -> [Vec4; 2] {
        let mut sums = [f32x8::splat(simd, 0.0); 4];
        let (neighbours, weights) = (&self.neighbours[row.links()], &self.weights[row.links()]);
        for (neighbours, weights) in neighbours
            .as_chunks::<LANES>()
            .0
            .iter()
            .zip(weights.as_chunks::<LANES>().0)
        {
            for link in 0..LANES {
                sums[link % 4] = values[neighbours[link] as usize]
                    .load(simd)
                    .mul_add(weights[link], sums[link % 4]);
            }
        }
        Lanes::of((sums[0] + sums[1]) + (sums[2] + sums[3])).halves()
    }

    /// A row's neighbours with their weights, one at a time.
    #[inline]
    pub fn of(&self, row: &Row) -> impl Iterator<Item = (usize, f32)> {
        let neighbours = self.neighbours[row.links()].iter().map(|&neighbour| neighbour as usize);
        neighbours.zip(self.weights[row.links()].iter().copied())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    fn agrees_with_trying_every_pair<S: Simd>(simd: S) {
        let (mut random, mut cells) = (Random::new(21), Cells::default());
        for (count, side) in [(1, 1.0), (9, 0.5), (300, 3.0), (700, 4.5), (400, 60.0)] {
            let cloud: Vec<Vec3A> = (0..count)
                .map(|_| Vec3A::from([(); 3].map(|()| random.between(-side, side) as f32)))
                .collect();
            cells.sort(&cloud);
            let sorted: Vec<Vec3A> = (0..count).map(|place| cloud[cells.source(place)]).collect();
            let axes = [0, 1, 2].map(|axis| sorted.iter().map(|place| place[axis]).chain([NOWHERE; LANES]).collect());
            let values: Vec<Lanes> = sorted
                .iter()
                .map(|place| Lanes::join(place.extend(1.0), Vec4::ZERO))
                .collect();
            let (first, mut links) = (count / 3, Links::default());
            let mut rows: Vec<Row> = sorted[first..]
                .iter()
                .map(|&position| Row {
                    position,
                    ..Row::default()
                })
                .collect();
            links.find(simd, (first, &mut rows), &cells, &axes, &mut Candidates::default());
            for row in &rows {
                let (mut density, mut sum) = (0.0, Vec4::ZERO);
                for other in cloud.iter().filter(|other| other.distance(row.position) < REACH) {
                    let (value, weight) = kernel::plain(other.distance(row.position));
                    (density, sum) = (density + value, sum + other.extend(1.0) * weight);
                }
                assert!((row.density - density).abs() < 1e-5);
                assert!(links.sum(simd, row, &values)[0].abs_diff_eq(sum, 1e-4));
            }
        }
    }

    #[test]
    fn sums_agree_with_trying_every_pair() {
        crate::lanes::with_simd!(simd => agrees_with_trying_every_pair(simd));
        fearless_simd::dispatch!(fearless_simd::Level::baseline(), simd => agrees_with_trying_every_pair(simd));
    }
}
