use crate::{
    kinds::flight::Theory,
    prelude::*,
    rigid::{BodyLook, BodyPhysics},
    shape::Shape,
};

/// One rigid body. Its point is its centre.
#[derive(Settings, Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default)]
pub struct Body {
    /// Its shape.
    pub shape: Shape,
    /// What moves it. One that is not free carries what stands on it.
    #[setting(default = Motion::Free)]
    pub motion: Motion,
    /// Where it starts. Changing this moves it.
    #[setting(default = DVec3::Y, limits = POSITION)]
    pub position: DVec3,
    /// Its turn about x, then y, then z.
    #[setting(limits = ANGLE)]
    pub rotation_deg: DVec3,
    /// A free body's velocity at the start.
    #[setting(limits = VELOCITY)]
    pub velocity: DVec3,
    /// Its spin about each axis: at the start if it is free, and otherwise for good.
    #[setting(limits = range(-1e6, 1e6).slider(-720.0, 720.0).unit("°/s"))]
    pub spin_deg: DVec3,
    /// Draws the path that it should take until it first touches something.
    #[setting(default = Theory::Off)]
    pub theory: Theory,
    /// Draws it. A hidden body still collides.
    #[setting(default = true)]
    pub visible: bool,
    /// Its colour.
    #[setting(default = Color::hex(0xff7a3d))]
    pub color: Color,
    /// Shows a model's own materials. With none, it does so unless it is given a colour.
    pub own_materials: Option<bool>,
    /// What it is made of.
    #[setting(flatten)]
    pub physics: BodyPhysics,
    /// How it is drawn.
    #[setting(flatten)]
    pub look: BodyLook,
}

/// What moves a body or a character.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub enum Motion {
    /// Forces and contacts move it.
    Free,
    /// Only its position, rotation and spin move it.
    Fixed,
    /// Like `Fixed`, with amplitude · sin(2π · frequency · t) added.
    Oscillate {
        /// How far it goes each way.
        #[setting(default = DVec3::new(0.2, 0.0, 0.0), limits = POSITION.slider(-1.0, 1.0))]
        amplitude: DVec3,
        /// Round trips a second.
        #[setting(default = 0.5, limits = range(0.0, 200.0).slider(0.0, 5.0).unit("Hz"))]
        frequency: f64,
    },
}

impl Motion {
    /// How far it goes each way, and how many times a second.
    pub(crate) fn oscillation(&self) -> (DVec3, f64) {
        match *self {
            Self::Oscillate { amplitude, frequency } => (amplitude, frequency),
            _ => (DVec3::ZERO, 0.0),
        }
    }

    pub(crate) fn place(&mut self, frame: Frame) {
        if let Self::Oscillate { amplitude, .. } = self {
            *amplitude = frame.transform_vector(*amplitude);
        }
    }
}

impl Body {
    pub(crate) fn is_free(&self) -> bool {
        self.motion == Motion::Free
    }
}
