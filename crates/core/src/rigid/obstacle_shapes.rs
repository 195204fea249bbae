//! Rapier's shapes as the particle solvers take them. A formula is many times quicker than asking Rapier.

use std::sync::Arc;

use bevy::math::{Vec2, Vec3};
use kinetarium_solvers::obstacle::{DistanceField, ObstacleShape, Pose};
use rapier3d::{
    parry::query::RayCast,
    prelude::{Pose as RapierPose, Ray, SharedShape},
};

/// Up to this many parts, trying each is quicker than a tree.
const FEW_PARTS: usize = 24;

/// Its radius, and half its length along y.
struct Cylinder(Vec2);

impl DistanceField for Cylinder {
    fn distance(&self, point: Vec3) -> (f32, Vec3) {
        let (outward, radius) = point.with_y(0.0).normalize_and_length();
        let (distance, way) = ObstacleShape::Box {
            half: self.0.extend(f32::MAX),
        }
        .distance(Vec3::new(radius, point.y, 0.0));
        (distance, outward * way.x + Vec3::Y * way.y)
    }
}

struct Parts(Vec<(Pose, ObstacleShape)>);

impl DistanceField for Parts {
    fn distance(&self, point: Vec3) -> (f32, Vec3) {
        let all = self
            .0
            .iter()
            .map(|(pose, shape)| (shape.distance(pose.to_local(point)), pose));
        let nearest = all.reduce(|best, next| if next.0.0 < best.0.0 { next } else { best });
        nearest.map_or((f32::MAX, Vec3::Y), |((distance, normal), pose)| {
            (distance, pose.rotation * normal)
        })
    }
}

struct Outline(SharedShape);

impl DistanceField for Outline {
    fn distance(&self, point: Vec3) -> (f32, Vec3) {
        let nearest = self.0.project_local_point(point, false);
        let (away, distance) = (point - nearest.point).normalize_and_length();
        if nearest.is_inside {
            (-distance, -away)
        } else {
            (distance, away)
        }
    }

    /// A place is inside a mesh if each of three rays from it meets an odd number of triangles. An open bowl has no inside.
    fn encloses(&self, point: Vec3) -> bool {
        // In no round proportion, so that they miss the edges of a mesh with round sizes.
        const RAYS: [Vec3; 3] = [
            Vec3::new(0.8137, 0.5281, 0.2473),
            Vec3::new(-0.6211, 0.1873, 0.7591),
            Vec3::new(0.1129, -0.8693, -0.4787),
        ];
        let Some(mesh) = self.0.as_trimesh() else { return false };
        let is_odd = |&direction: &Vec3| {
            let ray = Ray::new(point, direction);
            let near = mesh
                .bvh()
                .leaves(|node| node.aabb().intersects_local_ray(&ray, f32::MAX));
            near.filter(|&triangle| mesh.triangle(triangle).intersects_local_ray(&ray, f32::MAX))
                .count()
                % 2
                == 1
        };
        RAYS.iter().all(is_odd)
    }
}

pub fn obstacle_shape(shape: &SharedShape) -> ObstacleShape {
    if let Some(ball) = shape.as_ball() {
        ObstacleShape::Capsule {
            half_length: 0.0,
            radius: ball.radius,
        }
    } else if let Some(capsule) = shape.as_capsule() {
        ObstacleShape::Capsule {
            half_length: capsule.half_height(),
            radius: capsule.radius,
        }
    } else if let Some(cuboid) = shape.as_cuboid() {
        ObstacleShape::Box {
            half: cuboid.half_extents,
        }
    } else if shape.as_halfspace().is_some() {
        ObstacleShape::Plane
    } else {
        let parts = shape
            .as_compound()
            .map(|compound| compound.shapes())
            .filter(|parts| parts.len() <= FEW_PARTS);
        let part = |(pose, shape): &(RapierPose, SharedShape)| {
            (
                Pose {
                    position: pose.translation,
                    rotation: pose.rotation,
                },
                obstacle_shape(shape),
            )
        };
        let solid: Arc<dyn DistanceField> = match (shape.as_cylinder(), parts) {
            (Some(cylinder), _) => Arc::new(Cylinder(Vec2::new(cylinder.radius, cylinder.half_height))),
            (_, Some(parts)) if parts.iter().all(|part| part.1.as_convex_polyhedron().is_none()) => {
                Arc::new(Parts(parts.iter().map(part).collect()))
            }
            _ => Arc::new(Outline(shape.clone())),
        };
        let bounds = shape.compute_local_aabb();
        ObstacleShape::Other(solid, bounds.mins.abs().max(bounds.maxs.abs()).length())
    }
}
