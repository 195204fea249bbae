//! What can be wrong with an object in a game.

use bevy::prelude::*;
use kinetarium_core::{
    kinds::Object,
    library::Library,
    object::Context,
    problem::suggest,
    settings::{Finding, Named, Path, Reference, Setting, out_of_limits, references, schema::Slot},
    tick::Clock,
    usage,
};

use crate::{
    DrivenBones, NamedEntities,
    accept::{Accepted, AcceptedEnvironment, AssetLibrary, Kind, Kinds, Objects, ResolvedName},
    attach::{MAX_ATTACHMENTS, frame_of, holders, is_own_holder},
    settings::Body,
};

/// Settings that are valid in themselves.
pub struct Candidate {
    pub entity: Entity,
    pub accepted: Accepted,
    pub library: Library,
}

pub fn context<'a>(world: &World, objects: &'a Named<Object>, library: &'a Library) -> Context<'a> {
    let environment = &world.resource::<AcceptedEnvironment>().0;
    Context {
        quality: 1.0,
        objects,
        gravity: environment.gravity,
        air_density: environment.air_density,
        tick_rate: world.resource::<Clock>().step().recip().round() as u32,
        library,
    }
}

pub fn finding(field: &str, message: impl Into<String>) -> Finding {
    Finding::new(Path::default().then(field), message)
}

fn refuse_any(findings: Vec<Finding>) -> Result<(), Vec<Finding>> {
    if findings.is_empty() { Ok(()) } else { Err(findings) }
}

/// `found` are the settings on the entity, of which there are one or more.
pub fn candidate(world: &World, entity: Entity, mut found: Vec<(Object, Kind)>) -> Result<Candidate, Vec<Finding>> {
    let (mut settings, kind) = found.swap_remove(0);
    if let Some((other, _)) = found.first() {
        let message = "an entity holds one object, so spawn this on another, such as a child";
        return Err(vec![finding(other.kind_name(), message)]);
    }
    refuse_any(place_errors(world, entity))?;
    if let Some(bones) = world.get::<DrivenBones>(entity) {
        bones.fit(world, &mut settings).map_err(|finding| vec![finding])?;
    }
    let root = Path::default();
    let value = settings.to_value();
    refuse_any(out_of_limits(&value, Slot::of::<Object>(), &root))?;

    let mut names = Vec::new();
    let mut named = Named::default();
    let mut findings = Vec::new();
    for reference in references(&value, Slot::of::<Object>(), &root) {
        match resolve(world, entity, &reference) {
            Ok((name, other)) if !names.contains(&name) => {
                named.insert(&name.name, other);
                names.push(name);
            }
            Ok(_) => {}
            Err(message) => findings.push(Finding::new(reference.path, message)),
        }
    }
    let library = world.get::<Library>(entity);
    let library = library.unwrap_or(&world.resource::<AssetLibrary>().0).clone();
    findings.extend(settings.errors(&root, context(world, &named, &library)));
    refuse_any(findings)?;
    let accepted = Accepted {
        settings,
        follows_placement: kind.follows_placement,
        names,
        is_queued: false,
    };
    Ok(Candidate {
        entity,
        accepted,
        library,
    })
}

fn place_errors(world: &World, entity: Entity) -> Vec<Finding> {
    let mut findings = Vec::new();
    if world.get(entity).and_then(frame_of).is_none() {
        findings.push(finding("Transform", "expected a finite translation and rotation"));
    }
    if holders(world, entity).count() > MAX_ATTACHMENTS {
        let message = format!("entities are attached in a circle, or in a line of more than {MAX_ATTACHMENTS}");
        findings.push(finding("AttachedTo", message));
    }
    findings
}

/// The entity that a field names, with its settings. One of the game's counts as a plain body.
fn resolve(world: &World, object: Entity, reference: &Reference) -> Result<(ResolvedName, Object), String> {
    let Reference { name, limits, .. } = reference;
    let table = world.get::<NamedEntities>(object).cloned().unwrap_or_default();
    let Some(entity) = table.get(name) else {
        let mut known: Vec<&str> = table.iter().map(|(name, _)| name).collect();
        known.sort_unstable();
        let hint = suggest(name, known);
        return Err(format!("`{name}` is not in this entity's `NamedEntities`; {hint}"));
    };
    let plain_body = || Object::Body(Body::default());
    let Ok(other) = world.get_entity(entity) else {
        // An object can still be retuned after what it named has gone.
        let mut old_names = world.get::<Accepted>(object).into_iter().flat_map(|old| &old.names);
        let old = old_names.find(|old| old.name == *name && old.entity == entity);
        return old
            .map(|old| (old.clone(), plain_body()))
            .ok_or_else(|| format!("`{name}` stands for {entity}, which does not exist"));
    };
    let is_foreign = limits.is_attachment && !is_own_holder(world, entity);
    let resolved = ResolvedName {
        name: name.clone(),
        entity,
        is_foreign,
    };
    if is_foreign {
        return Ok((resolved, plain_body()));
    }
    let is_allowed = |own: &Object| limits.kinds.is_empty() || limits.kinds.contains(&own.kind_name());
    let settings = world.resource::<Kinds>().on(other).map(|(own, _)| own).find(is_allowed);
    let wanted = match limits.kinds {
        [] => "object".into(),
        kinds => kinds.join(" or "),
    };
    let settings = settings.ok_or_else(|| format!("`{name}` must be an entity with a Kinetarium {wanted}"))?;
    Ok((resolved, settings))
}

/// Whether the world stays within its limits with all of these. That is quicker to find than for each alone.
pub fn all_fit(world: &World, candidates: &[Candidate]) -> bool {
    let is_as_large = |candidate: &Candidate| {
        let new = &candidate.accepted.settings;
        world.get::<Accepted>(candidate.entity).is_some_and(|old| {
            old.settings.usage(&candidate.library) == new.usage(&candidate.library)
                && old.settings.body_count() == new.body_count()
                && old.settings.trail() == new.trail()
        })
    };
    if candidates.iter().all(is_as_large) {
        return true;
    }
    let objects = objects_with(world, candidates);
    let findings = usage::excesses(context(world, &objects, &candidates[0].library), None);
    // Bodies at one `position` are apart if their transforms are.
    findings
        .iter()
        .all(|own| own.path.0.last().is_some_and(|field| field == "position"))
}

/// The limits that the world would pass with these settings.
pub fn excesses(world: &World, candidate: &Candidate) -> Vec<Finding> {
    let objects = objects_with(world, std::slice::from_ref(candidate));
    let context = context(world, &objects, &candidate.library);
    let findings = usage::excesses(context, Some(&candidate.accepted.settings));
    let kind_name = candidate.accepted.settings.kind_name();
    findings
        .into_iter()
        .map(|own| finding(kind_name, own.message))
        .collect()
}

/// Every object's settings, with the candidates in the place of their old ones.
fn objects_with(world: &World, candidates: &[Candidate]) -> Named<Object> {
    let replaced: bevy::ecs::entity::EntityHashSet = candidates.iter().map(|own| own.entity).collect();
    let kept = world
        .resource::<Objects>()
        .0
        .iter()
        .filter(|own| !replaced.contains(*own));
    let old = kept.filter_map(|&entity| world.get::<Accepted>(entity));
    let all = old.chain(candidates.iter().map(|own| &own.accepted));
    all.map(|own| (String::new(), own.settings.clone())).collect()
}
