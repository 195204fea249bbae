mod events;
mod members;

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use bevy::{color::LinearRgba, math::Vec3};
use kinetarium_solvers::xpbd::Deformable;

use super::{
    Point,
    actor::{Actor, Metrics},
    clock::Clock,
    cues::CuePlayer,
    energy::Energy,
    hash::StateHash,
    modulation::modulate,
    rigid::Rigid,
    world::{Owner, TickEvent, World},
};
use crate::scene::{DebugView, Edit, Object, Path, Scene};

/// Notices that nobody takes are dropped past this many.
const MAX_NOTICES: usize = 16;

/// A running scene. The window, `sim` and `record` all drive this one type.
#[derive(Clone)]
pub struct Simulation {
    /// The author's scene with the cues' changes laid over it.
    live: Scene,
    world: World,
    /// One for each object, in the order in which they came.
    members: Vec<Member>,
    cues: CuePlayer,
    builds: u64,
    notices: Vec<String>,
    /// Wall time by solver. It is no part of the state.
    spent: BTreeMap<&'static str, Duration>,
}

#[derive(Clone)]
pub struct Member {
    pub name: String,
    /// Changes when the object is built again.
    pub build: u64,
    pub object: Object,
    pub actor: Box<dyn Actor>,
    /// The energy that it was built with, and that edits have added.
    given_energy: f64,
}

impl Member {
    pub fn point(&self, index: u64) -> Option<&Point> {
        let points = self.actor.points();
        points
            .binary_search_by_key(&index, |point| point.index)
            .ok()
            .map(|place| &points[place])
    }

    fn energy(&self, world: &World) -> Option<Energy> {
        self.actor.energy(world).map(|energy| Energy {
            initial: energy.initial + self.given_energy,
            ..energy
        })
    }

    fn surplus(&self, world: &World) -> f64 {
        self.actor
            .energy(world)
            .map_or(0.0, |energy| energy.total() - energy.initial)
    }
}

impl Simulation {
    pub fn new(scene: Scene) -> Self {
        let world = World::new(&scene);
        let mut cues = CuePlayer::default();
        cues.schedule(&scene.cues, &world.clock, 0);
        let (members, notices, spent) = Default::default();
        let mut simulation = Self {
            live: scene,
            world,
            members,
            cues,
            builds: 0,
            notices,
            spent,
        };
        simulation.end_tick(vec![Path::default()]);
        simulation
    }

    pub fn scene(&self) -> &Scene {
        &self.live
    }

    pub fn clock(&self) -> &Clock {
        &self.world.clock
    }

    pub fn rigid(&self) -> &Rigid {
        &self.world.rigid
    }

    /// The lines of the debug view. `size` is that of the scene.
    pub fn debug_lines(&self, view: &DebugView, size: f32, mut draw: impl FnMut([Vec3; 2], LinearRgba)) {
        self.world.rigid.debug_lines(view, size, &mut draw);
        for guard in self.world.guards.values().flatten().filter(|_| view.colliders) {
            guard.outline(|ends| draw(ends, LinearRgba::rgb(1.0, 0.4, 0.05)));
        }
    }

    /// The solver's state of a cloth or a soft body.
    pub fn deformable(&self, name: &str) -> Option<&Deformable> {
        self.world
            .deformables
            .all
            .get(&Owner::named(name))
            .map(|placed| &placed.body)
    }

    #[cfg(test)]
    pub fn deformable_mut(&mut self, name: &str) -> &mut Deformable {
        &mut self.world.deformables.all.get_mut(&Owner::named(name)).unwrap().body
    }

    pub fn events(&self) -> &[TickEvent] {
        &self.world.events
    }

    pub fn members(&self) -> &[Member] {
        &self.members
    }

    pub fn member(&self, name: &str) -> Option<&Member> {
        self.members.iter().find(|member| member.name == name)
    }

    pub fn metrics(&self, member: &Member) -> Metrics {
        let energy = member
            .energy(&self.world)
            .into_iter()
            .flat_map(|energy| energy.metrics());
        member.actor.metrics(&self.world).into_iter().chain(energy).collect()
    }

    pub fn scene_metrics(&self) -> Metrics {
        let energy: Energy = self
            .members
            .iter()
            .filter_map(|member| member.energy(&self.world))
            .sum();
        energy.metrics().into_iter().chain(self.world.rigid.metrics()).collect()
    }

    pub fn time_spent(&self) -> &BTreeMap<&'static str, Duration> {
        &self.spent
    }

    /// What the user should be told, since the last call.
    pub fn take_notices(&mut self) -> Vec<String> {
        std::mem::take(&mut self.notices)
    }

    /// Applies edits, between two ticks.
    pub fn edit(&mut self, edits: Vec<Edit>) {
        let (mut changed, mut events) = (Vec::new(), Vec::new());
        for edit in edits {
            if let Edit::Do(event) = edit {
                events.push(event);
                continue;
            }
            self.cues.release(&edit.path());
            changed.push(edit.path());
            if let Err(refusal) = self.live.apply(edit) {
                self.notices.push(format!(
                    "a cue has changed this, so the edit shows after a restart: {refusal}"
                ));
            }
        }
        if changed
            .iter()
            .any(|path| path.is_under("cues") || path.is_under("tick_rate"))
        {
            self.world.clock.set_rate(self.live.tick_rate);
            self.cues
                .schedule(&self.live.cues, &self.world.clock, self.world.clock.tick + 1);
        }
        self.follow(&changed);
        events.into_iter().for_each(|event| self.fire(event));
    }

    pub fn tick(&mut self) {
        self.move_to(self.world.clock.tick + 1);
    }

    /// Runs up to `tick`, leaping wherever formulas allow.
    pub fn run_to(&mut self, tick: u64) {
        while self.world.clock.tick < tick {
            self.move_to(self.farthest_leap().min(tick));
        }
    }

    /// The farthest tick that one step can reach.
    pub fn farthest_leap(&self) -> u64 {
        let clock = &self.world.clock;
        let can_leap = self.live.modulations.is_empty()
            && self.world.hand.is_none()
            && self.members.iter().all(|member| member.actor.is_closed_form());
        if can_leap {
            self.cues.next_busy_tick(clock)
        } else {
            clock.tick + 1
        }
    }

    fn move_to(&mut self, tick: u64) {
        self.world.clock.tick = tick;
        self.world.events.clear();
        self.each(|actor, world| actor.prepare(world));
        self.each(|actor, world| actor.solve(world));
        if !self.world.deformables.all.is_empty() {
            let began = Instant::now();
            self.world.step_deformables();
            *self.spent.entry(World::DEFORMABLE_SOLVER).or_default() += began.elapsed();
        }
        self.each(|actor, world| actor.flow(world));
        self.step_bodies();
        self.each(|actor, world| actor.advance(world));
        for place in 0..self.members.len() {
            let watched = self.members[place]
                .actor
                .watches()
                .and_then(|(name, index)| Some(self.member(name)?.point(index)?.position));
            let (began, actor) = (Instant::now(), &mut self.members[place].actor);
            actor.react(&self.world, watched);
            *self.spent.entry(actor.solver()).or_default() += began.elapsed();
        }
        self.world.blasts.clear();
        self.world.cuts.clear();
        for (owner, mishap) in self.world.mishaps.drain(..) {
            let member = self.members.iter().find(|member| Owner::named(&member.name) == owner);
            self.notices
                .extend(member.map(|member| format!("{}: {mishap}", member.name)));
        }
        self.end_tick(Vec::new());
    }

    fn end_tick(&mut self, mut changed: Vec<Path>) {
        modulate(&mut self.live, self.world.clock.time(), &mut changed);
        self.play_cues(changed);
        for cues in std::mem::take(&mut self.cues.gestures).chunk_by(|a, b| a.gesture == b.gesture) {
            match cues.iter().map(|cue| cue.edit(&self.live)).collect() {
                Ok(edits) => self.edit(edits),
                Err(refusal) => self.notices.push(format!("a gesture is skipped: {refusal}")),
            }
        }
    }

    fn each(&mut self, phase: impl Fn(&mut dyn Actor, &mut World)) {
        for Member { actor, .. } in &mut self.members {
            let began = Instant::now();
            phase(actor.as_mut(), &mut self.world);
            *self.spent.entry(actor.solver()).or_default() += began.elapsed();
        }
    }

    fn step_bodies(&mut self) {
        let (began, world) = (Instant::now(), &mut self.world);
        let Some(substeps) = world.rigid.begin_tick(world.clock.step(), &world.blasts) else {
            return;
        };
        let step = world.clock.step() / f64::from(substeps);
        for left in (1..=substeps).rev() {
            let time = world.clock.time() - step * f64::from(left);
            self.members
                .iter_mut()
                .for_each(|member| member.actor.substep(world, time, step));
            world
                .rigid
                .step(time, &world.fields, world.hand.as_ref(), &mut world.events);
        }
        world.rigid.end_tick();
        *self.spent.entry(Rigid::SOLVER).or_default() += began.elapsed();
    }

    fn play_cues(&mut self, mut changed: Vec<Path>) {
        let events = self
            .cues
            .play(&mut self.live, &self.world.clock, &mut changed, &mut self.notices);
        self.notices.truncate(MAX_NOTICES);
        self.follow(&changed);
        events.into_iter().for_each(|event| self.fire(event));
    }

    pub fn state_hash(&self) -> String {
        let mut hash = StateHash::new();
        hash.whole(self.world.clock.tick);
        self.world.rigid.hash(&mut hash);
        for member in &self.members {
            for point in member.actor.points() {
                hash.whole(point.index);
                hash.vector(point.position);
                point
                    .rotation
                    .to_array()
                    .into_iter()
                    .for_each(|part| hash.number(part.into()));
            }
            member.actor.hash(&mut hash);
        }
        format!("{:016x}", hash.0)
    }
}
