//! Force fields. They act on whatever is simulated, and not on what follows a formula.

use bevy::math::DVec3;

use super::{DENSITY, DIRECTION, POSITION, Region, SEED, SIZE, VELOCITY};
use crate::scene::{
    Color,
    declare::settings,
    schema::{Limits, range},
};

const ACCELERATION: Limits = range(-10_000.0, 10_000.0).slider(-30.0, 30.0).unit("m/s²");
const CHANGE_TIME: Limits = range(0.01, 1e6).slider(0.2, 20.0).log().unit("s");

settings! {
    /// Moving air, everywhere. It pushes things by their drag, so a body needs a `drag_coefficient` to feel it.
    pub struct Wind {
        /// Its mean velocity.
        velocity: DVec3 = DVec3::new(5.0, 0.0, 0.0), VELOCITY;
        /// How much gusts vary it, as a share of its speed.
        gusts: f64 = 0.3, range(0.0, 3.0).slider(0.0, 1.0);
        /// About how long a gust lasts.
        gust_seconds: f64 = 2.0, CHANGE_TIME;
        /// About how wide a gust is.
        gust_size: f64 = 3.0, SIZE;
        /// Picks the gusts.
        seed: u32 = 0, SEED;
    }
}

settings! {
    /// Swirls things round an axis. It is strongest at `radius`, and fades toward the axis and far from it.
    pub struct Vortex {
        /// A point on the axis.
        position: DVec3 = DVec3::ZERO, POSITION;
        /// The axis. The swirl follows the right hand.
        axis: DVec3 = DVec3::Y, DIRECTION;
        /// The distance at which it is strongest.
        radius: f64 = 1.0, SIZE;
        /// The acceleration round the axis there.
        strength: f64 = 5.0, ACCELERATION;
        /// The acceleration toward the axis there.
        pull: f64 = 5.0, ACCELERATION;
        /// The acceleration along the axis there.
        lift: f64 = 0.0, ACCELERATION;
    }
}

settings! {
    /// Pushes things from a point, or pulls them to it. Beyond `radius` it falls with the square of the distance.
    pub struct Radial {
        /// The point.
        position: DVec3 = DVec3::Y, POSITION;
        /// The distance at which it is strongest.
        radius: f64 = 1.0, SIZE;
        /// The acceleration there. Below 0 it pulls.
        strength: f64 = -10.0, ACCELERATION;
    }
}

settings! {
    /// Smooth random swirls, everywhere.
    pub struct Noise {
        /// The typical acceleration.
        strength: f64 = 3.0, ACCELERATION.slider(0.0, 30.0);
        /// About how wide a swirl is.
        size: f64 = 1.0, SIZE;
        /// About how long a swirl lasts.
        seconds: f64 = 3.0, CHANGE_TIME;
        /// Picks the swirls.
        seed: u32 = 0, SEED;
    }
}

settings! {
    /// Cheap water: a still volume that buoys and slows whatever is in it. Its points are the drops of its splashes.
    pub struct Pool {
        /// Where it is. Its surface is the top.
        region: Region = Region::default();
        /// Its density.
        density: f64 = 1000.0, DENSITY;
        /// The rate at which it slows a body of its own density.
        drag: f64 = 3.0, range(0.0, 1000.0).slider(0.0, 20.0).unit("1/s");
        /// How many drops an entering body throws up. At 0 there are none.
        splash: f64 = 1.0, range(0.0, 10.0).slider(0.0, 3.0);
        /// Its colour.
        color: Color = Color::hex(0x1f8fff);
    }
}
