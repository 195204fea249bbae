//! How objects look, whatever their kind.

use bevy::{
    color::{Hsva, Srgba},
    math::DVec3,
    reflect::Reflect,
};

use crate::settings::{Color, Settings, ranges::*};

/// How a surface takes the light.
#[derive(Settings, Reflect, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Surface {
    /// Like polished plastic.
    Gloss,
    /// With a soft lustre.
    Satin,
    /// Like clay.
    Matte,
    /// Mirrors its surroundings, in its own colour.
    Metal,
    /// Clear, and bends what is behind it.
    Glass,
    /// Lets light through, and is deeper in colour where it is thick.
    Jelly,
    /// With long highlights, and glows against the light.
    Silk,
    /// Dark where it faces the eye, and bright at its folds.
    Velvet,
    /// With a highlight that runs across its strands.
    Hair,
    /// Has exactly its colour, whatever the light.
    Unlit,
}

/// A named surface, and numbers that stand in for its own. In scene files these fields stand in the object itself.
#[derive(Settings, Reflect, Clone, Copy, Debug, PartialEq)]
pub struct Finish {
    /// How it takes the light.
    pub surface: Surface,
    /// From a mirror at 0 to chalk at 1. With none, the surface's own.
    #[setting(limits = SHARE.example(0.3))]
    pub roughness: Option<f64>,
    /// 1 is bare metal. With none, the surface's own.
    #[setting(limits = SHARE.example(1.0))]
    pub metallic: Option<f64>,
    /// The strength of a clear varnish on top.
    #[setting(limits = SHARE.example(1.0))]
    pub clearcoat: Option<f64>,
    /// The share of the light that comes through from behind, as through paper. With none, the surface's own.
    #[setting(limits = SHARE.example(0.4))]
    pub translucency: Option<f64>,
}

impl Finish {
    /// A surface with its own numbers.
    pub const fn of(surface: Surface) -> Self {
        Self {
            surface,
            roughness: None,
            metallic: None,
            clearcoat: None,
            translucency: None,
        }
    }
}

/// What an object's `own_materials` comes to. `is_colored` says whether its colours differ from their defaults.
pub fn shows_own_materials(setting: Option<bool>, is_colored: bool) -> bool {
    setting.unwrap_or(!is_colored)
}

/// A glowing ribbon behind each of an object's points, in the point's colour.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub struct Trail {
    /// How long it takes to fade, in simulated time.
    #[setting(default = 1.2, limits = range(0.01, 3600.0).slider(0.1, 60.0).log().unit("s"))]
    pub seconds: f64,
    /// Keeps the trail without fading. When its memory is full, the oldest part gives way.
    pub permanent: bool,
    /// Its width at the head.
    #[setting(default = 0.02, limits = range(0.0001, 10.0).slider(0.001, 0.2).log().unit("m"))]
    pub width: f64,
    /// How much of that width it has lost at the tail.
    #[setting(default = 0.85, limits = SHARE)]
    pub taper: f64,
    /// Light beyond its plain colour, which blooms.
    #[setting(default = 2.0, limits = GLOW)]
    pub glow: f64,
    /// How much it hides what is behind it, at the head.
    #[setting(default = 0.9, limits = SHARE)]
    pub opacity: f64,
    /// Carries the trail away as it ages, like paper moving under a pen.
    #[setting(limits = range(-100.0, 100.0).slider(-1.0, 1.0).unit("m/s"))]
    pub drift: DVec3,
}

/// Colours that run along an object's points.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub enum Palette {
    /// From deep blue through violet to amber.
    ColdToWarm,
    /// Round the hue wheel.
    Hues {
        /// The first hue: 0 is red, 120 green and 240 blue.
        #[setting(limits = ANGLE.slider(0.0, 360.0))]
        start_deg: f64,
        /// How far round the wheel the last one is.
        #[setting(default = 300.0, limits = ANGLE.slider(-360.0, 360.0))]
        span_deg: f64,
        /// 0 is white and 1 is pure colour.
        #[setting(default = 0.85, limits = SHARE)]
        saturation: f64,
    },
    /// Through your own colours, evenly spaced.
    Stops {
        /// The colours, first to last. One gives a plain colour.
        #[setting(default = vec![Color::hex(0x19d3c5), Color::hex(0xff4f8b)], limits = ANY.items(1, 256))]
        colors: Vec<Color>,
    },
}

impl Palette {
    /// The colour at `shade`, from 0 to 1.
    pub fn at(&self, shade: f32) -> Color {
        let through = |stops: &[Color]| {
            let place = shade.clamp(0.0, 1.0) * (stops.len() - 1) as f32;
            stops[place as usize].mix(stops[place.ceil() as usize], place.fract())
        };
        match self {
            Self::ColdToWarm => through(&[0x14c8ff, 0x2f62ff, 0x9a3dff, 0xff2e88, 0xff6a2b, 0xffc233].map(Color::hex)),
            Self::Stops { colors } => through(colors),
            Self::Hues {
                start_deg,
                span_deg,
                saturation,
            } => {
                let hue = (start_deg + span_deg * f64::from(shade)).rem_euclid(360.0);
                Srgba::from(Hsva::hsv(hue as f32, *saturation as f32, 1.0)).into()
            }
        }
    }
}

/// The colours of an object's points.
#[derive(Clone, Debug, PartialEq)]
pub enum PointColors {
    Plain(Color),
    Palette(Palette),
}

impl PointColors {
    /// The colour of a point of this shade.
    pub fn at(&self, shade: f32) -> Color {
        match self {
            Self::Plain(color) => *color,
            Self::Palette(palette) => palette.at(shade),
        }
    }
}

impl From<&Palette> for PointColors {
    fn from(palette: &Palette) -> Self {
        Self::Palette(palette.clone())
    }
}
