//! Lamps.

#[cfg(feature = "render")]
mod draw;
mod settings;

pub use settings::{Light, LightShape, Ride};

use crate::{anchors::Holders, edits::ApplyEdits, outputs::ClosedForm, prelude::*};

impl ObjectKind for Light {
    const SOLVER: &'static str = "lights";

    fn plugin(app: &mut App) {
        app.register_output::<Carrier>()
            .add_observer(build)
            .add_in_order(ApplyEdits, EditSet::Link, link);
    }

    #[cfg(feature = "render")]
    fn add_painter(painters: &mut crate::draw::Painters) {
        painters.add(draw::paint);
    }

    fn placed(mut self, frame: Frame) -> Self {
        if self.ride.is_none() {
            self.position = frame.transform_point(self.position);
            self.target = frame.transform_point(self.target);
        }
        self
    }

    fn colors(&self) -> PointColors {
        PointColors::Plain(self.color)
    }

    fn errors(&self, path: &Path, _: Context) -> Vec<Finding> {
        let from = self.ride.as_ref().map_or(self.position, |ride| ride.offset);
        let is_aimless = self.shape != LightShape::Point && from == self.target;
        Vec::from_iter(
            is_aimless.then(|| Finding::new(path.then("target"), "it is aimed at itself; move it, or its target")),
        )
    }

    fn usage(&self, _: &Library) -> Usage {
        let lamps = self.ride.as_ref().map_or(1, |ride| ride.count.into());
        let is_wide = matches!(self.shape, LightShape::Area { .. } | LightShape::Sun);
        Usage {
            lamps,
            shadowed_lamps: lamps * u64::from(self.shadows),
            wide_lamps: lamps * u64::from(is_wide),
            ..Usage::default()
        }
    }
}

/// The object that a light rides on.
#[derive(Component, Clone, Default, PartialEq)]
pub struct Carrier(Option<ObjectId>);

impl State for Carrier {}

fn build(build: On<Build<Light>>, mut commands: Commands) {
    commands
        .entity(build.entity)
        .insert((Carrier::default(), ClosedForm(true), Picking::IGNORED));
}

fn link(lights: Query<(Entity, &Active<Light>, &mut Carrier)>, holders: Holders) {
    for (entity, settings, mut carrier) in lights {
        carrier.set_if_neq(Carrier(
            settings.ride.as_ref().and_then(|ride| holders.id(entity, &ride.object)),
        ));
    }
}
