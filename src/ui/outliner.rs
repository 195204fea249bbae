//! The left panel: the parts of this scene, and the presets.

use std::sync::LazyLock;

use bevy_egui::egui;

use super::{
    Session,
    commands::Command,
    inspector::{self, Inspector},
    probe::Marked,
    scripts::arranged,
    theme,
};
use crate::scene::{
    Ground, Object, Origin, Path, Scene,
    declare::Setting,
    presets::{PRESETS, Preset},
    schema::{Kind, plain_doc},
};

static DESCRIPTIONS: LazyLock<Vec<String>> = LazyLock::new(|| PRESETS.iter().map(Preset::description).collect());

pub fn show(ui: &mut egui::Ui, session: &mut Session) {
    egui::ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Truncate);
        ui.with_layout(egui::Layout::top_down_justified(egui::Align::LEFT), |ui| {
            theme::section(ui, "Scene");
            entry(ui, "General", Path::default(), session);
            for field in inspector::PAGES {
                entry(ui, &inspector::label(field), Path::default().then(field), session);
            }
            theme::section(ui, "Objects");
            for name in session
                .document
                .scene()
                .objects
                .names()
                .map(String::from)
                .collect::<Vec<_>>()
            {
                entry(ui, &name, Path::object(&name), session);
            }
            ui.horizontal_wrapped(|ui| object_buttons(ui, session));
            if !session.document.scene().actions.0.is_empty() {
                theme::section(ui, "Actions");
            }
            for (name, action) in session.document.scene().actions.iter() {
                if ui
                    .add(egui::Button::new(arranged(name)).shortcut_text(action.key.as_deref().unwrap_or_default()))
                    .marked(format!("act {name}"))
                    .clicked()
                {
                    session.queue.push(Command::Act(name.into()));
                }
            }
            theme::section(ui, "Presets");
            for (preset, description) in PRESETS.iter().zip(DESCRIPTIONS.iter()) {
                let is_open = *session.document.origin() == Origin::Preset(preset.name);
                if ui
                    .selectable_label(is_open, preset.name)
                    .on_hover_text(description)
                    .marked(preset.name)
                    .clicked()
                {
                    session.queue.push(Command::OpenPreset(preset));
                }
            }
        });
    });
}

fn entry(ui: &mut egui::Ui, label: &str, path: Path, session: &mut Session) {
    if ui
        .selectable_label(session.inspector.subject == path, arranged(label))
        .marked(format!("select {label}"))
        .clicked()
    {
        session.inspector = Inspector::new(path);
    }
}

fn object_buttons(ui: &mut egui::Ui, session: &mut Session) {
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
                let object = match Object::from_value(&kind.default_value()) {
                    Object::Fluid(_) => Object::Fluid(crate::scene::Fluid::example()),
                    object => object,
                };
                add(session, &kind.name.to_lowercase(), object);
            }
        }
    });
    menu.response.marked("Add");

    let name = session.inspector.subject.object_name().unwrap_or_default().to_owned();
    let selected = session.document.scene().objects.get(&name).cloned();
    ui.add_enabled_ui(selected.is_some(), |ui| {
        if ui.button("Duplicate").marked("Duplicate").clicked()
            && let Some(object) = selected
        {
            add(
                session,
                name.trim_end_matches(|c: char| c.is_ascii_digit())
                    .trim_end_matches('-'),
                object,
            );
        }
        if ui.button("Remove").marked("Remove").clicked() {
            session.change(|scene| scene.remove_object(&name));
            if let Some(user) = session.document.scene().references_to(&name).first() {
                session.error = Some(format!(
                    "`{name}` stays, because {user} names it. Change or remove that first."
                ));
            }
        }
    });
}

fn add(session: &mut Session, stem: &str, object: Object) {
    let name = free_name(session.document.scene(), stem);
    // The stage's floor is only a picture, and what is added should not fall through it.
    let ground = (object.can_fall() && !session.document.scene().has_ground())
        .then(|| free_name(session.document.scene(), "ground"));
    session.change(|scene| {
        scene.objects.insert(&name, object);
        if let Some(ground) = &ground {
            scene.objects.insert(ground, Object::Ground(Ground::default()));
        }
    });
    session.inspector = Inspector::new(Path::object(&name));
}

fn free_name(scene: &Scene, stem: &str) -> String {
    let mut names = std::iter::once(stem.to_owned()).chain((2..).map(|number| format!("{stem}-{number}")));
    names
        .find(|name| scene.objects.get(name).is_none() && crate::scene::name_fault(name).is_none())
        .unwrap_or_default()
}
