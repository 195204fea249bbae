use std::hash::{Hash, Hasher};

use bevy::{
    color::{Hsva, Srgba},
    math::DVec3,
};

use super::{ANGLE, GLOW, SHARE};
use crate::scene::{
    Color,
    declare::{choice, settings},
    schema::{ANY, range},
};

settings! {
    /// The stage and the light.
    pub struct Look {
        /// The room that the scene stands in.
        stage: Stage = Stage::Gallery;
        /// Draws the stage's floor and fittings. Without them there is only the background.
        show_stage: bool = true;
        /// The colour behind everything. With none, the stage's own.
        background: Option<Color> = None;
        /// Draws a metre grid on the floor. With none, only the laboratory has one.
        grid: Option<bool> = None;
        /// How much the floor mirrors. With none, the stage's own.
        reflection: Option<f64> = None, SHARE.example(0.3);
        /// The strength of the halo round whatever glows.
        bloom: f64 = 1.0, range(0.0, 4.0);
        /// The strength of the light.
        brightness: f64 = 1.0, range(0.0, 4.0);
        /// Where the main light stands, from +z toward +x.
        light_azimuth_deg: f64 = 20.0, ANGLE;
        /// How high the main light stands.
        light_elevation_deg: f64 = 60.0, range(5.0, 90.0).unit("°");
        /// Whether the main light casts shadows.
        shadows: bool = true;
        /// Shows what the rigid-body solver sees.
        debug: Option<DebugView> = None;
    }
}

settings! {
    /// Lines drawn over the picture.
    pub struct DebugView {
        /// The shapes that collide.
        colliders: bool = true;
        /// The box round each collider.
        bounds: bool = false;
        /// Contact points with their normals.
        contacts: bool = true;
        /// Each joint's anchors, and the gap between them.
        joints: bool = true;
        /// Turns the colliders of sleeping bodies blue.
        sleeping: bool = true;
    }
}

choice! {
    pub enum Surface {
        /// Like polished plastic.
        Gloss,
        /// With a soft sheen, like silk.
        Satin,
        /// Like clay.
        Matte,
        /// Like brushed metal.
        Metal,
        /// Lets what is behind it show.
        Glass,
    }
}

choice! {
    pub enum Stage {
        /// A dark room with a polished floor.
        Gallery,
        /// A bright room with a metre grid and a one-metre cube.
        Laboratory,
    }
}

settings! {
    /// A glowing ribbon behind each of an object's points, in the point's colour.
    pub struct Trail {
        /// How long it takes to fade, in simulated time.
        seconds: f64 = 1.2, range(0.01, 3600.0).slider(0.1, 60.0).log().unit("s");
        /// Keeps the trail without fading. When its memory is full, the oldest part gives way.
        permanent: bool = false;
        /// Its width at the head.
        width: f64 = 0.02, range(0.0001, 10.0).slider(0.001, 0.2).log().unit("m");
        /// How much of that width it has lost at the tail.
        taper: f64 = 0.85, SHARE;
        /// Light beyond its plain colour, which blooms.
        glow: f64 = 2.0, GLOW;
        /// How much it hides what is behind it, at the head.
        opacity: f64 = 0.9, SHARE;
        /// Carries the trail away as it ages, like paper moving under a pen.
        drift: DVec3 = DVec3::ZERO, range(-100.0, 100.0).slider(-1.0, 1.0).unit("m/s");
    }
}

choice! {
    pub enum Palette {
        /// From deep blue through violet to amber.
        ColdToWarm,
        /// Round the hue wheel.
        Hues {
            /// The first hue: 0 is red, 120 green and 240 blue.
            start_deg: f64 = 0.0, ANGLE.slider(0.0, 360.0);
            /// How far round the wheel the last one is.
            span_deg: f64 = 300.0, ANGLE.slider(-360.0, 360.0);
            /// 0 is white and 1 is pure colour.
            saturation: f64 = 0.85, SHARE;
        },
        /// Through your own colours, evenly spaced.
        Stops {
            /// The colours, first to last. One gives a plain colour.
            colors: Vec<Color> = vec![Color::hex(0x19d3c5), Color::hex(0xff4f8b)], ANY.items(1, 256);
        },
    }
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

impl Copy for Surface {}

impl Eq for Surface {}

impl Hash for Surface {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::mem::discriminant(self).hash(state);
    }
}
