//! A chain's bending constraints, and the projection of one joint, which the angle limits use too.

use glam::Vec3;

use super::Chain;

impl Chain {
    /// Each joint is a spring toward the target pose's bend there. The root is clamped to its frame.
    pub(super) fn solve_bending(&mut self, dt: f32) {
        for index in 0..self.nodes.len() - 1 {
            let bending = self.nodes[index].bending * dt * dt;
            if bending > 0.0 {
                let deviation =
                    |segment: usize| self.segment(&self.positions, segment) - self.segment(&self.targets, segment);
                let error = deviation(index) - index.checked_sub(1).map_or(Vec3::ZERO, deviation);
                self.correct_joint(index, -error, bending.recip(), true);
            }
        }
    }

    /// A segment of `points`, divided by its rest length.
    pub(super) fn segment(&self, points: &[Vec3], index: usize) -> Vec3 {
        (points[index + 1] - points[index]) / (self.nodes[index + 1].arc_length - self.nodes[index].arc_length)
    }

    /// Projects one joint: changes the difference between its two segments by `change`, conserving momentum.
    ///
    /// A joint that is measured against the root's frame turns the body that carries that.
    ///
    /// `compliance` is already divided by dt². These are equations 17 and 18 of Macklin, Müller and Chentanez (2016),
    /// "XPBD: Position-Based Simulation of Compliant Constrained Dynamics", for a multiplier that starts at zero.
    pub(super) fn correct_joint(&mut self, index: usize, change: Vec3, compliance: f32, is_against_frame: bool) {
        let inverse_length =
            |segment: usize| (self.nodes[segment + 1].arc_length - self.nodes[segment].arc_length).recip();
        let back = index.checked_sub(1).map_or(0.0, inverse_length);
        let ahead = inverse_length(index);
        let gradients = [
            (index.saturating_sub(1), back),
            (index, -back - ahead),
            (index + 1, ahead),
        ];
        let inverse_mass_sum: f32 = gradients
            .iter()
            .map(|&(point, gradient)| self.nodes[point].inverse_mass * gradient * gradient)
            .sum();
        if inverse_mass_sum > 0.0 {
            let multiplier = change / (inverse_mass_sum + compliance);
            if is_against_frame && self.holds.carrier.is_some() {
                self.note_joint_moment(gradients, multiplier);
            }
            for (point, gradient) in gradients {
                self.push(point, multiplier * gradient);
            }
        }
    }
}
