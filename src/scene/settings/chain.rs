use bevy::math::DVec3;

use super::{ANGLE, BONE, DIRECTION, GLOW, OBJECT, POSITION, Palette, SEED, SHARE, SIZE, Surface, Trail};
use crate::scene::{
    Color,
    declare::{choice, settings},
    schema::{Limits, range},
};

const DAMPING: Limits = SHARE.slider(0.0, 0.3).example(0.1);
const GRAVITY_SCALE: Limits = range(-10.0, 10.0).slider(-1.0, 2.0).example(1.0);
const WIND_STRENGTH: Limits = range(0.0, 20.0).slider(0.0, 4.0);
const THICKNESS: Limits = range(0.0001, 10.0).slider(0.001, 0.1).log().unit("m").example(0.005);
const BEND: Limits = range(0.0, 180.0).unit("°");

/// How a chain moves, wherever it is declared.
#[derive(Clone, Debug, PartialEq)]
pub struct Dynamics {
    pub enabled: bool,
    pub stiffness: f64,
    pub damping: f64,
    pub gravity_scale: f64,
    pub target_weight: f64,
    pub inertia: f64,
    pub wind_strength: f64,
    pub wind_direction: DVec3,
    pub radius: f64,
    pub at_tip: AtTip,
    pub limits: Option<BendLimits>,
    pub iterations: u32,
    pub collide: bool,
    pub friction: f64,
    pub density: f64,
    pub drag: f64,
    pub seed: u32,
}

/// Declares a kind of chain: its own fields, those that all chains have, with the defaults that differ, and the rest.
macro_rules! chain_settings {
    (
        $(#[doc = $doc:literal])* pub struct $name:ident { $($own:tt)* }
        defaults { stiffness: $stiffness:expr, damping: $damping:expr, target_weight: $weight:expr, radius: $radius:expr, limits: $limits:expr }
        then { $($rest:tt)* }
    ) => {
        settings! {
            $(#[doc = $doc])*
            pub struct $name {
                $($own)*
                /// Switched off, it glides to its target pose and stays there.
                enabled: bool = true;
                /// How much it resists bending away from the target pose. Hair is 0.6 to 0.9.
                stiffness: f64 = $stiffness, SHARE;
                /// The share of its velocity, relative to what holds it, that it loses in 1/60 s. Hair is 0.05 to 0.15.
                damping: f64 = $damping, DAMPING;
                /// The share of gravity that it feels. Hair is 0.5 to 1.
                gravity_scale: f64 = 1.0, GRAVITY_SCALE;
                /// How strongly each point is drawn to its place in the target pose. Hair is 0.5 to 0.8.
                target_weight: f64 = $weight, SHARE;
                /// How far it lags its root. At 1 it is free, and at 0 it is carried along.
                inertia: f64 = 1.0, SHARE;
                /// Its own gusty breeze, on top of the scene's wind. At 1 it pulls as gravity does. Hair is 0.1 to 0.3.
                wind_strength: f64 = 0.0, WIND_STRENGTH;
                /// Where that breeze blows. It turns with what the chain is attached to; a character faces +z.
                wind_direction: DVec3 = DVec3::NEG_Z, DIRECTION;
                /// Its radius, for collisions and for drawing.
                radius: f64 = $radius, THICKNESS;
                /// Values for the tip. Each runs evenly from the root's to this.
                at_tip: AtTip = AtTip::default();
                /// How far each joint may bend from the target pose.
                limits: Option<BendLimits> = $limits;
                /// Passes over limits, contacts and lengths in each substep.
                iterations: u32 = 2, range(1.0, 32.0).slider(1.0, 8.0);
                /// Whether it hits bodies and characters.
                collide: bool = true;
                /// Coulomb friction.
                friction: f64 = 0.3, range(0.0, 10.0).slider(0.0, 1.5);
                /// Its mass for each metre. It matters against the bodies that it pulls and hits.
                density: f64 = 0.3, range(0.001, 1000.0).slider(0.01, 10.0).log().unit("kg/m");
                /// How much the scene's wind moves it: its acceleration in a crosswind of 1 m/s.
                drag: f64 = 0.3, range(0.0, 100.0).slider(0.0, 3.0).unit("1/m");
                /// Picks the gusts of its breeze.
                seed: u32 = 0, SEED;
                /// The trail of its tip.
                trail: Option<Trail> = None;
                $($rest)*
            }
        }

        impl $name {
            pub fn dynamics(&self) -> Dynamics {
                let Self { enabled, stiffness, damping, gravity_scale, target_weight, inertia, wind_strength, .. } = *self;
                let Self { wind_direction, radius, iterations, collide, friction, density, drag, seed, .. } = *self;
                let (at_tip, limits) = (self.at_tip.clone(), self.limits.clone());
                Dynamics {
                    enabled, stiffness, damping, gravity_scale, target_weight, inertia, wind_strength, wind_direction,
                    radius, at_tip, limits, iterations, collide, friction, density, drag, seed,
                }
            }
        }
    };
}

chain_settings! {
    /// Hair, a tail, a rope or a ribbon. Its points run from root to tip, strand after strand.
    pub struct Chain {
        /// Where it starts, at time 0.
        root: DVec3 = DVec3::new(0.0, 1.5, 0.0), POSITION;
        /// Where it points. With both ends held, the side to which it sags.
        direction: DVec3 = DVec3::NEG_Y, DIRECTION;
        /// Its length.
        length: f64 = 0.5, SIZE;
        /// The number of its segments.
        segments: u32 = 12, range(1.0, 1000.0).slider(2.0, 60.0);
        /// The `Body` or `Character` that its root follows. It pulls on a free body.
        attach_to: Option<String> = None, OBJECT;
        /// That character's bone.
        bone: Option<String> = None, BONE;
        /// Holds the tip as well.
        end: Option<ChainEnd> = None;
        /// The pose that it starts in and is drawn to.
        target: TargetPose = TargetPose::Straight;
        /// Several strands from the one root.
        branches: Option<Branches> = None;
        /// Starts where it would come to rest, and not in the target pose.
        settled: bool = false;
    }
    defaults { stiffness: 0.0, damping: 0.02, target_weight: 0.0, radius: 0.01, limits: None }
    then {
        /// How it is drawn.
        style: ChainStyle = ChainStyle::default();
        /// The colours, from root to tip.
        colors: Palette = Palette::ColdToWarm;
        /// How it takes the light.
        surface: Surface = Surface::Gloss;
        /// Its own light.
        glow: f64 = 0.0, GLOW;
    }
}

chain_settings! {
    /// The mannequin's high ponytail. Its sizes follow the character's scale.
    pub struct Ponytail {
        /// Its length.
        length: f64 = 0.42, SIZE.slider(0.1, 1.2);
        /// The number of its segments.
        segments: u32 = 10, range(1.0, 100.0).slider(2.0, 30.0);
    }
    defaults { stiffness: 0.7, damping: 0.09, target_weight: 0.55, radius: 0.034, limits: Some(BendLimits::default()) }
    then {
        /// How it is drawn.
        style: ChainStyle = ChainStyle::Lock { strands: 90 };
        /// The colours, from root to tip.
        colors: Palette = Palette::Stops { colors: [0x7a1d14, 0xc8431b, 0xf59331].map(Color::hex).into() };
        /// Its own light.
        glow: f64 = 0.0, GLOW;
    }
}

chain_settings! {
    /// Bones of a model that swing. Their animation is the target pose.
    pub struct BoneChain {
        /// The first bone that swings.
        root: String = String::new(), BONE;
        /// The last one. With none, the end of the line of first children.
        tip: Option<String> = None, BONE;
    }
    defaults { stiffness: 0.7, damping: 0.09, target_weight: 0.55, radius: 0.02, limits: None }
    then {}
}

settings! {
    /// A chain's values at its tip. One that is not set is as at the root.
    pub struct AtTip {
        /// The stiffness.
        stiffness: Option<f64> = None, SHARE.example(0.5);
        /// The damping.
        damping: Option<f64> = None, DAMPING;
        /// The gravity scale.
        gravity_scale: Option<f64> = None, GRAVITY_SCALE;
        /// The target weight.
        target_weight: Option<f64> = None, SHARE.example(0.3);
        /// The inertia.
        inertia: Option<f64> = None, SHARE.example(1.0);
        /// The wind strength.
        wind_strength: Option<f64> = None, WIND_STRENGTH;
        /// The radius.
        radius: Option<f64> = None, THICKNESS;
    }
}

settings! {
    /// How far a joint may bend, by direction. Back is toward −z for a chain that hangs, and up for one that trails.
    pub struct BendLimits {
        /// To either side.
        side_deg: f64 = 45.0, BEND;
        /// Back.
        back_deg: f64 = 120.0, BEND;
        /// Forward.
        forward_deg: f64 = 30.0, BEND;
    }
}

settings! {
    /// What holds a chain's tip. A free body hangs from it, and each pulls the other.
    pub struct ChainEnd {
        /// Where it is held, at time 0. With none, at the centre of what holds it, or else where the tip starts.
        position: Option<DVec3> = None, POSITION;
        /// The `Body` or `Character` that holds it. With none, the world.
        attach_to: Option<String> = None, OBJECT;
        /// That character's bone.
        bone: Option<String> = None, BONE;
    }
}

choice! {
    pub enum TargetPose {
        /// A straight line.
        Straight,
        /// An arc.
        Curve {
            /// How far it turns from root to tip.
            bend_deg: f64 = 90.0, ANGLE.slider(-360.0, 360.0);
            /// The side to which it bends.
            toward: DVec3 = DVec3::NEG_Y, DIRECTION;
        },
    }
}

settings! {
    /// Strands that share a root.
    pub struct Branches {
        /// How many.
        count: u32 = 7, range(1.0, 10_000.0).slider(1.0, 100.0).log();
        /// How far the outermost points away from the direction.
        spread_deg: f64 = 25.0, BEND;
        /// How far the outermost starts from the root.
        width: f64 = 0.02, range(0.0, 1000.0).slider(0.0, 0.5).unit("m");
        /// Sets them in a row along x, as a fringe, and not in a round bundle.
        fringe: bool = false;
    }
}

choice! {
    pub enum ChainStyle {
        /// A smooth tube.
        Tube {
            /// How much of its radius it has lost at the tip.
            taper: f64 = 0.6, SHARE;
        },
        /// A flat band.
        Ribbon {
            /// Its width.
            width: f64 = 0.05, THICKNESS.slider(0.005, 0.5);
            /// How far it is twisted from root to tip.
            twist_deg: f64 = 0.0, ANGLE.slider(-1080.0, 1080.0);
        },
        /// A lock of hair.
        Lock {
            /// The number of strands that are drawn.
            strands: u32 = 60, range(1.0, 1000.0).slider(5.0, 300.0).log();
        },
        /// A ball at each point.
        Beads,
    }
}

impl Chain {
    pub fn strands(&self) -> u32 {
        self.branches.as_ref().map_or(1, |branches| branches.count)
    }
}
