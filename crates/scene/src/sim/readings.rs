use std::{collections::BTreeMap, time::Duration};

use kinetarium_core::{
    outputs::{Energy, Figures, GivenEnergy, Measure, MeasureEnergy, MeasuredEnergy, Metrics},
    rigid::RigidWorld,
    tick::{Clock, SolverTimes},
};

use super::scene_world::SceneWorld;

/// The figures of a running scene at one tick.
#[derive(Clone, Default)]
pub struct Readings {
    pub clock: Clock,
    pub scene: Figures,
    /// By name, in the order of the objects.
    pub objects: Vec<(String, Figures)>,
    /// The wall time so far in each solver.
    pub time_spent: BTreeMap<&'static str, Duration>,
}

impl Readings {
    pub(super) fn measure(host: &mut SceneWorld) -> Self {
        host.world.run_schedule(MeasureEnergy);
        host.world.run_schedule(Measure);
        let mut total = Energy::default();
        let mut objects = Vec::new();
        for (name, object) in host.objects() {
            let Ok((metrics, energy, given)) = object.get_components::<(&Metrics, &MeasuredEnergy, &GivenEnergy)>()
            else {
                continue;
            };
            let mut figures = metrics.0.clone();
            if let Some(energy) = energy.0 {
                let energy = Energy {
                    initial: energy.initial + given.0,
                    ..energy
                };
                figures.extend(energy.metrics());
                total = total + energy;
            }
            objects.push((name.to_owned(), figures));
        }
        let world = &host.world;
        Self {
            clock: *world.resource(),
            scene: total
                .metrics()
                .into_iter()
                .chain(world.resource::<RigidWorld>().metrics())
                .collect(),
            objects,
            time_spent: BTreeMap::clone(world.resource::<SolverTimes>()),
        }
    }

    pub fn of(&self, name: &str) -> Option<&Figures> {
        self.objects
            .iter()
            .find(|(own, _)| own == name)
            .map(|(_, figures)| figures)
    }
}
