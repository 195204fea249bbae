//! Chains, cloth, soft bodies, liquids and pendulum waves for [Bevy](https://bevy.org) games.
//!
//! Add [`KinetariumPlugins`], and spawn an object's settings with a `Transform`:
//!
//! ```no_run
//! use bevy::prelude::*;
//! use bevy_kinetarium::{prelude::*, settings::Dynamics};
//!
//! fn main() {
//!     App::new()
//!         .add_plugins((DefaultPlugins, KinetariumPlugins))
//!         .add_systems(Startup, spawn_ponytail)
//!         .run();
//! }
//!
//! fn spawn_ponytail(mut commands: Commands) {
//!     let head = commands.spawn(Transform::from_xyz(0.0, 1.7, 0.0)).id();
//!     let ponytail = Chain {
//!         root: DVec3::new(0.0, 0.05, -0.1),
//!         length: 0.4,
//!         dynamics: Dynamics::hair(),
//!         ..default()
//!     };
//!     commands.spawn((ponytail, AttachedTo(head)));
//! }
//! ```
//!
//! # The method
//!
//! 1. **An object is an entity, and its settings are one component** from [`settings`]. Change the component to retune
//!    the object as it runs. Remove it, or despawn the entity, and nothing is left behind.
//! 2. **Settings are in the entity's own space,** in metres. Scale is ignored. Chains and pins follow that space as it
//!    moves, and are carried along when it jumps. [`AttachedTo`] puts it on another entity, [`NamedEntities`] lets one
//!    object hang from several, and [`DrivenBones`] has a chain swing a skeleton.
//! 3. **Solvers move points, never the `Transform`.** Read them from [`Points`], in the world's coordinates.
//! 4. **Wrong settings are refused.** The entity gets a [`SettingsError`] that names the field, and keeps its last good
//!    ones.
//! 5. **All objects share one world,** with one [`Environment`], and are stepped at the rate of `Time<Fixed>`. Force
//!    fields such as [`Wind`](settings::Wind) act on all of them.
//! 6. **Tune in the app.** Its inspector's *Copy for a game* gives text that `ron::from_str` reads as the component.
//!    [`PlayScene`] plays a whole scene file.
//!
//! | Object | Solver | Its points |
//! |---|---|---|
//! | [`Chain`](settings::Chain) | Verlet integration with constraints on length and bend | Its joints, from root to tip |
//! | [`Cloth`](settings::Cloth) | Extended position-based dynamics (XPBD) on triangles | Its vertices |
//! | [`SoftBody`](settings::SoftBody) | XPBD on tetrahedra | Their corners |
//! | [`Fluid`](settings::Fluid) | Smoothed-particle hydrodynamics (SPH) | Its particles, or on the GPU a sample of them |
//! | [`PendulumWave`](settings::PendulumWave) | The pendulum's closed form | Its bobs |
//! | [`Body`](settings::Body), [`Stack`](settings::Stack), [`Launcher`](settings::Launcher) | Rapier, in a world of their own | Their poses |
//!
//! # Plugins and features
//!
//! Add [`KinetariumPlugins`] after Bevy's own plugins. `MinimalPlugins` and `TransformPlugin` are enough: a plugin whose
//! part of Bevy is missing does nothing.
//!
//! | Plugin | Feature | What it does |
//! |---|---|---|
//! | [`SimulationPlugin`] | | Checks settings, follows transforms, and runs the solvers |
//! | [`SceneFilePlugin`] | | Loads and plays scene files |
//! | `RapierCouplingPlugin` | `rapier` | Objects collide with `bevy_rapier3d`'s colliders, and push its bodies |
//! | `DrawingPlugin` | `render` | Draws objects with the built-in look, or with `OwnMaterial` in the game's own |
//!
//! With the feature `gpu`, a liquid runs on the GPU if its `backend` asks for that. All features are on by default.
//!
//! # Schedules and sets
//!
//! | Schedule | Set | What happens |
//! |---|---|---|
//! | `FixedPostUpdate` | [`KinetariumSystems::Step`] | Changes are taken on, and [`Tick`] runs once |
//! | [`Tick`] | [`TickSet`] | `Kinematics`, `Chains`, `Deformables`, `Fluids`, `RigidBodies`, `WriteBack`, `React`, `Cues` |
//! | `PostUpdate` | [`KinetariumSystems::Show`] | Points are interpolated between ticks, and bones are turned |
//!
//! # Versions
//!
//! | `bevy_kinetarium` | `bevy` | `bevy_rapier3d` |
//! |---|---|---|
//! | 0.1 | 0.19 | 0.36 |

#![deny(missing_docs)]

mod accept;
mod attach;
mod bones;
#[cfg(feature = "render")]
mod draw;
mod follow;
mod host;
mod placement;
#[cfg(feature = "rapier")]
mod rapier;
mod scene;
pub mod settings;
mod shown;
mod validate;

/// Compiles the code in the guide.
#[cfg(all(doctest, feature = "render"))]
#[doc = include_str!("../../../docs/games.md")]
struct Guide;

pub use accept::SettingsError;
pub use attach::{AttachedTo, Attachments, NamedEntities};
use bevy::{app::PluginGroupBuilder, prelude::*};
pub use bones::DrivenBones;
#[cfg(feature = "render")]
pub use draw::DrawingPlugin;
pub use host::SimulationPlugin;
#[cfg(feature = "render")]
pub use kinetarium_core::draw::OwnMaterial;
pub use kinetarium_core::{
    edits::Environment,
    outputs::{Point, Points},
    tick::{Tick, TickSet},
};
#[cfg(feature = "rapier")]
pub use rapier::RapierCouplingPlugin;
pub use scene::{PlayScene, SceneFile, SceneFilePlugin};

/// What most games need. No name here is in Bevy's or `bevy_rapier3d`'s prelude.
pub mod prelude {
    #[doc(no_inline)]
    pub use bevy::math::DVec3;

    #[cfg(feature = "render")]
    #[doc(no_inline)]
    pub use crate::OwnMaterial;
    #[doc(no_inline)]
    pub use crate::{
        AttachedTo, DrivenBones, Environment, KinetariumPlugins, NamedEntities, PlayScene, Points, SettingsError,
        settings::{
            self, Body, Chain, Character, Cloth, DoublePendulum, Fluid, Ground, Integrators, Joint, Launcher, Light,
            MeasuredPath, Noise, Particles, PendulumWave, Pool, Radial, SoftBody, Stack, Vortex, Wind,
        },
    };
}

/// All of Kinetarium's plugins. Add it after Bevy's own.
#[derive(Default)]
pub struct KinetariumPlugins;

impl PluginGroup for KinetariumPlugins {
    fn build(self) -> PluginGroupBuilder {
        let plugins = PluginGroupBuilder::start::<Self>()
            .add(SimulationPlugin)
            .add(SceneFilePlugin);
        #[cfg(feature = "rapier")]
        let plugins = plugins.add(RapierCouplingPlugin);
        #[cfg(feature = "render")]
        let plugins = plugins.add(DrawingPlugin);
        plugins
    }
}

/// Where Kinetarium works in a game's schedules.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum KinetariumSystems {
    /// In `FixedPostUpdate`: takes on changed settings and transforms, and runs one [`Tick`].
    Step,
    /// In `PostUpdate`, after animation and before transforms are propagated: works out what this frame shows.
    Show,
}
