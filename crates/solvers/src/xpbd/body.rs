//! One cloth or soft body: its points, masses, external forces and damping.

use std::sync::Arc;

use glam::{Vec3, Vec3A};

use super::{
    Cloth, Hold, Iteration, Pin, Solid,
    contacts::Surface,
    fluid_load::{FluidLoad, FluidRecoil},
    points::Points,
};
use crate::field::{Surroundings, retention_after};

/// The limit on a point's speed in m/s, whatever the settings.
const MAX_SPEED: f32 = 300.0;
/// The rate in 1/s at which a material follows its settings. A stiffness that jumped would fling a loaded body.
const SMOOTHING_RATE: f32 = 6.0;

#[derive(Clone)]
pub enum Matter {
    Cloth(Box<Cloth>),
    Solid(Box<Solid>),
}

#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    /// The fraction of velocity lost in 1/60 s.
    pub damping: f64,
    pub friction: f32,
    pub substeps: Option<u32>,
    pub iterations: u32,
}

#[derive(Clone)]
pub struct Deformable {
    pub points: Points,
    pub matter: Matter,
    pub tuning: Tuning,
    pub(super) surface: Arc<Surface>,
    pub(super) pins: Vec<Pin>,
    /// The mean velocity of the driven pins.
    pub(super) pin_velocity: Option<Vec3A>,
    /// The index of a grabbed point, and the position that it is dragged toward.
    pub hand: Option<(usize, Vec3A)>,
    /// The far end of the grab's spring, which eases toward the hand.
    pub(super) hand_anchor: Option<Vec3A>,
    /// Each point's drag rate in still water, in 1/s.
    water_drag: Vec<f32>,
    /// The liquid's loads that were given for the next tick.
    pub(super) fluid_loads: Vec<FluidLoad>,
    /// The liquid's loads that are applied, which follow the given ones over a few ticks.
    pub(super) smoothed_fluid_loads: Vec<FluidLoad>,
    pub fluid_recoil: FluidRecoil,
    /// The inverse masses that were last copied into the constraint batches.
    batched_inverse_masses: Vec<f32>,
    has_started: bool,
}

impl Deformable {
    pub fn new(positions: Vec<Vec3A>, matter: Matter, tuning: Tuning) -> Self {
        let points = Points {
            velocities: vec![Vec3A::ZERO; positions.len()],
            positions,
            ..Points::default()
        };

        let mut body = Self {
            surface: Arc::new(Surface::new(&matter, &points.positions)),
            points,
            matter,
            tuning,
            pins: Vec::new(),
            pin_velocity: None,
            hand: None,
            hand_anchor: None,
            water_drag: Vec::new(),
            fluid_loads: Vec::new(),
            smoothed_fluid_loads: Vec::new(),
            fluid_recoil: FluidRecoil::default(),
            batched_inverse_masses: Vec::new(),
            has_started: false,
        };
        body.update_masses();
        body
    }

    /// Rebuilds a cloth's constraints and masses, after a change to its vertices or triangles.
    pub fn rebuild(&mut self) {
        if let Matter::Cloth(cloth) = &mut self.matter {
            cloth.rebuild();
            self.surface = Arc::new(Surface::new(&self.matter, &self.points.positions));
            self.batched_inverse_masses.clear();
            self.update_masses();
        }
    }

    /// Moves the body rigidly, for a teleport or a change of origin.
    pub fn carry(&mut self, rotation: glam::Quat, shift: Vec3A) {
        let transform = |position: Vec3A| rotation * position + shift;
        for position in &mut self.points.positions {
            *position = transform(*position);
        }
        self.hand_anchor = self.hand_anchor.map(transform);
        if let Some((_, goal)) = &mut self.hand {
            *goal = transform(*goal);
        }
        for velocity in &mut self.points.velocities {
            *velocity = rotation * *velocity;
        }
        for pin in &mut self.pins {
            if let Hold::Driven(from, to) = &mut pin.hold {
                *from = transform(*from);
                *to = transform(*to);
            }
        }
    }

    /// A bounding box of the points and driven pins, swept over `seconds` at the present velocities.
    pub fn bounds(&self, seconds: f32) -> (Vec3A, Vec3A) {
        let mut low = Vec3A::MAX;
        let mut high = Vec3A::MIN;
        let mut include = |from: Vec3A, to: Vec3A| {
            low = low.min(from).min(to);
            high = high.max(from).max(to);
        };
        for (&position, &velocity) in self.points.positions.iter().zip(&self.points.velocities) {
            include(position, position + velocity * seconds);
        }
        for pin in &self.pins {
            if let Hold::Driven(from, to) = pin.hold {
                include(from, to);
            }
        }
        (low, high)
    }

    /// The usual distance between neighbouring points.
    pub fn spacing(&self) -> f32 {
        match &self.matter {
            Matter::Cloth(cloth) => cloth.constraints.spacing,
            Matter::Solid(solid) => solid.spacing,
        }
    }

    /// The collision radius of the points.
    pub fn radius(&self) -> f32 {
        if let Matter::Cloth(cloth) = &self.matter {
            cloth.material.thickness / 2.0
        } else {
            0.0
        }
    }

    /// The surface triangles of a closed body, wound anticlockwise. `None` for an open sheet.
    pub fn hull(&self) -> Option<&[[u32; 3]]> {
        match &self.matter {
            Matter::Cloth(cloth) => cloth.rest_volume.map(|_| &cloth.triangles[..]),
            Matter::Solid(solid) => Some(&solid.faces),
        }
    }

    pub fn elastic_energy(&self) -> f64 {
        match &self.matter {
            Matter::Cloth(cloth) => cloth.energy(&self.points.positions),
            Matter::Solid(solid) => solid.energy(&self.points.positions),
        }
    }

    pub(super) fn update_masses(&mut self) {
        let Points {
            masses, inverse_masses, ..
        } = &mut self.points;
        masses.clear();
        match &self.matter {
            Matter::Cloth(cloth) => {
                masses.extend(cloth.constraints.areas.iter().map(|area| area * cloth.smoothed.density))
            }
            Matter::Solid(solid) => masses.extend(solid.volumes.iter().map(|volume| volume * solid.smoothed.density)),
        }
        inverse_masses.clear();
        inverse_masses.extend(masses.iter().map(|mass| mass.recip()));
        for ((inverse_mass, mass), load) in inverse_masses.iter_mut().zip(&*masses).zip(&self.smoothed_fluid_loads) {
            *inverse_mass = (mass + load.added_mass).recip();
        }
        for pin in self.pins.iter().filter(|pin| matches!(pin.hold, Hold::Driven(..))) {
            inverse_masses[pin.point as usize] = 0.0;
        }
        if *inverse_masses != self.batched_inverse_masses {
            self.batched_inverse_masses.clone_from(inverse_masses);
            match &mut self.matter {
                Matter::Cloth(cloth) => cloth.constraints.set_inverse_masses(inverse_masses),
                Matter::Solid(solid) => solid.batches.set_inverse_masses(inverse_masses),
            }
        }
    }

    pub(super) fn begin_tick(&mut self, world: &Surroundings) {
        let fraction = 1.0 - (-SMOOTHING_RATE * world.seconds).exp();
        match &mut self.matter {
            Matter::Cloth(cloth) => cloth.smooth_material(fraction),
            Matter::Solid(solid) => {
                solid.smooth_material(fraction);
                solid.find_inversion(&self.points.positions);
            }
        }
        self.take_up_fluid_loads(world.seconds);
        let previous_pin_velocity = self.pin_velocity;
        self.pin_velocity = self.mean_pin_velocity(world.seconds);
        let pin_acceleration = match (previous_pin_velocity, self.pin_velocity) {
            (Some(previous), Some(current)) => previous.distance(current) / world.seconds,
            _ => 0.0,
        };
        if !self.has_started {
            self.has_started = true;
            for velocity in &mut self.points.velocities {
                *velocity += self.pin_velocity.unwrap_or_default();
            }
        }

        if let Matter::Cloth(cloth) = &mut self.matter {
            let travel = self.pins.iter().map(|pin| match pin.hold {
                Hold::Driven(from, to) => from.distance(to),
                _ => 0.0,
            });
            cloth.follow_pin_speed(travel.fold(0.0, f32::max) / world.seconds, world.seconds);
        }

        let fields = world.fields;
        let spacing = self.spacing();
        let (density, buoyancy_fraction) = match &mut self.matter {
            Matter::Cloth(cloth) => (
                cloth.bulk_density(),
                cloth.begin_tick(&self.points, pin_acceleration, world),
            ),
            Matter::Solid(solid) => (solid.smoothed.density, 0.0),
        };
        let Points {
            positions,
            field_accelerations,
            masses,
            ..
        } = &mut self.points;
        field_accelerations.clear();
        field_accelerations.resize(positions.len(), (fields.gravity * (1.0 - buoyancy_fraction)).into());
        self.water_drag.clear();
        self.water_drag.resize(positions.len(), 0.0);
        if !fields.pools.is_empty() || !fields.accelerations.is_empty() {
            for ((acceleration, water_drag), &position) in field_accelerations
                .iter_mut()
                .zip(&mut self.water_drag)
                .zip(&*positions)
            {
                let world_position = world.origin + Vec3::from(position);
                let (lift, drag) = fields.immersed(world_position, spacing, density);
                *acceleration += Vec3A::from(lift + fields.acceleration(world_position, world.time));
                *water_drag = drag;
            }
        }
        for ((acceleration, &mass), load) in field_accelerations
            .iter_mut()
            .zip(&*masses)
            .zip(&self.smoothed_fluid_loads)
        {
            *acceleration = (*acceleration * mass + load.force) / (mass + load.added_mass);
        }
    }

    /// The longest substep that keeps the material's stiffness. `is_loaded` says that more than its own weight may bear
    /// on the body, which calls for a shorter one.
    pub(super) fn max_dt(&self, is_loaded: bool) -> f32 {
        match &self.matter {
            Matter::Cloth(cloth) => {
                cloth.max_dt(is_loaded || self.hand.is_some() || !self.smoothed_fluid_loads.is_empty())
            }
            Matter::Solid(solid) => solid.max_dt(),
        }
    }

    /// The substeps a second that fast pins call for, which may be more than any material gets.
    pub(super) fn whip_rate(&self) -> f32 {
        match &self.matter {
            Matter::Cloth(cloth) => cloth.whip_rate,
            Matter::Solid(_) => 0.0,
        }
    }

    pub(super) fn begin_slice(&mut self, seconds: f32, world: &Surroundings) {
        self.damp(seconds);
        let points = &mut self.points;
        points.previous.resize(points.positions.len(), Vec3A::ZERO);
        points.accelerations.resize(points.positions.len(), Vec3A::ZERO);
        if let Matter::Cloth(cloth) = &mut self.matter
            && cloth.apply_air(points, world.fields.air_density, seconds)
        {
            for (acceleration, field_acceleration) in points.accelerations.iter_mut().zip(&points.field_accelerations) {
                *acceleration += field_acceleration;
            }
        } else {
            points.accelerations.clone_from(&points.field_accelerations);
        }
    }

    /// Damps the velocities relative to the driven pins, or else to the body's rigid motion, so that a fall is never
    /// slowed. The latter is from Müller, Heidelberger, Hennix and Ratcliff (2007), "Position Based Dynamics".
    fn damp(&mut self, seconds: f32) {
        let retention = retention_after(self.tuning.damping, seconds.into());
        let (centre, velocity, spin) = match self.pin_velocity {
            Some(velocity) => (Vec3A::ZERO, velocity, Vec3A::ZERO),
            None if retention < 1.0 => self.points.rigid_motion(),
            None => Default::default(),
        };
        for ((point_velocity, &position), drag) in self
            .points
            .velocities
            .iter_mut()
            .zip(&self.points.positions)
            .zip(&self.water_drag)
        {
            let reference_velocity = velocity + spin.cross(position - centre);
            let damped = reference_velocity + (*point_velocity - reference_velocity) * retention;
            let slowed = if *drag > 0.0 {
                damped / (1.0 + drag * seconds)
            } else {
                damped
            };
            *point_velocity = slowed.clamp_length_max(MAX_SPEED);
        }
    }

    /// Runs one iteration over the body's own constraints.
    pub(super) fn solve(&mut self, mut iteration: Iteration) {
        if iteration.prediction.is_some() {
            let fraction = (iteration.substep + 1) as f32 / iteration.substeps as f32;
            for pin in &self.pins {
                if let Hold::Driven(from, to) = pin.hold {
                    self.points
                        .drive_to(pin.point as usize, from.lerp(to, fraction), iteration.dt);
                }
            }
            // The grab and the gas must act on predicted positions, before the other constraints do.
            if self.hand.is_some() || matches!(&self.matter, Matter::Cloth(cloth) if cloth.is_inflated()) {
                self.points.predict(iteration.prediction.take());
            }
            self.follow_hand(iteration.dt);
        }
        if iteration.index >= self.tuning.iterations {
            return;
        }
        match &mut self.matter {
            Matter::Cloth(cloth) => cloth.solve(&mut self.points, iteration, self.tuning.iterations > 1),
            Matter::Solid(solid) => solid.solve(&mut self.points, iteration),
        }
    }

    /// Adds a copy of a point.
    pub(super) fn duplicate(&mut self, point: usize) {
        let Points {
            positions,
            velocities,
            field_accelerations,
            ..
        } = &mut self.points;
        for values in [positions, velocities, field_accelerations]
            .into_iter()
            .filter(|values| !values.is_empty())
        {
            values.push(values[point]);
        }
        self.water_drag.push(0.0);
        let copy = self.points.positions.len() as u32 - 1;
        if let Some(&pin) = self.pins.iter().find(|pin| pin.point as usize == point) {
            self.pins.push(Pin { point: copy, ..pin });
        }
    }
}

/// Interpolates on a logarithmic scale, which suits values that span many powers of ten.
pub fn lerp_geometric(from: f32, to: f32, fraction: f32) -> f32 {
    const MIN: f32 = 1e-9;
    let ratio = to.max(MIN) / from.max(MIN);
    if (ratio - 1.0).abs() < 1e-3 {
        to
    } else {
        from.max(MIN) * ratio.powf(fraction)
    }
}
