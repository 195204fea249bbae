use std::{collections::BTreeMap, time::Duration};

use bevy::{ecs::resource::Resource, platform::time::Instant, prelude::Deref};

/// The wall time so far in each solver. No result depends on it.
#[derive(Resource, Clone, Default, Deref)]
pub struct SolverTimes(BTreeMap<&'static str, Duration>);

impl SolverTimes {
    pub fn add(&mut self, solver: &'static str, time: Duration) {
        *self.0.entry(solver).or_default() += time;
    }

    pub fn total(&self) -> Duration {
        self.0.values().sum()
    }

    /// Counts the time until the timer is dropped.
    pub fn start(&mut self, solver: &'static str) -> Timer<'_> {
        Timer {
            total: self.0.entry(solver).or_default(),
            began: Instant::now(),
        }
    }
}

pub struct Timer<'a> {
    total: &'a mut Duration,
    began: Instant,
}

impl Drop for Timer<'_> {
    fn drop(&mut self) {
        *self.total += self.began.elapsed();
    }
}
