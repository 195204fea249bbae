//! Constraints in flat arrays, sorted into batches in which no two share a point.

/// One kind of constraint on `N` points each.
#[derive(Clone)]
pub struct Batches<const N: usize, T> {
    pub points: Vec<[u32; N]>,
    pub data: Vec<T>,
}

impl<const N: usize, T> Default for Batches<N, T> {
    fn default() -> Self {
        Self { points: Vec::new(), data: Vec::new() }
    }
}

impl<const N: usize, T> Batches<N, T> {
    /// Colours greedily. Within a colour the processor can overlap one constraint with the next.
    pub fn new(constraints: Vec<([u32; N], T)>, point_count: usize) -> Self {
        let mut taken = vec![0u128; point_count];
        let colour = |constraint: ([u32; N], T)| {
            let colour =
                constraint.0.iter().fold(0, |all, &point| all | taken[point as usize]).trailing_ones().min(127);
            constraint.0.iter().for_each(|&point| taken[point as usize] |= 1 << colour);
            (colour, constraint)
        };
        let mut coloured: Vec<(u32, ([u32; N], T))> = constraints.into_iter().map(colour).collect();
        coloured.sort_by_key(|(colour, _)| *colour);
        let (points, data) = coloured.into_iter().map(|(_, constraint)| constraint).unzip();
        Self { points, data }
    }

    pub fn iter(&self) -> impl Iterator<Item = ([usize; N], &T)> {
        self.points.iter().map(|points| points.map(|point| point as usize)).zip(&self.data)
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = ([usize; N], &mut T)> {
        self.points.iter().map(|points| points.map(|point| point as usize)).zip(&mut self.data)
    }
}
