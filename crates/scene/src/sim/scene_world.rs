//! The app's host: a `World` that holds one scene and nothing else.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use bevy::{
    app::App,
    ecs::{
        prelude::*,
        schedule::{LogLevel, ScheduleBuildSettings},
    },
};
use kinetarium_core::{
    SimulationPlugins,
    anchors::{Link, Links},
    edits,
    kinds::launcher::Launcher,
    outputs::{GivenEnergy, MeasureEnergy, MeasuredEnergy},
    registry::WorldSnapshot,
    tick::{Clock, SolveOrder},
};

use super::SceneHost;
use crate::{Library, Object, Path, SHOTS, Scene};

pub struct SceneWorld {
    pub world: World,
    /// Every object, by name.
    links: Links,
}

impl SceneWorld {
    pub fn new() -> Self {
        let mut app = App::empty();
        app.add_plugins(SimulationPlugins);
        // Two systems that touch the same data in no stated order could make two runs differ.
        app.configure_schedules(ScheduleBuildSettings {
            ambiguity_detection: LogLevel::Error,
            ..Default::default()
        });
        Self {
            world: std::mem::take(app.world_mut()),
            links: Links::default(),
        }
    }

    /// `names` are in the order of the objects.
    pub fn restore(snapshot: &WorldSnapshot, names: &[String], library: &Library) -> Self {
        let mut restored = Self::new();
        snapshot.restore(&mut restored.world);
        let entities = restored.world.resource::<SolveOrder>().entities().to_vec();
        for (entity, name) in entities.iter().zip(names) {
            restored
                .world
                .entity_mut(*entity)
                .insert((Name::new(name.clone()), library.clone()));
        }
        restored.share_links(
            names
                .iter()
                .cloned()
                .zip(entities)
                .map(|(name, entity)| (name, Link { entity, home: None }))
                .collect(),
        );
        restored
    }

    /// Each object with its name, in the order in which they came.
    pub fn objects(&self) -> impl Iterator<Item = (&str, EntityRef<'_>)> {
        self.world.resource::<SolveOrder>().entities().iter().map(|&entity| {
            let object = self.world.entity(entity);
            (object.get::<Name>().map_or("", Name::as_str), object)
        })
    }

    fn share_links(&mut self, table: HashMap<String, Link>) {
        self.links = Links(Arc::new(table));
        for link in self.links.0.values() {
            self.world.entity_mut(link.entity).insert(self.links.clone());
        }
    }

    /// Queues these objects' settings, spawning those that are new, and despawns those that are `gone`.
    fn set_objects<'a>(
        &mut self,
        objects: impl Iterator<Item = (&'a str, Object)>,
        gone: &[String],
        library: &Library,
    ) {
        let mut table: Option<HashMap<String, Link>> = None;
        let copy_table = || HashMap::clone(&self.links.0);
        for name in gone {
            if let Some(link) = table.get_or_insert_with(copy_table).remove(name) {
                self.world.despawn(link.entity);
            }
        }
        for (name, object) in objects {
            let entity = self.links.0.get(name).map(|link| link.entity).unwrap_or_else(|| {
                let entity = self.world.spawn((Name::new(name.to_owned()), library.clone())).id();
                table
                    .get_or_insert_with(copy_table)
                    .insert(name.into(), Link { entity, home: None });
                entity
            });
            edits::set(&mut self.world, entity, object);
        }
        if let Some(table) = table {
            self.share_links(table);
        }
    }

    /// Adds `sign` times each object's surplus energy to its `GivenEnergy`. Called with −1 before an edit and with 1
    /// after it, this credits the object with what the edit changed.
    fn book_energy(&mut self, sign: f64) {
        self.world.run_schedule(MeasureEnergy);
        let book = |In(sign): In<f64>, objects: Query<(&MeasuredEnergy, &mut GivenEnergy)>| {
            for (energy, mut given) in objects {
                given.0 += sign * energy.0.map_or(0.0, |energy| energy.total() - energy.initial);
            }
        };
        self.world
            .run_system_cached_with(book, sign)
            .expect("a query needs nothing that could be missing");
    }
}

impl SceneHost for SceneWorld {
    fn world(&mut self) -> &mut World {
        &mut self.world
    }

    fn clock(&self) -> Clock {
        *self.world.resource()
    }

    fn set_tick_rate(&mut self, rate: u32) {
        self.world.resource_mut::<Clock>().set_rate(rate.into());
    }

    fn entity(&self, name: &str) -> Option<Entity> {
        self.links.0.get(name).map(|link| link.entity)
    }

    fn follow(&mut self, scene: &Scene, changed: &[Path]) {
        // What an edit does to the energy is no error of the solver's.
        self.book_energy(-1.0);
        let named: Option<HashSet<&str>> = changed.iter().map(Path::object_name).collect();
        let is_touched = |name: &str| named.as_ref().is_none_or(|named| named.contains(name));
        let touched = || scene.objects.iter().filter(|(name, _)| is_touched(name));
        let present: HashSet<&str> = touched().map(|(name, _)| name).chain([SHOTS]).collect();
        let gone = self
            .objects()
            .map(|(name, _)| name)
            .filter(|name| is_touched(name) && !present.contains(name));
        let gone: Vec<String> = gone.map(String::from).collect();
        if named.is_none() {
            edits::set_environment(&mut self.world, &scene.environment());
        }
        let scaled = touched().map(|(name, object)| (name, object.at_quality(scene.quality).into_owned()));
        self.set_objects(scaled, &gone, &scene.library);
        edits::apply(&mut self.world);
        self.book_energy(1.0);
        // Bevy keeps a list of removed components until this is called.
        self.world.clear_trackers();
    }

    fn shots(&mut self) -> Entity {
        if self.entity(SHOTS).is_none() {
            let launcher = Object::Launcher(Launcher::for_events());
            self.set_objects([(SHOTS, launcher)].into_iter(), &[], &Library::default());
            edits::apply(&mut self.world);
        }
        self.links.0[SHOTS].entity
    }
}
