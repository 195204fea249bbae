use crate::prelude::*;

const DAMPING: Limits = SHARE.slider(0.0, 0.3).example(0.1);

const GRAVITY_SCALE: Limits = range(-10.0, 10.0).slider(-1.0, 2.0).example(1.0);

const WIND_STRENGTH: Limits = range(0.0, 20.0).slider(0.0, 4.0);

const THICKNESS: Limits = range(0.0001, 10.0).slider(0.001, 0.1).log().unit("m").example(0.005);

const BEND: Limits = range(0.0, 180.0).degrees();

/// Hair, a tail, a rope or a ribbon. Its points run from root to tip, strand after strand.
#[derive(Settings, Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default)]
pub struct Chain {
    /// Where it starts, at time 0.
    #[setting(default = DVec3::new(0.0, 1.5, 0.0), limits = POSITION)]
    pub root: DVec3,
    /// Where it points. With both ends held, the side to which it sags.
    #[setting(default = DVec3::NEG_Y, limits = DIRECTION)]
    pub direction: DVec3,
    /// Its length.
    #[setting(default = 0.5, limits = SIZE)]
    pub length: f64,
    /// The number of its segments.
    #[setting(default = 12, limits = range(1.0, 1000.0).slider(2.0, 60.0), rebuild)]
    pub segments: u32,
    /// The `Body` or `Character` that its root follows. It pulls on a free body.
    #[setting(limits = HOLDER, rebuild)]
    pub attach_to: Option<String>,
    /// That character's bone.
    #[setting(limits = BONE, rebuild)]
    pub bone: Option<String>,
    /// Holds the tip as well.
    #[setting(rebuild)]
    pub end: Option<ChainEnd>,
    /// The pose that it starts in and is drawn to.
    #[setting(default = TargetPose::Straight)]
    pub target: TargetPose,
    /// Several strands from the one root.
    pub branches: Option<Branches>,
    /// Starts where it would come to rest, and not in the target pose.
    pub settled: bool,
    /// How it moves.
    #[setting(flatten)]
    pub dynamics: Dynamics,
    /// The trail of its tip.
    pub trail: Option<Trail>,
    /// How it is drawn.
    pub style: ChainStyle,
    /// The colours, from root to tip.
    pub colors: Palette,
    /// How it takes the light.
    #[setting(flatten)]
    pub finish: Finish,
    /// Its own light.
    #[setting(limits = GLOW)]
    pub glow: f64,
}

/// How a chain moves. In scene files these fields stand in the chain itself.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub struct Dynamics {
    /// Switched off, it glides to its target pose and stays there.
    #[setting(default = true)]
    pub enabled: bool,
    /// How much it resists bending away from the target pose. Hair is 0.6 to 0.9.
    #[setting( limits = SHARE)]
    pub stiffness: f64,
    /// The share of its velocity, relative to what holds it, that it loses in 1/60 s. Hair is 0.05 to 0.15.
    #[setting(default = 0.02, limits = DAMPING)]
    pub damping: f64,
    /// The share of gravity that it feels. Hair is 0.5 to 1.
    #[setting(default = 1.0, limits = GRAVITY_SCALE)]
    pub gravity_scale: f64,
    /// How strongly each point is drawn to its place in the target pose. Hair is 0.5 to 0.8.
    #[setting( limits = SHARE)]
    pub target_weight: f64,
    /// How far it lags its root. At 1 it is free, and at 0 it is carried along.
    #[setting(default = 1.0, limits = SHARE)]
    pub inertia: f64,
    /// Its own gusty breeze, on top of the scene's wind. At 1 it pulls as gravity does. Hair is 0.1 to 0.3.
    #[setting(limits = WIND_STRENGTH)]
    pub wind_strength: f64,
    /// Where that breeze blows. It turns with what the chain is attached to; a character faces +z.
    #[setting(default = DVec3::NEG_Z, limits = DIRECTION)]
    pub wind_direction: DVec3,
    /// Its radius, for collisions and for drawing.
    #[setting(default = 0.01, limits = THICKNESS)]
    pub radius: f64,
    /// Values for the tip. Each runs evenly from the root's to this.
    pub at_tip: AtTip,
    /// How far each joint may bend from the target pose.
    pub limits: Option<BendLimits>,
    /// Passes over limits, contacts and lengths in each substep.
    #[setting(default = 2, limits = range(1.0, 32.0).slider(1.0, 8.0))]
    pub iterations: u32,
    /// Whether it hits other objects.
    #[setting(default = true)]
    pub collide: bool,
    /// Whether its strands hit each other and themselves. With many strands, that is slow.
    pub self_collision: bool,
    /// Coulomb friction.
    #[setting(default = 0.3, limits = range(0.0, 10.0).slider(0.0, 1.5))]
    pub friction: f64,
    /// Its mass for each metre. It matters against the bodies that it pulls and hits.
    #[setting(default = 0.3, limits = range(0.001, 1000.0).slider(0.01, 10.0).log().unit("kg/m"))]
    pub density: f64,
    /// How much the scene's wind moves it: its acceleration in a crosswind of 1 m/s.
    #[setting(default = 0.3, limits = range(0.0, 100.0).slider(0.0, 3.0).unit("1/m"))]
    pub drag: f64,
    /// Picks the gusts of its breeze.
    #[setting(limits = SEED)]
    pub seed: u32,
}

impl Dynamics {
    /// The values that suit hair. The default suits a rope.
    pub fn hair() -> Self {
        Self {
            stiffness: 0.7,
            damping: 0.09,
            target_weight: 0.55,
            radius: 0.02,
            ..Self::default()
        }
    }
}

/// A chain's values at its tip. One that is not set is as at the root.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub struct AtTip {
    /// The stiffness.
    #[setting(limits = SHARE.example(0.5))]
    pub stiffness: Option<f64>,
    /// The damping.
    #[setting(limits = DAMPING)]
    pub damping: Option<f64>,
    /// The gravity scale.
    #[setting(limits = GRAVITY_SCALE)]
    pub gravity_scale: Option<f64>,
    /// The target weight.
    #[setting(limits = SHARE.example(0.3))]
    pub target_weight: Option<f64>,
    /// The inertia.
    #[setting(limits = SHARE.example(1.0))]
    pub inertia: Option<f64>,
    /// The wind strength.
    #[setting(limits = WIND_STRENGTH)]
    pub wind_strength: Option<f64>,
    /// The radius.
    #[setting(limits = THICKNESS)]
    pub radius: Option<f64>,
}

/// How far a joint may bend, by direction. Back is toward −z for a chain that hangs, and up for one that trails.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub struct BendLimits {
    /// To either side.
    #[setting(default = 45.0, limits = BEND)]
    pub side_deg: f64,
    /// Back.
    #[setting(default = 120.0, limits = BEND)]
    pub back_deg: f64,
    /// Forward.
    #[setting(default = 30.0, limits = BEND)]
    pub forward_deg: f64,
}

/// What holds a chain's tip. A free body hangs from it, and each pulls the other.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub struct ChainEnd {
    /// Where it is held, at time 0. With none, at the centre of what holds it, or else where the tip starts.
    #[setting(limits = POSITION)]
    pub position: Option<DVec3>,
    /// The `Body` or `Character` that holds it. With none, the world.
    #[setting(limits = HOLDER)]
    pub attach_to: Option<String>,
    /// That character's bone.
    #[setting(limits = BONE)]
    pub bone: Option<String>,
}

/// The pose that a chain starts in and is drawn to.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub enum TargetPose {
    /// A straight line.
    Straight,
    /// An arc.
    Curve {
        /// How far it turns from root to tip.
        #[setting(default = 90.0, limits = ANGLE.slider(-360.0, 360.0))]
        bend_deg: f64,
        /// The side to which it bends.
        #[setting(default = DVec3::NEG_Y, limits = DIRECTION)]
        toward: DVec3,
    },
}

/// Strands that share a root.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub struct Branches {
    /// How many.
    #[setting(default = 7, limits = range(1.0, 10_000.0).slider(1.0, 100.0).log())]
    pub count: u32,
    /// How far the outermost points away from the direction.
    #[setting(default = 25.0, limits = BEND)]
    pub spread_deg: f64,
    /// How far the outermost starts from the root.
    #[setting(default = 0.02, limits = range(0.0, 1000.0).slider(0.0, 0.5).unit("m"))]
    pub width: f64,
    /// Sets them in a row along x, as a fringe, and not in a round bundle.
    pub fringe: bool,
}

/// How a chain is drawn.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub enum ChainStyle {
    /// A smooth tube.
    Tube {
        /// How much of its radius it has lost at the tip.
        #[setting(default = 0.6, limits = SHARE)]
        taper: f64,
    },
    /// A flat band.
    Ribbon {
        /// Its width.
        #[setting(default = 0.05, limits = THICKNESS.slider(0.005, 0.5))]
        width: f64,
        /// How far it is twisted from root to tip.
        #[setting(limits = ANGLE.slider(-1080.0, 1080.0))]
        twist_deg: f64,
    },
    /// A lock of hair.
    Lock {
        /// The number of strands that are drawn.
        #[setting(default = 60, limits = range(1.0, 1000.0).slider(5.0, 300.0).log())]
        strands: u32,
    },
    /// A ball at each point.
    Beads,
}

impl Chain {
    pub(crate) fn strands(&self) -> u32 {
        self.branches.as_ref().map_or(1, |branches| branches.count)
    }
}
