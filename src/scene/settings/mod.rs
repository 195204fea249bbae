//! Every parameter, declared once. A released default never changes within a format version.

mod branding;
mod camera;
mod chain;
mod character;
mod cue;
mod deformable;
mod field;
mod fluid;
mod joint;
mod lesson;
mod look;
mod particles;
mod physics;
mod rigid;
mod shape;
mod sound;
mod wave;

use bevy::math::DVec3;
pub use branding::*;
pub use camera::*;
pub use chain::*;
pub use character::*;
pub use cue::*;
pub use deformable::*;
pub use field::*;
pub use fluid::*;
pub use joint::*;
pub use lesson::*;
pub use look::*;
pub use particles::*;
pub use physics::*;
pub use rigid::*;
pub use shape::*;
pub use sound::*;
pub use wave::*;

use super::{
    Color, Finding, Path,
    declare::{Named, one_of, settings},
    library::Library,
    schema::{ANY, Limits, Names, name_of, range},
};

/// The newest scene format that this build reads.
pub const VERSION: u32 = 1;
pub const MAX_CUES: usize = 200_000;

const POSITION: Limits = range(-100_000.0, 100_000.0).slider(-5.0, 5.0).unit("m");
const ANGLE: Limits = range(-36_000.0, 36_000.0).slider(-180.0, 180.0).unit("°");
const SIZE: Limits = range(0.001, 10_000.0).slider(0.01, 5.0).log().unit("m");
const VELOCITY: Limits = range(-2000.0, 2000.0).slider(-20.0, 20.0).unit("m/s");
const DIRECTION: Limits = range(-100_000.0, 100_000.0).slider(-1.0, 1.0);
const INDEX: Limits = range(0.0, 1e9).slider(0.0, 20.0);
const OBJECT: Limits = name_of(Names::Objects);
const BONE: Limits = name_of(Names::Bones);
const TIME: Limits = range(0.0, 1e9).slider(0.0, 60.0).unit("s");
const SHARE: Limits = range(0.0, 1.0);
const SEED: Limits = range(0.0, u32::MAX as f64).slider(0.0, 100.0);
const GLOW: Limits = range(0.0, 15.0).slider(0.0, 8.0);

/// The kinds that something can be attached to.
const HOLDERS: &[&str] = &["Body", "Character"];

settings! {
    /// Named objects in one world, with a look, a camera and cues.
    pub struct Scene {
        /// The version of the file format.
        version: u32 = 1, range(1.0, VERSION as f64);
        /// The name of the piece.
        title: String = String::new();
        /// One line about the piece.
        description: String = String::new();
        /// The acceleration of free fall.
        gravity: DVec3 = DVec3::new(0.0, -9.81, 0.0), range(-1000.0, 1000.0).slider(-20.0, 20.0).unit("m/s²");
        /// The density of the air, for whatever has drag.
        air_density: f64 = 1.2, range(0.0, 2000.0).slider(0.0, 10.0).unit("kg/m³");
        /// Ticks a second. Solvers choose their own substeps within a tick.
        tick_rate: u32 = 60, range(10.0, 2000.0).slider(30.0, 240.0).unit("Hz");
        /// How rigid bodies are solved. The defaults suit the scene by themselves.
        physics: Physics = Physics::default();
        /// The stage and the light.
        look: Look = Look::default();
        /// The point of view.
        camera: Camera = Camera::default();
        /// What is in the world.
        objects: Named<Object> = Named(Vec::new()), ANY.items(0, 5000);
        /// Lists of cues, by name, that a key, a button or a cue sets off.
        actions: Named<Action> = Named(Vec::new()), ANY.items(0, 1000);
        /// Changes that happen at set times.
        cues: Vec<Cue> = Vec::new(), ANY.items(0, MAX_CUES);
        /// Parameters that follow the music, or swing or wander by themselves.
        modulations: Vec<Modulation> = Vec::new(), ANY.items(0, 200);
        /// The sound track.
        music: Option<Music> = None;
        /// Notes that the motion plays.
        notes: Vec<Notes> = Vec::new(), ANY.items(0, 100);
        /// Logos and words over the picture.
        branding: Vec<Mark> = Vec::new(), ANY.items(0, 32);
    } and {
        /// The files that the scene names.
        library: Library;
    }
}

one_of! {
    /// Anything that can be in a scene.
    pub enum Object {
        PendulumWave, Ground, Body, Stack, Launcher, Joint, Chain, Character, Cloth, SoftBody, Fluid, Particles,
        Wind, Vortex, Radial, Noise, Pool, DoublePendulum, Integrators, MeasuredPath,
    }
}

impl Object {
    /// The trail that its points leave.
    pub fn trail(&self) -> Option<&Trail> {
        match self {
            Self::PendulumWave(PendulumWave { trail, .. })
            | Self::Body(Body { trail, .. })
            | Self::Stack(Stack { trail, .. })
            | Self::Launcher(Launcher { trail, .. })
            | Self::Fluid(Fluid { trail, .. })
            | Self::Particles(Particles { trail, .. })
            | Self::DoublePendulum(DoublePendulum { trail, .. })
            | Self::Integrators(Integrators { trail, .. })
            | Self::MeasuredPath(MeasuredPath { trail, .. }) => trail.as_ref(),
            Self::Chain(chain) => chain.trail.as_ref(),
            Self::Character(character) => {
                let hair = character
                    .hair
                    .iter()
                    .filter(|_| character.model.is_none())
                    .map(|hair| &hair.trail);
                hair.chain(character.chains.iter().map(|(_, chain)| &chain.trail))
                    .find_map(Option::as_ref)
            }
            _ => None,
        }
    }

    /// The colour of a point of this shade.
    pub fn color(&self, shade: f32) -> Color {
        match self {
            Self::PendulumWave(PendulumWave { colors, .. })
            | Self::Chain(Chain { colors, .. })
            | Self::Character(Character {
                hair: Some(Ponytail { colors, .. }),
                ..
            })
            | Self::Stack(Stack { colors, .. })
            | Self::Launcher(Launcher { colors, .. })
            | Self::Fluid(Fluid { colors, .. })
            | Self::Particles(Particles { colors, .. })
            | Self::DoublePendulum(DoublePendulum { colors, .. })
            | Self::Integrators(Integrators { colors, .. }) => colors.at(shade),
            Self::Body(Body { color, .. })
            | Self::Joint(Joint { color, .. })
            | Self::MeasuredPath(MeasuredPath { color, .. }) => *color,
            Self::Pool(pool) => pool.color.mix(Color::hex(0xffffff), 0.6),
            _ => Color::hex(0xffffff),
        }
    }

    /// The fields that hold another object's name, each with the kinds that it may name. No kinds means any.
    pub(super) fn references(&self) -> Vec<(String, &'static [&'static str])> {
        let fields: &[(&str, &[&str])] = match self {
            Self::Joint(_) => &[("body", &["Body"]), ("to", &["Body"])],
            Self::Chain(Chain { end: None, .. }) => &[("attach_to", HOLDERS)],
            Self::Chain(_) => &[("attach_to", HOLDERS), ("end.attach_to", HOLDERS)],
            Self::MeasuredPath(_) => &[("compare_to", &[])],
            Self::Particles(Particles {
                source: ParticleSource::Impacts { .. },
                ..
            }) => &[(
                "source.object",
                &["Body", "Stack", "Launcher", "Ground", "PendulumWave"],
            )],
            Self::Particles(Particles {
                source: ParticleSource::BobsAtBottom { .. },
                ..
            }) => &[("source.object", &["PendulumWave"])],
            _ => &[],
        };
        let pins = (0..self.pins().len()).map(|index| (format!("pins.{index}.attach_to"), HOLDERS));
        fields
            .iter()
            .map(|&(field, kinds)| (field.into(), kinds))
            .chain(pins)
            .collect()
    }

    pub fn pins(&self) -> &[Pin] {
        match self {
            Self::Cloth(Cloth { pins, .. }) | Self::SoftBody(SoftBody { pins, .. }) => pins,
            _ => &[],
        }
    }

    /// What is wrong with it beyond the limits of single values.
    pub(super) fn errors(&self, path: &Path, scene: &Scene) -> Vec<Finding> {
        let library = &scene.library;
        let pins = self
            .pins()
            .iter()
            .enumerate()
            .filter_map(|(index, pin)| scene.bone_error(&path.then("pins").then(index), &pin.attach_to, &pin.bone));
        let boxes = self.pins().iter().enumerate();
        let pins = pins.chain(boxes.flat_map(|(index, pin)| {
            Region {
                min: pin.min,
                max: pin.max,
            }
            .errors(&path.then("pins").then(index))
        }));
        match self {
            Self::Cloth(cloth) => cloth.errors(path, library).into_iter().chain(pins).collect(),
            Self::SoftBody(soft) => soft
                .shape
                .errors(&path.then("shape"), library)
                .into_iter()
                .chain(pins)
                .collect(),
            Self::Chain(chain) => {
                let end = chain
                    .end
                    .iter()
                    .filter_map(|end| scene.bone_error(&path.then("end"), &end.attach_to, &end.bone));
                scene
                    .bone_error(path, &chain.attach_to, &chain.bone)
                    .into_iter()
                    .chain(end)
                    .collect()
            }
            Self::Character(character) => character.errors(path, library),
            Self::PendulumWave(wave) => wave.errors(path),
            Self::Body(body) => body.shape.errors(&path.then("shape"), library),
            Self::Stack(stack) => stack.shape.errors(&path.then("shape"), library),
            Self::Joint(joint) => joint.errors(path),
            Self::Fluid(fluid) => fluid.errors(path),
            Self::Pool(pool) => pool.region.errors(&path.then("region")),
            Self::MeasuredPath(measured) => measured.errors(path, library),
            _ => Vec::new(),
        }
    }

    pub fn can_fall(&self) -> bool {
        matches!(
            self,
            Self::Body(Body {
                motion: Motion::Free,
                ..
            }) | Self::Stack(_)
                | Self::Launcher(_)
                | Self::Cloth(_)
                | Self::SoftBody(_)
        )
    }

    /// The most rigid bodies that it has at once.
    pub fn body_count(&self) -> u64 {
        match self {
            Self::Body(_) => 1,
            Self::Fluid(Fluid { tank: Some(_), .. }) => 5,
            Self::Stack(stack) => stack.layout.count(),
            Self::Launcher(launcher) => launcher.most_shots(),
            Self::PendulumWave(wave) if matches!(wave.motion, WaveMotion::Jointed { .. }) => wave.count.into(),
            _ => 0,
        }
    }
}

impl Scene {
    /// What is wrong with the `bone` field under `path`, which names a bone of `holder`.
    fn bone_error(&self, path: &Path, holder: &Option<String>, bone: &Option<String>) -> Option<Finding> {
        let bone = bone.as_deref().filter(|bone| !bone.is_empty())?;
        let message = match holder.as_deref().map(|name| self.objects.get(name)) {
            Some(Some(Object::Character(character))) => {
                self.library.rig(character.model.as_ref()).ok()?.find(bone).err()?
            }
            Some(None) => return None,
            _ => "only a Character has bones; name one in `attach_to`".into(),
        };
        Some(Finding::new(path.then("bone"), message))
    }

    pub fn has_ground(&self) -> bool {
        self.objects
            .iter()
            .any(|(_, object)| matches!(object, Object::Ground(_)))
    }
}
