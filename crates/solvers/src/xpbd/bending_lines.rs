//! Bending of a stiff grid, such as card, solved exactly along each row and column.
//!
//! Neighbouring bending constraints push hard against each other, so projecting them one by one needs a substep that
//! shrinks with the square of the spacing. Along a line, each shares points with only two before it and two after. Their
//! system is pentadiagonal, and an LDLᵀ factorisation solves it in linear time at any stiffness. Taking the directions in
//! turn is the splitting of Peaceman and Rachford (1955), "The Numerical Solution of Parabolic and Elliptic Differential
//! Equations".

use std::{collections::BTreeMap, ops::Range};

use glam::{DVec3, Vec3A};

use super::bending::{BendingConstraint, Stencil};

/// One constraint, and its row of the factorisation. Doubles are needed, since a line's condition number grows with the
/// fourth power of its length.
#[derive(Clone)]
struct Row {
    points: [u32; 4],
    weights: [f32; 4],
    weight: f32,
    /// The entries of L under the row before, and under the one before that.
    lower: [f64; 2],
    inverse_pivot: f64,
}

#[derive(Clone, Default)]
pub struct BendingLines {
    rows: Vec<Row>,
    lines: Vec<Range<usize>>,
    /// The stiffness · dt² that the factorisation is for, unless the masses have changed since.
    factored_for: Option<f32>,
    /// The result of one line's forward substitution.
    scratch: Vec<DVec3>,
}

/// Whether the constraints are those of a flat grid, but for a few such as those along a tear.
pub fn is_flat_grid(constraints: &[([u32; 4], BendingConstraint)]) -> bool {
    let hinges = constraints
        .iter()
        .filter(|(_, constraint)| constraint.stencil == Stencil::Hinge);
    4 * hinges.clone().count() < constraints.len() && hinges.clone().all(|(_, hinge)| hinge.curvature == 0.0)
}

/// The two edges that a constraint shares with its neighbours along a line.
fn shared_edges([a, b, c, d]: [u32; 4], stencil: Stencil) -> Option<[[u32; 2]; 2]> {
    match stencil {
        Stencil::Hinge => None,
        // Rectangles are joined along the rows in which their points are numbered.
        Stencil::Twist if a.abs_diff(c) < a.abs_diff(d) => Some([[a, d], [b, c]]),
        Stencil::Twist | Stencil::Line => Some([[a, c], [b, d]]),
    }
}

/// For each constraint, its neighbours along its line.
fn find_neighbours(constraints: &[([u32; 4], BendingConstraint)]) -> Vec<[Option<usize>; 2]> {
    let mut neighbours = vec![[None; 2]; constraints.len()];
    let mut open_ends = BTreeMap::<_, (usize, usize)>::new();
    for (index, &(points, BendingConstraint { stencil, .. })) in constraints.iter().enumerate() {
        for (side, [a, b]) in shared_edges(points, stencil).into_iter().flatten().enumerate() {
            let key = (stencil, a.min(b), a.max(b));
            if let Some((other, other_side)) = open_ends.remove(&key) {
                neighbours[index][side] = Some(other);
                neighbours[other][other_side] = Some(index);
            } else {
                open_ends.insert(key, (index, side));
            }
        }
    }
    neighbours
}

impl Row {
    /// The entry of the system's matrix for this row and another, without the compliance.
    fn coupling(&self, other: &Self, inverse_masses: &[f32]) -> f64 {
        let mut sum = 0.0;
        for (point, weight) in self.gradient() {
            for (_, other_weight) in other.gradient().into_iter().filter(|entry| entry.0 == point) {
                sum += weight * other_weight * f64::from(inverse_masses[point]);
            }
        }
        sum
    }

    /// Each point with its weight. The second weight is made from the others, so that they sum to zero in doubles too.
    #[inline]
    fn gradient(&self) -> [(usize, f64); 4] {
        let [a, b, c, d] = self.points.map(|point| point as usize);
        let [at_a, _, at_c, at_d] = self.weights.map(f64::from);
        [(a, at_a), (b, -at_a - at_c - at_d), (c, at_c), (d, at_d)]
    }
}

impl BendingLines {
    pub fn new(constraints: &[([u32; 4], BendingConstraint)]) -> Self {
        let neighbours = find_neighbours(constraints);
        let mut is_placed = vec![false; constraints.len()];
        let mut lines = Self::default();
        // Lines are followed from their ends. What remains after that is in closed loops.
        let ends = (0..constraints.len()).filter(|&index| neighbours[index].contains(&None));
        for first in ends.chain(0..constraints.len()) {
            let start = lines.rows.len();
            let mut next = Some(first).filter(|&index| !is_placed[index]);
            while let Some(index) = next {
                let (points, constraint) = constraints[index];
                let closes_loop =
                    lines.rows.len() > start + 2 && points.iter().any(|point| lines.rows[start].points.contains(point));
                if closes_loop {
                    break;
                }
                is_placed[index] = true;
                lines.rows.push(Row {
                    points,
                    weights: constraint.weights,
                    weight: constraint.weight,
                    lower: [0.0; 2],
                    inverse_pivot: 0.0,
                });
                next = neighbours[index].into_iter().flatten().find(|&other| !is_placed[other]);
            }
            if lines.rows.len() > start {
                lines.lines.push(start..lines.rows.len());
            }
        }
        lines
    }

    /// Makes the next solve factorise again, for masses that have changed.
    pub fn invalidate(&mut self) {
        self.factored_for = None;
    }

    fn factorise(&mut self, inverse_masses: &[f32], bend: f32) {
        for line in &self.lines {
            let rows = &mut self.rows[line.clone()];
            for index in 0..rows.len() {
                let row = &rows[index];
                let mut pivot = row.coupling(row, inverse_masses) + f64::from(bend * row.weight).recip();
                let mut lower = [0.0; 2];
                let mut far_coupling = 0.0;
                if let Some(far) = index.checked_sub(2).map(|index| &rows[index]) {
                    far_coupling = row.coupling(far, inverse_masses);
                    lower[1] = far_coupling * far.inverse_pivot;
                    pivot -= lower[1] * far_coupling;
                }
                if let Some(near) = index.checked_sub(1).map(|index| &rows[index]) {
                    let near_coupling = row.coupling(near, inverse_masses) - far_coupling * near.lower[0];
                    lower[0] = near_coupling * near.inverse_pivot;
                    pivot -= lower[0] * near_coupling;
                }
                rows[index].lower = lower;
                rows[index].inverse_pivot = if pivot > 0.0 { pivot.recip() } else { 0.0 };
            }
        }
        self.factored_for = Some(bend);
    }

    /// Projects each line's constraints together. `bend` is the stiffness times dt².
    pub fn solve(&mut self, positions: &mut [Vec3A], inverse_masses: &[f32], bend: f32) {
        if self.factored_for != Some(bend) {
            self.factorise(inverse_masses, bend);
        }
        for line in &self.lines {
            let rows = &self.rows[line.clone()];
            self.scratch.clear();
            let mut near = DVec3::ZERO;
            let mut far = DVec3::ZERO;
            for row in rows {
                let terms = row
                    .gradient()
                    .map(|(point, weight)| positions[point].as_dvec3() * weight);
                let reduced = terms.iter().sum::<DVec3>() - far * row.lower[1] - near * row.lower[0];
                far = near;
                near = reduced;
                self.scratch.push(reduced * row.inverse_pivot);
            }
            // What the rows that are solved take from the next row up, and from the one after it.
            let mut near = DVec3::ZERO;
            let mut far = DVec3::ZERO;
            for (row, &reduced) in rows.iter().zip(&self.scratch).rev() {
                let multiplier = reduced - near;
                near = far + multiplier * row.lower[0];
                far = multiplier * row.lower[1];
                let multiplier = multiplier.as_vec3a();
                for (point, weight) in row.points.into_iter().zip(row.weights) {
                    positions[point as usize] -= multiplier * (weight * inverse_masses[point as usize]);
                }
            }
        }
    }
}
