//! What rewinding needs: snapshots of the simulation from time to time, and every edit since the oldest.

use std::collections::VecDeque;

use super::{Simulation, Snapshot};
use crate::{Cue, Edit, Event, Scene};

/// The most bytes that the snapshots may take.
pub const BUDGET: usize = 512 << 20;
/// The scene's seconds between two snapshots.
const INTERVAL: f64 = 0.5;
/// Older snapshots than this many seconds are dropped.
const MAX_AGE: f64 = 600.0;

/// Edits that were made together, after a tick.
#[derive(Clone)]
struct Gesture {
    tick: u64,
    time: f64,
    edits: Vec<Edit>,
}

/// A snapshot from straight after a tick, before any edit.
struct Checkpoint {
    snapshot: Snapshot,
    bytes: usize,
}

pub struct History {
    budget: usize,
    checkpoints: VecDeque<Checkpoint>,
    gestures: VecDeque<Gesture>,
    /// How many gestures lie in the past.
    applied: usize,
    /// The furthest time that has been reached.
    pub latest: f64,
    /// Keeps every gesture since the start.
    pub is_performing: bool,
}

/// A copy of a run, with the edits that were made to it.
pub struct Replay {
    pub simulation: Simulation,
    gestures: VecDeque<Gesture>,
}

impl Replay {
    pub fn tick(&mut self) {
        let tick = self.simulation.clock().tick;
        while let Some(gesture) = self.gestures.pop_front_if(|gesture| gesture.tick <= tick) {
            self.simulation.edit(gesture.edits);
        }
        self.simulation.tick();
    }
}

impl History {
    pub fn new(start: &Simulation, budget: usize) -> Self {
        let mut history = Self {
            budget,
            checkpoints: VecDeque::new(),
            gestures: VecDeque::new(),
            applied: 0,
            latest: 0.0,
            is_performing: false,
        };
        history.record(start);
        history
    }

    /// The earliest time that can be gone back to.
    pub fn earliest(&self) -> f64 {
        self.checkpoints
            .front()
            .map_or(self.latest, |checkpoint| checkpoint.snapshot.clock().time())
    }

    fn record(&mut self, simulation: &Simulation) {
        let time = simulation.clock().time();
        self.latest = self.latest.max(time);
        if self
            .checkpoints
            .back()
            .is_some_and(|last| time < last.snapshot.clock().time() + INTERVAL - 1e-9)
        {
            return;
        }
        let bytes = simulation.snapshot_bytes();
        let mut total = bytes
            + self
                .checkpoints
                .iter()
                .map(|checkpoint| checkpoint.bytes)
                .sum::<usize>();
        while let Some(oldest) = self
            .checkpoints
            .pop_front_if(|oldest| total > self.budget || oldest.snapshot.clock().time() < time - MAX_AGE)
        {
            total -= oldest.bytes;
        }
        if total <= self.budget {
            let snapshot = simulation.snapshot();
            self.checkpoints.push_back(Checkpoint { snapshot, bytes });
        }
        let earliest = self.earliest();
        while !self.is_performing
            && self.applied > 0
            && self.gestures.pop_front_if(|gesture| gesture.time < earliest).is_some()
        {
            self.applied -= 1;
        }
    }

    /// Called after each tick. Where the tick has been run before, it makes the edits that followed it then.
    pub fn follow(&mut self, simulation: &mut Simulation) {
        self.record(simulation);
        while let Some(gesture) = self
            .gestures
            .get(self.applied)
            .filter(|next| next.tick <= simulation.clock().tick)
        {
            simulation.edit(gesture.edits.clone());
            self.applied += 1;
        }
    }

    /// Applies new edits. After a rewind they discard the recorded future, whose settings are applied first.
    pub fn edit(&mut self, simulation: &mut Simulation, edits: Vec<Edit>) {
        let tick = simulation.clock().tick;
        let time = simulation.clock().time();
        let undone = self.gestures.drain(self.applied..).flat_map(|gesture| gesture.edits);
        let mut settings: Vec<Edit> = Vec::new();
        // Discarded events are not fired, except a release, without which the hand would never let go.
        for edit in undone.filter(|edit| !matches!(edit, Edit::Do(event) if *event != Event::Release)) {
            settings.pop_if(|last| last.path() == edit.path());
            settings.push(edit);
        }
        self.checkpoints
            .retain(|checkpoint| checkpoint.snapshot.clock().tick <= tick);
        for edits in settings.into_iter().map(|edit| vec![edit]).chain([edits]) {
            simulation.edit(edits.clone());
            self.gestures.push_back(Gesture { tick, time, edits });
        }
        self.applied = self.gestures.len();
        self.latest = time;
    }

    /// The last snapshot from before `time`, or else the first. Running on from it brings the same edits again.
    pub fn before(&mut self, time: f64) -> Option<Simulation> {
        let index = self
            .checkpoints
            .partition_point(|checkpoint| checkpoint.snapshot.clock().time() <= time + 1e-9);
        let mut simulation = self.checkpoints.get(index.saturating_sub(1))?.snapshot.restore();
        self.applied = self
            .gestures
            .partition_point(|gesture| gesture.tick < simulation.clock().tick);
        self.follow(&mut simulation);
        Some(simulation)
    }

    /// The run again from its earliest time.
    pub fn replay(&self) -> Option<Replay> {
        let simulation = self.checkpoints.front()?.snapshot.restore();
        let gestures = self
            .gestures
            .iter()
            .filter(|gesture| gesture.tick >= simulation.clock().tick);
        Some(Replay {
            gestures: gestures.cloned().collect(),
            simulation,
        })
    }

    pub fn edit_count(&self) -> usize {
        self.gestures
            .range(..self.applied)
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
        for (gesture, number) in self.gestures.range(..self.applied).zip(first..) {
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
