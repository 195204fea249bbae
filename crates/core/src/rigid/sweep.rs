//! Continuous collision, and the audit of it.
//!
//! Rapier does not sweep two fast bodies against each other, and its sweep of one stops the body short. So before
//! each step every fast body is swept here, along its motion relative to whatever is near, and is moved up to the
//! first thing that it would hit. The step then finds an ordinary contact, with the true normal.

use bevy::math::Vec3;
use rapier3d::{
    parry::{
        bounding_volume::BoundingVolume,
        query::{ShapeCastOptions, cast_shapes},
    },
    prelude::*,
};

use super::{BodyRecord, RigidWorld};

#[derive(Clone, Default)]
pub struct Sweeps {
    /// Colliders that are too new for Rapier's index.
    pub unindexed: Vec<ColliderHandle>,
    /// Predicted crossings, each with how many more steps its contact may take to show.
    awaited: Vec<([ColliderHandle; 2], u8)>,
    /// The bodies that were moved up to a contact for this step.
    reaching: Vec<RigidBodyHandle>,
    pub predicted: u64,
    pub met: u64,
}

struct Crossing {
    bodies: [RigidBodyHandle; 2],
    seconds: f32,
}

impl RigidWorld {
    pub(super) fn sweep(&mut self) {
        let mut movers: Vec<(&BodyRecord, Aabb)> = self
            .records
            .iter()
            .flatten()
            .filter_map(|record| Some((record, self.fast_path(record)?)))
            .collect();
        movers.sort_by(|a, b| a.1.mins.x.total_cmp(&b.1.mins.x));
        let mut crossings = Vec::new();
        let index = self.physics.query_pipeline();
        for (place, (mover, path)) in movers.iter().enumerate() {
            let indexed = index.intersect_aabb_conservative(*path).map(|(_, collider)| collider);
            let unindexed = self
                .sweeps
                .unindexed
                .iter()
                .filter_map(|&handle| self.physics.colliders.get(handle));
            let standing = indexed.chain(unindexed.filter(|collider| collider.compute_aabb().intersects(path)));
            let standing = standing
                .filter_map(|collider| self.record(collider.parent()?))
                .filter(|other| self.fast_path(other).is_none());
            let moving = movers[place + 1..]
                .iter()
                .take_while(|other| other.1.mins.x <= path.maxs.x);
            let moving = moving.filter(|other| other.1.intersects(path)).map(|other| other.0);
            crossings.extend(standing.chain(moving).filter_map(|other| self.crossing(mover, other)));
        }
        crossings.sort_by(|a, b| {
            a.seconds
                .total_cmp(&b.seconds)
                .then(a.bodies.map(super::slot).cmp(&b.bodies.map(super::slot)))
        });

        // After its first hit a body goes another way, so its later crossings will not happen.
        let mut turned: Vec<RigidBodyHandle> = Vec::new();
        for crossing in crossings {
            if !crossing.bodies.iter().any(|body| turned.contains(body)) {
                self.meet(&crossing, &mut turned);
            }
        }
        self.sweeps.unindexed.clear();
    }

    /// The box that a body covers in this step, if it goes too far for a contact to be sure of catching it.
    pub(super) fn fast_path(&self, record: &BodyRecord) -> Option<Aabb> {
        let body = self.body(record.handle);
        let parameters = &self.physics.integration_parameters;
        let travel = body.linvel() * parameters.dt;
        let safe = if body.is_dynamic() {
            record.geometry.thickness / 2.0
        } else {
            parameters.prediction_distance()
        };
        (travel.length_squared() > safe * safe).then(|| {
            let now = self.bounds(record);
            Aabb::new(now.mins + travel.min(Vec3::ZERO), now.maxs + travel.max(Vec3::ZERO))
        })
    }

    fn crossing(&self, mover: &BodyRecord, other: &BodyRecord) -> Option<Crossing> {
        let bodies = [mover.handle, other.handle];
        let parameters = &self.physics.integration_parameters;
        let [a, b] = bodies.map(|handle| self.body(handle));
        if !self.can_collide(mover, other) {
            return None;
        }
        let options = ShapeCastOptions {
            max_time_of_impact: parameters.dt,
            target_distance: 0.0,
            stop_at_penetration: false,
            compute_impact_geometry_on_penetration: false,
        };
        let lift = if b.is_dynamic() {
            Vec3::ZERO
        } else {
            self.supports.clearance(mover)
        };
        let clear_of_seams = Pose::from_translation(lift) * *a.position();
        let hit = cast_shapes(
            &clear_of_seams,
            a.linvel(),
            self.shape(mover),
            b.position(),
            b.linvel(),
            self.shape(other),
            options,
        )
        .ok()??;
        // Bodies within the margin already have their contact.
        let speed = a.linvel().distance(b.linvel());
        let margin = parameters.prediction_distance();
        let is_known = self
            .physics
            .contact_pair(mover.collider, other.collider)
            .is_some_and(ContactPair::has_any_active_contact);
        let seconds = hit.time_of_impact - margin / 4.0 / speed;
        (seconds > 0.0 && !is_known).then_some(Crossing { bodies, seconds })
    }

    fn meet(&mut self, crossing: &Crossing, turned: &mut Vec<RigidBodyHandle>) {
        let [Some(first), Some(second)] = crossing.bodies.map(|handle| self.record(handle)) else {
            return;
        };
        let colliders = [first.collider, second.collider];
        let is_free = |record: &BodyRecord| self.body(record.handle).is_dynamic() && record.proxy.is_none();
        let is_fast = [first, second].map(|record| is_free(record) && self.fast_path(record).is_some());
        // A fast free body flies on. Otherwise the free one closes the gap that the other would.
        let goes = if is_fast.contains(&true) {
            is_fast
        } else {
            [first, second].map(is_free)
        };
        let is_swept = [first, second]
            .iter()
            .zip(goes)
            .all(|(record, goes)| !goes || record.material.continuous);
        let reach = first.geometry.thickness.max(second.geometry.thickness).min(0.01);
        let velocities = crossing.bodies.map(|handle| self.body(handle).linvel());
        for side in (0..2).filter(|&side| goes[side]) {
            turned.push(crossing.bodies[side]);
            if is_swept {
                let drift = if goes[1 - side] {
                    Vec3::ZERO
                } else {
                    velocities[1 - side]
                };
                let fall = self.physics.gravity * crossing.seconds;
                let body = self.body_mut(crossing.bodies[side]);
                body.set_translation(body.translation() + (velocities[side] - drift) * crossing.seconds, true);
                body.set_linvel(velocities[side] + fall, true);
                // Against a large shape the sweep is a little inexact, so the contact is looked for further out.
                body.set_soft_ccd_prediction(reach);
                self.sweeps.reaching.push(crossing.bodies[side]);
            }
        }
        self.sweeps.awaited.push((colliders, 2));
    }

    pub(super) fn audit_sweeps(&mut self) {
        let Sweeps {
            awaited,
            reaching,
            predicted,
            met,
            ..
        } = &mut self.sweeps;
        reaching
            .drain(..)
            .for_each(|body| self.physics.bodies[body].set_soft_ccd_prediction(0.0));
        awaited.retain_mut(|([first, second], steps_left)| {
            let has_met = self
                .physics
                .contact_pair(*first, *second)
                .is_some_and(ContactPair::has_any_active_contact);
            *steps_left -= 1;
            let is_decided = has_met || *steps_left == 0;
            *predicted += u64::from(is_decided);
            *met += u64::from(has_met);
            !is_decided
        });
    }
}
