//! The left panel: the objects of this scene, and its pages.

use bevy::prelude::*;
use bevy_egui::egui;

use super::{
    catalogue,
    commands::Command,
    document::Document,
    inspector::{self, Inspector},
    panels::{RootUi, button},
    preferences::Preferences,
    probe::Marked,
    scripts::arranged,
    theme,
};
use crate::scene::{Path, Scene};

pub fn show(
    mut root: ResMut<RootUi>,
    document: Res<Document>,
    mut inspector: ResMut<Inspector>,
    mut preferences: ResMut<Preferences>,
    mut requests: MessageWriter<Command>,
) {
    let panel = egui::Panel::left("outliner")
        .frame(root.panel_frame())
        .default_size(preferences.outliner_width)
        .size_range(150.0..=400.0);
    let panel = panel.show(&mut root, |ui| {
        ui.horizontal_wrapped(|ui| {
            ui.spacing_mut().item_spacing.x = 4.0;
            ui.spacing_mut().button_padding.x = 4.0;
            ui.menu_button("Add", |ui| catalogue::menu(ui, &mut requests))
                .response
                .marked("Add");
            let has_selection = inspector.selected().next().is_some();
            button(ui, "Duplicate", Command::Duplicate, has_selection, &mut requests);
            button(ui, "Remove", Command::Remove, has_selection, &mut requests);
        });
        egui::ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Truncate);
            ui.spacing_mut().item_spacing.y = 2.0;
            ui.with_layout(egui::Layout::top_down_justified(egui::Align::LEFT), |ui| {
                theme::section(ui, "Objects");
                for name in document.scene().objects.names() {
                    let entry = ui.selectable_label(inspector.selected().any(|own| own == name), arranged(name));
                    if entry.marked(format!("select {name}")).clicked() {
                        inspector.select(name, ui.input(|input| input.modifiers.shift || input.modifiers.command));
                    }
                }
                action_buttons(ui, document.scene(), &mut requests);
                theme::section(ui, "Scene");
                page(ui, "General", Path::default(), &mut inspector);
                for field in inspector::pages() {
                    page(
                        ui,
                        &inspector::label(field),
                        Path::default().then(field),
                        &mut inspector,
                    );
                }
            });
        });
    });
    preferences.outliner_width = panel.response.rect.width();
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

fn page(ui: &mut egui::Ui, label: &str, path: Path, inspector: &mut Inspector) {
    if ui
        .selectable_label(inspector.subject == path, label)
        .marked(format!("select {label}"))
        .clicked()
    {
        *inspector = Inspector::new(path);
    }
}
