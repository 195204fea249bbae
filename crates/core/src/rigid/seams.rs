//! Seams between the triangles, parts or tiles of one surface.
//!
//! Each convex piece meets a body by itself, so a body that slides up to a seam is stopped by the side of the next
//! piece: a ghost contact (Catto 2020, "Ghost collisions"). Rapier's `FIX_INTERNAL_EDGES` mends only meshes, and makes
//! them one-sided. Here a contact is dropped if its surface ends under the plane of another contact of the same body,
//! which keeps the body from ever reaching it.

use arrayvec::ArrayVec;
use bevy::math::Vec3;
use rapier3d::{parry::bounding_volume::BoundingVolume, prelude::*};

use super::{BodyRecord, RigidWorld, contacts, slot};

/// Surfaces are flush if they differ in height by this share of the contact margin, or by this many metres.
const FLUSH_SHARE: f32 = 0.01;
const FLUSH_HEIGHT: f32 = 1e-5;
/// A sweep is inexact, so it passes above a surface by this share of the body's half-thickness.
const CLEARANCE: f32 = 0.25;
/// Normals that differ by less than this many radians are the same.
const PARALLEL: f32 = 1e-4;
/// Up to this sine of their angle, they are nearly parallel.
const SHALLOW: f32 = 0.2;
/// A body slides on a curve from this speed up, in m/s, and from this angle between its pieces, in radians.
const MIN_SLIP: f32 = 0.01;
const MIN_BEND: f32 = 1e-3;
/// A free body is a surface to those that are this many times as fast.
const SPEED_RATIO: f32 = 10.0;
const MAX_PLANES: usize = 8;
/// The most new bodies in a step that are compared with all the scenery.
const MAX_FIRST_SUPPORTED: usize = 400;

/// A point of a surface that a body is near.
#[derive(Clone, Copy)]
pub struct Touch {
    pub point: Vec3,
    /// Out of the surface.
    pub normal: Vec3,
    pub gap: f32,
}

impl Touch {
    /// The points of a manifold within `margin` on its first or second shape, which stands at `pose`.
    pub fn all_of(manifold: &ContactManifold, side: usize, pose: &Pose, margin: f32) -> impl Iterator<Item = Self> {
        let part = [manifold.subshape_pos1(), manifold.subshape_pos2()][side];
        let pose = part.map_or(*pose, |part| *pose * *part);
        let normal = pose.rotation * [manifold.local_n1, manifold.local_n2][side];
        let near = manifold.points.iter().filter(move |point| point.dist <= margin);
        near.map(move |point| Self {
            point: pose * [point.local_p1, point.local_p2][side],
            normal,
            gap: point.dist,
        })
    }

    pub fn deepest(touches: impl Iterator<Item = Self>) -> Option<Self> {
        touches.min_by(|a, b| a.gap.total_cmp(&b.gap))
    }

    /// Whether its surface carries on, along its tangent plane, to above both itself and the plane of `cover`.
    fn rises(&self, surface: Surface, cover: &Self, flush: f32) -> bool {
        let uphill = cover.normal.reject_from_normalized(self.normal);
        let depth = (cover.point - self.point).dot(cover.normal).max(0.0);
        let probe = self.point + uphill * (depth + 2.0 * flush) / uphill.length_squared();
        let nearest = surface.shape.project_point(surface.pose, probe, true).point;
        (probe - nearest).dot(cover.normal) < flush
    }

    /// Whether it is no higher than the plane of `cover`.
    fn is_under(&self, cover: &Self, flush: f32) -> bool {
        let height = (self.point - cover.point).dot(cover.normal);
        // A body of several parts may reach under the plane on which one of them rests.
        let body_height = height + self.gap * self.normal.dot(cover.normal);
        height <= flush && body_height >= cover.gap.min(0.0) - 10.0 * flush
    }

    /// Whether its normal runs into or along another surface, and not out into the open.
    fn is_buried(&self, surface: Surface, flush: f32) -> bool {
        let probe = self.point + self.normal * 3.0 * flush;
        surface.shape.distance_to_point(surface.pose, probe, true) < 1.5 * flush
    }

    /// Whether its surface ends here, on the side that slopes down as seen from `other`.
    fn is_at_rim(&self, surface: Surface, other: &Self, flush: f32) -> bool {
        let uphill = other.normal.reject_from_normalized(self.normal).normalize_or_zero();
        surface
            .shape
            .distance_to_point(surface.pose, self.point - uphill * flush, true)
            > flush / 2.0
    }

    fn sine_to(&self, other: &Self) -> f32 {
        self.normal.cross(other.normal).length()
    }

    fn is_ghost(&self, surface: Surface, cover: &Self, cover_surface: Surface, flush: f32) -> bool {
        let sine = self.sine_to(cover);
        if sine > SHALLOW {
            let is_hidden = self.is_under(cover, flush) || self.is_buried(cover_surface, flush);
            return is_hidden && !self.rises(surface, cover, flush);
        }
        if sine < PARALLEL || !self.is_under(cover, flush) || self.rises(surface, cover, flush) {
            return false;
        }
        // Each of two that are nearly parallel may be under the other, and one of them must stay.
        let is_at_rim = self.is_at_rim(surface, cover, flush);
        if is_at_rim != cover.is_at_rim(cover_surface, self, flush) {
            return is_at_rim;
        }
        let is_mutual = || cover.is_under(self, flush) && !cover.rises(cover_surface, self, flush);
        self.gap > cover.gap - flush / 4.0 && !is_mutual()
    }
}

#[derive(Clone, Copy)]
pub struct Surface<'a> {
    pub shape: &'a dyn Shape,
    pub pose: &'a Pose,
}

impl<'a> From<&'a Collider> for Surface<'a> {
    fn from(collider: &'a Collider) -> Self {
        Self {
            shape: collider.shape(),
            pose: collider.position(),
        }
    }
}

fn flush_height(margin: f32) -> f32 {
    (FLUSH_SHARE * margin).max(FLUSH_HEIGHT)
}

/// Empties the manifolds of ghost contacts with the pieces of one mesh or compound, which is on this `side` of them.
pub fn drop_ghosts(manifolds: &mut [ContactManifold], side: usize, shape: &dyn Shape, margin: f32) {
    let pose = &Pose::IDENTITY;
    let mut planes: ArrayVec<Touch, MAX_PLANES> = ArrayVec::new();
    for manifold in manifolds.iter() {
        let Some(touch) = Touch::deepest(Touch::all_of(manifold, side, pose, margin)) else {
            continue;
        };
        let same = (0..planes.len()).find(|&index| planes[index].normal.distance(touch.normal) < PARALLEL);
        let farthest = (0..planes.len()).max_by(|&a, &b| planes[a].gap.total_cmp(&planes[b].gap));
        match same.or(farthest.filter(|_| planes.is_full())) {
            Some(rival) if touch.gap < planes[rival].gap => planes[rival] = touch,
            Some(_) => {}
            None => planes.push(touch),
        }
    }
    if planes.len() < 2 {
        return;
    }
    let surface = Surface { shape, pose };
    let is_ghost = |touch: &Touch, cover: &Touch| touch.is_ghost(surface, cover, surface, flush_height(margin));
    let candidates = planes.clone();
    planes.retain(|plane| !candidates.iter().any(|cover| is_ghost(plane, cover)));
    for manifold in manifolds {
        let touches = || Touch::all_of(manifold, side, pose, margin);
        if planes
            .iter()
            .any(|cover| touches().all(|touch| is_ghost(&touch, cover)))
        {
            manifold.points.clear();
        }
    }
}

struct Support {
    /// The slot of the body that is supported.
    body: usize,
    collider: ColliderHandle,
    touch: Touch,
    /// Whether it was itself dropped. Then it cannot stand in for a contact that is nearly parallel.
    is_ghost: bool,
}

/// What each moving body is near as a step begins, which hides the seams between separate bodies.
#[derive(Default)]
pub struct Supports {
    /// By body.
    list: Vec<Support>,
    flush: f32,
    manifolds: Vec<ContactManifold>,
}

impl Supports {
    fn of(&self, body: RigidBodyHandle) -> impl Iterator<Item = &Support> {
        let first = self.list.partition_point(|support| support.body < slot(body));
        self.list[first..]
            .iter()
            .take_while(move |support| support.body == slot(body))
    }

    /// Whether the points at which `body` touches the collider `surface` are all ghosts.
    pub fn hide(
        &self,
        body: RigidBodyHandle,
        surface: ColliderHandle,
        touches: impl Iterator<Item = Touch> + Clone,
        colliders: &ColliderSet,
    ) -> bool {
        self.of(body).filter(|cover| cover.collider != surface).any(|cover| {
            let [own, other] = [surface, cover.collider].map(|handle| Surface::from(&colliders[handle]));
            touches.clone().all(|touch| {
                (!cover.is_ghost || touch.sine_to(&cover.touch) > SHALLOW)
                    && touch.is_ghost(own, &cover.touch, other, self.flush)
            })
        })
    }

    /// The slots of the bodies that are supported.
    pub fn bodies(&self) -> impl Iterator<Item = usize> {
        self.list.chunk_by(|a, b| a.body == b.body).map(|own| own[0].body)
    }

    /// The shift that takes a body clear of all that is flush with what it slides on. It is zero in flight.
    pub fn clearance(&self, record: &BodyRecord) -> Vec3 {
        let height = CLEARANCE * record.geometry.thickness;
        let near = self
            .of(record.handle)
            .filter(|support| !support.is_ghost && support.touch.gap < height);
        near.map(|support| support.touch.normal)
            .sum::<Vec3>()
            .normalize_or_zero()
            * height
    }

    fn add(
        &mut self,
        body: RigidBodyHandle,
        collider: ColliderHandle,
        touches: impl Iterator<Item = Touch>,
        is_ghost: bool,
    ) {
        self.list.extend(Touch::deepest(touches).map(|touch| Support {
            body: slot(body),
            collider,
            touch,
            is_ghost,
        }));
    }
}

/// Whether `surface` can be a floor or a wall to `body`. Bodies that move together are none to each other.
pub fn is_surface_for(surface: &RigidBody, body: &RigidBody) -> bool {
    let speed = body.linvel().length();
    body.is_dynamic()
        && !body.is_sleeping()
        && (!surface.is_dynamic() || speed > contacts::SOFTEST_IMPACT.max(SPEED_RATIO * surface.linvel().length()))
}

impl RigidWorld {
    pub(super) fn find_supports(&mut self) {
        let mut supports = std::mem::take(&mut *self.supports);
        let margin = self.physics.integration_parameters.prediction_distance();
        supports.list.clear();
        supports.flush = flush_height(margin);
        let is_crowd = self.capacity > contacts::CROWD;
        if is_crowd {
            let pairs = self
                .scenery
                .iter()
                .flat_map(|&own| self.physics.contact_pairs_with(own));
            pairs.for_each(|pair| self.add_supports(pair, &mut supports));
        } else {
            let pairs = self.physics.narrow_phase.contact_pairs();
            pairs.for_each(|pair| self.add_supports(pair, &mut supports));
        }
        let new = self
            .sweeps
            .unindexed
            .iter()
            .filter_map(|&collider| self.owner(collider));
        let moving = new.filter(|record| self.body(record.handle).linvel() != Vec3::ZERO);
        for record in moving.take(MAX_FIRST_SUPPORTED) {
            self.add_first_supports(record, &mut supports);
        }
        supports.list.sort_unstable_by_key(|support| support.body);
        *self.supports = supports;
        // Rapier gives contacts whose normals are within 5° the normal of the first, which drives a body along a curve.
        let is_on_curve = !is_crowd
            && self
                .physics
                .narrow_phase
                .contact_pairs()
                .any(|pair| self.slides_on_curve(pair));
        self.physics.integration_parameters.contact_clustering = !is_on_curve;
    }

    /// Whether one of a pair slides over pieces of the other that meet at a slight angle.
    fn slides_on_curve(&self, pair: &ContactPair) -> bool {
        if pair.manifolds.len() < 2 {
            return false;
        }
        let [Some(first), Some(second)] = [pair.collider1, pair.collider2].map(|collider| self.owner(collider)) else {
            return false;
        };
        let bodies = [first, second].map(|record| self.body(record.handle));
        let margin = self.physics.integration_parameters.prediction_distance();
        let touch = |manifold| Touch::deepest(Touch::all_of(manifold, 0, bodies[0].position(), margin));
        let touches = || pair.manifolds.iter().filter_map(touch);
        Touch::deepest(touches()).is_some_and(|deepest| {
            let slip = (bodies[0].linvel() - bodies[1].linvel()).reject_from_normalized(deepest.normal);
            slip.length() > MIN_SLIP && touches().any(|other| (MIN_BEND..SHALLOW).contains(&other.sine_to(&deepest)))
        })
    }

    /// Lists the bodies that are not free, but for the ground, which has no sides.
    pub(super) fn find_scenery(&mut self) {
        self.scenery.clear();
        let records = self.records.iter().flatten().filter(|record| record.is_scenery());
        self.scenery.extend(records.map(|record| record.collider));
    }

    fn add_supports(&self, pair: &ContactPair, supports: &mut Supports) {
        let margin = self.physics.integration_parameters.prediction_distance();
        let manifolds = pair.solver_manifolds().iter();
        for manifold in manifolds.filter(|manifold| !manifold.points.is_empty()) {
            let is_ghost = manifold.data.solver_contacts.is_empty();
            let handles = [manifold.data.rigid_body1, manifold.data.rigid_body2];
            let [Some(first), Some(second)] = handles.map(|handle| self.physics.bodies.get(handle?)) else {
                continue;
            };
            for (side, collider) in [pair.collider1, pair.collider2].into_iter().enumerate() {
                if is_surface_for([first, second][side], [second, first][side])
                    && let Some(body) = handles[1 - side]
                    && let Some(surface) = self.physics.colliders.get(collider)
                {
                    supports.add(
                        body,
                        collider,
                        Touch::all_of(manifold, side, surface.position(), margin),
                        is_ghost,
                    );
                }
            }
        }
    }

    /// For a body that starts out moving, and so may be at a seam before it has a contact.
    fn add_first_supports(&self, record: &BodyRecord, supports: &mut Supports) {
        let margin = self.physics.integration_parameters.prediction_distance();
        let bounds = self.bounds(record).loosened(margin);
        let mut manifolds = std::mem::take(&mut supports.manifolds);
        for other in self.scenery.iter().filter_map(|&collider| self.owner(collider)) {
            if self.bounds(other).intersects(&bounds) && self.can_collide(record, other) {
                let pose = self.find_manifolds([other, record], margin, &mut manifolds);
                for manifold in &manifolds {
                    supports.add(
                        record.handle,
                        other.collider,
                        Touch::all_of(manifold, 0, &pose, margin),
                        false,
                    );
                }
            }
        }
        supports.manifolds = manifolds;
    }
}
