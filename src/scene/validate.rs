//! Rules that span several values.

use std::fmt;

use super::{Cue, Object, Scene, declare::Setting, path::Path, problem::Refusal, schema::Kind, value::Value};

/// The most rigid bodies in a scene, over all of its objects.
const MOST_BODIES: u64 = 100_000;
/// The most segments of chains in a scene.
const MOST_SEGMENTS: u64 = 200_000;
/// The most points of cloth in a scene.
const MOST_THREADS: u64 = 500_000;
/// The most particles of liquid in a scene.
const MOST_DROPS: u64 = 2_000_000;
/// The most loose particles in a scene.
const MOST_PARTICLES: u64 = 1_000_000;

/// Something to say about the value at a path.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub path: Path,
    pub message: String,
}

impl Finding {
    pub fn new(path: Path, message: impl Into<String>) -> Self {
        Self { path, message: message.into() }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.path.prefixed(&self.message))
    }
}

pub fn errors(scene: &Scene) -> Vec<Finding> {
    let mut findings = state_errors(scene);
    let actions = scene
        .actions
        .iter()
        .map(|(name, action)| (Path::default().then("actions").then(name).then("cues"), &action.cues));
    if findings.is_empty() {
        findings.extend((0..scene.modulations.len()).filter_map(|index| modulation_error(scene, index)));
    }
    let is_sound = findings.is_empty();
    for (list, cues) in [(Path::default().then("cues"), &scene.cues)].into_iter().chain(actions).filter(|_| is_sound) {
        play_cues(scene, cues, |index, outcome| match outcome {
            Ok((after, changed)) => {
                let broken = change_errors(after, changed).into_iter();
                findings.extend(broken.map(|error| Finding::new(list.then(index), format!("after it, {error}"))));
            }
            Err(refusal) => findings.push(Finding::new(list.then(index), refusal.0)),
        });
    }
    findings
}

/// What a change at `path` has left wrong in a scene that was sound.
pub fn change_errors(after: &Scene, path: &Path) -> Vec<Finding> {
    match path.object_name() {
        // Replacing an object may leave another naming the wrong kind.
        Some(_) if path.0.len() == 2 => state_errors(after),
        Some(name) => [object_errors(after, name), size_errors(after)].concat(),
        None if path.is_under("do") => Vec::new(),
        None => staging_errors(after),
    }
}

fn modulation_error(scene: &Scene, index: usize) -> Option<Finding> {
    let modulation = Some(&scene.modulations[index]).filter(|modulation| !modulation.path.is_empty())?;
    let try_value = |number: f64| {
        let (path, mut after) = (scene.path(&modulation.path)?, scene.without_cues());
        if !path.is_live() || !matches!(scene.get(&path)?.1.required().kind, Kind::Number { .. }) {
            return Err(Refusal(format!("`{path}` is no number that can change while the scene runs")));
        }
        after.set(&path, scene.assignment(&modulation.path, &number.to_string())?.1)?;
        change_errors(&after, &path).first().map_or(Ok(()), |error| Err(Refusal(format!("at {number}, {error}"))))
    };
    let refusal = try_value(modulation.low).and_then(|()| try_value(modulation.high)).err()?;
    Some(Finding::new(Path::default().then("modulations").then(index), refusal.0))
}

/// What is wrong with the camera, the sound and the branding.
fn staging_errors(scene: &Scene) -> Vec<Finding> {
    let camera = Path::default().then("camera");
    let followed = scene.camera.follow.as_deref().filter(|name| !name.is_empty());
    let followed = followed.and_then(|name| scene.get(&Path::object(name)).err());
    let followed = followed.map(|refusal| Finding::new(camera.then("follow"), refusal.0));
    followed
        .into_iter()
        .chain(scene.camera.errors(&camera))
        .chain(scene.sound_errors())
        .chain(scene.branding_errors())
        .collect()
}

fn state_errors(scene: &Scene) -> Vec<Finding> {
    let root = Path::default();
    let keys = scene.actions.iter().filter_map(|(name, action)| {
        Some(Finding::new(root.then("actions").then(name).then("key"), action.key_fault()?))
    });
    scene
        .objects
        .names()
        .flat_map(|name| object_errors(scene, name))
        .chain(size_errors(scene))
        .chain(keys)
        .chain(staging_errors(scene))
        .collect()
}

fn object_errors(scene: &Scene, name: &str) -> Vec<Finding> {
    let (path, Some(object)) = (Path::object(name), scene.objects.get(name)) else { return Vec::new() };
    let mut findings = object.errors(&path, scene);
    findings.extend(object.references().iter().filter_map(|(field, kinds)| {
        let path = path.then(field);
        let Ok((Value::Text(other), _)) = scene.get(&path) else { return None };
        let message = match scene.objects.get(&other).map(|object| object.to_value().variant()) {
            _ if other.is_empty() => return None,
            _ if other == name => "an object cannot name itself".into(),
            Some(kind) if kinds.is_empty() || kinds.contains(&kind) => return None,
            Some(kind) => format!("`{other}` is a {kind}, and this must name a {}", kinds.join(" or ")),
            None => scene.get(&Path::object(&other)).err()?.0,
        };
        Some(Finding::new(path, message))
    }));
    findings
}

/// What is counted, how, the most that a scene may have, and how to have fewer.
type Limit<'a> = (&'a str, &'a dyn Fn(&Object) -> u64, u64, &'a str);

/// Refuses a scene whose objects are too large together, before any memory is taken.
fn size_errors(scene: &Scene) -> Vec<Finding> {
    let particles =
        |object: &Object| if let Object::Particles(particles) = object { particles.budget.into() } else { 0 };
    let segments = |object: &Object| {
        if let Object::Chain(chain) = object { u64::from(chain.segments * chain.strands()) } else { 0 }
    };
    let threads =
        |object: &Object| if let Object::Cloth(cloth) = object { cloth.point_count(&scene.library) } else { 0 };
    let drops = |object: &Object| if let Object::Fluid(fluid) = object { fluid.most_particles() } else { 0 };
    let limits: [Limit; 5] = [
        ("rigid bodies", &Object::body_count, MOST_BODIES, "lower its counts"),
        ("loose particles", &particles, MOST_PARTICLES, "lower its budget"),
        ("chain segments", &segments, MOST_SEGMENTS, "lower its segments or branches"),
        ("cloth points", &threads, MOST_THREADS, "lower its resolution"),
        ("liquid particles", &drops, MOST_DROPS, "raise its spacing, or lower its blocks or budget"),
    ];
    let excess = |(what, count, most, advice): Limit| {
        let total: u64 = scene.objects.iter().map(|(_, object)| count(object)).sum();
        let (largest, object) =
            scene.objects.iter().max_by_key(|(_, object)| count(object)).filter(|_| total > most)?;
        let message = format!(
            "the scene would have {total} {what} and the limit is {most}; this object has {} of them, so {advice}",
            count(object)
        );
        Some(Finding::new(Path::object(largest), message))
    };
    limits.into_iter().filter_map(excess).collect()
}

/// Applies each cue once, in the order of time, since one may change what the next one's path means.
/// `visit` gets the cue's index, and the scene after it with the path that changed.
pub fn play_cues(scene: &Scene, cues: &[Cue], mut visit: impl FnMut(usize, Result<(&Scene, &Path), Refusal>)) {
    let mut order: Vec<(usize, &Cue)> = cues.iter().enumerate().collect();
    order.sort_by_key(|(_, cue)| (cue.at * f64::from(scene.tick_rate)).round() as u64);
    let mut live = scene.without_cues();
    for (index, cue) in order {
        match cue.edit(&live).and_then(|edit| {
            let path = edit.path();
            live.apply(edit).map(|()| path)
        }) {
            Ok(path) => visit(index, Ok((&live, &path))),
            Err(refusal) => visit(index, Err(refusal)),
        }
    }
}
