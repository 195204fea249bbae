use std::sync::Arc;

use bevy::math::Affine3A;

use super::{Character, CharacterState, Move};
use crate::{
    anchors::{Anchor, BoneAnchors},
    character_grid::sort_characters,
    edits::{ApplyEdits, Serials},
    library::Rig,
    obstacles::{CharacterColliders, Obstacles},
    outputs::Publish,
    prelude::*,
    tick::Tick,
};

/// A change of position faster than this, in m/s at a scale of 1, is a teleport.
const MAX_STEP_SPEED: f64 = 10.0;

pub fn plugin(app: &mut App) {
    app.register_state::<CharacterState>()
        .register_output::<Skeleton>()
        .add_observer(build)
        .add_observer(retune)
        .add_observer(perform)
        .add_observer(remove_colliders)
        .add_in_order(ApplyEdits, EditSet::Fields, sort_characters)
        .add_in_order(ApplyEdits, EditSet::Link, link)
        .add_in_order(Tick, TickSet::Kinematics, (animate_characters, sort_characters))
        .add_in_order(Tick, TickSet::Chains, step_chains)
        .add_in_order(Tick, TickSet::WriteBack, write_points)
        .add_in_order(Measure, Measure, measure)
        .add_in_order(Publish, Publish, publish_skeletons);
}

/// Has a character do something.
#[derive(EntityEvent)]
pub struct Perform {
    pub entity: Entity,
    pub doing: Move,
}

/// A character's pose at the start and at the end of the latest tick.
#[derive(Component, Clone)]
pub struct Skeleton {
    pub rig: Arc<Rig>,
    /// Where its feet are.
    pub places: [DVec3; 2],
    /// Relative to the place, in the world's axes.
    pub bones: [Vec<Affine3A>; 2],
    /// Those of its morph targets, at the end.
    pub weights: Vec<f32>,
}

impl State for Skeleton {
    fn heap_bytes(&self) -> usize {
        2 * self.rig.bones.len() * size_of::<Affine3A>()
    }
}

/// Writes the anchors and colliders that chains and cloth hang from and hit.
fn write_anchors(
    id: ObjectId,
    settings: &Character,
    state: &CharacterState,
    anchor: &mut Anchor,
    bones: &mut BoneAnchors,
    colliders: &mut CharacterColliders,
) {
    *anchor = state.anchor(None);
    bones.anchors.clear();
    bones
        .anchors
        .extend((0..state.rig.bones.len()).map(|bone| state.anchor(Some(bone))));
    let own = colliders.0.entry(id).or_default();
    own.clear();
    own.extend(state.colliders(settings));
}

fn build(
    build: On<Build<Character>>,
    mut colliders: ResMut<CharacterColliders>,
    mut serials: ResMut<Serials>,
    mut commands: Commands,
) {
    let state = CharacterState::new(&build.settings, &build.library, serials.issue());
    let mut anchor = Anchor::default();
    let mut bones = BoneAnchors {
        rig: state.rig.clone(),
        anchors: Vec::new(),
    };
    write_anchors(
        build.id,
        &build.settings,
        &state,
        &mut anchor,
        &mut bones,
        &mut colliders,
    );
    let skeleton = Skeleton {
        rig: state.rig.clone(),
        places: Default::default(),
        bones: Default::default(),
        weights: state.rig.weights.clone(),
    };
    commands.entity(build.entity).insert((state, anchor, bones, skeleton));
}

fn retune(
    retune: On<Retune<Character>>,
    mut characters: Query<(&mut CharacterState, &mut Anchor, &mut BoneAnchors)>,
    clock: Res<Clock>,
    mut colliders: ResMut<CharacterColliders>,
    mut serials: ResMut<Serials>,
) -> Result {
    let Retune {
        entity, id, old, new, ..
    } = retune.event();
    let (mut state, mut anchor, mut bones) = characters.get_mut(*entity)?;
    let max_step = MAX_STEP_SPEED * new.scale.sqrt().min(1.0) * clock.step();
    if new.position.distance(old.position) > max_step || new.scale != old.scale {
        state.teleport(new, serials.issue());
    }
    if new.scale != old.scale {
        state.reset_springs();
    }
    write_anchors(*id, new, &state, &mut anchor, &mut bones, &mut colliders);
    Ok(())
}

fn perform(perform: On<Perform>, mut characters: Query<&mut CharacterState>) {
    if let Ok(mut state) = characters.get_mut(perform.entity) {
        state.perform(perform.doing.clone());
    }
}

fn remove_colliders(
    removal: On<Remove, CharacterState>,
    ids: Query<&ObjectId>,
    mut colliders: ResMut<CharacterColliders>,
) -> Result {
    colliders.0.remove(ids.get(removal.entity)?);
    Ok(())
}

fn link(
    mut characters: InOrder<(&Active<Character>, &mut CharacterState, &mut Points, &mut Picking)>,
    forces: Forces,
    obstacles: Obstacles,
    mut times: ResMut<SolverTimes>,
) {
    let _timer = times.start(Character::SOLVER);
    characters.for_each(|(settings, mut state, mut points, mut picking)| {
        state.link(settings, &forces, &obstacles);
        state.finish_stance(settings, &mut points.0);
        picking.held_points = (points.len() - state.spring_count()) as u64;
    });
}

fn animate_characters(
    mut characters: InOrder<(
        &ObjectId,
        &Active<Character>,
        &mut CharacterState,
        &mut Anchor,
        &mut BoneAnchors,
    )>,
    clock: Res<Clock>,
    mut colliders: ResMut<CharacterColliders>,
    mut times: ResMut<SolverTimes>,
) {
    let _timer = times.start(Character::SOLVER);
    characters.for_each(|(&id, settings, mut state, mut anchor, mut bones)| {
        state.animate(settings, clock.step());
        write_anchors(id, settings, &state, &mut anchor, &mut bones, &mut colliders);
    });
}

fn step_chains(
    mut characters: InOrder<(&ObjectId, &Active<Character>, &mut CharacterState)>,
    hand: Res<Hand>,
    forces: Forces,
    obstacles: Obstacles,
    mut times: ResMut<SolverTimes>,
) {
    let _timer = times.start(Character::SOLVER);
    characters.for_each(|(&id, settings, mut state)| {
        let held = hand.on(id).map(|grip| (grip.index(), grip.position));
        state.plan_chains(settings, held, &forces);
        state.step_springs(settings, &forces, &obstacles.rigid);
    });
}

fn write_points(
    mut characters: InOrder<(&Active<Character>, &mut CharacterState, &mut Points)>,
    mut times: ResMut<SolverTimes>,
) {
    let _timer = times.start(Character::SOLVER);
    characters.for_each(|(settings, mut state, mut points)| state.finish_stance(settings, &mut points.0));
}

fn measure(characters: Query<(&CharacterState, &mut Metrics)>) {
    for (state, mut metrics) in characters {
        *metrics = state.metrics();
    }
}

fn publish_skeletons(characters: Query<(&CharacterState, &mut Skeleton)>) {
    for (state, mut skeleton) in characters {
        for (moment, stance) in state.stances.iter().enumerate() {
            skeleton.places[moment] = stance.place;
            skeleton.bones[moment].clone_from(&stance.bones);
        }
        skeleton.weights.clone_from(&state.stances[1].local.weights);
    }
}
