use crate::prelude::*;

/// A lamp. It lights the picture, and touches nothing.
#[derive(Settings, Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default)]
pub struct Light {
    /// What kind of lamp it is.
    pub shape: LightShape,
    /// Where it is. A sun is far off, in this direction from its target.
    #[setting(default = DVec3::new(1.0, 2.0, 1.0), limits = POSITION)]
    pub position: DVec3,
    /// What it is aimed at.
    #[setting(limits = POSITION)]
    pub target: DVec3,
    /// Its colour.
    #[setting(default = Color::hex(0xffffff))]
    pub color: Color,
    /// At 1 it lights a white thing well from two metres, and a sun does so anywhere. Twice as far needs four times this.
    #[setting(default = 1.0, limits = range(0.0, 1e6).slider(0.01, 30.0).log())]
    pub brightness: f64,
    /// Its radius. The larger it looks from a thing, the softer is that thing's shadow. An area light has its own size.
    #[setting(default = 0.1, limits = range(0.0, 1000.0).slider(0.0, 1.0).unit("m"))]
    pub radius: f64,
    /// Whether it casts shadows.
    #[setting(default = true)]
    pub shadows: bool,
    /// Has an object carry it, in place of its position.
    pub ride: Option<Ride>,
}

/// What kind of lamp a light is.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub enum LightShape {
    /// A bulb, which shines every way.
    Point,
    /// A cone of light.
    Spot {
        /// The angle across the cone.
        #[setting(default = 45.0, limits = range(1.0, 160.0).degrees())]
        angle_deg: f64,
        /// The share of that over which its edge fades.
        #[setting(default = 0.5, limits = SHARE)]
        blend: f64,
    },
    /// A glowing panel, like a window or a soft box.
    Area {
        /// Its width.
        #[setting(default = 1.0, limits = SIZE.slider(0.1, 5.0))]
        width: f64,
        /// Its height.
        #[setting(default = 1.0, limits = SIZE.slider(0.1, 5.0))]
        height: f64,
    },
    /// Parallel light, as strong everywhere.
    Sun,
}

/// Where on an object a light rides.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub struct Ride {
    /// The object.
    #[setting(limits = OBJECT)]
    pub object: String,
    /// The first of its points that carries the light, such as a bob's number. A body has only point 0.
    #[setting(limits = range(0.0, 1e9).slider(0.0, 40.0))]
    pub point: u32,
    /// How many of its points carry one each, from that one on.
    #[setting(default = 1, limits = range(1.0, 64.0))]
    pub count: u32,
    /// The light's place from the point. It turns with a body, and so does the way from there to `target`.
    #[setting(limits = POSITION.slider(-1.0, 1.0))]
    pub offset: DVec3,
    /// Multiplies the light's colour by the point's.
    #[setting(default = true)]
    pub tinted: bool,
}
