//! The last pass over the picture, in place of Bevy's tone mapping, which washes glowing colours out.

use bevy::{
    asset::{load_internal_asset, uuid_handle},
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

const SHADER: Handle<Shader> = uuid_handle!("6b696e65-7461-7269-756d-000000000001");

#[derive(Component, ExtractComponent, ShaderType, Clone, Copy)]
pub struct Finish {
    /// How near to white the brightest light gets, from 0 to 1.
    whitening: f32,
    /// 1 where the background is left out.
    pub transparency: f32,
    pub vignette: f32,
    /// 1 where the look asks for it.
    pub filmic: f32,
    /// The corner and the size of this picture in the whole frame, as shares of that.
    pub window: Vec4,
}

impl Default for Finish {
    fn default() -> Self {
        Self {
            whitening: 0.55,
            transparency: 0.0,
            vignette: 0.0,
            filmic: 0.0,
            window: Vec4::new(0.0, 0.0, 1.0, 1.0),
        }
    }
}

impl FullscreenMaterial for Finish {
    fn fragment_shader() -> ShaderRef {
        SHADER.into()
    }

    fn schedule_configs(system: ScheduleConfigs<BoxedSystem>) -> ScheduleConfigs<BoxedSystem> {
        system.in_set(Core3dSystems::PostProcess).after(tonemapping)
    }
}

pub fn plugin(app: &mut App) {
    load_internal_asset!(app, SHADER, "../../assets/shaders/finish.wgsl", Shader::from_wgsl);
    app.add_plugins(FullscreenMaterialPlugin::<Finish>::default());
}
