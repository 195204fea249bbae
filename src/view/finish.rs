//! The last pass over the picture, in place of Bevy's tone mapping, which washes glowing colours out.

use bevy::{
    core_pipeline::{
        Core3dSystems,
        fullscreen_material::{FullscreenMaterial, FullscreenMaterialPlugin},
        tonemapping::tonemapping,
    },
    ecs::{schedule::ScheduleConfigs, system::BoxedSystem},
    prelude::*,
    render::{extract_component::ExtractComponent, render_resource::ShaderType},
    shader::ShaderRef,
};

use super::{Program, program};

const PROGRAM: Program = program!("finish.wgsl", 0x6b69_6e65_7461_7269_756d_0000_0000_0001);

#[derive(Component, ExtractComponent, ShaderType, Clone, Copy)]
pub struct Finish {
    /// How near to white the brightest light gets, from 0 to 1.
    whitening: f32,
    /// 1 where the background is left out.
    pub transparency: f32,
}

impl Default for Finish {
    fn default() -> Self {
        Self {
            whitening: 0.55,
            transparency: 0.0,
        }
    }
}

impl FullscreenMaterial for Finish {
    fn fragment_shader() -> ShaderRef {
        PROGRAM.handle().into()
    }

    fn schedule_configs(system: ScheduleConfigs<BoxedSystem>) -> ScheduleConfigs<BoxedSystem> {
        system.in_set(Core3dSystems::PostProcess).after(tonemapping)
    }
}

pub fn plugin(app: &mut App) {
    PROGRAM.install(app);
    app.add_plugins(FullscreenMaterialPlugin::<Finish>::default());
}
