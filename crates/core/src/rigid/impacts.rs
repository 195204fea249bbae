//! Impacts that pass through touching or jointed bodies.
//!
//! Rapier stops all the bodies of a row together and then bounces the one contact that was closing, so a Newton's
//! cradle swings as a lump. It also bounces a jointed body as if it were loose. Such impacts are resolved here before
//! the step, as collisions of two bodies at a time (Smith et al. 2012, "Reflections on simultaneous impact"). Each
//! keeps momentum and adds no energy. Whatever still closes after them is left to Rapier.

use bevy::math::Vec3;
use rapier3d::{parry::bounding_volume::BoundingVolume, prelude::*};

use super::{
    BodyRecord, RigidWorld,
    contacts::{self, Impact, ImpactCollector},
    linkages::Linkages,
    seams::Touch,
};

/// An impact is passed on from this closing speed up, in m/s, and until it has faded to this share.
const MIN_SPEED: f32 = 0.02;
const FADED: f32 = 1e-3;
/// The most collisions in one impact. A light body between heavy ones would rattle without end.
const MAX_COLLISIONS: usize = 1024;
const MAX_COLLISIONS_PER_CONTACT: usize = 32;
/// A contact that gives way by less than this share of what it would with no joints is locked by them.
const LOCKED: f32 = 1e-4;

#[derive(Clone, Copy)]
struct Contact {
    bodies: [RigidBodyHandle; 2],
    /// On the first body.
    touch: Touch,
    /// The gap shrinks at this speed.
    closing: f32,
    restitution: f32,
    friction: f32,
}

/// A change in the motion of one body.
#[derive(Clone, Copy)]
struct Change {
    body: RigidBodyHandle,
    linear: Vec3,
    angular: Vec3,
}

/// The working memory of one impact.
#[derive(Default)]
pub struct Cascade {
    contacts: Vec<Contact>,
    /// The bodies whose contacts are listed.
    reached: Vec<RigidBodyHandle>,
    /// How far into the step it has got, in seconds.
    time: f32,
    /// The changes of velocity that a unit impulse at one contact makes.
    response: Vec<Change>,
    /// The changes of pose with which bodies that turn at the start of the step end it as if they had turned on time.
    shifts: Vec<Change>,
    manifolds: Vec<ContactManifold>,
}

impl RigidWorld {
    /// Returns whether any body was struck.
    pub(super) fn pass_on_impacts(&mut self, collector: &ImpactCollector) -> bool {
        if self.capacity > contacts::CROWD
            || !self
                .records()
                .any(|record| record.material.restitution >= contacts::LIVELY)
        {
            return false;
        }
        let mut cascade = std::mem::take(&mut *self.cascade);
        let mut linkages = std::mem::take(&mut *self.linkages);
        let mut has_struck = false;
        for index in 0..self.records.len() {
            let Some(record) = &self.records[index] else { continue };
            if let Some(speed) = self.begin_cascade(record, &linkages, &mut cascade) {
                self.run_cascade(speed, &mut linkages, &mut cascade, collector);
                has_struck = true;
            }
        }
        *self.linkages = linkages;
        *self.cascade = cascade;
        has_struck
    }

    /// How far ahead Rapier's step looks, in seconds: one pass beyond its end.
    fn horizon(&self) -> f32 {
        let parameters = &self.physics.integration_parameters;
        parameters.dt * (1.03 + (parameters.num_solver_iterations as f32).recip())
    }

    /// If this body is about to have an impact that is not between two loose bodies alone, returns its speed.
    fn begin_cascade(&self, record: &BodyRecord, linkages: &Linkages, cascade: &mut Cascade) -> Option<f32> {
        let body = self.body(record.handle);
        let speed = body.linvel().length() + body.angvel().length() * record.geometry.obstacle_shape.bounding_radius();
        if body.is_fixed() || record.proxy.is_some() || speed < MIN_SPEED / 2.0 {
            return None;
        }
        let is_free = |handle: RigidBodyHandle| self.body(handle).is_dynamic();
        let reach = 2.0 * speed * self.horizon();
        if !linkages.contains(record.handle)
            && !self.lively_neighbours(record, reach).any(|other| is_free(other.handle))
        {
            return None;
        }
        cascade.contacts.clear();
        cascade.reached.clear();
        cascade.time = 0.0;
        self.list_contacts(record.handle, reach, cascade);
        let (first, _) = cascade.next_collision(MIN_SPEED, self.horizon())?;
        let Contact { bodies, closing, .. } = cascade.contacts[first];
        for body in bodies.into_iter().filter(|&body| is_free(body)) {
            self.list_contacts(body, reach, cascade);
        }
        let is_shared = cascade.contacts.len() > 1
            && (cascade.contacts.iter()).any(|contact| contact.bodies.into_iter().all(is_free));
        (is_shared || bodies.into_iter().any(|body| linkages.contains(body))).then_some(closing)
    }

    fn lively_neighbours<'a>(&'a self, record: &'a BodyRecord, reach: f32) -> impl Iterator<Item = &'a BodyRecord> {
        let bounds = self.bounds(record).loosened(reach);
        let near = self.physics.intersect_aabb_conservative(bounds, QueryFilter::default());
        near.filter_map(|(_, collider)| self.record(collider.parent()?))
            .filter(move |other| {
                other.handle != record.handle
                    && other.proxy.is_none()
                    && record.material.restitution.midpoint(other.material.restitution) >= contacts::LIVELY
                    && self.bounds(other).intersects(&bounds)
                    && self.can_collide(record, other)
            })
    }

    /// Lists a body's contacts, one for each manifold, unless they are listed.
    fn list_contacts(&self, body: RigidBodyHandle, reach: f32, cascade: &mut Cascade) {
        let Some(record) = self.record(body).filter(|_| !cascade.reached.contains(&body)) else {
            return;
        };
        let margin = reach.max(self.physics.integration_parameters.prediction_distance());
        for other in self.lively_neighbours(record, reach) {
            if cascade.reached.contains(&other.handle) {
                continue;
            }
            let pose = self.find_manifolds([other, record], margin, &mut cascade.manifolds);
            for manifold in &cascade.manifolds {
                let Some(mut touch) = Touch::deepest(Touch::all_of(manifold, 0, &pose, reach)) else {
                    continue;
                };
                // Faces and edges meet at their middle.
                let together = Touch::all_of(manifold, 0, &pose, touch.gap + contacts::TOGETHER * reach);
                touch.point = Aabb::from_points(together.map(|touch| touch.point)).center();
                if self
                    .supports
                    .hide(body, other.collider, std::iter::once(touch), &self.physics.colliders)
                {
                    continue;
                }
                let bodies = [other.handle, body];
                let closing = self.approach(bodies, touch.point).dot(touch.normal);
                touch.gap -= closing * cascade.time;
                cascade.contacts.push(Contact {
                    bodies,
                    touch,
                    closing,
                    restitution: record.material.restitution.midpoint(other.material.restitution) as f32,
                    friction: record.material.friction.midpoint(other.material.friction) as f32,
                });
            }
        }
        cascade.reached.push(body);
    }

    /// The velocity of the first body relative to the second, at a point.
    fn approach(&self, bodies: [RigidBodyHandle; 2], point: Vec3) -> Vec3 {
        self.body(bodies[0]).velocity_at_point(point) - self.body(bodies[1]).velocity_at_point(point)
    }

    fn run_cascade(&mut self, speed: f32, linkages: &mut Linkages, cascade: &mut Cascade, collector: &ImpactCollector) {
        let horizon = self.horizon();
        for count in 0..MAX_COLLISIONS {
            let threshold = if count == 0 { MIN_SPEED } else { FADED * speed };
            let next = cascade.next_collision(threshold, horizon);
            let Some((index, wait)) = next.filter(|_| count < MAX_COLLISIONS_PER_CONTACT * cascade.contacts.len())
            else {
                break;
            };
            cascade.time += wait;
            for contact in &mut cascade.contacts {
                contact.touch.gap -= contact.closing * wait;
            }
            let contact = cascade.contacts[index];
            for body in contact.bodies {
                if self.body(body).is_dynamic() {
                    self.list_contacts(body, 2.0 * speed * horizon, cascade);
                }
            }
            if count == 0 {
                self.report(&contact, collector);
            }
            self.collide(&contact, linkages, cascade);
            for contact in &mut cascade.contacts {
                contact.closing = self
                    .approach(contact.bodies, contact.touch.point)
                    .dot(contact.touch.normal);
            }
        }
        for shift in cascade.shifts.drain(..) {
            super::displace(self.body_mut(shift.body), shift.linear, shift.angular);
        }
    }

    /// Rapier reports an impact when its contact begins, so it misses one that is over by then.
    fn report(&self, contact: &Contact, collector: &ImpactCollector) {
        let [Some(first), Some(second)] = contact.bodies.map(|body| self.record(body)) else {
            return;
        };
        let pair = self.physics.contact_pair(first.collider, second.collider);
        if !pair.is_some_and(ContactPair::has_any_active_contact) {
            let Touch { point, normal, .. } = contact.touch;
            collector.add(Impact::new(contact.bodies, point, normal, &self.physics.bodies));
        }
    }

    /// Newton's law of restitution, and then as much of Coulomb's friction as stops the slip.
    fn collide(&mut self, contact: &Contact, linkages: &mut Linkages, cascade: &mut Cascade) {
        let Touch { point, normal, .. } = contact.touch;
        let mobility = self.find_response(contact, normal, linkages, &mut cascade.response);
        // By reciprocity, gravity closes the gap as fast as a unit impulse here would raise the bodies' weight.
        let lift = |change: &Change| -self.body(change.body).mass() * self.physics.gravity.dot(change.linear);
        let falling: f32 = cascade.response.iter().map(lift).sum();
        let closing = (contact.closing + falling * cascade.time).max(contact.closing / 2.0);
        let impulse = (1.0 + contact.restitution) * closing / mobility;
        self.apply_response(impulse, cascade);

        let slip = self.approach(contact.bodies, point).reject_from_normalized(normal);
        if let Some(direction) = slip.try_normalize().filter(|_| contact.friction > 0.0) {
            let mobility = self.find_response(contact, direction, linkages, &mut cascade.response);
            self.apply_response((slip.length() / mobility).min(contact.friction * impulse), cascade);
        }
    }

    /// Lists what a unit impulse on the second body, and its opposite on the first, would do. Returns the relative
    /// velocity that they would gain along it, or infinity where joints hold them against it.
    fn find_response(
        &self,
        contact: &Contact,
        direction: Vec3,
        linkages: &mut Linkages,
        response: &mut Vec<Change>,
    ) -> f32 {
        let point = contact.touch.point;
        let pushes = [(contact.bodies[0], -direction), (contact.bodies[1], direction)];
        let mut loose_mobility = 0.0;
        response.clear();
        for (handle, impulse) in pushes.into_iter().filter(|push| self.body(push.0).is_dynamic()) {
            let body = self.body(handle);
            let moment = (point - body.center_of_mass()).cross(impulse);
            loose_mobility += body.mass().recip();
            match linkages.response(handle, impulse, moment) {
                Some(changes) => {
                    let free = changes.filter(|change| self.body(change.0).is_dynamic());
                    response.extend(free.map(|(body, change)| Change {
                        body,
                        linear: change.linear.as_vec3(),
                        angular: change.angular.as_vec3(),
                    }));
                }
                None => response.push(Change {
                    body: handle,
                    linear: impulse / body.mass(),
                    angular: body.mass_properties().effective_world_inv_inertia * moment,
                }),
            }
        }
        let gain = |(handle, impulse): (RigidBodyHandle, Vec3)| -> f32 {
            let arm = point - self.body(handle).center_of_mass();
            let own = response.iter().filter(|change| change.body == handle);
            own.map(|change| impulse.dot(change.linear + change.angular.cross(arm)))
                .sum()
        };
        let mobility = gain(pushes[0]) + gain(pushes[1]);
        if mobility > LOCKED * loose_mobility {
            mobility
        } else {
            f32::INFINITY
        }
    }

    fn apply_response(&mut self, impulse: f32, cascade: &mut Cascade) {
        for change in &cascade.response {
            let body = self.body_mut(change.body);
            body.set_linvel(body.linvel() + change.linear * impulse, true);
            body.set_angvel(body.angvel() + change.angular * impulse, true);
            if let Some(record) = self.record_mut(change.body) {
                record.was_touched = true;
            }
            cascade.shifts.push(Change {
                body: change.body,
                linear: -change.linear * impulse * cascade.time,
                angular: -change.angular * impulse * cascade.time,
            });
        }
    }
}

impl Cascade {
    /// The contact that shuts first, of those that close faster than `min_speed`, and the wait until it does.
    fn next_collision(&self, min_speed: f32, horizon: f32) -> Option<(usize, f32)> {
        let closing = (self.contacts.iter().enumerate()).filter(|(_, contact)| contact.closing > min_speed);
        closing
            .map(|(index, contact)| (index, contact.touch.gap.max(0.0) / contact.closing))
            .filter(|(_, wait)| self.time + wait < horizon)
            .min_by(|a, b| a.1.total_cmp(&b.1))
    }
}
