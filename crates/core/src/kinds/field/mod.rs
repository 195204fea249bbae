//! Force fields. They act on whatever is simulated, and not on what follows a formula.

mod settings;

use bevy::app::Plugin;
use kinetarium_solvers::field::{AccelerationField, Fields as SolverFields, StillWater, Turbulence, WindField};
pub use settings::{Noise, Radial, Vortex, Wind};

use crate::{edits::ApplyEdits, outputs::ClosedForm, prelude::*, rigid::RigidWorld, tick::SolveOrder};

/// Gravity, the air and all force fields, as the solvers take them.
#[derive(Resource, Clone, Default, Deref, DerefMut)]
pub struct ForceFields(SolverFields);

/// One object's part in the [`ForceFields`].
#[derive(Component, Clone)]
pub enum ForceField {
    Wind(Box<WindField>),
    Acceleration(AccelerationField),
    StillWater(StillWater),
}

impl State for ForceField {}

/// A kind of object that is a force field.
pub trait FieldKind: ObjectKind {
    fn force_field(&self) -> ForceField;
}

pub struct ForceFieldsPlugin;

impl Plugin for ForceFieldsPlugin {
    fn build(&self, app: &mut App) {
        app.init_state_resource::<ForceFields>()
            .register_state::<ForceField>()
            .add_in_order(ApplyEdits, EditSet::Fields, gather_fields);
    }
}

/// Keeps the [`ForceField`] of each object of this kind in line with its settings.
pub fn observe_field<K: FieldKind>(app: &mut App) {
    app.add_observer(|build: On<Build<K>>, mut commands: Commands| {
        commands.entity(build.entity).insert(build.settings.force_field());
    });
    app.add_observer(|retune: On<Retune<K>>, mut commands: Commands| {
        commands.entity(retune.entity).insert(retune.new.force_field());
    });
}

/// The plugin of a kind that is a force field and nothing more.
fn plugin<K: FieldKind>(app: &mut App) {
    observe_field::<K>(app);
    app.add_observer(|build: On<Build<K>>, mut commands: Commands| {
        commands.entity(build.entity).insert(ClosedForm(true));
    });
}

fn gather_fields(
    objects: Query<&ForceField>,
    order: Res<SolveOrder>,
    mut fields: ResMut<ForceFields>,
    mut rigid: ResMut<RigidWorld>,
) {
    let mut gathered = SolverFields {
        gravity: fields.gravity,
        air_density: fields.air_density,
        ..SolverFields::default()
    };
    for field in objects.iter_many(order.entities()) {
        match field.clone() {
            ForceField::Wind(breeze) => gathered.winds.push(*breeze),
            ForceField::Acceleration(push) => gathered.accelerations.push(push),
            ForceField::StillWater(basin) => gathered.pools.push(basin),
        }
    }
    if gathered != fields.0 {
        fields.0 = gathered;
        // Rapier lets a sleeping body ignore new forces.
        rigid.wake_all();
    }
}

impl ObjectKind for Wind {
    const SOLVER: &'static str = "fields";

    fn plugin(app: &mut App) {
        plugin::<Self>(app);
    }

    fn placed(self, frame: Frame) -> Self {
        Self {
            velocity: frame.transform_vector(self.velocity),
            ..self
        }
    }
}

impl FieldKind for Wind {
    fn force_field(&self) -> ForceField {
        ForceField::Wind(Box::new(WindField {
            velocity: self.velocity.as_vec3(),
            gust_speed: (self.velocity.length() * self.gusts) as f32,
            gusts: Turbulence::new(self.seed.into(), self.gust_size, self.gust_seconds),
        }))
    }
}

impl ObjectKind for Vortex {
    const SOLVER: &'static str = "fields";

    fn plugin(app: &mut App) {
        plugin::<Self>(app);
    }

    fn placed(self, frame: Frame) -> Self {
        Self {
            position: frame.transform_point(self.position),
            axis: frame.transform_vector(self.axis),
            ..self
        }
    }
}

impl FieldKind for Vortex {
    fn force_field(&self) -> ForceField {
        ForceField::Acceleration(AccelerationField::Vortex {
            centre: self.position.as_vec3(),
            axis: self.axis.as_vec3().normalize_or(Vec3::Y),
            radius: self.radius as f32,
            swirl: self.strength as f32,
            pull: self.pull as f32,
            lift: self.lift as f32,
        })
    }
}

impl ObjectKind for Radial {
    const SOLVER: &'static str = "fields";

    fn plugin(app: &mut App) {
        plugin::<Self>(app);
    }

    fn placed(self, frame: Frame) -> Self {
        Self {
            position: frame.transform_point(self.position),
            ..self
        }
    }
}

impl FieldKind for Radial {
    fn force_field(&self) -> ForceField {
        ForceField::Acceleration(AccelerationField::Radial {
            centre: self.position.as_vec3(),
            radius: self.radius as f32,
            strength: self.strength as f32,
        })
    }
}

impl ObjectKind for Noise {
    const SOLVER: &'static str = "fields";

    fn plugin(app: &mut App) {
        plugin::<Self>(app);
    }
}

impl FieldKind for Noise {
    fn force_field(&self) -> ForceField {
        let swirls = Box::new(Turbulence::new(self.seed.into(), self.size, self.seconds));
        ForceField::Acceleration(AccelerationField::Noise {
            strength: self.strength as f32,
            swirls,
        })
    }
}
