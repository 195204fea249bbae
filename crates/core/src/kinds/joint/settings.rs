use crate::prelude::*;

const BODY: Limits = OBJECT.kinds(&["Body"]);

/// Joins a body to another, or to the world. Places and directions are the world's, with the bodies at their start.
#[derive(Settings, Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default)]
pub struct Joint {
    /// The name of a `Body`.
    #[setting(limits = BODY)]
    pub body: String,
    /// The name of the other `Body`. With none, the world.
    #[setting(limits = BODY)]
    pub to: Option<String>,
    /// What it lets them do.
    pub kind: JointKind,
    /// The pivot, or the far end of a spring or rope. With none, the centre of the other body, or else of this one.
    #[setting(limits = POSITION)]
    pub anchor: Option<DVec3>,
    /// Where a spring or rope holds `body`. With none, at its centre.
    #[setting(limits = POSITION)]
    pub body_anchor: Option<DVec3>,
    /// The force that breaks it for good.
    #[setting(limits = range(0.0, 1e12).slider(1.0, 100_000.0).log().unit("N").example(1000.0))]
    pub break_force: Option<f64>,
    /// Whether the two bodies hit each other.
    pub collide: bool,
    /// The radius of the rod, rope or wire that is drawn. At 0 it is hidden.
    #[setting(default = 0.005, limits = range(0.0, 1.0).slider(0.0, 0.05).unit("m"))]
    pub radius: f64,
    /// Its colour.
    #[setting(default = Color::hex(0x8a92a6))]
    pub color: Color,
}

/// What a joint lets its bodies do.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub enum JointKind {
    /// Turns any way about the anchor.
    Ball,
    /// Turns about one axis.
    Hinge {
        /// The axis.
        #[setting(default = DVec3::Z, limits = DIRECTION)]
        axis: DVec3,
        /// How far it may turn from its start.
        limits: Option<HingeLimits>,
        /// Drives it.
        motor: Option<Motor>,
    },
    /// Does not move.
    Fixed,
    /// Pushes and pulls toward a length.
    Spring {
        /// Its stiffness.
        #[setting(default = 200.0, limits = range(0.0, 1e9).slider(1.0, 100_000.0).log().unit("N/m"))]
        stiffness: f64,
        /// Its resistance to a change of length.
        #[setting(limits = range(0.0, 1e7).slider(0.0, 50.0).unit("N·s/m"))]
        resistance: f64,
        /// Its length at rest. With none, as it starts.
        #[setting(limits = SIZE.example(0.5))]
        length: Option<f64>,
    },
    /// Pulls when it is taut.
    Rope {
        /// Its length. With none, as it starts.
        #[setting(limits = SIZE.example(1.0))]
        length: Option<f64>,
    },
}

/// The ends of a hinge's travel, by the right hand about its axis.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub struct HingeLimits {
    /// The lower end.
    #[setting(default = -45.0, limits = range(-179.0, 179.0).degrees())]
    pub min_deg: f64,
    /// The upper end.
    #[setting(default = 45.0, limits = range(-179.0, 179.0).degrees())]
    pub max_deg: f64,
}

/// Turns a hinge at a steady speed.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub struct Motor {
    /// The speed, by the right hand about the axis.
    #[setting(default = 90.0, limits = range(-1e5, 1e5).slider(-720.0, 720.0).unit("°/s"))]
    pub speed_deg: f64,
    /// The most that it can exert.
    #[setting(default = 100.0, limits = range(0.0, 1e9).slider(0.01, 10_000.0).log().unit("N·m"))]
    pub torque: f64,
}
