//! What a scene's mappings make of what arrives.

use std::collections::BTreeMap;

use super::inbox::{Address, Arrival, number};
use crate::scene::{Control, Edit, Mapping, Response, Scene, Value, schema::Kind};

/// A button that was pressed more often than this within a frame counts this often.
const MAX_PRESSES: u32 = 4;

/// A parameter on its way to a new value.
struct Glide {
    value: f64,
    target: f64,
    smoothing: f64,
    /// It has arrived when it is this near.
    tolerance: f64,
}

#[derive(Default)]
pub struct Mapper {
    glides: BTreeMap<String, Glide>,
}

pub fn listens_to(source: &Control, address: &Address) -> bool {
    let is_on = |wanted: &Option<u32>, channel: &u8| wanted.is_none_or(|wanted| wanted == u32::from(*channel));
    match (source, address) {
        (
            Control::Knob { number, channel },
            Address::Knob {
                channel: own,
                number: got,
            },
        )
        | (
            Control::Note { number, channel },
            Address::Note {
                channel: own,
                number: got,
            },
        ) => is_on(channel, own) && *number == u32::from(*got),
        (Control::Bend { channel }, Address::Bend { channel: own }) => is_on(channel, own),
        (Control::Osc { address, .. }, Address::Osc(own)) => address == own,
        _ => false,
    }
}

/// From 0 to 1.
fn level(source: &Control, arrival: &Arrival) -> Option<f64> {
    let (argument, min, max) = match *source {
        Control::Osc { argument, min, max, .. } => (argument as usize, min, max),
        _ => (0, 0.0, 1.0),
    };
    Some(((number(arrival.arguments.get(argument)?)? - min) / (max - min)).clamp(0.0, 1.0))
}

impl Mapper {
    /// Aims the parameters that listen to this, and returns what its presses ask for.
    pub fn take_in(&mut self, arrival: &Arrival, scene: &Scene) -> Vec<Response> {
        let mut responses = Vec::new();
        for mapping in scene
            .mappings
            .iter()
            .filter(|own| listens_to(&own.source, &arrival.address))
        {
            match &mapping.r#do {
                Some(response) => responses.extend((0..arrival.presses.min(MAX_PRESSES)).map(|_| response.clone())),
                None => drop(self.aim(mapping, arrival, scene)),
            }
        }
        responses
    }

    fn aim(&mut self, mapping: &Mapping, arrival: &Arrival, scene: &Scene) -> Option<()> {
        let span = mapping.high - mapping.low;
        let target = mapping.low + span * mapping.curve.at(level(&mapping.source, arrival)?);
        let current = scene.get(&scene.path(&mapping.path).ok()?).ok()?.0.number();
        let gliding = self.glides.get(&mapping.path).map(|glide| glide.value);
        let glide = Glide {
            value: gliding.or(current).unwrap_or(target),
            target,
            smoothing: mapping.smoothing,
            tolerance: 1e-3 * span.abs(),
        };
        self.glides.insert(mapping.path.clone(), glide);
        Some(())
    }

    pub fn is_gliding(&self) -> bool {
        !self.glides.is_empty()
    }

    /// The edits of a frame of `seconds`.
    pub fn glide(&mut self, seconds: f64, scene: &Scene) -> Vec<Edit> {
        let mut edits = Vec::new();
        self.glides.retain(|path, glide| {
            if scene.mappings.iter().all(|mapping| mapping.path != *path) {
                return false;
            }
            // It covers 95% of the way in its smoothing time.
            let left = (glide.value - glide.target) * (-3.0 * seconds / glide.smoothing.max(1e-9)).exp();
            let goes_on = left.abs() > glide.tolerance;
            glide.value = glide.target + if goes_on { left } else { 0.0 };
            edits.extend(set_number(path, glide.value, scene));
            goes_on
        });
        edits
    }
}

/// The edit that gives a number or a switch this value, unless it has it.
pub fn set_number(path: &str, number: f64, scene: &Scene) -> Option<Edit> {
    let path = scene.path(path).ok()?;
    let (current, slot) = scene.get(&path).ok()?;
    let number = number.clamp(slot.limits.min, slot.limits.max);
    let value = match slot.required().kind {
        Kind::Bool => Value::Bool(number >= 0.5),
        Kind::Number { whole: true } => Value::Number(number.round()),
        Kind::Number { whole: false } => Value::Number(number),
        _ => return None,
    };
    (value != current).then_some(Edit::Set(path, value))
}
