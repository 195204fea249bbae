//! Single rigid bodies.

#[cfg(feature = "render")]
mod draw;
mod drive;
mod settings;
mod systems;

pub use settings::{Body, Motion};
pub use systems::BodyState;

use super::flight::Ballistics;
use crate::{
    overlap::Core,
    prelude::*,
    rigid::{Geometry, RigidWorld},
    shape::{Shape, rotation},
};

impl ObjectKind for Body {
    const SOLVER: &'static str = RigidWorld::SOLVER;

    fn plugin(app: &mut App) {
        systems::plugin(app);
    }

    #[cfg(feature = "render")]
    fn add_painter(painters: &mut crate::draw::Painters) {
        painters.add(draw::paint);
    }

    fn placed(mut self, frame: Frame) -> Self {
        self.position = frame.transform_point(self.position);
        self.rotation_deg = frame.transform_degrees(self.rotation_deg);
        self.velocity = frame.transform_vector(self.velocity);
        self.spin_deg = frame.transform_vector(self.spin_deg);
        self.motion.place(frame);
        self
    }

    fn colors(&self) -> PointColors {
        PointColors::Plain(self.color)
    }

    fn trail(&self) -> Option<&Trail> {
        self.look.trail.as_ref()
    }

    fn errors(&self, path: &Path, context: Context) -> Vec<Finding> {
        self.shape.errors(&path.then("shape"), context.library)
    }

    fn warnings(&self, path: &Path, context: Context) -> Vec<Finding> {
        self.shape.warnings(&path.then("shape"), context.library)
    }

    fn outline(&self, context: Context, points: &mut Vec<DVec3>) {
        let region = self
            .shape
            .bounds(self.position, rotation(self.rotation_deg), context.library);
        let (swing, _) = self.motion.oscillation();
        points.extend(region.corners().flat_map(|corner| [corner - swing, corner + swing]));
        if self.is_free() && (self.velocity != DVec3::ZERO || context.has_ground()) {
            let stand_in = match self.shape {
                Shape::Sphere { .. } => self.shape.clone(),
                _ => Shape::cuboid((region.max - region.min).max(DVec3::splat(1e-3))),
            };
            let geometry = Geometry::primitive(&stand_in, true);
            let law = Ballistics::of(
                &self.physics.resolved(),
                &geometry,
                context.gravity,
                context.air_density,
            );
            law.outline(self.position, self.velocity, context, points);
        }
    }

    fn body_count(&self) -> u64 {
        1
    }

    fn usage(&self, library: &Library) -> Usage {
        Usage {
            trailed_points: 1,
            start: self
                .is_free()
                .then(|| Core::of(&self.shape, self.position, rotation(self.rotation_deg), library)),
            ..self.shape.usage(library)
        }
    }

    fn body_mass(&self, library: &Library) -> Option<f64> {
        self.is_free().then(|| self.physics.rough_mass(&self.shape, library))
    }

    fn can_fall(&self) -> bool {
        self.is_free()
    }

    fn periods(&self, name: &str, _: Context) -> Vec<(String, f64)> {
        let (_, frequency) = self.motion.oscillation();
        let rates = [frequency, self.spin_deg.length() / 360.0].into_iter();
        rates
            .filter(|rate| *rate > 0.0 && !self.is_free())
            .map(|rate| (name.to_owned(), rate.recip()))
            .collect()
    }
}
