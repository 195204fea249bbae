//! What has arrived lately, for people to read and for learning a control.

use std::collections::{HashMap, VecDeque};

use rosc::OscType;

use super::inbox::{Address, Arrival, number};
use crate::scene::Control;

const MAX_LISTED: usize = 12;
const MAX_REMEMBERED: usize = 4096;

#[derive(Default)]
pub struct Monitor {
    /// The latest to have changed first, each with what came of it.
    pub lines: VecDeque<(Arrival, String)>,
    /// The control that was moved last, until someone takes it.
    pub moved: Option<Control>,
    latest: HashMap<Address, Vec<Option<f64>>>,
}

impl Monitor {
    pub fn note(&mut self, arrival: Arrival, outcome: String) {
        if self.latest.len() >= MAX_REMEMBERED {
            self.latest.clear();
        }
        let numbers: Vec<Option<f64>> = arrival.arguments.iter().map(number).collect();
        let before = self.latest.insert(arrival.address.clone(), numbers.clone());
        // In a stream of all a sender's controls, the one that changes is the one that is meant.
        let changed =
            (0..numbers.len()).find(|&place| before.as_ref().and_then(|own| own.get(place)) != Some(&numbers[place]));
        if changed.is_none() && arrival.presses == 0 {
            return;
        }
        let argument = changed.unwrap_or(0);
        let is_beyond_one = numbers.get(argument).is_some_and(|level| *level > Some(1.0));
        self.moved = Some(match arrival.address.clone() {
            Address::Knob { channel, number } => Control::Knob {
                number: number.into(),
                channel: Some(channel.into()),
            },
            Address::Note { channel, number } => Control::Note {
                number: number.into(),
                channel: Some(channel.into()),
            },
            Address::Bend { channel } => Control::Bend {
                channel: Some(channel.into()),
            },
            Address::Osc(address) => Control::Osc {
                address,
                argument: argument as u32,
                min: 0.0,
                max: if is_beyond_one { 127.0 } else { 1.0 },
            },
        });
        self.lines.retain(|(own, _)| own.address != arrival.address);
        self.lines.push_front((arrival, outcome));
        self.lines.truncate(MAX_LISTED);
    }
}

impl Arrival {
    pub fn describe_arguments(&self) -> String {
        let word = |argument: &OscType| match (number(argument), argument) {
            (Some(number), _) => format!("{number:.3}"),
            (None, OscType::String(text)) => text.chars().take(24).collect(),
            (None, OscType::Color(_)) => "colour".into(),
            (None, _) => "•".to_owned(),
        };
        self.arguments.iter().take(4).map(word).collect::<Vec<_>>().join("  ")
    }
}
