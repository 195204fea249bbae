use crate::prelude::*;

const BURST: Limits = range(1.0, 100_000.0).slider(1.0, 500.0).log();
const STRUCK: Limits = OBJECT.kinds(&["Body", "Stack", "Launcher", "Ground", "PendulumWave"]);

/// Sparks, dust or spray. They bounce off bodies, and push nothing. Its points are the live particles.
#[derive(Settings, Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default)]
pub struct Particles {
    /// When and where they appear.
    pub source: ParticleSource,
    /// Their velocity. A burst uses only its speed, away from the impact or along the bob's way.
    #[setting(default = DVec3::new(0.0, 4.0, 0.0), limits = VELOCITY)]
    pub velocity: DVec3,
    /// The furthest that one strays from that direction.
    #[setting(default = 15.0, limits = range(0.0, 180.0).degrees())]
    pub spread_deg: f64,
    /// The share of its speed and lifetime that one may lack, at random.
    #[setting(default = 0.4, limits = SHARE)]
    pub variation: f64,
    /// How long one lasts.
    #[setting(default = 2.0, limits = range(0.01, 3600.0).slider(0.1, 20.0).log().unit("s"))]
    pub lifetime: f64,
    /// The most that live at once. Past it, the oldest go.
    #[setting(default = 30_000, limits = range(1.0, 1e6).slider(100.0, 200_000.0).log())]
    pub budget: u32,
    /// The share of gravity that they feel.
    #[setting(default = 1.0, limits = range(-10.0, 10.0).slider(-1.0, 2.0))]
    pub gravity_scale: f64,
    /// The share of their velocity through the air that they lose in 1/60 s.
    #[setting(default = 0.005, limits = SHARE.slider(0.0, 0.2))]
    pub damping: f64,
    /// Whether they hit bodies.
    #[setting(default = true)]
    pub collide: bool,
    /// The share of their closing speed with which they rebound.
    #[setting(default = 0.4, limits = SHARE)]
    pub restitution: f64,
    /// Coulomb friction.
    #[setting(default = 0.2, limits = range(0.0, 10.0).slider(0.0, 1.5))]
    pub friction: f64,
    /// Their radius.
    #[setting(default = 0.005, limits = range(0.0001, 1.0).slider(0.001, 0.05).log().unit("m"))]
    pub radius: f64,
    /// Their colours from birth to death.
    #[setting(default = Palette::Stops { colors: [0xffd98a, 0xff7a1f, 0xc21858].map(Color::hex).into() })]
    pub colors: Palette,
    /// Their own light.
    #[setting(default = 3.0, limits = GLOW)]
    pub glow: f64,
    /// Picks the random numbers.
    #[setting(limits = SEED)]
    pub seed: u32,
    /// Their trails.
    pub trail: Option<Trail>,
}

/// When and where particles appear.
#[derive(Settings, Reflect, Clone, Debug, PartialEq)]
pub enum ParticleSource {
    /// A steady stream.
    Emitter {
        /// Where it is.
        #[setting(default = DVec3::new(0.0, 0.2, 0.0), limits = POSITION)]
        position: DVec3,
        /// The radius of the ball in which they appear.
        #[setting(default = 0.02, limits = range(0.0, 10_000.0).slider(0.0, 2.0).unit("m"))]
        radius: f64,
        /// How many appear in a second.
        #[setting(default = 1000.0, limits = range(0.0, 1e6).slider(1.0, 30_000.0).log().unit("1/s"))]
        rate: f64,
    },
    /// A burst wherever rigid bodies hit.
    Impacts {
        /// Only where this object is hit. With none, any.
        #[setting(limits = STRUCK)]
        object: Option<String>,
        /// Slower impacts make none.
        #[setting(default = 1.0, limits = range(0.0, 2000.0).slider(0.0, 20.0).unit("m/s"))]
        min_speed: f64,
        /// How many in a burst.
        #[setting(default = 40, limits = BURST)]
        count: u32,
    },
    /// A burst whenever a bob passes the bottom of its swing.
    BobsAtBottom {
        /// Only the bobs of this wave. With none, any.
        #[setting(limits = OBJECT.kinds(&["PendulumWave"]))]
        object: Option<String>,
        /// How many in a burst.
        #[setting(default = 40, limits = BURST)]
        count: u32,
    },
}
