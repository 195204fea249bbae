//! Rules that span several values.

use kinetarium_core::{
    settings::Reference,
    usage::{Tally, excesses, mass_ratio_warning},
};

use super::{
    Cue, Finding, Path, Scene,
    edit::references_of,
    problem::{MAX_FOUND, Refusal, excerpt},
    schema::Kind,
};

/// A longer circle of attachments is reported link by link, since only a body or a character can hold anything.
const MAX_CYCLE_LENGTH: usize = 12;

pub fn errors(scene: &Scene) -> Vec<Finding> {
    let mut findings = state_errors(scene);
    let actions = scene
        .actions
        .iter()
        .map(|(name, action)| (Path::default().then("actions").then(name).then("cues"), &action.cues));
    if findings.is_empty() {
        findings.extend((0..scene.modulations.len()).filter_map(|index| modulation_error(scene, index)));
        findings.extend(control_errors(scene));
    }
    let is_valid = findings.is_empty();
    for (list, cues) in [(Path::default().then("cues"), &scene.cues)]
        .into_iter()
        .chain(actions)
        .filter(|(_, cues)| is_valid && !cues.is_empty())
    {
        let mut tally = Tally::new(scene.context());
        play_cues(scene, cues, |index, outcome| {
            match outcome {
                Ok((after, changed)) => {
                    let broken = cue_errors(after, changed, &mut tally).into_iter();
                    findings.extend(broken.map(|error| Finding::new(list.then(index), format!("after it, {error}"))));
                }
                Err(refusal) => findings.push(Finding::new(list.then(index), refusal.0)),
            }
            findings.len() < MAX_FOUND
        });
    }
    findings
}

/// Like `change_errors`, but it looks at the other objects only if `tally` says that together they are too much.
fn cue_errors(after: &Scene, path: &Path, tally: &mut Tally) -> Vec<Finding> {
    if let Some(name) = path.object_name() {
        tally.recount(name, after.context());
        if path.0.len() > 2 && tally.is_within_limits() {
            return object_errors(after, name);
        }
    } else if path.is_under("quality") {
        *tally = Tally::new(after.context());
    }
    change_errors(after, path)
}

/// What a change at `path` has left wrong in a scene that was valid.
pub fn change_errors(after: &Scene, path: &Path) -> Vec<Finding> {
    match path.object_name() {
        // Replacing an object may leave another naming the wrong kind.
        Some(_) if path.0.len() == 2 => state_errors(after),
        Some(name) => [
            object_errors(after, name),
            excesses(after.context(), after.objects.get(name)),
        ]
        .concat(),
        None if path.is_under("quality") => state_errors(after),
        None if path.is_under("do") => Vec::new(),
        None => staging_errors(after),
    }
}

fn modulation_error(scene: &Scene, index: usize) -> Option<Finding> {
    let modulation = Some(&scene.modulations[index]).filter(|modulation| !modulation.path.is_empty())?;
    let refusal = live_number_error(scene, &modulation.path, [modulation.low, modulation.high])?;
    Some(Finding::new(Path::default().then("modulations").then(index), refusal.0))
}

fn control_errors(scene: &Scene) -> impl Iterator<Item = Finding> + '_ {
    let finding =
        |list: &str, index: usize, refusal: Refusal| Finding::new(Path::default().then(list).then(index), refusal.0);
    let mappings = scene.mappings.iter().enumerate();
    let mappings = mappings.filter_map(move |(index, own)| Some(finding("mappings", index, own.error(scene)?)));
    let sliders = scene.sliders.iter().enumerate().filter(|(_, own)| !own.path.is_empty());
    mappings.chain(sliders.filter_map(move |(index, own)| {
        let refusal = live_number_error(scene, &own.path, [own.left, own.right])?;
        Some(finding("sliders", index, refusal))
    }))
}

/// Why the number at `path` cannot be moved between these ends while the scene runs, if it cannot.
pub fn live_number_error(scene: &Scene, path: &str, ends: [f64; 2]) -> Option<Refusal> {
    let try_value = |number: f64| {
        let keys = scene.path(path)?;
        let mut after = scene.without_cues();
        if !Scene::is_live(&keys) || !matches!(scene.get(&keys)?.1.required().kind, Kind::Number { .. }) {
            return Err(Refusal(format!(
                "`{keys}` is no number that can change while the scene runs"
            )));
        }
        after.set(&keys, scene.assignment(path, &number.to_string())?.1)?;
        change_errors(&after, &keys)
            .first()
            .map_or(Ok(()), |error| Err(Refusal(format!("at {number}, {error}"))))
    };
    ends.into_iter().try_for_each(try_value).err()
}

/// What is wrong with the fields that no object depends on.
fn staging_errors(scene: &Scene) -> Vec<Finding> {
    let camera = Path::default().then("camera");
    let followed = scene.camera.follow.as_deref().filter(|name| !name.is_empty());
    let followed = followed.and_then(|name| scene.get(&Path::object(name)).err());
    let followed = followed.map(|refusal| Finding::new(camera.then("follow"), refusal.0));
    #[cfg(feature = "media")]
    let followed = followed.into_iter().chain(scene.reference_error());
    followed
        .into_iter()
        .chain(scene.camera.errors(&camera))
        .chain(scene.piece.errors())
        .chain(scene.measurement_errors())
        .chain(scene.look.errors(&scene.library))
        .chain(scene.sound_errors())
        .chain(scene.branding_errors())
        .collect()
}

fn state_errors(scene: &Scene) -> Vec<Finding> {
    let root = Path::default();
    let keys = scene.actions.iter().filter_map(|(name, action)| {
        Some(Finding::new(
            root.then("actions").then(name).then("key"),
            action.key_fault()?,
        ))
    });
    scene
        .objects
        .names()
        .flat_map(|name| object_errors(scene, name))
        .take(MAX_FOUND)
        .chain(excesses(scene.context(), None))
        .chain(keys)
        .chain(staging_errors(scene))
        .collect()
}

fn object_errors(scene: &Scene, name: &str) -> Vec<Finding> {
    let Some(object) = scene.objects.get(name) else {
        return Vec::new();
    };
    let mut findings = object.errors(&Path::object(name), scene.context());
    findings.extend(
        references_of(name, object)
            .into_iter()
            .filter_map(|reference| reference_error(scene, name, reference)),
    );
    findings
}

/// What is wrong with a field in which the object `name` names another.
fn reference_error(scene: &Scene, name: &str, reference: Reference) -> Option<Finding> {
    let Reference {
        path,
        name: other,
        limits,
    } = reference;
    let kinds = limits.kinds;
    let message = match scene.objects.get(&other).map(|object| object.kind_name()) {
        _ if other == name && !limits.is_attachment => "an object cannot name itself".into(),
        Some(kind) if kinds.is_empty() || kinds.contains(&kind) => return None,
        Some(_) if let Some(circle) = cycle_from(scene, name) => {
            format!(
                "objects are attached in a circle, {circle}; attach this to a {}",
                kinds.join(" or ")
            )
        }
        Some(kind) => format!("`{other}` is a {kind}, and this must name a {}", kinds.join(" or ")),
        None => scene.get(&Path::object(&other)).err()?.0,
    };
    Some(Finding::new(path, message))
}

/// What runs, but probably not as the author meant.
pub fn warnings(scene: &Scene) -> Vec<Finding> {
    let own = scene
        .objects
        .iter()
        .flat_map(|(name, object)| object.warnings(&Path::object(name), scene.context()));
    #[cfg(feature = "media")]
    let own = own.chain(scene.music.as_ref().and_then(|music| {
        let warning = crate::media::audio(&scene.library, &music.path).ok()?.warning?;
        Some(Finding::new(Path::default().then("music.path"), warning))
    }));
    own.chain(mass_ratio_warning(scene.context())).collect()
}

/// The names from this object back to itself, if it is attached to something that is in the end attached to it.
fn cycle_from(scene: &Scene, name: &str) -> Option<String> {
    let holder = |name: &str| {
        let references = references_of(name, scene.objects.get(name)?);
        references
            .into_iter()
            .find(|reference| reference.limits.is_attachment)
            .map(|reference| reference.name)
    };
    let holders: Vec<String> = std::iter::successors(holder(name), |name| holder(name))
        .take(MAX_CYCLE_LENGTH)
        .collect();
    let circle = &holders[..=holders.iter().position(|holder| holder == name)?];
    Some(
        circle
            .iter()
            .fold(excerpt(name), |names, next| format!("{names} → {}", excerpt(next))),
    )
}

/// Applies each cue once, in the order of time, since one may change what the next one's path means.
/// `visit` gets the cue's index, and the scene after it with the path that changed. It returns whether to go on.
pub fn play_cues(scene: &Scene, cues: &[Cue], mut visit: impl FnMut(usize, Result<(&Scene, &Path), Refusal>) -> bool) {
    let mut order: Vec<(usize, &Cue)> = cues.iter().enumerate().collect();
    order.sort_by_key(|(_, cue)| (cue.at * f64::from(scene.tick_rate)).round() as u64);
    let mut live = scene.without_cues();
    for (index, cue) in order {
        let changed = cue.edit(&live).and_then(|edit| {
            let path = edit.path();
            live.apply(edit).map(|()| path)
        });
        if !visit(
            index,
            changed.as_ref().map(|path| (&live, path)).map_err(Refusal::clone),
        ) {
            return;
        }
    }
}
