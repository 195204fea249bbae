//! Keeps the running objects in line with their settings.

use super::{Member, Simulation};
use crate::{
    scene::{Object, Path, SHOTS},
    sim::{objects, world::Owner},
};

/// The scene's fields that no object depends on.
const STAGING: [&str; 11] = [
    "camera",
    "look",
    "cues",
    "actions",
    "do",
    "title",
    "description",
    "modulations",
    "music",
    "notes",
    "branding",
];

impl Simulation {
    pub(super) fn build(&mut self, name: &str, object: Object) -> Member {
        self.builds += 1;
        let actor = objects::build(&object, Owner::named(name), &mut self.world);
        Member {
            name: name.into(),
            build: self.builds,
            object,
            actor,
            given_energy: 0.0,
        }
    }

    /// Brings the objects into line with the live scene, which has changed at these paths.
    pub(super) fn follow(&mut self, changed: &[Path]) {
        let is_physical = |path: &Path| STAGING.iter().all(|field| !path.is_under(field));
        if !changed.iter().any(is_physical) {
            return;
        }
        // What an edit does to the energy is no error of the solver's.
        for member in &mut self.members {
            member.given_energy -= member.surplus(&self.world);
        }
        self.world.follow(&self.live);

        let touches = |name: &str| {
            changed
                .iter()
                .any(|path| is_physical(path) && path.object_name().is_none_or(|other| other == name))
        };
        for mut member in std::mem::take(&mut self.members) {
            if member.name != SHOTS && touches(&member.name) {
                let object = self.live.objects.get(&member.name).cloned();
                let is_kept = object
                    .as_ref()
                    .is_some_and(|object| member.actor.retune(object, &mut self.world));
                if !is_kept {
                    member.actor.remove(&mut self.world);
                    self.world.forget(Owner::named(&member.name));
                }
                let Some(object) = object else { continue };
                member = if is_kept {
                    Member { object, ..member }
                } else {
                    self.build(&member.name, object)
                };
            }
            self.members.push(member);
        }
        for place in 0..self.live.objects.0.len() {
            let (name, object) = &self.live.objects.0[place];
            if touches(name) && self.member(name).is_none() {
                let member = self.build(&name.clone(), object.clone());
                self.members.push(member);
            }
        }
        self.each(|actor, world| actor.link(world));
        for member in &mut self.members {
            member.given_energy += member.surplus(&self.world);
        }
    }
}
