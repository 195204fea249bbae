//! From a scene's shapes to Rapier's.

use std::sync::{Arc, OnceLock};

use bevy::math::{DQuat, DVec3, Vec3};
use rapier3d::{
    parry::transformation::vhacd::{VHACD, VHACDParameters},
    prelude::{MassProperties, Pose, SharedShape, TriMeshFlags},
};

use kinetarium_solvers::obstacle::ObstacleShape;

use super::{
    ProxyCollider,
    obstacle_shapes::{joined_shape, obstacle_shape},
    pose,
};
use crate::{
    library::{Library, Triangles, rounded_box},
    settings::FileName,
    shape::{MeshCollider, Shape},
};

/// The half-thickness that a flat mesh is given, as a share of its size.
const FLATTEST: f32 = 0.005;
/// A box that is rounded by less than this share of its shortest side collides as a sharp one, which is quicker.
const MIN_ROUNDING: f64 = 0.1;
/// Buoyancy is summed over up to this many cells along each axis.
const CELLS: u32 = 6;

pub struct Geometry {
    pub shape: SharedShape,
    /// At a density of 1.
    pub unit_mass: MassProperties,
    /// Half of its bounding box's shortest side.
    pub thickness: f32,
    /// What it shows to the air, averaged over all directions.
    pub frontal_area: f32,
    /// The shape as the particle solvers take it.
    pub obstacle_shape: ObstacleShape,
    cells: OnceLock<(Vec<Vec3>, Vec3)>,
}

/// A mesh as convex pieces, in the file's units.
struct Pieces(Vec<Vec<Vec3>>);

impl Geometry {
    /// A mesh keeps its triangles unless the body `is_free`.
    pub fn new(shape: &Shape, is_free: bool, library: &Library) -> Arc<Self> {
        let mut parts = Vec::new();
        // Rapier's compounds hold only convex shapes.
        let keeps_triangles = !is_free && matches!(shape, Shape::Mesh { .. } | Shape::Text { .. } | Shape::Svg { .. });
        shape.for_each_part(DVec3::ZERO, DQuat::IDENTITY, &mut |part, position, turn| {
            let shapes = solids(part, keeps_triangles, is_free, library);
            parts.extend(
                shapes
                    .into_iter()
                    .map(|(offset, shape)| (pose(position, turn) * Pose::from_translation(offset), shape)),
            );
        });
        Self::of_parts(parts, matches!(shape, Shape::Box { .. }), is_free)
    }

    /// One piece of lettering, as a free body.
    pub fn of_piece(piece: &Triangles) -> Arc<Self> {
        let hulls = piece.convex_parts.iter().map(|part| hull(part));
        Self::of_parts(
            hulls
                .map(|(offset, shape)| (Pose::from_translation(offset), shape))
                .collect(),
            false,
            true,
        )
    }

    fn of_parts(parts: Vec<(Pose, SharedShape)>, is_box: bool, is_free: bool) -> Arc<Self> {
        let solid = match parts.as_slice() {
            [(place, only)] if *place == Pose::IDENTITY => only.clone(),
            // A file that went missing after it was checked.
            [] => SharedShape::ball(0.01),
            _ => SharedShape::compound(parts),
        };
        let size = solid.compute_local_aabb().extents();
        // A convex body's mean shadow is a quarter of its surface (Cauchy). Any but a box is taken as an ellipsoid.
        let box_area = size.dot(Vec3::new(size.y, size.z, size.x)) / 2.0;
        let frontal_area = if is_box {
            box_area
        } else {
            box_area * std::f32::consts::FRAC_PI_6
        };
        let unit_mass = if is_free {
            solid.mass_properties(1.0)
        } else {
            MassProperties::default()
        };
        Arc::new(Self {
            obstacle_shape: obstacle_shape(&solid),
            shape: solid,
            unit_mass,
            thickness: size.min_element() / 2.0,
            frontal_area,
            cells: OnceLock::new(),
        })
    }

    pub(super) fn of_proxy(colliders: &[ProxyCollider], is_free: bool) -> Arc<Self> {
        let shape = match colliders {
            [only] if only.offset == Pose::IDENTITY => only.shape.clone(),
            _ => SharedShape::compound(colliders.iter().flat_map(convex_parts).collect()),
        };
        let size = shape.compute_local_aabb().extents();
        let unit_mass = if is_free {
            shape.mass_properties(1.0)
        } else {
            MassProperties::default()
        };
        Arc::new(Self {
            obstacle_shape: joined_shape(colliders.iter().map(|collider| (collider.offset, &collider.shape))),
            shape,
            unit_mass,
            thickness: size.min_element() / 2.0,
            frontal_area: size.dot(Vec3::new(size.y, size.z, size.x)) / 2.0,
            cells: OnceLock::new(),
        })
    }

    /// For a shape that names no file.
    pub fn primitive(shape: &Shape, is_free: bool) -> Arc<Self> {
        Self::new(shape, is_free, &Library::default())
    }

    pub fn ground() -> Arc<Self> {
        let (unit_mass, cells) = Default::default();
        Arc::new(Self {
            obstacle_shape: ObstacleShape::Plane,
            shape: SharedShape::halfspace(Vec3::Y),
            unit_mass,
            thickness: f32::MAX,
            frontal_area: 0.0,
            cells,
        })
    }

    /// A ball whose mass is all but at its centre, so that on a rod it is a simple pendulum.
    pub fn bob(radius: f64) -> Arc<Self> {
        let ball = Self::primitive(&Shape::Sphere { radius }, true);
        let unit_mass = MassProperties::new(
            Vec3::ZERO,
            ball.unit_mass.mass(),
            ball.unit_mass.principal_inertia() * 0.01,
        );
        Arc::new(Self {
            shape: ball.shape.clone(),
            obstacle_shape: ball.obstacle_shape.clone(),
            unit_mass,
            cells: OnceLock::new(),
            ..*ball
        })
    }

    /// The centres of the cells of a grid that are inside it, and a cell's size.
    pub fn cells(&self) -> &(Vec<Vec3>, Vec3) {
        self.cells.get_or_init(|| {
            let bounds = self.shape.compute_local_aabb();
            let size = bounds.extents() / CELLS as f32;
            let centre = |cell: u32| {
                bounds.mins
                    + size * (Vec3::from([1, CELLS, CELLS * CELLS].map(|step| (cell / step % CELLS) as f32)) + 0.5)
            };
            let inside: Vec<Vec3> = (0..CELLS.pow(3))
                .map(centre)
                .filter(|&centre| self.shape.contains_local_point(centre))
                .collect();
            if inside.is_empty() {
                (vec![self.unit_mass.local_com], bounds.extents())
            } else {
                (inside, size)
            }
        })
    }
}

/// Rapier's shapes for one that is no compound, each with its offset.
fn solids(shape: &Shape, keeps_triangles: bool, is_free: bool, library: &Library) -> Vec<(Vec3, SharedShape)> {
    let solid = match *shape {
        Shape::Sphere { radius } => SharedShape::ball(radius as f32),
        Shape::Box {
            size,
            rounding: Some(radius),
        } if radius > MIN_ROUNDING * size.min_element() => {
            return vec![hull(&rounded_box(size.as_vec3(), radius as f32, 2).positions)];
        }
        Shape::Box { size, .. } => cuboid(size.as_vec3() / 2.0),
        Shape::Capsule { radius, length } => SharedShape::capsule_y(length as f32 / 2.0, radius as f32),
        Shape::Cylinder { radius, length } => SharedShape::cylinder(length as f32 / 2.0, radius as f32),
        Shape::Compound { .. } => return Vec::new(),
        Shape::Mesh { .. } | Shape::Text { .. } | Shape::Svg { .. } => {
            let Some((mesh, centre, scale)) = shape.model(library) else {
                return Vec::new();
            };
            let fitted = |points: &[Vec3]| {
                points
                    .iter()
                    .map(|&point| (point - centre) * scale)
                    .collect::<Vec<Vec3>>()
            };
            if keeps_triangles {
                let triangles = SharedShape::trimesh_with_flags(
                    fitted(&mesh.positions),
                    mesh.indices.clone(),
                    TriMeshFlags::empty(),
                );
                return triangles.into_iter().map(|triangles| (Vec3::ZERO, triangles)).collect();
            }
            let pieces = match shape {
                Shape::Mesh { path, collider, .. } if *collider == MeshCollider::Decomposed || !is_free => {
                    decomposed(path, &mesh, library)
                }
                _ => None,
            };
            let pieces = pieces.as_ref().map_or(&mesh.convex_parts, |pieces| &pieces.0);
            let hulls: Vec<_> = pieces.iter().map(|piece| hull(&fitted(piece))).collect();
            return if hulls.is_empty() {
                vec![hull(&fitted(&mesh.positions))]
            } else {
                hulls
            };
        }
    };
    vec![(Vec3::ZERO, solid)]
}

/// A collider as shapes that a compound can hold. A mesh counts as its bounding box.
fn convex_parts(collider: &ProxyCollider) -> Vec<(Pose, SharedShape)> {
    if let Some(compound) = collider.shape.as_compound() {
        let placed = |(pose, shape): &(Pose, SharedShape)| (collider.offset * *pose, shape.clone());
        compound.shapes().iter().map(placed).collect()
    } else if collider.shape.is_convex() {
        vec![(collider.offset, collider.shape.clone())]
    } else {
        let bounds = collider.shape.compute_local_aabb();
        let centre = collider.offset * Pose::from_translation(bounds.center());
        vec![(centre, cuboid(bounds.half_extents()))]
    }
}

pub fn cuboid(half: Vec3) -> SharedShape {
    SharedShape::cuboid(half.x, half.y, half.z)
}

/// The convex hull, or for points with no volume a thin box.
fn hull(points: &[Vec3]) -> (Vec3, SharedShape) {
    let (low, high) = points.iter().fold((Vec3::MAX, Vec3::MIN), |(low, high), &point| {
        (low.min(point), high.max(point))
    });
    let half = (high - low) / 2.0;
    let size = (high - low).max_element();
    let has_volume = |hull: &SharedShape| hull.mass_properties(1.0).mass() > 1e-5 * size.powi(3);
    let hull = (half.min_element() > 1e-4 * size)
        .then(|| SharedShape::convex_hull(points))
        .flatten()
        .filter(has_volume);
    hull.map_or_else(
        || (low.midpoint(high), cuboid(half.max(Vec3::splat(FLATTEST * size)))),
        |hull| (Vec3::ZERO, hull),
    )
}

fn decomposed(path: &FileName, mesh: &Triangles, library: &Library) -> Option<Arc<Pieces>> {
    let size = mesh.high - mesh.low;
    let decompose = |_: &std::path::Path| {
        let parameters = VHACDParameters {
            resolution: 48,
            max_convex_hulls: 32,
            ..Default::default()
        };
        let hulls = VHACD::decompose(&parameters, &mesh.positions, &mesh.indices, true)
            .compute_exact_convex_hulls(&mesh.positions, &mesh.indices);
        Ok(Pieces(
            hulls
                .into_iter()
                .map(|(points, _)| points)
                .filter(|points| points.len() > 3)
                .collect(),
        ))
    };
    (size.min_element() > FLATTEST * size.max_element())
        .then(|| library.get(path, decompose).ok())
        .flatten()
}
