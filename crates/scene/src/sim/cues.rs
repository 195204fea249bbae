//! Turns a scene's cues into edits as their ticks come.

use std::{cmp::Reverse, collections::BinaryHeap};

use kinetarium_core::tick::Clock;

use crate::{Cue, Ease, Edit, Event, Path, Refusal, Scene, Value};

#[derive(Clone, Default)]
pub struct CuePlayer {
    /// Each cue's next tick and its place in the file, soonest first.
    due: BinaryHeap<Reverse<(u64, usize)>>,
    /// The cues still to come of actions that were set off, each with its action's name and its next tick.
    acting: Vec<(String, u64, Cue)>,
    /// The tick on which actions were last set off, and which. Once a tick is enough, and stops a circle of them.
    begun: (u64, Vec<String>),
    easings: Vec<Easing>,
    /// Each pulse's path, the value that comes back, and when.
    pulses: Vec<(Path, Value, u64)>,
    /// This tick's cues that were performed by hand. The simulation makes them as it does a hand's edits.
    pub gestures: Vec<Cue>,
}

#[derive(Clone)]
struct Easing {
    path: Path,
    from: Value,
    to: Value,
    start: f64,
    seconds: f64,
    ease: Ease,
}

impl CuePlayer {
    /// Queues each cue's first turn at or after `from_tick`.
    pub fn schedule(&mut self, cues: &[Cue], clock: &Clock, from_tick: u64) {
        let due = |(index, cue)| Some(Reverse((next_turn(cue, clock, from_tick)?, index)));
        self.due = cues.iter().enumerate().filter_map(due).collect();
    }

    /// The next tick at which a cue has something to do.
    pub fn next_busy_tick(&self, clock: &Clock) -> u64 {
        let coming = self
            .acting
            .iter()
            .map(|acting| acting.1)
            .chain(self.pulses.iter().map(|pulse| pulse.2));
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
        if self.begun.0 != clock.tick {
            self.begun = (clock.tick, Vec::new());
        }
        let Some(action) = live
            .actions
            .get(name)
            .filter(|_| self.begun.1.iter().all(|begun| begun != name))
        else {
            return false;
        };
        self.begun.1.push(name.into());
        self.acting.retain(|acting| acting.0 != name);
        let from_now = action.cues.iter().map(|cue| Cue {
            at: cue.at + clock.time(),
            ..cue.clone()
        });
        self.acting
            .extend(from_now.filter_map(|cue| Some((name.to_owned(), next_turn(&cue, clock, clock.tick)?, cue))));
        true
    }

    /// Ends the easings and pulses that would undo a change to `path`.
    pub fn release(&mut self, path: &Path) {
        self.easings.retain(|easing| !easing.path.overlaps(path));
        self.pulses.retain(|pulse| !pulse.0.overlaps(path));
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
        self.easings.retain(|easing| {
            // The margin lets a change that ends on a tick end on that tick, whatever the rounding.
            let share = ((clock.time() - easing.start + 1e-9) / easing.seconds).min(1.0);
            changed.push(easing.path.clone());
            live.set(&easing.path, easing.from.toward(&easing.to, easing.ease.at(share)))
                .is_ok()
                && share < 1.0
        });
        for (path, value, _) in self.pulses.extract_if(.., |pulse| pulse.2 <= clock.tick) {
            // It fails only where an edit has taken the path away.
            changed.extend(live.set(&path, value).is_ok().then_some(path));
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
            notices.extend(outcome.err().map(|refusal| format!("{name} is skipped: {refusal}")));
        }
        events
    }

    /// The next cue of this tick, with what to call it. One that repeats is queued again.
    fn take_due(&mut self, live: &Scene, clock: &Clock) -> Option<(String, Cue)> {
        if let Some(&Reverse((_, index))) = self.due.peek().filter(|due| due.0.0 <= clock.tick) {
            self.due.pop();
            self.due
                .extend(next_turn(&live.cues[index], clock, clock.tick + 1).map(|tick| Reverse((tick, index))));
            return Some((format!("cue {index}"), live.cues[index].clone()));
        }
        let place = self.acting.iter().position(|acting| acting.1 <= clock.tick)?;
        let (action, _, cue) = self.acting.remove(place);
        if let Some(tick) = next_turn(&cue, clock, clock.tick + 1) {
            self.acting.insert(place, (action.clone(), tick, cue.clone()));
        }
        Some((format!("a cue of `{action}`"), cue))
    }

    fn start(&mut self, cue: Cue, path: Path, to: Value, live: &mut Scene, clock: &Clock) -> Result<Path, Refusal> {
        // A pulse on top of another restores what was there before both.
        let earlier = self
            .pulses
            .iter()
            .find(|pulse| pulse.0 == path)
            .map(|pulse| pulse.1.clone());
        self.release(&path);
        if let Some(hold) = cue.hold {
            let end = clock.nearest_tick(clock.time() + cue.over + hold).max(clock.tick + 1);
            self.pulses.push((
                path.clone(),
                earlier.map_or_else(|| live.get(&path).map(|found| found.0), Ok)?,
                end,
            ));
        }
        if cue.over > 0.0 {
            let from = live.get(&path)?.0;
            self.easings.push(Easing {
                path: path.clone(),
                from,
                to,
                start: clock.time(),
                seconds: cue.over,
                ease: cue.ease,
            });
        } else {
            live.set(&path, to)?;
        }
        Ok(path)
    }
}

/// The first tick at or after `from_tick` on which `cue` falls.
fn next_turn(cue: &Cue, clock: &Clock, from_tick: u64) -> Option<u64> {
    let Some(every) = cue.every else {
        return Some(clock.nearest_tick(cue.at)).filter(|&tick| tick >= from_tick);
    };
    let past = ((clock.time() - clock.step() - cue.at) / every).max(0.0) as u64;
    (past..cue.times.map_or(u64::MAX, u64::from))
        .map(|turn| clock.nearest_tick(cue.at + turn as f64 * every))
        .find(|&tick| tick >= from_tick)
}
