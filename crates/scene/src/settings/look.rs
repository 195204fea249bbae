use bevy::reflect::Reflect;
use kinetarium_core::{
    rigid::DebugView,
    settings::{Color, FileName, Settings, ranges::*},
};

use crate::{Finding, Library, Path};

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
    /// The floor's colour. With none, the stage's own.
    pub floor_color: Option<Color>,
    /// From polished at 0 to chalk at 1. With none, the stage's own.
    #[setting(limits = SHARE.example(0.2))]
    pub floor_roughness: Option<f64>,
    /// How much the floor mirrors. With none, the stage's own.
    #[setting(limits = SHARE.example(0.3))]
    pub reflection: Option<f64>,
    /// The strength of the halo round whatever glows.
    #[setting(default = 1.0, limits = range(0.0, 4.0))]
    pub bloom: f64,
    /// The strength of the stage's own light. It leaves `surroundings` and `Light` objects as they are.
    #[setting(default = 1.0, limits = range(0.0, 4.0))]
    pub brightness: f64,
    /// Where the main light stands, from +z toward +x.
    #[setting(default = 20.0, limits = ANGLE)]
    pub light_azimuth_deg: f64,
    /// How high the main light stands.
    #[setting(default = 60.0, limits = range(5.0, 90.0).degrees())]
    pub light_elevation_deg: f64,
    /// The main light's colour.
    #[setting(default = Color::hex(0xffffff))]
    pub light_color: Color,
    /// How wide the main light looks. The wider, the softer its shadows. With none, the stage's own.
    #[setting(limits = range(0.0, 50.0).degrees().example(10.0))]
    pub light_size_deg: Option<f64>,
    /// Whether the main light casts shadows.
    #[setting(default = true)]
    pub shadows: bool,
    /// The light from all round, in place of the stage's own.
    pub surroundings: Option<Surroundings>,
    /// Darkens hollows, and where things meet.
    #[setting(limits = SHARE)]
    pub ambient_occlusion: f64,
    /// Adds the fine shadows where things touch.
    pub contact_shadows: bool,
    /// Blurs what is nearer or further than the focus.
    #[setting(limits = SHARE)]
    pub depth_of_field: f64,
    /// How far from the camera the picture is sharp. With none, at what the camera looks at.
    #[setting(limits = range(0.001, 1e6).slider(0.2, 30.0).log().unit("m").example(3.0))]
    pub focus_distance: Option<f64>,
    /// Thickens the air, so that the beams of lights show.
    #[setting(limits = SHARE)]
    pub haze: f64,
    /// Darkens the corners.
    #[setting(limits = SHARE)]
    pub vignette: f64,
    /// Rolls bright light off as film does. Without it, colours up to white are shown exactly.
    pub filmic: bool,
    /// Shows what the rigid-body solver sees.
    pub debug: Option<DebugView>,
}

#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub enum Stage {
    /// A dark room with a polished floor.
    Gallery,
    /// A bright room with a metre grid and a one-metre cube.
    Laboratory,
    /// A floor that curves up into a wall with no seam, under soft lamps.
    Studio,
    /// Open ground under the sun and a clear sky.
    Daylight,
}

/// The light that comes from all round, and that things mirror.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub struct Surroundings {
    /// What is there.
    pub source: Scenery,
    /// The strength of its light.
    #[setting(default = 1.0, limits = range(0.0, 1000.0).slider(0.0, 4.0))]
    pub strength: f64,
    /// Turns it about the vertical, from +z toward +x.
    #[setting(limits = ANGLE)]
    pub rotation_deg: f64,
    /// Shows it behind the scene, in place of the background.
    pub backdrop: bool,
    /// Blurs that backdrop.
    #[setting(limits = SHARE)]
    pub blur: f64,
}

/// What surrounds a scene.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub enum Scenery {
    /// A grey studio with large soft lamps, for anything.
    Softbox,
    /// A dark studio with long lamps, which draw the shapes of metal, glass and water.
    Strips,
    /// A clear day.
    Sky,
    /// A low orange glow under a deep blue sky.
    Sunset,
    /// Your own panorama.
    Hdri {
        /// An HDR, EXR, PNG or JPEG file that is twice as wide as it is high.
        path: FileName,
    },
}

impl Look {
    pub(crate) fn errors(&self, library: &Library) -> Option<Finding> {
        let Scenery::Hdri { path } = &self.surroundings.as_ref()?.source else {
            return None;
        };
        let cause = library.panorama(path).err()?;
        Some(Finding::new(
            Path::default()
                .then("look")
                .then("surroundings")
                .then("source")
                .then("path"),
            cause,
        ))
    }
}
