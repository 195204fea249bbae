//! Hair, tails, ropes and ribbons.

#[cfg(feature = "render")]
pub(crate) mod draw;
mod settings;
mod shapes;
mod stepping;
mod strands;
mod systems;

pub use settings::{AtTip, BendLimits, Branches, Chain, ChainEnd, ChainStyle, Dynamics, TargetPose};
pub(crate) use shapes::arc;
pub(crate) use stepping::Plan;
pub(crate) use strands::{Mount, Strands};
pub(crate) use systems::ChainState;
pub use systems::TargetShape;

use super::Object;
use crate::prelude::*;

impl ObjectKind for Chain {
    const SOLVER: &'static str = "chains";
    const FOLLOWS_PLACEMENT: bool = true;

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

    fn errors(&self, path: &Path, context: Context) -> Vec<Finding> {
        let root = context.bone_error(path, &self.attach_to, &self.bone);
        let end = self
            .end
            .as_ref()
            .and_then(|end| context.bone_error(&path.then("end"), &end.attach_to, &end.bone));
        root.into_iter().chain(end).collect()
    }

    fn warnings(&self, path: &Path, context: Context) -> Vec<Finding> {
        let gap = self
            .held_at(context)
            .map(|tip| tip.distance(self.root))
            .filter(|gap| *gap > 1.001 * self.length);
        let message = gap.map(|gap| format!("its ends are {gap:.3} m apart, so it is made that long"));
        Vec::from_iter(message.map(|message| Finding::new(path.then("length"), message)))
    }

    fn outline(&self, context: Context, points: &mut Vec<DVec3>) {
        let shapes = shapes::shapes(self, self.held_at(context));
        let sampled = shapes.iter().step_by(shapes.len().div_ceil(40));
        points.extend(sampled.flatten().map(|&point| self.root + DVec3::from(point)));
        if self.end.is_none() {
            let down = (context.gravity * self.dynamics.gravity_scale).normalize_or_zero();
            let fall = down * self.length * (1.0 - self.dynamics.target_weight);
            points.extend([-0.3, 0.3].map(|side| self.root + fall + DVec3::X * side * self.length));
        }
    }

    fn usage(&self, _: &Library) -> Usage {
        let strands = u64::from(self.strands());
        Usage {
            segments: u64::from(self.segments) * strands,
            trailed_points: strands,
            ..Usage::default()
        }
    }
}

impl Chain {
    /// Where the settings alone say that the tip is held.
    fn held_at(&self, context: Context) -> Option<DVec3> {
        let end = self.end.as_ref()?;
        end.position
            .or_else(|| match context.objects.get(end.attach_to.as_deref()?)? {
                Object::Body(body) => Some(body.position),
                _ => None,
            })
    }
}
