//! A sheet's bending constraints. Each is a weighted sum of positions, which is constant while the sheet does not bend.
//!
//! Two triangles make a hinge with the cotangent weights of Bergou, Wardetzky, Harmon, Zorin and Grinspun (2006), "A
//! Quadratic Bending Model for Inextensible Surfaces", here with stiffness B / A, and with a rest curvature along the
//! normal for a mesh that is not flat.
//!
//! On a flat grid of rectangles, hinges would measure curvature at every other point only, and the points between would
//! relax by up to half of it. So a grid takes the central differences of a plate's energy instead, B/2 · (w_xx² + w_yy²
//! + 2 w_xy²), from Timoshenko and Woinowsky-Krieger (1959), "Theory of Plates and Shells", with no Poisson's ratio.

use glam::Vec3A;

use super::topology::{ANGLE_TOLERANCE, HalfEdge, Topology};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stencil {
    /// The ends of an edge, and the far corners of its two triangles.
    Hinge,
    /// A point twice over, first with no weight, and its two neighbours along a line of a grid.
    Line,
    /// The ends of a rectangle's diagonal, and its other two corners.
    Twist,
}

#[derive(Clone, Copy)]
pub struct BendingConstraint {
    pub stencil: Stencil,
    /// The weighted sum of the four positions is the curvature vector, which lies along the normal.
    pub weights: [f32; 4],
    /// The normal component of the curvature vector at rest.
    pub curvature: f32,
    /// The constraint's stiffness, for a material stiffness of 1.
    pub weight: f32,
}

impl BendingConstraint {
    /// The curvature vector, less that at rest.
    pub fn value(&self, positions: [Vec3A; 4]) -> Vec3A {
        let sum: Vec3A = (1..4)
            .map(|corner| (positions[corner] - positions[0]) * self.weights[corner])
            .sum();
        if self.curvature == 0.0 {
            sum
        } else {
            sum - hinge_normal(positions) * self.curvature
        }
    }
}

/// The unit normal at the hinge between triangles (a, b, c) and (b, a, d).
pub fn hinge_normal([a, b, c, d]: [Vec3A; 4]) -> Vec3A {
    (b - a).cross(c - d).normalize_or_zero()
}

/// All of a mesh's constraints. No edge's triangles count as smaller than `min_area`.
pub fn constraints(topology: &Topology, min_area: f32) -> Vec<([u32; 4], BendingConstraint)> {
    let mut constraints = Vec::new();
    let mut lines = Vec::new();
    for edge in topology.edges() {
        let [first, second] = edge else {
            continue;
        };
        let [a, b, c] = first.corners;
        let points = [a, b, c, second.corners[2]];
        let area = (topology.area(first.corners) + topology.area(second.corners)).max(min_area);
        let factor = topology.threads[a as usize]
            .bend
            .midpoint(topology.threads[b as usize].bend);
        if topology.halves_rectangle(edge) {
            constraints.push((points, twist(2.0 * factor / area)));
        } else if let [Some(at_a), Some(at_b)] = [a, b].map(|end| line(topology, [first, second], end, area)) {
            lines.extend([at_a, at_b]);
        } else {
            constraints.push((points, hinge(topology, points, factor / area)));
        }
    }
    // The edges on both sides of a point each give half of the same constraint.
    lines.sort_by_key(|(points, _)| *points);
    for halves in lines.chunk_by(|a, b| a.0 == b.0) {
        let (points, constraint) = halves[0];
        let weight = halves.iter().map(|(_, half)| half.weight).sum();
        constraints.push((points, BendingConstraint { weight, ..constraint }));
    }
    constraints
}

fn twist(weight: f32) -> BendingConstraint {
    BendingConstraint {
        stencil: Stencil::Twist,
        weights: [1.0, 1.0, -1.0, -1.0],
        curvature: 0.0,
        weight,
    }
}

/// The angle in the line that crosses an edge at `end`, if that edge has a rectangle on each side and the line is
/// straight at rest. It gets half of the edge's stiffness.
fn line(topology: &Topology, edge: [&HalfEdge; 2], end: u32, area: f32) -> Option<([u32; 4], BendingConstraint)> {
    let left = topology.corner_across(edge[0], end)?;
    let right = topology.corner_across(edge[1], end)?;
    let points = [end, end, left.min(right), left.max(right)];
    let rest = points.map(|point| topology.rest(point));
    let [back, ahead] = [rest[2], rest[3]].map(|neighbour| neighbour.distance(rest[0]).recip());
    let [a, b, _] = edge[0].corners.map(|point| topology.rest(point));
    let constraint = BendingConstraint {
        stencil: Stencil::Line,
        weights: [0.0, -back - ahead, back, ahead],
        curvature: 0.0,
        weight: topology.threads[end as usize].bend * a.distance_squared(b) / area / 2.0,
    };
    (constraint.value(rest).length() < ANGLE_TOLERANCE).then_some((points, constraint))
}

fn hinge(topology: &Topology, points @ [a, b, c, d]: [u32; 4], weight: f32) -> BendingConstraint {
    let at_a = [c, d].map(|wing| topology.cotangent([b, wing, a]));
    let at_b = [c, d].map(|wing| topology.cotangent([a, wing, b]));
    let mut constraint = BendingConstraint {
        stencil: Stencil::Hinge,
        weights: [
            at_b[0] + at_b[1],
            at_a[0] + at_a[1],
            -at_a[0] - at_b[0],
            -at_a[1] - at_b[1],
        ],
        curvature: 0.0,
        weight,
    };
    let rest = points.map(|point| topology.rest(point));
    let curvature = constraint.value(rest).dot(hinge_normal(rest));
    if curvature.abs() >= 1e-3 * rest[0].distance(rest[1]) {
        constraint.curvature = curvature;
    }
    constraint
}
