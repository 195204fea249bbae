//! The neighbour search that the particle solvers share: a spatial hash, counting-sorted into flat arrays.
//!
//! The hash and its primes are from Teschner et al. (2003), "Optimized Spatial Hashing for Collision Detection of
//! Deformable Objects", except that x is added unhashed.

use glam::{IVec2, IVec3, Vec3A, Vec3Swizzles};

#[derive(Clone, Default)]
pub struct Grid {
    inverse_cell: f32,
    /// Where each slot's points begin in `entries`, followed by the total.
    starts: Vec<u32>,
    /// The points in the order of their slots.
    entries: Vec<Entry>,
}

#[derive(Clone, Copy, Default)]
struct Entry {
    point: Vec3A,
    index: u32,
    /// The y and z of the point's cell, since different rows of cells may hash to the same slots.
    row: IVec2,
}

impl Grid {
    /// Sorts `points`, each with its index, into cells as wide as the search `radius`.
    pub fn fill(&mut self, points: impl Iterator<Item = (Vec3A, u32)> + Clone, radius: f32) {
        let count = points.clone().count();
        self.inverse_cell = radius.recip();
        self.starts.clear();
        self.starts.resize((2 * count).next_power_of_two().max(64) + 1, 0);
        for (point, _) in points.clone() {
            let slot = self.slot(self.cell(point));
            self.starts[slot] += 1;
        }
        let mut total = 0;
        for start in &mut self.starts {
            total += *start;
            *start = total;
        }
        self.entries.resize(count, Default::default());
        for (point, index) in points {
            let cell = self.cell(point);
            let slot = self.slot(self.cell(point));
            self.starts[slot] -= 1;
            self.entries[self.starts[slot] as usize] = Entry {
                point,
                index,
                row: cell.yz(),
            };
        }
    }

    #[inline]
    fn cell(&self, point: Vec3A) -> IVec3 {
        (point * self.inverse_cell).floor().as_ivec3()
    }

    /// Cells that are adjacent along x get adjacent slots, so a row of three is read in one run.
    fn slot(&self, cell: IVec3) -> usize {
        let row = cell.y.wrapping_mul(73_856_093) ^ cell.z.wrapping_mul(19_349_663);
        row.wrapping_add(cell.x) as usize & (self.starts.len() - 2)
    }

    /// Visits each point within the search radius of `centre` once, with its index and its squared distance.
    #[inline]
    pub fn for_each_near(&self, centre: Vec3A, mut visit: impl FnMut(u32, f32)) {
        let cell = self.cell(centre);
        let radius_squared = self.inverse_cell.powi(-2);
        // Nine rows of three cells.
        for row in 0..9 {
            let start = cell.wrapping_add(IVec3::new(-1, row % 3 - 1, row / 3 - 1));
            let first = self.slot(start);
            let slots = self.starts.len() - 1;
            let mut scan = |from: usize, to: usize| {
                for entry in &self.entries[self.starts[from] as usize..self.starts[to] as usize] {
                    if entry.row == start.yz() && entry.point.distance_squared(centre) <= radius_squared {
                        visit(entry.index, entry.point.distance_squared(centre));
                    }
                }
            };
            scan(first, slots.min(first + 3));
            if first + 3 > slots {
                scan(0, first + 3 - slots);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    #[test]
    fn it_finds_what_trying_every_point_finds() {
        let mut random = Random::new(12);
        let mut grid = Grid::default();
        for count in [0, 1, 7, 40, 900] {
            let points: Vec<Vec3A> = (0..count)
                .map(|_| Vec3A::from([(); 3].map(|()| random.between(-1.0, 1.0) as f32)))
                .collect();
            grid.fill(points.iter().copied().zip(0..), 0.3);
            for &centre in &points {
                let mut found = Vec::new();
                grid.for_each_near(centre, |index, _| found.push(index));
                found.sort_unstable();
                assert_eq!(
                    found,
                    (0..count)
                        .filter(|&index| points[index as usize].distance(centre) <= 0.3)
                        .collect::<Vec<u32>>()
                );
            }
        }
    }
}
