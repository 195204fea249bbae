//! The points of one cloth or soft body, and what is done to them alike.

use glam::{Vec3, Vec3A};
use rayon::prelude::*;

use super::{Cloth, Pass, Solid, points::Points};
use crate::{
    field::{Surroundings, kept_after},
    obstacle::Obstacle,
};

/// No point goes faster than this, in m/s, whatever the sliders say.
const TOP_SPEED: f32 = 300.0;
/// A hand pulls as a spring of this angular frequency would on the whole body.
const HAND_RATE: f32 = 30.0;
/// The rate in 1/s at which a material follows its sliders. A stiffness that jumped would fling a loaded body.
const EASING_RATE: f32 = 6.0;
/// The shares of the way by which a liquid's push, and a fall in the mass that it adds, are followed in a tick.
const WETTING: (f32, f32) = (0.5, 0.15);

#[derive(Clone)]
pub enum Matter {
    Cloth(Box<Cloth>),
    Solid(Box<Solid>),
}

#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    /// The share of velocity lost in 1/60 s.
    pub damping: f64,
    pub friction: f32,
    pub substeps: Option<u32>,
    pub iterations: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pin {
    pub point: u32,
    pub hold: Hold,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hold {
    /// It goes from the first place to the second in this tick.
    Driven(Vec3A, Vec3A),
    /// To a point in the frame of the free obstacle with this id, which it pulls on.
    Body(u64, Vec3),
}

#[derive(Clone)]
pub struct Deformable {
    pub points: Points,
    pub matter: Matter,
    pub tuning: Tuning,
    pins: Vec<Pin>,
    /// The mean velocity of the driven pins.
    pin_velocity: Option<Vec3A>,
    /// A point, and where a hand wants it.
    pub hand: Option<(usize, Vec3A)>,
    /// Where the hand's pull has got to on its way there.
    grip: Option<Vec3A>,
    /// The rate at which water slows each point.
    water_drag: Vec<f32>,
    /// A liquid's force on each point and the mass that it adds: as told in the last tick, and as followed so far.
    soaking: Vec<(Vec3A, f32)>,
    wetness: Vec<(Vec3A, f32)>,
    /// The inverse masses that the constraints hold copies of.
    weighed: Vec<f32>,
    is_under_way: bool,
}

impl Deformable {
    pub fn new(positions: Vec<Vec3A>, matter: Matter, tuning: Tuning) -> Self {
        let points = Points {
            velocities: vec![Vec3A::ZERO; positions.len()],
            positions,
            ..Points::default()
        };
        let (pins, water_drag, soaking, wetness, weighed) = Default::default();
        let mut body = Self {
            points,
            matter,
            tuning,
            pins,
            pin_velocity: None,
            hand: None,
            grip: None,
            water_drag,
            soaking,
            wetness,
            weighed,
            is_under_way: false,
        };
        body.weigh();
        body
    }

    pub fn set_pins(&mut self, pins: impl Iterator<Item = Pin>) {
        self.pins.clear();
        self.pins.extend(pins);
    }

    /// Adds a liquid's force on each point, and the mass that moves with the point, for the next tick.
    pub fn soak(&mut self, wetting: impl Iterator<Item = (Vec3A, f32)>) {
        self.soaking.resize(self.points.positions.len(), Default::default());
        self.soaking
            .iter_mut()
            .zip(wetting)
            .for_each(|(sum, own)| *sum = (sum.0 + own.0, sum.1 + own.1));
    }

    fn follow_soaking(&mut self) {
        if self.soaking.is_empty()
            && self
                .wetness
                .iter()
                .zip(&self.points.masses)
                .all(|(wet, mass)| wet.1 < 1e-3 * mass)
        {
            return self.wetness.clear();
        }
        for values in [&mut self.soaking, &mut self.wetness] {
            values.resize(self.points.positions.len(), Default::default());
        }
        for (now, (force, mass)) in self.wetness.iter_mut().zip(self.soaking.drain(..)) {
            // Cut off, since arithmetic on the very smallest numbers is slow.
            let mass = mass.max(now.1 + (mass - now.1) * WETTING.1);
            *now = if mass > 1e-12 {
                (
                    now.0
                        .lerp(force, WETTING.0)
                        .map(|part| part * f32::from(part.abs() > 1e-20)),
                    mass,
                )
            } else {
                Default::default()
            };
        }
    }

    /// Takes in a change to a cloth's threads or triangles.
    pub fn reweave(&mut self) {
        if let Matter::Cloth(cloth) = &mut self.matter {
            cloth.reweave();
            self.weighed.clear();
            self.weigh();
        }
    }

    /// Moves it as one piece: for a teleport, or a change of origin.
    pub fn carry(&mut self, turn: glam::Quat, shift: Vec3A) {
        let carried = |place: &mut Vec3A| *place = turn * *place + shift;
        self.points
            .positions
            .iter_mut()
            .chain(&mut self.grip)
            .chain(self.hand.as_mut().map(|hand| &mut hand.1))
            .for_each(carried);
        self.points
            .velocities
            .iter_mut()
            .for_each(|velocity| *velocity = turn * *velocity);
        for pin in &mut self.pins {
            if let Hold::Driven(from, to) = &mut pin.hold {
                [from, to].into_iter().for_each(carried);
            }
        }
    }

    /// The box that holds it now, and that will for `seconds` at its present speed.
    pub fn bounds(&self, seconds: f32) -> (Vec3A, Vec3A) {
        let paths = self
            .points
            .positions
            .iter()
            .zip(&self.points.velocities)
            .map(|(&place, &velocity)| (place, place + velocity * seconds));
        let pins = self.pins.iter().filter_map(|pin| {
            if let Hold::Driven(from, to) = pin.hold {
                Some((from, to))
            } else {
                None
            }
        });
        paths
            .chain(pins)
            .fold((Vec3A::MAX, Vec3A::MIN), |(low, high), (from, to)| {
                (low.min(from).min(to), high.max(from).max(to))
            })
    }

    pub(super) fn pin_speed(&self) -> f32 {
        self.pin_velocity.map_or(0.0, Vec3A::length)
    }

    /// The usual distance between neighbouring points.
    pub fn spacing(&self) -> f32 {
        match &self.matter {
            Matter::Cloth(cloth) => cloth.fabric.spacing,
            Matter::Solid(solid) => solid.spacing,
        }
    }

    /// How far its points keep from other things.
    pub fn radius(&self) -> f32 {
        if let Matter::Cloth(cloth) = &self.matter {
            cloth.material.thickness / 2.0
        } else {
            0.0
        }
    }

    /// Its outside, wound anticlockwise, if it has an inside.
    pub fn hull(&self) -> Option<&[[u32; 3]]> {
        match &self.matter {
            Matter::Cloth(cloth) => cloth.rest_volume.map(|_| &cloth.triangles[..]),
            Matter::Solid(solid) => Some(&solid.faces),
        }
    }

    /// Whether a point is on its outside.
    pub fn is_exposed(&self, point: usize) -> bool {
        if let Matter::Solid(solid) = &self.matter {
            solid.is_exposed[point]
        } else {
            true
        }
    }

    pub fn elastic_energy(&self) -> f64 {
        match &self.matter {
            Matter::Cloth(cloth) => cloth.energy(&self.points.positions),
            Matter::Solid(solid) => solid.energy(&self.points.positions),
        }
    }

    fn weigh(&mut self) {
        let Points {
            masses, inverse_masses, ..
        } = &mut self.points;
        masses.clear();
        match &self.matter {
            Matter::Cloth(cloth) => masses.extend(cloth.fabric.areas.iter().map(|area| area * cloth.eased.density)),
            Matter::Solid(solid) => masses.extend(solid.volumes.iter().map(|volume| volume * solid.eased.density)),
        }
        inverse_masses.clear();
        inverse_masses.extend(masses.iter().map(|mass| mass.recip()));
        inverse_masses
            .iter_mut()
            .zip(&*masses)
            .zip(&self.wetness)
            .for_each(|((give, mass), wet)| *give = (mass + wet.1).recip());
        for pin in self.pins.iter().filter(|pin| matches!(pin.hold, Hold::Driven(..))) {
            inverse_masses[pin.point as usize] = 0.0;
        }
        if *inverse_masses != self.weighed {
            self.weighed.clone_from(inverse_masses);
            match &mut self.matter {
                Matter::Cloth(cloth) => {
                    cloth.fabric.spring_batches.weigh(inverse_masses);
                    cloth.fabric.hinge_batches.weigh(inverse_masses);
                }
                Matter::Solid(solid) => solid.batches.weigh(inverse_masses),
            }
        }
    }

    pub(super) fn begin_tick(&mut self, world: &Surroundings) {
        let share = 1.0 - (-EASING_RATE * world.seconds).exp();
        match &mut self.matter {
            Matter::Cloth(cloth) => cloth.ease(share),
            Matter::Solid(solid) => solid.ease(share),
        }
        self.follow_soaking();
        self.weigh();
        let moves = self.pins.iter().filter_map(|pin| {
            if let Hold::Driven(from, to) = pin.hold {
                Some(to - from)
            } else {
                None
            }
        });
        let (total, count) = moves.fold((Vec3A::ZERO, 0.0), |(total, count), way| (total + way, count + 1.0));
        let earlier = std::mem::replace(
            &mut self.pin_velocity,
            (count > 0.0).then(|| total / count / world.seconds),
        );
        let pin_acceleration = earlier
            .zip(self.pin_velocity)
            .map_or(0.0, |(earlier, now)| earlier.distance(now) / world.seconds);
        if !std::mem::replace(&mut self.is_under_way, true) {
            self.points
                .velocities
                .iter_mut()
                .for_each(|velocity| *velocity += self.pin_velocity.unwrap_or_default());
        }

        let (fields, spacing) = (world.fields, self.spacing());
        let (density, lightness) = match &mut self.matter {
            Matter::Cloth(cloth) => (
                cloth.bulk_density(),
                cloth.begin_tick(&self.points, pin_acceleration, world),
            ),
            Matter::Solid(solid) => (solid.eased.density, 0.0),
        };
        let Points {
            positions,
            steady,
            masses,
            ..
        } = &mut self.points;
        steady.clear();
        steady.resize(positions.len(), (fields.gravity * (1.0 - lightness)).into());
        self.water_drag.clear();
        self.water_drag.resize(positions.len(), 0.0);
        if !fields.basins.is_empty() || !fields.pushes.is_empty() {
            for ((steady, water_drag), &position) in steady.iter_mut().zip(&mut self.water_drag).zip(&*positions) {
                let place = world.origin + Vec3::from(position);
                let (lift, drag) = fields.immersed(place, spacing, density);
                (*steady, *water_drag) = (*steady + Vec3A::from(lift + fields.push(place, world.time)), drag);
            }
        }
        for ((steady, &mass), &(force, added)) in steady.iter_mut().zip(&*masses).zip(&self.wetness) {
            *steady = (*steady * mass + force) / (mass + added);
        }
    }

    /// The longest substep that is true to the material. A load from outside needs more of its stiffness than its weight does.
    pub(super) fn longest_step(&self, is_loaded: bool) -> f32 {
        match &self.matter {
            Matter::Cloth(cloth) => cloth.longest_step(is_loaded || self.hand.is_some() || !self.wetness.is_empty()),
            Matter::Solid(solid) => solid.longest_step(),
        }
    }

    pub(super) fn begin_slice(&mut self, seconds: f32, world: &Surroundings) {
        self.damp(seconds);
        let points = &mut self.points;
        [&mut points.before, &mut points.accelerations]
            .into_iter()
            .for_each(|own| own.resize(points.positions.len(), Vec3A::ZERO));
        if let Matter::Cloth(cloth) = &mut self.matter
            && cloth.feel_air(points, world.fields.air_density, seconds)
        {
            points
                .accelerations
                .iter_mut()
                .zip(&points.steady)
                .for_each(|(own, steady)| *own += steady);
        } else {
            points.accelerations.clone_from(&points.steady);
        }
    }

    /// Calms the motion relative to the pins, or to its own rigid motion, so that a fall is never slowed.
    fn damp(&mut self, seconds: f32) {
        let kept = kept_after(self.tuning.damping, seconds.into());
        let (centre, velocity, spin) = match self.pin_velocity {
            Some(velocity) => (Vec3A::ZERO, velocity, Vec3A::ZERO),
            None if kept < 1.0 => self.points.rigid_motion(),
            None => Default::default(),
        };
        for ((own, &position), drag) in self
            .points
            .velocities
            .iter_mut()
            .zip(&self.points.positions)
            .zip(&self.water_drag)
        {
            let calm = velocity + spin.cross(position - centre);
            *own = ((calm + (*own - calm) * kept) / (1.0 + drag * seconds)).clamp_length_max(TOP_SPEED);
        }
    }

    /// One pass over its own constraints.
    pub(super) fn solve(&mut self, mut pass: Pass) {
        if pass.flight.is_some() {
            let share = (pass.substep + 1) as f32 / pass.substeps as f32;
            for pin in &self.pins {
                if let Hold::Driven(from, to) = pin.hold {
                    self.points.aim(pin.point as usize, from.lerp(to, share), pass.step);
                }
            }
            // These two must come between the flight and the constraints.
            if self.hand.is_some() || matches!(&self.matter, Matter::Cloth(cloth) if cloth.is_inflated()) {
                self.points.bands(usize::MAX, pass.flight.take()).for_each(drop);
            }
            self.follow_hand(pass.step);
        }
        match &mut self.matter {
            _ if pass.number >= self.tuning.iterations => {}
            Matter::Cloth(cloth) => cloth.solve(&mut self.points, pass),
            Matter::Solid(solid) => solid.solve(&mut self.points, pass),
        }
    }

    /// Draws the points that are pinned to free bodies and those bodies together.
    pub(super) fn pull_carriers(&mut self, obstacles: &mut [Obstacle], step: f32) {
        for pin in &self.pins {
            let Hold::Body(id, on) = pin.hold else { continue };
            let Some(obstacle) = obstacles.iter_mut().find(|obstacle| obstacle.id == id) else {
                continue;
            };
            let (position, give) = (
                &mut self.points.positions[pin.point as usize],
                self.points.inverse_masses[pin.point as usize],
            );
            let place = obstacle.pose.to_world(on);
            let gap = place - Vec3::from(*position);
            let push = gap / (give + obstacle.give(place, gap.normalize_or_zero()));
            *position += Vec3A::from(push * give);
            obstacle.push(place, -push, step);
        }
    }

    fn follow_hand(&mut self, step: f32) {
        let Some((point, wanted)) = self.hand.filter(|hand| hand.0 < self.points.positions.len()) else {
            return self.grip = None;
        };
        let position = &mut self.points.positions[point];
        let grip = self.grip.get_or_insert(*position);
        *grip = grip.lerp(wanted, (HAND_RATE * step).min(1.0));
        let pull =
            self.points.masses.iter().sum::<f32>() * (HAND_RATE * step).powi(2) * self.points.inverse_masses[point];
        *position = position.lerp(*grip, pull / (1.0 + pull));
    }

    /// Adds a copy of a point.
    pub(super) fn duplicate(&mut self, point: usize) {
        let Points {
            positions,
            velocities,
            steady,
            ..
        } = &mut self.points;
        for values in [positions, velocities, steady]
            .into_iter()
            .filter(|values| !values.is_empty())
        {
            values.push(values[point]);
        }
        self.water_drag.push(0.0);
        let copy = self.points.positions.len() as u32 - 1;
        self.pins.extend(
            self.pins
                .iter()
                .find(|pin| pin.point as usize == point)
                .map(|pin| Pin { point: copy, ..*pin }),
        );
    }
}

/// `from`, moved `share` of the way to `to` by ratio, which suits values that span many powers of ten.
pub fn ease_by_ratio(from: f32, to: f32, share: f32) -> f32 {
    const LEAST: f32 = 1e-9;
    let ratio = to.max(LEAST) / from.max(LEAST);
    if (ratio - 1.0).abs() < 1e-3 {
        to
    } else {
        from.max(LEAST) * ratio.powf(share)
    }
}
