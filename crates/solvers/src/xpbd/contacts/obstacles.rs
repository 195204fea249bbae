//! Contacts with rigid obstacles: a point against any shape, and a triangle or an edge against a shape's features.

use glam::{Vec3, Vec3A};

use super::{
    particles::{Overlap, Particle, Pass, Support, is_large},
    planes::{MAX_WALLS, PlaneCache},
    proximity::{Pairing, clearance},
};
use crate::obstacle::{ContactPlane, Obstacle, ObstacleShape};

/// What a contact has done.
#[derive(Clone, Copy)]
pub struct Reaction {
    pub point: Vec3,
    /// The position impulse that the obstacle is owed.
    pub impulse: Vec3,
    /// Whether the surface moved far enough to call for another pass.
    pub is_large: bool,
}

/// What all of one body's contacts with one obstacle have in common.
#[derive(Clone, Copy)]
pub struct Meeting {
    pub obstacle: u32,
    /// The distance that the surface keeps from the obstacle.
    pub radius: f32,
    /// The body's skin, by which a correction is judged large.
    pub skin: f32,
    pub spacing: f32,
    pub friction: f32,
}

#[derive(Clone, Copy)]
pub struct PointContact {
    pub point: u32,
    pub meeting: Meeting,
    pub planes: PlaneCache,
}

/// An obstacle's corner against a triangle, or its edge against an edge. The obstacle is the first part.
#[derive(Clone, Copy)]
pub struct FeatureContact {
    /// An edge repeats its first point.
    pub points: [u32; 3],
    pub pairing: Pairing,
    /// In the obstacle's frame.
    pub ends: [Vec3; 2],
    /// The feature's own radius.
    pub radius: f32,
    /// The normal that last lay between the parts.
    pub side: Vec3A,
    pub meeting: Meeting,
}

impl Meeting {
    /// Projects a surface out of the obstacle, which it touches at `point`.
    #[inline(always)]
    fn resolve<const N: usize>(
        &self,
        overlap: &Overlap<N>,
        point: Vec3,
        particles: &mut [Particle],
        obstacle: &Obstacle,
        pass: Pass,
    ) -> Option<Reaction> {
        let motion = obstacle.motion_at(point).into();
        let impulse = if obstacle.body.is_some() {
            overlap.resolve(particles, motion, |direction| {
                obstacle.inverse_mass_at(point, direction.into())
            })?
        } else {
            overlap.force_apart(particles, motion, |_| 0.0)?
        };
        Some(Reaction {
            point,
            impulse: (-impulse).into(),
            is_large: is_large(overlap.depth, 2.0 * self.skin) && Particle::disturb(particles, &overlap.points, pass),
        })
    }
}

impl PointContact {
    #[inline]
    pub fn solve(&mut self, particles: &mut [Particle], obstacle: &Obstacle, pass: Pass) -> Option<Reaction> {
        let particle = &particles[self.point as usize];
        let from = obstacle.before.to_local(particle.previous.into());
        let to = obstacle.pose.to_local(particle.position.into());
        let ObstacleShape::Other(solid, _) = &obstacle.shape else {
            let plane = obstacle.shape.sweep(from, to, self.meeting.radius, 0.0)?;
            return self.project(plane, [from, to], particles, obstacle, pass);
        };
        let nearest = self.planes.nearest(&obstacle.shape, [from, to], &self.meeting);
        let mut total = nearest.and_then(|plane| self.project(plane, [from, to], particles, obstacle, pass));
        // In a hollow, a point that slides along the nearest face runs into others.
        for index in 0..MAX_WALLS {
            let to = obstacle.pose.to_local(particles[self.point as usize].position.into());
            let Some(wall) = self.planes.wall(index, &**solid, [from, to], &self.meeting) else {
                break;
            };
            if let Some(reaction) = self.project(wall, [from, to], particles, obstacle, pass) {
                total = Some(total.map_or(reaction, |total| Reaction {
                    impulse: total.impulse + reaction.impulse,
                    is_large: total.is_large || reaction.is_large,
                    ..total
                }));
            }
        }
        total
    }

    /// `from` and `to` are in the obstacle's frame.
    #[inline(always)]
    fn project(
        &self,
        plane: ContactPlane,
        [from, to]: [Vec3; 2],
        particles: &mut [Particle],
        obstacle: &Obstacle,
        pass: Pass,
    ) -> Option<Reaction> {
        let Meeting { radius, friction, .. } = self.meeting;
        let height = (to - plane.point).dot(plane.normal);
        let depth = clearance(radius, (from - plane.point).dot(plane.normal), pass.dt) - height;
        if depth <= 0.0 {
            return None;
        }
        let normal = obstacle.pose.rotation * plane.normal;
        let point = Vec3::from(particles[self.point as usize].position) - normal * height;
        let overlap = Overlap {
            points: [self.point],
            weights: [1.0],
            normal: normal.into(),
            depth,
            friction,
        };
        let reaction = self.meeting.resolve(&overlap, point, particles, obstacle, pass);
        let particle = &mut particles[self.point as usize];
        if obstacle.body.is_none() && particle.is_shared {
            let slip = Vec3::from(particle.position - particle.previous) - obstacle.motion_at(point);
            particle.support = Some(Support {
                normal,
                anchor: Vec3::from(particle.position) - slip.reject_from_normalized(normal),
                friction,
                grip: 0.0,
            });
        }
        reaction
    }
}

/// The four points of a feature's `ends` with a triangle, or with an edge that repeats its first point.
#[inline]
pub fn arrange<T: Copy>(pairing: Pairing, ends: [T; 2], [b, c, d]: [T; 3]) -> [T; 4] {
    match pairing {
        Pairing::PointTriangle => [ends[0], b, c, d],
        Pairing::EdgeEdge => [ends[0], ends[1], c, d],
    }
}

impl FeatureContact {
    #[inline]
    pub fn solve(&mut self, particles: &mut [Particle], obstacle: &Obstacle, pass: Pass) -> Option<Reaction> {
        let thickness = self.radius + self.meeting.radius;
        let own = self.points.map(|point| &particles[point as usize]);
        let ends = self.ends.map(|end| Vec3A::from(obstacle.pose.to_world(end)));
        let to = arrange(self.pairing, ends, own.map(|particle| particle.position));
        if self.pairing.gap(self.side, &to) >= thickness {
            return None;
        }
        let previous_ends = self.ends.map(|end| Vec3A::from(obstacle.before.to_world(end)));
        let from = arrange(self.pairing, previous_ends, own.map(|particle| particle.previous));
        let touch = self.pairing.touch(&from, &to, &mut self.side, thickness, pass.dt)?;
        let [_, b, c, d] = touch.weights.to_array();
        let on_feature = ends[0].lerp(ends[1], b.max(0.0));
        let overlap = Overlap {
            points: self.points,
            weights: [(-b).max(0.0), -c, -d],
            normal: -touch.normal,
            depth: touch.depth,
            friction: self.meeting.friction,
        };
        let point = on_feature - touch.normal * self.radius;
        self.meeting.resolve(&overlap, point.into(), particles, obstacle, pass)
    }
}
