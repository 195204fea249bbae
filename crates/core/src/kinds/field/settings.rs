use crate::prelude::*;

const ACCELERATION: Limits = range(-10_000.0, 10_000.0).slider(-30.0, 30.0).unit("m/s²");

const CHANGE_TIME: Limits = range(0.01, 1e6).slider(0.2, 20.0).log().unit("s");

/// Moving air, everywhere. It pushes things by their drag, so a body needs a `drag_coefficient` to feel it.
#[derive(Settings, Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default)]
pub struct Wind {
    /// Its mean velocity.
    #[setting(default = DVec3::new(5.0, 0.0, 0.0), limits = VELOCITY)]
    pub velocity: DVec3,
    /// How much gusts vary it, as a share of its speed.
    #[setting(default = 0.3, limits = range(0.0, 3.0).slider(0.0, 1.0))]
    pub gusts: f64,
    /// About how long a gust lasts.
    #[setting(default = 2.0, limits = CHANGE_TIME)]
    pub gust_seconds: f64,
    /// About how wide a gust is.
    #[setting(default = 3.0, limits = SIZE)]
    pub gust_size: f64,
    /// Picks the gusts.
    #[setting(limits = SEED)]
    pub seed: u32,
}

/// Swirls things round an axis. It is strongest at `radius`, and fades toward the axis and far from it.
#[derive(Settings, Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default)]
pub struct Vortex {
    /// A point on the axis.
    #[setting(limits = POSITION)]
    pub position: DVec3,
    /// The axis. The swirl follows the right hand.
    #[setting(default = DVec3::Y, limits = DIRECTION)]
    pub axis: DVec3,
    /// The distance at which it is strongest.
    #[setting(default = 1.0, limits = SIZE)]
    pub radius: f64,
    /// The acceleration round the axis there.
    #[setting(default = 5.0, limits = ACCELERATION)]
    pub strength: f64,
    /// The acceleration toward the axis there.
    #[setting(default = 5.0, limits = ACCELERATION)]
    pub pull: f64,
    /// The acceleration along the axis there.
    #[setting(limits = ACCELERATION)]
    pub lift: f64,
}

/// Pushes things from a point, or pulls them to it. Beyond `radius` it falls with the square of the distance.
#[derive(Settings, Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default)]
pub struct Radial {
    /// The point.
    #[setting(default = DVec3::Y, limits = POSITION)]
    pub position: DVec3,
    /// The distance at which it is strongest.
    #[setting(default = 1.0, limits = SIZE)]
    pub radius: f64,
    /// The acceleration there. Below 0 it pulls.
    #[setting(default = -10.0, limits = ACCELERATION)]
    pub strength: f64,
}

/// Smooth random swirls, everywhere.
#[derive(Settings, Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default)]
pub struct Noise {
    /// The typical acceleration.
    #[setting(default = 3.0, limits = ACCELERATION.slider(0.0, 30.0))]
    pub strength: f64,
    /// About how wide a swirl is.
    #[setting(default = 1.0, limits = SIZE)]
    pub size: f64,
    /// About how long a swirl lasts.
    #[setting(default = 3.0, limits = CHANGE_TIME)]
    pub seconds: f64,
    /// Picks the swirls.
    #[setting(limits = SEED)]
    pub seed: u32,
}
