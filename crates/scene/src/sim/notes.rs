//! The notes and the impacts of a tick.

use std::f64::consts::FRAC_PI_2;

use bevy::math::DVec3;

use kinetarium_core::{
    kinds::pendulum_wave::WaveState,
    tick::{ObjectId, TickEventKind, TickEvents},
};

use super::Simulation;
use crate::{Notes, PitchBy, Trigger};

/// Only the loudest this many of each kind in a tick are heard. More would be noise.
const MAX_NOTES_PER_TICK: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Note {
    pub time: f64,
    pub hz: f32,
    /// How hard it was struck, from 0 to 1, whatever its volume.
    pub strength: f32,
    pub volume: f32,
    pub seconds: f32,
    /// From −1 at the left to 1 at the right.
    pub pan: f32,
}

/// Two rigid bodies that have hit.
#[derive(Clone, Debug, PartialEq)]
pub struct Impact {
    pub objects: [String; 2],
    pub speed: f32,
    pub position: DVec3,
}

/// The hardest impacts of the latest tick.
pub fn impacts(simulation: &Simulation) -> Vec<Impact> {
    let events = simulation.world().resource::<TickEvents>().iter();
    let mut events: Vec<_> = events.filter(|event| event.kind == TickEventKind::Impact).collect();
    events.sort_by(|a, b| b.speed.total_cmp(&a.speed));
    let name = |id: ObjectId| {
        let found = simulation
            .objects()
            .find(|(_, object)| object.get::<ObjectId>() == Some(&id));
        found.map_or("", |(name, _)| name).to_owned()
    };
    let hardest = events.into_iter().take(MAX_NOTES_PER_TICK);
    hardest
        .map(|event| Impact {
            objects: event.objects.map(name),
            speed: event.speed,
            position: event.position.into(),
        })
        .collect()
}

/// `across` tells how far to the right of the picture's middle a place is, from −1 to 1.
pub fn strike(simulation: &Simulation, across: impl Fn(DVec3) -> f64, notes: &mut Vec<Note>) {
    for settings in &simulation.scene().notes {
        let first = notes.len();
        let wanted = settings.object.as_deref().filter(|name| !name.is_empty());
        let now = simulation.clock().time();
        let step = simulation.clock().step();
        let mut add = |time: f64, position: DVec3, speed: f64, rank: f64| {
            notes.push(note(settings, time, across(position), speed, rank))
        };
        match settings.trigger {
            Trigger::Bobs { angle_deg } => {
                let objects = simulation
                    .objects()
                    .filter(|(name, _)| wanted.is_none_or(|wanted| wanted == *name));
                for wave in objects.filter_map(|(_, object)| object.get::<WaveState>()) {
                    for (index, (bob, earlier)) in wave.bobs.iter().zip(&wave.earlier).enumerate() {
                        let [before, after] = [earlier.angle, bob.angle].map(|angle| angle - angle_deg.to_radians());
                        if (before < 0.0) != (after < 0.0) && (after - before).abs() < FRAC_PI_2 {
                            let rank = index as f64 / (wave.bobs.len().max(2) - 1) as f64;
                            add(
                                now - step * after / (after - before),
                                bob.position,
                                bob.velocity.length(),
                                rank,
                            );
                        }
                    }
                }
            }
            Trigger::Impacts { min_speed } => {
                let wanted = wanted.map(|name| simulation.object(name).and_then(|object| object.get::<ObjectId>()));
                for impact in simulation
                    .world()
                    .resource::<TickEvents>()
                    .iter()
                    .filter(|own| own.kind == TickEventKind::Impact)
                {
                    let position = impact.position.as_dvec3();
                    let speed = f64::from(impact.speed);
                    if speed >= min_speed && wanted.is_none_or(|id| id.is_some_and(|id| impact.objects.contains(id))) {
                        add(now - step / 2.0, position, speed, 0.5 + across(position) / 2.0);
                    }
                }
            }
        }
        notes[first..].sort_by(|a, b| b.strength.total_cmp(&a.strength));
        notes.truncate(first + MAX_NOTES_PER_TICK);
    }
}

fn note(settings: &Notes, time: f64, pan: f64, speed: f64, rank: f64) -> Note {
    let strength = (speed / settings.full_speed).min(1.0);
    let height = if settings.pitch_by == PitchBy::Speed {
        strength
    } else {
        rank
    };
    let hz = settings.root_hz * (settings.scale.nearest(12.0 * settings.octaves * height) / 12.0).exp2();
    Note {
        time,
        hz: hz as f32,
        strength: strength as f32,
        volume: (settings.volume * strength) as f32,
        seconds: settings.seconds as f32,
        pan: pan as f32,
    }
}
