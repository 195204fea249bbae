use bevy::math::DVec3;

use super::{DIRECTION, OBJECT, POSITION, SIZE};
use crate::scene::{
    Color, Finding, Path,
    declare::{choice, settings},
    schema::range,
};

settings! {
    /// Joins a body to another, or to the world. Places and directions are the world's, with the bodies at their start.
    pub struct Joint {
        /// The name of a `Body`.
        body: String = String::new(), OBJECT;
        /// The name of the other `Body`. With none, the world.
        to: Option<String> = None, OBJECT;
        /// What it lets them do.
        kind: JointKind = JointKind::default();
        /// The pivot, or the far end of a spring or rope. With none, the centre of the other body, or else of this one.
        anchor: Option<DVec3> = None, POSITION;
        /// Where a spring or rope holds `body`. With none, at its centre.
        body_anchor: Option<DVec3> = None, POSITION;
        /// The force that breaks it for good.
        break_force: Option<f64> = None, range(0.0, 1e12).slider(1.0, 100_000.0).log().unit("N").example(1000.0);
        /// Whether the two bodies hit each other.
        collide: bool = false;
        /// The radius of the rod, rope or wire that is drawn. At 0 it is hidden.
        radius: f64 = 0.005, range(0.0, 1.0).slider(0.0, 0.05).unit("m");
        /// Its colour.
        color: Color = Color::hex(0x8a92a6);
    }
}

choice! {
    pub enum JointKind {
        /// Turns any way about the anchor.
        Ball,
        /// Turns about one axis.
        Hinge {
            /// The axis.
            axis: DVec3 = DVec3::Z, DIRECTION;
            /// How far it may turn from its start.
            limits: Option<HingeLimits> = None;
            /// Drives it.
            motor: Option<Motor> = None;
        },
        /// Does not move.
        Fixed,
        /// Pushes and pulls toward a length.
        Spring {
            /// Its stiffness.
            stiffness: f64 = 200.0, range(0.0, 1e9).slider(1.0, 100_000.0).log().unit("N/m");
            /// Its resistance to a change of length.
            resistance: f64 = 0.0, range(0.0, 1e7).slider(0.0, 50.0).unit("N·s/m");
            /// Its length at rest. With none, as it starts.
            length: Option<f64> = None, SIZE.example(0.5);
        },
        /// Pulls when it is taut.
        Rope {
            /// Its length. With none, as it starts.
            length: Option<f64> = None, SIZE.example(1.0);
        },
    }
}

settings! {
    /// The ends of a hinge's travel, by the right hand about its axis.
    pub struct HingeLimits {
        /// The lower end.
        min_deg: f64 = -45.0, range(-179.0, 179.0).unit("°");
        /// The upper end.
        max_deg: f64 = 45.0, range(-179.0, 179.0).unit("°");
    }
}

settings! {
    /// Turns a hinge at a steady speed.
    pub struct Motor {
        /// The speed, by the right hand about the axis.
        speed_deg: f64 = 90.0, range(-1e5, 1e5).slider(-720.0, 720.0).unit("°/s");
        /// The most that it can exert.
        torque: f64 = 100.0, range(0.0, 1e9).slider(0.01, 10_000.0).log().unit("N·m");
    }
}

impl Joint {
    pub(in crate::scene) fn errors(&self, path: &Path) -> Vec<Finding> {
        let (field, message) = match &self.kind {
            _ if !self.body.is_empty() && self.to.as_ref() == Some(&self.body) => {
                ("to", "a body cannot be joined to itself")
            }
            JointKind::Hinge { axis, .. } if *axis == DVec3::ZERO => ("kind.axis", "an axis cannot be (0, 0, 0)"),
            JointKind::Hinge {
                limits: Some(limits), ..
            } if limits.min_deg > limits.max_deg => ("kind.limits", "`min_deg` must not be above `max_deg`"),
            _ => return Vec::new(),
        };
        vec![Finding::new(path.then(field), message)]
    }
}
