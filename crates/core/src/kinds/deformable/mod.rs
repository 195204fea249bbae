//! What cloth and soft bodies share: their state, their pins and their readings.

mod pins;
pub mod surfaces;
mod systems;

use bevy::{app::Plugin, math::Vec3A};
use kinetarium_solvers::xpbd::Deformable;
pub use pins::Pin;
pub(crate) use pins::{idle_pin_warnings, pin_errors};
use rapier3d::prelude::RigidBodyHandle;
pub(crate) use systems::plugin;

use crate::{outputs::MeanSubsteps, prelude::*, tick::Tick};

pub const SOLVER: &str = "deformables";
/// About how many bytes the solver keeps for a point, with its constraints.
const POINT_BYTES: usize = 3000;

pub(crate) const DAMPING: Limits = SHARE.slider(0.0, 0.2);
pub(crate) const FRICTION: Limits = range(0.0, 10.0).slider(0.0, 1.5);
pub(crate) const SUBSTEPS: Limits = range(1.0, 512.0).slider(1.0, 128.0).log().example(20.0);
pub(crate) const ITERATIONS: Limits = range(1.0, 50.0).slider(1.0, 10.0);

/// A kind of object that the XPBD solver moves.
pub(crate) trait DeformableKind: ObjectKind {
    fn pins(&self) -> &[Pin];

    /// Its body at the start, and the place in its own space that the points are relative to.
    fn build_body(&self, library: &Library) -> (Deformable, DVec3);
}

#[derive(Component, Clone)]
pub struct DeformableState {
    pub body: Deformable,
    /// Its positions are relative to this, which stays near it so that they keep their precision.
    pub origin: DVec3,
    /// Its positions at the start of the motion that liquids are yet to see.
    pub before: Vec<Vec3A>,
    /// Whether its latest motion came after the liquids' turn in that tick.
    is_motion_unseen: bool,
    /// The number of its island in the latest tick, and whether that has free bodies.
    pub(crate) island: usize,
    pub(crate) is_coupled: bool,
    pins: pins::Pins,
    /// Those of the latest tick.
    pub(crate) substeps: u32,
    mean_substeps: MeanSubsteps,
    /// Of its velocities as they were at the end of the tick, before a liquid's push.
    velocities_hash: u64,
    resets: u32,
}

impl State for DeformableState {
    fn hash(&self, hash: &mut StateHash) {
        hash.whole(self.velocities_hash);
    }

    fn heap_bytes(&self) -> usize {
        self.body.points.positions.len() * POINT_BYTES
    }
}

impl DeformableState {
    /// `origin` is in the object's own space, which is at `frame`.
    pub(crate) fn new(body: Deformable, origin: DVec3, pins: &[Pin], frame: Frame) -> Self {
        let mut state = Self {
            pins: pins::Pins::new(&body.points.positions, origin),
            body,
            origin,
            before: Vec::new(),
            is_motion_unseen: false,
            island: 0,
            is_coupled: false,
            substeps: 0,
            mean_substeps: MeanSubsteps::default(),
            velocities_hash: 0,
            resets: 0,
        };
        // One with pins is carried to the first of them when it is linked.
        if pins.is_empty() && frame != Frame::IDENTITY {
            state.body.carry(frame.rotation, Vec3A::ZERO);
            state.origin = frame.transform_point(origin);
        }
        state
    }

    /// The place in the object's own space that it was built round.
    pub(crate) fn rest_origin(&self) -> DVec3 {
        self.pins.origin
    }

    /// The free bodies that it is pinned to.
    pub(crate) fn carriers(&self) -> impl Iterator<Item = Option<RigidBodyHandle>> {
        self.pins.carriers()
    }

    pub(crate) fn begin_tick(&mut self) {
        if !std::mem::take(&mut self.is_motion_unseen) {
            self.before.clone_from(&self.body.points.positions);
        }
    }

    /// Gets ready to be stepped with its positions relative to `origin`.
    pub(crate) fn begin_motion(&mut self, origin: DVec3) {
        if self.origin != origin {
            let shift = (self.origin - origin).as_vec3a();
            self.body.carry(Quat::IDENTITY, shift);
            self.before.iter_mut().for_each(|position| *position += shift);
            self.origin = origin;
        }
        // In step with free bodies it moves after the liquids, which see that in the next tick.
        if self.is_coupled {
            self.before.clone_from(&self.body.points.positions);
            self.is_motion_unseen = true;
        }
    }

    /// The box that it may reach in `seconds`, in the world.
    pub fn swept_bounds(&self, seconds: f32) -> (DVec3, DVec3) {
        let (low, high) = self.body.bounds(1.5 * seconds);
        let margin = 2.0 * self.body.spacing()
            + self.body.radius()
            + 20.0 * seconds * seconds
            + 0.05 * (high - low).max_element();
        (
            self.origin + (low - margin).as_dvec3(),
            self.origin + (high + margin).as_dvec3(),
        )
    }
}

pub struct DeformablesPlugin;

impl Plugin for DeformablesPlugin {
    fn build(&self, app: &mut App) {
        app.register_state::<DeformableState>()
            .add_in_order(Tick, TickSet::Chains, systems::hold_points)
            .add_in_order(Tick, TickSet::React, systems::step_threads)
            .add_in_order(MeasureEnergy, MeasureEnergy, systems::measure_energy)
            .add_in_order(Measure, Measure, systems::measure);
    }
}
