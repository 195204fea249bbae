//! Who touches whom, and how hard.

use std::sync::{Mutex, PoisonError};

use bevy::math::Vec3;
use rapier3d::prelude::*;

use super::{
    RigidWorld,
    proxies::PairFilter,
    seams::{Supports, Touch, is_surface_for},
    slot,
};
use crate::tick::{TickEvent, TickEventKind};

/// A contact that closes slower than this, in m/s, is no impact.
pub const SOFTEST_IMPACT: f32 = 0.05;

/// In a scene of more bodies than this, rebounds are corrected only from this restitution up.
pub const CROWD: u64 = 400;
pub const LIVELY: f64 = 0.5;
/// Corners that land together are merged from this closing speed up, in m/s.
const HARD_LANDING: f32 = 0.2;

/// Corners land together if they do so within this share of a step.
pub const TOGETHER: f32 = 0.1;

/// Drops ghost contacts at the seams between bodies, and corrects two faults in Rapier's rebounds.
///
/// It bounces a face's corners one after another, which sends a box that lands flat off sideways and can add energy.
/// So a step keeps one contact: the corners that land first, merged. And it takes the closing speed from the start of
/// the step, losing the fall across the last gap: a third of a percent of a ball's energy at each bounce.
pub(super) struct Hooks<'a> {
    pub gravity: Vec3,
    pub step: f32,
    pub passes: f32,
    pub filter: PairFilter<'a>,
    pub supports: &'a Supports,
}

impl Hooks<'_> {
    fn is_ghost(&self, context: &ContactModificationContext, bodies: [&RigidBody; 2]) -> bool {
        let handles = [context.rigid_body1, context.rigid_body2];
        (0..2)
            .filter(|&side| is_surface_for(bodies[side], bodies[1 - side]))
            .any(|side| {
                let touches = context.solver_contacts.iter().map(|contact| Touch {
                    point: [contact.anchor1, contact.anchor2][side],
                    normal: [*context.normal, -*context.normal][side],
                    gap: contact.dist,
                });
                let surface = [context.collider1, context.collider2][side];
                handles[1 - side].is_some_and(|body| self.supports.hide(body, surface, touches, context.colliders))
            })
    }

    fn is_lively(&self, body: Option<RigidBodyHandle>) -> bool {
        let record = body.and_then(|body| self.filter.records.get(slot(body))?.as_ref());
        record.is_some_and(|record| record.is_lively)
    }
}

impl PhysicsHooks for Hooks<'_> {
    fn filter_contact_pair(&self, context: &PairFilterContext) -> Option<SolverFlags> {
        let [first, second] = [context.collider1, context.collider2].map(|handle| &context.colliders[handle]);
        self.filter.allows(first, second).then(SolverFlags::default)
    }

    fn modify_solver_contacts(&self, context: &mut ContactModificationContext) {
        let [Some(first), Some(second)] =
            [context.rigid_body1, context.rigid_body2].map(|body| context.bodies.get(body?))
        else {
            return;
        };
        if self.is_ghost(context, [first, second]) {
            return context.solver_contacts.clear();
        }
        if !self.is_lively(context.rigid_body1) && !self.is_lively(context.rigid_body2) {
            return;
        }
        let normal = *context.normal;
        let closing = |contact: &SolverContact| {
            (first.velocity_at_point(contact.anchor1) - second.velocity_at_point(contact.anchor2)).dot(normal)
        };
        // In the step after a rebound, the corner that bore it takes back its warm start alone, or the others would answer it.
        let borne = |contact: &SolverContact| {
            context.manifold.points[contact.contact_indices()[0] as usize]
                .data
                .warmstart_impulse
        };
        let is_parting = context
            .solver_contacts
            .iter()
            .all(|contact| closing(contact) < -SOFTEST_IMPACT);
        let mut bearers = context
            .solver_contacts
            .iter()
            .filter(|contact| is_parting && borne(contact) > 0.0)
            .copied();
        if let (Some(bearer), None) = (bearers.next(), bearers.next()) {
            context.solver_contacts.clear();
            return context.solver_contacts.push(bearer);
        }
        let arrival = |contact: &SolverContact| {
            if closing(contact) > SOFTEST_IMPACT {
                contact.dist / closing(contact)
            } else {
                f32::MAX
            }
        };
        let earliest = context
            .solver_contacts
            .iter()
            .min_by(|a, b| arrival(a).total_cmp(&arrival(b)))
            .copied();
        // The solver looks one pass beyond the step, and the body may gain speed meanwhile.
        let Some(mut merged) = earliest
            .filter(|first| arrival(first) < (1.03 + self.passes.recip()) * self.step && *context.restitution > 0.0)
        else {
            return;
        };
        let cutoff = arrival(&merged) + TOGETHER * self.step;
        let landing = || {
            context
                .solver_contacts
                .iter()
                .filter(|contact| arrival(contact) <= cutoff)
        };
        let count = landing().count() as f32;
        merged.anchor1 = landing().map(|contact| contact.anchor1).sum::<Vec3>() / count;
        merged.anchor2 = landing().map(|contact| contact.anchor2).sum::<Vec3>() / count;
        merged.dist = landing().map(|contact| contact.dist).sum::<f32>() / count;

        let speed = closing(&merged);
        let is_borne = context
            .solver_contacts
            .iter()
            .any(|contact| contact.dist <= 0.0 && closing(contact).abs() <= SOFTEST_IMPACT);
        if speed > HARD_LANDING && !is_borne {
            context.solver_contacts.clear();
            context.solver_contacts.push(merged);
        }
        let falling = (f32::from(first.is_dynamic()) - f32::from(second.is_dynamic())) * self.gravity.dot(normal);
        *context.restitution *= (1.0 + 2.0 * falling * merged.dist.min(speed * self.step) / (speed * speed))
            .clamp(0.5, 1.5)
            .sqrt();
    }
}

pub(super) struct Impact {
    bodies: [RigidBodyHandle; 2],
    position: Vec3,
    /// Out of the slower body.
    normal: Vec3,
    speed: f32,
}

impl Impact {
    /// `normal` points out of the first body.
    pub fn new(handles: [RigidBodyHandle; 2], position: Vec3, normal: Vec3, bodies: &RigidBodySet) -> Self {
        let [first, second] = handles.map(|handle| bodies[handle].velocity_at_point(position));
        Self {
            bodies: handles,
            position,
            normal: if first.length() < second.length() {
                normal
            } else {
                -normal
            },
            speed: (first - second).dot(normal),
        }
    }
}

/// Hears of new contacts before they are solved, while the bodies still close on each other.
#[derive(Default)]
pub struct ImpactCollector(Mutex<Vec<Impact>>);

impl ImpactCollector {
    pub(super) fn add(&self, impact: Impact) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(impact);
    }
}

impl EventHandler for ImpactCollector {
    fn handle_collision_event(
        &self,
        bodies: &RigidBodySet,
        _: &ColliderSet,
        event: CollisionEvent,
        pair: Option<&ContactPair>,
    ) {
        let manifolds = pair
            .filter(|_| event.started())
            .map_or(&[][..], ContactPair::solver_manifolds);
        let impact = manifolds.iter().find_map(|ContactManifold { data, .. }| {
            let position = data
                .solver_contact_world_points(data.solver_contacts.first()?, bodies)
                .0;
            let handles = [data.rigid_body1?, data.rigid_body2?];
            Some(Impact::new(handles, position, data.normal, bodies))
        });
        if let Some(impact) = impact {
            self.add(impact);
        }
    }

    fn handle_contact_force_event(&self, _: Real, _: &RigidBodySet, _: &ColliderSet, _: &ContactPair, _: Real) {}
}

impl RigidWorld {
    pub(super) fn record_impacts(&mut self, collector: ImpactCollector, time: f64, events: &mut Vec<TickEvent>) {
        let mut impacts = collector.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        // Threads report in any order.
        impacts.sort_by_key(|impact| impact.bodies.map(RigidBodyHandle::into_raw_parts));
        for Impact {
            bodies,
            position,
            normal,
            speed,
        } in impacts
        {
            let objects = bodies.map(|handle| {
                let record = self.record_mut(handle)?;
                record.was_touched = true;
                let key = record.key;
                if speed > SOFTEST_IMPACT && self.body(handle).is_dynamic() {
                    let step = self.physics.integration_parameters.dt;
                    let position = self.body(handle).translation();
                    self.bounces.push(super::Bounce {
                        key,
                        position,
                        time: time + f64::from(step),
                    });
                }
                Some(key.0)
            });
            if let ([Some(first), Some(second)], true) = (objects, speed > SOFTEST_IMPACT) {
                events.push(TickEvent {
                    kind: TickEventKind::Impact,
                    objects: [first, second],
                    position,
                    direction: normal,
                    speed,
                });
            }
        }
    }

    pub(super) fn is_resting(&self, record: &super::BodyRecord) -> bool {
        let mut pairs = self.physics.contact_pairs_with(record.collider);
        record.proxy.as_ref().is_some_and(|proxy| proxy.is_resting())
            || pairs.any(|pair| pair.has_any_active_contact() && pair.total_impulse_magnitude() > 0.0)
    }

    /// Whether a contact pushed a body in the latest step, or an island whose push is cut to suit Rapier's passes.
    pub(super) fn was_pushed(&self, body: RigidBodyHandle) -> bool {
        if self.record(body).is_some_and(|record| record.loan.force != Vec3::ZERO) {
            return true;
        }
        let colliders = self.body(body).colliders().iter();
        let pairs = colliders.flat_map(|&collider| self.physics.contact_pairs_with(collider));
        pairs.flat_map(ContactPair::solver_manifolds).any(|manifold| {
            let impulse = |contact: &SolverContact| manifold.points[contact.contact_indices()[0] as usize].data.impulse;
            manifold
                .data
                .solver_contacts
                .iter()
                .any(|contact| impulse(contact) != 0.0)
        })
    }

    pub(super) fn note_touches(&mut self) {
        for record in self.records.iter_mut().flatten() {
            let body = &self.physics.bodies[record.handle];
            if body.is_sleeping() || !body.is_dynamic() {
                continue;
            }
            let is_resting = self
                .physics
                .contact_pairs_with(record.collider)
                .any(ContactPair::has_any_active_contact);
            record.spin_energy = super::spin_energy(body);
            record.was_touched = is_resting
                || record.coupling != Default::default()
                || self
                    .physics
                    .impulse_joints
                    .attached_joints(record.handle)
                    .next()
                    .is_some();
            // Only a contact can hold a body still. One that drifts or swings slowly is not falling asleep.
            if !is_resting && body.activation().time_since_can_sleep > 0.0 {
                self.physics.bodies[record.handle].wake_up(true);
            }
        }
    }
}
