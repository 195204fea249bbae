//! One file for each kind of object. A new kind joins the simulation here.

pub mod body;
mod chain;
pub mod character;
pub mod deformable;
pub mod double_pendulum;
pub mod flight;
pub mod fluid;
pub mod integrators;
pub mod joint;
mod jointed;
pub mod launcher;
pub mod measured;
pub mod particles;
pub mod pool;
pub mod sparks;
mod stack;
mod strands;
mod touch;
pub mod wave;

use bevy::math::DVec3;

use super::{
    actor::Actor,
    rigid::Geometry,
    world::{Owner, World},
};
use crate::scene::{Finding, Matter, MeshCollider, Motion, Object, Path, Scene, Shape};

/// Past this ratio of masses, an iterative solver lets the light body be crushed or jitter.
const MAX_MASS_RATIO: f64 = 100.0;

pub fn build(object: &Object, owner: Owner, world: &mut World) -> Box<dyn Actor> {
    match object {
        Object::PendulumWave(settings) => Box::new(wave::WaveActor::new(settings, owner, world)),
        Object::Ground(settings) => Box::new(body::GroundActor::new(settings, owner, world)),
        Object::Body(settings) => Box::new(body::BodyActor::new(settings, owner, world)),
        Object::Stack(settings) => Box::new(stack::StackActor::new(settings, owner, world)),
        Object::Launcher(settings) => Box::new(launcher::LauncherActor::new(settings, owner, world)),
        Object::Joint(settings) => Box::new(joint::JointActor::new(settings)),
        Object::Chain(settings) => Box::new(chain::ChainActor::new(settings, owner)),
        Object::Character(settings) => Box::new(character::CharacterActor::new(settings, owner, world)),
        Object::Cloth(_) | Object::SoftBody(_) => Box::new(deformable::DeformableActor::new(object, owner, world)),
        Object::Fluid(settings) => Box::new(fluid::FluidActor::new(settings, owner, world)),
        Object::Particles(settings) => Box::new(particles::ParticlesActor::new(settings)),
        Object::Pool(settings) => Box::new(pool::PoolActor::new(settings)),
        Object::DoublePendulum(settings) => Box::new(double_pendulum::DoublePendulumActor::new(settings, world)),
        Object::Integrators(settings) => Box::new(integrators::IntegratorsActor::new(settings, world)),
        Object::MeasuredPath(settings) => Box::new(measured::MeasuredActor::new(settings, world)),
        Object::Wind(_) | Object::Vortex(_) | Object::Radial(_) | Object::Noise(_) => Box::new(FieldActor),
    }
}

/// A field has no state: the world holds it.
#[derive(Clone)]
struct FieldActor;

impl Actor for FieldActor {
    fn solver(&self) -> &'static str {
        "fields"
    }

    fn retune(&mut self, object: &Object, _: &mut World) -> bool {
        matches!(
            object,
            Object::Wind(_) | Object::Vortex(_) | Object::Radial(_) | Object::Noise(_)
        )
    }

    fn advance(&mut self, _: &mut World) {}

    fn is_closed_form(&self) -> bool {
        true
    }
}

/// Adds the points that a camera should keep in view.
pub fn outline(object: &Object, scene: &Scene, points: &mut Vec<DVec3>) {
    match object {
        Object::PendulumWave(settings) => wave::outline(settings, scene.gravity, points),
        Object::Body(settings) => body::outline(settings, scene, points),
        Object::Stack(settings) => stack::outline(settings, &scene.library, points),
        Object::Launcher(settings) => launcher::outline(settings, scene, points),
        Object::Joint(settings) => joint::outline(settings, scene, points),
        Object::Chain(settings) => chain::outline(settings, scene, points),
        Object::Character(settings) => character::outline(settings, scene, points),
        Object::Cloth(settings) => deformable::cloth_outline(settings, scene, points),
        Object::SoftBody(settings) => deformable::soft::outline(settings, scene, points),
        Object::Fluid(settings) => fluid::outline(settings, scene, points),
        Object::Particles(settings) => particles::outline(settings, scene, points),
        Object::Pool(settings) => points.extend(settings.region.corners()),
        Object::DoublePendulum(settings) => double_pendulum::outline(settings, points),
        Object::Integrators(settings) => integrators::outline(settings, scene.gravity, points),
        Object::MeasuredPath(settings) => measured::outline(settings, &scene.library, points),
        Object::Ground(_) | Object::Wind(_) | Object::Vortex(_) | Object::Radial(_) | Object::Noise(_) => {}
    }
}

/// What runs, but probably not as the author meant.
pub fn warnings(scene: &Scene) -> Vec<Finding> {
    let of_object = |(name, object): (&str, &Object)| {
        let path = Path::object(name);
        match object {
            Object::PendulumWave(settings) => wave::warnings(settings, scene.gravity, &path),
            Object::Chain(settings) => chain::warnings(settings, scene, &path),
            Object::Cloth(_) | Object::SoftBody(_) => deformable::warnings(object, scene, &path),
            Object::Fluid(settings) => fluid::warnings(settings, scene, &path),
            Object::Joint(joint) if joint.body.is_empty() => {
                vec![Finding::new(path.then("body"), "name the body to join")]
            }
            Object::MeasuredPath(measured) if measured.path.0.is_empty() => {
                vec![Finding::new(path.then("path"), "name a CSV file")]
            }
            _ => Vec::new(),
        }
    };
    scene
        .objects
        .iter()
        .flat_map(of_object)
        .chain(mass_ratio_warning(scene))
        .collect()
}

fn mass_ratio_warning(scene: &Scene) -> Option<Finding> {
    let mass = |shape: &Shape, matter: Matter| {
        matter
            .mass
            .unwrap_or_else(|| matter.density * rough_volume(shape, scene))
    };
    let masses = scene.objects.iter().filter_map(|(name, object)| match object {
        Object::Body(body) if body.motion == Motion::Free => Some((name, mass(&body.shape, body.matter()))),
        Object::Stack(stack) => Some((name, mass(&stack.shape, stack.matter()))),
        Object::Launcher(launcher) => Some((
            name,
            mass(
                &Shape::Sphere {
                    radius: launcher.radius,
                },
                launcher.matter(),
            ),
        )),
        _ => None,
    });
    let mut masses: Vec<(&str, f64)> = masses.collect();
    masses.sort_by(|a, b| a.1.total_cmp(&b.1));
    let (&(light, least), &(heavy, most)) = (masses.first()?, masses.last()?);
    let message = format!(
        "it is {} times as heavy as `{light}`; past {MAX_MASS_RATIO}:1, contacts and joints between them jitter",
        if most < 1e6 * least {
            format!("{:.0}", most / least)
        } else {
            "over a million".into()
        }
    );
    (most > MAX_MASS_RATIO * least).then(|| Finding::new(Path::object(heavy), message))
}

/// A mesh counts as its hull, which is quick to find.
fn rough_volume(shape: &Shape, scene: &Scene) -> f64 {
    let mut shape = shape.clone();
    if let Shape::Mesh { collider, .. } = &mut shape {
        *collider = MeshCollider::Hull;
    }
    Geometry::new(&shape, true, &scene.library).unit_mass.mass().into()
}
