//! A chain against obstacles: each point, and the place on each segment that comes nearest.

use glam::Vec3;

use super::Chain;
use crate::obstacle::{ContactPlane, Obstacle};

#[derive(Clone, Copy)]
pub struct Contact {
    /// The point at the segment's far end, and how far toward it the contact is.
    point: usize,
    fraction: f32,
    radius: f32,
    obstacle: usize,
    plane: ContactPlane,
}

impl Chain {
    pub(super) fn find_contacts(&mut self, obstacles: &[Obstacle], is_tip_held: bool) {
        let last = self.nodes.len() - 1;
        for (index, obstacle) in obstacles.iter().enumerate() {
            let distance = |position: Vec3| obstacle.shape.distance(obstacle.before.to_local(position));
            // An end may be held inside a body, as hair is in a head. The chain is given room to come out.
            let end_distances = [
                distance(self.previous[0]).0,
                if is_tip_held {
                    distance(self.previous[last]).0
                } else {
                    f32::MAX
                },
            ];
            for point in 1..=last {
                let (near, far, node) = (self.previous[point - 1], self.previous[point], &self.nodes[point]);
                let length = node.arc_length - self.nodes[point - 1].arc_length;
                let mut add_contact = |fraction: f32| {
                    // Along a segment it has the room of its tighter end, or a contact would begin already too deep.
                    let from_root = if fraction < 1.0 {
                        node.arc_length - length
                    } else {
                        node.arc_length
                    };
                    let radius = node
                        .params
                        .radius
                        .min(end_distances[0] + 0.3 * from_root)
                        .min(end_distances[1] + 0.3 * (self.nodes[last].arc_length - node.arc_length));
                    let (from, to) = (
                        near.lerp(far, fraction),
                        self.positions[point - 1].lerp(self.positions[point], fraction),
                    );
                    let plane = obstacle.sweep(from, to, radius, 0.2 * length);
                    self.contacts.extend(plane.map(|plane| Contact {
                        point,
                        fraction,
                        radius,
                        obstacle: index,
                        plane,
                    }));
                };
                let travel = obstacle
                    .pose
                    .to_local(self.positions[point])
                    .distance(obstacle.before.to_local(far));
                if distance(far).0 > 1.2 * length + node.params.radius + 2.0 * travel {
                    continue;
                }
                add_contact(1.0);
                // Distance from a convex shape is convex along a line, so halving finds its lowest place.
                let derivative =
                    |fraction: f32| (obstacle.before.rotation * distance(near.lerp(far, fraction)).1).dot(far - near);
                if derivative(0.0) < 0.0 && derivative(1.0) > 0.0 {
                    add_contact((2..10).fold(0.5, |fraction, halving| {
                        fraction - 0.5f32.powi(halving).copysign(derivative(fraction))
                    }));
                }
            }
        }
    }

    pub(super) fn solve_contacts(&mut self, obstacles: &mut [Obstacle], friction: f32, dt: f32) {
        for &Contact {
            point,
            fraction,
            radius,
            obstacle,
            plane,
        } in &self.contacts
        {
            let weighted_inverse_masses = [
                self.nodes[point - 1].inverse_mass * (1.0 - fraction),
                self.nodes[point].inverse_mass * fraction,
            ];
            let inverse_mass = weighted_inverse_masses[0] * (1.0 - fraction) + weighted_inverse_masses[1] * fraction;
            // Right beside a held point, a contact would have too much leverage.
            if inverse_mass > 0.02 * self.nodes[point].inverse_mass.max(self.nodes[point - 1].inverse_mass) {
                let [from, to] =
                    [&self.previous, &self.positions].map(|points| points[point - 1].lerp(points[point], fraction));
                let impulse =
                    (obstacles[obstacle].solve_contact(plane, (from, to), inverse_mass, radius, friction, dt) - to)
                        / inverse_mass;
                self.positions[point - 1] += impulse * weighted_inverse_masses[0];
                self.positions[point] += impulse * weighted_inverse_masses[1];
            }
        }
    }
}
