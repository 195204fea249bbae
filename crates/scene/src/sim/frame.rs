//! What a simulation publishes, so that it can be drawn, measured and picked while it runs on elsewhere.

use bevy::{color::LinearRgba, ecs::change_detection::Tick as ChangeTick, math::Vec3};
use kinetarium_core::{
    edits::Generation,
    obstacles::CharacterColliders,
    outputs::Publish,
    registry::{OutputCopy, StateRegistry},
    rigid::{PickShape, RigidWorld},
    tick::ObjectId,
};

use super::{Readings, scene_world::SceneWorld};
use crate::Scene;

const CHARACTER_COLLIDER_COLOR: LinearRgba = LinearRgba::rgb(1.0, 0.4, 0.05);

/// The outputs of one object that a mirror does not have yet.
pub struct ObjectUpdate {
    pub id: ObjectId,
    /// Whether these are all of its outputs, as they are after it was built.
    pub is_whole: bool,
    pub outputs: Vec<OutputCopy>,
}

#[derive(Default)]
pub struct Frame {
    /// By rising id.
    pub updates: Vec<ObjectUpdate>,
    pub readings: Readings,
    pub pick_shapes: Vec<PickShape>,
    pub debug_lines: Vec<([Vec3; 2], LinearRgba)>,
}

impl Frame {
    pub fn publish(host: &mut SceneWorld, scene: &Scene, scene_size: f32, since: Option<ChangeTick>) -> Self {
        let readings = Readings::measure(host);
        host.world.run_schedule(Publish);
        let now = host.world.change_tick();
        let registry = host.world.resource::<StateRegistry>();
        let updates = host.objects().filter_map(|(_, object)| {
            let built = object.get_change_ticks::<Generation>()?;
            let span = since
                .filter(|&since| !built.is_changed(since, now))
                .map(|since| [since, now]);
            Some(ObjectUpdate {
                id: *object.get()?,
                is_whole: span.is_none(),
                outputs: registry.outputs(object, span),
            })
        });

        let rigid = host.world.resource::<RigidWorld>();
        let mut debug_lines = Vec::new();
        if let Some(view) = &scene.look.debug {
            rigid.debug_lines(view, scene_size, |ends, color| debug_lines.push((ends, color)));
            for collider in host
                .world
                .resource::<CharacterColliders>()
                .0
                .values()
                .flatten()
                .filter(|_| view.colliders)
            {
                collider.outline(|ends| debug_lines.push((ends, CHARACTER_COLLIDER_COLOR)));
            }
        }
        Self {
            updates: updates.collect(),
            readings,
            pick_shapes: rigid.pick_shapes(),
            debug_lines,
        }
    }

    /// Takes the place of an older frame, and keeps those of its updates that no mirror has taken and that still hold.
    pub fn supersede(mut self, older: &mut Self) {
        for stale in std::mem::take(&mut older.updates) {
            let Ok(place) = self.updates.binary_search_by_key(&stale.id, |update| update.id) else {
                continue;
            };
            let update = &mut self.updates[place];
            if !update.is_whole {
                update.is_whole = stale.is_whole;
                for output in stale.outputs {
                    if update.outputs.iter().all(|newer| newer.slot != output.slot) {
                        update.outputs.push(output);
                    }
                }
            }
        }
        *older = self;
    }
}
