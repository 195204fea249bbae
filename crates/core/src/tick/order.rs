//! The fixed order of objects and of systems, on which repeatable results depend.

use std::collections::HashMap;

use bevy::{
    app::App,
    ecs::{
        prelude::*,
        query::{IterQueryData, QueryFilter},
        schedule::{InternedScheduleLabel, InternedSystemSet, ScheduleLabel, SingleThreadedExecutor},
        system::{ScheduleSystem, SystemParam},
    },
};

/// An object's number. They count up in the order in which objects come, and are never used again.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[component(immutable)]
pub struct ObjectId(pub u64);

/// Every object, by rising [`ObjectId`].
#[derive(Resource, Default)]
pub struct SolveOrder(pub(crate) Vec<Entity>);

impl SolveOrder {
    pub fn entities(&self) -> &[Entity] {
        &self.0
    }
}

/// A query that visits objects by rising [`ObjectId`]. Its system is skipped while it matches none.
#[derive(SystemParam)]
pub struct InOrder<'w, 's, D: IterQueryData + 'static, F: QueryFilter + 'static = ()> {
    query: Populated<'w, 's, D, F>,
    order: Res<'w, SolveOrder>,
}

impl<D: IterQueryData, F: QueryFilter> InOrder<'_, '_, D, F> {
    pub fn for_each(&mut self, mut visit: impl FnMut(D::Item<'_, '_>)) {
        let mut items = self.query.iter_many_mut(&self.order.0);
        while let Some(item) = items.fetch_next() {
            visit(item);
        }
    }
}

/// The systems of one call of [`AddInOrder::add_in_order`].
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
struct Turn(InternedSystemSet, usize);

/// How many turns each set has so far. It matters only while plugins are added.
#[derive(Resource, Default)]
pub struct Turns(HashMap<(InternedScheduleLabel, InternedSystemSet), usize>);

pub trait AddInOrder {
    /// Adds a schedule that runs its systems one after another.
    fn add_serial_schedule(&mut self, label: impl ScheduleLabel) -> &mut Self;

    /// Adds systems to a set, after all that were added to it in this way.
    fn add_in_order<M>(
        &mut self,
        schedule: impl ScheduleLabel,
        set: impl SystemSet,
        systems: impl IntoScheduleConfigs<ScheduleSystem, M>,
    ) -> &mut Self;
}

impl AddInOrder for App {
    fn add_serial_schedule(&mut self, label: impl ScheduleLabel) -> &mut Self {
        self.edit_schedule(label, |schedule| {
            schedule.set_executor(SingleThreadedExecutor::new());
        })
    }

    fn add_in_order<M>(
        &mut self,
        schedule: impl ScheduleLabel,
        set: impl SystemSet,
        systems: impl IntoScheduleConfigs<ScheduleSystem, M>,
    ) -> &mut Self {
        let schedule = schedule.intern();
        let set = set.intern();
        let mut turns = self.world_mut().get_resource_or_init::<Turns>();
        let count = turns.0.entry((schedule, set)).or_default();
        *count += 1;
        let turn = *count;
        self.configure_sets(schedule, Turn(set, turn).in_set(set).after(Turn(set, turn - 1)))
            .add_systems(schedule, systems.chain().in_set(Turn(set, turn)))
    }
}
