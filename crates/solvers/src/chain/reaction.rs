//! What a chain's springs, damping and contacts do to the free bodies at its ends.
//!
//! If the bodies felt no reaction, they could drive the chain at no cost in energy.

use glam::Vec3;

use super::{Chain, Hold, Tuning};
use crate::obstacle::Obstacle;

/// The position impulses that the ends are owed, and the moment about the root.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Reaction {
    pub root: Vec3,
    pub tip: Vec3,
    pub moment: Vec3,
}

/// How hard the chains that are tied to one body bear on it. The substep must be short enough for that.
#[derive(Clone, Copy, Default)]
pub struct Load {
    /// How many ends are tied to it.
    pub ties: u32,
    /// In N/m, N·m per radian and N·s/m.
    pub stiffness: f32,
    pub angular_stiffness: f32,
    pub resistance: f32,
    /// The mass of the chains that it carries, and their moment of inertia about its centre.
    pub mass: f32,
    pub inertia: f32,
}

impl Chain {
    /// Notes the moment of a joint's correction, whose impulse on each point is its gradient times `multiplier`.
    pub(super) fn note_joint_moment(&mut self, gradients: [(usize, f32); 3], multiplier: Vec3) {
        for (point, gradient) in gradients {
            self.reaction.moment -= (self.positions[point] - self.positions[0]).cross(multiplier * gradient);
        }
    }

    /// Applies a position impulse to a point. At a held end, it is owed to whatever holds that.
    pub(crate) fn push(&mut self, point: usize, impulse: Vec3) {
        self.positions[point] += impulse * self.nodes[point].inverse_mass;
        if point == 0 {
            self.reaction.root += impulse;
        } else if point == self.nodes.len() - 1 {
            self.reaction.tip += impulse;
        }
    }

    /// An upper bound on how far the carrier gives way to a unit impulse at a joint.
    pub(super) fn carrier_compliance(&self, joint: usize, obstacles: &[Obstacle]) -> f32 {
        let carrier = self
            .holds
            .carrier
            .filter(|_| joint < 2)
            .map(|(index, _)| &obstacles[index]);
        let Some((carrier, body)) = carrier.and_then(|carrier| Some((carrier, carrier.body.as_ref()?))) else {
            return 0.0;
        };
        let length = self.nodes[1].arc_length;
        let lever = 1.0 + self.positions[0].distance(carrier.centre()) / length;
        body.inverse_mass / (length * length) + body.inverse_inertia.diagonal().max_element() * lever * lever
    }

    /// The inverse mass of a point, or of the free body that holds it.
    pub(super) fn inverse_mass_along(&self, point: usize, direction: Vec3, obstacles: &[Obstacle]) -> f32 {
        let holder = match (point, self.holds.carrier, self.holds.tip) {
            (0, Some((index, _)), _) => index,
            (_, _, Some(Hold::Body(index, _))) if point == self.nodes.len() - 1 => index,
            _ => return self.nodes[point].inverse_mass,
        };
        obstacles[holder].inverse_mass_at(self.positions[point], direction)
    }

    pub(crate) fn apply_reaction(&mut self, obstacles: &mut [Obstacle], dt: f32) {
        let reaction = std::mem::take(&mut self.reaction);
        if reaction == Reaction::default() {
            return;
        }
        let [root, tip] = self.tied_ends();
        for (end, impulse, moment) in [(root, reaction.root, reaction.moment), (tip, reaction.tip, Vec3::ZERO)] {
            if let Some((index, point)) = end {
                let body = &mut obstacles[index];
                let arm = body.pose.to_world(point) - body.centre();
                body.apply_position_impulse(impulse, moment + arm.cross(impulse), dt);
            }
        }
    }

    /// Adds this chain's part to the load on each obstacle that it is tied to.
    pub(crate) fn add_loads(&self, tuning: &Tuning, obstacles: &[Obstacle], loads: &mut [Load]) {
        let last = self.nodes.len() - 1;
        let ends = self.tied_ends().into_iter().zip([0, last - 1]).zip([true, false]);
        for ((end, segment), is_root) in ends {
            let Some((index, point)) = end else { continue };
            let load = &mut loads[index];
            load.ties += 1;
            let body = &obstacles[index];
            let arm = body.pose.to_world(point).distance(body.centre());
            let length = self.nodes[segment + 1].arc_length - self.nodes[segment].arc_length;
            let joint_stiffness = self.nodes[segment].bending / (length * length);
            load.stiffness += self.distance_solver.tension / length + joint_stiffness;
            load.angular_stiffness += joint_stiffness * (arm + length).powi(2);
            for (node, mass) in self.nodes.iter().zip(self.masses(tuning.density)) {
                // Damping is a fraction lost in 1/60 s.
                load.resistance -= 60.0 * mass * (1.0 - node.params.damping).max(1e-3).ln();
                if is_root {
                    let inertia = mass * (arm + node.arc_length).powi(2);
                    load.stiffness += mass * node.target_stiffness;
                    load.angular_stiffness += inertia * node.target_stiffness;
                    load.mass += mass;
                    load.inertia += inertia;
                }
            }
        }
    }

    /// Solves the distances once more, if other chains are tied to the same body.
    pub(crate) fn answer_other_ties(&mut self, obstacles: &mut [Obstacle], loads: &[Load], dt: f32) {
        let mut ends = self.tied_ends().into_iter().flatten();
        if ends.any(|(index, _)| loads[index].ties > 1) {
            self.solve_distances(obstacles, dt);
        }
    }

    /// Points of low inertia are moved with the frame, and their body does not feel that. So a body may do it only
    /// as far as it is much heavier than all that it carries.
    pub(crate) fn limit_carrying(&mut self, tuning: &Tuning, obstacles: &[Obstacle], loads: &[Load]) {
        let Some((index, _)) = self.holds.carrier.filter(|_| tuning.is_on) else {
            return;
        };
        let Some(body) = &obstacles[index].body else { return };
        let inverse_inertia = body.inverse_inertia.diagonal().max_element();
        let ratio = (loads[index].mass * body.inverse_mass).max(loads[index].inertia * inverse_inertia);
        let share = (1.0 - 4.0 * ratio).max(0.0);
        for node in &mut self.nodes {
            node.params.inertia = 1.0 - (1.0 - node.params.inertia) * share;
        }
    }
}
