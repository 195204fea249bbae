//! What each event does to the running scene.

use std::any::Any;

use bevy::math::Vec3;

use super::{Member, Simulation};
use crate::{
    scene::{Event, Object, SHOTS},
    sim::{
        actor::Actor,
        objects::{
            character::CharacterActor,
            launcher::{self, LauncherActor},
        },
        world::{Blast, Hand, Owner},
    },
};

impl Simulation {
    pub(super) fn fire(&mut self, event: Event) {
        match event {
            Event::Blast {
                position,
                radius,
                speed,
            } => {
                self.world.blasts.push(Blast {
                    position: position.as_vec3(),
                    radius: radius as f32,
                    speed: speed as f32,
                });
            }
            Event::Shoot {
                position,
                velocity,
                radius,
            } => {
                if self.member(SHOTS).is_none() {
                    let member = self.build(SHOTS, Object::Launcher(launcher::for_events()));
                    self.members.push(member);
                }
                if let Some(shots) = actor_named::<LauncherActor>(&mut self.members, SHOTS) {
                    shots.shoot(position, velocity, radius, &mut self.world);
                }
            }
            Event::Grab {
                object,
                index,
                position,
                pull,
            } => {
                let grip = |member: &Member| match member.object {
                    Object::Fluid(_) => Some(Vec3::ZERO),
                    _ => member
                        .point(index.into())
                        .map(|point| point.rotation.inverse() * (position - point.position).as_vec3()),
                };
                self.world.hand = self.member(&object).and_then(grip).map(|grip| Hand {
                    holds: (Owner::named(&object), index.into()),
                    grip,
                    position: position.as_vec3(),
                    liquid_pull: pull as f32,
                });
            }
            Event::Drag { position } => self
                .world
                .hand
                .iter_mut()
                .for_each(|hand| hand.position = position.as_vec3()),
            Event::Cut { apex, from, to } => self.world.cuts.push([apex, from, to]),
            Event::Release => self.world.hand = None,
            Event::Perform { object, r#move } => {
                actor_named::<CharacterActor>(&mut self.members, &object)
                    .into_iter()
                    .for_each(|character| character.perform(r#move.clone()));
            }
            Event::Action { name } => {
                if self.cues.begin_action(&name, &self.live, &self.world.clock) {
                    self.play_cues(Vec::new());
                }
            }
        }
    }
}

fn actor_named<'a, T: Actor>(members: &'a mut [Member], name: &str) -> Option<&'a mut T> {
    (members.iter_mut().find(|member| member.name == name)?.actor.as_mut() as &mut dyn Any).downcast_mut()
}
