//! Contacts between two parts of deformable surfaces.

use glam::Vec3A;

use super::{
    particles::{Overlap, Particle, Pass, is_large},
    proximity::{MIN_DISTANCE, Pairing, SAME_SIDE},
};

/// Parts count as crossing once they close to within this fraction of their thickness.
const MIN_CLEARANCE: f32 = 0.1;
/// Parts that are closer than this fraction of their thickness are checked for crossing.
const SQUEEZED: f32 = 0.4;

/// A point and a triangle, or two edges, that may touch.
#[derive(Clone, Copy)]
pub struct Pair {
    pub points: [u32; 4],
    /// The normal that last lay between the parts, or zero if none is known.
    pub side: Vec3A,
    pub pairing: Pairing,
    pub thickness: f32,
    pub friction: f32,
}

impl Pair {
    #[inline]
    fn each(&self, particles: &[Particle], place: impl Fn(&Particle) -> Vec3A) -> [Vec3A; 4] {
        let [a, b, c, d] = self.points;
        let place = |point: u32| place(&particles[point as usize]);
        [place(a), place(b), place(c), place(d)]
    }

    #[inline]
    pub fn may_touch(&self, particles: &[Particle]) -> bool {
        self.pairing
            .gap(self.side, &self.each(particles, |particle| particle.position))
            < self.thickness
    }

    /// Projects the contact. Returns whether that moved it far enough to call for another pass.
    #[inline(never)]
    pub fn solve(&mut self, particles: &mut [Particle], pass: Pass) -> bool {
        let to = self.each(particles, |particle| particle.position);
        let from = self.each(particles, |particle| particle.previous);
        let Some(touch) = self.pairing.touch(&from, &to, &mut self.side, self.thickness, pass.dt) else {
            return false;
        };
        let overlap = Overlap {
            points: self.points,
            weights: touch.weights.to_array(),
            normal: touch.normal,
            depth: touch.depth,
            friction: self.friction,
        };
        if overlap.resolve(particles, Vec3A::ZERO, |_| 0.0).is_none() {
            return false;
        }
        if touch.clearance < SQUEEZED * self.thickness {
            particles[self.points[0] as usize].is_squeezed = true;
            Particle::disturb(particles, &self.points, pass);
        }
        let room = touch.clearance.max(MIN_CLEARANCE * self.thickness);
        is_large(touch.depth, room) && Particle::disturb(particles, &self.points, pass)
    }

    /// Whether the parts, which began the substep on their own sides, all but pass through each other in it.
    pub fn crosses(&self, particles: &[Particle]) -> bool {
        let limit = MIN_CLEARANCE * self.thickness;
        let from = self.each(particles, |particle| particle.previous);
        let to = self.each(particles, |particle| particle.position);
        if self.pairing.gap(self.side, &to) > limit && self.pairing.gap(self.side, &from) > limit {
            return false;
        }
        let first = self.pairing.nearest(&from);
        let was_apart =
            first.distance > MIN_DISTANCE * self.thickness && first.offset.dot(self.side) > -SAME_SIDE * first.distance;
        let limit = limit.min(0.999 * first.distance);
        was_apart && self.pairing.sweep(&from, &to, first, limit).is_some()
    }
}
