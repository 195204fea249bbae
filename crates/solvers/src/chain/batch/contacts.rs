//! Eight chains against spheres, capsules and planes, in closed form.

use fearless_simd::{f32x8, prelude::*};
use glam::Vec3;

use super::{ChainBatch, Stored, carrying, lengths, transform};
use crate::{
    lanes::{Columns, Lanes},
    obstacle::{Obstacle, ObstacleShape},
};

/// A contact is kept while it is this near, as a share of a segment, since the other corrections may close the gap.
const SLACK: f32 = 0.1;

/// A plane that a place on a segment must stay outside of.
#[derive(Clone, Copy)]
pub struct Contact {
    point: usize,
    friction: f32,
    share: Lanes,
    normal: Stored,
    /// Where the place would be if it went with the obstacle, and how far from the plane that is.
    carried: Stored,
    gap: Lanes,
}

impl ChainBatch {
    /// Each contact is the tangent plane at the start of the substep, which for a convex shape lets nothing through.
    #[inline(always)]
    pub(super) fn find_contacts<S: Simd>(&mut self, simd: S, obstacle: &Obstacle, friction: f32) {
        let (core, (turn, shift)) = (Core::of(simd, obstacle), carrying(obstacle.before, obstacle.pose));
        let (root, friction) = (
            Columns::load(simd, &self.ranks[0].before),
            friction.midpoint(obstacle.friction),
        );
        let (room, obstacle_travel) = (core.distance(root).1, transform(simd, &turn, root, shift).length());
        let spin = turn.to_cols_array().iter().map(|part| part * part).sum::<f32>().sqrt();
        for point in 1..self.ranks.len() {
            let (node, length, far) = (
                &self.nodes[point],
                self.rest(point),
                Columns::load(simd, &self.ranks[point].before),
            );
            let way = Columns::load(simd, &self.ranks[point].position) - far;
            let travel = way.x.abs() + way.y.abs() + way.z.abs() + obstacle_travel + spin * node.arc;
            let (near, travel) = (
                Columns::load(simd, &self.ranks[point - 1].before),
                travel + SLACK * length,
            );
            if !core.is_within((near + far) * 0.5, travel + (0.5 * length + node.feel.radius)) {
                continue;
            }
            let nearest = core.nearest_share(near, far - near);
            for (share, arc, is_own) in [
                (f32x8::splat(simd, 1.0), node.arc, nearest.simd_ge(0.0)),
                (nearest, node.arc - length, nearest.simd_gt(0.0) & nearest.simd_lt(1.0)),
            ] {
                if !is_own.any_true() {
                    continue;
                }
                // A root may be held inside a body, as hair is in a head. The chain is given room to come out.
                let radius = (room + 0.3 * arc).min(node.feel.radius);
                let place = near.moved(far - near, share);
                let (normal, distance) = core.distance(place);
                let is_near = is_own & (distance - radius).simd_lt(travel);
                if is_near.any_true() {
                    let gap = Lanes::of(is_near.select(distance - radius, f32x8::splat(simd, 1e9)));
                    let carried = (place + transform(simd, &turn, place, shift)).stored();
                    self.contacts.push(Contact {
                        point,
                        friction,
                        share: Lanes::of(share),
                        normal: normal.stored(),
                        carried,
                        gap,
                    });
                }
            }
        }
    }

    /// Returns whether any moved a point by more than the lengths' tolerance.
    #[inline(always)]
    pub(super) fn resolve_contacts<S: Simd>(&mut self, simd: S) -> bool {
        let mut has_moved = false;
        for place in 0..self.contacts.len() {
            let Contact {
                point,
                friction,
                share,
                normal,
                carried,
                gap,
            } = &self.contacts[place];
            let (point, share, normal) = (*point, share.load(simd), Columns::load(simd, normal));
            let (near, far) = (
                Columns::load(simd, &self.ranks[point - 1].position),
                Columns::load(simd, &self.ranks[point].position),
            );
            let way = near.moved(far - near, share) - Columns::load(simd, carried);
            let depth = (-gap.load(simd) - way.dot(normal)).max(0.0);
            if !depth.simd_gt(0.0).any_true() {
                continue;
            }
            has_moved |= depth.simd_gt(lengths::TOLERANCE * self.rest(point)).any_true();
            let slip = way.moved(normal, -way.dot(normal));
            let push = (normal * depth).moved(slip, -(depth * *friction / slip.length()).min(1.0));
            let (rest, masses) = (
                -share + 1.0,
                [self.nodes[point - 1].inverse_mass, self.nodes[point].inverse_mass],
            );
            let give = (rest * rest).mul_add(masses[0], share * share * masses[1]);
            // Right beside a held point, a contact would have too much leverage.
            let over = give
                .simd_gt(0.02 * masses[0].max(masses[1]))
                .select(give.recip(), f32x8::splat(simd, 0.0));
            self.shift(simd, point - 1, push, rest * over * masses[0]);
            self.shift(simd, point, push, share * over * masses[1]);
        }
        has_moved
    }
}

/// A capsule's axis, or a plane's normal, at the start of the substep.
struct Core<S: Simd> {
    centre: Columns<S>,
    axis: Columns<S>,
    /// Half its length, and its radius.
    capsule: Option<(f32, f32)>,
}

impl<S: Simd> Core<S> {
    #[inline(always)]
    fn of(simd: S, obstacle: &Obstacle) -> Self {
        Self {
            centre: Columns::splat(simd, obstacle.before.position),
            axis: Columns::splat(simd, obstacle.before.rotation * Vec3::Y),
            capsule: if let ObstacleShape::Capsule { half_length, radius } = obstacle.shape {
                Some((half_length, radius))
            } else {
                None
            },
        }
    }

    #[inline(always)]
    fn off_axis(&self, place: Columns<S>, half_length: f32) -> Columns<S> {
        let out = place - self.centre;
        out.moved(self.axis, -out.dot(self.axis).max(-half_length).min(half_length))
    }

    /// The way out, and the distance from the surface.
    #[inline(always)]
    fn distance(&self, place: Columns<S>) -> (Columns<S>, f32x8<S>) {
        let Some((half_length, radius)) = self.capsule else {
            return (self.axis, (place - self.centre).dot(self.axis));
        };
        let (normal, length) = self.off_axis(place, half_length).direction_and_length();
        (normal, length - radius)
    }

    /// Whether any of the places is within its margin of the surface.
    #[inline(always)]
    fn is_within(&self, place: Columns<S>, margin: f32x8<S>) -> bool {
        let Some((half_length, radius)) = self.capsule else {
            return self.distance(place).1.simd_lt(margin).any_true();
        };
        let out = self.off_axis(place, half_length);
        out.dot(out).simd_lt((margin + radius) * (margin + radius)).any_true()
    }

    /// How far along a segment it comes nearest. For a plane that is always at an end.
    #[inline(always)]
    fn nearest_share(&self, start: Columns<S>, along: Columns<S>) -> f32x8<S> {
        let Some((half_length, _)) = self.capsule else {
            return f32x8::splat(start.x.simd, 1.0);
        };
        let (out, squared, slant) = (start - self.centre, along.dot(along).max(1e-30), along.dot(self.axis));
        let (height, ahead) = (out.dot(self.axis), out.dot(along));
        // Between the two lines, then within the axis, then within the segment again.
        let share = (slant.mul_sub(height, ahead) / (squared - slant * slant).max(squared * 1e-6))
            .max(0.0)
            .min(1.0);
        let height = share.mul_add(slant, height).max(-half_length).min(half_length);
        (height.mul_sub(slant, ahead) / squared).max(0.0).min(1.0)
    }
}
