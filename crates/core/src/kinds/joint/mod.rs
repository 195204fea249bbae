//! Joints between bodies.

mod constraint;
#[cfg(feature = "render")]
mod draw;
mod settings;
mod systems;

pub use settings::{HingeLimits, Joint, JointKind, Motor};
pub use systems::JointState;

use super::Object;
use crate::{prelude::*, rigid::RigidWorld};

impl ObjectKind for Joint {
    const SOLVER: &'static str = RigidWorld::SOLVER;

    fn plugin(app: &mut App) {
        systems::plugin(app);
    }

    #[cfg(feature = "render")]
    fn add_painter(painters: &mut crate::draw::Painters) {
        painters.add(draw::paint);
    }

    fn placed(mut self, frame: Frame) -> Self {
        for anchor in [&mut self.anchor, &mut self.body_anchor].into_iter().flatten() {
            *anchor = frame.transform_point(*anchor);
        }
        if let JointKind::Hinge { axis, .. } = &mut self.kind {
            *axis = frame.transform_vector(*axis);
        }
        self
    }

    fn colors(&self) -> PointColors {
        PointColors::Plain(self.color)
    }

    fn errors(&self, path: &Path, _: Context) -> Vec<Finding> {
        let (field, message) = match &self.kind {
            _ if !self.body.is_empty() && self.to.as_ref() == Some(&self.body) => {
                ("to", "a body cannot be joined to itself")
            }
            JointKind::Hinge { axis, .. } if *axis == DVec3::ZERO => ("kind.axis", "an axis cannot be (0, 0, 0)"),
            JointKind::Hinge {
                limits: Some(limits), ..
            } if limits.min_deg > limits.max_deg => ("kind.limits", "`min_deg` must not be above `max_deg`"),
            _ => return Vec::new(),
        };
        vec![Finding::new(path.then(field), message)]
    }

    fn warnings(&self, path: &Path, _: Context) -> Vec<Finding> {
        Vec::from_iter(
            self.body
                .is_empty()
                .then(|| Finding::new(path.then("body"), "name the body to join")),
        )
    }

    /// The anchor, and the room that a free body needs to swing under it.
    fn outline(&self, context: Context, points: &mut Vec<DVec3>) {
        let Some(anchor) = self.anchor else { return };
        points.push(anchor);
        if let Some(Object::Body(body)) = context.objects.get(&self.body)
            && body.is_free()
            && self.kind != JointKind::Fixed
        {
            let arm = body.position - anchor;
            points.extend([
                anchor - DVec3::Y * arm.length(),
                anchor + arm * DVec3::new(-1.0, 1.0, -1.0),
            ]);
        }
    }
}
