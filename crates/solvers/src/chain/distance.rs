//! All of a chain's lengths at once. Each segment shares a point with two others, so the system is tridiagonal.

use glam::Vec3;

use super::{Chain, Hold, Surroundings};
use crate::obstacle::Obstacle;

/// A segment is the right length once it is this near, as a share of it.
pub const TOLERANCE: f32 = 1e-3;
pub const MAX_PASSES: usize = 4;
/// Keeps the system solvable where the chain is taut between two held points.
pub const REGULARIZATION: f32 = 1e-5;

#[derive(Clone, Default)]
pub struct DistanceSolver {
    rows: Vec<Row>,
    /// The largest pull of late, in newtons.
    pub tension: f32,
}

#[derive(Clone, Copy)]
struct Row {
    direction: Vec3,
    /// After elimination: the factor on the next row's unknown, and the right side, which ends as the unknown.
    upper: f32,
    multiplier: f32,
}

impl Chain {
    pub(super) fn solve_distances(&mut self, world: &Surroundings, obstacles: &mut [Obstacle], dt: f32) {
        let last = self.nodes.len() - 1;
        let tip = if let Some(Hold::Body(index, point)) = world.tip {
            Some((index, point))
        } else {
            None
        };
        let root = world
            .carrier
            .map(|(index, frame)| (index, frame.to_world(self.shape[0])));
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
                    obstacles[index].apply_position_impulse_at(self.positions[end], impulse, dt);
                    self.positions[end] = obstacles[index].pose.to_world(point);
                }
            }
            root_multiplier += next.multiplier;
        }
        self.distance_solver.tension =
            (self.distance_solver.tension * (1.0 - 2.0 * dt)).max(root_multiplier / (dt * dt));
        if world.tip.is_none() && world.hand.is_none() {
            self.follow_the_leader();
        }
    }

    /// The forward sweep of the Thomas algorithm. Returns the largest error in a length, as a share of it.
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

    /// What the passes leave after a violent jerk is taken up from the root outward.
    fn follow_the_leader(&mut self) {
        for index in 1..self.nodes.len() {
            let rest_length = self.nodes[index].arc_length - self.nodes[index - 1].arc_length;
            let segment = self.positions[index] - self.positions[index - 1];
            let allowed = segment.clamp_length(
                rest_length * (1.0 - 3.0 * TOLERANCE),
                rest_length * (1.0 + 3.0 * TOLERANCE),
            );
            if allowed != segment && allowed.is_finite() {
                // Moving the earlier position too keeps this from becoming speed.
                self.positions[index] += allowed - segment;
                self.previous[index] += allowed - segment;
            }
        }
    }
}
