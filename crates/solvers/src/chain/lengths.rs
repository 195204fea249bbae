//! All of a chain's lengths at once. Each segment shares a point with two others, so the system is tridiagonal.

use glam::Vec3;

use super::{Chain, Hold, Surroundings};
use crate::obstacle::Obstacle;

/// A segment is the right length once it is this near, as a share of it.
pub const TOLERANCE: f32 = 1e-3;
pub const MAX_PASSES: usize = 4;
/// Keeps the system solvable where the chain is taut between two held points.
pub const SLACK: f32 = 1e-5;

#[derive(Clone, Default)]
pub struct Lengths {
    rows: Vec<Row>,
    /// The largest pull of late, in newtons.
    pub tension: f32,
}

#[derive(Clone, Copy)]
struct Row {
    direction: Vec3,
    /// After elimination: the factor on the next row's unknown, and the right side, which ends as the unknown.
    upper: f32,
    pull: f32,
}

impl Chain {
    pub(super) fn keep_lengths(&mut self, world: &Surroundings, obstacles: &mut [Obstacle], step: f32) {
        let last = self.nodes.len() - 1;
        let tip = if let Some(Hold::Body(index, point)) = world.tip {
            Some((index, point))
        } else {
            None
        };
        let root = world
            .carrier
            .map(|(index, frame)| (index, frame.to_world(self.shape[0])));
        let mut pulled = 0.0;
        for pass in 0..MAX_PASSES {
            let mut end_gives = [0.0; 2];
            for (give, (hold, end, next)) in end_gives.iter_mut().zip([(root, 0, 1), (tip, last, last - 1)]) {
                if let Some((index, point)) = hold {
                    self.positions[end] = obstacles[index].pose.to_world(point);
                    *give = obstacles[index].give(
                        self.positions[end],
                        (self.positions[next] - self.positions[end]).normalize_or_zero(),
                    );
                }
            }
            if self.eliminate(end_gives) < TOLERANCE && pass > 0 {
                break;
            }
            let rows = &mut self.lengths.rows;
            let mut next = Row {
                direction: Vec3::ZERO,
                upper: 0.0,
                pull: 0.0,
            };
            for (index, row) in rows.iter_mut().enumerate().rev() {
                row.pull -= row.upper * next.pull;
                self.positions[index + 1] +=
                    (next.direction * next.pull - row.direction * row.pull) * self.nodes[index + 1].inverse_mass;
                next = *row;
            }
            for (hold, end, push) in [
                (root, 0, next.direction * next.pull),
                (tip, last, -rows[last - 1].direction * rows[last - 1].pull),
            ] {
                if let Some((index, point)) = hold {
                    obstacles[index].push(self.positions[end], push, step);
                    self.positions[end] = obstacles[index].pose.to_world(point);
                }
            }
            pulled += next.pull;
        }
        self.lengths.tension = (self.lengths.tension * (1.0 - 2.0 * step)).max(pulled / (step * step));
        if world.tip.is_none() && world.hand.is_none() {
            self.follow_the_leader();
        }
    }

    /// The forward sweep of the Thomas algorithm. Returns the largest error in a length, as a share of it.
    fn eliminate(&mut self, end_gives: [f32; 2]) -> f32 {
        let last = self.nodes.len() - 1;
        let give = |index: usize| {
            self.nodes[index].inverse_mass
                + if index == 0 {
                    end_gives[0]
                } else if index == last {
                    end_gives[1]
                } else {
                    0.0
                }
        };
        let (rows, mut worst) = (&mut self.lengths.rows, 0f32);
        rows.clear();
        let mut pivot = 1.0;
        for index in 0..last {
            let (direction, length) = (self.positions[index + 1] - self.positions[index]).normalize_and_length();
            let rest = self.nodes[index + 1].arc - self.nodes[index].arc;
            let (mut diagonal, mut pull) = ((give(index) + give(index + 1)) * (1.0 + SLACK), length - rest);
            if let Some(previous) = rows.last_mut() {
                let shared = -give(index) * previous.direction.dot(direction);
                previous.upper = shared / pivot;
                (diagonal, pull) = (diagonal - shared * previous.upper, pull - shared * previous.pull);
            }
            pivot = if diagonal > 0.0 { diagonal } else { f32::INFINITY };
            rows.push(Row {
                direction,
                upper: 0.0,
                pull: pull / pivot,
            });
            worst = worst.max((length / rest - 1.0).abs());
        }
        worst
    }

    /// What the passes leave after a violent jerk is taken up from the root outward.
    fn follow_the_leader(&mut self) {
        for index in 1..self.nodes.len() {
            let (rest, segment) = (
                self.nodes[index].arc - self.nodes[index - 1].arc,
                self.positions[index] - self.positions[index - 1],
            );
            let allowed = segment.clamp_length(rest * (1.0 - 3.0 * TOLERANCE), rest * (1.0 + 3.0 * TOLERANCE));
            if allowed != segment && allowed.is_finite() {
                // Moving the earlier position too keeps this from becoming speed.
                self.positions[index] += allowed - segment;
                self.before[index] += allowed - segment;
            }
        }
    }
}
