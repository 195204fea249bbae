//! Turns a scene's cues into edits as their ticks come.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BinaryHeap},
    ops::Bound,
};

use kinetarium_core::tick::Clock;

use crate::{Cue, Ease, Edit, Event, Path, Refusal, Scene, Value};

#[derive(Clone, Default)]
pub struct CuePlayer {
    /// Each cue's next tick and its place in the file, soonest first.
    due: BinaryHeap<Reverse<(u64, usize)>>,
    /// By their next tick, and then by how many were queued before them.
    action_cues: BTreeMap<(u64, u64), ActionCue>,
    queued: u64,
    /// The actions that began on `begun_at`. Each begins once a tick at most, so that two cannot start each other for ever.
    begun: Vec<String>,
    begun_at: u64,
    /// No two of these paths overlap, so the order in which they are set does not matter.
    easings: BTreeMap<Path, Easing>,
    pulses: BTreeMap<Path, Pulse>,
    /// This tick's cues that were performed by hand. The director applies them as edits.
    pub gestures: Vec<Cue>,
}

/// A cue still to come of an action that has begun.
#[derive(Clone)]
struct ActionCue {
    action: String,
    cue: Cue,
}

/// A value that is restored when a cue's `hold` ends.
#[derive(Clone)]
struct Pulse {
    original: Value,
    end_tick: u64,
}

#[derive(Clone)]
struct Easing {
    from: Value,
    to: Value,
    start: f64,
    seconds: f64,
    ease: Ease,
}

impl CuePlayer {
    /// Queues each cue's first occurrence at or after `from_tick`.
    pub fn schedule(&mut self, cues: &[Cue], clock: &Clock, from_tick: u64) {
        let due = |(index, cue)| Some(Reverse((next_occurrence(cue, clock, from_tick)?, index)));
        self.due = cues.iter().enumerate().filter_map(due).collect();
    }

    /// The next tick at which a cue has something to do.
    pub fn next_busy_tick(&self, clock: &Clock) -> u64 {
        let coming = self
            .action_cues
            .keys()
            .map(|&(next_tick, _)| next_tick)
            .chain(self.pulses.values().map(|pulse| pulse.end_tick));
        let next = coming
            .chain(self.due.peek().map(|due| due.0.0))
            .min()
            .unwrap_or(u64::MAX);
        if self.easings.is_empty() {
            next.max(clock.tick + 1)
        } else {
            clock.tick + 1
        }
    }

    /// Queues an action's cues from now, and returns whether it did.
    pub fn begin_action(&mut self, name: &str, live: &Scene, clock: &Clock) -> bool {
        if self.begun_at != clock.tick {
            self.begun_at = clock.tick;
            self.begun.clear();
        }
        let Some(action) = live
            .actions
            .get(name)
            .filter(|_| self.begun.iter().all(|begun| begun != name))
        else {
            return false;
        };
        self.begun.push(name.into());
        self.action_cues.retain(|_, queued| queued.action != name);
        let from_now = action.cues.iter().map(|cue| Cue {
            at: cue.at + clock.time(),
            ..cue.clone()
        });
        for cue in from_now {
            if let Some(next_tick) = next_occurrence(&cue, clock, clock.tick) {
                let action = name.into();
                self.action_cues
                    .insert((next_tick, self.queued), ActionCue { action, cue });
                self.queued += 1;
            }
        }
        true
    }

    /// Ends the easings and pulses that would undo a change to `path`.
    pub fn release(&mut self, path: &Path) {
        remove_overlapping(&mut self.easings, path);
        remove_overlapping(&mut self.pulses, path);
    }

    /// Makes this tick's changes to `live`, lists their paths in `changed`, and returns its events.
    /// A cue that no longer fits, because the scene was edited under it, is reported and skipped.
    pub fn play(
        &mut self,
        live: &mut Scene,
        clock: &Clock,
        changed: &mut Vec<Path>,
        notices: &mut Vec<String>,
    ) -> Vec<Event> {
        let mut events = Vec::new();
        self.easings.retain(|path, easing| {
            // The margin lets a change that ends on a tick end on that tick, whatever the rounding.
            let share = ((clock.time() - easing.start + 1e-9) / easing.seconds).min(1.0);
            changed.push(path.clone());
            live.set(path, easing.from.toward(&easing.to, easing.ease.at(share)))
                .is_ok()
                && share < 1.0
        });
        for (path, Pulse { original, .. }) in self.pulses.extract_if(.., |_, pulse| pulse.end_tick <= clock.tick) {
            // It fails only where an edit has taken the path away.
            if live.set(&path, original).is_ok() {
                changed.push(path);
            }
        }
        while let Some((name, cue)) = self.take_due(live, clock) {
            if cue.gesture.is_some() {
                self.gestures.push(cue);
                continue;
            }
            let outcome = cue.edit(live).and_then(|edit| {
                match edit {
                    Edit::Set(path, to) => changed.push(self.start(cue, path, to, live, clock)?),
                    Edit::Do(event) => events.push(event),
                    Edit::Remove(_) => {}
                }
                Ok(())
            });
            if let Err(refusal) = outcome {
                notices.push(format!("{name} is skipped: {refusal}"));
            }
        }
        events
    }

    /// The next cue of this tick, with its name for messages. One that repeats is queued again.
    fn take_due(&mut self, live: &Scene, clock: &Clock) -> Option<(String, Cue)> {
        if let Some(&Reverse((_, index))) = self.due.peek().filter(|due| due.0.0 <= clock.tick) {
            self.due.pop();
            self.due
                .extend(next_occurrence(&live.cues[index], clock, clock.tick + 1).map(|tick| Reverse((tick, index))));
            return Some((format!("cue {index}"), live.cues[index].clone()));
        }
        let first = self.action_cues.first_entry();
        let ((_, place), queued) = first.filter(|first| first.key().0 <= clock.tick)?.remove_entry();
        if let Some(next_tick) = next_occurrence(&queued.cue, clock, clock.tick + 1) {
            self.action_cues.insert((next_tick, place), queued.clone());
        }
        let ActionCue { action, cue } = queued;
        Some((format!("a cue of `{action}`"), cue))
    }

    fn start(&mut self, cue: Cue, path: Path, to: Value, live: &mut Scene, clock: &Clock) -> Result<Path, Refusal> {
        // A pulse on top of another restores what was there before both.
        let earlier = self.pulses.remove(&path).map(|pulse| pulse.original);
        self.release(&path);
        if let Some(hold) = cue.hold {
            let end_tick = clock.nearest_tick(clock.time() + cue.over + hold).max(clock.tick + 1);
            let original = match earlier {
                Some(value) => value,
                None => live.get(&path)?.0,
            };
            self.pulses.insert(path.clone(), Pulse { original, end_tick });
        }
        if cue.over > 0.0 {
            let from = live.get(&path)?.0;
            self.easings.insert(
                path.clone(),
                Easing {
                    from,
                    to,
                    start: clock.time(),
                    seconds: cue.over,
                    ease: cue.ease,
                },
            );
        } else {
            live.set(&path, to)?;
        }
        Ok(path)
    }
}

/// Removes the entries whose paths hold `path` or are held by it.
fn remove_overlapping<T>(map: &mut BTreeMap<Path, T>, path: &Path) {
    if map.is_empty() {
        return;
    }
    let mut above = path.clone();
    while above.0.pop().is_some() {
        map.remove(&above);
    }
    // Paths sort straight after any that holds them.
    while let Some((below, _)) = map.range((Bound::Included(path), Bound::Unbounded)).next()
        && below.overlaps(path)
    {
        map.remove(&below.clone());
    }
}

/// The first tick at or after `from_tick` on which `cue` falls.
fn next_occurrence(cue: &Cue, clock: &Clock, from_tick: u64) -> Option<u64> {
    let Some(every) = cue.every else {
        return Some(clock.nearest_tick(cue.at)).filter(|&tick| tick >= from_tick);
    };
    let past = ((clock.time() - clock.step() - cue.at) / every).max(0.0) as u64;
    (past..cue.times.map_or(u64::MAX, u64::from))
        .map(|repeat| clock.nearest_tick(cue.at + repeat as f64 * every))
        .find(|&tick| tick >= from_tick)
}
