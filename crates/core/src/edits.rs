//! Every change is an edit, applied between two ticks. A host queues them, and then calls [`apply`].
//!
//! Each kind observes [`Build`] and [`Retune`] for its own settings. They are triggered by rising [`ObjectId`], so that
//! Rapier's handles repeat from run to run.

use std::{collections::BTreeMap, time::Duration};

use bevy::{
    app::{App, Plugin},
    ecs::{component::ComponentId, prelude::*, schedule::ScheduleLabel},
    math::DVec3,
    prelude::{Deref, Reflect, ReflectDefault},
};

use crate::{
    anchors::{BuiltAt, Frame, Links, Placement},
    kinds::{Object, field::ForceFields},
    library::Library,
    object::ObjectKind,
    outputs::{Appearance, ClosedForm, GivenEnergy, MeasuredEnergy, Metrics, Picking, Points},
    registry::{RegisterState, State, StateRegistry},
    rigid::{Physics, RigidWorld},
    settings::{Settings, ranges::*},
    tick::{AddInOrder, Gravity, ObjectId, SolveOrder, SolverTimes},
};

/// The schedule that brings objects into line with their settings.
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
pub struct ApplyEdits;

/// The steps of [`ApplyEdits`], in the order in which they run.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum EditSet {
    /// Objects are built or retuned.
    Settings,
    /// Force fields are gathered.
    Fields,
    /// Every object finds those that it names, now that all exist.
    Link,
}

/// What all objects share. Changing it retunes them all.
#[derive(Settings, Resource, Reflect, Clone, Debug, PartialEq)]
#[reflect(Resource, Default)]
pub struct Environment {
    /// The acceleration of free fall.
    #[setting(default = DVec3::new(0.0, -9.81, 0.0), limits = GRAVITY)]
    pub gravity: DVec3,
    /// The density of the air, for whatever has drag.
    #[setting(default = 1.2, limits = AIR_DENSITY)]
    pub air_density: f64,
    /// How rigid bodies are solved. The defaults suit the scene by themselves.
    pub physics: Physics,
}

/// The settings that are in force: valid, and placed in the world. Systems read these, never a game's own component.
#[derive(Component, Clone, Deref)]
pub struct Active<K: ObjectKind>(K);

impl<K: ObjectKind> State for Active<K> {}

/// Asks a kind to give a new object its state.
#[derive(Event)]
pub struct Build<K: ObjectKind> {
    pub entity: Entity,
    pub id: ObjectId,
    pub settings: K,
    /// Where the object's own space is in the world.
    pub frame: Frame,
    pub library: Library,
}

/// Asks a kind to take on new settings, or a changed world, in place.
#[derive(Event)]
pub struct Retune<K: ObjectKind> {
    pub entity: Entity,
    pub id: ObjectId,
    pub old: K,
    pub new: K,
    pub frame: Frame,
    pub library: Library,
    /// An observer sets this where it cannot.
    pub needs_rebuild: bool,
}

/// Changes whenever the object is built again.
#[derive(Component, Clone, Copy, PartialEq, Eq)]
pub struct Generation(pub u64);

impl State for Generation {}

/// What the edits need of an object without knowing its kind.
#[derive(Component, Clone, Copy)]
struct Lifecycle {
    refresh: fn(&mut World, Entity),
    rebuild: fn(&mut World, Entity),
    /// The most rigid bodies that it has at once.
    bodies: u64,
}

impl State for Lifecycle {}

/// Hands out the numbers of objects, builds and teleports.
#[derive(Resource, Clone, Default)]
pub struct Serials(u64);

impl Serials {
    pub fn issue(&mut self) -> u64 {
        self.0 += 1;
        self.0
    }
}

#[derive(Resource, Default)]
pub struct PendingEdits {
    /// With no settings, an object is retuned with those that it has.
    objects: BTreeMap<ObjectId, (Entity, Option<Object>)>,
    needs_link: bool,
}

impl PendingEdits {
    pub fn is_empty(&self) -> bool {
        self.objects.is_empty() && !self.needs_link
    }

    /// Has every object look again for those that it names.
    pub fn relink(&mut self) {
        self.needs_link = true;
    }
}

pub struct EditsPlugin;

impl Plugin for EditsPlugin {
    fn build(&self, app: &mut App) {
        app.init_resource::<PendingEdits>()
            .init_state_resource::<Serials>()
            .register_state::<Generation>()
            .register_state::<Lifecycle>()
            .add_serial_schedule(ApplyEdits)
            .configure_sets(ApplyEdits, (EditSet::Settings, EditSet::Fields, EditSet::Link).chain())
            .add_systems(ApplyEdits, apply_settings.in_set(EditSet::Settings))
            .add_observer(forget_object);
    }
}

/// Queues settings, which must be valid, for an entity. One that is no object yet becomes the last.
pub fn set(world: &mut World, entity: Entity, settings: Object) {
    let id = world.get::<ObjectId>(entity).copied().unwrap_or_else(|| {
        let id = ObjectId(world.resource_mut::<Serials>().issue());
        enrol(world, entity, id);
        id
    });
    world
        .resource_mut::<PendingEdits>()
        .objects
        .insert(id, (entity, Some(settings)));
}

/// Takes on an environment, which must be valid, and queues a retuning of every object.
pub fn set_environment(world: &mut World, environment: &Environment) {
    world.insert_resource(Gravity(environment.gravity));
    let mut fields = world.resource_mut::<ForceFields>();
    let forces = (environment.gravity.as_vec3(), environment.air_density as f32);
    let has_changed = (fields.gravity, fields.air_density) != forces;
    fields.gravity = forces.0;
    fields.air_density = forces.1;
    let mut rigid = world.resource_mut::<RigidWorld>();
    rigid.configure(environment.gravity, &environment.physics);
    // Rapier lets a sleeping body ignore new forces.
    if has_changed {
        rigid.wake_all();
    }
    for entity in world.resource::<SolveOrder>().0.clone() {
        if let Some(&id) = world.get::<ObjectId>(entity) {
            world
                .resource_mut::<PendingEdits>()
                .objects
                .entry(id)
                .or_insert((entity, None));
        }
    }
}

/// Takes an object out of the simulation, and leaves the entity with what it had before. Despawning does so too.
pub fn remove(world: &mut World, entity: Entity) {
    tear_down(world, entity);
    world.entity_mut(entity).remove::<ObjectId>();
}

/// Builds an object again from its settings, and queues the linking that must follow.
pub fn restart(world: &mut World, entity: Entity) {
    if let Some(lifecycle) = world.get::<Lifecycle>(entity) {
        (lifecycle.rebuild)(world, entity);
        world.resource_mut::<PendingEdits>().relink();
    }
}

/// Applies what is queued.
pub fn apply(world: &mut World) {
    if !world.resource::<PendingEdits>().is_empty() {
        world.run_schedule(ApplyEdits);
    }
}

pub(crate) fn enrol(world: &mut World, entity: Entity, id: ObjectId) {
    world
        .entity_mut(entity)
        .insert(id)
        .insert_if_new((Links::default(), Library::default()));
    world.resource_mut::<SolveOrder>().0.push(entity);
}

fn forget_object(
    removal: On<Remove, ObjectId>,
    ids: Query<&ObjectId>,
    mut order: ResMut<SolveOrder>,
    mut pending: ResMut<PendingEdits>,
    mut rigid: ResMut<RigidWorld>,
) -> Result {
    let id = *ids.get(removal.entity)?;
    order.0.retain(|entity| *entity != removal.entity);
    pending.objects.remove(&id);
    pending.relink();
    rigid.remove_all_of(id);
    Ok(())
}

fn apply_settings(world: &mut World) {
    let edits = std::mem::take(&mut *world.resource_mut::<PendingEdits>()).objects;
    // How a body is set up depends on how many the whole world may have.
    let bodies_of = |&entity: &Entity| match world.get::<ObjectId>(entity).and_then(|id| edits.get(id)) {
        Some((_, Some(settings))) => settings.body_count(),
        _ => world.get::<Lifecycle>(entity).map_or(0, |lifecycle| lifecycle.bodies),
    };
    let capacity = world.resource::<SolveOrder>().0.iter().map(bodies_of).sum();
    world.resource_mut::<RigidWorld>().set_capacity(capacity);
    for (entity, settings) in edits.into_values() {
        match (settings, world.get::<Lifecycle>(entity)) {
            (Some(settings), _) => settings.activate(world, entity),
            (None, Some(lifecycle)) => (lifecycle.refresh)(world, entity),
            (None, None) => {}
        }
    }
}

fn frame_of(world: &World, entity: Entity) -> Frame {
    world.get::<Placement>(entity).map_or(Frame::IDENTITY, Placement::frame)
}

/// Puts settings in force that are given in the object's own space.
pub(crate) fn activate<K: ObjectKind>(world: &mut World, entity: Entity, settings: K) {
    let frame = frame_of(world, entity);
    let placed = if frame == Frame::IDENTITY {
        settings
    } else {
        settings.placed(frame)
    };
    retune_or_build(world, entity, placed);
}

fn refresh<K: ObjectKind>(world: &mut World, entity: Entity) {
    if let Some(active) = world.get::<Active<K>>(entity) {
        retune_or_build(world, entity, active.0.clone());
    }
}

fn rebuild<K: ObjectKind>(world: &mut World, entity: Entity) {
    if let Some(active) = world.entity_mut(entity).take::<Active<K>>() {
        retune_or_build(world, entity, active.0);
    }
}

fn retune_or_build<K: ObjectKind>(world: &mut World, entity: Entity, mut settings: K) {
    let object = world.entity(entity);
    let (Some(&id), Some(library)) = (object.get::<ObjectId>(), object.get::<Library>().cloned()) else {
        return;
    };
    let frame = frame_of(world, entity);
    let old = object
        .get::<Active<K>>()
        .filter(|old| !old.needs_rebuild(&settings))
        .map(|old| old.0.clone());

    let mut needs_build = true;
    if let Some(old) = old {
        let library = library.clone();
        let mut retune = Retune {
            entity,
            id,
            old,
            new: settings,
            frame,
            library,
            needs_rebuild: false,
        };
        world.trigger_ref(&mut retune);
        needs_build = retune.needs_rebuild;
        settings = retune.new;
    }
    if needs_build {
        start_afresh(world, entity, frame);
        // A solver is listed from when it has an object, even one that takes no time.
        world.resource_mut::<SolverTimes>().add(K::SOLVER, Duration::ZERO);
        let mut build = Build {
            entity,
            id,
            settings,
            frame,
            library,
        };
        world.trigger_ref(&mut build);
        settings = build.settings;
    }
    world.flush();
    let appearance = Appearance {
        colors: settings.colors(),
        trail: settings.trail().cloned(),
    };
    let lifecycle = Lifecycle {
        refresh: refresh::<K>,
        rebuild: rebuild::<K>,
        bodies: settings.body_count(),
    };
    world
        .entity_mut(entity)
        .insert((appearance, lifecycle, Active(settings)));
}

/// Leaves an object with only the state that all kinds have.
fn start_afresh(world: &mut World, entity: Entity, frame: Frame) {
    tear_down(world, entity);
    let generation = Generation(world.resource_mut::<Serials>().issue());
    let outputs = <(Points, Picking, ClosedForm, Metrics, MeasuredEnergy, GivenEnergy)>::default();
    world.entity_mut(entity).insert((generation, BuiltAt(frame), outputs));
}

fn tear_down(world: &mut World, entity: Entity) {
    let object = world.entity(entity);
    let Some(&id) = object.get::<ObjectId>().filter(|_| object.contains::<Generation>()) else {
        return;
    };
    let registered = world.resource::<StateRegistry>().component_ids();
    let state: Vec<ComponentId> = registered.filter(|component| object.contains_id(*component)).collect();
    world.entity_mut(entity).remove_by_ids(&state);
    world.resource_mut::<RigidWorld>().remove_all_of(id);
}
