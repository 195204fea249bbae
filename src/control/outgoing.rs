//! Notes and impacts, sent out as OSC or MIDI.

use std::{
    collections::BTreeMap,
    fs::File,
    io::Write,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket},
    sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender},
    thread,
    time::{Duration, Instant},
};

use midir::MidiOutput;
use rosc::{OscMessage, OscPacket, OscType};

use super::{
    DeviceState,
    midi::{self, CLIENT, POLL_INTERVAL},
};
use crate::{
    failure::Failure,
    sim::notes::{Impact, Note},
};

/// The notes that may wait for a slow device. Further ones are dropped.
const MAX_WAITING: usize = 256;
const NOTE_OFF: u8 = 0x80;
const NOTE_ON: u8 = 0x90;

pub struct Outgoing {
    osc: Option<(UdpSocket, SocketAddr)>,
    midi: Option<SyncSender<Note>>,
}

/// In MIDI's numbers, where 69 is 440 Hz.
fn pitch(note: &Note) -> u8 {
    (69.0 + 12.0 * (note.hz / 440.0).log2()).round().clamp(0.0, 127.0) as u8
}

impl Outgoing {
    pub fn open(osc: Option<SocketAddr>, midi: Option<String>) -> Result<Self, Failure> {
        let osc = osc.map(|target| {
            let own: IpAddr = match target {
                _ if target.ip().is_loopback() => target.ip(),
                SocketAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
                SocketAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
            };
            let socket = UdpSocket::bind((own, 0)).and_then(|socket| socket.set_nonblocking(true).map(|()| socket));
            let socket = socket.map_err(|error| Failure::System(format!("cannot send OSC to {target}: {error}")))?;
            Ok::<_, Failure>((socket, target))
        });
        let midi = midi.map(|wanted| {
            let (sender, notes) = mpsc::sync_channel(MAX_WAITING);
            thread::spawn(move || play_midi(&wanted, &notes));
            sender
        });
        Ok(Self {
            osc: osc.transpose()?,
            midi,
        })
    }

    pub fn wants_impacts(&self) -> bool {
        self.osc.is_some()
    }

    pub fn send(&self, notes: &[Note], impacts: &[Impact]) {
        for note in notes {
            let arguments = [
                i32::from(pitch(note)).into(),
                note.strength.into(),
                note.hz.into(),
                note.pan.into(),
            ];
            self.send_osc("/note", arguments.into());
            if let Some(midi) = &self.midi {
                let _ = midi.try_send(*note);
            }
        }
        for Impact {
            objects,
            speed,
            position,
        } in impacts
        {
            let numbers = [*speed]
                .into_iter()
                .chain(position.as_vec3().to_array())
                .map(OscType::from);
            self.send_osc(
                "/impact",
                objects.clone().map(OscType::from).into_iter().chain(numbers).collect(),
            );
        }
    }

    fn send_osc(&self, address: &str, args: Vec<OscType>) {
        let Some((socket, target)) = &self.osc else { return };
        if let Ok(packet) = rosc::encoder::encode(&OscPacket::Message(OscMessage {
            addr: address.into(),
            args,
        })) {
            // Nobody need be listening.
            let _ = socket.send_to(&packet, target);
        }
    }
}

/// Plays notes on the device whenever it is there. Those that come while it is not are dropped.
fn play_midi(wanted: &str, notes: &Receiver<Note>) {
    let state = DeviceState::new("MIDI output");
    let scout = midi::device_file(wanted)
        .is_none()
        .then(|| midi::until_available(&state, || MidiOutput::new(CLIENT)));
    loop {
        let goes_on = match &scout {
            Some(scout) => play_on_port(scout, wanted, notes, &state),
            None => File::options()
                .write(true)
                .open(wanted)
                .ok()
                .filter(|file| file.metadata().is_ok_and(|own| !own.is_file()))
                .map(|mut file| {
                    state.set(wanted.into());
                    play(notes, |bytes| file.write_all(bytes).is_ok())
                }),
        };
        if goes_on == Some(false) {
            return;
        }
        state.set(format!("waiting for {wanted}"));
        thread::sleep(POLL_INTERVAL);
    }
}

fn play_on_port(scout: &MidiOutput, wanted: &str, notes: &Receiver<Note>, state: &DeviceState) -> Option<bool> {
    let is_wanted = |name: String| midi::matches(&name, wanted) && !name.starts_with(CLIENT);
    let port = scout
        .ports()
        .into_iter()
        .find(|port| scout.port_name(port).is_ok_and(is_wanted))?;
    let mut connection = MidiOutput::new(CLIENT).ok()?.connect(&port, "out").ok()?;
    state.set(scout.port_name(&port).ok()?);
    // ALSA takes messages for a port that has gone.
    Some(play(notes, |bytes| {
        scout.port_name(&port).is_ok() && connection.send(bytes).is_ok()
    }))
}

/// Sends each note on channel 1, and its end when that is due, until `send` fails. Returns whether more can come.
fn play(notes: &Receiver<Note>, mut send: impl FnMut(&[u8]) -> bool) -> bool {
    notes.try_iter().for_each(drop);
    let mut ends: BTreeMap<u8, Instant> = BTreeMap::new();
    loop {
        let soonest = ends
            .values()
            .min()
            .map(|end| end.saturating_duration_since(Instant::now()));
        let mut messages = Vec::new();
        match notes.recv_timeout(soonest.unwrap_or(POLL_INTERVAL)) {
            Ok(note) => {
                let end = Instant::now() + Duration::from_secs_f32(note.seconds);
                messages.extend(ends.insert(pitch(&note), end).map(|_| [NOTE_OFF, pitch(&note), 0]));
                messages.push([
                    NOTE_ON,
                    pitch(&note),
                    (note.strength * 127.0).round().clamp(1.0, 127.0) as u8,
                ]);
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                ends.into_keys().all(|pitch| send(&[NOTE_OFF, pitch, 0]));
                return false;
            }
        }
        messages.extend(
            ends.extract_if(.., |_, end| *end <= Instant::now())
                .map(|(pitch, _)| [NOTE_OFF, pitch, 0]),
        );
        if !messages.iter().all(|message| send(message)) {
            return true;
        }
    }
}
