//! Rapier's shapes as the particle solvers take them. A formula is many times quicker than asking Rapier.

use std::{
    collections::HashSet,
    sync::{Arc, OnceLock},
};

use bevy::math::{Quat, Vec2, Vec3, Vec3Swizzles};
use kinetarium_solvers::{
    features::{Feature, Features},
    obstacle::{ContactPlane, DistanceField, ObstacleShape, Pose, Primitive},
};
use rapier3d::{
    parry::{query::RayCast, shape::TypedShape},
    prelude::{Pose as RapierPose, Ray, SharedShape, TriMesh, TriMeshFlags, Triangle},
};

/// Up to this many parts, trying each is quicker than a tree.
const FEW_PARTS: usize = 24;
/// A height field is solid to this many metres below its surface, which leaves room for caves.
const TERRAIN_DEPTH: f32 = 0.5;

/// A shape's corners and edges. Only cloth and soft bodies need them, so they are found when one first comes near.
type LazyFeatures = OnceLock<Features>;

/// Its radius, and half its length along y.
struct Cylinder(Vec2, LazyFeatures);

impl DistanceField for Cylinder {
    fn distance(&self, point: Vec3) -> (f32, Vec3) {
        let (outward, radius) = point.with_y(0.0).normalize_and_length();
        let (distance, way) = ObstacleShape::Box {
            half: self.0.extend(f32::MAX),
        }
        .distance(Vec3::new(radius, point.y, 0.0));
        (distance, outward * way.x + Vec3::Y * way.y)
    }

    fn for_each_feature(&self, centre: Vec3, reach: f32, visit: &mut dyn FnMut(Feature)) {
        let features = self.1.get_or_init(|| Features::of_cylinder(self.0.x, self.0.y));
        features.for_each_near(centre, reach, visit);
    }

    fn for_each_primitive(&self, pose: Pose, visit: &mut dyn FnMut(Pose, Primitive)) {
        let [radius, half_length] = self.0.to_array();
        visit(pose, Primitive::Cylinder { half_length, radius });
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

    fn encloses(&self, point: Vec3) -> bool {
        self.0.iter().any(|(pose, shape)| match shape {
            ObstacleShape::Other(solid, _) => solid.encloses(pose.to_local(point)),
            _ => false,
        })
    }

    fn cast_ray(&self, origin: Vec3, direction: Vec3, length: f32) -> Option<ContactPlane> {
        let cast = |(pose, shape): &(Pose, ObstacleShape)| {
            let ObstacleShape::Other(solid, _) = shape else {
                return None;
            };
            let hit = solid.cast_ray(pose.to_local(origin), pose.rotation.conjugate() * direction, length)?;
            Some(ContactPlane {
                point: pose.to_world(hit.point),
                normal: pose.rotation * hit.normal,
            })
        };
        let distance = |hit: &ContactPlane| hit.point.distance_squared(origin);
        self.0
            .iter()
            .filter_map(cast)
            .min_by(|a, b| distance(a).total_cmp(&distance(b)))
    }

    fn for_each_feature(&self, centre: Vec3, reach: f32, visit: &mut dyn FnMut(Feature)) {
        for (pose, shape) in &self.0 {
            shape.for_each_feature(pose.to_local(centre), reach, &mut |feature| {
                visit(feature.placed(*pose))
            });
        }
    }

    fn for_each_primitive(&self, pose: Pose, visit: &mut dyn FnMut(Pose, Primitive)) {
        for (own, shape) in &self.0 {
            shape.for_each_primitive(pose.then(*own), visit);
        }
    }
}

/// A height field. Rapier would try each of its triangles, and could not tell above from below.
struct Terrain(SharedShape, LazyFeatures);

impl DistanceField for Terrain {
    /// From the plane of the triangle that is straight above or below.
    fn distance(&self, point: Vec3) -> (f32, Vec3) {
        const NOWHERE: (f32, Vec3) = (f32::MAX, Vec3::Y);
        let Some(field) = self.0.as_heightfield() else {
            return NOWHERE;
        };
        let Some((row, column)) = field.cell_at_point(point) else {
            return NOWHERE;
        };
        let (left, right) = field.triangles_at(row, column);
        // Of a cell's two triangles, a point lies over the one whose middle is nearer, once the cell is made square.
        let cell = Vec2::new(field.cell_width(), field.cell_height());
        let offset = |triangle: &Triangle| ((triangle.center() - point).xz() / cell).length_squared();
        let nearest = [left, right]
            .into_iter()
            .flatten()
            .min_by(|a, b| offset(a).total_cmp(&offset(b)));
        let Some(triangle) = nearest else { return NOWHERE };
        let normal = triangle.scaled_normal().normalize_or(Vec3::Y);
        let up = normal * normal.y.signum();
        let height = (point - triangle.a).dot(up);
        if height < -TERRAIN_DEPTH { NOWHERE } else { (height, up) }
    }

    fn for_each_feature(&self, centre: Vec3, reach: f32, visit: &mut dyn FnMut(Feature)) {
        let features = self.1.get_or_init(|| features(&self.0));
        features.for_each_near(centre, reach, visit);
    }

    fn for_each_primitive(&self, pose: Pose, visit: &mut dyn FnMut(Pose, Primitive)) {
        visit_primitives(&self.0, pose, visit);
    }
}

/// Any other shape, and for a mesh whether each triangle belongs to a closed surface.
struct Outline(SharedShape, LazyFeatures, OnceLock<Vec<bool>>);

/// A surface is closed if each of its edges has an even number of triangles.
fn closed_triangles(mesh: &TriMesh) -> Vec<bool> {
    let flags = TriMeshFlags::MERGE_DUPLICATE_VERTICES | TriMeshFlags::CONNECTED_COMPONENTS;
    let Ok(welded) = TriMesh::with_flags(mesh.vertices().to_vec(), mesh.indices().to_vec(), flags) else {
        return Vec::new();
    };
    let surfaces = welded.connected_components().map_or(&[][..], |all| &all.face_colors);
    let mut edges = Vec::new();
    for (&[a, b, c], &surface) in welded.indices().iter().zip(surfaces) {
        let sides = [[a, b], [b, c], [c, a]].into_iter().filter(|[from, to]| from != to);
        edges.extend(sides.map(|[from, to]| (surface, from.min(to), from.max(to))));
    }
    edges.sort_unstable();
    let rims = edges.chunk_by(|a, b| a == b).filter(|shared| shared.len() % 2 == 1);
    let open: HashSet<u32> = rims.map(|shared| shared[0].0).collect();
    surfaces.iter().map(|surface| !open.contains(surface)).collect()
}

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

    /// A place is inside a mesh if each of three rays from it meets an odd number of triangles of closed surfaces. A cup
    /// that is one sheet has no inside.
    fn encloses(&self, point: Vec3) -> bool {
        // In no round proportion, so that they miss the edges of a mesh with round sizes.
        const RAYS: [Vec3; 3] = [
            Vec3::new(0.8137, 0.5281, 0.2473),
            Vec3::new(-0.6211, 0.1873, 0.7591),
            Vec3::new(0.1129, -0.8693, -0.4787),
        ];
        let Some(mesh) = self.0.as_trimesh() else { return false };
        let closed = self.2.get_or_init(|| closed_triangles(mesh));
        let is_odd = |&direction: &Vec3| {
            let ray = Ray::new(point, direction);
            let near = mesh
                .bvh()
                .leaves(|node| node.aabb().intersects_local_ray(&ray, f32::MAX));
            let solid = near.filter(|&triangle| closed.get(triangle as usize) == Some(&true));
            let met = solid.filter(|&triangle| mesh.triangle(triangle).intersects_local_ray(&ray, f32::MAX));
            met.count() % 2 == 1
        };
        RAYS.iter().all(is_odd)
    }

    fn cast_ray(&self, origin: Vec3, direction: Vec3, length: f32) -> Option<ContactPlane> {
        let ray = Ray::new(origin, direction);
        let hit = self
            .0
            .as_trimesh()?
            .cast_local_ray_and_get_normal(&ray, length, false)?;
        Some(ContactPlane {
            point: ray.point_at(hit.time_of_impact),
            normal: hit.normal * -hit.normal.dot(direction).signum(),
        })
    }

    fn for_each_feature(&self, centre: Vec3, reach: f32, visit: &mut dyn FnMut(Feature)) {
        let features = self.1.get_or_init(|| features(&self.0));
        features.for_each_near(centre, reach, visit);
    }

    fn for_each_primitive(&self, pose: Pose, visit: &mut dyn FnMut(Pose, Primitive)) {
        visit_primitives(&self.0, pose, visit);
    }
}

fn solver_pose(pose: &RapierPose) -> Pose {
    Pose {
        position: pose.translation,
        rotation: pose.rotation,
    }
}

/// The vertices and triangles of a shape that the solvers have no formula for.
fn triangles(shape: &SharedShape) -> (Vec<Vec3>, Vec<[u32; 3]>) {
    /// The number of flat sides that stand for a cone's.
    const CONE_SIDES: u32 = 32;
    match shape.as_typed_shape() {
        TypedShape::TriMesh(mesh) => (mesh.vertices().to_vec(), mesh.indices().to_vec()),
        TypedShape::Triangle(triangle) => (triangle.vertices().to_vec(), vec![[0, 1, 2]]),
        TypedShape::ConvexPolyhedron(hull) => hull.to_trimesh(),
        TypedShape::HeightField(field) => field.to_trimesh(),
        TypedShape::Cone(cone) => cone.to_trimesh(CONE_SIDES),
        TypedShape::RoundCuboid(round) => round.inner_shape.to_trimesh(),
        TypedShape::RoundCylinder(round) => round.inner_shape.to_trimesh(CONE_SIDES),
        TypedShape::RoundCone(round) => round.inner_shape.to_trimesh(CONE_SIDES),
        TypedShape::RoundConvexPolyhedron(round) => round.inner_shape.to_trimesh(),
        _ => Default::default(),
    }
}

/// The corners and edges of such a shape.
fn features(shape: &SharedShape) -> Features {
    if let Some(compound) = shape.as_compound() {
        let mut all = Vec::new();
        for (pose, part) in compound.shapes() {
            let pose = solver_pose(pose);
            obstacle_shape(part).for_each_feature(Vec3::ZERO, f32::MAX, &mut |feature| all.push(feature.placed(pose)));
        }
        return Features::new(all);
    }
    let (vertices, triangles) = triangles(shape);
    Features::of_mesh(&vertices, &triangles)
}

fn visit_primitives(shape: &SharedShape, pose: Pose, visit: &mut dyn FnMut(Pose, Primitive)) {
    if let Some(compound) = shape.as_compound() {
        for (own, part) in compound.shapes() {
            obstacle_shape(part).for_each_primitive(pose.then(solver_pose(own)), visit);
        }
        return;
    }
    let (vertices, triangles) = &triangles(shape);
    let is_oriented = (shape.as_trimesh()).is_some_and(|mesh| mesh.flags().contains(TriMeshFlags::ORIENTED));
    let is_solid = is_oriented || shape.is_convex() && triangles.len() > 1;
    visit(
        pose,
        Primitive::Mesh {
            vertices,
            triangles,
            is_solid,
        },
    );
}

/// Several shapes as one, each at its own pose. With none, nothing touches it.
pub fn joined_shape<'a>(shapes: impl Iterator<Item = (RapierPose, &'a SharedShape)>) -> ObstacleShape {
    let part = |(pose, shape): (RapierPose, &SharedShape)| (solver_pose(&pose), obstacle_shape(shape));
    let parts: Vec<(Pose, ObstacleShape)> = shapes.map(part).collect();
    match parts.as_slice() {
        [(pose, only)] if *pose == Pose::default() => only.clone(),
        _ => {
            let reaches = parts
                .iter()
                .map(|(pose, shape)| pose.position.length() + shape.bounding_radius());
            let reach = reaches.fold(0.0, f32::max);
            ObstacleShape::Other(Arc::new(Parts(parts)), reach)
        }
    }
}

/// A capsule or a half-space that does not stand as the solvers' own do, as one that does and its pose.
fn upright(shape: &SharedShape) -> Option<(RapierPose, SharedShape)> {
    let (centre, axis, standing) = if let Some(capsule) = shape.as_capsule() {
        let axis = (capsule.segment.b - capsule.segment.a).normalize_or(Vec3::Y);
        let axis = if axis.xz() == Vec2::ZERO { Vec3::Y } else { axis };
        (
            capsule.center(),
            axis,
            SharedShape::capsule_y(capsule.half_height(), capsule.radius),
        )
    } else {
        let normal = shape.as_halfspace()?.normal;
        (
            Vec3::ZERO,
            normal.normalize_or(Vec3::Y),
            SharedShape::halfspace(Vec3::Y),
        )
    };
    let pose = RapierPose::from_parts(centre, Quat::from_rotation_arc(Vec3::Y, axis));
    (centre != Vec3::ZERO || axis != Vec3::Y).then_some((pose, standing))
}

pub fn obstacle_shape(shape: &SharedShape) -> ObstacleShape {
    if let Some((pose, standing)) = upright(shape) {
        joined_shape([(pose, &standing)].into_iter())
    } else if let Some(ball) = shape.as_ball() {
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
        let part = |(pose, shape): &(RapierPose, SharedShape)| (solver_pose(pose), obstacle_shape(shape));
        let solid: Arc<dyn DistanceField> = match (shape.as_cylinder(), parts) {
            (Some(cylinder), _) => Arc::new(Cylinder(
                Vec2::new(cylinder.radius, cylinder.half_height),
                OnceLock::new(),
            )),
            (_, Some(parts)) if parts.iter().all(|part| part.1.as_convex_polyhedron().is_none()) => {
                Arc::new(Parts(parts.iter().map(part).collect()))
            }
            _ if shape.as_heightfield().is_some() => Arc::new(Terrain(shape.clone(), OnceLock::new())),
            _ => Arc::new(Outline(shape.clone(), OnceLock::new(), OnceLock::new())),
        };
        let bounds = shape.compute_local_aabb();
        ObstacleShape::Other(solid, bounds.mins.abs().max(bounds.maxs.abs()).length())
    }
}
