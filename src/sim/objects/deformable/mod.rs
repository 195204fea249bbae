//! The `Cloth` and `SoftBody` objects. Their points live in the world, where they can meet each other.

mod cloth;
mod pins;
pub mod soft;
mod surfaces;

use std::sync::Arc;

use bevy::math::{DVec3, Vec3, Vec3A};
pub use cloth::outline as cloth_outline;
use kinetarium_solvers::{
    random::Random,
    xpbd::{Deformable, Matter},
};
pub use pins::warnings;

use super::sparks::Sparks;
use crate::{
    scene::{Object, Particles, library::Bitmap},
    sim::{
        actor::{Actor, MeanSubsteps, Metrics, Point},
        deformables::Placed,
        energy::Energy,
        hash::StateHash,
        world::{Owner, World},
    },
};

/// The threads that fly from each point that tears, and their speed in m/s.
const TEAR_BURST: (u32, f64) = (5, 1.2);

#[derive(Clone)]
pub struct DeformableActor {
    settings: Object,
    owner: Owner,
    pins: pins::Pins,
    points: Vec<Point>,
    /// A cloth's picture or pattern.
    pub texture: Option<Arc<Bitmap>>,
    /// The surfaces that ride on a soft body.
    pub skins: Vec<soft::Skin>,
    pub sparks: Sparks,
    velocities_hash: u64,
    resets: u32,
    substeps: MeanSubsteps,
}

impl DeformableActor {
    pub fn new(settings: &Object, owner: Owner, world: &mut World) -> Self {
        let (pins, points, skins, sparks) = Default::default();
        let mut actor = Self {
            settings: settings.clone(),
            owner,
            pins,
            points,
            texture: None,
            skins,
            sparks,
            velocities_hash: 0,
            resets: 0,
            substeps: MeanSubsteps::default(),
        };
        actor.start(world);
        actor
    }

    fn start(&mut self, world: &mut World) {
        let (mut body, origin, velocity) = match &self.settings {
            Object::Cloth(settings) => {
                self.texture = cloth::texture(settings, &world.library);
                let (body, origin) = cloth::build(settings, &world.library);
                (body, origin, settings.velocity)
            }
            Object::SoftBody(settings) => {
                let body;
                (body, self.skins) = soft::build(settings, &world.library);
                (body, settings.position, settings.velocity)
            }
            _ => return,
        };
        body.points.velocities.fill(velocity.as_vec3a());
        self.pins = pins::Pins::new(&body.points.positions, origin);
        world.deformables.all.insert(
            self.owner,
            Placed {
                body,
                origin,
                carriers: Vec::new(),
                substeps: 0,
                before: Vec::new(),
            },
        );
        self.points.clear();
        self.list_points(world);
    }

    fn placed<'a>(&self, world: &'a World) -> Option<&'a Placed> {
        world.deformables.all.get(&self.owner)
    }

    fn list_points(&mut self, world: &World) {
        let Some(Placed { body, origin, .. }) = self.placed(world) else {
            return;
        };
        let radius = 0.75 * f64::from(body.spacing());
        self.points.clear();
        self.points.extend(
            (0..)
                .zip(&body.points.positions)
                .map(|(index, position)| Point::new(index, origin + position.as_dvec3(), radius, 0.0)),
        );
        let mut hash = StateHash::new();
        hash.0 = body
            .points
            .velocities
            .iter()
            .flat_map(Vec3A::to_array)
            .fold(hash.0, |sum, part| {
                (sum ^ u64::from(part.to_bits())).wrapping_mul(0x100_0000_01b3)
            });
        self.velocities_hash = hash.0;
    }

    fn throw_threads(&mut self, body: &mut Deformable, origin: DVec3) {
        let Matter::Cloth(cloth) = &mut body.matter else { return };
        for (point, copy) in cloth
            .torn
            .drain(..)
            .map(|(point, copy)| (point as usize, copy as usize))
        {
            self.pins.copy(point, copy);
            for _ in 0..TEAR_BURST.0 {
                let mut random = Random::for_item(0, self.sparks.born);
                let scatter = random.in_cone(DVec3::Y, 3.0) * TEAR_BURST.1 * random.unit();
                let velocity = Vec3::from(body.points.velocities[point]) * 0.5 + scatter.as_vec3();
                self.sparks.add(
                    (origin + body.points.positions[point].as_dvec3()).as_vec3(),
                    velocity,
                    random.between(0.4, 1.2) as f32,
                    0.0,
                );
            }
        }
    }
}

impl Actor for DeformableActor {
    fn solver(&self) -> &'static str {
        World::DEFORMABLE_SOLVER
    }

    fn retune(&mut self, object: &Object, world: &mut World) -> bool {
        let Some(placed) = world.deformables.all.get_mut(&self.owner) else {
            return false;
        };
        let is_kept = match (&self.settings, object) {
            (Object::Cloth(old), Object::Cloth(new)) => {
                if (&old.pattern, &old.colors) != (&new.pattern, &new.colors) {
                    self.texture = cloth::texture(new, &world.library);
                }
                cloth::retune(old, new, &mut placed.body, self.pins.origin)
            }
            (Object::SoftBody(old), Object::SoftBody(new)) => soft::retune(old, new, &mut placed.body),
            _ => false,
        };
        self.settings = object.clone();
        is_kept
    }

    fn link(&mut self, world: &mut World) {
        self.pins.follow(self.settings.pins(), self.owner, world);
        self.list_points(world);
    }

    fn solve(&mut self, world: &mut World) {
        self.pins.hold(self.owner, world);
        let Some(Placed { body, origin, .. }) = world.deformables.all.get_mut(&self.owner) else {
            return;
        };
        let local = |place: DVec3| (place - *origin).as_vec3a();
        body.hand = world
            .hand
            .filter(|hand| hand.holds.0 == self.owner)
            .map(|hand| (hand.holds.1 as usize, local((hand.position - hand.grip).into())));
        for blast in &world.blasts {
            let places = self.points.iter().map(|point| point.position.as_vec3());
            body.points
                .velocities
                .iter_mut()
                .zip(places)
                .for_each(|(velocity, place)| *velocity += Vec3A::from(blast.kick(place)));
        }
        for &[apex, from, to] in &world.cuts {
            body.cut(kinetarium_solvers::xpbd::Blade {
                apex: local(apex),
                from: local(from),
                to: local(to),
            });
        }
    }

    fn advance(&mut self, world: &mut World) {
        let Some(Placed {
            body, origin, substeps, ..
        }) = world.deformables.all.get_mut(&self.owner)
        else {
            return;
        };
        self.substeps.add(*substeps);
        self.throw_threads(body, *origin);
        if !body
            .points
            .positions
            .iter()
            .chain(&body.points.velocities)
            .all(|value| value.is_finite())
        {
            self.resets += 1;
            world
                .mishaps
                .push((self.owner, "its state was no longer a number, so it has started again"));
            self.start(world);
            self.link(world);
        }
        self.list_points(world);
    }

    fn react(&mut self, world: &World, _: Option<DVec3>) {
        if !self.sparks.all.is_empty() {
            self.sparks.step(
                &Particles {
                    radius: 0.002,
                    damping: 0.04,
                    gravity_scale: 0.5,
                    budget: 5000,
                    ..Particles::default()
                },
                world,
            );
        }
    }

    fn points(&self) -> &[Point] {
        &self.points
    }

    fn can_be_held(&self, _: u64) -> bool {
        true
    }

    fn energy(&self, world: &World) -> Option<Energy> {
        let Placed { body, origin, .. } = self.placed(world)?;
        let points = body
            .points
            .positions
            .iter()
            .zip(&body.points.velocities)
            .zip(&body.points.masses);
        let energies = points.map(|((position, velocity), &mass)| {
            Energy::new(
                (mass * velocity.length_squared() / 2.0).into(),
                -f64::from(mass) * world.gravity.dot(origin + position.as_dvec3()),
            )
        });
        Some(energies.sum::<Energy>() + Energy::new(0.0, body.elastic_energy()))
    }

    fn metrics(&self, world: &World) -> Metrics {
        let Some(Placed { body, substeps, .. }) = self.placed(world) else {
            return Vec::new();
        };
        let positions = &body.points.positions;
        let mut metrics = match &body.matter {
            Matter::Cloth(cloth) => {
                let (most, sum, count) = cloth
                    .strains(positions)
                    .fold((0f32, 0.0, 0.0), |(most, sum, count), (_, strain)| {
                        (most.max(strain), sum + f64::from(strain), count + 1.0)
                    });
                let volume = cloth
                    .rest_volume
                    .map(|rest| ("volume_error", f64::from(cloth.volume(positions) / rest) - 1.0));
                [("stretch", most.into()), ("mean_stretch", sum / count)]
                    .into_iter()
                    .chain(volume)
                    .collect()
            }
            Matter::Solid(solid) => vec![("volume_error", solid.volume_error(positions))],
        };
        metrics.extend([
            ("substeps", f64::from(*substeps)),
            self.substeps.metric(),
            ("resets", self.resets.into()),
        ]);
        metrics
    }

    fn hash(&self, hash: &mut StateHash) {
        hash.whole(self.velocities_hash);
        self.sparks.hash(hash);
    }
}
