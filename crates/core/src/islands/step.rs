//! The systems that step islands, and the strands that are in none.

use kinetarium_solvers::{
    assembly::Assembly, field::Surroundings, obstacle::Obstacle, scratch::recycle, xpbd::Deformable,
};
use rapier3d::prelude::RigidBodyHandle;

use super::{
    Islands, Work,
    members::{AllDeformables, AllStrands, Member, of_island, sort_by_object},
    search::Island,
};
use crate::{
    kinds::{
        chain::{Chain, Strands},
        deformable::{self, DeformableState},
    },
    obstacles::Obstacles,
    prelude::*,
    rigid::{RigidWorld, Substep},
};

/// An island that runs in step with Rapier.
#[derive(Default)]
pub struct Coupled {
    number: usize,
    origin: DVec3,
    /// How many substeps it takes in each of Rapier's steps.
    substeps: u32,
    assembly: Assembly,
}

/// The members of one island.
struct Members<'a, 'b> {
    strands: &'a mut [Member<'b, Strands>],
    deformables: &'a mut [Member<'b, DeformableState>],
}

impl Members<'_, '_> {
    /// The name under which its time is counted.
    fn solver(&self) -> &'static str {
        if self.deformables.is_empty() {
            Chain::SOLVER
        } else {
            deformable::SOLVER
        }
    }

    /// The heaviest of all that is tied together, over the lightest free body among that.
    fn tied_mass_ratio(&self, rigid: &RigidWorld) -> f32 {
        let mut heaviest = 0f32;
        let mut lightest = f32::MAX;
        let mut add = |mass: f32, carrier: RigidBodyHandle| {
            let carrier_mass = rigid.record(carrier).map_or(mass, |_| rigid.body(carrier).mass());
            heaviest = heaviest
                .max(mass)
                .max(carrier_mass)
                .max(rigid.heaviest_jointed_to(carrier));
            lightest = lightest.min(carrier_mass);
        };
        for Member { state, .. } in self.strands.iter() {
            state
                .carriers()
                .into_iter()
                .flatten()
                .for_each(|carrier| add(state.mass(), carrier));
        }
        for Member { state, .. } in self.deformables.iter() {
            let mass = || state.body.points.masses.iter().sum();
            state.carriers().flatten().for_each(|carrier| add(mass(), carrier));
        }
        heaviest / lightest
    }

    /// Fills an assembly with the strands and the obstacles. Returns the origin that all its positions are from.
    fn load(
        &mut self,
        island: &Island,
        loans: &[(usize, u64)],
        assembly: &mut Assembly,
        forces: &Forces,
        solids: &Obstacles,
        carriers: &mut Vec<Option<RigidBodyHandle>>,
    ) -> DVec3 {
        let centre = island.bounds.centre().as_dvec3();
        let radius = island.bounds.radius();
        let present = self
            .deformables
            .first()
            .map_or(DVec3::ZERO, |member| member.state.origin);
        let origin = shared_origin(present, centre, radius.into());
        carriers.clear();
        for member in self.deformables.iter_mut() {
            member.state.begin_motion(origin);
            carriers.extend(member.state.carriers());
        }
        carriers.extend(self.strands.iter().flat_map(|member| member.state.carriers()));
        carriers.retain(Option::is_some);

        assembly.clear();
        let obstacles = &mut assembly.obstacles;
        solids.gather(origin, (centre - origin).as_vec3(), radius, carriers, obstacles);
        solids.rigid.filter_obstacles(island.groups, carriers, obstacles);
        let is_lent = |id: u64| loans.binary_search(&(island.number, id)).is_ok();
        obstacles.retain(|obstacle| obstacle.body.is_none() || is_lent(obstacle.id));
        for (group, member) in self.strands.iter_mut().enumerate() {
            member.state.lend(assembly, group, origin, forces);
        }
        origin
    }

    /// Takes the strands back from an assembly that has run its tick.
    fn unload(&mut self, assembly: &mut Assembly, origin: DVec3, substeps: u32) {
        let mut chains = assembly.strands.drain(..).map(|strand| strand.chain);
        for member in self.strands.iter_mut() {
            member.state.take_back(&mut chains, origin);
        }
        for member in self.deformables.iter_mut() {
            member.state.substeps = substeps;
        }
    }

    /// Lends out a list of the deformables' bodies. `spare` gives it its allocation.
    fn with_bodies<T>(&mut self, spare: &mut Vec<usize>, run: impl FnOnce(&mut [&mut Deformable]) -> T) -> T {
        let mut bodies: Vec<&mut Deformable> = recycle(std::mem::take(spare));
        bodies.extend(self.deformables.iter_mut().map(|member| &mut member.state.body));
        let result = run(&mut bodies);
        *spare = recycle(bodies);
        result
    }
}

/// An island's origin moves only now and then, and by steps that single precision holds exactly.
fn shared_origin(present: DVec3, centre: DVec3, radius: f64) -> DVec3 {
    if present.distance(centre) < radius / 2.0 {
        return present;
    }
    let grain = radius.log2().floor().exp2() / 4.0;
    (centre / grain).round() * grain
}

fn surroundings<'a>(origin: DVec3, forces: &'a Forces) -> Surroundings<'a> {
    Surroundings {
        seconds: forces.clock.step() as f32,
        time: forces.clock.time(),
        origin: origin.as_vec3(),
        fields: &forces.fields,
    }
}

fn free_copies(assembly: &mut Assembly) -> impl Iterator<Item = &mut Obstacle> {
    assembly.obstacles.iter_mut().filter(|obstacle| obstacle.body.is_some())
}

pub(super) fn find_islands(
    mut all_strands: AllStrands,
    mut all_deformables: AllDeformables,
    mut work: ResMut<Islands>,
    mut rigid: ResMut<RigidWorld>,
    clock: Res<Clock>,
    mut times: ResMut<SolverTimes>,
) {
    let Work {
        search,
        lists,
        coupled,
        coupled_count,
        ..
    } = &mut *work.0;
    let mut strands = all_strands.list(&mut lists.strands);
    let mut deformables = all_deformables.list(&mut lists.deformables, |_| true);
    let members = Members {
        strands: &mut strands,
        deformables: &mut deformables,
    };
    let is_empty = members.strands.is_empty() && members.deformables.is_empty();
    let _timer = (!is_empty).then(|| times.start(members.solver()));
    sort_by_object(members.strands);
    sort_by_object(members.deformables);
    search.run(members.strands, members.deformables, &rigid, clock.step() as f32);
    for member in members.deformables.iter_mut() {
        member.state.begin_tick();
    }
    rigid.tied_mass_ratio = members.tied_mass_ratio(&rigid);
    *coupled_count = 0;
    for island in search
        .islands
        .iter()
        .filter(|island| !search.loans_to(island.number).is_empty())
    {
        coupled.resize_with(coupled.len().max(*coupled_count + 1), Coupled::default);
        coupled[*coupled_count].number = island.number;
        *coupled_count += 1;
    }
    lists.strands = recycle(strands);
    lists.deformables = recycle(deformables);
}

pub(super) fn step_lone_strands(
    mut all_strands: AllStrands,
    mut work: ResMut<Islands>,
    forces: Forces,
    solids: Obstacles,
    mut times: ResMut<SolverTimes>,
) {
    let mut strands = all_strands.list(&mut work.lists.strands);
    let _timer = (!strands.is_empty()).then(|| times.start(Chain::SOLVER));
    for member in &mut strands {
        member.state.step_alone(&forces, &solids);
    }
    work.lists.strands = recycle(strands);
}

pub(super) fn step_uncoupled(
    mut all_strands: AllStrands,
    mut all_deformables: AllDeformables,
    mut work: ResMut<Islands>,
    forces: Forces,
    solids: Obstacles,
    mut times: ResMut<SolverTimes>,
) {
    let Work {
        search,
        lists,
        assembly,
        ..
    } = &mut *work.0;
    let mut strands = all_strands.list(&mut lists.strands);
    let mut deformables = all_deformables.list(&mut lists.deformables, |state| !state.is_coupled);
    let mut islands = search
        .islands
        .iter()
        .filter(|island| search.loans_to(island.number).is_empty())
        .peekable();
    let mut step = |island: &Island| {
        let mut members = Members {
            strands: of_island(&mut strands, island.number),
            deformables: of_island(&mut deformables, island.number),
        };
        let _timer = times.start(members.solver());
        let origin = members.load(island, &[], assembly, &forces, &solids, &mut lists.carriers);
        let world = surroundings(origin, &forces);
        let substeps = members.with_bodies(&mut lists.bodies, |bodies| assembly.step(bodies, &world));
        members.unload(assembly, origin, substeps);
    };
    if islands.peek().is_some() {
        // One hand-over to Rayon's pool serves all islands.
        rayon::scope(|_| islands.for_each(&mut step));
    }
    lists.strands = recycle(strands);
    lists.deformables = recycle(deformables);
}

/// Takes each island that has free bodies through the step that Rapier is about to take.
pub(super) fn step_coupled(
    mut all_strands: AllStrands,
    mut all_deformables: AllDeformables,
    mut work: ResMut<Islands>,
    step: Res<Substep>,
    forces: Forces,
    mut solids: Obstacles,
    mut times: ResMut<SolverTimes>,
) {
    let Work {
        search,
        lists,
        coupled,
        coupled_count,
        ..
    } = &mut *work.0;
    let is_first = step.index == 0;
    let is_last = step.index + 1 == step.count;
    // Between the first step and the last, the assemblies hold the strands.
    let mut strands = if is_first || is_last {
        all_strands.list(&mut lists.strands)
    } else {
        recycle(std::mem::take(&mut lists.strands))
    };
    let mut deformables = all_deformables.list(&mut lists.deformables, |state| state.is_coupled);
    let mut islands = search.islands.iter();
    for Coupled {
        number,
        origin,
        substeps,
        assembly,
    } in &mut coupled[..*coupled_count]
    {
        let mut members = Members {
            strands: of_island(&mut strands, *number),
            deformables: of_island(&mut deformables, *number),
        };
        let _timer = times.start(members.solver());
        if is_first && let Some(island) = islands.find(|island| island.number == *number) {
            let loans = search.loans_to(*number);
            *origin = members.load(island, loans, assembly, &forces, &solids, &mut lists.carriers);
        }
        let world = surroundings(*origin, &forces);
        for copy in free_copies(assembly) {
            solids.rigid.lend(copy, *origin, is_first);
        }
        members.with_bodies(&mut lists.bodies, |bodies| {
            if is_first {
                *substeps = assembly.begin_tick(bodies, step.count, &world);
            }
            assembly.run(bodies, *substeps, &world);
        });
        for copy in free_copies(assembly) {
            solids.rigid.take_back(copy, *substeps);
        }
        if is_last {
            members.unload(assembly, *origin, *substeps * step.count);
        }
    }
    lists.strands = recycle(strands);
    lists.deformables = recycle(deformables);
}

pub(super) fn settle_coupled(mut work: ResMut<Islands>, mut rigid: ResMut<RigidWorld>) {
    let count = work.coupled_count;
    for Coupled { origin, assembly, .. } in &mut work.coupled[..count] {
        for copy in free_copies(assembly) {
            rigid.settle_loan(copy, *origin);
        }
    }
}
