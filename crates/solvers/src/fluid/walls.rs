//! Finds the liquid's boundaries, which are called walls here whether they are obstacles or membranes.

use std::ops::Range;

use glam::{Vec3, Vec3A};

use super::{
    collisions::CLEARANCE,
    columns::Vectors,
    membrane::{CONTACT_RANGE, Membrane, SurfacePoint},
    mirror::MAX_MIRRORS,
};
use crate::obstacle::{Obstacle, ObstacleShape};

/// A particle further from a wall than this many spacings has no image in reach that matters.
pub const MIRROR_RANGE: f32 = 1.4;
/// How far to each side a shape with no formula is probed for edges, in spacings.
pub const PROBE_OFFSET: f32 = 0.8;
/// How much the probes' falls lessen the coverage. It gives a half at the edge of a box.
pub const EDGE_FACTOR: f32 = 5.2;

/// The boundaries in one substep. Obstacles are in metres.
pub struct Walls<'a> {
    pub obstacles: &'a mut [Obstacle],
    pub membranes: &'a mut [Membrane],
    pub spacing: f32,
    /// The mass of a particle of the lightest liquid, in kg.
    pub mass: f32,
    /// The duration of the substep.
    pub seconds: f32,
}

#[derive(Clone, Copy, Debug)]
pub enum Wall {
    /// The ground, or a side of a tank.
    Plane,
    /// Any other kinematic obstacle.
    Driven,
    /// A free body, by its index among the obstacles.
    Free(u32),
    Membrane(u32, SurfacePoint),
}

impl Wall {
    pub fn is_kinematic(self) -> bool {
        matches!(self, Self::Plane | Self::Driven)
    }
}

/// A particle near a wall.
#[derive(Clone, Copy, Debug)]
pub struct BoundaryContact {
    pub normal: Vec3,
    /// The wall's velocity, in spacings a substep.
    pub velocity: Vec3,
    pub wall: Wall,
    pub particle: u32,
    pub distance: f32,
    /// 1 for an endless flat wall, and less near an edge or where the wall curves away.
    pub coverage: f32,
    /// The wall's push on the particle for a unit of pressure. It is about the area that the particle wets.
    pub gradient: f32,
    /// From 0 under deeper liquid, to 1 in a film one particle thick.
    pub thinness: f32,
}

impl BoundaryContact {
    fn new(particle: usize, wall: Wall, (distance, normal): (f32, Vec3), velocity: Vec3, coverage: f32) -> Self {
        Self {
            normal,
            velocity,
            wall,
            particle: particle as u32,
            distance,
            coverage,
            gradient: 0.0,
            thinness: 0.0,
        }
    }

    #[inline(always)]
    pub fn height(&self) -> f32 {
        self.distance.max(0.0)
    }
}

impl Walls<'_> {
    /// The signed distance in spacings and the outward normal, at the start of the substep.
    #[inline]
    fn distance(&self, obstacle: &Obstacle, position: Vec3) -> (f32, Vec3) {
        let local = obstacle.before.to_local(position * self.spacing);
        let (distance, normal) = obstacle.shape.distance(local);
        (distance / self.spacing, obstacle.before.rotation * normal)
    }

    #[inline]
    pub fn velocity(&self, obstacle: &Obstacle, position: Vec3) -> Vec3 {
        obstacle.velocity_at(position * self.spacing) * (self.seconds / self.spacing)
    }

    /// Whether a particle in a box that moves up to `travel` may feel or reach `obstacle`.
    fn is_near(&self, obstacle: &Obstacle, (low, high): (Vec3A, Vec3A), travel: f32) -> bool {
        let centre = Vec3A::from(obstacle.before.position) / self.spacing;
        let reach = obstacle.shape.bounding_radius() / self.spacing;
        let own_travel = (obstacle.velocity.length() / self.spacing + obstacle.spin.length() * reach) * self.seconds;
        let margin = (travel + own_travel + CLEARANCE).max(MIRROR_RANGE);
        centre.distance(centre.clamp(low, high)) < reach + margin
            && self.distance(obstacle, low.midpoint(high).into()).0 < low.distance(high) / 2.0 + margin
    }

    /// How much of a half space an obstacle fills, as seen from `position`.
    fn coverage(&self, obstacle: &Obstacle, position: Vec3, (distance, normal): (f32, Vec3)) -> f32 {
        let (flatness, radius) = match obstacle.shape {
            ObstacleShape::Plane => (1.0, f32::INFINITY),
            ObstacleShape::Capsule { radius, .. } => ((1.0 + 0.5 * self.spacing / radius).recip(), radius),
            ObstacleShape::Box { half } => {
                let beyond = (obstacle.before.to_local(position * self.spacing).abs() - half) / self.spacing;
                // A straight line fits the share of the kernel that lies on the box's side of an edge.
                let mut shares = (0.5 - 0.6 * beyond).clamp(Vec3::ZERO, Vec3::ONE);
                shares[beyond.max_position()] = 1.0;
                (shares.element_product(), half.length())
            }
            ObstacleShape::Other(_, radius) if distance < 1.0 => {
                let (first, second) = normal.any_orthonormal_pair();
                let fall = |side: Vec3| (self.distance(obstacle, position + side * PROBE_OFFSET).0 - distance).max(0.0);
                let falls: f32 = [first, second, -first, -second]
                    .map(|side| fall(side).powi(2))
                    .iter()
                    .sum();
                ((1.0 + EDGE_FACTOR * falls).recip(), radius)
            }
            ObstacleShape::Other(_, radius) => (1.0, radius),
        };
        // A tiny obstacle fills next to none of the kernel.
        flatness * (radius / self.spacing).min(1.0).powi(2)
    }
}

/// A plane at the start of the substep, in spacings.
#[derive(Clone, Copy)]
struct Plane {
    obstacle: u32,
    normal: Vec3,
    height: f32,
}

impl Plane {
    /// Whether any of a box is in the mirror's range.
    #[inline]
    fn is_near(&self, (low, high): (Vec3A, Vec3A)) -> bool {
        let normal = Vec3A::from(self.normal);
        Vec3A::select(normal.cmpgt(Vec3A::ZERO), low, high).dot(normal) - self.height < MIRROR_RANGE
    }
}

/// The walls near a block.
#[derive(Default)]
pub struct Nearby {
    planes: Vec<Plane>,
    obstacles: Vec<u32>,
    /// The furthest that a particle of the block may move.
    travel: f32,
    points: Vec<(Vec3A, u32)>,
    pub collision_candidates: Vec<CollisionCandidate>,
}

/// A particle that may reach an obstacle in this substep.
#[derive(Clone, Copy)]
pub struct CollisionCandidate {
    pub particle: u32,
    pub obstacle: u32,
    /// At the start of the substep, in spacings.
    pub distance: f32,
}

impl Nearby {
    /// Lists the obstacles near the box round a block.
    pub fn begin(&mut self, bounds: (Vec3A, Vec3A), travel: f32, walls: &Walls) {
        self.planes.clear();
        self.obstacles.clear();
        self.collision_candidates.clear();
        self.travel = travel;
        for (obstacle, index) in walls.obstacles.iter().zip(0..) {
            if matches!(obstacle.shape, ObstacleShape::Plane) {
                let normal = obstacle.before.rotation * Vec3::Y;
                let plane = Plane {
                    obstacle: index,
                    normal,
                    height: normal.dot(obstacle.before.position) / walls.spacing,
                };
                self.planes.extend(plane.is_near(bounds).then_some(plane));
            } else if walls.is_near(obstacle, bounds, travel) {
                self.obstacles.push(index);
            }
        }
    }

    /// Adds the contacts of some particles in a box, in the order of the particles, and nearest first for each.
    pub fn find(
        &mut self,
        members: Range<usize>,
        bounds: (Vec3A, Vec3A),
        positions: &Vectors,
        walls: &Walls,
        contacts: &mut Vec<BoundaryContact>,
    ) {
        let start = contacts.len();
        for plane in self.planes.iter().filter(|plane| plane.is_near(bounds)) {
            for particle in members.clone() {
                let position = positions.get(particle);
                let distance = position.dot(plane.normal) - plane.height;
                if distance < MIRROR_RANGE {
                    let velocity = walls.velocity(&walls.obstacles[plane.obstacle as usize], position);
                    let nearest = (distance, plane.normal);
                    contacts.push(BoundaryContact::new(particle, Wall::Plane, nearest, velocity, 1.0));
                }
            }
        }
        self.find_on_obstacles(members.clone(), bounds, positions, walls, contacts);
        self.find_on_membranes(members, bounds, positions, walls, contacts);

        let found = &mut contacts[start..];
        if !found.is_sorted_by(|a, b| a.particle < b.particle) {
            found.sort_unstable_by(|a, b| a.particle.cmp(&b.particle).then(a.distance.total_cmp(&b.distance)));
            for overlapping in found.chunk_by_mut(|a, b| a.particle == b.particle) {
                share_coverage(overlapping);
            }
        }
    }

    fn find_on_obstacles(
        &mut self,
        members: Range<usize>,
        bounds: (Vec3A, Vec3A),
        positions: &Vectors,
        walls: &Walls,
        contacts: &mut Vec<BoundaryContact>,
    ) {
        for &index in &self.obstacles {
            let obstacle = &walls.obstacles[index as usize];
            if !walls.is_near(obstacle, bounds, self.travel) {
                continue;
            }
            let wall = obstacle.body.as_ref().map_or(Wall::Driven, |_| Wall::Free(index));
            for particle in members.clone() {
                let position = positions.get(particle);
                let nearest = walls.distance(obstacle, position);
                self.collision_candidates.push(CollisionCandidate {
                    particle: particle as u32,
                    obstacle: index,
                    distance: nearest.0,
                });
                if nearest.0 < MIRROR_RANGE {
                    let velocity = walls.velocity(obstacle, position);
                    let coverage = walls.coverage(obstacle, position, nearest);
                    contacts.push(BoundaryContact::new(particle, wall, nearest, velocity, coverage));
                }
            }
        }
    }

    fn find_on_membranes(
        &mut self,
        members: Range<usize>,
        (low, high): (Vec3A, Vec3A),
        positions: &Vectors,
        walls: &Walls,
        contacts: &mut Vec<BoundaryContact>,
    ) {
        for (membrane, index) in walls.membranes.iter().zip(0..) {
            if low.cmpgt(membrane.bounds.1).any() || high.cmplt(membrane.bounds.0).any() {
                continue;
            }
            membrane.points_near(low.midpoint(high), &mut self.points);
            for particle in members.clone() {
                let nearest = membrane.nearest(positions.get(particle).into(), &self.points);
                if let Some((point, distance, normal)) = nearest.filter(|nearest| nearest.1 < CONTACT_RANGE) {
                    let velocity = membrane.position_at(point, 1) - membrane.position_at(point, 0);
                    let wall = Wall::Membrane(index, point);
                    let nearest = (distance, normal.into());
                    contacts.push(BoundaryContact::new(particle, wall, nearest, velocity.into(), 1.0));
                }
            }
        }
    }
}

/// Keeps one particle's walls, given nearest first, from filling the same space twice, and puts those that count first.
fn share_coverage(contacts: &mut [BoundaryContact]) {
    let mut counted = 0;
    for next in 0..contacts.len() {
        let normal = contacts[next].normal;
        let overlap = |nearer: &BoundaryContact| nearer.coverage * nearer.normal.dot(normal).max(0.0);
        let unfilled = 1.0 - contacts[..counted].iter().map(overlap).sum::<f32>();
        let coverage = contacts[next].coverage.min(unfilled);
        if counted < MAX_MIRRORS && coverage > 0.01 {
            contacts[next].coverage = coverage;
            contacts.swap(counted, next);
            counted += 1;
        } else {
            contacts[next].coverage = 0.0;
        }
    }
}
