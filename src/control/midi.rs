//! MIDI input, from the system's ports or from a device file. Either may come late, or go and return.

use std::{
    collections::{HashMap, hash_map::Entry},
    fs::File,
    io::{BufReader, Read},
    path::Path,
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use midir::{MidiInput, MidiInputConnection};

use super::{
    DeviceState,
    inbox::{Address, Inbox},
};
use crate::sound::speakers::{MAX_RETRY, MIN_RETRY};

pub const CLIENT: &str = "Kinetarium";
/// How often devices are looked for.
pub const POLL_INTERVAL: Duration = Duration::from_secs(1);

/// Reads the byte stream of MIDI 1.0, with running status.
#[derive(Default)]
pub struct Parser {
    status: u8,
    first: Option<u8>,
}

impl Parser {
    /// Returns what a message sets, with its level from 0 to 1, once its last byte has come.
    fn read(&mut self, byte: u8) -> Option<(Address, f32)> {
        match byte {
            // The clock may interrupt any message.
            0xf8.. => return None,
            0x80.. => {
                *self = Self {
                    status: byte,
                    first: None,
                };
                return None;
            }
            _ => {}
        }
        let Some(number) = self.first.take() else {
            self.first = Some(byte);
            return None;
        };
        let channel = (self.status & 0x0f) + 1;
        let level = f32::from(byte) / 127.0;
        match self.status >> 4 {
            0x8 => Some((Address::Note { channel, number }, 0.0)),
            0x9 => Some((Address::Note { channel, number }, level)),
            0xb => Some((Address::Knob { channel, number }, level)),
            0xe => Some((
                Address::Bend { channel },
                f32::from(u16::from(byte) << 7 | u16::from(number)) / 16_383.0,
            )),
            _ => None,
        }
    }

    pub fn feed(&mut self, bytes: &[u8], inbox: &Inbox) {
        for (address, level) in bytes.iter().filter_map(|&byte| self.read(byte)) {
            inbox.post(address, vec![level.into()], Instant::now());
        }
    }
}

/// A name that starts with `/` is a device file, such as a raw MIDI device or a pipe. Any other is part of a port's name.
pub fn device_file(name: &str) -> Option<&Path> {
    name.starts_with('/').then(|| Path::new(name))
}

pub fn matches(name: &str, wanted: &str) -> bool {
    name.to_lowercase().contains(&wanted.to_lowercase())
}

/// Listens for good to every port that has `wanted` in its name, or to that device file.
pub fn listen(wanted: String, inbox: Arc<Inbox>) -> DeviceState {
    let state = DeviceState::new("MIDI");
    let shared = state.clone();
    thread::spawn(move || match device_file(&wanted) {
        Some(file) => read_file(file, &inbox, &shared),
        None => read_ports(&wanted, &inbox, &shared),
    });
    state
}

fn read_file(path: &Path, inbox: &Inbox, state: &DeviceState) {
    loop {
        match File::open(path) {
            Ok(_) if path.is_file() => state.set(format!("{} is a plain file, and no device", path.display())),
            Ok(file) => {
                state.set(path.display().to_string());
                let mut parser = Parser::default();
                for byte in BufReader::new(file).bytes().map_while(Result::ok) {
                    parser.feed(&[byte], inbox);
                }
            }
            Err(error) => state.set(format!("waiting for {}: {error}", path.display())),
        }
        thread::sleep(POLL_INTERVAL);
    }
}

/// Tries `open` until it works. The wait doubles, since ALSA logs each try.
pub fn until_available<T>(state: &DeviceState, open: impl Fn() -> Result<T, midir::InitError>) -> T {
    let mut wait = MIN_RETRY;
    loop {
        match open() {
            Ok(client) => return client,
            Err(error) => state.set(error.to_string()),
        }
        thread::sleep(wait);
        wait = (2 * wait).min(MAX_RETRY);
    }
}

fn read_ports(wanted: &str, inbox: &Arc<Inbox>, state: &DeviceState) {
    let scout = until_available(state, || MidiInput::new(CLIENT));
    let mut connections: HashMap<String, MidiInputConnection<Parser>> = HashMap::new();
    loop {
        let ports = scout.ports();
        connections.retain(|id, _| ports.iter().any(|port| port.id() == *id));
        let mut names = Vec::new();
        for port in &ports {
            let name = scout.port_name(port).unwrap_or_default();
            if !matches(&name, wanted) || name.starts_with(CLIENT) {
                continue;
            }
            if let Entry::Vacant(vacant) = connections.entry(port.id()) {
                let inbox = Arc::clone(inbox);
                let receive = move |_, bytes: &[u8], parser: &mut Parser| parser.feed(bytes, &inbox);
                let client = MidiInput::new(CLIENT).ok();
                // One that another program holds is tried again.
                let Some(connection) =
                    client.and_then(|client| client.connect(port, "in", receive, Parser::default()).ok())
                else {
                    continue;
                };
                vacant.insert(connection);
            }
            names.push(name);
        }
        state.set(if names.is_empty() {
            "waiting for a device".into()
        } else {
            names.join(", ")
        });
        thread::sleep(POLL_INTERVAL);
    }
}

#[test]
fn running_status_survives_the_clock_and_ends_at_a_system_message() {
    let bytes = [
        7, 0xb1, 7, 0xf8, 127, 8, 0, 0xf0, 1, 2, 3, 0xf7, 4, 5, 0xc0, 9, 0x90, 60, 127, 60, 0, 0xef, 127, 127,
    ];
    let mut parser = Parser::default();
    let read: Vec<_> = bytes.into_iter().filter_map(|byte| parser.read(byte)).collect();
    let wanted = [
        (Address::Knob { channel: 2, number: 7 }, 1.0),
        (Address::Knob { channel: 2, number: 8 }, 0.0),
        (Address::Note { channel: 1, number: 60 }, 1.0),
        (Address::Note { channel: 1, number: 60 }, 0.0),
        (Address::Bend { channel: 16 }, 1.0),
    ];
    assert_eq!(read, wanted);
}
