//! All of a chain's distance constraints, solved together.
//!
//! Each pass linearises the constraints C, solves ∇C M⁻¹ ∇Cᵀ λ = C, and moves the points by −M⁻¹ ∇Cᵀ λ. This is the
//! fast projection of Goldenthal, Harmon, Fattal, Bercovier and Grinspun (2007), "Efficient Simulation of Inextensible
//! Cloth". A segment shares points only with its two neighbours, so the system is tridiagonal, and the Thomas algorithm
//! solves it in linear time.

use glam::Vec3;

use super::Chain;
use crate::obstacle::Obstacle;

/// The relative error in a segment's length at which the passes stop.
pub const TOLERANCE: f32 = 1e-3;
pub const MAX_PASSES: usize = 4;
/// The relative increase of the diagonal that keeps the system solvable for a chain taut between two held points.
pub const REGULARIZATION: f32 = 1e-5;

#[derive(Clone, Default)]
pub struct DistanceSolver {
    rows: Vec<Row>,
    /// The recent peak of the tension at the root, in newtons. It decays with time.
    pub tension: f32,
}

/// One segment's row of the tridiagonal system.
#[derive(Clone, Copy)]
struct Row {
    direction: Vec3,
    /// The coefficient of the next row's multiplier, after elimination.
    upper: f32,
    /// The right-hand side after elimination, which back substitution turns into the Lagrange multiplier.
    multiplier: f32,
}

impl Chain {
    pub(super) fn solve_distances(&mut self, obstacles: &mut [Obstacle], dt: f32) {
        let last = self.nodes.len() - 1;
        let [root, tip] = self.tied_ends();
        let mut root_multiplier = 0.0;
        for pass in 0..MAX_PASSES {
            let mut end_inverse_masses = [0.0; 2];
            for (inverse_mass, (hold, end, next)) in
                end_inverse_masses.iter_mut().zip([(root, 0, 1), (tip, last, last - 1)])
            {
                if let Some((index, point)) = hold {
                    self.positions[end] = obstacles[index].pose.to_world(point);
                    *inverse_mass = obstacles[index].inverse_mass_at(
                        self.positions[end],
                        (self.positions[next] - self.positions[end]).normalize_or_zero(),
                    );
                }
            }
            let max_error = self.eliminate(end_inverse_masses);
            if max_error < TOLERANCE && pass > 0 {
                break;
            }
            let rows = &mut self.distance_solver.rows;
            let mut next = Row {
                direction: Vec3::ZERO,
                upper: 0.0,
                multiplier: 0.0,
            };
            for (index, row) in rows.iter_mut().enumerate().rev() {
                row.multiplier -= row.upper * next.multiplier;
                self.positions[index + 1] += (next.direction * next.multiplier - row.direction * row.multiplier)
                    * self.nodes[index + 1].inverse_mass;
                next = *row;
            }
            for (hold, end, impulse) in [
                (root, 0, next.direction * next.multiplier),
                (tip, last, -rows[last - 1].direction * rows[last - 1].multiplier),
            ] {
                if let Some((index, point)) = hold {
                    obstacles[index].pull_at(self.positions[end], impulse, dt);
                    self.positions[end] = obstacles[index].pose.to_world(point);
                }
            }
            root_multiplier += next.multiplier;
        }
        self.distance_solver.tension =
            (self.distance_solver.tension * (1.0 - 2.0 * dt)).max(root_multiplier / (dt * dt));
        if self.holds.tip.is_none() && self.holds.hand.is_none() {
            self.follow_the_leader();
        }
    }

    /// The forward sweep of the Thomas algorithm. Returns the largest relative error in a segment's length.
    fn eliminate(&mut self, end_inverse_masses: [f32; 2]) -> f32 {
        let last = self.nodes.len() - 1;
        let inverse_mass = |index: usize| {
            let held_body = if index == 0 {
                end_inverse_masses[0]
            } else if index == last {
                end_inverse_masses[1]
            } else {
                0.0
            };
            self.nodes[index].inverse_mass + held_body
        };
        let rows = &mut self.distance_solver.rows;
        let mut max_error = 0f32;
        rows.clear();
        let mut pivot = 1.0;
        for index in 0..last {
            let (direction, length) = (self.positions[index + 1] - self.positions[index]).normalize_and_length();
            let rest_length = self.nodes[index + 1].arc_length - self.nodes[index].arc_length;
            let mut diagonal = (inverse_mass(index) + inverse_mass(index + 1)) * (1.0 + REGULARIZATION);
            let mut multiplier = length - rest_length;
            if let Some(previous_row) = rows.last_mut() {
                let off_diagonal = -inverse_mass(index) * previous_row.direction.dot(direction);
                previous_row.upper = off_diagonal / pivot;
                diagonal -= off_diagonal * previous_row.upper;
                multiplier -= off_diagonal * previous_row.multiplier;
            }
            pivot = if diagonal > 0.0 { diagonal } else { f32::INFINITY };
            rows.push(Row {
                direction,
                upper: 0.0,
                multiplier: multiplier / pivot,
            });
            max_error = max_error.max((length / rest_length - 1.0).abs());
        }
        max_error
    }

    /// Clamps each length in turn from the root outward, for the error that the passes leave after a violent jerk.
    ///
    /// This is the projection of Müller, Kim and Chentanez (2012), "Fast Simulation of Inextensible Hair and Fur",
    /// without that paper's velocity correction.
    fn follow_the_leader(&mut self) {
        for index in 1..self.nodes.len() {
            let rest_length = self.nodes[index].arc_length - self.nodes[index - 1].arc_length;
            let segment = self.positions[index] - self.positions[index - 1];
            let allowed = segment.clamp_length(
                rest_length * (1.0 - 3.0 * TOLERANCE),
                rest_length * (1.0 + 3.0 * TOLERANCE),
            );
            if allowed != segment && allowed.is_finite() {
                // Moving the previous position too keeps the correction out of the velocity.
                self.positions[index] += allowed - segment;
                self.previous[index] += allowed - segment;
            }
        }
    }
}
