//! Turns a scene's cues into edits as their ticks come.

use std::{cmp::Reverse, collections::BinaryHeap};

use super::clock::Clock;
use crate::scene::{Cue, Ease, Edit, Event, Path, Refusal, Scene, value::Value};

#[derive(Clone, Default)]
pub struct CuePlayer {
    /// Each cue's next tick and its place in the file, soonest first.
    due: BinaryHeap<Reverse<(u64, usize)>>,
    easings: Vec<Easing>,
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
        if self.easings.is_empty() { self.due.peek().map_or(u64::MAX, |due| due.0.0) } else { clock.tick + 1 }
    }

    /// Ends the easings that would undo a change to `path`.
    pub fn release(&mut self, path: &Path) {
        self.easings.retain(|easing| !easing.path.overlaps(path));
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
            live.set(&easing.path, easing.from.toward(&easing.to, easing.ease.at(share))).is_ok() && share < 1.0
        });
        while let Some(&Reverse((tick, index))) = self.due.peek()
            && tick <= clock.tick
        {
            self.due.pop();
            let cue = live.cues[index].clone();
            self.due.extend(next_turn(&cue, clock, clock.tick + 1).map(|tick| Reverse((tick, index))));
            let outcome = cue.edit(live).and_then(|edit| {
                match edit {
                    Edit::Set(path, to) => changed.push(self.start(cue, path, to, live, clock)?),
                    Edit::Do(event) => events.push(event),
                    Edit::Remove(_) => {}
                }
                Ok(())
            });
            notices.extend(outcome.err().map(|refusal| format!("cue {index} is skipped: {refusal}")));
        }
        events
    }

    fn start(&mut self, cue: Cue, path: Path, to: Value, live: &mut Scene, clock: &Clock) -> Result<Path, Refusal> {
        self.release(&path);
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
