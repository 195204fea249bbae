//! Parry's contacts, without ghosts at seams, and right for small flat-faced shapes.
//!
//! Parry takes any two edges shorter than 2 cm for parallel, because it compares a fourth power of length with a fixed
//! tolerance. It then misses where they cross, and a stack of dice falls over. Such pairs are looked at enlarged.

use bevy::math::Vec3;
use rapier3d::{
    parry::query::{
        ClosestPoints, Contact, ContactManifoldsWorkspace, DefaultQueryDispatcher, NonlinearRigidMotion,
        PersistentQueryDispatcher, QueryDispatcher, ShapeCastHit, ShapeCastOptions, Unsupported,
        details::{self, NormalConstraints},
    },
    prelude::{ContactData, ContactManifold, ContactManifoldData, Pose, Shape, ShapeType},
};

use super::seams;

/// A shape with a side shorter than this many metres is small.
const SMALL: f32 = 0.04;
/// A power of two, so that scaling there and back is exact.
const ZOOM: f32 = 32.0;

pub struct Dispatcher;

fn scale(manifold: &mut ContactManifold, by: f32) {
    for point in &mut manifold.points {
        point.local_p1 *= by;
        point.local_p2 *= by;
        point.dist *= by;
    }
}

impl Dispatcher {
    fn all_manifolds(
        &self,
        pose: &Pose,
        first: &dyn Shape,
        second: &dyn Shape,
        prediction: f32,
        manifolds: &mut Vec<ContactManifold>,
        workspace: &mut Option<ContactManifoldsWorkspace>,
    ) -> Result<(), Unsupported> {
        if first.as_trimesh().is_some() || second.as_trimesh().is_some() {
            return DefaultQueryDispatcher.contact_manifolds(pose, first, second, prediction, manifolds, workspace);
        }
        match (first.as_composite_shape(), second.as_composite_shape()) {
            (Some(first), Some(second)) => details::contact_manifolds_composite_shape_composite_shape(
                self, pose, first, second, prediction, manifolds, workspace,
            ),
            (Some(first), None) => details::contact_manifolds_composite_shape_shape(
                self, pose, first, second, prediction, manifolds, workspace, false,
            ),
            (None, Some(second)) => details::contact_manifolds_composite_shape_shape(
                self,
                &pose.inverse(),
                second,
                first,
                prediction,
                manifolds,
                workspace,
                true,
            ),
            (None, None) => {
                manifolds.resize_with(manifolds.len().max(1), ContactManifold::new);
                return self.contact_manifold_convex_convex(
                    pose,
                    first,
                    second,
                    None,
                    None,
                    prediction,
                    &mut manifolds[0],
                );
            }
        }
        Ok(())
    }
}

impl PersistentQueryDispatcher<ContactManifoldData, ContactData> for Dispatcher {
    fn contact_manifolds(
        &self,
        pose: &Pose,
        first: &dyn Shape,
        second: &dyn Shape,
        prediction: f32,
        manifolds: &mut Vec<ContactManifold>,
        workspace: &mut Option<ContactManifoldsWorkspace>,
    ) -> Result<(), Unsupported> {
        // Parry keeps a manifold while its points stay put, so a ghost would keep its normal as the body slid on.
        for manifold in manifolds.iter_mut() {
            if manifold.data.solver_contacts.is_empty() && manifold.points.iter().any(|point| point.dist <= 0.0) {
                manifold.points.clear();
            }
        }
        self.all_manifolds(pose, first, second, prediction, manifolds, workspace)?;
        if manifolds.len() > 1 {
            for (side, shape) in [first, second].into_iter().enumerate() {
                if !shape.is_convex() {
                    seams::drop_ghosts(manifolds, side, shape, prediction);
                }
            }
        }
        Ok(())
    }

    fn contact_manifold_convex_convex(
        &self,
        pose: &Pose,
        first: &dyn Shape,
        second: &dyn Shape,
        first_normals: Option<&dyn NormalConstraints>,
        second_normals: Option<&dyn NormalConstraints>,
        prediction: f32,
        manifold: &mut ContactManifold,
    ) -> Result<(), Unsupported> {
        let has_faces = |shape: &dyn Shape| {
            matches!(
                shape.shape_type(),
                ShapeType::Cuboid | ShapeType::Cylinder | ShapeType::ConvexPolyhedron
            )
        };
        let is_small = |shape: &dyn Shape| shape.ccd_thickness() < SMALL / 2.0;
        let enlarged = |shape: &dyn Shape| shape.scale_dyn(Vec3::splat(ZOOM), 16);
        let needs_zoom = has_faces(first) && has_faces(second) && (is_small(first) || is_small(second));
        let Some((first, second)) = needs_zoom.then(|| enlarged(first).zip(enlarged(second))).flatten() else {
            return DefaultQueryDispatcher.contact_manifold_convex_convex(
                pose,
                first,
                second,
                first_normals,
                second_normals,
                prediction,
                manifold,
            );
        };
        let pose = Pose::from_parts(pose.translation * ZOOM, pose.rotation);
        scale(manifold, ZOOM);
        let outcome = DefaultQueryDispatcher.contact_manifold_convex_convex(
            &pose,
            &*first,
            &*second,
            None,
            None,
            prediction * ZOOM,
            manifold,
        );
        scale(manifold, ZOOM.recip());
        outcome
    }
}

macro_rules! as_usual {
    ($($query:ident($($name:ident: $ty:ty),*) -> $answer:ty;)*) => {$(
        fn $query(&self, $($name: $ty),*) -> Result<$answer, Unsupported> {
            DefaultQueryDispatcher.$query($($name),*)
        }
    )*};
}

impl QueryDispatcher for Dispatcher {
    as_usual! {
        intersection_test(pose: &Pose, a: &dyn Shape, b: &dyn Shape) -> bool;
        distance(pose: &Pose, a: &dyn Shape, b: &dyn Shape) -> f32;
        contact(pose: &Pose, a: &dyn Shape, b: &dyn Shape, prediction: f32) -> Option<Contact>;
        closest_points(pose: &Pose, a: &dyn Shape, b: &dyn Shape, farthest: f32) -> ClosestPoints;
        cast_shapes(pose: &Pose, velocity: Vec3, a: &dyn Shape, b: &dyn Shape, options: ShapeCastOptions)
            -> Option<ShapeCastHit>;
        cast_shapes_nonlinear(
            a_motion: &NonlinearRigidMotion, a: &dyn Shape, b_motion: &NonlinearRigidMotion, b: &dyn Shape,
            start: f32, end: f32, stop_at_penetration: bool
        ) -> Option<ShapeCastHit>;
    }
}
