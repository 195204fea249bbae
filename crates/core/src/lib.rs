//! Kinetarium's objects as components, and its solvers as systems. `docs/architecture.md` is the map.
//!
//! The app and `bevy_kinetarium` both run these plugins. Games depend on that crate, which picks the items that are
//! promised; whatever else is `pub` here only crosses between our own crates.

// The derive names this crate by its path from outside.
extern crate self as kinetarium_core;

pub mod anchors;
mod character_grid;
pub mod curve;
#[cfg(feature = "render")]
pub mod draw;
pub mod edits;
mod guard;
mod islands;
pub mod kinds;
pub mod library;
pub mod look;
pub mod object;
pub mod obstacles;
pub mod outputs;
mod overlap;
pub mod problem;
pub mod registry;
pub mod rigid;
pub mod settings;
pub mod shape;
pub mod text;
pub mod tick;
pub mod track;
pub mod trails;
pub mod usage;

use bevy::app::{PluginGroup, PluginGroupBuilder};

/// The tick, the edits and every kind of object. A host calls [`edits::apply`] and [`tick::run`].
pub struct SimulationPlugins;

impl PluginGroup for SimulationPlugins {
    fn build(self) -> PluginGroupBuilder {
        let shared = PluginGroupBuilder::start::<Self>()
            .add(registry::RegistryPlugin)
            .add(tick::TickPlugin)
            .add(outputs::OutputsPlugin)
            .add(edits::EditsPlugin)
            .add(guard::GuardPlugin)
            .add(anchors::AnchorsPlugin)
            .add(rigid::RigidPlugin)
            .add(kinds::field::ForceFieldsPlugin)
            .add(kinds::deformable::DeformablesPlugin)
            .add(kinds::sparks::SparksPlugin);
        kinds::add_plugins(shared).add(islands::IslandsPlugin)
    }
}

/// What the code of every kind uses.
mod prelude {
    pub use bevy::{
        app::App,
        ecs::{prelude::*, system::SystemParam},
        math::{DQuat, DVec3, Quat, Vec3},
        prelude::{Deref, DerefMut, Reflect, ReflectDefault},
    };

    pub use crate::{
        anchors::Frame,
        edits::{Active, Build, EditSet, Retune},
        library::Library,
        look::{Finish, Palette, PointColors, Surface, Trail},
        object::{Context, ObjectKind},
        outputs::{Energy, Measure, MeasureEnergy, MeasuredEnergy, Metrics, Picking, Point, Points, StateHash},
        registry::{RegisterState, State},
        settings::{Color, Fields, FileName, Finding, Named, Path, Settings, ranges::*},
        tick::{AddInOrder, Clock, Forces, Gravity, Hand, InOrder, ObjectId, SolverTimes, TickSet},
        usage::Usage,
    };
}
