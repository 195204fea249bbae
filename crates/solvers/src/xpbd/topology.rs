//! A triangle mesh's edges, and the rectangles that pairs of its triangles make.

use glam::Vec3A;

use super::cloth::Thread;

/// The error that still counts as straight or square, in radians.
pub const ANGLE_TOLERANCE: f32 = 2e-3;

#[derive(Clone, Copy)]
pub struct HalfEdge {
    /// The edge's two ends, and then the third corner of its triangle.
    pub corners: [u32; 3],
    pub triangle: usize,
}

impl HalfEdge {
    fn key(&self) -> u64 {
        let [a, b, _] = self.corners;
        u64::from(a.min(b)) << 32 | u64::from(a.max(b))
    }
}

pub struct Topology<'a> {
    pub threads: &'a [Thread],
    /// Sorted, so that those of one edge lie together.
    half_edges: Vec<HalfEdge>,
    /// For each triangle that is half of a rectangle, that rectangle's other corner.
    pub fourth_corners: Vec<Option<u32>>,
}

impl<'a> Topology<'a> {
    pub fn new(threads: &'a [Thread], triangles: &[[u32; 3]]) -> Self {
        let mut half_edges = Vec::with_capacity(3 * triangles.len());
        for (triangle, &[a, b, c]) in triangles.iter().enumerate() {
            half_edges.extend([[a, b, c], [b, c, a], [c, a, b]].map(|corners| HalfEdge { corners, triangle }));
        }
        half_edges.sort_unstable_by_key(HalfEdge::key);
        let mut topology = Self {
            threads,
            half_edges,
            fourth_corners: Vec::new(),
        };
        let mut fourth_corners = vec![None; triangles.len()];
        for edge in topology.edges().filter(|edge| topology.halves_rectangle(edge)) {
            fourth_corners[edge[0].triangle] = Some(edge[1].corners[2]);
            fourth_corners[edge[1].triangle] = Some(edge[0].corners[2]);
        }
        topology.fourth_corners = fourth_corners;
        topology
    }

    /// Each edge, as its half-edges.
    pub fn edges(&self) -> impl Iterator<Item = &[HalfEdge]> {
        self.half_edges.chunk_by(|a, b| a.key() == b.key())
    }

    pub fn rest(&self, point: u32) -> Vec3A {
        self.threads[point as usize].rest
    }

    pub fn area(&self, triangle: [u32; 3]) -> f32 {
        let [a, b, c] = triangle.map(|point| self.rest(point));
        (b - a).cross(c - a).length() / 2.0
    }

    /// The cotangent of the angle at the last corner.
    pub fn cotangent(&self, triangle: [u32; 3]) -> f32 {
        let [a, b, c] = triangle.map(|point| self.rest(point));
        ((a - c).dot(b - c) / (a - c).cross(b - c).length().max(1e-20)).clamp(-20.0, 20.0)
    }

    /// Whether the edge is the longest side of each of its triangles, and faces an angle whose cotangent is within
    /// `tolerance` of zero.
    pub fn is_hypotenuse(&self, edge: &[HalfEdge], tolerance: f32) -> bool {
        edge.iter().all(|half| {
            let [a, b, c] = half.corners.map(|point| self.rest(point));
            let is_longest = a.distance_squared(b) > a.distance_squared(c).max(b.distance_squared(c));
            is_longest && self.cotangent(half.corners).abs() < tolerance
        })
    }

    /// Whether the edge is the diagonal of a flat rectangle.
    pub fn halves_rectangle(&self, edge: &[HalfEdge]) -> bool {
        let [first, second] = edge else {
            return false;
        };
        let [a, b, c] = first.corners.map(|point| self.rest(point));
        let d = self.rest(second.corners[2]);
        let is_parallelogram = (a - c).distance(d - b) < ANGLE_TOLERANCE * a.distance(b);
        is_parallelogram && self.is_hypotenuse(edge, ANGLE_TOLERANCE)
    }

    /// For a side of a rectangle, the corner across that rectangle from the side's end `end`.
    pub fn corner_across(&self, side: &HalfEdge, end: u32) -> Option<u32> {
        let corners = [side.corners[2], self.fourth_corners[side.triangle]?];
        let [first, second] = corners.map(|corner| self.rest(corner).distance_squared(self.rest(end)));
        Some(corners[usize::from(second < first)])
    }
}
