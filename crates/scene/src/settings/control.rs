use bevy::reflect::Reflect;
use kinetarium_core::settings::{Settings, ranges::*};

use crate::{Cue, Ease, Event, Refusal, Scene, schema::Kind, validate::live_number_error};

const CHANNEL: Limits = range(1.0, 16.0).example(1.0);
const MIDI_NUMBER: Limits = range(0.0, 127.0);
const AMOUNT: Limits = range(-1e12, 1e12).slider(0.0, 40.0);

/// Has a knob, a key or an OSC message set a parameter, or do something.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub struct Mapping {
    /// What it listens to.
    pub source: Control,
    /// The number or the switch that it sets, such as "wave.amplitude_deg".
    pub path: String,
    /// The value at the source's lowest.
    #[setting(limits = AMOUNT)]
    pub low: f64,
    /// The value at its highest.
    #[setting(default = 1.0, limits = AMOUNT)]
    pub high: f64,
    /// How the value runs between the two.
    #[setting(default = Ease::Linear)]
    pub curve: Ease,
    /// The time in which the value covers most of the way to a new one.
    #[setting(default = 0.05, limits = range(0.0, 600.0).slider(0.0, 2.0).unit("s"))]
    pub smoothing: f64,
    /// What a press does, in place of setting a `path`.
    pub r#do: Option<Response>,
}

#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub enum Control {
    /// A MIDI control change: a knob, a fader or a pedal.
    Knob {
        /// The controller's number.
        #[setting(default = 1, limits = MIDI_NUMBER)]
        number: u32,
        /// Its channel. With none, any.
        #[setting(limits = CHANNEL)]
        channel: Option<u32>,
    },
    /// A MIDI key or pad. Its level is how hard it was struck, and 0 once it is let go.
    Note {
        /// The note's number. Middle C is 60.
        #[setting(default = 60, limits = MIDI_NUMBER)]
        number: u32,
        /// Its channel. With none, any.
        #[setting(limits = CHANNEL)]
        channel: Option<u32>,
    },
    /// A MIDI pitch wheel.
    Bend {
        /// Its channel. With none, any.
        #[setting(limits = CHANNEL)]
        channel: Option<u32>,
    },
    /// A number in an OSC message.
    Osc {
        /// The message's address.
        #[setting(default = "/fader".to_owned())]
        address: String,
        /// Which of its arguments, counted from 0.
        #[setting(limits = range(0.0, 63.0).slider(0.0, 3.0))]
        argument: u32,
        /// The lowest that the sender sends.
        #[setting(limits = AMOUNT)]
        min: f64,
        /// The highest.
        #[setting(default = 1.0, limits = AMOUNT)]
        max: f64,
    },
}

#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub enum Response {
    /// Starts the scene again.
    Restart,
    /// Sets off one of the scene's actions.
    Action {
        /// Its name.
        #[setting(limits = name_of(Names::Actions))]
        name: String,
    },
    /// Changes to the next scene of the playlist, or in the window to the next preset.
    Next,
    /// Changes to the one before.
    Previous,
    /// Changes to a scene.
    Scene {
        /// Its name, or its number from 0.
        name: String,
    },
}

impl Mapping {
    /// What is wrong with it in any scene.
    pub(crate) fn own_error(&self) -> Option<&'static str> {
        match &self.source {
            _ if self.r#do.is_some() && !self.path.is_empty() => {
                Some("a mapping has either a `path` to set, or something to `do`")
            }
            Control::Osc { address, .. } if !address.starts_with('/') => Some("an OSC address starts with /"),
            Control::Osc { min, max, .. } if min == max => Some("`min` and `max` must differ"),
            _ => None,
        }
    }

    /// Why it does not fit this scene, if it does not. One that is not filled in yet does nothing, and fits.
    pub(crate) fn error(&self, scene: &Scene) -> Option<Refusal> {
        if let Some(message) = self.own_error() {
            return Some(Refusal(message.into()));
        }
        if let Some(Response::Action { name }) = &self.r#do {
            let cue = Cue {
                r#do: Some(Event::Action { name: name.clone() }),
                ..Cue::default()
            };
            return cue.edit(scene).err();
        }
        let is_switch = scene.path(&self.path).is_ok_and(|path| {
            Scene::is_live(&path)
                && scene
                    .get(&path)
                    .is_ok_and(|(_, slot)| matches!(slot.required().kind, Kind::Bool))
        });
        (!self.path.is_empty() && !is_switch)
            .then(|| live_number_error(scene, &self.path, [self.low, self.high]))
            .flatten()
    }
}
