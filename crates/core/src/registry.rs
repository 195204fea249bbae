//! Every component and resource that holds state. A `World` cannot be cloned, so snapshots and frames copy these.

use bevy::{
    app::{App, Plugin},
    ecs::{change_detection::Tick as ChangeTick, component::ComponentId, prelude::*},
};

use crate::{
    edits::{self, PendingEdits},
    outputs::StateHash,
    tick::{ObjectId, SolveOrder},
};

/// A component that an object gets when it is built, and loses when it is built again or removed.
pub trait State: Component + Clone {
    /// Adds what neither the points nor the rigid bodies show.
    fn hash(&self, _hash: &mut StateHash) {}

    /// About how much a copy takes from the heap, erring high, where that grows with the object.
    fn heap_bytes(&self) -> usize {
        0
    }
}

/// A copy of a component, outside any `World`.
pub trait ComponentCopy: Send + Sync {
    fn move_into(self: Box<Self>, entity: &mut EntityWorldMut);
    fn clone_into(&self, entity: &mut EntityWorldMut);
}

impl<T: State> ComponentCopy for T {
    fn move_into(self: Box<Self>, entity: &mut EntityWorldMut) {
        entity.insert(*self);
    }

    fn clone_into(&self, entity: &mut EntityWorldMut) {
        entity.insert(self.clone());
    }
}

trait ResourceCopy: Send + Sync {
    fn clone_into(&self, world: &mut World);
}

impl<T: Resource + Clone> ResourceCopy for T {
    fn clone_into(&self, world: &mut World) {
        world.insert_resource(self.clone());
    }
}

struct Registration {
    id: ComponentId,
    /// Whether drawing reads it.
    is_output: bool,
    copy: fn(EntityRef) -> Option<Box<dyn ComponentCopy>>,
    hash: fn(EntityRef, &mut StateHash),
    bytes: fn(EntityRef) -> usize,
}

impl Registration {
    fn of<T: State>(world: &mut World, is_output: bool) -> Self {
        Self {
            id: world.register_component::<T>(),
            is_output,
            copy: |entity| Some(Box::new(entity.get::<T>()?.clone())),
            hash: |entity, hash| {
                if let Some(state) = entity.get::<T>() {
                    state.hash(hash);
                }
            },
            bytes: |entity| entity.get::<T>().map_or(0, |state| size_of::<T>() + state.heap_bytes()),
        }
    }
}

/// A copy of an output that has changed.
pub struct OutputCopy {
    /// Its place in the registry, which is the same in every `World`.
    pub slot: usize,
    pub copy: Box<dyn ComponentCopy>,
}

#[derive(Resource, Default)]
pub struct StateRegistry {
    components: Vec<Registration>,
    resources: Vec<(ComponentId, fn(&World) -> Box<dyn ResourceCopy>)>,
}

impl StateRegistry {
    pub fn contains(&self, id: ComponentId) -> bool {
        self.component_ids().any(|own| own == id) || self.resources.iter().any(|(own, _)| *own == id)
    }

    pub(crate) fn component_ids(&self) -> impl Iterator<Item = ComponentId> {
        self.components.iter().map(|registration| registration.id)
    }

    /// Adds an object's state, in the order of registration.
    pub fn hash(&self, object: EntityRef, hash: &mut StateHash) {
        for registration in &self.components {
            (registration.hash)(object, hash);
        }
    }

    /// About how many bytes a copy of the object takes.
    pub fn bytes(&self, object: EntityRef) -> usize {
        self.components
            .iter()
            .map(|registration| (registration.bytes)(object))
            .sum()
    }

    /// Copies of the object's outputs that have changed within this span, or with none of all of them.
    pub fn outputs(&self, object: EntityRef, span: Option<[ChangeTick; 2]>) -> Vec<OutputCopy> {
        let has_changed = |id| match span {
            Some([from, to]) => object
                .get_change_ticks_by_id(id)
                .is_some_and(|ticks| ticks.is_changed(from, to)),
            None => true,
        };
        let changed = self
            .components
            .iter()
            .enumerate()
            .filter(|(_, own)| own.is_output && has_changed(own.id));
        changed
            .filter_map(|(slot, own)| {
                Some(OutputCopy {
                    slot,
                    copy: (own.copy)(object)?,
                })
            })
            .collect()
    }
}

pub trait RegisterState {
    fn register_state<T: State>(&mut self) -> &mut Self;
    /// Registers state that drawing reads, and that is therefore copied to mirrors.
    fn register_output<T: State>(&mut self) -> &mut Self;
    fn init_state_resource<T: Resource + Clone + Default>(&mut self) -> &mut Self;
}

fn register<T: State>(app: &mut App, is_output: bool) -> &mut App {
    let registration = Registration::of::<T>(app.world_mut(), is_output);
    app.world_mut()
        .resource_mut::<StateRegistry>()
        .components
        .push(registration);
    app
}

impl RegisterState for App {
    fn register_state<T: State>(&mut self) -> &mut Self {
        register::<T>(self, false)
    }

    fn register_output<T: State>(&mut self) -> &mut Self {
        register::<T>(self, true)
    }

    fn init_state_resource<T: Resource + Clone + Default>(&mut self) -> &mut Self {
        let id = self.world_mut().init_resource::<T>();
        let mut registry = self.world_mut().resource_mut::<StateRegistry>();
        registry
            .resources
            .push((id, |world| Box::new(world.resource::<T>().clone())));
        self
    }
}

pub struct RegistryPlugin;

impl Plugin for RegistryPlugin {
    fn build(&self, app: &mut App) {
        app.init_resource::<StateRegistry>();
    }
}

/// All the state of a `World` between two ticks. Names and links hold entities, so the host makes those anew.
pub struct WorldSnapshot {
    objects: Vec<(ObjectId, Vec<Box<dyn ComponentCopy>>)>,
    resources: Vec<Box<dyn ResourceCopy>>,
}

impl WorldSnapshot {
    pub fn of(world: &World) -> Self {
        debug_assert!(
            world.resource::<PendingEdits>().is_empty(),
            "edits are applied before a snapshot"
        );
        let registry = world.resource::<StateRegistry>();
        let object = |&entity: &Entity| {
            let entity = world.entity(entity);
            let copies = registry
                .components
                .iter()
                .filter_map(|registration| (registration.copy)(entity));
            Some((*entity.get::<ObjectId>()?, copies.collect()))
        };
        Self {
            objects: world
                .resource::<SolveOrder>()
                .entities()
                .iter()
                .filter_map(object)
                .collect(),
            resources: registry.resources.iter().map(|(_, copy)| copy(world)).collect(),
        }
    }

    /// Fills a `World` that has the plugins and no objects yet.
    pub fn restore(&self, world: &mut World) {
        for resource in &self.resources {
            ResourceCopy::clone_into(&**resource, world);
        }
        for (id, copies) in &self.objects {
            let entity = world.spawn_empty().id();
            edits::enrol(world, entity, *id);
            for copy in copies {
                ComponentCopy::clone_into(&**copy, &mut world.entity_mut(entity));
            }
        }
    }
}
