//! A source of light, whichever program shows it.

use bevy::prelude::*;

/// It shines along its −z.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lamp {
    pub transform: Transform,
    /// Linear.
    pub color: Vec3,
    /// How bright a white thing that faces it looks, where 1 is the screen's white. Except for a sun, that is at a metre.
    pub strength: f32,
    pub shape: LampShape,
    pub casts_shadows: bool,
}

/// Sizes are in metres, and angles in radians.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LampShape {
    Point {
        radius: f32,
    },
    /// Its light fades between the two angles from its axis.
    Spot {
        radius: f32,
        inner: f32,
        outer: f32,
    },
    Area {
        size: Vec2,
    },
    /// The angle is that across its disc.
    Sun {
        angle: f32,
    },
}
