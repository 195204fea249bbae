//! Stand-ins for the bodies of another physics world, such as a game's.
//!
//! Every solver meets a proxy as it meets any other body. Its host puts it where the original is before each tick, and
//! passes on afterwards what was done to it. Proxies do not meet each other, since their own world sees to that.

use std::{collections::HashMap, sync::Arc};

use bevy::math::{Quat, Vec3};
use kinetarium_solvers::obstacle::{Obstacle, rotation_between};
use rapier3d::prelude::*;

use super::{BodyMaterial, BodyRecord, Geometry, RigidWorld, obstacle_id, obstacle_shapes::joined_shape, slot};
use crate::tick::ObjectId;

/// The owner of every proxy. No object of a game has this number.
const HOST: ObjectId = ObjectId(0);
/// Marks a collider's `user_data` as a proxy's. The bits below it are the groups of the original.
const IS_PROXY: u128 = 1 << 64;

#[derive(Clone)]
pub struct ProxyCollider {
    pub shape: SharedShape,
    /// Its pose on the body.
    pub offset: Pose,
    pub groups: InteractionGroups,
    pub friction: f32,
    pub restitution: f32,
}

impl PartialEq for ProxyCollider {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.shape.0, &other.shape.0)
            && self.offset == other.offset
            && self.groups == other.groups
            && self.friction == other.friction
            && self.restitution == other.restitution
    }
}

impl ProxyCollider {
    /// Stands for a body that has no collider, since every body here needs one.
    fn placeholder() -> Self {
        Self {
            shape: SharedShape::ball(1e-4),
            offset: Pose::IDENTITY,
            groups: InteractionGroups::none(),
            friction: 0.0,
            restitution: 0.0,
        }
    }

    fn build(&self) -> ColliderBuilder {
        let groups = u128::from(self.groups.memberships.bits()) << 32 | u128::from(self.groups.filter.bits());
        ColliderBuilder::new(self.shape.clone())
            .position(self.offset)
            .density(0.0)
            .friction(self.friction)
            .restitution(self.restitution)
            .user_data(IS_PROXY | groups)
            .active_hooks(ActiveHooks::FILTER_CONTACT_PAIRS)
            .active_events(ActiveEvents::COLLISION_EVENTS)
    }
}

/// The groups of the original, if this collider is a proxy's.
pub fn proxy_groups(collider: &Collider) -> Option<InteractionGroups> {
    let group = |shift: u32| Group::from_bits_retain((collider.user_data >> shift) as u32);
    (collider.user_data & IS_PROXY != 0).then(|| InteractionGroups::new(group(32), group(0), InteractionTestMode::And))
}

/// A free body at the start of a tick.
#[derive(Clone, Copy)]
pub struct FreeMotion {
    pub pose: Pose,
    pub velocity: Vec3,
    pub spin: Vec3,
    pub mass: MassProperties,
    pub locked_axes: LockedAxes,
    /// What its own world will give it in this tick.
    pub acceleration: Vec3,
    /// Whether its own world holds it up.
    pub is_resting: bool,
}

impl FreeMotion {
    /// Its pose after `seconds` at its present velocity and spin.
    pub fn coasted(&self, seconds: f32) -> Pose {
        let centre = self.pose * self.mass.local_com + self.velocity * seconds;
        let rotation = (Quat::from_scaled_axis(self.spin * seconds) * self.pose.rotation).normalize();
        Pose::from_parts(centre - rotation * self.mass.local_com, rotation)
    }
}

/// What a tick did to a free body: impulses at the start, and then a steady force and torque.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Push {
    pub impulse: Vec3,
    pub angular_impulse: Vec3,
    pub force: Vec3,
    pub torque: Vec3,
}

/// What pushes do over a span of time.
#[derive(Default)]
pub struct Effect {
    pub momentum: Vec3,
    pub angular_momentum: Vec3,
    /// How far they move and turn the body by the end of the span, times its mass and its inertia.
    pub shift: Vec3,
    pub turn: Vec3,
}

impl Push {
    /// The push that has this effect within `seconds`.
    pub fn with_effect(effect: Effect, seconds: f32) -> Self {
        let impulse = effect.shift * 2.0 / seconds - effect.momentum;
        let angular_impulse = effect.turn * 2.0 / seconds - effect.angular_momentum;
        Self {
            impulse,
            angular_impulse,
            force: (effect.momentum - impulse) / seconds,
            torque: (effect.angular_momentum - angular_impulse) / seconds,
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct Proxy {
    colliders: Vec<ProxyCollider>,
    start: Option<FreeMotion>,
    /// The force that gives it its own world's acceleration, on top of our gravity.
    pub own_force: Vec3,
    /// Whether one of our bodies, an island or a pool acted on it in this tick.
    pub is_pressed: bool,
    /// The downward force with which they did so in the last. What it rests on answers that.
    load: Vec3,
    pub push: Push,
}

impl Proxy {
    pub fn is_resting(&self) -> bool {
        self.start.is_some_and(|start| start.is_resting)
    }
}

/// Decides which pairs with a proxy in them collide.
#[derive(Clone, Copy)]
pub(super) struct PairFilter<'a> {
    pub records: &'a [Option<BodyRecord>],
    pub groups: &'a std::collections::HashMap<ObjectId, InteractionGroups>,
}

impl PairFilter<'_> {
    pub fn allows(self, first: &Collider, second: &Collider) -> bool {
        let (groups, own) = match (proxy_groups(first), proxy_groups(second)) {
            (None, None) => return true,
            (Some(_), Some(_)) => return false,
            (Some(groups), None) => (groups, second),
            (None, Some(groups)) => (groups, first),
        };
        let record = own.parent().and_then(|body| self.records.get(slot(body))?.as_ref());
        let own_groups = record.and_then(|record| self.groups.get(&record.key.0));
        // A game's character has a collider of the game's own round it.
        if record.is_some_and(|record| record.is_limb) {
            return false;
        }
        // Our endless ground would catch only those bodies that happen to have a proxy.
        own.shape().as_halfspace().is_none() && own_groups.copied().unwrap_or_default().test(groups)
    }
}

impl RigidWorld {
    /// Says which proxies an object meets. One that is not named meets all. Returns whether that has changed.
    pub fn set_groups(&mut self, groups: HashMap<ObjectId, InteractionGroups>) -> bool {
        let has_changed = self.groups != groups;
        self.groups = groups;
        has_changed
    }

    pub fn groups_of(&self, object: ObjectId) -> InteractionGroups {
        self.groups.get(&object).copied().unwrap_or_default()
    }

    /// The box round each of our own bodies, but for the ground, with where it will be in `seconds`.
    pub fn own_bounds(&self, seconds: f32) -> impl Iterator<Item = (ObjectId, Aabb)> {
        let own = self.records().filter(|record| record.proxy.is_none());
        own.filter(|record| record.geometry.shape.as_halfspace().is_none())
            .map(move |record| {
                let body = self.body(record.handle);
                let now = record.geometry.shape.compute_aabb(body.position());
                let travel = body.linvel() * seconds;
                let swept = Aabb::new(now.mins + travel.min(Vec3::ZERO), now.maxs + travel.max(Vec3::ZERO));
                (record.key.0, swept)
            })
    }

    /// Adds a proxy with no shape yet. `remove` takes it out again.
    pub fn insert_proxy(&mut self, pose: Pose, is_free: bool) -> RigidBodyHandle {
        let body = if is_free {
            RigidBodyBuilder::dynamic().gyroscopic_forces_enabled(false)
        } else {
            RigidBodyBuilder::fixed()
        };
        let material = BodyMaterial {
            sleeps: false,
            ..BodyMaterial::default()
        };
        self.proxies_made += 1;
        self.proxy_count += 1;
        let geometry = Geometry::of_proxy(&[ProxyCollider::placeholder()], false);
        let handle = self.insert((HOST, self.proxies_made), body.pose(pose), &geometry, &material);
        if let Some(record) = self.record_mut(handle) {
            record.proxy = Some(Box::default());
        }
        handle
    }

    /// Gives a proxy these colliders, unless it has them.
    pub fn shape_proxy(&mut self, handle: RigidBodyHandle, colliders: &[ProxyCollider]) {
        let Some(record) = &mut self.records[slot(handle)] else {
            return;
        };
        let Some(proxy) = &mut record.proxy else { return };
        let own = &self.physics.colliders[record.collider];
        if proxy.colliders == colliders && proxy_groups(own).is_some() {
            return;
        }
        proxy.colliders = colliders.into();
        for old in self.physics.bodies[handle].colliders().to_vec() {
            self.physics.remove_collider(old);
        }
        let placeholder = [ProxyCollider::placeholder()];
        let colliders = if colliders.is_empty() { &placeholder } else { colliders };
        for collider in colliders {
            record.collider = self.physics.insert_collider(collider.build(), Some(handle));
            self.sweeps.unindexed.push(record.collider);
        }
        let friction: f32 = colliders.iter().map(|collider| collider.friction).sum();
        record.material.friction = f64::from(friction) / colliders.len() as f64;
        record.geometry = Geometry::of_proxy(colliders, self.physics.bodies[handle].is_dynamic());
    }

    /// Has a proxy that is not free go from pose to pose in the coming tick.
    pub fn drive_proxy(&mut self, handle: RigidBodyHandle, [from, to]: [Pose; 2], seconds: f32) {
        if self.body(handle).is_fixed() {
            if from == to && *self.body(handle).position() == from {
                return;
            }
            self.body_mut(handle)
                .set_body_type(RigidBodyType::KinematicVelocityBased, true);
            self.wake_neighbours(handle);
        }
        let body = self.body_mut(handle);
        body.set_position(from, true);
        body.set_linvel((to.translation - from.translation) / seconds, true);
        body.set_angvel(rotation_between(from.rotation, to.rotation) / seconds, true);
        if let Some(record) = self.record_mut(handle) {
            record.plan = Some(to);
        }
    }

    /// Starts a free proxy off for the coming tick.
    pub fn release_proxy(&mut self, handle: RigidBodyHandle, motion: FreeMotion) {
        let Some(record) = &mut self.records[slot(handle)] else {
            return;
        };
        let Some(proxy) = &mut record.proxy else { return };
        let support = if motion.is_resting { -proxy.load } else { Vec3::ZERO };
        let own_force = (motion.acceleration - self.physics.gravity) * motion.mass.mass() + support;
        let body = &mut self.physics.bodies[handle];
        record.loan.stay(body, motion.pose);
        body.set_position(motion.pose, true);
        body.set_locked_axes(motion.locked_axes, true);
        body.set_additional_mass_properties(motion.mass, true);
        body.recompute_mass_properties_from_colliders(&self.physics.colliders);
        body.set_linvel(motion.velocity, true);
        body.set_angvel(motion.spin, true);
        body.add_force(own_force - proxy.own_force, true);
        proxy.own_force = own_force;
        proxy.start = Some(motion);
        proxy.is_pressed = false;
        proxy.push = Push::default();
    }

    /// What the latest tick did to a free proxy.
    pub fn push_on(&self, handle: RigidBodyHandle) -> Push {
        let proxy = self.record(handle).and_then(|record| record.proxy.as_ref());
        proxy.map_or_else(Push::default, |proxy| proxy.push)
    }

    /// Takes out of `obstacles` what an object of these groups passes through. What is `needed` stays, with no shape.
    pub fn filter_obstacles(
        &self,
        groups: InteractionGroups,
        needed: &[Option<RigidBodyHandle>],
        obstacles: &mut Vec<Obstacle>,
    ) {
        if self.proxy_count == 0 {
            return;
        }
        obstacles.retain_mut(|obstacle| {
            let record = self.records.get(obstacle.id as usize).and_then(Option::as_ref);
            let Some(proxy) = record.and_then(|record| record.proxy.as_ref()) else {
                return true;
            };
            let met = || proxy.colliders.iter().filter(|collider| groups.test(collider.groups));
            let count = met().count();
            let is_needed = needed.iter().flatten().any(|&body| obstacle_id(body) == obstacle.id);
            if count == 0 && !is_needed {
                return false;
            }
            if count == 0 || count < proxy.colliders.len() {
                obstacle.shape = joined_shape(met().map(|collider| (collider.offset, &collider.shape)));
            }
            true
        });
    }

    /// Called after each step.
    pub(super) fn note_pressed_proxies(&mut self) {
        if self.proxy_count == 0 {
            return;
        }
        for record in self.records.iter_mut().flatten() {
            if let Some(proxy) = record.proxy.as_mut().filter(|proxy| proxy.start.is_some()) {
                let colliders = self.physics.bodies[record.handle].colliders().iter();
                let mut pairs = colliders.flat_map(|&collider| self.physics.contact_pairs_with(collider));
                proxy.is_pressed |= record.is_wet || pairs.any(ContactPair::has_any_active_contact);
            }
        }
    }

    /// Works out each free proxy's push, at the end of a tick of `seconds`.
    pub(super) fn total_pushes(&mut self, seconds: f32) {
        if self.proxy_count == 0 {
            return;
        }
        let gravity = self.physics.gravity;
        for record in self.records.iter_mut().flatten() {
            let Some(proxy) = &mut record.proxy else { continue };
            let Some(start) = proxy.start else { continue };
            proxy.push.force = record.coupling.0;
            proxy.push.torque = record.coupling.1;
            proxy.load = Vec3::ZERO;
            if !proxy.is_pressed {
                continue;
            }
            // Rapier does not report all of a step's contact impulses, so they are read from the motion.
            let body = &self.physics.bodies[record.handle];
            let mass = body.mass();
            let acceleration = gravity + proxy.own_force / mass;
            let free_velocity = start.velocity + acceleration * seconds;
            let free_travel = start.velocity.midpoint(free_velocity) * seconds;
            let travel = body.center_of_mass() - start.pose * start.mass.local_com;
            let momentum = (body.linvel() - free_velocity) * mass;
            let inertia = body.mass_properties().effective_angular_inertia();
            let turn = rotation_between(start.coasted(seconds).rotation, *body.rotation());
            let pressure = (momentum - proxy.push.impulse) / seconds - proxy.push.force;
            let down = gravity.normalize_or_zero();
            proxy.load = down * pressure.dot(down).max(0.0);
            let effect = Effect {
                momentum,
                angular_momentum: inertia * (body.angvel() - start.spin),
                shift: (travel - free_travel) * mass,
                turn: inertia * turn,
            };
            proxy.push = Push::with_effect(effect, seconds);
        }
    }
}
