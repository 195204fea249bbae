//! A simulation as it is watched: between ticks, with its trails, and on the worker when it is heavy.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use bevy::{
    color::LinearRgba,
    math::{DVec3, Vec3},
};
use kinetarium_core::{
    outputs::{Appearance, Picking},
    rigid::PickShape,
    tick::{Clock, ObjectId},
    track::{ShownTime, Track},
    trails::recall,
};

use super::{
    PointName, Readings, Simulation,
    frame::{Frame, ObjectUpdate},
    history::History,
    moments::{self, Moments},
    motion::MotionLog,
    notes::{self, Impact, Note},
    worker::{Ticked, Worker},
};
use crate::{Edit, Scene};

/// Times closer than this many seconds are the same moment.
const TIME_EPSILON: f64 = 1e-7;

/// A long run goes on for this long before anyone is asked whether to stop.
pub const PATIENCE: Duration = Duration::from_millis(200);

/// The most that a jump in the history spends on its trails.
const SCRUB_BUDGET: Duration = Duration::from_millis(40);

pub struct Playback {
    /// `None` only while the worker has it. Queries are then answered from `stand_in`.
    simulation: Option<Simulation>,
    stand_in: StandIn,
    worker: Option<Worker>,
    /// The scene at time 0, which starts again if the worker fails with no history to go back to.
    start: Scene,
    /// By rising id.
    watched: Vec<Watched>,
    frame: Frame,
    notices: Vec<String>,
    /// The time that is shown. It lies within the latest tick.
    time: f64,
    /// The radius of the scene, which scales the debug view.
    pub scene_size: f32,
    /// How long the latest tick took.
    pub tick_time: Duration,
    pub history: Option<History>,
    pub ear: Option<Ear>,
    /// Collects the impacts of rigid bodies, if anyone wants them.
    pub impacts: Option<Vec<Impact>>,
    pub moments: Moments,
    pub motion: MotionLog,
}

/// What is known of the simulation while the worker has it.
#[derive(Default)]
struct StandIn {
    /// With the edits that are waiting, and without its cues.
    scene: Scene,
    clock: Clock,
    pending_edits: Vec<Vec<Edit>>,
}

/// The listener. It collects the notes that are struck, until the audio takes them.
#[derive(Default)]
pub struct Ear {
    /// A place in the middle of the picture, and the way from there to its right edge.
    pub middle: DVec3,
    pub right: DVec3,
    pub notes: Vec<Note>,
}

/// One object at the time that is shown.
pub struct Watched {
    pub name: String,
    pub id: ObjectId,
    pub appearance: Appearance,
    pub picking: Picking,
    pub track: Arc<Track>,
}

impl Playback {
    pub fn new(scene: Scene) -> Self {
        let mut playback = Self {
            simulation: Some(Simulation::new(scene.clone())),
            stand_in: StandIn::default(),
            worker: None,
            start: scene,
            watched: Vec::new(),
            frame: Frame::default(),
            notices: Vec::new(),
            time: 0.0,
            scene_size: 1.0,
            tick_time: Duration::ZERO,
            history: None,
            ear: None,
            impacts: None,
            moments: Moments::default(),
            motion: MotionLog::default(),
        };
        playback.sample();
        playback.show(0.0);
        playback
    }

    /// Waits for a tick that is under way on the worker.
    pub fn simulation(&mut self) -> &mut Simulation {
        self.collect(Duration::MAX);
        self.simulation.as_mut().expect("the worker has answered")
    }

    /// The scene with the cues' changes laid over it. Its list of cues may be left out.
    pub fn scene(&self) -> &Scene {
        self.simulation.as_ref().map_or(&self.stand_in.scene, Simulation::scene)
    }

    pub fn clock(&self) -> &Clock {
        self.simulation.as_ref().map_or(&self.stand_in.clock, Simulation::clock)
    }

    pub fn time(&self) -> f64 {
        self.time
    }

    pub fn watched(&self) -> &[Watched] {
        &self.watched
    }

    /// The readings of the latest frame that was published.
    pub fn readings(&self) -> &Readings {
        &self.frame.readings
    }

    /// Keeps the motion of `plotted` in `motion`, and the figures of `inspected`.
    pub fn follow_points(&mut self, plotted: &[PointName], inspected: Option<&PointName>) {
        self.motion.follow(plotted, self.history.as_ref());
        self.motion.inspect(inspected);
        if let Some(simulation) = &self.simulation {
            self.motion.read_figures(simulation);
        }
    }

    /// The lines of the debug view in the latest frame.
    pub fn debug_lines(&self) -> &[([Vec3; 2], LinearRgba)] {
        &self.frame.debug_lines
    }

    pub(super) fn pick_shapes(&self) -> &[PickShape] {
        &self.frame.pick_shapes
    }

    /// Publishes a frame, and hands over what a mirror does not have yet.
    pub(super) fn take_updates(&mut self) -> Vec<ObjectUpdate> {
        // An edit must show even while nothing advances.
        if !self.stand_in.pending_edits.is_empty() {
            self.collect(Duration::ZERO);
        }
        self.publish();
        std::mem::take(&mut self.frame.updates)
    }

    fn publish(&mut self) {
        if let Some(frame) = self
            .simulation
            .as_mut()
            .and_then(|simulation| simulation.publish(self.scene_size))
        {
            frame.supersede(&mut self.frame);
        }
    }

    /// What the user should be told, since the last call.
    pub fn take_notices(&mut self) -> Vec<String> {
        self.notices
            .extend(self.simulation.iter_mut().flat_map(Simulation::take_notices));
        std::mem::take(&mut self.notices)
    }

    pub fn edit(&mut self, edits: Vec<Edit>) {
        if edits.is_empty() {
            return;
        }
        let Some(simulation) = &mut self.simulation else {
            for edit in &edits {
                // One that does not fit is reported when the simulation gets it.
                self.stand_in.scene.apply(edit.clone()).ok();
            }
            self.stand_in.pending_edits.push(edits);
            return;
        };
        self.motion.forget_after(simulation.clock().time());
        match &mut self.history {
            Some(history) => history.edit(simulation, edits),
            None => simulation.edit(edits),
        }
        self.sample();
        self.show(self.time);
    }

    /// Moves on to `time`. Past the `deadline` it stops short, so a slow machine runs slowly and keeps no backlog.
    pub fn advance_to(&mut self, time: f64, deadline: Option<Instant>) {
        while self.simulation().clock().time() < time - TIME_EPSILON {
            self.leap_toward(time);
            let began = Instant::now();
            self.simulation().tick();
            self.tick_time = began.elapsed();
            self.finish_tick();
            if deadline.is_some_and(|deadline| Instant::now() > deadline) {
                break;
            }
        }
        self.show(time);
    }

    /// Moves on to `time`, however long it takes. Returns whether it got there before it was asked to stop.
    pub fn run_to(&mut self, time: f64, wants_to_stop: &dyn Fn() -> bool) -> bool {
        while !wants_to_stop() {
            self.advance_to(time, Some(Instant::now() + PATIENCE));
            if self.time >= time - 2.0 * TIME_EPSILON {
                return true;
            }
        }
        false
    }

    /// Fetches all the particles of liquids that run on the GPU, until the next tick.
    pub fn read_back(&mut self) {
        if self.simulation().adapter().is_some() {
            self.simulation().read_back();
            self.sample();
            self.show(self.time);
        }
    }

    /// Moves toward `time` by a tick at most, which runs on the worker. It waits for that no longer than `patience`.
    pub fn advance_aside(&mut self, time: f64, patience: Duration) {
        self.collect(patience);
        self.show(time);
        if self.simulation.is_none() || self.clock().time() >= time + self.clock().step() / 2.0 {
            return;
        }
        if self.worker.is_none() {
            match Worker::spawn() {
                Ok(worker) => self.worker = Some(worker),
                Err(error) => self.notices = vec![format!("the simulation has no thread of its own: {error}")],
            }
        }
        self.publish();
        let Some(worker) = &self.worker else {
            return self.advance_to(time, Some(Instant::now()));
        };
        if let Some(mut simulation) = self.simulation.take() {
            self.notices.extend(simulation.take_notices());
            self.stand_in.scene = simulation.scene().without_cues();
            self.stand_in.clock = *simulation.clock();
            worker.start_tick(simulation, self.scene_size);
        }
    }

    /// Takes the simulation back from the worker, if that has it and is done in time.
    fn collect(&mut self, patience: Duration) {
        let Some(worker) = self.worker.as_mut().filter(|_| self.simulation.is_none()) else {
            return;
        };
        match worker.wait(patience) {
            None => return,
            Some(Ok(Ticked {
                simulation,
                frame,
                tick_time,
            })) => {
                self.simulation = Some(simulation);
                self.tick_time = tick_time;
                if let Some(frame) = frame {
                    frame.supersede(&mut self.frame);
                }
                self.finish_tick();
            }
            Some(Err(cause)) => self.recover(&cause),
        }
        self.show(self.time);
        for edits in std::mem::take(&mut self.stand_in.pending_edits) {
            self.edit(edits);
        }
    }

    /// Goes on from the latest snapshot, or else from the start, after a tick has failed on the worker.
    fn recover(&mut self, cause: &str) {
        self.worker = None;
        let earlier = self.history.as_mut().and_then(|history| history.before(self.time));
        let simulation = earlier.unwrap_or_else(|| Simulation::new(self.start.clone()));
        self.time = simulation.clock().time();
        self.notices.push(format!(
            "the simulation failed, and has gone back to {:.1} s: {cause}",
            self.time
        ));
        self.replace(simulation);
    }

    fn replace(&mut self, simulation: Simulation) {
        self.simulation = Some(simulation);
        self.watched.clear();
        self.moments = Moments::default();
        self.sample();
    }

    fn finish_tick(&mut self) {
        let Some(simulation) = &mut self.simulation else { return };
        if let Some(Ear { middle, right, notes }) = &mut self.ear {
            let across =
                |place: DVec3| ((place - *middle).dot(*right) / right.length_squared().max(1e-12)).clamp(-1.0, 1.0);
            notes::strike(simulation, across, notes);
        }
        if let Some(impacts) = &mut self.impacts {
            impacts.extend(notes::impacts(simulation));
        }
        self.motion.sample(simulation);
        if let Some(history) = &mut self.history {
            history.follow(simulation);
        }
        for object in &mut self.watched {
            Arc::make_mut(&mut object.track).begin_tick();
        }
        self.sample();
    }

    /// Goes back or on to `time`, as far as the history reaches.
    pub fn scrub_to(&mut self, time: f64) {
        let step = self.simulation().clock().step();
        // From early enough to draw the trails again, where that is quick.
        let affordable_ticks = SCRUB_BUDGET.div_duration_f64(self.tick_time.max(Duration::from_micros(20)));
        let lead = self.recall().min(step * affordable_ticks);
        let Some(history) = &mut self.history else { return };
        let time = time.max(history.earliest()).min(history.latest);
        if !(self.time..self.time + lead.max(1.0)).contains(&time)
            && let Some(earlier) = history.before(time - lead)
        {
            self.replace(earlier);
        }
        self.advance_unheard(time, None);
    }

    /// Like [`Self::advance_to`], but the notes and impacts on the way are not heard.
    pub fn advance_unheard(&mut self, time: f64, deadline: Option<Instant>) {
        let listeners = (self.ear.take(), self.impacts.take());
        self.advance_to(time, deadline);
        (self.ear, self.impacts) = listeners;
    }

    /// How many seconds of the past the trails and the strobe images show.
    pub fn recall(&self) -> f64 {
        let trails = self.scene().objects.iter().filter_map(|(_, object)| object.trail());
        trails.map(recall).fold(moments::recall(self.scene()), f64::max)
    }

    /// Skips the ticks that formulas can, and that no trail will show at `time`.
    fn leap_toward(&mut self, time: f64) {
        // A leap would pass over notes, and over edits that are to be made again.
        if self.history.is_some() || self.ear.is_some() && !self.scene().notes.is_empty() {
            return;
        }
        let clock = *self.clock();
        let needed = (self.recall() / clock.step()) as u64 + 4;
        let landing = self
            .simulation()
            .farthest_leap()
            .min(clock.nearest_tick(time))
            .saturating_sub(needed);
        if landing > clock.tick {
            self.simulation().run_to(landing);
            self.watched.clear();
            self.moments = Moments::default();
            self.sample();
        }
    }

    /// Takes in the objects as they are after a tick or an edit.
    fn sample(&mut self) {
        let Some(simulation) = &self.simulation else { return };
        self.moments.sample(simulation);
        let mut place = 0;
        for (name, object) in simulation.objects() {
            let Ok((&id, appearance, &picking)) = object.get_components::<(&ObjectId, &Appearance, &Picking)>() else {
                continue;
            };
            // New objects come last, so a different id at this index belongs to an object that was removed.
            while self.watched.get(place).is_some_and(|watched| watched.id != id) {
                self.watched.remove(place);
            }
            if place == self.watched.len() {
                self.watched.push(Watched {
                    name: name.into(),
                    id,
                    appearance: appearance.clone(),
                    picking,
                    track: Arc::default(),
                });
            }
            let watched = &mut self.watched[place];
            if watched.appearance != *appearance {
                watched.appearance = appearance.clone();
            }
            watched.picking = picking;
            Arc::make_mut(&mut watched.track).sample(object, simulation.clock(), simulation.world().resource());
            place += 1;
        }
        self.watched.truncate(place);
    }

    /// Shows the moment of the latest tick that is nearest to `time`.
    fn show(&mut self, time: f64) {
        let clock = *self.clock();
        self.time = time.min(clock.time());
        let lag_share = ShownTime::new(self.time, &clock).lag_share;
        for object in &mut self.watched {
            Arc::make_mut(&mut object.track).interpolate(lag_share);
        }
    }
}
