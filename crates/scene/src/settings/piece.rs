use bevy::{math::UVec2, reflect::Reflect};
use kinetarium_core::settings::{Settings, ranges::*};

use crate::{Finding, Path};

/// The scene as a film. `record` uses these where its flags leave them open.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub struct Piece {
    /// How long it is.
    #[setting(limits = range(0.1, 1e6).slider(1.0, 120.0).unit("s").example(10.0))]
    pub seconds: Option<f64>,
    /// Its width and height in pixels. The window shows that shape.
    #[setting(limits = range(16.0, 65_536.0).slider(16.0, 4096.0).unit("px").example(1080.0))]
    pub size: Option<UVec2>,
    /// How its end leads into its start.
    pub looping: Looping,
}

#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub enum Looping {
    /// It does not.
    Once,
    /// Everything in it repeats. A recording is one round, however long that is.
    Exact,
    /// The end fades into the start.
    Crossfade {
        /// How long that takes.
        #[setting(default = 2.0, limits = range(0.001, 600.0).slider(0.1, 10.0).unit("s"))]
        seconds: f64,
    },
}

impl Piece {
    pub(crate) fn errors(&self) -> Option<Finding> {
        let Looping::Crossfade { seconds } = self.looping else {
            return None;
        };
        let path = Path::default().then("piece.looping");
        (seconds > self.seconds?).then(|| Finding::new(path, "the cross-fade cannot be longer than the piece"))
    }
}
