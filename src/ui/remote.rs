//! Control of the window by MIDI, OSC and the audio input, and learning a control.

use bevy::prelude::*;

use super::{
    EditorSystems, commands::Command, document::Document, fields::useful_range, inspector::Offers, monitor,
    panels::RootUi, probe::Marked, scene_file::AfterClose, status::Status, theme, transport::Transport,
};
use crate::{
    control::{Controls, Switch},
    scene::{
        Mapping, Origin, Path, Setting,
        presets::{self, PRESETS},
    },
    view::Exhibit,
};

pub fn plugin(app: &mut App) {
    app.init_resource::<Remote>()
        .add_systems(Update, (answer, learn).chain().in_set(EditorSystems::Input));
}

#[derive(Resource, Default)]
pub struct Remote {
    pub shows_monitor: bool,
    learning: Option<Learning>,
}

/// What waits for a control to be moved.
pub enum Learning {
    /// A parameter, which gets a mapping.
    Field(Path),
    /// The source of a mapping that is there.
    Source(Path),
}

impl Remote {
    pub fn learn(&mut self, learning: Learning) {
        self.learning = Some(learning);
        self.shows_monitor = true;
    }
}

pub fn toggle_monitor(mut remote: ResMut<Remote>) {
    remote.shows_monitor ^= true;
}

pub fn show_monitor(root: Res<RootUi>, mut remote: ResMut<Remote>, mut controls: ResMut<Controls>) {
    let Remote {
        shows_monitor,
        learning,
    } = &mut *remote;
    if !*shows_monitor {
        *learning = None;
        return;
    }
    monitor::window(root.ctx(), shows_monitor, &mut controls, |ui| {
        let Some(Learning::Field(path) | Learning::Source(path)) = learning else {
            return;
        };
        ui.colored_label(
            theme::WARNING,
            format!("Turn a knob, press a key or send a message for {path}."),
        )
        .marked("learning");
        if ui.button("Cancel").clicked() {
            *learning = None;
        }
    });
}

fn learn(
    mut remote: ResMut<Remote>,
    mut controls: ResMut<Controls>,
    mut document: ResMut<Document>,
    mut offers: ResMut<Offers>,
    mut status: ResMut<Status>,
) {
    let Some(source) = controls.monitor.moved.take() else {
        return;
    };
    match remote.learning.take() {
        None => {}
        Some(Learning::Source(path)) => drop(offers.0.insert(path, source.to_value())),
        Some(Learning::Field(path)) => {
            let text = document.scene().path_text(&path);
            let outcome = document.scene().get(&path).and_then(|(_, slot)| {
                let (low, high) = useful_range(slot);
                document.commit(|scene| {
                    scene.mappings.retain(|own| own.path != text);
                    scene.mappings.push(Mapping {
                        source,
                        path: text.clone(),
                        low,
                        high,
                        ..default()
                    });
                })
            });
            status.report(outcome.map(|()| format!("That control now sets {text}. Its range is under Mappings.")));
        }
    }
}

/// A controller changes scenes only among the presets, and never at the cost of unsaved work.
fn answer(
    mut controls: ResMut<Controls>,
    document: Res<Document>,
    mut exhibit: ResMut<Exhibit>,
    transport: Res<Transport>,
    real: Res<Time<Real>>,
    mut requests: MessageWriter<Command>,
) {
    let current = PRESETS
        .iter()
        .position(|preset| *document.origin() == Origin::Preset(preset.name));
    let preset = match controls.answer(&mut exhibit.playback, real.delta_secs_f64(), !transport.paused) {
        None => return,
        Some(Switch::By(0)) => {
            requests.write(Command::Restart);
            return;
        }
        Some(Switch::By(steps)) => PRESETS.get(current.map_or(0, |current| {
            (current as isize + steps).rem_euclid(PRESETS.len() as isize) as usize
        })),
        Some(Switch::To(name)) => presets::find(&name).or_else(|| PRESETS.get(name.parse::<usize>().ok()?)),
    };
    match preset {
        Some(_) if document.has_changes() => controls.complain("the scene has unsaved changes"),
        Some(preset) => {
            requests.write(Command::Close(AfterClose::OpenPreset(preset)));
        }
        None => controls.complain("there is no such preset"),
    }
}
