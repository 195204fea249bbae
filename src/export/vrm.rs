//! A copy of a character's VRM, with its springs as the scene has tuned them.

use std::io::Write;

use kinetarium_core::{
    kinds::character::Character,
    library::{read_bytes, with_tuned_springs},
};

use super::{Job, Omissions};
use crate::{
    failure::Failure,
    files::AtomicFile,
    scene::{Object, Scene},
};

/// The characters whose models have springs.
pub fn candidates(scene: &Scene) -> impl Iterator<Item = (&str, &Character)> {
    scene.objects.iter().filter_map(|(name, object)| match object {
        Object::Character(character) => {
            let rig = scene.library.rig(character.model.as_ref()).ok()?;
            (!rig.springs.is_empty()).then_some((name, character))
        }
        _ => None,
    })
}

pub fn write(job: &Job, file: &AtomicFile, omissions: &mut Omissions) -> Result<String, Failure> {
    let library = &job.scene.library;
    let all: Vec<(&str, &Character)> = candidates(&job.scene).collect();
    let is_chosen = |name: &str| job.options.character.as_deref().is_none_or(|chosen| chosen == name);
    let chosen: Vec<_> = all.iter().filter(|(name, _)| is_chosen(name)).collect();
    let [&(name, character)] = chosen[..] else {
        let names: Vec<&str> = all.iter().map(|(name, _)| *name).collect();
        return Err(Failure::Input(match names[..] {
            [] => "no character in this scene is a VRM with springs".into(),
            _ => format!("say which VRM to save, with --character: {}", names.join(", ")),
        }));
    };
    let rig = library.rig(character.model.as_ref()).map_err(Failure::Input)?;
    let model = character.model.clone().unwrap_or_default();
    let source = library.path_of(&model);
    if job
        .output
        .canonicalize()
        .is_ok_and(|output| source.canonicalize().ok() == Some(output))
    {
        return Err(Failure::Input(
            "the copy would replace the model, whose springs would then be tuned twice; give it another name".into(),
        ));
    }
    let springs = character.springs.clone().unwrap_or_default();
    let factors = |group: usize| springs.factors(rig.spring_groups.get(group).map_or("", String::as_str));
    let copy = read_bytes(&source).and_then(|bytes| with_tuned_springs(&bytes, factors));
    let copy = copy.map_err(|cause| Failure::Input(format!("{}: {cause}", source.display())))?;
    file.as_file()
        .write_all(&copy)
        .map_err(|error| Failure::writing(&job.output, error))?;

    let others = [
        (character.springs.is_none(), "that its springs are off"),
        (springs.gravity_scale != 0.0, "`gravity_scale`"),
        (!springs.collide, "`collide`"),
        (!character.chains.is_empty(), "`chains`"),
        (!character.colliders.is_empty(), "`colliders`"),
    ];
    for (_, what) in others.into_iter().filter(|(is_set, _)| *is_set) {
        omissions.add(what, name);
    }
    Ok(format!("a copy of {} with the springs of {name}", model.0))
}
