//! Particles sorted by the cell that they are in, so that neighbours in space are neighbours in memory.

use glam::{U64Vec3, Vec3A};

/// The width of a cell in spacings. It must be no less than the kernel's reach.
pub const CELL: f32 = 1.91;
/// The low bits of an entry hold a particle's index, and the rest its cell's key.
const INDEX_BITS: u32 = 24;
/// The most bits that one pass of the sort takes.
const DIGIT_BITS: u32 = 11;

/// A cell that holds at least one particle.
#[derive(Clone, Copy, Default)]
pub struct OccupiedCell {
    pub key: u64,
    /// The sorted index of its first particle.
    pub first: u32,
}

#[derive(Default)]
pub struct Cells {
    entries: Vec<u64>,
    scratch: Vec<u64>,
    /// The occupied cells in key order, followed by a row of sentinels.
    pub occupied: Vec<OccupiedCell>,
    /// What a step to the next row and to the next layer adds to a key.
    strides: [u64; 2],
}

impl Cells {
    /// Sorts particles that are all within a box by cell, with a stable radix sort.
    pub fn sort(&mut self, positions: impl Iterator<Item = Vec3A>, (low, high): (Vec3A, Vec3A)) {
        // An empty cell on every side keeps a row from running into the next.
        let corner = (low / CELL).floor() - 1.0;
        let cell = |position: Vec3A| (position / CELL - corner).as_ivec3().as_u64vec3();
        let size = cell(high) + 2;
        // With the longest axis slowest, a particle's neighbours are nearest in memory.
        let mut axes = [0, 2, 1];
        axes.sort_unstable_by_key(|&axis| (size[axis], axis));
        self.strides = [size[axes[0]], size[axes[0]] * size[axes[1]]];
        let mut strides = U64Vec3::ONE;
        strides[axes[1]] = self.strides[0];
        strides[axes[2]] = self.strides[1];
        self.entries.clear();
        let entry = |(position, index): (Vec3A, u64)| cell(position).dot(strides) << INDEX_BITS | index;
        self.entries.extend(positions.zip(0..).map(entry));
        let particles = self.entries.len();
        self.scratch.resize(particles, 0);

        let bits = size.element_product().ilog2() + 1;
        let width = bits.div_ceil(bits.div_ceil(DIGIT_BITS));
        for shift in (INDEX_BITS..INDEX_BITS + bits).step_by(width as usize) {
            let digit = |entry: u64| (entry >> shift) as usize & ((1 << width) - 1) & ((1 << DIGIT_BITS) - 1);
            let mut starts = [0u32; 1 << DIGIT_BITS];
            for &entry in &self.entries {
                starts[digit(entry)] += 1;
            }
            let mut total = 0;
            for start in &mut starts[..1 << width] {
                let count = *start;
                *start = total;
                total += count;
            }
            for &entry in &self.entries {
                self.scratch[starts[digit(entry)] as usize] = entry;
                starts[digit(entry)] += 1;
            }
            std::mem::swap(&mut self.entries, &mut self.scratch);
        }

        // Every entry is written, and kept only where a cell begins, since a branch would often be mispredicted.
        self.occupied.resize(particles + 1, OccupiedCell::default());
        let mut count = 0;
        let mut last = u64::MAX;
        for (key, particle) in self.entries.iter().map(|entry| entry >> INDEX_BITS).zip(0..) {
            self.occupied[count] = OccupiedCell { key, first: particle };
            count += usize::from(key != last);
            last = key;
        }
        self.occupied.truncate(count);
        let sentinel = OccupiedCell {
            key: u64::MAX,
            first: particles as u32,
        };
        self.occupied.extend([sentinel; 3]);
    }

    /// The index before the sort of the particle that is now at `index`.
    #[inline]
    pub fn source(&self, index: usize) -> usize {
        self.entries[index] as usize & ((1 << INDEX_BITS) - 1)
    }

    /// The key at which each of the nine rows of three cells round a cell begins.
    #[inline]
    pub fn neighbour_row_keys(&self, key: u64) -> [u64; 9] {
        let first = key - 1 - self.strides[0] - self.strides[1];
        std::array::from_fn(|row| first + row as u64 / 3 * self.strides[1] + row as u64 % 3 * self.strides[0])
    }
}

#[inline]
pub fn bounds(positions: impl Iterator<Item = Vec3A>) -> (Vec3A, Vec3A) {
    positions.fold((Vec3A::MAX, Vec3A::MIN), |(low, high), position| {
        (low.min(position), high.max(position))
    })
}
