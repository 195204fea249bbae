//! The points of one cloth or soft body, and what is done to them alike.

use glam::{Mat3A, Vec3, Vec3A};

use super::{Cloth, Solid, Surroundings};
use crate::{field::kept_after, obstacle::Obstacle};

/// No point goes faster than this, in m/s, whatever the sliders say.
const TOP_SPEED: f32 = 300.0;
/// A hand pulls as a spring of this angular frequency would on the whole body.
const HAND_RATE: f32 = 30.0;
/// The rate in 1/s at which a material follows its sliders. A stiffness that jumped would fling a loaded body.
const EASING_RATE: f32 = 6.0;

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

#[derive(Clone, Default)]
pub struct Points {
    pub positions: Vec<Vec3A>,
    pub velocities: Vec<Vec3A>,
    pub masses: Vec<f32>,
    /// Zero where a pin drives the point.
    pub inverse_masses: Vec<f32>,
    /// At the start of the substep, and as predicted.
    pub before: Vec<Vec3A>,
    predicted: Vec<Vec3A>,
    /// From the fields, for this tick, and with the air added, for this slice.
    steady: Vec<Vec3A>,
    pub accelerations: Vec<Vec3A>,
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
    is_under_way: bool,
}

impl Deformable {
    pub fn new(positions: Vec<Vec3A>, matter: Matter, tuning: Tuning) -> Self {
        let points = Points { velocities: vec![Vec3A::ZERO; positions.len()], positions, ..Points::default() };
        let (pins, water_drag) = Default::default();
        let mut body = Self {
            points,
            matter,
            tuning,
            pins,
            pin_velocity: None,
            hand: None,
            grip: None,
            water_drag,
            is_under_way: false,
        };
        body.weigh();
        body
    }

    pub fn set_pins(&mut self, pins: impl Iterator<Item = Pin>) {
        self.pins.clear();
        self.pins.extend(pins);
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
        self.points.velocities.iter_mut().for_each(|velocity| *velocity = turn * *velocity);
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
        let pins = self
            .pins
            .iter()
            .filter_map(|pin| if let Hold::Driven(from, to) = pin.hold { Some((from, to)) } else { None });
        paths
            .chain(pins)
            .fold((Vec3A::MAX, Vec3A::MIN), |(low, high), (from, to)| (low.min(from).min(to), high.max(from).max(to)))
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
        if let Matter::Cloth(cloth) = &self.matter { cloth.material.thickness / 2.0 } else { 0.0 }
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
        if let Matter::Solid(solid) = &self.matter { solid.is_exposed[point] } else { true }
    }

    pub fn elastic_energy(&self) -> f64 {
        match &self.matter {
            Matter::Cloth(cloth) => cloth.energy(&self.points.positions),
            Matter::Solid(solid) => solid.energy(&self.points.positions),
        }
    }

    pub(super) fn weigh(&mut self) {
        let Points { masses, inverse_masses, .. } = &mut self.points;
        masses.clear();
        match &self.matter {
            Matter::Cloth(cloth) => masses.extend(cloth.fabric.areas.iter().map(|area| area * cloth.eased.density)),
            Matter::Solid(solid) => masses.extend(solid.volumes.iter().map(|volume| volume * solid.eased.density)),
        }
        inverse_masses.clear();
        inverse_masses.extend(masses.iter().map(|mass| mass.recip()));
        for pin in self.pins.iter().filter(|pin| matches!(pin.hold, Hold::Driven(..))) {
            inverse_masses[pin.point as usize] = 0.0;
        }
    }

    pub(super) fn begin_tick(&mut self, world: &Surroundings) {
        let share = 1.0 - (-EASING_RATE * world.seconds).exp();
        match &mut self.matter {
            Matter::Cloth(cloth) => cloth.ease(share),
            Matter::Solid(solid) => solid.ease(share),
        }
        self.weigh();
        let moves = self
            .pins
            .iter()
            .filter_map(|pin| if let Hold::Driven(from, to) = pin.hold { Some(to - from) } else { None });
        let (total, count) = moves.fold((Vec3A::ZERO, 0.0), |(total, count), way| (total + way, count + 1.0));
        let earlier = std::mem::replace(&mut self.pin_velocity, (count > 0.0).then(|| total / count / world.seconds));
        let pin_acceleration =
            earlier.zip(self.pin_velocity).map_or(0.0, |(earlier, now)| earlier.distance(now) / world.seconds);
        if !std::mem::replace(&mut self.is_under_way, true) {
            self.points.velocities.iter_mut().for_each(|velocity| *velocity += self.pin_velocity.unwrap_or_default());
        }

        let (fields, spacing) = (world.fields, self.spacing());
        let (density, lightness) = match &mut self.matter {
            Matter::Cloth(cloth) => (cloth.bulk_density(), cloth.begin_tick(&self.points, pin_acceleration, world)),
            Matter::Solid(solid) => (solid.eased.density, 0.0),
        };
        self.points.steady.clear();
        self.water_drag.clear();
        for place in self.points.positions.iter().map(|&position| world.origin + Vec3::from(position)) {
            let (lift, drag) = fields.immersed(place, spacing, density);
            self.points
                .steady
                .push((fields.gravity * (1.0 - lightness) + lift + fields.push(place, world.time)).into());
            self.water_drag.push(drag);
        }
    }

    /// The longest substep that is true to the material. A load from outside needs more of its stiffness than its weight does.
    pub(super) fn longest_step(&self, is_loaded: bool) -> f32 {
        match &self.matter {
            Matter::Cloth(cloth) => cloth.longest_step(is_loaded || self.hand.is_some()),
            Matter::Solid(solid) => solid.longest_step(),
        }
    }

    pub(super) fn begin_slice(&mut self, seconds: f32, world: &Surroundings) {
        self.damp(seconds);
        self.points.accelerations.clone_from(&self.points.steady);
        if let Matter::Cloth(cloth) = &self.matter {
            cloth.add_air(&mut self.points, world.fields.air_density, seconds);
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
        for ((own, &position), drag) in
            self.points.velocities.iter_mut().zip(&self.points.positions).zip(&self.water_drag)
        {
            let calm = velocity + spin.cross(position - centre);
            *own = ((calm + (*own - calm) * kept) / (1.0 + drag * seconds)).clamp_length_max(TOP_SPEED);
        }
    }

    /// `share` of the tick is over at the end of this substep.
    pub(super) fn predict(&mut self, step: f32, share: f32) {
        let Points { positions, velocities, accelerations, before, predicted, .. } = &mut self.points;
        before.clone_from(positions);
        for ((position, velocity), acceleration) in positions.iter_mut().zip(velocities.iter_mut()).zip(accelerations) {
            *velocity += *acceleration * step;
            *position += *velocity * step;
        }
        predicted.clone_from(positions);
        for pin in &self.pins {
            if let Hold::Driven(from, to) = pin.hold {
                positions[pin.point as usize] = from.lerp(to, share);
            }
        }
    }

    pub(super) fn solve(&mut self, obstacles: &mut [Obstacle], step: f32) {
        self.follow_hand(step);
        for pass in 0..self.tuning.iterations {
            match &mut self.matter {
                Matter::Cloth(cloth) => cloth.solve(&mut self.points, step, pass == 0),
                Matter::Solid(solid) => solid.solve(&mut self.points, step, pass == 0),
            }
            for pin in &self.pins {
                let Hold::Body(id, on) = pin.hold else { continue };
                let Some(obstacle) = obstacles.iter_mut().find(|obstacle| obstacle.id == id) else { continue };
                let (position, give) =
                    (&mut self.points.positions[pin.point as usize], self.points.inverse_masses[pin.point as usize]);
                let place = obstacle.pose.to_world(on);
                let gap = place - Vec3::from(*position);
                let push = gap / (give + obstacle.give(place, gap.normalize_or_zero()));
                *position += Vec3A::from(push * give);
                obstacle.push(place, -push, step);
            }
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

    /// Adding only the correction keeps the velocity exact, where small steps would lose it to rounding.
    pub(super) fn update_velocities(&mut self, step: f32) {
        let Points { positions, velocities, predicted, .. } = &mut self.points;
        for ((velocity, position), predicted) in velocities.iter_mut().zip(positions).zip(predicted) {
            *velocity += (*position - *predicted) / step;
        }
    }

    /// Adds a copy of a point.
    pub(super) fn duplicate(&mut self, point: usize) {
        let Points { positions, velocities, steady, .. } = &mut self.points;
        for values in [positions, velocities, steady].into_iter().filter(|values| !values.is_empty()) {
            values.push(values[point]);
        }
        self.water_drag.push(0.0);
        let copy = self.points.positions.len() as u32 - 1;
        self.pins
            .extend(self.pins.iter().find(|pin| pin.point as usize == point).map(|pin| Pin { point: copy, ..*pin }));
    }
}

impl Points {
    /// The centre of mass, its velocity, and the spin about it.
    fn rigid_motion(&self) -> (Vec3A, Vec3A, Vec3A) {
        let total: f64 = self.masses.iter().map(|&mass| f64::from(mass)).sum();
        let mean = |values: &[Vec3A]| {
            (values.iter().zip(&self.masses).map(|(value, &mass)| (*value * mass).as_dvec3()).sum::<glam::DVec3>()
                / total)
                .as_vec3a()
        };
        let (centre, velocity) = (mean(&self.positions), mean(&self.velocities));
        let (mut momentum, mut inertia) = (Vec3A::ZERO, Mat3A::ZERO);
        for ((&position, &own), &mass) in self.positions.iter().zip(&self.velocities).zip(&self.masses) {
            let (arm, share) = (position - centre, mass / total as f32);
            momentum += arm.cross(own - velocity) * share;
            inertia += (Mat3A::IDENTITY * arm.length_squared()
                - Mat3A::from_cols(arm * arm.x, arm * arm.y, arm * arm.z))
                * share;
        }
        // Scaled and padded, so that it can be inverted for a body of any size, even a thin one.
        let size = inertia.x_axis.x + inertia.y_axis.y + inertia.z_axis.z;
        let spin = (inertia / size + Mat3A::IDENTITY * 1e-5).inverse() * momentum / size;
        (centre, velocity, if spin.is_finite() { spin } else { Vec3A::ZERO })
    }
}

/// `from`, moved `share` of the way to `to` by ratio, which suits values that span many powers of ten.
pub fn ease_by_ratio(from: f32, to: f32, share: f32) -> f32 {
    const LEAST: f32 = 1e-9;
    let ratio = to.max(LEAST) / from.max(LEAST);
    if (ratio - 1.0).abs() < 1e-3 { to } else { from.max(LEAST) * ratio.powf(share) }
}
