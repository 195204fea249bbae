//! A pool. Its buoyancy and drag are a force field, and its splashes are sparks.

#[cfg(feature = "render")]
mod draw;

use std::f64::consts::TAU;

use bevy::math::Vec2;
use kinetarium_solvers::{field::StillWater, random::Random};

use super::{
    field::{FieldKind, ForceField, observe_field},
    sparks::{SparkMotion, Sparks},
};
use crate::{
    prelude::*,
    rigid::RigidWorld,
    shape::Region,
    tick::{Tick, TickEvent, TickEventKind, TickEvents},
};

/// The drops that an entry throws up, for each m/s.
const DROPS_PER_SPEED: f64 = 60.0;

/// A faster entry, in m/s, makes no larger a splash.
const HARDEST_ENTRY: f32 = 8.0;
const DROPS: SparkMotion = SparkMotion {
    collide: false,
    budget: 20_000,
    radius: 0.004,
    ..SparkMotion::DEFAULT
};

/// Cheap water: a still volume that buoys and slows whatever is in it. Its points are the drops of its splashes.
#[derive(Settings, Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default)]
pub struct Pool {
    /// Where it is. Its surface is the top.
    pub region: Region,
    /// Its density.
    #[setting(default = 1000.0, limits = DENSITY)]
    pub density: f64,
    /// The rate at which it slows a body of its own density.
    #[setting(default = 3.0, limits = range(0.0, 1000.0).slider(0.0, 20.0).unit("1/s"))]
    pub drag: f64,
    /// How many drops an entering body throws up. At 0 there are none.
    #[setting(default = 1.0, limits = range(0.0, 10.0).slider(0.0, 3.0))]
    pub splash: f64,
    /// Its colour.
    #[setting(default = Color::hex(0x1f8fff))]
    pub color: Color,
}

impl ObjectKind for Pool {
    const SOLVER: &'static str = "particles";

    fn plugin(app: &mut App) {
        observe_field::<Self>(app);
        app.add_observer(build)
            .add_in_order(Tick, TickSet::React, step_splashes);
    }

    #[cfg(feature = "render")]
    fn add_painter(painters: &mut crate::draw::Painters) {
        painters.add(draw::paint);
    }

    fn placed(self, frame: Frame) -> Self {
        Self {
            region: self.region.placed(frame),
            ..self
        }
    }

    fn colors(&self) -> PointColors {
        PointColors::Plain(self.color.mix(Color::hex(0xffffff), 0.6))
    }

    fn errors(&self, path: &Path, _: Context) -> Vec<Finding> {
        self.region.errors(&path.then("region"))
    }

    fn outline(&self, _: Context, points: &mut Vec<DVec3>) {
        points.extend(self.region.corners());
    }
}

impl FieldKind for Pool {
    fn force_field(&self) -> ForceField {
        ForceField::StillWater(self.basin())
    }
}

impl Pool {
    fn basin(&self) -> StillWater {
        StillWater {
            low: self.region.min.as_vec3(),
            high: self.region.max.as_vec3(),
            density: self.density as f32,
            drag: self.drag as f32,
        }
    }

    /// Throws up a crown of drops, from a ring of this radius round the body. Each lasts until it is back down.
    fn throw_drops(&self, entry: &TickEvent, radius: f32, gravity: f32, sparks: &mut Sparks) {
        let speed = entry.speed.min(HARDEST_ENTRY);
        for _ in 0..(self.splash * DROPS_PER_SPEED * f64::from(speed)) as u32 {
            let mut random = Random::for_item(0, sparks.born);
            let out = Vec2::from_angle(random.between(0.0, TAU) as f32);
            let out = Vec3::new(out.x, 0.0, out.y);
            let velocity =
                (Vec3::Y + out * random.between(0.15, 0.5) as f32) * speed * random.between(0.15, 0.7) as f32;
            let lifetime = (2.0 * velocity.y / gravity).min(3.0);
            sparks.add(entry.position + out * radius + Vec3::Y * 0.005, velocity, lifetime, 0.0);
        }
    }
}

fn build(build: On<Build<Pool>>, mut commands: Commands) {
    commands
        .entity(build.entity)
        .insert((Sparks::default(), Picking::IGNORED));
}

fn step_splashes(
    mut pools: InOrder<(&Active<Pool>, &mut Sparks, &mut Points)>,
    events: Res<TickEvents>,
    forces: Forces,
    rigid: Res<RigidWorld>,
    mut times: ResMut<SolverTimes>,
) {
    let _timer = times.start(Pool::SOLVER);
    pools.for_each(|(settings, mut sparks, mut points)| {
        for entry in events.iter() {
            if let TickEventKind::Splash { basin, radius } = entry.kind
                && forces.fields.pools[basin] == settings.basin()
                && sparks.all.len() <= DROPS.budget as usize
            {
                settings.throw_drops(entry, radius, forces.fields.gravity.length(), &mut sparks);
            }
        }
        sparks.step(&DROPS, &forces, &rigid);
        sparks.write_points(&mut points);
    });
}
