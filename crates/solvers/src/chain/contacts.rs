//! A chain against obstacles: each point, and the place on each segment that comes nearest.

use glam::Vec3;

use super::Chain;
use crate::obstacle::{Obstacle, Touch};

#[derive(Clone, Copy)]
pub struct Contact {
    /// The point at the segment's far end, and how far toward it the contact is.
    point: usize,
    share: f32,
    radius: f32,
    obstacle: usize,
    touch: Touch,
}

impl Chain {
    pub(super) fn find_contacts(&mut self, obstacles: &[Obstacle], is_tip_held: bool) {
        let last = self.nodes.len() - 1;
        for (index, obstacle) in obstacles.iter().enumerate() {
            let distance = |place: Vec3| obstacle.shape.distance(obstacle.before.to_local(place));
            // An end may be held inside a body, as hair is in a head. The chain is given room to come out.
            let ends = [
                distance(self.before[0]).0,
                if is_tip_held {
                    distance(self.before[last]).0
                } else {
                    f32::MAX
                },
            ];
            for point in 1..=last {
                let (near, far, node) = (self.before[point - 1], self.before[point], &self.nodes[point]);
                let length = node.arc - self.nodes[point - 1].arc;
                let mut touch_at = |share: f32| {
                    // Along a segment it has the room of its tighter end, or a contact would begin already too deep.
                    let from_root = if share < 1.0 { node.arc - length } else { node.arc };
                    let radius = node
                        .feel
                        .radius
                        .min(ends[0] + 0.3 * from_root)
                        .min(ends[1] + 0.3 * (self.nodes[last].arc - node.arc));
                    let (from, to) = (
                        near.lerp(far, share),
                        self.positions[point - 1].lerp(self.positions[point], share),
                    );
                    let touch = obstacle.sweep(from, to, radius, 0.2 * length);
                    self.contacts.extend(touch.map(|touch| Contact {
                        point,
                        share,
                        radius,
                        obstacle: index,
                        touch,
                    }));
                };
                let travel = obstacle
                    .pose
                    .to_local(self.positions[point])
                    .distance(obstacle.before.to_local(far));
                if distance(far).0 > 1.2 * length + node.feel.radius + 2.0 * travel {
                    continue;
                }
                touch_at(1.0);
                // Distance from a convex shape is convex along a line, so halving finds its lowest place.
                let slope = |share: f32| (obstacle.before.rotation * distance(near.lerp(far, share)).1).dot(far - near);
                if slope(0.0) < 0.0 && slope(1.0) > 0.0 {
                    touch_at((2..10).fold(0.5, |share, halving| {
                        share - 0.5f32.powi(halving).copysign(slope(share))
                    }));
                }
            }
        }
    }

    pub(super) fn resolve_contacts(&mut self, obstacles: &mut [Obstacle], friction: f32, step: f32) {
        for &Contact {
            point,
            share,
            radius,
            obstacle,
            touch,
        } in &self.contacts
        {
            let gives = [
                self.nodes[point - 1].inverse_mass * (1.0 - share),
                self.nodes[point].inverse_mass * share,
            ];
            let give = gives[0] * (1.0 - share) + gives[1] * share;
            // Right beside a held point, a contact would have too much leverage.
            if give > 0.02 * self.nodes[point].inverse_mass.max(self.nodes[point - 1].inverse_mass) {
                let [from, to] =
                    [&self.before, &self.positions].map(|points| points[point - 1].lerp(points[point], share));
                let push = (obstacles[obstacle].resolve(touch, (from, to), give, radius, friction, step) - to) / give;
                self.positions[point - 1] += push * gives[0];
                self.positions[point] += push * gives[1];
            }
        }
    }
}
