//! The first stage of a chain's substep, which moves the points by their velocities and the forces.

use glam::Vec3;

use super::{Chain, Tuning};
use crate::obstacle::Pose;

impl Chain {
    /// Integrates the forces to predict the positions, and places the held points.
    pub(super) fn predict(
        &mut self,
        tuning: &Tuning,
        [last_frame, frame]: [Pose; 2],
        tip: Option<Vec3>,
        hand: Option<(usize, Vec3)>,
        dt: f32,
    ) {
        self.targets.clear();
        self.targets
            .extend(self.shape.iter().map(|&point| frame.to_world(point)));
        let last = self.nodes.len() - 1;
        let length = self.nodes[self.nodes.len() - 1].arc_length;
        let root_velocity = (self.targets[0] - last_frame.to_world(self.shape[0])) / dt;
        let tip_velocity = tip.map_or(root_velocity, |tip| (tip - self.positions[last]) / dt);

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
            let mut velocity =
                reference_velocity + (own_velocity - reference_velocity) * node.retention + node.acceleration * dt;
            let drag = tuning.drag * node.wind.length() * dt;
            let relative_wind = node.wind + run_velocity * inertia - velocity;
            velocity += relative_wind.reject_from_normalized(tangent) * drag / (1.0 + drag);
            let predicted = position + (velocity / (1.0 + node.water_drag * dt) + frame_velocity) * dt;
            let stiffness = node.target_stiffness * dt * dt;
            self.positions[index] = predicted.lerp(self.targets[index], stiffness / (1.0 + stiffness));
        }
        self.positions[0] = self.targets[0];
        if let Some((index, mut goal)) = hand.filter(|hand| (1..=last).contains(&hand.0)) {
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
