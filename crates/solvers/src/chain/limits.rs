//! Angle limits: how far each joint may bend from the target pose, by direction.

use glam::{Quat, Vec2, Vec3};

use super::{Chain, align};
use crate::obstacle::Obstacle;

/// In radians. Sideways is along the frame's x. Back is toward −z for a chain that hangs, and up for one that trails.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub side: f32,
    pub back: f32,
    pub forward: f32,
}

impl Limits {
    /// The nearest direction to the unit `direction` within an elliptical cone round `rest`, or `None` if it is inside.
    /// `side` is a unit vector at right angles to `rest`.
    fn clamp(&self, rest: Vec3, side: Vec3, direction: Vec3) -> Option<Vec3> {
        let back = side.cross(rest);
        let (toward, sine) = Vec2::new(direction.dot(side), direction.dot(back)).normalize_and_length();
        let radii = Vec2::new(self.side, if toward.y > 0.0 { self.back } else { self.forward }).max(Vec2::splat(1e-3));
        let (toward, max_angle) =
            nearest_on_ellipse(radii, toward * sine.atan2(direction.dot(rest)))?.normalize_and_length();
        Some(rest * max_angle.cos() + (side * toward.x + back * toward.y) * max_angle.sin())
    }
}

/// The direction nearest to x at right angles to a segment of the target pose. A segment along x takes y.
fn side_of(rest: Vec3) -> Vec3 {
    let back = Vec3::X.cross(rest);
    if back.length_squared() < 1e-10 {
        Vec3::Y
    } else {
        rest.cross(back).normalize()
    }
}

/// The nearest point on an ellipse, or `None` if `point` is inside it.
///
/// Projecting toward the centre instead would drag a joint along a thin ellipse, and so feed its motion.
fn nearest_on_ellipse(radii: Vec2, point: Vec2) -> Option<Vec2> {
    if (point / radii).length_squared() <= 1.0 {
        return None;
    }
    // Newton's method on the Lagrange multiplier, from below, as in Moré and Sorensen (1983), "Computing a Trust Region
    // Step".
    let squares = radii * radii;
    let scaled = radii * point;
    let mut multiplier = (scaled.abs() - squares).max_element().max(0.0);
    for _ in 0..6 {
        let unit = scaled / (squares + multiplier);
        multiplier += (unit.length() - 1.0) * unit.length_squared() / unit.dot(unit / (squares + multiplier));
    }
    Some(radii * (scaled / (squares + multiplier)).normalize())
}

impl Chain {
    pub(super) fn solve_limits(&mut self, limits: &Limits, mut rotation: Quat, obstacles: &[Obstacle]) {
        for index in 0..self.nodes.len() - 1 {
            let rest = self.segment(&self.shape, index);
            let direction = self.segment(&self.positions, index).normalize_or_zero();
            if let Some(allowed) = limits.clamp(rotation * rest, rotation * side_of(rest), direction) {
                let compliance = self.carrier_compliance(index, obstacles);
                self.correct_joint(index, allowed - direction, compliance, index == 0);
            }
            // The correction also moved this segment, so the next joint is measured from where it now lies.
            rotation = align(rotation, rest, self.segment(&self.positions, index));
        }
    }
}
