//! Chains, cloth and soft bodies that may meet in a tick form an island, which is stepped in shared substeps.
//!
//! An island with no free body runs its tick at once. One that touches or is tied to free bodies runs in step with
//! Rapier, so that those bodies' own contacts and joints answer within the tick.

mod members;
mod search;
mod step;

use bevy::app::Plugin;
use kinetarium_solvers::{assembly::Assembly, scratch::Scratch};

use crate::{
    prelude::*,
    rigid::{DriveBodies, RigidSubstep, RigidWorld, StepBodies},
    tick::Tick,
};

/// Nothing in it outlasts a tick.
#[derive(Resource, Clone, Default, Deref, DerefMut)]
pub struct Islands(Scratch<Work>);

impl Islands {
    /// The number of each island of this tick, with each object that is in it or has a free body in it.
    pub fn objects<'a>(&'a self, rigid: &'a RigidWorld) -> impl Iterator<Item = (usize, ObjectId)> + 'a {
        self.0.search.objects(rigid)
    }
}

#[derive(Default)]
pub struct Work {
    search: search::Search,
    lists: members::Lists,
    /// Serves each island that has no free body, in turn.
    assembly: Assembly,
    /// The first `coupled_count` are the islands that have free bodies.
    coupled: Vec<step::Coupled>,
    coupled_count: usize,
}

/// Add it after the kinds, whose systems say what holds each object.
pub struct IslandsPlugin;

impl Plugin for IslandsPlugin {
    fn build(&self, app: &mut App) {
        let before_bodies = step::step_coupled.after(DriveBodies).before(StepBodies);
        let after_bodies = step::settle_coupled.after(StepBodies);
        app.init_state_resource::<Islands>()
            .add_in_order(Tick, TickSet::Chains, (step::find_islands, step::step_lone_strands))
            .add_in_order(Tick, TickSet::Deformables, step::step_uncoupled)
            .add_systems(RigidSubstep, (before_bodies, after_bodies));
    }
}
