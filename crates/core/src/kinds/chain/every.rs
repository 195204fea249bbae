//! Visits the strands of chains and of characters alike.

use super::{Strands, systems::ChainState};
use crate::{kinds::character::CharacterState, prelude::*, tick::SolveOrder};

#[derive(SystemParam)]
pub(crate) struct EveryStrand<'w, 's> {
    owners: Query<'w, 's, AnyOf<(&'static mut ChainState, &'static mut CharacterState)>>,
    order: Res<'w, SolveOrder>,
}

impl EveryStrand<'_, '_> {
    pub fn is_empty(&self) -> bool {
        self.owners.is_empty()
    }

    /// Visits them in the order of their objects.
    pub fn for_each(&mut self, mut visit: impl FnMut(&mut Strands)) {
        let mut owners = self.owners.iter_many_mut(self.order.entities());
        while let Some((chain, character)) = owners.fetch_next() {
            if let Some(strands) = chain.and_then(|chain| chain.into_inner().strands.as_mut()) {
                visit(strands);
            }
            if let Some(mut character) = character {
                character.strands_mut().for_each(&mut visit);
            }
        }
    }
}
