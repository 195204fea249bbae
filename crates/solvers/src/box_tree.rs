//! A bounding volume hierarchy of axis-aligned boxes, stored as a complete binary tree that is refitted in place.

use glam::Vec3A;

/// An axis-aligned bounding box.
#[derive(Clone, Copy, Debug)]
pub struct Aabb {
    pub low: Vec3A,
    pub high: Vec3A,
}

impl Aabb {
    pub const EMPTY: Self = Self {
        low: Vec3A::MAX,
        high: Vec3A::MIN,
    };

    #[inline]
    pub fn of(points: impl IntoIterator<Item = Vec3A>) -> Self {
        let include = |bounds: Self, point: Vec3A| bounds.union(Self::around(point, 0.0));
        points.into_iter().fold(Self::EMPTY, include)
    }

    #[inline]
    pub fn around(centre: Vec3A, radius: f32) -> Self {
        Self {
            low: centre - radius,
            high: centre + radius,
        }
    }

    #[inline]
    pub fn union(self, other: Self) -> Self {
        Self {
            low: self.low.min(other.low),
            high: self.high.max(other.high),
        }
    }

    #[inline]
    pub fn grown(self, margin: f32) -> Self {
        Self {
            low: self.low - margin,
            high: self.high + margin,
        }
    }

    #[inline]
    pub fn overlaps(&self, other: &Self) -> bool {
        (self.low.cmple(other.high) & other.low.cmple(self.high)).all()
    }

    #[inline]
    pub fn centre(&self) -> Vec3A {
        self.low.midpoint(self.high)
    }

    /// The radius of the sphere through its corners.
    #[inline]
    pub fn radius(&self) -> f32 {
        self.low.distance(self.high) / 2.0
    }
}

/// Orders `items` as the leaves of a k-d tree, so that each run of `width` lies close together, as does each aligned
/// power of two of such runs.
pub fn sort_spatially<T>(items: &mut [T], width: usize, centre: &impl Fn(&T) -> Vec3A) {
    if items.len() <= width {
        return;
    }
    let bounds = Aabb::of(items.iter().map(centre));
    // The axis leans a little, so that a row of a regular grid is cut in one place.
    let axis = Vec3A::AXES[(bounds.high - bounds.low).max_position()] + Vec3A::new(1.0e-4, 1.7e-4, 2.9e-4);
    let middle = items.len().div_ceil(width).next_power_of_two() / 2 * width;
    items.select_nth_unstable_by(middle, |a, b| centre(a).dot(axis).total_cmp(&centre(b).dot(axis)));
    let (first, second) = items.split_at_mut(middle);
    sort_spatially(first, width, centre);
    sort_spatially(second, width, centre);
}

/// Node 1 is the root, and node n has the children 2n and 2n + 1. The leaves are the second half.
#[derive(Clone, Default)]
pub struct BoxTree {
    pub nodes: Vec<Aabb>,
}

impl BoxTree {
    pub const ROOT: usize = 1;

    /// Makes room for `count` leaves, which the caller fills before it calls `refit`.
    pub fn reset(&mut self, count: usize) -> &mut [Aabb] {
        let first_leaf = count.next_power_of_two();
        self.nodes.resize(2 * first_leaf, Aabb::EMPTY);
        self.nodes[first_leaf + count..].fill(Aabb::EMPTY);
        &mut self.nodes[first_leaf..first_leaf + count]
    }

    pub fn refit(&mut self) {
        for node in (Self::ROOT..self.first_leaf()).rev() {
            self.nodes[node] = self.nodes[2 * node].union(self.nodes[2 * node + 1]);
        }
    }

    #[inline]
    pub fn first_leaf(&self) -> usize {
        self.nodes.len() / 2
    }

    #[inline]
    pub fn leaf(&self, leaf: usize) -> Aabb {
        self.nodes[self.first_leaf() + leaf]
    }

    /// Visits, in order, each leaf for which it and all its ancestors pass `is_wanted`.
    pub fn for_each_leaf(&self, is_wanted: impl Fn(&Aabb) -> bool, mut visit: impl FnMut(usize)) {
        let mut node = Self::ROOT;
        loop {
            let bounds = &self.nodes[node];
            if bounds.low.x <= bounds.high.x && is_wanted(bounds) {
                if node < self.first_leaf() {
                    node *= 2;
                    continue;
                }
                visit(node - self.first_leaf());
            }
            // Climbs out of every subtree that is finished, and steps to the next sibling.
            node >>= node.trailing_ones();
            if node == 0 {
                return;
            }
            node += 1;
        }
    }

    /// Visits each leaf of this tree with each leaf of `other` that it overlaps, below the given node of each.
    pub fn for_each_overlap(&self, other: &Self, [own, theirs]: [usize; 2], visit: &mut impl FnMut([usize; 2])) {
        if !self.nodes[own].overlaps(&other.nodes[theirs]) {
            return;
        }
        let can_split = own < self.first_leaf();
        let can_split_theirs = theirs < other.first_leaf();
        if can_split && (!can_split_theirs || self.nodes[own].radius() > other.nodes[theirs].radius()) {
            self.for_each_overlap(other, [2 * own, theirs], visit);
            self.for_each_overlap(other, [2 * own + 1, theirs], visit);
        } else if can_split_theirs {
            self.for_each_overlap(other, [own, 2 * theirs], visit);
            self.for_each_overlap(other, [own, 2 * theirs + 1], visit);
        } else {
            visit([own - self.first_leaf(), theirs - other.first_leaf()]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    #[test]
    fn it_finds_what_trying_every_box_finds() {
        let mut random = Random::new(21);
        let mut tree = BoxTree::default();
        for count in [0, 1, 2, 5, 64, 301] {
            let mut boxes: Vec<Aabb> = (0..count)
                .map(|_| Aabb::around([(); 3].map(|()| random.between(-1.0, 1.0) as f32).into(), 0.15))
                .collect();
            sort_spatially(&mut boxes, 1, &Aabb::centre);
            tree.reset(count).copy_from_slice(&boxes);
            tree.refit();
            let all = (0..count).flat_map(|a| (0..count).map(move |b| [a, b]));
            let wanted: Vec<[usize; 2]> = all.filter(|&[a, b]| boxes[a].overlaps(&boxes[b])).collect();

            let mut found = Vec::new();
            for (a, bounds) in boxes.iter().enumerate() {
                tree.for_each_leaf(|node| node.overlaps(bounds), |b| found.push([a, b]));
            }
            assert_eq!(found, wanted);
            found.clear();
            tree.for_each_overlap(&tree, [BoxTree::ROOT; 2], &mut |pair| found.push(pair));
            found.sort_unstable();
            assert_eq!(found, wanted);
        }
    }
}
