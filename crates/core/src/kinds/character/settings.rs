use crate::{
    kinds::{
        body::Motion,
        chain::{BendLimits, ChainStyle, Dynamics},
    },
    library::Rig,
    prelude::*,
    problem::{excerpt, suggest},
};

/// The built-in mannequin, or a skinned model. Its points are the joints that swing.
#[derive(Settings, Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default)]
pub struct Character {
    /// A glTF, GLB or VRM file. With none, the mannequin.
    #[setting(rebuild)]
    pub model: Option<FileName>,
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
    /// The model's animation, which plays in a loop.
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
    /// The mannequin's colour.
    #[setting(default = Color::hex(0xe8e2d8))]
    pub color: Color,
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
    /// A forward roll. A model only travels.
    Roll,
    /// Tosses the head. A model does nothing.
    Flick,
}

impl Character {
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
            for bone in bones {
                note(path.then("colliders").then(index), rig.find(bone).err());
            }
        }
        findings
    }
}

fn missing_clip(rig: &Rig, name: &str) -> Option<String> {
    let names = || rig.clips.iter().map(|clip| clip.name.as_str());
    (!name.is_empty() && names().all(|known| known != name))
        .then(|| format!("there is no animation `{}`; {}", excerpt(name), suggest(name, names())))
}
