//! What a field's key button and menu do.

use bevy::prelude::*;

use super::{
    inspector::{Inspector, label},
    keyframes,
    live::LiveScene,
    remote::{Learning, Remote},
    tools::Tools,
};
use crate::scene::{
    Modulation, Path, Refusal, Scene, Signal, Value,
    playlist::Slider,
    schema::{AXES, Kind, Slot},
};

/// A number is that of an axis, where the field is a vector.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FieldAction {
    Key,
    Modulate(Option<usize>),
    /// Modulates it by the audio input.
    Listen(Option<usize>),
    Offer(Option<usize>),
    /// Maps the next control that moves to it.
    Learn(Option<usize>),
    /// The field is a mapping's source, which the next control that moves becomes.
    LearnSource,
    /// The field names an object, which the next click in the picture picks.
    Pick,
    /// Removes its keys, modulations and mappings.
    Release,
}

/// The range of a field's slider, or 0 to 1 for a switch.
pub fn useful_range(slot: Slot) -> (f64, f64) {
    if matches!(slot.required().kind, Kind::Number { .. }) {
        slot.limits.slider
    } else {
        (0.0, 1.0)
    }
}

/// A range round the field's value. The whole of a slider's is too wild for most.
fn modest_range(scene: &Scene, path: &Path) -> Result<(f64, f64), Refusal> {
    let (value, slot) = scene.get(path)?;
    let (low, high) = useful_range(slot);
    let Value::Number(value) = value else {
        return Ok((low, high));
    };
    let reach = if slot.limits.logarithmic && value > 0.0 {
        value / 2.0
    } else {
        (high - low) / 8.0
    };
    let [low, high] = [value - reach, value + reach].map(|end| {
        let end = if matches!(slot.required().kind, Kind::Number { whole: true }) {
            end.round()
        } else {
            (end * 1e6).round() / 1e6
        };
        end.clamp(slot.limits.min, slot.limits.max)
    });
    Ok((low, high))
}

pub fn act(
    In((action, path)): In<(FieldAction, Path)>,
    mut live: LiveScene,
    mut inspector: ResMut<Inspector>,
    mut remote: ResMut<Remote>,
    mut tools: ResMut<Tools>,
) {
    use FieldAction::*;
    let path = match action {
        Modulate(Some(axis)) | Listen(Some(axis)) | Offer(Some(axis)) | Learn(Some(axis)) => path.then(AXES[axis]),
        _ => path,
    };
    match action {
        Learn(_) => return remote.learn(Learning::Field(path)),
        LearnSource => return remote.learn(Learning::Source(path)),
        Pick => return tools.picking = Some(path),
        _ => {}
    }
    let mut scene = live.document.scene().clone();
    let changed = change(&mut scene, live.exhibit.scene(), action, &path, live.time());
    let outcome = changed.and_then(|page| live.document.commit(|own| *own = scene).map(|()| page));
    if let Ok(Some(page)) = outcome {
        *inspector = Inspector::new(Path::default().then(page));
        if matches!(action, Listen(_)) {
            remote.shows_monitor = true;
        }
    }
    live.status.replace_error(outcome.map(drop));
}

/// Returns the page on which the change is tuned, if there is one.
fn change(
    scene: &mut Scene,
    running: &Scene,
    action: FieldAction,
    path: &Path,
    time: f64,
) -> Result<Option<&'static str>, Refusal> {
    let text = scene.path_text(path);
    let (low, high) = modest_range(scene, path)?;
    let signal = match action {
        FieldAction::Key => return keyframes::set_key(scene, path, &running.get(path)?.0, time).map(|()| None),
        FieldAction::Offer(_) => {
            let sliders = Scene::default().get(&Path::default().then("sliders"))?.1.limits.items.1;
            if scene.sliders.len() >= sliders {
                return Err(Refusal(format!(
                    "a screen has room for {sliders} sliders; remove one under Sliders"
                )));
            }
            let label = label(
                path.0
                    .iter()
                    .rev()
                    .find(|name| !AXES.contains(&name.as_str()))
                    .unwrap_or(&text),
            );
            scene.sliders.push(Slider {
                label,
                path: text,
                left: low,
                right: high,
            });
            return Ok(Some("sliders"));
        }
        FieldAction::Modulate(_) => Signal::Oscillator {
            seconds: scene.piece.seconds.unwrap_or(10.0),
            phase_deg: 0.0,
        },
        FieldAction::Listen(_) => Signal::InputLevel {
            gain: 4.0,
            release: 0.25,
        },
        _ => {
            let is_other = |own: &str| {
                own.strip_prefix(&text)
                    .is_none_or(|rest| !rest.is_empty() && !rest.starts_with('.'))
            };
            scene.cues.retain(|cue| is_other(&cue.path));
            scene.modulations.retain(|own| is_other(&own.path));
            scene.mappings.retain(|own| is_other(&own.path));
            return Ok(None);
        }
    };
    scene.modulations.retain(|own| own.path != text);
    scene.modulations.push(Modulation {
        path: text,
        low,
        high,
        signal,
    });
    Ok(Some("modulations"))
}
