//! All cloth and soft bodies. Those that may touch are stepped together, with the same substeps.

use std::collections::BTreeMap;

use bevy::math::{DVec3, Quat, Vec3, Vec3A};
use bevy_rapier3d::rapier::prelude::RigidBodyHandle;
use kinetarium_solvers::{field::Surroundings, xpbd::{Deformable, Solver}};

use super::world::{Owner, World};

#[derive(Default)]
pub struct Deformables {
    pub all: BTreeMap<Owner, Placed>,
    solver: Solver,
}

pub struct Placed {
    pub body: Deformable,
    /// Its positions are relative to this, which stays near it so that they keep their precision.
    pub origin: DVec3,
    /// The free bodies that it is pinned to.
    pub carriers: Vec<Option<RigidBodyHandle>>,
    pub substeps: u32,
    /// Its positions at the start of the tick.
    pub before: Vec<Vec3A>,
}

impl Placed {
    /// The box that it may reach in `seconds`, in the world.
    pub fn reach(&self, seconds: f32) -> (DVec3, DVec3) {
        let (low, high) = self.body.bounds(1.5 * seconds);
        let margin = 2.0 * self.body.spacing()
            + self.body.radius()
            + 20.0 * seconds * seconds
            + 0.05 * (high - low).max_element();
        (self.origin + (low - margin).as_dvec3(), self.origin + (high + margin).as_dvec3())
    }
}

impl World {
    pub const DEFORMABLE_SOLVER: &str = "deformables";

    pub fn step_deformables(&mut self) {
        let seconds = self.clock.step() as f32;
        let Deformables { mut all, mut solver } = std::mem::take(&mut self.deformables);
        let mut islands: Vec<((DVec3, DVec3), Vec<&mut Placed>)> = Vec::new();
        for placed in all.values_mut() {
            let ((mut low, mut high), mut members) = (placed.reach(seconds), vec![placed]);
            while let Some(met) = islands
                .iter()
                .position(|((other_low, other_high), _)| other_low.cmple(high).all() && other_high.cmpge(low).all())
            {
                let ((other_low, other_high), others) = islands.remove(met);
                (low, high) = (low.min(other_low), high.max(other_high));
                members.splice(..0, others);
            }
            islands.push(((low, high), members));
        }
        for ((low, high), mut members) in islands {
            // It moves only now and then, and by steps that single precision holds exactly.
            let (centre, radius) = (low.midpoint(high), low.distance(high) / 2.0);
            let grain = radius.log2().floor().exp2() / 4.0;
            let origin = if members[0].origin.distance(centre) < radius / 2.0 {
                members[0].origin
            } else {
                (centre / grain).round() * grain
            };
            for placed in members.iter_mut().filter(|placed| placed.origin != origin) {
                placed.body.carry(Quat::IDENTITY, Vec3A::from((placed.origin - origin).as_vec3()));
                placed.origin = origin;
            }
            members.iter_mut().for_each(|placed| placed.before.clone_from(&placed.body.points.positions));
            let carriers: Vec<Option<RigidBodyHandle>> =
                members.iter().flat_map(|placed| placed.carriers.clone()).collect();
            let mut obstacles =
                self.obstacles(origin, Vec3::from((centre - origin).as_vec3a()), radius as f32, &carriers);
            let surroundings =
                Surroundings { seconds, time: self.clock.time(), origin: origin.as_vec3(), fields: &self.fields };
            let substeps = solver.step(
                &mut members.iter_mut().map(|placed| &mut placed.body).collect::<Vec<_>>(),
                &mut obstacles,
                &surroundings,
            );
            members.iter_mut().for_each(|placed| placed.substeps = substeps);
            self.rigid.take_back(&obstacles, seconds);
        }
        self.deformables = Deformables { all, solver };
    }
}
