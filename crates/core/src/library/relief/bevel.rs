//! Finds room for a bevel inside an outline.
//!
//! Each vertex moves inward along its miter, so each edge sweeps a convex quad. Quads are narrowed until no two
//! overlap. The inset outline therefore never crosses itself, and has a vertex for each of the outline's.

use bevy::math::DVec2;

use super::outline::cyclic_pairs;

/// Miters are this many bevels deep. The excess keeps vertices apart whose miters end at one point.
const OVERSHOOT: f64 = 1.25;
/// The share of its miters that a quad claims at first. It exceeds the bevel, so that a flat strip stays between two.
const FULL_EXTENT: f64 = 0.95;
/// The longest miter, in offsets. That of a 39° corner is this long.
const MITER_LIMIT: f64 = 3.0;
/// The cosine of the largest turn that a run of short edges may make and still count as one corner.
const MIN_CORNER_COSINE: f64 = -0.7;
const BISECTIONS: usize = 12;

/// Where the bevel meets the flat face, for one vertex of the outline.
#[derive(Clone, Copy, Default)]
pub struct Inset {
    pub offset: DVec2,
    /// The bevel's radius here.
    pub radius: f64,
}

/// The area that an edge sweeps.
struct Quad {
    ends: [DVec2; 2],
    miters: [DVec2; 2],
    /// The share of the miters that there is room for.
    extent: f64,
    /// The index of the next quad along the contour.
    next: usize,
}

impl Quad {
    fn new(ends: [DVec2; 2], miters: [DVec2; 2], next: usize) -> Self {
        let edge = ends[1] - ends[0];
        let convergence = miters[0].perp_dot(miters[1]);
        let mut extent = FULL_EXTENT;
        if convergence > 0.0 {
            let crossing = edge.perp_dot(miters[0]).min(edge.perp_dot(miters[1])) / convergence;
            extent *= crossing.clamp(0.0, 1.0);
        }
        Self {
            ends,
            miters,
            extent,
            next,
        }
    }

    fn corners(&self, max_extent: f64) -> [DVec2; 4] {
        let extent = self.extent.min(max_extent);
        let [from, to] = self.ends;
        [from, to, to + self.miters[1] * extent, from + self.miters[0] * extent]
    }

    /// The separating axis test.
    fn overlaps(&self, other: &Self, max_extent: f64) -> bool {
        let separates = |a: &[DVec2], b: &[DVec2]| {
            cyclic_pairs(a).any(|(from, to)| b.iter().all(|&point| (to - from).perp_dot(point - from) < 0.0))
        };
        let a = self.corners(max_extent);
        let b = other.corners(max_extent);
        !separates(&a, &b) && !separates(&b, &a)
    }
}

/// The inset of each vertex of the concatenated contours, for a bevel of at most `radius`.
pub fn insets(contours: &[Vec<DVec2>], radius: f64) -> Vec<Inset> {
    let mut quads = Vec::new();
    for contour in contours {
        let first = quads.len();
        let miters = miters(contour, radius * OVERSHOOT);
        for from in 0..contour.len() {
            let to = (from + 1) % contour.len();
            quads.push(Quad::new(
                [contour[from], contour[to]],
                [miters[from], miters[to]],
                first + to,
            ));
        }
    }
    separate(&mut quads);

    let mut insets = vec![Inset::default(); quads.len()];
    for quad in &quads {
        let share = quad.extent.min(quads[quad.next].extent) / FULL_EXTENT;
        insets[quad.next] = Inset {
            offset: quad.miters[1] * share / OVERSHOOT,
            radius: radius * share,
        };
    }
    insets
}

/// The way from each vertex to the contour's inward offset by `distance`.
///
/// An edge that the offset would reverse is dropped, as at an edge event of a straight skeleton, and both of its ends
/// head for the corner that its neighbours make. Otherwise a short edge would narrow the bevel of those neighbours.
fn miters(contour: &[DVec2], distance: f64) -> Vec<DVec2> {
    let count = contour.len();
    let tangents: Vec<DVec2> = cyclic_pairs(contour)
        .map(|(from, to)| (to - from).normalize())
        .collect();
    let following = |edge: usize| (edge + 1) % count;
    let corner = |before: usize, after: usize| {
        let [a, b] = [tangents[before], tangents[after]];
        let miter = (a + b).perp() / (1.0 + a.dot(b)).max(f64::EPSILON);
        let mut apex = contour[after];
        if following(before) != after {
            apex += b * a.perp_dot(contour[before] - apex) / a.perp_dot(b);
        }
        apex + miter.clamp_length_max(MITER_LIMIT) * distance
    };
    let between = |before, after| {
        std::iter::successors(Some(following(before)), move |&edge| Some(following(edge)))
            .take_while(move |&edge| edge != after)
    };
    let collapses = |before: usize, edge: usize, after: usize| {
        let is_reversed = (corner(edge, after) - corner(before, edge)).dot(tangents[edge]) < 0.0;
        let is_corner = tangents[before].perp_dot(tangents[after]) > 0.0
            && tangents[before].dot(tangents[after]) > MIN_CORNER_COSINE;
        is_reversed && is_corner && {
            let target = corner(before, after);
            let clears = |edge: usize| tangents[edge].perp_dot(target - contour[edge]) > distance / 2.0;
            between(before, after).chain([before, after]).all(clears)
        }
    };

    let mut edges: Vec<usize> = (0..count).collect();
    loop {
        let mut kept = Vec::new();
        for (index, &edge) in edges.iter().enumerate() {
            let before = kept.last().copied().unwrap_or(edges[edges.len() - 1]);
            let after = edges.get(index + 1).or(kept.first()).copied().unwrap_or(edge);
            if !collapses(before, edge, after) {
                kept.push(edge);
            }
        }
        if kept.len() == edges.len() {
            break;
        }
        edges = kept;
    }

    let mut miters = vec![DVec2::ZERO; count];
    for (before, after) in cyclic_pairs(&edges) {
        let target = corner(before, after);
        for vertex in between(before, after).chain([after]) {
            miters[vertex] = target - contour[vertex];
        }
    }
    miters
}

/// Narrows each pair of quads that overlap. Pairs are found by sweep and prune along x.
fn separate(quads: &mut [Quad]) {
    let mut boxes = Vec::new();
    for (index, quad) in quads.iter().enumerate() {
        let corners = quad.corners(FULL_EXTENT);
        let min = corners.into_iter().fold(DVec2::MAX, DVec2::min);
        let max = corners.into_iter().fold(DVec2::MIN, DVec2::max);
        boxes.push((min, max, index));
    }
    boxes.sort_by(|a, b| a.0.x.total_cmp(&b.0.x));

    for (rank, &(min, max, a)) in boxes.iter().enumerate() {
        for &(other_min, other_max, b) in boxes[rank + 1..].iter().take_while(|other| other.0.x <= max.x) {
            let is_apart = other_min.y > max.y || other_max.y < min.y;
            let is_neighbor = quads[a].next == b || quads[b].next == a;
            if is_apart || is_neighbor || !quads[a].overlaps(&quads[b], FULL_EXTENT) {
                continue;
            }
            let mut extent = 0.0;
            let mut step = quads[a].extent.max(quads[b].extent);
            for _ in 0..BISECTIONS {
                step /= 2.0;
                if !quads[a].overlaps(&quads[b], extent + step) {
                    extent += step;
                }
            }
            quads[a].extent = quads[a].extent.min(extent);
            quads[b].extent = quads[b].extent.min(extent);
        }
    }
}
