//! All cloth and soft bodies. Those that may touch are stepped together, with the same substeps.

use std::collections::BTreeMap;

use bevy::math::{DVec3, Quat, Vec3A};
use bevy_rapier3d::rapier::prelude::RigidBodyHandle;
use kinetarium_solvers::{
    field::Surroundings,
    obstacle::Obstacle,
    scratch::{Scratch, recycle},
    xpbd::{Deformable, Solver},
};

use super::world::{Owner, World};

#[derive(Clone, Default)]
pub struct Deformables {
    pub all: BTreeMap<Owner, Placed>,
    solver: Solver,
    work: Scratch<Work>,
}

#[derive(Default)]
struct Work {
    /// Each one's island, by the place of its first member, and each island's box.
    islands: Vec<(usize, (DVec3, DVec3))>,
    /// Only their memory, which serves a list of references.
    members: Vec<usize>,
    carriers: Vec<Option<RigidBodyHandle>>,
    obstacles: Vec<Obstacle>,
}

#[derive(Clone)]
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
        (
            self.origin + (low - margin).as_dvec3(),
            self.origin + (high + margin).as_dvec3(),
        )
    }
}

impl World {
    pub const DEFORMABLE_SOLVER: &str = "deformables";

    pub fn step_deformables(&mut self) {
        let seconds = self.clock.step() as f32;
        let Deformables {
            mut all,
            mut solver,
            mut work,
        } = std::mem::take(&mut self.deformables);
        let Work {
            islands,
            members,
            carriers,
            obstacles,
        } = &mut *work;
        find_islands(all.values().map(|placed| placed.reach(seconds)), islands);
        for (island, &(_, (low, high))) in islands.iter().enumerate().filter(|(place, own)| own.0 == *place) {
            let (centre, radius) = (low.midpoint(high), low.distance(high) / 2.0);
            let (mut origin, mut bodies) = (None, recycle::<usize, &mut Deformable>(std::mem::take(members)));
            carriers.clear();
            for (placed, _) in all.values_mut().zip(&*islands).filter(|(_, own)| own.0 == island) {
                // It moves only now and then, and by steps that single precision holds exactly.
                let grain = radius.log2().floor().exp2() / 4.0;
                let is_near = placed.origin.distance(centre) < radius / 2.0;
                let origin = *origin.get_or_insert(if is_near {
                    placed.origin
                } else {
                    (centre / grain).round() * grain
                });
                if placed.origin != origin {
                    placed.body.carry(Quat::IDENTITY, (placed.origin - origin).as_vec3a());
                    placed.origin = origin;
                }
                placed.before.clone_from(&placed.body.points.positions);
                carriers.extend(&placed.carriers);
                bodies.push(&mut placed.body);
            }
            let origin = origin.unwrap_or(centre);
            obstacles.clear();
            self.add_obstacles(origin, (centre - origin).as_vec3(), radius as f32, carriers, obstacles);
            let surroundings = Surroundings {
                seconds,
                time: self.clock.time(),
                origin: origin.as_vec3(),
                fields: &self.fields,
            };
            let substeps = solver.step(&mut bodies, obstacles, &surroundings);
            *members = recycle(bodies);
            all.values_mut()
                .zip(&*islands)
                .filter(|(_, own)| own.0 == island)
                .for_each(|(placed, _)| placed.substeps = substeps);
            self.rigid.take_back(obstacles, seconds);
        }
        self.deformables = Deformables { all, solver, work };
    }
}

/// Joins boxes until no two islands overlap.
fn find_islands(boxes: impl Iterator<Item = (DVec3, DVec3)>, islands: &mut Vec<(usize, (DVec3, DVec3))>) {
    islands.clear();
    for (mut own, reach) in boxes.enumerate() {
        islands.push((own, reach));
        loop {
            let (low, high) = islands[own].1;
            let meets = |&other: &usize| {
                let (island, (other_low, other_high)) = islands[other];
                island == other && other != own && other_low.cmple(high).all() && other_high.cmpge(low).all()
            };
            let Some(met) = (0..islands.len()).find(meets) else {
                break;
            };
            let ((other_low, other_high), gone) = (islands[met].1, own.max(met));
            own = own.min(met);
            islands[own].1 = (low.min(other_low), high.max(other_high));
            islands
                .iter_mut()
                .filter(|member| member.0 == gone)
                .for_each(|member| member.0 = own);
        }
    }
}
