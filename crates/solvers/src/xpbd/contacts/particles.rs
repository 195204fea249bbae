//! The contacts' copies of the points, and the projection that every kind of contact ends in.
//!
//! A light sheet that lies on a driven obstacle cannot bear a heavy body by being pushed to and fro between the two. So
//! a point that touches such an obstacle is *supported*: it is as heavy as the obstacle for whatever presses it on.
//! This is the shock propagation of Guendelman, Bridson and Fedkiw (2003), "Nonconvex Rigid Bodies with Stacking".

use glam::{Vec3, Vec3A};

/// A correction of more than this fraction of the room that there is may have pushed a part into its other neighbours.
const LARGE_CORRECTION: f32 = 0.2;
/// With less of a contact's weight than this on points that can move, leverage would fling them. They then move less
/// than it asks.
const MIN_FREE_WEIGHT: f32 = 0.3;

/// One pass over the contacts. Each after the first visits only what the one before it moved far.
#[derive(Clone, Copy)]
pub struct Pass {
    pub index: u32,
    pub dt: f32,
}

#[inline]
pub fn is_large(correction: f32, room: f32) -> bool {
    correction > LARGE_CORRECTION * room
}

/// A driven obstacle that a point has touched in this substep.
#[derive(Clone, Copy)]
pub struct Support {
    pub normal: Vec3,
    /// Where the point ends the substep if it sticks.
    pub anchor: Vec3,
    pub friction: f32,
    /// How much more slip friction can take back, in metres.
    pub grip: f32,
}

#[derive(Clone, Copy, Default)]
pub struct Particle {
    pub position: Vec3A,
    pub previous: Vec3A,
    pub inverse_mass: f32,
    /// The last pass that has to visit its contacts.
    pub disturbed_until: u32,
    pub body: u32,
    pub point: u32,
    /// Whether it has more than one candidate.
    pub is_shared: bool,
    /// Whether one of its pairs has been squeezed so thin that it must be checked for crossing.
    pub is_squeezed: bool,
    pub support: Option<Support>,
}

impl Particle {
    #[inline]
    pub fn any_disturbed<const N: usize>(all: &[Self], points: &[u32; N], pass: u32) -> bool {
        pass == 0 || points.iter().any(|&point| all[point as usize].disturbed_until >= pass)
    }

    /// Has the next pass visit the points' contacts. Returns whether they have any others.
    #[inline]
    pub fn disturb<const N: usize>(all: &mut [Self], points: &[u32; N], pass: Pass) -> bool {
        let mut is_shared = false;
        for &point in points {
            all[point as usize].disturbed_until = pass.index + 1;
            is_shared |= all[point as usize].is_shared;
        }
        is_shared
    }

    /// The fraction of a push along the unit `direction` that its support lets through, for a push of about `depth`.
    fn mobility(&self, direction: Vec3A, depth: f32) -> f32 {
        let Some(support) = &self.support else { return 1.0 };
        let cosine = -direction.dot(support.normal.into());
        let height = (Vec3::from(self.position) - support.anchor).dot(support.normal);
        if cosine <= 0.0 || height > depth {
            return 1.0;
        }
        let sine = (1.0 - cosine * cosine).max(0.0).sqrt();
        sine * (sine - support.friction * cosine).max(0.0)
    }

    fn grip(&self) -> f32 {
        self.support.map_or(0.0, |support| support.grip)
    }

    /// Moves it as far as its support allows.
    fn slide(&mut self, shift: Vec3A) {
        let Some(support) = &mut self.support else {
            self.position += shift;
            return;
        };
        let normal = Vec3A::from(support.normal);
        let offset = self.position - Vec3A::from(support.anchor) + shift;
        let height = offset.dot(normal);
        support.grip += support.friction * (-height).max(0.0);
        let (tangent, slip) = (offset - normal * height).normalize_and_length();
        let held = slip.min(support.grip);
        support.grip -= held;
        self.position = Vec3A::from(support.anchor) + normal * height.max(0.0) + tangent * (slip - held);
    }
}

/// A weighted sum of particles that must move by `depth` along `normal`.
pub struct Overlap<const N: usize> {
    pub points: [u32; N],
    pub weights: [f32; N],
    pub normal: Vec3A,
    pub depth: f32,
    pub friction: f32,
}

impl<const N: usize> Overlap<N> {
    #[inline]
    fn each<'a>(&self, all: &'a [Particle]) -> impl Iterator<Item = (&'a Particle, f32)> + use<'a, N> {
        self.points
            .into_iter()
            .map(move |point| &all[point as usize])
            .zip(self.weights)
    }

    #[inline]
    fn inverse_mass(&self, all: &[Particle], mobility: impl Fn(&Particle, f32) -> f32) -> f32 {
        let mut sum = 0.0;
        let mut free_weight = 0.0;
        for (particle, weight) in self.each(all) {
            let mobility = if particle.inverse_mass > 0.0 {
                mobility(particle, weight)
            } else {
                0.0
            };
            sum += particle.inverse_mass * mobility * weight * weight;
            free_weight += mobility * weight.abs();
        }
        if free_weight < MIN_FREE_WEIGHT && sum > 0.0 {
            sum * MIN_FREE_WEIGHT / free_weight
        } else {
            sum
        }
    }

    /// The direction and length of the slip past something that has moved by `other_motion`.
    #[inline]
    fn slip(&self, all: &[Particle], other_motion: Vec3A) -> (Vec3A, f32) {
        let motions = self
            .each(all)
            .map(|(particle, weight)| (particle.position - particle.previous) * weight);
        let motion = motions.sum::<Vec3A>() - other_motion;
        motion.reject_from_normalized(self.normal).normalize_and_length()
    }

    /// Projects the particles with Coulomb friction, whatever supports them, and returns the position impulse.
    /// `other_inverse_mass` is that of an obstacle along a direction.
    #[inline(always)]
    pub fn force_apart(
        &self,
        all: &mut [Particle],
        other_motion: Vec3A,
        other_inverse_mass: impl Fn(Vec3A) -> f32,
    ) -> Option<Vec3A> {
        let own_inverse_mass = self.inverse_mass(all, |_, _| 1.0);
        let inverse_mass = own_inverse_mass + other_inverse_mass(self.normal);
        if inverse_mass == 0.0 {
            return None;
        }
        let load = self.depth / inverse_mass;
        let (tangent, slip) = self.slip(all, other_motion);
        let drag = (slip / (own_inverse_mass + other_inverse_mass(tangent))).min(load * self.friction);
        let impulse = self.normal * load - tangent * drag;
        for (&point, weight) in self.points.iter().zip(self.weights) {
            let particle = &mut all[point as usize];
            particle.position += impulse * (weight * particle.inverse_mass);
        }
        Some(impulse)
    }

    /// Like `force_apart`, but supports hold.
    #[inline]
    pub fn resolve(
        &self,
        all: &mut [Particle],
        other_motion: Vec3A,
        other_inverse_mass: impl Fn(Vec3A) -> f32,
    ) -> Option<Vec3A> {
        if self.each(all).all(|(particle, _)| particle.support.is_none()) {
            return self.force_apart(all, other_motion, other_inverse_mass);
        }
        let mobility = |particle: &Particle, weight: f32| particle.mobility(self.normal * weight.signum(), self.depth);
        let inverse_mass = self.inverse_mass(all, mobility) + other_inverse_mass(self.normal);
        if inverse_mass == 0.0 {
            return None;
        }
        let load = self.depth / inverse_mass;
        self.slide(all, self.normal * load);

        let (tangent, slip) = self.slip(all, other_motion);
        let stopping = |own_inverse_mass: f32| slip / (own_inverse_mass + other_inverse_mass(tangent));
        let if_loose = stopping(self.inverse_mass(all, |_, _| 1.0));
        let if_stuck = stopping(self.inverse_mass(all, |particle, _| f32::from(particle.grip() == 0.0)));
        let stuck = self.each(all).filter(|(particle, _)| particle.grip() > 0.0);
        let grips = stuck.map(|(particle, weight)| particle.grip() / (particle.inverse_mass * weight.abs()));
        let drag = grips.fold(if_stuck, f32::min).max(if_loose).min(load * self.friction);
        self.slide(all, -tangent * drag);
        Some(self.normal * load - tangent * drag)
    }

    fn slide(&self, all: &mut [Particle], impulse: Vec3A) {
        for (&point, weight) in self.points.iter().zip(self.weights) {
            let particle = &mut all[point as usize];
            particle.slide(impulse * (weight * particle.inverse_mass));
        }
    }
}
