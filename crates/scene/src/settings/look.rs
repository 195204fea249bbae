use bevy::reflect::Reflect;
use kinetarium_core::{
    rigid::DebugView,
    settings::{Color, Settings, ranges::*},
};

/// The stage and the light.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub struct Look {
    /// The room that the scene stands in.
    #[setting(default = Stage::Gallery)]
    pub stage: Stage,
    /// Draws the stage's floor and fittings. Without them there is only the background.
    #[setting(default = true)]
    pub show_stage: bool,
    /// The colour behind everything. With none, the stage's own.
    pub background: Option<Color>,
    /// Draws a metre grid on the floor. With none, only the laboratory has one.
    pub grid: Option<bool>,
    /// How much the floor mirrors. With none, the stage's own.
    #[setting(limits = SHARE.example(0.3))]
    pub reflection: Option<f64>,
    /// The strength of the halo round whatever glows.
    #[setting(default = 1.0, limits = range(0.0, 4.0))]
    pub bloom: f64,
    /// The strength of the light.
    #[setting(default = 1.0, limits = range(0.0, 4.0))]
    pub brightness: f64,
    /// Where the main light stands, from +z toward +x.
    #[setting(default = 20.0, limits = ANGLE)]
    pub light_azimuth_deg: f64,
    /// How high the main light stands.
    #[setting(default = 60.0, limits = range(5.0, 90.0).degrees())]
    pub light_elevation_deg: f64,
    /// Whether the main light casts shadows.
    #[setting(default = true)]
    pub shadows: bool,
    /// Shows what the rigid-body solver sees.
    pub debug: Option<DebugView>,
}

#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub enum Stage {
    /// A dark room with a polished floor.
    Gallery,
    /// A bright room with a metre grid and a one-metre cube.
    Laboratory,
}
