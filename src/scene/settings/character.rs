use bevy::math::DVec3;

use super::{ANGLE, BONE, BoneChain, Motion, POSITION, Ponytail, SIZE};
use crate::scene::{
    Color, Finding, Path,
    declare::{FileName, Named, choice, settings},
    library::{Library, Rig},
    problem::{excerpt, suggest},
    schema::{ANY, Names, name_of, range},
};

settings! {
    /// The built-in mannequin, or a skinned model. Its points are the joints that swing.
    pub struct Character {
        /// A glTF, GLB or VRM file. With none, the mannequin.
        model: Option<FileName> = None;
        /// Where its feet start.
        position: DVec3 = DVec3::ZERO, POSITION;
        /// Where it faces, from +z toward +x.
        heading_deg: f64 = 0.0, ANGLE;
        /// Its size. Use 0.01 for a model in centimetres.
        scale: f64 = 1.0, range(0.0001, 1000.0).slider(0.1, 10.0).log();
        /// How fast it goes. The mannequin idles at 0, jogs at 3 and sprints at 7.
        speed: f64 = 0.0, range(0.0, 100.0).slider(0.0, 8.0).unit("m/s");
        /// How fast it turns to its left while it goes.
        turning_deg: f64 = 0.0, range(-3600.0, 3600.0).slider(-120.0, 120.0).unit("°/s");
        /// Goes through the motions without leaving its place.
        on_the_spot: bool = false;
        /// `Oscillate` shakes all of it. It is never free.
        motion: Motion = Motion::Fixed;
        /// The model's animation, which plays in a loop.
        animation: Option<String> = None, name_of(Names::Animations);
        /// How fast that plays.
        animation_speed: f64 = 1.0, range(0.0, 100.0).slider(0.0, 3.0);
        /// The mannequin's ponytail.
        hair: Option<Ponytail> = Some(Ponytail::default());
        /// Chains of bones that swing.
        chains: Named<BoneChain> = Named(Vec::new()), ANY.items(0, 1000);
        /// A VRM's own springs.
        springs: Option<Springs> = Some(Springs::default());
        /// Colliders that follow bones, besides the mannequin's or a VRM's own.
        colliders: Vec<BoneCollider> = Vec::new(), ANY.items(0, 1000);
        /// The mannequin's colour.
        color: Color = Color::hex(0xe8e2d8);
    }
}

settings! {
    /// Factors on the values that a VRM gives its springs.
    pub struct Springs {
        /// On their stiffness.
        stiffness: f64 = 1.0, range(0.0, 100.0).slider(0.0, 3.0);
        /// On their drag.
        drag: f64 = 1.0, range(0.0, 100.0).slider(0.0, 3.0);
        /// On their own gravity.
        gravity: f64 = 1.0, range(0.0, 100.0).slider(0.0, 3.0);
        /// The share of the scene's gravity that they feel besides.
        gravity_scale: f64 = 0.0, range(-10.0, 10.0).slider(0.0, 2.0);
        /// Whether they hit their colliders and the scene's bodies.
        collide: bool = true;
    }
}

settings! {
    /// A sphere on a bone, or a capsule between two. Sizes are in metres as the character stands.
    pub struct BoneCollider {
        /// The bone.
        bone: String = String::new(), BONE;
        /// The bone at the other end of a capsule.
        to: Option<String> = None, BONE;
        /// Its radius.
        radius: f64 = 0.1, SIZE.slider(0.01, 0.5);
        /// Its place from the bone, in the bone's axes.
        offset: DVec3 = DVec3::ZERO, POSITION.slider(-0.5, 0.5);
    }
}

choice! {
    pub enum Move {
        /// Faces the other way at once.
        Turn,
        /// Leaps backward.
        JumpBack,
        /// A forward roll. A model only travels.
        Roll,
        /// Tosses the head. A model does nothing.
        Flick,
    }
}

impl Character {
    pub(in crate::scene) fn errors(&self, path: &Path, library: &Library) -> Vec<Finding> {
        let rig = match library.rig(self.model.as_ref()) {
            Ok(rig) => rig,
            Err(cause) => return vec![Finding::new(path.then("model"), cause)],
        };
        let mut findings = Vec::new();
        let mut note =
            |path: Path, fault: Option<String>| findings.extend(fault.map(|fault| Finding::new(path, fault)));
        note(
            path.then("motion"),
            (self.motion == Motion::Free).then(|| "a character is Fixed or Oscillate, and never Free".into()),
        );
        note(
            path.then("animation"),
            self.animation.as_deref().and_then(|name| missing_clip(&rig, name)),
        );
        for (name, chain) in self.chains.iter().filter(|(_, chain)| !chain.root.is_empty()) {
            note(
                path.then("chains").then(name),
                rig.line(&chain.root, chain.tip.as_deref()).err(),
            );
        }
        for (index, collider) in self.colliders.iter().enumerate() {
            let bones = [&collider.bone]
                .into_iter()
                .chain(&collider.to)
                .filter(|bone| !bone.is_empty());
            bones.for_each(|bone| note(path.then("colliders").then(index), rig.find(bone).err()));
        }
        findings
    }
}

fn missing_clip(rig: &Rig, name: &str) -> Option<String> {
    let names = || rig.clips.iter().map(|clip| clip.name.as_str());
    (!name.is_empty() && names().all(|known| known != name))
        .then(|| format!("there is no animation `{}`; {}", excerpt(name), suggest(name, names())))
}
