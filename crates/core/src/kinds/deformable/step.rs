//! Cloth and soft bodies that may touch form an island, and are stepped together with the same substeps.

use kinetarium_solvers::{
    field::Surroundings,
    obstacle::Obstacle,
    scratch::{Scratch, recycle},
    xpbd::{Deformable, Solver},
};
use rapier3d::prelude::RigidBodyHandle;

use super::{DeformableState, SOLVER};
use crate::{obstacles::Obstacles, prelude::*};

#[derive(Resource, Clone, Default)]
pub struct DeformableSolver {
    solver: Solver,
    work: Scratch<Work>,
}

#[derive(Default)]
struct Work {
    islands: Vec<IslandNode>,
    /// `all` and `members` stay empty. Their allocations are reused for lists of references.
    all: Vec<(ObjectId, usize)>,
    members: Vec<usize>,
    carriers: Vec<Option<RigidBodyHandle>>,
    obstacles: Vec<Obstacle>,
}

/// One object's entry in the search for islands.
#[derive(Clone, Copy)]
struct IslandNode {
    /// The index of its island's first member.
    root: usize,
    /// At a root, the corners of the box round the whole island.
    low: DVec3,
    high: DVec3,
}

pub fn step_islands(
    mut objects: Populated<(&ObjectId, &mut DeformableState)>,
    solver: ResMut<DeformableSolver>,
    forces: Forces,
    mut solids: Obstacles,
    mut times: ResMut<SolverTimes>,
) {
    let _timer = times.start(SOLVER);
    let seconds = forces.clock.step() as f32;
    let DeformableSolver { solver, work } = solver.into_inner();
    let Work {
        islands,
        all: spare,
        members,
        carriers,
        obstacles,
    } = &mut **work;
    let mut all: Vec<(ObjectId, &mut DeformableState)> = recycle(std::mem::take(spare));
    all.extend(objects.iter_mut().map(|(&id, state)| (id, state.into_inner())));
    all.sort_unstable_by_key(|(id, _)| *id);

    // An island's members share its obstacles, so they must agree on which of a game's colliders they meet.
    let are_alike = |a: usize, b: usize| solids.rigid.groups_of(all[a].0) == solids.rigid.groups_of(all[b].0);
    find_islands(
        all.iter().map(|(_, state)| state.swept_bounds(seconds)),
        are_alike,
        islands,
    );
    for (island, &IslandNode { low, high, .. }) in
        islands.iter().enumerate().filter(|(index, node)| node.root == *index)
    {
        let groups = solids.rigid.groups_of(all[island].0);
        let centre = low.midpoint(high);
        let radius = low.distance(high) / 2.0;
        let origin = shared_origin(all[island].1.origin, centre, radius);
        let mut bodies: Vec<&mut Deformable> = recycle(std::mem::take(members));
        carriers.clear();
        for ((_, state), _) in all.iter_mut().zip(&*islands).filter(|(_, node)| node.root == island) {
            if state.origin != origin {
                state.body.carry(Quat::IDENTITY, (state.origin - origin).as_vec3a());
                state.origin = origin;
            }
            state.before.clone_from(&state.body.points.positions);
            carriers.extend(state.pins.carriers());
            bodies.push(&mut state.body);
        }
        obstacles.clear();
        solids.gather(origin, (centre - origin).as_vec3(), radius as f32, carriers, obstacles);
        solids.rigid.filter_obstacles(groups, carriers, obstacles);
        let surroundings = Surroundings {
            seconds,
            time: forces.clock.time(),
            origin: origin.as_vec3(),
            fields: &forces.fields,
        };
        let substeps = solver.step(&mut bodies, obstacles, &surroundings);
        *members = recycle(bodies);
        for ((_, state), _) in all.iter_mut().zip(&*islands).filter(|(_, node)| node.root == island) {
            state.substeps = substeps;
        }
        solids.rigid.apply_impulses(obstacles, seconds);
    }
    *spare = recycle(all);
}

/// An island's origin moves only now and then, and by steps that single precision holds exactly.
fn shared_origin(present: DVec3, centre: DVec3, radius: f64) -> DVec3 {
    if present.distance(centre) < radius / 2.0 {
        return present;
    }
    let grain = radius.log2().floor().exp2() / 4.0;
    (centre / grain).round() * grain
}

/// Joins boxes until no two islands that are alike overlap.
fn find_islands(
    boxes: impl Iterator<Item = (DVec3, DVec3)>,
    are_alike: impl Fn(usize, usize) -> bool,
    islands: &mut Vec<IslandNode>,
) {
    islands.clear();
    for (mut own, (low, high)) in boxes.enumerate() {
        islands.push(IslandNode { root: own, low, high });
        loop {
            let IslandNode { low, high, .. } = islands[own];
            let meets = |&other: &usize| {
                let node = islands[other];
                let overlaps = node.low.cmple(high).all() && node.high.cmpge(low).all();
                node.root == other && other != own && overlaps && are_alike(own, other)
            };
            let Some(met) = (0..islands.len()).find(meets) else {
                break;
            };
            let other = islands[met];
            let gone = own.max(met);
            own = own.min(met);
            islands[own].low = low.min(other.low);
            islands[own].high = high.max(other.high);
            for member in islands.iter_mut().filter(|member| member.root == gone) {
                member.root = own;
            }
        }
    }
}
