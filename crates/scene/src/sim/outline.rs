use bevy::math::DVec3;

use crate::{Scene, validate::play_cues};

/// Only this many cues are followed, to keep an edit quick.
const MAX_CUES: usize = 64;

/// Where a scene's action will be, for the camera and the stage. It comes from the settings, so it holds still.
#[derive(Clone, Debug)]
pub struct Outline {
    /// Never empty.
    pub points: Vec<DVec3>,
    pub low: DVec3,
    pub high: DVec3,
}

impl Outline {
    pub fn of(scene: &Scene) -> Self {
        let mut points = Vec::new();
        let mut add = |scene: &Scene, only: Option<&str>| {
            for (_, object) in scene
                .objects
                .iter()
                .filter(|(name, _)| only.is_none_or(|only| only == *name))
            {
                object.outline(scene.context(), &mut points);
            }
        };
        add(scene, None);
        play_cues(scene, &scene.cues[..scene.cues.len().min(MAX_CUES)], |_, outcome| {
            if let Ok((after, path)) = outcome
                && (path.object_name().is_some() || path.is_under("gravity"))
            {
                add(after, path.object_name());
            }
            true
        });
        if points.is_empty() {
            points = vec![DVec3::new(-1.0, 0.0, -1.0), DVec3::ONE];
        }
        let low = points.iter().copied().fold(DVec3::MAX, DVec3::min);
        let high = points.iter().copied().fold(DVec3::MIN, DVec3::max);
        Self { points, low, high }
    }

    pub fn shifted(&self, by: DVec3) -> Self {
        Self {
            points: self.points.iter().map(|point| point + by).collect(),
            low: self.low + by,
            high: self.high + by,
        }
    }

    pub fn centre(&self) -> DVec3 {
        self.low.midpoint(self.high)
    }

    pub fn radius(&self) -> f64 {
        (self.low.distance(self.high) / 2.0).max(0.02)
    }
}
