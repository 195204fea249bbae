//! What has arrived and is not yet answered. A sender may repeat all its values in every frame, so each address waits
//! only once, and keeps its turn.

use std::{
    collections::{HashMap, VecDeque},
    fmt,
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use rosc::OscType;

/// How many different addresses may wait. The rest of a flood is dropped.
const MAX_WAITING: usize = 4096;
/// A button that is still sent as down within this time is being held. After longer it has been pressed again, since
/// some senders never say that it was let go.
const HOLD: Duration = Duration::from_millis(150);

/// Channels count from 1.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Address {
    Knob { channel: u8, number: u8 },
    Note { channel: u8, number: u8 },
    Bend { channel: u8 },
    Osc(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Arrival {
    pub address: Address,
    /// The latest. MIDI has one, from 0 to 1.
    pub arguments: Vec<OscType>,
    /// How often it was pressed, if it is a button.
    pub presses: u32,
}

#[derive(Default)]
pub struct Inbox(Mutex<Contents>);

#[derive(Default)]
struct Contents {
    waiting: VecDeque<Arrival>,
    /// The buttons that are down, each with when it was last heard and with its word, if it sends one.
    down: HashMap<Address, (Instant, Option<String>)>,
}

pub fn number(argument: &OscType) -> Option<f64> {
    let number = match *argument {
        OscType::Int(number) => number.into(),
        OscType::Long(number) => number as f64,
        OscType::Float(number) => number.into(),
        OscType::Double(number) => number,
        OscType::Bool(flag) => u8::from(flag).into(),
        _ => return None,
    };
    Some(number).filter(|number| number.is_finite())
}

impl Address {
    /// Whether it is one of the `/do` messages, which keep their order.
    fn is_command(&self) -> bool {
        matches!(self, Self::Osc(address) if address.starts_with("/do/"))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Knob { channel, number } => write!(out, "Knob {number}, channel {channel}"),
            Self::Note { channel, number } => write!(out, "Note {number}, channel {channel}"),
            Self::Bend { channel } => write!(out, "Bend, channel {channel}"),
            Self::Osc(address) => out.write_str(address),
        }
    }
}

impl Inbox {
    fn lock(&self) -> MutexGuard<'_, Contents> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn post(&self, address: Address, arguments: Vec<OscType>, now: Instant) {
        let mut contents = self.lock();
        let presses = contents.is_press(&address, arguments.first(), now).into();
        if address.is_command() && presses == 0 {
            return;
        }
        // A value stays on its own side of a change of scene.
        let since_command = contents
            .waiting
            .iter_mut()
            .rev()
            .take_while(|own| !own.address.is_command());
        if let Some(earlier) = since_command.into_iter().find(|own| own.address == address) {
            earlier.arguments = arguments;
            earlier.presses = earlier.presses.saturating_add(presses);
        } else if contents.waiting.len() < MAX_WAITING {
            contents.waiting.push_back(Arrival {
                address,
                arguments,
                presses,
            });
        }
    }

    pub fn take(&self) -> Option<Arrival> {
        self.lock().waiting.pop_front()
    }

    pub fn is_empty(&self) -> bool {
        self.lock().waiting.is_empty()
    }
}

impl Contents {
    fn is_press(&mut self, address: &Address, argument: Option<&OscType>, now: Instant) -> bool {
        let is_choice = matches!(address, Address::Osc(own) if own == "/do/scene" || own == "/do/action");
        let level = argument.and_then(number);
        let (is_down, word) = match (address, argument) {
            (_, None | Some(OscType::Inf | OscType::Nil)) => return true,
            (Address::Note { .. }, _) => return level != Some(0.0),
            (Address::Knob { .. } | Address::Bend { .. }, _) => (level > Some(0.5), None),
            (_, Some(OscType::String(word))) => (true, Some(word.clone())),
            _ if is_choice => (true, level.map(|level| level.to_string())),
            _ => (level != Some(0.0), None),
        };
        let before = self.down.remove(address);
        if self.down.len() >= MAX_WAITING {
            self.down.clear();
        }
        // MIDI says when a button is let go.
        let lasts = |then: Instant| !matches!(address, Address::Osc(_)) || now.duration_since(then) < HOLD;
        let is_held = before.is_some_and(|(then, earlier)| earlier == word && lasts(then));
        if is_down {
            self.down.insert(address.clone(), (now, word));
        }
        is_down && !is_held
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_address_of_a_steady_stream_gets_its_turn() {
        let inbox = Inbox::default();
        let mut answered = std::collections::HashSet::new();
        for _ in 0..5 {
            for channel in 0..100 {
                inbox.post(Address::Osc(format!("/{channel}")), vec![1f32.into()], Instant::now());
            }
            answered.extend((0..24).filter_map(|_| Some(inbox.take()?.address)));
        }
        assert_eq!(answered.len(), 100);
    }

    #[test]
    fn a_held_button_is_one_press_and_a_button_with_no_release_works_again() {
        let presses = |levels: &[(u64, f32)]| {
            let inbox = Inbox::default();
            let start = Instant::now();
            for &(milliseconds, level) in levels {
                inbox.post(
                    Address::Osc("/do/next".into()),
                    vec![level.into()],
                    start + Duration::from_millis(milliseconds),
                );
            }
            std::iter::from_fn(|| inbox.take()).count()
        };
        assert_eq!(presses(&Vec::from_iter((0..100).map(|frame| (16 * frame, 1.0)))), 1);
        assert_eq!(presses(&[(0, 0.0), (16, 1.0), (32, 0.0), (48, 1.0), (64, 1.0)]), 2);
        assert_eq!(presses(&[(0, 1.0), (400, 1.0)]), 2);
    }
}
