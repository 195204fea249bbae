//! Fields, hands, nozzles, drains and blasts as lists in the scene's buffer, for `forces.wgsl`.

use glam::Vec3;

use super::{
    bodies::Units,
    layout::{Tick, Words, floats, words},
    scene::Scene,
};
use crate::{
    field::{AccelerationField, Blast, MODE_COUNT, Surroundings, Turbulence},
    fluid::{Fluid, Mouth, emitter::Nozzle},
};

/// The vectors of a wind or an acceleration field: one of its own, and then room for a turbulence.
pub const FIELD_VECTORS: usize = 1 + 2 * MODE_COUNT;

const VORTEX: u32 = 0;
pub const RADIAL: u32 = 1;
pub const NOISE: u32 = 2;

const ROUND: u32 = 0;
pub const SLIT: u32 = 1;
pub const RING: u32 = 2;

type Field = [Words; FIELD_VECTORS];

fn field(vectors: impl IntoIterator<Item = Words>) -> Field {
    let mut vectors = vectors.into_iter();
    std::array::from_fn(|_| vectors.next().unwrap_or_default())
}

fn turbulent(first: Words, swirls: &Turbulence, strength: f32, world: &Surroundings, spacing: f32) -> Field {
    let modes = swirls.modes_at(world.origin, world.time);
    let vectors = modes.flat_map(|(wave, phase, swing)| [floats(wave * spacing, phase), words(swing * strength, 0)]);
    field([first].into_iter().chain(vectors))
}

fn acceleration(own: &AccelerationField, world: &Surroundings, units: Units) -> Field {
    let sphere = |centre: Vec3, radius: f32| floats((centre - world.origin) / units.spacing, radius / units.spacing);
    let strengths = |values: [f32; 3]| words(Vec3::from(values) * units.acceleration(), 0);
    match *own {
        AccelerationField::Vortex {
            centre,
            axis,
            radius,
            swirl,
            pull,
            lift,
        } => field([
            [VORTEX; 4],
            sphere(centre, radius),
            strengths([swirl, pull, lift]),
            words(axis, 0),
        ]),
        AccelerationField::Radial {
            centre,
            radius,
            strength,
        } => field([[RADIAL; 4], sphere(centre, radius), strengths([strength; 3])]),
        AccelerationField::Noise { strength, ref swirls } => turbulent(
            [NOISE; 4],
            swirls,
            strength * units.acceleration(),
            world,
            units.spacing,
        ),
    }
}

fn nozzle(own: Nozzle, seconds: f32) -> [Words; 3] {
    let mouth = match own.mouth {
        Mouth::Round => words(Vec3::ZERO, ROUND),
        Mouth::Slit(span) => words(span, SLIT),
        Mouth::Ring { radius, flare } => words([radius, flare.sin(), flare.cos()], RING),
    };
    [
        floats(own.centre, own.radius),
        floats(own.axis, own.speed * seconds),
        mouth,
    ]
}

pub fn write(
    fluids: &[Fluid],
    blasts: &[Blast],
    world: &Surroundings,
    units: Units,
    scene: &mut Scene,
    tick: &mut Tick,
) {
    let spacing = units.spacing;
    let local = |position: Vec3| (position - world.origin) / spacing;
    tick.air_density = world.fields.air_density;
    tick.winds = scene.list(world.fields.winds.iter().map(|wind| {
        let steady = words(units.velocity(wind.velocity), 0);
        turbulent(
            steady,
            &wind.gusts,
            wind.gust_speed * units.seconds / spacing,
            world,
            spacing,
        )
    }));
    tick.accelerations = scene.list(
        world
            .fields
            .accelerations
            .iter()
            .map(|own| acceleration(own, world, units)),
    );
    tick.pools = scene.list(world.fields.pools.iter().map(|pool| {
        let drag = pool.drag * units.seconds;
        [floats(local(pool.low), pool.density), floats(local(pool.high), drag)]
    }));
    tick.blasts = scene.list(blasts.iter().map(|blast| {
        let sphere = floats(local(blast.position), blast.radius / spacing);
        [sphere, words(Vec3::splat(blast.speed / spacing), 0)]
    }));
    tick.hands = scene.list(fluids.iter().filter_map(|fluid| fluid.hand).map(|hand| {
        let sphere = floats(hand.position / spacing, hand.radius / spacing);
        [sphere, floats(units.velocity(hand.velocity), hand.pull)]
    }));
    let emitters = fluids.iter().flat_map(|fluid| &fluid.emitters);
    let open = emitters.filter_map(|emitter| emitter.nozzle(spacing));
    tick.nozzles = scene.list(open.map(|own| nozzle(own, units.seconds)));
    let drains = fluids.iter().flat_map(|fluid| &fluid.drains);
    tick.drains = scene.list(drains.map(|&(low, high)| [low, high].map(|corner| words(corner / spacing, 0))));
    let nudges = fluids.iter().flat_map(Fluid::nudges);
    tick.nudges = scene.list(nudges.map(|(row, velocity)| [words(velocity, row)]));
}
