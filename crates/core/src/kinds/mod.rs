//! One folder for each kind of object, with its settings, its state and its systems.

pub mod body;
pub mod chain;
pub mod character;
pub mod cloth;
pub mod deformable;
pub mod double_pendulum;
pub mod field;
pub mod flight;
pub mod fluid;
pub mod ground;
pub mod integrators;
pub mod joint;
pub mod launcher;
pub mod light;
pub mod measured_path;
pub mod particles;
pub mod pendulum_wave;
pub mod pool;
pub mod soft_body;
pub mod sparks;
pub mod stack;

use std::borrow::Cow;

use bevy::app::PluginGroupBuilder;

use crate::{edits, object::KindPlugin, prelude::*};

/// Something that is done for every kind of object.
pub trait KindVisitor {
    fn visit<K: ObjectKind + Into<Object> + bevy::reflect::GetTypeRegistration>(&mut self);
}

macro_rules! kinds {
    ($($module:ident::$kind:ident),+ $(,)?) => {
        /// Anything that can be in a scene.
        #[derive(Settings, Reflect, Clone, Debug, PartialEq)]
        #[allow(clippy::large_enum_variant)]
        pub enum Object {
            $($kind($module::$kind)),+
        }

        $(impl From<$module::$kind> for Object {
            fn from(settings: $module::$kind) -> Self {
                Self::$kind(settings)
            }
        })+

        pub(crate) fn add_plugins(group: PluginGroupBuilder) -> PluginGroupBuilder {
            group$(.add(KindPlugin::<$module::$kind>::default()))+
        }

        pub fn visit_all(visitor: &mut impl KindVisitor) {
            $(visitor.visit::<$module::$kind>();)+
        }

        /// Evaluates an expression on an object's settings, whatever their kind.
        macro_rules! dispatch {
            ($object:expr, $settings:ident => $expression:expr) => {
                match $object {
                    $(Object::$kind($settings) => $expression),+
                }
            };
        }
    };
}

// A new kind is one line here. Within a step of the tick, kinds take their turns in this order.
kinds! {
    pendulum_wave::PendulumWave,
    ground::Ground,
    body::Body,
    stack::Stack,
    launcher::Launcher,
    joint::Joint,
    chain::Chain,
    character::Character,
    cloth::Cloth,
    soft_body::SoftBody,
    fluid::Fluid,
    particles::Particles,
    field::Wind,
    field::Vortex,
    field::Radial,
    field::Noise,
    pool::Pool,
    double_pendulum::DoublePendulum,
    integrators::Integrators,
    measured_path::MeasuredPath,
    light::Light,
}

fn record_of<K: Fields>(_: &K) -> &'static crate::settings::schema::Record {
    K::record()
}

/// The methods of [`ObjectKind`], for any kind.
impl Object {
    pub fn kind_name(&self) -> &'static str {
        dispatch!(self, settings => record_of(settings).name)
    }

    /// Puts these settings on an entity, as the component of their kind.
    pub fn insert_into(self, entity: &mut EntityWorldMut) {
        dispatch!(self, settings => entity.insert(settings));
    }

    pub(crate) fn activate(self, world: &mut World, entity: Entity) {
        dispatch!(self, settings => edits::activate(world, entity, settings));
    }

    pub fn at_quality(&self, quality: f64) -> Cow<'_, Self> {
        let scaled = || dispatch!(self, settings => settings.at_quality(quality).map(Self::from));
        (quality != 1.0)
            .then(scaled)
            .flatten()
            .map_or(Cow::Borrowed(self), Cow::Owned)
    }

    pub fn example(self) -> Self {
        dispatch!(self, settings => settings.example().into())
    }

    pub fn colors(&self) -> PointColors {
        dispatch!(self, settings => settings.colors())
    }

    pub fn trail(&self) -> Option<&Trail> {
        dispatch!(self, settings => settings.trail())
    }

    pub fn errors(&self, path: &Path, context: Context) -> Vec<Finding> {
        dispatch!(&*self.at_quality(context.quality), settings => settings.errors(path, context))
    }

    pub fn warnings(&self, path: &Path, context: Context) -> Vec<Finding> {
        dispatch!(&*self.at_quality(context.quality), settings => settings.warnings(path, context))
    }

    pub fn outline(&self, context: Context, points: &mut Vec<DVec3>) {
        dispatch!(self, settings => settings.outline(context, points));
    }

    pub fn body_count(&self) -> u64 {
        dispatch!(self, settings => settings.body_count())
    }

    pub fn usage(&self, library: &Library) -> Usage {
        dispatch!(self, settings => settings.usage(library))
    }

    pub fn body_mass(&self, library: &Library) -> Option<f64> {
        dispatch!(self, settings => settings.body_mass(library))
    }

    pub fn can_fall(&self) -> bool {
        dispatch!(self, settings => settings.can_fall())
    }

    pub fn periods(&self, name: &str, context: Context) -> Vec<(String, f64)> {
        dispatch!(self, settings => settings.periods(name, context))
    }

    pub fn transient_seconds(&self) -> f64 {
        dispatch!(self, settings => settings.transient_seconds())
    }
}
