//! Where each point and obstacle is expected to go. Candidates that were found for these paths serve until something
//! strays from its path.

use std::sync::LazyLock;

use fearless_simd::{f32x8, prelude::*};
use glam::{Quat, Vec3, Vec3A};
use rayon::prelude::*;

use super::{
    boxes::{BlockBoxes, MovingBox},
    collides_with_itself, skin,
    surface::{Block, Surface, measure_hull},
};
use crate::{
    GOLDEN_ANGLE,
    box_tree::{Aabb, BoxTree},
    lanes::{AosVec3, LANES, SoaVec3, with_simd},
    obstacle::{Obstacle, ObstacleShape, Pose},
    xpbd::Deformable,
};

/// How far off its path a search expects any point to be, in spacings.
const TOLERANCE: f32 = 0.05;
/// How much further, as a fraction of the length of its path.
const TRAVEL_TOLERANCE: f32 = 0.1;
/// A point has strayed when it is this many tolerances off its path. A pair allows for one tolerance on each side, and
/// both sides are seldom far off toward each other, so this halves the candidates at little risk.
pub const STRAY: f32 = 2.0;
/// How far a free body may stray, and a driven one, as a fraction of a spacing plus the length of its path.
const FREE_TOLERANCE: f32 = 0.1;
const DRIVEN_TOLERANCE: f32 = 0.01;
/// A triangle faces each direction whose cosine with its normal is above this.
const MIN_FACING: f32 = 0.15;
/// A solid with less than this fraction of its volume may be inside out, and must pass through itself to recover.
const MIN_VOLUME: f32 = 0.5;
/// The fewest points that one thread takes.
const MIN_POINTS: usize = 2048;

/// Sixteen directions spread over a hemisphere.
static DIRECTIONS: LazyLock<[Vec3; 16]> = LazyLock::new(|| {
    std::array::from_fn(|index| {
        let height = (index as f32 + 0.5) / 16.0;
        let (sin, cos) = (GOLDEN_ANGLE * index as f32).sin_cos();
        (Vec3::new(cos, 0.0, sin) * (1.0 - height * height).sqrt()).with_y(height)
    })
});

/// The time that a search looks ahead.
#[derive(Clone, Copy)]
pub struct Outlook {
    /// In seconds from the start of the substep.
    pub horizon: f32,
    /// The length of the substep, whose constraints have been solved.
    pub dt: f32,
    /// Whether its contacts have been solved too, so that the points go on as they have just moved.
    pub is_after_contacts: bool,
}

/// A straight line from the start of the search's substep to the horizon.
#[derive(Clone, Copy)]
pub struct Path {
    pub start: Vec3A,
    pub end: Vec3A,
    pub tolerance: f32,
}

impl Path {
    #[inline]
    pub fn bounds(self) -> Aabb {
        let ends = Aabb {
            low: self.start.min(self.end),
            high: self.start.max(self.end),
        };
        ends.grown(self.tolerance)
    }
}

#[derive(Clone, Default)]
pub struct Paths {
    pub starts: Vec<Vec3A>,
    pub ends: Vec<Vec3A>,
    pub tolerances: Vec<f32>,
}

impl Paths {
    pub fn len(&self) -> usize {
        self.starts.len()
    }

    #[inline]
    pub fn get(&self, point: u32) -> Path {
        Path {
            start: self.starts[point as usize],
            end: self.ends[point as usize],
            tolerance: self.tolerances[point as usize],
        }
    }

    /// The starts and ends, and the tolerances.
    #[inline(always)]
    pub fn gather<S: Simd>(&self, simd: S, points: &[u32; LANES]) -> ([SoaVec3<S>; 2], f32x8<S>) {
        let starts = AosVec3::gather(simd, &self.starts, points).to_soa();
        let ends = AosVec3::gather(simd, &self.ends, points).to_soa();
        let mut tolerances = [0.0; LANES];
        for (tolerance, &point) in tolerances.iter_mut().zip(points) {
            *tolerance = self.tolerances[point as usize];
        }
        ([starts, ends], f32x8::load_array(simd, tolerances))
    }

    fn update(&mut self, body: &Deformable, outlook: Outlook) {
        let points = &body.points;
        let count = points.positions.len();
        let min_tolerance = TOLERANCE * body.spacing();
        self.starts.clone_from(&points.previous);
        self.ends.resize(count, Vec3A::ZERO);
        self.tolerances.resize(count, 0.0);
        let state = (&points.previous, &points.positions, &points.velocities);
        let all = (state, &mut self.ends, &mut self.tolerances).into_par_iter();
        all.with_min_len(MIN_POINTS)
            .for_each(|((&previous, &position, &velocity), end, tolerance)| {
                // A load drags a point aside in each substep, before contacts put it back.
                let correction = position.distance(previous + velocity * outlook.dt);
                let velocity = if outlook.is_after_contacts {
                    (position - previous) / outlook.dt
                } else {
                    velocity
                };
                let travel = velocity * outlook.horizon;
                *end = previous + travel;
                *tolerance = min_tolerance + TRAVEL_TOLERANCE * travel.length() + correction;
            });
    }

    /// Whether any point is off its path, of which `fraction` should be behind it.
    pub fn has_strayed(&self, positions: &[Vec3A], fraction: f32) -> bool {
        let any_off = |(chunk, positions): (usize, &[Vec3A])| {
            let first = chunk * MIN_POINTS;
            let paths = self.starts[first..]
                .iter()
                .zip(&self.ends[first..])
                .zip(&self.tolerances[first..]);
            paths.zip(positions).any(|(((start, end), tolerance), position)| {
                position.distance_squared(start.lerp(*end, fraction)) > (STRAY * tolerance).powi(2)
            })
        };
        if positions.len() < 2 * MIN_POINTS {
            return any_off((0, positions));
        }
        positions.par_chunks(MIN_POINTS).enumerate().any(any_off)
    }
}

/// What is known of the triangles below one node of the tree.
#[derive(Clone, Copy)]
pub struct Node {
    pub bounds: MovingBox,
    /// A bit for each direction that they all face, if the body collides with itself.
    pub facing: u32,
}

/// One body's paths, and the tree round them.
#[derive(Clone, Default)]
pub struct Forecast {
    /// The number that its first point has among those of all the bodies.
    pub first_id: u32,
    pub skin: f32,
    pub collides_with_itself: bool,
    pub paths: Paths,
    pub is_pinned: Vec<bool>,
    /// Its leaves are the patches of the body's surface.
    pub tree: BoxTree,
    pub nodes: Vec<Node>,
    /// The outward normal at each point. Empty for an open sheet.
    pub normals: Vec<Vec3A>,
    /// Whether each patch may meet another.
    pub is_paired: Vec<bool>,
    /// For each of the surface's blocks. Only those of paired patches are up to date.
    pub boxes: Vec<BlockBoxes>,
}

impl Forecast {
    pub fn update(&mut self, body: &Deformable, outlook: Outlook) {
        self.skin = skin(body);
        self.paths.update(body, outlook);
        self.is_pinned.clear();
        self.is_pinned.resize(self.paths.len(), false);
        for pin in &body.pins {
            self.is_pinned[pin.point as usize] = true;
        }
        self.is_paired.clear();
        self.is_paired.resize(body.surface.patch_count(), false);
        self.normals.clear();
        self.collides_with_itself = collides_with_itself(body);
        if let Some(hull) = body.hull() {
            let volume = measure_hull(hull, &self.paths.starts, &mut self.normals);
            self.collides_with_itself &= volume > MIN_VOLUME * body.surface.rest_volume;
        }
        self.refit(&body.surface);
    }

    fn refit(&mut self, surface: &Surface) {
        const EMPTY: Node = Node {
            bounds: MovingBox::EMPTY,
            facing: u32::MAX,
        };
        const CHUNK: usize = MIN_POINTS / 8;
        let count = surface.patch_count();
        let first_leaf = count.next_power_of_two();
        let directions = &*DIRECTIONS;
        self.nodes.resize(2 * first_leaf, EMPTY);
        self.nodes[first_leaf + count..].fill(EMPTY);
        let leaves = self.tree.reset(count).par_chunks_mut(CHUNK);
        let chunks = leaves.zip(self.nodes[first_leaf..].par_chunks_mut(CHUNK)).enumerate();
        chunks.for_each(|(chunk, (leaves, nodes))| {
            with_simd!(simd => for ((leaf, node), patch) in leaves.iter_mut().zip(nodes).zip(chunk * CHUNK..) {
                let triangles = &surface.blocks[surface.blocks_of(patch, 3).start];
                node.bounds = BlockBoxes::new(simd, triangles, &self.paths, self.skin).union(simd);
                if self.collides_with_itself {
                    node.facing = faced_directions(simd, triangles, &self.paths, directions);
                }
                *leaf = node.bounds.swept();
            });
        });
        self.tree.refit();
        for node in (BoxTree::ROOT..first_leaf).rev() {
            let [left, right] = [self.nodes[2 * node], self.nodes[2 * node + 1]];
            self.nodes[node] = Node {
                bounds: left.bounds.union(right.bounds),
                facing: left.facing & right.facing,
            };
        }
    }

    pub fn update_boxes(&mut self, surface: &Surface) {
        const CHUNK: usize = MIN_POINTS / 4;
        self.boxes.resize(surface.blocks.len(), BlockBoxes::default());
        if !self.is_paired.contains(&true) {
            return;
        }
        let chunks = self.boxes.par_chunks_mut(CHUNK).zip(surface.blocks.par_chunks(CHUNK));
        chunks.for_each(|(boxes, blocks)| {
            with_simd!(simd => for (boxes, block) in boxes.iter_mut().zip(blocks) {
                if self.is_paired[block.patch as usize] {
                    *boxes = BlockBoxes::new(simd, block, &self.paths, self.skin);
                }
            });
        });
    }

    #[inline]
    pub fn patch_bounds(&self, patch: usize) -> &MovingBox {
        &self.nodes[self.tree.first_leaf() + patch].bounds
    }

    /// The box round some points' paths and their skin.
    #[inline]
    pub fn bounds<const N: usize>(&self, points: [u32; N]) -> Aabb {
        let each = points.iter().map(|&point| self.paths.get(point).bounds());
        each.fold(Aabb::EMPTY, Aabb::union).grown(self.skin)
    }

    pub fn whole_bounds(&self) -> Aabb {
        self.tree.nodes[BoxTree::ROOT]
    }
}

/// A bit for each of `directions`, and for its opposite, that all the triangles face at both ends of their paths.
#[inline(always)]
fn faced_directions<S: Simd>(simd: S, triangles: &Block, paths: &Paths, directions: &[Vec3; 16]) -> u32 {
    let (a, _) = paths.gather(simd, &triangles.points[0]);
    let (b, _) = paths.gather(simd, &triangles.points[1]);
    let (c, _) = paths.gather(simd, &triangles.points[2]);
    let (first, _) = (b[0] - a[0]).cross(c[0] - a[0]).direction_and_length();
    let (last, _) = (b[1] - a[1]).cross(c[1] - a[1]).direction_and_length();
    let mut bits = 0;
    for &direction in directions {
        let direction = SoaVec3::splat(simd, direction);
        let cosines = [first.dot(direction), last.dot(direction)];
        let faces = cosines[0].min(cosines[1]).simd_gt(MIN_FACING).all_true();
        let faces_away = cosines[0].max(cosines[1]).simd_lt(-MIN_FACING).all_true();
        bits = bits << 2 | u32::from(faces) << 1 | u32::from(faces_away);
    }
    bits
}

/// An obstacle's expected motion, from the start of the search's substep to the horizon.
#[derive(Clone, Copy)]
pub struct ObstaclePath {
    pub start: Pose,
    pub end: Pose,
    /// The whole turn, as a scaled axis.
    turn: Vec3,
    /// The radius at which turning moves its surface. Zero for a ball.
    arm: f32,
    /// How far its surface may stray.
    tolerance: f32,
}

impl ObstaclePath {
    pub fn new(obstacle: &Obstacle, spacing: f32, Outlook { horizon, dt, .. }: Outlook) -> Self {
        let arm = match obstacle.shape {
            ObstacleShape::Capsule { half_length, .. } => half_length,
            // A plane, also one that is a part of another shape, has no size to go by.
            _ if obstacle.shape.bounding_radius().is_infinite() => 0.0,
            _ => obstacle.shape.bounding_radius(),
        };
        let start = obstacle.before;
        let travel = obstacle.velocity_at(obstacle.pose.position) * horizon;
        let turn = obstacle.spin * horizon;
        let end = Pose {
            position: start.position + travel,
            rotation: Quat::from_scaled_axis(turn) * start.rotation,
        };
        let mut path = Self {
            start,
            end,
            turn,
            arm,
            tolerance: 0.0,
        };
        let allowance = if obstacle.body.is_some() {
            FREE_TOLERANCE
        } else {
            DRIVEN_TOLERANCE
        };
        // Rounding alone moves the surface of a large obstacle.
        let rounding = 1e-6 * (arm + start.position.length());
        path.tolerance = allowance * (spacing + travel.length()) + rounding + path.error(obstacle.pose, dt / horizon);
        path
    }

    /// How far the surface at `pose` is from where it should be.
    fn error(&self, pose: Pose, fraction: f32) -> f32 {
        let position = self.start.position.lerp(self.end.position, fraction);
        let rotation = Quat::from_scaled_axis(self.turn * fraction) * self.start.rotation;
        position.distance(pose.position) + 2.0 * (pose.rotation * rotation.conjugate()).xyz().length() * self.arm
    }

    pub fn has_strayed(&self, pose: Pose, fraction: f32) -> bool {
        self.error(pose, fraction) > self.tolerance
    }

    /// The farthest that its surface may move.
    pub fn reach(&self) -> f32 {
        self.start.position.distance(self.end.position) + self.turn.length().min(2.0) * self.arm + self.tolerance
    }

    /// The path of a point in its frame. The tolerance covers the bulge of the arc.
    pub fn of_point(&self, local: Vec3) -> Path {
        let bulge = (self.turn.length_squared() / 8.0).min(2.0) * local.length();
        Path {
            start: self.start.to_world(local).into(),
            end: self.end.to_world(local).into(),
            tolerance: self.tolerance + bulge,
        }
    }
}
