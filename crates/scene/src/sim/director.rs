//! Plays a scene's cues, modulations and edits on whichever `World` holds its objects.

use bevy::{ecs::prelude::*, math::Vec3};
use kinetarium_core::{
    edits,
    kinds::{character::Perform, launcher::Shoot},
    outputs::{Picking, Points},
    tick::{Blast, Clock, Grip, Hand, ObjectId, PendingEvents},
};

use super::{cues::CuePlayer, modulation::Modulator};
use crate::{Edit, Event, Path, Scene};

/// Notices that nobody takes are dropped past this many.
const MAX_NOTICES: usize = 16;

/// Where a scene's objects live: the app's own `World`, or a game's.
pub trait SceneHost {
    fn world(&mut self) -> &mut World;

    /// The scene's own clock, which starts at 0.
    fn clock(&self) -> Clock;

    /// A host whose rate is not the scene's to set ignores this.
    fn set_tick_rate(&mut self, _rate: u32) {}

    fn entity(&self, name: &str) -> Option<Entity>;

    /// Brings the objects into line with `scene`, which has changed at these paths. One that names no object stands for
    /// all of them, and the first call has the empty path.
    fn follow(&mut self, scene: &Scene, changed: &[Path]);

    /// The object named `SHOTS`. The first call builds it from `Launcher::for_events`.
    fn shots(&mut self) -> Entity;

    /// An event in the world's coordinates, where those are not the scene's.
    fn place(&self, event: Event) -> Event {
        event
    }
}

#[derive(Clone)]
pub struct Director {
    /// The author's scene with the cues' changes laid over it.
    live: Scene,
    cues: CuePlayer,
    modulator: Modulator,
    notices: Vec<String>,
}

impl Director {
    /// Builds the scene's objects, and plays the cues of time 0.
    pub fn start(scene: Scene, host: &mut impl SceneHost) -> Self {
        host.set_tick_rate(scene.tick_rate);
        let mut director = Self {
            live: scene,
            cues: CuePlayer::default(),
            modulator: Modulator::default(),
            notices: Vec::new(),
        };
        director.cues.schedule(&director.live.cues, &host.clock(), 0);
        director.modulator.load_music(&director.live);
        director.play(vec![Path::default()], host);
        director
    }

    pub fn scene(&self) -> &Scene {
        &self.live
    }

    /// Keeps something that the user should be told.
    pub fn notify(&mut self, notice: String) {
        if self.notices.len() < MAX_NOTICES {
            self.notices.push(notice);
        }
    }

    /// What the user should be told, since the last call.
    pub fn take_notices(&mut self) -> Vec<String> {
        std::mem::take(&mut self.notices)
    }

    /// The next tick at which it has something to do.
    pub fn next_busy_tick(&self, clock: &Clock) -> u64 {
        if self.live.modulations.is_empty() {
            self.cues.next_busy_tick(clock)
        } else {
            clock.tick + 1
        }
    }

    /// Makes the changes that are due after a tick.
    pub fn end_tick(&mut self, host: &mut impl SceneHost) {
        self.play(Vec::new(), host);
    }

    /// Applies edits, between two ticks.
    pub fn edit(&mut self, edits: Vec<Edit>, host: &mut impl SceneHost) {
        let mut changed = Vec::new();
        let mut events = Vec::new();
        for edit in edits {
            if let Edit::Do(event) = edit {
                events.push(event);
                continue;
            }
            self.cues.release(&edit.path());
            changed.push(edit.path());
            if let Err(refusal) = self.live.apply(edit) {
                self.notify(format!(
                    "a cue has changed this, so the edit shows after a restart: {refusal}"
                ));
            }
        }
        if changed
            .iter()
            .any(|path| path.is_under("cues") || path.is_under("tick_rate"))
        {
            host.set_tick_rate(self.live.tick_rate);
            let clock = host.clock();
            self.cues.schedule(&self.live.cues, &clock, clock.tick + 1);
        }
        self.propagate(changed, events, host);
    }

    fn play(&mut self, mut changed: Vec<Path>, host: &mut impl SceneHost) {
        self.modulator
            .modulate(&mut self.live, host.clock().time(), &mut changed);
        self.play_cues(changed, host);
        for cues in std::mem::take(&mut self.cues.gestures).chunk_by(|a, b| a.gesture == b.gesture) {
            match cues.iter().map(|cue| cue.edit(&self.live)).collect() {
                Ok(edits) => self.edit(edits, host),
                Err(refusal) => self.notify(format!("a gesture is skipped: {refusal}")),
            }
        }
    }

    fn play_cues(&mut self, mut changed: Vec<Path>, host: &mut impl SceneHost) {
        let events = self
            .cues
            .play(&mut self.live, &host.clock(), &mut changed, &mut self.notices);
        self.notices.truncate(MAX_NOTICES);
        self.propagate(changed, events, host);
    }

    fn propagate(&mut self, mut changed: Vec<Path>, events: Vec<Event>, host: &mut impl SceneHost) {
        let names_music = |path: &Path| path.is_under("music") && path.0.get(1).is_none_or(|field| field == "path");
        if changed.iter().any(names_music) {
            self.modulator.load_music(&self.live);
        }
        changed.retain(Scene::is_physical);
        if !changed.is_empty() {
            host.follow(&self.live, &changed);
        }
        for event in events {
            self.fire(event, host);
        }
    }

    fn fire(&mut self, event: Event, host: &mut impl SceneHost) {
        match host.place(event) {
            Event::Blast {
                position,
                radius,
                speed,
            } => {
                let blast = Blast {
                    position: position.as_vec3(),
                    radius: radius as f32,
                    speed: speed as f32,
                };
                host.world().resource_mut::<PendingEvents>().blasts.push(blast);
            }
            Event::Shoot {
                position,
                velocity,
                radius,
            } => {
                let entity = host.shots();
                host.world().trigger(Shoot {
                    entity,
                    position,
                    velocity,
                    radius,
                });
            }
            Event::Cut { apex, from, to } => host.world().resource_mut::<PendingEvents>().cuts.push([apex, from, to]),
            Event::Grab {
                object,
                index,
                position,
                pull,
            } => {
                let entity = host.entity(&object);
                let world = host.world();
                let grip = entity.and_then(|entity| {
                    let (&id, points, picking) = world
                        .get_entity(entity)
                        .ok()?
                        .get_components::<(&ObjectId, &Points, &Picking)>()
                        .ok()?;
                    // A liquid is held at a place, and not by a particle.
                    let offset = if picking.is_liquid {
                        Vec3::ZERO
                    } else {
                        let point = points.with_index(index.into())?;
                        point.rotation.inverse() * (position - point.position).as_vec3()
                    };
                    Some(Grip {
                        holds: (id, index.into()),
                        offset,
                        position: position.as_vec3(),
                        liquid_pull: pull as f32,
                    })
                });
                world.resource_mut::<Hand>().0 = grip;
            }
            Event::Drag { position } => {
                if let Some(grip) = &mut host.world().resource_mut::<Hand>().0 {
                    grip.position = position.as_vec3();
                }
            }
            Event::Release => host.world().resource_mut::<Hand>().0 = None,
            Event::Perform { object, doing } => {
                if let Some(entity) = host.entity(&object) {
                    host.world().trigger(Perform { entity, doing });
                }
            }
            Event::Restart { object } => {
                if let Some(entity) = host.entity(&object) {
                    edits::restart(host.world(), entity);
                    edits::apply(host.world());
                }
            }
            Event::Action { name } => {
                if self.cues.begin_action(&name, &self.live, &host.clock()) {
                    self.play_cues(Vec::new(), host);
                }
            }
        }
    }
}
