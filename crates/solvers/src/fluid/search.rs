//! The search for neighbours: the candidates round a cell, and those of them that are in a particle's reach.

use std::ops::Range;

use fearless_simd::{f32x16, prelude::*, u32x16};
use glam::{Vec3, Vec3A};

use super::{cells::Cells, kernel::REACH};

/// How many candidates are tried at once.
pub const WIDTH: usize = 16;
/// The coordinate of padding entries, which is out of every particle's reach.
pub const FAR_AWAY: f32 = 1e9;

/// Walks through the cells of a run of sorted particles.
pub struct Groups<'a> {
    cells: &'a Cells,
    cell: usize,
    cursors: [usize; 9],
    first: usize,
    remaining: Range<usize>,
}

/// The particles of a block that share a cell.
pub struct Group {
    /// As indices in the block.
    pub members: Range<usize>,
    /// The sorted indices of the particles in each of the nine rows of three cells round it.
    pub rows: [Range<usize>; 9],
}

impl<'a> Groups<'a> {
    pub fn new(cells: &'a Cells, first: usize, count: usize) -> Self {
        let occupied = &cells.occupied[..];
        let cell = occupied.partition_point(|cell| cell.first as usize <= first) - 1;
        let keys = cells.neighbour_row_keys(occupied[cell].key);
        Self {
            cells,
            cell,
            cursors: keys.map(|key| occupied.partition_point(|cell| cell.key < key)),
            first,
            remaining: 0..count,
        }
    }
}

impl Iterator for Groups<'_> {
    type Item = Group;

    #[inline(always)]
    fn next(&mut self) -> Option<Group> {
        if self.remaining.is_empty() {
            return None;
        }
        let occupied = &self.cells.occupied[..];
        let keys = self.cells.neighbour_row_keys(occupied[self.cell].key);
        let mut rows = [const { 0..0 }; 9];
        for ((row, cursor), key) in rows.iter_mut().zip(&mut self.cursors).zip(keys) {
            *cursor += usize::from(occupied[*cursor].key < key);
            while occupied[*cursor].key < key {
                *cursor += 1;
            }
            // Steps past the three cells of the row, or as many of them as are occupied.
            let past = (0..3).filter(|step| occupied[*cursor + step].key < key + 3).count();
            *row = occupied[*cursor].first as usize..occupied[*cursor + past].first as usize;
        }
        self.cell += 1;
        let end = self.remaining.end.min(occupied[self.cell].first as usize - self.first);
        let members = self.remaining.start..end;
        self.remaining.start = end;
        Some(Group { members, rows })
    }
}

/// The particles that may be neighbours of one group.
#[derive(Default)]
pub struct Candidates {
    axes: [Vec<f32>; 3],
    indices: Vec<u32>,
    /// Padded to whole vectors.
    count: usize,
}

impl Candidates {
    pub fn count(&self) -> usize {
        self.count
    }

    /// Keeps the particles of `rows` that are within reach of a box. `axes` are the sorted coordinates of all
    /// particles, with one vector of padding.
    #[inline(always)]
    pub fn gather<S: Simd>(&mut self, simd: S, rows: &[Range<usize>; 9], axes: &[Vec<f32>; 3], bounds: (Vec3A, Vec3A)) {
        let capacity = rows.iter().map(Range::len).sum::<usize>() + 2 * WIDTH;
        if self.indices.len() < capacity {
            self.indices.resize(2 * capacity, 0);
            for axis in &mut self.axes {
                axis.resize(2 * capacity, 0.0);
            }
        }
        let [xs, ys, zs] = &mut self.axes;
        let (xs, ys, zs) = (&mut xs[..capacity], &mut ys[..capacity], &mut zs[..capacity]);
        let kept = &mut self.indices[..capacity];
        let length = axes[0].len();
        let axes = [&axes[0][..length], &axes[1][..length], &axes[2][..length]];
        let steps = u32x16::load_array(simd, std::array::from_fn(|lane| lane as u32));
        let centre = bounds.0.midpoint(bounds.1);
        let half = (bounds.1 - bounds.0) / 2.0;
        let mut count = 0;
        for row in rows {
            let mut first = row.start;
            while first < row.end {
                let x = f32x16::from_slice(simd, &axes[0][first..first + WIDTH]);
                let y = f32x16::from_slice(simd, &axes[1][first..first + WIDTH]);
                let z = f32x16::from_slice(simd, &axes[2][first..first + WIDTH]);
                let dx = ((x - centre.x).abs() - half.x).max(0.0);
                let dy = ((y - centre.y).abs() - half.y).max(0.0);
                let dz = ((z - centre.z).abs() - half.z).max(0.0);
                let indices = steps + first as u32;
                // A little more than the reach, for rounding.
                let is_near = dx.mul_add(dx, dy.mul_add(dy, dz * dz)).simd_lt(1.001 * REACH * REACH)
                    & indices.simd_lt(row.end as u32);
                x.compress(is_near).store_slice(&mut xs[count..count + WIDTH]);
                y.compress(is_near).store_slice(&mut ys[count..count + WIDTH]);
                z.compress(is_near).store_slice(&mut zs[count..count + WIDTH]);
                indices.compress(is_near).store_slice(&mut kept[count..count + WIDTH]);
                count += is_near.to_bitmask().count_ones() as usize;
                first += WIDTH;
            }
        }
        xs[count..count + WIDTH].fill(FAR_AWAY);
        self.count = count.next_multiple_of(WIDTH);
    }

    /// Visits the candidates a vector at a time, with their indices, offsets from `position` and squared distances.
    #[inline(always)]
    pub fn for_each<S: Simd>(
        &self,
        simd: S,
        position: Vec3,
        mut visit: impl FnMut(u32x16<S>, [f32x16<S>; 3], f32x16<S>),
    ) {
        let xs = self.axes[0][..self.count].as_chunks::<WIDTH>().0;
        let ys = self.axes[1][..self.count].as_chunks::<WIDTH>().0;
        let zs = self.axes[2][..self.count].as_chunks::<WIDTH>().0;
        let indices = self.indices[..self.count].as_chunks::<WIDTH>().0;
        for (((x, y), z), indices) in xs.iter().zip(ys).zip(zs).zip(indices) {
            let dx = f32x16::load_array_ref(simd, x) - position.x;
            let dy = f32x16::load_array_ref(simd, y) - position.y;
            let dz = f32x16::load_array_ref(simd, z) - position.z;
            let squared = dx.mul_add(dx, dy.mul_add(dy, dz * dz));
            visit(u32x16::load_array_ref(simd, indices), [dx, dy, dz], squared);
        }
    }
}

/// The offsets of one particle's neighbours, in the order of its list, and padded with some that are out of reach.
#[derive(Default)]
pub struct Offsets(pub [Vec<f32>; 3]);

impl Offsets {
    #[inline(always)]
    pub fn find<S: Simd>(&mut self, simd: S, position: Vec3, candidates: &Candidates) {
        let capacity = candidates.count + 2 * WIDTH;
        if self.0[0].len() < capacity {
            for axis in &mut self.0 {
                axis.resize(2 * capacity, 0.0);
            }
        }
        let [xs, ys, zs] = &mut self.0;
        let (xs, ys, zs) = (&mut xs[..capacity], &mut ys[..capacity], &mut zs[..capacity]);
        let mut count = 0;
        candidates.for_each(
            simd,
            position,
            #[inline(always)]
            |_, [dx, dy, dz], squared| {
                let is_near = squared.simd_lt(REACH * REACH);
                dx.compress(is_near).store_slice(&mut xs[count..count + WIDTH]);
                dy.compress(is_near).store_slice(&mut ys[count..count + WIDTH]);
                dz.compress(is_near).store_slice(&mut zs[count..count + WIDTH]);
                count += is_near.to_bitmask().count_ones() as usize;
            },
        );
        for axis in [xs, ys, zs] {
            axis[count..count + WIDTH].fill(REACH);
        }
    }
}
