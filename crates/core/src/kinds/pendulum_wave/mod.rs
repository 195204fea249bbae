//! The pendulum wave. It runs by formula, unless its bobs are rigid bodies.

mod apparatus;
#[cfg(feature = "render")]
mod draw;
mod jointed;
mod settings;
mod systems;
mod touch;

pub use settings::{Group, PendulumWave, SwingDirection, Tuning, WaveLayout, WaveMotion};
pub use systems::{Pivots, WaveState};

use crate::prelude::*;

impl ObjectKind for PendulumWave {
    const SOLVER: &'static str = "pendulums";

    fn plugin(app: &mut App) {
        systems::plugin(app);
    }

    #[cfg(feature = "render")]
    fn add_painter(painters: &mut crate::draw::Painters) {
        painters.add(draw::paint);
    }

    fn colors(&self) -> PointColors {
        (&self.colors).into()
    }

    fn trail(&self) -> Option<&Trail> {
        self.trail.as_ref()
    }

    fn errors(&self, path: &Path, _: Context) -> Vec<Finding> {
        self.period_errors(path)
    }

    fn warnings(&self, path: &Path, context: Context) -> Vec<Finding> {
        apparatus::warnings(self, context.gravity, path)
    }

    fn outline(&self, context: Context, points: &mut Vec<DVec3>) {
        apparatus::outline(self, context.gravity, points);
    }

    fn body_count(&self) -> u64 {
        if matches!(self.motion, WaveMotion::Jointed { .. }) {
            self.count.into()
        } else {
            0
        }
    }

    fn usage(&self, _: &Library) -> Usage {
        Usage {
            pendulums: self.count.into(),
            overlapping_neighbours: 2.0 * (2.0 * self.bob_radius / self.spacing).floor(),
            trailed_points: self.count.into(),
            ..Usage::default()
        }
    }

    fn periods(&self, name: &str, context: Context) -> Vec<(String, f64)> {
        let mut periods = Vec::new();
        if let Tuning::Loop { seconds, .. } = self.tuning {
            periods.push((name.to_owned(), seconds));
        }
        for (index, pendulum) in apparatus::apparatus(self, context.gravity).pendulums.iter().enumerate() {
            if pendulum.swings_per_loop.is_none() && pendulum.frequency > 0.0 {
                periods.push((format!("pendulum {index} of {name}"), pendulum.frequency.recip()));
            }
        }
        periods
    }
}
