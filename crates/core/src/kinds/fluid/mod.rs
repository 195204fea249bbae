//! Liquids.

mod block;
mod chains;
#[cfg(feature = "render")]
mod draw;
#[cfg(all(feature = "render", feature = "gpu"))]
mod draw_on_gpu;
#[cfg(feature = "render")]
mod draw_whitewater;
mod dye;
mod engine;
mod fill;
mod group;
mod membranes;
mod outputs;
mod settings;
mod spout;
mod state;
mod survey;
mod systems;
mod tank;
mod wetness;
mod whitewater;

pub use block::Block;
pub use outputs::FluidSurface;
pub use settings::{Backend, Fluid, FluidView, Quantity, Shake};
pub use spout::{Spout, SpoutShape};
pub use state::FluidState;
pub use tank::TankPose;
pub use wetness::Wetness;
pub use whitewater::{Phase, Whitewater};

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

    fn at_quality(&self, quality: f64) -> Option<Self> {
        let spacing = self.spacing_at(quality);
        Some(Self {
            spacing,
            budget: self.budget_at(spacing).min(u32::MAX.into()) as u32,
            ..self.clone()
        })
    }

    fn example(self) -> Self {
        let min = DVec3::new(-0.5, 0.0, -0.2);
        Self {
            tank: Some(Region {
                min,
                max: DVec3::new(0.5, 0.7, 0.2),
            }),
            spray: 1.0,
            caustics: 1.0,
            blocks: vec![Block {
                min,
                max: DVec3::new(-0.16, 0.44, 0.2),
                ..Block::default()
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

    fn errors(&self, path: &Path, context: Context) -> Vec<Finding> {
        self.size_errors(path, context.library)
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

    fn usage(&self, library: &Library) -> Usage {
        let particles = self.most_particles(self.spacing, library);
        let shapes = self.blocks.iter().filter_map(|block| block.shape.as_ref());
        Usage {
            triangles: shapes.map(|shape| shape.usage(library).triangles).sum(),
            liquid_particles: particles,
            trailed_points: (particles as f64 * self.trail_share) as u64,
            ..Usage::default()
        }
    }
}
