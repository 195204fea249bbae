//! A character: it is animated first, and then its chains and springs follow.

mod animator;
#[cfg(feature = "render")]
mod draw;
mod gait;
mod settings;
mod springs;
mod state;
mod swinging;
mod systems;

use gait::Gait;
pub use settings::{BoneChain, BoneCollider, Character, Move, Ponytail, SpringGroup, Springs};
pub use state::{CharacterState, Stance};
pub use swinging::{TIE, TIE_DIRECTION};
pub use systems::{Perform, Skeleton};

use crate::{prelude::*, shape::Region};

impl ObjectKind for Character {
    const SOLVER: &'static str = "chains";

    fn plugin(app: &mut App) {
        systems::plugin(app);
    }

    #[cfg(feature = "render")]
    fn add_painter(painters: &mut crate::draw::Painters) {
        painters.add(draw::paint);
    }

    fn placed(mut self, frame: Frame) -> Self {
        self.position = frame.transform_point(self.position);
        self.heading_deg += frame.heading().to_degrees();
        self.motion.place(frame);
        self
    }

    fn colors(&self) -> PointColors {
        self.hair
            .as_ref()
            .map_or(PointColors::Plain(Color::hex(0xffffff)), |hair| (&hair.colors).into())
    }

    fn trail(&self) -> Option<&Trail> {
        let hair = self
            .hair
            .iter()
            .filter(|_| self.model.is_none())
            .map(|hair| &hair.trail);
        hair.chain(self.chains.iter().map(|(_, chain)| &chain.trail))
            .find_map(Option::as_ref)
    }

    fn errors(&self, path: &Path, context: Context) -> Vec<Finding> {
        self.rig_errors(path, context.library)
    }

    fn warnings(&self, path: &Path, context: Context) -> Vec<Finding> {
        let warning = self.model.as_ref().and_then(|file| context.library.model_warning(file));
        Vec::from_iter(warning.map(|message| Finding::new(path.then("model"), message)))
    }

    fn outline(&self, context: Context, points: &mut Vec<DVec3>) {
        let Ok(rig) = context.library.rig(self.model.as_ref()) else {
            return;
        };
        let (swing, _) = self.motion.oscillation();
        let facing = Gait::new(self, 1.0).facing() * (self.model_facing(&rig) * rig.facing.inverse()).as_dquat();
        for corner in (Region {
            min: rig.bounds.0.into(),
            max: rig.bounds.1.into(),
        })
        .corners()
        {
            let corner = self.position + facing * corner * self.scale;
            points.extend([corner - swing, corner + swing]);
        }
    }

    fn usage(&self, library: &Library) -> Usage {
        let mut usage = Usage {
            trailed_points: 1,
            ..Usage::default()
        };
        if let Ok(rig) = library.rig(self.model.as_ref()) {
            usage.bones = rig.bones.len() as u64;
            usage.triangles = rig
                .skins
                .iter()
                .map(|skin| skin.primitive.indices.len() as u64 / 3)
                .sum();
        }
        usage
    }
}
