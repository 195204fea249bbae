//! The names that a text field can take: of objects, bones, animations, groups of springs and actions.

use crate::scene::{
    Object, Path, Scene, references_of,
    schema::{Limits, Names},
};

/// Those for the field at `path`.
pub fn names(scene: &Scene, path: &Path, names: Names, limits: Limits) -> Vec<String> {
    let own = path.object_name();
    let references = own
        .and_then(|name| Some(references_of(name, scene.objects.get(name)?)))
        .unwrap_or_default();
    let holders = references.iter().filter(|reference| reference.limits.is_attachment);
    let mut holders = holders.map(|reference| reference.name.as_str()).chain(own);
    let character = holders.find_map(|name| match scene.objects.get(name)? {
        Object::Character(character) => Some(character),
        _ => None,
    });
    let rig = character.and_then(|own| scene.library.rig(own.model.as_ref()).ok());
    match names {
        Names::Objects => {
            let fits = |object: &Object| limits.kinds.is_empty() || limits.kinds.contains(&object.kind_name());
            let others = scene
                .objects
                .iter()
                .filter(|(name, object)| Some(*name) != own && fits(object));
            others.map(|(name, _)| name.into()).collect()
        }
        Names::Bones => rig
            .iter()
            .flat_map(|rig| &rig.bones)
            .map(|bone| bone.name.clone())
            .collect(),
        Names::SpringGroups => rig.iter().flat_map(|rig| rig.spring_groups.clone()).collect(),
        Names::Animations => {
            let source = character.and_then(|own| {
                scene
                    .library
                    .rig(own.animation_file.as_ref().or(own.model.as_ref()))
                    .ok()
            });
            source
                .iter()
                .flat_map(|rig| &rig.clips)
                .map(|clip| clip.name.clone())
                .collect()
        }
        Names::Actions => scene.actions.names().map(String::from).collect(),
    }
}
