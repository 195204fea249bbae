//! Draws objects in a game.

use bevy::{pbr::PbrPlugin, prelude::*};
use kinetarium_core::draw::{DrawPlugin, DrawSet, FollowCameraPlugin};

use crate::{KinetariumSystems, OwnMaterial, shown::AreDrawn};

/// Draws every object, in `PostUpdate` after [`KinetariumSystems::Show`]. The game supplies the camera and the lights.
///
/// It does nothing unless Bevy's `PbrPlugin` was added before it. `Visibility` hides an object, and [`OwnMaterial`]
/// gives it the game's material.
#[derive(Default)]
pub struct DrawingPlugin;

impl Plugin for DrawingPlugin {
    fn build(&self, app: &mut App) {
        if app.is_plugin_added::<PbrPlugin>() {
            app.add_plugins((DrawPlugin::default(), FollowCameraPlugin::default()))
                .insert_resource(AreDrawn)
                .register_type::<OwnMaterial>()
                .configure_sets(PostUpdate, DrawSet.after(KinetariumSystems::Show));
        }
    }

    fn finish(&self, app: &mut App) {
        if app.is_plugin_added::<PbrPlugin>() && !app.is_plugin_added::<DrawPlugin>() {
            error!("Kinetarium's objects will not be drawn; add `KinetariumPlugins` after `DefaultPlugins`");
        }
    }
}
