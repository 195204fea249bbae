//! What the particles touch. A wall adds density, so that pressure holds the liquid off it, and stops what still gets there.

use std::ops::Range;

use arrayvec::ArrayVec;
use glam::{Vec3, Vec3A};

use super::{
    block::{Block, LONGEST_MOVE, Row},
    cells::bounds,
    kernel,
    membrane::{Membrane, NOTICE, Spot},
};
use crate::obstacle::{Obstacle, ObstacleShape};

/// No particle comes nearer to a wall than this many spacings. At rest it keeps half of one.
pub const CLEARANCE: f32 = 0.25;
/// The most times that a particle's way past a body is measured in a substep.
const MAX_STRIDES: usize = 10;

/// Obstacles are in metres.
pub struct Walls<'a> {
    pub obstacles: &'a mut [Obstacle],
    pub membranes: &'a mut [Membrane],
    pub spacing: f32,
    /// Of a particle, in kg.
    pub mass: f32,
    /// Of the substep.
    pub seconds: f32,
}

#[derive(Clone, Copy, Debug)]
pub enum Wall {
    /// An obstacle that goes its own way.
    Driven,
    Free(u32),
    Membrane(u32, Spot),
}

#[derive(Clone, Copy, Debug)]
pub struct Touch {
    pub normal: Vec3A,
    /// The wall's, in this substep.
    pub motion: Vec3A,
    pub wall: Wall,
    pub row: u32,
    pub distance: f32,
    /// What the wall adds to the density, and how fast that falls with distance.
    pub density: f32,
    pub slope: f32,
}

impl Touch {
    /// The share of its slip along the wall that a particle loses in a substep, to first order.
    #[inline]
    pub fn grip(&self, viscosity: f32) -> f32 {
        2.0 * viscosity * self.slope
    }
}

/// A particle that ran into something which can be pushed.
#[derive(Clone, Copy)]
pub struct Blow {
    pub normal: Vec3A,
    pub wall: Wall,
    pub row: u32,
    /// In spacings a substep.
    pub closing: f32,
}

impl Walls<'_> {
    /// From the start of the substep, in spacings.
    #[inline]
    fn distance(&self, obstacle: &Obstacle, place: Vec3A) -> (f32, Vec3A) {
        let (distance, normal) = obstacle
            .shape
            .distance(obstacle.before.to_local((place * self.spacing).into()));
        (distance / self.spacing, obstacle.before.rotation * Vec3A::from(normal))
    }

    #[inline]
    fn motion(&self, obstacle: &Obstacle, place: Vec3A) -> Vec3A {
        Vec3A::from(obstacle.velocity_at((place * self.spacing).into())) * (self.seconds / self.spacing)
    }

    /// Whether a particle within `radius` of `middle` that moves up to `travel` may feel or reach it.
    fn is_near(&self, obstacle: &Obstacle, middle: Vec3A, radius: f32, travel: f32) -> bool {
        let own_travel = self.motion(obstacle, middle).length() + obstacle.spin.length() * self.seconds * radius;
        let margin = radius + (travel + own_travel + CLEARANCE).max(1.0);
        let apart = (middle * self.spacing).distance(obstacle.before.position.into()) - obstacle.shape.reach();
        apart < margin * self.spacing && self.distance(obstacle, middle).0 < margin
    }
}

/// The walls near a block. It is kept so that its memory is reused.
#[derive(Default)]
pub struct Nearby {
    obstacles: Vec<u32>,
    points: Vec<(Vec3A, u32)>,
    /// The rows that may reach a body in this substep, with the body and its distance.
    watched: Vec<(u32, u32, f32)>,
}

/// The middle and the radius of a ball round these rows, and the furthest that any may move.
fn extent(rows: &[Row]) -> (Vec3A, f32, f32) {
    let (low, high) = bounds(rows.iter().map(|row| row.position));
    let fastest = rows
        .iter()
        .map(|row| row.motion.length_squared())
        .fold(0.0, f32::max)
        .sqrt();
    (low.midpoint(high), low.distance(high) / 2.0, fastest.max(LONGEST_MOVE))
}

impl Nearby {
    /// Lists what each row touches, in the order of the rows.
    pub fn find(&mut self, rows: &[Row], groups: &[Range<usize>], walls: &Walls, touches: &mut Vec<Touch>) {
        touches.clear();
        self.watched.clear();
        self.obstacles.clear();
        let ((middle, radius, travel), (low, high)) = (extent(rows), bounds(rows.iter().map(|row| row.position)));
        // A block is long and thin, so its box rules out much that its ball does not.
        let may_meet = |obstacle: &Obstacle| {
            let (centre, reach) = (
                Vec3A::from(obstacle.before.position) / walls.spacing,
                obstacle.shape.reach() / walls.spacing,
            );
            let own_travel =
                (obstacle.velocity.length() / walls.spacing + obstacle.spin.length() * reach) * walls.seconds;
            let is_beside =
                !reach.is_finite() || centre.distance(centre.clamp(low, high)) < reach + travel + own_travel + 1.0;
            is_beside && walls.is_near(obstacle, middle, radius, travel)
        };
        self.obstacles.extend(
            (0..)
                .zip(walls.obstacles.iter())
                .filter(|(_, obstacle)| may_meet(obstacle))
                .map(|(number, _)| number),
        );
        for group in groups
            .iter()
            .filter(|_| !self.obstacles.is_empty() || !walls.membranes.is_empty())
        {
            let (start, members) = (touches.len(), || rows[group.clone()].iter().zip(group.start as u32..));
            let (middle, radius, travel) = extent(&rows[group.clone()]);
            for (number, obstacle) in self
                .obstacles
                .iter()
                .map(|&number| (number, &walls.obstacles[number as usize]))
            {
                // Every particle is held by a plane anyway, so only those that feel it matter.
                let is_plane = matches!(obstacle.shape, ObstacleShape::Plane);
                if !walls.is_near(obstacle, middle, radius, if is_plane { 0.0 } else { travel }) {
                    continue;
                }
                let wall = if obstacle.body.is_some() {
                    Wall::Free(number)
                } else {
                    Wall::Driven
                };
                let girth = if let ObstacleShape::Capsule { radius, .. } = obstacle.shape {
                    radius
                } else {
                    obstacle.shape.reach()
                };
                for (member, row) in members() {
                    let (distance, normal) = walls.distance(obstacle, member.position);
                    if !is_plane {
                        self.watched.push((row, number, distance));
                    }
                    if distance < 1.0 {
                        // A wall that curves away fills less of the kernel, and a speck next to none.
                        let share =
                            (1.0 + 0.5 * walls.spacing / girth).recip() * (girth / walls.spacing).min(1.0).powi(2);
                        let (density, slope) = kernel::wall(distance.max(0.0));
                        let motion = walls.motion(obstacle, member.position);
                        let (density, slope) = (density * share, slope * share);
                        touches.push(Touch {
                            normal,
                            motion,
                            wall,
                            row,
                            distance,
                            density,
                            slope,
                        });
                    }
                }
            }
            for (membrane, number) in walls.membranes.iter().zip(0..) {
                if middle.distance(middle.clamp(membrane.bounds.0, membrane.bounds.1)) > radius {
                    continue;
                }
                membrane.points_near(middle, &mut self.points);
                for (member, row) in members() {
                    let nearest = membrane.nearest(member.position, &self.points);
                    let Some((spot, distance, normal)) = nearest.filter(|nearest| nearest.1 < NOTICE) else {
                        continue;
                    };
                    let (density, slope) = kernel::wall(distance.max(0.0));
                    let (motion, wall) = (
                        membrane.place(spot, 1) - membrane.place(spot, 0),
                        Wall::Membrane(number, spot),
                    );
                    touches.push(Touch {
                        normal,
                        motion,
                        wall,
                        row,
                        distance,
                        density,
                        slope,
                    });
                }
            }
            if touches[start..].windows(2).any(|pair| pair[0].row >= pair[1].row) {
                touches[start..].sort_unstable_by(|a, b| a.row.cmp(&b.row).then(a.distance.total_cmp(&b.distance)));
                touches[start..]
                    .chunk_by_mut(|a, b| a.row == b.row)
                    .filter(|own| own.len() > 1)
                    .for_each(combine);
            }
        }
    }
}

/// Walls that one particle touches, nearest first, fill its kernel as if by chance, and parallel ones count once.
fn combine(touches: &mut [Touch]) {
    let mut counted: ArrayVec<(Vec3A, f32), 4> = ArrayVec::new();
    let mut open = 1.0;
    for touch in touches.iter_mut() {
        let unlike: f32 = counted
            .iter()
            .map(|(normal, _)| 1.0 - normal.dot(touch.normal).max(0.0))
            .product();
        let share = if counted.is_full() { 0.0 } else { unlike };
        let filled = touch.density * share;
        (touch.density, touch.slope) = (filled * open, touch.slope * share / (1.0 - filled));
        open *= 1.0 - filled;
        counted.extend((!counted.is_full()).then_some((touch.normal, filled)));
    }
    touches.iter_mut().for_each(|touch| touch.slope *= open);
}

impl Block {
    /// Corrects the `places` that its rows are going to, and their `motions`.
    pub fn keep_out(&mut self, walls: &Walls, places: &mut [Vec3A], motions: &mut [Vec3A]) {
        self.blows.clear();
        for touch in &self.touches {
            let (Wall::Membrane(number, spot), row) = (touch.wall, touch.row as usize) else {
                continue;
            };
            let depth = CLEARANCE - (places[row] - walls.membranes[number as usize].place(spot, 1)).dot(touch.normal);
            if depth > 0.0 {
                let closing = (touch.motion - motions[row]).dot(touch.normal).max(0.0);
                places[row] += touch.normal * depth;
                motions[row] += touch.normal * closing;
                self.blows.push(Blow {
                    normal: touch.normal,
                    wall: touch.wall,
                    row: touch.row,
                    closing,
                });
            }
        }
        // What cannot give way has the last word.
        for is_free in [true, false] {
            for &(row, number, distance) in &self.nearby.watched {
                let (obstacle, place) = (&walls.obstacles[number as usize], &mut places[row as usize]);
                let (start, motion) = (self.rows[row as usize].position, &mut motions[row as usize]);
                if obstacle.body.is_some() == is_free
                    && let Some(normal) = slide(obstacle, (start, distance), place, walls.spacing)
                {
                    let closing = (walls.motion(obstacle, *place) - *motion).dot(normal).max(0.0);
                    if is_free {
                        self.blows.push(Blow {
                            normal,
                            wall: Wall::Free(number),
                            row,
                            closing,
                        });
                    } else {
                        *motion += normal * closing;
                    }
                }
            }
        }
        for obstacle in walls
            .obstacles
            .iter()
            .filter(|obstacle| matches!(obstacle.shape, ObstacleShape::Plane))
        {
            let normal = obstacle.pose.rotation * Vec3A::Y;
            let least = normal.dot(obstacle.pose.position.into()) / walls.spacing + CLEARANCE;
            for ((place, motion), row) in places.iter_mut().zip(motions.iter_mut()).zip(&self.rows) {
                let depth = least - place.dot(normal);
                if depth > 0.0 {
                    // Two that a corner put in one place could never part.
                    *place += normal * (depth + 1e-3 * (row.rank % 16) as f32);
                    *motion += normal * (walls.motion(obstacle, *place) - *motion).dot(normal).max(0.0);
                }
            }
        }
    }
}

/// Walks a particle from its start to `place` in the obstacle's frame, by strides too short to cross the surface,
/// sliding where it meets it. Returns the normal there, if it did.
#[inline]
fn slide(obstacle: &Obstacle, (start, distance): (Vec3A, f32), place: &mut Vec3A, spacing: f32) -> Option<Vec3A> {
    let (mut at, clearance) = (obstacle.before.to_local((start * spacing).into()), CLEARANCE * spacing);
    let mut left = obstacle.pose.to_local((*place * spacing).into()) - at;
    if left.length() < distance * spacing - clearance {
        return None;
    }
    let mut met = None;
    for _ in 0..MAX_STRIDES {
        let (distance, normal) = obstacle.shape.distance(at);
        if distance < clearance {
            at += normal * (clearance - distance).min(LONGEST_MOVE * spacing);
            left -= normal * left.dot(normal).min(0.0);
            met = Some(normal);
        }
        if left == Vec3::ZERO {
            break;
        }
        let stride = left.clamp_length_max(0.9 * distance.max(clearance));
        (at, left) = (at + stride, left - stride);
    }
    *place = Vec3A::from(obstacle.pose.to_world(at)) / spacing;
    met.map(|normal| obstacle.pose.rotation * Vec3A::from(normal))
}
