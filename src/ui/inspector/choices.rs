//! The names that a text field can take: of objects, bones, animations, groups of springs and actions.

use std::sync::Arc;

use bevy_egui::egui;

use crate::{
    scene::{Object, Path, Scene, references_of, schema::Names},
    ui::probe::Marked,
};

#[derive(Default)]
struct Choices {
    objects: Vec<String>,
    bones: Vec<String>,
    animations: Vec<String>,
    spring_groups: Vec<String>,
    actions: Vec<String>,
}

/// Gathers the names for the fields under `subject`, which are drawn next.
pub fn offer(context: &egui::Context, scene: &Scene, subject: &Path) {
    let own = subject.object_name();
    let references = own
        .and_then(|name| Some(references_of(name, scene.objects.get(name)?)))
        .unwrap_or_default();
    let holders = references
        .iter()
        .filter(|reference| reference.limits.is_attachment)
        .map(|reference| reference.name.as_str());
    let character = holders.chain(own).find_map(|name| match scene.objects.get(name)? {
        Object::Character(character) => Some(character),
        _ => None,
    });
    let rig = character.and_then(|own| scene.library.rig(own.model.as_ref()).ok());
    let clips = character.and_then(|own| {
        scene
            .library
            .rig(own.animation_file.as_ref().or(own.model.as_ref()))
            .ok()
    });
    let choices = Choices {
        objects: scene
            .objects
            .names()
            .filter(|name| Some(*name) != own)
            .map(String::from)
            .collect(),
        bones: rig
            .iter()
            .flat_map(|rig| &rig.bones)
            .map(|bone| bone.name.clone())
            .collect(),
        spring_groups: rig.iter().flat_map(|rig| rig.spring_groups.clone()).collect(),
        animations: clips
            .iter()
            .flat_map(|rig| &rig.clips)
            .map(|clip| clip.name.clone())
            .collect(),
        actions: scene.actions.names().map(String::from).collect(),
    };
    context.data_mut(|data| data.insert_temp(egui::Id::NULL, Arc::new(choices)));
}

pub fn picker(ui: &mut egui::Ui, text: &mut String, names: Names, path: &Path) {
    let choices: Arc<Choices> = ui.data(|data| data.get_temp(egui::Id::NULL)).unwrap_or_default();
    let names = match names {
        Names::Objects => &choices.objects,
        Names::Bones => &choices.bones,
        Names::Animations => &choices.animations,
        Names::SpringGroups => &choices.spring_groups,
        Names::Actions => &choices.actions,
    };
    let picker = egui::ComboBox::from_id_salt("name")
        .selected_text(text.clone())
        .width(ui.available_width() - 2.0)
        .height(420.0)
        .truncate();
    let picker = picker.show_ui(ui, |ui| {
        for name in names {
            ui.selectable_value(text, name.clone(), name)
                .marked(format!("pick {name}"));
        }
        if names.is_empty() {
            ui.weak("There are none");
        }
    });
    picker.response.marked(path);
}
