//! The last resort, for parts that would still cross after the contacts are solved: they move as one for the substep.
//!
//! These are the impact zones of Provot (1997), "Collision and Self-Collision Handling in Cloth Model Dedicated to
//! Design Garments", without the rotation. A zone keeps its momentum, unless a support stops it.

use glam::Vec3A;

use super::{pairs::Pair, particles::Particle};

/// The most times that zones grow in one substep. Pins can force a crossing that no zone prevents.
const MAX_ROUNDS: usize = 24;
/// The mass that stands for a driven point's, in kg.
const DRIVEN_MASS: f32 = 1e9;

/// Union–find.
#[derive(Clone, Default)]
pub struct DisjointSets {
    parents: Vec<u32>,
}

impl DisjointSets {
    pub fn reset(&mut self, count: usize) {
        self.parents.clear();
        self.parents.extend(0..count as u32);
    }

    fn root(&mut self, mut member: u32) -> u32 {
        while self.parents[member as usize] != member {
            let grandparent = self.parents[self.parents[member as usize] as usize];
            self.parents[member as usize] = grandparent;
            member = grandparent;
        }
        member
    }

    /// Returns whether they were apart.
    pub fn join(&mut self, first: u32, second: u32) -> bool {
        let first = self.root(first);
        let second = self.root(second);
        self.parents[first.max(second) as usize] = first.min(second);
        first != second
    }
}

#[derive(Clone, Copy, Default)]
struct Zone {
    /// The sum of mass times displacement.
    moment: Vec3A,
    mass: f32,
    has_grown: bool,
}

#[derive(Clone, Default)]
pub struct Zones {
    sets: DisjointSets,
    /// Each zone is kept at its root.
    zones: Vec<Zone>,
    /// The points that joined a zone in this round.
    joined: Vec<u32>,
}

impl Zones {
    pub fn reserve(&mut self, particle_count: usize) {
        self.sets.parents.clear();
        self.sets.parents.reserve(particle_count);
        self.zones.clear();
        self.zones.reserve(particle_count);
        self.joined.clear();
        self.joined.reserve(particle_count);
    }

    /// `pairs` come with the index of the particle that they count from. `pass` numbers the next pass over them.
    pub fn prevent_crossings<'a>(
        &mut self,
        particles: &mut [Particle],
        pairs: impl Iterator<Item = (usize, &'a Pair)> + Clone,
        pass: u32,
    ) {
        self.sets.reset(particles.len());
        for round in 0..MAX_ROUNDS as u32 {
            // The first round looks at everything that any pass has disturbed.
            let since = if round == 0 { 1 } else { pass + round };
            self.joined.clear();
            for (first, pair) in pairs.clone() {
                if Particle::any_disturbed(&particles[first..], &pair.points, since)
                    && pair.crosses(&particles[first..])
                {
                    let [a, others @ ..] = pair.points.map(|point| point + first as u32);
                    for other in others {
                        if self.sets.join(a, other) {
                            self.joined.push(a);
                        }
                    }
                }
            }
            if self.joined.is_empty() {
                return;
            }
            self.move_as_one(particles, pass + round + 1);
        }
    }

    fn move_as_one(&mut self, particles: &mut [Particle], next_pass: u32) {
        self.zones.clear();
        self.zones.resize(particles.len(), Zone::default());
        for &member in &self.joined {
            self.zones[self.sets.root(member) as usize].has_grown = true;
        }
        for (particle, index) in particles.iter().zip(0..) {
            let zone = &mut self.zones[self.sets.root(index) as usize];
            let mass = particle.inverse_mass.recip().min(DRIVEN_MASS);
            zone.moment += (particle.position - particle.previous) * mass;
            zone.mass += mass;
        }
        for (particle, index) in particles.iter().zip(0..) {
            if let Some(support) = particle.support {
                let zone = &mut self.zones[self.sets.root(index) as usize];
                let normal = Vec3A::from(support.normal);
                let least = Vec3A::from(support.anchor) - particle.previous;
                zone.moment += normal * (least * zone.mass - zone.moment).dot(normal).max(0.0);
            }
        }
        for (particle, index) in particles.iter_mut().zip(0..) {
            let zone = self.zones[self.sets.root(index) as usize];
            if zone.has_grown && particle.inverse_mass > 0.0 {
                particle.position = particle.previous + zone.moment / zone.mass;
                particle.disturbed_until = next_pass;
            }
        }
    }
}
