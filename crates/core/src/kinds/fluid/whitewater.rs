//! Spray, foam and bubbles, after Ihmsen, Akinci, Akinci and Teschner (2012), "Unified Spray, Foam and Air Bubbles for
//! Particle-Based Fluids". They follow the liquid and do not act on it.
//!
//! The paper's sums over neighbours are read from a grid here, so that a sample of a GPU's particles serves as well.

use bevy::math::{IVec3, Vec4};
use kinetarium_solvers::{random::Random, scratch::Scratch};
use rapier3d::prelude::Ray;
use rayon::prelude::*;

use super::{Fluid, FluidState, FluidSurface, TankPose};
use crate::{prelude::*, rigid::RigidWorld};

/// The most that one liquid has. No more are made until some have gone.
pub const MAX_SPECKS: usize = 40_000;
/// The particles that are fetched from a GPU for this, and for what the liquid wets.
const SAMPLE: f64 = 20_000.0;
/// In spacings of the particles that are at hand.
const CELL: f32 = 1.6;
const MAX_CELLS: f32 = 1e6;
/// Below the first fullness a speck is spray, above the second it is a bubble, and between them it is foam.
const CLASSES: [f32; 2] = [0.12, 0.75];
/// Foam floats at this fullness, which is just above the surface that is drawn.
const FOAM_LEVEL: f32 = 0.27;
/// The specks that a particle makes in a second, where all its potentials are full.
const RATE: f32 = 160.0;
/// In √(g · spacing): the speeds, and the speeds against the flow round it, between which its potentials rise.
const SPEEDS: [f32; 2] = [1.0, 4.0];
const SLIPS: [f32; 2] = [0.35, 1.6];
/// A bubble's buoyancy over its weight, and the rate in 1/s at which it takes on the flow.
const BUOYANCY: f32 = 0.6;
const DRAG: f32 = 25.0;
/// In seconds.
const LIFETIMES: [f64; 2] = [0.5, 2.5];

#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    Spray,
    Foam,
    Bubble,
}

#[derive(Clone, Copy)]
pub struct Speck {
    pub position: Vec3,
    pub velocity: Vec3,
    /// The seconds that it has left.
    pub life: f32,
    /// From 0 to 1.
    pub size: f32,
    pub phase: Phase,
}

#[derive(Component, Clone, Default)]
pub struct Whitewater {
    pub specks: Vec<Speck>,
    /// The number of steps so far, which seeds the next.
    steps: u64,
    flow: Scratch<Flow>,
}

impl State for Whitewater {
    fn heap_bytes(&self) -> usize {
        size_of_val(self.specks.as_slice())
    }
}

/// The liquid's momentum and fullness, at the corners of a grid.
#[derive(Default)]
struct Flow {
    min: Vec3,
    cell: f32,
    size: IVec3,
    nodes: Vec<Vec4>,
    tank: Option<TankPose>,
}

impl Flow {
    /// Each node round a position, with its weight.
    fn stencil(&self, position: Vec3) -> impl Iterator<Item = (usize, f32)> + use<> {
        let place = (position - self.min) / self.cell;
        let first = place.floor().as_ivec3();
        let size = self.size;
        let is_inside = first.cmpge(IVec3::ZERO).all() && first.cmplt(size - 1).all();
        (0..if is_inside { 8 } else { 0 }).map(move |corner| {
            let node = first + IVec3::new(corner & 1, corner >> 1 & 1, corner >> 2);
            let weight = (1.0 - (place - node.as_vec3()).abs()).element_product();
            (node.dot(IVec3::new(1, size.x, size.x * size.y)) as usize, weight)
        })
    }

    /// `pitch` is the distance between the particles.
    fn fill(&mut self, particles: &[(Vec3, Vec3)], pitch: f32) {
        let positions = || particles.iter().map(|(position, _)| *position);
        let low = positions().reduce(Vec3::min).unwrap_or_default();
        let extent = positions().reduce(Vec3::max).unwrap_or_default() - low + 8.0 * CELL * pitch;
        self.cell = (CELL * pitch).max((extent.element_product() / MAX_CELLS).cbrt());
        self.min = (low / self.cell).floor() * self.cell - 2.0 * self.cell;
        self.size = (extent / self.cell).as_ivec3() + 5;
        self.nodes.clear();
        self.nodes.resize(self.size.element_product() as usize, Vec4::ZERO);
        let volume = (pitch / self.cell).powi(3);
        for &(position, velocity) in particles {
            for (node, weight) in self.stencil(position) {
                self.nodes[node] += velocity.extend(1.0) * weight * volume;
            }
        }
    }

    /// The nearest place that is at least `margin` inside the tank.
    fn confined(&self, position: Vec3, margin: f32) -> Vec3 {
        self.tank.map_or(position, |tank| {
            let room = (tank.half - f64::from(margin)).max(DVec3::ZERO);
            let local = tank.turn.inverse() * (position.as_dvec3() - tank.centre);
            (tank.centre + tank.turn * local.clamp(-room, room)).as_vec3()
        })
    }

    /// The velocity and the fullness. They are read clear of a tank's walls, which would pass for air.
    fn at(&self, position: Vec3) -> (Vec3, f32) {
        let nodes = self.stencil(self.confined(position, self.cell));
        let sum: Vec4 = nodes.map(|(node, weight)| self.nodes[node] * weight).sum();
        (sum.truncate() / sum.w.max(1e-6), sum.w)
    }

    /// The way out of the liquid.
    fn normal(&self, position: Vec3) -> Vec3 {
        let fall =
            |axis: Vec3| self.at(position - axis * self.cell / 2.0).1 - self.at(position + axis * self.cell / 2.0).1;
        Vec3::from(Vec3::AXES.map(fall)).normalize_or_zero()
    }
}

/// The paper's clamping function, equation 1.
fn potential(value: f32, [low, high]: [f32; 2]) -> f32 {
    ((value - low) / (high - low)).clamp(0.0, 1.0)
}

impl Speck {
    fn step(&mut self, flow: &Flow, gravity: Vec3, seconds: f32) {
        let (velocity, fullness) = flow.at(self.position);
        if fullness < CLASSES[0] {
            self.phase = Phase::Spray;
            self.velocity += gravity * seconds;
        } else if fullness > CLASSES[1] {
            self.phase = Phase::Bubble;
            self.velocity = velocity.lerp(self.velocity - gravity * BUOYANCY * seconds, (-DRAG * seconds).exp());
        } else {
            self.phase = Phase::Foam;
            self.velocity = velocity;
            self.position +=
                flow.normal(self.position) * (fullness - FOAM_LEVEL) * flow.cell * (DRAG * seconds).min(1.0);
        }
        // Bubbles last longer, to reach the surface.
        self.life -= seconds * if self.phase == Phase::Bubble { 0.4 } else { 1.0 };
    }
}

impl FluidState {
    /// The position and velocity of each particle that is at hand, in the world, and the distance between them.
    pub(super) fn sample(&self) -> (Vec<(Vec3, Vec3)>, f32) {
        let spacing = self.spacing as f32;
        let origin = self.origin.as_vec3();
        let own = self.solver.particles.iter();
        let all: Vec<(Vec3, Vec3)> = own
            .map(|own| {
                (
                    origin + Vec3::from(own.position) * spacing,
                    Vec3::from(own.velocity) * spacing,
                )
            })
            .collect();
        let share = all.len().max(1) as f32 / self.solver.count().max(1) as f32;
        (all, spacing / share.cbrt())
    }
}

/// Has a GPU hand back enough particles, for a liquid that needs them.
pub fn widen_samples(mut fluids: InOrder<(&Active<Fluid>, &mut FluidState)>) {
    fluids.for_each(|(settings, mut state)| {
        if settings.spray > 0.0 || settings.wetting > 0.0 {
            let trailed = settings.trail.as_ref().map_or(0.0, |_| settings.trail_share);
            state.solver.sampled_share = (SAMPLE / state.solver.count().max(1) as f64).clamp(trailed, 1.0);
        }
    });
}

pub fn step(
    mut fluids: InOrder<(&Active<Fluid>, &FluidState, &FluidSurface, &mut Whitewater)>,
    clock: Res<Clock>,
    gravity: Res<Gravity>,
    rigid: Res<RigidWorld>,
    mut times: ResMut<SolverTimes>,
) {
    let _timer = times.start(Fluid::SOLVER);
    let seconds = clock.step() as f32;
    let gravity = gravity.0.as_vec3();
    fluids.for_each(|(settings, state, surface, mut whitewater)| {
        if settings.spray == 0.0 && whitewater.specks.is_empty() {
            return;
        }
        let (particles, pitch) = state.sample();
        let Whitewater { specks, steps, flow } = &mut *whitewater;
        flow.tank = surface.tank(0.0);
        flow.fill(&particles, pitch);
        let flow = &**flow;
        specks.par_chunks_mut(1024).for_each(|batch| {
            let bodies = rigid.physics.query_pipeline();
            for speck in batch {
                speck.step(flow, gravity, seconds);
                let ray = Ray::new(speck.position, speck.velocity);
                if speck.phase == Phase::Spray && bodies.cast_ray(&ray, seconds, true).is_some() {
                    speck.life = 0.0;
                }
                speck.position = flow.confined(speck.position + speck.velocity * seconds, 0.0);
            }
        });
        specks.retain(|speck| speck.life > 0.0 && speck.position.is_finite());

        *steps += 1;
        let mut random = Random::new(*steps);
        let unit = (gravity.length().max(1.0) * pitch).sqrt();
        // As the budget fills, fewer are made, so that it is spent evenly.
        let room = 1.0 - specks.len() as f32 / MAX_SPECKS as f32;
        for &(position, velocity) in &particles {
            let kinetic = potential(velocity.length() / unit, SPEEDS);
            if kinetic == 0.0 {
                continue;
            }
            let (mean_velocity, fullness) = flow.at(position);
            let trapped_air = potential(velocity.distance(mean_velocity) / unit, SLIPS);
            let is_crest = fullness < 0.6 && flow.normal(position).dot(velocity.normalize_or_zero()) > 0.6;
            let expected =
                settings.spray as f32 * RATE * room * kinetic * (trapped_air + 0.25 * f32::from(is_crest)) * seconds;
            for _ in 0..((expected + random.unit() as f32) as usize).min(MAX_SPECKS - specks.len()) {
                let offset = (random.in_cone(DVec3::Y, std::f64::consts::PI) * random.unit().cbrt()).as_vec3();
                specks.push(Speck {
                    position: position + offset * pitch - velocity * seconds * random.unit() as f32,
                    velocity: velocity + offset * 0.5 * unit,
                    life: random.between(LIFETIMES[0], LIFETIMES[1]) as f32,
                    size: random.unit() as f32,
                    phase: Phase::Foam,
                });
            }
        }
    });
}
