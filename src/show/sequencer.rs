//! Decides which entry of a playlist plays, and fades through black between entries.

use crate::scene::playlist::Playlist;

/// How long a scene stays after the last touch, in seconds.
const TOUCH_GRACE: f64 = 4.0;
/// The wait after every entry has failed to load, in seconds.
const RETRY_DELAY: f64 = 10.0;

pub struct Turns {
    pub index: usize,
    /// An entry that was requested out of order.
    pub wanted: Option<usize>,
    /// The picture's brightness, from 0 for black to 1.
    pub light: f64,
    state: State,
    /// How many entries in a row have failed to load.
    failures: usize,
}

enum State {
    /// Holds the seconds until the entry is loaded.
    Dark(f64),
    /// Holds the seconds that the entry has played.
    Playing(f64),
}

impl Turns {
    pub fn new(index: usize) -> Self {
        Self {
            index,
            wanted: None,
            light: 0.0,
            state: State::Dark(0.0),
            failures: 0,
        }
    }

    pub fn is_playing(&self) -> bool {
        matches!(self.state, State::Playing(_))
    }

    /// Lets `seconds` pass, and returns whether the entry at `index` is to be loaded now. `untouched` is how long the
    /// scene has been left alone, if it was ever touched.
    pub fn run(&mut self, playlist: &Playlist, seconds: f64, untouched: Option<f64>, is_open: bool) -> bool {
        let fade = playlist.fade_seconds.min(playlist.entries[self.index].seconds / 2.0);
        let next = match &mut self.state {
            State::Dark(wait) => {
                *wait -= seconds;
                self.index = self.wanted.take().unwrap_or(self.index);
                return is_open && *wait <= 0.0;
            }
            State::Playing(played) => {
                *played += seconds;
                let is_over = *played >= playlist.entries[self.index].seconds - fade;
                let is_idle = untouched.is_some_and(|untouched| untouched >= playlist.idle_seconds);
                let next = self
                    .wanted
                    .or(is_over.then_some((self.index + 1) % playlist.entries.len()));
                next.or((is_idle || !is_open).then_some(self.index))
            }
        };
        let next =
            next.filter(|_| untouched.is_none_or(|untouched| untouched >= TOUCH_GRACE.min(playlist.idle_seconds)));
        let change = seconds / fade.max(1e-9);
        self.light = (self.light + if next.is_some() { -change } else { change }).clamp(0.0, 1.0);
        let Some(next) = next.filter(|_| self.light == 0.0) else {
            return false;
        };
        self.index = next;
        self.wanted = None;
        self.state = State::Dark(0.0);
        is_open
    }

    pub fn begin(&mut self) {
        self.state = State::Playing(0.0);
        self.failures = 0;
    }

    /// Skips an entry that failed to load. The playlist has `count` entries.
    pub fn skip(&mut self, count: usize) {
        self.index = (self.index + 1) % count;
        self.failures = (self.failures + 1) % count;
        self.state = State::Dark(if self.failures == 0 { RETRY_DELAY } else { 0.0 });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scene::playlist::Entry;

    /// The whole seconds at which entries are loaded in a minute, with their indices.
    fn loads(
        touches: std::ops::Range<f64>,
        is_broken: impl Fn(usize) -> bool,
        is_open: impl Fn(f64) -> bool,
    ) -> Vec<(u32, usize)> {
        let entries = [20.0, 15.0, 10.0]
            .map(|seconds| Entry {
                seconds,
                ..Entry::default()
            })
            .into();
        let playlist = Playlist {
            entries,
            idle_seconds: 8.0,
            ..Playlist::default()
        };
        let mut turns = Turns::new(0);
        let mut loads = Vec::new();
        let mut touched: Option<f64> = None;
        for now in (0..3000).map(|frame| f64::from(frame) / 50.0) {
            touched = touches.contains(&now).then_some(now).or(touched);
            if turns.run(&playlist, 0.02, touched.map(|then| now - then), is_open(now)) {
                assert_eq!(turns.light, 0.0);
                loads.push((now.round() as u32, turns.index));
                touched = None;
                if is_broken(turns.index) {
                    turns.skip(3)
                } else {
                    turns.begin()
                }
            }
        }
        loads
    }

    #[test]
    fn scenes_take_turns_but_never_change_under_a_finger() {
        assert_eq!(
            loads(0.0..0.0, |_| false, |_| true),
            [(0, 0), (20, 1), (35, 2), (45, 0)]
        );
        assert_eq!(loads(19.5..40.0, |_| false, |_| true)[..2], [(0, 0), (45, 1)]);
        assert_eq!(loads(1.0..2.0, |_| false, |_| true)[..3], [(0, 0), (11, 0), (31, 1)]);
    }

    #[test]
    fn an_entry_shorter_than_its_fades_is_still_seen() {
        let playlist = Playlist {
            entries: vec![Entry {
                seconds: 1.0,
                ..Entry::default()
            }],
            ..Playlist::default()
        };
        let mut turns = Turns::new(0);
        turns.begin();
        assert!((0..24).all(|_| !turns.run(&playlist, 0.02, None, true)) && turns.light > 0.9);
    }

    #[test]
    fn broken_entries_are_skipped_and_closed_hours_are_dark() {
        assert_eq!(
            loads(0.0..0.0, |index| index == 1, |_| true)[..4],
            [(0, 0), (20, 1), (20, 2), (30, 0)]
        );
        assert_eq!(loads(0.0..0.0, |_| true, |_| true).len(), 18);
        assert_eq!(
            loads(0.0..0.0, |_| false, |now| !(5.0..50.0).contains(&now)),
            [(0, 0), (50, 0)]
        );
    }
}
