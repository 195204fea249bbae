//! How far each joint may bend from the target pose, by direction.

use glam::{Quat, Vec2, Vec3};

use super::{Chain, align};

/// In radians. Sideways is along the frame's x. Back is toward −z for a chain that hangs, and up for one that trails.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub side: f32,
    pub back: f32,
    pub forward: f32,
}

impl Limits {
    /// The nearest direction to the unit vector `now` within an elliptical cone round `rest`, if it is outside.
    fn clamp(&self, rest: Vec3, side: Vec3, now: Vec3) -> Option<Vec3> {
        let side = side.reject_from_normalized(rest).try_normalize().unwrap_or_else(|| rest.any_orthonormal_vector());
        let back = side.cross(rest);
        let (toward, sine) = Vec2::new(now.dot(side), now.dot(back)).normalize_and_length();
        let reach = Vec2::new(self.side, if toward.y > 0.0 { self.back } else { self.forward }).max(Vec2::splat(1e-3));
        let most = (toward / reach).length_recip();
        (sine.atan2(now.dot(rest)) > most).then(|| rest * most.cos() + (side * toward.x + back * toward.y) * most.sin())
    }
}

impl Chain {
    pub(super) fn limit(&mut self, limits: &Limits, mut turn: Quat) {
        for index in 0..self.nodes.len() - 1 {
            let (rest, now) =
                (self.segment(&self.shape, index), self.segment(&self.positions, index).normalize_or_zero());
            let allowed = limits.clamp(turn * rest, turn * Vec3::X, now);
            if let Some(allowed) = allowed {
                self.turn_joint(index, allowed - now, 0.0);
            }
            turn = align(turn, rest, allowed.unwrap_or(now));
        }
    }
}
