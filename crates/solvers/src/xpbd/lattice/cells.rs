//! The grid that a lattice is cut from, and which of its cells are inside a surface.

use glam::{IVec3, Vec3A};

/// Where a ray passes through a triangle.
#[derive(Clone, Copy)]
struct Crossing {
    /// Along the ray, in cells.
    depth: f32,
    /// 1 or −1, by the side of the triangle that the ray meets.
    sign: i32,
}

pub struct Cells {
    pub low: Vec3A,
    pub size: Vec3A,
    pub counts: IVec3,
}

/// The cells of a grid that are inside a surface.
pub struct Interior {
    cells: Cells,
    votes: Vec<u8>,
}

impl Interior {
    /// The grid has `counts` cubes of side `size`, from the corner `low`.
    pub fn new(triangles: &[[Vec3A; 3]], low: Vec3A, size: f32, counts: IVec3) -> Self {
        let size = Vec3A::splat(size);
        let cells = Cells { low, size, counts };
        let votes = cells.votes(triangles);
        Self { cells, votes }
    }

    pub fn contains(&self, position: Vec3A) -> bool {
        let cell = ((position - self.cells.low) / self.cells.size).floor().as_ivec3();
        self.cells.index(cell).is_some_and(|index| self.votes[index] >= 2)
    }
}

impl Cells {
    pub fn index(&self, cell: IVec3) -> Option<usize> {
        (cell.cmpge(IVec3::ZERO) & cell.cmplt(self.counts))
            .all()
            .then(|| (cell.x + self.counts.x * (cell.y + self.counts.y * cell.z)) as usize)
    }

    pub fn coordinates(&self, index: usize) -> IVec3 {
        let IVec3 { x, y, .. } = self.counts;
        let index = index as i32;
        IVec3::new(index % x, index / x % y, index / (x * y))
    }

    /// The index of the cell nearest to a position, which is in cells from the lowest corner.
    pub fn containing(&self, position: Vec3A) -> usize {
        let cell = position.as_ivec3().clamp(IVec3::ZERO, self.counts - 1);
        self.index(cell).unwrap_or(0)
    }

    pub fn face_neighbours(&self, index: usize) -> impl Iterator<Item = usize> {
        let cell = self.coordinates(index);
        let around = IVec3::AXES.into_iter().flat_map(move |axis| [cell + axis, cell - axis]);
        around.filter_map(|other| self.index(other))
    }

    pub fn all(&self) -> impl Iterator<Item = IVec3> {
        (0..self.counts.element_product() as usize).map(|index| self.coordinates(index))
    }

    /// For each cell, the number of axes along which the winding number is non-zero on both sides of its centre.
    pub fn votes(&self, triangles: &[[Vec3A; 3]]) -> Vec<u8> {
        let mut votes = vec![0; self.counts.element_product() as usize];
        for axis in 0..3 {
            let u = (axis + 1) % 3;
            let v = (axis + 2) % 3;
            let mut crossings: Vec<Vec<Crossing>> = vec![Vec::new(); (self.counts[u] * self.counts[v]) as usize];
            for triangle in triangles {
                // In these units the rays run through whole numbers, a little off centre so that none meets an edge.
                let [a, b, c] =
                    triangle.map(|corner| (corner - self.low) / self.size - Vec3A::new(0.500_37, 0.499_11, 0.500_73));
                let low = a.min(b).min(c).ceil().as_ivec3().max(IVec3::ZERO);
                let high = a.max(b).max(c).floor().as_ivec3().min(self.counts - 1);
                for (i, j) in (low[u]..=high[u]).flat_map(|i| (low[v]..=high[v]).map(move |j| (i, j))) {
                    let area = |p: Vec3A, q: Vec3A| {
                        (p[u] - i as f32) * (q[v] - j as f32) - (p[v] - j as f32) * (q[u] - i as f32)
                    };
                    let weights = Vec3A::new(area(b, c), area(c, a), area(a, b));
                    if weights.min_element() > 0.0 || weights.max_element() < 0.0 {
                        let depth = weights.dot(Vec3A::new(a[axis], b[axis], c[axis])) / weights.element_sum();
                        let sign = weights.x.signum() as i32;
                        crossings[(i + self.counts[u] * j) as usize].push(Crossing { depth, sign });
                    }
                }
            }
            for (cell, vote) in self.all().zip(&mut votes) {
                let ray = &crossings[(cell[u] + self.counts[u] * cell[v]) as usize];
                let winding = |is_ahead: bool| {
                    ray.iter()
                        .filter(|crossing| (crossing.depth > cell[axis] as f32) == is_ahead)
                        .map(|crossing| crossing.sign)
                        .sum::<i32>()
                };
                *vote += u8::from(winding(true) != 0 && winding(false) != 0);
            }
        }
        votes
    }
}
