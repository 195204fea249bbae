use bevy::math::DVec3;

use super::POSITION;
use crate::scene::{declare::settings, schema::range};

settings! {
    /// How rigid bodies are solved.
    pub struct Physics {
        /// Steps in a tick. With none: 16 at 60 Hz for a few bodies, fewer for many, more for small ones.
        substeps: Option<u32> = None, range(1.0, 256.0).slider(1.0, 64.0).log().example(8.0);
        /// Passes of the solver in each step. Tall stacks and heavy loads need more.
        iterations: u32 = 4, range(1.0, 50.0);
        /// The gap at which a contact begins to be watched. With none, a tenth of the thinnest body, up to 2 cm.
        contact_margin: Option<f64> = None, range(0.0, 1.0).slider(0.0, 0.05).unit("m").example(0.002);
        /// Saves work on bodies far from a point.
        detail: Option<Detail> = None;
    }
}

settings! {
    /// Level of detail. It depends on a point in the scene and not on the camera, so every view shows the same motion.
    pub struct Detail {
        /// The point that matters.
        focus: DVec3 = DVec3::ZERO, POSITION;
        /// Past this distance, any shape but a sphere collides as its bounding box.
        simple_beyond: f64 = 10.0, range(0.0, 1e6).slider(0.0, 50.0).unit("m");
        /// Past this distance a body freezes, until the focus comes near again.
        frozen_beyond: f64 = 30.0, range(0.0, 1e6).slider(0.0, 100.0).unit("m");
    }
}
