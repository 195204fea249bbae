//! The neighbour grid that the particle solvers share: points sorted by cell into a hash table of flat arrays.

use glam::{IVec3, Vec3A};

#[derive(Clone, Default)]
pub struct Grid {
    inverse_cell: f32,
    /// Where each slot's points begin in `entries`, and one more.
    starts: Vec<u32>,
    /// The points in the order of their slots, each with its number.
    entries: Vec<(Vec3A, u32)>,
}

impl Grid {
    /// Sorts `points` into cells that are `reach` wide.
    pub fn fill(&mut self, points: impl Iterator<Item = (Vec3A, u32)> + Clone, reach: f32) {
        let count = points.clone().count();
        self.inverse_cell = reach.recip();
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
        self.entries.resize(count, (Vec3A::ZERO, 0));
        for entry in points {
            let slot = self.slot(self.cell(entry.0));
            self.starts[slot] -= 1;
            self.entries[self.starts[slot] as usize] = entry;
        }
    }

    fn cell(&self, point: Vec3A) -> IVec3 {
        (point * self.inverse_cell).floor().as_ivec3()
    }

    /// Cells that follow each other along x get slots that do, so a row of three is read in one run.
    fn slot(&self, cell: IVec3) -> usize {
        let row = cell.y.wrapping_mul(73_856_093) ^ cell.z.wrapping_mul(19_349_663);
        row.wrapping_add(cell.x) as usize & (self.starts.len() - 2)
    }

    /// Visits each point within reach of `centre` once, with its number and its squared distance.
    #[inline]
    pub fn for_each_near(&self, centre: Vec3A, mut visit: impl FnMut(u32, f32)) {
        let (cell, reach_squared) = (self.cell(centre), self.inverse_cell.powi(-2));
        for row in 0..9 {
            let start = cell.wrapping_add(IVec3::new(-1, row % 3 - 1, row / 3 - 1));
            let (first, slots) = (self.slot(start), self.starts.len() - 1);
            for run in [first..slots.min(first + 3), 0..(first + 3).saturating_sub(slots)] {
                for &(point, number) in &self.entries[self.starts[run.start] as usize..self.starts[run.end] as usize] {
                    let distance_squared = point.distance_squared(centre);
                    // Another of the nine rows may share these slots.
                    if distance_squared <= reach_squared && self.cell(point).with_x(start.x) == start {
                        visit(number, distance_squared);
                    }
                }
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
        let (mut random, mut grid) = (Random::new(12), Grid::default());
        for count in [0, 1, 7, 40, 900] {
            let points: Vec<Vec3A> =
                (0..count).map(|_| Vec3A::from([(); 3].map(|()| random.between(-1.0, 1.0) as f32))).collect();
            grid.fill(points.iter().copied().zip(0..), 0.3);
            for &centre in &points {
                let mut found = Vec::new();
                grid.for_each_near(centre, |number, _| found.push(number));
                found.sort_unstable();
                assert_eq!(
                    found,
                    (0..count).filter(|&number| points[number as usize].distance(centre) <= 0.3).collect::<Vec<u32>>()
                );
            }
        }
    }
}
