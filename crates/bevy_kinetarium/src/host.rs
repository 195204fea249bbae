//! Runs the tick in a game's fixed schedule.

use bevy::{asset::io::file::FileAssetReader, prelude::*};
use kinetarium_core::{
    SimulationPlugins, edits,
    library::Library,
    tick::{self, Clock, Notices, ObjectId},
};

use crate::{
    AttachedTo, Attachments, DrivenBones, Environment, KinetariumSystems, NamedEntities, SettingsError, Tick, TickSet,
    accept::{self, AssetLibrary},
    bones, follow, placement, shown,
};

/// Checks settings, follows transforms, and runs [`Tick`] once in each `FixedPostUpdate`.
///
/// Files that settings name are looked for in the folder of Bevy's `AssetPlugin`, or without that in `assets`.
#[derive(Default)]
pub struct SimulationPlugin;

/// The steps of [`KinetariumSystems::Step`], in the order in which they run.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum HostStep {
    Clock,
    Scenes,
    Environment,
    Watch,
    Tick,
}

impl Plugin for SimulationPlugin {
    fn build(&self, app: &mut App) {
        let default_assets = AssetPlugin::default();
        let assets = app.get_added_plugins::<AssetPlugin>();
        let folder = FileAssetReader::get_base_path().join(&assets.first().unwrap_or(&&default_assets).file_path);
        let steps = (
            HostStep::Clock,
            HostStep::Scenes,
            HostStep::Environment,
            HostStep::Watch,
            HostStep::Tick,
        );
        app.add_plugins((SimulationPlugins, accept::plugin, shown::plugin))
            .insert_resource(AssetLibrary(Library::in_folder(&folder)))
            .init_resource::<follow::Followers>()
            .init_resource::<placement::FreeAnchors>()
            .init_resource::<placement::StandIns>()
            .register_type::<AttachedTo>()
            .register_type::<Attachments>()
            .register_type::<DrivenBones>()
            .register_type::<Environment>()
            .register_type::<NamedEntities>()
            .register_type::<SettingsError>()
            .configure_sets(FixedPostUpdate, steps.chain().in_set(KinetariumSystems::Step))
            .add_systems(
                RunFixedMainLoop,
                follow::sample_poses.in_set(RunFixedMainLoopSystems::BeforeFixedMainLoop),
            )
            .add_systems(FixedPostUpdate, match_rate.in_set(HostStep::Clock))
            .add_systems(FixedPostUpdate, step.in_set(HostStep::Tick))
            .add_systems(
                Tick,
                placement::move_anchors
                    .after(TickSet::Kinematics)
                    .before(TickSet::Chains),
            );
    }
}

fn match_rate(time: Res<Time<Fixed>>, mut clock: ResMut<Clock>) {
    clock.set_rate(time.timestep().as_secs_f64().recip());
}

/// Brings the objects into line with their components and transforms. It may run more than once before a tick.
pub fn prepare(world: &mut World) {
    accept::accept_settings(world);
    placement::detach_in_place(world);
    bones::read_poses(world);
    #[cfg(feature = "rapier")]
    crate::rapier::mirror_colliders(world);
    placement::place_objects(world);
    if !world.resource::<edits::PendingEdits>().is_empty() {
        edits::apply(world);
        shown::sample(world, false);
    }
}

fn step(world: &mut World) {
    prepare(world);
    let next = world.resource::<Clock>().tick + 1;
    tick::run(world, next);
    follow::end_tick(world);
    shown::sample(world, true);
    log_notices(world);
}

fn log_notices(world: &mut World) {
    for (id, notice) in std::mem::take(&mut **world.resource_mut::<Notices>()) {
        let mut objects = world.resource::<accept::Objects>().0.iter();
        if let Some(&entity) = objects.find(|&&entity| world.get::<ObjectId>(entity) == Some(&id)) {
            warn!("the object on {}: {notice}", accept::label(world, entity));
        }
    }
}
