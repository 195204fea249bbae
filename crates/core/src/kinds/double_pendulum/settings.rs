use crate::prelude::*;

const ARM: Limits = range(0.01, 100.0).slider(0.1, 2.0).unit("m");

/// Double pendulums on one pivot, released almost alike. They keep their energy for good. Its points are the tips.
#[derive(Settings, Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default)]
pub struct DoublePendulum {
    /// How many.
    #[setting(default = 12, limits = range(1.0, 5000.0).slider(1.0, 300.0).log(), rebuild)]
    pub count: u32,
    /// The pivot. They swing in the x-y plane.
    #[setting(default = DVec3::new(0.0, 1.2, 0.0), limits = POSITION)]
    pub position: DVec3,
    /// The length of the upper arm.
    #[setting(default = 0.5, limits = ARM)]
    pub upper_length: f64,
    /// The length of the lower arm.
    #[setting(default = 0.5, limits = ARM)]
    pub lower_length: f64,
    /// The mass of the tip, where the elbow's is 1 kg.
    #[setting(default = 1.0, limits = range(0.01, 20.0).log().unit("kg"))]
    pub tip_mass: f64,
    /// The upper arm's angle at release, from straight down toward +x.
    #[setting(default = 125.0, limits = ANGLE, rebuild)]
    pub upper_deg: f64,
    /// The lower arm's angle at release.
    #[setting(default = 160.0, limits = ANGLE, rebuild)]
    pub lower_deg: f64,
    /// How much the lower arm's angle differs from the first to the last.
    #[setting(default = 0.01, limits = range(0.0, 360.0).slider(0.0001, 30.0).log().degrees(), rebuild)]
    pub spread_deg: f64,
    /// The distance along z from the first to the last.
    #[setting(default = 0.1, limits = range(0.0, 100.0).slider(0.0, 2.0).unit("m"))]
    pub depth: f64,
    /// Releases them again at this interval.
    #[setting(limits = range(0.1, 1e6).slider(5.0, 120.0).unit("s").example(30.0))]
    pub restart_every: Option<f64>,
    /// The colours, first to last.
    #[setting(default = Palette::ColdToWarm)]
    pub colors: Palette,
    /// The radius of a tip.
    #[setting(default = 0.018, limits = SIZE.slider(0.005, 0.2))]
    pub bob_radius: f64,
    /// The tips' own light.
    #[setting(default = 3.0, limits = GLOW)]
    pub glow: f64,
    /// Draws the arms.
    #[setting(default = true)]
    pub show_rods: bool,
    /// The tips' trails.
    #[setting(default = Some(Trail::default()))]
    pub trail: Option<Trail>,
}
