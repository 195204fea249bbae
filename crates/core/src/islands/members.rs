//! Lists of all strands and all deformables, in an order that repeats from run to run.

use kinetarium_solvers::scratch::recycle;
use rapier3d::prelude::RigidBodyHandle;

use crate::{
    kinds::{
        chain::{ChainState, Strands},
        character::CharacterState,
        deformable::DeformableState,
    },
    prelude::*,
};

/// The island of strands that meet nothing.
pub const NO_ISLAND: usize = usize::MAX;

pub struct Member<'a, T> {
    pub island: usize,
    pub id: ObjectId,
    /// Tells apart the chains of one character.
    part: usize,
    pub state: &'a mut T,
}

/// The members of one island, from a list that is in order.
pub fn of_island<'a, 'b, T>(members: &'a mut [Member<'b, T>], island: usize) -> &'a mut [Member<'b, T>] {
    let first = members.partition_point(|member| member.island < island);
    let end = members.partition_point(|member| member.island <= island);
    &mut members[first..end]
}

/// Lists whose allocations are reused, most of them for references.
#[derive(Default)]
pub struct Lists {
    pub strands: Vec<[usize; 4]>,
    pub deformables: Vec<[usize; 4]>,
    pub bodies: Vec<usize>,
    pub carriers: Vec<Option<RigidBodyHandle>>,
}

#[derive(SystemParam)]
pub struct AllStrands<'w, 's> {
    chains: Query<'w, 's, (&'static ObjectId, &'static mut ChainState)>,
    characters: Query<'w, 's, (&'static ObjectId, &'static mut CharacterState)>,
}

impl AllStrands<'_, '_> {
    /// By island, and then by object. `spare` gives the list its allocation.
    pub fn list(&mut self, spare: &mut Vec<[usize; 4]>) -> Vec<Member<'_, Strands>> {
        let mut members = recycle(std::mem::take(spare));
        let mut add = |id: ObjectId, part: usize, state| {
            let state: &mut Strands = state;
            members.push(Member {
                island: state.island,
                id,
                part,
                state,
            });
        };
        for (&id, chain) in &mut self.chains {
            if let Some(strands) = &mut chain.into_inner().strands {
                add(id, 0, strands);
            }
        }
        for (&id, character) in &mut self.characters {
            for (part, strands) in character.into_inner().strands_mut().enumerate() {
                add(id, part, strands);
            }
        }
        sort(&mut members);
        members
    }
}

#[derive(SystemParam)]
pub struct AllDeformables<'w, 's>(Query<'w, 's, (&'static ObjectId, &'static mut DeformableState)>);

impl AllDeformables<'_, '_> {
    /// Those that are wanted, by island and then by object. `spare` gives the list its allocation.
    pub fn list(
        &mut self,
        spare: &mut Vec<[usize; 4]>,
        is_wanted: impl Fn(&DeformableState) -> bool,
    ) -> Vec<Member<'_, DeformableState>> {
        let mut members = recycle(std::mem::take(spare));
        let wanted = self.0.iter_mut().filter(|(_, state)| is_wanted(state));
        members.extend(wanted.map(|(&id, state)| Member {
            island: state.island,
            id,
            part: 0,
            state: state.into_inner(),
        }));
        sort(&mut members);
        members
    }
}

fn sort<T>(members: &mut [Member<T>]) {
    members.sort_unstable_by_key(|member| (member.island, member.id, member.part));
}

/// Puts a list in the order of the objects alone, which does not depend on the last tick's islands.
pub fn sort_by_object<T>(members: &mut [Member<T>]) {
    members.sort_unstable_by_key(|member| (member.id, member.part));
}
