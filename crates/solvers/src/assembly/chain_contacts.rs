//! A chain's contacts with other chains, and with the surfaces of cloth and soft bodies.
//!
//! The nearest points are found at the start of a substep, and the two parts are kept on their sides of the plane
//! between them. Nothing moves a point after that, so no speed and no load takes one part through the other.

use glam::{Vec3A, Vec4};

use super::Strand;
use crate::{
    chain::MIN_RESPONSE,
    geometry::{closest_barycentric, closest_fractions},
    xpbd::Deformable,
};

/// Parts that overlap, as at the start of a scene, come apart no faster than this, in m/s.
const SEPARATION_SPEED: f32 = 0.1;
/// A segment meets nothing that is nearer to a held end than this, as the end's weight.
const MAX_HELD_WEIGHT: f32 = 0.7;
const MAX_PASSES: usize = 4;
/// Another pass follows a correction of more than this share of the distance between the parts.
const TOLERANCE: f32 = 0.1;

/// What a point belongs to.
#[derive(Clone, Copy)]
pub enum Owner {
    Strand(u32),
    Body(u32),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Parts {
    /// The first point, against the triangle of the other three.
    PointAndTriangle,
    /// The first two points, against the last two.
    Segments,
}

/// Two parts that may touch within a slice.
#[derive(Clone, Copy)]
pub struct ChainContact {
    parts: Parts,
    points: [(Owner, u32); 4],
    /// The distance that they keep.
    thickness: f32,
    friction: f32,
    /// The weighted sum of the points goes from the second part to the first.
    weights: Vec4,
    /// That sum at the start of the substep: its direction and its length.
    normal: Vec3A,
    distance: f32,
    /// The least distance at the end of the substep.
    clearance: f32,
}

fn position((owner, point): (Owner, u32), strands: &[Strand], bodies: &[&mut Deformable]) -> Vec3A {
    match owner {
        Owner::Strand(strand) => strands[strand as usize].chain.positions[point as usize].into(),
        Owner::Body(body) => bodies[body as usize].points.positions[point as usize],
    }
}

fn inverse_mass((owner, point): (Owner, u32), strands: &[Strand], bodies: &[&mut Deformable]) -> f32 {
    match owner {
        Owner::Strand(strand) => strands[strand as usize].chain.inverse_mass(point as usize),
        Owner::Body(body) => bodies[body as usize].points.inverse_masses[point as usize],
    }
}

/// The weights add up to zero, so the sum is taken from the first point, which keeps its precision.
fn weighted_sum([a, b, c, d]: [Vec3A; 4], weights: Vec4) -> Vec3A {
    (b - a) * weights.y + (c - a) * weights.z + (d - a) * weights.w
}

impl ChainContact {
    pub fn new(parts: Parts, points: [(Owner, u32); 4], thickness: f32, friction: f32) -> Self {
        Self {
            parts,
            points,
            thickness,
            friction,
            weights: Vec4::ZERO,
            normal: Vec3A::ZERO,
            distance: 0.0,
            clearance: 0.0,
        }
    }

    /// Finds the nearest points, and returns the gap between the surfaces there.
    pub fn begin_substep(&mut self, strands: &[Strand], bodies: &[&mut Deformable], dt: f32) -> f32 {
        let positions = self.points.map(|point| position(point, strands, bodies));
        let [a, b, c, d] = positions;
        self.weights = match self.parts {
            Parts::PointAndTriangle => {
                let weights = closest_barycentric(a, [b, c, d]);
                Vec4::new(1.0, -weights.x, -weights.y, -weights.z)
            }
            Parts::Segments => {
                let [first, second] = closest_fractions([a, b], [c, d]);
                Vec4::new(1.0 - first, first, second - 1.0, -second)
            }
        };
        let between = weighted_sum(positions, self.weights);
        self.distance = between.length();
        self.normal = between.normalize_or_zero();
        self.clearance = self.thickness.min(self.distance + SEPARATION_SPEED * dt);
        self.distance - self.thickness
    }

    /// Projects the parts apart with Coulomb friction, and returns whether they moved far.
    fn solve(&self, strands: &mut [Strand], bodies: &mut [&mut Deformable]) -> bool {
        let positions = self.points.map(|point| position(point, strands, bodies));
        let between = weighted_sum(positions, self.weights);
        let depth = self.clearance - between.dot(self.normal);
        if depth <= 0.0 || self.normal == Vec3A::ZERO {
            return false;
        }
        let inverse_masses = Vec4::from(self.points.map(|point| inverse_mass(point, strands, bodies)));
        let inverse_mass = inverse_masses.dot(self.weights * self.weights);
        // Things that are held at one place touch there, and could only fight their holder.
        let is_at_held_end = |index: usize| {
            matches!(self.points[index].0, Owner::Strand(_))
                && inverse_masses[index] == 0.0
                && self.weights[index].abs() > MAX_HELD_WEIGHT
        };
        if inverse_mass == 0.0 || (0..4).any(is_at_held_end) {
            return false;
        }
        let responses = (inverse_masses * self.weights).abs();
        let inverse_mass = inverse_mass.max(responses.max_element() * MIN_RESPONSE.sqrt());
        let slip = between.reject_from_normalized(self.normal);
        let impulse = (self.normal * depth - slip.clamp_length_max(self.friction * depth)) / inverse_mass;
        for (index, (owner, point)) in self.points.into_iter().enumerate() {
            let impulse = impulse * self.weights[index];
            match owner {
                Owner::Strand(strand) => strands[strand as usize].chain.push(point as usize, impulse.into()),
                Owner::Body(body) => {
                    bodies[body as usize].points.positions[point as usize] += impulse * inverse_masses[index]
                }
            }
        }
        depth > TOLERANCE * self.clearance
    }
}

pub fn solve(contacts: &[ChainContact], strands: &mut [Strand], bodies: &mut [&mut Deformable]) {
    for _ in 0..MAX_PASSES {
        let mut has_moved = false;
        for contact in contacts {
            has_moved |= contact.solve(strands, bodies);
        }
        if !has_moved {
            break;
        }
    }
}
