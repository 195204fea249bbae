//! A simulation as it is watched: between ticks, and with its trails.

use std::{
    any::Any,
    sync::{Mutex, mpsc},
    time::{Duration, Instant},
};

use bevy::math::DVec3;

use super::{
    Point, Simulation,
    history::History,
    notes::{self, Note},
    trails::{Sample, Trails, recall},
    world::Owner,
};
use crate::scene::{Edit, Object, Scene};

/// Times closer than this many seconds are the same moment.
const SAME_MOMENT: f64 = 1e-7;
/// A long run goes on for this long before anyone is asked whether to stop.
pub const PATIENCE: Duration = Duration::from_millis(200);
/// The most that a jump in the history spends on its trails.
const SCRUB_BUDGET: Duration = Duration::from_millis(40);

pub struct Playback {
    simulation: Simulation,
    /// One for each member of the simulation.
    tracks: Vec<Track>,
    /// The time that is shown. It lies within the latest tick.
    time: f64,
    errand: Option<Errand>,
    /// How long the latest tick took.
    pub tick_time: Duration,
    pub history: Option<History>,
    pub ear: Option<Ear>,
}

/// Whoever wants the notes that are struck, and takes them from here.
#[derive(Default)]
pub struct Ear {
    /// A place in the middle of the picture, and the way from there to its right edge.
    pub middle: DVec3,
    pub right: DVec3,
    pub notes: Vec<Note>,
}

/// A tick that runs on another thread, while a copy of the simulation is shown.
struct Errand {
    result: Mutex<mpsc::Receiver<(Simulation, Duration)>>,
    /// Made to the copy meanwhile.
    edits: Vec<Vec<Edit>>,
}

#[derive(Default)]
struct Track {
    build: u64,
    /// The points a tick ago.
    before: Vec<Point>,
    shown: Vec<Point>,
    trails: Trails,
}

/// One object at the time that is shown.
pub struct Shown<'a> {
    pub name: &'a str,
    pub object: &'a Object,
    pub actor: &'a dyn Any,
    pub points: &'a [Point],
    pub trails: &'a Trails,
    /// How many seconds the points are behind the actor's own state.
    pub lag: f64,
    /// The same as a share of a tick.
    pub lag_share: f64,
}

impl Playback {
    pub fn new(scene: Scene) -> Self {
        let mut playback = Self {
            simulation: Simulation::new(scene),
            tracks: Vec::new(),
            time: 0.0,
            errand: None,
            tick_time: Duration::ZERO,
            history: None,
            ear: None,
        };
        playback.sample();
        playback.show(0.0);
        playback
    }

    pub fn simulation(&self) -> &Simulation {
        &self.simulation
    }

    pub fn time(&self) -> f64 {
        self.time
    }

    pub fn objects(&self) -> impl Iterator<Item = Shown<'_>> {
        self.simulation
            .members()
            .iter()
            .zip(&self.tracks)
            .map(|(member, track)| Shown {
                name: &member.name,
                object: &member.object,
                lag: self.lag(),
                lag_share: (self.lag() / self.simulation.clock().step()).min(1.0),
                actor: member.actor.as_ref(),
                points: &track.shown,
                trails: &track.trails,
            })
    }

    fn lag(&self) -> f64 {
        (self.simulation.clock().time() - self.time).max(0.0)
    }

    pub fn take_notices(&mut self) -> Vec<String> {
        if self.errand.is_some() {
            Vec::new()
        } else {
            self.simulation.take_notices()
        }
    }

    pub fn edit(&mut self, edits: Vec<Edit>) {
        if edits.is_empty() {
            return;
        }
        match (&mut self.errand, &mut self.history) {
            (None, Some(history)) => history.edit(&mut self.simulation, edits),
            (errand, _) => {
                errand.iter_mut().for_each(|errand| errand.edits.push(edits.clone()));
                self.simulation.edit(edits);
            }
        }
        self.sample();
        self.show(self.time);
    }

    /// Moves on to `time`. Past the `deadline` it stops short, so a slow machine runs slowly and keeps no backlog.
    pub fn advance_to(&mut self, time: f64, deadline: Option<Instant>) {
        self.end_errand(Duration::MAX);
        while self.simulation.clock().time() < time - SAME_MOMENT {
            self.leap_toward(time);
            self.remember();
            let began = Instant::now();
            self.simulation.tick();
            self.tick_time = began.elapsed();
            self.take_in_tick();
            if deadline.is_some_and(|deadline| Instant::now() > deadline) {
                break;
            }
        }
        self.show(time.min(self.simulation.clock().time()));
    }

    /// The same, however long it takes. Returns whether it got there before it was asked to stop.
    pub fn run_to(&mut self, time: f64, wants_to_stop: &dyn Fn() -> bool) -> bool {
        while !wants_to_stop() {
            self.advance_to(time, Some(Instant::now() + PATIENCE));
            if self.time >= time - 2.0 * SAME_MOMENT {
                return true;
            }
        }
        false
    }

    /// Moves toward `time` by a tick at most, which runs on another thread. It waits for that no longer than `patience`.
    pub fn advance_aside(&mut self, time: f64, patience: Duration) {
        self.end_errand(patience);
        self.show(time.min(self.simulation.clock().time()));
        if self.errand.is_none() && self.simulation.clock().time() < time + self.simulation.clock().step() / 2.0 {
            // The original goes, since it has the working memory.
            let (copy, (sender, result)) = (self.simulation.clone(), mpsc::channel());
            let mut simulation = std::mem::replace(&mut self.simulation, copy);
            std::thread::spawn(move || {
                let began = Instant::now();
                simulation.tick();
                drop(sender.send((simulation, began.elapsed())));
            });
            self.errand = Some(Errand {
                result: Mutex::new(result),
                edits: Vec::new(),
            });
        }
    }

    fn end_errand(&mut self, patience: Duration) {
        let Some(mut errand) = self.errand.take() else { return };
        match errand.result.get_mut().map(|result| result.recv_timeout(patience)) {
            Ok(Ok((simulation, tick_time))) => {
                self.remember();
                (self.simulation, self.tick_time) = (simulation, tick_time);
                self.take_in_tick();
                errand.edits.into_iter().for_each(|edits| self.edit(edits));
            }
            Ok(Err(mpsc::RecvTimeoutError::Timeout)) => self.errand = Some(errand),
            // The thread has panicked, and the copy goes on.
            _ => {}
        }
    }

    fn take_in_tick(&mut self) {
        if let Some(Ear { middle, right, notes }) = &mut self.ear {
            let across =
                |place: DVec3| ((place - *middle).dot(*right) / right.length_squared().max(1e-12)).clamp(-1.0, 1.0);
            notes::strike(&self.simulation, across, notes);
        }
        self.history
            .iter_mut()
            .for_each(|history| history.follow(&mut self.simulation));
        self.sample();
    }

    /// Goes back or on to `time`, as far as the history reaches.
    pub fn scrub_to(&mut self, time: f64) {
        self.end_errand(Duration::MAX);
        let (step, recall, ear) = (self.simulation.clock().step(), self.recall(), self.ear.take());
        if let Some(history) = &mut self.history {
            let time = time.max(history.earliest()).min(history.latest);
            // From early enough to draw the trails again, where that is quick.
            let lead = recall.min(step * SCRUB_BUDGET.div_duration_f64(self.tick_time.max(Duration::from_micros(20))));
            if !(self.time..self.time + lead.max(1.0)).contains(&time)
                && let Some(earlier) = history.before(time - lead)
            {
                self.simulation = earlier;
                self.tracks.clear();
                self.sample();
            }
            self.advance_to(time, None);
        }
        self.ear = ear;
    }

    fn remember(&mut self) {
        for (track, member) in self.tracks.iter_mut().zip(self.simulation.members()) {
            member.actor.points().clone_into(&mut track.before);
        }
    }

    /// How many seconds of the past the trails show.
    pub fn recall(&self) -> f64 {
        let trails = self
            .simulation
            .scene()
            .objects
            .iter()
            .filter_map(|(_, object)| object.trail());
        trails.map(recall).fold(0.0, f64::max)
    }

    /// Skips the ticks that formulas can, and that no trail will show at `time`.
    fn leap_toward(&mut self, time: f64) {
        let clock = self.simulation.clock();
        let needed = (self.recall() / clock.step()) as u64 + 4;
        let landing = self
            .simulation
            .farthest_leap()
            .min(clock.nearest_tick(time))
            .saturating_sub(needed);
        // A leap would pass over notes, and over edits that are to be made again.
        let is_attended = self.history.is_some() || self.ear.is_some() && !self.simulation.scene().notes.is_empty();
        if landing > clock.tick && !is_attended {
            self.simulation.run_to(landing);
            self.tracks.clear();
            self.sample();
        }
    }

    fn sample(&mut self) {
        let members = self.simulation.members();
        self.tracks
            .retain(|track| members.iter().any(|member| member.build == track.build));
        for (place, member) in members.iter().enumerate() {
            if self.tracks.get(place).is_none_or(|track| track.build != member.build) {
                self.tracks.insert(
                    place,
                    Track {
                        build: member.build,
                        ..Track::default()
                    },
                );
            }
            let trails = &mut self.tracks[place].trails;
            match member.object.trail() {
                Some(trail) => {
                    let owner = Owner::named(&member.name);
                    for &((_, index), position, time) in self
                        .simulation
                        .rigid()
                        .bounces
                        .iter()
                        .filter(|bounce| bounce.0.0 == owner)
                    {
                        trails.corner(index, Sample { position, time });
                    }
                    trails.sample(member.actor.points(), trail, self.simulation.clock());
                }
                None => trails.0.clear(),
            }
        }
    }

    fn show(&mut self, time: f64) {
        let clock = self.simulation.clock();
        let lag = ((clock.time() - time) / clock.step()).clamp(0.0, 1.0);
        self.time = time;
        for (track, member) in self.tracks.iter_mut().zip(self.simulation.members()) {
            member.actor.points().clone_into(&mut track.shown);
            // A tear's new points have no past, and would stand apart from the rest of the sheet.
            if matches!(member.object, Object::Cloth(_)) && track.before.len() != track.shown.len() {
                continue;
            }
            let mut earlier = track.before.iter().peekable();
            for point in &mut track.shown {
                while earlier.next_if(|before| before.index < point.index).is_some() {}
                if let Some(before) = earlier.next_if(|before| before.index == point.index) {
                    point.position = point.position.lerp(before.position, lag);
                    if point.rotation != before.rotation {
                        point.rotation = point.rotation.lerp(before.rotation, lag as f32);
                    }
                }
            }
        }
    }
}
