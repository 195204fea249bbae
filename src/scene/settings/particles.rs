use bevy::math::DVec3;

use super::{GLOW, OBJECT, POSITION, Palette, SEED, SHARE, Trail, VELOCITY};
use crate::scene::{
    Color,
    declare::{choice, settings},
    schema::{Limits, range},
};

const BURST: Limits = range(1.0, 100_000.0).slider(1.0, 500.0).log();

settings! {
    /// Sparks, dust or spray. They bounce off bodies, and push nothing. Its points are the live particles.
    pub struct Particles {
        /// When and where they appear.
        source: ParticleSource = ParticleSource::default();
        /// Their velocity. A burst uses only its speed, away from the impact or along the bob's way.
        velocity: DVec3 = DVec3::new(0.0, 4.0, 0.0), VELOCITY;
        /// The furthest that one strays from that direction.
        spread_deg: f64 = 15.0, range(0.0, 180.0).unit("°");
        /// The share of its speed and lifetime that one may lack, at random.
        variation: f64 = 0.4, SHARE;
        /// How long one lasts.
        lifetime: f64 = 2.0, range(0.01, 3600.0).slider(0.1, 20.0).log().unit("s");
        /// The most that live at once. Past it, the oldest go.
        budget: u32 = 30_000, range(1.0, 1e6).slider(100.0, 200_000.0).log();
        /// The share of gravity that they feel.
        gravity_scale: f64 = 1.0, range(-10.0, 10.0).slider(-1.0, 2.0);
        /// The share of their velocity through the air that they lose in 1/60 s.
        damping: f64 = 0.005, SHARE.slider(0.0, 0.2);
        /// Whether they hit bodies.
        collide: bool = true;
        /// The share of their closing speed with which they rebound.
        restitution: f64 = 0.4, SHARE;
        /// Coulomb friction.
        friction: f64 = 0.2, range(0.0, 10.0).slider(0.0, 1.5);
        /// Their radius.
        radius: f64 = 0.005, range(0.0001, 1.0).slider(0.001, 0.05).log().unit("m");
        /// Their colours from birth to death.
        colors: Palette = Palette::Stops { colors: [0xffd98a, 0xff7a1f, 0xc21858].map(Color::hex).into() };
        /// Their own light.
        glow: f64 = 3.0, GLOW;
        /// Picks the random numbers.
        seed: u32 = 0, SEED;
        /// Their trails.
        trail: Option<Trail> = None;
    }
}

choice! {
    pub enum ParticleSource {
        /// A steady stream.
        Emitter {
            /// Where it is.
            position: DVec3 = DVec3::new(0.0, 0.2, 0.0), POSITION;
            /// The radius of the ball in which they appear.
            radius: f64 = 0.02, range(0.0, 10_000.0).slider(0.0, 2.0).unit("m");
            /// How many appear in a second.
            rate: f64 = 1000.0, range(0.0, 1e6).slider(1.0, 30_000.0).log().unit("1/s");
        },
        /// A burst wherever rigid bodies hit.
        Impacts {
            /// Only where this object is hit. With none, any.
            object: Option<String> = None, OBJECT;
            /// Slower impacts make none.
            min_speed: f64 = 1.0, range(0.0, 2000.0).slider(0.0, 20.0).unit("m/s");
            /// How many in a burst.
            count: u32 = 40, BURST;
        },
        /// A burst whenever a bob passes the bottom of its swing.
        BobsAtBottom {
            /// Only the bobs of this wave. With none, any.
            object: Option<String> = None, OBJECT;
            /// How many in a burst.
            count: u32 = 40, BURST;
        },
    }
}
