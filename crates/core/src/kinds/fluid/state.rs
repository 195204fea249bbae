use bevy::math::Vec3A;
use kinetarium_solvers::{
    field::Surroundings,
    fluid::{self, Emitter, Liquid, Probes, Room},
    obstacle::{Obstacle, ObstacleShape},
    scratch::Scratch,
};

use super::{
    Fluid, Quantity, TankPose, chains,
    membranes::{Deformables, Membranes},
    tank::Tank,
};
use crate::{
    kinds::chain::EveryStrand,
    obstacles::Obstacles,
    outputs::MeanSubsteps,
    prelude::*,
    rigid::{Bodies, RigidWorld},
    shape::Region,
    tick::Grip,
};

/// A hand's radius, as a share of the side of a cube that would hold all the liquid, and the least in spacings.
const HAND_SHARE: f32 = 0.3;
const MIN_HAND_RADIUS: f32 = 3.0;
/// How quickly a hand in the liquid follows the pointer, in 1/s.
const HAND_RATE: f32 = 18.0;
/// The longest step between exchanges with other solvers, in √(spacing / g).
const MAX_COUPLING_STEP: f64 = 0.55;
/// About how many bytes a copy of the solver takes for a particle.
const PARTICLE_BYTES: usize = 96;

/// What it takes to draw a liquid, besides its points.
#[derive(Component, Clone, Default)]
pub struct FluidSurface {
    /// For each point.
    pub foam: Vec<f32>,
    /// At the start and the end of the tick.
    tank: Option<[TankPose; 2]>,
}

impl FluidSurface {
    /// Where its tank is, this share of a tick ago.
    pub fn tank(&self, lag_share: f64) -> Option<TankPose> {
        self.tank.map(|[before, now]| now.toward(before, lag_share))
    }
}

impl State for FluidSurface {
    fn heap_bytes(&self) -> usize {
        size_of_val(self.foam.as_slice())
    }
}

#[derive(Component, Clone)]
pub struct FluidState {
    id: ObjectId,
    /// Where the liquid's own space is in the world.
    frame: Frame,
    /// The solver's positions are relative to this.
    origin: DVec3,
    solver: fluid::Fluid,
    tank: Option<Tank>,
    /// How many its blocks held. They are filled once the bodies that may be in them exist.
    filled: Option<u64>,
    /// Since it was built.
    peak_compression: f32,
    substeps: MeanSubsteps,
    membranes: Scratch<Membranes>,
    obstacles: Scratch<Vec<Obstacle>>,
    probes: Scratch<Probes>,
}

impl State for FluidState {
    fn hash(&self, hash: &mut StateHash) {
        for velocity in &self.solver.particles.velocities {
            hash.vector(velocity.as_dvec3());
        }
    }

    fn heap_bytes(&self) -> usize {
        self.solver.births.len() * PARTICLE_BYTES
    }
}

fn liquid(settings: &Fluid) -> Liquid {
    Liquid {
        density: settings.density as f32,
        viscosity: settings.viscosity as f32,
        surface_tension: settings.surface_tension as f32,
    }
}

fn centre(region: &Region) -> DVec3 {
    region.min.midpoint(region.max)
}

impl FluidState {
    pub(super) fn new(settings: &Fluid, id: ObjectId, frame: Frame, rigid: &mut RigidWorld) -> Self {
        let mut state = Self {
            id,
            frame,
            origin: frame.transform_point(centre(&settings.home())),
            solver: fluid::Fluid::new(settings.spacing as f32, liquid(settings), 0),
            tank: TankPose::of(settings, frame).map(|pose| Tank::new(pose, id, rigid)),
            filled: None,
            peak_compression: 0.0,
            substeps: MeanSubsteps::default(),
            membranes: Scratch::default(),
            obstacles: Scratch::default(),
            probes: Scratch::default(),
        };
        state.tune(settings, frame);
        state
    }

    /// Whether the solver's grid still reaches the liquid's home, after an edit or a move.
    pub(super) fn can_reach(&self, old: &Fluid, new: &Fluid, frame: Frame) -> bool {
        let reach = f64::from(fluid::RANGE) * new.spacing;
        let is_in_range = |corner: DVec3| (frame.transform_point(corner) - self.origin).length() < reach;
        new.home() == old.home() && frame == self.frame || new.home().corners().all(is_in_range)
    }

    pub(super) fn tune(&mut self, settings: &Fluid, frame: Frame) {
        self.frame = frame;
        let solver = &mut self.solver;
        let local = |place: DVec3| (place - self.origin).as_vec3a();
        solver.liquid = liquid(settings);
        let drains = settings.drains.iter().map(|drain| drain.placed(frame));
        solver.drains = drains.map(|drain| (local(drain.min), local(drain.max))).collect();
        solver.emitters.resize(settings.emitters.len(), Emitter::default());
        for (emitter, spout) in solver.emitters.iter_mut().zip(&settings.emitters) {
            emitter.position = local(frame.transform_point(spout.position));
            emitter.velocity = frame.transform_vector(spout.velocity).as_vec3a();
            emitter.radius = spout.radius as f32;
        }
        let capacity = settings
            .tank
            .as_ref()
            .map_or(u64::MAX, |tank| settings.particles_in(tank));
        solver.budget = settings.most_particles().max(self.filled.unwrap_or(0)).min(capacity) as usize;
    }

    /// Copies all that the liquid may meet in this box, which is relative to the origin.
    fn gather_walls(
        &mut self,
        (low, high): (Vec3A, Vec3A),
        seconds: f32,
        solids: &Obstacles,
        deformables: &Deformables,
    ) {
        self.gather_obstacles((low, high), seconds, solids);
        let bounds = (self.origin + low.as_dvec3(), self.origin + high.as_dvec3());
        self.membranes
            .gather(self.id, deformables, seconds, self.origin, bounds);
    }

    fn gather_obstacles(&mut self, (low, high): (Vec3A, Vec3A), seconds: f32, solids: &Obstacles) {
        self.obstacles.clear();
        solids.gather(
            self.origin,
            low.midpoint(high).into(),
            low.distance(high) / 2.0,
            &[],
            &mut self.obstacles,
        );
        let groups = solids.rigid.groups_of(self.id);
        solids.rigid.filter_obstacles(groups, &[], &mut self.obstacles);
        if let Some(tank) = &self.tank {
            // A tank may be sunk in the ground.
            self.obstacles
                .retain(|own| !matches!(own.shape, ObstacleShape::Plane) && !solids.rigid.belongs_to(own, self.id));
            self.obstacles.extend(tank.planes(self.origin, seconds));
        }
    }

    /// Fills its blocks, unless that has been done.
    pub(super) fn fill(&mut self, settings: &Fluid, seconds: f32, solids: &Obstacles, deformables: &Deformables) {
        if self.filled.is_some() {
            return;
        }
        let home = settings.home();
        let reach = Vec3A::splat(home.min.distance(home.max) as f32 / 2.0);
        self.gather_walls((-reach, reach), seconds, solids, deformables);
        let turn = self
            .tank
            .as_ref()
            .map_or(self.frame.rotation, |tank| tank.path[1].turn.as_quat());
        let local = |block: Region| {
            (
                (block.min - centre(&home)).as_vec3(),
                (block.max - centre(&home)).as_vec3(),
            )
        };
        let blocks: Vec<(Vec3, Vec3)> = settings.filled().map(local).collect();
        let room = Room::new(&self.obstacles, &self.membranes.all, self.solver.spacing());
        for (index, region) in settings.filled().enumerate() {
            let is_taken = |place: Vec3| {
                blocks[..index]
                    .iter()
                    .any(|&(low, high)| place.clamp(low, high) == place)
            };
            let count = settings.particles_in(&region) as usize;
            self.solver.fill(
                blocks[index],
                count,
                |place| (!is_taken(place)).then(|| turn * place),
                &room,
            );
        }
        self.filled = Some(self.solver.births.len() as u64);
    }

    /// Decides where its tank goes in this tick.
    pub(super) fn plan_tank(&mut self, settings: &Fluid, bodies: &mut Bodies) {
        if let Some((tank, wanted)) = self.tank.as_mut().zip(TankPose::of(settings, self.frame)) {
            tank.plan(wanted, settings, bodies);
        }
    }

    /// Moves its tank's panes to where they are when `share` of the tick is over.
    pub(super) fn drive_tank(&self, share: f64, rigid: &mut RigidWorld) {
        if let Some(tank) = &self.tank {
            tank.drive(share, rigid);
        }
    }

    pub(super) fn follow_hand(&mut self, grip: Option<Grip>, seconds: f32) {
        let before = self.solver.hand;
        self.solver.hand = grip.map(|grip| {
            let wanted = (DVec3::from(grip.position) - self.origin).as_vec3a();
            let from = before.map_or(wanted, |before| before.position);
            let position = wanted.lerp(from, (-HAND_RATE * seconds).exp());
            let count = self.solver.particles.ranks.len() as f32;
            let radius = (HAND_SHARE * count.cbrt()).max(MIN_HAND_RADIUS) * self.solver.spacing();
            let velocity = ((position - from) / seconds).clamp_length_max(40.0 * radius);
            fluid::Hand {
                position,
                velocity,
                radius,
                pull: grip.liquid_pull,
            }
        });
    }

    /// Gives the chains that are in it their buoyancy and drag for this tick.
    pub(super) fn wet_chains(&mut self, strands: &mut EveryStrand, forces: &Forces, solids: &Obstacles) {
        if self.solver.births.is_empty() {
            return;
        }
        let seconds = forces.clock.step() as f32;
        let spacing = self.solver.spacing();
        let (low, high, _) = self.solver.extent();
        chains::place_probes(&mut self.probes, strands, self.origin, (low, high), spacing);
        if !self.probes.is_empty() {
            self.gather_obstacles((low - 4.0 * spacing, high + 4.0 * spacing), seconds, solids);
            self.probes.read(&self.solver, &self.obstacles);
            chains::wet(&mut self.probes, strands, &self.solver, forces.fields.gravity, seconds);
        }
    }

    pub(super) fn take_back_drag(&mut self, strands: &mut EveryStrand) {
        chains::take_back_drag(&mut self.probes, strands, &mut self.solver);
    }

    /// The longest time for which it may go without hearing from what is in it.
    pub(super) fn max_coupling_step(&self, gravity: DVec3) -> f64 {
        MAX_COUPLING_STEP * (f64::from(self.solver.spacing()) / gravity.length().max(1.0)).sqrt()
    }

    pub(super) fn step(
        &mut self,
        forces: &Forces,
        gravity: DVec3,
        solids: &mut Obstacles,
        deformables: &mut Deformables,
    ) {
        let seconds = forces.clock.step() as f32;
        let origin = self.origin.as_vec3();
        let spacing = self.solver.spacing();
        for blast in &forces.pending.blasts {
            self.solver.kick(|place| blast.kick(origin + Vec3::from(place)).into());
        }
        let (low, high, speed) = self.solver.extent();
        if low.cmpgt(high).any() {
            self.solver.report = Default::default();
        } else {
            let margin = 4.0 * spacing + (2.0 * speed + forces.fields.gravity.length() * seconds) * seconds;
            self.gather_walls((low - margin, high + margin), seconds, solids, deformables);
            let surroundings = Surroundings {
                seconds,
                time: forces.clock.time(),
                origin,
                fields: &forces.fields,
            };
            self.solver
                .step(&mut self.obstacles, &mut self.membranes.all, &surroundings);
            solids.rigid.apply_impulses(&self.obstacles, seconds);
            self.membranes
                .apply_loads(self.id, &self.solver, seconds, gravity, deformables);
        }
        self.peak_compression = self.peak_compression.max(self.solver.report.compression);
        self.substeps.add(self.solver.report.substeps);
    }

    /// What its colours show for each particle, from 0 to 1.
    fn shade(&self, settings: &Fluid, gravity: DVec3) -> impl Fn(usize) -> f32 {
        let particles = &self.solver.particles;
        let spacing = self.solver.spacing();
        let home = settings.home();
        let head = settings
            .filled()
            .map(|block| block.max.y - home.min.y)
            .fold(8.0 * settings.spacing, f64::max);
        let fall = gravity.length().max(1.0) * head;
        let pouring = settings.emitters.iter().map(|spout| spout.velocity.length());
        let suited = match settings.color_by {
            Quantity::Speed => pouring.fold((2.0 * fall).sqrt(), f64::max),
            Quantity::Pressure => settings.density * fall,
            Quantity::Density => 1.02 * settings.density,
        };
        let full = settings.full_scale.unwrap_or(suited) as f32;
        let density = settings.density as f32;
        move |place| match settings.color_by {
            Quantity::Speed => particles.velocities[place].length() * spacing / full,
            Quantity::Pressure => particles.pressures[place] * spacing * spacing * density / full,
            // From half of the full scale, since none but lone drops have less.
            Quantity::Density => 2.0 * particles.densities[place] * density / full - 1.0,
        }
    }

    pub(super) fn write_outputs(
        &self,
        settings: &Fluid,
        gravity: DVec3,
        clock: &Clock,
        points: &mut Vec<Point>,
        surface: &mut FluidSurface,
    ) {
        let particles = &self.solver.particles;
        let spacing = settings.spacing;
        let start = surface.tank.filter(|_| !clock.is_first_part()).map(|path| path[0]);
        surface.tank = (self.tank.as_ref()).map(|tank| [start.unwrap_or(tank.path[0]), tank.path[1]]);
        points.resize(particles.ranks.len(), Point::new(0, DVec3::ZERO, 0.0, 0.0));
        surface.foam.resize(points.len(), 0.0);
        let shade = self.shade(settings, gravity);
        let trailed = (settings.trail_share * 2f64.powi(32)) as u64;
        for (place, rank) in particles.ranks.iter().map(|&rank| rank as usize).enumerate() {
            let index = self.solver.births[rank];
            let position = self.origin + particles.positions[place].as_dvec3() * spacing;
            // Multiples of the golden ratio spread any share evenly.
            let has_trail = index.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32 < trailed;
            points[rank] = Point {
                has_trail,
                ..Point::new(index, position, spacing / 2.0, shade(place).clamp(0.0, 1.0))
            };
            surface.foam[rank] = particles.foam[place];
        }
    }

    pub(super) fn energy(&self, spacing: f64, gravity: DVec3) -> Energy {
        let particles = &self.solver.particles;
        let mass = f64::from(self.solver.mass());
        let potential = |sum: DVec3| -mass * gravity.dot(sum + self.origin * particles.ranks.len() as f64);
        let speeds: f64 = particles
            .velocities
            .iter()
            .map(|velocity| f64::from(velocity.length_squared()))
            .sum();
        Energy {
            kinetic: mass * speeds * spacing * spacing / 2.0,
            potential: potential(particles.positions.iter().map(|place| place.as_dvec3()).sum::<DVec3>() * spacing),
            initial: mass * self.solver.turnover.w + potential(self.solver.turnover.truncate()),
        }
    }

    pub(super) fn metrics(&self, spacing: f64) -> Metrics {
        let report = self.solver.report;
        let count = self.solver.particles.ranks.len() as f64;
        Metrics(vec![
            ("particles", count),
            ("volume", count * spacing.powi(3)),
            ("compression", report.compression.into()),
            ("peak_compression", self.peak_compression.into()),
            (
                "iterations",
                f64::from(report.sweeps) / f64::from(report.substeps.max(1)),
            ),
            ("substeps", report.substeps.into()),
            self.substeps.metric(),
        ])
    }
}
