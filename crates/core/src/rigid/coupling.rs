//! Copies rigid bodies for the particle solvers, and takes back what a liquid did to them in a tick.

use bevy::math::{DVec3, Mat3, Vec3};
use kinetarium_solvers::obstacle::{FreeBody, Obstacle, Pose};
use rapier3d::prelude::RigidBodyHandle;

use super::{BodyRecord, RigidWorld, slot};
use crate::tick::ObjectId;

pub fn obstacle_id(handle: RigidBodyHandle) -> u64 {
    slot(handle) as u64
}

impl RigidWorld {
    pub fn obstacles(
        &self,
        origin: DVec3,
        centre: Vec3,
        radius: f32,
        seconds: f32,
        needed: &[Option<RigidBodyHandle>],
    ) -> impl Iterator<Item = Obstacle> {
        let is_near = move |record: &&BodyRecord| {
            let body = self.body(record.handle);
            let travel = record.plan.map_or(body.linvel().length() * seconds, |plan| {
                plan.translation.distance(body.translation())
            });
            let distance = (DVec3::from(body.translation()) - origin).as_vec3().distance(centre);
            distance < radius + record.geometry.obstacle_shape.bounding_radius() + travel
                || needed.contains(&Some(record.handle))
        };
        self.records()
            .filter(is_near)
            .map(move |record| self.obstacle(record, origin, seconds))
    }

    /// Whether the body behind an obstacle belongs to `owner`.
    pub fn belongs_to(&self, obstacle: &Obstacle, object: ObjectId) -> bool {
        self.owner_of(obstacle.id) == Some(object)
    }

    /// The object that has the body of this [`obstacle_id`].
    pub fn owner_of(&self, id: u64) -> Option<ObjectId> {
        Some(self.records.get(id as usize)?.as_ref()?.key.0)
    }

    /// The pairs of objects whose bodies a joint holds together.
    pub fn jointed_objects(&self) -> impl Iterator<Item = [ObjectId; 2]> {
        let owner = |handle: RigidBodyHandle| self.owner_of(obstacle_id(handle));
        let joints = self.physics.impulse_joints.iter();
        joints.filter_map(move |(_, joint)| Some([owner(joint.body1())?, owner(joint.body2())?]))
    }

    fn obstacle(&self, record: &BodyRecord, origin: DVec3, seconds: f32) -> Obstacle {
        let body = self.body(record.handle);
        let [now, next] = [*body.position(), record.plan.unwrap_or(*body.position())].map(|pose| Pose {
            position: (DVec3::from(pose.translation) - origin).as_vec3(),
            rotation: pose.rotation,
        });
        let mut obstacle = Obstacle::driven(
            record.geometry.obstacle_shape.clone(),
            now,
            next,
            seconds,
            record.material.friction as f32,
        );
        obstacle.id = obstacle_id(record.handle);
        if body.is_dynamic() {
            let force = body.user_force() - record.last_coupling + record.coupling.0 + record.loan.steady_force;
            obstacle.velocity = body.linvel();
            obstacle.spin = body.angvel();
            obstacle.body = Some(self.free_body(record, force));
        }
        obstacle
    }

    /// The copy of a free body on which gravity and this `force` act.
    pub(super) fn free_body(&self, record: &BodyRecord, force: Vec3) -> FreeBody {
        let body = self.body(record.handle);
        let masses = body.mass_properties();
        let inverse_mass = body.mass().recip();
        let gravity = self.physics.gravity;
        // A body that rests on another is held up by it, but for the part of its weight that solvers have borne of late.
        let bearing = (record.last_coupling + record.loan.steady_force) * inverse_mass;
        let borne = (-bearing.dot(gravity) / gravity.length_squared().max(1e-12)).clamp(0.0, 1.0);
        let is_resting = body.is_sleeping() || self.is_resting(record);
        let inertia = masses.effective_world_inv_inertia;
        FreeBody {
            centre: masses.local_mprops.local_com,
            inverse_mass,
            inverse_inertia: Mat3::from_cols(inertia * Vec3::X, inertia * Vec3::Y, inertia * Vec3::Z),
            acceleration: if is_resting {
                gravity * borne
            } else {
                gravity + force * inverse_mass
            },
            ..FreeBody::default()
        }
    }

    /// Part of each impulse is given at once and the rest as a force over the tick, so that the body ends the tick
    /// both where its copy did and as fast.
    pub fn apply_impulses(&mut self, obstacles: &[Obstacle], seconds: f32) {
        for (id, copy) in obstacles
            .iter()
            .filter_map(|obstacle| Some((obstacle.id, obstacle.body.as_ref()?)))
        {
            if let Some(record) = self.records[id as usize]
                .as_mut()
                .filter(|_| copy.impulse != Vec3::ZERO && copy.impulse.is_finite())
            {
                let at_once = copy.shift / copy.inverse_mass * 2.0 / seconds - copy.impulse;
                record.coupling = (
                    record.coupling.0 + (copy.impulse - at_once) / seconds,
                    record.coupling.1 + copy.angular_impulse / seconds,
                );
                self.physics.bodies[record.handle].apply_impulse(at_once, true);
                if let Some(proxy) = &mut record.proxy {
                    proxy.push.impulse += at_once;
                }
            }
        }
    }
}
