//! The bodies as the pointer meets them.

use bevy::math::Vec3;
use rapier3d::prelude::{Pose, Ray, SharedShape};

use super::{BodyKey, RigidWorld};

/// A body's shape where it stands. It needs no Rapier world, whose index lags a step behind.
pub struct PickShape {
    pub key: BodyKey,
    pub is_free: bool,
    pose: Pose,
    shape: SharedShape,
}

impl PickShape {
    /// How far along the unit `direction` a ray meets it from outside.
    pub fn distance(&self, origin: Vec3, direction: Vec3) -> Option<f32> {
        let distance = self
            .shape
            .cast_ray(&self.pose, &Ray::new(origin, direction), f32::MAX, true);
        distance.filter(|distance| *distance > 0.0)
    }
}

impl RigidWorld {
    pub fn pick_shapes(&self) -> Vec<PickShape> {
        let shapes = self.records().map(|record| {
            let body = self.body(record.handle);
            PickShape {
                key: record.key,
                is_free: body.is_dynamic(),
                pose: *body.position(),
                shape: record.geometry.shape.clone(),
            }
        });
        shapes.collect()
    }
}
