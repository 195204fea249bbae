use bevy::{math::DVec3, reflect::Reflect};
use kinetarium_core::settings::{Settings, ranges::*};

use crate::FileName;

/// A video of the real thing. What it shows lies in the x-y plane, so compare it from the front.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub struct Reference {
    /// Any video file that ffmpeg reads.
    pub path: FileName,
    /// Where it is shown.
    pub placement: Placement,
    /// The middle of its frame, in the scene.
    #[setting(default = DVec3::Y, limits = POSITION)]
    pub position: DVec3,
    /// The width of what it shows.
    #[setting(default = 3.0, limits = SIZE)]
    pub width: f64,
    /// Its own time at the scene's time 0.
    #[setting(limits = range(-1e6, 1e6).slider(0.0, 10.0).unit("s"))]
    pub start: f64,
    /// Its seconds for each real one: 8 for a film of 240 frames a second that plays at 30.
    #[setting(default = 1.0, limits = range(0.001, 10_000.0).slider(1.0, 32.0).log())]
    pub slow_motion: f64,
}

#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub enum Placement {
    /// In the left half of the picture.
    Beside,
    /// Behind the objects, in place of the stage.
    Behind,
    /// In front of everything.
    Over {
        /// How much it hides.
        #[setting(default = 0.5, limits = SHARE)]
        opacity: f64,
    },
}

impl Reference {
    /// The video's own time at this time of the scene.
    pub fn video_time(&self, time: f64) -> f64 {
        self.start + time * self.slow_motion
    }

    pub fn scene_time(&self, video_time: f64) -> f64 {
        (video_time - self.start) / self.slow_motion
    }
}

#[cfg(feature = "media")]
impl crate::Scene {
    pub(crate) fn reference_error(&self) -> Option<crate::Finding> {
        let name = Some(&self.reference.as_ref()?.path).filter(|name| !name.0.is_empty())?;
        let cause = crate::media::video(&self.library, name).err()?;
        Some(crate::Finding::new(
            crate::Path::default().then("reference.path"),
            cause,
        ))
    }
}
