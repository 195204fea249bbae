use std::{collections::BTreeMap, time::Duration};

use bevy::ecs::{change_detection::Tick as ChangeTick, prelude::*};
use kinetarium_core::{
    kinds::fluid::FluidState,
    outputs::{ClosedForm, Point, Points, ReadBack, StateHash},
    registry::{StateRegistry, WorldSnapshot},
    rigid::RigidWorld,
    tick::{self, Clock, Hand, Notices, ObjectId, SolverTimes},
};

use super::{Director, Readings, SceneHost, frame::Frame, scene_world::SceneWorld};
use crate::{Edit, Scene};

/// About how many bytes a snapshot takes for the scene, for each object and for each cue, besides their state.
const SCENE_BYTES: usize = 50_000;
const OBJECT_BYTES: usize = 10_000;
const CUE_BYTES: usize = 400;

/// A running scene. The window, `sim` and `record` all drive this one type, on whichever thread suits them.
pub struct Simulation {
    director: Director,
    host: SceneWorld,
    /// When the latest frame was published.
    published_at: Option<ChangeTick>,
    /// Whether a tick or an edit has come since that frame.
    has_changed: bool,
}

/// A simulation between two ticks, without its `World` and its working memory.
pub struct Snapshot {
    director: Director,
    world: WorldSnapshot,
    names: Vec<String>,
    clock: Clock,
}

impl Snapshot {
    pub fn clock(&self) -> &Clock {
        &self.clock
    }

    pub fn restore(&self) -> Simulation {
        let host = SceneWorld::restore(&self.world, &self.names, &self.director.scene().library);
        Simulation {
            director: self.director.clone(),
            host,
            published_at: None,
            has_changed: true,
        }
    }
}

impl Simulation {
    pub fn new(scene: Scene) -> Self {
        let mut host = SceneWorld::new();
        let director = Director::start(scene, &mut host);
        Self {
            director,
            host,
            published_at: None,
            has_changed: true,
        }
    }

    pub fn scene(&self) -> &Scene {
        self.director.scene()
    }

    pub fn world(&self) -> &World {
        &self.host.world
    }

    #[cfg(test)]
    pub(crate) fn object_mut(&mut self, name: &str) -> EntityWorldMut<'_> {
        let entity = self.host.entity(name).unwrap();
        self.host.world.entity_mut(entity)
    }

    pub fn clock(&self) -> &Clock {
        self.world().resource()
    }

    /// Each object with its name, in the order in which they came.
    pub fn objects(&self) -> impl Iterator<Item = (&str, EntityRef<'_>)> {
        self.host.objects()
    }

    pub fn object(&self, name: &str) -> Option<EntityRef<'_>> {
        self.host.entity(name).map(|entity| self.world().entity(entity))
    }

    /// Makes [`Self::points`] whole until the next tick. A liquid on the GPU otherwise has only a sample there.
    pub fn read_back(&mut self) {
        self.host.world.run_schedule(ReadBack);
    }

    fn liquids(&self) -> impl Iterator<Item = (&str, &FluidState)> {
        self.objects().filter_map(|(name, object)| Some((name, object.get()?)))
    }

    /// The name of the GPU that a liquid runs on.
    pub fn adapter(&self) -> Option<&str> {
        self.liquids().find_map(|(_, state)| state.adapter())
    }

    /// Why a liquid that must run on the GPU stands still, if one does.
    pub fn gpu_error(&self) -> Option<String> {
        self.liquids()
            .find_map(|(name, state)| Some(format!("{name}: {}", state.halt()?)))
    }

    /// Each object's name and points.
    pub fn points(&self) -> impl Iterator<Item = (&str, &[Point])> {
        self.objects()
            .filter_map(|(name, object)| Some((name, object.get::<Points>()?.as_slice())))
    }

    pub fn measure(&mut self) -> Readings {
        Readings::measure(&mut self.host)
    }

    pub fn time_spent(&self) -> &BTreeMap<&'static str, Duration> {
        self.world().resource::<SolverTimes>()
    }

    /// What the user should be told, since the last call.
    pub fn take_notices(&mut self) -> Vec<String> {
        self.director.take_notices()
    }

    /// Applies edits, between two ticks.
    pub fn edit(&mut self, edits: Vec<Edit>) {
        self.has_changed = true;
        self.director.edit(edits, &mut self.host);
    }

    pub fn tick(&mut self) {
        self.move_to(self.clock().tick + 1);
    }

    /// Runs up to `tick`, leaping wherever formulas allow.
    pub fn run_to(&mut self, tick: u64) {
        while self.clock().tick < tick {
            self.move_to(self.farthest_leap().min(tick));
        }
    }

    /// The farthest tick that one step can reach.
    pub fn farthest_leap(&self) -> u64 {
        let is_closed_form = |object: EntityRef| object.get::<ClosedForm>().is_some_and(|closed| closed.0);
        let can_leap =
            self.world().resource::<Hand>().0.is_none() && self.objects().all(|(_, object)| is_closed_form(object));
        if can_leap {
            self.director.next_busy_tick(self.clock())
        } else {
            self.clock().tick + 1
        }
    }

    fn move_to(&mut self, tick: u64) {
        self.has_changed = true;
        tick::run_in_parts(&mut self.host.world, tick);
        for (id, notice) in std::mem::take(&mut **self.host.world.resource_mut::<Notices>()) {
            if let Some((name, _)) = self
                .host
                .objects()
                .find(|(_, object)| object.get::<ObjectId>() == Some(&id))
            {
                self.director.notify(format!("{name}: {notice}"));
            }
        }
        self.director.end_tick(&mut self.host);
    }

    /// What has changed for drawing since the last call, if anything has. `scene_size` scales the debug view.
    pub(super) fn publish(&mut self, scene_size: f32) -> Option<Frame> {
        if !std::mem::take(&mut self.has_changed) {
            return None;
        }
        let frame = Frame::publish(&mut self.host, self.director.scene(), scene_size, self.published_at);
        self.published_at = Some(self.host.world.increment_change_tick());
        Some(frame)
    }

    pub fn snapshot(&self) -> Snapshot {
        Snapshot {
            director: self.director.clone(),
            world: WorldSnapshot::of(self.world()),
            names: self.objects().map(|(name, _)| name.to_owned()).collect(),
            clock: *self.clock(),
        }
    }

    /// About how many bytes a snapshot takes, erring high.
    pub fn snapshot_bytes(&self) -> usize {
        let registry = self.world().resource::<StateRegistry>();
        let objects: usize = self
            .objects()
            .map(|(_, object)| OBJECT_BYTES + registry.bytes(object))
            .sum();
        SCENE_BYTES + objects + self.world().resource::<RigidWorld>().heap_bytes() + self.scene().cues.len() * CUE_BYTES
    }

    pub fn state_hash(&self) -> String {
        let mut hash = StateHash::default();
        hash.whole(self.clock().tick);
        self.world().resource::<RigidWorld>().hash_into(&mut hash);
        for (_, object) in self.objects() {
            self.world().resource::<StateRegistry>().hash(object, &mut hash);
        }
        format!("{:016x}", hash.0)
    }
}
