//! Liquids.

mod chains;
#[cfg(feature = "render")]
mod draw;
mod membranes;
mod settings;
mod state;
mod survey;
mod systems;
mod tank;

pub use settings::{Fluid, FluidView, Quantity, Shake, Spout};
pub use state::{FluidState, FluidSurface};
pub use tank::TankPose;

use crate::{prelude::*, shape::Region};

impl ObjectKind for Fluid {
    const SOLVER: &'static str = "fluid";

    fn plugin(app: &mut App) {
        systems::plugin(app);
    }

    #[cfg(feature = "render")]
    fn add_painter(painters: &mut crate::draw::Painters) {
        painters.add(draw::paint);
    }

    fn example(self) -> Self {
        let min = DVec3::new(-0.5, 0.0, -0.2);
        Self {
            tank: Some(Region {
                min,
                max: DVec3::new(0.5, 0.7, 0.2),
            }),
            blocks: vec![Region {
                min,
                max: DVec3::new(-0.16, 0.44, 0.2),
            }],
            ..self
        }
    }

    fn colors(&self) -> PointColors {
        (&self.colors).into()
    }

    fn trail(&self) -> Option<&Trail> {
        self.trail.as_ref()
    }

    fn errors(&self, path: &Path, _: Context) -> Vec<Finding> {
        self.size_errors(path)
    }

    fn warnings(&self, path: &Path, context: Context) -> Vec<Finding> {
        survey::warnings(self, context, path)
    }

    fn outline(&self, context: Context, points: &mut Vec<DVec3>) {
        survey::outline(self, context, points);
    }

    fn body_count(&self) -> u64 {
        if self.tank.is_some() { tank::PANES as u64 } else { 0 }
    }

    fn usage(&self, _: &Library) -> Usage {
        let particles = self.most_particles();
        Usage {
            liquid_particles: particles,
            trailed_points: (particles as f64 * self.trail_share) as u64,
            ..Usage::default()
        }
    }
}
