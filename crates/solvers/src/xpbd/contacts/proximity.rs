//! How a point and a triangle, or two edges, lie to each other, and where they meet in a substep.

use glam::{Mat3A, Vec3A, Vec4};

use super::forecast::Path;
use crate::geometry::{closest_barycentric, closest_fractions};

/// The fastest that an existing overlap is pushed apart, in m/s.
const MAX_SEPARATION_SPEED: f32 = 1.0;
/// A shallow overlap parts only as fast as this acceleration over its depth would make it, in m/s².
const SEPARATION_ACCELERATION: f32 = 20.0;
/// A normal that has turned by less than the angle of this cosine is taken to be on the same side, without a sweep.
pub const SAME_SIDE: f32 = 0.8;
/// Below this fraction of the thickness, a distance is too short to give a direction.
pub const MIN_DISTANCE: f32 = 0.002;

/// What four points form. Normals point from the second part to the first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pairing {
    PointTriangle,
    EdgeEdge,
}

/// The nearest points of the two parts.
#[derive(Clone, Copy)]
pub struct Nearest {
    /// Barycentric weights, negative for the second part, so that the weighted sum of the points is `offset`.
    pub weights: Vec4,
    pub offset: Vec3A,
    pub distance: f32,
}

impl Nearest {
    /// Whether neither lies on the border of its part.
    pub fn is_interior(&self) -> bool {
        self.weights.abs().min_element() > 0.0
    }
}

/// One contact, linearised: the weighted sum of the points must move by `depth` along `normal`.
#[derive(Clone, Copy)]
pub struct Touch {
    pub weights: Vec4,
    pub normal: Vec3A,
    pub depth: f32,
    /// The distance that the parts then have.
    pub clearance: f32,
}

/// The weights add up to zero, so the sum is taken about the first point, which keeps its precision.
#[inline]
pub fn weighted_sum(weights: Vec4, [a, b, c, d]: &[Vec3A; 4]) -> Vec3A {
    (b - a) * weights.y + (c - a) * weights.z + (d - a) * weights.w
}

/// The distance to keep in this substep, for parts that should be `thickness` apart and began it `distance` apart.
#[inline]
pub fn clearance(thickness: f32, distance: f32, dt: f32) -> f32 {
    let overlap = (thickness - distance).max(0.0);
    let speed = (2.0 * SEPARATION_ACCELERATION * overlap).sqrt();
    thickness.min(distance + speed.min(MAX_SEPARATION_SPEED) * dt)
}

impl Pairing {
    #[inline]
    pub fn with_first_part_of(corners: usize) -> Self {
        if corners == 1 {
            Self::PointTriangle
        } else {
            Self::EdgeEdge
        }
    }

    #[inline]
    pub fn nearest(self, points: &[Vec3A; 4]) -> Nearest {
        let [a, b, c, d] = *points;
        let weights = match self {
            Self::PointTriangle => {
                let weights = closest_barycentric(a, [b, c, d]);
                Vec4::new(1.0, -weights.x, -weights.y, -weights.z)
            }
            Self::EdgeEdge => {
                let [first, second] = closest_fractions([a, b], [c, d]);
                Vec4::new(1.0 - first, first, second - 1.0, -second)
            }
        };
        let offset = weighted_sum(weights, points);
        Nearest {
            weights,
            offset,
            distance: offset.length(),
        }
    }

    /// The width of the slab across `normal` that lies between the parts, which is never more than their distance.
    #[inline]
    pub fn gap(self, normal: Vec3A, [a, b, c, d]: &[Vec3A; 4]) -> f32 {
        let heights = Mat3A::from_cols(b - a, c - a, d - a).transpose() * normal;
        // The second point counts with the first for an edge. Arithmetic is quicker here than a branch.
        let is_own = f32::from(self == Self::EdgeEdge);
        let greater = |a: f32, b: f32| if a > b { a } else { b };
        let own = greater(-heights.x * is_own, 0.0);
        -own - greater(heights.x - is_own * f32::MAX, greater(heights.y, heights.z))
    }

    /// The nearest points at the start of the paths, if the parts may come within `thickness` of each other on them.
    #[inline]
    pub fn may_meet(self, paths: [Path; 4], thickness: f32) -> Option<Nearest> {
        let nearest = self.nearest(&paths.map(|path| path.start));
        let [a, b, c, d] = paths.map(|path| path.tolerance);
        let reach = match self {
            Self::PointTriangle => thickness + a + b.max(c).max(d),
            Self::EdgeEdge => thickness + a.max(b) + c.max(d),
        };
        let closes = || self.gap(nearest.offset, &paths.map(|path| path.end)) < reach * nearest.distance;
        (nearest.distance < reach || closes()).then_some(nearest)
    }

    /// The nearest points when the parts, which are `nearest` at `from`, first come within `limit` on the way to `to`.
    ///
    /// Each step lasts until the slab between the parts could have closed. This is the conservative advancement of
    /// Mirtich (1996), "Impulse-based Dynamic Simulation of Rigid Body Systems".
    pub fn sweep(self, from: &[Vec3A; 4], to: &[Vec3A; 4], mut nearest: Nearest, limit: f32) -> Option<Nearest> {
        const MAX_STEPS: usize = 16;
        let mut time = 0.0;
        for _ in 0..MAX_STEPS {
            let final_gap = self.gap(nearest.offset / nearest.distance, to);
            if final_gap >= limit {
                return None;
            }
            // Aiming a little past the limit ends the search in a few steps.
            time += (1.0 - time) * ((nearest.distance - 0.9 * limit) / (nearest.distance - final_gap)).min(1.0);
            nearest = self.nearest(&std::array::from_fn(|index| from[index].lerp(to[index], time)));
            if nearest.distance < limit {
                break;
            }
        }
        Some(nearest)
    }

    /// The contact, if any, of parts that move from `from` to `to` and must stay `thickness` apart. `side` is the
    /// normal that last lay between them, and is kept up to date.
    #[inline]
    pub fn touch(self, from: &[Vec3A; 4], to: &[Vec3A; 4], side: &mut Vec3A, thickness: f32, dt: f32) -> Option<Touch> {
        let nearest = self.nearest(to);
        let has_direction = nearest.distance > MIN_DISTANCE * thickness;
        let weights = if has_direction && nearest.offset.dot(*side) > SAME_SIDE * nearest.distance {
            *side = nearest.offset / nearest.distance;
            if nearest.distance >= thickness {
                return None;
            }
            nearest.weights
        } else {
            self.find_side(from, to, nearest, side, thickness)?
        };
        let normal = *side;
        // The length, since parts that slide round each other would seem to have been closer along the new normal.
        let first_offset = weighted_sum(weights, from);
        let first_height = first_offset.dot(normal);
        let first_distance = if first_height > 0.0 {
            first_offset.length()
        } else {
            first_height
        };
        let clearance = clearance(thickness, first_distance, dt);
        let depth = clearance - weighted_sum(weights, to).dot(normal);
        (depth > 0.0).then_some(Touch {
            weights,
            normal,
            depth,
            clearance,
        })
    }

    /// Decides whether parts that end up `last` have gone through each other or round, and returns the weights to use.
    fn find_side(
        self,
        from: &[Vec3A; 4],
        to: &[Vec3A; 4],
        last: Nearest,
        side: &mut Vec3A,
        thickness: f32,
    ) -> Option<Vec4> {
        let first = self.nearest(from);
        if first.distance <= MIN_DISTANCE * thickness {
            return Some(first.weights);
        }
        let normal = first.offset / first.distance;
        let was_through = normal.dot(*side) < -SAME_SIDE;
        if was_through {
            *side = -normal;
            return Some(first.weights);
        }
        let limit = 0.8 * thickness.min(first.distance);
        let met = self.sweep(from, to, first, limit).unwrap_or(last);
        if met.offset.dot(normal) < 0.0 && met.distance >= limit {
            // They went round each other, maybe through a neighbour that will put them back. So no side is known.
            *side = Vec3A::ZERO;
            return None;
        }
        *side = met.offset.normalize_or(normal);
        Some(met.weights)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    #[test]
    fn a_sweep_meets_what_many_small_steps_meet() {
        const LIMIT: f32 = 0.02;
        let mut random = Random::new(22);
        let mut hits = 0;
        for pairing in [Pairing::PointTriangle, Pairing::EdgeEdge].repeat(1000) {
            let mut point = || Vec3A::from([(); 3].map(|()| random.between(-1.0, 1.0) as f32));
            let from = [(); 4].map(|()| point());
            let to = from.map(|start| start + point());
            let first = pairing.nearest(&from);
            if first.distance < 2.0 * LIMIT {
                continue;
            }
            let distance_at = |step: u16| {
                let points = std::array::from_fn(|index| from[index].lerp(to[index], f32::from(step) / 400.0));
                pairing.nearest(&points).distance
            };
            let least = (0..=400).map(distance_at).fold(f32::MAX, f32::min);
            match pairing.sweep(&from, &to, first, LIMIT) {
                Some(_) => hits += usize::from(least < LIMIT),
                None => assert!(least > 0.89 * LIMIT, "{from:?} {to:?}"),
            }
        }
        assert!(hits > 50);
    }
}
