//! Liquids that meet, and are stepped as one. Each liquid is in one group, often alone.

use bevy::math::Vec3A;
use kinetarium_solvers::{
    box_tree::Aabb,
    field::Surroundings,
    fluid,
    obstacle::{Obstacle, ObstacleShape},
    scratch::recycle,
};

use super::{
    Backend, Fluid, FluidState, TankPose, chains,
    engine::{self, Engine, TickInputs},
    membranes::{Deformables, Membranes},
    tank::Tank,
};
use crate::{
    kinds::chain::EveryStrand,
    obstacles::Obstacles,
    prelude::*,
    rigid::{Bodies, RigidWorld},
    tick::Notices,
};

/// The working memory of a group, which its leader keeps.
#[derive(Default)]
pub struct Workspace {
    pub obstacles: Vec<Obstacle>,
    pub membranes: Membranes,
    solvers: Vec<fluid::Fluid>,
    watched: Vec<Aabb>,
}

pub struct Member<'a> {
    pub entity: Entity,
    pub settings: &'a Fluid,
    pub library: &'a Library,
    pub state: &'a mut FluidState,
}

impl Member<'_> {
    fn can_lead(&self, other: &Member, rigid: &RigidWorld) -> bool {
        let is_near = match self.settings.tank {
            Some(_) => self.state.frame == other.state.frame,
            None => self.state.reaches(&other.state.home, other.state.frame),
        };
        self.state.leader == self.state.id
            && self.settings.meets(other.settings)
            && is_near
            && rigid.groups_of(self.state.id) == rigid.groups_of(other.state.id)
    }
}

/// All liquids. Its system is skipped while there are none.
#[derive(SystemParam)]
pub struct Groups<'w, 's> {
    query: Populated<
        'w,
        's,
        (
            Entity,
            &'static Active<Fluid>,
            &'static Library,
            &'static mut FluidState,
        ),
    >,
    memory: Local<'s, Vec<Member<'static>>>,
}

impl Groups<'_, '_> {
    fn with_members(&mut self, work: impl FnOnce(&mut [Member])) {
        let mut members: Vec<Member> = recycle(std::mem::take(&mut *self.memory));
        members.extend(self.query.iter_mut().map(|(entity, settings, library, state)| Member {
            entity,
            settings,
            library,
            state: state.into_inner(),
        }));
        work(&mut members);
        *self.memory = recycle(members);
    }

    /// Visits the groups by the rising ids of their leaders.
    pub fn for_each(&mut self, mut visit: impl FnMut(Group)) {
        self.with_members(|members| {
            members.sort_unstable_by_key(|member| (member.state.leader, member.state.id));
            for members in members.chunk_by_mut(|a, b| a.state.leader == b.state.leader) {
                visit(Group { members });
            }
        });
    }

    /// Gives each liquid its leader.
    pub fn regroup(&mut self, rigid: &RigidWorld) {
        self.with_members(|members| {
            members.sort_unstable_by_key(|member| member.state.id);
            for index in 0..members.len() {
                let own = &members[index];
                let leader = members[..index].iter().find(|earlier| earlier.can_lead(own, rigid));
                let leader = leader.unwrap_or(own).state.id;
                members[index].state.leader = leader;
            }
        });
    }
}

/// The first member is the leader.
pub struct Group<'a, 'b> {
    pub members: &'a mut [Member<'b>],
}

impl Group<'_, '_> {
    pub fn leader(&self) -> &FluidState {
        self.members[0].state
    }

    fn settings(&self) -> impl Iterator<Item = &Fluid> {
        self.members.iter().map(|member| member.settings)
    }

    /// Where the tank rests. The first liquid that tilts it decides.
    fn tank_pose(&self) -> Option<TankPose> {
        let tilting = self.settings().find(|settings| settings.tilt_deg != DVec3::ZERO);
        TankPose::of(tilting.unwrap_or(self.members[0].settings), self.leader().frame)
    }

    /// The coarsest of the members' spacings, where each has the quality that this gives.
    fn spacing(&self, quality: impl Fn(&Fluid) -> f64) -> f64 {
        let spacings = self.settings().map(|settings| settings.spacing_at(quality(settings)));
        spacings.fold(0.0, f64::max)
    }

    fn choose_engine(&self, notices: &mut Notices) -> Engine {
        let backend = self.settings().map(|settings| settings.backend).max();
        let backend = backend.unwrap_or(Backend::Cpu);
        let spacing = self.spacing(|_| 1.0);
        // What is poured in a tick comes on top of the budget, until the tick's end.
        let particles = |member: &Member| {
            let most = member.settings.most_particles(spacing, member.library);
            most + if member.settings.emitters.is_empty() {
                0
            } else {
                most / 8
            }
        };
        let particles = self.members.iter().map(particles).sum();
        // Changing the back end of any member tries the GPU again.
        let failures = self.members.iter().map(|member| member.state.gpu_failure.as_deref());
        let failure = failures.min().flatten();
        let engine = Engine::choose(backend, self.members.len(), particles, failure);
        let notice = match (&engine, failure) {
            (Engine::Halted(cause), _) => Some(format!(
                "it stands still, since {cause}; set its backend to Auto or Cpu"
            )),
            (Engine::Cpu, Some(cause)) => Some(format!("it goes on with the CPU, since {cause}")),
            _ => None,
        };
        let is_news = engine != self.leader().engine;
        notices.extend(notice.filter(|_| is_news).map(|notice| (self.leader().id, notice)));
        engine
    }

    /// Gives all members one engine, one origin, one spacing and one tank.
    pub fn unify(&mut self, rigid: &mut RigidWorld, notices: &mut Notices) {
        let origin = self.leader().origin;
        let engine = self.choose_engine(notices);
        let spacing = self.spacing(|settings| {
            if engine == Engine::Cpu {
                settings.cpu_quality
            } else {
                1.0
            }
        });
        let pose = self.tank_pose();
        // A block may find its place in the tank taken by now.
        let has_new_blocks = |member: &Member| member.state.filled.is_none() && !member.settings.blocks.is_empty();
        let starts_again = pose.is_some() && self.members.iter().any(has_new_blocks);
        let is_split = !engine::are_together(self.members.iter().map(|member| &member.state.solver));
        for member in self.members.iter_mut() {
            let state = &mut *member.state;
            let has_changed = starts_again || state.spacing != spacing || state.origin != origin;
            if starts_again || state.spacing != spacing {
                state.restart(spacing);
            }
            if is_split || !matches!(engine, Engine::Gpu(_)) {
                state.fetch();
            }
            state.engine.clone_from(&engine);
            if has_changed {
                state.move_origin(origin);
                state.tune(member.settings, state.frame, member.library);
            }
            match pose.filter(|_| state.leader == state.id) {
                Some(pose) if state.tank.is_none() => state.tank = Some(Tank::new(pose, state.id, rigid)),
                None if state.tank.take().is_some() => rigid.remove_all_of(state.id),
                _ => {}
            }
        }
    }

    /// Decides where the tank goes in this tick. The first liquid that shakes it decides how.
    pub fn plan_tank(&mut self, bodies: &mut Bodies) {
        let wanted = self.tank_pose();
        let shake = self.members.iter().find_map(|member| member.settings.shake.as_ref());
        if let Some((tank, wanted)) = self.members[0].state.tank.as_mut().zip(wanted) {
            tank.plan(wanted, shake, bodies);
        }
    }

    /// Runs `work` with the leader's working memory.
    pub fn with_workspace(&mut self, work: impl FnOnce(&mut Self, &mut Workspace)) {
        let mut workspace = std::mem::take(&mut *self.members[0].state.work);
        work(self, &mut workspace);
        *self.members[0].state.work = workspace;
    }

    /// Gives the chains that are in it their buoyancy and drag for this tick.
    pub fn wet_chains(&mut self, strands: &mut EveryStrand, forces: &Forces, solids: &Obstacles) {
        let seconds = forces.clock.step() as f32;
        self.with_workspace(|group, work| {
            for index in 0..group.members.len() {
                let state = &mut *group.members[index].state;
                if state.solver.particles.is_empty() {
                    continue;
                }
                let spacing = state.solver.spacing();
                let (low, high, _) = state.solver.extent();
                chains::place_probes(&mut state.probes, strands, state.origin, (low, high), spacing);
                if state.probes.is_empty() {
                    continue;
                }
                let bounds = (low - 4.0 * spacing, high + 4.0 * spacing);
                work.gather_obstacles(group.leader(), bounds, seconds, solids);
                let state = &mut *group.members[index].state;
                state.probes.read(&state.solver, &work.obstacles);
                chains::wet(
                    &mut state.probes,
                    strands,
                    &state.solver,
                    forces.fields.gravity,
                    seconds,
                );
            }
        });
    }

    pub fn follow_hand(&mut self, hand: &Hand, seconds: f32) {
        let particles = self.members.iter().map(|member| member.state.solver.count()).sum();
        for member in self.members.iter_mut() {
            member.state.follow_hand(hand.on(member.state.id), particles, seconds);
        }
    }

    /// Returns whether the GPU has failed, so that the group needs another engine.
    pub fn step(
        &mut self,
        forces: &Forces,
        gravity: DVec3,
        solids: &mut Obstacles,
        deformables: &mut Deformables,
        strands: &mut EveryStrand,
    ) -> bool {
        let mut failure = None;
        self.with_workspace(|group, work| {
            let solvers = group.members.iter_mut().map(|member| &mut member.state.solver);
            work.solvers.extend(solvers.map(std::mem::take));
            failure = (work.step(group.leader(), forces, gravity, solids, deformables, strands)).err();
            for (member, solver) in group.members.iter_mut().zip(work.solvers.drain(..)) {
                let state = &mut *member.state;
                state.peak_compression = state.peak_compression.max(solver.report.compression);
                state.substeps.add(solver.report.substeps);
                state.solver = solver;
                if failure.is_some() {
                    state.gpu_failure.clone_from(&failure);
                }
            }
        });
        failure.is_some()
    }
}

impl Workspace {
    /// Copies all that the liquid may meet in this box, which is relative to the origin.
    pub fn gather_walls(
        &mut self,
        leader: &FluidState,
        (low, high): (Vec3A, Vec3A),
        seconds: f32,
        solids: &Obstacles,
        deformables: &Deformables,
    ) {
        self.gather_obstacles(leader, (low, high), seconds, solids);
        let bounds = (leader.origin + low.as_dvec3(), leader.origin + high.as_dvec3());
        self.membranes
            .gather(leader.id, deformables, seconds, leader.origin, bounds);
    }

    fn gather_obstacles(&mut self, leader: &FluidState, (low, high): (Vec3A, Vec3A), seconds: f32, solids: &Obstacles) {
        let obstacles = &mut self.obstacles;
        obstacles.clear();
        let centre = low.midpoint(high).into();
        solids.gather(leader.origin, centre, low.distance(high) / 2.0, &[], obstacles);
        let groups = solids.rigid.groups_of(leader.id);
        solids.rigid.filter_obstacles(groups, &[], obstacles);
        if let Some(tank) = &leader.tank {
            // A tank may be sunk in the ground.
            obstacles
                .retain(|own| !matches!(own.shape, ObstacleShape::Plane) && !solids.rigid.belongs_to(own, leader.id));
            obstacles.extend(tank.planes(leader.origin, seconds));
        }
    }

    fn step(
        &mut self,
        leader: &FluidState,
        forces: &Forces,
        gravity: DVec3,
        solids: &mut Obstacles,
        deformables: &mut Deformables,
        strands: &mut EveryStrand,
    ) -> Result<(), String> {
        let seconds = forces.clock.step() as f32;
        for solver in &mut self.solvers {
            solver.report = Default::default();
        }
        let (low, high, speed) = fluid::extent(&self.solvers);
        if low.cmpgt(high).any() || leader.halt().is_some() {
            return Ok(());
        }
        let blasts = &forces.pending.blasts;
        let speed = speed + blasts.iter().map(|blast| blast.speed.abs()).sum::<f32>();
        let margin = 4.0 * leader.spacing as f32 + (2.0 * speed + forces.fields.gravity.length() * seconds) * seconds;
        let reach = Aabb { low, high }.grown(margin);
        self.gather_walls(leader, (reach.low, reach.high), seconds, solids, deformables);
        self.watched.clear();
        if leader.adapter().is_some() {
            chains::watch(strands, leader, reach, seconds, &mut self.watched);
        }
        let inputs = TickInputs {
            obstacles: &mut self.obstacles,
            membranes: &mut self.membranes.all,
            world: &Surroundings {
                seconds,
                time: forces.clock.time(),
                origin: leader.origin.as_vec3(),
                fields: &forces.fields,
            },
            blasts,
            watched: &self.watched,
            is_first_part: forces.clock.is_first_part(),
        };
        leader.engine.step(&mut self.solvers, inputs)?;
        solids.rigid.apply_impulses(&self.obstacles, seconds);
        if let Some(most) = self.solvers.iter().max_by_key(|solver| solver.count()) {
            self.membranes
                .apply_loads(leader.id, most, seconds, gravity, deformables);
        }
        Ok(())
    }
}
