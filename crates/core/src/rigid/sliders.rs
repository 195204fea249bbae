//! Fast bodies that slide.
//!
//! Rapier's own sweep takes the next triangle or tile for an obstacle, and stops a body at the seam for the rest of the
//! step. If the way is clear a little above the surface, the body is given back the travel that it lost.

use bevy::math::Vec3;
use rapier3d::{
    parry::{
        bounding_volume::BoundingVolume,
        query::{ShapeCastOptions, cast_shapes},
    },
    prelude::*,
};

use super::{BodyRecord, RigidWorld};

/// A body that falls short of its travel by less than this share was not stopped.
const MIN_SHORTFALL: f32 = 0.005;

/// A body as a step begins.
#[derive(Clone, Copy)]
pub struct Slider {
    body: RigidBodyHandle,
    centre: Vec3,
    velocity: Vec3,
    /// Away from what it slides on.
    lift: Vec3,
}

impl RigidWorld {
    pub(super) fn find_sliders(&mut self) {
        let mut sliders = std::mem::take(&mut *self.sliders);
        sliders.clear();
        let supported = self
            .supports
            .bodies()
            .filter_map(|slot| self.records.get(slot)?.as_ref());
        for record in supported.filter(|record| self.fast_path(record).is_some()) {
            let body = self.body(record.handle);
            let lift = self.supports.clearance(record);
            if lift != Vec3::ZERO {
                sliders.push(Slider {
                    body: record.handle,
                    centre: body.center_of_mass(),
                    velocity: body.linvel(),
                    lift,
                });
            }
        }
        *self.sliders = sliders;
    }

    pub(super) fn release_sliders(&mut self) {
        let step = self.physics.integration_parameters.dt;
        for index in 0..self.sliders.len() {
            let slider = self.sliders[index];
            let body = self.body(slider.body);
            let travel = slider.velocity.midpoint(body.linvel()) * step;
            let shortfall = travel - (body.center_of_mass() - slider.centre);
            let share = shortfall.dot(travel) / travel.length_squared();
            // A change of velocity within the step explains a shortfall of up to this.
            let doubt = slider.velocity.distance(body.linvel()) * step;
            let is_clear = |record| self.is_clear(record, slider.lift, shortfall);
            if share > MIN_SHORTFALL && shortfall.length() > doubt && self.record(slider.body).is_some_and(is_clear) {
                let turn = body.angvel() * step * share;
                super::displace(self.body_mut(slider.body), shortfall, turn);
            }
        }
    }

    /// Whether a body, once lifted, can travel so far and hit nothing that is fixed.
    fn is_clear(&self, record: &BodyRecord, lift: Vec3, travel: Vec3) -> bool {
        let pose = Pose::from_translation(lift) * *self.body(record.handle).position();
        let start = self.shape(record).compute_aabb(&pose);
        let path = start.merged(&start.translated(travel));
        let options = ShapeCastOptions::with_max_time_of_impact(1.0);
        let near = self
            .physics
            .intersect_aabb_conservative(path, QueryFilter::only_fixed());
        near.filter_map(|(collider, _)| self.owner(collider))
            .filter(|other| self.can_collide(record, other))
            .all(|other| {
                let place = self.body(other.handle).position();
                let hit = cast_shapes(
                    &pose,
                    travel,
                    self.shape(record),
                    place,
                    Vec3::ZERO,
                    self.shape(other),
                    options,
                );
                matches!(hit, Ok(None))
            })
    }
}
