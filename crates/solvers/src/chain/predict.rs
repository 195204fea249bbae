//! The first stage of a chain's substep, which moves the points by their velocities and the forces.

use glam::Vec3;

use super::{Chain, Tuning};
use crate::obstacle::{Obstacle, Pose};

impl Chain {
    /// Integrates the forces to predict the positions, and places the held points.
    pub(super) fn predict(
        &mut self,
        tuning: &Tuning,
        [last_frame, frame]: [Pose; 2],
        tip: Option<Vec3>,
        obstacles: &[Obstacle],
        dt: f32,
    ) {
        self.targets.clear();
        self.targets
            .extend(self.shape.iter().map(|&point| frame.to_world(point)));
        let last = self.nodes.len() - 1;
        let length = self.nodes[self.nodes.len() - 1].arc_length;
        let tied_velocity = |end: Option<(usize, Vec3)>| {
            end.map(|(index, point)| obstacles[index].velocity_at(obstacles[index].pose.to_world(point)))
        };
        let [tied_root, tied_tip] = self.tied_ends().map(tied_velocity);
        let root_velocity = tied_root.unwrap_or((self.targets[0] - last_frame.to_world(self.shape[0])) / dt);
        let driven_tip = tip.map(|tip| (tip - self.positions[last]) / dt);
        let tip_velocity = tied_tip.or(driven_tip).unwrap_or(root_velocity);
        let is_tied = self.holds.is_tied() && tuning.is_on;

        // The headwind is already relative to the owner, who may be running on the spot.
        let run_velocity = root_velocity.dot(self.heading) * self.heading;

        self.previous.clone_from(&self.positions);
        for (index, node) in self.nodes.iter().enumerate().skip(1) {
            let position = self.previous[index];
            let inertia = node.params.inertia;
            // The motion that is inherited from the frame is exempt from damping and drag.
            let frame_velocity = (frame.to_world(last_frame.to_local(position)) - position) / dt * (1.0 - inertia);
            let tangent = (position - self.previous[index - 1]).normalize_or_zero();
            let own_velocity = self.velocities[index] - self.frame_velocities[index];
            self.frame_velocities[index] = frame_velocity;
            let reference_velocity = root_velocity.lerp(tip_velocity, node.arc_length / length) * inertia;
            let damping = (own_velocity - reference_velocity) * (node.retention - 1.0);
            let mut velocity = own_velocity + damping + node.acceleration * dt;
            let drag = tuning.drag * node.wind.length() * dt;
            let relative_wind = node.wind + run_velocity * inertia - velocity;
            velocity += relative_wind.reject_from_normalized(tangent) * drag / (1.0 + drag);
            velocity = velocity / (1.0 + node.water_drag * dt) + frame_velocity;
            let stiffness = node.target_stiffness * dt * dt;
            let pull = (self.targets[index] - (position + velocity * dt)) * (stiffness / (1.0 + stiffness));
            self.velocities[index] = velocity + pull / dt;
            self.positions[index] = position + self.velocities[index] * dt;
            if is_tied && node.inverse_mass > 0.0 {
                let tip_share = if tip.is_some() { node.arc_length / length } else { 0.0 };
                let damping = damping * (dt * inertia / node.inverse_mass);
                let pull = pull / node.inverse_mass;
                self.reaction.root -= pull + damping * (1.0 - tip_share);
                self.reaction.tip -= damping * tip_share;
                self.reaction.moment -= (self.targets[index] - self.targets[0]).cross(pull);
            }
        }
        self.positions[0] = self.targets[0];
        if let Some((index, mut goal)) = self.holds.hand.filter(|hand| (1..=last).contains(&hand.0)) {
            let within = |goal: Vec3, end: Vec3, reach: f32| end + (goal - end).clamp_length_max(0.995 * reach);
            goal = self.previous[index].lerp(goal, (25.0 * dt).min(1.0));
            for _ in 0..4 {
                if let Some(tip) = tip {
                    goal = within(goal, tip, length - self.nodes[index].arc_length);
                }
                goal = within(goal, self.targets[0], self.nodes[index].arc_length);
            }
            self.positions[index] = goal;
        }
        if let Some(tip) = tip {
            self.positions[last] = tip;
        }
    }
}
