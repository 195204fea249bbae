//! The planes that stand for an obstacle near one point, where its own shape is slow to ask.

use glam::Vec3;

use super::obstacles::Meeting;
use crate::obstacle::{ContactPlane, DistanceField, ObstacleShape};

/// With the nearest face, this many others make the corner of a room.
pub const MAX_WALLS: usize = 2;
/// How far a point may move before the shape is asked again, in spacings.
const RANGE: f32 = 0.2;

/// All in the obstacle's frame.
#[derive(Clone, Copy, Default)]
pub struct PlaneCache {
    nearest: Option<ContactPlane>,
    /// Where the point was when `nearest` was found.
    position: Option<Vec3>,
    /// The faces that the point has been heading for.
    walls: [Option<ContactPlane>; MAX_WALLS],
    /// The ends of the last ray, along which there is no other face.
    clear: Option<[Vec3; 2]>,
}

impl PlaneCache {
    /// The plane that a point meets first as it moves between two places.
    #[inline]
    pub fn nearest(&mut self, shape: &ObstacleShape, [from, to]: [Vec3; 2], meeting: &Meeting) -> Option<ContactPlane> {
        let range = RANGE * meeting.spacing;
        if self
            .position
            .is_none_or(|last| last.distance_squared(to) > range * range)
        {
            *self = Self {
                nearest: shape.sweep(from, to, meeting.radius, 1.25 * range),
                position: Some(to),
                ..Self::default()
            };
        }
        self.nearest
    }

    /// A further face in the way of a point that has been kept off the nearest, and off the walls before this one.
    #[inline]
    pub fn wall(
        &mut self,
        index: usize,
        solid: &dyn DistanceField,
        [from, to]: [Vec3; 2],
        meeting: &Meeting,
    ) -> Option<ContactPlane> {
        let nearest = self.nearest?;
        let is_clear = |[start, end]: [Vec3; 2]| {
            let along = ((to - start).dot(end - start) / start.distance_squared(end)).clamp(0.0, 1.0);
            to.distance(start.lerp(end, along)) < 0.3 * meeting.radius
        };
        if self.walls[index].is_none() && !self.clear.is_some_and(is_clear) {
            let (direction, step) = (to - from).normalize_and_length();
            if step < 1e-3 * meeting.radius {
                return None;
            }
            let length = step + RANGE * meeting.spacing;
            let is_new = |wall: &ContactPlane| wall.normal.dot(nearest.normal) < 0.999;
            self.walls[index] = solid
                .cast_ray(from, direction, length + 2.0 * meeting.radius)
                .filter(is_new);
            self.clear = self.walls[index].is_none().then_some([from, from + direction * length]);
        }
        self.walls[index]
    }
}
