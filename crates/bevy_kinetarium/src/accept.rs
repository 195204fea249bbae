//! Notices new and changed settings, and lets only valid ones through.

use std::fmt;

use bevy::{ecs::entity::EntityIndexSet, prelude::*, reflect::GetTypeRegistration};
use kinetarium_core::{
    anchors::{Links, Placement},
    edits,
    kinds::{self, KindVisitor, Object},
    library::Library,
    object::ObjectKind,
    settings::{Finding, Path, Setting, out_of_limits, schema::Slot},
    track::Shown,
};

use crate::{
    AttachedTo, DrivenBones, Environment, NamedEntities,
    host::HostStep,
    placement::Placed,
    validate::{self, Candidate},
};

/// Why an entity's settings were refused. It is logged, and stays on the entity until they are put right.
///
/// Meanwhile the object runs on with its last good settings, and one that never had any is not built. The error of an
/// [`Environment`] is on that resource's own entity.
#[derive(Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component)]
pub struct SettingsError {
    /// The first field that is wrong, as a scene file has it, such as `pins.0.min.x`.
    pub field: String,
    /// All that is wrong, one line for each field.
    pub message: String,
}

impl fmt::Display for SettingsError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for SettingsError {}

/// The settings that were last found valid, in the entity's own space.
#[derive(Component)]
#[require(Placed)]
pub struct Accepted {
    pub settings: Object,
    pub follows_placement: bool,
    pub names: Vec<ResolvedName>,
    pub is_queued: bool,
}

#[derive(Clone, PartialEq)]
pub struct ResolvedName {
    pub name: String,
    pub entity: Entity,
    /// Whether it is one of the game's entities, which has no `Anchor` of its own.
    pub is_foreign: bool,
}

/// The entities with [`Accepted`] settings, in the order in which they came.
#[derive(Resource, Default)]
pub struct Objects(pub Vec<Entity>);

/// Where a game's objects find the files that they name.
#[derive(Resource)]
pub struct AssetLibrary(pub Library);

/// The entities whose settings may have changed.
#[derive(Resource, Default)]
pub struct Unchecked(pub EntityIndexSet);

/// The environment that is in force.
#[derive(Resource, Default)]
pub struct AcceptedEnvironment(pub Environment);

#[derive(Clone, Copy)]
pub struct Kind {
    pub read: fn(EntityRef) -> Option<Object>,
    pub remove: fn(&mut EntityWorldMut),
    pub follows_placement: bool,
}

#[derive(Resource, Default)]
pub struct Kinds(pub Vec<Kind>);

impl Kinds {
    /// The settings on an entity. There should be one at most.
    pub fn on(&self, entity: EntityRef) -> impl Iterator<Item = (Object, Kind)> {
        self.0
            .iter()
            .filter_map(move |kind| Some(((kind.read)(entity)?, *kind)))
    }
}

struct Registrar<'a>(&'a mut App);

impl KindVisitor for Registrar<'_> {
    fn visit<K: ObjectKind + Into<Object> + GetTypeRegistration>(&mut self) {
        watch::<K>(self.0);
        self.0
            .register_type::<K>()
            .register_required_components::<K, Transform>();
        #[cfg(feature = "render")]
        self.0.register_required_components::<K, Visibility>();
        self.0.world_mut().resource_mut::<Kinds>().0.push(Kind {
            read: |entity| Some(entity.get::<K>()?.clone().into()),
            remove: |entity| {
                entity.remove::<K>();
            },
            follows_placement: K::FOLLOWS_PLACEMENT,
        });
    }
}

pub fn plugin(app: &mut App) {
    app.init_resource::<Objects>()
        .init_resource::<Unchecked>()
        .init_resource::<Kinds>()
        .init_resource::<Environment>()
        .init_resource::<AcceptedEnvironment>()
        .add_systems(
            FixedPostUpdate,
            accept_environment
                .run_if(resource_exists_and_changed::<Environment>)
                .in_set(HostStep::Environment),
        );
    edits::set_environment(app.world_mut(), &Environment::default());
    kinds::visit_all(&mut Registrar(app));
    watch::<NamedEntities>(app);
    watch::<DrivenBones>(app);
    watch::<AttachedTo>(app);
}

/// Has an entity checked whenever this component comes, changes or goes.
fn watch<T: Component>(app: &mut App) {
    // Observers see entities in the order in which they are spawned, and a query does not.
    let note_insertion = |insertion: On<Insert, T>, mut unchecked: ResMut<Unchecked>| {
        unchecked.0.insert(insertion.entity);
    };
    let note_removal = |removal: On<Remove, T>, mut unchecked: ResMut<Unchecked>| {
        unchecked.0.insert(removal.entity);
    };
    let note_changes = |changed: Query<Entity, Changed<T>>, mut unchecked: ResMut<Unchecked>| {
        unchecked.0.extend(changed);
    };
    app.add_observer(note_insertion).add_observer(note_removal).add_systems(
        FixedPostUpdate,
        note_changes.in_set(HostStep::Watch).ambiguous_with(HostStep::Watch),
    );
}

fn accept_environment(world: &mut World) {
    let environment = world.resource::<Environment>().clone();
    let findings = out_of_limits(&environment.to_value(), Slot::of::<Environment>(), &Path::default());
    let holder = world.component_id::<Environment>();
    if let Some(entity) = holder.and_then(|id| world.resource_entities().get(id)) {
        report(world, entity, "Environment", &findings);
    }
    if findings.is_empty() && environment != world.resource::<AcceptedEnvironment>().0 {
        edits::set_environment(world, &environment);
        world.resource_mut::<AcceptedEnvironment>().0 = environment;
    }
}

/// Checks what has changed, and takes on what is valid.
pub fn accept_settings(world: &mut World) {
    let unchecked = std::mem::take(&mut world.resource_mut::<Unchecked>().0);
    let mut candidates = Vec::new();
    for entity in unchecked {
        let Ok(object) = world.get_entity(entity) else { continue };
        let found: Vec<(Object, Kind)> = world.resource::<Kinds>().on(object).collect();
        let Some((first, _)) = found.first() else {
            retire(world, entity);
            continue;
        };
        let kind_name = first.kind_name();
        match validate::candidate(world, entity, found) {
            Ok(candidate) => candidates.push(candidate),
            Err(findings) => report(world, entity, kind_name, &findings),
        }
    }
    world.resource_scope(|world, mut objects: Mut<Objects>| {
        objects.0.retain(|&object| world.get::<Accepted>(object).is_some());
    });
    let all_fit = validate::all_fit(world, &candidates);
    for candidate in candidates {
        let findings = if all_fit {
            Vec::new()
        } else {
            validate::excesses(world, &candidate)
        };
        report(
            world,
            candidate.entity,
            candidate.accepted.settings.kind_name(),
            &findings,
        );
        if findings.is_empty() {
            accept(world, candidate);
        }
    }
}

fn accept(world: &mut World, candidate: Candidate) {
    let Candidate {
        entity,
        accepted,
        library,
    } = candidate;
    match world.get::<Accepted>(entity) {
        Some(old) if old.settings == accepted.settings && old.names == accepted.names => return,
        Some(_) => {}
        None => world.resource_mut::<Objects>().0.push(entity),
    }
    world.entity_mut(entity).insert((accepted, library));
}

/// Takes an object out of the simulation, and leaves the entity with only what the game gave it.
fn retire(world: &mut World, entity: Entity) {
    if world.get::<Accepted>(entity).is_some() {
        edits::remove(world, entity);
        let mut object = world.entity_mut(entity);
        object.remove::<(Accepted, Placed, Placement, Links, Library, Shown)>();
        crate::bones::release(&mut object);
        #[cfg(feature = "rapier")]
        object.remove::<crate::rapier::Footprint>();
    }
    world.entity_mut(entity).remove::<SettingsError>();
}

/// What to call an entity in the log.
pub fn label(world: &World, entity: Entity) -> String {
    match world.get::<Name>(entity) {
        Some(name) => format!("`{name}` ({entity})"),
        None => entity.to_string(),
    }
}

/// Logs what is wrong and leaves it on the entity, or with no findings clears its error.
fn report(world: &mut World, entity: Entity, kind_name: &str, findings: &[Finding]) {
    let Some(first) = findings.first() else {
        world.entity_mut(entity).remove::<SettingsError>();
        return;
    };
    let lines = findings.iter().map(Finding::to_string);
    let error = SettingsError {
        field: first.path.to_string(),
        message: kinetarium_core::problem::Refusal::listing(lines).0,
    };
    // A game may write the same wrong value in every frame.
    if world.get(entity) != Some(&error) {
        error!("the {kind_name} on {} is refused: {error}", label(world, entity));
        world.entity_mut(entity).insert(error);
    }
}
