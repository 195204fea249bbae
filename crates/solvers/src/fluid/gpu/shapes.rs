//! Shapes as lists of parts, in spacings. `shapes.wgsl` has the layout.

use std::{collections::HashMap, sync::Arc};

use glam::{Vec3, Vec3A};

use super::{
    layout::{Span, Words, floats, words},
    scene::Scene,
};
use crate::{
    box_tree::Aabb,
    obstacle::{DistanceField, Obstacle, ObstacleShape, Pose, Primitive},
};

pub const CAPSULE: u32 = 0;
pub const BOX: u32 = 1;
pub const CYLINDER: u32 = 2;
pub const HALF_SPACE: u32 = 3;
/// It has no inside.
pub const OPEN_MESH: u32 = 4;
/// It has one, which counts only near its faces.
pub const CLOSED_MESH: u32 = 5;
pub const SOLID_MESH: u32 = 6;

pub const LEAF_TRIANGLES: usize = 4;
/// The cache is emptied when it holds this many shapes more than twice those in use.
const SPARE_SHAPES: usize = 64;

pub type Part = [Words; 4];

pub fn part(pose: Pose, radius: f32, size: Vec3, kind: u32, mesh: Words) -> Part {
    let rotation = pose.rotation.to_array().map(f32::to_bits);
    [
        floats(pose.position, radius.min(1e18)),
        rotation,
        words(size, kind),
        mesh,
    ]
}

/// Writes a tree and the triangles in it, which hold their vertices' addresses. Returns the last vector of their part.
pub fn write_triangles(scene: &mut Scene, triangles: &mut [(Aabb, [u32; 3])]) -> Words {
    let [tree, first_leaf] = scene.tree(triangles, LEAF_TRIANGLES, |_| 0);
    let [first, count] = scene.list(triangles.iter().map(|&(_, [a, b, c])| [[a, b, c, 0]]));
    [tree, first_leaf, first, first + count]
}

/// Writes what a primitive needs, and returns its part.
fn write_primitive(scene: &mut Scene, pose: Pose, primitive: Primitive, spacing: f32) -> Part {
    let pose = Pose {
        position: pose.position / spacing,
        ..pose
    };
    let plain = |size: Vec3, radius: f32, kind: u32| part(pose, radius / spacing, size / spacing, kind, [0; 4]);
    match primitive {
        Primitive::Capsule { half_length, radius } => {
            plain(Vec3::new(radius, half_length, 0.0), radius + half_length, CAPSULE)
        }
        Primitive::Cylinder { half_length, radius } => {
            plain(Vec3::new(radius, half_length, 0.0), radius.hypot(half_length), CYLINDER)
        }
        Primitive::Box { half } => plain(half, half.length(), BOX),
        Primitive::Plane => plain(Vec3::ZERO, f32::INFINITY, HALF_SPACE),
        Primitive::Mesh {
            vertices,
            triangles,
            is_solid,
        } => {
            let [first, _] = scene.list(vertices.iter().map(|&vertex| [words(vertex / spacing, 0)]));
            let bounds = |triangle: [u32; 3]| Aabb::of(triangle.map(|at| Vec3A::from(vertices[at as usize] / spacing)));
            let placed = |&triangle: &[u32; 3]| (bounds(triangle), triangle.map(|vertex| first + vertex));
            let mesh = write_triangles(scene, &mut triangles.iter().map(placed).collect::<Vec<_>>());
            let radius = vertices.iter().map(|vertex| vertex.length()).fold(0.0, f32::max);
            let kind = if is_solid { SOLID_MESH } else { OPEN_MESH };
            part(pose, radius / spacing, Vec3::ZERO, kind, mesh)
        }
    }
}

fn write_shape(scene: &mut Scene, shape: &ObstacleShape, spacing: f32) -> Span {
    let mut parts = Vec::new();
    shape.for_each_primitive(Pose::default(), &mut |pose, primitive| {
        parts.push(write_primitive(scene, pose, primitive, spacing));
    });
    scene.list(parts)
}

fn address(field: &Arc<dyn DistanceField>) -> usize {
    Arc::as_ptr(field).addr()
}

/// The shapes with no formula that the scene's buffer keeps.
#[derive(Default)]
pub struct ShapeCache {
    spacing: f32,
    /// By address. Holding a shape keeps another from taking its address.
    parts: HashMap<usize, (Arc<dyn DistanceField>, Span)>,
}

impl ShapeCache {
    /// Clears the scene for a new tick, and makes sure that it keeps these obstacles' shapes.
    pub fn begin_tick(&mut self, scene: &mut Scene, obstacles: &[Obstacle], spacing: f32) {
        let is_stale = self.spacing != spacing || self.parts.len() > 2 * obstacles.len() + SPARE_SHAPES;
        if is_stale {
            self.parts.clear();
            self.spacing = spacing;
        }
        scene.clear(is_stale);
        for obstacle in obstacles {
            if let ObstacleShape::Other(field, _) = &obstacle.shape {
                let write = || (field.clone(), write_shape(scene, &obstacle.shape, spacing));
                self.parts.entry(address(field)).or_insert_with(write);
            }
        }
        scene.keep();
    }

    pub fn parts_of(&self, shape: &ObstacleShape, scene: &mut Scene) -> Span {
        match shape {
            ObstacleShape::Other(field, _) => self.parts[&address(field)].1,
            _ => write_shape(scene, shape, self.spacing),
        }
    }
}
