//! Balls that are fired, and expire.

#[cfg(feature = "render")]
mod draw;
mod settings;
mod systems;

pub use settings::{Aim, Launcher};
pub use systems::{LauncherState, Shoot};

use super::flight::{Ballistics, Theory};
use crate::{
    prelude::*,
    rigid::{Geometry, RigidWorld},
    shape::Shape,
};

impl ObjectKind for Launcher {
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
        self.velocity = frame.transform_vector(self.aimed_velocity());
        self.aim = None;
        self
    }

    fn colors(&self) -> PointColors {
        (&self.colors).into()
    }

    fn trail(&self) -> Option<&Trail> {
        self.look.trail.as_ref()
    }

    fn outline(&self, context: Context, points: &mut Vec<DVec3>) {
        let geometry = Geometry::primitive(&Shape::Sphere { radius: self.radius }, true);
        let air_density = if self.theory == Theory::Vacuum {
            0.0
        } else {
            context.air_density
        };
        let law = Ballistics::of(&self.physics.resolved(), &geometry, context.gravity, air_density);
        for ball in (0..self.salvo)
            .step_by(self.salvo.div_ceil(8) as usize)
            .chain([self.salvo - 1])
        {
            let (position, velocity) = settings::aim(self, ball);
            law.outline(position, velocity, context, points);
        }
    }

    fn body_count(&self) -> u64 {
        self.most_shots()
    }

    fn usage(&self, _: &Library) -> Usage {
        // A shot overlaps those that have not cleared the muzzle, ahead of it and behind.
        let each_way = 2.0 * self.radius / (self.aimed_velocity().length().max(1.0) * self.interval);
        let firings = self.most_shots() / u64::from(self.salvo);
        Usage {
            overlapping_neighbours: 2.0 * each_way.floor().min(firings as f64),
            trailed_points: self.most_shots().max(1),
            ..Usage::default()
        }
    }

    fn body_mass(&self, library: &Library) -> Option<f64> {
        Some(self.physics.rough_mass(&Shape::Sphere { radius: self.radius }, library))
    }

    fn can_fall(&self) -> bool {
        true
    }

    fn periods(&self, name: &str, _: Context) -> Vec<(String, f64)> {
        Vec::from_iter(self.shots.is_none().then(|| (name.to_owned(), self.interval)))
    }

    fn transient_seconds(&self) -> f64 {
        if self.shots.is_none() { self.lifetime } else { 0.0 }
    }
}
