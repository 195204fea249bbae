//! Chains as the liquid sees them: rows of probes that read its depth and flow, and hand back the drag.
//!
//! A chain is taken to be too thin to push the liquid aside. So the liquid that it would displace stays in place, and
//! that liquid's weight stands for the reaction to its buoyancy. The drag is shared out with the weights that read the
//! flow, which conserves momentum, as in Peskin (2002), "The Immersed Boundary Method".

use std::{f32::consts::PI, ops::Range};

use glam::{Vec3, Vec3A};

use super::{Fluid, Particle, cells::bounds, kernel};
use crate::{
    chain::{Chain, Wetting},
    grid::Grid,
    obstacle::Obstacle,
};

/// The most probes for one point of a chain. They are a spacing apart where that takes no more.
const MAX_PROBES: f32 = 16.0;
/// The drag coefficient of a cylinder in a cross-flow, for Reynolds numbers from 10² to 10⁵.
const DRAG_COEFFICIENT: f32 = 1.2;
/// The drag on a metre of a cylinder in a creeping flow, over viscosity · speed. It is Lamb's 4π / ln(7.4 / Re) at 0.3.
const CREEPING_DRAG: f32 = 4.0;
/// The fall in the kernel's sum over the spacing that straddles a flat surface.
const SURFACE_SLOPE: f32 = 0.7;

/// A place on a chain.
#[derive(Clone, Copy)]
struct Probe {
    /// In spacings.
    position: Vec3A,
    /// Its index in `Probes::points`.
    point: u32,
    /// The kernel's sum: 1 deep in the liquid, and ½ at its surface.
    fill: f32,
}

/// A point of a chain that is near the liquid, with the half segments beside it.
#[derive(Clone, Default)]
struct ChainPoint {
    /// The caller's number for its chain, and its index in that.
    chain: usize,
    index: usize,
    radius: f32,
    length: f32,
    probes: Range<usize>,
    /// The number of particles that it has to itself, and the sum of their velocities in spacings a second.
    particles: f32,
    momentum: Vec3A,
    /// What `particles` was when it was wetted, or zero.
    particles_read: f32,
    /// The drag's impulse on the liquid, in N·s.
    reaction: Vec3A,
}

/// Working memory for one tick. It is filled and read before the chains move, and hands back the drag after that.
#[derive(Default)]
pub struct Probes {
    probes: Vec<Probe>,
    points: Vec<ChainPoint>,
    grid: Grid,
    /// Each particle that a probe reaches, and the factor that keeps its weights from adding up to more than 1.
    reached: Vec<(usize, f32)>,
}

impl Probes {
    pub fn clear(&mut self) {
        self.probes.clear();
        self.points.clear();
        self.reached.clear();
    }

    pub fn is_empty(&self) -> bool {
        self.points.is_empty()
    }

    /// Puts probes on what is in a box of a chain whose origin is at `offset`. Chains must come by rising `number`.
    pub fn add(
        &mut self,
        number: usize,
        chain: &Chain,
        offset: Vec3,
        [root_radius, tip_radius]: [f32; 2],
        (low, high): (Vec3A, Vec3A),
        spacing: f32,
    ) {
        let last = chain.positions.len() - 1;
        for index in 1..=last {
            let middle = Vec3A::from(chain.positions[index] + offset);
            let [back, forth] = [index - 1, last.min(index + 1)]
                .map(|other| Vec3A::from(chain.positions[other] - chain.positions[index]) / 2.0);
            let length = back.length() + forth.length();
            let is_near = middle.distance(middle.max(low).min(high)) < length + kernel::REACH * spacing;
            if !is_near {
                continue;
            }
            let count = (length / spacing).ceil().clamp(1.0, MAX_PROBES);
            let first = self.probes.len();
            for step in 0..count as u32 {
                let along = (step as f32 + 0.5) / count * length - back.length();
                let side = if along < 0.0 { back } else { forth };
                self.probes.push(Probe {
                    position: (middle + side.normalize_or_zero() * along.abs()) / spacing,
                    point: self.points.len() as u32,
                    fill: 0.0,
                });
            }
            self.points.push(ChainPoint {
                chain: number,
                index,
                radius: root_radius + (tip_radius - root_radius) * index as f32 / last as f32,
                length,
                probes: first..self.probes.len(),
                ..ChainPoint::default()
            });
        }
    }

    /// Shares the particles out among the probes, and sums them up for each probe and point.
    fn weigh(&mut self, fluid: &Fluid) {
        self.reached.clear();
        for point in &mut self.points {
            point.particles = 0.0;
        }
        let (low, high) = bounds(self.probes.iter().map(|probe| probe.position));
        for (particle, &Particle { position, velocity, .. }) in fluid.particles.iter().enumerate() {
            if position.distance(position.max(low).min(high)) > kernel::REACH {
                continue;
            }
            let mut total = 0.0;
            self.grid.for_each_near(position, |_, squared| total += weight(squared));
            if total == 0.0 {
                continue;
            }
            let factor = total.max(1.0).recip();
            self.reached.push((particle, factor));
            self.grid.for_each_near(position, |probe, squared| {
                let probe = &mut self.probes[probe as usize];
                let point = &mut self.points[probe.point as usize];
                let weight = weight(squared);
                probe.fill += weight / PI;
                point.particles += weight * factor;
                point.momentum += velocity * weight * factor;
            });
        }
    }

    /// Reads the liquid at every probe. `obstacles` are its walls, in metres.
    pub fn read(&mut self, fluid: &Fluid, obstacles: &[Obstacle]) {
        let places = self.probes.iter().map(|probe| probe.position);
        self.grid.fill(places.zip(0..), kernel::REACH);
        self.weigh(fluid);
        for probe in self.probes.iter_mut().filter(|probe| probe.fill > 0.0) {
            let open: f32 = obstacles
                .iter()
                .map(|obstacle| open_fraction(obstacle, probe.position, fluid.spacing))
                .product();
            probe.fill = (probe.fill / open.max(0.125)).min(1.0);
        }
    }

    /// Gives a chain its loads for a tick of `seconds`. A point that another liquid has wetted is left to that one.
    pub fn wet(&mut self, number: usize, chain: &mut Chain, fluid: &Fluid, gravity: Vec3, seconds: f32) {
        let range = self.points_of(number);
        for point in self.points[range].iter_mut().filter(|point| point.particles > 0.0) {
            chain.wetting.resize(chain.positions.len(), Wetting::default());
            if chain.wetting[point.index].is_dry() {
                chain.wetting[point.index] = point.wetting(&self.probes, fluid, gravity, seconds);
                point.particles_read = point.particles;
            }
        }
    }

    /// Notes the drag that a chain has felt since it was wetted.
    pub fn collect(&mut self, number: usize, chain: &Chain) {
        let range = self.points_of(number);
        for point in self.points[range].iter_mut().filter(|point| point.particles_read > 0.0) {
            let wetting = chain.wetting.get(point.index);
            if let Some(wetting) = wetting.filter(|wetting| wetting.impulse.is_finite()) {
                point.reaction = -Vec3A::from(wetting.impulse);
            }
        }
    }

    /// Applies the reaction to the collected drag, to the particles that are round the probes by now.
    pub fn push(&mut self, fluid: &mut Fluid) {
        self.weigh(fluid);
        let unit = fluid.mass() * fluid.spacing;
        for &(particle, factor) in &self.reached {
            let Particle { position, velocity, .. } = &mut fluid.particles[particle];
            self.grid.for_each_near(*position, |probe, squared| {
                let point = &self.points[self.probes[probe as usize].point as usize];
                // Fewer particles may be left than the drag allowed for, and a last drop must not be flung.
                let particles = point.particles.max(point.particles_read / 2.0).max(f32::MIN_POSITIVE);
                *velocity += point.reaction * (weight(squared) * factor / particles / unit);
            });
        }
    }

    fn points_of(&self, chain: usize) -> Range<usize> {
        let start = self.points.partition_point(|point| point.chain < chain);
        start..self.points.partition_point(|point| point.chain <= chain)
    }
}

impl ChainPoint {
    fn wetting(&self, probes: &[Probe], fluid: &Fluid, gravity: Vec3, seconds: f32) -> Wetting {
        let probes = &probes[self.probes.clone()];
        let mean =
            |of_fill: fn(f32) -> f32| probes.iter().map(|probe| of_fill(probe.fill)).sum::<f32>() / probes.len() as f32;
        // The liquid resolves nothing finer than a spacing, so a chain of any radius goes under within one.
        let immersion = mean(|fill| (0.5 + (fill - 0.5) / SURFACE_SLOPE).clamp(0.0, 1.0));
        let nearness_to_surface = mean(|fill| (1.0 - ((fill - 0.5) / 0.45).powi(2)).max(0.0));
        let displaced = fluid.liquid.density * PI * self.radius * self.radius * self.length;
        let heave_stiffness = displaced * gravity.length() * nearness_to_surface / fluid.spacing;
        let wet_length = self.length * immersion;
        Wetting {
            flow: (self.momentum / self.particles * fluid.spacing).into(),
            buoyancy: -gravity * displaced * immersion,
            form_drag: DRAG_COEFFICIENT * fluid.liquid.density * self.radius * wet_length,
            viscous_drag: CREEPING_DRAG * fluid.liquid.viscosity * wet_length,
            max_drag: self.particles * fluid.mass() / seconds,
            heave_damping: 2.0 * heave_stiffness * seconds,
            impulse: Vec3::ZERO,
        }
    }
}

/// The kernel over about its peak, from a squared distance.
fn weight(squared: f32) -> f32 {
    PI * kernel::plain(squared).0
}

/// About what fraction of the kernel round `position`, in spacings, is outside an obstacle.
fn open_fraction(obstacle: &Obstacle, position: Vec3A, spacing: f32) -> f32 {
    let local = obstacle.pose.to_local((position * spacing).into());
    let radius = obstacle.shape.bounding_radius();
    if local.length() > radius + kernel::REACH * spacing {
        return 1.0;
    }
    let distance = obstacle.shape.distance(local).0 / spacing;
    // A parabola fits the kernel's integral over a half space. A small obstacle fills less than that.
    let filled = 0.5 * (1.0 - distance * SURFACE_SLOPE).clamp(0.0, 1.0).powi(2);
    1.0 - filled * (radius / (kernel::REACH * spacing)).min(1.0).powi(3)
}
