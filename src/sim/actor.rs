//! What an object does in a tick.

use std::any::Any;

use bevy::math::{DVec3, Quat};

use super::{energy::Energy, hash::StateHash, world::World};
use crate::scene::Object;

pub type Metrics = Vec<(&'static str, f64)>;

/// The substeps and the ticks of an object's solver so far.
#[derive(Clone, Copy, Default)]
pub struct MeanSubsteps(u64, u64);

impl MeanSubsteps {
    pub fn add(&mut self, substeps: u32) {
        *self = Self(self.0 + u64::from(substeps), self.1 + 1);
    }

    pub fn metric(self) -> (&'static str, f64) {
        ("mean_substeps", self.0 as f64 / self.1.max(1) as f64)
    }
}

/// One of an object's moving parts: what is traced, trailed, picked and interpolated.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    /// Its own for as long as it exists.
    pub index: u64,
    pub position: DVec3,
    pub rotation: Quat,
    /// How large it is where it is drawn as a ball.
    pub radius: f32,
    /// Its place in the object's palette, from 0 to 1.
    pub shade: f32,
    /// Whether it leaves a trail, where its object has one.
    pub has_trail: bool,
}

impl Point {
    pub fn new(index: u64, position: DVec3, radius: f64, shade: f32) -> Self {
        Self {
            index,
            position,
            rotation: Quat::IDENTITY,
            radius: radius as f32,
            shade,
            has_trail: true,
        }
    }
}

/// The running state of one object. A tick calls `prepare`, `solve`, `flow`, `substep`, `advance` and `react`, each on all objects.
pub trait Actor: Any + Copyable + Send + Sync {
    /// The name under which its time is reported.
    fn solver(&self) -> &'static str;

    /// Takes on new settings, or a changed world, in place. False asks to be built again.
    fn retune(&mut self, object: &Object, world: &mut World) -> bool;

    /// Finds the objects that it names, after any edit.
    fn link(&mut self, _world: &mut World) {}

    /// Takes what is not a rigid body of its own out of the world.
    fn remove(&mut self, _world: &mut World) {}

    /// Runs before the rigid bodies move. The clock already shows the end of the tick.
    fn prepare(&mut self, _world: &mut World) {}

    /// Runs a particle solver, now that every body and bone has said where it is going.
    fn solve(&mut self, _world: &mut World) {}

    /// Moves a liquid, now that cloth and soft bodies have moved too.
    fn flow(&mut self, _world: &mut World) {}

    /// Runs before each step of the rigid bodies, which starts at `time`.
    fn substep(&mut self, _world: &mut World, _time: f64, _step: f64) {}

    /// Catches up with the clock.
    fn advance(&mut self, world: &mut World);

    /// The name and index of another object's point that `react` needs.
    fn watches(&self) -> Option<(&str, u64)> {
        None
    }

    /// Answers what the others did in this tick.
    fn react(&mut self, _world: &World, _watched: Option<DVec3>) {}

    /// In the order of their index.
    fn points(&self) -> &[Point] {
        &[]
    }

    /// Whether a hand can move this point, if it is no rigid body.
    fn can_be_held(&self, _index: u64) -> bool {
        false
    }

    /// Its `initial` need only count what has come and gone since the object was built.
    fn energy(&self, _world: &World) -> Option<Energy> {
        None
    }

    /// Figures for `sim` and the panel, by the names that `sim` prints.
    fn metrics(&self, _world: &World) -> Metrics {
        Vec::new()
    }

    /// Adds the state that neither the points nor the rigid bodies show.
    fn hash(&self, _hash: &mut StateHash) {}

    /// Whether one `advance` can cover any number of ticks.
    fn is_closed_form(&self) -> bool {
        false
    }
}

pub trait Copyable {
    fn copy(&self) -> Box<dyn Actor>;
}

impl<T: Actor + Clone> Copyable for T {
    fn copy(&self) -> Box<dyn Actor> {
        Box::new(self.clone())
    }
}

impl Clone for Box<dyn Actor> {
    fn clone(&self) -> Self {
        self.as_ref().copy()
    }
}
