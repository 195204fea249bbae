//! Sixteen like chains at once, one in each SIMD lane.
//!
//! It handles the usual case of many strands: free tips, among spheres, capsules and planes.
//! `Chain::step` is the scalar form of the same method, and handles every case.

mod constraints;
mod contacts;
mod limits;
#[cfg(test)]
mod tests;
mod wide;

use fearless_simd::prelude::*;
use glam::{Mat3, Vec3};
use wide::{Vec3Lanes, WIDTH, Wide, WideVec3, get_lane, set_lane};

use super::{Chain, MAX_SUBSTEP_ANGLE, MIN_RATE, Node, Surroundings, Tuning};
use crate::{
    field::retention_after,
    lanes::with_simd,
    obstacle::{Obstacle, ObstacleShape, Pose},
};

/// The point of one index in each of the chains.
#[derive(Clone, Copy, Default)]
struct BatchPoint {
    shape: Vec3Lanes,
    position: Vec3Lanes,
    previous: Vec3Lanes,
    target: Vec3Lanes,
    velocity: Vec3Lanes,
    frame_velocity: Vec3Lanes,
    acceleration: Vec3Lanes,
    wind: Vec3Lanes,
    water_drag: Wide,
    /// The direction of the segment that ends here. `upper` and `multiplier` are its row of the tridiagonal system.
    direction: Vec3Lanes,
    upper: Wide,
    multiplier: Wide,
    rest_axes: limits::RestAxes,
}

/// Working memory for stepping up to sixteen chains together. It keeps no state between steps.
#[derive(Default)]
pub struct ChainBatch {
    points: Vec<BatchPoint>,
    nodes: Vec<Node>,
    contacts: Vec<contacts::Contact>,
    tension: Wide,
}

/// `matrix * value + shift`.
#[inline(always)]
fn transform<S: Simd>(simd: S, matrix: &Mat3, value: WideVec3<S>, shift: Vec3) -> WideVec3<S> {
    WideVec3::splat(simd, shift)
        .add_scaled(WideVec3::splat(simd, matrix.x_axis), value.x)
        .add_scaled(WideVec3::splat(simd, matrix.y_axis), value.y)
        .add_scaled(WideVec3::splat(simd, matrix.z_axis), value.z)
}

/// The displacement of a point p that moves with a frame from one pose to another, as `matrix * p + shift`.
fn frame_motion(from: Pose, to: Pose) -> (Mat3, Vec3) {
    let linear = if from.rotation == to.rotation {
        Mat3::ZERO
    } else {
        Mat3::from_quat(to.rotation * from.rotation.conjugate()) - Mat3::IDENTITY
    };
    (linear, to.position - from.position - linear * from.position)
}

impl ChainBatch {
    pub const SIZE: usize = WIDTH;

    /// Whether a batch can step these chains, whose segments must be alike in number and length.
    pub fn serves(chains: &[Chain], world: &Surroundings, obstacles: &[Obstacle]) -> bool {
        let is_simple = |obstacle: &Obstacle| {
            obstacle.body.is_none() && matches!(obstacle.shape, ObstacleShape::Capsule { .. } | ObstacleShape::Plane)
        };
        let is_held = world.tip.is_some() || world.carrier.is_some() || world.hand.is_some();
        chains.len() > 2
            && !is_held
            && chains.iter().all(|chain| chain.has_started && chain.wetting.is_empty())
            && obstacles.iter().all(is_simple)
    }

    pub fn step(&mut self, chains: &mut [Chain], tuning: &Tuning, world: &Surroundings, obstacles: &mut [Obstacle]) {
        self.load(chains, tuning, world);
        with_simd!(simd => self.run(simd, tuning, world, obstacles));
        for (lane, chain) in (0..WIDTH).zip(chains) {
            let state = chain
                .positions
                .iter_mut()
                .zip(&mut chain.velocities)
                .zip(&mut chain.frame_velocities);
            for (((position, velocity), frame_velocity), point) in state.zip(&self.points) {
                *position = get_lane(&point.position, lane);
                *velocity = get_lane(&point.velocity, lane);
                *frame_velocity = get_lane(&point.frame_velocity, lane);
            }
            chain.distance_solver.tension = self.tension.0[lane];
        }
    }

    fn load(&mut self, chains: &mut [Chain], tuning: &Tuning, world: &Surroundings) {
        let fields = world.fields;
        let is_uniform = fields.winds.is_empty()
            && fields.accelerations.is_empty()
            && fields.pools.is_empty()
            && tuning.root.wind_strength.max(tuning.tip.wind_strength) <= 0.0;
        let prepared = if is_uniform { 1 } else { chains.len() };
        for chain in &mut chains[..prepared] {
            chain.prepare(tuning, world);
        }
        self.nodes.clone_from(&chains[0].nodes);
        self.points.resize(self.nodes.len(), BatchPoint::default());
        let count = self.nodes.len();
        let last = chains.len() - 1;
        let lanes: [&Chain; WIDTH] = std::array::from_fn(|lane| &chains[lane.min(last)]);
        let nodes: [&[Node]; WIDTH] = std::array::from_fn(|lane| &chains[lane.min(prepared - 1)].nodes[..count]);
        let shapes = lanes.map(|chain| &chain.shape[..count]);
        let positions = lanes.map(|chain| &chain.positions[..count]);
        let velocities = lanes.map(|chain| &chain.velocities[..count]);
        let frame_velocities = lanes.map(|chain| &chain.frame_velocities[..count]);
        for (index, point) in self.points[..count].iter_mut().enumerate() {
            for lane in 0..WIDTH {
                set_lane(&mut point.shape, lane, shapes[lane][index]);
                set_lane(&mut point.position, lane, positions[lane][index]);
                set_lane(&mut point.velocity, lane, velocities[lane][index]);
                set_lane(&mut point.frame_velocity, lane, frame_velocities[lane][index]);
            }
            let first = &nodes[0][index];
            point.acceleration = first.acceleration.to_array().map(|part| Wide([part; WIDTH]));
            point.wind = first.wind.to_array().map(|part| Wide([part; WIDTH]));
            point.water_drag = Wide([first.water_drag; WIDTH]);
            if !is_uniform {
                for (lane, nodes) in nodes.iter().enumerate() {
                    set_lane(&mut point.acceleration, lane, nodes[index].acceleration);
                    set_lane(&mut point.wind, lane, nodes[index].wind);
                    point.water_drag.0[lane] = nodes[index].water_drag;
                }
            }
        }
        self.tension = Wide(lanes.map(|chain| chain.distance_solver.tension));
    }

    fn rest_length(&self, index: usize) -> f32 {
        self.nodes[index].arc_length - self.nodes[index - 1].arc_length
    }

    #[inline(always)]
    fn run<S: Simd>(&mut self, simd: S, tuning: &Tuning, world: &Surroundings, obstacles: &mut [Obstacle]) {
        let substeps = super::substeps_at(self.rate(simd, world), world.seconds);
        let dt = world.seconds / substeps as f32;
        let mut frame = world.frame[0];
        // The power is slow, and damping is often the same all along a chain.
        let mut damping = f32::NAN;
        let mut retention = 0.0;
        for node in &mut self.nodes {
            if node.params.damping != damping {
                damping = node.params.damping;
                retention = retention_after(damping.into(), dt.into());
            }
            node.retention = retention;
        }
        if tuning.limits.is_some() {
            self.find_rest_axes(simd);
        }
        for substep in 1..=substeps {
            for obstacle in obstacles.iter_mut() {
                obstacle.advance(dt);
            }
            let next = world.frame[0].lerp(world.frame[1], substep as f32 / substeps as f32);
            self.predict(simd, tuning, [frame, next], world.airspeed.normalize_or_zero(), dt);
            frame = next;
            self.solve_bending(simd, dt);
            self.contacts.clear();
            if tuning.collides && tuning.is_on {
                for obstacle in obstacles.iter() {
                    self.find_contacts(simd, obstacle, tuning.friction);
                }
            }
            for iteration in 0..tuning.iterations {
                // If no limit or contact moved a point, the distances are still solved from the last iteration.
                let mut has_moved = false;
                if let Some(limits) = &tuning.limits {
                    has_moved = self.solve_limits(simd, limits, &Mat3::from_quat(frame.rotation));
                }
                has_moved |= self.solve_contacts(simd);
                if !has_moved && iteration > 0 {
                    break;
                }
                self.solve_distances(simd, dt);
            }
            for point in &mut self.points {
                let displacement = WideVec3::load(simd, &point.position) - WideVec3::load(simd, &point.previous);
                point.velocity = (displacement * dt.recip()).to_lanes();
            }
        }
    }

    /// The substeps a second that the most demanding chain needs.
    #[inline(always)]
    fn rate<S: Simd>(&self, simd: S, world: &Surroundings) -> f32 {
        let root = &self.points[0];
        let end = world.frame[1];
        let root_end = transform(
            simd,
            &Mat3::from_quat(end.rotation),
            WideVec3::load(simd, &root.shape),
            end.position,
        );
        let mut last = (root_end - WideVec3::load(simd, &root.position)) * world.seconds.recip();
        let tension = self.tension.load(simd).reduce_max();
        let mut rate = MIN_RATE;
        for index in 1..self.points.len() {
            let velocity = WideVec3::load(simd, &self.points[index].velocity);
            let length = self.rest_length(index);
            let relative_speed = (velocity - last).length().reduce_max();
            last = velocity;
            rate = rate
                .max(relative_speed / length / MAX_SUBSTEP_ANGLE)
                .max(self.nodes[index].rate(tension, length));
        }
        rate
    }

    #[inline(always)]
    fn predict<S: Simd>(&mut self, simd: S, tuning: &Tuning, [from, to]: [Pose; 2], heading: Vec3, dt: f32) {
        let (linear, shift) = frame_motion(from, to);
        let rotation = Mat3::from_quat(to.rotation);
        for point in &mut self.points {
            point.previous = point.position;
            point.target = transform(simd, &rotation, WideVec3::load(simd, &point.shape), to.position).to_lanes();
        }
        let root = &mut self.points[0];
        let root_start = transform(
            simd,
            &Mat3::from_quat(from.rotation),
            WideVec3::load(simd, &root.shape),
            from.position,
        );
        let root_velocity = (WideVec3::load(simd, &root.target) - root_start) * dt.recip();
        let heading = WideVec3::splat(simd, heading);
        let run_velocity = heading * root_velocity.dot(heading);
        let mut last = WideVec3::load(simd, &root.previous);
        root.position = root.target;
        for (point, node) in self.points.iter_mut().zip(&self.nodes).skip(1) {
            let position = WideVec3::load(simd, &point.previous);
            let inertia = node.params.inertia;
            let frame_velocity = transform(simd, &linear, position, shift) * ((1.0 - inertia) / dt);
            let own_velocity = WideVec3::load(simd, &point.velocity) - WideVec3::load(simd, &point.frame_velocity);
            point.frame_velocity = frame_velocity.to_lanes();
            let reference_velocity = root_velocity * inertia;
            let segment = position - last;
            last = position;
            let mut velocity = reference_velocity
                .add_scaled(own_velocity - reference_velocity, node.retention)
                .add_scaled(WideVec3::load(simd, &point.acceleration), dt);
            let wind = WideVec3::load(simd, &point.wind);
            if wind.dot(wind).simd_gt(0.0).any_true() {
                let drag = wind.length() * (tuning.drag * dt);
                let relative_wind = wind.add_scaled(run_velocity, inertia) - velocity;
                let projection = -relative_wind.dot(segment) / segment.dot(segment).max(1e-30);
                let crosswind = relative_wind.add_scaled(segment, projection);
                velocity = velocity.add_scaled(crosswind, drag / (drag + 1.0));
            }
            let water_retention = point.water_drag.load(simd).mul_add(dt, 1.0).recip();
            let predicted = position.add_scaled(frame_velocity.add_scaled(velocity, water_retention), dt);
            let stiffness = node.target_stiffness * dt * dt;
            let to_target = WideVec3::load(simd, &point.target) - predicted;
            point.position = predicted
                .add_scaled(to_target, stiffness / (1.0 + stiffness))
                .to_lanes();
        }
    }
}
