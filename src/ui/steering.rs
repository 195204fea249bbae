//! Steering a character from the keyboard. It changes the running scene, as a cue does, and not the document.

use bevy::prelude::*;

use super::Session;
use crate::{
    scene::{Edit, Object, Path, value::Value},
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

/// `asked` is the speed and the turning that the keys asked for in the last frame.
pub fn steer(
    session: Res<Session>,
    mut exhibit: ResMut<Exhibit>,
    keys: Res<ButtonInput<KeyCode>>,
    mut asked: Local<[Option<f64>; 2]>,
) {
    use KeyCode::*;
    let is_free = !session.is_typing
        && !session.dialogs.is_open()
        && !keys.any_pressed([ControlLeft, ControlRight, SuperLeft, SuperRight]);
    let held = |codes: [KeyCode; 2]| is_free && keys.any_pressed(codes);
    let run = held([KeyW, ArrowUp]).then_some(if held([ShiftLeft, ShiftRight]) { SPRINT } else { JOG });
    let turn = f64::from(held([KeyA, ArrowLeft])) - f64::from(held([KeyD, ArrowRight]));
    let wanted = [
        held([KeyS, ArrowDown]).then_some(0.0).or(run),
        (turn != 0.0).then_some(turn * TURNING),
    ];

    let scene = session.document.scene();
    let character = |name: &str| {
        if let Some(Object::Character(character)) = scene.objects.get(name) {
            Some((Path::object(name), character))
        } else {
            None
        }
    };
    let Some((path, character)) = session
        .inspector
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
