//! The `Fluid` object.

mod membranes;
mod survey;
mod tank;

use bevy::math::{DVec3, Vec3, Vec3A};
use kinetarium_solvers::{
    field::Surroundings,
    fluid::{self, Emitter, Hand, Liquid, Room},
    obstacle::{Obstacle, ObstacleShape},
    scratch::Scratch,
};
pub use survey::{outline, warnings};
pub use tank::Placement;
use tank::Tank;

use crate::{
    scene::{Fluid, Object, Quantity, Region},
    sim::{
        actor::{Actor, MeanSubsteps, Metrics, Point},
        energy::Energy,
        hash::StateHash,
        world::{Owner, World},
    },
};

/// A hand's radius, as a share of the side of a cube that would hold all the liquid, and the least in spacings.
const HAND_SIZE: (f32, f32) = (0.3, 3.0);
/// How quickly a hand in the liquid follows the pointer, in 1/s.
const HAND_RATE: f32 = 18.0;

#[derive(Clone)]
pub struct FluidActor {
    settings: Fluid,
    owner: Owner,
    /// The solver's positions are relative to this.
    origin: DVec3,
    solver: fluid::Fluid,
    tank: Option<Tank>,
    /// How many its blocks held. They are filled once the bodies that may be in them exist.
    filled: Option<u64>,
    points: Vec<Point>,
    /// Since it was built.
    peak_compression: f32,
    substeps: MeanSubsteps,
    /// For each point.
    pub foam: Vec<f32>,
    membranes: Scratch<membranes::Membranes>,
    obstacles: Scratch<Vec<Obstacle>>,
}

fn liquid(settings: &Fluid) -> Liquid {
    Liquid {
        density: settings.density as f32,
        viscosity: settings.viscosity as f32,
        surface_tension: settings.surface_tension as f32,
    }
}

fn placement(settings: &Fluid) -> Option<Placement> {
    settings.tank.as_ref().map(|tank| Placement::of(tank, settings))
}

impl FluidActor {
    pub fn new(settings: &Fluid, owner: Owner, world: &mut World) -> Self {
        let (home, (points, foam, membranes, obstacles)) = (settings.home(), Default::default());
        let mut actor = Self {
            settings: settings.clone(),
            owner,
            origin: home.min.midpoint(home.max),
            solver: fluid::Fluid::new(settings.spacing as f32, liquid(settings), 0),
            tank: placement(settings).map(|tank| Tank::new(tank, owner, world)),
            filled: None,
            peak_compression: 0.0,
            substeps: MeanSubsteps::default(),
            points,
            foam,
            membranes,
            obstacles,
        };
        actor.tune();
        actor
    }

    /// Where its tank is, this share of a tick ago.
    pub fn tank(&self, lag_share: f64) -> Option<Placement> {
        self.tank
            .as_ref()
            .map(|tank| tank.path[1].toward(tank.path[0], lag_share))
    }

    fn tune(&mut self) {
        let (settings, solver, local) = (&self.settings, &mut self.solver, |place: DVec3| {
            (place - self.origin).as_vec3a()
        });
        solver.liquid = liquid(settings);
        solver.drains = settings
            .drains
            .iter()
            .map(|drain| (local(drain.min), local(drain.max)))
            .collect();
        solver.emitters.resize(settings.emitters.len(), Emitter::default());
        for (emitter, spout) in solver.emitters.iter_mut().zip(&settings.emitters) {
            (emitter.position, emitter.velocity, emitter.radius) =
                (local(spout.position), spout.velocity.as_vec3a(), spout.radius as f32);
        }
        let capacity = settings
            .tank
            .as_ref()
            .map_or(u64::MAX, |tank| settings.particles_in(tank));
        solver.budget = settings.most_particles().max(self.filled.unwrap_or(0)).min(capacity) as usize;
    }

    /// Copies all that the liquid may meet in this box, which is relative to the origin.
    fn borrow_walls(&mut self, (low, high): (Vec3A, Vec3A), world: &World) {
        self.obstacles.clear();
        world.add_obstacles(
            self.origin,
            low.midpoint(high).into(),
            low.distance(high) / 2.0,
            &[],
            &mut self.obstacles,
        );
        if let Some(tank) = &self.tank {
            // A tank may be sunk in the ground.
            self.obstacles
                .retain(|own| !matches!(own.shape, ObstacleShape::Plane) && !world.rigid.is_owned_by(own, self.owner));
            self.obstacles
                .extend(tank.planes(self.origin, world.clock.step() as f32));
        }
        self.membranes.borrow(
            world,
            self.origin,
            (self.origin + low.as_dvec3(), self.origin + high.as_dvec3()),
        );
    }

    fn fill(&mut self, world: &World) {
        let home = self.settings.home();
        let reach = Vec3A::splat(home.min.distance(home.max) as f32 / 2.0);
        self.borrow_walls((-reach, reach), world);
        let turn = self.tank(0.0).map(|tank| tank.turn.as_quat()).unwrap_or_default();
        let local = |block: Region| ((block.min - self.origin).as_vec3(), (block.max - self.origin).as_vec3());
        let blocks: Vec<(Vec3, Vec3)> = self.settings.filled().map(local).collect();
        let room = Room::new(&self.obstacles, &self.membranes.all, self.solver.spacing());
        for (index, region) in self.settings.filled().enumerate() {
            let is_taken = |place: Vec3| {
                blocks[..index]
                    .iter()
                    .any(|&(low, high)| place.clamp(low, high) == place)
            };
            self.solver.fill(
                blocks[index],
                self.settings.particles_in(&region) as usize,
                |place| (!is_taken(place)).then(|| turn * place),
                &room,
            );
        }
    }

    fn follow_hand(&mut self, world: &World) {
        let (seconds, spacing, before) = (world.clock.step() as f32, self.solver.spacing(), self.solver.hand);
        self.solver.hand = world.hand.filter(|hand| hand.holds.0 == self.owner).map(|hand| {
            let wanted = (DVec3::from(hand.position) - self.origin).as_vec3a();
            let from = before.map_or(wanted, |before| before.position);
            let position = wanted.lerp(from, (-HAND_RATE * seconds).exp());
            let radius = (HAND_SIZE.0 * (self.points.len() as f32).cbrt()).max(HAND_SIZE.1) * spacing;
            let velocity = ((position - from) / seconds).clamp_length_max(40.0 * radius);
            Hand {
                position,
                velocity,
                radius,
                pull: hand.liquid_pull,
            }
        });
    }

    /// What its colours show for each particle, from 0 to 1.
    fn shade(&self, world: &World) -> impl Fn(usize) -> f32 + '_ {
        let (settings, particles, spacing) = (&self.settings, &self.solver.particles, self.solver.spacing());
        let home = settings.home();
        let head = settings
            .filled()
            .map(|block| block.max.y - home.min.y)
            .fold(8.0 * settings.spacing, f64::max);
        let (fall, pouring) = (
            world.gravity.length().max(1.0) * head,
            settings.emitters.iter().map(|spout| spout.velocity.length()),
        );
        let suited = match settings.color_by {
            Quantity::Speed => pouring.fold((2.0 * fall).sqrt(), f64::max),
            Quantity::Pressure => settings.density * fall,
            Quantity::Density => 1.02 * settings.density,
        };
        let (full, density) = (settings.full_scale.unwrap_or(suited) as f32, settings.density as f32);
        move |place| match settings.color_by {
            Quantity::Speed => particles.velocities[place].length() * spacing / full,
            Quantity::Pressure => particles.pressures[place] * spacing * spacing * density / full,
            // From half of the full scale, since none but lone drops have less.
            Quantity::Density => 2.0 * particles.densities[place] * density / full - 1.0,
        }
    }

    fn list_points(&mut self, world: &World) {
        let (mut points, mut foam) = (std::mem::take(&mut self.points), std::mem::take(&mut self.foam));
        let (particles, spacing) = (&self.solver.particles, self.settings.spacing);
        points.resize(particles.ranks.len(), Point::new(0, DVec3::ZERO, 0.0, 0.0));
        foam.resize(points.len(), 0.0);
        let (shade, trailed) = (self.shade(world), (self.settings.trail_share * 2f64.powi(32)) as u64);
        for (place, rank) in particles.ranks.iter().map(|&rank| rank as usize).enumerate() {
            let (index, position) = (
                self.solver.births[rank],
                self.origin + particles.positions[place].as_dvec3() * spacing,
            );
            // Multiples of the golden ratio spread any share evenly.
            let has_trail = index.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32 < trailed;
            points[rank] = Point {
                has_trail,
                ..Point::new(index, position, spacing / 2.0, shade(place).clamp(0.0, 1.0))
            };
            foam[rank] = particles.foam[place];
        }
        drop(shade);
        (self.points, self.foam) = (points, foam);
    }
}

impl Actor for FluidActor {
    fn solver(&self) -> &'static str {
        "fluid"
    }

    fn retune(&mut self, object: &Object, _: &mut World) -> bool {
        let (Object::Fluid(new), old) = (object, &self.settings) else {
            return false;
        };
        let is_in_range = |place: DVec3| (place - self.origin).length() < f64::from(fluid::RANGE) * new.spacing;
        let home = new.home();
        let stays_in_range = home == old.home() || home.corners().all(is_in_range);
        if (new.spacing, &new.blocks, new.tank.is_some()) != (old.spacing, &old.blocks, old.tank.is_some())
            || !stays_in_range
        {
            return false;
        }
        self.settings = new.clone();
        self.tune();
        true
    }

    fn link(&mut self, world: &mut World) {
        if self.filled.is_none() {
            self.fill(world);
            self.filled = Some(self.solver.births.len() as u64);
        }
        self.list_points(world);
    }

    fn prepare(&mut self, world: &mut World) {
        if let Some((tank, wanted)) = self.tank.as_mut().zip(placement(&self.settings)) {
            tank.plan(wanted, &self.settings, world);
        }
    }

    fn flow(&mut self, world: &mut World) {
        let (seconds, origin, spacing) = (world.clock.step() as f32, self.origin.as_vec3(), self.solver.spacing());
        for blast in &world.blasts {
            self.solver.kick(|place| blast.kick(origin + Vec3::from(place)).into());
        }
        self.follow_hand(world);
        let (low, high, speed) = self.solver.extent();
        if low.cmpgt(high).any() {
            return self.solver.report = Default::default();
        }
        let margin = 4.0 * spacing + (2.0 * speed + world.fields.gravity.length() * seconds) * seconds;
        self.borrow_walls((low - margin, high + margin), world);
        let surroundings = Surroundings {
            seconds,
            time: world.clock.time(),
            origin,
            fields: &world.fields,
        };
        self.solver
            .step(&mut self.obstacles, &mut self.membranes.all, &surroundings);
        world.rigid.take_back(&self.obstacles, seconds);
        self.membranes.give_back(self.solver.liquid.density, spacing, world);
    }

    fn substep(&mut self, world: &mut World, time: f64, step: f64) {
        let share = 1.0 - (world.clock.time() - time - step) / world.clock.step();
        self.tank.iter().for_each(|tank| tank.drive(share, world));
    }

    fn advance(&mut self, world: &mut World) {
        self.peak_compression = self.peak_compression.max(self.solver.report.compression);
        self.substeps.add(self.solver.report.substeps);
        self.list_points(world);
    }

    fn points(&self) -> &[Point] {
        &self.points
    }

    fn can_be_held(&self, _: u64) -> bool {
        true
    }

    fn energy(&self, world: &World) -> Option<Energy> {
        let (particles, spacing, mass) = (
            &self.solver.particles,
            self.settings.spacing,
            f64::from(self.solver.mass()),
        );
        let potential = |sum: DVec3| -mass * world.gravity.dot(sum + self.origin * particles.ranks.len() as f64);
        let speeds: f64 = particles
            .velocities
            .iter()
            .map(|velocity| f64::from(velocity.length_squared()))
            .sum();
        Some(Energy {
            kinetic: mass * speeds * spacing * spacing / 2.0,
            potential: potential(particles.positions.iter().map(|place| place.as_dvec3()).sum::<DVec3>() * spacing),
            initial: mass * self.solver.turnover.w + potential(self.solver.turnover.truncate()),
        })
    }

    fn metrics(&self, _: &World) -> Metrics {
        let (report, count) = (self.solver.report, self.points.len() as f64);
        vec![
            ("particles", count),
            ("volume", count * self.settings.spacing.powi(3)),
            ("compression", report.compression.into()),
            ("peak_compression", self.peak_compression.into()),
            (
                "iterations",
                f64::from(report.sweeps) / f64::from(report.substeps.max(1)),
            ),
            ("substeps", report.substeps.into()),
            self.substeps.metric(),
        ]
    }

    fn hash(&self, hash: &mut StateHash) {
        self.solver
            .particles
            .velocities
            .iter()
            .for_each(|velocity| hash.vector(velocity.as_dvec3()));
    }
}
