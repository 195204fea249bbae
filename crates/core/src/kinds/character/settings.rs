use std::sync::Arc;

use crate::{
    kinds::{
        body::Motion,
        chain::{BendLimits, ChainStyle, Dynamics},
    },
    library::{
        Rig,
        rig::{Clip, Retarget, SpringFactors},
    },
    prelude::*,
    problem::{excerpt, suggest},
};

/// The built-in mannequin, or a skinned model. Its points are the joints that swing.
#[derive(Settings, Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default)]
pub struct Character {
    /// A glTF, GLB, VRM or FBX file. With none, the mannequin.
    #[setting(rebuild)]
    pub model: Option<FileName>,
    /// Where the model faces in its file, from +z toward +x. With none, a person's legs say so, and anything else
    /// faces +z.
    #[setting(limits = ANGLE.example(180.0), rebuild)]
    pub model_facing_deg: Option<f64>,
    /// Where its feet start.
    #[setting(limits = POSITION)]
    pub position: DVec3,
    /// Where it faces, from +z toward +x.
    #[setting(limits = ANGLE)]
    pub heading_deg: f64,
    /// Its size. Use 0.01 for a model in centimetres.
    #[setting(default = 1.0, limits = range(0.0001, 1000.0).slider(0.1, 10.0).log())]
    pub scale: f64,
    /// How fast it goes. The mannequin idles at 0, jogs at 3 and sprints at 7.
    #[setting(limits = range(0.0, 100.0).slider(0.0, 8.0).unit("m/s"))]
    pub speed: f64,
    /// How fast it turns to its left while it goes.
    #[setting(limits = range(-3600.0, 3600.0).slider(-120.0, 120.0).unit("°/s"))]
    pub turning_deg: f64,
    /// Goes through the motions without leaving its place.
    pub on_the_spot: bool,
    /// `Oscillate` shakes all of it. It is never free.
    #[setting(default = Motion::Fixed)]
    pub motion: Motion,
    /// While no animation plays, a VRM or a Mixamo model idles, runs and jumps as the mannequin does. Without this it
    /// keeps its rest pose.
    #[setting(default = true)]
    pub gait: bool,
    /// A glTF, VRMA or FBX file to take animations from, in place of the model's own. A person's fit any other person,
    /// and the rest go by the names of the bones.
    #[setting(rebuild)]
    pub animation_file: Option<FileName>,
    /// The animation, which plays in a loop. With none, the longest in `animation_file` plays.
    #[setting(limits = name_of(Names::Animations))]
    pub animation: Option<String>,
    /// How fast that plays.
    #[setting(default = 1.0, limits = range(0.0, 100.0).slider(0.0, 3.0))]
    pub animation_speed: f64,
    /// The mannequin's ponytail.
    #[setting(default = Some(Ponytail::default()))]
    pub hair: Option<Ponytail>,
    /// Chains of bones that swing.
    #[setting(limits = ANY.items(0, 1000))]
    pub chains: Named<BoneChain>,
    /// A VRM's own springs.
    #[setting(default = Some(Springs::default()))]
    pub springs: Option<Springs>,
    /// Colliders that follow bones, besides the mannequin's or a VRM's own.
    #[setting(limits = ANY.items(0, 1000))]
    pub colliders: Vec<BoneCollider>,
    /// Its colour.
    #[setting(default = Color::hex(0xe8e2d8))]
    pub color: Color,
    /// Shows a model's own materials. With none, it does so unless it is given a colour.
    pub own_materials: Option<bool>,
    /// How it takes the light, where it has no materials of its own.
    #[setting(flatten, default = Finish::of(Surface::Gloss))]
    pub finish: Finish,
}

/// The mannequin's high ponytail. Its sizes follow the character's scale.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub struct Ponytail {
    /// Its length.
    #[setting(default = 0.42, limits = SIZE.slider(0.1, 1.2))]
    pub length: f64,
    /// The number of its segments.
    #[setting(default = 10, limits = range(1.0, 100.0).slider(2.0, 30.0))]
    pub segments: u32,
    /// How it moves.
    #[setting(flatten, default = Dynamics { radius: 0.034, limits: Some(BendLimits::default()), ..Dynamics::hair() })]
    pub dynamics: Dynamics,
    /// The trail of its tip.
    pub trail: Option<Trail>,
    /// How it is drawn.
    #[setting(default = ChainStyle::Lock { strands: 90 })]
    pub style: ChainStyle,
    /// The colours, from root to tip.
    #[setting(default = Palette::Stops { colors: [0x7a1d14, 0xc8431b, 0xf59331].map(Color::hex).into() })]
    pub colors: Palette,
    /// How it takes the light.
    #[setting(flatten, default = Finish::of(Surface::Matte))]
    pub finish: Finish,
    /// Its own light.
    #[setting(limits = GLOW)]
    pub glow: f64,
}

/// Bones of a model that swing. Their animation is the target pose.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub struct BoneChain {
    /// The first bone that swings.
    #[setting(limits = BONE)]
    pub root: String,
    /// The last one. With none, the end of the line of first children.
    #[setting(limits = BONE)]
    pub tip: Option<String>,
    /// How it moves.
    #[setting(flatten, default = Dynamics::hair())]
    pub dynamics: Dynamics,
    /// The trail of its tip.
    pub trail: Option<Trail>,
}

/// Factors on the values that a VRM gives its springs.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub struct Springs {
    /// On their stiffness.
    #[setting(default = 1.0, limits = range(0.0, 100.0).slider(0.0, 3.0))]
    pub stiffness: f64,
    /// On their drag.
    #[setting(default = 1.0, limits = range(0.0, 100.0).slider(0.0, 3.0))]
    pub drag: f64,
    /// On their own gravity.
    #[setting(default = 1.0, limits = range(0.0, 100.0).slider(0.0, 3.0))]
    pub gravity: f64,
    /// The share of the scene's gravity that they feel besides.
    #[setting(limits = range(-10.0, 10.0).slider(0.0, 2.0))]
    pub gravity_scale: f64,
    /// Whether they hit their colliders and the scene's bodies.
    #[setting(default = true)]
    pub collide: bool,
    /// Further factors, each on one of the VRM's groups of springs.
    #[setting(limits = ANY.items(0, 1000))]
    pub groups: Vec<SpringGroup>,
}

/// Factors on the values of one of a VRM's groups of springs.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub struct SpringGroup {
    /// The group's name in the file, or where it has none, its first bone's.
    #[setting(limits = name_of(Names::SpringGroups))]
    pub name: String,
    /// On its stiffness.
    #[setting(default = 1.0, limits = range(0.0, 100.0).slider(0.0, 3.0))]
    pub stiffness: f64,
    /// On its drag.
    #[setting(default = 1.0, limits = range(0.0, 100.0).slider(0.0, 3.0))]
    pub drag: f64,
    /// On its own gravity.
    #[setting(default = 1.0, limits = range(0.0, 100.0).slider(0.0, 3.0))]
    pub gravity: f64,
    /// On the radius with which it hits colliders.
    #[setting(default = 1.0, limits = range(0.0, 100.0).slider(0.0, 3.0))]
    pub radius: f64,
}

#[doc(hidden)]
impl Springs {
    /// All the factors on the group of this name.
    pub fn factors(&self, group: &str) -> SpringFactors {
        let own = || self.groups.iter().filter(|own| own.name == group);
        let product = |all: f64, field: fn(&SpringGroup) -> f64| (all * own().map(field).product::<f64>()) as f32;
        SpringFactors {
            stiffness: product(self.stiffness, |own| own.stiffness),
            drag: product(self.drag, |own| own.drag),
            gravity: product(self.gravity, |own| own.gravity),
            radius: product(1.0, |own| own.radius),
        }
    }
}

/// A sphere on a bone, or a capsule between two. Sizes are in metres as the character stands.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub struct BoneCollider {
    /// The bone.
    #[setting(limits = BONE)]
    pub bone: String,
    /// The bone at the other end of a capsule.
    #[setting(limits = BONE)]
    pub to: Option<String>,
    /// Its radius.
    #[setting(default = 0.1, limits = SIZE.slider(0.01, 0.5))]
    pub radius: f64,
    /// Its place from the bone, in the bone's axes.
    #[setting(limits = POSITION.slider(-0.5, 0.5))]
    pub offset: DVec3,
}

/// Something that a character can do.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub enum Move {
    /// Faces the other way at once.
    Turn,
    /// Leaps backward.
    JumpBack,
    /// A forward roll. A model with no gait only travels.
    Roll,
    /// Tosses the head. A model with no gait does nothing.
    Flick,
}

impl Character {
    /// Which of a rig's clips plays.
    pub(super) fn clip<'a>(&self, rig: &'a Rig) -> Option<&'a Clip> {
        match self.animation.as_deref().filter(|name| !name.is_empty()) {
            Some(name) => rig.clips.iter().find(|clip| clip.name == name),
            None => {
                let longest = rig.clips.iter().max_by(|a, b| a.seconds.total_cmp(&b.seconds));
                longest.filter(|_| self.animation_file.is_some())
            }
        }
    }

    /// The turn that makes its model face +z.
    pub(super) fn model_facing(&self, rig: &Rig) -> Quat {
        let stated = |degrees: f64| Quat::from_rotation_y(-degrees.to_radians() as f32);
        self.model_facing_deg.map_or(rig.facing, stated)
    }

    pub(super) fn rig_errors(&self, path: &Path, library: &Library) -> Vec<Finding> {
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
        let clips = match &self.animation_file {
            Some(file) => library.rig(Some(file)).and_then(|other| fitting_clips(other, &rig)),
            None => Ok(rig.clone()),
        };
        match clips {
            Ok(clips) => note(
                path.then("animation"),
                self.animation.as_deref().and_then(|name| missing_clip(&clips, name)),
            ),
            Err(cause) => note(path.then("animation_file"), Some(cause)),
        }
        for (index, group) in self.springs.iter().flat_map(|springs| &springs.groups).enumerate() {
            let names = || rig.spring_groups.iter().map(String::as_str);
            let is_missing = !group.name.is_empty() && names().all(|name| name != group.name);
            let fault = || {
                format!(
                    "there is no group `{}`; {}",
                    excerpt(&group.name),
                    suggest(&group.name, names())
                )
            };
            note(path.then("springs").then("groups").then(index), is_missing.then(fault));
        }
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
            for bone in bones {
                note(path.then("colliders").then(index), rig.find(bone).err());
            }
        }
        findings
    }
}

fn fitting_clips(source: Arc<Rig>, target: &Rig) -> Result<Arc<Rig>, String> {
    if source.clips.is_empty() {
        Err("this file has no animations".into())
    } else if Retarget::new(&source, target).is_none() {
        Err("this file and the model are not both people, and have no bones of the same name".into())
    } else {
        Ok(source)
    }
}

fn missing_clip(rig: &Rig, name: &str) -> Option<String> {
    let names = || rig.clips.iter().map(|clip| clip.name.as_str());
    (!name.is_empty() && names().all(|known| known != name))
        .then(|| format!("there is no animation `{}`; {}", excerpt(name), suggest(name, names())))
}
