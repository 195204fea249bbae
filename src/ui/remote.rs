//! Control of the window by OSC.

use bevy::prelude::*;

use super::{EditorSystems, commands::Command, document::Document, scene_file::AfterClose};
use crate::{
    osc::{Listener, Switch},
    scene::{
        Origin,
        presets::{self, PRESETS},
    },
    view::Exhibit,
};

pub fn plugin(app: &mut App) {
    app.add_systems(
        Update,
        read_osc
            .run_if(resource_exists::<Listener>)
            .in_set(EditorSystems::Input),
    );
}

/// OSC changes scenes only among the presets, and never at the cost of unsaved work.
fn read_osc(
    mut listener: ResMut<Listener>,
    document: Res<Document>,
    mut exhibit: ResMut<Exhibit>,
    mut requests: MessageWriter<Command>,
) {
    let current = PRESETS
        .iter()
        .position(|preset| *document.origin() == Origin::Preset(preset.name));
    let preset = match listener.answer(&mut exhibit.playback) {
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
        Some(_) if document.has_changes() => listener.complain("the scene has unsaved changes"),
        Some(preset) => {
            requests.write(Command::Close(AfterClose::OpenPreset(preset)));
        }
        None => listener.complain("there is no such preset"),
    }
}
