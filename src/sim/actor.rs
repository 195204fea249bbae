//! What each kind of object does in a tick. A new kind joins the simulation here.

use std::any::Any;

use bevy::math::{DVec3, Quat};

use super::{clock::Clock, hash::StateHash, wave};
use crate::scene::{Finding, Object, Path, Scene};

/// What all objects share.
pub struct World {
    pub clock: Clock,
    pub gravity: DVec3,
}

/// One of an object's moving parts: what is traced, trailed and interpolated.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    /// Its own for as long as it exists.
    pub index: u64,
    pub position: DVec3,
    pub rotation: Quat,
    /// Its place in the object's palette, from 0 to 1.
    pub shade: f32,
}

/// The running state of one object.
pub trait Actor: Any + Send + Sync {
    /// Takes on new settings, or a changed world, in place. False asks to be built again.
    fn retune(&mut self, object: &Object, world: &mut World) -> bool;

    /// Catches up with the clock.
    fn advance(&mut self, world: &mut World);

    /// In the order of their index.
    fn points(&self) -> &[Point];

    /// Figures for `sim` and the panel, by the names that `sim` prints.
    fn metrics(&self, world: &World) -> Vec<(&'static str, f64)>;

    /// Adds the state that the points do not show.
    fn hash(&self, hash: &mut StateHash);

    /// Whether one `advance` can cover any number of ticks.
    fn is_closed_form(&self) -> bool {
        false
    }
}

pub fn build(object: &Object, world: &mut World) -> Box<dyn Actor> {
    match object {
        Object::PendulumWave(settings) => Box::new(wave::WaveActor::new(settings, world)),
    }
}

/// Adds the points that a camera should keep in view.
pub fn outline(object: &Object, scene: &Scene, points: &mut Vec<DVec3>) {
    match object {
        Object::PendulumWave(settings) => wave::outline(settings, scene.gravity, points),
    }
}

/// What runs, but probably not as the author meant.
pub fn warnings(scene: &Scene) -> Vec<Finding> {
    let of_object = |(name, object): (&str, &Object)| match object {
        Object::PendulumWave(settings) => wave::warnings(settings, scene.gravity, &Path::object(name)),
    };
    scene.objects.iter().flat_map(of_object).collect()
}
