//! Starting the renderer, and saying why when it cannot start.

use bevy::{
    app::{PluginGroupBuilder, TerminalCtrlCHandlerPlugin},
    audio::AudioPlugin,
    log::{Level, LogPlugin},
    prelude::*,
    render::settings::WgpuSettings,
    tasks::block_on,
};

use crate::failure::Failure;

/// The longest side of a picture that the graphics driver can draw, in pixels.
/// Asking first turns Bevy's panic over a missing driver into advice.
pub fn largest_picture() -> Result<u32, Failure> {
    let backends = WgpuSettings::default().backends.unwrap_or_default();
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
        backends,
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    });
    let adapter = block_on(instance.request_adapter(&wgpu::RequestAdapterOptions::default())).map_err(|_| {
        Failure::System(
            "there is no graphics driver. Install your card's Vulkan, Metal or DirectX 12 driver. On Debian and Ubuntu, \
             `apt install libvulkan1 mesa-vulkan-drivers` covers AMD, Intel and machines with no GPU"
                .into(),
        )
    })?;
    Ok(adapter.limits().max_texture_dimension_2d)
}

/// Bevy's plugins, quiet unless `RUST_LOG` asks for more.
pub fn engine() -> PluginGroupBuilder {
    DefaultPlugins
        .set(LogPlugin {
            level: Level::ERROR,
            filter: "wgpu_hal=off".into(),
            ..default()
        })
        .disable::<AudioPlugin>()
        // It is not used, and would look for the system's fonts at every start.
        .disable::<bevy::text::TextPlugin>()
        .disable::<TerminalCtrlCHandlerPlugin>()
}
