//! The ground.

use std::sync::Arc;

use rapier3d::prelude::{RigidBodyBuilder, RigidBodyHandle};

use crate::{
    outputs::ClosedForm,
    prelude::*,
    rigid::{BodyMaterial, BodyPhysics, FRICTION, Geometry, Material, RigidWorld},
};

/// The endless plane y = 0, on layer 0. A scene without one has no floor.
#[derive(Settings, Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default)]
pub struct Ground {
    /// Gives the friction and restitution that are not set.
    #[setting(default = Material::Plastic)]
    pub material: Material,
    /// Coulomb friction.
    #[setting(limits = FRICTION)]
    pub friction: Option<f64>,
    /// The share of their closing speed with which things rebound.
    #[setting(limits = SHARE.example(0.5))]
    pub restitution: Option<f64>,
}

impl Ground {
    fn resolved(&self) -> BodyMaterial {
        let Self {
            material,
            friction,
            restitution,
        } = self.clone();
        BodyPhysics {
            material,
            friction,
            restitution,
            ..BodyPhysics::default()
        }
        .resolved()
    }
}

impl ObjectKind for Ground {
    const SOLVER: &'static str = RigidWorld::SOLVER;

    fn plugin(app: &mut App) {
        app.register_state::<GroundState>()
            .add_observer(build)
            .add_observer(retune);
    }
}

#[derive(Component, Clone)]
struct GroundState {
    handle: RigidBodyHandle,
    geometry: Arc<Geometry>,
}

impl State for GroundState {}

fn build(build: On<Build<Ground>>, mut rigid: ResMut<RigidWorld>, mut commands: Commands) {
    let geometry = Geometry::ground();
    let body = RigidBodyBuilder::fixed().pose(crate::rigid::pose(
        build.frame.position,
        build.frame.rotation.as_dquat(),
    ));
    let handle = rigid.insert((build.id, 0), body, &geometry, &build.settings.resolved());
    commands
        .entity(build.entity)
        .insert((GroundState { handle, geometry }, ClosedForm(true)));
}

fn retune(
    mut retune: On<Retune<Ground>>,
    grounds: Query<(&GroundState, &crate::anchors::BuiltAt)>,
    mut rigid: ResMut<RigidWorld>,
) -> Result {
    let (state, built_at) = grounds.get(retune.entity)?;
    retune.needs_rebuild = built_at.0 != retune.frame;
    rigid.refit(state.handle, &state.geometry, &retune.new.resolved());
    Ok(())
}
