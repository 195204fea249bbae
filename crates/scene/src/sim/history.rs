//! The way back: snapshots of the simulation from time to time, and every edit since the oldest.

use std::collections::VecDeque;

use super::{Simulation, Snapshot};
use crate::{Cue, Edit, Event, Scene};

/// In bytes.
pub const BUDGET: usize = 512 << 20;
/// In seconds of the scene: between two snapshots, and the furthest back.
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
    snapshots: VecDeque<(Snapshot, usize)>,
    gestures: VecDeque<Gesture>,
    /// How many gestures lie in the past.
    made: usize,
    /// The furthest time that has been reached.
    pub latest: f64,
    /// Keeps every gesture since the start.
    pub is_performing: bool,
}

impl History {
    pub fn new(start: &Simulation, budget: usize) -> Self {
        let mut history = Self {
            budget,
            snapshots: VecDeque::new(),
            gestures: VecDeque::new(),
            made: 0,
            latest: 0.0,
            is_performing: false,
        };
        history.keep(start);
        history
    }

    /// The earliest time that can be gone back to.
    pub fn earliest(&self) -> f64 {
        self.snapshots
            .front()
            .map_or(self.latest, |snapshot| snapshot.0.clock().time())
    }

    fn keep(&mut self, simulation: &Simulation) {
        let time = simulation.clock().time();
        self.latest = self.latest.max(time);
        if self
            .snapshots
            .back()
            .is_some_and(|last| time < last.0.clock().time() + INTERVAL - 1e-9)
        {
            return;
        }
        let size = simulation.snapshot_bytes();
        let mut total = size + self.snapshots.iter().map(|snapshot| snapshot.1).sum::<usize>();
        while let Some((_, freed)) = self
            .snapshots
            .pop_front_if(|snapshot| total > self.budget || snapshot.0.clock().time() < time - LONGEST)
        {
            total -= freed;
        }
        self.snapshots
            .extend((total <= self.budget).then(|| (simulation.snapshot(), size)));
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
        let tick = simulation.clock().tick;
        let time = simulation.clock().time();
        let undone = self.gestures.drain(self.made..).flat_map(|gesture| gesture.edits);
        let mut settings: Vec<Edit> = Vec::new();
        // A hand that held something then is not there now, so it lets go.
        for edit in undone.filter(|edit| !matches!(edit, Edit::Do(event) if *event != Event::Release)) {
            settings.pop_if(|last| last.path() == edit.path());
            settings.push(edit);
        }
        self.snapshots.retain(|snapshot| snapshot.0.clock().tick <= tick);
        for edits in settings.into_iter().map(|edit| vec![edit]).chain([edits]) {
            simulation.edit(edits.clone());
            self.gestures.push_back(Gesture { tick, time, edits });
        }
        self.made = self.gestures.len();
        self.latest = time;
    }

    /// The last snapshot from before `time`, or else the first. Running on from it brings the same edits again.
    pub fn before(&mut self, time: f64) -> Option<Simulation> {
        let place = self
            .snapshots
            .partition_point(|snapshot| snapshot.0.clock().time() <= time + 1e-9);
        let mut simulation = self.snapshots.get(place.saturating_sub(1))?.0.restore();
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
        let mut live = start.without_cues();
        let mut performed = start.clone();
        for (gesture, number) in self.gestures.range(..self.made).zip(first..) {
            performed.cues.extend(
                gesture
                    .edits
                    .iter()
                    .filter_map(|edit| Cue::performing(edit, &live, gesture.time, number)),
            );
            // An edit that does not fit here was given no cue either.
            for edit in &gesture.edits {
                live.apply(edit.clone()).ok();
            }
        }
        performed
    }
}
