//! The left panel: the parts of this scene, and the presets.

use std::sync::LazyLock;

use bevy::prelude::*;
use bevy_egui::egui;
use kinetarium_core::kinds::ground::Ground;

use super::{
    commands::Command,
    document::Document,
    inspector::{self, Inspector},
    panels::RootUi,
    probe::Marked,
    scene_file::AfterClose,
    scripts::arranged,
    status::Status,
    theme,
};
use crate::scene::{
    Object, Origin, Path, Scene, Setting,
    presets::{PRESETS, Preset},
    schema::{Kind, plain_doc},
};

static DESCRIPTIONS: LazyLock<Vec<String>> = LazyLock::new(|| PRESETS.iter().map(Preset::description).collect());

pub fn show(
    mut root: ResMut<RootUi>,
    mut document: ResMut<Document>,
    mut inspector: ResMut<Inspector>,
    mut status: ResMut<Status>,
    mut requests: MessageWriter<Command>,
) {
    let panel = egui::Panel::left("outliner")
        .frame(root.panel_frame())
        .default_size(200.0)
        .size_range(150.0..=400.0);
    panel.show(&mut root, |ui| {
        egui::ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Truncate);
            ui.with_layout(egui::Layout::top_down_justified(egui::Align::LEFT), |ui| {
                theme::section(ui, "Scene");
                entry(ui, "General", Path::default(), &mut inspector);
                for field in inspector::pages() {
                    entry(
                        ui,
                        &inspector::label(field),
                        Path::default().then(field),
                        &mut inspector,
                    );
                }
                theme::section(ui, "Objects");
                for name in document.scene().objects.names() {
                    entry(ui, name, Path::object(name), &mut inspector);
                }
                ui.horizontal_wrapped(|ui| object_buttons(ui, &mut document, &mut inspector, &mut status));
                action_buttons(ui, document.scene(), &mut requests);
                preset_list(ui, document.origin(), &mut requests);
            });
        });
    });
}

fn action_buttons(ui: &mut egui::Ui, scene: &Scene, requests: &mut MessageWriter<Command>) {
    if !scene.actions.is_empty() {
        theme::section(ui, "Actions");
    }
    for (name, action) in scene.actions.iter() {
        let button = egui::Button::new(arranged(name)).shortcut_text(action.key.as_deref().unwrap_or_default());
        if ui.add(button).marked(format!("act {name}")).clicked() {
            requests.write(Command::Act(name.into()));
        }
    }
}

fn preset_list(ui: &mut egui::Ui, origin: &Origin, requests: &mut MessageWriter<Command>) {
    theme::section(ui, "Presets");
    for (preset, description) in PRESETS.iter().zip(DESCRIPTIONS.iter()) {
        let is_open = *origin == Origin::Preset(preset.name);
        if ui
            .selectable_label(is_open, preset.name)
            .on_hover_text(description)
            .marked(preset.name)
            .clicked()
        {
            requests.write(Command::Close(AfterClose::OpenPreset(preset)));
        }
    }
}

fn entry(ui: &mut egui::Ui, label: &str, path: Path, inspector: &mut Inspector) {
    if ui
        .selectable_label(inspector.subject == path, arranged(label))
        .marked(format!("select {label}"))
        .clicked()
    {
        *inspector = Inspector::new(path);
    }
}

fn object_buttons(ui: &mut egui::Ui, document: &mut Document, inspector: &mut Inspector, status: &mut Status) {
    ui.spacing_mut().button_padding.x = 5.0;
    ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
    let menu = ui.menu_button("Add", |ui| {
        let Kind::Choice(kinds) = Object::kind() else { return };
        for kind in kinds {
            if ui
                .button(kind.name)
                .on_hover_text(plain_doc(kind.doc))
                .marked(format!("add {}", kind.name))
                .clicked()
            {
                match Object::from_value(&kind.default_value()) {
                    Ok(object) => add(document, inspector, status, &kind.name.to_lowercase(), object.example()),
                    Err(mismatch) => status.error = Some(mismatch.to_string()),
                }
            }
        }
    });
    menu.response.marked("Add");

    let name = inspector.subject.object_name().unwrap_or_default().to_owned();
    let selected = document.scene().objects.get(&name).cloned();
    ui.add_enabled_ui(selected.is_some(), |ui| {
        if ui.button("Duplicate").marked("Duplicate").clicked()
            && let Some(object) = selected
        {
            add(
                document,
                inspector,
                status,
                name.trim_end_matches(|c: char| c.is_ascii_digit())
                    .trim_end_matches('-'),
                object,
            );
        }
        if ui.button("Remove").marked("Remove").clicked() {
            status.replace_error(document.commit(|scene| scene.remove_object(&name)));
            if let Some(user) = document.scene().references_to(&name).first() {
                status.error = Some(format!(
                    "`{name}` stays, because {user} names it. Change or remove that first."
                ));
            }
        }
    });
}

fn add(document: &mut Document, inspector: &mut Inspector, status: &mut Status, stem: &str, object: Object) {
    let name = free_name(document.scene(), stem);
    // The stage's floor is only a picture, and what is added should not fall through it.
    let ground = (object.can_fall() && !document.scene().has_ground()).then(|| free_name(document.scene(), "ground"));
    let outcome = document.commit(|scene| {
        scene.objects.insert(&name, object);
        if let Some(ground) = &ground {
            scene.objects.insert(ground, Object::Ground(Ground::default()));
        }
    });
    status.replace_error(outcome);
    *inspector = Inspector::new(Path::object(&name));
}

fn free_name(scene: &Scene, stem: &str) -> String {
    let mut names = std::iter::once(stem.to_owned()).chain((2..).map(|number| format!("{stem}-{number}")));
    names
        .find(|name| scene.objects.get(name).is_none() && crate::scene::name_fault(name).is_none())
        .unwrap_or_default()
}
