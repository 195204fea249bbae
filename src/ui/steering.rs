//! Steering a character from the keyboard. It changes the running scene, as a cue does, and not the document.

use bevy::prelude::*;
use bevy_egui::input::EguiWantsInput;

use super::{EditorSystems, dialogs::Dialogs, document::Document, inspector::Inspector, transport};
use crate::{
    scene::{Edit, Object, Path, Value},
    view::Exhibit,
};

pub const KEYS: [(&str, &str); 2] = [
    ("Run, sprint or stop a character", "W, Shift+W, S"),
    ("Turn a character", "A, D"),
];

/// In m/s, and degrees a second.
const JOG: f64 = 3.0;
const SPRINT: f64 = 7.0;
const TURNING: f64 = 170.0;

pub fn plugin(app: &mut App) {
    app.add_systems(Update, steer.before(transport::play).in_set(EditorSystems::Play));
}

/// `asked` is the speed and the turning that the keys asked for in the last frame.
fn steer(
    document: Res<Document>,
    inspector: Res<Inspector>,
    dialogs: Res<Dialogs>,
    egui_input: Res<EguiWantsInput>,
    mut exhibit: ResMut<Exhibit>,
    keys: Res<ButtonInput<KeyCode>>,
    mut asked: Local<[Option<f64>; 2]>,
) {
    use KeyCode::*;
    let is_free = !egui_input.wants_keyboard_input()
        && !egui_input.is_popup_open()
        && !dialogs.is_open()
        && !keys.any_pressed([ControlLeft, ControlRight, SuperLeft, SuperRight]);
    let held = |codes: [KeyCode; 2]| is_free && keys.any_pressed(codes);
    let run = held([KeyW, ArrowUp]).then_some(if held([ShiftLeft, ShiftRight]) { SPRINT } else { JOG });
    let turn = f64::from(held([KeyA, ArrowLeft])) - f64::from(held([KeyD, ArrowRight]));
    let wanted = [
        held([KeyS, ArrowDown]).then_some(0.0).or(run),
        (turn != 0.0).then_some(turn * TURNING),
    ];

    let scene = document.scene();
    let character = |name: &str| {
        if let Some(Object::Character(character)) = scene.objects.get(name) {
            Some((Path::object(name), character))
        } else {
            None
        }
    };
    let Some((path, character)) = inspector
        .subject
        .object_name()
        .into_iter()
        .chain(scene.objects.names())
        .find_map(character)
    else {
        return;
    };
    let settings = [("speed", character.speed), ("turning_deg", character.turning_deg)];
    for ((field, setting), (wanted, asked)) in settings.into_iter().zip(wanted.into_iter().zip(asked.iter_mut())) {
        if std::mem::replace(asked, wanted) != wanted {
            exhibit.playback.edit(vec![Edit::Set(
                path.then(field),
                Value::Number(wanted.unwrap_or(setting)),
            )]);
        }
    }
}
