//! The way back: copies of the simulation from time to time, and every edit since the oldest.

use std::collections::VecDeque;

use super::Simulation;
use crate::scene::{Cue, Edit, Event, Object, Scene};

/// In bytes.
pub const BUDGET: usize = 512 << 20;
/// In seconds of the scene: between two copies, and the furthest back.
const INTERVAL: f64 = 0.5;
const LONGEST: f64 = 600.0;

/// Edits that were made together, after a tick.
#[derive(Clone)]
struct Gesture {
    tick: u64,
    time: f64,
    edits: Vec<Edit>,
}

pub struct History {
    budget: usize,
    /// Each as it was straight after its tick, with its size.
    copies: VecDeque<(Simulation, usize)>,
    gestures: VecDeque<Gesture>,
    /// How many gestures lie in the past.
    made: usize,
    /// The furthest time that has been reached.
    pub latest: f64,
    /// Keeps every gesture since the start.
    pub is_performing: bool,
}

/// About how many bytes a copy takes, erring high.
pub(super) fn size_of(simulation: &Simulation) -> usize {
    let of_member = |member: &super::simulation::Member| {
        let each = match member.object {
            Object::Fluid(_) => 160,
            Object::Cloth(_) | Object::SoftBody(_) => 3000,
            _ => 700,
        };
        let skins =
            (member.actor.as_ref() as &dyn std::any::Any).downcast_ref::<super::objects::deformable::DeformableActor>();
        let vertices: usize = skins
            .iter()
            .flat_map(|actor| &actor.skins)
            .map(|skin| skin.surface.positions.len())
            .sum();
        20_000 + member.actor.points().len() * each + vertices * 300
    };
    let physics = &simulation.rigid().physics;
    let rigid = physics.bodies.len() * 2500 + physics.narrow_phase.contact_pairs().count() * 2000;
    simulation.members().iter().map(of_member).sum::<usize>() + rigid + simulation.scene().cues.len() * 400 + 50_000
}

impl History {
    pub fn new(start: &Simulation, budget: usize) -> Self {
        let (copies, gestures) = Default::default();
        let mut history = Self {
            budget,
            copies,
            gestures,
            made: 0,
            latest: 0.0,
            is_performing: false,
        };
        history.keep(start);
        history
    }

    /// The earliest time that can be gone back to.
    pub fn earliest(&self) -> f64 {
        self.copies.front().map_or(self.latest, |copy| copy.0.clock().time())
    }

    fn keep(&mut self, simulation: &Simulation) {
        let time = simulation.clock().time();
        self.latest = self.latest.max(time);
        if self
            .copies
            .back()
            .is_some_and(|last| time < last.0.clock().time() + INTERVAL - 1e-9)
        {
            return;
        }
        let size = size_of(simulation);
        let mut total = size + self.copies.iter().map(|copy| copy.1).sum::<usize>();
        while let Some((_, freed)) = self
            .copies
            .pop_front_if(|copy| total > self.budget || copy.0.clock().time() < time - LONGEST)
        {
            total -= freed;
        }
        self.copies
            .extend((total <= self.budget).then(|| (simulation.clone(), size)));
        let earliest = self.earliest();
        while !self.is_performing
            && self.made > 0
            && self.gestures.pop_front_if(|gesture| gesture.time < earliest).is_some()
        {
            self.made -= 1;
        }
    }

    /// Called after each tick. Where the tick has been run before, it makes the edits that followed it then.
    pub fn follow(&mut self, simulation: &mut Simulation) {
        self.keep(simulation);
        while let Some(gesture) = self
            .gestures
            .get(self.made)
            .filter(|next| next.tick <= simulation.clock().tick)
        {
            simulation.edit(gesture.edits.clone());
            self.made += 1;
        }
    }

    /// Makes new edits. They end a future that was rewound, whose settings are then taken on at once.
    pub fn edit(&mut self, simulation: &mut Simulation, edits: Vec<Edit>) {
        let (tick, time) = (simulation.clock().tick, simulation.clock().time());
        let undone = self.gestures.drain(self.made..).flat_map(|gesture| gesture.edits);
        let mut settings: Vec<Edit> = Vec::new();
        // A hand that held something then is not there now, so it lets go.
        for edit in undone.filter(|edit| !matches!(edit, Edit::Do(event) if *event != Event::Release)) {
            settings.pop_if(|last| last.path() == edit.path());
            settings.push(edit);
        }
        self.copies.retain(|copy| copy.0.clock().tick <= tick);
        for edits in settings.into_iter().map(|edit| vec![edit]).chain([edits]) {
            simulation.edit(edits.clone());
            self.gestures.push_back(Gesture { tick, time, edits });
        }
        (self.made, self.latest) = (self.gestures.len(), time);
    }

    /// The last copy from before `time`, or else the first. Running on from it brings the same edits again.
    pub fn before(&mut self, time: f64) -> Option<Simulation> {
        let place = self.copies.partition_point(|copy| copy.0.clock().time() <= time + 1e-9);
        let mut simulation = self.copies.get(place.saturating_sub(1))?.0.clone();
        self.made = self
            .gestures
            .partition_point(|gesture| gesture.tick < simulation.clock().tick);
        self.follow(&mut simulation);
        Some(simulation)
    }

    pub fn edit_count(&self) -> usize {
        self.gestures
            .range(..self.made)
            .map(|gesture| gesture.edits.len())
            .sum()
    }

    /// `start` with the edits so far as cues.
    pub fn performance(&self, start: &Scene) -> Scene {
        let first = start
            .cues
            .iter()
            .filter_map(|cue| cue.gesture)
            .max()
            .map_or(0, |last| last + 1);
        let (mut live, mut performed) = (start.without_cues(), start.clone());
        for (gesture, number) in self.gestures.range(..self.made).zip(first..) {
            performed.cues.extend(
                gesture
                    .edits
                    .iter()
                    .filter_map(|edit| Cue::performing(edit, &live, gesture.time, number)),
            );
            // An edit that does not fit here was given no cue either.
            gesture.edits.iter().for_each(|edit| drop(live.apply(edit.clone())));
        }
        performed
    }
}
