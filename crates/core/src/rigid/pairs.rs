//! Questions about two bodies as they stand now. Rapier's own contacts are those of the step before.

use rapier3d::prelude::*;

use super::{BodyRecord, RigidWorld, proxies::PairFilter};

impl RigidWorld {
    pub(super) fn owner(&self, collider: ColliderHandle) -> Option<&BodyRecord> {
        self.record(self.physics.colliders.get(collider)?.parent()?)
    }

    /// Whether Rapier would let them hit each other.
    pub(super) fn can_collide(&self, first: &BodyRecord, second: &BodyRecord) -> bool {
        let colliders = [first, second].map(|record| &self.physics.colliders[record.collider]);
        let mut joints = self.physics.impulse_joints.joints_between(first.handle, second.handle);
        let filter = PairFilter {
            records: &self.records,
            groups: &self.groups,
        };
        (self.body(first.handle).is_dynamic() || self.body(second.handle).is_dynamic())
            && colliders[0].collision_groups().test(colliders[1].collision_groups())
            && filter.allows(colliders[0], colliders[1])
            && joints.all(|(_, joint)| joint.data.contacts_enabled)
    }

    /// A body's shape in its own frame. A proxy may have several colliders, anywhere on it.
    pub(super) fn shape<'a>(&'a self, record: &'a BodyRecord) -> &'a dyn Shape {
        match record.proxy {
            Some(_) => &*record.geometry.shape,
            None => self.physics.colliders[record.collider].shape(),
        }
    }

    pub(super) fn bounds(&self, record: &BodyRecord) -> Aabb {
        self.shape(record).compute_aabb(self.body(record.handle).position())
    }

    /// Fills `manifolds` with their contacts within `margin`, and returns the pose of the first body.
    pub(super) fn find_manifolds(
        &self,
        pair: [&BodyRecord; 2],
        margin: f32,
        manifolds: &mut Vec<ContactManifold>,
    ) -> Pose {
        let [first, second] = pair.map(|record| self.body(record.handle).position());
        manifolds.clear();
        // Shapes that Parry cannot pair have no contacts in the step either.
        let _ = self.physics.narrow_phase.query_dispatcher().contact_manifolds(
            &first.inv_mul(second),
            self.shape(pair[0]),
            self.shape(pair[1]),
            margin,
            manifolds,
            &mut None,
        );
        *first
    }
}
