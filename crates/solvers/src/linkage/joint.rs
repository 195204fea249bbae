//! Joints, and the equations that they impose.

use glam::{DQuat, DVec3};

use super::{Link, system::Row};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum JointKind {
    Ball,
    /// About the x axis of the joint's frames. The limits are in radians.
    Hinge {
        limits: Option<[f64; 2]>,
    },
    Fixed,
    Rope {
        length: f64,
    },
    Spring {
        length: f64,
        stiffness: f64,
        resistance: f64,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Joint {
    pub links: [usize; 2],
    /// The joint's place and axes in each link's frame.
    pub anchors: [DVec3; 2],
    pub frames: [DQuat; 2],
    pub kind: JointKind,
}

impl Joint {
    /// From each link's centre to its anchor.
    pub(super) fn arms(&self, links: &[Link]) -> [DVec3; 2] {
        [0, 1].map(|side| links[self.links[side]].rotation * self.anchors[side])
    }

    /// From the first anchor to the second.
    pub(super) fn span(&self, links: &[Link]) -> DVec3 {
        let arms = self.arms(links);
        links[self.links[1]].position - links[self.links[0]].position + arms[1] - arms[0]
    }

    fn axes(&self, links: &[Link]) -> [DQuat; 2] {
        [0, 1].map(|side| links[self.links[side]].rotation * self.frames[side])
    }

    /// The equation that keeps the anchors `distance` apart along a direction.
    pub(super) fn row_along(&self, direction: DVec3, distance: f64, links: &[Link]) -> Row {
        let arms = self.arms(links);
        Row {
            links: self.links,
            linear: [-direction, direction],
            angular: [-arms[0].cross(direction), arms[1].cross(direction)],
            error: self.span(links).dot(direction) - distance,
        }
    }

    /// Adds its equations, of which a rope's is that of a rod. An angle counts as its arc at a radius of `size`.
    pub(super) fn add_rows(&self, links: &[Link], size: f64, rows: &mut Vec<Row>) {
        let right_angles: &[[DVec3; 2]] = match self.kind {
            JointKind::Spring { .. } => return,
            JointKind::Rope { length } => {
                return rows.push(self.row_along(self.span(links).normalize_or(DVec3::Y), length, links));
            }
            JointKind::Ball => &[],
            JointKind::Hinge { .. } => &[[DVec3::X, DVec3::Y], [DVec3::X, DVec3::Z]],
            JointKind::Fixed => &[[DVec3::X, DVec3::Y], [DVec3::X, DVec3::Z], [DVec3::Y, DVec3::Z]],
        };
        rows.extend(DVec3::AXES.map(|axis| self.row_along(axis, 0.0, links)));
        let axes = self.axes(links);
        for pair in right_angles {
            let first = axes[0] * pair[0];
            let second = axes[1] * pair[1];
            let gradient = second.cross(first) * size;
            rows.push(Row {
                links: self.links,
                linear: [DVec3::ZERO; 2],
                angular: [-gradient, gradient],
                error: first.dot(second) * size,
            });
        }
    }

    /// Whether it is a rope that is slack by more than `play`.
    pub(super) fn is_slack(&self, links: &[Link], play: f64) -> bool {
        matches!(self.kind, JointKind::Rope { length } if self.span(links).length() < length - play)
    }

    /// Whether it is a hinge that has reached an end of its travel.
    pub(super) fn is_at_limit(&self, links: &[Link]) -> bool {
        let JointKind::Hinge {
            limits: Some([low, high]),
        } = self.kind
        else {
            return false;
        };
        let axes = self.axes(links);
        let turned = axes[0].inverse() * axes[1] * DVec3::Y;
        let angle = turned.z.atan2(turned.y);
        angle <= low || angle >= high
    }
}
