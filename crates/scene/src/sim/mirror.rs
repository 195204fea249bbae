//! Entities in the window's `World` that stand for a running scene's objects, so that drawing serves both hosts.

use std::collections::BTreeMap;

use bevy::ecs::prelude::*;
use kinetarium_core::{
    tick::ObjectId,
    track::{Shown, ShownTime},
};

use super::Playback;

#[derive(Resource, Default)]
pub struct Mirror {
    objects: BTreeMap<ObjectId, Mirrored>,
}

struct Mirrored {
    entity: Entity,
    name: String,
    /// The outputs that it has, by their places in the registry, which say what kind of object it is.
    slots: Vec<usize>,
}

impl Mirror {
    /// Brings the entities up to date, and lends each its object's track. Call [`Self::release`] after drawing.
    pub fn update(&mut self, playback: &mut Playback, world: &mut World) {
        let updates = playback.take_updates();
        let watched = playback.watched();
        let find = |id: ObjectId| {
            watched
                .binary_search_by_key(&id, |object| object.id)
                .ok()
                .map(|place| &watched[place])
        };
        for (_, gone) in self.objects.extract_if(.., |id, _| find(*id).is_none()) {
            world.despawn(gone.entity);
        }
        for update in updates {
            let Some(object) = find(update.id) else { continue };
            if update.is_whole {
                let mut slots: Vec<usize> = update.outputs.iter().map(|output| output.slot).collect();
                slots.sort_unstable();
                let entity = self.entity_for(object.id, &object.name, slots, world);
                world.entity_mut(entity).insert(playback.scene().library.clone());
            }
            if let Some(mirrored) = self.objects.get(&update.id) {
                let mut entity = world.entity_mut(mirrored.entity);
                for output in update.outputs {
                    output.copy.move_into(&mut entity);
                }
            }
        }
        for (id, mirrored) in &self.objects {
            if let (Some(object), Some(mut shown)) = (find(*id), world.get_mut::<Shown>(mirrored.entity)) {
                shown.0 = object.track.clone();
            }
        }
        world.insert_resource(ShownTime::new(playback.time(), playback.clock()));
    }

    /// A restart or a rewind keeps an object's entity, and with it the meshes, as long as it is the same object.
    fn entity_for(&mut self, id: ObjectId, name: &str, slots: Vec<usize>, world: &mut World) -> Entity {
        if let Some(mirrored) = self.objects.get(&id) {
            if mirrored.name == name && mirrored.slots == slots {
                return mirrored.entity;
            }
            world.despawn(mirrored.entity);
        }
        let entity = world.spawn((id, Name::new(name.to_owned()), Shown::default())).id();
        self.objects.insert(
            id,
            Mirrored {
                entity,
                name: name.into(),
                slots,
            },
        );
        entity
    }

    /// Gives the tracks back, so that the playback need not copy them to go on.
    pub fn release(mirrors: Query<&mut Shown>, empty: Local<Shown>) {
        for mut shown in mirrors {
            shown.clone_from(&empty);
        }
    }
}
