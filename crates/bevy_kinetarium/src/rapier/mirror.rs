//! Keeps a proxy for each of a game's colliders and dynamic bodies that is near an object.

use std::collections::BTreeMap;

use bevy::prelude::*;
use bevy_rapier3d::{
    prelude::{
        DefaultRapierContext, RapierConfiguration, RapierContextColliders, RapierContextJoints,
        RapierContextSimulation, RapierRigidBodyHandle, RapierRigidBodySet,
    },
    rapier::prelude::{Collider, ColliderHandle, Pose, QueryFilter, RigidBody, RigidBodyHandle},
};
use kinetarium_core::{
    anchors::{Anchor, Frame},
    rigid::{FreeMotion, ProxyCollider, RigidWorld},
    tick::Clock,
};

use super::{is_free_body, nearby, pushes::PushQueue};
use crate::{
    accept::Objects,
    attach::is_own_holder,
    follow::{Subject, course},
    placement::{FreeAnchors, named_holders},
};

/// The proxies, by the entity of the game's dynamic body, or of any other collider.
#[derive(Resource, Default)]
pub struct Proxies {
    pub free: BTreeMap<Entity, RigidBodyHandle>,
    driven: BTreeMap<Entity, RigidBodyHandle>,
}

/// What is read from the game's world for one tick.
#[derive(Default)]
struct Originals {
    free: BTreeMap<Entity, (Vec<ProxyCollider>, FreeMotion)>,
    driven: BTreeMap<Entity, ProxyCollider>,
}

type Context<'a> = (
    &'a RapierContextSimulation,
    &'a RapierContextColliders,
    &'a RapierRigidBodySet,
    &'a RapierContextJoints,
    &'a RapierConfiguration,
);

pub fn mirror_colliders(world: &mut World) {
    if !world.contains_resource::<Proxies>() {
        return;
    }
    let originals = read_originals(world).unwrap_or_default();
    let mut old = std::mem::take(&mut *world.resource_mut::<Proxies>());
    let mut proxies = Proxies::default();
    let seconds = world.resource::<Clock>().step() as f32;

    // A collider that the game moves keeps time with whatever hangs from the same model.
    for (entity, collider) in originals.driven {
        let Some(course) = course(world, Subject::Pose(entity)) else {
            continue;
        };
        let path = course
            .path
            .map(|frame| Pose::from_parts(frame.position.as_vec3(), frame.rotation));
        let mut rigid = world.resource_mut::<RigidWorld>();
        let known = old.driven.remove(&entity);
        let handle = known.unwrap_or_else(|| rigid.insert_proxy(path[0], false));
        rigid.shape_proxy(handle, &[collider]);
        rigid.drive_proxy(handle, path, seconds);
        proxies.driven.insert(entity, handle);
    }

    world.resource_mut::<FreeAnchors>().0.clear();
    for (entity, (colliders, motion)) in originals.free {
        let mut rigid = world.resource_mut::<RigidWorld>();
        let known = old.free.remove(&entity);
        let handle = known.unwrap_or_else(|| rigid.insert_proxy(motion.pose, true));
        rigid.shape_proxy(handle, &colliders);
        rigid.release_proxy(handle, motion);
        proxies.free.insert(entity, handle);
        let epoch = course(world, Subject::Pose(entity)).map_or(0, |course| course.epoch);
        let anchor = Anchor {
            path: [motion.pose, motion.coasted(seconds)].map(|pose| Frame {
                position: pose.translation.as_dvec3(),
                rotation: pose.rotation,
            }),
            epoch,
            body: Some(handle),
            ..Anchor::default()
        };
        world.resource_mut::<FreeAnchors>().0.insert(entity, anchor);
    }

    let mut rigid = world.resource_mut::<RigidWorld>();
    for handle in old.free.into_values().chain(old.driven.into_values()) {
        rigid.remove(handle);
    }
    *world.resource_mut::<Proxies>() = proxies;
}

fn read_originals(world: &mut World) -> Option<Originals> {
    let find_context = |context: Single<Entity, With<DefaultRapierContext>>| *context;
    let context = world.run_system_cached(find_context).ok()?;
    let reaches = nearby::reaches(world);
    let mut bodies = carriers(world);

    let context = world.entity(context).get_components::<Context>().ok()?;
    let (simulation, colliders, body_set, ..) = context;
    let mut originals = Originals::default();
    for (reach, groups) in reaches {
        let filter = QueryFilter::new().groups(groups).exclude_sensors();
        let index = simulation.broad_phase.as_query_pipeline(
            simulation.narrow_phase.query_dispatcher(),
            &body_set.bodies,
            &colliders.colliders,
            filter,
        );
        for (_, collider) in index
            .intersect_aabb_conservative(reach)
            .filter(|(_, own)| own.is_enabled())
        {
            let body = collider.parent().and_then(|handle| body_set.rigid_body_entity(handle));
            if let Some(body) = body.filter(|&body| is_free_body(world, body)) {
                bodies.push(body);
            } else if let Some(entity) = Entity::try_from_bits(collider.user_data as u64) {
                let copy = || copy_collider(collider, Pose::IDENTITY);
                originals.driven.entry(entity).or_insert_with(copy);
            }
        }
    }
    bodies.sort_unstable();
    bodies.dedup();
    for entity in bodies {
        originals
            .free
            .extend(read_body(world, entity, context).map(|body| (entity, body)));
    }
    Some(originals)
}

/// The dynamic bodies that carry an object or a holder, however far from it they are.
fn carriers(world: &mut World) -> Vec<Entity> {
    let mut subjects = named_holders(world);
    subjects.extend(&world.resource::<Objects>().0);
    let mut bodies = Vec::new();
    for subject in subjects {
        let base = course(world, Subject::Space(subject)).and_then(|course| course.base);
        bodies.extend(base.filter(|&base| !is_own_holder(world, base)));
    }
    bodies
}

fn copy_collider(collider: &Collider, offset: Pose) -> ProxyCollider {
    ProxyCollider {
        shape: collider.shared_shape().clone(),
        offset,
        groups: collider.collision_groups(),
        friction: collider.friction(),
        restitution: collider.restitution(),
    }
}

fn read_body(world: &World, entity: Entity, context: Context) -> Option<(Vec<ProxyCollider>, FreeMotion)> {
    let (_, colliders, bodies, _, configuration) = context;
    let handle = world.get::<RapierRigidBodyHandle>(entity)?.0;
    let body = bodies.bodies.get(handle)?;
    let solid = body
        .colliders()
        .iter()
        .filter_map(|&collider| colliders.colliders.get(collider))
        .filter(|collider| collider.is_enabled() && !collider.is_sensor())
        .map(|collider| copy_collider(collider, collider.position_wrt_parent().copied().unwrap_or_default()));

    let is_resting = is_resting(handle, body, context);
    let pull = configuration.gravity * body.gravity_scale() + body.user_force() / body.mass();
    let acceleration = pull - body.linvel() * body.linear_damping();
    let mut motion = FreeMotion {
        pose: *body.position(),
        velocity: body.linvel(),
        spin: body.angvel(),
        mass: body.mass_properties().local_mprops,
        locked_axes: body.locked_axes(),
        acceleration: if is_resting { Vec3::ZERO } else { acceleration },
        is_resting,
    };
    let support = if is_resting { configuration.gravity } else { Vec3::ZERO };
    let queue = world.resource::<PushQueue>();
    queue.look_ahead(entity, body, support.normalize_or_zero(), &mut motion);
    let is_finite = motion.pose.translation.is_finite() && motion.velocity.is_finite() && motion.spin.is_finite();
    is_finite.then(|| (solid.collect(), motion))
}

/// Whether a contact or a joint in the game's world bears the body.
fn is_resting(handle: RigidBodyHandle, body: &RigidBody, (simulation, _, _, joints, _): Context) -> bool {
    let is_borne = |&collider: &ColliderHandle| {
        let mut pairs = simulation.narrow_phase.contact_pairs_with(collider);
        pairs.any(|pair| pair.has_any_active_contact() && pair.total_impulse_magnitude() > 0.0)
    };
    body.is_sleeping()
        || body.colliders().iter().any(is_borne)
        || joints.impulse_joints.attached_joints(handle).next().is_some()
        || joints.multibody_joints.rigid_body_link(handle).is_some()
}
