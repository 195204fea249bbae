//! Live control: MIDI, OSC and the audio input, which all arrive as edits.

mod analyser;
mod inbox;
mod mapper;
mod microphone;
mod midi;
mod monitor;
mod osc;
mod outgoing;
#[cfg(test)]
mod tests;

use std::{
    net::SocketAddr,
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use bevy::prelude::*;
pub use inbox::Inbox;
use inbox::{Address, Arrival};
use mapper::Mapper;
use microphone::Microphone;
use monitor::Monitor;
use osc::Request;
use outgoing::Outgoing;

use crate::{
    failure::{Failure, tell},
    scene::{Control, Edit, Event, Response},
    sim::Playback,
    sound::speakers::Speakers,
    view::Exhibit,
};

/// A frame answers this many messages, and then more for as long as its budget lasts. The rest keep their turn.
const MIN_PER_FRAME: usize = 24;
const FRAME_BUDGET: Duration = Duration::from_millis(5);
/// A refusal is logged no more often than this.
const WARNING_INTERVAL: Duration = Duration::from_secs(10);

#[derive(clap::Args, Clone, Default)]
#[group(id = "control")]
pub struct Options {
    /// Take OSC messages on this UDP port: from this machine alone, unless an address is given
    #[arg(long, value_name = "[ADDRESS:]PORT", value_parser = osc::address)]
    osc: Option<SocketAddr>,
    /// Send notes and impacts there as OSC
    #[arg(long, value_name = "[ADDRESS:]PORT", value_parser = osc::address)]
    osc_out: Option<SocketAddr>,
    /// Take MIDI only from ports with this in their name, or from this device file [default: every port]
    #[arg(long, value_name = "NAME")]
    midi: Option<String>,
    /// Send notes to the MIDI port with this in its name, or to this device file
    #[arg(long, value_name = "NAME")]
    midi_out: Option<String>,
    /// Listen to the audio input with this in its name [default: the system's choice]
    #[arg(long, value_name = "NAME")]
    audio_in: Option<String>,
}

/// A request to change the scene.
#[derive(Debug, PartialEq)]
pub enum Switch {
    /// To the scene with this name or index.
    To(String),
    /// By this many places in the list. Zero restarts the scene.
    By(isize),
}

/// What a device's thread has to say of it. Each change is logged.
#[derive(Clone)]
pub struct DeviceState {
    kind: &'static str,
    text: Arc<Mutex<String>>,
}

impl DeviceState {
    fn new(kind: &'static str) -> Self {
        Self {
            kind,
            text: Arc::default(),
        }
    }

    fn set(&self, text: String) {
        let mut own = self.text.lock().unwrap_or_else(PoisonError::into_inner);
        if *own != text {
            tell(format_args!("{}: {text}", self.kind));
            *own = text;
        }
    }

    pub fn get(&self) -> String {
        self.text.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

#[derive(Resource)]
pub struct Controls {
    options: Options,
    pub inbox: Arc<Inbox>,
    pub osc: Option<SocketAddr>,
    /// Opened when it is first wanted.
    pub midi: Option<DeviceState>,
    /// Open only while a modulation follows it.
    pub microphone: Option<Microphone>,
    pub monitor: Monitor,
    mapper: Mapper,
    outgoing: Outgoing,
    last_warning: Option<Instant>,
}

impl Controls {
    pub fn open(options: &Options) -> Result<Self, Failure> {
        let inbox = Arc::default();
        let mut controls = Self {
            osc: options.osc.map(|address| osc::listen(address, &inbox)).transpose()?,
            inbox,
            midi: None,
            microphone: None,
            monitor: Monitor::default(),
            mapper: Mapper::default(),
            outgoing: Outgoing::open(options.osc_out, options.midi_out.clone())?,
            last_warning: None,
            options: options.clone(),
        };
        if options.midi.is_some() {
            controls.listen_to_midi();
        }
        Ok(controls)
    }

    pub fn listen_to_midi(&mut self) {
        let wanted = || self.options.midi.clone().unwrap_or_default();
        self.midi
            .get_or_insert_with(|| midi::listen(wanted(), Arc::clone(&self.inbox)));
    }

    /// Whether it needs more frames, though nothing more arrives.
    pub fn is_busy(&self) -> bool {
        self.mapper.is_gliding() || !self.inbox.is_empty()
    }

    /// Applies what has arrived in a frame of `seconds`, and stops at a change of scene, which it returns. The rest
    /// waits for the next call. A scene that is not running is left alone by the audio input.
    pub fn answer(&mut self, playback: &mut Playback, seconds: f64, is_running: bool) -> Option<Switch> {
        if playback
            .scene()
            .mappings
            .iter()
            .any(|own| !matches!(own.source, Control::Osc { .. }))
        {
            self.listen_to_midi();
        }
        let deadline = Instant::now() + FRAME_BUDGET;
        for _ in (0..).take_while(|count| *count < MIN_PER_FRAME || Instant::now() < deadline) {
            let Some(arrival) = self.inbox.take() else { break };
            if let Some(switch) = self.answer_one(arrival, playback) {
                return Some(switch);
            }
        }
        let mut edits = self.mapper.glide(seconds, playback.scene());
        if playback.scene().modulations.iter().any(|own| own.signal.is_live()) {
            let microphone = self
                .microphone
                .get_or_insert_with(|| Microphone::open(self.options.audio_in.clone()));
            edits.extend(
                microphone
                    .modulate(playback.scene(), seconds)
                    .into_iter()
                    .filter(|_| is_running),
            );
        } else {
            self.microphone = None;
        }
        playback.edit(edits);
        None
    }

    fn answer_one(&mut self, arrival: Arrival, playback: &mut Playback) -> Option<Switch> {
        let scene = playback.scene();
        let mapping = scene
            .mappings
            .iter()
            .find(|own| mapper::listens_to(&own.source, &arrival.address));
        let (requests, outcome) = match (mapping, &arrival.address) {
            (Some(mapping), _) => {
                let responses = self.mapper.take_in(&arrival, scene);
                (responses.into_iter().map(request).collect(), mapping.path.clone())
            }
            (None, Address::Osc(address)) => match osc::interpret(address, &arrival.arguments, scene) {
                Ok(request) => (vec![request], String::new()),
                Err(refusal) => {
                    self.complain(&refusal.0);
                    (Vec::new(), refusal.0)
                }
            },
            (None, _) => (Vec::new(), "not mapped".into()),
        };
        self.monitor.note(arrival, outcome);
        for request in requests {
            match request {
                Request::Edit(edit) => playback.edit(vec![edit]),
                Request::Switch(switch) => return Some(switch),
                Request::Nothing => {}
            }
        }
        None
    }

    pub fn complain(&mut self, reason: &str) {
        if self.last_warning.is_none_or(|then| then.elapsed() > WARNING_INTERVAL) {
            self.last_warning = Some(Instant::now());
            let reason: String = reason.chars().take(300).collect();
            tell(format_args!("warning: a message is dropped: {}", reason.escape_debug()));
        }
    }
}

fn request(response: Response) -> Request {
    match response {
        Response::Action { name } => Request::Edit(Edit::Do(Event::Action { name })),
        Response::Restart => Request::Switch(Switch::By(0)),
        Response::Next => Request::Switch(Switch::By(1)),
        Response::Previous => Request::Switch(Switch::By(-1)),
        Response::Scene { name } => Request::Switch(Switch::To(name)),
    }
}

/// Sends out the notes and the impacts of this frame.
pub fn send(controls: Res<Controls>, speakers: Res<Speakers>, mut exhibit: ResMut<Exhibit>) {
    let next = controls.outgoing.wants_impacts().then(Vec::new);
    let impacts = std::mem::replace(&mut exhibit.playback.impacts, next);
    controls.outgoing.send(&speakers.struck, &impacts.unwrap_or_default());
}
