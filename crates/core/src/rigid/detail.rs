//! Level of detail by distance from the scene's focus.

use bevy::math::Vec3;
use rapier3d::prelude::*;

use super::{Geometry, RigidWorld, geometry::cuboid};

#[derive(Clone, Copy, PartialEq)]
pub enum Level {
    Full,
    Simple,
    /// With the velocity and spin that it takes up again.
    Frozen(Vec3, Vec3),
}

impl Level {
    pub fn shape(self, geometry: &Geometry) -> SharedShape {
        if self == Self::Full || matches!(geometry.shape.shape_type(), ShapeType::Ball | ShapeType::Cuboid) {
            return geometry.shape.clone();
        }
        let bounds = geometry.shape.compute_local_aabb();
        SharedShape::compound(vec![(
            Pose::from_translation(bounds.center()),
            cuboid(bounds.half_extents()),
        )])
    }
}

impl RigidWorld {
    pub(super) fn choose_detail(&mut self) {
        for record in self.records.iter_mut().flatten() {
            let body = &self.physics.bodies[record.handle];
            let old = record.level;
            let is_frozen = matches!(old, Level::Frozen(..));
            if !body.is_dynamic() && !is_frozen || record.proxy.is_some() {
                continue;
            }
            record.level = match self
                .settings
                .detail
                .as_ref()
                .map(|detail| (detail, detail.focus.distance(body.translation().into())))
            {
                Some((detail, distance)) if distance > detail.frozen_beyond && is_frozen => old,
                Some((detail, distance)) if distance > detail.frozen_beyond => {
                    Level::Frozen(body.linvel(), body.angvel())
                }
                Some((detail, distance)) if distance > detail.simple_beyond => Level::Simple,
                _ => Level::Full,
            };
            if record.level == old {
                continue;
            }
            self.physics.colliders[record.collider].set_shape(record.level.shape(&record.geometry));
            let body = &mut self.physics.bodies[record.handle];
            if let Level::Frozen(..) = record.level {
                body.set_body_type(RigidBodyType::Fixed, false);
            } else if let Level::Frozen(velocity, spin) = old {
                body.set_body_type(RigidBodyType::Dynamic, true);
                body.set_linvel(velocity, true);
                body.set_angvel(spin, true);
            }
        }
    }
}
