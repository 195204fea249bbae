//! A chain's tick, in parts, so that it can share its substeps with whatever it meets.

use glam::Vec3;

use super::{Chain, Hold, Surroundings, Tuning};
use crate::{
    field::retention_after,
    obstacle::{Obstacle, Pose},
};

/// What holds a chain in this tick, as [`Surroundings`] gave it.
#[derive(Clone, Copy, Default)]
pub struct Holds {
    path: [Pose; 2],
    /// The frame of the target pose in the latest substep.
    frame: Pose,
    pub carrier: Option<(usize, Pose)>,
    pub tip: Option<Hold>,
    pub hand: Option<(usize, Vec3)>,
}

impl Holds {
    /// Whether either end is on a free body.
    pub fn is_tied(&self) -> bool {
        self.carrier.is_some() || matches!(self.tip, Some(Hold::Body(..)))
    }

    fn carried_frame(&self, obstacles: &[Obstacle]) -> Option<Pose> {
        self.carrier.map(|(index, on)| Pose {
            position: obstacles[index].pose.to_world(on.position),
            rotation: obstacles[index].pose.rotation * on.rotation,
        })
    }
}

impl Chain {
    /// Runs a whole tick, for a chain that meets no other.
    pub fn step(&mut self, tuning: &Tuning, world: &Surroundings, obstacles: &mut [Obstacle]) {
        let substeps = self.begin_tick(tuning, world, obstacles);
        let dt = world.seconds / substeps as f32;
        self.set_substep(dt);
        for substep in 1..=substeps {
            for obstacle in obstacles.iter_mut() {
                obstacle.advance(dt);
            }
            self.substep(tuning, obstacles, substep as f32 / substeps as f32, dt);
            self.end_substep(dt);
        }
    }

    /// Returns the number of substeps that the chain needs.
    pub(crate) fn begin_tick(&mut self, tuning: &Tuning, world: &Surroundings, obstacles: &[Obstacle]) -> u32 {
        self.holds = Holds {
            path: world.frame,
            frame: world.frame[0],
            carrier: world.carrier,
            tip: world.tip,
            hand: world.hand,
        };
        self.holds.frame = self.holds.carried_frame(obstacles).unwrap_or(world.frame[0]);
        self.slips.resize_with(self.shape.len() - 1, Default::default);
        self.prepare(tuning, world);
        if !self.has_started {
            self.start_moving(world);
        }
        self.substeps(world, obstacles)
    }

    pub(crate) fn set_substep(&mut self, dt: f32) {
        for node in &mut self.nodes {
            node.retention = retention_after(node.params.damping.into(), dt.into());
        }
    }

    /// Moves the points through the substep that ends at this `fraction` of the tick. The caller has advanced the
    /// obstacles.
    pub(crate) fn substep(&mut self, tuning: &Tuning, obstacles: &mut [Obstacle], fraction: f32, dt: f32) {
        let [start, end] = self.holds.path;
        let carried = self.holds.carried_frame(obstacles);
        let frame = carried.unwrap_or_else(|| start.lerp(end, fraction));
        let tip = self.holds.tip.map(|hold| match hold {
            Hold::Driven(from, to) => from.lerp(to, fraction),
            Hold::Body(index, point) => obstacles[index].pose.to_world(point),
        });
        self.predict(tuning, [self.holds.frame, frame], tip, obstacles, dt);
        self.holds.frame = frame;
        self.solve_bending(dt);
        if tuning.collides && tuning.is_on {
            self.find_contacts(obstacles, tip.is_some());
        }
        for _ in 0..tuning.iterations {
            if let Some(limits) = &tuning.limits {
                let frame = self.holds.carried_frame(obstacles).unwrap_or(frame);
                self.solve_limits(limits, frame.rotation, obstacles);
            }
            self.solve_contacts(obstacles, tuning.friction, dt);
            self.apply_reaction(obstacles, dt);
            self.solve_distances(obstacles, dt);
        }
        self.end_contacts(obstacles);
    }

    /// Adds the substep's corrections to the velocities. That keeps the precision which (position − previous) / dt
    /// would lose to rounding in small steps.
    pub(crate) fn end_substep(&mut self, dt: f32) {
        for ((velocity, &position), &previous) in self.velocities.iter_mut().zip(&self.positions).zip(&self.previous) {
            *velocity += (position - (previous + *velocity * dt)) / dt;
        }
    }

    /// For the root and the tip, the free body that it is tied to, and the place in that body's frame.
    pub(super) fn tied_ends(&self) -> [Option<(usize, Vec3)>; 2] {
        let root = self
            .holds
            .carrier
            .map(|(index, on)| (index, on.to_world(self.shape[0])));
        let tip = match self.holds.tip {
            Some(Hold::Body(index, point)) => Some((index, point)),
            _ => None,
        };
        [root, tip]
    }
}
