//! Eight chains against spheres, capsules and planes, in closed form.

use fearless_simd::{f32x8, prelude::*};
use glam::Vec3;

use super::{ChainBatch, Vec3Lanes, frame_motion, transform};
use crate::{
    chain::{MIN_RESPONSE, TAPER, distance},
    lanes::{Lanes, SoaVec3},
    obstacle::{Obstacle, ObstacleShape},
};

/// Contacts within this fraction of a segment's length are kept, since other corrections may close the gap.
const SPECULATIVE_MARGIN: f32 = 0.1;

/// A plane that a position on a segment must stay outside of.
#[derive(Clone, Copy)]
pub struct Contact {
    /// The index of the segment's far point.
    index: usize,
    friction: f32,
    fraction: Lanes,
    normal: Vec3Lanes,
    /// Where the position would be at the end of the substep if it moved with the obstacle.
    carried: Vec3Lanes,
    /// The separation at the start of the substep. It is huge in lanes that have no contact.
    gap: Lanes,
}

impl ChainBatch {
    /// Each contact is the tangent plane at the start of the substep, which for a convex shape lets nothing through.
    #[inline(always)]
    pub(super) fn find_contacts<S: Simd>(&mut self, simd: S, obstacle: &Obstacle, friction: f32) {
        let collider = Collider::new(simd, obstacle);
        let (linear, shift) = frame_motion(obstacle.before, obstacle.pose);
        let root = SoaVec3::load(simd, &self.points[0].previous);
        let friction = friction.midpoint(obstacle.friction);
        let root_distance = collider.distance(root).1;
        let obstacle_travel = transform(simd, &linear, root, shift).length();
        let spin = linear
            .to_cols_array()
            .iter()
            .map(|part| part * part)
            .sum::<f32>()
            .sqrt();
        for index in 1..self.points.len() {
            let node = &self.nodes[index];
            let length = self.rest_length(index);
            let far = SoaVec3::load(simd, &self.points[index].previous);
            let displacement = SoaVec3::load(simd, &self.points[index].position) - far;
            let travel = displacement.x.abs()
                + displacement.y.abs()
                + displacement.z.abs()
                + obstacle_travel
                + spin * node.arc_length;
            let near = SoaVec3::load(simd, &self.points[index - 1].previous);
            let travel = travel + SPECULATIVE_MARGIN * length;
            if !collider.is_within((near + far) * 0.5, travel + (0.5 * length + node.params.radius)) {
                continue;
            }
            let nearest = collider.nearest_fraction(near, far - near);
            for (fraction, arc_length, applies) in [
                (f32x8::splat(simd, 1.0), node.arc_length, nearest.simd_ge(0.0)),
                (
                    nearest,
                    node.arc_length - length,
                    nearest.simd_gt(0.0) & nearest.simd_lt(1.0),
                ),
            ] {
                if !applies.any_true() {
                    continue;
                }
                // A root may be held inside a body, as hair is in a head, so the collision radius tapers toward it.
                let radius = (root_distance + TAPER * arc_length).min(node.params.radius);
                let position = near.add_scaled(far - near, fraction);
                let (normal, distance) = collider.distance(position);
                let is_near = applies & (distance - radius).simd_lt(travel);
                if is_near.any_true() {
                    let gap = Lanes::from_simd(is_near.select(distance - radius, f32x8::splat(simd, 1e9)));
                    let carried = (position + transform(simd, &linear, position, shift)).to_lanes();
                    self.contacts.push(Contact {
                        index,
                        friction,
                        fraction: Lanes::from_simd(fraction),
                        normal: normal.to_lanes(),
                        carried,
                        gap,
                    });
                }
            }
        }
    }

    /// Returns whether any contact moved a point by more than the distance solver's tolerance.
    #[inline(always)]
    pub(super) fn solve_contacts<S: Simd>(&mut self, simd: S) -> bool {
        let mut has_moved = false;
        for contact in 0..self.contacts.len() {
            let Contact {
                index,
                friction,
                fraction,
                normal,
                carried,
                gap,
            } = &self.contacts[contact];
            let index = *index;
            let fraction = fraction.load(simd);
            let normal = SoaVec3::load(simd, normal);
            let near = SoaVec3::load(simd, &self.points[index - 1].position);
            let far = SoaVec3::load(simd, &self.points[index].position);
            let displacement = near.add_scaled(far - near, fraction) - SoaVec3::load(simd, carried);
            let depth = (-gap.load(simd) - displacement.dot(normal)).max(0.0);
            if !depth.simd_gt(0.0).any_true() {
                continue;
            }
            has_moved |= depth.simd_gt(distance::TOLERANCE * self.rest_length(index)).any_true();
            let slip = displacement.add_scaled(normal, -displacement.dot(normal));
            let correction = (normal * depth).add_scaled(slip, -(depth * *friction / slip.length()).min(1.0));
            let near_weight = -fraction + 1.0;
            let inverse_masses = [self.nodes[index - 1].inverse_mass, self.nodes[index].inverse_mass];
            let inverse_mass =
                (near_weight * near_weight).mul_add(inverse_masses[0], fraction * fraction * inverse_masses[1]);
            let effective_mass = inverse_mass
                .max(MIN_RESPONSE * inverse_masses[0].max(inverse_masses[1]))
                .recip();
            self.displace(
                simd,
                index - 1,
                correction,
                near_weight * effective_mass * inverse_masses[0],
            );
            self.displace(simd, index, correction, fraction * effective_mass * inverse_masses[1]);
        }
        has_moved
    }
}

/// A capsule or a plane at the start of the substep. For a plane, `axis` is the normal.
struct Collider<S: Simd> {
    centre: SoaVec3<S>,
    axis: SoaVec3<S>,
    /// `None` for a plane.
    capsule: Option<Capsule>,
}

#[derive(Clone, Copy)]
struct Capsule {
    half_length: f32,
    radius: f32,
}

impl<S: Simd> Collider<S> {
    #[inline(always)]
    fn new(simd: S, obstacle: &Obstacle) -> Self {
        Self {
            centre: SoaVec3::splat(simd, obstacle.before.position),
            axis: SoaVec3::splat(simd, obstacle.before.rotation * Vec3::Y),
            capsule: if let ObstacleShape::Capsule { half_length, radius } = obstacle.shape {
                Some(Capsule { half_length, radius })
            } else {
                None
            },
        }
    }

    #[inline(always)]
    fn off_axis(&self, position: SoaVec3<S>, half_length: f32) -> SoaVec3<S> {
        let offset = position - self.centre;
        offset.add_scaled(self.axis, -offset.dot(self.axis).max(-half_length).min(half_length))
    }

    /// The outward normal, and the signed distance from the surface.
    #[inline(always)]
    fn distance(&self, position: SoaVec3<S>) -> (SoaVec3<S>, f32x8<S>) {
        let Some(Capsule { half_length, radius }) = self.capsule else {
            return (self.axis, (position - self.centre).dot(self.axis));
        };
        let (normal, length) = self.off_axis(position, half_length).direction_and_length();
        (normal, length - radius)
    }

    /// Whether any lane's position is within its margin of the surface.
    #[inline(always)]
    fn is_within(&self, position: SoaVec3<S>, margin: f32x8<S>) -> bool {
        let Some(Capsule { half_length, radius }) = self.capsule else {
            return self.distance(position).1.simd_lt(margin).any_true();
        };
        let offset = self.off_axis(position, half_length);
        offset
            .dot(offset)
            .simd_lt((margin + radius) * (margin + radius))
            .any_true()
    }

    /// The fraction along a segment at which it comes nearest to the capsule. For a plane it is always 1.
    #[inline(always)]
    fn nearest_fraction(&self, start: SoaVec3<S>, along: SoaVec3<S>) -> f32x8<S> {
        let Some(Capsule { half_length, .. }) = self.capsule else {
            return f32x8::splat(start.x.simd, 1.0);
        };
        let offset = start - self.centre;
        let squared = along.dot(along).max(1e-30);
        let slant = along.dot(self.axis);
        let height = offset.dot(self.axis);
        let ahead = offset.dot(along);
        // The closest points of the two lines, clamped to the segment, then to the axis, then to the segment again.
        let fraction = (slant.mul_sub(height, ahead) / (squared - slant * slant).max(squared * 1e-6))
            .max(0.0)
            .min(1.0);
        let height = fraction.mul_add(slant, height).max(-half_length).min(half_length);
        (height.mul_sub(slant, ahead) / squared).max(0.0).min(1.0)
    }
}
