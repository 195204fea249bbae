use super::{
    Chain, Mount, Plan, Strands,
    shapes::{free_tip, shapes},
};
use crate::{anchors::Holders, edits::ApplyEdits, obstacles::Obstacles, prelude::*, rigid::RigidWorld, tick::Tick};

pub fn plugin(app: &mut App) {
    app.register_state::<ChainState>()
        .add_observer(build)
        .add_observer(retune)
        .add_in_order(ApplyEdits, EditSet::Link, link)
        .add_in_order(Tick, TickSet::Chains, plan_ticks)
        .add_in_order(Tick, TickSet::WriteBack, write_points)
        .add_in_order(MeasureEnergy, MeasureEnergy, measure_energy)
        .add_in_order(Measure, Measure, measure);
}

/// Stands in for the target pose of a chain of one strand, as a game's animated bones do. It has a point for each of
/// the chain's, measured from the chain's `root` in the object's own space, and may change at every tick.
#[derive(Component, Clone, Default)]
pub struct TargetShape(pub Vec<Vec3>);

impl TargetShape {
    fn for_chain<'a>(target: Option<&'a Self>, settings: &Chain) -> Option<&'a [Vec<Vec3>]> {
        let fits = |target: &&Self| settings.strands() == 1 && target.0.len() == settings.segments as usize + 1;
        target.filter(fits).map(|target| std::slice::from_ref(&target.0))
    }
}

#[derive(Component, Clone, Default)]
pub(crate) struct ChainState {
    /// Made once the objects that hold it exist.
    pub strands: Option<Strands>,
    /// Where the tip is held at time 0, if nothing else says so.
    free_tip: DVec3,
}

impl State for ChainState {
    fn hash(&self, hash: &mut StateHash) {
        if let Some(strands) = &self.strands {
            strands.hash(hash);
        }
    }

    fn heap_bytes(&self) -> usize {
        self.strands.as_ref().map_or(0, Strands::heap_bytes)
    }
}

/// What holds a chain.
struct Ends {
    root: Mount,
    tip: Option<Mount>,
    /// Where the tip is held at time 0.
    tip_position: Option<DVec3>,
}

impl Ends {
    fn of(entity: Entity, settings: &Chain, state: &ChainState, holders: &Holders) -> Self {
        let root = holders.named(entity, settings.attach_to.as_deref(), settings.bone.as_deref());
        let root = root.unwrap_or_else(|| holders.carrier(entity, settings.root));
        let tip = settings.end.as_ref().map(|end| {
            let holder = holders.named(entity, end.attach_to.as_deref(), end.bone.as_deref());
            let position = end
                .position
                .or(holder.map(|anchor| anchor.home.position))
                .unwrap_or(state.free_tip);
            let anchor = holder.unwrap_or_else(|| holders.far_end(entity, position));
            (Mount::at(anchor, position, Quat::IDENTITY), position)
        });
        let (tip, tip_position) = tip.unzip();
        Self {
            root: Mount::at(root, settings.root, root.home_heading),
            tip,
            tip_position,
        }
    }
}

fn build(build: On<Build<Chain>>, mut commands: Commands) {
    commands
        .entity(build.entity)
        .insert((ChainState::default(), Picking::HOLDS_ALL));
}

fn retune(mut retune: On<Retune<Chain>>) {
    let Retune {
        old,
        new,
        needs_rebuild,
        ..
    } = retune.event_mut();
    // With both ends held, a new root needs a new curve between them.
    *needs_rebuild = new.strands() != old.strands() || new.end.is_some() && new.root != old.root;
}

fn link(
    mut chains: InOrder<(
        Entity,
        &ObjectId,
        &Active<Chain>,
        Option<&TargetShape>,
        &mut ChainState,
        &mut Points,
    )>,
    holders: Holders,
    forces: Forces,
    obstacles: Obstacles,
    mut times: ResMut<SolverTimes>,
) {
    let _timer = times.start(Chain::SOLVER);
    chains.for_each(|(entity, &id, settings, target, mut state, mut points)| {
        if settings.end.is_some() {
            state.free_tip = free_tip(settings);
        }
        let Ends {
            root,
            tip,
            tip_position,
        } = Ends::of(entity, settings, &state, &holders);
        let mut shapes =
            TargetShape::for_chain(target, settings).map_or_else(|| shapes(settings, tip_position), Vec::from);
        for point in shapes.iter_mut().flatten() {
            *point = root.anchor.home_heading.inverse() * *point;
        }
        if let Some(strands) = &mut state.strands {
            strands.put_on(&root);
            strands.reshape(&shapes);
            strands.retune(&settings.dynamics, 1.0);
            strands.write_points(0, &mut points.0);
        } else {
            let strands = state
                .strands
                .insert(Strands::new(shapes, &root, &settings.dynamics, 1.0));
            if settings.settled {
                strands.groups = obstacles.rigid.groups_of(id);
                strands.settle(&root, tip.as_ref(), &forces, &obstacles);
            }
            strands.list_points(&mut points.0);
        }
    });
}

fn plan_ticks(
    mut chains: InOrder<(Entity, &ObjectId, &Active<Chain>, Option<&TargetShape>, &mut ChainState)>,
    holders: Holders,
    hand: Res<Hand>,
    forces: Forces,
    rigid: Res<RigidWorld>,
    mut times: ResMut<SolverTimes>,
    mut turned: Local<[Vec<Vec3>; 1]>,
) {
    let _timer = times.start(Chain::SOLVER);
    chains.for_each(|(entity, &id, settings, target, mut state)| {
        let Ends { root, tip, .. } = Ends::of(entity, settings, &state, &holders);
        let Some(strands) = &mut state.strands else { return };
        if let Some([shape]) = TargetShape::for_chain(target, settings) {
            // `turned` is only working memory.
            turned[0].clear();
            turned[0].extend(shape.iter().map(|&point| root.anchor.home_heading.inverse() * point));
            strands.reshape(&*turned);
        }
        let hand = hand.on(id).map(|grip| (grip.index(), grip.position));
        strands.groups = rigid.groups_of(id);
        strands.plan_tick(Plan { root, tip, hand }, &forces);
    });
}

fn write_points(mut chains: InOrder<(&ChainState, &mut Points)>, mut times: ResMut<SolverTimes>) {
    let _timer = times.start(Chain::SOLVER);
    chains.for_each(|(state, mut points)| {
        if let Some(strands) = &state.strands {
            strands.write_points(0, &mut points.0);
        }
    });
}

fn measure_energy(chains: Query<(&ChainState, &mut MeasuredEnergy)>, gravity: Res<Gravity>) {
    for (state, mut energy) in chains {
        energy.0 = state.strands.as_ref().map(|strands| strands.energy(gravity.0));
    }
}

fn measure(chains: Query<(&ChainState, &mut Metrics)>) {
    for (state, mut metrics) in chains {
        metrics.0 = state
            .strands
            .iter()
            .map(|strands| ("stretch", strands.stretch()))
            .collect();
    }
}
