//! Particles sorted by the cell that they are in, so that neighbours in space are neighbours in memory.

use glam::{U64Vec3, Vec3A};

/// The width of a cell in spacings. It must be no less than the kernel's reach.
const CELL: f32 = 2.0;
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
    /// The occupied cells in key order, followed by a sentinel.
    pub occupied: Vec<OccupiedCell>,
    /// What a step along x, y and z adds to a key.
    strides: U64Vec3,
}

impl Cells {
    /// Sorts the particles by cell, with a stable radix sort.
    pub fn sort(&mut self, positions: &[Vec3A]) {
        let (low, high) = bounds(positions.iter().copied());
        // An empty cell on every side keeps a row from running into the next.
        let corner = (low / CELL).floor() - 1.0;
        let cell = |position: Vec3A| (position / CELL - corner).as_ivec3().as_u64vec3();
        let size = cell(high) + 2;
        self.strides = U64Vec3::new(1, size.x * size.z, size.x);
        self.entries.clear();
        self.entries.extend(
            (0..positions.len()).map(|index| cell(positions[index]).dot(self.strides) << INDEX_BITS | index as u64),
        );
        self.scratch.resize(positions.len(), 0);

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
        self.occupied.resize(positions.len() + 1, OccupiedCell::default());
        let mut count = 0;
        let mut last = u64::MAX;
        for (key, particle) in self.entries.iter().map(|entry| entry >> INDEX_BITS).zip(0..) {
            self.occupied[count] = OccupiedCell { key, first: particle };
            count += usize::from(key != last);
            last = key;
        }
        self.occupied.truncate(count);
        self.occupied.push(OccupiedCell {
            key: u64::MAX,
            first: positions.len() as u32,
        });
    }

    /// The index before the sort of the particle that is now at `index`.
    #[inline]
    pub fn source(&self, index: usize) -> usize {
        self.entries[index] as usize & ((1 << INDEX_BITS) - 1)
    }

    /// The key at which each of the nine rows of three cells round a cell begins.
    #[inline]
    pub fn neighbour_row_keys(&self, key: u64) -> [u64; 9] {
        let first = key - self.strides.element_sum();
        std::array::from_fn(|row| first + row as u64 / 3 * self.strides.y + row as u64 % 3 * self.strides.z)
    }
}

#[inline]
pub fn bounds(positions: impl Iterator<Item = Vec3A>) -> (Vec3A, Vec3A) {
    positions.fold((Vec3A::MAX, Vec3A::MIN), |(low, high), position| {
        (low.min(position), high.max(position))
    })
}
